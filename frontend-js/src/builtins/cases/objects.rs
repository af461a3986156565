//! Built-ins that make an object, which compiled code may then do without.

use crate::builtins::function::bind;
use crate::ops::call::For;
use crate::ops::{Attach, Case, Machine, Memory, Objects, Step, Val, cases};
use crate::prelude::*;
use perigord_engine::Region;

cases! {
    /// `bind` on a closure of this shape and code. The results have the last shape, and that first slot.
    Bind(Gc<Shape>, Value, Gc<Shape>, Value) |self, m| {
        m.guard_shape(m.operand(1), self.0)?;
        let code = m.internal_slot(m.operand(1), 0);
        m.guard_eq(code, self.1, "another function")?;
        let slots = [m.value(self.3), m.new_buffer(&m.operands()[1..], |_| Region::FIXED)];
        Ok(m.new_object(self.2, None, &slots, Region::FIXED))
    }

    /// `Object.create` with this prototype.
    Create(Value, Gc<Shape>) |self, m| {
        m.guard_eq(m.operand(2), self.0, "another prototype")?;
        Ok(m.new_shaped(self.1, &[]))
    }
}

/// Only for a closure that has not been given its `length` and `name`, so that its code decides them.
pub(super) fn specialise_bind(cx: Cx, site: &mut Attach, operands: &[Value]) -> Option<()> {
    let target = operands[1].as_object().filter(|it| it.has_trait(traits::LAZY))?;
    let code =
        target.data::<Code>().filter(|_| !target.shape().is_unique() && site.misses() < 3)?;
    let (callee, this) = (operands[0].as_object()?, operands[1]);
    let model =
        bind(cx, &Args { callee, this, new_target: Value::UNDEFINED, values: &operands[2..] });
    let model = model.ok()?.as_object()?;
    site.add(For(operands[0], Bind(target.shape(), code.into(), model.shape(), model.internal())));
    Some(())
}

pub(super) fn specialise_create(cx: Cx, site: &mut Attach, operands: &[Value]) -> Option<()> {
    let prototype =
        Some(operands[2]).filter(|it| (it.is_null() || it.is_object()) && site.misses() == 0)?;
    site.add(For(operands[0], Create(prototype, cx.object_with(prototype.as_object()).shape())));
    Some(())
}
