//! The listeners of `process`, and its warnings.

use super::PROCESS;
use crate::host::globals::arguments::{self, unsupported, wrong_type};
use crate::host::globals::ticks::enqueue_tick;
use crate::host::inspect::inspect;
use crate::prelude::*;

#[derive(Clone, Copy)]
struct Listener {
    event: Key,
    function: Value,
    once: bool,
}

/// With whether anything has listened for new listeners, so that adding one need not look.
#[derive(Default)]
struct Listeners(RefCell<Vec<Listener>>, Cell<bool>);

heap_type!(Listeners, "listeners", [0]);
trace_fields!(Listener, [event, function]);

agent_state!(fn listeners -> Listeners, "listeners");
fields!(Listener { event, function, once });
saved!(Listeners, "listeners", { 0, 1 });

/// The functions that listen for an event, in order.
pub(super) fn of(cx: Cx, event: Key) -> RootedVec {
    let (mut functions, all) = (cx.list(), listeners(cx));
    all.0.borrow().iter().filter(|it| it.event == event).for_each(|it| functions.push(it.function));
    functions
}

pub(super) fn add<const ONCE: bool, const FIRST: bool>(cx: Cx, args: &Args) -> Res {
    let (event, function) =
        (args.at(0).to_key(cx)?, arguments::function(cx, args.at(1), "listener")?);
    let name = event.to_string();
    let is_signal = name.strip_prefix("SIG").is_some_and(|rest| {
        (2..=6).contains(&rest.len())
            && rest.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit())
    });
    if is_signal || name == "multipleResolves" {
        return unsupported(cx, &format!("Listening for {name}"));
    }
    let all = listeners(cx);
    if all.1.get() {
        emit(cx, "newListener", &[args.at(0), function])?;
    }
    all.1.update(|before| before || name == "newListener");
    cx.heap().before_push::<Listener>(all.0.borrow().len(), all.0.borrow().capacity());
    let place = if FIRST { 0 } else { all.0.borrow().len() };
    all.0.borrow_mut().insert(place, Listener { event, function, once: ONCE });
    Ok(args.this)
}

/// Removes the last listener that passes a test, and says whether there was one.
fn remove_last(cx: Cx, test: impl Fn(&Listener) -> bool) -> Res<bool> {
    let all = listeners(cx);
    let Some(place) = all.0.borrow().iter().rposition(test) else { return Ok(false) };
    let removed = all.0.borrow_mut().remove(place);
    emit(cx, "removeListener", &[removed.event.to_value(cx), removed.function]).map(|_| true)
}

pub(super) fn remove(cx: Cx, args: &Args) -> Res {
    let (event, function) =
        (args.at(0).to_key(cx)?, arguments::function(cx, args.at(1), "listener")?);
    remove_last(cx, |it| it.event == event && it.function == function).map(|_| args.this)
}

pub(super) fn remove_all(cx: Cx, args: &Args) -> Res {
    let event = args.values.first().map(|event| event.to_key(cx)).transpose()?;
    while remove_last(cx, |it| event.is_none_or(|event| it.event == event))? {}
    Ok(args.this)
}

pub(super) fn forget_exit_listeners(cx: Cx) {
    let events = ["beforeExit", "exit"].map(|name| name.key(cx));
    listeners(cx).0.borrow_mut().retain(|it| !events.contains(&it.event));
}

/// Calls the listeners of an event, and says whether there were any.
pub(crate) fn emit(cx: Cx, event: impl IntoKey, arguments: &[Value]) -> Res<bool> {
    let event = event.key(cx);
    let functions = of(cx, event);
    for &function in functions.iter() {
        remove_last(cx, |it| it.once && it.event == event && it.function == function)?;
        function.call(cx, PROCESS.get(cx).into(), arguments)?;
    }
    Ok(!functions.is_empty())
}

/// `process.emit`.
pub(super) fn emit_for_script(cx: Cx, args: &Args) -> Res {
    let (event, error) = (args.at(0).to_key(cx)?, args.at(1));
    let was_heard = emit(cx, event, args.from(1))?;
    if was_heard || event != "error".key(cx) {
        Ok(was_heard.into())
    } else if is_error(error) {
        cx.throw(error)
    } else {
        let message = format!("Unhandled error. ({})", inspect(cx, error)?);
        cx.throw_coded(ErrorKind::Error, "ERR_UNHANDLED_ERROR", message)
    }
}

fn is_error(value: Value) -> bool {
    value.as_object().is_some_and(|object| object.kind() == Kind::Error)
}

fn new_warning(cx: Cx, name: &str, message: &str) -> Obj {
    let warning = cx.error(ErrorKind::Error, message);
    warning.put(cx, &names::NAME, cx.string(name), Flags::ALL);
    warning
}

/// In the next tick, shows a warning and tells the listeners.
pub(crate) fn warn(cx: Cx, name: &str, message: &str) {
    announce(cx, new_warning(cx, name, message).into());
}

fn announce(cx: Cx, warning: Value) {
    let show = cx.function(
        "",
        1,
        named!("show warning", |cx, args| {
            let part = |name: &str, before: &str, after: &str| {
                let text = args.at(0).get(cx, name)?.as_string();
                Ok(text.map(|text| format!("{before}{text}{after}")).unwrap_or_default())
            };
            let (code, detail) = (part("code", "[", "] ")?, part("detail", "\n", "")?);
            let line = format!("(perigord) {code}{}{detail}\n", args.at(0).to_str(cx)?);
            Env::of(cx.thread).write_err(line.as_bytes());
            emit(cx, "warning", &[args.at(0)]).map(Value::from)
        }),
    );
    enqueue_tick(cx, &[show.into(), warning]);
}

/// `process.emitWarning`.
pub(super) fn emit_warning(cx: Cx, args: &Args) -> Res {
    if is_error(args.at(0)) {
        announce(cx, args.at(0));
        return Ok(Value::UNDEFINED);
    }
    let Some(message) = args.at(0).as_string() else {
        return wrong_type(cx, "warning", "of type string or an instance of Error", args.at(0));
    };
    let option = |name| args.at(1).get(cx, name);
    let [name, code, detail, caller] = match (args.at(1), args.at(2)) {
        (caller, _) if caller.is_callable() => {
            [Value::UNDEFINED, Value::UNDEFINED, Value::UNDEFINED, caller]
        }
        (all, _) if all.is_object() => {
            [option("type")?, option("code")?, option("detail")?, option("ctor")?]
        }
        (name, caller) if caller.is_callable() => {
            [name, Value::UNDEFINED, Value::UNDEFINED, caller]
        }
        (name, code) => [name, code, Value::UNDEFINED, args.at(3)],
    };
    let name = if name.to_boolean() {
        arguments::string(cx, name, "type")?.to_string()
    } else {
        "Warning".into()
    };
    let warning = new_warning(cx, &name, &message.to_string());
    if !code.is_undefined() {
        warning.put(cx, "code", arguments::string(cx, code, "code")?, Flags::ALL);
    }
    if detail.is::<Str>() {
        warning.put(cx, "detail", detail, Flags::ALL);
    }
    stack::capture(cx, warning, caller)?;
    announce(cx, warning.into());
    Ok(Value::UNDEFINED)
}

#[cold]
pub(crate) fn announce_late_handler(cx: Cx, promise: Obj) {
    let announce = cx.function(
        "",
        1,
        named!("announce late handler", |cx, args| emit(cx, "rejectionHandled", args.values)
            .map(Value::from)),
    );
    enqueue_tick(cx, &[announce.into(), promise.into()]);
}
