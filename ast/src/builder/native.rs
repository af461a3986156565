//! Steps for languages that work with native addresses and calling conventions.
#![allow(unsafe_code)]

use perigord_native::abi::{Signature, Slot};
use smallvec::SmallVec;

use super::Builder;
use crate::call::{Builtin, type_of_slot};
use crate::tree::{Action, Input, Terminator};
use crate::{
    Access, Effects, Machine, Operand, Reg, Region, Thread, ThreadWord, Type, Unwind, Width,
};

fn types(slots: &[Slot]) -> impl ExactSizeIterator<Item = Type> {
    slots.iter().map(type_of_slot)
}

impl Builder {
    /// Calls the code at an address. If that is the entry stub of a guest function with this
    /// signature, the call goes straight to the function, and may be inlined.
    ///
    /// # Safety
    /// Whenever this step is reached, such a call is sound. The payload of any stub that it
    /// meets is a [`Function::address`](crate::Function::address) whose types match the stub's.
    pub unsafe fn call_address(
        &mut self,
        signature: &'static Signature,
        address: Reg<i64>,
        arguments: &[Operand],
    ) -> Vec<Operand> {
        let inputs = self.call_inputs(signature, address, arguments);
        self.emit(Action::CallAddress(signature), inputs, types(&signature.results)).into_vec()
    }

    /// Leaves the function by a call that takes over its frame, and gives its results.
    ///
    /// # Safety
    /// As for [`call_address`](Self::call_address).
    pub unsafe fn tail_call(
        &mut self,
        signature: &'static Signature,
        address: Reg<i64>,
        arguments: &[Operand],
    ) {
        if !types(&signature.results).eq(self.results.iter().copied()) {
            self.report("a tail call must have the function's own results");
        }
        let inputs = self.call_inputs(signature, address, arguments);
        self.end(Terminator::TailCall(Some(signature)), &inputs, []);
    }

    fn call_inputs(
        &self,
        signature: &Signature,
        address: Reg<i64>,
        arguments: &[Operand],
    ) -> SmallVec<[Input; 2]> {
        let mut inputs = self.typed_inputs("a native call", arguments, types(&signature.params));
        inputs.insert(0, self.typed_input("a native call", address.into(), Type::I64));
        inputs
    }

    /// Runs Rust code on any number of cells, to fill cells of any types but `Value`.
    pub fn builtin_cells(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: &[Operand],
        results: &[Type],
        body: impl Fn(&Thread, &[u64], &mut [u64]) -> Result<(), Unwind> + Send + Sync + 'static,
    ) -> Vec<Operand> {
        if results.contains(&Type::Value) || results.len() > crate::thread::MAX_CELLS {
            self.report(format!("{name} cannot give these results"));
        }
        let inputs = arguments.iter().map(|&argument| self.input(argument)).collect();
        self.emit_builtin(Builtin::untyped(name, effects, results, body), inputs, results)
            .into_vec()
    }

    /// Reads one of the running thread's words.
    pub fn thread_word(&mut self, word: ThreadWord) -> Reg<i64> {
        let thread = self.emit_one(Action::ThreadAddress, [], Type::I64);
        // SAFETY: every thread has this word.
        unsafe { self.load(word_access(word), thread, None) }.typed()
    }

    /// Writes one of the running thread's words.
    pub fn set_thread_word(&mut self, word: ThreadWord, value: Reg<i64>) {
        let thread = self.emit_one(Action::ThreadAddress, [], Type::I64);
        // SAFETY: every thread has this word, which may hold anything.
        unsafe { self.store(word_access(word), thread, None, value.into()) }
    }
}

fn word_access(word: ThreadWord) -> Access {
    Access::new(Width::I64, Region::THREAD, word.offset())
}
