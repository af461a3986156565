//! Sends messages to any language's values, from Rust and from trees.

use perigord_engine::{self as raw, interop};

use super::{ExceptionInfo, FailureKind, Message, Result, Traits};
use crate::{Attach, Operation, Thread, Unwind, Value};

/// Declares functions that send a message, whose answer is `$answer`.
macro_rules! messages {
    ($thread:ident: $($name:ident($($argument:ident: $type:ty = $raw:expr),*) -> $result:ty $(, $answer:ident)?;)*) => {$(
        #[doc = concat!("Sends [`Receiver::", stringify!($name), "`](super::Receiver::", stringify!($name), ") to any value.")]
        #[track_caller]
        pub fn $name($thread: &Thread, value: Value $(, $argument: $type)*) -> Result<$result> {
            interop::$name($thread.for_guests(), $thread.admit(&value) $(, $raw)*)
                $(.map(|answer| $thread.$answer(answer)))?
        }
    )*};
}

messages! { thread:
    display() -> String;
    members() -> Vec<String>;
    has_member(name: &str = name) -> bool;
    read_member(name: &str = name) -> Value, hold;
    write_member(name: &str = name, new: Value = thread.admit(&new)) -> ();
    remove_member(name: &str = name) -> bool;
    invoke_member(name: &str = name, args: &[Value] = &thread.admit_all(args)) -> Value, hold;
    execute(args: &[Value] = &thread.admit_all(args)) -> Value, hold;
    instantiate(args: &[Value] = &thread.admit_all(args)) -> Value, hold;
    size() -> u64;
    read_element(index: u64 = index) -> Value, hold;
    write_element(index: u64 = index, new: Value = thread.admit(&new)) -> ();
    remove_element(index: u64 = index) -> bool;
    dispose() -> ();
}

/// Declares functions that send a message which runs no guest code.
macro_rules! questions {
    ($($name:ident -> $result:ty;)*) => {$(
        #[doc = concat!("Sends [`Receiver::", stringify!($name), "`](super::Receiver::", stringify!($name), ") to any value.")]
        pub fn $name(thread: &Thread, value: Value) -> $result {
            interop::$name(&thread.0, thread.admit(&value))
        }
    )*};
}

questions! {
    traits -> Traits;
    type_name -> String;
    identity -> usize;
    exception -> Option<ExceptionInfo>;
}

/// Sends a message to the first of the `operands`, with the rest as its arguments.
#[track_caller]
pub fn send(thread: &Thread, message: &Message, operands: &[Value]) -> Result<Value> {
    interop::send(thread.for_guests(), message, &thread.admit_all(operands))
        .map(|it| thread.hold(it))
}

impl Operation for Message {
    fn name(&self) -> &str {
        raw::Operation::name(self)
    }

    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]) {
        raw::Operation::specialise(self, &thread.0, site.raw, &thread.admit_all(operands));
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value> {
        send(thread, self, operands)
    }
}

/// Throws an error that any language can catch, with the present stack trace.
pub fn fail(thread: &Thread, kind: FailureKind, message: impl Into<String>) -> Unwind {
    interop::fail(&thread.0, kind, message)
}

/// Whether an exception belongs to no language, so that whoever catches it may make it their own.
pub fn is_failure(value: Value) -> bool {
    interop::is_failure(value.live())
}

/// Throws the error for a message that `value` does not understand, as in "cannot `be called`".
pub fn unsupported(thread: &Thread, value: Value, action: &str) -> Unwind {
    interop::unsupported(&thread.0, thread.admit(&value), action)
}

/// Throws the error for a member that `value` lacks. It lists the most similar ones that it has.
#[track_caller]
pub fn unknown_member(thread: &Thread, value: Value, name: &str) -> Unwind {
    interop::unknown_member(thread.for_guests(), thread.admit(&value), name)
}

/// A number if the magnitude is at most 2^53, and otherwise a big integer.
pub fn integer(thread: &Thread, integer: i128) -> Value {
    thread.hold(interop::integer(&thread.0, integer))
}

macro_rules! numbers {
    ($($name:ident -> $type:ty;)*) => {$(
        /// The value of a number or a big integer, if this type holds it exactly.
        pub fn $name(value: Value) -> Option<$type> {
            interop::$name(value.live())
        }
    )*};
}

numbers! {
    as_i64 -> i64;
    as_u64 -> u64;
    as_i128 -> i128;
    as_f64 -> f64;
}
