//! CommonJS modules, `require`, and the module `module`.

use super::format::{self, Parsed};
use super::locate::{self, Located, folder_of, real_path};
use crate::host::globals::arguments::{self, unsupported, wrong_value};
use crate::host::node;
use crate::objects::code::CodeHandle;
use crate::objects::unit::Unit;
use crate::prelude::*;
use std::path::{Path, PathBuf};

pub(crate) const WRAPPER: (&str, &str) =
    ("(function (exports, require, module, __filename, __dirname) {", "\n})");

const NAMES: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];

/// `require.cache`.
static CACHE: Intrinsic = Intrinsic::bare(&[]);
static MAIN: CacheId = CacheId::new();

/// Slot 0 of a `module`: the one that first required it.
struct Parent(Slot);

heap_type!(Parent, "module's parent", [0]);
saved!(Parent, "parent of module", { 0 });
saved_state!("main module", MAIN);
root!("%requireCache%", CACHE);
root!("node:module", MODULE);

/// Node's hooks into its loader, which would have no effect here.
macro_rules! hook {
    ($name:literal) => {{
        const REFUSE: NativeFn = |cx, _| unsupported(cx, concat!("Module.", $name));
        Member::accessor($name, REFUSE, REFUSE)
    }};
}

pub(super) static MODULE: Intrinsic = Intrinsic::class("Module", 0, &MODULE_PROTOTYPE, |cx, _| {
    unsupported(cx, "Constructing a Module")
})
.with(&[
    Member::method("createRequire", 1, create_require).flags(Flags::ALL),
    Member::value("builtinModules", |cx| {
        cx.array_of(built_in_names().map(|it| cx.string(it))).into()
    })
    .flags(Flags::ALL),
    Member::method("isBuiltin", 1, |cx, args| {
        let name = args.at(0).to_str(cx)?.to_string();
        Ok(built_in_names().any(|it| it == name.strip_prefix("node:").unwrap_or(&name)).into())
    })
    .flags(Flags::ALL),
    Member::intrinsic("Module", &MODULE).flags(Flags::ALL),
    hook!("_extensions"),
    hook!("_load"),
    Member::accessor(
        "_resolveFilename",
        |cx, _| {
            let body: NativeFn = named!("resolve file name", |cx, args| resolve(
                cx,
                args.at(1),
                args.at(0),
                args.at(3)
            ));
            Ok(cx.function("_resolveFilename", 4, body).into())
        },
        |cx, _| unsupported(cx, "Module._resolveFilename"),
    ),
    Member::method("_nodeModulePaths", 1, |cx, args| {
        let folder = node::absolute_path(cx, args.at(0))?;
        Ok(cx.array_of(package_folders(Path::new(&folder)).iter().map(|it| cx.string(it))).into())
    }),
]);

static MODULE_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&MODULE).with(&[
    Member::getter("isPreloading", |_, _| Ok(Value::FALSE)),
    Member::accessor(
        "parent",
        |_, args| Ok(args.this.data::<Parent>().map_or(Value::UNDEFINED, |it| it.0.get())),
        |_, args| {
            args.this.data::<Parent>().inspect(|parent| parent.0.set(args.at(0)));
            Ok(Value::UNDEFINED)
        },
    ),
    Member::method("require", 1, |cx, args| require(cx, args.this, args.at(0))),
    hook!("_compile"),
]);

fn built_in_names() -> impl Iterator<Item = &'static str> {
    node::names().chain(["module"])
}

fn text(cx: Cx, path: &Path) -> Value {
    cx.string(&path.to_string_lossy())
}

fn texts(cx: Cx, list: Value) -> Res<Vec<String>> {
    list.to_object(cx)?.to_list(cx)?.iter().map(|it| Ok(it.to_str(cx)?.to_string())).collect()
}

/// Where packages are looked for from this folder.
fn package_folders(folder: &Path) -> Vec<String> {
    let folders = folder.ancestors().filter(|folder| !folder.ends_with("node_modules"));
    folders.map(|folder| folder.join("node_modules").to_string_lossy().into_owned()).collect()
}

fn new_module(cx: Cx, path: &Path, parent: Value) -> Obj {
    let module = cx.data_object(MODULE_PROTOTYPE.get(cx), Parent(Slot::new(parent)));
    let paths = cx.array_of(package_folders(folder_of(path)).iter().map(|it| cx.string(it)));
    for (name, value) in [
        ("id", text(cx, path)),
        ("path", text(cx, folder_of(path))),
        ("exports", cx.object().into()),
        ("filename", text(cx, path)),
        ("loaded", Value::FALSE),
        ("children", cx.array(&[]).into()),
        ("paths", paths.into()),
    ] {
        module.put(cx, name, value, Flags::ALL);
    }
    module
}

fn new_main(cx: Cx, path: &Path) -> Obj {
    let module = new_module(cx, path, Value::NULL);
    module.put(cx, "id", cx.string("."), Flags::ALL);
    cx.set_cached(&MAIN, module.into());
    module
}

fn new_require(cx: Cx, module: Obj) -> Obj {
    let function = |name: &str, length, body| cx.closure(name, length, &[module.into()], body);
    let resolve = function(
        "resolve",
        2,
        named!("require.resolve", |cx, args| {
            resolve(cx, args.captures()[0].get(), args.at(0), args.at(1))
        }),
    );
    let paths = function(
        "paths",
        1,
        named!("require.resolve.paths", |cx, args| {
            let module = args.captures()[0].get();
            let request = arguments::string(cx, args.at(0), "request")?.to_string();
            if request.starts_with("node:") || built_in_names().any(|it| it == request) {
                Ok(Value::NULL)
            } else if request.starts_with('.') && locate::is_path(&request) {
                Ok(cx.array(&[module.get(cx, "path")?]).into())
            } else {
                Ok(cx.array_from(module.get(cx, "paths")?.to_object(cx)?.to_list(cx)?).into())
            }
        }),
    );
    resolve.put(cx, "paths", paths, Flags::ALL);
    let require = function(
        "require",
        1,
        named!("require", |cx, args| {
            let module = args.captures()[0].get();
            module.get(cx, "require")?.call_through(cx, module, &[args.at(0)])
        }),
    );
    require.put(cx, "resolve", resolve, Flags::ALL);
    require.put(cx, "main", cx.peek_cached(&MAIN).unwrap_or_default(), Flags::ALL);
    require.put(cx, "cache", CACHE.get(cx), Flags::ALL);
    require
}

fn create_require(cx: Cx, args: &Args) -> Res {
    let given = if args.at(0).is_object() { args.at(0).get(cx, "href")? } else { args.at(0) };
    let name = given.as_string().map(|name| name.to_string()).unwrap_or_default();
    let name = if name.starts_with("file:") { locate::parse_url(cx, &name)?.0 } else { name };
    if !name.starts_with('/') {
        let problem = "must be a file URL object, file URL string, or absolute path string";
        return wrong_value(cx, "filename", problem, args.at(0));
    }
    let file = if name.ends_with('/') { name + "noop.js" } else { name };
    Ok(new_require(cx, new_module(cx, Path::new(&file), Value::UNDEFINED)).into())
}

/// What a request means in a module, or else from this folder.
fn locate(cx: Cx, module: Value, request: &str, start: Option<&Path>) -> Res<Located> {
    let importer = PathBuf::from(module.get(cx, "filename")?.to_str(cx)?.to_string());
    let folder = start.unwrap_or(folder_of(&importer));
    let is_searched = start.is_none() && !locate::is_path(request);
    let packages = is_searched.then(|| texts(cx, module.get(cx, "paths")?)).transpose()?;
    let packages = packages.filter(|packages| *packages != package_folders(folder));
    locate::for_require(cx, (&importer, folder), request, packages)
}

/// `require.resolve`.
fn resolve(cx: Cx, module: Value, id: Value, options: Value) -> Res {
    let request = arguments::string(cx, id, "request")?.to_string();
    let from = |start: Option<&Path>| match locate(cx, module, &request, start)? {
        Located::BuiltIn(..) => Ok(id),
        Located::File(path, _) => Ok(text(cx, &path)),
        Located::Hosted(name) => Ok(cx.string(&name)),
    };
    let paths = match arguments::option(cx, options, "paths")? {
        Value::UNDEFINED => return from(None),
        paths if paths.as_object().is_some_and(|it| it.kind() == Kind::Array) => texts(cx, paths)?,
        paths => return wrong_value(cx, "options.paths", "is invalid", paths),
    };
    for folder in paths.iter().filter_map(|path| locate::absolute(&Path::new(".").join(path))) {
        let error = match from(Some(&folder)) {
            Err(unwind) => cx.catch(unwind)?,
            found => return found,
        };
        if !error.get(cx, "code")?.as_string().is_some_and(|code| code.is("MODULE_NOT_FOUND")) {
            return cx.throw(error);
        }
    }
    let error =
        cx.error(ErrorKind::Error, &format!("Cannot find module '{request}' from {paths:?}"));
    error.put(cx, "code", cx.string("MODULE_NOT_FOUND"), Flags::ALL);
    cx.throw(error.into())
}

/// The file that each module's requests have led to. As in node, that holds while the file is in the cache.
#[derive(Default)]
struct Resolutions(RefCell<FxHashMap<(Key, Key), Key>>);

heap_type!(
    #[write_barriers]
    Resolutions,
    "resolved requests",
    [0]
);

impl Resolutions {
    fn of(cx: Cx) -> Gc<Resolutions> {
        static ID: CacheId = CacheId::new();
        cx.cached_cell(&ID, || cx.alloc(Resolutions::default()))
    }
}

fn require(cx: Cx, parent: Value, id: Value) -> Res {
    let request = arguments::string(cx, id, "id")?.to_string();
    if request.is_empty() {
        return wrong_value(cx, "id", "must be a non-empty string", id);
    }
    let (known, key) =
        (Resolutions::of(cx), (parent.get(cx, name!("filename"))?.to_key(cx)?, id.to_key(cx)?));
    let earlier = known.0.borrow().get(&key).copied();
    let earlier = earlier.filter(|&it| CACHE.get(cx).ordinary_get_own(cx, it).is_some());
    let earlier = earlier.map(|it| Ok(Located::File(it.to_string().into(), String::new())));
    match earlier.unwrap_or_else(|| locate(cx, parent, &request, None))? {
        Located::File(path, _) => {
            known.0.borrow_mut().extend(path.to_str().map(|it| (key, it.key(cx))));
            write_barrier(&*known);
            load(cx, &path, parent, || format::parse(cx, &path))
        }
        Located::Hosted(name) => {
            load(cx, Path::new(&name), parent, || super::hosted::load(cx, &name))
        }
        Located::BuiltIn(name, exports) => match CACHE.get(cx).get(cx, &*name)? {
            stand_in if stand_in.is_object() && name == request => stand_in.get(cx, "exports"),
            _ => Ok(exports),
        },
    }
}

/// The values of [`NAMES`].
fn environment(cx: Cx, module: Obj) -> Res<[Value; 5]> {
    let [exports, file, folder] = ["exports", "filename", "path"].map(|name| module.get(cx, name));
    Ok([exports?, new_require(cx, module).into(), module.into(), file?, folder?])
}

/// Keeps a module in the cache, unless `body` fails, and gives its exports.
fn fill(cx: Cx, module: Obj, body: impl FnOnce() -> Res<()>) -> Res {
    /// A limit may stop the body by unwinding.
    struct Entry<'a>(Cx<'a>, Option<Key>);
    impl Drop for Entry<'_> {
        fn drop(&mut self) {
            self.1.inspect(|&key| _ = CACHE.get(self.0).ordinary_delete(self.0, key));
        }
    }
    let key = module.get(cx, "filename")?.to_key(cx)?;
    CACHE.get(cx).set(cx, key, module)?;
    let mut unfinished = Entry(cx, Some(key));
    let outcome = body();
    unfinished.1 = None;
    let outcome =
        sequel!(cx, outcome, "CommonJS module", [module, key.raw()], |cx, it, outcome| {
            after_body(cx, cx.part(it[0])?, it[1].to_key(cx)?, outcome.map(drop))
        });
    after_body(cx, module, key, outcome)
}

fn after_body(cx: Cx, module: Obj, key: Key, outcome: Res<()>) -> Res {
    outcome.inspect_err(|_| _ = CACHE.get(cx).ordinary_delete(cx, key))?;
    module.set(cx, "loaded", true)?;
    module.get(cx, "exports")
}

/// Gives the main script, which `run` runs in the global scope, what a CommonJS module would have.
pub(crate) fn expose(cx: Cx, source: &Source, run: impl FnOnce() -> Res) -> Res {
    let module = new_main(cx, &real_path(cx, source));
    for (name, value) in NAMES.into_iter().zip(environment(cx, module)?) {
        cx.global().put(cx, name, value, Flags::HIDDEN);
    }
    fill(cx, module, || run().map(drop))
}

fn call(cx: Cx, unit: Gc<Unit>, module: Obj) -> Res<()> {
    let Some(code) = Code::of_sole_function(cx, unit, Str::intern(cx.heap(), "")) else {
        let message = format!("{} has an unmatched '}}'", unit.source.name());
        return cx.throw_error(ErrorKind::Syntax, message);
    };
    let environment = environment(cx, module)?;
    code.closure(cx, Value::UNDEFINED)
        .value()
        .call_through(cx, environment[0], &environment)
        .map(drop)
}

/// Runs a module that no other has asked for, and gives its exports.
pub(crate) fn run(cx: Cx, unit: Gc<Unit>, is_main: bool) -> Res {
    let path = real_path(cx, &unit.source);
    let module =
        if is_main { new_main(cx, &path) } else { new_module(cx, &path, Value::UNDEFINED) };
    fill(cx, module, || call(cx, unit, module))
}

/// The exports of a file, which runs unless it is in the cache.
pub(super) fn load(cx: Cx, path: &Path, parent: Value, parse: impl FnOnce() -> Res<Parsed>) -> Res {
    let children = arguments::option(cx, parent, "children")?.as_object();
    let adopt = |module: Value| children.map_or(Ok(()), |it| it.set(cx, it.length(cx)?, module));
    let cached = CACHE.get(cx).get(cx, &*path.to_string_lossy())?;
    if !cached.is_undefined() {
        if !children.map_or(Ok(true), |it| Ok(it.to_list(cx)?.contains(&cached)))? {
            adopt(cached)?;
        }
        return cached.get(cx, "exports");
    }
    let module = new_module(cx, path, parent);
    adopt(module.into())?;
    let body = || {
        let exports = match parse()? {
            Parsed::CommonJs(unit) => return call(cx, unit, module),
            Parsed::Module(unit) => {
                // While it runs it has no exports that a cycle could see.
                let (cache, key) = (CACHE.get(cx), path.to_string_lossy().as_ref().key(cx));
                cache.ordinary_delete(cx, key);
                let _opaque = cx.opaque();
                let exports = super::require(cx, path, unit)?;
                cache.set(cx, key, module).map(|()| exports)?
            }
            Parsed::Exports(exports) => exports,
            Parsed::Json(source) => format::read_json(cx, &source)?,
            Parsed::Foreign(id, source) => {
                let _opaque = cx.opaque();
                Env::of(cx.thread).eval(cx.thread, &id, &source)?
            }
        };
        module.set(cx, "exports", exports)
    };
    let state = [module.into(), children.map_or(Value::UNDEFINED, Value::from)];
    let exports =
        sequel!(cx, fill(cx, module, body), "require", [state[0], state[1]], disown_if_failed);
    disown_if_failed(cx, &state, exports)
}

/// A module, and the `children` of its parent.
fn disown_if_failed(cx: Cx, it: &[Value], exports: Res) -> Res {
    exports.inspect_err(|_| {
        let Some(children) = it[1].as_object() else { return };
        let last = children.dense_length(cx).and_then(|length| length.checked_sub(1));
        if let Some(last) = last.filter(|&last| children.element(last) == Some(it[0])) {
            _ = children.resize_dense(cx, last);
        }
    })
}
