//! Calls of native addresses from Rust, and what becomes of their exceptions.
#![allow(unsafe_code)]

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{Exception, FaultKind, Thread, ThreadWord, Unwind};
use perigord_native::abi::Signature;
use smallvec::SmallVec;

use super::{Address, Outcome};
use crate::runtime::side_stack;
use crate::{cxx, entry};

/// The word in which a thread keeps its [`identity`].
pub(super) static IDENTITY: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// A number that no other thread has or will have. It is never zero.
pub(crate) fn identity(thread: &Thread) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let word = thread.word(*IDENTITY);
    if word.get() == 0 {
        word.set(LAST.fetch_add(1, Ordering::Relaxed) + 1);
    }
    word.get()
}

/// Calls guest or native code. The signature is trusted as an [`Address`] is.
pub(crate) fn call(
    thread: &Thread,
    code: Address,
    signature: &Signature,
    cells: &[u64],
) -> Outcome<SmallVec<[u64; 8]>> {
    if code.is_null() {
        return Err(fault(thread, "a null function pointer was called"));
    }
    thread.check_stack()?;
    let mut results = SmallVec::from_elem(0, signature.results.len());
    // SAFETY: bitcode, and what it says of its functions, is as trusted as a native program.
    let call = || unsafe { thread.call_address(signature, code.0, cells, &mut results) };
    side_stack::restoring(thread, call).map_err(|unwind| translated(thread, unwind))?;
    Ok(results)
}

pub(crate) fn guest_signature(code: Address) -> Option<&'static Signature> {
    (!code.is_null()).then(|| entry::guest_at(code.0))?.map(|guest| guest.1)
}

/// Turns a pending C++ exception into an error that scripts can catch.
pub(crate) fn translated(thread: &Thread, unwind: Unwind) -> Unwind {
    match thread.take_exception() {
        Some(Exception::Native(exception)) => cxx::throw_as_error(thread, Address(exception)),
        Some(other) => thread.throw(other),
        None => unwind,
    }
}

/// Runs a clean-up while an exception may be pending. The earlier exception wins.
pub(crate) fn cleaning_up(thread: &Thread, clean_up: impl FnOnce() -> Outcome<()>) -> Outcome<()> {
    if thread.is_terminating() {
        return Ok(());
    }
    let pending = thread.take_exception();
    let outcome = clean_up();
    // The collector finds a pending value on the stack meanwhile.
    if let Some(exception) = std::hint::black_box(pending) {
        _ = thread.throw(exception);
    }
    outcome
}

/// Runs the part of making a description that needs a thread. A failure becomes its reason.
pub(crate) fn describing<T>(body: impl FnOnce(&Thread) -> Outcome<T>) -> Result<T, String> {
    Thread::with_current(|thread| {
        let thread = thread.expect("only scripts ask for descriptions");
        let (mut outcome, mut reason) = (None, String::new());
        _ = cleaning_up(thread, || {
            outcome = body(thread).ok();
            if outcome.is_none()
                && let Ok(thrown) = thread.catch_value()
            {
                reason =
                    interop::exception(thread, thrown).map(|it| it.message).unwrap_or_default();
            }
            Ok(())
        });
        outcome.ok_or(reason)
    })
}

pub(crate) fn fault(thread: &Thread, message: impl Into<String>) -> Unwind {
    thread.fault(FaultKind::Trap, message)
}

/// Throws what a guest has thrown, by its message.
pub(crate) fn guest_error(thread: &Thread, message: String) -> Unwind {
    interop::fail(thread, FailureKind::Other, message)
}

/// Says where a pending conversion error happened.
pub(crate) fn explained(thread: &Thread, unwind: Unwind, context: &str) -> Unwind {
    reworded(thread, unwind, |message| format!("{context}: {message}"))
}

pub(crate) fn advised(thread: &Thread, unwind: Unwind, advice: Option<&str>) -> Unwind {
    match advice {
        Some(advice) => reworded(thread, unwind, |message| format!("{message}. {advice}")),
        None => unwind,
    }
}

/// A script's own exception, which a getter may have thrown, stays itself.
fn reworded(thread: &Thread, _: Unwind, reword: impl FnOnce(&str) -> String) -> Unwind {
    match thread.take_exception().expect("an unwind leaves an exception pending") {
        Exception::Value(value) => match interop::exception(thread, value) {
            Some(info) if info.name.is_empty() => {
                interop::fail(thread, info.kind, reword(&info.message))
            }
            _ => thread.throw_value(value),
        },
        other => thread.throw(other),
    }
}
