//! What a script sees of its surroundings.

pub(crate) mod arguments;
pub(super) mod buffer;
pub(super) mod clone;
pub(super) mod console;
pub(super) mod encoding;
pub(super) mod exception;
pub(super) mod performance;
pub(crate) mod process;
pub(super) mod shell;
mod table;
pub(crate) mod timers;

use crate::prelude::*;

/// Queues a microtask that calls `function` with exactly these arguments.
pub(super) fn enqueue_call(cx: Cx, function: Value, arguments: &[Value]) {
    static APPLY: Intrinsic = Intrinsic::custom(
        |cx| {
            cx.function("", 0, |cx, args| {
                args.at(0).call(cx, Value::UNDEFINED, &args.at(1).to_object(cx)?.to_list(cx)?)
            })
        },
        &[],
    );
    cx.enqueue_job(APPLY.get(cx).into(), [function, cx.array(arguments).into(), Value::UNDEFINED]);
}

pub(super) fn queue_microtask(cx: Cx, args: &Args) -> Res {
    enqueue_call(cx, arguments::function(cx, args.at(0), "callback")?, &[]);
    Ok(Value::UNDEFINED)
}
