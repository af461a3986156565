//! Type tests, conversions and comparisons of values.

use super::exotic::string_property;
use crate::prelude::*;
use num_traits::Zero;
use perigord_engine::interop::Traits;

/// A value taken apart by its type.
#[derive(Clone, Copy)]
pub(crate) enum Type {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(Gc<Str>),
    Symbol(Gc<Symbol>),
    BigInt(Gc<BigInt>),
    Object(Obj),
    /// A value of another language.
    Foreign,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hint {
    Default,
    Number,
    String,
}

#[derive(Clone, Copy)]
pub(crate) enum Numeric {
    Number(f64),
    BigInt(Gc<BigInt>),
}

/// The specification's operations on any value.
#[allow(clippy::wrong_self_convention, reason = "a value is `Copy`")]
pub(crate) trait JsValue: Copy + Into<Value> {
    #[inline]
    fn unpack(self) -> Type {
        let value: Value = self.into();
        if !value.is_cell() {
            let other = if value.is_null() { Type::Null } else { Type::Undefined };
            return value
                .as_number()
                .map(Type::Number)
                .or(value.as_bool().map(Type::Bool))
                .unwrap_or(other);
        }
        let cell = value.cast().map(Type::Object).or_else(|| value.cast().map(Type::String));
        cell.or_else(|| value.cast().map(Type::Symbol))
            .or_else(|| value.cast().map(Type::BigInt))
            .unwrap_or(Type::Foreign)
    }

    #[inline]
    fn as_object(self) -> Option<Obj> {
        self.into().cast()
    }

    #[inline]
    fn as_string(self) -> Option<Gc<Str>> {
        self.into().cast()
    }

    #[inline]
    fn is_object(self) -> bool {
        self.as_object().is_some()
    }

    /// Whether it is an object of this language or of another.
    #[inline]
    fn is_any_object(self) -> bool {
        matches!(self.unpack(), Type::Object(_) | Type::Foreign)
    }

    /// The internal state of an object, if it has type `T`.
    #[inline]
    fn data<T: HeapType>(self) -> Option<Gc<T>> {
        self.as_object()?.data()
    }

    #[inline]
    fn is_callable(self) -> bool {
        self.as_object().map_or_else(
            || {
                matches!(self.unpack(), Type::Foreign)
                    && foreign::has_trait(self.into(), Traits::EXECUTABLE)
            },
            |object| object.is_callable(),
        )
    }

    fn is_constructor(self) -> bool {
        self.as_object().map_or_else(
            || foreign::has_trait(self.into(), Traits::INSTANTIABLE),
            |object| object.has_trait(traits::CONSTRUCTOR),
        )
    }

    #[inline]
    fn to_boolean(self) -> bool {
        match self.unpack() {
            Type::Undefined | Type::Null => false,
            Type::Bool(b) => b,
            Type::Number(x) => x != 0.0 && !x.is_nan(),
            Type::String(string) => !string.is_empty(),
            Type::BigInt(n) => !n.0.is_zero(),
            _ => true,
        }
    }

    fn to_primitive(self, cx: Cx, hint: Hint) -> Res {
        let value: Value = self.into();
        if !value.is_any_object() {
            return Ok(value);
        }
        let Some(convert) = value.get_method(cx, &symbols::TO_PRIMITIVE)? else {
            return ordinary_to_primitive(cx, value, hint);
        };
        let result = convert.call(
            cx,
            value,
            &[cx.string(["default", "number", "string"][hint as usize])],
        )?;
        if result.is_object() {
            cx.type_error("Cannot convert object to primitive value")
        } else {
            Ok(result)
        }
    }

    #[inline]
    fn to_number(self, cx: Cx) -> Res<f64> {
        self.into().as_number().map_or_else(|| other_to_number(cx, self.into()), Ok)
    }

    fn to_numeric(self, cx: Cx) -> Res<Numeric> {
        let primitive = self.to_primitive(cx, Hint::Number)?;
        primitive.cast().map_or_else(
            || primitive.to_number(cx).map(Numeric::Number),
            |n| Ok(Numeric::BigInt(n)),
        )
    }

    /// ToIntegerOrInfinity.
    #[inline]
    fn to_integer(self, cx: Cx) -> Res<f64> {
        let whole = |x: f64| if x.is_nan() { 0.0 } else { x.trunc() + 0.0 };
        self.into().as_int().map_or_else(|| self.to_number(cx).map(whole), |n| Ok(n.into()))
    }

    #[inline]
    fn to_int32(self, cx: Cx) -> Res<i32> {
        self.into().as_int().map_or_else(|| self.to_number(cx).map(wrap_to_int32), Ok)
    }

    #[inline]
    fn to_uint32(self, cx: Cx) -> Res<u32> {
        Ok(self.to_int32(cx)? as u32)
    }

    #[inline]
    fn to_length(self, cx: Cx) -> Res<u64> {
        if let Some(small) = self.into().as_int() {
            return Ok(small.max(0) as u64);
        }
        Ok((self.to_integer(cx)? as u64).min((1 << 53) - 1))
    }

    fn to_bigint(self, cx: Cx) -> Res<Gc<BigInt>> {
        let primitive = self.to_primitive(cx, Hint::Number)?;
        let refusal = || {
            format!(
                "Cannot convert {} to a BigInt",
                primitive.as_string().map_or_else(
                    || primitive.describe(cx),
                    |text| { text.units().slice(0..text.len().min(1000)).to_string() }
                )
            )
        };
        match primitive.unpack() {
            Type::BigInt(n) => Ok(n),
            Type::Bool(b) => Ok(cx.alloc(BigInt(u8::from(b).into()))),
            Type::String(text) => match string_to_bigint(text.units()) {
                Some(n) => BigInt::value(cx, n).to_bigint(cx),
                None => cx.throw_error(ErrorKind::Syntax, refusal()),
            },
            _ => cx.type_error(refusal()),
        }
    }

    /// ToString.
    #[inline]
    fn to_str(self, cx: Cx) -> Res<Gc<Str>> {
        self.as_string().map_or_else(|| other_to_string(cx, self.into()), Ok)
    }

    /// ToPropertyKey.
    #[inline]
    fn to_key(self, cx: Cx) -> Res<Key> {
        if let Some(string) = self.as_string() {
            return Ok(string.key(cx));
        }
        match self.unpack() {
            Type::Symbol(symbol) => Ok(symbol.key(cx)),
            Type::Number(x) if f64::from(x as u32) == x => Ok((x as u32).key(cx)),
            _ => other_to_key(cx, self.into()),
        }
    }

    #[inline]
    fn to_object(self, cx: Cx) -> Res<Obj> {
        self.as_object().map_or_else(|| other_to_object(cx, self.into()), Ok)
    }

    /// GetV: a property of any value.
    #[inline]
    fn get(self, cx: Cx, key: impl IntoKey) -> Res {
        match self.as_object() {
            Some(object) => object.get(cx, key),
            None => get_of_other(cx, self.into(), key.key(cx)),
        }
    }

    /// GetMethod.
    fn get_method(self, cx: Cx, key: impl IntoKey) -> Res<Option<Value>> {
        let method = self.get(cx, key)?;
        if method.is_nullish() { Ok(None) } else { method.require_callable(cx).map(Some) }
    }

    fn require_callable(self, cx: Cx) -> Res {
        if self.is_callable() {
            Ok(self.into())
        } else {
            let hint = foreign::hint(cx, self.into(), "")?;
            cx.type_error(format!("{} is not a function{hint}", self.describe(cx)))
        }
    }

    #[inline]
    fn call(self, cx: Cx, this: Value, arguments: &[Value]) -> Res {
        super::function::call(cx, self.into(), this, arguments)
    }

    #[inline]
    fn call_through(self, cx: Cx, this: Value, arguments: &[Value]) -> Res {
        super::function::call_through(cx, self.into(), this, arguments)
    }

    fn construct(self, cx: Cx, arguments: &[Value], new_target: Value) -> Res<Obj> {
        super::function::construct(cx, self.into(), arguments, new_target)?.to_object(cx)
    }

    /// Invoke: calls a method.
    fn invoke(self, cx: Cx, key: impl IntoKey, arguments: &[Value]) -> Res {
        self.get(cx, key)?.call(cx, self.into(), arguments)
    }

    #[inline]
    fn strict_equals(self, other: Value) -> bool {
        match (self.unpack(), other.unpack()) {
            (Type::Number(a), Type::Number(b)) => a == b,
            (Type::String(a), Type::String(b)) => a.equals(&b),
            (Type::BigInt(a), Type::BigInt(b)) => a.0 == b.0,
            (Type::Foreign, Type::Foreign) => foreign::same(self.into(), other),
            _ => self.into() == other,
        }
    }

    fn same_value(self, other: Value) -> bool {
        match (self.into().as_number(), other.as_number()) {
            (Some(a), Some(b)) => a.to_bits() == b.to_bits(),
            _ => self.strict_equals(other),
        }
    }

    #[inline]
    fn same_value_zero(self, other: Value) -> bool {
        self.into() == other || self.strict_equals(other)
    }

    /// A short text for an error message. It runs no script.
    fn describe(self, cx: Cx) -> String {
        super::errors::describe(cx, self.into())
    }
}

impl JsValue for Value {}

/// Where the properties of a primitive come from.
#[inline]
pub(crate) fn primitive_prototype(cx: Cx, value: Value) -> Option<Obj> {
    let prototype = match value.unpack() {
        Type::Bool(_) => cx.library().boolean_prototype,
        Type::Number(_) => cx.library().number_prototype,
        Type::String(_) => cx.library().string_prototype,
        Type::Symbol(_) => cx.library().symbol_prototype,
        Type::BigInt(_) => cx.library().bigint_prototype,
        _ => return None,
    };
    Some(prototype.get(cx))
}

fn get_of_other(cx: Cx, value: Value, key: Key) -> Res {
    if let Some(own) = value.as_string().and_then(|string| string_property(cx, string, key)) {
        return Ok(own.value);
    }
    match primitive_prototype(cx, value) {
        Some(holder) => holder.get_for(cx, key, value),
        None if value.is_cell() => foreign::get(cx, value, key),
        None => cx.type_error(format!(
            "Cannot read properties of {} (reading '{key}'){}",
            value.describe(cx),
            foreign::hint(cx, value, "")?
        )),
    }
}

pub(crate) fn ordinary_to_primitive(cx: Cx, object: Value, hint: Hint) -> Res {
    let (first, second) = (&names::VALUE_OF, &names::TO_STRING);
    for name in if hint == Hint::String { [second, first] } else { [first, second] } {
        let method = object.get(cx, name)?;
        if method.is_callable() {
            let result = method.call(cx, object, &[])?;
            if !result.is_any_object() {
                return Ok(result);
            }
        }
    }
    cx.type_error("Cannot convert object to primitive value")
}

fn other_to_number(cx: Cx, value: Value) -> Res<f64> {
    match value.unpack() {
        Type::Undefined => Ok(f64::NAN),
        Type::Null => Ok(0.0),
        Type::Bool(b) => Ok(b.into()),
        Type::Number(x) => Ok(x),
        Type::String(string) => Ok(string_to_number(string.units())),
        Type::Symbol(_) => cx.type_error("Cannot convert a Symbol value to a number"),
        Type::BigInt(_) => cx.type_error("Cannot convert a BigInt value to a number"),
        Type::Object(_) | Type::Foreign => value.to_primitive(cx, Hint::Number)?.to_number(cx),
    }
}

fn other_to_string(cx: Cx, value: Value) -> Res<Gc<Str>> {
    let text = match value.unpack() {
        Type::Undefined => name!("undefined"),
        Type::Null => name!("null"),
        Type::Bool(true) => name!("true"),
        Type::Bool(false) => name!("false"),
        Type::Number(x) => return Ok(number_to_string(cx, x)),
        Type::String(string) => return Ok(string),
        Type::Symbol(_) => return cx.type_error("Cannot convert a Symbol value to a string"),
        Type::BigInt(n) => return Ok(Str::new(cx.heap(), &bignum::to_text(&n.0, 10))),
        Type::Object(_) | Type::Foreign => return value.to_primitive(cx, Hint::String)?.to_str(cx),
    };
    Ok(text.key(cx).as_string().expect("a name is a string"))
}

fn other_to_object(cx: Cx, value: Value) -> Res<Obj> {
    let kind = if value.is::<Str>() { Kind::String } else { Kind::Wrapper };
    match primitive_prototype(cx, value) {
        _ if foreign::is_foreign(value) => Ok(foreign::wrap(cx, value)),
        None => cx.type_error("Cannot convert undefined or null to object"),
        prototype => Ok(cx.object_of_kind(kind, prototype, value)),
    }
}

fn other_to_key(cx: Cx, value: Value) -> Res<Key> {
    let primitive = value.to_primitive(cx, Hint::String)?;
    primitive
        .cast::<Symbol>()
        .map_or_else(|| Ok(primitive.to_str(cx)?.key(cx)), |symbol| Ok(symbol.key(cx)))
}

/// ToInt32 of a number.
#[inline]
pub(crate) fn wrap_to_int32(x: f64) -> i32 {
    if x.abs() < 9e18 { x as i64 as i32 } else { (x % 4_294_967_296.0) as i64 as i32 }
}

pub(crate) fn number_to_string(cx: Cx, x: f64) -> Gc<Str> {
    match x as i32 {
        n if f64::from(n) == x => {
            Str::from_units(cx.heap(), Units::Latin1(itoa::Buffer::new().format(n).as_bytes()))
        }
        _ => Str::new(cx.heap(), ryu_js::Buffer::new().format(x)),
    }
}

/// Whether a code unit is white space or a line terminator.
pub(crate) fn is_space(unit: u16) -> bool {
    matches!(unit, 9..=13 | 0x20 | 0xA0 | 0x1680 | 0x2000..=0x200A | 0x2028 | 0x2029 | 0x202F | 0x205F | 0x3000 | 0xFEFF)
}

/// What is left of a text without the white space at its start, its end, or both.
#[inline]
pub(crate) fn trimmed_range(units: Units<'_>, at_start: bool, at_end: bool) -> Range<usize> {
    let is_blank = |at: usize| units.get(at).is_some_and(is_space);
    let (mut start, mut end) = (0, units.len());
    while at_start && is_blank(start) {
        start += 1;
    }
    while at_end && end > start && is_blank(end - 1) {
        end -= 1;
    }
    checkpoint_for(units.len() - (end - start));
    start..end
}

fn trimmed(units: Units<'_>) -> std::borrow::Cow<'_, str> {
    units.slice(trimmed_range(units, true, true)).to_text()
}

fn parse_prefixed(text: &str) -> Option<num_bigint::BigInt> {
    let radix = match text.get(..2)? {
        "0x" | "0X" => 16,
        "0o" | "0O" => 8,
        "0b" | "0B" => 2,
        _ => return None,
    };
    bignum::parse(&text.as_bytes()[2..], radix).map(Into::into)
}

/// StringToNumber.
pub(crate) fn string_to_number(units: Units<'_>) -> f64 {
    if let Units::Latin1(digits @ [_, ..]) = units
        && digits.len() < 16
        && digits.iter().all(u8::is_ascii_digit)
    {
        return digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')) as f64;
    }
    // A long text that is no number mostly shows that at once.
    let may_start = |unit: u16| is_space(unit) || matches!(unit, 0x2B..=0x39 | 0x49);
    if !units.get(0).is_none_or(may_start) {
        return f64::NAN;
    }
    match &*trimmed(units) {
        "" => 0.0,
        "Infinity" | "+Infinity" => f64::INFINITY,
        "-Infinity" => f64::NEG_INFINITY,
        text if text.bytes().all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b)) => {
            text.parse().unwrap_or(f64::NAN)
        }
        text => parse_prefixed(text)
            .and_then(|n| num_traits::ToPrimitive::to_f64(&n))
            .unwrap_or(f64::NAN),
    }
}

/// StringToBigInt.
pub(crate) fn string_to_bigint(units: Units<'_>) -> Option<num_bigint::BigInt> {
    let text = trimmed(units);
    let _scratch = Scratch::of(text.len());
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let bits = digits.trim_start_matches('0').len() as f64 * std::f64::consts::LOG2_10;
    let is_decimal = digits.bytes().all(|byte| byte.is_ascii_digit());
    match text.bytes().next() {
        None => Some(Zero::zero()),
        _ if !is_decimal => parse_prefixed(&text).filter(|it| it.bits() <= BigInt::MAX_BITS),
        _ if bits > BigInt::MAX_BITS as f64 => None,
        Some(b'-') => Some(-num_bigint::BigInt::from(bignum::parse(digits.as_bytes(), 10)?)),
        _ => Some(bignum::parse(digits.as_bytes(), 10)?.into()),
    }
}
