//! SimpliC: a small C with nested functions. `docs/simplic.md` defines it.
//!
//! Text is parsed to `syntax`, checked into a `program`, and lowered to trees. Like any outside
//! language, it uses nothing but `perigord-engine`.

mod checker;
mod exports;
mod input;
mod lexer;
mod lower;
mod parser;
mod program;
mod scopes;
mod syntax;

use perigord_engine::interop::{self, FailureKind};
use perigord_engine::{FaultKind, Language, Source, Thread, Unwind, Value, with_deep_stack};

use crate::exports::Library;
use crate::program::TOP_LEVEL;

/// The SimpliC language, for `.simplic` files.
#[derive(Clone, Copy, Debug, Default)]
pub struct SimpliC;

impl Language for SimpliC {
    fn id(&self) -> &str {
        "simplic"
    }

    fn extensions(&self) -> &[&str] {
        &["simplic"]
    }

    /// Initialises the global variables, and gives an object of the top-level functions.
    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind> {
        let text = source.text(thread)?;
        let (initialise, library) = with_deep_stack(|| {
            let syntax = parser::parse(text).map_err(|error| source.reject(thread, [error]))?;
            let program =
                checker::check(&syntax).map_err(|errors| source.reject(thread, errors))?;
            let functions = lower::lower(thread, source, &program)
                .map_err(|misuse| thread.fault(FaultKind::Misuse, misuse.to_string()))?;
            Ok((functions[TOP_LEVEL].clone(), Library::of(thread, source, &program, &functions)))
        })?;
        thread.call(&initialise, &[])?;
        Ok(library.into())
    }

    fn run(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        let library = self.eval(thread, source)?;
        if !interop::has_member(thread, library, "main")? {
            let message = format!("{} has no `main` function to run", source.name());
            return Err(interop::fail(thread, FailureKind::Load, message));
        }
        Ok(interop::invoke_member(thread, library, "main", &[])?.as_int().unwrap_or(0))
    }
}
