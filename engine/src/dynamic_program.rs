//! Pausing a program of a dynamic language, whose frames hold values and have Rust code between them.
//!
//! The language [names its frames](crate::Builder::name_frames), and starts the program through [`run`].
//! Rust code that a pause unwinds [says](crate::Thread::give_up_native) what it had left to do.

use std::io::{self, Write};
use std::rc::Rc;

use perigord_interp::WaitingCalls;
use perigord_native::pipe::without_write_signals;

use crate::context::Context;
use crate::snapshot::requests::{Pausing, Program, Snapshot};
use crate::snapshot::stopped::{FrameView, Stopped, Variables};
use crate::snapshot::{PendingInput, Reader, Writer, refusal};
use crate::{Env, Termination, Thread, Unwind, Value, Waiting, WaitingFrame, interop};

type Outcome = Result<Value, Unwind>;

/// A running program, as its language sees it.
pub trait Dynamic {
    /// Asked at each poll while a pause is wanted: whether all the Rust code on the stack can be given up.
    fn can_stop(&self, thread: &Thread) -> bool;

    /// Does what Rust code had left to do, given the outcome of its call.
    fn finish_native(
        &self,
        thread: &Thread,
        name: &str,
        values: &[Value],
        outcome: Outcome,
    ) -> Outcome;

    /// The bytes of the calls and of all else that the program has, or else why it cannot be saved.
    fn save(&self, thread: &Thread, calls: &[Waiting]) -> Result<Vec<u8>, String>;

    /// The variables that a frame can still use, by their names in the source.
    fn variables(&self, thread: &Thread, frame: &WaitingFrame) -> Variables;
}

/// Runs `start`, which calls the program's outermost function. A pause ends it with
/// [`Termination::Paused`].
pub fn run(thread: &Thread, program: Rc<dyn Dynamic>, start: impl FnOnce() -> Outcome) -> Outcome {
    let pausing = Pausing::of(thread);
    let (asked, own_depth) = (program.clone(), depth(thread));
    let can_stop = move |thread: &Thread| asked.can_stop(thread) && depth(thread) == own_depth;
    let outer = pausing.program.replace(Some(Program::Dynamic(Rc::new(can_stop))));
    let mut outcome = start();
    while thread.is_stopping() {
        let calls = thread.take_stopped_calls().and_then(|calls| WaitingCalls::new(thread, calls));
        let Some(calls) = calls else {
            outcome = Err(thread.terminate(Termination::Fatal("a pause has lost a frame".into())));
            break;
        };
        let snapshot = Snapshot { thread, stopped: &Calls { program: &*program, calls: &calls } };
        outcome = match without_write_signals(|| pausing.deliver(&snapshot)) {
            true => Err(thread.terminate(Termination::Paused)),
            false => go_on(thread, &*program, calls),
        };
    }
    pausing.program.replace(outer);
    outcome
}

/// Whether the context's programs may be paused, so that their frames need names.
pub fn is_wanted(thread: &Thread) -> bool {
    thread.existing_state::<Pausing>().is_some_and(Pausing::is_wanted)
}

/// How many calls from the host are under way.
fn depth(thread: &Thread) -> u32 {
    Context::of(thread).map_or(0, |context| context.depth())
}

fn go_on(thread: &Thread, program: &dyn Dynamic, calls: WaitingCalls) -> Outcome {
    calls.run(thread, |name, values, outcome| program.finish_native(thread, name, values, outcome))
}

/// Reads a paused program, and runs it as [`run`] does. `load` is given what [`Dynamic::save`] gave.
pub fn resume(
    thread: &Thread,
    program: Rc<dyn Dynamic>,
    snapshot: &mut Reader,
    load: impl FnOnce(&[u8], &Reader) -> Result<Vec<Waiting>, Unwind>,
) -> Outcome {
    let Some(input) = snapshot.record::<Option<PendingInput>>()? else {
        let advice = "it holds a context, and no program. Give it to `Context::restore`";
        return Err(snapshot.reject(advice));
    };
    let calls = load(&snapshot.bytes()?, snapshot)?;
    let calls = WaitingCalls::new(thread, calls).ok_or_else(|| snapshot.damaged())?;
    Env::of(thread).restore_input(&input).map_err(|problem| snapshot.reject(problem))?;
    run(thread, program.clone(), || go_on(thread, &*program, calls))
}

/// Says what a context has that no snapshot of this language can hold.
fn check_alone(thread: &Thread, language: &str) -> Result<(), String> {
    if let Some(other) = Env::of(thread).used_languages().find(|it| it.id() != language) {
        Err(format!("it has used the language `{}` as well as `{language}`", other.id()))
    } else if interop::awaits_threads(thread) {
        Err("a promise is waiting for a future of the host's".into())
    } else {
        Ok(())
    }
}

fn write(
    out: &mut dyn Write,
    language: &str,
    input: Option<PendingInput>,
    bytes: &[u8],
) -> io::Result<()> {
    let mut writer = Writer::start(out, language)?;
    writer.record(&input)?;
    writer.bytes(bytes)?;
    writer.finish()
}

/// Writes a snapshot of a context in which nothing is running.
#[doc(hidden)]
pub fn save_idle(thread: &Thread, out: &mut dyn Write) -> io::Result<()> {
    let first = Env::of(thread).used_languages().next();
    let language = first.ok_or_else(|| refusal("nothing has run in it"))?;
    check_alone(thread, language.id()).map_err(refusal)?;
    write(out, language.id(), None, &language.save_context(thread).map_err(refusal)?)
}

/// Reads what [`save_idle`] has written.
#[doc(hidden)]
pub fn restore_idle(thread: &Thread, name: &str, input: &mut dyn io::Read) -> Result<(), Unwind> {
    let (mut reader, id) = Reader::start(thread, ("restore", name), input)?;
    // Each language's snapshot of a program starts with a longer part.
    if reader.bytes()? != [0] {
        return Err(reader.reject("it holds a paused program. Give it to `Context::resume`"));
    }
    let bytes = reader.bytes()?;
    Env::of(thread).language(thread, &id)?.restore_context(thread, &bytes, &reader)
}

struct Calls<'a> {
    program: &'a dyn Dynamic,
    calls: &'a WaitingCalls,
}

impl Stopped for Calls<'_> {
    fn write(&self, thread: &Thread, language: &str, out: &mut dyn Write) -> io::Result<()> {
        check_alone(thread, language).map_err(refusal)?;
        let bytes = self.calls.with(|calls| self.program.save(thread, calls)).map_err(refusal)?;
        write(out, language, Some(Env::of(thread).pending_input()), &bytes)
    }

    fn frames(&self, thread: &Thread) -> Vec<FrameView> {
        let view = |call: &Waiting| {
            let Waiting::Frame(frame) = call else { return None };
            let (function, location) = (frame.function().name().into(), frame.location()?);
            Some(FrameView { function, location, variables: self.program.variables(thread, frame) })
        };
        self.calls.with(|calls| calls.iter().rev().filter_map(view).collect())
    }
}
