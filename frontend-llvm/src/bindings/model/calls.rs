//! Calls of native addresses from Rust, and what becomes of their exceptions.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{Exception, FaultKind, Thread, ThreadWord, Unwind, Value, trace_fields};
use perigord_native::abi::Signature;
use smallvec::SmallVec;

use super::{Address, Outcome};
use crate::bindings::cxx;
use crate::native::stubs;
use crate::runtime::side_stack;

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

/// Makes the thread of a context that has ended a stranger to its callbacks.
pub(super) fn forget_identity(thread: &Thread) {
    thread.word(*IDENTITY).set(0);
}

/// The word that is set while an exception is [held](hold).
pub(super) static HOLDING: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// Exceptions, each with how many frames are left when it is to be thrown. The innermost is last.
#[derive(Default)]
struct Held(RefCell<Vec<(Value, usize)>>);

trace_fields!(Held, [0]);

fn frame_count(thread: &Thread) -> usize {
    let mut count = 0;
    thread.any_frame(|_, _| {
        count += 1;
        false
    });
    count
}

/// Puts an exception off until this many of the innermost frames have returned.
pub(super) fn hold(thread: &Thread, thrown: Value, frames: usize) {
    thread.state::<Held>().0.borrow_mut().push((thrown, frame_count(thread) - frames));
    thread.word(*HOLDING).set(1);
}

/// Throws a held exception whose frames have returned. The latest wins, as in a `finally` block.
pub(super) fn throw_held(thread: &Thread) -> Outcome<()> {
    if thread.word(*HOLDING).get() == 0 {
        return Ok(());
    }
    let (mut held, count) = (thread.state::<Held>().0.borrow_mut(), frame_count(thread));
    let due = held.last().filter(|it| it.1 >= count).map(|it| it.0);
    held.retain(|it| it.1 < count);
    thread.word(*HOLDING).set((!held.is_empty()).into());
    due.map_or(Ok(()), |thrown| Err(thread.throw_value(thrown)))
}

/// Calls guest or native code. The signature is trusted as an [`Address`] is.
pub(crate) fn call(
    thread: &Thread,
    code: Address,
    signature: &Signature,
    cells: &[u64],
) -> Outcome<SmallVec<[u64; 8]>> {
    let results = call_holding(thread, code, signature, cells)?;
    throw_held(thread).map(|()| results)
}

/// As [`call`], for a caller that will [throw what is held](throw_held) once it owns the results.
pub(super) fn call_holding(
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
    (!code.is_null()).then(|| stubs::guest_at(code.0))?.map(|guest| guest.1)
}

/// Turns a pending C++ exception into an error that scripts can catch.
pub(crate) fn translated(thread: &Thread, unwind: Unwind) -> Unwind {
    // Frames that were finishing for a held exception may have trapped on their blank result.
    _ = throw_held(thread);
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
    crate::with_current_thread(|thread| {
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
