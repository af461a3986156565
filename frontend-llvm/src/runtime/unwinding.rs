//! Landing pads and `longjmp`, in terms of the thread's pending exception.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::offset_of;

use perigord_engine::{Exception, FaultKind, Position, SourceMap, Thread, Unwind};

use super::{contexts, process, threads};
use crate::image::positions::Positions;
use crate::native::exceptions::{self, NativeJump};
use crate::native::libraries::system_symbol;
use crate::native::personality::{self, Pad, Thrown};

thread_local! {
    /// The buffer of C's innermost `pthread_cleanup_push`.
    static CLEAN_UP: Cell<*mut CleanUp> = const { Cell::new(std::ptr::null_mut()) };
}

/// Takes the pending exception if the pad wants it. Gives its `_Unwind_Exception` and the selector.
///
/// # Safety
/// The pad's clauses name `type_info`s.
pub(crate) unsafe fn land(thread: &Thread, pad: &Pad) -> Result<(usize, i32), Unwind> {
    let exception = match thread.take_exception() {
        Some(thrown @ (Exception::Native(_) | Exception::Value(_))) => thrown.into_native(thread),
        // Like a signal or a `longjmp` in native code, these run no clean-ups.
        Some(other) => return Err(thread.throw(other)),
        None => {
            return Err(
                thread.fault(FaultKind::Trap, "a landing pad was reached without an exception")
            );
        }
    };
    // SAFETY: the exception is live, and is ours until it is resumed.
    unsafe {
        match pad.select(exception) {
            Some(selector) => Ok((exception, selector)),
            None if pad.cleanup => Ok((exception, 0)),
            None => Err(resume(thread, exception)),
        }
    }
}

/// Whether an exception that native code has thrown is to unwind the guest's frames. C++ looks for
/// a handler first, and runs no destructor if there is none.
///
/// # Safety
/// `exception` is a live `_Unwind_Exception`, in its search for a handler.
pub(crate) unsafe fn may_be_caught(exception: usize) -> bool {
    let catches = |map: Option<&dyn SourceMap>, position: Position| {
        // A script can catch anything.
        let Some(positions) = Positions::of(map) else { return true };
        let pad = positions.catchers.get().and_then(|all| all.get(&position.0));
        // SAFETY: the exception is live, and the pad is a guest's.
        pad.is_some_and(|pad| unsafe { pad.select(exception) }.is_some())
    };
    crate::with_current_thread(|thread| {
        // Otherwise the host gets it, or the code that a signal has interrupted.
        let is_alone = |it: &&Thread| process::is_running() || threads::is_attached(it);
        let Some(thread) = thread.filter(is_alone).filter(|it| !it.serves_signals()) else {
            return true;
        };
        // SAFETY: the caller's promise.
        unsafe {
            Thrown::of(exception).is_none()
                || thread.any_frame(catches)
                || exceptions::native_caller_catches(exception)
        }
    })
}

/// Ends the process as C++ does when nothing catches an exception.
///
/// # Safety
/// `exception` is a live `_Unwind_Exception`.
pub(crate) unsafe fn terminate(exception: usize) -> ! {
    if let (Some(begin_catch), Some(terminate)) =
        (system_symbol("__cxa_begin_catch"), system_symbol("_ZSt9terminatev"))
    {
        // SAFETY: these two names have these types in every C++ runtime.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn(usize) -> usize>(begin_catch)(exception);
            std::mem::transmute::<usize, extern "C" fn()>(terminate)();
        }
    }
    std::process::abort()
}

/// # Safety
/// `exception` is a live `_Unwind_Exception`, which this takes over.
pub(crate) unsafe fn resume(thread: &Thread, exception: usize) -> Unwind {
    // SAFETY: the caller's promise.
    thread.throw(unsafe { Exception::from_native(exception) })
}

/// Where a `longjmp` goes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Target {
    /// The side-stack address of the frame that called `setjmp`.
    pub frame: u64,
    pub top: u64,
    /// Which of its calls of `setjmp` it was.
    pub site: u64,
}

/// A `jmp_buf`. The smaller buffer of `__builtin_setjmp` ends before the mask.
#[repr(C)]
struct Buffer {
    mark: u64,
    target: Target,
    /// The number of its fiber, above a bit that says whether it has a mask.
    flags: u64,
    mask: libc::sigset_t,
}

const MARK: u64 = u64::from_le_bytes(*b"PrgdJump");

#[derive(Clone, Copy)]
pub(crate) struct Jump {
    target: Target,
    fiber: u64,
    value: i32,
}

impl Jump {
    pub fn new(target: Target, fiber: u64, value: i32) -> Jump {
        Jump { target, fiber, value }
    }

    pub fn frame(self) -> u64 {
        self.target.frame
    }

    pub fn fiber(self) -> u64 {
        self.fiber
    }
}

/// # Safety
/// `buffer` is a `jmp_buf`.
pub(crate) unsafe fn set_jump(thread: &Thread, buffer: usize, target: Target, saves_mask: bool) {
    let (buffer, flags) =
        (buffer as *mut Buffer, contexts::running(thread) << 1 | u64::from(saves_mask));
    // SAFETY: the caller's promise.
    unsafe {
        ((*buffer).mark, (*buffer).target, (*buffer).flags) = (MARK, target, flags);
        if saves_mask {
            libc::pthread_sigmask(
                libc::SIG_BLOCK,
                std::ptr::null(),
                buffer.byte_add(offset_of!(Buffer, mask)).cast(),
            );
        }
    }
}

/// # Safety
/// `buffer` is a `jmp_buf`.
pub(super) unsafe fn is_guests_buffer(buffer: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (*(buffer as *const Buffer)).mark == MARK }
}

/// # Safety
/// `buffer` is a `jmp_buf`.
pub(crate) unsafe fn long_jump(thread: &Thread, buffer: usize, value: i32) -> Unwind {
    let buffer = buffer as *const Buffer;
    // SAFETY: the caller's promise.
    let jump = unsafe {
        if !is_guests_buffer(buffer as usize) {
            let message = "`longjmp` to a buffer that no caller has set";
            return match NativeJump::exception(buffer as usize, value) {
                Some(jump) => thread.throw(jump),
                None => thread.fault(FaultKind::Unsupported, message),
            };
        }
        if (*buffer).flags & 1 != 0 {
            libc::pthread_sigmask(
                libc::SIG_SETMASK,
                &raw const (*buffer).mask,
                std::ptr::null_mut(),
            );
        }
        Jump::new((*buffer).target, (*buffer).flags >> 1, if value == 0 { 1 } else { value })
    };
    // A handler's jump has to reach the thread that was interrupted first.
    let fiber = if thread.serves_signals() { contexts::running(thread) } else { jump.fiber };
    contexts::go_to(thread, fiber, Some(Exception::Jump(Box::new(jump))))
}

/// Runs `body`, which switches to another stack, without the clean-ups of this one.
pub(super) fn apart(body: impl FnOnce()) {
    let own = CLEAN_UP.replace(std::ptr::null_mut());
    body();
    CLEAN_UP.set(own);
}

/// Takes the pending exception if it is a jump to this frame.
pub(crate) fn catch_jump(thread: &Thread, frame: u64) -> Result<(Target, i32), Unwind> {
    match super::signals::take_exception(thread) {
        Some(Exception::Jump(jump)) => match jump.downcast_ref() {
            Some(&Jump { target, value, .. }) if target.frame == frame => Ok((target, value)),
            _ => Err(thread.throw(Exception::Jump(jump))),
        },
        // SAFETY: the exception is live, and so is a buffer for as long as it is registered.
        Some(Exception::Native(exception)) => unsafe {
            match CLEAN_UP.get().as_mut() {
                Some(clean_up)
                    if clean_up.target.frame == frame && personality::is_forced(exception) =>
                {
                    CLEAN_UP.set(clean_up.outer);
                    clean_up.exception = exception;
                    Ok((clean_up.target, 1))
                }
                _ => Err(thread.throw(Exception::Native(exception))),
            }
        },
        Some(other) => Err(thread.throw(other)),
        None => Err(thread.fault(FaultKind::Misuse, "there is no exception to catch")),
    }
}

/// The buffer of `pthread_cleanup_push`: a [`Buffer`] without a mask, which a thread that exits or
/// is cancelled jumps to.
#[repr(C)]
pub(crate) struct CleanUp {
    mark: u64,
    target: Target,
    flags: u64,
    outer: *mut CleanUp,
    exception: usize,
}

pub(super) unsafe extern "C" fn register_clean_up(buffer: &mut CleanUp) {
    buffer.outer = CLEAN_UP.replace(buffer);
}

pub(super) unsafe extern "C" fn unregister_clean_up(buffer: &CleanUp) {
    CLEAN_UP.set(buffer.outer);
}

/// Goes on unwinding after a clean-up.
///
/// # Safety
/// `buffer` is the [`CleanUp`] that was last jumped to.
pub(crate) unsafe fn unwind_next(thread: &Thread, buffer: usize) -> Unwind {
    // SAFETY: the caller's promise.
    thread.throw(Exception::Native(unsafe { (*(buffer as *const CleanUp)).exception }))
}
