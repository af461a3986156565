//! The parts of node's own modules that scripts need to read, write, show and check things.

mod assert;
mod fs;
mod os;
mod path;
mod util;

pub(super) use fs::descriptors::close_all as close_files;

use super::globals::buffer::MODULE;
use super::globals::performance::PERFORMANCE;
use super::globals::process::PROCESS;
use crate::prelude::*;

/// The exports of the module with this name.
pub(crate) fn node_module(cx: Cx, name: &str) -> Option<Obj> {
    let module = match name {
        "assert" => &assert::ASSERT,
        "assert/strict" => &assert::STRICT,
        "buffer" => &MODULE,
        "fs" => &fs::FS,
        "os" => &os::OS,
        "path" | "path/posix" => &path::PATH,
        "perf_hooks" => &PERF_HOOKS,
        "process" => &PROCESS,
        "util" => &util::UTIL,
        _ => return None,
    };
    Some(module.get(cx))
}

const fn export(name: &'static str, length: u8, body: NativeFn) -> Member {
    Member::method(name, length, body).flags(Flags::ALL)
}

static PERF_HOOKS: Intrinsic =
    Intrinsic::plain(&[Member::intrinsic("performance", &PERFORMANCE).flags(Flags::ALL)]);
