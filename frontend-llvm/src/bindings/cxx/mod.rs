//! What is particular to C++ in scripts: its exceptions, its library's types and its vtables.

mod exceptions;
pub(crate) mod lifecycle;
pub(crate) mod scripted;
pub(crate) mod standard;

pub(crate) use exceptions::throw_as_error;
