//! `process`.

mod environment;
mod events;

pub(crate) use events::warn;
pub(crate) use events::{announce_late_handler, emit};

use super::arguments::{self, MAX_SAFE, out_of_range, wrong_type};
use super::buffer::{self, Codec, View};
use super::performance::elapsed;
use super::ticks::enqueue_tick;
use crate::builtins::support::record;
use crate::prelude::*;
use perigord_engine::Permission;

pub(crate) static PROCESS: Intrinsic = Intrinsic::plain(&[
    property("argv", |cx| {
        cx.array_of(state(cx).argv.borrow().iter().map(|it| cx.string(it))).into()
    }),
    Member::accessor("env", environment, |cx, args| {
        state(cx).environment.set(args.at(0));
        Ok(Value::UNDEFINED)
    })
    .flags(Flags::ENUMERABLE.with(Flags::CONFIGURABLE, true)),
    Member::accessor(
        "exitCode",
        |cx, _| Ok(state(cx).exit_code.get()),
        |cx, args| set_exit_code(cx, args.at(0)).map(|()| Value::UNDEFINED),
    )
    .flags(Flags::ENUMERABLE),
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
            set_exit_code(cx, args.at(0))?;
        }
        emit_exit(cx, 0)?;
        Err(Env::of(cx.thread).exit(cx.thread, exit_code(cx)?.unwrap_or(0)))
    }),
    Member::intrinsic("hrtime", &HRTIME),
    Member::intrinsic("memoryUsage", &MEMORY_USAGE),
    Member::method("nextTick", 1, |cx, args| {
        arguments::function(cx, args.at(0), "callback")?;
        enqueue_tick(cx, args.values);
        Ok(Value::UNDEFINED)
    }),
    Member::method("on", 2, events::add::<false, false>),
    Member::alias("addListener", "on"),
    Member::method("once", 2, events::add::<true, false>),
    Member::method("prependListener", 2, events::add::<false, true>),
    Member::method("prependOnceListener", 2, events::add::<true, true>),
    Member::method("off", 2, events::remove),
    Member::alias("removeListener", "off"),
    Member::method("removeAllListeners", 1, events::remove_all),
    Member::method("listeners", 1, |cx, args| {
        Ok(cx.array_from(events::of(cx, args.at(0).to_key(cx)?)).into())
    }),
    Member::method("listenerCount", 2, |cx, args| {
        let (all, wanted) = (events::of(cx, args.at(0).to_key(cx)?), args.at(1));
        Ok(all.iter().filter(|&&it| wanted.is_nullish() || it == wanted).count().into())
    }),
    Member::method("emit", 1, events::emit_for_script),
    Member::method("emitWarning", 4, events::emit_warning),
    Member::method("uptime", 0, |cx, _| Ok(elapsed(cx).as_secs_f64().into())),
    Member::tag("process"),
]);

static HRTIME: Intrinsic =
    Intrinsic::function("hrtime", 1, hrtime).with(&[Member::method("bigint", 0, |cx, _| {
        Ok(BigInt::value(cx, elapsed(cx).as_nanos()))
    })]);

static MEMORY_USAGE: Intrinsic = Intrinsic::function("memoryUsage", 0, |cx, _| {
    // The bytes of array buffers are in our heap, and outside node's.
    let outside = cx.realm.buffer_bytes.get();
    let used = (cx.heap().live_bytes() + cx.heap().allocated_bytes()).saturating_sub(outside);
    let fields = [
        ("rss", resident_bytes(cx)?),
        ("heapTotal", used.into()),
        ("heapUsed", used.into()),
        ("external", outside.into()),
        ("arrayBuffers", outside.into()),
    ];
    Ok(record(cx, &fields).into())
})
.with(&[Member::method("rss", 0, |cx, _| resident_bytes(cx))]);

const fn property(name: &'static str, make: fn(Cx) -> Value) -> Member {
    Member::value(name, make).flags(Flags::ALL)
}

#[derive(Default)]
struct State {
    argv: RefCell<Vec<String>>,
    exit_code: Slot,
    /// Undefined until it is first read.
    environment: Slot,
}

heap_type!(State, "process", [exit_code, environment]);
realm_state!(fn state -> State);

/// Sets `process.argv`, before any script has run.
pub(crate) fn set_argv(cx: Cx, argv: &[String]) {
    state(cx).argv.replace(argv.to_vec());
}

fn environment(cx: Cx, _: &Args) -> Res {
    let state = state(cx);
    if state.environment.get().is_undefined() {
        state.environment.set(environment::new(cx)?);
    }
    Ok(state.environment.get())
}

fn hrtime(cx: Cx, args: &Args) -> Res {
    let mut since = [0.0; 2];
    if !args.at(0).is_undefined() {
        let Some(time) = args.at(0).as_object().filter(|it| it.kind() == Kind::Array) else {
            return wrong_type(cx, "time", "an instance of Array", args.at(0));
        };
        if time.array_length() != 2 {
            return out_of_range(cx, "time", "2", time.array_length().into());
        }
        since = [time.get(cx, 0u32)?.to_number(cx)?, time.get(cx, 1u32)?.to_number(cx)?];
    }
    let now = elapsed(cx);
    let nanoseconds = f64::from(now.subsec_nanos()) - since[1];
    let borrow = f64::from(nanoseconds < 0.0);
    let seconds = now.as_secs() as f64 - since[0] - borrow;
    Ok(cx.array(&[seconds.into(), (nanoseconds + borrow * 1e9).into()]).into())
}

fn resident_bytes(cx: Cx) -> Res {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    match line.and_then(|kilobytes| kilobytes.trim().parse::<u64>().ok()) {
        Some(kilobytes) => Ok((kilobytes * 1024).into()),
        None => cx.throw_error(ErrorKind::Error, "cannot read the process's size from /proc"),
    }
}

pub(crate) fn working_directory(cx: Cx) -> Res<String> {
    let env = Env::of(cx.thread);
    if ![Permission::Files, Permission::WriteFiles].iter().any(|&it| env.grants().cover_any(it)) {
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
    let write = cx.function("write", 3, write);
    record(cx, &[("fd", descriptor.into()), ("write", write.into())]).into()
}

/// The `write` of standard output or error: a chunk, an encoding and a callback.
fn write(cx: Cx, args: &Args, write: fn(&Env, &[u8])) -> Res {
    let (encoding, done) = if args.at(1).is_callable() {
        (Value::UNDEFINED, args.at(1))
    } else {
        (args.at(1), args.at(2))
    };
    let bytes = match (args.at(0).as_string(), View::of(args.at(0))) {
        (Some(text), _) => Codec::or_default(cx, encoding)?.encode(text),
        (_, Some(view)) => buffer::load(&view),
        _ => {
            let expected = "of type string or an instance of Buffer, TypedArray, or DataView";
            return wrong_type(cx, "chunk", expected, args.at(0));
        }
    };
    write(Env::of(cx.thread), &bytes);
    if done.is_callable() {
        enqueue_tick(cx, &[done]);
    }
    Ok(Value::TRUE)
}

/// The `write` that a script has put in place of a stream's own, with that stream.
pub(super) fn replaced_write(cx: Cx, stream: &str) -> Res<Option<[Value; 2]>> {
    let Some(process) = PROCESS.peek(cx) else { return Ok(None) };
    let stream = process.get(cx, stream)?;
    let write = arguments::option(cx, stream, "write")?;
    let is_own = write.data::<Native>().is_some_and(|native| {
        matches!(native.body, Body::Rust(_)) && native.member.get().is_none()
    });
    Ok((write.is_callable() && !is_own).then_some([write, stream]))
}

pub(crate) fn set_exit_code(cx: Cx, code: Value) -> Res<()> {
    if !code.is_nullish() {
        let digits = code.as_string().filter(|text| !text.is_empty());
        let number = digits.map(|_| code.to_number(cx)).transpose()?.filter(|it| !it.is_nan());
        arguments::integer(cx, number.map_or(code, Value::from), "code", -MAX_SAFE..=MAX_SAFE)?;
    }
    state(cx).exit_code.set(code);
    Ok(())
}

/// `process.exitCode`, if that is set.
pub(crate) fn exit_code(cx: Cx) -> Res<Option<i32>> {
    let code = state(cx).exit_code.get();
    (!code.is_nullish()).then(|| code.to_int32(cx)).transpose()
}

/// Tells the listeners, once, that the program is ending.
pub(crate) fn emit_exit(cx: Cx, default: i32) -> Res<bool> {
    let event = "exit".key(cx);
    let functions = events::of(cx, event);
    events::forget_exit_listeners(cx);
    events::call(cx, event, &functions, &[exit_code(cx)?.unwrap_or(default).into()])
}

/// Forgets what belongs to one main program, since a context may run another.
pub(crate) fn end_program(cx: Cx) {
    events::forget_exit_listeners(cx);
    state(cx).exit_code.set(Value::UNDEFINED);
}
