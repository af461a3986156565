//! Builds C and C++ so that scripts can use all that their headers declare.
//!
//! Debug info has only what is emitted. The rest is in an [`Outline`], from clang's syntax tree, and is
//! compiled on demand against a [`Prelude`].

mod database;
mod library;
mod marking;
mod outline;
mod prelude;
mod preprocessed;

pub(super) use database::{DATABASE, build_database};
pub(super) use library::{build_header, build_source};
pub(crate) use outline::{Entry, Function, Outline, What, scope_key};
pub(crate) use prelude::Prelude;

/// How the names that generated code defines start.
pub(crate) const GENERATED: &str = "__perigord_";
