//! A polyglot runtime that runs LLVM bitcode and JavaScript on one tiered JIT compiler.
//!
//! An [`Engine`] has languages and a compiler. Each [`Context`] made from it is a separate world,
//! whose objects Rust holds as [`Value`]s.
//!
//! ```
//! let context = perigord::Engine::new().context();
//! let library = context.eval("simplic", "int square(int n) { return n * n; }")?;
//! assert_eq!(library.invoke("square", (12,))?.to::<i32>()?, 144);
//! # Ok::<(), perigord::Error>(())
//! ```
//!
//! To add a language of your own, see [`language`].
//!
//! # Features
//!
//! All are on by default: the languages `js`, `llvm` and `simplic`; `intl` and `typescript`, for `js`; `jit`, without which every tree
//! is interpreted and Cranelift is not built; and `cli`, the `perigord` command.

mod buffers;
mod builder;
mod class;
#[cfg(feature = "cli")]
pub mod cli;
mod collections;
mod context;
mod convert;
mod engine;
mod function;
mod futures;
mod handles;
mod modules;
mod moving;
mod object;
mod output;
mod serde;
mod snapshots;
mod value;
mod waiting;

pub use buffers::{Element, TypedArray};
pub use builder::{Builtins, ContextBuilder};
pub use class::HostClass;
pub use context::Context;
pub use convert::{FromValue, IntoArguments, IntoValue};
pub use engine::{Engine, Options};
pub use function::{AsyncHostFunction, HostFunction, TypedFunction};
pub use modules::{Module, ModuleLoader, Modules};
pub use moving::{DetachError, Detached, Kept};
pub use object::HostObject;
pub use output::Captured;
pub use perigord_engine::cache::Cache;
pub use perigord_engine::host::{Canceller, Error, ErrorKind, PauseError, Pauser, Snapshot, Stats};
pub use perigord_engine::{Location, Permission, Source, StackFrame};
#[cfg(feature = "js")]
pub use perigord_frontend_js::SharedMemory;
pub use perigord_macros::{HostClass, methods};
pub use snapshots::{Frame, Inspector, Paused};
pub use value::Value;

pub use self::serde::Serde;

/// For the code that the macros write.
#[doc(hidden)]
pub mod support {
    pub use crate::class::{Methods, NoMethods, borrow, borrow_mut, unlisted};
    pub use crate::function::argument;
}

/// Everything that a language needs to run on Perigord, in safe Rust.
///
/// Start with the [`tutorial`](language::tutorial), which builds two small languages. The
/// [`guide`](language::guide) says which module serves which task, and has a short example of each.
/// A crate that is only a language can depend on `perigord-language`, which is the same API.
pub mod language {
    #[cfg(not(doctest))]
    #[doc(inline)]
    pub use perigord_language::guide;
    #[doc(hidden)]
    pub use perigord_language::*;
    #[doc(inline)]
    pub use perigord_language::{
        field, frontend, heap, heap_type, interop, operation, run, shaped_type, snapshot,
        trace_fields, tree, unchecked,
    };
    #[doc(inline)]
    pub use perigord_language_derive::TraceThroughPerigord as Trace;

    /// What nearly every language needs: `use perigord::language::prelude::*`.
    pub mod prelude {
        #[doc(inline)]
        pub use perigord_language::prelude::*;

        #[doc(no_inline)]
        pub use super::Trace;
    }

    #[doc = include_str!("../docs/writing-a-language.md")]
    #[cfg(all(doc, not(doctest)))]
    pub mod tutorial {}
}

#[cfg(doctest)]
#[doc = include_str!("../docs/tools.md")]
struct ToolsPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingGuide;

/// The result of anything that may run guest code.
pub type Result<T, E = Error> = std::result::Result<T, E>;
