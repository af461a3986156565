//! Guests' promises as Rust futures, and the event loop that settles them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Instant;

use perigord_engine::interop::{self, Inbox};
use perigord_engine::{self as guest, Alarm, Env, Event, Thread, Unwind, host, trace_fields};

use crate::{Context, Error, IntoArguments, Result, Source, Value};

/// What a promise has settled with.
#[derive(Default)]
struct Outcome {
    result: RefCell<Option<Result<Value>>>,
    waker: Cell<Option<Waker>>,
}

/// What is waited for.
#[derive(Clone)]
enum Goal {
    Settled(Rc<Outcome>),
    /// That no timer or future is left.
    Idle,
}

enum Progress {
    Reached,
    /// Nothing is due until then, but a call may come to the inbox.
    Waiting(Option<Instant>),
}

impl Goal {
    /// That a value has settled. One with no `then` has already.
    fn of(context: &Context, thread: &Thread, value: guest::Value) -> Result<Goal, Unwind> {
        let outcome = Rc::new(Outcome::default());
        let is_thenable = interop::has_member(thread, value, "then")?
            && interop::traits(thread, interop::read_member(thread, value, "then")?)
                .contains(interop::Traits::EXECUTABLE);
        if !is_thenable {
            outcome.result.replace(Some(Ok(context.hold(value))));
            return Ok(Goal::Settled(outcome));
        }
        let reactions = [false, true].map(|is_rejected| {
            let outcome = Rc::downgrade(&outcome);
            context.variadic(move |context, arguments| {
                let value =
                    arguments.first().map_or_else(|| context.value(()), |it| Ok(it.clone()))?;
                if let Some(outcome) = outcome.upgrade().filter(|it| it.result.borrow().is_none()) {
                    let result = if is_rejected {
                        Err(Error::of_value(context.thread(), value.raw()))
                    } else {
                        Ok(value)
                    };
                    outcome.result.replace(Some(result));
                    outcome.waker.take().into_iter().for_each(Waker::wake);
                }
                context.value(())
            })
        });
        interop::invoke_member(thread, value, "then", &reactions.each_ref().map(Value::raw))?;
        Ok(Goal::Settled(outcome))
    }

    fn is_settled(&self) -> bool {
        matches!(self, Goal::Settled(outcome) if outcome.result.borrow().is_some())
    }

    fn into_result(self) -> Result<Value> {
        let result = if let Goal::Settled(outcome) = self { outcome.result.take() } else { None };
        result.unwrap_or_else(|| {
            Err(Error::new("the promise is pending, and nothing is left that could settle it"))
        })
    }

    /// Runs what is due. Each event is a call of its own, with its jobs and its time limit.
    fn advance(&self, context: &Context) -> Result<Progress> {
        while !self.is_settled() {
            match context.0.enter(host::Context::run_event)? {
                _ if self.is_settled() => break,
                Event::Ran => {}
                Event::Due(at) => return Ok(Progress::Waiting(Some(at))),
                Event::None
                    if matches!(self, Goal::Idle) && !interop::awaits_threads(context.thread()) =>
                {
                    break;
                }
                Event::None => return Ok(Progress::Waiting(None)),
            }
        }
        Ok(Progress::Reached)
    }

    fn block(&self, context: &Context) -> Result<()> {
        if context.0.is_running() && !self.is_settled() {
            return Err(Error::new(
                "a host function cannot wait for its own context: make it an async function",
            ));
        }
        while let Progress::Waiting(until) = self.advance(context)? {
            if until.is_none() && !interop::awaits_threads(context.thread()) {
                break;
            }
            context.0.enter(|thread| Env::of(thread).wait(thread, until))?;
        }
        Ok(())
    }
}

/// The tasks that are waiting for a context. Only the one that was polled last is woken for its events.
#[derive(Default)]
struct Waiters {
    wakers: RefCell<BTreeMap<u64, Waker>>,
    serial: Cell<u64>,
}

trace_fields!(Waiters, []);

/// One of those. When it goes, another takes over.
struct Waiter<'a>(&'a Context, u64);

impl<'a> Waiter<'a> {
    fn new(context: &'a Context) -> Waiter<'a> {
        let serial = &context.thread().state::<Waiters>().serial;
        Waiter(context, serial.replace(serial.get() + 1))
    }

    async fn reach(&self, goal: &Goal) -> Result<()> {
        let context = self.0;
        loop {
            // Beneath a guest this is a future that the context is polling, and whoever has it do that runs the events.
            let is_nested = context.0.is_running();
            let until = match is_nested {
                true if goal.is_settled() => return Ok(()),
                true if matches!(goal, Goal::Idle) => {
                    return Err(Error::new("a context cannot wait for itself to be idle"));
                }
                true => None,
                false => {
                    let goal = goal.clone();
                    match context.sliced(move |context| goal.advance(context)).await? {
                        Progress::Reached => return Ok(()),
                        Progress::Waiting(until) => {
                            until.into_iter().chain(context.0.deadline()).min()
                        }
                    }
                }
            };
            let (mut has_slept, mut _alarm) = (false, None);
            poll_fn(|task| {
                if std::mem::replace(&mut has_slept, true) {
                    return Poll::Ready(());
                } else if let Goal::Settled(outcome) = goal {
                    outcome.waker.set(Some(task.waker().clone()));
                }
                if !is_nested {
                    context
                        .thread()
                        .state::<Waiters>()
                        .wakers
                        .borrow_mut()
                        .insert(self.1, task.waker().clone());
                    Inbox::of(context.thread()).wake_on_arrival(task.waker());
                    _alarm = until.and_then(|at| Alarm::wake(at, task.waker().clone()));
                }
                Poll::Pending
            })
            .await;
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut wakers = self.0.thread().state::<Waiters>().wakers.borrow_mut();
        let (_own, next) = (wakers.remove(&self.1), wakers.values().next().cloned());
        drop(wakers);
        next.into_iter().for_each(Waker::wake);
    }
}

impl Context {
    fn sliced<T>(&self, body: impl FnOnce(&Context) -> Result<T> + 'static) -> host::Sliced<T> {
        let context = Context(self.0.clone());
        self.0.sliced(move || body(&context))
    }

    /// Runs `start` in slices of time, and then waits for what it gives to settle.
    async fn settle(
        &self,
        start: impl FnOnce(&Thread) -> Result<guest::Value, Unwind> + 'static,
    ) -> Result<Value> {
        let waiter = Waiter::new(self);
        let goal = self
            .sliced(|context| context.0.enter(|thread| Goal::of(context, thread, start(thread)?)))
            .await?;
        if !goal.is_settled() {
            waiter.reach(&goal).await?;
        }
        goal.into_result()
    }

    /// Like [`eval_source`](Self::eval_source), as [`Value::call_async`] is like `call`. A module
    /// that awaits at its top level has the context to itself until it has ended.
    pub async fn eval_async(&self, language: &str, source: &Source) -> Result<Value> {
        let (language, source) = (language.to_owned(), source.clone());
        self.settle(move |thread| Env::of(thread).eval(thread, &language, &source)).await
    }

    /// Runs timers and the futures of promises until none is left, and blocks the thread between them.
    pub fn run_event_loop(&self) -> Result<()> {
        Goal::Idle.block(self)
    }

    /// The same, on an executor.
    pub async fn idle(&self) -> Result<()> {
        Waiter::new(self).reach(&Goal::Idle).await
    }

    /// Waits until no other task's call has yielded half way. Until its next `await`, the task can then
    /// use the context in any way. Every async method ends so too.
    pub async fn available(&self) -> Result<()> {
        self.sliced(|_| Ok(())).await
    }
}

impl Value {
    /// Calls it, and if that gives a promise, waits for its result. Guests yield to the executor
    /// after each [slice of time](crate::ContextBuilder::time_slice). Dropping the future stops a
    /// guest that has yielded.
    pub async fn call_async(&self, arguments: impl IntoArguments) -> Result<Value> {
        self.send_async(arguments, interop::execute).await
    }

    /// The same, for one of its methods.
    pub async fn invoke_async(&self, name: &str, arguments: impl IntoArguments) -> Result<Value> {
        let name = name.to_owned();
        self.send_async(arguments, move |thread, this, args| {
            interop::invoke_member(thread, this, &name, args)
        })
        .await
    }

    async fn send_async(
        &self,
        arguments: impl IntoArguments,
        message: impl FnOnce(&Thread, guest::Value, &[guest::Value]) -> Result<guest::Value, Unwind>
        + 'static,
    ) -> Result<Value> {
        let (context, this) = (self.context()?, self.clone());
        context.available().await?;
        let held = arguments.into_arguments(&context)?;
        let words = held.iter().map(|it| it.raw_in(&context)).collect::<Result<Vec<_>>>()?;
        context.0.make_room(0)?;
        context.settle(move |thread| (message(thread, this.raw(), &words), held).0).await
    }

    /// The result of a promise, for which it runs the [event loop](Context::run_event_loop) as long as
    /// it must. Any other value gives itself. On an executor, `.await` the value instead.
    pub fn wait(&self) -> Result<Value> {
        let context = self.context()?;
        let goal = self.ask(|thread, this| Goal::of(&context, thread, this))?;
        goal.block(&context).and_then(|()| goal.into_result())
    }
}

/// The result of a promise. Any other value gives itself.
impl IntoFuture for Value {
    type Output = Result<Value>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Value>>>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.context()?.settle(move |_| Ok(self.raw())).await })
    }
}
