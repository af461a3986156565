//! The first phase of an unwind, which looks for a handler before any clean-up runs.
//!
//! The unwinder cannot pass guest frames. So at a guest's call of native code it asks a language,
//! which knows its own frames, and has each further run of native frames searched by itself.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;

use crate::processor;
use crate::stack::callers::{self, Caller};
use crate::unwind::SEARCH_PHASE;

const CLEAN_UP_FAILED: c_int = 2;
const CONTINUE: c_int = 8;

static JUDGE: OnceLock<unsafe fn(usize) -> bool> = OnceLock::new();

thread_local! {
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
    /// On aarch64, libgcc before version 15 loses the result of a raise that returns.
    static HAS_FOUND: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn _Unwind_RaiseException(exception: usize) -> c_int;
}

/// Has `judge` asked about each `_Unwind_Exception` that is about to enter guest frames. If it says
/// no, nothing is unwound, and the thrower learns that there is no handler. Only the first call counts.
pub fn judge_with(judge: unsafe fn(exception: usize) -> bool) {
    _ = JUDGE.set(judge);
}

pub(crate) fn goes_on(exception: usize) -> bool {
    // SAFETY: the judge is given a live exception.
    !IS_PROBING.get() && JUDGE.get().is_none_or(|judge| unsafe { judge(exception) })
}

/// Whether a native frame that is waiting for a stub would catch the exception.
///
/// # Safety
/// `exception` is a live `_Unwind_Exception` whose own search has not ended.
pub unsafe fn native_caller_catches(exception: usize) -> bool {
    IS_PROBING.set(true);
    // SAFETY: the caller's promise, and each frame is that of a stub that has not returned.
    let found = callers::callers().any(|it| (unsafe { probe(exception, it) }, HAS_FOUND.take()).1);
    IS_PROBING.set(false);
    found
}

/// Raises the exception as if the stub had. The second phase, which starts only if there is a
/// handler, is made to fail at once.
#[unsafe(naked)]
unsafe extern "C" fn probe(exception: usize, caller: *const Caller) {
    extern "C" fn personality(_version: c_int, actions: c_int) -> c_int {
        HAS_FOUND.set(actions & SEARCH_PHASE == 0);
        if HAS_FOUND.get() { CLEAN_UP_FAILED } else { CONTINUE }
    }
    processor::probe_body!(personality, _Unwind_RaiseException)
}
