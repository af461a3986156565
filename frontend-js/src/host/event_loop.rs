//! Runs what scripts have put off, in node's order, and ends a main program as node does.

use super::globals::ticks::ticks;
use super::globals::{process, timers};
use super::inspect::inspect;
use super::uncaught::report_uncaught;
use crate::builtins::collections::weak::{self, end_task};
use crate::builtins::promise::{
    forget_rejections, is_promise, promise_state, promise_then, rejection_count,
    take_unhandled_rejection,
};
use crate::objects::agent::Job;
use crate::prelude::*;
use perigord_engine::Event;

/// Node's exit statuses.
const UNCAUGHT: i32 = 1;
const HANDLER_FAILED: i32 = 7;
const NEVER_SETTLED: i32 = 13;

const NEVER_SETTLED_TEXT: &str =
    "A top-level await never settled: nothing is left that could settle it";

/// How many jobs or ticks an idle queue keeps room for.
const KEPT_CAPACITY: usize = 1024;

/// Where the loop goes on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Ticks,
    Jobs,
    /// A timer has thrown, and its ticks wait for the next one that is due.
    Timers,
}

#[derive(Default)]
struct State {
    stage: Cell<Stage>,

    /// The `import()`s that have a file to read, which under node takes longer than any job.
    loads: RefCell<VecDeque<Job>>,
    /// Whether what is being thrown has come out of a promise.
    from_promise: Cell<bool>,
    /// Whether `beforeExit` has been emitted, and no timer has run since.
    is_ending: Cell<bool>,
}

heap_type!(State, "event loop", [loads]);
agent_state!(fn state -> State, "event loop");
variants!(Stage { Ticks, Jobs, Timers });
saved!(State, "event loop", { stage, loads, from_promise, is_ending });

pub(crate) fn enqueue_load(cx: Cx, job: Job) {
    state(cx).loads.borrow_mut().push_back(job);
}

/// Notes that an ES module is about to run. Under node that is itself a promise job.
pub(crate) fn enter_module(cx: Cx) {
    state(cx).stage.set(Stage::Jobs);
}

fn run_promise_jobs(cx: Cx) -> Res<()> {
    let next = || cx.agent.jobs.borrow_mut().pop_front();
    while let Some((function, arguments)) = next() {
        function.call_through(cx, Value::UNDEFINED, &arguments)?;
    }
    Ok(())
}

/// Runs all that waits for no timer. After an exception or a pause it can be called to go on.
fn run_microtasks(cx: Cx) -> Res<()> {
    let (state, ticks) = (state(cx), ticks(cx));
    let next_tick = || ticks.0.borrow_mut().pop_front();
    let next_load = || state.loads.borrow_mut().pop_front();
    loop {
        if state.stage.get() != Stage::Jobs {
            while let Some(call) = next_tick() {
                call[0].call_through(cx, Value::UNDEFINED, &call[1..])?;
            }
        }
        state.stage.set(Stage::Jobs);
        run_promise_jobs(cx)?;
        state.stage.set(Stage::Ticks);
        if !ticks.0.borrow().is_empty() || report_rejections(cx)? {
            continue;
        } else if let Some((function, arguments)) = next_load() {
            enter_module(cx);
            function.call_through(cx, Value::UNDEFINED, &arguments)?;
        } else if !end_task(cx) {
            // What a burst has left empty would count as live for good.
            cx.agent.jobs.borrow_mut().shrink_to(KEPT_CAPACITY);
            ticks.0.borrow_mut().shrink_to(KEPT_CAPACITY);
            return Ok(());
        }
    }
}

/// Tells the listeners of the rejections that nothing has handled, or else throws the first.
fn report_rejections(cx: Cx) -> Res<bool> {
    let count = rejection_count(cx);
    for _ in 0..count {
        let Some((promise, reason)) = take_unhandled_rejection(cx) else { continue };
        if Env::of(cx.thread).option("js.unhandled-rejections") == Some("none")
            || process::emit(cx, "unhandledRejection", &[reason, promise.into()])?
        {
            continue;
        }
        state(cx).from_promise.set(true);
        let has_stack = match reason.unpack() {
            Type::Object(object) => object.has_own(cx, &names::STACK)?,
            Type::Foreign => true,
            _ => false,
        };
        if has_stack {
            return cx.throw(reason);
        }
        let shown = inspect(cx, reason)?;
        let message = format!("A promise was rejected with {shown}, and nothing handled that");
        let error = cx.error(ErrorKind::Error, &message);
        error.put(cx, &names::NAME, cx.string("UnhandledPromiseRejection"), Flags::HIDDEN);
        error.put(cx, "code", cx.string("ERR_UNHANDLED_REJECTION"), Flags::ALL);
        return cx.throw(error.into());
    }
    Ok(count > 0)
}

/// Runs the microtasks and then one timer. False if there was none left to run.
fn turn(cx: Cx) -> Res<bool> {
    let state = state(cx);
    if state.stage.get() != Stage::Timers || !timers::phase_goes_on(cx) {
        run_microtasks(cx)?;
    }
    Ok(run_timer(cx, true)? == Event::Ran)
}

pub(crate) fn run_timer(cx: Cx, may_wait: bool) -> Res<Event> {
    state(cx).stage.set(Stage::Timers);
    let ran = timers::run_next(cx, may_wait);
    if ran.is_err() {
        state(cx).is_ending.set(false);
    }
    let ran = sequel!(cx, ran, "timer phase", [], |cx, _, ran| {
        ran.inspect(|_| state(cx).stage.set(Stage::Ticks))
    })?;
    state(cx).stage.set(Stage::Ticks);
    Ok(ran)
}

/// Runs every microtask before control returns to the host, even if some throw. The host gets the
/// first exception, and standard error shows the rest.
#[inline]
pub(crate) fn drain(cx: Cx) -> Res<()> {
    if cx.agent.has_chores.get() || !cx.agent.jobs.borrow().is_empty() {
        do_chores(cx)
    } else {
        Ok(())
    }
}

fn do_chores(cx: Cx) -> Res<()> {
    let (mut first, _opaque) = (None, cx.opaque());
    while let Err(unwind) = run_microtasks(cx) {
        let thrown = cx.catch(unwind)?;
        match first {
            None => first = Some(thrown),
            Some(_) => report_uncaught(cx, thrown)?,
        }
    }
    state(cx).from_promise.set(false);
    timers::keep_all(cx);
    cx.agent.has_chores.set(weak::is_in_use(cx));
    first.map_or(Ok(()), |thrown| cx.throw(thrown))
}

/// Forgets what has been put off since control last returned to the host.
pub(crate) fn discard(cx: Cx) {
    let state = state(cx);
    cx.agent.jobs.take();
    ticks(cx).0.take();
    state.loads.take();
    state.stage.take();
    state.from_promise.take();
    state.is_ending.take();
    forget_rejections(cx);
    timers::discard_new(cx);
    process::end_program(cx);
}

/// Runs the loop until a module's promise has settled.
pub(crate) fn finish(cx: Cx, promise: Obj) -> Res<()> {
    let ignore = cx.function("", 1, named!("ignore", |_, _| Ok(Value::UNDEFINED))).into();
    promise_then(cx, promise, ignore, ignore, None);
    enter_module(cx);
    loop {
        run_microtasks(cx)?;
        match promise_state(promise) {
            Some(outcome) => return outcome.map(drop).or_else(|reason| cx.throw(reason)),
            None if run_timer(cx, true)? == Event::Ran => {}
            None => return cx.throw_error(ErrorKind::Error, NEVER_SETTLED_TEXT),
        }
    }
}

/// Runs a main program to its end, and gives its exit status. `started` is what came of its first file: a
/// promise, if that is a module that awaits.
pub(crate) fn run_to_exit(cx: Cx, started: Res) -> Res {
    let started = sequel!(cx, started, "main program", [], |cx, _, it| run_to_exit(cx, it));
    let is_module = state(cx).stage.get() == Stage::Jobs;
    state(cx).from_promise.set(is_module && started.is_err());
    timers::begin(cx, is_module);
    let pending = started.as_ref().ok().copied().filter(|&it| is_module && is_promise(it));
    if let Some(promise) = pending.and_then(Value::as_object) {
        let rethrow = cx.function(
            "",
            1,
            named!("rethrow from main module", |cx, args| {
                state(cx).from_promise.set(true);
                cx.throw(args.at(0))
            }),
        );
        promise_then(cx, promise, Value::UNDEFINED, rethrow.into(), None);
    }
    run_loop(cx, &[pending.unwrap_or_default()], started)
}

/// Goes on after a task with this outcome. The operand is the main module's promise, if it has one.
fn run_loop(cx: Cx, it: &[Value], outcome: Res) -> Res {
    let mut outcome = outcome.and_then(|_| run_until_idle(cx));
    while let Err(unwind) = sequel!(cx, outcome, "event loop", [it[0]], run_loop) {
        state(cx).is_ending.set(false);
        if let Some(status) = offer(cx, cx.catch(unwind)?, true)? {
            return Ok(status.into());
        }
        outcome = run_until_idle(cx);
    }
    exit(cx, it[0].as_object()).map(Value::from)
}

fn exit(cx: Cx, pending: Option<Obj>) -> Res<i32> {
    let _opaque = cx.opaque();
    let is_stuck = pending.is_some_and(|promise| promise_state(promise).is_none());
    if let Err(unwind) = process::emit_exit(cx, 0).and_then(|_| run_promise_jobs(cx))
        && let Some(status) = offer(cx, cx.catch(unwind)?, false)?
    {
        return Ok(status);
    }
    match process::exit_code(cx)? {
        None if is_stuck => {
            fail(cx, cx.error(ErrorKind::Error, NEVER_SETTLED_TEXT).into(), NEVER_SETTLED)
        }
        status => Ok(status.unwrap_or(0)),
    }
}

fn run_until_idle(cx: Cx) -> Res<()> {
    let is_ending = &state(cx).is_ending;
    loop {
        while turn(cx)? {
            is_ending.set(false);
        }
        let code = || Ok([process::exit_code(cx)?.unwrap_or(0).into()]);
        if is_ending.replace(true) || !process::emit(cx, "beforeExit", &code()?)? {
            return Ok(());
        }
    }
}

/// Offers an uncaught exception to the listeners. Gives the exit status if none takes it.
fn offer(cx: Cx, thrown: Value, before_exit: bool) -> Res<Option<i32>> {
    let origin =
        if state(cx).from_promise.take() { "unhandledRejection" } else { "uncaughtException" };
    let arguments = [thrown, cx.string(origin)];
    let taken = process::emit(cx, "uncaughtExceptionMonitor", &arguments)
        .and_then(|_| process::emit(cx, "uncaughtException", &arguments));
    match taken {
        Ok(true) => return Ok(None),
        Ok(false) => {}
        Err(unwind) => return fail(cx, cx.catch(unwind)?, HANDLER_FAILED).map(Some),
    }
    if before_exit {
        process::set_exit_code(cx, UNCAUGHT.into())?;
        if let Err(unwind) = process::emit_exit(cx, UNCAUGHT) {
            report_uncaught(cx, cx.catch(unwind)?)?;
        }
    }
    fail(cx, thrown, process::exit_code(cx)?.unwrap_or(UNCAUGHT)).map(Some)
}

/// The command shows the error that ends a program as node does. Other hosts want it thrown.
fn fail(cx: Cx, thrown: Value, status: i32) -> Res<i32> {
    match Env::of(cx.thread).option("js.ReportUncaught") {
        Some("true") => report_uncaught(cx, thrown).map(|()| status),
        _ => cx.throw(thrown),
    }
}
