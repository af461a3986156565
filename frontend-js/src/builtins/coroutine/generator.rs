//! Generator objects.

use super::{Coroutine, Pause, State, conclude, run_body};
use crate::builtins::iterator::ITERATOR_PROTOTYPE;
use crate::objects::resumable::Resume;
use crate::prelude::*;

pub(super) static PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE).with(&[
    Member::intrinsic("constructor", &super::GENERATOR).flags(Flags::CONFIGURABLE),
    Member::resume(|cx, args| method(cx, args, Resume::Next), step),
    Member::method("return", 1, |cx, args| method(cx, args, Resume::Return)),
    Member::method("throw", 1, |cx, args| method(cx, args, Resume::Throw)),
    Member::tag("Generator"),
]);

/// Why a generator has stopped, and whether a yielded value is already an iterator result.
type Stop = (Pause, bool);

#[inline]
fn stop_of(this: Gc<Coroutine>, result: Res) -> Res<Stop> {
    Ok((conclude(this, result)?, this.passes_on.take()))
}

/// `run` runs its body.
#[inline]
fn advance(
    cx: Cx,
    (object, mode, sent): (Value, Resume, Value),
    run: impl FnOnce(Gc<Coroutine>) -> Res,
) -> Res<Stop> {
    let Some(this) = object.data::<Coroutine>().filter(|this| this.flavour() == Flavour::Generator)
    else {
        return cx.type_error(format!(
            "Generator method called on incompatible receiver {}",
            object.describe(cx)
        ));
    };
    match (this.state.get(), mode) {
        (State::Running, _) => cx.type_error("Generator is already running"),
        (State::Suspended, _) | (State::Start, Resume::Next) => match run(this) {
            Err(unwind) if cx.thread.is_stopping() => Err(unwind),
            result => stop_of(this, result),
        },
        _ => {
            this.state.set(State::Done);
            match mode {
                Resume::Next => Ok((Pause::Returns(Value::UNDEFINED), false)),
                Resume::Return => Ok((Pause::Returns(sent), false)),
                Resume::Throw => cx.throw(sent),
            }
        }
    }
}

fn method(cx: Cx, args: &Args, mode: Resume) -> Res {
    let run = |this| {
        sequel!(cx, run_body(cx, this, mode, args.at(0)), "generator", [this], |cx, it, result| {
            Ok(result_of(cx, stop_of(cx.part(it[0])?, result)?))
        })
    };
    Ok(result_of(cx, advance(cx, (args.this, mode, args.at(0)), run)?))
}

#[inline]
fn result_of(cx: Cx, stop: Stop) -> Value {
    match stop {
        (Pause::Yields(result), true) => result,
        (Pause::Yields(value), false) => cx.iterator_result(value, false),
        (Pause::Returns(value), _) => cx.iterator_result(value, true),
        (Pause::Awaits, _) => unreachable!("a generator does not await"),
    }
}

fn step(cx: Cx, object: Value) -> Res<Option<Value>> {
    // Only a loop's own step can be paused, which takes `EMPTY` for the end.
    let run = |this| {
        let result = run_body(cx, this, Resume::Next, Value::UNDEFINED);
        sequel!(cx, result, "generator in a loop", [this], |cx, it, result| {
            Ok(item_of(cx, stop_of(cx.part(it[0])?, result)?)?.unwrap_or(Value::EMPTY))
        })
    };
    item_of(cx, advance(cx, (object, Resume::Next, Value::UNDEFINED), run)?)
}

#[inline]
fn item_of(cx: Cx, stop: Stop) -> Res<Option<Value>> {
    match stop {
        (Pause::Yields(value), false) => Ok(Some(value)),
        (Pause::Yields(result), true) if !result.get(cx, &names::DONE)?.to_boolean() => {
            result.get(cx, &names::VALUE).map(Some)
        }
        _ => Ok(None),
    }
}
