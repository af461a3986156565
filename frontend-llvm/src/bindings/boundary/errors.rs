//! Throwing errors to scripts, and working while one is pending.

use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{Exception, FaultKind, Thread, Unwind, Value};

pub(crate) type Outcome<T = Value> = Result<T, Unwind>;

/// Gives the `Err` of a TypeError with a formatted message.
macro_rules! refuse {
    ($thread:expr, $($message:tt)+) => {
        Err($crate::bindings::boundary::errors::type_error($thread, format!($($message)+)))
    };
}
pub(crate) use refuse;

pub(crate) fn type_error(thread: &Thread, message: impl Into<String>) -> Unwind {
    interop::fail(thread, FailureKind::Type, message.into())
}

pub(crate) fn range_error(thread: &Thread, message: String) -> Unwind {
    interop::fail(thread, FailureKind::Range, message)
}

/// A question that throws is answered with no.
pub(crate) fn quietly<T>(thread: &Thread, answer: Outcome<T>) -> Option<T> {
    answer.map_err(|_| thread.catch_value()).ok()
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

/// What the pending exception says, for another thread to throw.
pub(crate) fn take_message(thread: &Thread) -> String {
    let thrown = thread.catch_value().inspect_err(|_| _ = thread.take_exception());
    let info = thrown.ok().and_then(|it| interop::exception(thread, it));
    info.map_or_else(|| "the call was ended before it could return".into(), |it| it.message)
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
