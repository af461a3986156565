//! Machine stacks for guest code.
#![allow(unsafe_code)]

use perigord_engine::{FaultKind, Thread, Unwind};
pub(crate) use perigord_native::stack::{AROUND_ASIDE, Escape, Stack, bounds};
use perigord_native::{fault, stack};

use super::thread_exit;

/// Guest frames are larger than native ones, by up to about this much.
pub(crate) const GROWTH: usize = 8;

/// The size of the stack that is in use.
pub(crate) fn size() -> usize {
    stack::bounds().len()
}

/// Prepares a thread that native code has started for guest code, and gives it a roomier stack.
pub(crate) fn adopt_thread() -> Option<Stack> {
    perigord_native::solitude::end();
    if !thread_exit::has_begun() {
        fault::prepare_thread();
    }
    Stack::new((GROWTH * size()).clamp(16 << 20, 1 << 30))
}

/// Runs guest code, whose bad memory accesses and instructions become its faults.
///
/// # Safety
/// `body` only calls a guest, and has nothing of its own to finish.
pub(crate) unsafe fn catching_faults<R>(
    thread: &Thread,
    body: impl FnOnce() -> Result<R, Unwind>,
) -> Result<R, Unwind> {
    // SAFETY: the caller's promise.
    unsafe { fault::catching(|escape| thread.with_escape(escape, body)) }
        .unwrap_or_else(|fault| Err(thread.fault(FaultKind::Trap, fault.cause())))
}

/// Gives `scan` all the memory in which this thread's frames and registers may hold a value.
pub(crate) fn with_live_memory(mut scan: impl FnMut(&[std::ops::Range<usize>])) {
    stack::with_used_ranges(&mut scan);
}
