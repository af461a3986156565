//! Generators and async functions. Their bodies suspend through the runtime's own frame capture.

mod async_generator;
mod from_sync;
mod generator;

pub(crate) use from_sync::async_iterator;

use super::function::{FUNCTION, FUNCTION_PROTOTYPE};
use super::promise::{new_promise, reject_promise, resolve_promise, resume_after};
use crate::lower::eval::dynamic_function;
use crate::objects::code::CodeHandle;
use crate::objects::resumable::Resume;
use crate::objects::saving::SavedFrame;
use crate::prelude::*;
use perigord_engine::Suspended;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    Suspended,
    /// An async generator is running while it awaits, too.
    Running,
    Done,
}

/// Why a body has stopped, if it has not thrown.
enum Pause {
    Awaits,
    Yields(Value),
    Returns(Value),
}

/// One activation of a generator, an async function or a module.
pub(crate) struct Coroutine {
    code: Gc<Code>,
    /// The callee, `this` and the buffer of arguments.
    call: [Value; 3],
    frame: Gc<Suspended>,
    state: Cell<State>,
    /// What was yielded is already an iterator result.
    passes_on: Cell<bool>,
    /// The promise of an async function, or the queue of an async generator.
    outlet: Slot,
}

heap_type!(
    #[write_barriers]
    Coroutine,
    "coroutine",
    [code, call, frame, outlet]
);

variants!(State { Start, Suspended, Running, Done });
saved!(Coroutine, "coroutine");

impl Saved for Coroutine {
    fn write(&self, out: &mut Saver) -> Saving {
        (self.code, self.call, self.frame, self.state.get(), self.passes_on.get()).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (code, call, frame, state, passes_on): (Gc<Code>, [Value; 3], _, _, _) =
            input.take()?;
        input.later(move |_| Flaw::unless(call[0].data() == Some(code)));
        Flaw::unless(call[2].is::<Buffer>() && code.flavour != Flavour::Plain)?;
        let outlet = Slot::default();
        Ok(input.cx.alloc(Coroutine { code, call, frame, state, passes_on, outlet }).into())
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        let (code, is_suspended) = (self.code, self.frame.is_suspended());
        let frame =
            is_suspended.then(|| self.frame.frame(code.resumable(out.cx)).expect("it has a name"));
        (self.outlet.get(), frame.map(|frame| SavedFrame::of(&frame, out)).transpose()?).save(out)
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        let ((outlet, frame), record) = (input.take::<(_, Option<SavedFrame>)>()?, self.frame);
        self.outlet.set(outlet);
        if let Some(frame) = frame {
            input.last(move |cx| Flaw::unless(record.set_frame(&frame.fit(cx)?)));
        }
        Ok(())
    }
}

fn coroutine_of(value: Value) -> Gc<Coroutine> {
    value.cast().expect("the operand is a coroutine")
}

impl Coroutine {
    fn new(cx: Cx, call: [Value; 3]) -> Gc<Coroutine> {
        cx.alloc(Coroutine {
            code: call[0].data().expect("the callee is written in JavaScript"),
            call,
            frame: cx.alloc(Suspended::default()),
            state: Cell::new(State::Start),
            passes_on: Cell::new(false),
            outlet: Slot::default(),
        })
    }

    /// Runs a generator's or a module's prologue, and leaves its body ready to start.
    pub fn prepare(cx: Cx, call: [Value; 3]) -> Res<Gc<Coroutine>> {
        let (coroutine, _opaque) = (Coroutine::new(cx, call), cx.opaque());
        conclude(coroutine, run_body(cx, coroutine, Resume::Next, Value::UNDEFINED))?;
        coroutine.state.set(State::Start);
        Ok(coroutine)
    }

    /// Runs a body that never awaits or yields.
    pub fn run(cx: Cx, this: Gc<Coroutine>) -> Res<()> {
        let result = run_body(cx, this, Resume::Next, Value::UNDEFINED);
        let result = sequel!(cx, result, "module body", [this], |cx, it, result| {
            conclude(cx.part(it[0])?, result).map(|_| Value::UNDEFINED)
        });
        conclude(this, result).map(drop)
    }

    /// Runs a body that may await, and settles `promise` with its outcome.
    pub fn run_async(cx: Cx, this: Gc<Coroutine>, promise: Obj) -> Res<()> {
        this.outlet.set(promise.into());
        continue_async(cx, this, Resume::Next, Value::UNDEFINED)
    }

    pub fn flavour(&self) -> Flavour {
        self.code.flavour
    }
}

/// What comes of it goes to [`conclude`].
#[inline]
fn run_body(cx: Cx, this: Gc<Coroutine>, mode: Resume, sent: Value) -> Res {
    this.state.set(State::Running);
    let _visit = cx.visit(this.code.unit.realm);
    let [callee, receiver, arguments] = this.call;
    let cells = [callee, receiver, arguments, this.frame.into(), this.into(), mode.into(), sent];
    cx.thread.call(this.code.resumable(cx), &cells)
}

#[inline]
fn conclude(this: Gc<Coroutine>, result: Res) -> Res<Pause> {
    let (pause, state) = match result {
        Ok(Value::EMPTY) => (Ok(Pause::Awaits), State::Running),
        Ok(value) if this.frame.is_suspended() => (Ok(Pause::Yields(value)), State::Suspended),
        finished => (finished.map(Pause::Returns), State::Done),
    };
    this.state.set(state);
    pause
}

fn continue_async(cx: Cx, this: Gc<Coroutine>, mode: Resume, sent: Value) -> Res<()> {
    if this.code.flavour == Flavour::AsyncGenerator {
        return async_generator::proceed(cx, this, mode, sent);
    }
    let result =
        sequel!(cx, run_body(cx, this, mode, sent), "async function", [this], |cx, it, result| {
            settle_async(cx, cx.part(it[0])?, result).map(|()| Value::UNDEFINED)
        });
    settle_async(cx, this, result)
}

#[inline]
fn settle_async(cx: Cx, this: Gc<Coroutine>, result: Res) -> Res<()> {
    let (pause, promise) = (conclude(this, result), this.outlet.get().to_object(cx)?);
    match pause {
        Ok(Pause::Returns(value)) => resolve_promise(cx, promise, value),
        Ok(_) => Ok(()),
        Err(unwind) => cx.catch(unwind).map(|reason| reject_promise(cx, promise, reason)),
    }
}

/// What calling such a function does. The callee, `this` and the buffer of arguments.
pub(crate) fn start(cx: Cx, it: &[Value]) -> Res {
    let call = [it[0], it[1], it[2]];
    let Some(default) = it[0].data::<Code>().and_then(|code| generator_prototype(code.flavour))
    else {
        let promise = new_promise(cx);
        let started = Coroutine::run_async(cx, Coroutine::new(cx, call), promise);
        return cx.then_give(started, promise.into());
    };
    let coroutine = Coroutine::prepare(cx, call)?;
    Ok(cx
        .object_of_kind(Kind::Data, Some(cx.prototype_for(it[0], default)?), coroutine.into())
        .into())
}

/// The coroutine and what it awaits. Gives `EMPTY`, which the body then suspends with.
pub(crate) fn await_value(cx: Cx, it: &[Value]) -> Res {
    resume_after(cx, it[0], it[1]).map(|()| Value::EMPTY)
}

pub(super) static RESUME_JOB: Intrinsic = Intrinsic::function("", 0, |cx, args| {
    let Some(this) = args.at(0).cast() else { return Ok(Value::UNDEFINED) };
    let mode = if args.at(2) == Value::TRUE { Resume::Next } else { Resume::Throw };
    continue_async(cx, this, mode, args.at(1)).map(|()| Value::UNDEFINED)
});
root!("%resumeJob%", RESUME_JOB);

/// In the first snapshots, closures of the coroutine stand for that job.
fn wake<const IS_VALUE: bool>(cx: Cx, args: &Args) -> Res {
    let job = [args.captures()[0].get(), args.at(0), IS_VALUE.into()];
    RESUME_JOB.get(cx).value().call_through(cx, Value::UNDEFINED, &job)
}
const _: [NativeFn; 2] =
    [named!("wake with value", wake::<true>), named!("wake with error", wake::<false>)];

/// The coroutine, and an iterator result that it is about to yield as it is.
pub(crate) fn pass_on(_: Cx, it: &[Value]) -> Res {
    coroutine_of(it[0]).passes_on.set(true);
    Ok(it[1])
}

/// Declares the constructor of one flavour of function, and the prototype of those functions.
macro_rules! function_flavour {
    ($constructor:ident, $prototype:ident, $name:literal, $flavour:ident $(, $instances:path)?) => {
        static $constructor: Intrinsic = Intrinsic::class($name, 1, &$prototype, |cx, args| dynamic_function(cx, args, Flavour::$flavour)).extending(&FUNCTION);
        root!($name, $constructor);
        static $prototype: Intrinsic = Intrinsic::inheriting(&FUNCTION_PROTOTYPE).with(&[
                $(Member::intrinsic("prototype", &$instances).flags(Flags::CONFIGURABLE),)?
                Member::intrinsic("constructor", &$constructor).flags(Flags::CONFIGURABLE),
                Member::tag($name),
            ]);
    };
}

function_flavour!(
    GENERATOR_FUNCTION,
    GENERATOR,
    "GeneratorFunction",
    Generator,
    generator::PROTOTYPE
);
function_flavour!(ASYNC_FUNCTION, ASYNC, "AsyncFunction", Async);
function_flavour!(
    ASYNC_GENERATOR_FUNCTION,
    ASYNC_GENERATOR,
    "AsyncGeneratorFunction",
    AsyncGenerator,
    async_generator::PROTOTYPE
);

/// What a function of this flavour inherits from.
pub(crate) fn function_prototype(flavour: Flavour) -> &'static Intrinsic {
    [&FUNCTION_PROTOTYPE, &GENERATOR, &ASYNC, &ASYNC_GENERATOR][flavour as usize]
}

/// What the `prototype` of a generator function inherits from.
pub(crate) fn generator_prototype(flavour: Flavour) -> Option<&'static Intrinsic> {
    match flavour {
        Flavour::Generator => Some(&generator::PROTOTYPE),
        Flavour::AsyncGenerator => Some(&async_generator::PROTOTYPE),
        _ => None,
    }
}
