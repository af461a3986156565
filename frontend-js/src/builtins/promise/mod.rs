//! `Promise`.

mod combine;

use super::support::{
    OwnSpecies, record, require_new, species, species_constructor, this_data, this_object,
};
use crate::prelude::*;
use combine::Combinator;

/// A value, or the reason for a rejection.
type Outcome = Result<Value, Value>;

pub(crate) static PROMISE: Intrinsic =
    Intrinsic::class("Promise", 1, &PROMISE_PROTOTYPE, construct).with(&[
        Member::method("all", 1, |cx, args| Combinator::All.run(cx, args)),
        Member::method("allSettled", 1, |cx, args| Combinator::AllSettled.run(cx, args)),
        Member::method("any", 1, |cx, args| Combinator::Any.run(cx, args)),
        Member::method("resolve", 1, |cx, args| {
            Ok(resolved_by(cx, this_object(cx, args)?.into(), args.at(0))?.into())
        }),
        Member::method("race", 1, |cx, args| Combinator::Race.run(cx, args)),
        Member::method("reject", 1, |cx, args| {
            let capability = Capability::new(cx, args.this)?;
            capability.settle(cx, Err(args.at(0))).map(|()| capability.promise.into())
        }),
        Member::method("try", 1, |cx, args| {
            let capability = Capability::new(cx, this_object(cx, args)?.into())?;
            let outcome = attempt(cx, args.at(0).call(cx, Value::UNDEFINED, args.from(1)))?;
            capability.settle(cx, outcome).map(|()| capability.promise.into())
        }),
        Member::method("withResolvers", 0, |cx, args| {
            let Capability { promise, functions } = Capability::with_functions(cx, args.this)?;
            let [resolve, reject] = functions.unwrap_or_default();
            let fields = [("promise", promise.into()), ("resolve", resolve), ("reject", reject)];
            Ok(record(cx, &fields).into())
        }),
        species(),
    ]);

static PROMISE_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&PROMISE).with(&[
    Member::method("then", 2, then),
    Member::method("catch", 1, |cx, args| {
        args.this.invoke(cx, &names::THEN, &[Value::UNDEFINED, args.at(0)])
    }),
    Member::method("finally", 1, finally),
    Member::tag("Promise"),
]);

static PLAIN: OwnSpecies = OwnSpecies::new(&PROMISE, &PROMISE_PROTOTYPE);

struct Promise {
    /// `EMPTY` while it is pending.
    result: Slot,
    rejected: Cell<bool>,
    handled: Cell<bool>,
    /// Whether it has been reported as a rejection that nothing handled.
    reported: Cell<bool>,
    /// The reaction that was added last.
    waiting: Slot<Option<Gc<Reaction>>>,
}

struct Reaction {
    /// `EMPTY` for an `await`, whose coroutine is then the other handler.
    on_fulfilled: Value,
    on_rejected: Value,
    derived: Option<Capability>,
    next: Slot<Option<Gc<Reaction>>>,
}

/// A promise and the means to settle it.
#[derive(Clone, Copy)]
struct Capability {
    promise: Obj,
    /// Its resolve and reject functions. A plain promise that only we can settle needs none.
    functions: Option<[Value; 2]>,
}

/// The promises that were rejected while they had no handler.
#[derive(Default)]
struct Unhandled(RefCell<VecDeque<Obj>>);

heap_type!(
    #[write_barriers]
    Promise,
    "promise",
    [result, waiting]
);
heap_type!(
    #[write_barriers]
    Reaction,
    "promise reaction",
    [on_fulfilled, on_rejected, derived, next]
);
heap_type!(Unhandled, "unhandled rejections", [0]);
trace_fields!(Capability, [promise, functions]);

agent_state!(fn unhandled -> Unhandled, "unhandled rejections");

fields!(Capability { promise, functions });
saved!(Unhandled, "unhandled rejections", { 0 });
saved!(Reaction, "promise reaction", { on_fulfilled, on_rejected, derived }, { next: Slot::new(None) });
saved!(Promise, "promise");

/// Its reactions are a list, the oldest first.
impl Saved for Promise {
    fn write(&self, out: &mut Saver) -> Saving {
        (self.result.get(), self.rejected.get(), self.handled.get(), self.reported.get())
            .save(out)?;
        let reactions =
            Vec::from_iter(std::iter::successors(self.waiting.get(), |it| it.next.get()));
        out.each(reactions.iter().rev(), |out, it| it.save(out))
    }

    fn make(input: &mut Loader) -> Loading {
        let (result, rejected, handled, reported) = input.take()?;
        let promise = Promise { result, rejected, handled, reported, waiting: Slot::new(None) };
        for _ in 0..input.count()? {
            // A copy is in no other list.
            let Reaction { on_fulfilled, on_rejected, derived, .. } =
                *input.take::<Gc<Reaction>>()?;
            let reaction =
                Reaction { on_fulfilled, on_rejected, derived, next: promise.waiting.clone() };
            promise.waiting.set(Some(input.cx.alloc(reaction)));
        }
        Ok(input.cx.alloc(promise).into())
    }
}

/// How many rejections are yet to be looked at.
pub(crate) fn rejection_count(cx: Cx) -> usize {
    unhandled(cx).0.borrow().len()
}

pub(crate) fn forget_rejections(cx: Cx) {
    unhandled(cx).0.take();
}

/// Takes the oldest of them. Gives the promise and its reason if nothing has handled it.
pub(crate) fn take_unhandled_rejection(cx: Cx) -> Option<(Obj, Value)> {
    let object = unhandled(cx).0.borrow_mut().pop_front()?;
    let promise = object.data::<Promise>().filter(|it| !it.handled.get())?;
    promise.reported.set(true);
    Some((object, promise.result.get()))
}

impl Promise {
    fn pending() -> Promise {
        let (result, waiting) = (Slot::new(Value::EMPTY), Slot::new(None));
        Promise {
            result,
            rejected: Cell::new(false),
            handled: Cell::new(false),
            reported: Cell::new(false),
            waiting,
        }
    }

    fn outcome(&self) -> Option<Outcome> {
        let result = Some(self.result.get()).filter(|result| !result.is_empty())?;
        Some(if self.rejected.get() { Err(result) } else { Ok(result) })
    }
}

pub(crate) fn new_promise(cx: Cx) -> Obj {
    static SHAPE: CacheId = CacheId::new();
    let prototype = || Some(PROMISE_PROTOTYPE.get(cx));
    let shape = cx.cached_cell(&SHAPE, || cx.initial_shape(prototype(), Kind::Data as u32, 2));
    JsObject::with_contents(
        cx.heap(),
        shape,
        [cx.alloc(Promise::pending()).into()],
        Buffer::empty(),
    )
}

pub(crate) fn is_promise(value: Value) -> bool {
    value.data::<Promise>().is_some()
}

/// How a promise has settled, if it has.
pub(crate) fn promise_state(promise: Obj) -> Option<Outcome> {
    promise.data::<Promise>()?.outcome()
}

fn settle(cx: Cx, object: Obj, outcome: Outcome) {
    let Some(promise) = object.data::<Promise>() else { return };
    promise.result.set(outcome.unwrap_or_else(|reason| reason));
    promise.rejected.set(outcome.is_err());
    if outcome.is_err() && !promise.handled.get() {
        let unhandled = unhandled(cx);
        let mut promises = unhandled.0.borrow_mut();
        let is_handled = |last: &mut Obj| last.data::<Promise>().is_some_and(|it| it.handled.get());
        while promises.pop_back_if(is_handled).is_some() {}
        promises.push_back(object);
    }
    let (mut newest, mut oldest) = (promise.waiting.replace(None), None);
    while let Some(reaction) = newest {
        newest = reaction.next.replace(oldest.replace(reaction));
    }
    while let Some(reaction) = oldest {
        oldest = reaction.next.replace(None);
        trigger(cx, reaction, outcome);
    }
}

pub(crate) fn reject_promise(cx: Cx, promise: Obj, reason: Value) {
    settle(cx, promise, Err(reason));
}

/// Turns a throw into a rejection.
fn attempt(cx: Cx, result: Res) -> Res<Outcome> {
    result.map_or_else(|unwind| cx.catch(unwind).map(Err), |value| Ok(Ok(value)))
}

/// What a promise's resolve function does, the first time.
pub(crate) fn resolve_promise(cx: Cx, promise: Obj, value: Value) -> Res<()> {
    static FOLLOW: Intrinsic = Intrinsic::function("", 0, follow);
    root!("%followJob%", FOLLOW);
    let then = match value.as_object() {
        None => Ok(Value::UNDEFINED),
        Some(object) if object == promise => {
            cx.type_error("Chaining cycle detected for promise #<Promise>")
        }
        Some(object) => object.get(cx, &names::THEN),
    };
    match attempt(cx, then)? {
        Ok(then) if then.is_callable() => {
            cx.enqueue_job(FOLLOW.get(cx).into(), [promise.into(), value, then]);
        }
        outcome => settle(cx, promise, outcome.map(|_| value)),
    }
    Ok(())
}

/// The job that makes a promise follow a thenable.
fn follow(cx: Cx, args: &Args) -> Res {
    run_executor(cx, args.at(0).to_object(cx)?, args.at(2), args.at(1))
}

fn run_executor(cx: Cx, promise: Obj, executor: Value, this: Value) -> Res {
    let functions = resolving_functions(cx, promise);
    let (result, state) =
        (executor.call_through(cx, this, &functions), [promise.into(), functions[1]]);
    let result = sequel!(cx, result, "executor", [state[0], state[1]], after_executor);
    after_executor(cx, &state, result)
}

/// The promise and its reject function.
fn after_executor(cx: Cx, it: &[Value], result: Res) -> Res {
    if let Err(reason) = attempt(cx, result)? {
        it[1].call(cx, Value::UNDEFINED, &[reason])?;
    }
    Ok(it[0])
}

/// CreateResolvingFunctions. They share the one slot that holds the promise until either is called.
fn resolving_functions(cx: Cx, promise: Obj) -> [Value; 2] {
    let resolve = cx.closure(
        "",
        1,
        &[promise.into()],
        named!("resolve promise", |cx, args| {
            take_promise(args.callee)
                .map_or(Ok(()), |promise| resolve_promise(cx, promise, args.at(0)))?;
            Ok(Value::UNDEFINED)
        }),
    );
    let reject = cx.closure(
        "",
        1,
        &[resolve.into()],
        named!("reject promise", |cx, args| {
            if let Some(promise) = args.captures()[0].get().as_object().and_then(take_promise) {
                reject_promise(cx, promise, args.at(0));
            }
            Ok(Value::UNDEFINED)
        }),
    );
    [resolve.into(), reject.into()]
}

fn take_promise(resolve: Obj) -> Option<Obj> {
    resolve.captures()[0].replace(Value::UNDEFINED).as_object()
}

fn trigger(cx: Cx, reaction: Gc<Reaction>, outcome: Outcome) {
    static REACT: Intrinsic = Intrinsic::function("", 0, react);
    root!("%reactionJob%", REACT);
    if reaction.on_fulfilled.is_empty() {
        return resume(cx, reaction.on_rejected, outcome);
    }
    let result = outcome.unwrap_or_else(|reason| reason);
    cx.enqueue_job(REACT.get(cx).into(), [reaction.into(), result, outcome.is_ok().into()]);
}

#[inline]
fn resume(cx: Cx, coroutine: Value, outcome: Outcome) {
    let result = outcome.unwrap_or_else(|reason| reason);
    cx.enqueue_job(
        cx.library().resume_job.get(cx).into(),
        [coroutine, result, outcome.is_ok().into()],
    );
}

/// Has a coroutine go on once a value, which may be a promise, has settled.
pub(crate) fn resume_after(cx: Cx, coroutine: Value, awaited: Value) -> Res<()> {
    if !awaited.is_object() {
        resume(cx, coroutine, Ok(awaited));
        return Ok(());
    }
    let object = promise_resolve(cx, awaited)?;
    match promise_state(object) {
        Some(Ok(value)) => resume(cx, coroutine, Ok(value)),
        _ => subscribe(cx, object, [Value::EMPTY, coroutine], None),
    }
    Ok(())
}

/// The job that runs a handler, and settles the derived promise with its result.
fn react(cx: Cx, args: &Args) -> Res {
    let Some(reaction) = args.at(0).cast::<Reaction>() else { return Ok(Value::UNDEFINED) };
    let (handler, outcome) = match args.at(2) {
        Value::TRUE => (reaction.on_fulfilled, Ok(args.at(1))),
        _ => (reaction.on_rejected, Err(args.at(1))),
    };
    if handler.is_callable() {
        let result = handler.call_through(cx, Value::UNDEFINED, &[args.at(1)]);
        let result = sequel!(cx, result, "reaction", [reaction], |cx, it, result| {
            after_handler(cx, cx.part(it[0])?, result)
        });
        return after_handler(cx, reaction, result);
    }
    reaction.derived.map_or(Ok(()), |derived| derived.settle(cx, outcome))?;
    Ok(Value::UNDEFINED)
}

#[inline]
fn after_handler(cx: Cx, reaction: Gc<Reaction>, result: Res) -> Res {
    let Some(derived) = reaction.derived else { return result };
    derived.settle(cx, attempt(cx, result)?).map(|()| Value::UNDEFINED)
}

/// PerformPromiseThen. Nothing else may settle `derived`.
pub(crate) fn promise_then(
    cx: Cx,
    promise: Obj,
    on_fulfilled: Value,
    on_rejected: Value,
    derived: Option<Obj>,
) {
    let derived = derived.map(|promise| Capability { promise, functions: None });
    subscribe(cx, promise, [on_fulfilled, on_rejected], derived);
}

fn subscribe(cx: Cx, object: Obj, handlers: [Value; 2], derived: Option<Capability>) {
    let Some(promise) = object.data::<Promise>() else { return };
    if promise.reported.take() {
        (cx.host().rejection_handled)(cx, object);
    }
    let ([on_fulfilled, on_rejected], next) = (handlers, promise.waiting.clone());
    let reaction = cx.alloc(Reaction { on_fulfilled, on_rejected, derived, next });
    promise.handled.set(true);
    match promise.outcome() {
        Some(outcome) => trigger(cx, reaction, outcome),
        None => promise.waiting.set(Some(reaction)),
    }
}

impl Capability {
    fn new(cx: Cx, constructor: Value) -> Res<Capability> {
        if constructor == PROMISE.get(cx).value() {
            return Ok(Capability { promise: new_promise(cx), functions: None });
        }
        Capability::with_functions(cx, constructor)
    }

    /// NewPromiseCapability.
    fn with_functions(cx: Cx, constructor: Value) -> Res<Capability> {
        if constructor == PROMISE.get(cx).value() {
            let promise = new_promise(cx);
            return Ok(Capability { promise, functions: Some(resolving_functions(cx, promise)) });
        }
        let executor = cx.closure(
            "",
            2,
            &[Value::UNDEFINED; 2],
            named!("capability executor", |cx, args| {
                let slots = args.captures();
                if slots.iter().any(|slot| !slot.get().is_undefined()) {
                    return cx.type_error(
                        "Promise executor has already been invoked with non-undefined arguments",
                    );
                }
                slots.iter().enumerate().for_each(|(index, slot)| slot.set(args.at(index)));
                Ok(Value::UNDEFINED)
            }),
        );
        let promise = constructor.construct(cx, &[executor.into()], constructor)?;
        let functions = [0, 1].map(|index| executor.captures()[index].get());
        if !functions.iter().all(|function| function.is_callable()) {
            return cx.type_error("Promise resolve or reject function is not callable");
        }
        Ok(Capability { promise, functions: Some(functions) })
    }

    fn settle(self, cx: Cx, outcome: Outcome) -> Res<()> {
        match (self.functions, outcome) {
            (Some([function, _]), Ok(value)) | (Some([_, function]), Err(value)) => {
                function.call(cx, Value::UNDEFINED, &[value])?;
            }
            (None, Ok(value)) => resolve_promise(cx, self.promise, value)?,
            (None, Err(reason)) => reject_promise(cx, self.promise, reason),
        }
        Ok(())
    }
}

fn construct(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    if !args.at(0).is_callable() {
        return cx
            .type_error(format!("Promise resolver {} is not a function", args.at(0).describe(cx)));
    }
    let prototype = cx.prototype_for(args.new_target, &PROMISE_PROTOTYPE)?;
    run_executor(cx, cx.data_object(prototype, Promise::pending()), args.at(0), Value::UNDEFINED)
}

/// PromiseResolve.
fn resolved_by(cx: Cx, constructor: Value, value: Value) -> Res<Obj> {
    let is_plain = |promise| constructor == PROMISE.get(cx).value() && PLAIN.holds_for(cx, promise);
    if is_promise(value)
        && (value.as_object().is_some_and(is_plain)
            || value.get(cx, &names::CONSTRUCTOR)? == constructor)
    {
        return value.to_object(cx);
    }
    let capability = Capability::new(cx, constructor)?;
    capability.settle(cx, Ok(value)).map(|()| capability.promise)
}

/// The promise that `await value` waits for.
pub(crate) fn promise_resolve(cx: Cx, value: Value) -> Res<Obj> {
    resolved_by(cx, PROMISE.get(cx).into(), value)
}

fn then(cx: Cx, args: &Args) -> Res {
    this_data::<Promise>(cx, args)?;
    let promise = this_object(cx, args)?;
    let derived = match promise {
        this if PLAIN.holds_for(cx, this) => {
            Capability { promise: new_promise(cx), functions: None }
        }
        this => Capability::new(cx, species_constructor(cx, this, &PROMISE)?)?,
    };
    subscribe(cx, promise, [args.at(0), args.at(1)], Some(derived));
    Ok(derived.promise.into())
}

fn finally(cx: Cx, args: &Args) -> Res {
    fn after_callback(cx: Cx, args: &Args, resume: NativeFn) -> Res {
        let result = args.captures()[0].get().call(cx, Value::UNDEFINED, &[])?;
        let promise = resolved_by(cx, args.captures()[1].get(), result)?;
        promise.value().invoke(cx, &names::THEN, &[cx.closure("", 0, &[args.at(0)], resume).into()])
    }
    let (constructor, callback) =
        (species_constructor(cx, this_object(cx, args)?, &PROMISE)?, args.at(0));
    let handlers: [NativeFn; 2] = [
        named!("finally after fulfilment", |cx, args| {
            after_callback(cx, args, named!("give value", |_, args| Ok(args.captures()[0].get())))
        }),
        named!("finally after rejection", |cx, args| {
            let rethrow = named!("throw value", |cx, args| cx.throw(args.captures()[0].get()));
            after_callback(cx, args, rethrow)
        }),
    ];
    let handlers = handlers.map(|body| match callback.is_callable() {
        true => cx.closure("", 1, &[callback, constructor], body).into(),
        false => callback,
    });
    args.this.invoke(cx, &names::THEN, &handlers)
}
