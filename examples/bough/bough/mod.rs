//! Bough: Twig's syntax and arithmetic, with closures, lists, records, exceptions and tail calls.
#![forbid(unsafe_code)]

mod lower;
mod objects;

use perigord::language::prelude::*;

use super::twig::{self, reader};

pub struct Bough;

impl Language for Bough {
    fn id(&self) -> &str {
        "bough"
    }

    fn extensions(&self) -> &[&str] {
        &["bough"]
    }

    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind> {
        interop::register::<objects::Closure>();
        interop::register::<objects::Pair>();
        interop::register::<objects::Record>();
        let script = reader::read(source.text(thread)?)
            .and_then(|forms| lower::script(thread, source, &forms))
            .map_err(|error| source.reject(thread, [error]))?;
        thread.call(&script, &[])
    }
}
