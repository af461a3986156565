//! Calls. No input of one is in a register.

use std::mem::offset_of;
use std::ptr::from_ref;

use perigord_ast::Function;
use perigord_ast::tier::{Builtin, Callee, Kernel, REGISTER_ARGUMENTS, Shared, record};
use perigord_ast::tree::Action;
use perigord_interp::routine_of;
use perigord_native::compiled::Anchor;
use perigord_profiler::Observation;

use super::homes::Home;
use super::runtime::Helper;
use super::{Emitter, FOURTH, SECOND, STATUS, THIRD};
use crate::processor::{ARGUMENTS, Condition, Label, Operand, Register, STACK, THREAD, VALUE, at};

const _: () = assert!(ARGUMENTS.len() == REGISTER_ARGUMENTS);

pub(super) fn transfer_cell(index: usize) -> Operand {
    at(THREAD, (Shared::TRANSFER + 8 * index) as i32)
}

pub(super) fn address_of(seen: Option<&Observation>) -> Home {
    Home::Constant(seen.map_or(0, |it| from_ref(it) as u64))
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
        self.a.call_guest(at(VALUE, Callee::MACHINE_ENTRY as i32));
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

    /// Calls a C function that never looks at the stack.
    pub(super) fn call_routine(&mut self, routine: usize, inputs: &[Home]) {
        ARGUMENTS.iter().zip(inputs).for_each(|(&to, &input)| self.load(to, input));
        self.a.constant(VALUE, routine as u64);
        self.a.call_through(VALUE);
    }

    pub(super) fn call_kernel(&mut self, kernel: Kernel, inputs: &[Home], outputs: &[Home]) {
        let mut arguments =
            [0, 0, 0, 0, kernel.settings[0], kernel.settings[1]].map(Home::Constant);
        arguments[..inputs.len()].copy_from_slice(inputs);
        self.call_routine(kernel.function as usize, &arguments);
        outputs.iter().zip([VALUE, STATUS]).for_each(|(&to, it)| self.copy(to, Home::Register(it)));
    }

    pub(super) fn divide(
        &mut self,
        action: &Action,
        inputs: &[Home],
        seen: Option<&Observation>,
        output: Home,
    ) {
        let (routine, by_zero) = (routine_of(action).expect("it is a division"), self.a.label());
        self.call_routine(routine, &[inputs[0], inputs[1], address_of(seen)]);
        self.a.test(false, STATUS, STATUS);
        self.a.jump_if(Condition::NOT_EQUAL, by_zero);
        self.copy(output, Home::Register(VALUE));
        self.fail_at(by_zero, action, &[Home::Constant(0); 2]);
    }

    /// Has the interpreter do a step with inputs for which it throws.
    pub(super) fn fail_at(&mut self, label: Label, action: &Action, inputs: &[Home]) {
        self.out_of_line(|this| {
            this.a.bind(label);
            this.perform(action, inputs);
            this.a.jump(this.thrown);
        });
    }

    /// Has the interpreter do a step.
    pub(super) fn perform(&mut self, action: &Action, inputs: &[Home]) {
        self.gather(inputs, THIRD);
        self.a.constant(SECOND, from_ref(action) as u64);
        self.a.constant(FOURTH, inputs.len() as u64);
        self.call_helper(Helper::Perform);
    }
}
