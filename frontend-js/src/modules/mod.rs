//! ES modules: loading, linking and evaluating.
//!
//! An import has no storage. Code is lowered after linking, and reads the exporter's variable.

pub(crate) mod commonjs;
mod locate;
mod namespace;
mod record;

pub(crate) use namespace::NamespaceMethods;

use crate::builtins;
use crate::code::{Code, CodeHandle};
use crate::coroutine::Coroutine;
use crate::prelude::*;
use crate::syntax::Unit;
use crate::syntax::scope::Variable;
use locate::Located;
use perigord_engine::Source;
use record::{Content, Module, Resolution, Status};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::path::PathBuf;

/// What an imported name stands for.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Variable { buffer: Gc<Buffer>, slot: u32, variable: Variable },
    Constant(Value),
}

/// The modules of a realm, by real path or built-in name.
#[derive(Default)]
struct Registry(RefCell<FxHashMap<PathBuf, Gc<Module>>>);

heap_type!(Registry, "modules", [0]);

fn registry(cx: Cx) -> Gc<Registry> {
    static REGISTRY: CacheId = CacheId::new();
    cx.cached_cell(&REGISTRY, || cx.alloc(Registry::default()))
}

fn module_of(unit: Gc<Unit>) -> Gc<Module> {
    unit.module.get().cast().expect("the code is in a module")
}

/// The buffer of the top-level variables of the module that a unit is in.
pub(crate) fn variables(unit: Gc<Unit>) -> Gc<Buffer> {
    module_of(unit).variables
}

pub(crate) fn imported(cx: Cx, unit: Gc<Unit>, name: &str) -> Binding {
    match module_of(unit).resolve_import(cx, name) {
        Resolution::Found(binding) => binding,
        _ => unreachable!("a module is linked before it runs"),
    }
}

/// `import.meta`.
pub(crate) fn meta(cx: Cx, unit: Gc<Unit>) -> Value {
    unit.constant((u32::MAX, None), || {
        let (meta, path) = (cx.object_with(None), locate::real_path(&unit.source));
        meta.put(
            cx,
            "dirname",
            cx.string(&path.parent().unwrap_or(&path).to_string_lossy()),
            Flags::ALL,
        );
        meta.put(cx, "filename", cx.string(&path.to_string_lossy()), Flags::ALL);
        meta.put(cx, "url", cx.string(&locate::file_url(&path)), Flags::ALL);
        meta.into()
    })
}

fn register(cx: Cx, key: PathBuf, module: Gc<Module>) -> Gc<Module> {
    registry(cx).0.borrow_mut().insert(key, module);
    module
}

fn load(cx: Cx, importer: &Source, specifier: &str) -> Res<Gc<Module>> {
    let located = locate::locate(cx, &locate::real_path(importer), specifier, true)?;
    let key = match &located {
        Located::BuiltIn(_) => PathBuf::from(specifier.trim_start_matches("node:")),
        Located::File(path) => path.clone(),
    };
    if let Some(&known) = registry(cx).0.borrow().get(&key) {
        return Ok(known);
    }
    let module = match located {
        Located::BuiltIn(exports) => Module::synthetic(cx, exports.into()),
        Located::File(path) => match locate::parse_if_module(cx, &path)? {
            Some(unit) => Module::new(cx, unit),
            None => Module::synthetic(cx, commonjs::require_file(cx, &path)?),
        },
    };
    Ok(register(cx, key, module))
}

/// Loads all that `root` needs, checks every import, and makes each module's functions.
fn link(cx: Cx, root: Gc<Module>) -> Res<()> {
    // The registry keeps these alive.
    let (mut graph, mut seen) = (vec![root], rustc_hash::FxHashSet::from_iter([root]));
    let mut next = 0;
    while let Some(&module) = graph.get(next) {
        next += 1;
        let (Content::Source(unit), Status::New) = (module.content, module.status.get()) else {
            continue;
        };
        for request in &module.requests {
            let dependency = request
                .module
                .get()
                .map_or_else(|| load(cx, &unit.source, request.specifier), Ok)?;
            request.module.set(Some(dependency));
            graph.extend(seen.insert(dependency).then_some(dependency));
        }
    }
    graph.retain(|module| module.status.get() == Status::New);
    graph.iter().try_for_each(|module| module.check_imports(cx))?;
    for module in graph {
        if let Content::Source(unit) = module.content {
            let closure = Code::of_program(cx, unit).closure(cx, Value::UNDEFINED);
            module.body.set(Some(Coroutine::prepare(
                cx,
                [closure.into(), Value::UNDEFINED, Buffer::empty().into()],
            )?));
        }
        module.status.set(Status::Linked);
    }
    Ok(())
}

/// Runs a module after those that it imports. Gives a promise if it has to wait for something.
fn evaluate(cx: Cx, module: Gc<Module>) -> Res<Option<Obj>> {
    cx.thread.check_stack()?;
    match module.status.get() {
        Status::Linked => module.status.set(Status::Started),
        Status::Failed => return cx.throw(module.outcome.get()),
        _ => {
            return Ok(module
                .outcome
                .get()
                .as_object()
                .filter(|&it| !matches!(builtins::promise_state(it), Some(Ok(_)))));
        }
    }
    start(cx, module).or_else(|unwind| {
        module.outcome.set(cx.catch(unwind)?);
        module.status.set(Status::Failed);
        cx.throw(module.outcome.get())
    })
}

fn start(cx: Cx, module: Gc<Module>) -> Res<Option<Obj>> {
    let mut awaited = cx.list();
    for dependency in module.requests.iter().filter_map(|request| request.module.get()) {
        evaluate(cx, dependency)?.into_iter().for_each(|promise| awaited.push(promise));
    }
    let Some(body) = module.body.get() else { return Ok(None) };
    if awaited.is_empty() && !module.awaits {
        return Coroutine::run(cx, body).map(|()| None);
    }
    let promise = builtins::new_promise(cx);
    module.outcome.set(promise.into());
    module.waiting_for.set(awaited.len());
    if awaited.is_empty() {
        Coroutine::run_async(cx, body, promise)?;
    }
    for dependency in awaited.iter().filter_map(|promise| promise.as_object()) {
        let handler = |body: NativeFn| cx.closure("", 1, &[module.into()], body).into();
        builtins::promise_then(
            cx,
            dependency,
            handler(dependency_settled::<true>),
            handler(dependency_settled::<false>),
            None,
        );
    }
    Ok(Some(promise))
}

fn dependency_settled<const FULFILLED: bool>(cx: Cx, args: &Args) -> Res {
    let module = args.captures()[0].get().cast::<Module>().expect("the capture is a module");
    let promise = module.outcome.get().to_object(cx)?;
    match (module.waiting_for.get(), module.body.get()) {
        (1, Some(body)) if FULFILLED => Coroutine::run_async(cx, body, promise)?,
        (0, _) => {}
        (count, _) if FULFILLED => module.waiting_for.set(count - 1),
        _ => {
            module.waiting_for.set(0);
            builtins::reject_promise(cx, promise, args.at(0));
        }
    }
    Ok(Value::UNDEFINED)
}

/// Runs a parsed module. Gives its namespace, and a promise if it has not finished.
pub(crate) fn run(cx: Cx, unit: Gc<Unit>) -> Res<(Obj, Option<Obj>)> {
    let module = register(cx, locate::real_path(&unit.source), Module::new(cx, unit));
    link(cx, module)?;
    Ok((namespace::of(cx, module), evaluate(cx, module)?))
}

/// `import(...)`. The importing unit and the specifier.
pub(crate) fn import(cx: Cx, it: &[Value]) -> Res {
    let promise = builtins::new_promise(cx);
    match it[1].to_str(cx) {
        Ok(specifier) => cx.enqueue_job(
            cx.function("", 3, finish_import).into(),
            [promise.into(), it[0], specifier.into()],
        ),
        Err(unwind) => builtins::reject_promise(cx, promise, cx.catch(unwind)?),
    }
    Ok(promise.into())
}

fn finish_import(cx: Cx, args: &Args) -> Res {
    let (promise, unit) =
        (args.at(0).to_object(cx)?, args.at(1).cast::<Unit>().expect("the argument is a unit"));
    let attempt = || {
        let module = load(cx, &unit.source, &args.at(2).to_str(cx)?.to_string())?;
        link(cx, module)?;
        let (pending, namespace) = (evaluate(cx, module)?, namespace::of(cx, module).value());
        let Some(pending) = pending else {
            return builtins::resolve_promise(cx, promise, namespace);
        };
        let give = cx.closure("", 0, &[namespace], |_, args| Ok(args.captures()[0].get()));
        builtins::promise_then(cx, pending, give.into(), Value::UNDEFINED, Some(promise));
        Ok(())
    };
    if let Err(unwind) = attempt() {
        builtins::reject_promise(cx, promise, cx.catch(unwind)?);
    }
    Ok(Value::UNDEFINED)
}
