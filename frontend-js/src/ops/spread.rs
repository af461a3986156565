//! `{...source}`. The operands are the new object and the source.

use super::{Attach, Case, Effects, Machine, Memory, Objects, Op, Step, Val, cases};
use crate::prelude::*;
use perigord_engine::Region;

/// Whether no script can run while its properties are read, so that their order does not show.
fn is_plain(source: Obj) -> bool {
    source.shape().kind() == Kind::Ordinary as u32
        && source.elements().is_empty()
        && !source.shape().any_flags((Flags::ACCESSOR | Flags::LAZY).0)
}

/// The keys and slots of a plain source.
fn copied(source: Obj) -> impl Iterator<Item = (Key, u32)> {
    let properties = source.shape().properties().into_iter();
    let enumerable = properties.filter(|it| Flags(it.flags).has(Flags::ENUMERABLE));
    enumerable.map(|it| (Key::from_raw(it.key), it.slot)).filter(|it| !it.0.is_private())
}

/// CopyDataProperties.
pub(crate) fn copy_properties(cx: Cx, target: Obj, source: Value, excluded: &[Value]) -> Res {
    let Some(source) = (!source.is_nullish()).then(|| source.to_object(cx)).transpose()? else {
        return Ok(target.into());
    };
    if is_plain(source) {
        for (key, slot) in copied(source).filter(|it| !excluded.contains(&it.0.raw())) {
            target.put(cx, key, source.slot(slot).get(), Flags::ALL);
        }
        return Ok(target.into());
    }
    for key in source.keys(cx)?.iter().filter(|key| !excluded.contains(&key.raw())) {
        if source.get_own(cx, key)?.is_some_and(Own::enumerable) {
            target.put(cx, key, source.get(cx, key)?, Flags::ALL);
        }
    }
    Ok(target.into())
}

cases! {
    /// The shapes of the two, and a plan: pairs of a slot of the source, and the target's slot or next shape.
    Planned(Gc<Shape>, Gc<Shape>, Gc<Buffer>) |self, m| {
        let (target, source, plan) = (m.operand(0), m.operand(1), m.value(self.2));
        m.guard_shape(target, self.0)?;
        m.guard_shape(source, self.1)?;
        let elements = m.elements(source);
        m.guard_eq(elements, Value::from(Buffer::empty()), "it has elements")?;
        let effects = Effects::PURE.writing(Region::OBJECTS).writing(Region::HEADER).allocating();
        m.builtin("spread", effects, (target, source, plan), |thread, (target, source, plan)| {
            let objects = target.as_object().zip(source.as_object());
            let ((object, source), plan) = objects.zip(plan.cast::<Buffer>()).expect("they were guarded");
            let slot = |number: &Slot| number.get().as_int().unwrap_or_default() as u32;
            for [from, to] in plan.as_chunks().0 {
                let value = source.slot(slot(from)).get();
                match to.get().cast() {
                    Some(shape) => object.add_by_transition(thread.heap(), shape, value),
                    None => object.slot(slot(to)).set(value),
                }
            }
            Ok(target)
        })
    }
}

pub(crate) struct Spread;

impl Spread {
    fn plan(cx: Cx, target: Obj, source: Obj) -> Option<Planned> {
        let (mut shape, mut plan) = (target.shape(), Vec::<Value>::new());
        (is_plain(source) && !source.shape().is_unique() && !shape.is_unique()).then_some(())?;
        for (key, slot) in copied(source) {
            let destination: Value = match shape.lookup(key.raw()) {
                Some(own) => (own.flags == Flags::ALL.0).then_some(own.slot)?.into(),
                None => {
                    shape = shape.with_property(cx.heap(), key.raw(), Flags::ALL.0)?;
                    shape.into()
                }
            };
            plan.extend([slot.into(), destination]);
        }
        Some(Planned(target.shape(), source.shape(), Buffer::from_slice(cx.heap(), &plan)))
    }
}

impl Op for Spread {
    const NAME: &'static str = "spread";
    const LIMIT: usize = 8;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let objects = operands[0].as_object().zip(operands[1].as_object());
        // A site that runs once is not worth a plan.
        let objects = objects.filter(|_| site.misses() > 0);
        objects
            .and_then(|(target, source)| Spread::plan(cx, target, source))
            .into_iter()
            .for_each(|it| site.add(it));
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        copy_properties(cx, operands[0].to_object(cx)?, operands[1], &[])
    }
}
