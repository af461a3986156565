//! Requests for a pause, from any thread, and how a guest's thread answers them.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::{fmt, mem};

use parking_lot::Mutex;
use perigord_native::pipe::without_write_signals;

use super::stopped::{FrameView, Stopped};
use super::{Movable, Obstacle};
use crate::{Interrupter, Thread, Unwind, trace_fields};

/// Why a program was not paused. Unless it has ended, it runs on.
#[derive(Debug)]
#[non_exhaustive]
pub enum PauseError {
    /// It holds something that cannot move, which this names.
    Refused(String),
    /// It ended first.
    Ended,
    /// The snapshot could not be written.
    Io(io::Error),
}

impl fmt::Display for PauseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PauseError::Refused(cause) => write!(f, "cannot pause: {cause}"),
            PauseError::Ended => write!(f, "cannot pause: the program has ended"),
            PauseError::Io(error) => write!(f, "cannot pause: {error}"),
        }
    }
}

impl std::error::Error for PauseError {}

/// A program that has stopped for a pause.
pub struct Snapshot<'a> {
    pub(crate) thread: &'a Thread,
    pub(crate) stopped: &'a dyn Stopped,
}

impl Snapshot<'_> {
    /// Writes all of it. That of bitcode goes straight from the program's memory.
    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        self.stopped.write(self.thread, &Pausing::of(self.thread).language.borrow(), &mut out)
    }

    /// Innermost first.
    #[doc(hidden)]
    pub fn frames(&self) -> Vec<FrameView> {
        self.stopped.frames(self.thread)
    }
}

/// A main program that is running.
#[derive(Clone)]
pub(crate) enum Program {
    Movable(Rc<dyn Movable>),
    /// Says whether the Rust code on the stack can be given up.
    Dynamic(Rc<dyn Fn(&Thread) -> bool>),
}

type Keep = Box<dyn FnOnce(&Snapshot) -> io::Result<()> + Send>;

struct Request {
    polls_to_skip: u64,
    keep: Keep,
    answer: Box<dyn FnOnce(Result<(), PauseError>) + Send>,
}

#[derive(Default)]
struct Queue {
    requests: VecDeque<Request>,
    stage: Stage,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    /// Nobody has asked for a [`Pauser`].
    #[default]
    Unwanted,
    Awaited,
    Running,
    Ended,
}

/// Pauses a context's program from any thread.
#[derive(Clone)]
pub struct Pauser {
    queue: Arc<Mutex<Queue>>,
    interrupter: Interrupter,
}

impl Pauser {
    pub(crate) fn of(thread: &Thread) -> Pauser {
        let queue = Pausing::of(thread).queue.clone();
        let mut locked = queue.lock();
        if locked.stage != Stage::Running {
            locked.stage = Stage::Awaited;
        }
        drop(locked);
        Pauser { queue, interrupter: thread.interrupter() }
    }

    /// Waits until the program has paused, and gives its snapshot. If it has not started yet, this
    /// waits for that too, so call it from another thread than the context's.
    pub fn pause(&self) -> Result<Vec<u8>, PauseError> {
        let (sender, receiver) = mpsc::channel();
        self.pause_with(move |snapshot| {
            let mut bytes = Vec::new();
            snapshot.write_to(&mut bytes)?;
            sender.send(bytes).map_err(io::Error::other)
        })?;
        receiver.recv().map_err(|_| PauseError::Ended)
    }

    /// Like [`pause`](Self::pause), but has `keep` store the snapshot, on the program's thread.
    /// If that fails, the program runs on.
    pub fn pause_with(
        &self,
        keep: impl FnOnce(&Snapshot) -> io::Result<()> + Send + 'static,
    ) -> Result<(), PauseError> {
        let (sender, receiver) = mpsc::channel();
        self.request(0, keep, move |outcome| _ = sender.send(outcome));
        receiver.recv().unwrap_or(Err(PauseError::Ended))
    }

    /// Asks without waiting, for a pause after this many more polls.
    #[doc(hidden)]
    pub fn request(
        &self,
        polls_to_skip: u64,
        keep: impl FnOnce(&Snapshot) -> io::Result<()> + Send + 'static,
        answer: impl FnOnce(Result<(), PauseError>) + Send + 'static,
    ) {
        let mut queue = self.queue.lock();
        if queue.stage == Stage::Ended {
            drop(queue);
            return answer(Err(PauseError::Ended));
        }
        let request = Request { polls_to_skip, keep: Box::new(keep), answer: Box::new(answer) };
        queue.requests.push_back(request);
        if queue.stage == Stage::Running && queue.requests.len() == 1 {
            self.interrupter.request(attend);
        }
    }
}

/// A thread's side of its pausers.
#[derive(Default)]
pub(crate) struct Pausing {
    queue: Arc<Mutex<Queue>>,
    pub language: RefCell<String>,
    /// Writes out what the program has printed.
    flush: Cell<Option<fn(&Thread)>>,
    refusal: RefCell<Option<String>>,
    /// Absent while the program is loading.
    pub program: RefCell<Option<Program>>,
    /// Whether the poll that is being served is that of an event loop which is waiting.
    is_at_rest: Cell<bool>,
}

trace_fields!(Pausing, []);

impl Pausing {
    pub fn of(thread: &Thread) -> &Pausing {
        thread.state()
    }

    pub fn is_wanted(&self) -> bool {
        self.queue.lock().stage != Stage::Unwanted
    }

    pub fn is_running(&self) -> bool {
        self.queue.lock().stage == Stage::Running
    }

    /// A poll at which a dynamic program can pause, though it has no frames.
    pub fn poll_at_rest(thread: &Thread) -> Result<(), Unwind> {
        let flag = &Pausing::of(thread).is_at_rest;
        flag.set(true);
        (thread.poll(), flag.set(false)).0
    }

    pub fn refuse(&self, cause: String) {
        self.refusal.replace(Some(cause));
    }

    /// Hands a snapshot to the oldest request. Gives whether it was kept.
    pub fn deliver(&self, snapshot: &Snapshot) -> bool {
        self.flush.get().inspect(|flush| flush(snapshot.thread));
        let Some(Request { keep, answer, .. }) = self.next(snapshot.thread) else { return false };
        let outcome = keep(snapshot)
            .map_err(|error| error.downcast::<PauseError>().unwrap_or_else(PauseError::Io));
        let is_kept = outcome.is_ok();
        answer(outcome);
        is_kept
    }

    fn next(&self, thread: &Thread) -> Option<Request> {
        let mut queue = self.queue.lock();
        if queue.requests.len() > 1 {
            thread.interrupter().request(attend);
        }
        queue.requests.pop_front()
    }

    /// Runs a main program. One that another has started cannot be paused on its own.
    pub fn oversee(
        &self,
        thread: &Thread,
        language: &str,
        flush: fn(&Thread),
        run: impl FnOnce(bool) -> Result<i32, Unwind>,
    ) -> Result<i32, Unwind> {
        let mut queue = self.queue.lock();
        if matches!(queue.stage, Stage::Unwanted | Stage::Running) {
            drop(queue);
            return run(false);
        }
        queue.stage = Stage::Running;
        if !queue.requests.is_empty() {
            thread.interrupter().request(attend);
        }
        drop(queue);
        self.language.replace(language.into());
        self.flush.set(Some(flush));
        let outcome = thread.catching_panics(|| run(true));
        self.end();
        outcome
    }

    fn end(&self) {
        let ended = Queue { requests: VecDeque::new(), stage: Stage::Ended };
        let unanswered = mem::replace(&mut *self.queue.lock(), ended).requests;
        unanswered.into_iter().for_each(|request| (request.answer)(Err(PauseError::Ended)));
        self.refusal.take();
        self.program.take();
    }
}

impl Drop for Pausing {
    fn drop(&mut self) {
        self.end();
    }
}

/// Whether a pause is to come after a certain number of polls.
pub(crate) fn counts_polls(thread: &Thread) -> bool {
    let counts = |it: &Pausing| it.queue.lock().requests.iter().any(|it| it.polls_to_skip > 0);
    thread.existing_state().is_some_and(counts)
}

/// Runs at a poll, and again at each one until the oldest request has been dealt with.
fn attend(thread: &Thread) -> Result<(), Unwind> {
    let pausing = Pausing::of(thread);
    let is_due = match pausing.queue.lock().requests.front_mut() {
        None => return Ok(()),
        Some(Request { polls_to_skip, .. }) => {
            mem::replace(polls_to_skip, polls_to_skip.saturating_sub(1)) == 0
        }
    };
    let obstacle = match (&*pausing.refusal.borrow(), &*pausing.program.borrow()) {
        (Some(cause), _) if is_due => Some(Obstacle::Lasting(cause.clone())),
        (None, Some(Program::Movable(program))) if is_due => program.obstacle(thread),
        (None, Some(Program::Dynamic(can_stop)))
            if is_due
                && can_stop(thread)
                && let Some(unwind) = thread.stop_frames(pausing.is_at_rest.get()) =>
        {
            return Err(unwind);
        }
        _ => Some(Obstacle::Passing),
    };
    match obstacle {
        None if thread.is_at_pause_point() => return Err(thread.pause()),
        Some(Obstacle::Lasting(cause)) => {
            if let Some(request) = pausing.next(thread) {
                without_write_signals(|| (request.answer)(Err(PauseError::Refused(cause))));
            }
        }
        _ => _ = thread.interrupter().request(attend),
    }
    Ok(())
}
