//! Whose the process is, whether native code has called the running guest, and the last way out.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use perigord_engine::{Exception, Termination};

static RUNNING: AtomicBool = AtomicBool::new(false);

/// Whether the process is a guest program's, to end as it likes.
pub(crate) fn is_running() -> bool {
    RUNNING.load(Ordering::Relaxed)
}

/// Makes the process a guest program's.
pub(crate) fn take_over() {
    RUNNING.store(true, Ordering::Relaxed);
}

thread_local! {
    static IS_CALLED_NATIVELY: Cell<bool> = const { Cell::new(false) };
}

/// Whether native frames lie between the running guest code and the embedder.
pub(crate) fn is_beneath_native_code() -> bool {
    IS_CALLED_NATIVELY.get() || perigord_native::stub::running() != 0
}

/// Runs guest code for a native caller that has not come through a stub.
#[inline(always)]
pub(crate) fn beneath_native_code<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_CALLED_NATIVELY.replace(true);
    let result = body();
    IS_CALLED_NATIVELY.set(outer);
    result
}

/// Runs code that may be left without returning from the native calls in it.
pub(crate) fn keeping_caller<R>(body: impl FnOnce() -> R) -> R {
    let outer = IS_CALLED_NATIVELY.get();
    let result = body();
    IS_CALLED_NATIVELY.set(outer);
    result
}

/// Ends the process for an error that cannot be handed back to whoever started the guest.
pub(crate) fn die(exception: Exception) -> ! {
    let (status, message, trace) = match exception {
        // SAFETY: this is what the guest asked for.
        Exception::Termination(Termination::Exit(status), _) => unsafe { libc::exit(status) },
        Exception::Termination(Termination::Limit(message), trace) => (3, message, trace),
        Exception::Termination(
            Termination::Fatal(message) | Termination::Panic(message),
            trace,
        ) => (1, message, trace),
        Exception::Fault(fault) => (1, fault.message, fault.trace),
        _ => (
            1,
            "an exception left a signal handler, which is not supported".into(),
            Default::default(),
        ),
    };
    // SAFETY: flushing every stream is always allowed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    eprintln!("error: {message}{trace}");
    // SAFETY: exit handlers are guest code, which must not go on.
    unsafe { libc::_exit(status) }
}

pub(crate) fn set_errno(value: libc::c_int) {
    // SAFETY: the location is this thread's.
    unsafe { *libc::__errno_location() = value };
}
