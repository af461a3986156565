//! JavaScript (ES2025) on the shared tree.
//!
//! Each layer imports only those before it.
//!
//! | Layer | Job |
//! |---|---|
//! | `syntax` | parses and checks a source, and finds its scopes |
//! | `objects` | values, objects, functions and errors, and the state of a realm |
//! | `ops` | the operations, with the cases that their inline caches attach |
//! | `lower` | turns a function into a tree when it is first called; `eval` |
//! | `builtins` | the standard library |
//! | `host` | the [`JavaScript`] language, modules, the event loop and node's library |
//!
//! A lower layer reaches an upper one only through the two tables in `objects::hooks`.

mod builtins;
mod host;
mod lower;
mod objects;
mod ops;
mod syntax;

pub use builtins::binary::SharedMemory;
pub use host::JavaScript;
use objects::prelude;

/// Runs `body` with the guest thread that this native thread has entered last, if any.
#[inline]
#[allow(unsafe_code)]
fn with_current_thread<R>(body: impl FnOnce(Option<&perigord_engine::Thread>) -> R) -> R {
    // SAFETY: this crate promises as much in implementing `Language`.
    unsafe { perigord_engine::Thread::with_current(body) }
}
