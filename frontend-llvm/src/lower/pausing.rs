//! What snapshots call a function's values. The names come from the bitcode, so that a frame does
//! not depend on how its function is lowered. Their numbers are part of the snapshot format.

use perigord_bitcode::{GlobalId, ValueId};

use super::Lowering;
use super::values::Held;
use crate::image::Unit;

#[derive(Clone, Copy)]
pub(super) enum Name {
    /// A cell of the function's signature.
    Parameter = 0,
    /// A cell of an argument or of an instruction's result.
    Value = 1,
    /// A cell that a phi is about to take.
    Incoming = 2,
    /// The bytes from an offset of an `alloca` that is not in memory.
    Slice = 3,
    /// A place on the side stack: the frame's for index 0, or else that of the call at a position.
    Stack = 4,
    /// Eight lanes of a vector of bytes. Only earlier releases write this kind, and the next.
    Words = 5,
    /// Eight lanes of a vector of truths, a byte each.
    Mask = 6,
}

impl Name {
    pub fn of(self, index: usize, part: usize) -> u64 {
        (index as u64) << 18 | (part as u64) << 3 | self as u64
    }

    /// The opposite of [`of`](Self::of).
    pub fn split(name: u64) -> (Option<Name>, usize, usize) {
        use Name::*;
        let kinds = [Parameter, Value, Incoming, Slice, Stack, Words, Mask];
        (kinds.get(name as usize & 7).copied(), name as usize >> 18, name as usize >> 3 & 0x7fff)
    }
}

pub(super) fn function_number(unit: &Unit, function: GlobalId) -> u64 {
    let units = unit.image().units;
    let index = units.iter().position(|it| std::ptr::eq(it, unit)).expect("it is in its image");
    (index as u64) << 32 | u64::from(function.0)
}

impl Lowering<'_, '_> {
    pub fn local_index(&self, id: ValueId) -> usize {
        id.index() - self.unit.module.value_count()
    }

    /// Keeps a result or an argument.
    pub fn hold(&mut self, id: ValueId, held: Held) {
        let index = self.local_index(id);
        let held = match (&mut self.refit, held) {
            (Some(refit), Held::Cells(cells)) => Held::Cells(refit.settle(index, &cells)),
            (_, held) => held,
        };
        match &held {
            _ if !self.survey.is_pausable => {}
            Held::Nowhere | Held::Vector(_) => {}
            Held::Cells(cells) => self.e.name(Name::Value, index, cells),
            Held::Variables(variables) => self.e.name_variables(Name::Value, index, variables),
        }
        self.held[index] = held;
    }
}
