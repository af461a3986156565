//! CommonJS modules and `require`.

use super::locate::{Located, locate, real_path};
use crate::builtins;
use crate::code::{Code, CodeHandle};
use crate::prelude::*;
use crate::syntax::{Goal, Unit};
use perigord_engine::{Env, Source};
use std::path::{Path, PathBuf};

pub(super) const WRAPPER: (&str, &str) =
    ("(function (exports, require, module, __filename, __dirname) {", "\n})");

const NAMES: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];

/// `require.cache`.
static CACHE: Intrinsic = Intrinsic::object(None, &[]);
static MAIN: CacheId = CacheId::new();

fn text(cx: Cx, path: &Path) -> Value {
    cx.string(&path.to_string_lossy())
}

fn located(cx: Cx, args: &Args) -> Res<Located> {
    let Some(specifier) = args.at(0).as_string() else {
        return cx.type_error(format!(
            "The \"id\" argument must be of type string. Received {}",
            args.at(0).describe(cx)
        ));
    };
    let importer = PathBuf::from(args.captures()[0].get().to_str(cx)?.to_string());
    locate(cx, &importer, &specifier.to_string(), false)
}

/// The values of [`NAMES`] for a new module.
fn environment(cx: Cx, path: &Path, is_main: bool) -> [Value; 5] {
    let (module, exports) = (cx.object(), cx.object().value());
    let (file, folder) = (text(cx, path), text(cx, path.parent().unwrap_or(path)));
    let require = cx.closure("require", 1, &[file], |cx, args| match located(cx, args)? {
        Located::BuiltIn(exports) => Ok(exports.into()),
        Located::File(path) => require_file(cx, &path),
    });
    let resolve = cx.closure("resolve", 1, &[file], |cx, args| match located(cx, args)? {
        Located::BuiltIn(_) => Ok(args.at(0)),
        Located::File(path) => Ok(text(cx, &path)),
    });
    let id = if is_main { cx.string(".") } else { file };
    for (name, value) in [
        ("id", id),
        ("path", folder),
        ("exports", exports),
        ("filename", file),
        ("loaded", Value::FALSE),
    ] {
        module.put(cx, name, value, Flags::ALL);
    }
    module.put(cx, "require", require, Flags::HIDDEN);
    if is_main {
        cx.set_cached(&MAIN, module.into());
    }
    require.put(cx, "resolve", resolve, Flags::ALL);
    require.put(cx, "main", cx.peek_cached(&MAIN).unwrap_or_default(), Flags::ALL);
    require.put(cx, "cache", CACHE.get(cx), Flags::ALL);
    CACHE.get(cx).put(cx, path.to_string_lossy().as_ref(), module, Flags::ALL);
    [exports, require.into(), module.into(), file, folder]
}

/// Gives the main script, which runs in the global scope, what a CommonJS module would have.
pub(crate) fn expose(cx: Cx, source: &Source) {
    for (name, value) in NAMES.into_iter().zip(environment(cx, &real_path(source), true)) {
        cx.global().put(cx, name, value, Flags::HIDDEN);
    }
}

fn run(cx: Cx, unit: Gc<Unit>, environment: &[Value; 5]) -> Res {
    let Some(code) = Code::of_sole_function(cx, unit, Str::intern(cx.heap(), "")) else {
        return cx.throw_error(
            ErrorKind::Syntax,
            format!("{} has an unmatched '}}'", unit.source.name()),
        );
    };
    code.closure(cx, Value::UNDEFINED).value().call(cx, environment[0], environment)
}

/// Runs a source as a CommonJS module, and gives its exports; `None` if it does not parse as one.
pub(crate) fn run_source(cx: Cx, source: &Source, is_main: bool) -> Res<Option<Value>> {
    let Ok(unit) = Unit::parse(cx, source, WRAPPER, Goal::Script)? else { return Ok(None) };
    let environment = environment(cx, &real_path(source), is_main);
    run(cx, unit, &environment)?;
    environment[2].get(cx, "exports").map(Some)
}

pub(super) fn require_file(cx: Cx, path: &Path) -> Res {
    let (cache, key) = (CACHE.get(cx), path.to_string_lossy().as_ref().key(cx));
    if cache.has_own(cx, key)? {
        return cache.get(cx, key)?.get(cx, "exports");
    }
    let (source, environment) = (Env::read(cx.thread, path)?, environment(cx, path, false));
    let module = environment[2].to_object(cx)?;
    let load = || {
        if let Some(language) = super::locate::other_language(cx, &source)? {
            let library = Env::of(cx.thread).eval(cx.thread, &language, &source)?;
            return module.set(cx, "exports", library);
        }
        if path.extension().is_some_and(|extension| extension == "json") {
            return module.set(
                cx,
                "exports",
                builtins::parse_json(cx, Str::new(cx.heap(), source.text(cx.thread)?))?,
            );
        }
        let error = match Unit::parse(cx, &source, WRAPPER, Goal::Script)? {
            Ok(unit) => return run(cx, unit, &environment).map(drop),
            Err(error) => error,
        };
        match Unit::parse(cx, &source, ("", ""), Goal::Module)? {
            Ok(_) => cx.throw_error(
                ErrorKind::Error,
                format!("{} is an ES module: load it with import, not require", path.display()),
            ),
            Err(_) => Err(source.reject(cx.thread, [error])),
        }
    };
    load().inspect_err(|_| _ = cache.ordinary_delete(cx, key))?;
    module.set(cx, "loaded", true)?;
    module.get(cx, "exports")
}
