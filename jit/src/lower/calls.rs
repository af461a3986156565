//! Calls of every kind, polls, and allocation.

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use perigord_ast::tier::{self, Builtin, REGISTER_ARGUMENTS, Shared, record};
use perigord_ast::{Function, Type};
use perigord_heap::{Cursor, layout};
use perigord_native::abi::{Plain, PlainRegister, Signature, swift_thunk_for};
use perigord_native::compiled::{self, Anchor};

use super::{Lowering, TRUSTED, cell_signature, machine_type};
use crate::graph::{Call, Callee, Id, Step, Symbol};
use crate::processor::{Origin, Role};
use crate::runtime;

const CALLEE: i32 = offset_of!(Anchor, callee) as i32;

impl Lowering<'_> {
    fn call_at(
        &mut self,
        signature: ir::Signature,
        address: ir::Value,
        args: &[ir::Value],
    ) -> &[ir::Value] {
        let integers = signature.params.iter().filter(|it| it.value_type.is_int()).count();
        let role = match signature.call_conv {
            CallConv::PreserveAll => Role::Poll,
            _ if self.origin().role != Role::Plain => self.origin().role,
            _ => Role::Call(integers as u8, (args.len() - integers) as u8),
        };
        self.set_origin(Origin { role, ..self.origin() });
        let signature = *self
            .signatures
            .entry(signature)
            .or_insert_with_key(|it| self.b.import_signature(it.clone()));
        let call = self.b.ins().call_indirect(signature, address, args);
        self.set_origin(Origin { role: Role::Plain, ..self.origin() });
        self.b.inst_results(call)
    }

    fn call_cells(&mut self, address: ir::Value, args: &[ir::Value]) -> [ir::Value; 2] {
        let results = self.call_at(cell_signature(args.len(), 2), address, args);
        [results[0], results[1]]
    }

    /// Calls Rust code that takes the thread first, and that never looks at the stack.
    pub(super) fn call_leaf(&mut self, function: *const (), args: &[ir::Value]) -> [ir::Value; 2] {
        let function = self.own(function as u64);
        self.call_with_thread(function, args, false)
    }

    /// Calls Rust code that takes the thread first, through a trampoline that lets it find our frames.
    pub(super) fn call_runtime(
        &mut self,
        function: *const (),
        args: &[ir::Value],
    ) -> [ir::Value; 2] {
        let function = self.own(function as u64);
        self.call_with_thread(function, args, true)
    }

    fn call_with_thread(
        &mut self,
        function: ir::Value,
        args: &[ir::Value],
        sees_frames: bool,
    ) -> [ir::Value; 2] {
        let (address, first) = match sees_frames {
            true => (self.own(compiled::runtime_call_address() as u64), function),
            false => (function, self.thread()),
        };
        self.call_cells(address, &[&[first], args].concat())
    }

    /// Puts cells in the frame, and gives their address.
    fn gather(&mut self, args: &[Id]) -> ir::Value {
        let new = || {
            self.b.create_sized_stack_slot(ir::StackSlotData::new(
                ir::StackSlotKind::ExplicitSlot,
                8,
                3,
            ))
        };
        let slot = *self.argument_slot.get_or_insert_with(new);
        let size = &mut self.b.func.sized_stack_slots[slot].size;
        *size = (*size).max(8 * args.len() as u32);
        let start = self.b.ins().stack_addr(types::I64, slot, 0);
        for (offset, &arg) in (0..).step_by(8).zip(args) {
            let cell = self.cell(arg);
            self.b.ins().store(TRUSTED, cell, start, offset);
        }
        start
    }

    /// Makes a call and notes its results. Gives its status.
    pub(super) fn call(&mut self, id: Id, call: &Call) -> ir::Value {
        let args = &self.graph[id].args[..];
        let [first, status] = match &call.callee {
            Callee::Function(function) => {
                let callee = self.function_record(function);
                self.call_guest(callee, args, self.stays_compiled(function))
            }
            Callee::Record => {
                let callee = self.value(args[0]);
                self.call_guest(callee, &args[1..], false)
            }
            Callee::Native(signature) | Callee::Leaf(signature) => {
                if let Some(plain) = signature.plain() {
                    let args = Vec::from_iter(args.iter().map(|&arg| self.passed(arg)));
                    return self.call_plain(id, call, &plain, &call.results, &args);
                } else if let Some((throws, thunk)) = swift_thunk_for(signature) {
                    return self.call_swift(id, call, throws, thunk);
                }
                let args =
                    [self.signature(signature), self.value(args[0]), self.gather(&args[1..])];
                self.call_runtime(runtime::native as *const (), &args)
            }
            Callee::Builtin(builtin, step) => self.call_builtin(builtin, *step, args),
            Callee::Site(site, gave_up) => {
                let (site, count) =
                    (self.unnamed(Arc::as_ptr(site) as u64), self.word(args.len() as u64));
                let args = [site, self.gather(args), count, self.word((*gave_up).into())];
                self.call_runtime(runtime::site as *const (), &args)
            }
            Callee::Fault(reason) => {
                let parts = match reason {
                    Some(text) => [self.own(text.as_ptr() as u64), self.word(text.len() as u64)],
                    None => [self.word(0); 2],
                };
                self.call_runtime(runtime::fault as *const (), &parts)
            }
        };
        if call.propagates {
            self.leave_if(status, self.unwind);
        }
        let results = call.results.iter().enumerate();
        let results = results.map(|(index, &ty)| {
            if index == 0 { self.uncell(first, ty) } else { self.transferred(index, ty) }
        });
        let results = results.collect();
        self.results.insert(id, results);
        status
    }

    /// Whether it is this function, and shared. That makes no assumptions, so only provisional code is withdrawn.
    fn stays_compiled(&self, function: &Function) -> bool {
        let unit = &self.request.unit;
        let is_this_code =
            function == unit.function() && unit.osr_entry().is_none() && !self.graph.is_specialised;
        !record(function).is_collected() && is_this_code && !unit.effort().is_provisional()
    }

    fn call_guest(&mut self, callee: ir::Value, args: &[Id], is_compiled: bool) -> [ir::Value; 2] {
        let (in_registers, further) = args.split_at(args.len().min(REGISTER_ARGUMENTS));
        self.transfer(REGISTER_ARGUMENTS, further);
        let cells: Vec<_> = in_registers.iter().map(|&arg| self.passed_cell(arg)).collect();
        // Only the way into the interpreter asks who is called.
        if !is_compiled {
            self.store_shared(callee, CALLEE);
        }
        let entry =
            self.b.ins().load(types::I64, TRUSTED, callee, tier::Callee::MACHINE_ENTRY as i32);
        self.set_origin(Origin { role: Role::GuestCall(cells.len() as u8), ..self.origin() });
        self.call_cells(entry, &cells)
    }

    fn call_builtin(
        &mut self,
        builtin: &Builtin,
        step: Option<Step>,
        args: &[Id],
    ) -> [ir::Value; 2] {
        let mut cells = match builtin.in_memory {
            true => vec![self.gather(args), self.word(args.len() as u64)],
            false => args.iter().map(|&arg| self.passed_cell(arg)).collect(),
        };
        let shim = builtin.shim as usize as u64;
        let shim = if builtin.data == 0 {
            self.own(shim)
        } else {
            cells.resize(4, self.word(0));
            cells.push(self.named(builtin.data as u64, || step.map(Symbol::Closure)));
            self.named(shim, || step.map(Symbol::Shim))
        };
        self.call_with_thread(shim, &cells, builtin.effects.throws())
    }

    /// Calls native code whose arguments and results are all in the usual registers.
    /// Calls a Swift method through the thunk of this signature.
    fn call_swift(&mut self, id: Id, call: &Call, throws: bool, thunk: &Signature) -> ir::Value {
        let (graph, plain) = (self.graph, thunk.plain().expect("a thunk's signature is plain"));
        let mut args = vec![self.own(compiled::swift_thunk_address(throws) as u64)];
        let (target, own) = graph[id].args.split_at(1);
        for (&arg, slot) in own.iter().chain(target).zip(&thunk.params) {
            let value = self.passed(arg);
            args.push(self.reinterpreted(value, tier::type_of_slot(slot)));
        }
        let types = Vec::from_iter(thunk.results.iter().map(tier::type_of_slot));
        let status = self.call_plain(id, call, &plain, &types, &args);
        let results = self.results.remove(&id).expect("the call has been made");
        let results = results
            .into_iter()
            .zip(&call.results)
            .map(|(it, &ty)| self.reinterpreted(it, ty))
            .collect();
        self.results.insert(id, results);
        status
    }

    fn reinterpreted(&mut self, value: ir::Value, ty: Type) -> ir::Value {
        match self.b.func.dfg.value_type(value) == machine_type(ty) {
            true => value,
            false => self.b.ins().bitcast(machine_type(ty), ir::MemFlagsData::new(), value),
        }
    }

    /// `args` starts with the address.
    fn call_plain(
        &mut self,
        id: Id,
        call: &Call,
        plain: &Plain,
        gives: &[Type],
        args: &[ir::Value],
    ) -> ir::Value {
        // System V gives each class of register out in order, so sorting by register lines them up.
        fn in_order<T: Copy>(registers: &[PlainRegister], items: &[T], filler: [T; 2]) -> Vec<T> {
            let mut classes = [Vec::new(), Vec::new()];
            let whole = registers.iter().filter_map(|register| match *register {
                PlainRegister::Integer(index) => Some((0, index)),
                PlainRegister::Float(index) => Some((1, index)),
                PlainRegister::HighHalf => None,
            });
            for ((class, index), &item) in whole.zip(items) {
                let length = classes[class].len().max(usize::from(index) + 1);
                classes[class].resize(length, filler[class]);
                classes[class][usize::from(index)] = item;
            }
            classes.concat()
        }
        let filler = [self.word(0), self.b.ins().f64const(0.0)];
        let passed = in_order(&plain.params, &args[1..], filler);
        let is_high = |index: usize| plain.results.get(index) == Some(&PlainRegister::HighHalf);
        let wanted = gives.iter().enumerate().filter(|it| !is_high(it.0)).map(|(index, &ty)| {
            (Some(index), if is_high(index + 1) { types::I64X2 } else { machine_type(ty) })
        });
        let wanted: Vec<_> = wanted.collect();
        let returned = in_order(&plain.results, &wanted, [(None, types::I64), (None, types::F64)]);
        let signature = ir::Signature {
            params: passed
                .iter()
                .map(|&arg| ir::AbiParam::new(self.b.func.dfg.value_type(arg)))
                .collect(),
            returns: returned.iter().map(|&(_, ty)| ir::AbiParam::new(ty)).collect(),
            call_conv: CallConv::SystemV,
        };
        let (is_leaf, mut address) = (matches!(call.callee, Callee::Leaf(_)), args[0]);
        if !is_leaf {
            self.store_shared(address, CALLEE);
            address = self.own(compiled::plain_native_call_address() as u64);
        }
        // A vector stands in the place of its low half.
        let mut results = vec![address; gives.len()];
        for (wanted, &value) in returned.iter().zip(self.call_at(signature, address, &passed)) {
            wanted.0.inspect(|&index| results[index] = value);
        }
        self.results.insert(id, results);

        if is_leaf {
            return self.word(0);
        }
        let caught = self.load_shared(types::I64, offset_of!(Anchor, caught));
        let (threw, next) = (self.b.create_block(), self.b.create_block());
        self.b.ins().brif(caught, threw, &[], next, &[]);
        self.switch_to(threw, true);
        self.call_leaf(runtime::catch_native as *const (), &[]);
        self.b.ins().jump(if call.propagates { self.unwind } else { next }, &[]);
        self.switch_to(next, false);
        caught
    }

    /// `branch` goes on from whether serving it threw, to the given block if not.
    pub(super) fn poll(&mut self, branch: impl FnOnce(&mut Self, ir::Value, ir::Block)) {
        let limit = self.load_shared(types::I64, offset_of!(Anchor, stack_limit));
        let pointer = self.b.ins().get_stack_pointer(types::I64);
        let is_needed = self.b.ins().icmp(IntCC::UnsignedLessThan, pointer, limit);
        let (needed, next) = (self.b.create_block(), self.b.create_block());
        self.b.ins().brif(is_needed, needed, &[], next, &[]);
        self.switch_to(needed, true);
        let threw = self.serve_poll();
        // A cold block of its own, or the allocator's moves for this edge would lie in the hot path.
        let served = self.b.create_block();
        branch(self, threw, served);
        self.switch_to(served, true);
        self.b.ins().jump(next, &[]);
        self.switch_to(next, false);
    }

    fn serve_poll(&mut self) -> ir::Value {
        let function = self.own(runtime::poll as *const () as u64);
        self.store_shared(function, CALLEE);
        let trampoline = self.own(compiled::poll_call_address() as u64);
        self.call_at(ir::Signature::new(CallConv::PreserveAll), trampoline, &[]);
        self.load_shared(types::I8, offset_of!(Shared, poll_threw))
    }

    pub(super) fn allocate(&mut self, header: usize, bytes: usize) -> ir::Value {
        let slowly = |this: &mut Self| {
            let args = [header, bytes].map(|it| this.word(it as u64));
            this.call_leaf(runtime::allocate as *const (), &args)[0]
        };
        // A shared function's threads each have their own heap.
        let has_one_heap = record(self.request.unit.function()).is_collected();
        let Some(&cursor) =
            self.request.cursors.get(bytes.div_ceil(16) - 1).filter(|_| has_one_heap)
        else {
            return slowly(self);
        };
        let cursor = self.word(cursor as u64);
        let [next, end] =
            [offset_of!(Cursor, next), offset_of!(Cursor, end)].map(|offset| offset as i32);
        let [cell, limit] =
            [next, end].map(|offset| self.b.ins().load(types::I64, TRUSTED, cursor, offset));
        let (is_empty, refill, done) = (
            self.b.ins().icmp(IntCC::Equal, cell, limit),
            self.b.create_block(),
            self.b.create_block(),
        );
        let object = self.b.append_block_param(done, types::I64);
        self.leave_if(is_empty, refill);
        let (size, header) = (self.word(layout::cell_size(bytes) as u64), self.word(header as u64));
        let after = self.b.ins().iadd(cell, size);
        self.b.ins().store(TRUSTED, after, cursor, next);
        self.b.ins().store(TRUSTED, header, cell, 0);
        self.b.ins().jump(done, &[cell.into()]);
        self.switch_to(refill, true);
        let cell = slowly(self);
        self.b.ins().jump(done, &[cell.into()]);
        self.switch_to(done, false);
        object
    }
}
