//! Takes exceptions and jumps through the frames of native code.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;

use perigord_engine::raw::Signature;
use perigord_engine::{Exception, Thread};
use perigord_native::abi::Kind;
use perigord_native::stub::{self, Leave};
use perigord_native::{Caught, Landing, search, stack_of_jump_buffer, trap};

unsafe extern "C" {
    pub fn siglongjmp(buffer: usize, value: c_int) -> !;
}

/// A jump to a buffer that native code has set.
pub(crate) struct NativeJump {
    arguments: [u64; 2],
    /// The stub in whose caller it becomes real.
    last: usize,
}

impl NativeJump {
    /// `None` unless it leaves guest frames.
    ///
    /// # Safety
    /// `buffer` is a `jmp_buf`.
    pub unsafe fn exception(buffer: usize, value: c_int) -> Option<Exception> {
        // SAFETY: the caller's promise.
        let last = stub::left_by_jump(unsafe { stack_of_jump_buffer(buffer) })?;
        Some(Exception::Jump(Box::new(NativeJump {
            arguments: [buffer as u64, value as u32 as u64],
            last,
        })))
    }

    /// How the running stub goes on, if it is the last that the jump leaves.
    pub fn arrival(&self) -> Option<Leave> {
        thread_local!(static ARGUMENTS: Cell<[u64; 2]> = const { Cell::new([0; 2]) });
        ARGUMENTS.set(self.arguments);
        (self.last == stub::running()).then(|| Leave::TailCall {
            target: siglongjmp as *const () as usize,
            signature: Signature::c(&[Kind::I64, Kind::I32], None),
            args: ARGUMENTS.with(Cell::as_ptr).cast(),
        })
    }
}

/// A guest's call of a library, which is under way with only the library's frames beneath it.
pub(crate) struct LibraryCall(Landing);

impl LibraryCall {
    /// In a function that the library has called.
    pub fn of_caller() -> Option<LibraryCall> {
        Landing::of_calling_library().map(LibraryCall)
    }

    /// In a signal handler that has interrupted the library.
    pub fn interrupted() -> Option<LibraryCall> {
        Landing::of_interrupted_call().map(LibraryCall)
    }

    /// Has the call throw at once. As with `longjmp`, none of the library's clean-ups runs.
    ///
    /// # Safety
    /// The frames beneath the call can be given up.
    pub unsafe fn abandon(&self, thread: &Thread, exception: Exception) -> ! {
        // SAFETY: the caller's promise.
        unsafe { self.0.leap(exception.into_native(thread)) }
    }
}

/// Unwinds the native frames of this thread. Returns if nothing would catch the exception.
///
/// # Safety
/// `exception` is a live `_Unwind_Exception`, and the frames down to its catcher may be unwound.
pub(crate) unsafe fn try_raise(exception: usize) {
    // SAFETY: the caller's promise.
    unsafe { trap::try_raise(Caught(exception)) }
}

/// The same, but ends the process as C++ does if nothing would.
///
/// # Safety
/// As for [`try_raise`].
pub(crate) unsafe fn raise(exception: usize) -> ! {
    // SAFETY: the caller's promise.
    unsafe { trap::raise(Caught(exception)) }
}

/// Calls a function of one word as native code would, so that its exception unwinds the caller.
///
/// # Safety
/// The function has this signature, which gives nothing, and the caller may be unwound.
pub(crate) unsafe fn call_unwinding(function: usize, signature: &Signature, word: u64) {
    // SAFETY: the caller's promise; an unwind that was stopped is live and ours to raise.
    unsafe {
        perigord_native::call(function, signature, &[word], &mut [])
            .unwrap_or_else(|it| raise(it.0))
    }
}

/// Has the search for an exception's handler ask `guest_catches` when it comes to guest frames.
pub(crate) fn search_guest_frames_with(guest_catches: unsafe fn(usize) -> bool) {
    search::judge_with(guest_catches);
}

/// Whether native code that has called a guest would catch the exception.
///
/// # Safety
/// `exception` is a live `_Unwind_Exception`, in its search for a handler.
pub(crate) unsafe fn native_caller_catches(exception: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { search::native_caller_catches(exception) }
}

/// Has a library call `report` in place of the function that it reports fatal errors with, and
/// `trapped` with its path and symbol when it runs an invalid instruction.
///
/// # Safety
/// `report` has the function's type, and no thread is running the function.
pub(crate) unsafe fn intercept_failures(
    function: Option<usize>,
    report: usize,
    trapped: fn(&str, Option<&str>),
) {
    // SAFETY: the caller's promise. Where code cannot be patched, the library prints the reason itself.
    function.into_iter().for_each(|function| _ = unsafe { trap::divert(function, report) });
    trap::on_invalid_instruction(trapped);
}
