//! Calls of an address, which may be native code or the entry stub of a guest function.

use std::mem::offset_of;
use std::ptr::from_ref;

use perigord_native::abi::{Kind, Plain, PlainRegister, Signature};
use perigord_native::compiled::{self, Anchor};
use perigord_profiler::Observation;

use super::calls::{address_of, transfer_cell};
use super::homes::Home;
use super::runtime::{self, Helper};
use super::{Emitter, FOURTH, SECOND, STATUS, THIRD};
use crate::processor::{ARGUMENTS, Arithmetic, Condition, THREAD, VALUE, at};

impl Emitter<'_> {
    /// It leaves the results as a guest's call does.
    pub(super) fn call_address(
        &mut self,
        signature: &'static Signature,
        inputs: &[Home],
        seen: Option<&Observation>,
    ) {
        let (native, done, callee) = (self.a.label(), self.a.label(), Home::Slot(self.spare_slot));
        let own = Home::Constant(from_ref(signature) as u64);
        self.mark_place();
        self.call_routine(
            runtime::guest_at as *const () as usize,
            &[inputs[0], own, address_of(seen)],
        );
        self.a.test(true, VALUE, VALUE);
        self.a.jump_if(Condition::EQUAL, native);
        self.copy(callee, Home::Register(VALUE));
        self.call_guest(callee, &inputs[1..]);
        self.a.jump(done);
        self.a.bind(native);
        match signature.plain().filter(is_simple) {
            Some(plain) => self.call_plain(signature, &plain, inputs),
            None => {
                self.gather(&inputs[1..], FOURTH);
                self.load(SECOND, own);
                self.load(THIRD, inputs[0]);
                self.call_helper(Helper::Native);
            }
        }
        self.a.bind(done);
    }

    fn call_plain(&mut self, signature: &Signature, plain: &Plain, inputs: &[Home]) {
        self.put(at(THREAD, offset_of!(Anchor, callee) as i32), inputs[0]);
        for (&register, &input) in plain.params.iter().zip(&inputs[1..]) {
            match register {
                PlainRegister::Integer(index) => self.load(ARGUMENTS[usize::from(index)], input),
                PlainRegister::Float(index) => {
                    let input = self.in_place(input, VALUE);
                    self.a.load_float(index, input);
                }
                PlainRegister::HighHalf => unreachable!("the signature is simple"),
            }
        }
        self.call_routine(compiled::plain_native_call_address(), &[]);
        for (index, slot) in signature.results.iter().enumerate().rev() {
            let (register, wide) =
                ([VALUE, STATUS][index], matches!(slot.kind, Kind::I64 | Kind::F64));
            match plain.results[index] {
                PlainRegister::Float(from) => self.a.take_float(wide, register, from),
                _ if wide => {}
                _ => self.a.extend(false, register, register.into()),
            }
            if index > 0 {
                self.a.store(transfer_cell(index), register);
            }
        }
        let threw = self.a.label();
        self.a.load(STATUS, at(THREAD, offset_of!(Anchor, caught) as i32));
        self.a.immediate(true, Arithmetic::Compare, STATUS, 0);
        self.a.jump_if(Condition::NOT_EQUAL, threw);
        self.out_of_line(|this| {
            this.a.bind(threw);
            this.call_helper(Helper::CatchNative);
            this.a.jump(this.thrown);
        });
    }
}

/// Whether it has no vector, and each of up to two results has the register with its own number.
fn is_simple(plain: &Plain) -> bool {
    let is_passed = |register: &PlainRegister| match *register {
        PlainRegister::Integer(index) => usize::from(index) < ARGUMENTS.len(),
        other => other != PlainRegister::HighHalf,
    };
    let is_returned = |(at, register): (u8, &PlainRegister)| {
        at < 2 && [PlainRegister::Integer(at), PlainRegister::Float(at)].contains(register)
    };
    plain.params.iter().all(is_passed) && (0..).zip(&plain.results).all(is_returned)
}
