//! LLVM bitcode as a language of Perigord: C, C++, Rust and Swift.
//!
//! Guests use real addresses and the system's real libraries, so bitcode is as trusted as a native
//! program. `load` links modules into an image, `lower` turns a function into a tree at its first
//! call, and `runtime` is what those trees call.

mod abi;
mod bindings;
mod cxx_build;
mod entry;
mod inspect;
mod load;
mod lower;
mod movable;
mod names;
mod positions;
mod program;
mod runtime;
mod shape;
mod sources;
mod substitutes;
mod swift;
mod tenant;

use perigord_bitcode::Format;
use perigord_engine::snapshot::Reader;
use perigord_engine::{Language, Source, Thread, Unwind, Value};

pub use bindings::c::polyglot::include_folder;

/// The language `llvm`: bitcode, files that embed it, and the sources that compile to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Llvm;

// SAFETY: the values that native code holds are rooted or traced, and builtins declare what they
// touch. The tests run with constant collection and failing guards.
#[allow(unsafe_code)]
unsafe impl Language for Llvm {
    fn id(&self) -> &str {
        "llvm"
    }

    fn extensions(&self) -> &[&str] {
        &sources::EXTENSIONS
    }

    fn recognises(&self, content: &[u8]) -> bool {
        Format::of(content).is_some()
    }

    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind> {
        program::load_library(thread, source).map(|image| bindings::model::library(thread, image))
    }

    fn run_jobs(&self, thread: &Thread) -> Result<(), Unwind> {
        tenant::finish_exit(thread)
    }

    fn dispose(&self, thread: &Thread) {
        bindings::model::end_context(thread);
        tenant::end(thread);
    }

    fn run(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        program::run(thread, source)
    }

    fn run_pausable(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        movable::run(thread, source)
    }

    fn resume(&self, thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
        movable::resume(thread, snapshot)
    }
}

/// Runs `body` with the guest thread that this native thread has entered last, if any.
#[inline]
#[allow(unsafe_code)]
fn with_current_thread<R>(body: impl FnOnce(Option<&Thread>) -> R) -> R {
    // SAFETY: this crate promises as much in implementing `Language`.
    unsafe { Thread::with_current(body) }
}
