//! What an embedder gets when guest code fails.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::interop::{self, ExceptionInfo, FailureKind};
use crate::{Exception, Root, StackFrame, Termination, Thread, Unwind, Value};

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A source was rejected before it ran.
    Syntax,
    /// A file, a library or a language was not found or could not be loaded.
    Load,
    /// A guest tried something that the embedder has not granted.
    Denied,
    /// A guest threw an exception or faulted, or a value was not of the type asked for.
    Exception,
    /// A guest asked to exit with this status.
    Exit(i32),
    /// A limit was exceeded, or the call was cancelled.
    Limit,
    /// Rust code that a guest called has panicked.
    Panic,
    /// A guest failed in a way that it could not safely go on from.
    Fatal,
    /// The program has gone into a snapshot.
    Paused,
}

/// A failure, with the guest frames that led to it. `{:#}` shows them after the message.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    frames: Vec<StackFrame>,
    thrown: Option<Root>,
    termination: Option<Termination>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error for a host function to return. Guests can catch it.
    pub fn new(message: impl fmt::Display) -> Error {
        Error::of(ErrorKind::Exception, message.to_string(), Vec::new())
    }

    /// The same, for one of the host's own errors. Guests see its message, and if it comes back out,
    /// [`downcast_ref`](Self::downcast_ref) finds it.
    pub fn wrap<E: std::error::Error + Send + Sync + 'static>(cause: E) -> Error {
        if let Some(own) = (&cause as &dyn Any).downcast_ref::<Error>() {
            return own.clone();
        }
        let mut error = Error::new(&cause);
        error.0.cause = Some(Arc::new(cause));
        error
    }

    /// The error that was [wrapped](Self::wrap), if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.cause.as_ref()?.downcast_ref()
    }

    fn of(kind: ErrorKind, message: String, frames: Vec<StackFrame>) -> Error {
        Error(Box::new(Details {
            kind,
            message,
            frames,
            thrown: None,
            termination: None,
            cause: None,
        }))
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What happened, without the stack trace.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The guest frames, innermost first.
    pub fn stack_trace(&self) -> &[StackFrame] {
        &self.0.frames
    }

    pub(crate) fn termination(&self) -> Option<&Termination> {
        self.0.termination.as_ref()
    }

    /// The value that was thrown, if that was on this thread.
    #[doc(hidden)]
    pub fn thrown(&self, thread: &Thread) -> Option<Value> {
        self.0.thrown.as_ref().filter(|root| root.belongs_to(thread.heap())).map(Root::get)
    }

    /// Throws the error. One that came from this thread's guests goes back as itself.
    #[doc(hidden)]
    pub fn throw(self, thread: &Thread) -> Unwind {
        match (self.thrown(thread), self.0.termination) {
            (Some(value), _) => thread.throw_value(value),
            (_, Some(why)) => thread.terminate(why),
            _ => {
                let mut info = ExceptionInfo::new(FailureKind::Other, "", self.0.message);
                info.cause = self.0.cause;
                interop::fail_with(thread, info)
            }
        }
    }

    /// Takes the pending exception.
    #[doc(hidden)]
    pub fn take(thread: &Thread) -> Error {
        match thread.take_exception() {
            Some(Exception::Value(value)) => Error::of_value(thread, value),
            Some(Exception::Fault(fault)) => {
                Error::of_value(thread, thread.heap().alloc(*fault).into())
            }
            Some(Exception::Termination(why, trace)) => {
                let (kind, message) = match why.clone() {
                    Termination::Exit(status) => {
                        (ErrorKind::Exit(status), format!("exited with status {status}"))
                    }
                    Termination::Limit(message) => (ErrorKind::Limit, message),
                    Termination::Panic(message) => {
                        (ErrorKind::Panic, format!("panicked: {message}"))
                    }
                    Termination::Fatal(message) => (ErrorKind::Fatal, message),
                    Termination::Paused => (ErrorKind::Paused, "the program was paused".into()),
                    other => (ErrorKind::Fatal, format!("{other:?}")),
                };
                let mut error = Error::of(kind, message, trace.frames());
                error.0.termination = Some(why);
                error
            }
            Some(Exception::Native(_)) => Error::new("a native exception was not caught"),
            Some(_) => Error::new("a guest tried to jump out of a call from the host"),
            None => Error::new("a language unwound without throwing anything"),
        }
    }

    /// The error that a thrown value is.
    #[doc(hidden)]
    pub fn of_value(thread: &Thread, value: Value) -> Error {
        let thrown = Root::new(thread.heap(), value);
        let info = interop::exception(thread, value).unwrap_or_else(|| {
            let text = interop::display(thread, value).unwrap_or_else(|_| {
                thread.take_exception();
                interop::type_name(thread, value)
            });
            ExceptionInfo::new(FailureKind::Other, "", format!("uncaught exception: {text}"))
        });
        let kind = match info.kind {
            FailureKind::Syntax => ErrorKind::Syntax,
            FailureKind::Load => ErrorKind::Load,
            FailureKind::Denied => ErrorKind::Denied,
            _ => ErrorKind::Exception,
        };
        let parts: Vec<_> =
            [&*info.name, &info.message].into_iter().filter(|it| !it.is_empty()).collect();
        let mut error = Error::of(kind, parts.join(": "), info.trace.frames());
        (error.0.thrown, error.0.cause) = (Some(thrown), info.cause);
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        if !f.alternate() {
            return Ok(());
        }
        for same in self
            .stack_trace()
            .chunk_by(|a, b| (&a.function, &a.location) == (&b.function, &b.location))
        {
            write!(f, "\n    at {}", same[0])?;
            if same.len() > 1 {
                write!(f, " [{} frames]", same.len())?;
            }
        }
        Ok(())
    }
}

/// The same as `{:#}`, since that is what `unwrap` and a failing `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl std::error::Error for Error {
    /// Its message is that of the error that it wraps, so the chain goes on from there.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_ref()?.source()
    }
}

/// No cause is changed through it.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}
