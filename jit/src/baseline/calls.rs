//! Calls. No input of one is in a register.

use std::mem::offset_of;
use std::ptr::from_ref;

use perigord_ast::Function;
use perigord_ast::tier::{Builtin, Callee, REGISTER_ARGUMENTS, Shared, record};
use perigord_ast::tree::Action;
use perigord_native::compiled::Anchor;
use perigord_profiler::Observation;

use super::homes::Home;
use super::runtime::Helper;
use super::{Emitter, FOURTH, SECOND, STATUS, THIRD};
use crate::processor::{ARGUMENTS, Condition, Operand, Register, STACK, THREAD, VALUE, at};

const _: () = assert!(ARGUMENTS.len() == REGISTER_ARGUMENTS);

pub(super) fn transfer_cell(index: usize) -> Operand {
    at(THREAD, (Shared::TRANSFER + 8 * index) as i32)
}

impl Emitter<'_> {
    /// Puts cells at the top of the stack, and their address in a register.
    pub(super) fn gather(&mut self, inputs: &[Home], address: Register) {
        self.gathered = self.gathered.max(inputs.len());
        (0..).zip(inputs).for_each(|(index, &input)| self.put(at(STACK, 8 * index), input));
        self.a.load(address, STACK);
    }

    /// Runs a helper whose arguments after the thread are in place.
    pub(super) fn call_helper(&mut self, helper: Helper) {
        self.a.load(ARGUMENTS[0], helper.operand());
        self.mark_place();
        self.a.call_through(Helper::Trampoline.operand());
    }

    pub(super) fn leave_if_thrown(&mut self) {
        self.a.test(false, STATUS, STATUS);
        self.a.jump_if(Condition::NOT_EQUAL, self.thrown);
    }

    pub(super) fn receive_results(&mut self, outputs: impl Iterator<Item = Home>) {
        self.leave_if_thrown();
        for (index, output) in outputs.enumerate() {
            if index > 0 {
                self.a.load(VALUE, transfer_cell(index));
            }
            self.copy(output, Home::Register(VALUE));
        }
    }

    pub(super) fn call_function(&mut self, function: &Function, inputs: &[Home]) {
        self.call_guest(Home::Constant(from_ref(record(function)) as u64), inputs);
    }

    pub(super) fn call_guest(&mut self, callee: Home, inputs: &[Home]) {
        for (index, &input) in inputs.iter().enumerate() {
            match ARGUMENTS.get(index) {
                Some(&register) => self.load(register, input),
                None => self.put(transfer_cell(index), input),
            }
        }
        self.load(VALUE, callee);
        self.a.store(at(THREAD, offset_of!(Anchor, callee) as i32), VALUE);
        self.mark_place();
        self.a.call_through(at(VALUE, Callee::MACHINE_ENTRY as i32));
    }

    pub(super) fn call_builtin(&mut self, builtin: &Builtin, inputs: &[Home]) {
        if builtin.in_memory {
            self.gather(inputs, SECOND);
            self.a.constant(THIRD, inputs.len() as u64);
        } else {
            ARGUMENTS[1..].iter().zip(inputs).for_each(|(&to, &input)| self.load(to, input));
        }
        if builtin.data != 0 {
            self.a.constant(ARGUMENTS[5], builtin.data as u64);
        }
        let shim = builtin.shim as usize as u64;
        if builtin.effects.throws() {
            self.a.constant(ARGUMENTS[0], shim);
            self.mark_place();
            self.a.call_through(Helper::Trampoline.operand());
        } else {
            self.a.load(ARGUMENTS[0], THREAD);
            self.a.constant(VALUE, shim);
            self.a.call_through(VALUE);
        }
    }

    /// Has the interpreter do a step.
    pub(super) fn perform(&mut self, action: &Action, inputs: &[Home], seen: Option<&Observation>) {
        self.gather(inputs, THIRD);
        self.a.constant(SECOND, from_ref(action) as u64);
        self.a.constant(FOURTH, inputs.len() as u64);
        self.a.constant(ARGUMENTS[4], seen.map_or(0, |it| from_ref(it) as u64));
        self.call_helper(Helper::Perform);
    }
}
