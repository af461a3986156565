//! Calls that give their thread back to an executor now and then.
//!
//! Such a call runs on a stack of its own. When its slice of time is over, an alarm has it suspend at
//! its next safepoint. Until it has ended the context runs nothing else, and collects no garbage.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use perigord_native::stack::{Coroutine, Suspender};

use crate::context::Context;
use crate::error::Error;
use crate::interop::Inbox;
use crate::limits::Limiter;
use crate::snapshot::requests::Pausing;
use crate::{Alarm, Env, Termination, Thread, Unwind, trace_fields};

/// A wait that blocks is cut into naps of this length, between which limits and signals are noticed.
const NAP: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Slices {
    /// That of the call that is under way.
    suspender: RefCell<Option<Suspender>>,
    /// When its slice is over.
    end: Cell<Option<Instant>>,
    alarm: RefCell<Option<Alarm>>,
    /// What it has suspended for: to wait for the inbox until then at most, or else only to yield.
    waits_until: Cell<Option<Option<Instant>>>,
    is_abandoned: Cell<bool>,
    /// The tasks that want the context next.
    queue: RefCell<Vec<Waker>>,
}

trace_fields!(Slices, []);

impl Slices {
    fn begin(&self, thread: &Thread) {
        let now = Instant::now();
        self.end.set(now.checked_add(Env::of(thread).time_slice()));
        self.watch_clock(thread, now);
    }

    fn watch_clock(&self, thread: &Thread, now: Instant) {
        let mut alarm = self.alarm.borrow_mut();
        if let Some(end) =
            self.end.get().filter(|_| alarm.as_ref().is_none_or(|it| it.time() <= now))
        {
            let interrupter = thread.interrupter();
            // With no timer thread the call is still right, though it does not yield.
            *alarm = Alarm::set(end, move || _ = interrupter.request(yield_if_due)).ok();
        }
    }

    /// Gives the executor the thread, unless frames of the host's or of native code are in the way.
    fn suspend(
        &self,
        thread: &Thread,
        waits_until: Option<Option<Instant>>,
    ) -> Result<bool, Unwind> {
        let is_outermost = || Context::of(thread).is_some_and(|it| it.depth() == 1);
        let suspender =
            self.suspender.borrow().clone().filter(|it| it.can_suspend() && is_outermost());
        let Some(suspender) = suspender else { return Ok(false) };
        if !self.is_abandoned.get() {
            self.waits_until.set(waits_until);
            let barred = "a context in which an async call is under way";
            thread.barring_guests(barred, || Thread::setting_aside_current(|| suspender.suspend()));
        }
        match self.is_abandoned.get() {
            true => Err(thread.terminate(Termination::Limit("cancelled".into()))),
            false => Ok(true),
        }
    }
}

fn yield_if_due(thread: &Thread) -> Result<(), Unwind> {
    let (slices, now) = (thread.state::<Slices>(), Instant::now());
    match slices.end.get() {
        Some(end) if now < end => slices.watch_clock(thread, now),
        Some(_) if !slices.suspend(thread, None)? => slices.begin(thread),
        _ => {}
    }
    Ok(())
}

impl Env {
    /// Waits for a call in the [`Inbox`], until a time at most, and says whether it has made one. An
    /// async call gives its thread to the executor meanwhile. Limits apply as at a poll.
    pub fn wait(&self, thread: &Thread, until: Option<Instant>) -> Result<bool, Unwind> {
        self.wait_with(thread, until, Thread::poll)
    }

    /// The same, for the event loop of a [dynamic](crate::dynamic_program) program, which may pause meanwhile.
    pub fn wait_at_rest(&self, thread: &Thread, until: Option<Instant>) -> Result<bool, Unwind> {
        self.wait_with(thread, until, Pausing::poll_at_rest)
    }

    fn wait_with(
        &self,
        thread: &Thread,
        until: Option<Instant>,
        poll: fn(&Thread) -> Result<(), Unwind>,
    ) -> Result<bool, Unwind> {
        loop {
            let rest =
                until.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            let inbox = Inbox::existing(thread);
            if inbox.map_or(Ok(false), |inbox| inbox.serve(thread, Duration::ZERO))? {
                return Ok(true);
            } else if rest.is_zero() {
                return Ok(false);
            }
            self.flush();
            let limit = thread.existing_state::<Limiter>().and_then(Limiter::end);
            let suspend =
                |it: &Slices| it.suspend(thread, Some(until.into_iter().chain(limit).min()));
            if !thread.existing_state().map_or(Ok(false), suspend)? {
                match inbox {
                    Some(inbox) if inbox.serve(thread, rest.min(NAP))? => return Ok(true),
                    Some(_) => {}
                    None => std::thread::sleep(rest.min(NAP)),
                }
            }
            poll(thread)?;
        }
    }
}

/// The future of [`Context::sliced`]. Dropping it cancels the call.
pub struct Sliced<T> {
    context: Context,
    body: Option<Box<dyn FnOnce() -> Result<T, Error>>>,
    coroutine: Option<Coroutine>,
    result: Rc<Cell<Option<Result<T, Error>>>>,
    alarm: Option<Alarm>,
}

impl Context {
    /// Runs `body`, whose calls of guests yield to the executor, once no other such body is under way.
    pub fn sliced<T>(&self, body: impl FnOnce() -> Result<T, Error> + 'static) -> Sliced<T> {
        let body = Some(Box::new(body) as _);
        Sliced { context: self.clone(), body, coroutine: None, result: Rc::default(), alarm: None }
    }
}

impl<T> Sliced<T> {
    /// Says whether it has finished.
    fn resume(&mut self) -> bool {
        struct Release<'a>(&'a Slices);
        impl Drop for Release<'_> {
            fn drop(&mut self) {
                self.0.suspender.take();
                self.0.is_abandoned.set(false);
                self.0.queue.take().into_iter().for_each(Waker::wake);
            }
        }
        let (thread, Some(mut coroutine)) = (self.context.thread(), self.coroutine.take()) else {
            return true;
        };
        let slices = thread.state::<Slices>();
        let release = Release(slices);
        slices.begin(thread);
        let is_finished = Thread::setting_aside_current(|| coroutine.resume());
        slices.end.set(None);
        if is_finished {
            // The stack is used again only if nothing else has it.
            drop(release);
        } else {
            std::mem::forget(release);
            self.coroutine = Some(coroutine);
        }
        is_finished
    }
}

impl<T: 'static> Future for Sliced<T> {
    type Output = Result<T, Error>;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        let (this, context) = (self.get_mut(), &mut None);
        let thread = context.insert(this.context.clone()).thread();
        let slices = thread.state::<Slices>();
        if this.body.is_some() && this.context.is_running() {
            // It is being awaited by a future of the host's that a guest is waiting for.
            return Poll::Ready(this.body.take().expect("it has one")());
        } else if this.body.is_some() && slices.suspender.borrow().is_some() {
            slices.queue.borrow_mut().push(task.waker().clone());
            return Poll::Pending;
        } else if let Some(body) = this.body.take() {
            let (context, result) = (this.context.clone(), this.result.clone());
            this.coroutine = Coroutine::new(move |suspender| {
                context.thread().state::<Slices>().suspender.replace(Some(suspender));
                result.set(Some(body()));
            });
        }
        if this.resume() {
            let refused =
                || Err(Error::new("the system has no room for the stack of an async call"));
            return Poll::Ready(this.result.take().unwrap_or_else(refused));
        }
        let waker = task.waker().clone();
        match slices.waits_until.take() {
            None => waker.wake(),
            Some(until) => {
                Inbox::of(thread).wake_on_arrival(&waker);
                this.alarm = until.and_then(|at| Alarm::wake(at, waker));
            }
        }
        Poll::Pending
    }
}

impl<T> Drop for Sliced<T> {
    fn drop(&mut self) {
        if self.coroutine.is_some() {
            self.context.thread().state::<Slices>().is_abandoned.set(true);
            self.resume();
        }
    }
}
