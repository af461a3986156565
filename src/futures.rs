//! Rust futures as guests' promises.
//!
//! A future is polled on its context's thread, by a call that its waker leaves in the context's inbox.
//! So it goes on whenever the context waits, in whichever way.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::task::{self, Poll, Wake, Waker};

use perigord_engine::host::Deferred;
use perigord_engine::interop::{Inbox, Pledge};
use perigord_engine::{Thread, Unwind};

use crate::handles::Handles;
use crate::{Context, IntoValue, Result, Value};

struct Task(RefCell<Pin<Box<dyn Future<Output = Result<Value>>>>>);

struct Wakening {
    inbox: Inbox,
    pledge: Pledge,
    is_queued: AtomicBool,
}

impl Wake for Wakening {
    fn wake(self: Arc<Self>) {
        if !self.is_queued.swap(true, AcqRel) {
            self.inbox.clone().post(move |thread| self.poll(thread));
        }
    }
}

impl Wakening {
    fn poll(self: Arc<Self>, thread: &Thread) -> Result<(), Unwind> {
        self.is_queued.swap(false, AcqRel);
        let (pledge, waker) = (self.pledge, Waker::from(self));
        let task = pledge.work(thread).and_then(|it| it.downcast::<Deferred<Task>>().ok());
        let Some(task) = task else { return Ok(()) };
        let Ok(mut future) = task.0.try_borrow_mut() else {
            waker.wake();
            return Ok(());
        };
        let outcome = Context::serve(thread, |_| {
            match future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
                Poll::Ready(result) => result.map(Some),
                Poll::Pending => Ok(None),
            }
        });
        outcome.transpose().map_or(Ok(()), |it| pledge.settle(thread, it.map(|value| value.raw())))
    }
}

impl Context {
    /// A promise for the result of a future, which an `Err` rejects. The context polls the future on
    /// its own thread, so that need not be `Send`.
    pub fn promise(&self, future: impl Future<Output: IntoValue> + 'static) -> Result<Value> {
        let (handles, bytes) = (Handles::of(self).clone(), size_of_val(&future));
        let task = Task(RefCell::new(Box::pin(async move {
            let result = future.await;
            handles.context()?.value(result)
        })));
        self.maker();
        self.produce(|thread| {
            let ((promise, pledge), inbox) = (Pledge::new(thread)?, Inbox::of(thread).clone());
            pledge.keep(thread, Rc::new(self.0.defer(task)), bytes);
            Arc::new(Wakening { inbox, pledge, is_queued: false.into() }).wake();
            Ok(promise)
        })
    }
}
