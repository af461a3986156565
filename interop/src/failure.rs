//! Errors that belong to no language, and what every language can learn of an exception.

use std::error::Error;
use std::sync::Arc;

use perigord_ast::{Fault, FaultKind, StackTrace, Thread, Unwind};
use perigord_heap::{Gc, Str, Value, heap_type};

use crate::{Receiver, Result, Traits};

/// What sort of error something is, so that a language can pick its own nearest class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// A value is of the wrong type, or does not understand a message.
    Type,
    /// A number, an index or the depth of the stack is out of range.
    Range,
    /// A name is not defined.
    Reference,
    /// A source was rejected before it ran.
    Syntax,
    /// A file or library could not be loaded.
    Load,
    /// The embedder has not granted this.
    Denied,
    /// Anything else.
    Other,
}

/// An exception, in terms that any language understands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExceptionInfo {
    /// Its sort.
    pub kind: FailureKind,
    /// Its class in its own language, such as `TypeError`. Empty if it has none.
    pub name: String,
    /// What happened.
    pub message: String,
    /// Where it was raised.
    pub trace: StackTrace,
    /// The host's own error that it stands for.
    pub cause: Option<Arc<dyn Error + Send + Sync>>,
}

impl ExceptionInfo {
    /// An exception with no stack trace.
    pub fn new(kind: FailureKind, name: impl Into<String>, message: impl Into<String>) -> Self {
        ExceptionInfo {
            kind,
            name: name.into(),
            message: message.into(),
            trace: StackTrace::default(),
            cause: None,
        }
    }

    /// The same exception, raised there.
    pub fn with_trace(self, trace: StackTrace) -> Self {
        ExceptionInfo { trace, ..self }
    }
}

pub(crate) struct Failure(ExceptionInfo);

heap_type!(Failure, "error", []);

/// Whether an exception belongs to no language, so that whoever catches it may make it their own.
pub fn is_failure(value: Value) -> bool {
    value.is::<Failure>() || value.is::<Fault>()
}

/// Throws an error that any language can catch, with the present stack trace.
#[cold]
pub fn fail(thread: &Thread, kind: FailureKind, message: impl Into<String>) -> Unwind {
    fail_with(thread, ExceptionInfo::new(kind, "", message))
}

/// As [`fail`], for one that is described in full.
#[cold]
pub fn fail_with(thread: &Thread, info: ExceptionInfo) -> Unwind {
    const DEPTH: usize = 32;
    let info = info.with_trace(thread.stack_trace(DEPTH));
    thread.throw_value(thread.heap().alloc(Failure(info)).into())
}

/// Throws the error for a message that `value` does not understand, as in "cannot `be called`".
#[cold]
pub fn unsupported(thread: &Thread, value: Value, action: &str) -> Unwind {
    let name = crate::type_name(thread, value);
    fail(thread, FailureKind::Type, format!("a value of type {name} cannot {action}"))
}

/// Throws the error for a member that `value` lacks. It lists the most similar ones that it has.
#[cold]
pub fn unknown_member(thread: &Thread, value: Value, name: &str) -> Unwind {
    match missing_member(thread, value, name) {
        Ok((message, _)) => fail(thread, FailureKind::Type, message),
        Err(unwind) => unwind,
    }
}

/// The message of [`unknown_member`], and whether the name looks like a slip for a member.
#[cold]
pub fn missing_member(thread: &Thread, value: Value, name: &str) -> Result<(String, bool)> {
    const LISTED: usize = 12;
    let mut message = format!("{} has no member `{name}`", crate::type_name(thread, value));
    let mut members = crate::members(thread, value)?;
    let distance = |member: &String| strsim::osa_distance(member, name);
    members.sort_by_cached_key(distance);
    if !members.is_empty() {
        let more = if members.len() > LISTED { ", ..." } else { "" };
        message += &format!("; it has {}{more}", members[..members.len().min(LISTED)].join(", "));
    }
    Ok((message, members.first().is_some_and(|it| distance(it) <= name.len().div_ceil(3))))
}

/// Failures and faults look alike: an exception with the one member `message`.
macro_rules! receive_as_exception {
    ($type:ty, |$this:ident| $info:expr) => {
        impl Receiver for $type {
            fn traits(_: Gc<Self>, _: &Thread) -> Traits {
                Traits::EXCEPTION | Traits::MEMBERS
            }

            fn exception($this: Gc<Self>, _: &Thread) -> Option<ExceptionInfo> {
                Some($info)
            }

            fn display($this: Gc<Self>, _: &Thread) -> Result<String> {
                Ok($info.message)
            }

            fn members(_: Gc<Self>, _: &Thread) -> Result<Vec<String>> {
                Ok(vec!["message".into()])
            }

            fn read_member($this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value> {
                match name {
                    "message" => Ok(Str::new(thread.heap(), &$info.message).into()),
                    _ => Err(unknown_member(thread, $this.into(), name)),
                }
            }
        }
    };
}

receive_as_exception!(Failure, |this| ExceptionInfo::clone(&this.0));
receive_as_exception!(Fault, |this| of_fault(&this));

fn of_fault(fault: &Fault) -> ExceptionInfo {
    let kind = match fault.kind {
        FaultKind::StackOverflow | FaultKind::DivisionByZero => FailureKind::Range,
        FaultKind::Guard => FailureKind::Type,
        _ => FailureKind::Other,
    };
    ExceptionInfo::new(kind, "", &fault.message).with_trace(fault.trace.clone())
}
