//! Timers and immediates. The loop runs the timers that were due when it came to them, then the
//! immediates that were queued when it came to those, and so on.

use super::arguments;
use super::performance::elapsed;
use crate::builtins::support::this_data;
use crate::prelude::*;
use perigord_engine::Event;
use perigord_engine::interop::Inbox;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Schedule {
    Once,
    Repeating,
    Immediate,
}

/// When a timer is due, and a serial number.
type Turn = (Duration, u64);

struct Timer {
    id: u64,
    /// The callback, then its arguments.
    call: RootedVec,
    /// Zero for an immediate.
    delay: Duration,
    schedule: Schedule,
    /// Its place in the queue, while it has one.
    turn: Cell<Option<Turn>>,
    cleared: Cell<bool>,
    /// Whether it keeps the program running.
    referenced: Cell<bool>,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Those that are due by `now`. All with one `delay` run in a row.
    Timers { now: Duration, delay: Option<Duration> },
    /// Those up to this serial number.
    Immediates { last: u64 },
}

#[derive(Default)]
struct Queue {
    /// What is queued or running, by id.
    live: RefCell<FxHashMap<u64, Obj>>,
    /// The id at each turn, for each delay. Those of immediates come first.
    lists: RefCell<BTreeMap<(Duration, Turn), u64>>,
    /// The turns and delays of all but immediates.
    deadlines: RefCell<BTreeSet<(Turn, Duration)>>,
    /// How many that are queued keep the program running.
    referenced: Cell<usize>,
    phase: Cell<Option<Phase>>,
    serial: Cell<u64>,
    /// The last serial number from before the host's current call.
    kept: Cell<u64>,
}

heap_type!(Timer, "timer", [call]);
heap_type!(Queue, "timer queue");

/// What a queued timer takes in the two trees, whose nodes are half empty.
const QUEUED_BYTES: usize = 4 * size_of::<(Duration, Turn, u64)>();

impl Trace for Queue {
    fn trace(&self, tracer: &mut Tracer) {
        self.live.trace(tracer);
        tracer.external(self.lists.borrow().len() * QUEUED_BYTES);
    }
}

const ILLEGAL: NativeFn = |cx, _| cx.type_error("Illegal constructor");
const REF: Member = Member::method("ref", 0, |cx, args| set_referenced(cx, args, true));
const UNREF: Member = Member::method("unref", 0, |cx, args| set_referenced(cx, args, false));
const DISPOSE: Member = Member::method("", 0, |cx, args| close(cx, args).map(|_| Value::UNDEFINED))
    .under(&symbols::DISPOSE);
const HAS_REF: Member = Member::method("hasRef", 0, |cx, args| {
    let timer = this_data::<Timer>(cx, args)?;
    let is_over = timer.schedule == Schedule::Immediate && timer.turn.get().is_none();
    Ok((timer.referenced.get() && !is_over).into())
});

static TIMEOUT: Intrinsic = Intrinsic::class("Timeout", 0, &TIMEOUT_PROTOTYPE, ILLEGAL);
static IMMEDIATE: Intrinsic = Intrinsic::class("Immediate", 0, &IMMEDIATE_PROTOTYPE, ILLEGAL);

static TIMEOUT_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&TIMEOUT).with(&[
    REF,
    UNREF,
    HAS_REF,
    DISPOSE,
    Member::method("refresh", 0, |cx, args| {
        let timer = this_data::<Timer>(cx, args)?;
        queue(cx).insert(args.this.to_object(cx)?, &timer, elapsed(cx));
        Ok(args.this)
    }),
    Member::method("close", 0, close),
    Member::method("", 0, |cx, args| Ok(this_data::<Timer>(cx, args)?.id.into()))
        .under(&symbols::TO_PRIMITIVE),
]);

static IMMEDIATE_PROTOTYPE: Intrinsic =
    Intrinsic::prototype_of(&IMMEDIATE).with(&[REF, UNREF, HAS_REF, DISPOSE]);

fn set_referenced(cx: Cx, args: &Args, on: bool) -> Res {
    let timer = this_data::<Timer>(cx, args)?;
    if timer.referenced.replace(on) != on && timer.turn.get().is_some() {
        queue(cx).referenced.update(|count| if on { count + 1 } else { count - 1 });
    }
    Ok(args.this)
}

fn close(cx: Cx, args: &Args) -> Res {
    queue(cx).cancel(&*this_data::<Timer>(cx, args)?);
    Ok(args.this)
}

agent_state!(fn queue -> Queue, "timers");

root!("%Timeout%", TIMEOUT);
root!("%Immediate%", IMMEDIATE);
variants!(Schedule { Once, Repeating, Immediate });
saved!(Timer, "timer", { id, call, delay, schedule, turn, cleared, referenced });
saved!(Queue, "timer queue");

impl Field for Phase {
    fn save(&self, out: &mut Saver) -> Saving {
        match *self {
            Phase::Timers { now, delay } => (false, now, delay).save(out),
            Phase::Immediates { last } => (true, last).save(out),
        }
    }

    fn load(input: &mut Loader) -> Loading<Phase> {
        Ok(match input.take()? {
            false => Phase::Timers { now: input.take()?, delay: input.take()? },
            true => Phase::Immediates { last: input.take()? },
        })
    }
}

/// Each timer knows its own place in it.
impl Saved for Queue {
    fn write(&self, out: &mut Saver) -> Saving {
        let live = self.live.borrow();
        let timers = live.values().filter_map(|&object| Some((object, object.data::<Timer>()?)));
        (self.phase.get(), self.serial.get(), Vec::from_iter(timers)).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (phase, serial, timers): (_, _, Vec<(Obj, Gc<Timer>)>) = input.take()?;
        let queue = Queue { phase, serial, ..Queue::default() };
        for (object, timer) in timers {
            queue.live.borrow_mut().insert(timer.id, object);
            timer.turn.get().inspect(|&turn| queue.list(&timer, turn));
        }
        Ok(input.cx.alloc(queue).into())
    }
}

impl Queue {
    fn next_serial(&self) -> u64 {
        self.serial.update(|serial| serial + 1);
        self.serial.get()
    }

    /// The first and the last turn of those with this delay, with their ids.
    fn ends(&self, delay: Duration) -> Option<[(Turn, u64); 2]> {
        let lists = self.lists.borrow();
        let mut list = lists.range((delay, (Duration::ZERO, 0))..=(delay, (Duration::MAX, 0)));
        let first = list.next()?;
        Some([first, list.next_back().unwrap_or(first)].map(|(key, &id)| (key.1, id)))
    }

    fn remove(&self, timer: &Timer) {
        if let Some(turn) = timer.turn.take() {
            self.lists.borrow_mut().remove(&(timer.delay, turn));
            self.deadlines.borrow_mut().remove(&(turn, timer.delay));
            self.referenced.update(|count| count - usize::from(timer.referenced.get()));
        }
    }

    /// Queues a timer behind all that have its delay.
    fn insert(&self, object: Obj, timer: &Timer, start: Duration) {
        self.remove(timer);
        if timer.cleared.get() {
            return;
        }
        let latest = self.ends(timer.delay).map_or(Duration::ZERO, |[_, (turn, _)]| turn.0);
        let turn = (latest.max(start + timer.delay), self.next_serial());
        timer.turn.set(Some(turn));
        self.live.borrow_mut().insert(timer.id, object);
        self.list(timer, turn);
    }

    fn list(&self, timer: &Timer, turn: Turn) {
        self.lists.borrow_mut().insert((timer.delay, turn), timer.id);
        if timer.schedule != Schedule::Immediate {
            self.deadlines.borrow_mut().insert((turn, timer.delay));
        }
        self.referenced.update(|count| count + usize::from(timer.referenced.get()));
    }

    fn cancel(&self, timer: &Timer) {
        timer.cleared.set(true);
        self.remove(timer);
        self.live.borrow_mut().remove(&timer.id);
    }

    /// What is next in the current phase.
    fn ready(&self) -> Option<Obj> {
        let first = |delay| self.ends(delay).map(|[first, _]| first);
        let (_, id) = match self.phase.get()? {
            Phase::Immediates { last } => first(Duration::ZERO).filter(|(turn, _)| turn.1 <= last),
            Phase::Timers { now, delay } => {
                let earliest = self.deadlines.borrow().first().map(|it| it.1);
                [delay, earliest].into_iter().flatten().filter_map(first).find(|it| it.0.0 <= now)
            }
        }?;
        self.live.borrow().get(&id).copied()
    }
}

fn delay_of(cx: Cx, value: Value) -> Res<Duration> {
    let milliseconds = value.to_number(cx)?;
    if milliseconds > i32::MAX.into() {
        let number = Value::from(milliseconds).describe(cx);
        let message = format!(
            "{number} does not fit into a 32-bit signed integer.\nTimeout duration was set to 1."
        );
        super::process::warn(cx, "TimeoutOverflowWarning", &message);
        return Ok(SHORTEST);
    }
    Ok(Duration::from_millis(milliseconds as u64).max(SHORTEST))
}

/// `setTimeout`, `setInterval` and `setImmediate`.
pub(crate) fn set(cx: Cx, args: &Args, schedule: Schedule) -> Res {
    let mut call = cx.list();
    call.push(arguments::function(cx, args.at(0), "callback")?);
    let (delay, rest, prototype) = match schedule {
        Schedule::Immediate => (Duration::ZERO, args.from(1), &IMMEDIATE_PROTOTYPE),
        _ => (delay_of(cx, args.at(1))?, args.from(2), &TIMEOUT_PROTOTYPE),
    };
    call.extend_from_slice(rest);
    cx.heap().note_external(QUEUED_BYTES);
    let timer = cx.alloc(Timer {
        id: queue(cx).next_serial(),
        call,
        delay,
        schedule,
        turn: Cell::new(None),
        cleared: Cell::new(false),
        referenced: Cell::new(true),
    });
    let object = cx.object_of_kind(Kind::Data, Some(prototype.get(cx)), timer.into());
    queue(cx).insert(object, &timer, elapsed(cx));
    // A task that is waiting for the context may now have to wake sooner.
    Inbox::existing(cx.thread).inspect(|inbox| inbox.wake());
    Ok(object.into())
}

/// `clearTimeout` and `clearInterval`, which take a timer or its number; or `clearImmediate`.
pub(crate) fn clear<const IMMEDIATE: bool>(cx: Cx, args: &Args) -> Res {
    let by_number = || {
        let id =
            args.at(0).as_string().map_or_else(|| args.at(0).describe(cx), |id| id.to_string());
        queue(cx).live.borrow().get(&id.parse().ok()?)?.data::<Timer>()
    };
    let timer = args.at(0).data::<Timer>().or_else(by_number);
    if let Some(timer) = timer.filter(|it| (it.schedule == Schedule::Immediate) == IMMEDIATE) {
        queue(cx).cancel(&timer);
    }
    Ok(Value::UNDEFINED)
}

/// Sets where a main program's loop starts. An ES module runs just before the immediates. After a
/// script, node takes long enough for its shortest timers to be due.
pub(crate) fn begin(cx: Cx, is_module: bool) {
    let phase = Phase::Timers { now: elapsed(cx) + SHORTEST, delay: None };
    queue(cx).phase.set((!is_module).then_some(phase));
}

pub(crate) fn phase_goes_on(cx: Cx) -> bool {
    queue(cx).ready().is_some()
}

/// Notes that the timers so far are from calls that have ended well.
pub(crate) fn keep_all(cx: Cx) {
    let queue = queue(cx);
    queue.kept.set(queue.serial.get());
}

/// Cancels the timers that have been made since [`keep_all`].
pub(crate) fn discard_new(cx: Cx) {
    let queue = queue(cx);
    let timers: Vec<_> = queue.live.borrow().values().filter_map(|it| it.data::<Timer>()).collect();
    timers.iter().filter(|timer| timer.id > queue.kept.get()).for_each(|timer| queue.cancel(timer));
    queue.phase.set(None);
}

/// At the end of a context, tells of the timers that node would have waited for.
pub(crate) fn report_unfired(cx: Cx) {
    let count = queue(cx).referenced.get();
    if count > 0 {
        let warning = format!(
            "(perigord) Warning: a context ended while {count} of its timers had yet to run. \
             Timers run only while the host waits: see `Context::run_event_loop`.\n"
        );
        Env::of(cx.thread).write_err(warning.as_bytes());
    }
}

/// Runs the next timer, immediate or call from outside. If it may not wait for one, it says when that is due.
pub(crate) fn run_next(cx: Cx, may_wait: bool) -> Res<Event> {
    let (queue, started) = (queue(cx), cx.instant_of(Duration::ZERO));
    let serve_until = |until| {
        Env::of(cx.thread).wait_at_rest(cx.thread, if may_wait { until } else { Some(started) })
    };
    loop {
        let has_begun = match queue.phase.get() {
            Some(Phase::Timers { delay, .. }) => delay.is_some(),
            phase => phase.is_some(),
        };
        let is_alive = queue.referenced.get() > 0 || interop::awaits_threads(cx.thread);
        if let Some(object) = queue.ready().filter(|_| has_begun || is_alive) {
            return fire(cx, &queue, object).map(|_| Event::Ran);
        } else if !is_alive || queue.lists.borrow().is_empty() {
            queue.phase.set(None);
            return Ok(if serve_until((!is_alive).then_some(started))? {
                Event::Ran
            } else {
                Event::None
            });
        }
        queue.phase.set(Some(match queue.phase.get() {
            Some(Phase::Immediates { .. }) => {
                let earliest = queue.deadlines.borrow().first().map(|(turn, _)| turn.0);
                let due =
                    earliest.filter(|_| queue.ends(Duration::ZERO).is_none()).unwrap_or_default();
                if serve_until(Some(cx.instant_of(due)))? {
                    queue.phase.set(Some(Phase::Timers { now: elapsed(cx), delay: None }));
                    return Ok(Event::Ran);
                } else if elapsed(cx) < due {
                    return Ok(Event::Due(cx.instant_of(due)));
                }
                Phase::Timers { now: elapsed(cx), delay: None }
            }
            _ => Phase::Immediates { last: queue.serial.get() },
        }));
    }
}

fn fire(cx: Cx, queue: &Queue, object: Obj) -> Res {
    let timer = object.data::<Timer>().expect("only timers are queued");
    if let (Some(Phase::Timers { now, .. }), Some((due, _))) = (queue.phase.get(), timer.turn.get())
    {
        // A main program starts with those that are due within a millisecond.
        std::thread::sleep(due.saturating_sub(elapsed(cx)));
        queue.phase.set(Some(Phase::Timers { now, delay: Some(timer.delay) }));
    }
    let start = elapsed(cx);
    queue.remove(&timer);
    let result = timer.call[0].call_through(cx, object.into(), &timer.call[1..]);
    let result =
        sequel!(cx, result, "timer", [object, timer, start.as_secs_f64()], |cx, it, result| {
            let start = it[2].as_number().and_then(|it| Duration::try_from_secs_f64(it).ok());
            requeue(cx, cx.part(it[0])?, &*cx.part(it[1])?, start.unwrap_or_default());
            result
        });
    requeue(cx, object, &timer, start);
    result
}

/// After a timer's callback, which began at `start`.
fn requeue(cx: Cx, object: Obj, timer: &Timer, start: Duration) {
    let queue = queue(cx);
    if timer.schedule == Schedule::Repeating {
        queue.insert(object, timer, start);
    } else if timer.turn.get().is_none() {
        queue.live.borrow_mut().remove(&timer.id);
    }
}
