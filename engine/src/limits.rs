//! Stops guests that take too much time or memory, or that the embedder cancels.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::error::Error;
use crate::{Interrupter, Termination, Thread, Trace, Tracer, Unwind};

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
pub struct Canceller(Interrupter);

impl Canceller {
    pub(crate) fn of(thread: &Thread) -> Canceller {
        Canceller(thread.interrupter())
    }

    /// Makes the running call fail or, if there is none, the next one.
    pub fn cancel(&self) {
        self.0.request(|thread| Err(thread.terminate(Termination::Limit("cancelled".into()))));
    }
}

/// Holds one thread to its limits.
pub(crate) struct Warden {
    limits: Limits,
    interrupter: Interrupter,
    /// Changes as each call starts and ends, so that a request that comes late stops no other call.
    call: Cell<u64>,
    alarm: OnceCell<Arc<Alarm>>,
}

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

impl Warden {
    pub(crate) fn install(thread: &Thread, limits: Limits) {
        if let Some(bytes) = limits.stack {
            thread.limit_stack(bytes, exceeded("stack", bytes));
        }
        let interrupter = thread.interrupter();
        thread.state_with(|| Warden {
            limits,
            interrupter,
            call: Cell::new(0),
            alarm: OnceCell::new(),
        });
    }

    pub(crate) fn of(thread: &Thread) -> &Warden {
        thread.existing_state().expect("every context has a warden")
    }

    pub(crate) fn start(&self) {
        self.call.update(|call| call + 1);
        let Some(time) = self.limits.time else { return };
        let Some(deadline) = Instant::now().checked_add(time) else { return };
        let alarm = self.alarm.get_or_init(|| {
            let alarm = Arc::new(Alarm::default());
            let (watched, interrupter) = (alarm.clone(), self.interrupter.clone());
            perigord_native::spawn_helper("perigord-alarm", move || {
                watched.watch(&interrupter, time)
            });
            alarm
        });
        alarm.set(AlarmState::Set(deadline, self.call.get()));
    }

    pub(crate) fn stop(&self) {
        self.call.update(|call| call + 1);
    }

    /// Stops the guests again, in case the host function that they called swallows the error.
    pub(crate) fn insist(&self, error: &Error) {
        if let Some(why) = error.termination() {
            stop_call(&self.interrupter, self.call.get(), why.clone());
        }
    }
}

fn stop_call(interrupter: &Interrupter, call: u64, why: Termination) {
    interrupter.request(move |thread| {
        if Warden::of(thread).call.get() == call { Err(thread.terminate(why)) } else { Ok(()) }
    });
}

impl Alarm {
    fn set(&self, state: AlarmState) {
        // A later deadline can wait until the watcher wakes for the earlier one.
        let before = std::mem::replace(&mut *self.state.lock(), state);
        if !matches!((before, state), (AlarmState::Set(..), AlarmState::Set(..))) {
            self.changed.notify_one();
        }
    }

    fn watch(&self, interrupter: &Interrupter, time: Duration) {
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
                    stop_call(interrupter, call, Termination::Limit(message));
                }
            }
        }
    }
}

/// Being traced is how the warden learns of a collection, after which the heap's size is known.
impl Trace for Warden {
    fn trace(&self, _: &mut Tracer) {
        if let Some(limit) = self.limits.heap {
            let call = self.call.get();
            self.interrupter.request(move |thread| check_heap(thread, call, limit));
        }
    }
}

pub(crate) fn check_allocation(thread: &Thread, bytes: usize) -> Result<(), Unwind> {
    match thread.existing_state::<Warden>().and_then(|warden| warden.limits.heap) {
        Some(limit) if bytes > limit => {
            Err(thread.terminate(Termination::Limit(exceeded("heap", limit))))
        }
        _ => Ok(()),
    }
}

fn check_heap(thread: &Thread, call: u64, limit: usize) -> Result<(), Unwind> {
    if Warden::of(thread).call.get() != call || thread.heap().live_bytes() <= limit {
        return Ok(());
    }
    Err(thread.terminate(Termination::Limit(exceeded("heap", limit))))
}

fn exceeded(what: &str, bytes: usize) -> String {
    let units = [(30, "G"), (20, "M"), (10, "K")];
    let unit = units.into_iter().find(|&(shift, _)| bytes.trailing_zeros() >= shift);
    let (shift, unit) = unit.unwrap_or((0, " bytes"));
    format!("{what} limit of {}{unit} exceeded", bytes >> shift)
}

impl Drop for Warden {
    fn drop(&mut self) {
        if let Some(alarm) = self.alarm.get() {
            alarm.set(AlarmState::Gone);
        }
    }
}
