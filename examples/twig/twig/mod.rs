//! Twig: a tiny dynamically typed language.
#![forbid(unsafe_code)]

mod lower;
pub mod operations;
pub mod reader;

use perigord::language::prelude::*;

pub struct Twig;

impl Language for Twig {
    fn id(&self) -> &str {
        "twig"
    }

    fn extensions(&self) -> &[&str] {
        &["twig"]
    }

    fn eval(&self, thread: &Thread, source: &Source) -> Result<Value, Unwind> {
        let script = reader::read(source.text(thread)?)
            .and_then(|forms| lower::function(thread, source, "script", &[], &forms))
            .map_err(|error| source.reject(thread, [error]))?;
        thread.call(&script, &[])
    }
}
