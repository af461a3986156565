//! What is particular to C++ in scripts: its exceptions, its library's types and its vtables.

mod build;
mod exceptions;
pub(crate) mod lifecycle;
pub(crate) mod scripted;
pub(crate) mod standard;

pub(crate) use build::compile_library;
pub(crate) use exceptions::throw_as_error;
