//! Pausing a main program into a snapshot, and resuming it.
//!
//! A language that can do so builds [pausable](crate::Builder::make_pausable) trees in
//! [`Language::run_pausable`](crate::Language::run_pausable), and starts them through [`run`]. The
//! engine takes the frames, and the language writes them and all else that the program has.

pub(crate) mod files;
pub(crate) mod format;
mod input;
pub(crate) mod requests;
pub(crate) mod stopped;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::rc::Rc;

use perigord_ast::tier::record;
use perigord_interp::Continuation;
use perigord_native::pipe::without_write_signals;

pub use self::files::OpenFile;
pub use self::format::{Reader, Writer};
pub use self::input::{NEW_INPUT_OPTION, PendingInput, StandardInput};
use self::requests::{PauseError, Pausing, Program, Snapshot};
use self::stopped::Frames;
pub use self::stopped::Variables;
use crate::{Function, PausedFrame, Termination, Thread, Unwind};

/// Why a program cannot be paused just now.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// It will pass, so the pause waits.
    Passing,
    /// The pause is refused for this cause, which reads on from "cannot pause:".
    Lasting(String),
}

/// A running program, as its language sees it.
#[allow(unused_variables)]
pub trait Movable {
    /// The function that was made pausable under this number.
    fn function(&self, number: u64) -> Option<Function>;

    /// Writes the frames and everything else that [`Language::resume`](crate::Language::resume)
    /// reads. It changes nothing that the program could notice, since a failure lets it run on.
    fn save(&self, thread: &Thread, frames: &[PausedFrame], out: &mut Writer) -> io::Result<()>;

    /// Gives a frame that does not fit its function's tree, as another release may have saved it,
    /// in a form that does.
    fn refit(&self, frame: &PausedFrame) -> Option<PausedFrame> {
        None
    }

    /// The variables of the frame with this index, by their names in the source, for an embedder to read.
    fn variables(&self, thread: &Thread, frames: &[PausedFrame], index: usize) -> Variables {
        Variables::new()
    }

    /// Asked at each poll while a pause is wanted, and so just before the frames are taken.
    fn obstacle(&self, thread: &Thread) -> Option<Obstacle> {
        None
    }

    /// Called just after the frames have been taken.
    fn stopped(&self, thread: &Thread) {}

    /// Called just before frames go on, in this process or another.
    fn going_on(&self, thread: &Thread) {}
}

/// Refuses every pause of the program that is running, for this cause.
pub fn refuse(thread: &Thread, cause: impl Into<String>) {
    Pausing::of(thread).refuse(cause.into());
}

/// The error with which [`Movable::save`] refuses a pause, before it has written anything.
pub fn refusal(cause: impl Into<String>) -> io::Error {
    io::Error::other(PauseError::Refused(cause.into()))
}

/// Runs `start`, which calls the program's outermost function and gives its first result. A pause
/// ends it with [`Termination::Paused`].
pub fn run(
    thread: &Thread,
    program: Rc<dyn Movable>,
    start: impl FnOnce() -> Result<u64, Unwind>,
) -> Result<u64, Unwind> {
    let pausing = Pausing::of(thread);
    let outer = pausing.program.replace(Some(Program::Movable(program.clone())));
    let mut outcome = start();
    while outcome.is_err()
        && let Some(frames) = thread.take_paused_frames()
    {
        program.stopped(thread);
        let snapshot =
            Snapshot { thread, stopped: &Frames { program: &*program, frames: &frames } };
        outcome = match without_write_signals(|| pausing.deliver(&snapshot)) {
            true => Err(thread.terminate(Termination::Paused)),
            false => match continuation(thread, &*program, &frames) {
                Ok(continuation) => go_on(thread, &*program, continuation),
                Err(problem) => Err(thread.terminate(Termination::Fatal(problem))),
            },
        };
    }
    pausing.program.replace(outer);
    outcome
}

/// As [`run`], for frames from a snapshot that has been read to its end.
pub fn resume(
    thread: &Thread,
    program: Rc<dyn Movable>,
    frames: Vec<PausedFrame>,
    snapshot: &Reader,
) -> Result<u64, Unwind> {
    let continuation =
        continuation(thread, &*program, &frames).map_err(|what| snapshot.mismatch(&what))?;
    drop(frames);
    run(thread, program.clone(), || go_on(thread, &*program, continuation))
}

fn continuation(
    thread: &Thread,
    program: &dyn Movable,
    frames: &[PausedFrame],
) -> Result<Continuation, String> {
    let mut functions = HashMap::new();
    for number in BTreeSet::from_iter(frames.iter().map(|frame| frame.function)) {
        let function = program.function(number).ok_or_else(|| format!("function {number}"))?;
        // One that cannot be built is reported as not fitting.
        if function.prepare_ahead(thread, 1).is_err() {
            thread.take_exception();
        }
        functions.insert(number, function);
    }
    if frames.is_empty() {
        return Err("the stack".into());
    }
    let function_of = |frame: &PausedFrame| functions[&frame.function].clone();
    let fit = |frames: &[_]| Continuation::new(frames.iter().map(|it| (it, function_of(it))));
    let refitted = |frame: &PausedFrame| {
        let fits =
            record(&function_of(frame)).tree().is_some_and(|it| it.place_of(frame).is_some());
        (!fits).then(|| program.refit(frame)).flatten().unwrap_or_else(|| frame.clone())
    };
    fit(frames)
        .or_else(|_| fit(&Vec::from_iter(frames.iter().map(refitted))))
        .map_err(|function| format!("a frame of `{}`", function.name()))
}

fn go_on(thread: &Thread, program: &dyn Movable, frames: Continuation) -> Result<u64, Unwind> {
    frames.run(thread, || program.going_on(thread))
}
