//! Calls of guest and native functions.

use perigord_bitcode::{Attribute, Call, CallingConvention, ConstantKind, TypeId, Value};
use perigord_engine::Function;
use perigord_engine::raw::abi::{Signature, Slot};
use perigord_native::abi::swift_thunk_for;
use perigord_native::compiled::swift_thunk_address;

use super::emit::{Address, Cell, Cells};
use super::jumps::returns_twice;
use super::memory::Place;
use super::passing::WORD;
use super::pausing::Name;
use super::{Lowered, Lowering, Problem};
use crate::basics::operands::{callee_global, intrinsic_name};
use crate::basics::prototype::{Passing, Prototype};
use crate::basics::shape::{Leaf, Scalar, cell_type};
use crate::image::Binding;
use crate::image::imports::Import;
use crate::native::{signatures, stubs};
use crate::processor::PASSES_ONE_LANE_AS_FLOAT;

impl Lowering<'_, '_> {
    pub fn call(&mut self, call: &Call, ty: TypeId) -> Lowered<Cells> {
        if let Some(cells) = self.hint(call, ty)? {
            return Ok(cells);
        }
        if let Some(cells) = self.foreign_call(call, ty)? {
            return Ok(cells);
        }
        self.call_with_fast_path(call, ty)?.map_or_else(|| self.ordinary_call(call, ty), Ok)
    }

    pub fn ordinary_call(&mut self, call: &Call, ty: TypeId) -> Lowered<Cells> {
        if returns_twice(self.body, call, self.unit.image()) {
            return self.call_that_returns_twice(call);
        }
        if let Some(name) = intrinsic_name(self.body, call.callee) {
            return self.intrinsic(name, call, ty);
        }
        if let Value::Constant(callee) = self.body.value(call.callee)
            && let ConstantKind::InlineAsm(assembly) = &callee.kind
        {
            return self.assembly(assembly, call, ty);
        }
        let (mut guest, mut native) = (None, None);
        if let Some(id) = callee_global(self.body, call.callee) {
            let global = self.unit.module.global(id);
            match self.unit.binding(id) {
                Binding::Missing(_) => return Err(Problem::Missing(id)),
                Binding::Address(address @ 1..) if global.function().is_some() => {
                    guest = stubs::guest_at(address);
                    if guest.is_none() {
                        self.check_native_call(call, ty)?;
                        let address = self.unit.image().call_target(address);
                        native = Some((id, address));
                        crate::native::leaves::note(&global.name, address);
                    }
                }
                _ => {}
            }
            if guest.is_none()
                && (self.check_access(&global.name, call)?
                    || self.change_object_array(&global.name, call)?)
            {
                return Ok(Cells::new());
            }
            if guest.is_none()
                && !call.must_tail
                && !call.attributes.function().has(Attribute::NoBuiltin)
                && let Some(cells) = self.expand(&global.name, call, ty)?
            {
                return Ok(cells);
            }
            if self.unit.image().is_pausable
                && matches!(&*global.name, "swapcontext" | "setcontext")
            {
                return Err(format!("`{}`", global.name).into());
            }
        }
        // A variadic thunk hands on the arguments that it was given.
        let forwarded = self.frame.variadic.filter(|_| call.must_tail);
        let params = call.arguments.iter().map(|&argument| self.body.type_of(argument));
        let prototype = Prototype::new(
            &self.unit.module,
            call.convention,
            &call.attributes,
            params,
            ty,
            forwarded.is_some(),
        )?;
        let target = match native {
            Some((id, address)) => {
                self.e.import(address, Some(Import::Global(self.unit.index, id)))
            }
            None => self.pointer(call.callee)?,
        };
        let (mut arguments, error) = self.pass_arguments(call, &prototype)?;
        arguments.extend(forwarded.into_iter().flatten());

        let own = self.prototype;
        if call.must_tail
            && !self.survey.is_checkpointed
            && prototype.signature.results == own.signature.results
            && prototype.result_in_memory == own.result_in_memory
            && !prototype.params.iter().any(|it| matches!(it, Passing::ByVal { .. }))
        {
            arguments.splice(..0, self.frame.result_address);
            self.frame.close(&mut self.e);
            self.e.tail_call(target, prototype.signature, &arguments);
            return Ok(super::values::zeros(&prototype.result));
        }
        let buffer =
            prototype.result_in_memory.map(|(size, align)| self.e.push_temporary(size, align));
        arguments.splice(..0, buffer.map(|it| it.1));
        if let Some((top, address)) = buffer {
            self.e.name(Name::Stack, self.e.position() as usize, &[top, address]);
        }
        // A callee that is not strict itself must stay at its place even if it is inlined.
        let is_pinned = native.is_none() && call.attributes.function().has(Attribute::StrictFp);
        if is_pinned {
            arguments = self.e.pinned(&arguments).into_vec();
        }
        if native.is_none() {
            self.e.b.allow_pause_in_next_call();
        }
        let mut results = match guest {
            Some((callee, own)) if own == prototype.signature => {
                self.e.call_guest(&callee, &arguments)
            }
            Some((callee, own))
                if crate::native::swift_closures::adds_context(prototype.signature, own) =>
            {
                self.e.call_guest(&callee, &[&arguments[..], &[Cell::word(0)]].concat())
            }
            Some((callee, own)) if extends(prototype.signature, own) => {
                self.call_variadic(&callee, own, &prototype, &arguments)
            }
            None if (native.is_some() || target.known().is_some_and(|address| address != 0))
                && let Some((throws, signature)) = swift_thunk_for(prototype.signature) =>
            {
                let cells = arguments.iter().chain([&target]).zip(&signature.params);
                let carried =
                    |(&cell, slot): (&Cell, &Slot)| self.e.reinterpret(cell, cell_type(slot.kind));
                let cells: Vec<_> = cells.map(carried).collect();
                let thunk = self.e.import(swift_thunk_address(throws), Some(Import::Thunk(throws)));
                let results = self.e.call(thunk, signature, &cells);
                let results = results.into_iter().zip(&prototype.signature.results);
                results.map(|(cell, slot)| self.e.reinterpret(cell, cell_type(slot.kind))).collect()
            }
            Some(_) => self.e.call(target, prototype.signature, &arguments),
            None => {
                self.enter_library(target);
                let results = self.e.call(target, prototype.signature, &arguments);
                self.leave_library();
                results
            }
        };
        if is_pinned {
            results = self.e.pinned(&results);
        }
        if let Some(place) = error {
            self.write(place, &WORD, results.pop().as_slice());
        }
        let Some((top, address)) = buffer else {
            return Ok(self.e.unpack(&prototype.result, &mut results.into_iter(), false));
        };
        let value = self.read(Place::at(address), &prototype.result);
        self.e.set_side_stack(top);
        Ok(value)
    }

    /// Refuses what native code would look for in other registers than those that it is put in.
    fn check_native_call(&self, call: &Call, ty: TypeId) -> Lowered<()> {
        if let CallingConvention::Other(number) = call.convention {
            return Err(format!("calling convention {number} for native code").into());
        }
        let types = call.arguments.iter().map(|&argument| self.body.type_of(argument)).chain([ty]);
        let mut vectors = types.filter_map(|ty| Leaf::of(self.types, ty)).filter(|it| it.is_vector);
        vectors.try_for_each(|vector| match (vector.lanes, vector.scalar) {
            (2.., _) if vector.bits() > 128 => {
                Err("a vector of over 128 bits in a call of native code".into())
            }
            (1, Scalar::Int(_)) if PASSES_ONE_LANE_AS_FLOAT => {
                Err("a vector of one integer in a call of native code".into())
            }
            _ => Ok(()),
        })
    }

    /// Gives the cells, and the place of a Swift error.
    fn pass_arguments(
        &mut self,
        call: &Call,
        prototype: &Prototype,
    ) -> Lowered<(Vec<Cell>, Option<Place>)> {
        let (mut cells, mut error) = (Vec::new(), None);
        for (&argument, passing) in call.arguments.iter().zip(&prototype.params) {
            match passing {
                Passing::Direct { leaves, sign_extend, .. } => {
                    let value = self.value(argument)?;
                    self.e.pack(leaves, &value, *sign_extend, &mut cells);
                }
                Passing::ByVal { .. } => cells.push(self.pointer(argument)?),
                // swiftc passes `undef` to a function that it knows will not throw.
                Passing::SwiftError if matches!(self.body.value(argument), Value::Constant(_)) => {
                    cells.push(Cell::word(0))
                }
                Passing::SwiftError => {
                    let place = *error.insert(self.place(argument, false)?);
                    cells.extend(self.read(place, &WORD));
                }
            }
        }
        Ok((cells, error))
    }

    /// Lays out what a `va_list` reads, so that the call need not pass through native code.
    fn call_variadic(
        &mut self,
        function: &Function,
        callee: &Signature,
        call: &Prototype,
        arguments: &[Cell],
    ) -> Cells {
        let (convention, call) = (call.convention, call.signature);
        let (fixed, align) = (callee.params.len() - 2, call.stack_align() as u64);
        // The saved registers come first.
        let stack_start = convention.saved_bytes().next_multiple_of(align);
        let place = |slot| signatures::place_in_variadic_area(convention, slot, stack_start);
        let rest = &call.params[fixed..];
        let end = rest.iter().map(place).map(|(at, size)| at + size.unwrap_or(8)).max();
        let (top, area) = self.e.push_temporary(end.unwrap_or(0).max(stack_start), align);
        // The first two parts are those of a result in memory.
        self.e.name(Name::Stack, self.e.position() as usize, &[Cell::word(0), Cell::word(0), top]);
        for (slot, &cell) in rest.iter().zip(&arguments[fixed..]) {
            let (at, size) = place(slot);
            let address = area.plus(at);
            if let Some(size) = size {
                self.copy(Place::at(address), Place::at(cell), Cell::word(size));
            } else {
                let word = self.e.reinterpret(cell, Scalar::POINTER.ty());
                self.e.store_scalar(Address::from(address), Scalar::POINTER, &[word], false);
            }
        }
        let stack = area.plus(place(&callee.params[fixed + 1]).0);
        let results = self.e.call_guest(function, &[&arguments[..fixed], &[area, stack]].concat());
        self.e.set_side_stack(top);
        results
    }
}

/// Whether a call passes a variadic function its fixed parameters, and expects its results.
fn extends(call: &Signature, callee: &Signature) -> bool {
    signatures::is_variadic(callee)
        && call.params.starts_with(&callee.params[..callee.params.len() - 2])
        && call.results == callee.results
}
