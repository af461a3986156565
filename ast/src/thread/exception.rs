//! Exceptions. Between guest frames one is only a status: what was thrown waits in the thread.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use perigord_heap::{Trace, Tracer, Value, heap_type};
use perigord_native::OwnException;

use super::{Thread, shared};
use crate::StackTrace;

/// Says that an exception is pending in the thread. Pass it on with `?`, or take the exception.
#[derive(Debug)]
#[must_use]
pub struct Unwind(pub(crate) ());

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// Calls are nested too deeply.
    StackOverflow,
    /// An integer was divided by zero.
    DivisionByZero,
    /// A guard in a function failed: a value is not of the type or in the range that is needed.
    Guard,
    /// The guest stopped itself, or did something without meaning.
    Trap,
    /// The guest reached something that cannot be run, or that is missing.
    Unsupported,
    /// A language implementation has a mistake.
    Misuse,
}

/// An error that the runtime raises, in no language's terms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// What kind it is.
    pub kind: FaultKind,
    /// What happened.
    pub message: String,
    /// Where it happened.
    pub trace: StackTrace,
}

heap_type!(Fault, "fault");

impl Trace for Fault {
    fn trace(&self, _: &mut Tracer) {}
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Why guest code is being stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Termination {
    /// The guest asked to exit with this status.
    Exit(i32),
    /// A limit was exceeded, or the embedder cancelled.
    Limit(String),
    /// The guest cannot safely go on.
    Fatal(String),
    /// Rust code that the guest called has panicked.
    Panic(String),
    /// The program has gone into a snapshot.
    Paused,
}

/// What was thrown.
#[derive(Debug)]
#[non_exhaustive]
pub enum Exception {
    /// A value of any language.
    Value(Value),
    /// A fault.
    Fault(Box<Fault>),
    /// The address of an `_Unwind_Exception`, such as C++ throws.
    Native(usize),
    /// A language's own jump, such as `longjmp`. Other languages pass it on.
    Jump(Box<dyn Any>),
    /// The end of all guest frames. No handler runs.
    Termination(Termination, StackTrace),
}

struct InFlight(Exception, #[expect(dead_code, reason = "keeps a value traced")] Option<Rc<Value>>);

impl Exception {
    /// The `_Unwind_Exception` that carries this across native frames.
    pub fn into_native(self, thread: &Thread) -> usize {
        let root = match self {
            Exception::Native(address) => return address,
            Exception::Value(value) => Some(Rc::new(value)),
            _ => None,
        };
        thread.in_flight.borrow_mut().extend(root.as_ref().map(Rc::downgrade));
        OwnException::wrap(Box::new(InFlight(self, root)))
    }

    /// The inverse of [`into_native`](Self::into_native).
    ///
    /// # Safety
    /// `address` is a live `_Unwind_Exception`, which this takes over.
    pub unsafe fn from_native(address: usize) -> Exception {
        // SAFETY: the caller's promise.
        match unsafe { OwnException::unwrap(address) }.map(<Box<dyn Any>>::downcast::<InFlight>) {
            Some(Ok(own)) => own.0,
            Some(Err(other)) => Exception::Jump(other),
            None => Exception::Native(address),
        }
    }
}

/// How many frames a fault's trace keeps.
const TRACE_DEPTH: usize = 64;

impl Thread {
    /// Makes an exception pending. A pending termination is never replaced.
    pub fn throw(&self, exception: Exception) -> Unwind {
        if !self.is_terminating() {
            shared(self).terminating.set(matches!(exception, Exception::Termination(..)));
            self.exception.replace(Some(exception));
        }
        Unwind(())
    }

    /// Stands for an exception that is already pending.
    #[doc(hidden)]
    pub fn unwinding(&self) -> Unwind {
        Unwind(())
    }

    /// Throws a value.
    pub fn throw_value(&self, value: Value) -> Unwind {
        self.throw(Exception::Value(value))
    }

    /// Throws a fault, with the present stack trace.
    #[cold]
    pub fn fault(&self, kind: FaultKind, message: impl Into<String>) -> Unwind {
        self.fault_with_trace(kind, message, self.stack_trace(TRACE_DEPTH))
    }

    /// Throws a fault that happened elsewhere.
    pub fn fault_with_trace(
        &self,
        kind: FaultKind,
        message: impl Into<String>,
        trace: StackTrace,
    ) -> Unwind {
        self.throw(Exception::Fault(Box::new(Fault { kind, message: message.into(), trace })))
    }

    #[cold]
    #[doc(hidden)]
    pub fn divided_by_zero(&self) {
        _ = self.fault(FaultKind::DivisionByZero, "division by zero");
    }

    /// Unwinds every guest frame, past all handlers.
    #[cold]
    pub fn terminate(&self, why: Termination) -> Unwind {
        self.throw(Exception::Termination(why, self.stack_trace(TRACE_DEPTH)))
    }

    /// Whether the pending exception is a termination.
    #[inline(always)]
    pub fn is_terminating(&self) -> bool {
        shared(self).terminating.get()
    }

    /// Takes the pending exception, of whatever kind. Only an embedder should keep a termination.
    pub fn take_exception(&self) -> Option<Exception> {
        shared(self).terminating.set(false);
        self.exception.take()
    }

    /// Takes the pending exception if it is a value, or a fault, which becomes a `Gc<Fault>`.
    /// Any other stays pending.
    pub fn catch_value(&self) -> Result<Value, Unwind> {
        match self.take_exception() {
            Some(Exception::Value(value)) => Ok(value),
            Some(Exception::Fault(fault)) => Ok(self.heap().alloc(*fault).into()),
            Some(other) => Err(self.throw(other)),
            None => Err(self.fault(FaultKind::Misuse, "there is no exception to catch")),
        }
    }

    /// Turns a panic into a termination, since it must not unwind through machine code.
    #[inline(always)]
    #[doc(hidden)]
    pub fn catching_panics<R>(
        &self,
        body: impl FnOnce() -> Result<R, Unwind>,
    ) -> Result<R, Unwind> {
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(self.panicked(panic)))
    }

    #[cold]
    #[inline(never)]
    fn panicked(&self, panic: Box<dyn Any + Send>) -> Unwind {
        let text = panic.downcast_ref::<&str>().copied();
        let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
        self.terminate(Termination::Panic(text.unwrap_or("a panic with no message").into()))
    }
}
