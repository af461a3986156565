//! `process`.

use super::performance::elapsed;
use crate::builtins::support::record;
use crate::builtins::{OBJECT_PROTOTYPE, binary};
use crate::prelude::*;
use perigord_engine::{Env, Permission};
use std::cell::RefCell;
use std::collections::VecDeque;

pub(in crate::builtins) static PROCESS: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        property("argv", |cx| strings(cx, &state(cx).argv.borrow())),
        property("env", environment),
        property("exitCode", |_| Value::UNDEFINED),
        property("pid", |_| std::process::id().into()),
        property("platform", |cx| cx.string(std::env::consts::OS)),
        property("version", |cx| cx.string(concat!("v", env!("CARGO_PKG_VERSION")))),
        property("versions", |cx| {
            record(cx, &[("perigord", cx.string(env!("CARGO_PKG_VERSION")))]).into()
        }),
        property("stdout", |cx| stream(cx, 1, |cx, args| write(cx, args, Env::write_out))),
        property("stderr", |cx| stream(cx, 2, |cx, args| write(cx, args, Env::write_err))),
        Member::method("cwd", 0, |cx, _| Ok(cx.string(&working_directory(cx)?))),
        Member::method("exit", 1, |cx, args| {
            if !args.at(0).is_undefined() {
                PROCESS.get(cx).set(cx, "exitCode", args.at(0))?;
            }
            Err(Env::of(cx.thread).exit(cx.thread, exit_code(cx)?))
        }),
        Member::intrinsic("hrtime", &HRTIME),
        Member::method("memoryUsage", 0, |cx, _| {
            let bytes = Value::from(cx.heap().live_bytes() + cx.heap().allocated_bytes());
            Ok(record(cx, &[("heapTotal", bytes), ("heapUsed", bytes)]).into())
        }),
        Member::method("nextTick", 1, |cx, args| {
            super::callback(cx, args.at(0))?;
            state(cx).ticks.borrow_mut().push_back(RootedVec::from_slice(cx.heap(), args.values));
            Ok(Value::UNDEFINED)
        }),
        Member::method("on", 2, |cx, args| listen(cx, args, false)),
        Member::method("once", 2, |cx, args| listen(cx, args, true)),
        Member::method("off", 2, |cx, args| {
            let (event, state) = (args.at(0).to_key(cx)?, state(cx));
            state
                .listeners
                .borrow_mut()
                .retain(|it| it.event != event || it.function != args.at(1));
            Ok(args.this)
        }),
        Member::alias("removeListener", "off"),
        Member::method("emit", 1, |cx, args| {
            Ok(emit(cx, args.at(0).to_key(cx)?, args.from(1))?.into())
        }),
        Member::method("uptime", 0, |cx, _| Ok(elapsed(cx).as_secs_f64().into())),
        Member::tag("process"),
    ],
);

static HRTIME: Intrinsic = Intrinsic::custom(
    |cx| {
        cx.function("hrtime", 1, |cx, args| {
            let part = |index: u32| {
                args.at(0).as_object().map_or(Ok(0), |it| it.get(cx, index)?.to_length(cx))
            };
            let time =
                elapsed(cx).saturating_sub(std::time::Duration::new(part(0)?, part(1)? as u32));
            Ok(cx.array(&[time.as_secs().into(), time.subsec_nanos().into()]).into())
        })
    },
    &[Member::method("bigint", 0, |cx, _| Ok(BigInt::value(cx, elapsed(cx).as_nanos())))],
);

const fn property(name: &'static str, make: fn(Cx) -> Value) -> Member {
    Member::value(name, make).flags(Flags::ALL)
}

#[derive(Default)]
struct State {
    argv: RefCell<Vec<String>>,
    /// Each is a callback, then its arguments.
    ticks: RefCell<VecDeque<RootedVec>>,
    listeners: RefCell<Vec<Listener>>,
}

struct Listener {
    event: Key,
    function: Value,
    once: bool,
}

heap_type!(State, "process", [ticks, listeners]);
trace_fields!(Listener, [event, function]);

fn state(cx: Cx) -> Gc<State> {
    static STATE: CacheId = CacheId::new();
    cx.cached_cell(&STATE, || cx.alloc(State::default()))
}

/// Sets `process.argv`, before any script has run.
pub(crate) fn set_argv(cx: Cx, argv: &[String]) {
    state(cx).argv.replace(argv.to_vec());
}

fn strings(cx: Cx, texts: &[String]) -> Value {
    cx.array(&texts.iter().map(|text| cx.string(text)).collect::<Vec<_>>()).into()
}

/// Empty unless the embedder allows more.
fn environment(cx: Cx) -> Value {
    let variables = cx.object();
    if Env::of(cx.thread).permits(Permission::Environment) {
        for (name, value) in std::env::vars_os() {
            variables.put(
                cx,
                &*name.to_string_lossy(),
                cx.string(&value.to_string_lossy()),
                Flags::ALL,
            );
        }
    }
    variables.into()
}

pub(in crate::builtins) fn working_directory(cx: Cx) -> Res<String> {
    let env = Env::of(cx.thread);
    if !env.grants().cover_any(Permission::Files) && !env.grants().cover_any(Permission::WriteFiles)
    {
        env.require(cx.thread, Permission::Files, "read the working directory")?;
    }
    match std::env::current_dir() {
        Ok(path) => Ok(path.to_string_lossy().into_owned()),
        Err(error) => {
            cx.throw_error(ErrorKind::Error, format!("cannot read the working directory: {error}"))
        }
    }
}

fn stream(cx: Cx, descriptor: i32, write: NativeFn) -> Value {
    record(cx, &[("fd", descriptor.into()), ("write", cx.function("write", 1, write).into())])
        .into()
}

/// The bytes of a string, in UTF-8, or of a buffer or a view.
pub(in crate::builtins) fn chunk_bytes(cx: Cx, chunk: Value) -> Res<Vec<u8>> {
    let bytes = chunk
        .as_string()
        .map(|text| text.to_string().into_bytes())
        .or_else(|| binary::copy_bytes(chunk));
    let refuse = || {
        format!(
            "The \"chunk\" argument must be a string or a Uint8Array. Received {}",
            chunk.describe(cx)
        )
    };
    bytes.map_or_else(|| cx.type_error(refuse()), Ok)
}

fn write(cx: Cx, args: &Args, write: fn(&Env, &[u8])) -> Res {
    write(Env::of(cx.thread), &chunk_bytes(cx, args.at(0))?);
    if let Some(&done) = args.values.last().filter(|last| last.is_callable()) {
        state(cx).ticks.borrow_mut().push_back(RootedVec::from_slice(cx.heap(), &[done]));
    }
    Ok(Value::TRUE)
}

/// Runs the callbacks of `process.nextTick`, and says whether there were any.
pub(crate) fn run_ticks(cx: Cx) -> Res<bool> {
    let (state, mut ran) = (state(cx), false);
    let next = || state.ticks.borrow_mut().pop_front();
    while let Some(call) = next() {
        call[0].call(cx, Value::UNDEFINED, &call[1..])?;
        ran = true;
    }
    Ok(ran)
}

fn listen(cx: Cx, args: &Args, once: bool) -> Res {
    let (event, function) = (args.at(0).to_key(cx)?, super::callback(cx, args.at(1))?);
    state(cx).listeners.borrow_mut().push(Listener { event, function, once });
    Ok(args.this)
}

/// Calls the listeners of an event, and says whether there were any.
pub(crate) fn emit(cx: Cx, event: Key, arguments: &[Value]) -> Res<bool> {
    let (state, mut functions) = (state(cx), cx.list());
    state
        .listeners
        .borrow()
        .iter()
        .filter(|it| it.event == event)
        .for_each(|it| functions.push(it.function));
    let is_last = event == "exit".key(cx);
    state.listeners.borrow_mut().retain(|it| it.event != event || !(it.once || is_last));
    for function in functions.iter() {
        function.call(cx, PROCESS.get(cx).into(), arguments)?;
    }
    Ok(!functions.is_empty())
}

/// Tells the listeners that the program is ending, and gives its status.
pub(crate) fn exit_code(cx: Cx) -> Res<i32> {
    let Some(process) = PROCESS.peek(cx) else { return Ok(0) };
    let code = || process.get(cx, "exitCode")?.to_int32(cx);
    emit(cx, "exit".key(cx), &[code()?.into()])?;
    code()
}
