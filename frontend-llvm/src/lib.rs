//! LLVM bitcode as a language of Perigord: C, C++, Rust and Swift.
//!
//! Guests use real addresses and the system's real libraries, so bitcode is as trusted as a native
//! program. Each folder uses only those above it here:
//!
//! | Folder | Job |
//! |---|---|
//! | `native` | the boundary with machine code, and the only user of `perigord-native` |
//! | `processor` | what differs between x86-64 and aarch64 while bitcode runs |
//! | `basics` | what bitcode means by itself: shapes of values, prototypes, constants, names |
//! | `toolchain` | runs compilers, and caches what they make |
//! | `image` | linked modules in memory, and the instance that owns those of one context |
//! | `runtime` | what running code calls: exceptions, threads, signals, Swift's runtime |
//! | `portable` | the C library as portable bitcode sees it on any processor |
//! | `hosting` | an embedder's bitcode, whose exits are errors and which is unloaded |
//! | `cleanup` | runs Swift's `defer` blocks and releases for a script's exception |
//! | `lower` | turns a function into a tree, at its first call |
//! | `load` | reads and links files into an image, and starts it |
//! | `pausable` | a C library whose state can go into a snapshot |
//! | `bindings` | C, C++ and Swift as scripts see them |

mod basics;
mod bindings;
mod cleanup;
mod hosting;
mod image;
mod load;
mod lower;
mod native;
mod pausable;
mod portable;
mod processor;
mod runtime;
mod toolchain;

use perigord_bitcode::Format;
use perigord_engine::snapshot::{Reader, Variables};
use perigord_engine::{Language, Source, Thread, Unwind, Value};

use crate::image::instance;
use crate::load::program;
pub use crate::toolchain::{forgo_cache, include_folder};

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
        &toolchain::EXTENSIONS
    }

    fn source_options(&self) -> &[&str] {
        &program::OPTIONS
    }

    fn project_files(&self) -> &[&str] {
        &toolchain::PROJECT_FILES
    }

    fn recognises(&self, content: &[u8]) -> bool {
        Format::of(content).is_some()
    }

    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind> {
        bindings::install();
        program::load_library(thread, source).map(|image| bindings::library(thread, image))
    }

    fn load(&self, thread: &Thread, source: &Source, is_program: bool) -> Result<(), Unwind> {
        bindings::install();
        program::load(thread, source, is_program)
    }

    fn references(&self, thread: &Thread, value: Value) -> Option<Variables> {
        lower::references(thread, value)
    }

    fn global_variables(&self, thread: &Thread) -> Variables {
        pausable::global_variables(thread)
    }

    fn run_jobs(&self, thread: &Thread) -> Result<(), Unwind> {
        instance::finish_exit(thread)
    }

    fn dispose(&self, thread: &Thread) {
        bindings::end_context(thread);
        hosting::end(thread);
    }

    fn run(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        bindings::install();
        program::run(thread, source)
    }

    fn run_pausable(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        bindings::install();
        pausable::run(thread, source)
    }

    fn resume(&self, thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
        bindings::install();
        pausable::resume(thread, snapshot)
    }
}

/// Runs `body` with the guest thread that this native thread has entered last, if any.
#[inline]
#[allow(unsafe_code)]
fn with_current_thread<R>(body: impl FnOnce(Option<&Thread>) -> R) -> R {
    // SAFETY: this crate promises as much in implementing `Language`.
    unsafe { Thread::with_current(body) }
}
