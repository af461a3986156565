//! Calls that other threads ask a context to make, since only its own thread may touch its values.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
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
}

#[derive(Default)]
struct State {
    calls: VecDeque<Call>,
    failure: Option<Call>,
    is_closed: bool,
    /// Whether the context's thread is waiting for a call, or is back in the embedder.
    is_idle: bool,
}

impl Inbox {
    /// The inbox of a thread's context.
    pub fn of(thread: &Thread) -> &Inbox {
        thread.state()
    }

    /// The same, unless nothing has asked for it yet, and so nothing can be in it.
    pub fn existing(thread: &Thread) -> Option<&Inbox> {
        thread.existing_state()
    }

    /// Queues a call. It is dropped unmade if the inbox is or becomes closed.
    pub fn post(&self, call: impl FnOnce(&Thread) -> Result<()> + Send + 'static) {
        let mut state = self.0.state.lock();
        if !state.is_closed {
            state.calls.push_back(Box::new(call));
            self.0.arrived.notify_one();
        }
    }

    /// Leaves an error that no caller can take, for `throw` to raise on the context's thread.
    /// One that is still waiting takes precedence.
    pub fn report(&self, throw: impl FnOnce(&Thread) -> Result<()> + Send + 'static) {
        self.0.state.lock().failure.get_or_insert(Box::new(throw));
        self.0.arrived.notify_one();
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
            state.is_idle = true;
            self.0.arrived.wait_for(&mut state, patience);
            state.is_idle = false;
        }
        let call = state.calls.pop_front();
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
    pub fn serve_waiting(&self, thread: &Thread) -> Result<()> {
        let count = self.0.state.lock().calls.len();
        (0..count.max(1)).try_for_each(|_| self.serve(thread, Duration::ZERO).map(drop))
    }

    /// Whether the context's thread is running guests, and so is not looking for calls.
    pub fn is_busy(&self) -> bool {
        !self.0.state.lock().is_idle
    }

    #[doc(hidden)]
    pub fn set_idle(&self, is_idle: bool) {
        self.0.state.lock().is_idle = is_idle;
    }

    /// Whether the context has ended.
    pub fn is_closed(&self) -> bool {
        self.0.state.lock().is_closed
    }

    /// Drops the calls that are waiting, and any that come later.
    pub fn close(&self) {
        let closed = State { is_closed: true, is_idle: true, ..State::default() };
        let former = std::mem::replace(&mut *self.0.state.lock(), closed);
        drop(former);
    }
}
