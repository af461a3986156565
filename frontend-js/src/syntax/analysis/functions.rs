//! The scopes of functions and classes.

use super::Analysis;
use super::resolve::Access;
use super::stubs::SHORTEST_BODY;
use crate::syntax::forms::is_simple;
use crate::syntax::scope::{self, Scope, ScopeKind, Syntax, VariableKind};
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use std::rc::Rc;

impl Analysis {
    pub fn parameters_and_body(
        &mut self,
        start: u32,
        parameters: &FormalParameters<'static>,
        body: impl FnOnce(&mut Self),
    ) {
        let simple = is_simple(parameters);
        for item in &parameters.items {
            self.pattern(
                &item.pattern,
                VariableKind::Parameter,
                if simple { 0 } else { item.span.end },
            );
            item.initializer.iter().for_each(|init| self.visit_expression(init));
        }
        if let Some(rest) = &parameters.rest {
            self.pattern(&rest.rest.argument, VariableKind::Parameter, rest.span.end);
        }
        if simple {
            return body(self);
        }
        self.scope.has_body.set(true);
        self.within(start, ScopeKind::Body, body);
        if self.scopes[&(start, ScopeKind::Body)].get("arguments").is_some()
            && self.scope.kind == ScopeKind::Function
        {
            self.uses("arguments", Span::default(), Access::Read);
        }
    }

    pub fn function(
        &mut self,
        it: &Function<'static>,
        home: Option<&'static str>,
        is_derived_constructor: bool,
    ) {
        let scope = Scope {
            home,
            is_derived_constructor,
            syntax: Some(Syntax::Function(self.alloc(it))),
            ..self.child(ScopeKind::Function, it.has_use_strict_directive())
        };
        let (scope, body) = (Rc::new(scope), it.body.as_deref());
        if let Some(body) =
            body.filter(|body| body.span.size() >= SHORTEST_BODY && is_simple(&it.params))
        {
            self.functions.push((scope.clone(), body.span));
        }
        self.enter(it.span.start, scope, |this| this.function_contents(it, body));
    }

    pub fn function_contents(
        &mut self,
        it: &Function<'static>,
        body: Option<&FunctionBody<'static>>,
    ) {
        let outer =
            std::mem::replace(&mut self.function_name, it.id.as_ref().map(|id| id.name.as_str()));
        self.parameters_and_body(it.span.start, &it.params, |this| {
            body.iter().for_each(|body| this.visit_statements(&body.statements));
        });
        self.function_name = outer;
        if let Some(id) =
            it.id.as_ref().filter(|id| it.is_expression() && self.scope.get(&id.name).is_none())
        {
            self.scope.declare(id.name.as_str(), VariableKind::OwnName, 0);
        }
        if self.scope.is_derived_constructor {
            self.uses(scope::THIS, it.span, Access::Read);
        }
    }

    pub fn private_name(&self, it: &PrivateIdentifier<'static>) -> &'static str {
        self.allocator.alloc_concat_strs_array(["#", it.name.as_str()])
    }

    pub fn class(&mut self, it: &Class<'static>) {
        if let Some(decorator) = it.decorators.first() {
            self.unsupported(decorator.span, "Decorators");
        }
        let declare_name = |scope: &Scope| {
            it.id
                .iter()
                .for_each(|id| scope.declare(id.name.as_str(), VariableKind::Const, it.span.end));
        };
        match &it.heritage {
            // What it extends sees its name, but not its private names.
            Some(heritage) => {
                self.enter(it.span.start, Rc::new(self.child(ScopeKind::Block, true)), |this| {
                    declare_name(&this.scope);
                    this.visit_expression(&heritage.expression);
                    this.within(it.span.start, ScopeKind::Class, |this| this.class_members(it));
                })
            }
            None => self.within(it.span.start, ScopeKind::Class, |this| {
                declare_name(&this.scope);
                this.class_members(it);
            }),
        }
    }

    fn class_members(&mut self, it: &Class<'static>) {
        let class = self.scope.clone();
        for name in [scope::CLASS, scope::HOME, scope::FIELDS, scope::MEMBERS] {
            class.declare(name, VariableKind::Hidden, 0);
        }

        let syntax = Some(Syntax::Fields(self.alloc(it)));
        let [fields, statics] =
            [(ScopeKind::Fields, scope::HOME), (ScopeKind::Statics, scope::CLASS)].map(
                |(kind, home)| {
                    Rc::new(Scope { home: Some(home), syntax, ..self.child(kind, true) })
                },
            );
        let mut has_fields = false;
        for element in &it.body.body {
            let owner =
                if element.r#static() || element.is_static_block() { &statics } else { &fields };
            let private = element.property_key().and_then(|key| match key {
                PropertyKey::PrivateIdentifier(name) => Some(self.private_name(name)),
                _ => {
                    self.visit_property_key(key);
                    None
                }
            });
            private.iter().for_each(|name| class.declare(name, VariableKind::Hidden, 0));
            if let ClassElement::MethodDefinition(method) = element {
                let is_derived =
                    method.kind == MethodDefinitionKind::Constructor && it.heritage.is_some();
                self.function(&method.value, owner.home, is_derived);
                if private.is_none() {
                    continue;
                }
            }
            if !Rc::ptr_eq(owner, &statics) {
                has_fields = true;
                let name = private.or(element.property_key().and_then(|key| match key {
                    PropertyKey::StaticIdentifier(name) => Some(name.name.as_str()),
                    _ => None,
                }));
                class.properties.borrow_mut().push(name.unwrap_or(scope::MEMBERS));
            }
            self.enter(it.span.start, owner.clone(), |this| {
                [scope::THIS, scope::MEMBERS]
                    .into_iter()
                    .chain(private)
                    .for_each(|name| this.uses(name, it.span, Access::Read));
                match element {
                    ClassElement::PropertyDefinition(field) => {
                        field.value.iter().for_each(|value| this.visit_expression(value))
                    }
                    ClassElement::StaticBlock(block) => {
                        this.within(block.span.start, ScopeKind::Body, |this| {
                            this.visit_statements(&block.body)
                        });
                    }
                    ClassElement::MethodDefinition(_) => {}
                    _ => this.unsupported(element.span(), "Auto-accessors"),
                }
            });
        }
        if has_fields {
            class.update(scope::FIELDS, |variable| class.capture(variable));
        }
        // The constructor that a class has if it says nothing.
        let implicit = Scope {
            start: it.span.start.into(),
            is_derived_constructor: it.heritage.is_some(),
            ..self.child(ScopeKind::Function, true)
        };
        self.scopes.insert((it.span.start, ScopeKind::Function), Rc::new(implicit));
    }
}
