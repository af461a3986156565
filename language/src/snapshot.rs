//! Pausing a main program into a snapshot, and resuming it.
//!
//! A language that can do so builds [pausable](crate::Builder::make_pausable) trees in
//! [`Language::run_pausable`](crate::Language::run_pausable), and starts them through [`run`]. The
//! engine takes the frames, and the language writes them and all else that the program has.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use perigord_engine as raw;
pub use perigord_engine::snapshot::{Obstacle, PendingInput, Reader, Writer, refusal};

use crate::effects::Claim;
use crate::heap::Handles;
use crate::{Function, PausedFrame, Thread, Unwind, Value};

/// A running program, as its language sees it. None of these can run guest code.
#[allow(unused_variables)]
pub trait Movable {
    /// The function that was made pausable under this number.
    fn function(&self, number: u64) -> Option<Function>;

    /// Writes the frames and everything else that [`Language::resume`](crate::Language::resume)
    /// reads. It changes nothing that the program could notice, since a failure lets it run on.
    fn save(&self, thread: &Thread, frames: &[PausedFrame], out: &mut Writer) -> io::Result<()>;

    /// The variables of the frame with this index, by their names in the source, for an embedder to read.
    fn variables(
        &self,
        thread: &Thread,
        frames: &[PausedFrame],
        index: usize,
    ) -> Vec<(String, Value)> {
        Vec::new()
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

struct Checked {
    program: Rc<dyn Movable>,
    context: Rc<Handles>,
    /// Those that the engine has asked for, whose frames may yet run.
    functions: RefCell<Vec<Function>>,
}

const QUIET: Claim = Claim::quiet("a method of `Movable`");

impl Checked {
    fn new(thread: &Thread, program: Rc<dyn Movable>) -> Rc<Checked> {
        Rc::new(Checked {
            program,
            context: thread.handles().clone(),
            functions: RefCell::default(),
        })
    }
}

impl raw::snapshot::Movable for Checked {
    fn function(&self, number: u64) -> Option<raw::Function> {
        let function = self.program.function(number)?;
        let raw = function.in_context(&self.context).clone();
        self.functions.borrow_mut().push(function);
        Some(raw)
    }

    fn save(
        &self,
        thread: &raw::Thread,
        frames: &[PausedFrame],
        out: &mut Writer,
    ) -> io::Result<()> {
        Thread::serve(thread, QUIET, |thread| self.program.save(thread, frames, out))
    }

    fn variables(
        &self,
        thread: &raw::Thread,
        frames: &[PausedFrame],
        index: usize,
    ) -> raw::snapshot::Variables {
        let all = Thread::serve(thread, QUIET, |it| self.program.variables(it, frames, index));
        all.into_iter().map(|(name, value)| (name, self.context.admit(&value))).collect()
    }

    fn obstacle(&self, thread: &raw::Thread) -> Option<Obstacle> {
        Thread::serve(thread, QUIET, |thread| self.program.obstacle(thread))
    }

    fn stopped(&self, thread: &raw::Thread) {
        self.functions.take();
        Thread::serve(thread, QUIET, |thread| self.program.stopped(thread));
    }

    fn going_on(&self, thread: &raw::Thread) {
        Thread::serve(thread, QUIET, |thread| self.program.going_on(thread));
    }
}

/// Refuses every pause of the program that is running, for this cause.
pub fn refuse(thread: &Thread, cause: impl Into<String>) {
    raw::snapshot::refuse(&thread.0, cause);
}

/// Runs `start`, which calls the program's outermost function and gives its first result. A pause
/// ends it with [`Termination::Paused`](crate::Termination::Paused).
pub fn run(
    thread: &Thread,
    program: Rc<dyn Movable>,
    start: impl FnOnce() -> Result<u64, Unwind>,
) -> Result<u64, Unwind> {
    raw::snapshot::run(thread.for_guests(), Checked::new(thread, program), start)
}

/// As [`run`], for frames from a snapshot that has been read to its end.
pub fn resume(
    thread: &Thread,
    program: Rc<dyn Movable>,
    frames: Vec<PausedFrame>,
    snapshot: &Reader,
) -> Result<u64, Unwind> {
    raw::snapshot::resume(thread.for_guests(), Checked::new(thread, program), frames, snapshot)
}
