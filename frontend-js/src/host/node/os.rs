//! What `os` learns from the system.

use crate::builtins::support::record;
use crate::prelude::*;
use perigord_engine::Permission;
use rustix::process::{getgid, getuid};

pub(super) fn system(cx: Cx, _: &Args) -> Res {
    Env::of(cx.thread).require(cx.thread, Permission::Environment, "describe the machine")?;
    let (names, state) = (rustix::system::uname(), rustix::system::sysinfo());
    let text = |name: &std::ffi::CStr| cx.string(&name.to_string_lossy());
    let bytes = |units: u64| Value::from(units * u64::from(state.mem_unit));
    let fields = [
        ("hostname", text(names.nodename())),
        ("release", text(names.release())),
        ("version", text(names.version())),
        ("machine", text(names.machine())),
        (
            "availableParallelism",
            std::thread::available_parallelism().map_or(1, usize::from).into(),
        ),
        ("totalmem", bytes(state.totalram)),
        ("freemem", bytes(state.freeram)),
        ("uptime", (state.uptime as f64).into()),
        ("loadavg", cx.array_of(state.loads.map(|load| load as f64 / 65536.0)).into()),
        ("uid", getuid().as_raw().into()),
        ("gid", getgid().as_raw().into()),
    ];
    Ok(record(cx, &fields).into())
}
