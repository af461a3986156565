//! `process`.

mod environment;
mod events;

pub(crate) use events::warn;
pub(crate) use events::{announce_late_handler, emit};

use super::arguments::{self, MAX_SAFE, out_of_range, wrong_type};
use super::performance::elapsed;
use super::scripted::scripted;
use super::system_errors::checked;
use super::ticks::enqueue_tick;
use crate::builtins::support::record;
use crate::prelude::*;
use perigord_engine::Permission;

/// The release of node that the library follows. Packages choose their code by it.
const NODE_VERSION: &str = "20.19.0";
const STREAM: Flags = Flags::ENUMERABLE.with(Flags::CONFIGURABLE, true);

fn itself(cx: Cx) -> Obj {
    PROCESS.get(cx)
}

pub(crate) static PROCESS: Intrinsic = Intrinsic::plain(&[
    property("argv", |cx| {
        cx.array_of(state(cx).argv.borrow().iter().map(|it| cx.string(it))).into()
    }),
    Member::accessor(
        "env",
        |cx, _| environment(cx),
        |cx, args| {
            state(cx).environment.set(args.at(0));
            Ok(Value::UNDEFINED)
        },
    )
    .flags(Flags::ENUMERABLE.with(Flags::CONFIGURABLE, true)),
    Member::accessor(
        "exitCode",
        |cx, _| Ok(state(cx).exit_code.get()),
        |cx, args| set_exit_code(cx, args.at(0)).map(|()| Value::UNDEFINED),
    )
    .flags(Flags::ENUMERABLE),
    property("pid", |_| std::process::id().into()),
    property("platform", |cx| cx.string(std::env::consts::OS)),
    property("version", |cx| cx.string(&format!("v{NODE_VERSION}"))),
    property("arch", |cx| cx.string(if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" })),
    property("title", |cx| cx.string("perigord")),
    property("argv0", |cx| cx.string("perigord")),
    property("execArgv", |cx| cx.array(&[]).into()),
    property("execPath", |cx| {
        cx.string(state(cx).argv.borrow().first().map_or("perigord", |it| it))
    }),
    property("release", |cx| record(cx, &[("name", cx.string("node"))]).into()),
    property("features", |cx| cx.object().into()),
    property("versions", |cx| {
        record(
            cx,
            &[
                ("node", cx.string(NODE_VERSION)),
                ("perigord", cx.string(env!("CARGO_PKG_VERSION"))),
            ],
        )
        .into()
    }),
    scripted!("stdin" of "#stdio" in itself).flags(STREAM),
    scripted!("stdout" of "#stdio" in itself).flags(STREAM),
    scripted!("stderr" of "#stdio" in itself).flags(STREAM),
    Member::method("chdir", 1, change_directory),
    Member::method("getuid", 0, |cx, _| identity(cx, rustix::process::getuid().as_raw())),
    Member::method("geteuid", 0, |cx, _| identity(cx, rustix::process::geteuid().as_raw())),
    Member::method("getgid", 0, |cx, _| identity(cx, rustix::process::getgid().as_raw())),
    Member::method("getegid", 0, |cx, _| identity(cx, rustix::process::getegid().as_raw())),
    Member::method("umask", 1, |cx, args| match args.at(0) {
        Value::UNDEFINED => status_field(cx, "Umask:", 8).map(Value::from),
        _ => arguments::unsupported(cx, "Changing the umask"),
    }),
    Member::method("cwd", 0, |cx, _| Ok(cx.string(&working_directory(cx)?))),
    Member::method("exit", 1, |cx, args| {
        if !args.at(0).is_undefined() {
            set_exit_code(cx, args.at(0))?;
        }
        emit_exit(cx, 0)?;
        Value::from(itself(cx)).invoke(cx, "reallyExit", &[exit_code(cx)?.unwrap_or(0).into()])
    }),
    Member::method("reallyExit", 1, |cx, args| {
        Err(Env::of(cx.thread).exit(cx.thread, args.at(0).to_int32(cx)?))
    }),
    Member::method("kill", 2, |cx, _| arguments::unsupported(cx, "process.kill")),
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
    Member::alias("rawListeners", "listeners"),
    // It never warns of many listeners.
    Member::method("getMaxListeners", 0, |_, _| Ok(0.into())),
    Member::method("setMaxListeners", 1, |_, args| Ok(args.this)),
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
    let outside = cx.agent.buffer_bytes.get();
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
    is_exiting: Cell<bool>,
    /// Undefined until it is first read.
    environment: Slot,
}

heap_type!(State, "process", [exit_code, environment]);
agent_state!(fn state -> State, "process");
saved!(State, "process", { argv, exit_code, is_exiting, environment });

/// Sets `process.argv`, before any script has run.
pub(crate) fn set_argv(cx: Cx, argv: &[String]) {
    state(cx).argv.replace(argv.to_vec());
}

/// `process.env`, which is copied from the real one when it is first wanted.
pub(crate) fn environment(cx: Cx) -> Res {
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

fn status_field(cx: Cx, name: &str, radix: u32) -> Res<u64> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let digits = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    let unread = || cx.throw_error(ErrorKind::Error, "cannot read the process's status from /proc");
    digits.and_then(|digits| u64::from_str_radix(digits, radix).ok()).map_or_else(unread, Ok)
}

fn resident_bytes(cx: Cx) -> Res {
    status_field(cx, "VmRSS:", 10).map(|kilobytes| (kilobytes * 1024).into())
}

fn identity(cx: Cx, number: u32) -> Res {
    Env::of(cx.thread)
        .require(cx.thread, Permission::Environment, "learn the process's user")
        .map(|()| number.into())
}

/// That is the whole process's, and its host's too.
fn change_directory(cx: Cx, args: &Args) -> Res {
    let needed = [Permission::Files, Permission::WriteFiles, Permission::Environment];
    needed.into_iter().try_for_each(|it| {
        Env::of(cx.thread).require(cx.thread, it, "change the working directory")
    })?;
    let path =
        std::path::PathBuf::from(arguments::string(cx, args.at(0), "directory")?.to_string());
    checked(cx, "chdir", Some(&path), std::env::set_current_dir(&path)).map(|()| Value::UNDEFINED)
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

/// The `write` that a script has put in place of a stream's own, with that stream.
pub(super) fn replaced_write(cx: Cx, stream: &str) -> Res<Option<[Value; 2]>> {
    let own = PROCESS.peek(cx).and_then(|process| process.ordinary_get_own(cx, stream.key(cx)));
    let Some(own) =
        own.filter(|own| own.accessor().is_none_or(|it| it.get.data::<Native>().is_none()))
    else {
        return Ok(None);
    };
    let stream = own.read(cx, itself(cx).into())?;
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
    let Some(process) = PROCESS.peek(cx).filter(|_| !state(cx).is_exiting.replace(true)) else {
        return Ok(false);
    };
    // Packages wrap `emit` to run after all listeners.
    let arguments = [cx.string("exit"), exit_code(cx)?.unwrap_or(default).into()];
    Value::from(process).invoke(cx, "emit", &arguments).map(|it| it.to_boolean())
}

/// Forgets what belongs to one main program, since a context may run another.
pub(crate) fn end_program(cx: Cx) {
    events::forget_exit_listeners(cx);
    state(cx).is_exiting.set(false);
    state(cx).exit_code.set(Value::UNDEFINED);
}
