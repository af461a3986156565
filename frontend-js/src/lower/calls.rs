//! Calls, `new`, `super(...)`, direct `eval` and `import(...)`.

use super::references::{Reference, Selector};
use super::routines::{names as dynamic, spread};
use super::{Expr, Lower, built, eval};
use crate::objects::function::is_original;
use crate::objects::unit::Goal;
use crate::ops::call::{Call, ToObject};
use crate::ops::construct::{Construct, SuperConstructor};
use crate::ops::element::{ReadElement, ToKey, ToLength};
use crate::ops::read::{IsPlainArray, Purpose, Read};
use crate::ops::write::Define;
use crate::ops::{Machine, Memory, Objects, Reg, Val, compare};
use crate::prelude::*;
use crate::syntax::forms::{applied_arguments, forwarded_arguments};
use crate::syntax::scope;
use oxc_ast::ast::{self, Argument, Expression};
use oxc_span::{GetSpan, Span};
use perigord_engine::interop::Use;
use perigord_engine::{Region, Width};

/// A call with more arguments than this passes them in an array.
const MAX_OPERANDS: usize = 64;
/// Spreading up to this many arguments becomes an ordinary call, which can be inlined.
const MAX_UNPACKED: i32 = 4;

pub(super) enum Arguments {
    Listed(Vec<Val>),
    Array(Val),
}

struct Callee {
    function: Val,
    this: Val,
    method: Option<Key>,
    /// Where a stack trace points.
    span: Span,
}

impl Lower<'_> {
    fn arguments(&mut self, it: &'static [Argument<'static>]) -> Arguments {
        if it.len() <= MAX_OPERANDS && !it.iter().any(Argument::is_spread) {
            let pass =
                |argument: &'static Argument| self.temporary(argument.to_expression(), Use::Pass);
            return Arguments::Listed(it.iter().map(pass).collect());
        }
        Arguments::Array(self.build_array(it.iter().map(|argument| match argument {
            Argument::SpreadElement(spread) => Some((&spread.argument, true)),
            _ => Some((argument.to_expression(), false)),
        })))
    }

    /// The callee as it is written, if that is short enough to show.
    fn quote(&self, callee: &Expression) -> Box<str> {
        let text = self.unit.text(callee.span());
        let property =
            callee.as_member_expression().and_then(|member| member.static_property_name());
        match property {
            _ if text.len() <= 60 && !text.contains('\n') => text.into(),
            Some(name) => format!("(intermediate value).{name}").into(),
            None => "(intermediate value)".into(),
        }
    }

    /// With `at_once`, nothing looks at the function before it is called.
    fn evaluate_callee(&mut self, it: Expr, at_once: bool) -> Callee {
        let mut callee = Callee {
            function: self.undefined(),
            this: self.undefined(),
            method: None,
            span: it.span(),
        };
        match it.without_parentheses() {
            Expression::Identifier(id) => {
                let named = self.name(id.name.as_str(), id.span);
                callee.function = self.read(named, false);
                callee.this = named.holder.map_or(callee.this, |holder| {
                    self.run("receiver", &[holder], dynamic::receiver)
                });
            }
            Expression::ChainExpression(chain) if chain.expression.is_member_expression() => {
                let this = self.within(it.span(), |lower| lower.kept_local("@chain"));
                self.b.set(this, callee.this);
                callee.function = self.optional_chain(Value::UNDEFINED, |lower| {
                    let reference = lower.called_member(chain.expression.to_member_expression());
                    if let Reference::Member(object, ..) = reference {
                        lower.b.set(this, object);
                    }
                    lower.get_value(reference)
                });
                callee.this = self.get(this);
            }
            other => match other.as_member_expression().map(|member| self.called_member(member)) {
                Some(Reference::Member(this, Selector::Name(key), span))
                    if at_once && !self.is_caller(key) =>
                {
                    self.at(span);
                    callee = Callee {
                        function: self.site(Read { key, purpose: Purpose::Call }, &[this]),
                        this,
                        method: Some(key),
                        span,
                    };
                }
                Some(reference @ Reference::Member(this, _, span)) => {
                    callee =
                        Callee { function: self.get_value(reference), this, method: None, span };
                }
                _ => callee.function = self.expression(other),
            },
        }
        self.keep_at("@function", it.span(), callee.function);
        self.keep_at("@this", it.span(), callee.this);
        callee
    }

    pub fn call_value(&mut self, text: &str, function: Val, this: Val, arguments: &[Val]) -> Val {
        let call = Call { text: text.into(), ..Call::default() };
        let result = self.site(call, &[&[function, this], arguments].concat());
        self.wait_in_call("@implicit call");
        result
    }

    fn finish_call(&mut self, callee: &Callee, text: Box<str>, arguments: &Arguments) -> Val {
        self.at(callee.span);
        let result = match arguments {
            Arguments::Listed(values) => {
                let call = Call { text, method: callee.method, ..Call::default() };
                self.site(call, &[&[callee.function, callee.this], &values[..]].concat())
            }
            &Arguments::Array(array) => {
                let text = self.text(&text);
                self.run(
                    "call with an array",
                    &[callee.function, callee.this, array, text],
                    spread::call,
                )
            }
        };
        self.wait_in_call("@call");
        result
    }

    pub fn call(&mut self, it: &'static ast::CallExpression<'static>) -> Val {
        match &it.callee {
            Expression::Super(_) => return self.super_call(it),
            Expression::Identifier(id) if matches!(self.unit.goal, Goal::BuiltIn) => {
                if let Some(result) = self.inline_form(&id.name, &it.arguments) {
                    return result;
                }
            }
            _ => {}
        }
        let is_listed =
            it.arguments.len() <= MAX_OPERANDS && !it.arguments.iter().any(Argument::is_spread);
        let forwarded = forwarded_arguments(it).filter(|(_, list)| self.is_bare_arguments(list));
        let callee =
            self.evaluate_callee(&it.callee, is_listed && !it.optional && forwarded.is_none());
        if it.optional {
            self.cut_short_if_nullish(callee.function);
        }
        let text = self.quote(&it.callee);
        match (forwarded, &it.arguments[..]) {
            (Some((receiver, _)), _) => return self.forwarding_call(&callee, &text, receiver),
            (_, [Argument::SpreadElement(spread)]) if !it.callee.is_specific_id("eval") => {
                return self.spread_call(&callee, &text, &spread.argument);
            }
            _ => {}
        }
        let arguments = self.arguments(&it.arguments);
        if let (Some(_), Arguments::Listed(values)) = (applied_arguments(it), &arguments) {
            return self.applying_call(&callee, &text, values[0], values[1]);
        }
        if it.optional || !it.callee.is_specific_id("eval") {
            return self.finish_call(&callee, text, &arguments);
        }
        let is_eval = self.is(callee.function, eval::eval_function(self.cx));
        let direct = |this: &mut Self| {
            let source = match &arguments {
                Arguments::Listed(values) => {
                    values.first().copied().unwrap_or_else(|| this.undefined())
                }
                &Arguments::Array(array) => this.read_key(array, 0u32),
            };
            let caller = this.cx.alloc(eval::Caller { scope: this.scope.clone(), unit: this.unit });
            let operands =
                [source, this.value(caller), this.innermost_buffer(Some(&this.scope.clone()))];
            this.at(it.span);
            let result = this.run("eval", &operands, eval::direct_eval);
            this.wait_in_call("@eval");
            result
        };
        self.either(is_eval, direct, |this| this.finish_call(&callee, text, &arguments))
    }

    /// The operations that built-ins which are written in JavaScript spell as calls.
    fn inline_form(&mut self, name: &str, arguments: &'static [Argument<'static>]) -> Option<Val> {
        ["$call", "$toObject", "$isCallable", "$toLength", "$define"]
            .contains(&name)
            .then_some(())?;
        let Arguments::Listed(operands) = self.arguments(arguments) else { return None };
        Some(match name {
            "$call" => self.call_value("the callback", operands[0], operands[1], &operands[2..]),
            "$toObject" => self.site(ToObject { is_this: false }, &operands),
            "$toLength" => self.site(ToLength, &operands),
            "$define" => {
                let key = self.site(ToKey, &operands[1..2]);
                self.site(Define(Flags::ALL), &[operands[0], key, operands[2]])
            }
            _ => {
                let is_callable = built(compare::is_object_type(self.b, operands[0], true));
                self.b.box_bool(is_callable)
            }
        })
    }

    pub fn tagged_template(&mut self, it: &'static ast::TaggedTemplateExpression<'static>) -> Val {
        let callee = self.evaluate_callee(&it.tag, false);
        let mut values = vec![self.template_object(&it.quasi)];
        values.extend(it.quasi.expressions.iter().map(|expression| self.expression(expression)));
        let arguments = if values.len() > MAX_OPERANDS {
            Arguments::Array(self.array_of(&values))
        } else {
            Arguments::Listed(values)
        };
        self.finish_call(&callee, self.quote(&it.tag), &arguments)
    }

    pub fn construct(
        &mut self,
        text: Box<str>,
        constructor: Val,
        new_target: Val,
        arguments: Arguments,
    ) -> Val {
        let result = match arguments {
            Arguments::Listed(values) => {
                self.site(Construct { text }, &[&[constructor, new_target], &values[..]].concat())
            }
            Arguments::Array(array) => self.run(
                "construct with an array",
                &[constructor, new_target, array],
                spread::construct,
            ),
        };
        self.wait_in_call("@call");
        result
    }

    pub fn new_expression(&mut self, it: &'static ast::NewExpression<'static>) -> Val {
        let (constructor, arguments) = (self.expression(&it.callee), self.arguments(&it.arguments));
        self.at(it.span);
        self.construct(self.quote(&it.callee), constructor, constructor, arguments)
    }

    /// Builds `call` for each small value of `count`, so that it can be inlined, and once for the rest.
    fn unpack(
        &mut self,
        count: Val,
        item: impl Fn(&mut Self, i32) -> Val,
        array: impl FnOnce(&mut Self) -> Val,
        call: impl Fn(&mut Self, Arguments) -> Val,
    ) -> Val {
        let (result, end) = (self.local(), self.b.new_block());
        let finish = |this: &mut Self, arguments: Arguments| {
            let value = call(this, arguments);
            this.b.set(result, value);
            this.goto(end);
        };
        for length in 0..=MAX_UNPACKED {
            let matches = self.is(count, Value::int(length));
            self.when(matches, |this| {
                let values = (0..length).map(|index| item(this, index)).collect();
                finish(this, Arguments::Listed(values));
            });
        }
        let array = array(self);
        finish(self, Arguments::Array(array));
        self.b.switch_to(end);
        self.get(result)
    }

    /// Passes the function's own buffer of arguments on.
    pub fn with_own_arguments(&mut self, call: impl Fn(&mut Self, Arguments) -> Val) -> Val {
        let (buffer, count, start) = (self.parameter(2), self.argument_count(), self.value(0));
        let item = |this: &mut Self, index: i32| {
            let index = this.b.constant(index);
            this.b.read_item(Width::Value, Region::ITEMS, buffer, index).typed()
        };
        self.unpack(
            count,
            item,
            |this| this.run("rest", &[buffer, start], crate::objects::arguments::rest),
            call,
        )
    }

    /// `callee(...iterable)`.
    fn spread_call(&mut self, callee: &Callee, text: &str, iterable: Expr) -> Val {
        let iterable = self.expression(iterable);
        let is_plain = self.site(IsPlainArray, &[iterable]);
        let is_array = self.is(is_plain, Value::TRUE);
        let count = self.either(is_array, |this| this.b.array_length(iterable), Self::undefined);
        let item = |this: &mut Self, index| this.item_of(iterable, index);
        let array = |this: &mut Self| {
            let array = this.array_of(&[]);
            this.run("spread", &[array, iterable, is_plain], spread::spread)
        };
        self.unpack(count, item, array, |this, arguments| {
            this.finish_call(callee, text.into(), &arguments)
        })
    }

    fn item_of(&mut self, array: Val, index: i32) -> Val {
        let index = self.value(index);
        self.site(ReadElement, &[array, index])
    }

    fn is_original_apply(&mut self, apply: &Callee) -> Reg<bool> {
        let current = self
            .cx
            .library()
            .function_prototype
            .get(self.cx)
            .ordinary_get_own(self.cx, "apply".key(self.cx));
        let original = current
            .map(|own| own.value)
            .filter(|&it| is_original(self.cx, it, self.cx.library().function_prototype, "apply"));
        // Not folded without one, since a saved frame may be in either branch.
        self.is(apply.function, original.unwrap_or(Value::EMPTY))
    }

    /// `function.apply(receiver, list)`, as a plain call if the list is a short array.
    fn applying_call(&mut self, apply: &Callee, text: &str, receiver: Val, list: Val) -> Val {
        let is_plain = self.site(IsPlainArray, &[list]);
        let (is_array, is_original) =
            (self.is(is_plain, Value::TRUE), self.is_original_apply(apply));
        let is_callable = built(compare::is_object_type(self.b, apply.this, true));
        let is_direct = self.b.and(is_array, is_original);
        let is_direct = self.b.and(is_direct, is_callable);
        let count = self.either(is_direct, |this| this.b.array_length(list), Self::undefined);
        let callee =
            Callee { function: apply.this, this: receiver, method: None, span: apply.span };
        let call = |this: &mut Self, arguments| match arguments {
            Arguments::Listed(_) => this.finish_call(&callee, text.into(), &arguments),
            _ => this.finish_call(apply, text.into(), &Arguments::Listed(vec![receiver, list])),
        };
        self.unpack(count, |this, index| this.item_of(list, index), |_| list, call)
    }

    /// `function.apply(receiver, arguments)`, with no object for the arguments if `apply` is the original.
    fn forwarding_call(&mut self, apply: &Callee, text: &str, receiver: Expr) -> Val {
        let callee = Callee {
            function: apply.this,
            this: self.expression(receiver),
            method: None,
            span: apply.span,
        };
        let is_original = self.is_original_apply(apply);
        self.either(
            is_original,
            |this| {
                this.with_own_arguments(|this, arguments| {
                    this.finish_call(&callee, text.into(), &arguments)
                })
            },
            |this| {
                let arguments = Arguments::Listed(vec![callee.this, this.arguments_object(false)]);
                this.finish_call(apply, text.into(), &arguments)
            },
        )
    }

    fn super_call(&mut self, it: &'static ast::CallExpression<'static>) -> Val {
        let (callee, new_target) = (self.hidden(scope::CALLEE), self.hidden(scope::NEW_TARGET));
        let parent = self.site(SuperConstructor, &[callee]);
        self.keep("@parent", parent);
        self.keep("@new target", new_target);
        let arguments = self.arguments(&it.arguments);
        self.at(it.span);
        let object = self.construct("Super constructor".into(), parent, new_target, arguments);
        self.keep("@instance", object);
        let before = self.hidden(scope::THIS);
        let is_first = self.is(before, Value::EMPTY);
        self.unless(is_first, |this| {
            this.throw_error(ErrorKind::Reference, "Super constructor may only be called once")
        });
        self.initialise(scope::THIS, object);
        self.define_fields(object);
        object
    }

    pub fn dynamic_import(&mut self, it: &'static ast::ImportExpression<'static>) -> Val {
        let (unit, specifier) = (self.value(self.unit), self.expression(&it.source));
        let options = match &it.options {
            Some(options) => self.expression(options),
            None => self.undefined(),
        };
        let operands = [unit, specifier, options];
        self.at(it.span);
        self.run("import", &operands, self.cx.host().dynamic_import)
    }
}
