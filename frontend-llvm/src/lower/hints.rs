//! The calls that `perigord/hints.h` and the crate `perigord-hints` make.
#![allow(unsafe_code)]

use perigord_bitcode::{Call, TypeId};

use super::emit::Cells;
use super::{Lowered, Lowering};
use crate::basics::operands::callee_global;
use crate::basics::shape::Scalar;
use crate::image::Binding;
use crate::runtime::side_stack;

/// The hint that a function's name stands for.
pub(crate) fn hint_named(symbol: &str) -> Option<&str> {
    let name = symbol.strip_prefix("__perigord_")?;
    matches!(name, "specialise" | "constant" | "registers" | "freeze" | "thaw").then_some(name)
}

impl Lowering<'_, '_> {
    /// Lowers a call, if it is a hint.
    pub fn hint(&mut self, call: &Call, ty: TypeId) -> Lowered<Option<Cells>> {
        let callee = callee_global(self.body, call.callee);
        let callee = callee.filter(|&id| matches!(self.unit.binding(id), Binding::Missing(_)));
        let Some(name) = callee.and_then(|id| hint_named(&self.unit.module.global(id).name)) else {
            return Ok(None);
        };
        let is_word = |ty| Scalar::of(self.types, ty) == Some(Scalar::POINTER);
        let gives = is_word(ty);
        let (&[first, second], true) =
            (&call.arguments[..], call.arguments.iter().all(|&it| is_word(self.body.type_of(it))))
        else {
            return Ok(None);
        };
        if gives != matches!(name, "specialise" | "constant")
            || !gives && self.types.store_size(ty) != 0
        {
            return Ok(None);
        }
        let (first, second, image) =
            (self.value(first)?[0], self.value(second)?[0], self.unit.image());
        // A snapshot holds no frozen memory, and a tool must see the interpreter as it was written.
        if image.is_pausable || perigord_engine::lines_are_watched() {
            return Ok(Some(gives.then_some(first).into_iter().collect()));
        }
        let (value, bytes, frozen) =
            (self.e.reg(first), self.e.reg(second), image.instance.frozen());
        // SAFETY: bitcode is as trusted as a native program, and has no values. Functions put the side stack back.
        let given = unsafe {
            if self.slots.frame_size > 0 {
                self.e.b.has_frame_on(*side_stack::TOP);
            }
            match name {
                "specialise" => Some(self.e.b.specialise(frozen, value, bytes)),
                "constant" => Some(self.e.b.expect_constant(value, bytes)),
                "registers" => (self.e.b.expect_registers(value, bytes), None).1,
                "freeze" => (self.e.b.freeze(frozen, value, bytes), None).1,
                _ => (self.e.b.thaw(frozen, value, bytes), None).1,
            }
        };
        Ok(Some(given.map(|it| self.e.cell(it)).into_iter().collect()))
    }
}
