//! Calls that other threads ask a context to make, since only its own thread may touch its values.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use perigord_ast::Thread;
use perigord_heap::trace_fields;

use crate::Result;

type Call = Box<dyn FnOnce(&Thread) -> Result<()> + Send>;

/// A context's queue of calls. Clones are the same queue, and any thread may hold one.
///
/// Its calls are made before control returns to the embedder. A language that waits for events
/// [serves](Self::serve) it too.
#[derive(Clone, Default)]
pub struct Inbox(Arc<Shared>);

trace_fields!(Inbox, []);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    arrived: Condvar,
    /// False only if there is no call and no failure, so that a return to the embedder takes no lock.
    may_have_mail: AtomicBool,
    /// Whether the context's thread is waiting for a call, or is back in the embedder.
    is_idle: AtomicBool,
}

#[derive(Default)]
struct State {
    calls: VecDeque<Call>,
    failure: Option<Call>,
    is_closed: bool,
    /// The task that serves it, if that is waiting.
    waker: Option<Waker>,
    /// Whether it was [woken](Inbox::wake) while no task was waiting.
    is_rung: bool,
}

impl State {
    fn has_mail(&self) -> bool {
        !self.calls.is_empty() || self.failure.is_some()
    }
}

impl Inbox {
    /// The inbox of a thread's context.
    pub fn of(thread: &Thread) -> &Inbox {
        thread.state()
    }

    /// The same, unless nothing has asked for it yet, and so nothing can be in it.
    #[inline]
    pub fn existing(thread: &Thread) -> Option<&Inbox> {
        thread.existing_state()
    }

    /// Queues a call. It is dropped unmade if the inbox is or becomes closed.
    pub fn post(&self, call: impl FnOnce(&Thread) -> Result<()> + Send + 'static) {
        let mut state = self.0.state.lock();
        if !state.is_closed {
            state.calls.push_back(Box::new(call));
            self.0.may_have_mail.store(true, Release);
            self.announce(state);
        }
    }

    fn announce(&self, mut state: MutexGuard<'_, State>) {
        let waker = state.waker.take();
        drop(state);
        self.0.arrived.notify_one();
        waker.into_iter().for_each(Waker::wake);
    }

    /// Ends the present wait for a call, though there may be none.
    #[doc(hidden)]
    pub fn wake(&self) {
        let mut state = self.0.state.lock();
        state.is_rung = state.waker.is_none();
        self.announce(state);
    }

    /// Has this task woken, in place of any other, when there is something to serve.
    #[doc(hidden)]
    pub fn wake_on_arrival(&self, waker: &Waker) {
        let mut state = self.0.state.lock();
        let _former = state.waker.replace(waker.clone());
        if std::mem::take(&mut state.is_rung) || state.has_mail() {
            self.announce(state)
        } else {
            drop(state)
        }
    }

    /// Leaves an error that no caller can take, for `throw` to raise on the context's thread.
    /// One that is still waiting takes precedence.
    pub fn report(&self, throw: impl FnOnce(&Thread) -> Result<()> + Send + 'static) {
        let mut state = self.0.state.lock();
        state.failure.get_or_insert(Box::new(throw));
        self.0.may_have_mail.store(true, Release);
        self.announce(state);
    }

    /// Throws what has been [reported](Self::report), if anything.
    pub fn throw_reported(&self, thread: &Thread) -> Result<()> {
        let failure = self.0.state.lock().failure.take();
        failure.map_or(Ok(()), |throw| throw(thread))
    }

    /// Makes the next call, for which it waits this long at most, and says whether there was one.
    pub fn make_next(&self, thread: &Thread, patience: Duration) -> Result<bool> {
        let mut state = self.0.state.lock();
        if state.calls.is_empty() && !patience.is_zero() {
            self.0.is_idle.store(true, SeqCst);
            self.0.arrived.wait_for(&mut state, patience);
            self.0.is_idle.store(false, SeqCst);
        }
        let call = state.calls.pop_front();
        self.0.may_have_mail.store(state.has_mail(), Relaxed);
        drop(state);
        call.map_or(Ok(false), |call| call(thread).map(|()| true))
    }

    /// As [`make_next`](Self::make_next), and throws what is reported.
    pub fn serve(&self, thread: &Thread, patience: Duration) -> Result<bool> {
        self.throw_reported(thread)?;
        let was_made = self.make_next(thread, patience)?;
        self.throw_reported(thread).map(|()| was_made)
    }

    /// Serves the calls that are waiting now.
    #[inline]
    pub fn serve_waiting(&self, thread: &Thread) -> Result<()> {
        if !self.0.may_have_mail.load(Acquire) {
            return Ok(());
        }
        let count = self.0.state.lock().calls.len();
        (0..count.max(1)).try_for_each(|_| self.serve(thread, Duration::ZERO).map(drop))
    }

    /// Whether the context's thread is running guests, and so is not looking for calls.
    pub fn is_busy(&self) -> bool {
        !self.0.is_idle.load(SeqCst)
    }

    #[doc(hidden)]
    #[inline]
    pub fn set_idle(&self, is_idle: bool) {
        self.0.is_idle.store(is_idle, Release);
    }

    /// Whether the context has ended.
    pub fn is_closed(&self) -> bool {
        self.0.state.lock().is_closed
    }

    /// Drops the calls that are waiting, and any that come later.
    pub fn close(&self) {
        self.set_idle(true);
        let closed = State { is_closed: true, ..State::default() };
        let former = std::mem::replace(&mut *self.0.state.lock(), closed);
        drop(former);
    }
}
