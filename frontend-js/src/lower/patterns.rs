//! Binding and destructuring, for declarations and assignments alike.

use super::iteration::Wanted;
use super::references::Reference;
use super::routines::members;
use super::{Expr, Lower, Naming};
use crate::ops::element::ReadElement;
use crate::ops::write::Define;
use crate::ops::{Memory, Val};
use crate::prelude::*;
use oxc_ast::ast::{
    self, AssignmentTarget, AssignmentTargetMaybeDefault, AssignmentTargetProperty, BindingPattern,
};
use oxc_span::{GetSpan, Span};

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// A pattern in a declaration, and whether that initialises its names or, as `var` does, assigns them.
    Declared(&'static BindingPattern<'static>, bool),
    Assigned(&'static AssignmentTarget<'static>),
    Shorthand(&'static ast::IdentifierReference<'static>),
}

impl Target {
    fn span(self) -> Span {
        match self {
            Target::Declared(pattern, _) => pattern.span(),
            Target::Assigned(target) => target.span(),
            Target::Shorthand(id) => id.span,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Element {
    pub target: Target,
    pub default: Option<Expr>,
}

enum PatternKey {
    Written(&'static ast::PropertyKey<'static>),
    Name(&'static str),
}

fn declared(pattern: &'static BindingPattern<'static>, initialises: bool) -> Element {
    match pattern {
        BindingPattern::AssignmentPattern(it) => {
            Element { target: Target::Declared(&it.left, initialises), default: Some(&it.right) }
        }
        _ => Element { target: Target::Declared(pattern, initialises), default: None },
    }
}

fn assigned(target: &'static AssignmentTargetMaybeDefault<'static>) -> Element {
    match target {
        AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
            Element { target: Target::Assigned(&it.binding), default: Some(&it.init) }
        }
        _ => Element { target: Target::Assigned(target.to_assignment_target()), default: None },
    }
}

impl Lower<'_> {
    pub fn naming_of(&self, target: Target) -> Naming {
        match target {
            Target::Declared(BindingPattern::BindingIdentifier(id), _) => self.naming(&id.name),
            Target::Assigned(AssignmentTarget::AssignmentTargetIdentifier(id)) => {
                self.naming(&id.name)
            }
            Target::Shorthand(id) => self.naming(&id.name),
            Target::Assigned(AssignmentTarget::StaticMemberExpression(it)) => {
                Naming::Hint(it.property.name.as_str())
            }
            _ => Naming::Anonymous,
        }
    }

    pub fn bind(&mut self, target: Target, value: Val) {
        self.bind_element(Element { target, default: None }, |_| value);
    }

    /// Evaluates the target's reference, then `source`, then the default if need be, and stores.
    pub fn bind_element(
        &mut self,
        Element { target, default }: Element,
        source: impl FnOnce(&mut Self) -> Val,
    ) {
        let reference = match target {
            Target::Declared(BindingPattern::BindingIdentifier(id), false) => {
                Some(Reference::Variable(self.name(id.name.as_str(), id.span)))
            }
            Target::Shorthand(id) => {
                Some(Reference::Variable(self.name(id.name.as_str(), id.span)))
            }
            Target::Assigned(target) => {
                target.as_simple_assignment_target().map(|target| self.reference(target))
            }
            Target::Declared(..) => None,
        };
        let given = source(self);
        let value = default.map_or(given, |default| {
            let is_missing = self.is(given, Value::UNDEFINED);
            self.either(
                is_missing,
                |this| this.named_expression(default, this.naming_of(target)),
                |_| given,
            )
        });
        match reference {
            Some(reference) => self.put_value(reference, value),
            None if self.has_stack() => {
                self.within(target.span(), |this| this.destructure(target, value))
            }
            None => {}
        }
    }

    fn destructure(&mut self, target: Target, value: Val) {
        match target {
            Target::Declared(BindingPattern::BindingIdentifier(id), _) => {
                self.initialise(&id.name, value)
            }
            Target::Declared(BindingPattern::ArrayPattern(it), initialises) => {
                let elements = it
                    .elements
                    .iter()
                    .map(|element| element.as_ref().map(|it| declared(it, initialises)));
                self.at(it.span);
                self.array_pattern(
                    value,
                    elements.collect(),
                    it.rest.as_ref().map(|it| Target::Declared(&it.argument, initialises)),
                );
            }
            Target::Assigned(AssignmentTarget::ArrayAssignmentTarget(it)) => {
                let elements = it.elements.iter().map(|element| element.as_ref().map(assigned));
                self.at(it.span);
                self.array_pattern(
                    value,
                    elements.collect(),
                    it.rest.as_ref().map(|it| Target::Assigned(&it.target)),
                );
            }
            Target::Declared(BindingPattern::ObjectPattern(it), initialises) => {
                let properties = it
                    .properties
                    .iter()
                    .map(|it| (PatternKey::Written(&it.key), declared(&it.value, initialises)));
                self.at(it.span);
                self.object_pattern(
                    value,
                    properties.collect(),
                    it.rest.as_ref().map(|it| Target::Declared(&it.argument, initialises)),
                );
            }
            Target::Assigned(AssignmentTarget::ObjectAssignmentTarget(it)) => {
                let properties = it.properties.iter().map(|property| match property {
                    AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                        (PatternKey::Written(&it.name), assigned(&it.binding))
                    }
                    AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => (
                        PatternKey::Name(it.binding.name.as_str()),
                        Element {
                            target: Target::Shorthand(&it.binding),
                            default: it.init.as_ref(),
                        },
                    ),
                });
                self.at(it.span);
                self.object_pattern(
                    value,
                    properties.collect(),
                    it.rest.as_ref().map(|it| Target::Assigned(&it.target)),
                );
            }
            _ => unreachable!("the other targets are references"),
        }
    }

    fn object_pattern(
        &mut self,
        object: Val,
        properties: Vec<(PatternKey, Element)>,
        rest: Option<Target>,
    ) {
        self.keep("@source", object);
        let is_nullish = self.is_nullish(object);
        self.when(is_nullish, |this| {
            this.run("refuse to destructure", &[object], |cx, it| {
                cx.type_error(format!("Cannot destructure '{0}' as it is {0}.", it[0].describe(cx)))
            });
            this.b.unwind();
        });
        let mut taken = Vec::new();
        for (key, element) in properties {
            let key = match key {
                PatternKey::Written(key) => self.property_key(key),
                PatternKey::Name(name) => super::literals::LoweredKey {
                    value: self.text(name),
                    known: Some(name.key(self.cx)),
                },
            };
            taken.push(key.value);
            self.bind_element(element, |this| match key.known {
                Some(known) => this.read_key(object, known),
                None => this.site(ReadElement, &[object, key.value]),
            });
        }
        if let Some(target) = rest {
            self.bind_element(Element { target, default: None }, |this| {
                let taken = this.array_of(&taken);
                this.run("rest properties", &[object, taken], members::rest_properties)
            });
        }
    }

    fn array_pattern(
        &mut self,
        iterable: Val,
        elements: Vec<Option<Element>>,
        rest: Option<Target>,
    ) {
        let cursor = self.open(iterable, false);
        let next = |this: &mut Self, wanted: Wanted| {
            let [more, done] = this.blocks();
            let is_done = this.is_done(cursor);
            this.b.branch(is_done, done, more);
            this.merge((more, done), |this| this.step(cursor, done, wanted), Self::undefined)
        };
        self.closing(cursor, |this| {
            for element in elements {
                match element {
                    Some(element) => this.bind_element(element, |this| next(this, Wanted::Whole)),
                    None => drop(next(this, Wanted::Not)),
                }
            }
            if let Some(target) = rest {
                this.bind_element(Element { target, default: None }, |this| {
                    let (array, [head, end]) = (this.array_of(&[]), this.blocks());
                    this.keep("@rest", array);
                    let is_done = this.is_done(cursor);
                    this.b.branch(is_done, end, head);
                    this.b.switch_to(head);
                    let item = this.step(cursor, end, Wanted::Whole);
                    let length = this.b.array_length(array);
                    this.site(Define(Flags::ALL), &[array, length, item]);
                    this.b.jump(head);
                    this.b.switch_to(end);
                    array
                });
            }
        });
        self.close(cursor);
    }
}
