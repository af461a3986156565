//! What happens on the way into and out of a function, and making closures.

use super::patterns::{Element, Target};
use super::routines::{members, names as dynamic};
use super::{Lower, Naming, Stmt, built};
use crate::objects::arguments::{self, mapped, unmapped};
use crate::objects::callers::{self, is_recording};
use crate::objects::code::{Node, Purpose};
use crate::objects::hooks::Routine;
use crate::objects::resumable;
use crate::objects::unit::Goal;
use crate::ops::call::ToObject;
use crate::ops::construct::{NewThis, SuperConstructor};
use crate::ops::element::ReadElement;
use crate::ops::memory::LENGTHS;
use crate::ops::rest::Rest;
use crate::ops::{Effects, Machine, Memory, Objects, Reg, Val};
use crate::prelude::*;
use crate::syntax::forms::is_simple;
use crate::syntax::scope::{self, ScopeKind, VariableKind};
use oxc_ast::ast;
use oxc_span::Span;
use perigord_engine::{Region, Width};

/// More function declarations than this are made from a table, which keeps the tree of a library's wrapper small.
const MOST_INLINE_CLOSURES: usize = 16;

impl Lower<'_> {
    pub fn parameter(&self, index: usize) -> Val {
        self.b.parameter(index).typed()
    }

    pub fn callee(&self) -> Val {
        self.parameter(0)
    }

    pub fn function(&mut self) {
        let code = self.code;
        self.b.meter();
        if !matches!(self.unit.goal, Goal::BuiltIn) {
            self.b.set_source(self.unit.source.map(), self.unit.position(code.span.start));
            self.at(code.span);
        } else if code.name.units().get(0) == Some(b'$'.into()) {
            self.b.hide_from_traces();
        }
        self.name_frames();
        match (self.purpose, code.node) {
            (Purpose::Call, Node::Constructor(..)) => {
                return self.throw_error(
                    ErrorKind::Type,
                    &format!("Class constructor {} cannot be invoked without 'new'", code.name),
                );
            }
            (Purpose::Call, _) if code.flavour != Flavour::Plain => {
                self.b.hide_from_traces();
                let result = self.run(
                    "start",
                    &[0, 1, 2].map(|index| self.parameter(index)),
                    self.cx.library().start_coroutine,
                );
                self.wait_in_call("@call");
                return self.b.ret(&[result.into()]);
            }
            (Purpose::Resume, _) => self.b.resumable(self.parameter(resumable::FRAME)),
            (Purpose::Construct, _) => {
                self.epilogue = Some((self.b.new_block(), self.kept_local("@result")))
            }
            (Purpose::Call, _) => {}
        }
        // A running tree keeps its syntax alive, for the sake of `eval` and inner functions.
        self.b.hold_stops(true);
        let running = self.value(code);
        let is_recorded =
            self.purpose != Purpose::Resume && !matches!(self.unit.goal, Goal::BuiltIn);
        if is_recorded && is_recording(self.cx) {
            self.run("record the closure", &[running, self.callee()], callers::record);
        }
        self.open_scope();
        let this = self.bind_receiver();
        self.b.hold_stops(code.node.parameters().is_some());
        match code.node {
            Node::Program => self.program(),
            Node::Fields(class, is_static) => self.fields(class, is_static),
            Node::Constructor(None) => self.implicit_constructor(),
            _ => self.parameters_and_body(),
        }
        if !self.b.has_ended() {
            let result = self
                .completion
                .map_or(self.b.value(Value::UNDEFINED), |completion| self.get(completion));
            self.return_value(result);
        }
        if let Some((epilogue, result)) = self.epilogue {
            self.b.switch_to(epilogue);
            let result = self.get(result);
            self.finish_construction(result, this);
        }
    }

    /// Sets `this` and its like, and gives the object that a base constructor has made.
    fn bind_receiver(&mut self) -> Option<Val> {
        let (scope, first) = (self.scope.clone(), self.parameter(1));
        let constructs = self.purpose == Purpose::Construct;
        let made =
            (constructs && !scope.is_derived_constructor).then(|| self.site(NewThis, &[first]));
        let made = made.map(|made| self.keep("@this", made));
        let own: Vec<_> = scope
            .variables
            .borrow()
            .iter()
            .map(|(&name, variable)| (name, variable.kind))
            .collect();
        for (name, kind) in own {
            let value = match (name, made) {
                (scope::THIS, Some(made)) => made,
                (scope::THIS, None) if constructs => continue,
                (scope::THIS, None) if scope.strict => first,
                (scope::THIS, None) => self.site(ToObject { is_this: true }, &[first]),
                (scope::NEW_TARGET, _) if constructs => first,
                _ if name == scope::CALLEE || kind == VariableKind::OwnName => self.callee(),
                _ => continue,
            };
            self.initialise(name, value);
        }
        if let (Some(made), Node::Constructor(..)) = (made, self.code.node) {
            self.define_fields(made);
        }
        made
    }

    fn finish_construction(&mut self, result: Val, made: Option<Val>) {
        let is_undefined = self.is(result, Value::UNDEFINED);
        self.unless(is_undefined, |this| {
            let is_object =
                this.run_with("is an object", Effects::PURE, &[result], |_, operands| {
                    Ok(operands[0].is_any_object().into())
                });
            let is_object = this.is(is_object, Value::TRUE);
            this.when(is_object, |this| this.b.ret(&[result.into()]));
            if made.is_none() {
                this.throw_error(
                    ErrorKind::Type,
                    "Derived constructors may only return object or undefined",
                );
            }
        });
        let object = made.unwrap_or_else(|| self.this(self.code.span));
        self.b.ret(&[object.into()]);
    }

    fn implicit_constructor(&mut self) {
        if self.scope.is_derived_constructor {
            let (parent, new_target) =
                (self.site(SuperConstructor, &[self.callee()]), self.parameter(1));
            let this = self.with_own_arguments(|this, arguments| {
                this.construct("Super constructor".into(), parent, new_target, arguments)
            });
            self.keep("@this", this);
            self.define_fields(this);
            self.b.ret(&[this.into()]);
        }
    }

    /// An argument from the buffer of them, or undefined.
    pub fn buffered_argument(
        &mut self,
        index: Reg<i32>,
        otherwise: impl FnOnce(&mut Self) -> Val,
    ) -> Val {
        let buffer = self.parameter(2);
        let count = self.b.capacity(buffer);
        let is_given = self.b.lt_unsigned(index, count);
        self.either(
            is_given,
            |this| this.b.read_item(Width::Value, Region::ITEMS, buffer, index).typed(),
            otherwise,
        )
    }

    /// Whether this is an `arguments` for which no object was made.
    pub fn is_bare_arguments(&self, object: &ast::Expression) -> bool {
        object.is_specific_id("arguments")
            && self.find("arguments").is_some_and(|(scope, _, variable)| {
                variable.kind == VariableKind::Arguments && !scope.arguments_escape.get()
            })
    }

    pub fn argument_count(&mut self) -> Val {
        let count = self.b.capacity(self.parameter(2));
        self.b.box_int(count)
    }

    /// `arguments[key]`, with an object only if the key is not the index of an argument.
    pub fn argument_at(&mut self, key: Val) -> Val {
        let is_int = self.b.is_int(key);
        let index = built(self.b.if_else(is_int, |b| b.guard_int(key), |b| Ok(b.constant(-1))));
        self.buffered_argument(index, |this| {
            let object = this.arguments_object(false);
            this.site(ReadElement, &[object, key])
        })
    }

    pub fn arguments_object(&mut self, may_alias: bool) -> Val {
        let parameters = self
            .code
            .node
            .parameters()
            .filter(|parameters| !self.code.scope.strict && is_simple(parameters));
        let callee = if parameters.is_some() { self.callee() } else { self.undefined() };
        let names = parameters
            .iter()
            .flat_map(|it| &it.items)
            .filter_map(|item| item.pattern.get_identifier_name());
        let slots: Vec<u32> =
            names.filter(|_| may_alias).filter_map(|name| self.scope.get(&name)?.slot).collect();
        if slots.is_empty() && may_alias && self.code.node.parameters().is_some_and(is_simple) {
            // Each call has a buffer of its own, and only the parameters will still be read from this one.
            let (cx, is_strict) = (self.cx, parameters.is_none());
            let callee = if is_strict { self.value(arguments::hidden_callee(cx)) } else { callee };
            let slots =
                [self.argument_count(), callee, self.value(cx.library().array_values.get(cx))];
            let shape = arguments::shape(cx, Kind::Arguments, is_strict);
            return self.b.new_object(shape, Some(self.parameter(2)), &slots, Region::SLOTS);
        } else if slots.is_empty() {
            return self.run("arguments", &[self.parameter(2), callee], unmapped);
        }
        let (scope, slots) = (
            self.innermost_buffer(Some(&self.scope.clone())),
            Buffer::from_slice(self.cx.heap(), &slots),
        );
        let slots = self.value(slots);
        self.run("arguments", &[self.parameter(2), callee, scope, slots], mapped)
    }

    fn parameters_and_body(&mut self) {
        let Some(parameters) = self.code.node.parameters() else { return };
        if self.scope.arguments_escape.get()
            && self.scope.get("arguments").is_some_and(|it| it.kind == VariableKind::Arguments)
        {
            let object = self.arguments_object(true);
            self.initialise("arguments", object);
        }
        for (index, item) in parameters.items.iter().enumerate() {
            self.at(item.span);
            let element = Element {
                target: Target::Declared(&item.pattern, true),
                default: item.initializer.as_deref(),
            };
            self.bind_element(element, |this| match this.code.arity() {
                Some(_) => this.parameter(index + 2),
                None => {
                    let index = this.b.constant(index as i32);
                    this.buffered_argument(index, Self::undefined)
                }
            });
        }
        if let Some(rest) = &parameters.rest {
            let array = if parameters.items.is_empty() && self.code.scope.get("arguments").is_none()
            {
                // Each call has a buffer of its own, and nothing else will read this one.
                let length = self.argument_count();
                self.b.new_object(
                    self.cx.array_shape(),
                    Some(self.parameter(2)),
                    &[length],
                    LENGTHS,
                )
            } else {
                self.site(Rest(parameters.items.len()), &[self.parameter(2)])
            };
            self.bind(Target::Declared(&rest.rest.argument, true), array);
        }
        if self.b.shows_variables() {
            self.b.hold_stops(false);
            self.at(self.code.span);
        }
        let start =
            self.code.node.function().map_or(self.code.span.start, |function| function.span.start);
        if !self.scope.has_body.get() {
            return self.body();
        }
        let outer = self.scope.clone();
        self.in_scope(start, ScopeKind::Body, |this| {
            let vars: Vec<_> =
                this.scope.variables.borrow().iter().map(|(&name, it)| (name, it.kind)).collect();
            for (name, _) in vars.into_iter().filter(|&(_, kind)| kind == VariableKind::Var) {
                if outer.get(name).is_some_and(|variable| variable.kind != VariableKind::OwnName) {
                    let value = this.seen_from(&outer, |this| this.hidden(name));
                    this.initialise(name, value);
                }
            }
            this.body();
        });
    }

    fn body(&mut self) {
        let statements = match self.code.node {
            Node::Arrow(arrow) => match &arrow.body {
                ast::ArrowFunctionBody::FunctionBody(body) => &body.statements[..],
                body => {
                    let result = self.expression(body.to_expression());
                    return self.return_value(result);
                }
            },
            _ => self.code.body().map_or(&[][..], |body| &body.statements),
        };
        self.hoist(statements);
        if matches!(self.code.flavour, Flavour::Generator | Flavour::AsyncGenerator) {
            self.suspend_at_start();
        }
        self.statements(statements);
    }

    fn program(&mut self) {
        let program = self.unit.program;
        if self.scope.kind == ScopeKind::Module {
            self.hoist(&program.body);
            self.suspend_at_start();
            return self.statements(&program.body);
        }
        let completion = self.kept_local("@completion");
        self.completion = Some(completion);
        if let Some(last) =
            program.directives.last().filter(|last| last.span.start >= self.unit.prefix)
        {
            let text = self.value(self.string_literal(&last.expression));
            self.b.set(completion, text);
        }
        if !self.scope.outer.borrow().is_empty() {
            let (code, object) = (self.value(self.code), self.eval_variables());
            self.run("declare", &[code, object], dynamic::declare);
        }
        self.hoist(&program.body);
        self.statements(&program.body);
    }

    /// The object that takes the `var`s of a sloppy `eval`, or undefined if they are global.
    fn eval_variables(&mut self) -> Val {
        match self.scope.eval_target().cloned() {
            Some(target) => self.seen_from(&target, |this| this.hidden(scope::OBJECT)),
            None => self.undefined(),
        }
    }

    /// Makes the functions that are declared among these statements.
    pub fn hoist(&mut self, statements: &'static [ast::Statement<'static>]) {
        let functions = || statements.iter().filter_map(declared_function);
        let (is_many, mut table) =
            (functions().nth(MOST_INLINE_CLOSURES).is_some(), self.cx.list());
        for function in functions() {
            let name = function.id.as_ref().map_or(scope::DEFAULT, |id| id.name.as_str());
            let slot = self
                .scope
                .get(name)
                .and_then(|it| it.slot)
                .filter(|_| !self.scope.declares_outside());
            if let Some(slot) = slot.filter(|_| is_many && !self.b.shows_variables()) {
                let place = (function.span.start, ScopeKind::Function);
                let code =
                    self.code_of(Node::Function(function), place, function.span, self.naming(name));
                table.extend_from_slice(&[
                    slot.into(),
                    code.into(),
                    code.closure_shape(self.cx).into(),
                ]);
                continue;
            }
            let closure = self.function_expression(function, self.naming(name));
            if self.scope.declares_outside() {
                self.set_var(name, closure, dynamic::define_function);
            } else {
                self.initialise(name, closure);
            }
        }
        if !table.is_empty() {
            let operands = [self.value(table.into_buffer()), self.buffer_of(&self.scope.clone())];
            self.run("make closures", &operands, dynamic::make_closures);
        }
    }

    /// Stores to a `var` past any block that hides it. `outside` does so if it is not declared statically.
    pub fn set_var(&mut self, name: &'static str, value: Val, outside: Routine) {
        let home = self.scope.var_scope().clone();
        let target =
            if home.declares_outside() { home.eval_target().cloned() } else { Some(home.clone()) };
        match target.filter(|target| {
            target.get(name).is_some_and(|variable| variable.kind != VariableKind::OwnName)
        }) {
            Some(target) => self.seen_from(&target, |this| this.initialise(name, value)),
            None => {
                let operands = [
                    self.eval_variables(),
                    self.text(name),
                    value,
                    self.value(home.kind == ScopeKind::Eval),
                ];
                self.run("define a function", &operands, outside);
            }
        }
    }

    pub fn function_expression(
        &mut self,
        function: &'static ast::Function<'static>,
        naming: Naming,
    ) -> Val {
        let naming = function.id.as_ref().map_or(naming, |id| self.naming(&id.name));
        self.closure(
            Node::Function(function),
            (function.span.start, ScopeKind::Function),
            function.span,
            naming,
        )
    }

    fn code_of(
        &self,
        node: Node,
        (start, kind): (u32, ScopeKind),
        span: Span,
        naming: Naming,
    ) -> Gc<Code> {
        let (cx, unit) = (self.cx, self.unit);
        let code = unit.constant((start, Some(kind)), || {
            let name = if let Naming::Known(name) = naming { name } else { self.intern("") };
            let label = if let Naming::Hint(hint) = naming { self.intern(hint) } else { name };
            Code::labelled(
                cx,
                unit,
                node,
                unit.scope(start, kind).expect("a function has a scope"),
                [name, label],
                span,
            )
            .into()
        });
        code.cast().expect("the constant is code")
    }

    pub fn closure(
        &mut self,
        node: Node,
        place: (u32, ScopeKind),
        span: Span,
        naming: Naming,
    ) -> Val {
        let code = self.code_of(node, place, span, naming);
        let shape = code.closure_shape(self.cx);
        let slots = [self.value(code), self.innermost_buffer(Some(&self.scope.clone()))];
        let closure = self.b.new_object(shape, None, &slots, Region::FIXED);
        if let Naming::Computed(key) = naming {
            let prefix = self.text("");
            self.run("name a function", &[closure, key, prefix], members::name_function);
        }
        closure
    }
}

fn declared_function(statement: Stmt) -> Option<&'static ast::Function<'static>> {
    match statement {
        ast::Statement::FunctionDeclaration(function) => Some(function),
        ast::Statement::LabeledStatement(labelled) => declared_function(&labelled.body),
        ast::Statement::ExportDeclaration(export) => match &export.declaration {
            ast::Declaration::FunctionDeclaration(function) => Some(function),
            _ => None,
        },
        ast::Statement::ExportDefaultDeclaration(export) => match &export.declaration {
            ast::ExportDefaultDeclarationKind::FunctionDeclaration(function) => Some(function),
            _ => None,
        },
        _ => None,
    }
}
