//! Modules that the embedder supplies.

use crate::{Source, Thread, Unwind, Value};

/// What a module's name stands for.
pub enum Module {
    /// Code to run. Its name's extension may tell its language or format.
    Source(Source),
    /// An object whose members are the exports.
    Exports(Value),
}

/// A language asks this before it looks for a module itself.
pub trait ModuleLoader: Send {
    /// The name of the module that a specifier means in the importing source, if it is the embedder's.
    fn resolve(
        &self,
        thread: &Thread,
        specifier: &str,
        importer: &str,
    ) -> Result<Option<String>, Unwind>;

    /// The module with that name.
    fn load(&self, thread: &Thread, name: &str) -> Result<Module, Unwind>;
}
