//! Assigning and defining a property by name. The value is the last operand, and the result is
//! not used.

use super::property::{Conditions, Receiver, look_up};
use super::read::{Accessed, ForKey, Sink, private_member};
use super::trap::{self, Access};
use super::{
    Attach, Case, Effects, Machine, Memory, Objects, Op, Step, Val, cases, foreign_cases,
    megamorphic, traces,
};
use crate::objects::convert::primitive_prototype;
use crate::objects::proxy::Proxy;
use crate::prelude::*;
use perigord_engine::{Place, Region};

#[inline(always)]
pub(crate) fn assigned<M: Machine>(m: &M) -> Val {
    m.operand(m.operand_count() - 1)
}

cases! {
    Replace(Conditions, Place) keeps(0) |self, m| {
        self.0.guard(m, m.operand(0))?;
        m.write_slot(m.operand(0), self.1, assigned(m));
        Ok(assigned(m))
    }
}

struct Add {
    conditions: Conditions,
    place: Place,
    after: Gc<Shape>,
}

impl Case for Add {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (object, value) = (m.operand(0), assigned(m));
        self.conditions.guard(m, object)?;
        let add = |m: &mut M| {
            m.write_slot(object, self.place, value);
            m.change_shape(object, self.after);
            Ok(value)
        };
        let Place::Overflow(index) = self.place else { return add(m) };
        let overflow = m.overflow(object);
        let capacity = m.capacity(overflow);
        let fits = m.gt(capacity, index as i32);
        m.if_else(fits, add, |m| {
            let effects = Effects::PURE
                .writing(Region::HEADER)
                .writing(Region::OVERFLOW)
                .writing(Region::OVERFLOW_SLOTS)
                .writing(Region::SLOTS);
            let after = m.value(self.after);
            m.builtin(
                "add a property",
                effects.allocating(),
                (object, after, value),
                |thread, (object, after, value)| {
                    if let Some((object, after)) = object.as_object().zip(after.cast()) {
                        object.add_by_transition(thread.heap(), after, value);
                    }
                    Ok(value)
                },
            )
        })
    }

    traces!(conditions, after);
}

struct Setter(Accessed);

impl Case for Setter {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        self.0.call(m, Some(assigned(m)))
    }

    fn trace(&self, tracer: &mut Tracer) {
        Case::trace(&self.0, tracer);
    }
}

fn specialise_add(
    cx: Cx,
    sink: &mut impl Sink,
    object: Obj,
    key: Key,
    flags: Flags,
    conditions: Conditions,
) -> Option<()> {
    let before = object.shape();
    if before.is_unique() || object.has_trait(traits::NOT_EXTENSIBLE | traits::LAZY) {
        return None;
    }
    let after = before.with_property(cx.heap(), key.raw(), flags.0)?;
    sink.take(Add { conditions, place: Place::of(before, before.slot_count()), after });
    Some(())
}

/// Offers a case for assigning `key` of operand 0. An object with a unique shape gets one only from
/// a site that `repeats`, so that a property which is set once can still be a constant.
pub(crate) fn specialise_write(
    cx: Cx,
    sink: &mut impl Sink,
    value: Value,
    key: Key,
    repeats: bool,
) -> Option<()> {
    let object = value.as_object().filter(|object| repeats || !object.shape().is_unique())?;
    let (mut conditions, found) = look_up(cx, value, key)?;
    let Some(found) = found else {
        return if key.is_private() {
            None
        } else {
            specialise_add(cx, sink, object, key, Flags::ALL, conditions)
        };
    };
    if let Some(accessor) = found.own.accessor() {
        sink.take(Setter(Accessed::new(cx, conditions, &found, accessor.set)?));
    } else if found.own.writable() {
        conditions.assumptions.extend(found.watch.as_ref().map(|watch| watch.layout.clone()));
        if found.holder != object {
            return specialise_add(cx, sink, object, key, Flags::ALL, conditions);
        }
        object.value_changes(cx, key);
        sink.take(Replace(conditions, found.place));
    }
    Some(())
}

/// PutValue.
pub(crate) fn put_value(cx: Cx, target: Value, key: Key, value: Value, strict: bool) -> Res {
    match target.as_object() {
        Some(object) if strict => object.set(cx, key, value)?,
        Some(object) => drop(object.set_for(cx, key, value, target)?),
        None if foreign::is_foreign(target) => foreign::set(cx, target, key, value)?,
        None => {
            let Some(prototype) = primitive_prototype(cx, target) else {
                return cx.type_error(format!(
                    "Cannot set properties of {} (setting '{key}')",
                    target.describe(cx)
                ));
            };
            if !prototype.set_for(cx, key, value, target)? && strict {
                return cx.type_error(format!(
                    "Cannot create property '{key}' on {}",
                    target.describe(cx)
                ));
            }
        }
    }
    Ok(value)
}

/// `object.key = value`.
pub(crate) struct Write {
    pub key: Key,
    pub strict: bool,
}

impl Op for Write {
    const NAME: &'static str = "write";
    const LIMIT: usize = 6;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let repeats = site.misses() > 0;
        if foreign::is_foreign(operands[0]) {
            foreign_cases::specialise_write(cx, site, operands, self.key);
        } else if operands[0].data::<Proxy>().is_some() {
            trap::specialise(
                cx,
                site,
                operands[0],
                self.key,
                Access::Write { strict: self.strict },
            );
        } else if !megamorphic::probes::<true>(cx, site, operands[0], self.key) {
            specialise_write(cx, site, operands[0], self.key, repeats);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        put_value(cx, operands[0], self.key, operands[1], self.strict)
    }

    fn held(&self) -> Value {
        self.key.raw()
    }
}

/// `object.#name = value`.
pub(crate) struct WritePrivate;

impl Op for WritePrivate {
    const NAME: &'static str = "write private";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let repeats = site.misses() > 0;
        specialise_write(
            cx,
            &mut ForKey(site, operands[1]),
            operands[0],
            Key::from_raw(operands[1]),
            repeats,
        );
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let (key, value) = (Key::from_raw(operands[1]), operands[2]);
        let (object, own) = private_member(cx, operands[0], operands[1], "write")?;
        match own.accessor() {
            Some(accessor) if !accessor.set.is_undefined() => {
                return accessor.set.call(cx, operands[0], &[value]);
            }
            Some(_) => return cx.type_error(format!("'{key}' was defined without a setter")),
            None if own.writable() => object.put(cx, key, value, own.flags),
            None => return cx.type_error(format!("Private method '{key}' is not writable")),
        }
        Ok(value)
    }
}

/// Defines a field of a class or a literal. The operands are the object, the key and the value.
/// Only a private member may have other flags than [`Flags::ALL`].
pub(crate) struct Define(pub Flags);

impl Op for Define {
    const NAME: &'static str = "define";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let Some(object) = operands[0].as_object() else { return };
        if let Some(shape) =
            super::property::dense_shape(operands[0]).filter(|_| operands[1].as_int().is_some())
        {
            return site.add(super::element::Store::new(shape, None));
        }
        let key = Key::from_raw(operands[1]);
        let (shape, sink) = (object.shape(), &mut ForKey(site, operands[1]));
        if key.index().is_some() || !object.is_ordinary() || object.is_array_length(cx, key) {
            return;
        }
        let conditions = Conditions { receiver: Receiver::Shape(shape), assumptions: Vec::new() };
        match shape.lookup(key.raw()) {
            None => _ = specialise_add(cx, sink, object, key, self.0, conditions),
            Some(own) if own.flags == Flags::ALL.0 && !key.is_private() && !shape.is_unique() => {
                sink.take(Replace(conditions, Place::of(shape, own.slot)))
            }
            Some(_) => {}
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let (object, key) = (operands[0].to_object(cx)?, Key::from_raw(operands[1]));
        if !key.is_private() {
            object.create(cx, key, operands[2])?;
        } else if object.ordinary_get_own(cx, key).is_some() {
            return cx.type_error(format!("Cannot initialize {key} twice on the same object"));
        } else {
            object.put(cx, key, operands[2], self.0);
        }
        Ok(operands[2])
    }
}
