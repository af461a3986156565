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
    raw::language_methods!();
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
