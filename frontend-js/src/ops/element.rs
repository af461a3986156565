//! `object[key]`: reading, assigning and `in`. The operands are the object, the key and any value.

use super::property::{dense_shape, look_up, plain_chain_of, readable_shape};
use super::read::{ForKey, Known, Sink, specialise_read};
use super::typed::{TypedLoad, TypedStore};
use super::write::{assigned, put_value, specialise_write};
use super::{
    Attach, Case, Effects, Machine, Memory, Objects, Op, Reg, Step, Val, as_int53, cases,
    foreign_cases, megamorphic, traces,
};
use crate::prelude::*;
use perigord_engine::{Region, Width};

/// Compiled code grows no array past this; the fallback does.
const MAX_GROWN: i32 = 1 << 27;

/// The key as an integer. If `wide`, it may be in the double form.
#[inline(always)]
pub(crate) fn guard_index<M: Machine>(m: &mut M, key: Val, wide: bool) -> Step<Reg<i32>> {
    if !wide {
        return m.guard_int(key);
    }
    let whole = m.guard_int53(key)?;
    let fits = m.le_unsigned(whole, i64::from(i32::MAX));
    m.guard(fits, "not an index")?;
    Ok(m.wrap(whole))
}

/// The index in a key, and whether it is in the double form.
fn index_of(key: Value) -> Option<(usize, bool)> {
    let index = as_int53(key).filter(|index| (0..=i32::MAX.into()).contains(index))?;
    Some((index as usize, key.as_int().is_none()))
}

/// An element, or `EMPTY` for a hole or an index past the buffer.
#[inline(always)]
fn element_or_hole<M: Machine>(m: &mut M, object: Val, index: Reg<i32>) -> Step<Val> {
    let is_index = m.ge(index, 0);
    m.guard(is_index, "a negative index")?;
    let elements = m.elements(object);
    let capacity = m.capacity(elements);
    let is_inside = m.lt_unsigned(index, capacity);
    m.if_else(
        is_inside,
        |m| Ok(m.read_item(Width::Value, Region::ITEMS, elements, index).typed()),
        |m| Ok(m.value(Value::EMPTY)),
    )
}

cases! {
    /// An element that is there.
    Load<WIDE: bool>(Gc<Shape>) keeps(0) |self, m| {
        m.guard_shape(m.operand(0), self.0)?;
        let index = guard_index(m, m.operand(1), WIDE)?;
        let elements = m.elements(m.operand(0));
        let capacity = m.capacity(elements);
        let is_inside = m.lt_unsigned(index, capacity);
        m.guard(is_inside, "out of bounds")?;
        let element = m.read_item(Width::Value, Region::ITEMS, elements, index).typed();
        let is_hole = m.eq(element, Value::EMPTY);
        m.guard_not(is_hole, "a hole")?;
        Ok(element)
    }

    /// An element that may be missing, or with `TEST` whether it is there.
    Probe<TEST: bool>(Gc<Shape>, Assumption, bool) keeps(0) |self, m| {
        m.guard_shape(m.operand(0), self.0)?;
        m.assume(&self.1)?;
        let index = guard_index(m, m.operand(1), self.2)?;
        let element = element_or_hole(m, m.operand(0), index)?;
        let is_there = m.ne(element, Value::EMPTY);
        Ok(if TEST { m.box_bool(is_there) } else { m.select(is_there, element, Value::UNDEFINED) })
    }
}

/// The strings of one code unit below 256.
#[derive(Clone, Copy)]
pub(crate) struct Characters(Gc<Buffer>);

impl Characters {
    pub fn of(cx: Cx) -> Characters {
        static TABLE: CacheId = CacheId::new();
        let strings =
            || (0..256).map(|unit| Str::from_unit(cx.heap(), unit).into()).collect::<Vec<Value>>();
        Characters(cx.cached_cell(&TABLE, || Buffer::from_slice(cx.heap(), &strings())))
    }

    /// The string of the low 16 bits of `unit`.
    #[inline(always)]
    pub fn get<M: Machine>(self, m: &mut M, unit: Reg<i32>) -> Step<Val> {
        let (table, is_small) = (m.value(self.0), m.lt_unsigned(unit, 256));
        m.if_else(
            is_small,
            |m| Ok(m.read_item(Width::Value, Region::FIXED, table, unit).typed()),
            |m| {
                m.builtin("character", Effects::PURE, (unit,), |thread, (unit,)| {
                    Ok(Value::from(Str::from_unit(thread.heap(), unit as u16)))
                })
            },
        )
    }
}

cases! {
    /// A character of a string. If `PAST_END`, there may be none.
    Character<PAST_END: bool>(Characters, Assumption) |self, m| {
        m.guard_string(m.operand(0))?;
        let (index, length) = (m.guard_int(m.operand(1))?, m.string_length(m.operand(0)));
        if PAST_END {
            m.assume(&self.1)?;
            let is_past = m.ge(index, length);
            return m.guard(is_past, "in bounds").map(|()| m.value(Value::UNDEFINED));
        }
        let is_inside = m.lt_unsigned(index, length);
        m.guard(is_inside, "out of bounds")?;
        let unit = m.code_unit(m.operand(0), index)?;
        self.0.get(m, unit)
    }
}

/// Whether a key is worth a case of its own: a symbol, or the first name that a site sees.
fn constant_key(cx: Cx, site: &Attach, key: Value) -> Option<Key> {
    match key.unpack() {
        Type::Symbol(symbol) => Some(symbol.key(cx)),
        Type::String(name) if name.is_interned() && site.misses() == 0 => Some(name.key(cx)),
        _ => None,
    }
}

/// Attaches a case for a key that is no index.
fn specialise_named<const WRITE: bool>(cx: Cx, site: &mut Attach, operands: &[Value]) {
    let (value, name) = (operands[0], operands[1]);
    match constant_key(cx, site, name) {
        Some(key) if WRITE => _ = specialise_write(cx, &mut ForKey(site, name), value, key, false),
        Some(key) => _ = specialise_read(cx, &mut ForKey(site, name), value, key),
        None if name.is::<Str>() && site.misses() > 1 => {
            megamorphic::add_probe::<WRITE>(cx, site, None);
            site.give_up();
        }
        None => {}
    }
}

pub(crate) struct ReadElement;

impl Op for ReadElement {
    const NAME: &'static str = "read element";
    const LIMIT: usize = 6;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let (value, plain) = (operands[0], plain_chain_of(cx, operands[0]));
        let Some((index, wide)) = index_of(operands[1]) else {
            return specialise_named::<false>(cx, site, operands);
        };
        match value.unpack() {
            Type::String(string) if index < string.len() && !wide => {
                site.add(Character::<false>(Characters::of(cx), plain.clone()))
            }
            Type::String(_) if !wide && plain.holds() => {
                cx.library().string_prototype.get(cx).become_prototype(cx);
                site.add(Character::<true>(Characters::of(cx), plain.clone()))
            }
            Type::Object(object) if object.kind() == Kind::TypedArray => {
                TypedLoad::new(cx, object, index, wide).into_iter().for_each(|case| site.add(case));
            }
            Type::Object(object) if object.is_ordinary() && object.element(index).is_some() => {
                match wide {
                    true => site.add(Load::<true>(object.shape())),
                    false => site.add(Load::<false>(object.shape())),
                }
            }
            Type::Foreign => foreign_cases::specialise_element(cx, site, operands),
            _ => readable_shape(value).filter(|_| plain.holds()).into_iter().for_each(|shape| {
                site.add(Probe::<false>(shape, plain.clone(), wide));
            }),
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let (value, key) = (operands[0], operands[1]);
        match value.as_object() {
            Some(object) => object.get_for(cx, key.to_key(cx)?, value),
            // The key's `toString` must not run.
            None if value.is_nullish() && key.is_object() => {
                value.get(cx, key.describe(cx).as_str())
            }
            None => value.get(cx, key.to_key(cx)?),
        }
    }
}

cases! {
    /// Overwrites an element that is there.
    Overwrite<WIDE: bool>(Gc<Shape>) keeps(0) |self, m| {
        Load::<WIDE>(self.0).run(m)?;
        let index = guard_index(m, m.operand(1), WIDE)?;
        let elements = m.elements(m.operand(0));
        m.write_item(Width::Value, Region::ITEMS, elements, index, assigned(m).into());
        Ok(assigned(m))
    }
}

/// Stores an element at an index that is at most a little past the buffer, which then grows.
#[inline(always)]
pub(crate) fn store_growing<M: Machine>(
    m: &mut M,
    object: Val,
    index: Reg<i32>,
    value: Val,
) -> Step<()> {
    let elements = m.elements(object);
    let capacity = m.capacity(elements);
    let fits = m.lt_unsigned(index, capacity);
    let elements = m.if_else(
        fits,
        |_| Ok(elements),
        |m| {
            let reach = m.add(capacity, 64);
            let reach = m.min(reach, MAX_GROWN);
            let is_near = m.lt_unsigned(index, reach);
            m.guard(is_near, "far out of bounds")?;
            let effects =
                Effects::PURE.writing(Region::ELEMENTS).writing(Region::ITEMS).allocating();
            // Under a limit it may collect, which needs the frames that only a throwing call shows.
            let is_limited =
                crate::with_current_thread(|it| it.is_some_and(|it| it.heap().is_limited()));
            let effects = if is_limited { effects.throwing() } else { effects };
            m.builtin("grow", effects, (object, index), |thread, (object, index)| {
                let object = object.as_object().expect("the shape was guarded");
                if thread.heap().is_limited() {
                    Cx::of(thread)
                        .collect_unless_room_for(index as usize * size_of::<Value>() * 3 / 2);
                }
                object.reserve(thread.heap(), index as usize + 1);
                Ok(Value::from(object.elements()))
            })
        },
    )?;
    m.write_item(Width::Value, Region::ITEMS, elements, index, value.into());
    Ok(())
}

/// Stores an element that may be new.
pub(crate) struct Store {
    shape: Gc<Shape>,
    is_array: bool,
    /// Absent for a definition, which does not look at prototypes.
    plain: Option<Assumption>,
    wide: bool,
}

impl Store {
    pub fn new(shape: Gc<Shape>, plain: Option<Assumption>) -> Store {
        Store { shape, is_array: Kind::of(shape.kind()) == Kind::Array, plain, wide: false }
    }
}

impl Case for Store {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (object, value) = (m.operand(0), assigned(m));
        m.guard_shape(object, self.shape)?;
        self.plain.iter().try_for_each(|plain| m.assume(plain))?;
        let index = guard_index(m, m.operand(1), self.wide)?;
        if !self.is_array {
            return store_growing(m, object, index, value).map(|()| value);
        }
        let length = m.array_length(object);
        let length = m.guard_int(length)?;
        store_growing(m, object, index, value)?;
        let end = m.add(index, 1);
        let length = m.max(length, end);
        m.set_array_length(object, length);
        Ok(value)
    }

    traces!(shape);
}

pub(crate) struct WriteElement {
    pub strict: bool,
}

impl Op for WriteElement {
    const NAME: &'static str = "write element";
    const LIMIT: usize = 6;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let (value, plain) = (operands[0], plain_chain_of(cx, operands[0]));
        let Some((index, wide)) = index_of(operands[1]) else {
            return specialise_named::<true>(cx, site, operands);
        };
        match value.unpack() {
            Type::Object(object) if object.kind() == Kind::TypedArray => {
                TypedStore::new(cx, object, index, wide, operands[2])
                    .into_iter()
                    .for_each(|case| site.add(case));
            }
            Type::Object(object) if object.has_trait(traits::FROZEN) => {}
            Type::Object(object) if object.is_ordinary() && object.element(index).is_some() => {
                match wide {
                    true => site.add(Overwrite::<true>(object.shape())),
                    false => site.add(Overwrite::<false>(object.shape())),
                }
            }
            Type::Object(object) if index < object.elements().len() + 64 && plain.holds() => {
                let case = |shape| Store { wide, ..Store::new(shape, Some(plain.clone())) };
                dense_shape(value).into_iter().for_each(|shape| site.add(case(shape)));
            }
            Type::Foreign => foreign_cases::specialise_element(cx, site, operands),
            _ => {}
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let skips_conversion = operands[0].is_nullish() && operands[1].is_object();
        let key = if skips_conversion {
            operands[1].describe(cx).as_str().key(cx)
        } else {
            operands[1].to_key(cx)?
        };
        if let Some(object) = operands[0].as_object() {
            object.become_map_if_crowded(cx, key);
        }
        put_value(cx, operands[0], key, operands[2], self.strict)
    }
}

/// Whether an object has a name, if the shapes of it and its prototypes say so.
#[inline]
fn has_by_shapes(cx: Cx, object: Value, name: Value) -> Option<bool> {
    let key = Key::known(name).filter(|it| it.raw().is_cell() && !it.is_private())?;
    for holder in object.as_object()?.chain() {
        if !holder.is_ordinary() || holder.has_trait(traits::LAZY) {
            return None;
        } else if holder.shape().lookup(key.raw()).is_some() || holder.is_array_length(cx, key) {
            return Some(true);
        }
    }
    Some(false)
}

cases! {
    HasName |self, m| {
        let effects = Effects::PURE.reading(Region::HEADER);
        let answer = m.builtin("in", effects, (m.operand(0), m.operand(1)), |thread, (object, name)| {
            Ok(has_by_shapes(Cx::of(thread), object, name).map_or(Value::EMPTY, Value::bool))
        })?;
        let is_unusual = m.eq(answer, Value::EMPTY);
        m.guard_not(is_unusual, "an unusual object or key")?;
        Ok(answer)
    }
}

/// `key in object`.
pub(crate) struct Has;

impl Op for Has {
    const NAME: &'static str = "in";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let plain = plain_chain_of(cx, operands[0]);
        if let (Some(shape), Some((_, wide)), true) =
            (readable_shape(operands[0]), index_of(operands[1]), plain.holds())
        {
            site.add(Probe::<true>(shape, plain.clone(), wide));
        } else if let Some(key) = constant_key(cx, site, operands[1])
            .filter(|_| operands[0].is_object() && site.cases() + 1 < Self::LIMIT)
            && let Some((mut conditions, found)) = look_up(cx, operands[0], key)
        {
            let is_there = found.is_some();
            conditions
                .assumptions
                .extend(found.and_then(|found| found.watch).map(|watch| watch.layout));
            ForKey(site, operands[1]).take(Known(conditions, is_there.into()));
        } else if has_by_shapes(cx, operands[0], operands[1]).is_some() {
            site.add(HasName);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let (value, key) = (operands[0], operands[1]);
        Ok(Value::bool(match (value.unpack(), Key::from_raw(key).is_private()) {
            (Type::Object(object), true) => {
                object.ordinary_get_own(cx, Key::from_raw(key)).is_some()
            }
            (Type::Object(object), false) => object.has(cx, key.to_key(cx)?)?,
            (Type::Foreign, _) => foreign::has(cx, value, key.to_key(cx)?)?,
            _ => {
                let (key, value) = (key.describe(cx), value.describe(cx));
                return cx.type_error(format!(
                    "Cannot use 'in' operator to search for {key} in {value}"
                ));
            }
        }))
    }
}

cases! {
    IntKey |self, m| {
        let index = m.guard_int(m.operand(0))?;
        let is_index = m.ge(index, 0);
        m.guard(is_index, "a negative index")?;
        Ok(m.box_int(index))
    }
}

/// ToPropertyKey, done once for a key that is used twice or later. Gives a [`Key::raw`].
pub(crate) struct ToKey;

impl Op for ToKey {
    const NAME: &'static str = "ToPropertyKey";

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].as_int().is_some_and(|index| index >= 0) {
            site.add(IntKey);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].to_key(cx)?.raw())
    }
}

/// Converts a key that is an object, so that a compound assignment does so only once. The operands
/// are the key and what it is a key of.
pub(crate) struct SettleKey;

impl Op for SettleKey {
    const NAME: &'static str = "settle a key";

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].is::<Str>() {
            site.add(super::arithmetic::AlreadyString);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        if operands[1].is_nullish() {
            Ok(operands[0])
        } else {
            operands[0].to_primitive(cx, Hint::String)
        }
    }
}

cases! {
    AlreadyLength |self, m| {
        let length = m.guard_int(m.operand(0))?;
        let length = m.max(length, 0);
        Ok(m.box_int(length))
    }
}

/// ToLength, for built-ins that are written in JavaScript.
pub(crate) struct ToLength;

impl Op for ToLength {
    const NAME: &'static str = "ToLength";

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].as_int().is_some() {
            site.add(AlreadyLength);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].to_length(cx)?.into())
    }
}
