//! Arrays, objects, templates and other literals.

use super::routines::{members, spread};
use super::{Expr, Lower, Naming};
use crate::objects::code::Node;
use crate::objects::convert::number_to_string;
use crate::objects::object::DEFAULT_SLOTS;
use crate::ops::arithmetic::ToText;
use crate::ops::element::ToKey;
use crate::ops::memory::LENGTHS;
use crate::ops::read::IsPlainArray;
use crate::ops::spread::Spread;
use crate::ops::write::Define;
use crate::ops::{Effects, Objects, Val};
use crate::prelude::*;
use crate::syntax::forms::sets_prototype;
use crate::syntax::scope::{self, ScopeKind};
use oxc_ast::ast::{
    self, ArrayExpressionElement, Expression, ObjectPropertyKind, PropertyKey, PropertyKind,
};
use oxc_span::{GetSpan, Span};
use perigord_engine::Region;

/// A literal with more elements than this is filled a piece at a time, to keep its frame small.
const MAX_INLINE: usize = 64;

/// The value of a number that is written out, with or without a minus.
pub(super) fn number_of(it: &Expression) -> Option<f64> {
    match it {
        Expression::NumericLiteral(number) => Some(number.value),
        Expression::UnaryExpression(negated)
            if negated.operator == ast::UnaryOperator::UnaryNegation =>
        {
            matches!(negated.argument, Expression::NumericLiteral(_))
                .then(|| number_of(&negated.argument).map(|x| -x))?
        }
        _ => None,
    }
}

pub(super) fn bigint(cx: Cx, it: &ast::BigIntLiteral) -> Value {
    BigInt::value(
        cx,
        bignum::parse(it.value.as_bytes(), 10).expect("the parser gives decimal digits"),
    )
}

/// A property key, with its value if that is known while lowering.
#[derive(Clone, Copy)]
pub(super) struct LoweredKey {
    pub value: Val,
    pub known: Option<Key>,
}

impl Lower<'_> {
    pub fn regexp(&mut self, it: &ast::RegExpLiteral) -> Val {
        let pattern = self.unit.stand_ins.string(self.cx.heap(), &it.regex.pattern.text);
        let flags = it.regex.flags.to_string();
        let (shape, template) = (self.cx.library().regexp_template)(self.cx, pattern, &flags);
        let slots = [self.value(template), self.value(0)];
        self.b.new_shaped(shape, &slots)
    }

    pub fn string_literal(&self, it: &ast::StringLiteral) -> Gc<Str> {
        self.unit.stand_ins.literal(self.cx.heap(), &it.value, it.lone_surrogates)
    }

    fn cooked(&self, it: &ast::TemplateElement) -> Value {
        it.value.cooked.map_or(Value::UNDEFINED, |text| {
            self.unit.stand_ins.literal(self.cx.heap(), &text, it.lone_surrogates).into()
        })
    }

    pub fn template(&mut self, it: &'static ast::TemplateLiteral<'static>) -> Val {
        let mut text = None;
        let mut append = |this: &mut Self, part: Val| {
            let whole =
                text.map_or(part, |text| this.operate(ast::BinaryOperator::Addition, text, part));
            text = Some(this.keep("@text", whole));
        };
        for (index, quasi) in it.quasis.iter().enumerate() {
            if !quasi.value.raw.is_empty() {
                let part = self.value(self.cooked(quasi));
                append(self, part);
            }
            if let Some(expression) = it.expressions.get(index) {
                let value = self.expression(expression);
                let part = self.site(ToText, &[value]);
                append(self, part);
            }
        }
        text.unwrap_or_else(|| self.text(""))
    }

    pub fn template_object(&mut self, it: &ast::TemplateLiteral) -> Val {
        let cx = self.cx;
        let frozen = |values: Vec<Value>, raw: Option<Obj>| {
            let array = cx.array(&values);
            raw.into_iter().for_each(|raw| array.put(cx, "raw", raw, Flags::NONE));
            array.set_trait(cx, crate::objects::array::READ_ONLY, true);
            array
        };
        let object = self.unit.constant((it.span.start, None), || {
            let raw = frozen(
                it.quasis
                    .iter()
                    .map(|quasi| self.unit.stand_ins.string(cx.heap(), &quasi.value.raw).into())
                    .collect(),
                None,
            );
            frozen(it.quasis.iter().map(|quasi| self.cooked(quasi)).collect(), Some(raw)).into()
        });
        self.value(object)
    }

    pub fn array(&mut self, it: &'static ast::ArrayExpression<'static>) -> Val {
        let constant = |element: &ArrayExpressionElement| match element.as_expression()? {
            Expression::StringLiteral(text) => Some(self.string_literal(text).into()),
            other => number_of(other).map(Value::number),
        };
        if let Some(values) = it
            .elements
            .iter()
            .map(constant)
            .collect::<Option<Vec<Value>>>()
            .filter(|values| values.len() > 16)
        {
            let operands = [self.value(Buffer::from_slice(self.cx.heap(), &values)), self.value(0)];
            return self.run_with(
                "copy a literal",
                Effects::PURE.allocating(),
                &operands,
                crate::objects::arguments::rest,
            );
        }
        self.build_array(it.elements.iter().map(|element| match element {
            ArrayExpressionElement::Elision(_) => None,
            ArrayExpressionElement::SpreadElement(spread) => Some((&spread.argument, true)),
            _ => Some((element.to_expression(), false)),
        }))
    }

    /// An array of these elements, each a hole or an expression and whether it is spread.
    pub fn build_array(&mut self, elements: impl Iterator<Item = Option<(Expr, bool)>>) -> Val {
        let (mut array, mut pending) = (None, Vec::new());
        for element in elements {
            if pending.len() == MAX_INLINE || matches!(element, Some((_, true))) {
                let longer = self.append(array, &std::mem::take(&mut pending));
                array = Some(self.keep("@array", longer));
            }
            match (element, array) {
                (Some((iterable, true)), Some(array)) => {
                    let value = self.expression(iterable);
                    self.at(iterable.span());
                    let is_plain = self.site(IsPlainArray, &[value]);
                    self.run("spread", &[array, value, is_plain], spread::spread);
                }
                (Some((expression, _)), _) => pending.push(self.expression(expression)),
                (None, _) => pending.push(self.value(Value::EMPTY)),
            }
        }
        self.append(array, &pending)
    }

    pub fn array_of(&mut self, values: &[Val]) -> Val {
        let first = self.append(None, &[]);
        values.chunks(MAX_INLINE).fold(first, |array, chunk| self.append(Some(array), chunk))
    }

    pub fn append(&mut self, array: Option<Val>, values: &[Val]) -> Val {
        match array {
            Some(array) if values.is_empty() => array,
            Some(array) => {
                let effects = Effects::PURE
                    .writing(Region::ITEMS)
                    .writing(Region::ELEMENTS)
                    .writing(LENGTHS)
                    .allocating()
                    .throwing();
                self.run_with("append", effects, &[&[array], values].concat(), spread::append)
            }
            None => {
                let (elements, length) =
                    (self.b.new_buffer(values, |_| Region::ITEMS), self.value(values.len()));
                self.b.new_object(self.cx.array_shape(), Some(elements), &[length], LENGTHS)
            }
        }
    }

    pub fn known_key(&self, key: &PropertyKey) -> Option<Key> {
        Some(match key {
            PropertyKey::StaticIdentifier(name) => name.name.as_str().key(self.cx),
            PropertyKey::StringLiteral(text) => self.string_literal(text).key(self.cx),
            PropertyKey::NumericLiteral(number) => {
                number_to_string(self.cx, number.value).key(self.cx)
            }
            PropertyKey::BigIntLiteral(number) => number.value.as_str().key(self.cx),
            _ => return None,
        })
    }

    pub fn property_key(&mut self, key: &'static PropertyKey<'static>) -> LoweredKey {
        let known = self.known_key(key);
        let value = match (known, key) {
            (Some(known), _) => self.value(known.raw()),
            (None, PropertyKey::PrivateIdentifier(name)) => self.private_name(name),
            (None, _) => {
                let value = self.expression(key.to_expression());
                self.site(ToKey, &[value])
            }
        };
        LoweredKey { value: self.keep_at("@key", key.span(), value), known }
    }

    /// The name of a function that is defined under a key.
    pub fn naming_by_key(&self, key: &PropertyKey, value: Val, prefix: &str) -> Naming {
        match (self.known_key(key), key) {
            (Some(known), _) => Naming::Known(
                known.function_name(self.cx, prefix).as_string().expect("a name is a string"),
            ),
            (None, PropertyKey::PrivateIdentifier(name)) => {
                Naming::Known(self.intern(&format!("{prefix}#{}", name.name)))
            }
            (None, _) => Naming::Computed(value),
        }
    }

    pub fn method(
        &mut self,
        function: &'static ast::Function<'static>,
        span: Span,
        key: (&PropertyKey, Val),
        kind: PropertyKind,
    ) -> Val {
        let prefix = ["", "get ", "set "][kind as usize];
        let naming = self.naming_by_key(key.0, key.1, prefix);
        let known = if let Naming::Computed(_) = naming { Naming::Anonymous } else { naming };
        let closure = self.closure(
            Node::Method(function),
            (function.span.start, ScopeKind::Function),
            span,
            known,
        );
        if let Naming::Computed(key) = naming {
            let prefix = self.text(prefix);
            self.run("name a function", &[closure, key, prefix], members::name_function);
        }
        closure
    }

    fn property_value(&mut self, property: &'static ast::ObjectProperty<'static>, key: Val) -> Val {
        match &property.value {
            Expression::FunctionExpression(function)
                if property.method || property.kind != PropertyKind::Init =>
            {
                self.method(function, property.span, (&property.key, key), property.kind)
            }
            value => self.named_expression(value, self.naming_by_key(&property.key, key, "")),
        }
    }

    pub fn object(&mut self, it: &'static ast::ObjectExpression<'static>) -> Val {
        self.in_scope(it.span.start, ScopeKind::Literal, |this| {
            let is_open =
                it.properties.is_empty() || it.properties.iter().any(ObjectPropertyKind::is_spread);
            let room = it.properties.len() as u32 + if is_open { DEFAULT_SLOTS + 1 } else { 0 };
            let mut shape = this.cx.initial_shape(
                Some(this.cx.library().object_prototype.get(this.cx)),
                0,
                room,
            );
            // The leading plain properties are evaluated first, and the object is born with them.
            // Which those are depends on the text alone, since a saved frame may hold their values.
            let (mut keys, mut values, mut born) = (Vec::new(), Vec::new(), 0);
            while let Some((property, key)) =
                it.properties.get(keys.len()).and_then(|it| this.leading_property(&keys, it))
            {
                if born == keys.len()
                    && let Some(next) = shape.with_property(this.cx.heap(), key.raw(), Flags::ALL.0)
                {
                    (shape, born) = (next, born + 1);
                }
                keys.push(key);
                let key = this.undefined();
                let value = this.property_value(property, key);
                values.push(this.keep_at("@property", property.span, value));
            }
            let object = this.b.new_object(shape, None, &values[..born], Region::SLOTS);
            this.keep("@object", object);
            for (key, &value) in keys.iter().zip(&values).skip(born) {
                let key = this.value(key.raw());
                this.site(Define(Flags::ALL), &[object, key, value]);
            }
            if this.unit.scope(it.span.start, ScopeKind::Literal).is_some() {
                this.initialise(scope::HOME, object);
            }
            it.properties[values.len()..]
                .iter()
                .for_each(|property| this.add_property(object, property));
            object
        })
    }

    fn leading_property(
        &self,
        earlier: &[Key],
        it: &'static ObjectPropertyKind<'static>,
    ) -> Option<(&'static ast::ObjectProperty<'static>, Key)> {
        let ObjectPropertyKind::ObjectProperty(property) = it else { return None };
        let key = self
            .known_key(&property.key)
            .filter(|key| key.index().is_none() && !earlier.contains(key))?;
        let is_plain = property.kind == PropertyKind::Init && !sets_prototype(property);
        (is_plain && earlier.len() < Shape::MAX_INLINE as usize).then_some((property, key))
    }

    fn add_property(&mut self, object: Val, it: &'static ObjectPropertyKind<'static>) {
        match it {
            ObjectPropertyKind::SpreadProperty(spread) => {
                let source = self.expression(&spread.argument);
                self.site(Spread, &[object, source])
            }
            ObjectPropertyKind::ObjectProperty(property) if sets_prototype(property) => {
                let prototype = self.expression(&property.value);
                self.run("set the prototype", &[object, prototype], members::set_literal_prototype)
            }
            ObjectPropertyKind::ObjectProperty(property) => {
                let key = self.property_key(&property.key).value;
                let value = self.property_value(property, key);
                match property.kind {
                    PropertyKind::Init => self.site(Define(Flags::ALL), &[object, key, value]),
                    kind => self.define_method(object, key, value, kind, true),
                }
            }
        };
    }

    pub fn define_method(
        &mut self,
        object: Val,
        key: Val,
        function: Val,
        kind: PropertyKind,
        enumerable: bool,
    ) -> Val {
        let operands = [object, key, function, self.value(kind as i32), self.value(enumerable)];
        self.run("define a method", &operands, members::define_method)
    }
}
