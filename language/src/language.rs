//! What a front end gives the engine.
#![allow(unsafe_code)]

use perigord_engine as raw;

use crate::effects::Claim;
use crate::snapshot::{self, Reader};
use crate::{Source, Thread, Unwind, Value};

/// A front end. One instance serves all of an engine's contexts, and keeps what belongs to each in
/// [`Thread::state`].
#[allow(unused_variables)]
pub trait Language: Send + Sync + 'static {
    /// The name by which guests and embedders ask for it, such as `js`.
    fn id(&self) -> &str;

    /// The extensions of its files, in lower case and without the dot.
    fn extensions(&self) -> &[&str];

    /// Whether a file is its own, whatever its name.
    fn recognises(&self, content: &[u8]) -> bool {
        false
    }

    /// Runs a script and gives its result, or loads a library and gives an object of its members.
    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind>;

    /// Runs a source as the main program, and gives its exit status.
    fn run(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        self.eval(thread, source).map(|_| 0)
    }

    /// As [`run`](Self::run), for a program that may be paused into a [`snapshot`].
    fn run_pausable(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        snapshot::refuse(thread, format!("the language `{}` has no snapshots", self.id()));
        self.run(thread, source)
    }

    /// Reads what a paused program has saved, and runs it to its end.
    fn resume(&self, thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
        Err(snapshot.reject(format_args!("the language `{}` has no snapshots", self.id())))
    }

    /// An object whose members are the language's global names, if it has such a thing.
    fn globals(&self, thread: &Thread) -> Result<Option<Value>, Unwind> {
        Ok(None)
    }

    /// Does the work that guests have put off, such as reactions to promises. It is called, if the
    /// context has used the language, whenever control is about to return to the embedder.
    fn run_jobs(&self, thread: &Thread) -> Result<(), Unwind> {
        Ok(())
    }

    /// Forgets the work that guests have put off during a call that was stopped, as by a limit.
    fn discard_jobs(&self, thread: &Thread) {}

    /// Called when a context that has used the language ends, while its heap is still whole.
    fn dispose(&self, thread: &Thread) {}
}

/// A [`Language`], as the engine sees it.
#[doc(hidden)]
pub struct Checked<L>(pub L);

fn serve<R>(thread: &raw::Thread, code: impl FnOnce(&Thread) -> R) -> R {
    Thread::serve(thread, Claim::ANYTHING, code)
}

// SAFETY: the language gets nothing but this crate's wrappers, which keep the rules for it.
unsafe impl<L: Language> raw::Language for Checked<L> {
    fn id(&self) -> &str {
        self.0.id()
    }

    fn extensions(&self) -> &[&str] {
        self.0.extensions()
    }

    fn recognises(&self, content: &[u8]) -> bool {
        self.0.recognises(content)
    }

    fn eval(&self, thread: &raw::Thread, source: &Source) -> Result<raw::Value, Unwind> {
        Thread::serve_values(thread, &[], |thread, _| self.0.eval(thread, source))
    }

    fn run(&self, thread: &raw::Thread, source: &Source) -> Result<i32, Unwind> {
        serve(thread, |thread| self.0.run(thread, source))
    }

    fn run_pausable(&self, thread: &raw::Thread, source: &Source) -> Result<i32, Unwind> {
        serve(thread, |thread| self.0.run_pausable(thread, source))
    }

    fn resume(&self, thread: &raw::Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
        serve(thread, |thread| self.0.resume(thread, snapshot))
    }

    fn globals(&self, thread: &raw::Thread) -> Result<Option<raw::Value>, Unwind> {
        serve(thread, |thread| Ok(self.0.globals(thread)?.map(|value| thread.admit(&value))))
    }

    fn run_jobs(&self, thread: &raw::Thread) -> Result<(), Unwind> {
        serve(thread, |thread| self.0.run_jobs(thread))
    }

    fn discard_jobs(&self, thread: &raw::Thread) {
        serve(thread, |thread| self.0.discard_jobs(thread));
    }

    fn dispose(&self, thread: &raw::Thread) {
        serve(thread, |thread| self.0.dispose(thread));
    }
}
