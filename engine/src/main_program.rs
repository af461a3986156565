//! Starts or resumes a context's main program, which is the one that a pause applies to.

use std::io::Read;

use crate::snapshot::Reader;
use crate::snapshot::requests::Pausing;
use crate::{Env, Language, Source, Thread, Unwind};

fn flush(thread: &Thread) {
    Env::of(thread).flush();
}

/// Runs a main program, so that it can be paused if the context has a [`Pauser`](crate::host::Pauser).
pub fn run_main(thread: &Thread, language: &dyn Language, source: &Source) -> Result<i32, Unwind> {
    Pausing::of(thread).oversee(thread, language.id(), flush, |is_pausable| match is_pausable {
        true => language.run_pausable(thread, source),
        false => language.run(thread, source),
    })
}

/// Reads a snapshot and runs its program to the end. `name` is for errors.
pub fn resume_main(thread: &Thread, name: &str, input: &mut dyn Read) -> Result<i32, Unwind> {
    let pausing = Pausing::of(thread);
    pausing.oversee(thread, "", flush, |is_outermost| {
        let (mut reader, id) = Reader::start(thread, ("resume", name), input)?;
        if !is_outermost && pausing.is_running() {
            return Err(reader.reject("the context is running another program"));
        }
        let language = Env::of(thread).language(thread, &id)?;
        pausing.language.replace(id);
        language.resume(thread, &mut reader)
    })
}
