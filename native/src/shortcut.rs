//! Takes native code straight from a stub into a guest function's machine code.
//!
//! A signature whose stubs are called often gets a few instructions of its own. They move the
//! arguments to where [compiled code](crate::compiled) expects them, and leave the same record of
//! the caller as the general entry does. Whatever they cannot do goes to that entry after all.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Mutex, PoisonError};

use crate::abi::Signature;
use crate::memory::CodeBlock;
use crate::processor::{self, Shortcut};
pub use crate::processor::{HAS_UNWOUND, Layout, PLAIN_CODE};
use crate::stack::callers::INNERMOST;
use crate::stub::general_entry;

const CALLS_BEFORE_SHORTCUT: usize = 200;

enum State {
    Unset,
    /// With the offset of [`Layout::current`] from the thread pointer.
    Allowed(Layout, i32, Vec<(&'static Signature, CodeBlock)>),
    Forbidden,
}

static STATE: Mutex<State> = Mutex::new(State::Unset);

/// Lets signatures get shortcuts, unless that has been [forbidden](forbid).
///
/// # Safety
/// The layout is right, and a thread that has an anchor may run compiled code with nothing more done.
pub unsafe fn allow(layout: Layout) {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if let (State::Unset, Some(current)) = (&*state, static_offset(layout.current)) {
        *state = State::Allowed(layout, current, Vec::new());
    }
}

/// Sends every later call to its stub's handler.
pub fn forbid() {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    if let State::Allowed(.., made) = std::mem::replace(&mut *state, State::Forbidden) {
        // Calls may still be under way in the code.
        made.leak()
            .iter()
            .for_each(|(signature, _)| signature.shortcut.store(general_entry(), Relaxed));
    }
}

/// The distance of a thread-local from the thread pointer. Only an executable's is the same in
/// every thread.
fn static_offset(address: usize) -> Option<i32> {
    unsafe extern "C" {
        static __ehdr_start: libc::Elf64_Ehdr;
    }
    // SAFETY: the linker defines the header.
    let is_executable = unsafe {
        libc::getauxval(libc::AT_PHDR) == (&raw const __ehdr_start) as u64 + __ehdr_start.e_phoff
    };
    i32::try_from(address.wrapping_sub(processor::thread_pointer()) as isize)
        .ok()
        .filter(|_| is_executable)
}

#[inline]
pub(crate) fn count_call(signature: &'static Signature) {
    let calls = signature.stub_calls.load(Relaxed);
    if calls <= CALLS_BEFORE_SHORTCUT {
        signature.stub_calls.store(calls + 1, Relaxed);
        if calls == CALLS_BEFORE_SHORTCUT {
            make(signature);
        }
    }
}

#[cold]
fn make(signature: &'static Signature) {
    if let Ok(State::Allowed(layout, current, made)) = STATE.try_lock().as_deref_mut()
        && let Some(code) = assemble(signature, layout, *current)
        && let Ok(code) = CodeBlock::new(&code)
    {
        signature.shortcut.store(code.start(), Release);
        made.push((signature, code));
    }
}

fn assemble(signature: &Signature, layout: &Layout, current: i32) -> Option<Vec<u8>> {
    let (params, results) = (&signature.params[..], &signature.results[..]);
    if signature.callee_pops() || params.len() > processor::MOST_CELLS {
        return None;
    }
    let innermost = INNERMOST.with(|it| static_offset(it.as_ptr().addr()))?;
    let general_entry = general_entry();
    let shortcut = Shortcut { params, results, layout, current, innermost, general_entry };
    processor::assemble_shortcut(&shortcut)
}
