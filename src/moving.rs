//! Taking a context to another thread.

use std::fmt;
use std::rc::Rc;

use perigord_engine::Root;

use crate::handles::Handles;
use crate::value::foreign;
use crate::{Context, IntoValue, Result, Value};

/// A context between threads.
pub struct Detached(Context);

// SAFETY: `detach` has found that nothing outside has a share of it, and that all in it may be sent.
#[allow(unsafe_code)]
unsafe impl Send for Detached {}

impl Detached {
    /// Makes it the context of this thread.
    pub fn attach(self) -> Context {
        self.0
    }
}

/// Why a context must stay where it is.
pub struct DetachError {
    /// The context, as it was.
    pub context: Context,
    reason: String,
}

impl fmt::Display for DetachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the context cannot move: {}", self.reason)
    }
}

impl fmt::Debug for DetachError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for DetachError {}

impl Context {
    /// Readies a [movable](crate::ContextBuilder::movable) context to go to another thread, with its
    /// heap, timers and machine code.
    ///
    /// It fails if a [`Value`] of it exists, if it has used a language other than JavaScript, or if it
    /// holds anything of the host's that was not given as `Send`.
    ///
    /// ```
    /// let context = perigord::Engine::new().context_builder().movable().build();
    /// let next = context.eval("js", "let count = 0; () => ++count")?.keep()?;
    /// let detached = context.detach().unwrap();
    /// let count = std::thread::spawn(move || {
    ///     let context = detached.attach();
    ///     context.value(&next)?.call(())?.to::<i32>()
    /// });
    /// assert_eq!(count.join().unwrap()?, 1);
    /// # Ok::<(), perigord::Error>(())
    /// ```
    pub fn detach(self) -> Result<Detached, DetachError> {
        let reason = match self.0.check_movable() {
            Err(reason) => reason,
            Ok(()) if Rc::strong_count(Handles::of(&self)) > 1 => {
                "a `Value` of it exists; `keep` that instead".into()
            }
            Ok(()) => return Ok(Detached(self)),
        };
        Err(DetachError { context: self, reason })
    }
}

/// Keeps a value alive from any thread. [`Context::value`] makes it usable again.
#[derive(Clone)]
pub struct Kept(Root);

impl Value {
    /// A handle to it that does not tie its context to this thread.
    pub fn keep(self) -> Result<Kept> {
        Ok(Kept(Root::new(self.context()?.thread().heap(), self.raw())))
    }
}

impl IntoValue for &Kept {
    fn into_value(self, context: &Context) -> Result<Value> {
        self.0
            .belongs_to(context.thread().heap())
            .then(|| context.hold(self.0.get()))
            .ok_or_else(foreign)
    }
}
