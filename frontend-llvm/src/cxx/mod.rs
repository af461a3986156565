//! What is particular to C++ in scripts: its exceptions, its library's types and its vtables.

mod exceptions;

pub(crate) use exceptions::throw_as_error;
