//! Timers and immediates, which share one queue in order of when they are due.

use super::performance::elapsed;
use crate::builtins::OBJECT_PROTOTYPE;
use crate::builtins::collections::weak;
use crate::builtins::support::this_data;
use crate::prelude::*;
use perigord_engine::Env;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

/// A wait is cut into naps of this length, between which limits and cancellation are noticed.
const NAP: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::builtins) enum Schedule {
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
    delay: Duration,
    repeats: bool,
    /// Its place in the queue, while it has one.
    turn: Cell<Option<Turn>>,
    cleared: Cell<bool>,
    /// Whether it keeps the program running.
    referenced: Cell<bool>,
}

#[derive(Default)]
struct Queue {
    timers: RefCell<BTreeMap<Turn, Obj>>,
    serial: Cell<u64>,
}

heap_type!(Timer, "timer", [call]);
heap_type!(Queue, "timer queue");

impl Trace for Queue {
    fn trace(&self, tracer: &mut Tracer) {
        self.timers.borrow().values().for_each(|timer| timer.trace(tracer));
    }
}

static TIMEOUT: Intrinsic = Intrinsic::constructor(
    ("Timeout", 0, |cx, _| cx.type_error("Illegal constructor")),
    &TIMEOUT_PROTOTYPE,
    None,
    &[],
);

static TIMEOUT_PROTOTYPE: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        Member::intrinsic("constructor", &TIMEOUT),
        Member::method("ref", 0, |cx, args| change(cx, args, |timer| timer.referenced.set(true))),
        Member::method("unref", 0, |cx, args| {
            change(cx, args, |timer| timer.referenced.set(false))
        }),
        Member::method("hasRef", 0, |cx, args| {
            Ok(this_data::<Timer>(cx, args)?.referenced.get().into())
        }),
        Member::method("refresh", 0, |cx, args| {
            let object = args.this.to_object(cx)?;
            change(cx, args, |timer| enqueue(cx, object, timer))
        }),
        Member::method("close", 0, |cx, args| change(cx, args, |timer| cancel(cx, timer))),
        Member::method("", 0, |cx, args| Ok(this_data::<Timer>(cx, args)?.id.into()))
            .under(&symbols::TO_PRIMITIVE),
    ],
);

fn change(cx: Cx, args: &Args, action: impl FnOnce(&Timer)) -> Res {
    action(&*this_data::<Timer>(cx, args)?);
    Ok(args.this)
}

fn queue(cx: Cx) -> Gc<Queue> {
    static QUEUE: CacheId = CacheId::new();
    cx.cached_cell(&QUEUE, || cx.alloc(Queue::default()))
}

fn next_serial(cx: Cx) -> u64 {
    let queue = queue(cx);
    queue.serial.update(|serial| serial + 1);
    queue.serial.get()
}

fn dequeue(cx: Cx, timer: &Timer) {
    timer.turn.take().inspect(|turn| _ = queue(cx).timers.borrow_mut().remove(turn));
}

fn enqueue(cx: Cx, object: Obj, timer: &Timer) {
    dequeue(cx, timer);
    if !timer.cleared.get() {
        let turn = (elapsed(cx) + timer.delay, next_serial(cx));
        timer.turn.set(Some(turn));
        queue(cx).timers.borrow_mut().insert(turn, object);
    }
}

fn cancel(cx: Cx, timer: &Timer) {
    timer.cleared.set(true);
    dequeue(cx, timer);
}

/// `setTimeout`, `setInterval` and `setImmediate`.
pub(in crate::builtins) fn set(cx: Cx, args: &Args, schedule: Schedule) -> Res {
    let mut call = cx.list();
    call.push(super::callback(cx, args.at(0))?);
    call.extend_from_slice(args.from(if schedule == Schedule::Immediate { 1 } else { 2 }));
    let milliseconds = match schedule {
        Schedule::Immediate => 0,
        _ => i32::try_from(args.at(1).to_integer(cx)? as i64).unwrap_or(1).max(1),
    };
    let timer = cx.alloc(Timer {
        id: next_serial(cx),
        call,
        delay: Duration::from_millis(milliseconds as u64),
        repeats: schedule == Schedule::Repeating,
        turn: Cell::new(None),
        cleared: Cell::new(false),
        referenced: Cell::new(true),
    });
    let object = cx.object_of_kind(Kind::Data, Some(TIMEOUT_PROTOTYPE.get(cx)), timer.into());
    enqueue(cx, object, &timer);
    Ok(object.into())
}

/// `clearTimeout` and its twins, which take a timer or its number.
pub(in crate::builtins) fn clear(cx: Cx, args: &Args) -> Res {
    let by_number = || {
        let (id, queue) = (args.at(0).as_number()?, queue(cx));
        let timers = queue.timers.borrow();
        timers.values().filter_map(|it| it.data::<Timer>()).find(|timer| timer.id as f64 == id)
    };
    args.at(0).data::<Timer>().or_else(by_number).inspect(|timer| cancel(cx, timer));
    Ok(Value::UNDEFINED)
}

/// Waits for the next timer and runs it. False if there is nothing to wait for.
pub(crate) fn run_next_timer(cx: Cx) -> Res<bool> {
    if weak::end_task(cx) {
        return Ok(true);
    }
    let queue = queue(cx);
    let next = {
        let timers = queue.timers.borrow();
        let is_awaited =
            timers.values().any(|it| it.data::<Timer>().is_some_and(|it| it.referenced.get()));
        timers.first_key_value().filter(|_| is_awaited).map(|(turn, &object)| (turn.0, object))
    };
    let Some((due, object)) = next else { return Ok(false) };
    while let Some(wait) = due.checked_sub(elapsed(cx)) {
        Env::of(cx.thread).flush();
        std::thread::sleep(wait.min(NAP));
        cx.poll()?;
    }
    let Some(timer) = object.data::<Timer>() else { return Ok(false) };
    if timer.repeats {
        enqueue(cx, object, &timer)
    } else {
        dequeue(cx, &timer)
    }
    timer.call[0].call(cx, object.into(), &timer.call[1..]).map(|_| true)
}
