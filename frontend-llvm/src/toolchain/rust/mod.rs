//! Builds a Rust crate so that scripts can use its public items.
//!
//! Rust's layouts and calling convention are not specified, so scripts call a *shim*: a crate with a C
//! function for each item that rustdoc lists.

mod api;
mod build;
mod items;
mod shim;
mod types;

pub(crate) use api::{Api, Declared, Function, Holder, Role, Target, Type};
pub(super) use build::{MANIFEST, build_file, build_package};
pub(crate) use shim::symbol;
