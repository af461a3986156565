//! The parts of node's own modules that scripts need to read, write, show and check things.

pub(super) mod assert;
mod fs;
mod path;

use super::OBJECT_PROTOTYPE;
use super::host::performance::PERFORMANCE;
use super::host::process::PROCESS;
use super::inspect::{INSPECT, format};
use crate::prelude::*;

/// The exports of the module with this name.
pub(crate) fn node_module(cx: Cx, name: &str) -> Option<Obj> {
    let module = match name {
        "assert" => &assert::ASSERT,
        "buffer" => &super::host::buffer::MODULE,
        "fs" => &fs::FS,
        "path" | "path/posix" => &path::PATH,
        "perf_hooks" => &PERF_HOOKS,
        "process" => &PROCESS,
        "util" => &UTIL,
        _ => return None,
    };
    Some(module.get(cx))
}

const fn export(name: &'static str, length: u8, body: NativeFn) -> Member {
    Member::method(name, length, body).flags(Flags::ALL)
}

static PERF_HOOKS: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[Member::intrinsic("performance", &PERFORMANCE).flags(Flags::ALL)],
);

static UTIL: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        export("format", 0, |cx, args| Ok(cx.string(&format(cx, args.values)?))),
        Member::intrinsic("inspect", &INSPECT).flags(Flags::ALL),
        Member::intrinsic("TextDecoder", &super::host::encoding::TEXT_DECODER).flags(Flags::ALL),
        Member::intrinsic("TextEncoder", &super::host::encoding::TEXT_ENCODER).flags(Flags::ALL),
        Member::script(
            "inherits",
            2,
            "function (child, parent) {
                Object.defineProperty(child, 'super_', { value: parent, writable: true, configurable: true });
                Object.setPrototypeOf(child.prototype, parent.prototype);
            }",
        )
        .flags(Flags::ALL),
        Member::script(
            "promisify",
            1,
            "function (original) {
                return function (...values) {
                    return new Promise((resolve, reject) => {
                        original.call(this, ...values, (error, value) => error ? reject(error) : resolve(value));
                    });
                };
            }",
        )
        .flags(Flags::ALL),
    ],
);
