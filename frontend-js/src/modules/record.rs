//! What a module imports and exports, and how a name is followed to its variable.

use super::{Binding, namespace};
use crate::coroutine::Coroutine;
use crate::prelude::*;
use crate::syntax::Unit;
use crate::syntax::scope::{self, ScopeKind, VariableKind};
use oxc_ast::ast::{self, ExportDefaultDeclarationKind, ImportDeclarationSpecifier, Statement};
use rustc_hash::FxHashMap;
use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    New,
    Linked,
    /// It is running, waiting or done.
    Started,
    Failed,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    Source(Gc<Unit>),
    /// The exports of a CommonJS, JSON or built-in module: the default, and by name its properties.
    Synthetic(Value),
}

pub(super) struct Request {
    pub specifier: &'static str,
    pub module: Slot<Option<Gc<Module>>>,
}

trace_fields!(Request, [module]);

/// A request's index, and a name that it exports or else its namespace.
type Import = (usize, Option<&'static str>);

#[derive(Clone, Copy)]
enum Export {
    Local(&'static str),
    Indirect(Import),
}

pub(super) enum Resolution {
    Found(Binding),
    Missing,
    Ambiguous,
}

pub(super) struct Module {
    pub content: Content,
    pub variables: Gc<Buffer>,
    pub requests: Vec<Request>,
    imports: FxHashMap<&'static str, Import>,
    exports: FxHashMap<&'static str, Export>,
    stars: Vec<usize>,
    pub awaits: bool,
    pub status: Cell<Status>,
    pub body: Slot<Option<Gc<Coroutine>>>,
    /// What it threw if it has failed, and otherwise its promise if it needed one.
    pub outcome: Slot,
    pub waiting_for: Cell<usize>,
    pub namespace: Slot<Option<Obj>>,
}

heap_type!(Module, "module", [content, variables, requests, body, outcome, namespace]);

impl Trace for Content {
    fn trace(&self, tracer: &mut Tracer) {
        match self {
            Content::Source(unit) => unit.trace(tracer),
            Content::Synthetic(exports) => exports.trace(tracer),
        }
    }
}

impl Module {
    fn empty(content: Content, variables: Gc<Buffer>) -> Module {
        Module {
            content,
            variables,
            requests: Vec::new(),
            imports: FxHashMap::default(),
            exports: FxHashMap::default(),
            stars: Vec::new(),
            awaits: false,
            status: Cell::new(Status::New),
            body: Slot::default(),
            outcome: Slot::default(),
            waiting_for: Cell::new(0),
            namespace: Slot::default(),
        }
    }

    pub fn synthetic(cx: Cx, exports: Value) -> Gc<Module> {
        cx.alloc(Module::empty(Content::Synthetic(exports), Buffer::empty()))
    }

    pub fn new(cx: Cx, unit: Gc<Unit>) -> Gc<Module> {
        let scope = unit.scope(0, ScopeKind::Module).expect("the unit is a module");
        let variables = Buffer::new(cx.heap(), scope.slots.get() as usize + 1, Value::UNDEFINED);
        for slot in
            scope.variables.borrow().values().filter(|it| it.checked).filter_map(|it| it.slot)
        {
            variables[slot as usize].set(Value::EMPTY);
        }
        let mut module = Module {
            awaits: scope.awaits.get(),
            ..Module::empty(Content::Source(unit), variables)
        };
        unit.program.body.iter().for_each(|statement| module.record(statement));
        let module = cx.alloc(module);
        unit.module.set(module.into());
        module
    }

    fn request(&mut self, source: &ast::StringLiteral<'static>) -> usize {
        self.requests.push(Request { specifier: source.value.as_str(), module: Slot::default() });
        self.requests.len() - 1
    }

    fn record(&mut self, statement: &'static Statement<'static>) {
        match statement {
            Statement::ImportDeclaration(it) => {
                let request = self.request(&it.source);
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
            Statement::ExportAllDeclaration(it) => match (self.request(&it.source), &it.exported) {
                (request, Some(name)) => drop(
                    self.exports.insert(name.name().as_str(), Export::Indirect((request, None))),
                ),
                (request, None) => self.stars.push(request),
            },
            Statement::ExportFromDeclaration(it) => {
                let request = self.request(&it.source);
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

    pub fn resolve_import(&self, cx: Cx, local: &str) -> Resolution {
        self.follow(cx, self.imports[local], &mut Vec::new())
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
        let unit = match self.content {
            Content::Source(unit) => unit,
            Content::Synthetic(exports) if name == "default" => {
                return Resolution::Found(Binding::Constant(exports));
            }
            Content::Synthetic(library) if crate::foreign::is_foreign(library) => {
                let member = perigord_engine::interop::read_member(cx.thread, library, name);
                let member = member.map_err(|unwind| cx.catch(unwind)).map(Binding::Constant);
                return member.map_or(Resolution::Missing, Resolution::Found);
            }
            Content::Synthetic(exports) => {
                let own = exports
                    .as_object()
                    .and_then(|exports| exports.ordinary_get_own(cx, name.key(cx)));
                // A getter that throws exports nothing, as under node.
                let value = own
                    .and_then(|own| own.read(cx, exports).map_err(|unwind| cx.catch(unwind)).ok());
                return value.map_or(Resolution::Missing, |value| {
                    Resolution::Found(Binding::Constant(value))
                });
            }
        };
        if path.iter().any(|(module, other)| std::ptr::eq(*module, self) && other == name) {
            return Resolution::Missing;
        }
        path.push((self, name.to_owned()));
        match self.exports.get(name) {
            Some(&Export::Indirect(import)) => self.follow(cx, import, path),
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
        if let Content::Synthetic(exports) = self.content {
            names.push("default".to_owned());
            let keys = exports
                .as_object()
                .map_or_else(|| Keys::new(cx), |exports| exports.ordinary_keys(cx));
            names.extend(keys.iter().filter(|key| !key.is_symbol()).map(|key| key.to_string()));
        }
        names.extend(self.exports.keys().map(|&name| name.to_owned()));
        self.stars.iter().for_each(|&star| self.dependency(star).exported_names(cx, names, seen));
    }

    pub fn check_imports(&self, cx: Cx) -> Res<()> {
        let passed_on = self.exports.values().filter_map(|export| {
            if let Export::Indirect(import) = export { Some(import) } else { None }
        });
        for &(request, name) in self.imports.values().chain(passed_on) {
            let problem = match self.follow(cx, (request, name), &mut Vec::new()) {
                Resolution::Found(_) => continue,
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
