//! The convention of compiled guest code, and its ways into the runtime.
//!
//! Compiled code takes six integer arguments and returns a [`Pair`] as C does, though on x86-64 it preserves no
//! register for its caller. It keeps Cranelift's pinned register pointing at the thread's [`Anchor`], and chains its frames. Each trampoline here
//! pushes a [`Link`] for as long as its callee runs, from which [`frames`] walks the compiled frames.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use crate::processor::{self, interpreter_call, poll_call, runtime_call};
use crate::unwind::personality;

/// What compiled code returns, in two registers.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pair {
    /// The result.
    pub value: u64,
    /// How the call ended.
    pub status: u64,
}

/// The part of a thread's state that compiled code and the trampolines reach through the pinned register.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Anchor {
    /// Compiled code polls when the stack pointer is below this.
    pub stack_limit: AtomicUsize,
    /// The innermost link, or null.
    pub top: Cell<*const Link>,
    /// What the next trampoline is to call.
    pub callee: Cell<usize>,
    /// The `_Unwind_Exception` that `plain_native_call` caught. Whoever takes it resets this to 0.
    pub caught: Cell<usize>,
}

/// An element of a thread's chain of guest activations.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The next link outwards, or null.
    pub previous: *const Link,
    /// The interpreted function, or 0 in a trampoline's link.
    pub function: usize,
    /// The interpreter's position, or the trampoline's frame pointer.
    pub position: usize,
}

/// Runs compiled code.
///
/// # Safety
/// `code` follows this module's convention, `anchor` is this thread's, and nothing unwinds out.
#[inline]
pub unsafe fn enter(anchor: *const Anchor, code: usize, args: [u64; 6]) -> Pair {
    // SAFETY: the caller's promise.
    let (value, status) = unsafe { processor::enter(anchor as usize, code, args) };
    Pair { value, status }
}

/// The return addresses of the frames beneath a trampoline, innermost first. Memory is read only
/// as each address is asked for.
///
/// # Safety
/// `link` is a live trampoline's, and the consumer stops at the first address that is not in
/// compiled code.
pub unsafe fn frames(link: &Link) -> impl Iterator<Item = usize> + use<> {
    let mut frame = link.position as *const usize;
    let mut started = false;
    std::iter::from_fn(move || {
        // SAFETY: the last address was in compiled code, so that code's frame is in the chain.
        unsafe {
            if std::mem::replace(&mut started, true) {
                frame = *frame as *const usize;
            }
            Some(*frame.add(1))
        }
    })
}

/// The trampoline that compiled code calls with `(target, a, b, c)` to run the
/// `extern "C" fn(anchor, a, b, c) -> Pair` at `target`.
pub fn runtime_call_address() -> usize {
    runtime_call as *const () as usize
}

/// The trampoline that stands in for a function with no machine code. It runs the
/// `extern "C" fn(anchor, callee: usize, args: *const [u64; 6]) -> Pair` whose address is the first
/// word at [`Anchor::callee`].
pub fn interpreter_call_address() -> usize {
    interpreter_call as *const () as usize
}

/// The trampoline that runs the `extern "C" fn(anchor)` at [`Anchor::callee`] and preserves every
/// general and vector register, on the stack, where a collector can see them.
pub fn poll_call_address() -> usize {
    poll_call as *const () as usize
}

#[unsafe(naked)]
unsafe extern "C" fn plain_native_call() {
    processor::plain_call_body!(personality)
}

/// The trampoline that calls the native function at [`Anchor::callee`], whose signature is
/// [plain](crate::abi::Signature::plain), with the registers as they are. If the function unwinds,
/// it stores the exception in [`Anchor::caught`] and returns.
pub fn plain_native_call_address() -> usize {
    plain_native_call as *const () as usize
}

/// The code that lets compiled code call a method of Swift's libraries as a plain function. It takes the
/// error, the result's address, the method and `self` in vector registers 4 to 7. That for a method
/// which can throw gives the error back in register 1.
pub fn swift_thunk_address(throws: bool) -> usize {
    processor::swift_thunk as *const () as usize
        + if throws { processor::THROWING_THUNK } else { 0 }
}
