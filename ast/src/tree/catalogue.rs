//! Functions whose machine code may come from an earlier process, and so run before they have a tree.

use std::any::Any;

/// Shared functions that have the same numbers, and the same trees, in each process.
pub trait Catalogue: Any + Send + Sync {
    /// [Starts](crate::tier::Record::start_compiled) a function in the code that was kept for it, if
    /// there is some.
    fn restore(&self, number: u32) -> bool;

    /// Builds a function's tree, from any thread and at any depth of the stack.
    fn build(&self, number: u32);
}
