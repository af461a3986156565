//! Places that can be read, assigned, called on and deleted.

use super::routines::{members, names as dynamic};
use super::scopes::Named;
use super::{Expr, Lower};
use crate::objects::callers;
use crate::ops::element::{ReadElement, SettleKey, ToKey, WriteElement};
use crate::ops::foreign_cases::ReadTemporaryElement;
use crate::ops::read::{Purpose, Read, ReadPrivate, ReadSuper};
use crate::ops::write::{Write, WritePrivate};
use crate::ops::{Machine, Val};
use crate::prelude::*;
use oxc_ast::ast::{self, ChainElement, Expression, MemberExpression, SimpleAssignmentTarget};
use oxc_span::{GetSpan, Span};
use perigord_engine::interop::Use;

#[derive(Clone, Copy)]
pub(super) enum Reference {
    Variable(Named),
    /// The object, which for `super` is `this`, and where the key is written.
    Member(Val, Selector, Span),
}

#[derive(Clone, Copy)]
pub(super) enum Selector {
    Name(Key),
    Computed(Val),
    Private(Val),
    Super { home: Val, key: Val },
}

impl Lower<'_> {
    pub fn private_name(&mut self, it: &ast::PrivateIdentifier) -> Val {
        self.hidden(&format!("#{}", it.name))
    }

    pub fn reference(&mut self, it: &'static SimpleAssignmentTarget<'static>) -> Reference {
        match it {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(id) => {
                Reference::Variable(self.name(id.name.as_str(), id.span))
            }
            _ => {
                let reference = self.member_for(it.to_member_expression(), Some(Use::Change));
                self.keep_reference(reference)
            }
        }
    }

    fn keep_reference(&mut self, reference: Reference) -> Reference {
        match reference {
            Reference::Member(_, Selector::Computed(key) | Selector::Private(key), span) => {
                self.keep_at("@key", span, key);
            }
            Reference::Member(_, Selector::Super { home, key }, span) => {
                self.keep_at("@home", span, home);
                self.keep_at("@key", span, key);
            }
            _ => {}
        }
        reference
    }

    /// A reference that is read and then written, whose key must be converted only once.
    pub fn reusable_reference(
        &mut self,
        it: &'static SimpleAssignmentTarget<'static>,
    ) -> Reference {
        let reference = match self.reference(it) {
            Reference::Member(object, Selector::Computed(key), span) => {
                let is_cell = self.b.is_cell(key);
                let convert = |this: &mut Self| this.site(SettleKey, &[key, object]);
                Reference::Member(
                    object,
                    Selector::Computed(self.either(is_cell, convert, |_| key)),
                    span,
                )
            }
            Reference::Member(this, Selector::Super { home, key }, span) => {
                // The key's conversion may change the prototype, so a stand-in keeps the earlier one.
                let home = self.run("keep the base of super", &[home], |cx, it| {
                    Ok(cx.object_with(it[0].to_object(cx)?.prototype()).into())
                });
                Reference::Member(
                    this,
                    Selector::Super { home, key: self.site(ToKey, &[key]) },
                    span,
                )
            }
            other => other,
        };
        self.keep_reference(reference)
    }

    pub fn member(&mut self, it: &'static MemberExpression<'static>) -> Reference {
        self.member_for(it, None)
    }

    /// A member that is about to be called.
    pub fn called_member(&mut self, it: &'static MemberExpression<'static>) -> Reference {
        self.member_for(it, Some(Use::Change))
    }

    /// An expression whose value is not put in a variable.
    pub fn temporary(&mut self, it: Expr, purpose: Use) -> Val {
        let member = it.without_parentheses().as_member_expression();
        let Some(member) = member.filter(|it| !self.is_bare_arguments(it.object())) else {
            return self.expression(it);
        };
        let value = match self.member_for(member, Some(purpose)) {
            Reference::Member(object, Selector::Name(key), span) if !self.is_caller(key) => {
                self.at(span);
                self.site(Read { key, purpose: Purpose::Temporary(purpose) }, &[object])
            }
            Reference::Member(object, Selector::Computed(key), span) => {
                self.at(span);
                self.site(ReadTemporaryElement(purpose), &[object, key])
            }
            reference => self.get_value(reference),
        };
        self.keep_at("@value", it.span(), value)
    }

    fn member_for(
        &mut self,
        it: &'static MemberExpression<'static>,
        purpose: Option<Use>,
    ) -> Reference {
        let is_super = it.object().is_super();
        let object = match (is_super, purpose) {
            (true, _) => {
                let this = self.this(it.span());
                self.keep_at("@value", it.object().span(), this)
            }
            (_, None) => self.expression(it.object()),
            (_, Some(purpose)) => self.temporary(it.object(), purpose),
        };
        if it.optional() {
            self.cut_short_if_nullish(object);
        }
        let (selector, span) = match it {
            MemberExpression::StaticMemberExpression(it) => {
                (Selector::Name(it.property.name.as_str().key(self.cx)), it.property.span)
            }
            MemberExpression::PrivateFieldExpression(it) => {
                (Selector::Private(self.private_name(&it.field)), it.field.span)
            }
            MemberExpression::ComputedMemberExpression(it) => match &it.expression {
                Expression::StringLiteral(name) => {
                    (Selector::Name(self.string_literal(name).key(self.cx)), name.span)
                }
                key => (Selector::Computed(self.expression(key)), key.span()),
            },
        };
        let key = match selector {
            Selector::Name(key) if is_super => self.value(key.raw()),
            Selector::Computed(key) if is_super => key,
            _ => return Reference::Member(object, selector, span),
        };
        let method = self.scope.receiver().expect("`super` was checked").clone();
        let home = self.seen_from(&method, |this| this.hidden(method.home.unwrap_or_default()));
        Reference::Member(object, Selector::Super { home, key }, span)
    }

    pub fn read_key(&mut self, object: Val, key: impl IntoKey) -> Val {
        self.site(Read { key: key.key(self.cx), purpose: Purpose::Any }, &[object])
    }

    /// Whether reading this key may mean a function's `caller`.
    pub fn is_caller(&self, key: Key) -> bool {
        callers::is_recording(self.cx) && key == "caller".key(self.cx)
    }

    pub fn get_value(&mut self, reference: Reference) -> Val {
        let (object, selector, span) = match reference {
            Reference::Variable(named) => return self.read(named, false),
            Reference::Member(object, selector, span) => (object, selector, span),
        };
        self.at(span);
        match selector {
            Selector::Name(key) if self.is_caller(key) => {
                self.run("read caller", &[object], callers::read)
            }
            Selector::Name(key) => self.read_key(object, key),
            Selector::Computed(key) => self.site(ReadElement, &[object, key]),
            Selector::Private(name) => self.site(ReadPrivate, &[object, name]),
            Selector::Super { home, key } => self.site(ReadSuper, &[home, key, object]),
        }
    }

    pub fn put_value(&mut self, reference: Reference, value: Val) {
        let (object, selector, span) = match reference {
            Reference::Variable(named) => return self.write(named, value),
            Reference::Member(object, selector, span) => (object, selector, span),
        };
        self.at(span);
        let strict = self.strict();
        match selector {
            Selector::Name(key) => self.site(Write { key, strict }, &[object, value]),
            Selector::Computed(key) => self.site(WriteElement { strict }, &[object, key, value]),
            Selector::Private(name) => self.site(WritePrivate, &[object, name, value]),
            Selector::Super { home, key } => {
                let strict = self.value(strict);
                self.run("write super", &[home, key, object, value, strict], members::write_super)
            }
        };
    }

    pub fn delete(&mut self, it: Expr) -> Val {
        match it.without_parentheses() {
            Expression::Identifier(id) => {
                let named = self.name(id.name.as_str(), id.span);
                self.by_holder(
                    named,
                    |this, operands| this.run("delete", &operands, members::delete),
                    |this| {
                        let name = this.text(named.name);
                        if this.find(named.name).is_some() {
                            this.value(false)
                        } else {
                            this.run("delete", &[name], dynamic::delete_global)
                        }
                    },
                )
            }
            Expression::ChainExpression(chain) => self.optional_chain(Value::TRUE, |this| {
                match chain.expression.as_member_expression() {
                    Some(member) => this.delete_member(member),
                    None => {
                        this.chain_element(&chain.expression);
                        this.value(true)
                    }
                }
            }),
            other => match other.as_member_expression() {
                Some(member) => self.delete_member(member),
                None => {
                    self.discard(other);
                    self.value(true)
                }
            },
        }
    }

    fn delete_member(&mut self, it: &'static MemberExpression<'static>) -> Val {
        let (object, key) = match self.member(it) {
            Reference::Member(object, Selector::Name(key), _) => (object, self.value(key.raw())),
            Reference::Member(object, Selector::Computed(key), _) => (object, key),
            _ => {
                self.throw_error(ErrorKind::Reference, "Unsupported reference to 'super'");
                return self.undefined();
            }
        };
        self.at(it.span());
        let strict = self.value(self.strict());
        self.run("delete", &[object, key, strict], members::delete)
    }

    /// The value of `body`, or `otherwise` if a `?.` in it meets null or undefined.
    pub fn optional_chain(&mut self, otherwise: Value, body: impl FnOnce(&mut Self) -> Val) -> Val {
        let [whole, short] = self.blocks();
        self.goto(whole);
        let outer = self.short_circuit.replace(short);
        let value = self.merge((whole, short), body, |this| this.value(otherwise));
        self.short_circuit = outer;
        value
    }

    pub fn cut_short_if_nullish(&mut self, value: Val) {
        let is_nullish = self.is_nullish(value);
        self.goto_if(is_nullish, self.short_circuit.expect("`?.` is in a chain"));
    }

    pub fn chain_element(&mut self, it: &'static ChainElement<'static>) -> Val {
        match it {
            ChainElement::CallExpression(call) => self.within(call.span, |this| this.call(call)),
            _ => {
                let reference = self.member(it.to_member_expression());
                self.get_value(reference)
            }
        }
    }
}
