//! Async generator objects, which answer a queue of requests in order.

use super::{Coroutine, Pause, State, conclude, coroutine_of, run_body};
use crate::builtins::promise::{
    new_promise, promise_resolve, promise_then, reject_promise, resolve_promise,
};
use crate::objects::resumable::Resume;
use crate::prelude::*;

pub(super) static ASYNC_ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::plain(&[
    Member::method("", 0, |_, args| Ok(args.this)).under(&symbols::ASYNC_ITERATOR),
    Member::script("", 0, DISPOSE).under(&symbols::ASYNC_DISPOSE),
]);

const DISPOSE: &str = r#"function () { return (async () => {
    var close = this.return;
    if (close !== undefined && close !== null) await $call(close, this);
})() }"#;

pub(super) static PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ASYNC_ITERATOR_PROTOTYPE).with(&[
    Member::intrinsic("constructor", &super::ASYNC_GENERATOR).flags(Flags::CONFIGURABLE),
    Member::method("next", 1, |cx, args| request(cx, args, Resume::Next)),
    Member::method("return", 1, |cx, args| request(cx, args, Resume::Return)),
    Member::method("throw", 1, |cx, args| request(cx, args, Resume::Throw)),
    Member::tag("AsyncGenerator"),
]);

#[derive(Clone, Copy)]
struct Request {
    mode: Resume,
    value: Value,
    promise: Obj,
}

trace_fields!(Request, [value, promise]);

#[derive(Default)]
struct Queue(RefCell<VecDeque<Request>>);

heap_type!(Queue, "request queue", [0]);
fields!(Request { mode, value, promise });
saved!(Queue, "request queue", { 0 });

fn queue(cx: Cx, this: Gc<Coroutine>) -> Gc<Queue> {
    this.outlet.get().cast().unwrap_or_else(|| {
        let queue = cx.alloc(Queue::default());
        this.outlet.set(queue.into());
        queue
    })
}

fn request(cx: Cx, args: &Args, mode: Resume) -> Res {
    let promise = new_promise(cx);
    match args.this.data::<Coroutine>().filter(|this| this.flavour() == Flavour::AsyncGenerator) {
        Some(this) => {
            queue(cx, this).0.borrow_mut().push_back(Request { mode, value: args.at(0), promise });
            return cx.then_give(drain(cx, this), promise.into());
        }
        None => {
            let message = format!(
                "AsyncGenerator method called on incompatible receiver {}",
                args.this.describe(cx)
            );
            reject_promise(cx, promise, cx.error(ErrorKind::Type, &message).into());
        }
    }
    Ok(promise.into())
}

/// Answers the oldest request. The generator counts as running meanwhile, since that may run a script.
fn answer(cx: Cx, this: Gc<Coroutine>, outcome: Result<Value, Value>, next: State) -> Res<()> {
    this.state.set(State::Running);
    let request = queue(cx, this).0.borrow_mut().pop_front().expect("a request is being served");
    match outcome {
        Ok(value) => {
            resolve_promise(cx, request.promise, cx.iterator_result(value, next == State::Done))?
        }
        Err(reason) => reject_promise(cx, request.promise, reason),
    }
    this.state.set(next);
    Ok(())
}

fn run(cx: Cx, this: Gc<Coroutine>, mode: Resume, sent: Value) -> Res<()> {
    // Each caller goes on to drain the queue.
    let result =
        sequel!(cx, run_body(cx, this, mode, sent), "async generator", [this], |cx, it, result| {
            let this = cx.part(it[0])?;
            answer_with(cx, this, result)?;
            drain(cx, this).map(|()| Value::UNDEFINED)
        });
    answer_with(cx, this, result)
}

fn answer_with(cx: Cx, this: Gc<Coroutine>, result: Res) -> Res<()> {
    match conclude(this, result) {
        Ok(Pause::Awaits) => Ok(()),
        Ok(Pause::Yields(value)) => answer(cx, this, Ok(value), State::Suspended),
        Ok(Pause::Returns(value)) => answer(cx, this, Ok(value), State::Done),
        Err(unwind) => answer(cx, this, Err(cx.catch(unwind)?), State::Done),
    }
}

/// Goes on after an `await`.
pub(super) fn proceed(cx: Cx, this: Gc<Coroutine>, mode: Resume, sent: Value) -> Res<()> {
    run(cx, this, mode, sent)?;
    drain(cx, this)
}

fn drain(cx: Cx, this: Gc<Coroutine>) -> Res<()> {
    loop {
        let oldest = queue(cx, this).0.borrow().front().copied();
        let Some(Request { mode, value, .. }) = oldest else { return Ok(()) };
        match (this.state.get(), mode) {
            (State::Running, _) => return Ok(()),
            (State::Suspended, _) | (State::Start, Resume::Next) => run(cx, this, mode, value)?,
            (_, Resume::Next) => answer(cx, this, Ok(Value::UNDEFINED), State::Done)?,
            (_, Resume::Throw) => answer(cx, this, Err(value), State::Done)?,
            (_, Resume::Return) => await_return(cx, this, value)?,
        }
    }
}

/// `return(value)` on a generator that has no body left to run.
fn await_return(cx: Cx, this: Gc<Coroutine>, value: Value) -> Res<()> {
    fn settled<const FULFILLED: bool>(cx: Cx, args: &Args) -> Res {
        let this = coroutine_of(args.captures()[0].get());
        answer(cx, this, if FULFILLED { Ok(args.at(0)) } else { Err(args.at(0)) }, State::Done)?;
        drain(cx, this).map(|()| Value::UNDEFINED)
    }
    this.state.set(State::Running);
    match promise_resolve(cx, value) {
        Ok(promise) => {
            let handler = |body: NativeFn| cx.closure("", 1, &[this.into()], body).into();
            let fulfilled = handler(named!("async generator returns", settled::<true>));
            let rejected = handler(named!("async generator fails to return", settled::<false>));
            promise_then(cx, promise, fulfilled, rejected, None);
            Ok(())
        }
        Err(unwind) => answer(cx, this, Err(cx.catch(unwind)?), State::Done),
    }
}
