//! Rings at given times, from one thread that serves the whole process.

use std::collections::BTreeMap;
use std::io;
use std::task::Waker;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

type Ring = Box<dyn FnOnce() + Send>;

struct Clock {
    alarms: BTreeMap<(Instant, u64), Ring>,
    serial: u64,
    /// The process whose thread is ringing them. A fork does not copy that thread.
    process: Option<u32>,
    /// When that thread will wake by itself.
    wakes: Option<Instant>,
}

static CLOCK: Mutex<Clock> =
    Mutex::new(Clock { alarms: BTreeMap::new(), serial: 0, process: None, wakes: None });
static CHANGED: Condvar = Condvar::new();

/// A closure that is to run at some time. Dropping this first cancels it.
#[must_use]
pub struct Alarm((Instant, u64));

impl Alarm {
    /// Has `ring` run on the timer thread, where it must not wait for anything. Fails if there is no
    /// such thread and none can start.
    pub fn set(at: Instant, ring: impl FnOnce() + Send + 'static) -> io::Result<Alarm> {
        let (mut clock, process) = (CLOCK.lock(), Some(std::process::id()));
        if clock.process != process {
            perigord_native::spawn_helper("perigord-alarm", keep_time)?;
            clock.process = process;
        }
        clock.serial += 1;
        let key = (at, clock.serial);
        clock.alarms.insert(key, Box::new(ring));
        if clock.wakes.is_none_or(|wakes| at < wakes) {
            CHANGED.notify_one();
        }
        Ok(Alarm(key))
    }

    /// Wakes a task then. If there can be no timer thread it does so now, and the task will ask again.
    pub fn wake(at: Instant, waker: Waker) -> Option<Alarm> {
        let later = waker.clone();
        Alarm::set(at, move || later.wake()).inspect_err(|_| waker.wake()).ok()
    }

    /// The time that it was set for.
    pub fn time(&self) -> Instant {
        self.0.0
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // What it holds may have alarms of its own, so it goes after the lock does.
        let _ring = CLOCK.lock().alarms.remove(&self.0);
    }
}

fn keep_time() {
    let mut clock = CLOCK.lock();
    loop {
        clock.wakes = clock.alarms.first_key_value().map(|(key, _)| key.0);
        match clock.wakes {
            None => CHANGED.wait(&mut clock),
            Some(at) if Instant::now() < at => _ = CHANGED.wait_until(&mut clock, at),
            Some(_) => {
                let (_, ring) = clock.alarms.pop_first().expect("it has a first");
                // A waker is the embedder's code, and its panic must not stop other contexts' clocks.
                let ring = std::panic::AssertUnwindSafe(ring);
                MutexGuard::unlocked(&mut clock, || _ = std::panic::catch_unwind(ring));
            }
        }
    }
}
