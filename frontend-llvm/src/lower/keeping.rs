//! In images that use the polyglot API, keeps each handle that leaves the guest's frames,
//! where the collector would no longer find it.

use std::collections::HashSet;

use perigord_bitcode::{BinaryOp, Body, Call, CastOp, Instruction, Op, Value, ValueId};
use perigord_engine::Thread;

use super::emit::Cell;
use super::{Lowered, Lowering};
use crate::basics::locked;
use crate::basics::operands::{
    callee_global, intrinsic_name, is_pointer, op_of, pointer_variables,
};
use crate::image::instance::Instance;
use crate::image::positions::Positions;
use crate::image::{Binding, Image};
use crate::native::address::Address;
use crate::native::{signatures, stubs};
use crate::runtime::scripts::{self, hooks};

/// The variables that only ever hold a pointer, and the pointers' numbers that are only compared.
pub(super) fn harmless_values(body: &Body, image: &Image) -> Option<HashSet<ValueId>> {
    image.uses_polyglot.then_some(())?;
    scripts::note_api_use();
    let is_number =
        |value| matches!(op_of(body, value), Some(Op::Cast { op: CastOp::PtrToInt, .. }));
    let results = body.instructions().iter().filter_map(|it| it.result);
    let mut harmless: HashSet<_> = results.filter(|&it| is_number(it)).collect();
    for instruction in body.instructions() {
        match instruction.op {
            Op::Compare { .. } => {}
            Op::Binary { op: BinaryOp::Sub, left, right, .. }
                if is_number(left) && is_number(right) => {}
            ref op => op.for_each_operand(|operand| _ = harmless.remove(&operand)),
        }
    }
    harmless.extend(pointer_variables(body).into_keys());
    Some(harmless)
}

impl Lowering<'_, '_> {
    /// Keeps the handles that an instruction is about to let out.
    pub fn keep_handles(&mut self, instruction: &Instruction) -> Lowered<()> {
        let Some(harmless) = &self.harmless else { return Ok(()) };
        let is_vector = self.types.scalar(instruction.ty) != instruction.ty;
        let leaving = match instruction.op {
            Op::Store { address, .. }
                if harmless.contains(&address) && self.slots.promoted(address).is_some() =>
            {
                return Ok(());
            }
            Op::Cast { .. } if instruction.result.is_some_and(|it| harmless.contains(&it)) => {
                return Ok(());
            }
            Op::Store { value, .. }
            | Op::AtomicRmw { value, .. }
            | Op::CompareExchange { replacement: value, .. }
            | Op::Cast { op: CastOp::PtrToInt, value }
            | Op::InsertValue { value, .. }
            | Op::InsertElement { element: value, .. } => value,
            Op::GetElementPtr { base, .. } if is_vector => base,
            Op::Return(Some(value)) => {
                return self
                    .keep_if(value, Cell::word(0), |thread, _| returns_to_plain_code(thread));
            }
            ref op => return op.call().map_or(Ok(()), |call| self.keep_arguments(call)),
        };
        self.keep_if(leaving, Cell::word(0), |_, _| true)
    }

    fn keep_arguments(&mut self, call: &Call) -> Lowered<()> {
        let (image, callee) = (self.unit.image(), callee_global(self.body, call.callee));
        let is_api = |id| {
            matches!(self.unit.binding(id), Binding::Missing(_))
                && (hooks().is_api)(&self.unit.module.global(id).name)
        };
        if intrinsic_name(self.body, call.callee).is_some() || callee.is_some_and(is_api) {
            return Ok(());
        }
        // The callee watches its named parameters itself, and a script gets the values.
        let is_watchful = move |code: Address| {
            scripts::is_handle(code)
                || image.contains_code(code.0)
                    && stubs::guest_at(code.0).is_some_and(|it| !signatures::is_variadic(it.1))
        };
        let code = match (callee.map(|id| self.unit.binding(id)), self.body.value(call.callee)) {
            (Some(Binding::Address(code)), _) if is_watchful(Address(code)) => return Ok(()),
            (Some(_), _) | (_, Value::Constant(_)) => Cell::word(0),
            _ => self.pointer(call.callee)?,
        };
        let keep = |&argument| self.keep_if(argument, code, move |_, code| !is_watchful(code));
        call.arguments.iter().try_for_each(keep)
    }

    /// `holds` is given the value of `detail`.
    fn keep_if(
        &mut self,
        value: ValueId,
        detail: Cell,
        holds: impl Fn(&Thread, Address) -> bool + Send + Sync + 'static,
    ) -> Lowered<()> {
        let is_computed =
            matches!(self.body.value(value), Value::Argument(_) | Value::Instruction(_));
        if is_computed
            && is_pointer(self.body, self.body.type_of(value))
            && !self.slots.knows(value)
        {
            let pointer = self.pointer(value)?;
            self.if_handle([pointer, pointer, detail], move |thread, handle, _, detail| {
                if holds(thread, detail) {
                    (hooks().keep)(thread, handle);
                }
                Ok(handle)
            });
        }
        Ok(())
    }
}

/// Whether the running function's caller is in a library that does not watch for handles.
fn returns_to_plain_code(thread: &Thread) -> bool {
    let (mut depth, mut is_plain) = (0, false);
    if locked(&Instance::of(thread).images).iter().any(|image| !image.uses_polyglot) {
        thread.any_frame(|map, _| {
            depth += 1;
            is_plain = Positions::of(map).is_some_and(|it| !it.unit.image().uses_polyglot);
            depth == 2
        });
    }
    is_plain
}
