//! JavaScript (ES2023) on the shared tree.
//!
//! `syntax` parses a source and finds its scopes. `lower` turns one function into a tree when it is
//! first called, out of the operations in `ops` and the steps in `routines`. Beneath those are the
//! object model and `builtins`.

mod bignum;
mod builtins;
mod callers;
mod code;
mod convert;
mod coroutine;
mod errors;
mod event_loop;
mod foreign;
mod function;
mod intrinsic;
mod iterate;
mod key;
mod language;
mod lower;
mod modules;
mod object;
mod ops;
mod prelude;
mod primitive;
mod realm;
mod routines;
mod script;
mod stack;
mod syntax;

pub use language::JavaScript;

/// Runs `body` with the guest thread that this native thread has entered last, if any.
#[inline]
#[allow(unsafe_code)]
fn with_current_thread<R>(body: impl FnOnce(Option<&perigord_engine::Thread>) -> R) -> R {
    // SAFETY: this crate promises as much in implementing `Language`.
    unsafe { perigord_engine::Thread::with_current(body) }
}
