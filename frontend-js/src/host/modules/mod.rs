//! ES modules: loading and linking, and the ways to ask for one.
//!
//! An import has no storage. Code is lowered after linking, and reads the exporter's variable. What
//! a CommonJS module exports is known only once it has run, so until then a cell stands for it.

mod attributes;
pub(crate) mod commonjs;
mod evaluate;
mod format;
mod hosted;
mod locate;
mod namespace;
mod record;

pub(crate) use format::{EXTENSIONS, Format, declared_format, parse_commonjs, reject_both};
pub(crate) use locate::absolute;
pub(crate) use namespace::{NamespaceMethods, known_binding};

use super::event_loop;
use crate::builtins::coroutine::Coroutine;
use crate::builtins::promise::{new_promise, promise_then, reject_promise, resolve_promise};
use crate::objects::code::CodeHandle;
use crate::objects::hooks::Binding;
use crate::objects::unit::Unit;
use crate::prelude::*;
use evaluate::{Status, evaluate};
use format::Parsed;
use locate::Located;
use record::{Content, Module, Resolution};
use std::path::Path;

#[derive(Default)]
struct Registry {
    /// The modules of a realm, by URL.
    modules: RefCell<FxHashMap<String, Gc<Module>>>,
    /// How many modules have had to wait.
    turns: Cell<u64>,
}

heap_type!(Registry, "modules", [modules]);
agent_state!(fn registry -> Registry, "modules");
saved!(Registry, "modules", { modules, turns });

fn known(cx: Cx, url: &str) -> Option<Gc<Module>> {
    registry(cx).modules.borrow().get(url).copied()
}

fn register(cx: Cx, url: String, module: Gc<Module>) -> Gc<Module> {
    registry(cx).modules.borrow_mut().insert(url, module);
    module
}

fn module_of(unit: Gc<Unit>) -> Gc<Module> {
    unit.module.get().cast().expect("the code is in a module")
}

/// The buffer of the top-level variables of the module that a unit is in.
pub(crate) fn variables(unit: Gc<Unit>) -> Gc<Buffer> {
    module_of(unit).variables
}

pub(crate) fn imported(cx: Cx, unit: Gc<Unit>, name: &str) -> Binding {
    Module::bind_import(cx, module_of(unit), name)
}

/// `import.meta`.
pub(crate) fn meta(cx: Cx, unit: Gc<Unit>) -> Value {
    unit.constant((u32::MAX, None), || {
        let (meta, path) = (cx.object_with(None), locate::real_path(cx, &unit.source));
        for (name, value) in [
            ("dirname", cx.string(&locate::folder_of(&path).to_string_lossy())),
            ("filename", cx.string(&path.to_string_lossy())),
            (
                "resolve",
                cx.closure("resolve", 1, &[unit.into()], named!("import.meta.resolve", resolve))
                    .into(),
            ),
            ("url", cx.string(&module_of(unit).url)),
        ] {
            meta.put(cx, name, value, Flags::ALL);
        }
        meta.into()
    })
}

/// `import.meta.resolve`, for which a file need not exist.
fn resolve(cx: Cx, args: &Args) -> Res {
    let unit = args.captures()[0].get().cast::<Unit>().expect("the capture is a unit");
    let (importer, specifier) =
        (locate::real_path(cx, &unit.source), args.at(0).to_str(cx)?.to_string());
    if importer.is_relative() || !locate::is_path(&specifier) && !specifier.starts_with("file:") {
        return Ok(cx.string(&url_of(&locate::for_import(cx, &importer, &specifier)?)));
    }
    let (name, suffix) = locate::parse_url(cx, &specifier)?;
    let path = locate::joined(locate::folder_of(&importer), &name);
    let grants = Env::of(cx.thread).grants();
    let is_file = grants.cover(perigord_engine::Permission::Files, &path) && path.is_file();
    let real = is_file.then(|| path.canonicalize().ok()).flatten();
    Ok(cx.string(&(locate::file_url(&real.unwrap_or(path)) + suffix)))
}

fn url_of(located: &Located) -> String {
    match located {
        Located::BuiltIn(name, _) => format!("node:{name}"),
        Located::File(path, suffix) => locate::file_url(path) + suffix,
        Located::Hosted(name) => name.clone(),
    }
}

fn url_of_source(source: &Source, path: &Path) -> String {
    if hosted::is_hosted(source) || path.is_relative() {
        source.name().into()
    } else {
        locate::file_url(path)
    }
}

/// What an import means, and its key in the registry.
fn find(cx: Cx, importer: &Source, specifier: &str, as_json: bool) -> Res<(Located, String)> {
    let located = locate::for_import(cx, &locate::real_path(cx, importer), specifier)?;
    let url = url_of(&located);
    let is_json = match &located {
        Located::BuiltIn(..) => false,
        Located::File(path, _) => format::is_json(path),
        Located::Hosted(name) => format::is_json(Path::new(name)),
    };
    if as_json && !is_json {
        let message = format!("Module \"{url}\" is not of type \"json\"");
        return cx.throw_coded(ErrorKind::Type, "ERR_IMPORT_ASSERTION_TYPE_FAILED", message);
    }
    Ok((located, if as_json { url + " as JSON" } else { url }))
}

fn load(cx: Cx, importer: &Source, specifier: &str, as_json: bool) -> Res<Gc<Module>> {
    let (located, key) = find(cx, importer, specifier, as_json)?;
    if let Some(module) = known(cx, &key) {
        return Ok(module);
    }
    let (parsed, path, suffix) = match located {
        Located::BuiltIn(_, exports) => {
            return Ok(register(cx, key, Module::of_value(cx, exports)));
        }
        Located::File(path, suffix) => (format::parse(cx, &path)?, path, suffix),
        Located::Hosted(name) => (hosted::load(cx, &name)?, name.into(), String::new()),
    };
    let module = match parsed {
        Parsed::Module(unit) => Module::new(cx, unit, key.clone()),
        Parsed::CommonJs(unit) => Module::of_commonjs(cx, unit),
        parsed => {
            let value = match parsed {
                Parsed::Json(source) if !suffix.is_empty() => format::read_json(cx, &source)?,
                _ => commonjs::load(cx, &path, Value::UNDEFINED, || Ok(parsed))?,
            };
            if as_json { Module::of_default(cx, value) } else { Module::of_value(cx, value) }
        }
    };
    Ok(register(cx, key, module))
}

/// A module and all that it depends on, going on only from those that pass a test.
fn graph(root: Gc<Module>, mut open: impl FnMut(Gc<Module>) -> Res<bool>) -> Res<Vec<Gc<Module>>> {
    // The registry keeps these alive.
    let (mut modules, mut seen) = (vec![root], FxHashSet::from_iter([root]));
    let mut next = 0;
    while let Some(&module) = modules.get(next) {
        next += 1;
        if open(module)? {
            modules.extend(module.dependencies().filter(|&it| seen.insert(it)));
        }
    }
    Ok(modules)
}

/// Loads all that `root` needs, checks every import, and makes each module's functions.
fn link(cx: Cx, root: Gc<Module>) -> Res<()> {
    let is_new = |module: &Gc<Module>| module.progress.status.get() == Status::New;
    let mut modules = graph(root, |module| {
        let (Content::Source(unit), true) = (module.content, is_new(&module)) else {
            return Ok(false);
        };
        for request in module.requests.iter().filter(|it| it.module.get().is_none()) {
            let as_json = attributes::want_json(cx, &request.attributes, ErrorKind::Syntax)?;
            request.module.set(Some(load(cx, &unit.source, request.specifier, as_json)?));
        }
        Ok(true)
    })?;
    modules.retain(is_new);
    modules.iter().try_for_each(|module| module.check_imports(cx))?;
    for module in modules {
        if let Content::Source(unit) = module.content {
            let closure = Code::of_program(cx, unit).closure(cx, Value::UNDEFINED);
            let call = [closure.into(), Value::UNDEFINED, Buffer::empty().into()];
            module.progress.body.set(Some(Coroutine::prepare(cx, call)?));
        }
        module.progress.status.set(Status::Linked);
    }
    Ok(())
}

/// Runs a parsed module. Gives its namespace, and a promise if it has not finished.
pub(crate) fn run(cx: Cx, unit: Gc<Unit>) -> Res<(Obj, Option<Obj>)> {
    let url = url_of_source(&unit.source, &locate::real_path(cx, &unit.source));
    let module = register(cx, url.clone(), Module::new(cx, unit, url));
    link(cx, module)?;
    Ok((namespace::of(cx, module), evaluate(cx, module)?.as_object()))
}

/// What `require` gives for an ES module.
fn require(cx: Cx, path: &Path, unit: Gc<Unit>) -> Res {
    let url = url_of_source(&unit.source, path);
    let module =
        known(cx, &url).unwrap_or_else(|| register(cx, url.clone(), Module::new(cx, unit, url)));
    link(cx, module)?;
    graph(module, |module| {
        let (code, problem) = match module.progress.status.get() {
            _ if module.awaits => {
                ("ERR_REQUIRE_ASYNC_MODULE", "has a top-level await; use import()")
            }
            Status::Evaluating => ("ERR_REQUIRE_CYCLE_MODULE", "is in a cycle with the caller"),
            _ => return Ok(true),
        };
        let message =
            format!("Cannot require {}: it or a module that it imports {problem}", path.display());
        cx.throw_coded(ErrorKind::Error, code, message)
    })?;
    evaluate(cx, module)?;
    let exports = |name| matches!(module.resolve_export(cx, name), Resolution::Found(_));
    if exports("module.exports") {
        return namespace::of(cx, module).get(cx, "module.exports");
    }
    // By this mark, code that was compiled from `import` finds the default export.
    let is_marked = exports("default") && !exports("__esModule");
    Ok(namespace::of(cx, if is_marked { Module::marked(cx, module) } else { module }).into())
}

/// An `import()` that has yet to load its module.
struct Import {
    promise: Obj,
    importer: Gc<Unit>,
    specifier: String,
    as_json: bool,
}

heap_type!(Import, "import", [promise, importer]);
saved!(Import, "import", { promise, importer, specifier, as_json });

/// `import(...)`. The importing unit, the specifier and the options.
pub(crate) fn import(cx: Cx, it: &[Value]) -> Res {
    let promise = new_promise(cx);
    let begin = || {
        let importer = it[0].cast::<Unit>().expect("the operand is a unit");
        let specifier = it[1].to_str(cx)?.to_string();
        let as_json =
            attributes::want_json(cx, &attributes::from_options(cx, it[2])?, ErrorKind::Type)?;
        let (located, key) = find(cx, &importer.source, &specifier, as_json)?;
        let import = cx.alloc(Import { promise, importer, specifier, as_json });
        let job =
            (cx.function("", 1, named!("finish import", finish_import)).into(), [import.into(); 3]);
        match located {
            Located::File(..) if known(cx, &key).is_none() => event_loop::enqueue_load(cx, job),
            _ => cx.enqueue_job(job.0, job.1),
        }
        Ok(())
    };
    if let Err(unwind) = begin() {
        reject_promise(cx, promise, cx.catch(unwind)?);
    }
    Ok(promise.into())
}

fn finish_import(cx: Cx, args: &Args) -> Res {
    let import = args.at(0).cast::<Import>().expect("the argument is an import");
    let module = load(cx, &import.importer.source, &import.specifier, import.as_json);
    let module = match module.and_then(|module| link(cx, module).and(Ok(module))) {
        Ok(module) => module,
        Err(unwind) => return settle_import(cx, import.promise, Value::UNDEFINED, Err(unwind)),
    };
    let (promise, namespace) = (import.promise, namespace::of(cx, module).value());
    let pending =
        sequel!(cx, evaluate(cx, module), "import", [promise, namespace], |cx, it, pending| {
            settle_import(cx, cx.part(it[0])?, it[1], pending)
        });
    settle_import(cx, promise, namespace, pending)
}

/// Given what came of evaluating the module that has this namespace.
fn settle_import(cx: Cx, promise: Obj, namespace: Value, pending: Res) -> Res {
    match pending.map(Value::as_object) {
        Ok(None) => resolve_promise(cx, promise, namespace)?,
        Ok(Some(pending)) => {
            let give = named!("give namespace", |_, args| Ok(args.captures()[0].get()));
            let give = cx.closure("", 0, &[namespace], give);
            promise_then(cx, pending, give.into(), Value::UNDEFINED, Some(promise));
        }
        Err(unwind) => reject_promise(cx, promise, cx.catch(unwind)?),
    }
    Ok(Value::UNDEFINED)
}
