//! Classes. A private method is a read-only private property of each instance.

use super::routines::members;
use super::{Lower, Naming};
use crate::objects::code::Node;
use crate::ops::memory::VARIABLES;
use crate::ops::write::Define;
use crate::ops::{Memory, Val};
use crate::prelude::*;
use crate::syntax::scope::{self, ScopeKind};
use oxc_ast::ast::{self, ClassElement, MethodDefinitionKind, PropertyKey, PropertyKind};
use oxc_span::{GetSpan, Span};

type Class = &'static ast::Class<'static>;

/// The first member with the same private name, where a getter and a setter are kept together.
fn first_with_name(class: Class, name: &str) -> usize {
    let has_name = |element: &ClassElement| matches!(element.property_key(), Some(PropertyKey::PrivateIdentifier(other)) if other.name == name);
    class.body.body.iter().position(has_name).unwrap_or_default()
}

impl Lower<'_> {
    pub fn class(&mut self, it: Class, naming: Naming) -> Val {
        let naming = it.id.as_ref().map_or(naming, |id| self.naming(&id.name));
        self.in_scope(it.span.start, ScopeKind::Block, |this| {
            let heritage = match &it.heritage {
                Some(heritage) => this.expression(&heritage.expression),
                None => this.value(Value::EMPTY),
            };
            this.in_scope(it.span.start, ScopeKind::Class, |this| {
                this.class_body(it, naming, heritage)
            })
        })
    }

    fn class_body(&mut self, it: Class, naming: Naming, heritage: Val) -> Val {
        let private: Vec<_> = self
            .scope
            .variables
            .borrow()
            .keys()
            .copied()
            .filter(|name| name.starts_with('#'))
            .collect();
        for name in private {
            let description = self.text(name);
            let symbol = self.run("private name", &[description], members::private_name);
            self.initialise(name, symbol);
        }
        let written = it.body.body.iter().find_map(|element| match element {
            ClassElement::MethodDefinition(method)
                if method.kind == MethodDefinitionKind::Constructor =>
            {
                Some(&*method.value)
            }
            _ => None,
        });
        let start = written.map_or(it.span.start, |function| function.span.start);
        let class =
            self.closure(Node::Constructor(written), (start, ScopeKind::Function), it.span, naming);
        self.at(it.span);
        let prototype = self.run("link a class", &[class, heritage], members::link_class);
        self.keep_at("@class", it.span, class);
        self.keep_at("@prototype", it.span, prototype);
        self.initialise(scope::CLASS, class);
        self.initialise(scope::HOME, prototype);
        self.members(it, class, prototype);
        it.id.iter().for_each(|id| self.initialise(&id.name, class));
        for (kind, name) in [
            (ScopeKind::Fields, "<instance_members_initializer>"),
            (ScopeKind::Statics, "<static_initializer>"),
        ] {
            if self.unit.scope(it.span.start, kind).is_some() {
                let node = Node::Fields(it, kind == ScopeKind::Statics);
                let function =
                    self.closure(node, (it.span.start, kind), it.span, self.naming(name));
                match kind {
                    ScopeKind::Fields => self.initialise(scope::FIELDS, function),
                    _ => drop(self.call_value(name, function, class, &[])),
                }
            }
        }
        class
    }

    fn members(&mut self, it: Class, class: Val, prototype: Val) {
        let count = self.value(it.body.body.len());
        let kept = self.run("members", &[count], |cx, it| {
            Ok(Buffer::new(cx.heap(), it[0].to_length(cx)? as usize, Value::UNDEFINED).into())
        });
        self.keep_at("@members", it.span, kept);
        self.initialise(scope::MEMBERS, kept);
        for (index, element) in (0..).zip(&it.body.body) {
            match element {
                ClassElement::PropertyDefinition(field) if field.computed => {
                    let key = self.property_key(&field.key).value;
                    self.b.write_variable(kept, index, key);
                }
                ClassElement::MethodDefinition(method) => {
                    let kind = match method.kind {
                        MethodDefinitionKind::Constructor => continue,
                        MethodDefinitionKind::Method => PropertyKind::Init,
                        MethodDefinitionKind::Get => PropertyKind::Get,
                        MethodDefinitionKind::Set => PropertyKind::Set,
                    };
                    let key = self.property_key(&method.key).value;
                    let function = self.method(
                        &method.value,
                        self.method_span(method),
                        (&method.key, key),
                        kind,
                    );
                    if let PropertyKey::PrivateIdentifier(name) = &method.key {
                        let operands = [
                            kept,
                            self.value(first_with_name(it, &name.name)),
                            function,
                            self.value(kind as i32),
                        ];
                        self.run("keep a private method", &operands, members::keep_private);
                    } else {
                        self.define_method(
                            if method.r#static { class } else { prototype },
                            key,
                            function,
                            kind,
                            false,
                        );
                    }
                }
                _ => {}
            }
        }
    }

    /// A method's text, without `static`.
    fn method_span(&self, method: &ast::MethodDefinition) -> Span {
        if !method.r#static {
            return method.span;
        }
        let mut rest = self.unit.text(method.span).trim_start_matches("static").trim_start();
        while let Some((_, after)) =
            rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
        {
            rest = after.trim_start();
        }
        Span::new(method.span.end - rest.len() as u32, method.span.end)
    }

    /// Gives a new instance the fields of the class whose constructor is running.
    pub fn define_fields(&mut self, object: Val) {
        let constructor = self.scope.receiver().expect("a constructor is running").clone();
        let class = constructor.parent.as_ref().expect("a constructor is in a class");
        if !class.properties.borrow().is_empty() {
            let function = self.seen_from(class, |this| this.hidden(scope::FIELDS));
            self.call_value("the fields", function, object, &[]);
        }
    }

    /// The body of the function that defines fields on `this`.
    pub fn fields(&mut self, it: Class, is_static: bool) {
        let (object, kept) = (self.hidden(scope::THIS), self.hidden(scope::MEMBERS));
        let (object, kept) = (self.keep("@this", object), self.keep("@members", kept));
        let own = || {
            (0..).zip(&it.body.body).filter(|(_, element)| {
                (element.r#static() || element.is_static_block()) == is_static
            })
        };
        for (index, element) in own() {
            if let ClassElement::MethodDefinition(method) = element
                && let PropertyKey::PrivateIdentifier(name) = &method.key
                && first_with_name(it, &name.name) == index as usize
            {
                let flags = if method.kind.is_accessor() { Flags::ACCESSOR } else { Flags::NONE };
                let operands =
                    [object, self.private_name(name), self.b.read_variable(VARIABLES, kept, index)];
                self.site(Define(flags), &operands);
            }
        }
        for (index, element) in own() {
            match element {
                ClassElement::PropertyDefinition(field) => {
                    let key = if field.computed {
                        self.b.read_variable(VARIABLES, kept, index)
                    } else {
                        self.property_key(&field.key).value
                    };
                    self.keep_at("@key", field.key.span(), key);
                    let value = match &field.value {
                        Some(value) => {
                            self.named_expression(value, self.naming_by_key(&field.key, key, ""))
                        }
                        None => self.undefined(),
                    };
                    self.at(field.span);
                    self.site(Define(Flags::ALL), &[object, key, value]);
                }
                ClassElement::StaticBlock(block) => {
                    self.in_scope(block.span.start, ScopeKind::Body, |this| {
                        this.hoist(&block.body);
                        this.statements(&block.body);
                    })
                }
                _ => {}
            }
        }
    }
}
