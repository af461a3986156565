//! Stops guests that take too much time or memory, or that the embedder cancels.
//!
//! A guest is stopped at a poll, or inside a builtin at a [checkpoint](perigord_heap::checkpoint).
//! Only a poll can collect, so only it can hold live data to the heap's limit. A checkpoint holds
//! all memory, garbage and scratch included, to the heap's higher ceiling.

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use perigord_heap::checkpoint::{Demand, watched_by};

use crate::error::{Error, ErrorKind};
use crate::{Heap, Interrupter, Termination, Thread, Unwind, trace_fields};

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
}

/// Stops a context's guests from any thread.
#[derive(Clone)]
pub struct Canceller {
    interrupter: Interrupter,
    stops: Arc<Mutex<VecDeque<Stop>>>,
}

struct Stop {
    why: Termination,
    /// The call that it is meant for, or `None` for whichever finds it.
    call: Option<u64>,
}

impl Canceller {
    pub(crate) fn of(thread: &Thread) -> Canceller {
        Limiter::of(thread).canceller.clone()
    }

    /// Makes the running call fail or, if there is none, the next one.
    pub fn cancel(&self) {
        self.stop(None, Termination::Limit("cancelled".into()));
    }

    fn stop(&self, call: Option<u64>, why: Termination) {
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
    alarm: OnceCell<Arc<Alarm>>,
}

trace_fields!(Limiter, []);

#[derive(Default)]
struct Alarm {
    state: Mutex<AlarmState>,
    changed: Condvar,
}

#[derive(Clone, Copy, Default)]
enum AlarmState {
    #[default]
    Idle,
    Set(Instant, u64),
    Gone,
}

impl Limiter {
    pub(crate) fn install(thread: &Thread, limits: Limits) {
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
            canceller: Canceller { interrupter: thread.interrupter(), stops: Arc::default() },
            call: Cell::new(0),
            was_over: Cell::new(false),
            alarm: OnceCell::new(),
        });
    }

    pub(crate) fn of(thread: &Thread) -> &Limiter {
        thread.existing_state().expect("every context has a limiter")
    }

    pub(crate) fn start(&self, thread: &Thread) {
        let heap = thread.heap();
        // A value that was refused must go now, or a stale word of the host's could keep it.
        if heap.live_bytes() > self.allowed.get() {
            thread.collect_garbage_for_host();
        }
        self.call.update(|call| call + 1);
        let Some(time) = self.limits.time else { return };
        let Some(deadline) = Instant::now().checked_add(time) else { return };
        if self.alarm.get().is_none() {
            let alarm = Arc::new(Alarm::default());
            let (watched, canceller) = (alarm.clone(), self.canceller.clone());
            let watch = move || watched.watch(&canceller, time);
            if let Err(error) = perigord_native::spawn_helper("perigord-alarm", watch) {
                let why = format!("the time limit needs a thread, which cannot start: {error}");
                return self.canceller.stop(Some(self.call.get()), Termination::Limit(why));
            }
            _ = self.alarm.set(alarm);
        }
        self.alarm.get().inspect(|alarm| alarm.set(AlarmState::Set(deadline, self.call.get())));
    }

    /// Ends a call, which fails if it has left the heap over its limit.
    pub(crate) fn stop<T>(&self, thread: &Thread, result: Result<T, Error>) -> Result<T, Error> {
        self.call.update(|call| call + 1);
        let Some(limit) = self.limits.heap else { return result };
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
            self.canceller.stop(Some(self.call.get()), why.clone());
        }
    }

    fn check_stops(&self, thread: &Thread) -> Result<(), Unwind> {
        let mut stops = self.canceller.stops.lock();
        let applies = |stop: &Stop| stop.call.is_none_or(|call| call == self.call.get());
        let stop = std::iter::from_fn(|| stops.pop_front()).find(applies);
        stop.map_or(Ok(()), |stop| Err(thread.terminate(stop.why)))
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

/// Stops the guest unless what is live fits under the heap limit, and so would an object of this
/// size, which may be about to replace some of that. It collects if it has to.
pub(crate) fn make_room(thread: &Thread, bytes: usize) -> Result<(), Unwind> {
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
pub(crate) fn under_watch<T>(
    thread: &Thread,
    body: impl FnOnce() -> Result<T, Unwind>,
) -> Result<T, Error> {
    thread.catching_panics(|| watched_by(Some(watch), body)).map_err(|_| {
        // Describing what was thrown takes time and memory of the guest's choice too.
        let error = thread.catching_panics(|| watched_by(Some(watch), || Ok(Error::take(thread))));
        error.unwrap_or_else(|_| Error::take(thread))
    })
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

impl Alarm {
    fn set(&self, state: AlarmState) {
        // A later deadline can wait until the watcher wakes for the earlier one.
        let before = std::mem::replace(&mut *self.state.lock(), state);
        if !matches!((before, state), (AlarmState::Set(..), AlarmState::Set(..))) {
            self.changed.notify_one();
        }
    }

    fn watch(&self, canceller: &Canceller, time: Duration) {
        let mut state = self.state.lock();
        loop {
            match *state {
                AlarmState::Gone => return,
                AlarmState::Idle => self.changed.wait(&mut state),
                AlarmState::Set(deadline, _) if Instant::now() < deadline => {
                    self.changed.wait_until(&mut state, deadline);
                }
                AlarmState::Set(_, call) => {
                    *state = AlarmState::Idle;
                    let message =
                        format!("time limit of {} exceeded", humantime::format_duration(time));
                    canceller.stop(Some(call), Termination::Limit(message));
                }
            }
        }
    }
}

fn exceeded(what: &str, bytes: usize) -> String {
    let units = [(30, "G"), (20, "M"), (10, "K")];
    let unit = units.into_iter().find(|&(shift, _)| bytes.trailing_zeros() >= shift);
    let (shift, unit) = unit.unwrap_or((0, " bytes"));
    format!("{what} limit of {}{unit} exceeded", bytes >> shift)
}

impl Drop for Limiter {
    fn drop(&mut self) {
        if let Some(alarm) = self.alarm.get() {
            alarm.set(AlarmState::Gone);
        }
    }
}
