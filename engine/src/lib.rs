#![doc = include_str!("guide.md")]

mod context;
mod diagnostic;
mod env;
mod error;
mod fields;
mod language;
mod limits;
pub mod snapshot;
mod source;
mod tiering;

pub use diagnostic::Diagnostic;
pub use env::{Env, Permission};
pub use fields::{Field, Instance, Item, Stored};
pub use language::{Language, with_deep_stack, with_stack_of};
pub use perigord_ast::*;
pub use perigord_heap::*;
pub use perigord_interop as interop;
pub use source::Source;

/// What hosts languages. Programs that embed Perigord use the `perigord` crate, which wraps this.
pub mod host {
    pub use crate::context::{Context, Engine, Settings, WeakContext};
    pub use crate::error::{Error, ErrorKind};
    pub use crate::limits::{Canceller, Limits};
    pub use crate::snapshot::requests::{PauseError, Pauser, Snapshot, resume_main, run_main};
    pub use crate::tiering::{Compiled, Compiler, Request, Stats, Tiering, TieringOptions, Unit};
}
