//! Stops guests that take too much time, fuel or memory, or that the embedder cancels.
//!
//! A guest is stopped at a poll, or inside a builtin at a [checkpoint](perigord_heap::checkpoint).
//! Only a poll can collect, so only it can hold live data to the heap's limit. A checkpoint holds
//! all memory, garbage and scratch included, to the heap's higher ceiling.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use perigord_heap::checkpoint::{Demand, watched_by};

use crate::error::{Error, ErrorKind};
use crate::interop::Inbox;
use crate::{Alarm, Heap, Interrupter, Termination, Thread, Unwind, trace_fields};

/// Under a heap limit, guests get a quarter as much stack, but no less than a main thread has.
const MIN_STACK: usize = 8 << 20;
/// What later calls may add to a heap that a failed call has left over its limit.
const LEEWAY: usize = 64 << 10;

/// What guests may use. By default there are no limits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Limits {
    /// The time for each call from the embedder.
    pub time: Option<Duration>,
    /// The bytes of the heap that survive a collection.
    pub heap: Option<usize>,
    /// The bytes of stack.
    pub stack: Option<usize>,
    /// The calls and loop iterations, until the embedder gives more.
    pub fuel: Option<u64>,
}

/// Stops a context's guests from any thread.
#[derive(Clone)]
pub struct Canceller {
    interrupter: Interrupter,
    stops: Arc<Mutex<VecDeque<Stop>>>,
    /// For waking a context that is waiting.
    inbox: Option<Inbox>,
}

struct Stop {
    /// `None` if the alarm has rung, which may have been set for an earlier call.
    why: Option<Termination>,
    /// The call that it is meant for, or `None` for whichever finds it.
    call: Option<u64>,
}

impl Canceller {
    pub(crate) fn of(thread: &Thread) -> Canceller {
        Canceller {
            inbox: Some(Inbox::of(thread).clone()),
            ..Limiter::of(thread).canceller.clone()
        }
    }

    /// Makes the running call fail or, if there is none, the next one.
    pub fn cancel(&self) {
        self.stop(None, Some(Termination::Limit("cancelled".into())));
        self.inbox.iter().for_each(Inbox::wake);
    }

    fn stop(&self, call: Option<u64>, why: Option<Termination>) {
        self.stops.lock().push_back(Stop { why, call });
        self.interrupter.request(|thread| Limiter::of(thread).check_stops(thread));
    }
}

/// Holds one thread to its limits.
pub(crate) struct Limiter {
    limits: Limits,
    canceller: Canceller,
    /// Changes as each call starts and ends, so that a request that comes late stops no other call.
    call: Cell<u64>,
    /// How much may be live: the limit, or what a call that broke it has left behind.
    allowed: Cell<usize>,
    /// Whether the last collection found more than that.
    was_over: Cell<bool>,
    /// When the running call's time limit is reached.
    timeout: Cell<Option<Instant>>,
    deadline: Cell<Option<Instant>>,
    /// It rings no later than either. Most calls end sooner, and leave it for the next.
    alarm: RefCell<Option<Alarm>>,
}

trace_fields!(Limiter, []);

impl Limiter {
    pub(crate) fn install(thread: &Thread, limits: Limits) {
        limits.fuel.inspect(|&units| thread.set_fuel(units));
        if let Some(bytes) = limits.stack {
            thread.limit_stack(bytes, exceeded("stack", bytes));
        }
        if let Some(bytes) = limits.heap {
            thread.heap().set_limit(bytes);
            thread.check_heap_with(|thread| Limiter::of(thread).after_collection(thread));
            if limits.stack.is_none() {
                thread.shorten_stack((bytes / 4).max(MIN_STACK));
            }
        }
        thread.state_with(|| Limiter {
            allowed: Cell::new(limits.heap.unwrap_or(usize::MAX)),
            limits,
            canceller: Canceller {
                interrupter: thread.interrupter(),
                stops: Arc::default(),
                inbox: None,
            },
            call: Cell::new(0),
            was_over: Cell::new(false),
            timeout: Cell::new(None),
            deadline: Cell::new(None),
            alarm: RefCell::default(),
        });
    }

    #[inline]
    pub(crate) fn of(thread: &Thread) -> &Limiter {
        thread.existing_state().expect("every context has a limiter")
    }

    #[inline]
    pub(crate) fn start(&self, thread: &Thread) {
        self.call.update(|call| call + 1);
        // A value that was refused must go now, or a stale word of the host's could keep it.
        if self.limits.heap.is_some() && thread.heap().live_bytes() > self.allowed.get() {
            thread.collect_garbage_for_host();
        }
        if self.limits.time.is_some() || self.deadline.get().is_some() {
            self.start_clock();
        }
    }

    fn start_clock(&self) {
        let now = Instant::now();
        self.timeout.set(self.limits.time.and_then(|time| now.checked_add(time)));
        self.watch_clock(now);
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline.get()
    }

    /// Gives the former one.
    pub(crate) fn set_deadline(&self, at: Option<Instant>, is_running: bool) -> Option<Instant> {
        let former = self.deadline.replace(at);
        is_running.then(|| self.watch_clock(Instant::now()));
        former
    }

    /// When the running call must end.
    pub(crate) fn end(&self) -> Option<Instant> {
        self.timeout.get().into_iter().chain(self.deadline.get()).min()
    }

    /// Stops the running call if its time is up, and otherwise sees to it that the alarm will ring by then.
    fn watch_clock(&self, now: Instant) {
        let Some(end) = self.end() else { return };
        let stop =
            |why: String| self.canceller.stop(Some(self.call.get()), Some(Termination::Limit(why)));
        let mut alarm = self.alarm.borrow_mut();
        if end <= now {
            stop(match self.limits.time.filter(|_| Some(end) == self.timeout.get()) {
                Some(time) => {
                    format!("time limit of {} exceeded", humantime::format_duration(time))
                }
                None => "deadline exceeded".into(),
            });
        } else if alarm.as_ref().is_none_or(|it| it.time() > end || it.time() <= now) {
            let canceller = self.canceller.clone();
            match Alarm::set(end, move || canceller.stop(None, None)) {
                Ok(new) => *alarm = Some(new),
                Err(error) => {
                    stop(format!("the time limit needs a thread, which cannot start: {error}"))
                }
            }
        }
    }

    /// Ends a call, which fails if it has left the heap over its limit.
    #[inline]
    pub(crate) fn stop<T>(&self, thread: &Thread, result: Result<T, Error>) -> Result<T, Error> {
        self.call.update(|call| call + 1);
        self.timeout.set(None);
        match self.limits.heap {
            Some(limit) => self.check_heap(thread, limit, result),
            None => result,
        }
    }

    #[inline(never)]
    fn check_heap<T>(
        &self,
        thread: &Thread,
        limit: usize,
        result: Result<T, Error>,
    ) -> Result<T, Error> {
        let is_stopped = result.as_ref().is_err_and(|error| error.termination().is_some());
        let result = match is_stopped || make_room(thread, 0).is_ok() {
            true => result,
            false => {
                drop(result);
                Err(Error::take(thread))
            }
        };
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Limit) {
            // What this call has left behind is not held against the next, which may free it.
            thread.collect_garbage_for_host();
            self.allowed.set(limit.max(thread.heap().live_bytes() + LEEWAY.min(limit / 16)));
        }
        result
    }

    /// Stops the guests again, in case the host function that they called swallows the error.
    pub(crate) fn insist(&self, error: &Error) {
        if let Some(why) = error.termination() {
            self.canceller.stop(Some(self.call.get()), Some(why.clone()));
        }
    }

    fn check_stops(&self, thread: &Thread) -> Result<(), Unwind> {
        let next = || self.canceller.stops.lock().pop_front();
        while let Some(stop) = next() {
            match stop.why {
                None => self.watch_clock(Instant::now()),
                Some(why) if stop.call.is_none_or(|call| call == self.call.get()) => {
                    return Err(thread.terminate(why));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// After a collection: whether what is live is within the limit.
    fn live_data_fits(&self, heap: &Heap) -> bool {
        let limit = self.limits.heap.unwrap_or(usize::MAX);
        self.allowed.update(|allowed| allowed.min(heap.live_bytes() + LEEWAY).max(limit));
        heap.live_bytes() <= self.allowed.get()
    }

    fn after_collection(&self, thread: &Thread) -> Result<(), Unwind> {
        let is_over = !self.live_data_fits(thread.heap());
        if (self.was_over.replace(is_over) && is_over) || !thread.heap().has_room_for(0) {
            self.was_over.set(false);
            return Err(self.out_of_heap(thread));
        } else if is_over {
            // The last builtin may have left stale words on the stack, so the next poll decides.
            thread.heap().request_collection();
        }
        Ok(())
    }

    fn check_footprint(&self, thread: &Thread, bytes: usize) -> Result<(), Unwind> {
        let (heap, Some(limit)) = (thread.heap(), self.limits.heap) else { return Ok(()) };
        if !heap.has_room_for(bytes) {
            return Err(self.out_of_heap(thread));
        }
        // A builtin whose scratch memory grows should not be stopped for garbage that is old by then.
        if heap.allocated_bytes() > 0 && heap.footprint() + bytes > heap.ceiling() - limit / 4 {
            heap.request_collection();
        }
        Ok(())
    }

    fn out_of_heap(&self, thread: &Thread) -> Unwind {
        thread.terminate(Termination::Limit(exceeded("heap", self.limits.heap.unwrap_or(0))))
    }
}

/// Stops the guest if `bytes` more are too many, whatever a collection would free.
pub(crate) fn check_allocation(thread: &Thread, bytes: usize) -> Result<(), Unwind> {
    match thread.existing_state::<Limiter>() {
        Some(limiter) if bytes > limiter.allowed.get() => Err(limiter.out_of_heap(thread)),
        Some(limiter) => limiter.check_footprint(thread, bytes),
        None => Ok(()),
    }
}

/// A copy has no NaN-boxing and no sharing, so it may be a few times the size.
pub(crate) fn check_copy(thread: &Thread, bytes: usize) -> Result<(), Unwind> {
    let limiter = Limiter::of(thread);
    if bytes / 4 > limiter.allowed.get() { Err(limiter.out_of_heap(thread)) } else { Ok(()) }
}

/// Stops the guest unless what is live fits under the heap limit, and so would an object of this
/// size, which may be about to replace some of that. It collects if it has to.
#[inline]
pub(crate) fn make_room(thread: &Thread, bytes: usize) -> Result<(), Unwind> {
    if thread.heap().is_limited() { make_room_under_limit(thread, bytes) } else { Ok(()) }
}

fn make_room_under_limit(thread: &Thread, bytes: usize) -> Result<(), Unwind> {
    let (heap, Some(limiter)) = (thread.heap(), thread.existing_state::<Limiter>()) else {
        return Ok(());
    };
    if (heap.live_bytes() + heap.allocated_bytes()).saturating_add(bytes) <= limiter.allowed.get() {
        return Ok(());
    }
    thread.collect_garbage_for_host();
    if !limiter.live_data_fits(heap) {
        return Err(limiter.out_of_heap(thread));
    }
    check_allocation(thread, bytes)
}

/// Runs `body` where checkpoints can stop it. Whatever is thrown, a panic included, is the error.
#[inline]
pub(crate) fn under_watch<T>(
    thread: &Thread,
    body: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Error> {
    thread.catching_panics(|| watched_by(Some(watch), body)).map_err(|_| take_error(thread))
}

/// Describing what was thrown takes time and memory of the guest's choice too.
#[cold]
fn take_error(thread: &Thread) -> Error {
    let error = thread.catching_panics(|| watched_by(Some(watch), || Ok(Error::take(thread))));
    error.unwrap_or_else(|_| Error::take(thread))
}

/// Serves a checkpoint. Whatever catches the unwinding finds the termination pending.
#[allow(unsafe_code)]
fn watch(Demand { wanted, copied, is_incidental }: Demand) {
    let serve = |thread: Option<&Thread>| {
        let Some(thread) = thread.filter(|_| cfg!(panic = "unwind")) else { return };
        let Some(limiter) = thread.existing_state::<Limiter>() else { return };
        if limiter.limits.heap.is_some() {
            thread.heap().note_external(copied);
        }
        let stops = if is_incidental { Ok(()) } else { limiter.check_stops(thread) };
        if stops.and_then(|()| limiter.check_footprint(thread, wanted)).is_err() {
            std::panic::resume_unwind(Box::new(()));
        }
    };
    // SAFETY: it touches no value.
    unsafe { Thread::with_current(serve) };
}

fn exceeded(what: &str, bytes: usize) -> String {
    let units = [(30, "G"), (20, "M"), (10, "K")];
    let unit = units.into_iter().find(|&(shift, _)| bytes.trailing_zeros() >= shift);
    let (shift, unit) = unit.unwrap_or((0, " bytes"));
    format!("{what} limit of {}{unit} exceeded", bytes >> shift)
}
