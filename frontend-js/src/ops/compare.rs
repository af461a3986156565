//! Comparisons, truth and `typeof`. These sites give only true or false.

use super::{Attach, Case, Effects, Machine, Memory, Objects, Op, Reg, Step, Val, as_int53, cases};
use crate::objects::convert::string_to_bigint;
use crate::prelude::*;
use num_traits::FromPrimitive;
use perigord_engine::{Number, layout};

pub(crate) const LESS: u8 = 0;
pub(crate) const LESS_EQUAL: u8 = 1;
pub(crate) const GREATER: u8 = 2;
pub(crate) const GREATER_EQUAL: u8 = 3;
pub(crate) const EQUAL: u8 = 4;
pub(crate) const IDENTICAL: u8 = 5;

#[inline(always)]
fn test<M: Machine, T: Number>(m: &mut M, op: u8, a: Reg<T>, b: Reg<T>) -> Step<Val> {
    let holds = match op {
        LESS => m.lt(a, b),
        LESS_EQUAL => m.le(a, b),
        GREATER => m.gt(a, b),
        GREATER_EQUAL => m.ge(a, b),
        _ => m.eq(a, b),
    };
    Ok(m.box_bool(holds))
}

#[inline(always)]
fn equal_contents<M: Machine>(m: &mut M, a: Val, b: Val) -> Step<Reg<bool>> {
    m.builtin("===", Effects::PURE, (a, b), |_, (a, b)| Ok(a.strict_equals(b)))
}

#[inline(always)]
fn equal_strings<M: Machine>(m: &mut M, a: Val, b: Val) -> Step<Reg<bool>> {
    let same = m.eq(a, b);
    let (flags, others) = (m.string_flags(a), m.string_flags(b));
    let common = m.and(flags, others);
    let interned = m.and(common, layout::STRING_INTERNED as i32);
    let (length, other_length) = (m.string_length(a), m.string_length(b));
    let (are_interned, lengths_differ) = (m.ne(interned, 0), m.ne(length, other_length));
    let settled = m.or(are_interned, lengths_differ);
    m.if_else(settled, |_| Ok(same), |m| equal_contents(m, a, b))
}

cases! {
    Ints<OP: u8> |self, m| {
        let (a, b) = (m.guard_int(m.operand(0))?, m.guard_int(m.operand(1))?);
        test(m, OP, a, b)
    }

    Wholes<OP: u8> |self, m| {
        let (a, b) = (m.guard_int53(m.operand(0))?, m.guard_int53(m.operand(1))?);
        test(m, OP, a, b)
    }

    Numbers<OP: u8> |self, m| {
        let (a, b) = (m.guard_number(m.operand(0))?, m.guard_number(m.operand(1))?);
        test(m, OP, a, b)
    }

    Strings<OP: u8> |self, m| {
        let (a, b) = (m.operand(0), m.operand(1));
        m.guard_string(a)?;
        m.guard_string(b)?;
        if OP >= EQUAL {
            let equal = equal_strings(m, a, b)?;
            return Ok(m.box_bool(equal));
        }
        let [is_first_single, is_second_single] = [a, b].map(|it| {
            let length = m.string_length(it);
            m.eq(length, 1)
        });
        let (are_characters, zero) = (m.and(is_first_single, is_second_single), m.constant(0));
        let order = m.if_else(
            are_characters,
            |m| {
                let (a, b) = (m.code_unit(a, zero)?, m.code_unit(b, zero)?);
                Ok(m.sub(a, b))
            },
            |m| m.builtin("compare strings", Effects::PURE, (a, b), |_, (a, b)| {
                Ok(a.as_string().zip(b.as_string()).map_or(0, |(a, b)| a.units().cmp(&b.units()) as i32))
            }),
        )?;
        test(m, OP, order, zero)
    }

    /// `===` where operand `SIDE` is an object, which equals only itself.
    Identity<SIDE: usize> |self, m| {
        m.guard_js_object(m.operand(SIDE))?;
        let same = m.eq(m.operand(0), m.operand(1));
        Ok(m.box_bool(same))
    }

    BothObjects |self, m| {
        m.guard_js_object(m.operand(1))?;
        Identity::<0>.run(m)
    }

    Booleans |self, m| {
        let (a, b) = (m.guard_bool(m.operand(0))?, m.guard_bool(m.operand(1))?);
        test(m, EQUAL, a.as_i32(), b.as_i32())
    }

    /// `===` of anything.
    Anything |self, m| {
        let (a, b) = (m.operand(0), m.operand(1));
        let (is_cell, other_is_cell) = (m.is_cell(a), m.is_cell(b));
        let (same, are_cells) = (m.eq(a, b), m.and(is_cell, other_is_cell));
        let equal = m.if_else(
            are_cells,
            |m| {
                let is_object = m.cell_is::<JsObject>(a);
                let settled = m.or(is_object, same);
                m.if_else(settled, |_| Ok(same), |m| {
                    let (is_string, other_is_string) = (m.cell_is::<Str>(a), m.cell_is::<Str>(b));
                    let are_strings = m.and(is_string, other_is_string);
                    m.if_else(are_strings, |m| equal_strings(m, a, b), |m| equal_contents(m, a, b))
                })
            },
            |m| {
                let (is_number, other_is_number) = (m.is_number(a), m.is_number(b));
                let are_numbers = m.and(is_number, other_is_number);
                m.if_else(
                    are_numbers,
                    |m| {
                        let (x, y) = (m.guard_number(a)?, m.guard_number(b)?);
                        Ok(m.eq(x, y))
                    },
                    |_| Ok(same),
                )
            },
        )?;
        Ok(m.box_bool(equal))
    }
}

pub(crate) struct Compare<const OP: u8>;

impl<const OP: u8> Op for Compare<OP> {
    const NAME: &'static str = ["<", "<=", ">", ">=", "==", "==="][OP as usize];
    const LIMIT: usize = 6;

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        let (a, b) = (operands[0], operands[1]);
        let is_wide = |value: Value| {
            as_int53(value).is_some_and(|n| value.as_int().is_some() || i32::try_from(n).is_err())
        };
        match (a.unpack(), b.unpack()) {
            _ if OP == IDENTICAL && site.misses() >= 3 => site.replace(Anything),
            _ if a.as_int().is_some() && b.as_int().is_some() => site.add(Ints::<OP>),
            _ if is_wide(a) && is_wide(b) && site.misses() <= 1 => site.replace(Wholes::<OP>),
            (Type::Number(_), Type::Number(_)) if site.misses() <= 2 => site.replace(Numbers::<OP>),
            (Type::Number(_), Type::Number(_)) => site.add(Numbers::<OP>),
            (Type::String(_), Type::String(_)) => site.add(Strings::<OP>),
            (Type::Bool(_), Type::Bool(_)) if OP >= EQUAL => site.add(Booleans),
            (Type::Object(_), Type::Object(_)) if OP == EQUAL => site.add(BothObjects),
            (_, Type::Object(_)) if OP == IDENTICAL => site.add(Identity::<1>),
            (Type::Object(_), _) if OP == IDENTICAL => site.add(Identity::<0>),
            _ if OP == IDENTICAL => site.add(Anything),
            _ => {}
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let (a, b) = (operands[0], operands[1]);
        let holds = match OP {
            IDENTICAL => a.strict_equals(b),
            EQUAL => loosely_equal(cx, a, b)?,
            _ => order(cx, a.to_primitive(cx, Hint::Number)?, b.to_primitive(cx, Hint::Number)?)?
                .is_some_and(
                    [Ordering::is_lt, Ordering::is_le, Ordering::is_gt, Ordering::is_ge]
                        [usize::from(OP) % 4],
                ),
        };
        Ok(holds.into())
    }
}

fn order_of_bigint(a: &num_bigint::BigInt, b: f64) -> Option<Ordering> {
    match num_bigint::BigInt::from_f64(b.trunc()) {
        Some(whole) => Some(a.cmp(&whole).then(0.0.partial_cmp(&b.fract())?)),
        None => 0.0.partial_cmp(&b),
    }
}

/// How two primitives compare, if they do.
fn order(cx: Cx, a: Value, b: Value) -> Res<Option<Ordering>> {
    Ok(match (a.unpack(), b.unpack()) {
        (Type::String(a), Type::String(b)) => Some(a.units().cmp(&b.units())),
        (Type::BigInt(a), Type::String(b)) => string_to_bigint(b.units()).map(|b| a.0.cmp(&b)),
        (Type::String(a), Type::BigInt(b)) => string_to_bigint(a.units()).map(|a| a.cmp(&b.0)),
        _ => match (a.to_numeric(cx)?, b.to_numeric(cx)?) {
            (Numeric::Number(a), Numeric::Number(b)) => a.partial_cmp(&b),
            (Numeric::BigInt(a), Numeric::BigInt(b)) => Some(a.0.cmp(&b.0)),
            (Numeric::BigInt(a), Numeric::Number(b)) => order_of_bigint(&a.0, b),
            (Numeric::Number(a), Numeric::BigInt(b)) => {
                order_of_bigint(&b.0, a).map(Ordering::reverse)
            }
        },
    })
}

pub(crate) fn loosely_equal(cx: Cx, a: Value, b: Value) -> Res<bool> {
    match (a.unpack(), b.unpack()) {
        _ if a.is_nullish() || b.is_nullish() => Ok(a.is_nullish() && b.is_nullish()),
        (Type::Object(_) | Type::Foreign, Type::Object(_) | Type::Foreign) => {
            Ok(foreign::same(a, b))
        }
        (Type::Object(_) | Type::Foreign, _) => {
            loosely_equal(cx, a.to_primitive(cx, Hint::Default)?, b)
        }
        (_, Type::Object(_) | Type::Foreign) => {
            loosely_equal(cx, a, b.to_primitive(cx, Hint::Default)?)
        }
        (Type::Symbol(_), _) | (_, Type::Symbol(_)) => Ok(a == b),
        _ => Ok(order(cx, a, b)? == Some(Ordering::Equal)),
    }
}

cases! {
    BooleanTruth |self, m| {
        let truth = m.guard_bool(m.operand(0))?;
        Ok(m.box_bool(truth))
    }

    IntTruth |self, m| {
        let n = m.guard_int(m.operand(0))?;
        let truth = m.ne(n, 0);
        Ok(m.box_bool(truth))
    }

    NumberTruth |self, m| {
        let x = m.guard_number(m.operand(0))?;
        let magnitude = m.abs(x);
        let truth = m.gt(magnitude, 0.0);
        Ok(m.box_bool(truth))
    }

    ObjectTruth |self, m| {
        m.guard_js_object(m.operand(0))?;
        Ok(m.value(true))
    }

    /// A boolean, null or undefined.
    ConstantTruth |self, m| {
        let (is_cell, is_number) = (m.is_cell(m.operand(0)), m.is_number(m.operand(0)));
        let is_other = m.or(is_cell, is_number);
        m.guard_not(is_other, "not a constant")?;
        let truth = m.eq(m.operand(0), Value::TRUE);
        Ok(m.box_bool(truth))
    }

    StringTruth |self, m| {
        m.guard_string(m.operand(0))?;
        let length = m.string_length(m.operand(0));
        let truth = m.ne(length, 0);
        Ok(m.box_bool(truth))
    }

    OtherTruth |self, m| {
        let truth = m.builtin("ToBoolean", Effects::PURE, (m.operand(0),), |_, (value,)| Ok(value.to_boolean()))?;
        Ok(m.box_bool(truth))
    }
}

pub(crate) struct Truth;

impl Op for Truth {
    const NAME: &'static str = "ToBoolean";
    const LIMIT: usize = 7;

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        match operands[0].unpack() {
            Type::Bool(_) => site.add(BooleanTruth),
            Type::Number(_) if operands[0].as_int().is_some() => site.add(IntTruth),
            Type::Number(_) => site.add(NumberTruth),
            Type::Object(_) => site.add(ObjectTruth),
            Type::Null | Type::Undefined => site.add(ConstantTruth),
            Type::String(_) => site.add(StringTruth),
            _ => site.add(OtherTruth),
        }
    }

    fn fallback(&self, _: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].to_boolean().into())
    }
}

pub(crate) static TYPE_NAMES: [Name; 8] = [
    Name::new("undefined"),
    Name::new("object"),
    Name::new("boolean"),
    Name::new("number"),
    Name::new("string"),
    Name::new("symbol"),
    Name::new("bigint"),
    Name::new("function"),
];

fn type_index(value: Value) -> u8 {
    match value.unpack() {
        Type::Undefined => 0,
        Type::Bool(_) => 2,
        Type::Number(_) => 3,
        Type::String(_) => 4,
        Type::Symbol(_) => 5,
        Type::BigInt(_) => 6,
        _ if value.is_callable() => 7,
        _ => 1,
    }
}

pub(crate) fn type_of(cx: Cx, value: Value) -> Value {
    TYPE_NAMES[usize::from(type_index(value))].value(cx)
}

cases! {
    /// A value of one type, by that type's place in [`TYPE_NAMES`] and its name.
    OfType(u8, Value) |self, m| {
        let value = m.operand(0);
        let holds = match self.0 {
            0 => m.eq(value, Value::UNDEFINED),
            1 | 7 => is_object_type(m, value, self.0 == 7)?,
            2 => m.is_bool(value),
            3 => m.is_number(value),
            4 => m.is_a::<Str>(value)?,
            5 => m.is_a::<Symbol>(value)?,
            _ => m.is_a::<BigInt>(value)?,
        };
        m.guard(holds, "another type")?;
        Ok(m.value(self.1))
    }

    AnyType |self, m| {
        m.builtin("typeof", Effects::PURE, (m.operand(0),), |thread, (value,)| Ok(type_of(Cx::of(thread), value)))
    }
}

pub(crate) struct TypeOf;

impl Op for TypeOf {
    const NAME: &'static str = "typeof";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        match site.cases() {
            ..2 => site.add(OfType(type_index(operands[0]), type_of(cx, operands[0]))),
            _ => site.add(AnyType),
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(type_of(cx, operands[0]))
    }
}

/// `typeof value == "function"`, or with `callable` false, `typeof value == "object"`.
#[inline(always)]
pub(crate) fn is_object_type<M: Machine>(m: &mut M, value: Val, callable: bool) -> Step<Reg<bool>> {
    let is_cell = m.is_cell(value);
    m.if_else(
        is_cell,
        |m| {
            let is_object = m.cell_is::<JsObject>(value);
            m.if_else(
                is_object,
                |m| {
                    let bit = m.kind_bits(value, traits::CALLABLE);
                    Ok(if callable { m.ne(bit, 0) } else { m.eq(bit, 0) })
                },
                |m| {
                    let wanted = m.constant(callable);
                    m.builtin("typeof", Effects::PURE, (value, wanted), |_, (value, wanted)| {
                        Ok(matches!(value.unpack(), Type::Foreign) && value.is_callable() == wanted)
                    })
                },
            )
        },
        |m| Ok(if callable { m.constant(false) } else { m.eq(value, Value::NULL) }),
    )
}

cases! {
    AlreadyInterned |self, m| {
        m.guard_string(m.operand(0))?;
        let flags = m.string_flags(m.operand(0));
        let interned = m.and(flags, layout::STRING_INTERNED as i32);
        m.guard_eq(interned, layout::STRING_INTERNED as i32, "not interned")?;
        Ok(m.operand(0))
    }
}

/// A string's interned twin, or any other value as it is.
pub(crate) struct Intern;

impl Op for Intern {
    const NAME: &'static str = "intern";

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].as_string().is_some_and(|string| string.is_interned()) {
            site.add(AlreadyInterned);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].as_string().map_or(operands[0], |string| string.interned(cx.heap()).into()))
    }
}
