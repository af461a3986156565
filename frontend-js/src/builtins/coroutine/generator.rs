//! Generator objects.

use super::{Coroutine, Pause, State, resume};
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

/// Also gives whether a yielded value is already an iterator result.
fn advance(cx: Cx, object: Value, mode: Resume, sent: Value) -> Res<(Pause, bool)> {
    let Some(this) = object.data::<Coroutine>().filter(|this| this.flavour() == Flavour::Generator)
    else {
        return cx.type_error(format!(
            "Generator method called on incompatible receiver {}",
            object.describe(cx)
        ));
    };
    match (this.state.get(), mode) {
        (State::Running, _) => cx.type_error("Generator is already running"),
        (State::Suspended, _) | (State::Start, Resume::Next) => {
            Ok((resume(cx, this, mode, sent)?, this.passes_on.take()))
        }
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
    Ok(match advance(cx, args.this, mode, args.at(0))? {
        (Pause::Yields(result), true) => result,
        (Pause::Yields(value), false) => cx.iterator_result(value, false),
        (Pause::Returns(value), _) => cx.iterator_result(value, true),
        (Pause::Awaits, _) => unreachable!("a generator does not await"),
    })
}

fn step(cx: Cx, object: Value) -> Res<Option<Value>> {
    match advance(cx, object, Resume::Next, Value::UNDEFINED)? {
        (Pause::Yields(value), false) => Ok(Some(value)),
        (Pause::Yields(result), true) if !result.get(cx, &names::DONE)?.to_boolean() => {
            result.get(cx, &names::VALUE).map(Some)
        }
        _ => Ok(None),
    }
}
