//! What a script sees of its surroundings.

pub(crate) mod arguments;
pub(super) mod buffer;
pub(super) mod clone;
pub(super) mod console;
pub(super) mod encoding;
pub(super) mod exception;
pub(super) mod performance;
mod polyglot;
pub(crate) mod process;
pub(super) mod shell;
mod table;
pub(crate) mod ticks;
pub(crate) mod timers;

use crate::prelude::*;
use timers::Schedule;

pub(super) fn queue_microtask(cx: Cx, args: &Args) -> Res {
    cx.enqueue_call(arguments::function(cx, args.at(0), "callback")?, &[]);
    Ok(Value::UNDEFINED)
}

pub(crate) static GLOBALS: &[Member] = &[
    // As in node.
    Member::value("global", |cx| cx.global().into()),
    Member::intrinsic("Buffer", &buffer::BUFFER),
    Member::intrinsic("console", &console::CONSOLE),
    Member::intrinsic("DOMException", &exception::DOM_EXCEPTION),
    Member::intrinsic("performance", &performance::PERFORMANCE),
    Member::intrinsic("process", &process::PROCESS),
    Member::intrinsic("TextDecoder", &encoding::TEXT_DECODER),
    Member::intrinsic("TextEncoder", &encoding::TEXT_ENCODER),
    Member::method("atob", 1, encoding::atob),
    Member::method("btoa", 1, encoding::btoa),
    Member::method("queueMicrotask", 1, queue_microtask),
    Member::method("structuredClone", 1, clone::structured_clone),
    Member::method("setTimeout", 2, |cx, args| timers::set(cx, args, Schedule::Once)),
    Member::method("setInterval", 2, |cx, args| timers::set(cx, args, Schedule::Repeating)),
    Member::method("setImmediate", 1, |cx, args| timers::set(cx, args, Schedule::Immediate)),
    Member::method("clearTimeout", 1, timers::clear::<false>),
    Member::method("clearInterval", 1, timers::clear::<false>),
    Member::method("clearImmediate", 1, timers::clear::<true>),
    // As in a shell.
    Member::method("print", 1, |cx, args| shell::print(cx, args, Env::write_out)),
    Member::method("printErr", 1, |cx, args| shell::print(cx, args, Env::write_err)),
    Member::method("load", 1, shell::load),
    Member::method("read", 1, shell::read),
    Member::method("readline", 1, shell::read_line),
    Member::method("quit", 1, shell::quit),
    Member::intrinsic("Polyglot", &polyglot::POLYGLOT),
];
