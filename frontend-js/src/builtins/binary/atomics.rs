//! `Atomics`.

use super::element::{decode, encode, is_big};
use super::shared::update;
use super::{SharedMemory, Typed, state_of};
use crate::builtins::support::{record, to_index};
use crate::prelude::*;
use perigord_engine::Alarm;
use perigord_engine::interop::Settler;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A wait is cut into naps of this length, between which limits and cancellation are noticed.
const NAP: Duration = Duration::from_millis(10);

pub(crate) static ATOMICS: Intrinsic = Intrinsic::plain(&[
    Member::method("load", 2, |cx, args| Place::of(cx, args)?.update(cx, |_| None)),
    Member::method("store", 3, store),
    Member::method("add", 3, |cx, args| modify(cx, args, u64::wrapping_add)),
    Member::method("sub", 3, |cx, args| modify(cx, args, u64::wrapping_sub)),
    Member::method("and", 3, |cx, args| modify(cx, args, |a, b| a & b)),
    Member::method("or", 3, |cx, args| modify(cx, args, |a, b| a | b)),
    Member::method("xor", 3, |cx, args| modify(cx, args, |a, b| a ^ b)),
    Member::method("exchange", 3, |cx, args| modify(cx, args, |_, new| new)),
    Member::method("compareExchange", 4, |cx, args| {
        let place = Place::of(cx, args)?;
        let (expected, new) = (place.bits(cx, args.at(2))?, place.bits(cx, args.at(3))?);
        place.update(cx, |old| (old == expected).then_some(new))
    }),
    Member::method("isLockFree", 1, |cx, args| {
        Ok([1.0, 2.0, 4.0, 8.0].contains(&args.at(0).to_integer(cx)?).into())
    }),
    Member::method("wait", 4, wait),
    Member::method("waitAsync", 4, wait_async),
    Member::method("notify", 3, notify),
    Member::tag("Atomics"),
]);

/// An element of a typed array of integers.
#[derive(Clone, Copy)]
struct Place(Typed, usize);

impl Place {
    fn of(cx: Cx, args: &Args) -> Res<Place> {
        use ElementType::*;
        let array = Typed::attached(cx, args.at(0))?;
        if matches!(array.element, Uint8Clamped | Float16 | Float32 | Float64) {
            return cx
                .type_error(format!("{} is not an integer typed array", args.at(0).describe(cx)));
        }
        Place(array, to_index(cx, args.at(1), "atomic access index")?).checked(cx)
    }

    /// One that can be waited for, with its memory if that is shared.
    fn waitable(cx: Cx, args: &Args, must_be_shared: bool) -> Res<(Place, Option<SharedMemory>)> {
        let array = Typed::attached(cx, args.at(0))?;
        let memory = state_of(array.buffer).shared.clone();
        if !matches!(array.element, ElementType::Int32 | ElementType::BigInt64)
            || must_be_shared && memory.is_none()
        {
            let name = args.at(0).describe(cx);
            return cx.type_error(format!("{name} is not a shared Int32Array or BigInt64Array"));
        }
        Ok((Place::of(cx, args)?, memory))
    }

    fn checked(self, cx: Cx) -> Res<Place> {
        if self.1 < self.0.length {
            Ok(self)
        } else {
            cx.range_error("Invalid atomic access index")
        }
    }

    fn bytes(self) -> Range<usize> {
        self.0.byte_range(self.1..self.1 + 1)
    }

    fn bits(self, cx: Cx, value: Value) -> Res<u64> {
        Ok(encode(cx, self.0.element, value)? & u64::MAX >> (64 - 8 * self.0.element.bytes()))
    }

    /// Gives the former value. Converting the arguments may have detached or resized the buffer.
    fn update(self, cx: Cx, change: impl Fn(u64) -> Option<u64>) -> Res {
        let now = Place(Typed::attached(cx, self.0.object.into())?, self.1).checked(cx)?;
        match update(&now.0.bytes[now.bytes()], change) {
            Some(former) => Ok(decode(cx, now.0.element, former)),
            None => cx.range_error("The native memory is not aligned for atomic access"),
        }
    }
}

fn modify(cx: Cx, args: &Args, operation: fn(u64, u64) -> u64) -> Res {
    let place = Place::of(cx, args)?;
    let operand = place.bits(cx, args.at(2))?;
    place.update(cx, |old| Some(operation(old, operand)))
}

fn store(cx: Cx, args: &Args) -> Res {
    let place = Place::of(cx, args)?;
    let value = match is_big(place.0.element) {
        true => args.at(2).to_bigint(cx)?.into(),
        false => Value::from(args.at(2).to_integer(cx)? + 0.0),
    };
    let bits = place.bits(cx, value)?;
    place.update(cx, |_| Some(bits)).map(|_| value)
}

/// The index of a byte, and a serial number.
type Ticket = (usize, u64);

#[derive(Default)]
pub(super) struct Waiters {
    queue: BTreeMap<Ticket, Waiter>,
    serial: u64,
}

enum Waiter {
    Blocked(std::thread::Thread),
    Promised(Settler, Option<Alarm>),
}

impl Waiter {
    fn wake(self, outcome: &'static str) {
        match self {
            Waiter::Blocked(thread) => thread.unpark(),
            Waiter::Promised(settler, _alarm) => {
                settler.settle(move |thread| Ok(Cx::of(thread).string(outcome)))
            }
        }
    }
}

struct Wait {
    place: Place,
    memory: SharedMemory,
    expected: u64,
    time: Option<Duration>,
}

impl Wait {
    fn of(cx: Cx, args: &Args) -> Res<Wait> {
        let (place, memory) = Place::waitable(cx, args, true)?;
        let expected = place.bits(cx, args.at(2))?;
        let milliseconds = Some(args.at(3).to_number(cx)?).filter(|it| !it.is_nan());
        let time = milliseconds.and_then(|it| Duration::try_from_secs_f64(it.max(0.0) / 1e3).ok());
        Ok(Wait { place, memory: memory.expect("it is shared"), expected, time })
    }

    fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.time?)
    }

    /// Joins the queue, or gives the outcome at once.
    fn begin(
        &self,
        waiter: impl FnOnce(Ticket) -> Res<Waiter>,
    ) -> Res<Result<Ticket, &'static str>> {
        let (mut waiters, bytes) = (self.memory.waiters(), self.place.bytes());
        if update(&self.place.0.bytes[bytes.clone()], |_| None) != Some(self.expected) {
            return Ok(Err("not-equal"));
        } else if self.time == Some(Duration::ZERO) {
            return Ok(Err("timed-out"));
        }
        waiters.serial += 1;
        let ticket = (bytes.start, waiters.serial);
        waiters.queue.insert(ticket, waiter(ticket)?);
        Ok(Ok(ticket))
    }
}

fn wait(cx: Cx, args: &Args) -> Res {
    let wait = Wait::of(cx, args)?;
    let ticket = match wait.begin(|_| Ok(Waiter::Blocked(std::thread::current())))? {
        Ok(ticket) => ticket,
        Err(outcome) => return Ok(cx.string(outcome)),
    };
    let deadline = wait.deadline();
    Env::of(cx.thread).flush();
    let mut polled = Ok(());
    while polled.is_ok() && wait.memory.waiters().queue.contains_key(&ticket) {
        match deadline.map_or(Some(NAP), |at| at.checked_duration_since(Instant::now())) {
            Some(rest) => std::thread::park_timeout(rest.min(NAP)),
            None => break,
        }
        polled = cx.safepoint();
    }
    let was_woken = wait.memory.waiters().queue.remove(&ticket).is_none();
    polled.map(|()| cx.string(if was_woken { "ok" } else { "timed-out" }))
}

fn wait_async(cx: Cx, args: &Args) -> Res {
    let (wait, mut value) = (Wait::of(cx, args)?, Value::UNDEFINED);
    let begun = wait.begin(|ticket| {
        let ((promise, settler), memory) = (interop::promise(cx.thread)?, wait.memory.clone());
        value = promise;
        let time_out = move || {
            let waiter = memory.waiters().queue.remove(&ticket);
            waiter.into_iter().for_each(|waiter| waiter.wake("timed-out"));
        };
        let alarm = wait.deadline().map(|at| Alarm::set(at, time_out)).transpose();
        let alarm = alarm.or_else(|error| cx.throw_error(ErrorKind::Error, error.to_string()))?;
        if alarm.is_none() {
            settler.let_program_end(cx.thread);
        }
        Ok(Waiter::Promised(settler, alarm))
    })?;
    let value = begun.map_or_else(|outcome| cx.string(outcome), |_| value);
    Ok(record(cx, &[("async", begun.is_ok().into()), ("value", value)]).into())
}

fn notify(cx: Cx, args: &Args) -> Res {
    let (place, memory) = Place::waitable(cx, args, false)?;
    let count =
        if args.at(2).is_undefined() { usize::MAX } else { args.at(2).to_integer(cx)? as usize };
    let Some(memory) = memory else { return Ok(0.into()) };
    let (mut waiters, at) = (memory.waiters(), place.bytes().start);
    let woken = waiters.queue.extract_if((at, 0)..=(at, u64::MAX), |_, _| true).take(count);
    Ok(woken.map(|(_, waiter)| waiter.wake("ok")).count().into())
}
