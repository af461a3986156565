//! Values that native code gives, and that only a script's language can make: arrays of bytes, and
//! promises for the results of other threads.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use perigord_ast::Thread;
use perigord_heap::{Trace, Tracer, Value};

use crate::{FailureKind, Inbox, Result, fail};

/// How a language makes those.
#[derive(Clone, Copy, Debug)]
pub struct Maker {
    /// Makes a buffer with a copy of the bytes.
    pub byte_array: fn(&Thread, &[u8]) -> Result<Value>,
    /// Makes a promise that is pending.
    pub promise: fn(&Thread) -> Value,
    /// Gives a promise its result, or what was thrown.
    pub settle: fn(&Thread, Value, std::result::Result<Value, Value>) -> Result<()>,
}

#[derive(Default)]
struct Pending {
    language: Cell<Option<Maker>>,
    promises: RefCell<HashMap<u64, Value>>,
    serial: Cell<u64>,
}

impl Trace for Pending {
    fn trace(&self, tracer: &mut Tracer) {
        self.promises.borrow().values().for_each(|&promise| tracer.value(promise));
    }
}

/// Has a language make the values of [`byte_array`] and [`promise`] in this context.
pub fn offer_maker(thread: &Thread, maker: Maker) {
    thread.state::<Pending>().language.set(Some(maker));
}

/// A buffer with a copy of the bytes, if the context has run a language that has those.
pub fn byte_array(thread: &Thread, bytes: &[u8]) -> Option<Result<Value>> {
    thread.state::<Pending>().language.get().map(|it| (it.byte_array)(thread, bytes))
}

/// A pending promise, and the means for any thread to settle it. It fails unless the context has run
/// a language that has promises.
pub fn promise(thread: &Thread) -> Result<(Value, Settler)> {
    let pending = thread.state::<Pending>();
    let Some(language) = pending.language.get() else {
        let problem =
            "the result is a promise, and this context has run no language that has those";
        return Err(fail(thread, FailureKind::Type, problem.to_owned()));
    };
    let (promise, serial) = ((language.promise)(thread), pending.serial.get());
    pending.serial.set(serial + 1);
    pending.promises.borrow_mut().insert(serial, promise);
    Ok((promise, Settler { inbox: Some(Inbox::of(thread).clone()), serial }))
}

/// Whether a promise is still to be settled through the [`Inbox`]. An event loop waits for that.
pub fn awaits_threads(thread: &Thread) -> bool {
    thread.existing_state::<Pending>().is_some_and(|it| !it.promises.borrow().is_empty())
}

/// Settles one promise. If it is dropped first, the promise is rejected.
pub struct Settler {
    inbox: Option<Inbox>,
    serial: u64,
}

impl Settler {
    /// Has the context's thread run `finish`, and settle the promise with what that gives or throws.
    pub fn settle(mut self, finish: impl FnOnce(&Thread) -> Result<Value> + Send + 'static) {
        self.post(finish);
    }

    fn post(&mut self, finish: impl FnOnce(&Thread) -> Result<Value> + Send + 'static) {
        let (Some(inbox), serial) = (self.inbox.take(), self.serial) else { return };
        inbox.post(move |thread| {
            let (pending, outcome) = (thread.state::<Pending>(), finish(thread));
            let promise =
                pending.promises.borrow_mut().remove(&serial).expect("it is settled once");
            let outcome = outcome.map(Ok).or_else(|_| thread.catch_value().map(Err))?;
            (pending.language.get().expect("it made the promise").settle)(thread, promise, outcome)
        });
    }
}

impl Drop for Settler {
    fn drop(&mut self) {
        let problem = "the work that was to give this result has ended without one";
        self.post(|thread| Err(fail(thread, FailureKind::Other, problem.to_owned())));
    }
}
