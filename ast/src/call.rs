//! How guest functions are called: from either tier, from Rust and from native code.
//!
//! Every call returns a [`Pair`] of its first result and a status. Further results are in the
//! thread's transfer cells, at their index, and so are compiled code's arguments after the sixth.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use perigord_heap::Value;
use perigord_native::abi::{Kind, Signature, Slot};
pub use perigord_native::compiled::Pair;
use perigord_native::{Caught, stub};

use crate::function::{Record, record};
use crate::thread::shared;
use crate::{Exception, FaultKind, Function, Thread, Type, Unwind};

/// Runs a function on a row of argument cells.
pub type Entry = unsafe fn(&Thread, &Record, *const u64) -> Pair;
pub(crate) type FromCompiled = unsafe extern "C" fn(&Thread, &Record, *const u64) -> Pair;

/// The status of a call that returned.
pub const RETURNED: u64 = 0;
/// The status of a call that left an exception pending.
pub const UNWOUND: u64 = 1;
/// The status of a body that left a tail call pending.
pub const TAIL_CALLED: u64 = 2;
/// How many arguments compiled code passes in registers.
pub const REGISTER_ARGUMENTS: usize = 6;
/// The most arguments or results that a call can have.
pub const MAX_CELLS: usize = 4096;

/// A result and a status.
#[inline(always)]
pub const fn pair(value: u64, status: u64) -> Pair {
    Pair { value, status }
}

pub(crate) fn type_of_slot(slot: &Slot) -> Type {
    match slot.kind {
        Kind::I32 => Type::I32,
        Kind::I64 => Type::I64,
        Kind::F32 => Type::F32,
        Kind::F64 => Type::F64,
    }
}

/// Gives `body` at least `count` uninitialised cells, up to 2^18, on the machine stack, where the
/// collector sees them.
#[inline(always)]
pub fn with_cells<R>(count: usize, body: impl FnOnce(*mut u64) -> R) -> R {
    #[inline(never)]
    fn reserve<const COUNT: usize>(body: &mut dyn FnMut(*mut u64)) {
        body(MaybeUninit::<[u64; COUNT]>::uninit().as_mut_ptr().cast());
    }
    let (mut body, mut result) = (Some(body), None);
    let reserve = match count {
        0..=16 => reserve::<16>,
        17..=64 => reserve::<64>,
        65..=256 => reserve::<256>,
        257..=1024 => reserve::<1024>,
        1025..=4200 => reserve::<4200>,
        4201..=32768 => reserve::<32768>,
        32769..=0x40000 => reserve::<0x40000>,
        _ => panic!("{count} cells do not fit on the stack"),
    };
    reserve(&mut |cells| result = body.take().map(|body| body(cells)));
    result.expect("the body ran")
}

pub(crate) unsafe extern "C" fn from_compiled(
    thread: &Thread,
    callee: &Record,
    registers: *const u64,
) -> Pair {
    let count = callee.parameters().len();
    // SAFETY: compiled code has passed the arguments by its convention.
    unsafe {
        if count <= REGISTER_ARGUMENTS {
            return callee.call(thread, registers);
        }
        with_cells(count, |cells| {
            cells.copy_from_nonoverlapping(shared(thread).transfer(), count);
            cells.copy_from_nonoverlapping(registers, REGISTER_ARGUMENTS);
            callee.call(thread, cells)
        })
    }
}

/// The guest function whose entry stub, of this signature, is at `address`.
///
/// # Safety
/// As for [`Builder::call_address`](crate::Builder::call_address).
#[inline(always)]
pub unsafe fn guest_at(address: usize, signature: &Signature) -> Option<&'static Record> {
    // SAFETY: code can be read, and a stub's function lives as long as the stub.
    unsafe {
        let (payload, own) = stub::recognise(address)?;
        (own == signature).then(|| &*(payload as *const Record))
    }
}

/// Calls guest or native code.
///
/// # Safety
/// As for [`guest_at`]; `arguments` has a cell for each parameter.
#[inline(always)]
pub unsafe fn call_address(
    thread: &Thread,
    signature: &Signature,
    address: usize,
    arguments: *const u64,
) -> Pair {
    // SAFETY: the caller's promise.
    unsafe {
        match guest_at(address, signature) {
            Some(guest) => guest.call(thread, arguments),
            None => call_native(thread, signature, address, arguments),
        }
    }
}

/// Calls native code, and makes a real unwind pending.
///
/// # Safety
/// As for [`call_address`].
#[inline]
pub unsafe fn call_native(
    thread: &Thread,
    signature: &Signature,
    address: usize,
    arguments: *const u64,
) -> Pair {
    let mut results = [0; 16];
    // SAFETY: the caller's promise. No convention has more result registers than that.
    unsafe {
        let arguments = std::slice::from_raw_parts(arguments, signature.params.len());
        if let Err(caught) = perigord_native::call(address, signature, arguments, &mut results) {
            return catch_native(thread, caught);
        }
    }
    (1..signature.results.len())
        .for_each(|index| shared(thread).set_transfer(index, results[index]));
    pair(results[0], RETURNED)
}

/// Makes pending what native code threw.
///
/// # Safety
/// The exception is live, and now the thread's.
#[cold]
pub unsafe fn catch_native(thread: &Thread, caught: Caught) -> Pair {
    // SAFETY: the caller's promise.
    _ = thread.throw(unsafe { Exception::from_native(caught.0) });
    pair(0, UNWOUND)
}

/// A call that is to replace the frame which asked for it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TailCall {
    /// The code.
    pub address: usize,
    /// Its signature.
    pub signature: &'static Signature,
    /// A cell for each parameter, valid until the thread next runs guest code.
    pub arguments: *const u64,
}

/// Leaves a tail call pending. Its arguments are in the thread's transfer cells.
#[inline]
pub fn prepare_tail_call(thread: &Thread, signature: &'static Signature, address: usize) -> Pair {
    let arguments = shared(thread).transfer().cast_const();
    thread.tail_call.set(Some(TailCall { address, signature, arguments }));
    pair(0, TAIL_CALLED)
}

/// Runs a body and the guest functions that it tail-calls, up to a tail call of native code.
#[inline(always)]
unsafe fn follow_tail_calls(
    thread: &Thread,
    callee: &Record,
    arguments: *const u64,
) -> Result<Pair, TailCall> {
    // SAFETY: the caller's promise.
    unsafe {
        let result = callee.call_body(thread, arguments);
        if result.status == TAIL_CALLED { follow_pending(thread) } else { Ok(result) }
    }
}

#[inline(never)]
unsafe fn follow_pending(thread: &Thread) -> Result<Pair, TailCall> {
    // SAFETY: the trees vouch for their own calls.
    unsafe {
        let mut result = pair(0, TAIL_CALLED);
        while result.status == TAIL_CALLED {
            let call = thread.tail_call.take().expect("a tail call is pending");
            let guest = guest_at(call.address, call.signature).ok_or(call)?;
            result = with_arguments(call, |cells| guest.call_body(thread, cells));
        }
        Ok(result)
    }
}

unsafe fn with_arguments(call: TailCall, body: impl FnOnce(*const u64) -> Pair) -> Pair {
    with_cells(call.signature.params.len(), |cells| {
        // SAFETY: both have a cell for each parameter.
        unsafe { cells.copy_from_nonoverlapping(call.arguments, call.signature.params.len()) };
        body(cells)
    })
}

/// The entry of a function that makes tail calls, so that its callers never see one.
pub(crate) unsafe fn with_tail_calls(
    thread: &Thread,
    callee: &Record,
    arguments: *const u64,
) -> Pair {
    // SAFETY: as in `follow_tail_calls`.
    unsafe {
        follow_tail_calls(thread, callee, arguments).unwrap_or_else(|call| {
            with_arguments(call, |cells| call_native(thread, call.signature, call.address, cells))
        })
    }
}

/// Makes the tail call that a body has left pending, if it has.
///
/// # Safety
/// `result` is what the thread's last body has just given.
pub unsafe fn finish_tail_call(thread: &Thread, result: Pair) -> Pair {
    let Some(call) = thread.tail_call.take().filter(|_| result.status == TAIL_CALLED) else {
        return result;
    };
    // SAFETY: the tree vouches for its own call.
    unsafe {
        with_arguments(call, |cells| call_address(thread, call.signature, call.address, cells))
    }
}

impl Thread {
    /// Calls a function that takes values and gives one value, or none for undefined.
    #[inline]
    pub fn call(&self, function: &Function, arguments: &[Value]) -> Result<Value, Unwind> {
        let parameters = function.parameters();
        if parameters.len() != arguments.len()
            || parameters.iter().chain(function.results()).any(|&ty| ty != Type::Value)
        {
            return Err(self.wrong_call(function, arguments.len()));
        }
        // SAFETY: the types are as checked, and a value is its cell.
        unsafe {
            let result = self.enter(|| record(function).call(self, arguments.as_ptr().cast()));
            if result.status == RETURNED {
                Ok(Value::from_bits(result.value))
            } else {
                Err(Unwind(()))
            }
        }
    }

    #[cold]
    fn wrong_call(&self, function: &Function, given: usize) -> Unwind {
        let (name, parameters, results) =
            (function.name(), function.parameters(), function.results());
        let message = format!(
            "{name} goes from {parameters:?} to {results:?}, but was called with {given} values"
        );
        self.fault(FaultKind::Misuse, message)
    }

    /// Calls a function of any types, with a cell for each parameter and each result.
    ///
    /// # Safety
    /// The arguments have the parameters' types.
    pub unsafe fn call_cells(
        &self,
        function: &Function,
        arguments: &[u64],
        results: &mut [u64],
    ) -> Result<(), Unwind> {
        assert_eq!(arguments.len(), function.parameters().len());
        // SAFETY: the caller's promise.
        let result = self.enter(|| unsafe { record(function).call(self, arguments.as_ptr()) });
        self.collect_results(result, &mut results[..function.results().len()])
    }

    /// Calls guest or native code at an address, as a tree would.
    ///
    /// # Safety
    /// As for [`Builder::call_address`](crate::Builder::call_address).
    pub unsafe fn call_address(
        &self,
        signature: &Signature,
        address: usize,
        arguments: &[u64],
        results: &mut [u64],
    ) -> Result<(), Unwind> {
        assert_eq!(arguments.len(), signature.params.len());
        // SAFETY: the caller's promise.
        let result =
            self.enter(|| unsafe { call_address(self, signature, address, arguments.as_ptr()) });
        self.collect_results(result, &mut results[..signature.results.len()])
    }

    /// Runs a function for its entry stub. A tail call of native code is left to the stub, which
    /// can make it in constant stack.
    ///
    /// # Safety
    /// `function` is a live [`Function::address`], and the arguments have its parameters' types.
    #[inline(always)]
    pub unsafe fn call_for_stub(
        &self,
        function: usize,
        arguments: &[u64],
        results: &mut [u64],
    ) -> Result<Option<TailCall>, Unwind> {
        // SAFETY: the caller's promise.
        let callee = unsafe { &*(function as *const Record) };
        // SAFETY: the caller's promise.
        match self.enter(|| unsafe { follow_tail_calls(self, callee, arguments.as_ptr()) }) {
            Ok(result) => {
                self.collect_results(result, &mut results[..callee.results().len()]).map(|()| None)
            }
            Err(call) => Ok(Some(call)),
        }
    }

    #[inline(always)]
    fn collect_results(&self, result: Pair, results: &mut [u64]) -> Result<(), Unwind> {
        if result.status != RETURNED {
            return Err(Unwind(()));
        }
        for (index, cell) in results.iter_mut().enumerate() {
            *cell = if index == 0 {
                result.value
            } else {
                // SAFETY: the callee has just written its further results there.
                unsafe { *shared(self).transfer().add(index) }
            };
        }
        Ok(())
    }
}
