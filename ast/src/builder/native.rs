//! Steps for languages that work with native addresses, vectors and calling conventions.
#![allow(unsafe_code)]

use perigord_native::abi::{Signature, Slot};
use smallvec::SmallVec;

use super::Builder;
use crate::call::{Builtin, type_of_slot};
use crate::tree::{Action, Input, Terminator};
use crate::{
    Access, Atomic, Effects, Machine, Operand, Reg, Region, Thread, ThreadWord, Type, Unwind,
    Vector, Width,
};

fn types(slots: &[Slot]) -> impl ExactSizeIterator<Item = Type> {
    slots.iter().map(type_of_slot)
}

impl Builder {
    /// An address that is another in each process. In a function whose machine code is kept between
    /// runs it is no constant, and the next run finds it by its name. The runtime's own addresses need
    /// no name; code that uses any other without one is not kept.
    pub fn import(&mut self, address: usize, name: impl FnOnce() -> Option<String>) -> Reg<i64> {
        if !self.is_listed {
            return self.constant(address as i64);
        }
        let address = Input::Constant(Type::I64, address as u64);
        self.emit_one(Action::Import(name().map(Into::into)), [address], Type::I64).typed()
    }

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

    /// Applies a primitive to vectors. Each vector among its operands and results is two `I64`s, low
    /// half first. Compiled code loads or stores two such halves at once if they are neighbours.
    pub fn vector(&mut self, op: Vector, operands: &[Operand]) -> Vec<Operand> {
        let types = SmallVec::<[Type; 8]>::from_iter(op.operands());
        let inputs = self.typed_inputs(format_args!("{op:?}"), operands, types.iter().copied());
        let (ty, count) = op.scalar_result().map_or((Type::I64, 2), |ty| (ty, 1));
        if !op.exists() {
            self.report(format!("there is no {op:?}"));
        }
        let constant = |input: &Input| match *input {
            Input::Constant(_, cell) => Some(cell),
            Input::Variable(_) => None,
        };
        match inputs.iter().map(constant).collect::<Option<Vec<_>>>() {
            Some(cells) if self.misuse.get().is_none() => {
                op.evaluate(&cells)[..count].iter().map(|&it| self.new_constant(ty, it)).collect()
            }
            _ => self.emit(Action::Vector(op), inputs, std::iter::repeat_n(ty, count)).into_vec(),
        }
    }

    /// Changes an integer in native memory atomically, and gives its old value, zero-extended.
    ///
    /// # Safety
    /// Whenever this step is reached, the address is aligned and its bytes can be written.
    pub unsafe fn atomic(
        &mut self,
        op: Atomic,
        width: Width,
        address: Reg<i64>,
        operands: &[Operand],
    ) -> Operand {
        if !matches!(width, Width::U8 | Width::U16 | Width::I32 | Width::I64) {
            self.report(format!("an atomic step cannot be {width:?}"));
        }
        let types = std::iter::repeat_n(width.ty(), 1 + usize::from(op == Atomic::CompareExchange));
        let mut inputs = self.typed_inputs("an atomic step", operands, types);
        inputs.insert(0, self.typed_input("an atomic step", address.into(), Type::I64));
        self.note_effect("an atomic step");
        self.emit_one(Action::Atomic(op, width), inputs, width.ty())
    }

    /// Keeps the compiler from moving accesses across this, and if asked the processor too.
    pub fn fence(&mut self, for_processor: bool) {
        self.emit(Action::Fence(for_processor), SmallVec::new(), []);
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

pub(super) fn word_access(word: ThreadWord) -> Access {
    Access::new(Width::I64, Region::THREAD, word.offset())
}
