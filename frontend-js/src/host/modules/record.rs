//! What a module imports and exports, and how a name is followed to its variable.

use super::attributes::Attributes;
use super::evaluate::Progress;
use super::namespace;
use crate::objects::foreign::is_foreign;
use crate::objects::function::is_lazy_key;
use crate::objects::hooks::Binding;
use crate::objects::saving::Instance;
use crate::objects::unit::Unit;
use crate::prelude::*;
use crate::syntax::scope::{self, ScopeKind, VariableKind};
use oxc_ast::ast::{self, ExportDefaultDeclarationKind, ImportDeclarationSpecifier, Statement};

#[derive(Clone, Copy)]
pub(super) enum Content {
    Source(Gc<Unit>),
    CommonJs(Gc<Unit>),
    /// JSON, a built-in module or another language's library.
    Value,
}

pub(super) struct Request {
    pub specifier: &'static str,
    pub attributes: Attributes,
    pub module: Slot<Option<Gc<Module>>>,
}

trace_fields!(Request, [module]);

/// A request's index, and a name that it exports or else its namespace.
type Import = (usize, Option<&'static str>);

#[derive(Clone, Copy)]
enum Export {
    Local(&'static str),
    Indirect(Import),
    True,
}

pub(super) enum Resolution {
    Found(Binding),
    /// It depends on this CommonJS module, which has yet to run.
    Pending(Gc<Module>),
    Missing,
    Ambiguous,
}

/// What a module that is not an ES module exports.
#[derive(Clone, Copy)]
struct Published {
    default: Value,
    /// The properties that it had then.
    named: Obj,
}

trace_fields!(Published, [default, named]);

/// An import that was compiled while it was pending, and the cell that is to have its value.
struct Waiter {
    importer: Gc<Module>,
    import: Import,
    cell: Gc<Buffer>,
}

trace_fields!(Waiter, [importer, cell]);

pub(super) struct Module {
    pub content: Content,
    pub url: String,
    pub variables: Gc<Buffer>,
    pub requests: Vec<Request>,
    imports: FxHashMap<&'static str, Import>,
    exports: FxHashMap<&'static str, Export>,
    stars: Vec<usize>,
    pub awaits: bool,
    pub progress: Progress,
    pub namespace: Slot<Option<Obj>>,
    /// What keys of its namespace have been found to stand for, for good.
    pub bindings: RefCell<FxHashMap<Key, Binding>>,
    published: RefCell<Option<Published>>,
    waiters: RefCell<Vec<Waiter>>,
    /// Itself, if it is CommonJS.
    this: Slot<Option<Gc<Module>>>,
    /// Whether any of its imports was pending when it was linked.
    has_late_imports: Cell<bool>,
    /// The module that adds `__esModule` to it.
    marked: Slot<Option<Gc<Module>>>,
}

heap_type!(
    Module,
    "module",
    [content, variables, requests, progress, namespace, bindings, published, waiters, this, marked]
);

impl Trace for Content {
    fn trace(&self, tracer: &mut Tracer) {
        match self {
            Content::Source(unit) | Content::CommonJs(unit) => unit.trace(tracer),
            Content::Value => {}
        }
    }
}

impl Module {
    fn empty(content: Content, variables: Gc<Buffer>) -> Module {
        Module {
            content,
            url: String::new(),
            variables,
            requests: Vec::new(),
            imports: FxHashMap::default(),
            exports: FxHashMap::default(),
            stars: Vec::new(),
            awaits: false,
            progress: Progress::default(),
            namespace: Slot::default(),
            bindings: RefCell::default(),
            published: RefCell::default(),
            waiters: RefCell::default(),
            this: Slot::default(),
            has_late_imports: Cell::new(false),
            marked: Slot::default(),
        }
    }

    pub fn of_commonjs(cx: Cx, unit: Gc<Unit>) -> Gc<Module> {
        let module = cx.alloc(Module::empty(Content::CommonJs(unit), Buffer::empty()));
        module.this.set(Some(module));
        module
    }

    /// A module that exports a value as its default, and by name its properties.
    pub fn of_value(cx: Cx, exports: Value) -> Gc<Module> {
        let module = cx.alloc(Module::empty(Content::Value, Buffer::empty()));
        module.publish(cx, exports);
        module
    }

    /// A module that has only a default export.
    pub fn of_default(cx: Cx, default: Value) -> Gc<Module> {
        let module = cx.alloc(Module::empty(Content::Value, Buffer::empty()));
        module.published.replace(Some(Published { default, named: cx.object_with(None) }));
        module
    }

    /// A module that exports what another does, and `__esModule`.
    pub fn marked(cx: Cx, original: Gc<Module>) -> Gc<Module> {
        let marked = original.marked.get().unwrap_or_else(|| {
            let request = Request {
                specifier: "",
                attributes: Vec::new(),
                module: Slot::new(Some(original)),
            };
            let default = ("default", Export::Indirect((0, Some("default"))));
            cx.alloc(Module {
                requests: vec![request],
                exports: FxHashMap::from_iter([default, ("__esModule", Export::True)]),
                stars: vec![0],
                ..Module::empty(original.content, Buffer::empty())
            })
        });
        original.marked.set(Some(marked));
        marked
    }

    pub fn new(cx: Cx, unit: Gc<Unit>, url: String) -> Gc<Module> {
        let scope = unit.scope(0, ScopeKind::Module).expect("the unit is a module");
        let variables = Buffer::new(cx.heap(), scope.slots.get() as usize + 1, Value::UNDEFINED);
        for slot in
            scope.variables.borrow().values().filter(|it| it.checked).filter_map(|it| it.slot)
        {
            variables[slot as usize].set(Value::EMPTY);
        }
        Module::with_variables(cx, unit, url, variables)
    }

    fn with_variables(cx: Cx, unit: Gc<Unit>, url: String, variables: Gc<Buffer>) -> Gc<Module> {
        let scope = unit.scope(0, ScopeKind::Module).expect("the unit is a module");
        let mut module = Module {
            url,
            awaits: scope.awaits.get(),
            ..Module::empty(Content::Source(unit), variables)
        };
        unit.program.body.iter().for_each(|statement| module.record(statement));
        let module = cx.alloc(module);
        unit.module.set(module.into());
        module
    }

    fn request(
        &mut self,
        source: &ast::StringLiteral<'static>,
        clause: Option<&ast::WithClause<'static>>,
    ) -> usize {
        let entries = clause.iter().flat_map(|clause| &clause.with_entries);
        let attribute = |it: &ast::ImportAttribute| {
            let key = match &it.key {
                ast::ImportAttributeKey::Identifier(key) => key.name.as_str(),
                ast::ImportAttributeKey::StringLiteral(key) => key.value.as_str(),
            };
            (key.to_owned(), it.value.value.as_str().to_owned())
        };
        let (specifier, attributes) = (source.value.as_str(), entries.map(attribute).collect());
        self.requests.push(Request { specifier, attributes, module: Slot::default() });
        self.requests.len() - 1
    }

    fn record(&mut self, statement: &'static Statement<'static>) {
        match statement {
            Statement::ImportDeclaration(it) => {
                let request = self.request(&it.source, it.with_clause.as_deref());
                for specifier in it.specifiers.iter().flatten() {
                    let name = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => {
                            Some(it.imported.name().as_str())
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default"),
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    self.imports.insert(specifier.local().name.as_str(), (request, name));
                }
            }
            Statement::ExportAllDeclaration(it) => {
                match (self.request(&it.source, it.with_clause.as_deref()), &it.exported) {
                    (request, Some(name)) => drop(
                        self.exports
                            .insert(name.name().as_str(), Export::Indirect((request, None))),
                    ),
                    (request, None) => self.stars.push(request),
                }
            }
            Statement::ExportFromDeclaration(it) => {
                let request = self.request(&it.source, it.with_clause.as_deref());
                let entry = |it: &ast::ExportSpecifier<'static>| {
                    (
                        it.exported.name().as_str(),
                        Export::Indirect((request, Some(it.local.name().as_str()))),
                    )
                };
                self.exports.extend(it.specifiers.iter().map(entry));
            }
            Statement::ExportNamedDeclaration(it) => {
                self.exports.extend(it.specifiers.iter().map(|it| {
                    (it.exported.name().as_str(), Export::Local(it.local.name().as_str()))
                }));
            }
            Statement::ExportDeclaration(it) => {
                let names = match &it.declaration {
                    ast::Declaration::VariableDeclaration(it) => it
                        .declarations
                        .iter()
                        .flat_map(|it| it.id.get_binding_identifiers())
                        .collect(),
                    other => Vec::from_iter(other.id()),
                };
                self.exports.extend(
                    names.iter().map(|id| (id.name.as_str(), Export::Local(id.name.as_str()))),
                );
            }
            Statement::ExportDefaultDeclaration(it) => {
                let id = match &it.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                        function.id.as_ref()
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(class) => class.id.as_ref(),
                    _ => None,
                };
                self.exports.insert(
                    "default",
                    Export::Local(id.map_or(scope::DEFAULT, |id| id.name.as_str())),
                );
            }
            _ => {}
        }
    }

    fn dependency(&self, request: usize) -> Gc<Module> {
        self.requests[request].module.get().expect("dependencies are loaded first")
    }

    pub fn dependencies(&self) -> impl Iterator<Item = Gc<Module>> {
        (0..self.requests.len()).map(|request| self.dependency(request))
    }

    /// Fixes what a module exports that is not an ES module, and fills the cells that wait for it.
    pub fn publish(&self, cx: Cx, default: Value) {
        let named = cx.object_with(None);
        if let Some(exports) = default.as_object() {
            // A function's `length`, `name` and `prototype`, or an array's `length`, is no export.
            let has_own_keys = matches!(exports.kind(), Kind::Function | Kind::Array);
            let is_inherent = |key| has_own_keys && is_lazy_key(cx, key);
            for key in exports.ordinary_keys(cx).iter().filter(|key| !key.is_symbol()) {
                let own = exports.ordinary_get_own(cx, key);
                if let Some(own) = own.filter(|own| own.enumerable() || !is_inherent(key)) {
                    named.put(cx, key, own.value, own.flags);
                }
            }
            if exports.kind() == Kind::Namespace {
                let keys = exports.keys(cx).map_err(|unwind| cx.catch(unwind));
                for key in keys.iter().flat_map(Keys::iter).filter(|key| !key.is_symbol()) {
                    let value = exports
                        .get(cx, key)
                        .or_else(|unwind| cx.catch(unwind).and(Ok(Value::UNDEFINED)));
                    named.put(cx, key, value.unwrap_or_default(), Flags::ALL);
                }
            }
        }
        self.published.replace(Some(Published { default, named }));
        let next = || self.waiters.borrow_mut().pop();
        while let Some(waiter) = next() {
            match waiter.importer.follow(cx, waiter.import, &mut Vec::new()) {
                Resolution::Found(Binding::Constant(value)) => waiter.cell[0].set(value),
                Resolution::Pending(other) => other.waiters.borrow_mut().push(waiter),
                _ => {}
            }
        }
    }

    /// Whether it has its own copy of what it exports by name. Another language's library is asked each time.
    pub fn has_published_names(&self) -> bool {
        self.published.borrow().is_some_and(|it| !is_foreign(it.default))
    }

    fn resolve_published(
        cx: Cx,
        Published { default, named }: Published,
        name: &str,
    ) -> Option<Value> {
        if name == "default" {
            return Some(default);
        } else if is_foreign(default) {
            let member = interop::read_member(cx.thread, default, name);
            return member.map_err(|unwind| cx.catch(unwind)).ok();
        }
        // A getter runs once, and if it throws the export is undefined, as under node.
        let own = named.ordinary_get_own(cx, name.key(cx))?;
        let value = own.read(cx, default).map_err(|unwind| cx.catch(unwind)).unwrap_or_default();
        named.put(cx, name, value, Flags::ALL);
        Some(value)
    }

    fn follow(
        &self,
        cx: Cx,
        (request, name): Import,
        path: &mut Vec<(*const Module, String)>,
    ) -> Resolution {
        match name {
            Some(name) => self.dependency(request).resolve_along(cx, name, path),
            None => Resolution::Found(Binding::Constant(
                namespace::of(cx, self.dependency(request)).into(),
            )),
        }
    }

    /// What the code of a linked module reads for one of its imports.
    pub fn bind_import(cx: Cx, importer: Gc<Module>, local: &str) -> Binding {
        let import = importer.imports[local];
        let cell = || Buffer::new(cx.heap(), 1, Value::EMPTY);
        match importer.follow(cx, import, &mut Vec::new()) {
            Resolution::Found(binding) => binding,
            Resolution::Pending(exporter) => {
                let cell = cell();
                exporter.waiters.borrow_mut().push(Waiter { importer, import, cell });
                Binding::Late(cell)
            }
            // It was pending when it was checked.
            Resolution::Missing | Resolution::Ambiguous => Binding::Late(cell()),
        }
    }

    pub fn resolve_export(&self, cx: Cx, name: &str) -> Resolution {
        self.resolve_along(cx, name, &mut Vec::new())
    }

    fn resolve_along(
        &self,
        cx: Cx,
        name: &str,
        path: &mut Vec<(*const Module, String)>,
    ) -> Resolution {
        let published = *self.published.borrow();
        let unit = match (self.content, published) {
            (Content::Source(unit), _) => unit,
            (_, None) => return Resolution::Pending(self.this.get().expect("it is CommonJS")),
            (_, Some(published)) => {
                let value = Module::resolve_published(cx, published, name);
                return value
                    .map_or(Resolution::Missing, |it| Resolution::Found(Binding::Constant(it)));
            }
        };
        if path.iter().any(|(module, other)| std::ptr::eq(*module, self) && other == name) {
            return Resolution::Missing;
        }
        path.push((self, name.to_owned()));
        match self.exports.get(name) {
            Some(&Export::Indirect(import)) => self.follow(cx, import, path),
            Some(Export::True) => Resolution::Found(Binding::Constant(Value::TRUE)),
            Some(&Export::Local(local)) => match unit
                .scope(0, ScopeKind::Module)
                .and_then(|scope| scope.get(local))
            {
                Some(variable) if variable.kind == VariableKind::Import => {
                    self.follow(cx, self.imports[local], path)
                }
                Some(variable @ scope::Variable { slot: Some(slot), .. }) => {
                    Resolution::Found(Binding::Variable { buffer: self.variables, slot, variable })
                }
                _ => Resolution::Missing,
            },
            None if name == "default" => Resolution::Missing,
            None => self.stars.iter().fold(Resolution::Missing, |so_far, &star| {
                match (so_far, self.dependency(star).resolve_along(cx, name, path)) {
                    (Resolution::Missing, other) | (other, Resolution::Missing) => other,
                    (other, Resolution::Pending(_)) | (Resolution::Pending(_), other) => other,
                    (Resolution::Found(a), Resolution::Found(b)) if is_same(a, b) => {
                        Resolution::Found(a)
                    }
                    _ => Resolution::Ambiguous,
                }
            }),
        }
    }

    /// Adds the names that it might export, those that come through `export *` included.
    pub fn exported_names(&self, cx: Cx, names: &mut Vec<String>, seen: &mut Vec<*const Module>) {
        if seen.contains(&std::ptr::from_ref(self)) {
            return;
        }
        seen.push(self);
        if let Some(Published { named, .. }) = *self.published.borrow() {
            names.push("default".to_owned());
            names.extend(named.ordinary_keys(cx).iter().map(|key| key.to_string()));
        }
        names.extend(self.exports.keys().map(|&name| name.to_owned()));
        self.stars.iter().for_each(|&star| self.dependency(star).exported_names(cx, names, seen));
    }

    /// Checks the imports that were pending, once its dependencies have run.
    pub fn check_late_imports(&self, cx: Cx) -> Res<()> {
        if self.has_late_imports.get() { self.check_imports(cx) } else { Ok(()) }
    }

    pub fn check_imports(&self, cx: Cx) -> Res<()> {
        let passed_on = self.exports.values().filter_map(|export| {
            if let Export::Indirect(import) = export { Some(import) } else { None }
        });
        for &(request, name) in self.imports.values().chain(passed_on) {
            let problem = match self.follow(cx, (request, name), &mut Vec::new()) {
                Resolution::Found(_) => continue,
                Resolution::Pending(_) => {
                    self.has_late_imports.set(true);
                    continue;
                }
                Resolution::Missing => "does not provide an export named",
                Resolution::Ambiguous => "contains conflicting star exports for name",
            };
            let (specifier, name) = (self.requests[request].specifier, name.unwrap_or_default());
            return cx.throw_error(
                ErrorKind::Syntax,
                format!("The requested module '{specifier}' {problem} '{name}'"),
            );
        }
        Ok(())
    }
}

fn is_same(a: Binding, b: Binding) -> bool {
    match (a, b) {
        (Binding::Constant(a), Binding::Constant(b)) => a == b,
        (
            Binding::Variable { buffer, slot, .. },
            Binding::Variable { buffer: other, slot: other_slot, .. },
        ) => (buffer, slot) == (other, other_slot),
        _ => false,
    }
}

#[derive(Clone, Copy)]
enum Form {
    Source,
    CommonJs,
    Value,
    /// It adds `__esModule` to another.
    Marked,
}

variants!(Form { Source, CommonJs, Value, Marked });
fields!(Published { default, named });
saved!(Module, "module");

/// What it imports and exports is found in its text again. Waiters belong to trees, which are made again too.
impl Saved for Module {
    fn write(&self, out: &mut Saver) -> Saving {
        match self.content {
            _ if matches!(self.exports.get("__esModule"), Some(Export::True)) => {
                (Form::Marked, self.dependency(0)).save(out)
            }
            Content::Source(unit) => {
                let scope = unit.scope(0, ScopeKind::Module).expect("the unit is a module");
                let variables = Instance::of(out, unit, &scope, self.variables);
                (Form::Source, unit, self.url.clone(), variables).save(out)
            }
            Content::CommonJs(unit) => (Form::CommonJs, unit).save(out),
            Content::Value => Form::Value.save(out),
        }
    }

    fn make(input: &mut Loader) -> Loading {
        let cx = input.cx;
        Ok(Value::from(match input.take()? {
            Form::Source => {
                let (unit, url, variables): (Gc<Unit>, _, Gc<Instance>) = input.take()?;
                let scope = unit.scope(0, ScopeKind::Module).ok_or(Flaw::Damaged)?;
                Module::with_variables(cx, unit, url, variables.buffer_for(&scope)?)
            }
            Form::CommonJs => Module::of_commonjs(cx, input.take()?),
            Form::Value => Module::of_default(cx, Value::UNDEFINED),
            Form::Marked => Module::marked(cx, input.take()?),
        }))
    }

    fn write_rest(&self, out: &mut Saver) -> Saving {
        out.each(&self.requests, |out, request| request.module.save(out))?;
        (
            self.namespace.get(),
            *self.published.borrow(),
            self.has_late_imports.get(),
            self.marked.get(),
        )
            .save(out)?;
        self.progress.write(out)
    }

    fn fill(&self, input: &mut Loader) -> Loading<()> {
        Flaw::unless(input.count()? == self.requests.len())?;
        self.requests.iter().try_for_each(|it| input.take().map(|module| it.module.set(module)))?;
        self.namespace.set(input.take()?);
        self.published.replace(input.take()?);
        self.has_late_imports.set(input.take()?);
        self.marked.set(input.take()?);
        self.progress.read(input)
    }
}
