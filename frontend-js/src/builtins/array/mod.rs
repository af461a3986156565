//! `Array`.
//!
//! Each method has the specification's algorithm for any object and, where it pays, a short cut
//! for an array with a [dense length](JsObject::dense_length). That is asked for only after the
//! arguments have been converted, since converting one may change the array.

pub(super) mod callbacks;
pub(super) mod copy;
mod mutate;
pub(super) mod search;
pub(super) mod sort;

use super::iterator::{Part, iterate_array};
use super::object::{self};
use super::support::{OwnSpecies, species};
use crate::objects::array::{element, plain_element};
use crate::objects::proxy::is_array;
use crate::objects::realm::own_realm;
use crate::prelude::*;

pub(crate) static ARRAY: Intrinsic = Intrinsic::class("Array", 1, &ARRAY_PROTOTYPE, construct)
    .with(&[
        Member::method("isArray", 1, |cx, args| Ok(is_array(cx, args.at(0))?.into())),
        Member::script("from", 1, callbacks::FROM),
        Member::script("fromAsync", 1, callbacks::FROM_ASYNC),
        Member::method("of", 0, of),
        species(),
    ]);

pub(crate) static ARRAY_PROTOTYPE: Intrinsic = Intrinsic::custom(|cx| {
    cx.object_of_kind(Kind::Array, Some(cx.library().object_prototype.get(cx)), 0.into())
})
.with(&[
    Member::intrinsic("constructor", &ARRAY),
    Member::method("at", 1, |cx, args| search::at(cx, args, this(cx, args)?)),
    Member::method("concat", 1, copy::concat),
    Member::method("copyWithin", 2, mutate::copy_within),
    Member::method("fill", 1, mutate::fill),
    Member::script("find", 1, callbacks::ARRAY.find),
    Member::script("findIndex", 1, callbacks::ARRAY.find_index),
    Member::script("findLast", 1, callbacks::ARRAY.find_last),
    Member::script("findLastIndex", 1, callbacks::ARRAY.find_last_index),
    Member::method("lastIndexOf", 1, |cx, args| search::last_index_of(cx, args, this(cx, args)?)),
    Member::method("pop", 0, mutate::pop),
    Member::method("push", 1, mutate::push),
    Member::method("reverse", 0, mutate::reverse),
    Member::method("shift", 0, mutate::shift),
    Member::method("unshift", 1, mutate::unshift),
    Member::method("slice", 2, copy::slice),
    Member::script("sort", 1, sort::SORT),
    Member::method("splice", 2, mutate::splice),
    Member::method("includes", 1, |cx, args| search::includes(cx, args, this(cx, args)?)),
    Member::method("indexOf", 1, |cx, args| search::index_of(cx, args, this(cx, args)?)),
    Member::method("join", 1, |cx, args| join(cx, args, this(cx, args)?)),
    Member::method("keys", 0, |cx, args| iterate(cx, args, Part::Keys)),
    Member::method("entries", 0, |cx, args| iterate(cx, args, Part::Entries)),
    Member::intrinsic("values", &ARRAY_VALUES),
    Member::script("forEach", 1, callbacks::ARRAY.for_each),
    Member::script("filter", 1, callbacks::FILTER),
    Member::method("flat", 0, copy::flat),
    Member::script("flatMap", 1, callbacks::FLAT_MAP),
    Member::script("map", 1, callbacks::MAP),
    Member::script("every", 1, callbacks::ARRAY.every),
    Member::script("some", 1, callbacks::ARRAY.some),
    Member::script("reduce", 1, callbacks::ARRAY.reduce),
    Member::script("reduceRight", 1, callbacks::ARRAY.reduce_right),
    Member::method("toLocaleString", 0, |cx, args| to_locale_string(cx, args, this(cx, args)?)),
    Member::intrinsic("toString", &ARRAY_TO_STRING),
    Member::method("toReversed", 0, copy::to_reversed),
    Member::script("toSorted", 1, sort::TO_SORTED),
    Member::method("toSpliced", 2, copy::to_spliced),
    Member::method("with", 2, copy::with),
    Member::intrinsic("", &ARRAY_VALUES).under(&symbols::ITERATOR),
    Member::value("", unscopables).under(&symbols::UNSCOPABLES).flags(Flags::CONFIGURABLE),
]);

pub(super) static ARRAY_VALUES: Intrinsic =
    Intrinsic::function("values", 0, |cx, args| iterate(cx, args, Part::Values));

pub(super) static ARRAY_TO_STRING: Intrinsic = Intrinsic::function("toString", 0, |cx, args| {
    let array = args.this.to_object(cx)?;
    match array.get(cx, name!("join"))? {
        join if join.is_callable() => join.call(cx, array.into(), &[]),
        _ => object::to_string(cx, array.into()),
    }
});

/// An array-like object, and the length that it had when a method started.
pub(super) type ArrayLike = (Obj, u64);

#[inline]
fn this(cx: Cx, args: &Args) -> Res<ArrayLike> {
    let object = args.this.to_object(cx)?;
    Ok((object, object.length(cx)?))
}

/// The buffer of an array that is dense and still has this length.
#[inline]
fn dense(cx: Cx, (object, length): ArrayLike) -> Option<Gc<Buffer>> {
    (object.dense_length(cx) == Some(length as usize)).then(|| object.elements())
}

/// The same, for reading only.
#[inline]
fn readable(cx: Cx, (object, length): ArrayLike) -> Option<Gc<Buffer>> {
    (object.readable_length(cx) == Some(length as usize)).then(|| object.elements())
}

#[inline]
fn filled(value: Value) -> Value {
    if value.is_empty() { Value::UNDEFINED } else { value }
}

/// CreateDataPropertyOrThrow, for an index.
#[inline]
pub(super) fn define_element(cx: Cx, object: Obj, index: u64, value: Value) -> Res<()> {
    match object.dense_length(cx) {
        Some(length) if index < length as u64 => object.elements()[index as usize].set(value),
        Some(length) if index == length as u64 => object.push(cx, value)?,
        _ => object.create(cx, index, value)?,
    }
    Ok(())
}

/// The longest array that is made with no safepoint.
const SHORT: usize = 1024;

#[inline(always)]
fn has_own_species(cx: Cx, original: Obj) -> bool {
    static PLAIN: OwnSpecies = OwnSpecies::new(&ARRAY, &ARRAY_PROTOTYPE);
    original.kind() == Kind::Array && PLAIN.holds_for(cx, original)
}

/// ArraySpeciesCreate, if that makes a short, plain array.
#[inline]
pub(super) fn short_like(cx: Cx, original: Value, length: Value) -> Option<Value> {
    has_own_species(cx, original.as_object()?).then(|| short(cx, length))?
}

/// An array of holes, if the length is short.
#[inline]
pub(super) fn short(cx: Cx, length: Value) -> Option<Value> {
    let length = length.as_int().map(|it| it as usize).filter(|&it| it <= SHORT)?;
    let holes =
        if length == 0 { Buffer::empty() } else { Buffer::new(cx.heap(), length, Value::EMPTY) };
    Some(cx.array_over(holes, length as u32).into())
}

/// The constructor that ArraySpeciesCreate would use, unless that makes a plain array.
#[inline]
fn unusual_species(cx: Cx, original: Obj) -> Res<Option<Value>> {
    if has_own_species(cx, original) || !is_array(cx, original.into())? {
        return Ok(None);
    }
    let constructor = original.get(cx, &names::CONSTRUCTOR)?;
    let species = match constructor.as_object() {
        Some(constructor) if is_array_of_another_realm(cx, constructor) => None,
        Some(constructor) => {
            Some(constructor.get(cx, &symbols::SPECIES)?).filter(|it| !it.is_null())
        }
        None => Some(constructor),
    };
    Ok(species.filter(|&species| !species.is_undefined() && species != ARRAY.get(cx).value()))
}

fn is_array_of_another_realm(cx: Cx, constructor: Obj) -> bool {
    own_realm(constructor.into()).is_some_and(|realm| {
        cx.visit(realm).is_some_and(|_visit| ARRAY.peek(cx) == Some(constructor))
    })
}

fn create_with(cx: Cx, species: Option<Value>, length: u64) -> Res<Obj> {
    match species {
        Some(species) => species.construct(cx, &[length.into()], species),
        None => cx.array_of_length(length, None),
    }
}

/// ArraySpeciesCreate.
pub(super) fn create_like(cx: Cx, original: Obj, length: u64) -> Res<Obj> {
    create_with(cx, unusual_species(cx, original)?, length)
}

fn construct(cx: Cx, args: &Args) -> Res {
    let is_subclass = !args.new_target.is_undefined() && args.new_target != args.callee.value();
    let prototype = is_subclass.then(|| cx.prototype_for(args.new_target, &ARRAY_PROTOTYPE));
    let prototype = prototype.transpose()?;
    if let [length] = args.values
        && let Some(length) = length.as_number()
    {
        let length = if f64::from(length as u32) == length { length as u64 } else { u64::MAX };
        return Ok(cx.array_of_length(length, prototype)?.into());
    }
    let array = cx.array_of_length(args.values.len() as u64, prototype)?;
    array.set_elements(Buffer::from_slice(cx.heap(), args.values));
    Ok(array.into())
}

fn of(cx: Cx, args: &Args) -> Res {
    let length = args.values.len() as u64;
    let array = create_with(cx, Some(args.this).filter(|this| this.is_constructor()), length)?;
    (0..).zip(args.values).try_for_each(|(index, &item)| define_element(cx, array, index, item))?;
    array.set(cx, &names::LENGTH, length)?;
    Ok(array.into())
}

fn iterate(cx: Cx, args: &Args, part: Part) -> Res {
    Ok(iterate_array(cx, args.this.to_object(cx)?, part, 0).into())
}

fn unscopables(cx: Cx) -> Value {
    let names = "at copyWithin entries fill find findIndex findLast findLastIndex flat flatMap \
                 includes keys toReversed toSorted toSpliced values";
    let object = cx.object_with(None);
    names.split(' ').for_each(|name| object.put(cx, name, true, Flags::ALL));
    object.into()
}

pub(super) fn join(cx: Cx, args: &Args, array: ArrayLike) -> Res {
    let separator = match args.at(0) {
        Value::UNDEFINED => Str::from_unit(cx.heap(), b','.into()),
        separator => separator.to_str(cx)?,
    };
    join_with(cx, array, separator, None)
}

pub(super) fn to_locale_string(cx: Cx, args: &Args, array: ArrayLike) -> Res {
    let separator = Str::from_unit(cx.heap(), b','.into());
    let show = |item: Value| item.invoke(cx, "toLocaleString", &[args.at(0), args.at(1)]);
    join_with(cx, array, separator, Some(&show))
}

/// The arrays that are being joined. One that contains itself gives an empty string there.
#[derive(Default)]
struct Joining(RefCell<FxHashMap<Obj, ()>>);

heap_type!(Joining, "arrays being joined", [0]);

/// Ends the joining of an array, even when a limit unwinds it.
struct OpenJoin(Gc<Joining>, Obj);

impl Drop for OpenJoin {
    fn drop(&mut self) {
        self.0.0.borrow_mut().remove(&self.1);
    }
}

fn join_with(
    cx: Cx,
    (array, length): ArrayLike,
    separator: Gc<Str>,
    show: Option<&dyn Fn(Value) -> Res>,
) -> Res {
    static JOINING: CacheId = CacheId::shared();
    let joining = cx.cached_cell(&JOINING, || cx.alloc(Joining::default()));
    cx.check_string_length((length.saturating_sub(1) as usize).saturating_mul(separator.len()))?;
    if joining.0.borrow().contains_key(&array) {
        return Ok(names::EMPTY.value(cx));
    }
    let (mut open, mut text) = (None, Text::default());
    // Only a script can join it again meanwhile, and a plain list of texts runs none.
    let mut before_script = || {
        _ = open.get_or_insert_with(|| {
            joining.0.borrow_mut().insert(array, ());
            OpenJoin(joining, array)
        })
    };
    paced(0..length).try_for_each(|index| {
        if index > 0 {
            text.append(separator.units());
        }
        let plain = plain_element(array, index)
            .filter(|it| show.is_none() && (it.is::<Str>() || !it.is_cell()));
        let item = plain.map_or_else(|| (before_script(), element(cx, array, index)).1, Ok)?;
        if !item.is_nullish() {
            let item = show.map_or(Ok(item), |show| show(item))?;
            match item.as_int() {
                Some(number) => text.push_str(itoa::Buffer::new().format(number)),
                None => text.append(item.to_str(cx)?.units()),
            }
        }
        text.check(cx)
    })?;
    text.finish(cx)
}
