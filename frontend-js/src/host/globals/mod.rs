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
pub(crate) mod scripted;
pub(super) mod shell;
pub(crate) mod system_errors;
mod table;
pub(crate) mod ticks;
pub(crate) mod timers;

use crate::objects::hooks::Offer;
use crate::prelude::*;
use scripted::scripted;
use timers::Schedule;

pub(super) fn queue_microtask(cx: Cx, args: &Args) -> Res {
    cx.enqueue_call(arguments::function(cx, args.at(0), "callback")?, &[]);
    Ok(Value::UNDEFINED)
}

/// What the option `js.builtins` gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Surroundings {
    Language,
    Web,
    All,
}

impl Surroundings {
    pub fn of(cx: Cx) -> Surroundings {
        match Env::of(cx.thread).option("js.builtins") {
            None | Some("all") => Surroundings::All,
            Some("web") => Surroundings::Web,
            Some(_) => Surroundings::Language,
        }
    }
}

pub(super) fn is_offered<'a>(cx: Cx<'a>) -> Offer<'a> {
    let rows = cx.library().globals.len()
        + match Surroundings::of(cx) {
            Surroundings::Language => 0,
            Surroundings::Web => GLOBALS.iter().take_while(|it| it.name() != "global").count(),
            Surroundings::All => GLOBALS.len(),
        };
    let removed = Env::of(cx.thread).option("js.without");
    Box::new(move |row, name| {
        row < rows && removed.is_none_or(|it| it.split(',').all(|it| it != name))
    })
}

pub(crate) static GLOBALS: &[Member] = &[
    // As on the web.
    Member::intrinsic("console", &console::CONSOLE),
    Member::intrinsic("DOMException", &exception::DOM_EXCEPTION),
    Member::intrinsic("performance", &performance::PERFORMANCE),
    Member::intrinsic("TextDecoder", &encoding::TEXT_DECODER),
    Member::intrinsic("TextEncoder", &encoding::TEXT_ENCODER),
    Member::method("atob", 1, encoding::atob),
    Member::method("btoa", 1, encoding::btoa),
    Member::method("queueMicrotask", 1, queue_microtask),
    Member::method("structuredClone", 1, clone::structured_clone),
    Member::method("setTimeout", 2, |cx, args| timers::set(cx, args, Schedule::Once)),
    Member::method("setInterval", 2, |cx, args| timers::set(cx, args, Schedule::Repeating)),
    Member::method("clearTimeout", 1, timers::clear::<false>),
    Member::method("clearInterval", 1, timers::clear::<false>),
    scripted!("AbortController" of "#web/events" in Cx::global),
    scripted!("AbortSignal" of "#web/events" in Cx::global),
    scripted!("CustomEvent" of "#web/events" in Cx::global),
    scripted!("Event" of "#web/events" in Cx::global),
    scripted!("EventTarget" of "#web/events" in Cx::global),
    scripted!("URL" of "#web/url" in Cx::global),
    scripted!("URLSearchParams" of "#web/url" in Cx::global),
    scripted!("crypto" of "#web/crypto" in Cx::global),
    // As in node.
    Member::value("global", |cx| cx.global().into()),
    Member::intrinsic("Buffer", &buffer::BUFFER),
    Member::intrinsic("process", &process::PROCESS),
    Member::method("setImmediate", 1, |cx, args| timers::set(cx, args, Schedule::Immediate)),
    Member::method("clearImmediate", 1, timers::clear::<true>),
    // As in a shell.
    Member::method("print", 1, |cx, args| shell::print(cx, args, Env::write_out)),
    Member::method("printErr", 1, |cx, args| shell::print(cx, args, Env::write_err)),
    Member::method("load", 1, shell::load),
    Member::method("read", 1, shell::read),
    Member::method("readline", 1, shell::read_line),
    Member::method("quit", 1, shell::quit),
    Member::method("newGlobal", 0, |cx, _| Ok(cx.new_realm().into())),
    Member::intrinsic("Polyglot", &polyglot::POLYGLOT),
];
