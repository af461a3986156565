//! Calls of an address, which may be native code or the entry stub of a guest function.

use perigord_native::abi::{Kind, Signature, Slot};
use perigord_native::{Caught, shortcut, stub};

use super::{Callee, Pair, RETURNED, UNWOUND, pair};
use crate::thread::{Shared, shared};
use crate::{Exception, Thread, ThreadWord, Type, Unwind};

/// The type of the cell in which a native argument or result travels.
pub fn type_of_slot(slot: &Slot) -> Type {
    match slot.kind {
        Kind::I32 => Type::I32,
        Kind::I64 => Type::I64,
        Kind::F32 => Type::F32,
        Kind::F64 => Type::F64,
    }
}

/// The guest function whose entry stub, of this signature, is at `address`.
///
/// # Safety
/// As for [`Builder::call_address`](crate::Builder::call_address).
#[inline(always)]
pub unsafe fn guest_at(address: usize, signature: &Signature) -> Option<&'static Callee> {
    // SAFETY: code can be read, and a stub's function lives as long as the stub.
    unsafe {
        let (payload, own) = stub::recognise(address)?;
        (own == signature).then(|| &*(payload as *const Callee))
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

impl Thread {
    /// Lets the stubs of guest functions enter compiled code without their handlers, on threads that
    /// are running guests. If the code unwinds, the top of the stack in these words is put back.
    ///
    /// # Safety
    /// The handlers do nothing else for a function that returns.
    pub unsafe fn allow_shortcuts(top: ThreadWord, limit: ThreadWord) {
        let layout = shortcut::Layout {
            current: Thread::current_cell(),
            machine_entry: Callee::MACHINE_ENTRY,
            interpreted: perigord_native::compiled::interpreter_call_address(),
            transfer: Shared::TRANSFER,
            stack_words: [top, limit].map(|word| word.offset() as usize),
        };
        // SAFETY: a thread starts with its anchor, and a guest's stub has a `Callee` as its payload.
        unsafe { shortcut::allow(layout) }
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
        // SAFETY: that call has this many.
        unsafe { self.collect_results(result, &mut results[..signature.results.len()]) }
    }
}
