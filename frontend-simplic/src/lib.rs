//! SimpliC: a small C with nested functions. `docs/simplic.md` defines it.
//!
//! Text is parsed to `syntax`, checked into a `program`, and lowered to trees. Like any outside
//! language, it uses nothing but `perigord-language`.
#![forbid(unsafe_code)]

mod checker;
mod exports;
mod input;
mod lexer;
mod lower;
mod parser;
mod pausing;
mod program;
mod scopes;
mod syntax;

use perigord_language::interop::{self, FailureKind};
use perigord_language::snapshot::Reader;
use perigord_language::{
    Buffer, FaultKind, Function, Gc, Language, Source, Thread, Unwind, Value, with_deep_stack,
};

use crate::exports::Library;
use crate::program::{Program, TOP_LEVEL};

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
        let (initialise, library) = compile(thread, source, false, |program, functions, _| {
            Ok((functions[TOP_LEVEL].clone(), Library::of(thread, source, program, &functions)))
        })?;
        thread.call(&initialise, &[])?;
        Ok(library.into())
    }

    fn run(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        let library = self.eval(thread, source)?;
        if !interop::has_member(thread, library.clone(), "main")? {
            let message = format!("{} has no `main` function to run", source.name());
            return Err(interop::fail(thread, FailureKind::Load, message));
        }
        Ok(interop::invoke_member(thread, library, "main", &[])?.as_int().unwrap_or(0))
    }

    fn run_pausable(&self, thread: &Thread, source: &Source) -> Result<i32, Unwind> {
        pausing::run(thread, source)?.map_or_else(|| self.run(thread, source), Ok)
    }

    fn resume(&self, thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
        pausing::resume(thread, snapshot)
    }
}

/// Hands `finish` the checked program, its functions, and the variables that they share.
fn compile<R>(
    thread: &Thread,
    source: &Source,
    is_pausable: bool,
    finish: impl FnOnce(&Program, Vec<Function>, Gc<Buffer<i32>>) -> Result<R, Unwind>,
) -> Result<R, Unwind> {
    let text = source.text(thread)?;
    with_deep_stack(|| {
        let syntax = parser::parse(text).map_err(|error| source.reject(thread, [error]))?;
        let program = checker::check(&syntax).map_err(|errors| source.reject(thread, errors))?;
        let shared = Buffer::new(thread.heap(), program.shared, 0);
        let functions = lower::lower(thread, source, &program, &shared, is_pausable)
            .map_err(|misuse| thread.fault(FaultKind::Misuse, misuse.to_string()))?;
        finish(&program, functions, shared)
    })
}
