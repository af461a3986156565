//! A main program that can be paused into a snapshot.
//!
//! All that it can point at lies in a `space` whose addresses are the same in every process.
//! `imports` decides what each native name means there: a function with no state, one of our own
//! whose state can be saved, or one whose first call pins the program to its process.

mod clocks;
mod cxx;
mod heap;
mod imports;
mod iostreams;
mod library;
mod plugins;
mod pointers;
mod running;
mod signals;
mod slabs;
mod space;
mod streams;

use std::path::Path;
use std::rc::Rc;

use perigord_engine::snapshot::{self, Reader};
use perigord_engine::{Env, Permission, Source, Thread, Unwind};

use self::imports::Imports;
pub(crate) use self::running::global_variables;
use self::running::{Current, Program, Running};
use self::space::Space;
use crate::load::{Inputs, Purpose, program};

/// A program that could never move is linked and run as any other.
pub(crate) fn run(thread: &Thread, source: &Source) -> Result<i32, Unwind> {
    let inputs = program::gather(thread, source, true)?;
    let obstacle = imports::obstacle(&inputs).or_else(|| imports::obstacle_to_starting(&inputs));
    let space = match obstacle.map_or_else(Space::claim, Err) {
        Ok(space) => space,
        Err(cause) => {
            snapshot::refuse(thread, cause);
            let image = program::link(thread, source, inputs, true)?;
            return program::start(thread, program::path_of(source), image);
        }
    };
    let running = Rc::new(link(thread, space, source.name(), inputs)?);
    let main = program::main_of(thread, running.image)?;
    let (constructors, destructors) = program::initialisers(running.image);
    let functions = constructors.iter().copied().chain([main]);
    let wants_environment = functions.map(program::parameter_count).any(|count| count > 2);
    let words = program::words(thread, program::path_of(source), Env::of(thread).arguments_os())?;
    let outcome = running.begin(thread, &words, wants_environment).and_then(|arguments| {
        destructors.into_iter().for_each(|destructor| library::at_exit(destructor, 0));
        program::call_constructors(thread, &constructors, &arguments)?;
        let start = || program::call(thread, main, &arguments).map(|status| status as u64);
        snapshot::run(thread, running.clone(), start)
    });
    running.end(thread, outcome)
}

pub(crate) fn resume(thread: &Thread, snapshot: &mut Reader) -> Result<i32, Unwind> {
    Env::of(thread).require(thread, Permission::NativeCode, "resume bitcode")?;
    let (program, inputs) = Program::read(snapshot)?;
    let space = imports::obstacle(&inputs).map_or_else(Space::claim, Err);
    let space = space.map_err(|cause| snapshot.reject(cause))?;
    let running = Rc::new(link(thread, space, &program.name, inputs)?);
    if running.image.layout_sum() != program.layout {
        return Err(snapshot.mismatch("the layout of its globals"));
    }
    let outcome = running
        .restore(thread, snapshot)
        .and_then(|frames| snapshot::resume(thread, running.clone(), frames, snapshot));
    running.end(thread, outcome)
}

fn link(thread: &Thread, space: Space, name: &str, inputs: Inputs) -> Result<Running, Unwind> {
    let imports = Imports::default();
    let image =
        program::link_after(thread, Path::new(name), inputs, Purpose::Pausable(&imports), &[])?;
    thread.state::<Current>().0.set(Some(image));
    Ok(Running::new(space, name, image, imports.finish(image)))
}
