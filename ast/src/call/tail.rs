//! Tail calls. A body returns with its call pending, and a trampoline beneath it makes the call.

use perigord_native::abi::Signature;
use perigord_native::shortcut;

use super::{Callee, Pair, TAIL_CALLED, call_native, guest_at, pair, with_cells};
use crate::thread::shared;
use crate::{Thread, Unwind};

/// A call of native code that is to replace the frame which asked for it.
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

/// Leaves a tail call pending, of the code at an address or, with no signature, of a [`Callee`].
/// Its arguments are in the thread's transfer cells.
#[inline]
pub fn prepare_tail_call(
    thread: &Thread,
    signature: Option<&'static Signature>,
    address: usize,
) -> Pair {
    thread.tail_call.set((address, signature));
    pair(0, TAIL_CALLED)
}

/// Runs the guest functions that a body tail-calls, up to a tail call of native code.
///
/// # Safety
/// `result` is what the thread's last body has just given.
#[inline(always)]
unsafe fn follow_tail_calls(thread: &Thread, result: Pair) -> Result<Pair, TailCall> {
    #[inline(never)]
    unsafe fn follow(thread: &Thread) -> Result<Pair, TailCall> {
        let (mut result, arguments) = (pair(0, TAIL_CALLED), shared(thread).transfer());
        while result.status == TAIL_CALLED {
            // SAFETY: the trees vouch for their own calls.
            unsafe {
                let guest =
                    match thread.tail_call.get() {
                        (callee, None) => &*(callee as *const Callee),
                        (address, Some(signature)) => guest_at(address, signature)
                            .ok_or(TailCall { address, signature, arguments })?,
                    };
                let count = guest.parameters().len();
                result = with_copy(arguments, count, |cells| guest.call_body(thread, cells));
            }
        }
        Ok(result)
    }
    // SAFETY: the caller's promise.
    if result.status == TAIL_CALLED { unsafe { follow(thread) } } else { Ok(result) }
}

/// The callee will use the transfer cells itself, so its arguments move to the stack.
#[inline(always)]
unsafe fn with_copy(from: *const u64, count: usize, body: impl FnOnce(*const u64) -> Pair) -> Pair {
    with_cells(count, |cells| {
        // SAFETY: both have this many cells.
        unsafe { cells.copy_from_nonoverlapping(from, count) };
        body(cells)
    })
}

/// Makes the tail calls that a body has left pending, if it has.
///
/// # Safety
/// `result` is what the thread's last body has just given.
#[inline(always)]
pub unsafe fn finish_tail_call(thread: &Thread, result: Pair) -> Pair {
    // SAFETY: the caller's promise, and the tree vouches for its own call.
    unsafe {
        follow_tail_calls(thread, result).unwrap_or_else(|call| {
            let TailCall { address, signature, arguments } = call;
            let native = |cells| call_native(thread, signature, address, cells);
            with_copy(arguments, signature.params.len(), native)
        })
    }
}

impl Thread {
    /// Runs a function for its entry stub. A tail call of native code is left to the stub, which
    /// can make it in constant stack.
    ///
    /// # Safety
    /// `function` is what a handler is given for a live [`Function::address`](crate::Function::address), and the
    /// arguments have its parameters' types.
    #[inline(always)]
    pub unsafe fn call_for_stub(
        &self,
        function: usize,
        arguments: &[u64],
        results: &mut [u64],
    ) -> Result<Option<TailCall>, Unwind> {
        if function & shortcut::HAS_UNWOUND != 0 {
            return Err(Unwind(()));
        }
        // SAFETY: the caller's promise.
        let callee = unsafe { &*(function as *const Callee) };
        // SAFETY: the caller's promise.
        let run = || unsafe { follow_tail_calls(self, callee.call_body(self, arguments.as_ptr())) };
        match self.enter(run) {
            // SAFETY: that call has this many.
            Ok(result) => unsafe {
                self.collect_results(result, &mut results[..callee.results().len()]).map(|()| None)
            },
            Err(call) => Ok(Some(call)),
        }
    }
}
