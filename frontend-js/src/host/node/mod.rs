//! Node's own modules. Their cores are Rust, and the rest is JavaScript in `library`, which is parsed
//! when it is first asked for.

mod assert;
mod crypto;
mod fs;
mod kinds;
mod os;
mod path;
mod stdio;
mod url;
mod util;

pub(super) use self::url::file_url;
pub(super) use fs::descriptors::close_all as close_files;
pub(super) use path::absolute_path;

use super::globals::performance::PERFORMANCE;
use super::globals::process::PROCESS;
use super::globals::{self, arguments};
use crate::objects::code::CodeHandle;
use crate::objects::unit::{Goal, Unit};
use crate::prelude::*;

macro_rules! library {
    ($($name:literal)* ; $($private:literal)*) => {
        &[
            $(($name, include_str!(concat!("library/", $name, ".js"))),)*
            $((concat!("#", $private), include_str!(concat!("library/", $private, ".js"))),)*
        ]
    };
}

/// Only these can require a name that starts with `#`.
const LIBRARY: &[(&str, &str)] = library! {
    "buffer" "crypto" "diagnostics_channel" "events" "fs" "os" "querystring" "readline" "stream" "string_decoder" "timers" "tty"
    "url" "util" "util/types";
    "checks" "parts" "stdio" "fs/promises" "fs/streams" "fs/trees" "stream/base" "stream/iteration"
    "stream/pipeline" "stream/readable" "stream/writable" "util/arguments" "web/crypto" "web/events" "web/url"
};

/// The members of `library/parts.js`.
const PARTS: &[&str] = &[
    "child_process",
    "console",
    "constants",
    "fs/promises",
    "http",
    "https",
    "net",
    "readline/promises",
    "stream/promises",
    "timers/promises",
    "worker_threads",
];

static IN_RUST: &[(&str, &Intrinsic)] = &[
    ("assert", &assert::ASSERT),
    ("assert/strict", &assert::STRICT),
    ("path", &path::PATH),
    ("path/posix", &path::PATH),
    ("perf_hooks", &PERF_HOOKS),
    ("process", &PROCESS),
];

root!("%native%", NATIVE);
root!("node:assert", assert::ASSERT);
root!("node:assert/strict", assert::STRICT);
root!("node:fs", fs::FS);
root!("node:path", path::PATH);
root!("node:perf_hooks", PERF_HOOKS);
root!("node:util", util::UTIL);

/// The modules that scripts can ask for here.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let scripted = LIBRARY.iter().map(|it| it.0).filter(|name| !name.starts_with('#'));
    scripted.chain(PARTS.iter().copied()).chain(IN_RUST.iter().map(|it| it.0))
}

/// The exports of one of [`names`], or of a private module.
pub(crate) fn node_module(cx: Cx, name: &str) -> Res {
    /// Each one's `module`, from when it starts to run.
    static LOADED: Intrinsic = Intrinsic::bare(&[]);
    root!("%library%", LOADED);
    /// A module that fails half way, as for want of stack, runs again the next time.
    struct Loading<'a>(Cx<'a>, Option<Key>);
    impl Drop for Loading<'_> {
        fn drop(&mut self) {
            self.1.inspect(|&key| _ = LOADED.get(self.0).ordinary_delete(self.0, key));
        }
    }
    let key = name.key(cx);
    if let Some(module) = LOADED.get(cx).ordinary_get_own(cx, key) {
        return module.value.get(cx, "exports");
    } else if let Some((_, exports)) =
        IN_RUST.iter().chain(&[("#native", &NATIVE)]).find(|it| it.0 == name)
    {
        return Ok(exports.get(cx).into());
    }
    let Some(&(_, text)) = LIBRARY.iter().find(|it| it.0 == name) else {
        return node_module(cx, "#parts")?.get(cx, key);
    };
    let source = Source::new(format!("node:{}", name.trim_start_matches('#')), text);
    let unit = Unit::parse_file(
        cx,
        &source,
        ("'use strict';(function (module, require) {", "\n})"),
        Goal::Script,
    )?;
    let code = Code::of_sole_function(cx, unit, Str::intern(cx.heap(), "")).expect("it is wrapped");
    let require = cx.function(
        "require",
        1,
        named!("require of the library", |cx, args| node_module(
            cx,
            &args.at(0).to_str(cx)?.to_string()
        )),
    );
    let module = cx.object_with(None);
    LOADED.get(cx).put(cx, key, module, Flags::ALL);
    let mut loading = Loading(cx, Some(key));
    code.closure(cx, Value::UNDEFINED).value().call(
        cx,
        Value::UNDEFINED,
        &[module.into(), require.into()],
    )?;
    loading.1 = None;
    module.get(cx, "exports")
}

const fn export(name: &'static str, length: u8, body: NativeFn) -> Member {
    Member::method(name, length, body).flags(Flags::ALL)
}

static PERF_HOOKS: Intrinsic =
    Intrinsic::plain(&[Member::intrinsic("performance", &PERFORMANCE).flags(Flags::ALL)]);

/// The module `#native`. It has the host's globals too, since a script may lack them or have changed them.
static NATIVE: Intrinsic = Intrinsic::custom(|cx| {
    let native = cx.object_with(None);
    let is_wanted = |name: &str| {
        name.starts_with("set")
            || name.starts_with("clear")
            || ["atob", "btoa", "queueMicrotask"].contains(&name)
    };
    globals::GLOBALS.iter().filter(|it| is_wanted(it.name())).for_each(|it| it.install(cx, native));
    native
})
.with(&[
    Member::getter("Buffer", |cx, _| Ok(globals::buffer::BUFFER.get(cx).into())),
    Member::getter("console", |cx, _| Ok(globals::console::CONSOLE.get(cx).into())),
    Member::getter("crypto", |cx, _| Ok(crypto::CRYPTO.get(cx).into())),
    Member::getter("DOMException", |cx, _| Ok(globals::exception::DOM_EXCEPTION.get(cx).into())),
    Member::getter("fs", |cx, _| Ok(fs::FS.get(cx).into())),
    Member::getter("path", |cx, _| Ok(path::PATH.get(cx).into())),
    Member::getter("performance", |cx, _| Ok(PERFORMANCE.get(cx).into())),
    Member::getter("process", |cx, _| Ok(PROCESS.get(cx).into())),
    Member::getter("url", |cx, _| Ok(url::URL.get(cx).into())),
    Member::getter("util", |cx, _| Ok(util::UTIL.get(cx).into())),
    Member::method("coded", 3, coded),
    Member::method("errorNumbers", 0, globals::system_errors::numbers),
    Member::method("kindOf", 1, |cx, args| Ok(cx.string(kinds::kind_of(args.at(0))))),
    Member::method("readInput", 0, stdio::read_input),
    Member::method("system", 0, os::system),
    Member::method("terminalSize", 1, stdio::terminal_size),
    Member::method("unsupported", 1, |cx, args| arguments::unsupported(cx, &text(cx, args, 0)?)),
    Member::value("writeErrors", |cx| {
        cx.function(
            "write",
            3,
            named!("write errors", |cx, args| stdio::write(cx, args, Env::write_err)),
        )
        .into()
    }),
    Member::value("writeOutput", |cx| {
        cx.function(
            "write",
            3,
            named!("write output", |cx, args| stdio::write(cx, args, Env::write_out)),
        )
        .into()
    }),
    Member::method("wrongType", 3, |cx, args| {
        arguments::wrong_type(cx, &text(cx, args, 0)?, &text(cx, args, 1)?, args.at(2))
    }),
]);

fn text(cx: Cx, args: &Args, index: usize) -> Res<String> {
    Ok(args.at(index).to_str(cx)?.to_string())
}

/// `coded(class, code, message)`, which gives the error.
fn coded(cx: Cx, args: &Args) -> Res {
    let kind = match &*text(cx, args, 0)? {
        "TypeError" => ErrorKind::Type,
        "RangeError" => ErrorKind::Range,
        _ => ErrorKind::Error,
    };
    Ok(cx.coded_error(kind, &text(cx, args, 1)?, &text(cx, args, 2)?).into())
}
