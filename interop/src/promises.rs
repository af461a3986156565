//! Promises for results that come from outside the guests: from other threads, or the host's futures.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use perigord_ast::Thread;
use perigord_heap::{Trace, Tracer, Value};

use crate::{FailureKind, Inbox, Result, fail, maker};

/// What an entry takes, with its share of the tree and of the inbox.
const ENTRY_BYTES: usize = 256;

struct Entry {
    promise: Value,
    /// What will settle it, and the bytes of that.
    work: Option<(Rc<dyn Any>, usize)>,
    is_awaited: bool,
}

#[derive(Default)]
struct Pending {
    entries: RefCell<BTreeMap<u64, Entry>>,
    /// How many of those an event loop waits for.
    awaited: Cell<usize>,
    serial: Cell<u64>,
    /// The first serial number of the host's current call.
    kept: Cell<u64>,
}

impl Trace for Pending {
    fn trace(&self, tracer: &mut Tracer) {
        for entry in self.entries.borrow().values() {
            tracer.value(entry.promise);
            tracer.external(ENTRY_BYTES + entry.work.as_ref().map_or(0, |work| work.1));
        }
    }
}

/// Names a pending promise within its context.
#[derive(Clone, Copy, Debug)]
pub struct Pledge(u64);

impl Pledge {
    /// A new promise. It fails unless the context has run a language that has promises.
    pub fn new(thread: &Thread) -> Result<(Value, Pledge)> {
        let Some(language) = maker(thread) else {
            let problem =
                "the result is a promise, and this context has run no language that has those";
            return Err(fail(thread, FailureKind::Type, problem));
        };
        let (pending, promise) = (thread.state::<Pending>(), (language.promise)(thread));
        let serial = pending.serial.replace(pending.serial.get() + 1);
        pending
            .entries
            .borrow_mut()
            .insert(serial, Entry { promise, work: None, is_awaited: true });
        pending.awaited.update(|count| count + 1);
        thread.heap().note_external(ENTRY_BYTES);
        Ok((promise, Pledge(serial)))
    }

    /// Keeps something of this size until the promise is settled or discarded.
    pub fn keep(self, thread: &Thread, work: Rc<dyn Any>, bytes: usize) {
        if let Some(entry) = thread.state::<Pending>().entries.borrow_mut().get_mut(&self.0) {
            entry.work = Some((work, bytes));
            thread.heap().note_external(bytes);
        }
    }

    /// What is [kept](Self::keep).
    pub fn work(self, thread: &Thread) -> Option<Rc<dyn Any>> {
        Some(thread.state::<Pending>().entries.borrow().get(&self.0)?.work.clone()?.0)
    }

    /// Settles the promise with a result or else with what is being thrown, unless it was discarded.
    pub fn settle(self, thread: &Thread, outcome: Result<Value>) -> Result<()> {
        let pending = thread.state::<Pending>();
        let entry = pending.entries.borrow_mut().remove(&self.0);
        entry
            .iter()
            .for_each(|entry| pending.awaited.update(|it| it - usize::from(entry.is_awaited)));
        let outcome = outcome.map(Ok).or_else(|_| thread.catch_value().map(Err))?;
        let settle = maker(thread).expect("it made the promise").settle;
        entry.map_or(Ok(()), |entry| settle(thread, entry.promise, outcome))
    }
}

/// Whether a promise is still to be settled through the [`Inbox`]. An event loop waits for that.
pub fn awaits_threads(thread: &Thread) -> bool {
    thread.existing_state::<Pending>().is_some_and(|it| it.awaited.get() > 0)
}

/// Notes that the promises so far are from calls that have ended well.
#[doc(hidden)]
#[inline]
pub fn keep_pledges(thread: &Thread) {
    thread.existing_state::<Pending>().inspect(|it| it.kept.set(it.serial.get()));
}

/// Leaves the promises since [`keep_pledges`] pending for good.
#[doc(hidden)]
pub fn discard_new_pledges(thread: &Thread) {
    if let Some(pending) = thread.existing_state::<Pending>() {
        let new = pending.entries.borrow_mut().split_off(&pending.kept.get());
        pending.awaited.update(|count| count - new.values().filter(|it| it.is_awaited).count());
    }
}

/// A pending promise, and the means for any thread to settle it.
pub fn promise(thread: &Thread) -> Result<(Value, Settler)> {
    let (promise, pledge) = Pledge::new(thread)?;
    Ok((promise, Settler { inbox: Some(Inbox::of(thread).clone()), pledge }))
}

/// Settles one promise. If it is dropped first, the promise is rejected.
pub struct Settler {
    inbox: Option<Inbox>,
    pledge: Pledge,
}

impl Settler {
    /// Has the context's thread run `finish`, and settle the promise with what that gives or throws.
    pub fn settle(mut self, finish: impl FnOnce(&Thread) -> Result<Value> + Send + 'static) {
        self.post(finish);
    }

    /// Lets the program end while the promise is pending.
    pub fn let_program_end(&self, thread: &Thread) {
        let pending = thread.state::<Pending>();
        if let Some(entry) = pending.entries.borrow_mut().get_mut(&self.pledge.0) {
            pending
                .awaited
                .update(|count| count - usize::from(std::mem::take(&mut entry.is_awaited)));
        }
    }

    fn post(&mut self, finish: impl FnOnce(&Thread) -> Result<Value> + Send + 'static) {
        let (Some(inbox), pledge) = (self.inbox.take(), self.pledge) else { return };
        inbox.post(move |thread| pledge.settle(thread, finish(thread)));
    }
}

impl Drop for Settler {
    fn drop(&mut self) {
        let problem = "the work that was to give this result has ended without one";
        self.post(move |thread| Err(fail(thread, FailureKind::Other, problem)));
    }
}
