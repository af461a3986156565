//! Arithmetic and bitwise operators. A site widens from 32-bit integers through the whole numbers
//! that a double holds exactly to doubles.

use super::numeric::{self, ADD, AND, DIV, MUL, OR, POW, REM, SHL, SHR, SUB, XOR};
use super::{
    Attach, Case, Effects, MAX_INT53, Machine, Memory, Op, Reg, Step, Val, as_int53, cases,
};
use crate::objects::convert::wrap_to_int32;
use crate::prelude::*;
use perigord_engine::{Integer, IntoReg, Objects};

/// Integer arithmetic that misses wherever doubles would give a fraction, NaN or -0.
#[inline(always)]
fn exact<M: Machine, T: Integer + From<i8>>(
    m: &mut M,
    op: u8,
    a: Reg<T>,
    b: Reg<T>,
) -> Step<Reg<T>> {
    let zero = T::from(0).into_reg(m);
    match op {
        ADD => m.checked_add(a, b),
        SUB => m.checked_sub(a, b),
        MUL => {
            let product = m.checked_mul(a, b)?;
            let signs = m.or(a, b);
            let (is_nonzero, is_unsigned) = (m.ne(product, zero), m.ge(signs, zero));
            let is_exact = m.or(is_nonzero, is_unsigned);
            m.guard(is_exact, "negative zero")?;
            Ok(product)
        }
        _ => {
            let is_positive = m.gt(b, zero);
            m.guard(is_positive, "a divisor that is not positive")?;
            if op == REM {
                let is_unsigned = m.ge(a, zero);
                m.guard(is_unsigned, "a negative dividend")?;
                return m.remainder(a, b);
            }
            let rest = m.remainder(a, b)?;
            m.guard_eq(rest, zero, "a fraction")?;
            m.quotient(a, b)
        }
    }
}

/// ToInt32 of any number.
#[inline(always)]
pub(crate) fn truncate<M: Machine>(m: &mut M, value: Val) -> Step<Reg<i32>> {
    let x = m.guard_number(value)?;
    let magnitude = m.abs(x);
    let fits = m.lt(magnitude, 9e18);
    m.if_else(
        fits,
        |m| {
            let whole = m.to_i64(x);
            Ok(m.wrap(whole))
        },
        |m| m.builtin("ToInt32", Effects::PURE, (x,), |_, (x,)| Ok(wrap_to_int32(x))),
    )
}

#[inline(always)]
fn bitwise<M: Machine>(m: &mut M, op: u8, a: Reg<i32>, b: Reg<i32>) -> Val {
    let result = match op {
        AND => m.and(a, b),
        OR => m.or(a, b),
        XOR => m.xor(a, b),
        SHL => m.shl(a, b),
        SHR => m.shr(a, b),
        _ => {
            let bits = m.shr_unsigned(a, b);
            let unsigned = m.extend_unsigned(bits);
            return m.box_int53(unsigned);
        }
    };
    m.box_int(result)
}

#[inline(always)]
fn guard_plain<M: Machine>(m: &mut M, value: Val) -> Step<Reg<f64>> {
    let is_cell = m.is_cell(value);
    m.guard_not(is_cell, "not a plain value")?;
    let is_number = m.is_number(value);
    m.if_else(
        is_number,
        |m| m.guard_number(value),
        |m| {
            let (is_true, is_undefined) = (m.eq(value, Value::TRUE), m.eq(value, Value::UNDEFINED));
            let bit = m.select(is_true, 1.0, 0.0);
            Ok(m.select(is_undefined, f64::NAN, bit))
        },
    )
}

#[inline(always)]
fn on_doubles<M: Machine>(m: &mut M, op: u8, a: Reg<f64>, b: Reg<f64>) -> Step<Val> {
    let result = match op {
        ADD => m.add(a, b),
        SUB => m.sub(a, b),
        MUL => m.mul(a, b),
        DIV => m.div(a, b),
        _ => {
            let op = m.constant(i32::from(op));
            let slow = |_: &_, (op, a, b): (i32, f64, f64)| Ok(numeric::on_numbers(op as u8, a, b));
            let result = m.builtin("arithmetic", Effects::PURE, (op, a, b), slow)?;
            return Ok(m.box_number(result));
        }
    };
    Ok(m.box_double(result))
}

cases! {
    Ints<OP: u8> |self, m| {
        let (a, b) = (m.guard_int(m.operand(0))?, m.guard_int(m.operand(1))?);
        if OP >= AND {
            return Ok(bitwise(m, OP, a, b));
        }
        let result = exact(m, OP, a, b)?;
        Ok(m.box_int(result))
    }

    Wholes<OP: u8> |self, m| {
        let (a, b) = (m.guard_int53(m.operand(0))?, m.guard_int53(m.operand(1))?);
        let result = match OP {
            AND.. => {
                let (a, b) = (m.wrap(a), m.wrap(b));
                return Ok(bitwise(m, OP, a, b));
            }
            ADD => m.add(a, b),
            SUB => m.sub(a, b),
            _ => exact(m, OP, a, b)?,
        };
        if OP <= MUL {
            let shifted = m.add(result, MAX_INT53);
            let fits = m.le_unsigned(shifted, 2 * MAX_INT53);
            m.guard(fits, "beyond 2^53")?;
        }
        Ok(m.box_int53(result))
    }

    /// `x ** 2`, with `x` at operand `FIRST`.
    Square<FIRST: usize> |self, m| {
        m.guard_eq(m.operand(FIRST + 1), Value::int(2), "another exponent")?;
        let x = m.guard_number(m.operand(FIRST))?;
        let square = m.mul(x, x);
        Ok(m.box_number(square))
    }

    Power<FIRST: usize> |self, m| {
        let (a, b) = (m.guard_number(m.operand(FIRST))?, m.guard_number(m.operand(FIRST + 1))?);
        on_doubles(m, POW, a, b)
    }

    BigInts<OP: u8> |self, m| {
        m.guard_type::<BigInt>(m.operand(0))?;
        m.guard_type::<BigInt>(m.operand(1))?;
        m.builtin("bigint", Effects::PURE.allocating().throwing(), (m.operand(0), m.operand(1)), |thread, (a, b)| {
            let (a, b) = a.cast::<BigInt>().zip(b.cast::<BigInt>()).expect("the types were guarded");
            numeric::on_bigints(Cx::of(thread), OP, &a.0, &b.0)
        })
    }

    /// `%` with a dividend of either sign.
    SignedRemainder |self, m| {
        let (a, b) = (m.guard_int53(m.operand(0))?, m.guard_int53(m.operand(1))?);
        let is_nonzero = m.ne(b, 0);
        m.guard(is_nonzero, "a zero divisor")?;
        let rest = m.remainder(a, b)?;
        let (is_nonzero, is_unsigned) = (m.ne(rest, 0), m.ge(a, 0));
        let is_exact = m.or(is_nonzero, is_unsigned);
        m.guard(is_exact, "negative zero")?;
        Ok(m.box_int53(rest))
    }

    Numbers<OP: u8> |self, m| {
        if OP >= AND {
            let (a, b) = (truncate(m, m.operand(0))?, truncate(m, m.operand(1))?);
            return Ok(bitwise(m, OP, a, b));
        }
        let (a, b) = (m.guard_number(m.operand(0))?, m.guard_number(m.operand(1))?);
        on_doubles(m, OP, a, b)
    }

    /// Numbers, booleans, null and undefined.
    Plain<OP: u8> |self, m| {
        let (a, b) = (guard_plain(m, m.operand(0))?, guard_plain(m, m.operand(1))?);
        if OP >= AND {
            let (a, b) = (m.box_double(a), m.box_double(b));
            let (a, b) = (truncate(m, a)?, truncate(m, b)?);
            return Ok(bitwise(m, OP, a, b));
        }
        let result = on_doubles(m, OP, a, b)?;
        let result = m.guard_number(result)?;
        Ok(m.box_number(result))
    }

    Strings |self, m| {
        let (a, b) = (m.operand(0), m.operand(1));
        m.guard_string(a)?;
        m.guard_string(b)?;
        let (left, right) = (m.string_length(a), m.string_length(b));
        let length = m.add(left, right);
        let fits = m.le(length, Str::MAX_LENGTH as i32);
        m.guard(fits, "too long")?;
        m.builtin("concatenate", Effects::PURE, (a, b), |thread, (a, b)| {
            let halves = a.as_string().zip(b.as_string());
            Ok(halves.and_then(|(a, b)| Str::concat(thread.heap(), a, b)).map_or(a, Value::from))
        })
    }

    /// A string, at operand `SIDE`, and something that is not on the heap.
    StringAndPlain<SIDE: usize> |self, m| {
        m.guard_string(m.operand(SIDE))?;
        let is_cell = m.is_cell(m.operand(1 - SIDE));
        m.guard_not(is_cell, "not a plain value")?;
        m.builtin("concatenate", Effects::PURE.allocating().throwing(), (m.operand(0), m.operand(1)), |thread, (a, b)| {
            let cx = Cx::of(thread);
            Ok(Value::from(cx.concat(a.to_str(cx)?, b.to_str(cx)?)?))
        })
    }
}

/// Attaches a case in place of the narrower ones that it covers, unless those may not be alone.
fn widen(site: &mut Attach, case: impl Case) {
    if site.cases() == 1 && site.misses() <= 2 { site.replace(case) } else { site.add(case) }
}

pub(crate) struct Arithmetic<const OP: u8>;

impl<const OP: u8> Op for Arithmetic<OP> {
    const NAME: &'static str =
        ["+", "-", "*", "/", "%", "**", "&", "|", "^", "<<", ">>", ">>>"][OP as usize];
    const LIMIT: usize = 8;

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        let (a, b) = (operands[0], operands[1]);
        let (Some(x), Some(y)) = (a.as_number(), b.as_number()) else {
            return match (a.is::<Str>(), b.is::<Str>()) {
                _ if !a.is_cell() && !b.is_cell() => site.add(Plain::<OP>),
                _ if a.is::<BigInt>() && b.is::<BigInt>() => site.add(BigInts::<OP>),
                (true, true) if OP == ADD => site.add(Strings),
                (true, false) if OP == ADD && !b.is_cell() => site.add(StringAndPlain::<0>),
                (false, true) if OP == ADD && !a.is_cell() => site.add(StringAndPlain::<1>),
                _ => {}
            };
        };
        let result = Value::number(numeric::on_numbers(OP, x, y));
        let wholes =
            as_int53(a).zip(as_int53(b)).filter(|_| OP != POW && as_int53(result).is_some());
        let is_exact = wholes.is_some_and(|(p, q)| match OP {
            ADD => (p + q).abs() <= MAX_INT53,
            SUB => (p - q).abs() <= MAX_INT53,
            MUL => {
                p.checked_mul(q).is_some_and(|product| product.unsigned_abs() <= MAX_INT53 as u64)
            }
            DIV => q > 0 && p % q == 0,
            REM => q > 0 && p >= 0,
            _ => true,
        });
        let are_ints = a.as_int().is_some()
            && b.as_int().is_some()
            && (OP >= AND || result.as_int().is_some());
        // A small whole number in the double form comes from floating-point code.
        let is_float =
            [a, b].iter().any(|value| value.as_double().is_some_and(|x| x.abs() < 2_147_483_648.0));
        if OP == POW && b == Value::int(2) && site.misses() == 0 {
            site.add(Square::<0>);
        } else if is_exact && are_ints {
            site.add(Ints::<OP>);
        } else if is_exact && (!is_float || OP >= REM) {
            widen(site, Wholes::<OP>);
        } else if OP == REM && wholes.is_some() {
            widen(site, SignedRemainder);
        } else if OP == REM {
            site.add(Numbers::<OP>);
        } else {
            widen(site, Numbers::<OP>);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        numeric::binary(cx, OP, operands[0], operands[1])
    }
}

/// `+x`.
pub(crate) const PLUS: u8 = 0;
/// ToNumeric: the old value of `x++`.
pub(crate) const NUMERIC: u8 = 1;
pub(crate) const NEGATE: u8 = 2;
pub(crate) const INCREMENT: u8 = 3;
pub(crate) const DECREMENT: u8 = 4;
pub(crate) const COMPLEMENT: u8 = 5;

cases! {
    UnaryInt<OP: u8> |self, m| {
        let n = m.guard_int(m.operand(0))?;
        let result = match OP {
            NEGATE => {
                let zero = m.constant(0);
                let is_nonzero = m.ne(n, zero);
                m.guard(is_nonzero, "negative zero")?;
                m.checked_sub(zero, n)?
            }
            INCREMENT => m.checked_add(n, 1)?,
            DECREMENT => m.checked_sub(n, 1)?,
            COMPLEMENT => m.xor(n, -1),
            _ => n,
        };
        Ok(m.box_int(result))
    }

    UnaryNumber<OP: u8> |self, m| {
        let x = m.guard_number(m.operand(0))?;
        let result = match OP {
            NEGATE => m.negate(x),
            INCREMENT => m.add(x, 1.0),
            DECREMENT => m.sub(x, 1.0),
            COMPLEMENT => {
                let n = truncate(m, m.operand(0))?;
                let result = m.xor(n, -1);
                return Ok(m.box_int(result));
            }
            _ => return Ok(m.operand(0)),
        };
        Ok(m.box_double(result))
    }

    /// `+x` of a string.
    Parsed |self, m| {
        m.guard_string(m.operand(0))?;
        m.builtin("ToNumber", Effects::PURE, (m.operand(0),), |thread, (text,)| Ok(Value::from(text.to_number(Cx::of(thread))?)))
    }

    /// `+x` of a boolean.
    Bit |self, m| {
        let (is_true, is_false) = (m.eq(m.operand(0), Value::TRUE), m.eq(m.operand(0), Value::FALSE));
        let is_boolean = m.or(is_true, is_false);
        m.guard(is_boolean, "not a boolean")?;
        let bit: Reg<i32> = m.select(is_true, 1, 0);
        Ok(m.box_int(bit))
    }
}

pub(crate) struct Unary<const OP: u8>;

impl<const OP: u8> Op for Unary<OP> {
    const NAME: &'static str = ["unary +", "ToNumeric", "unary -", "++", "--", "~"][OP as usize];

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        let at_edge = |n: i32| {
            matches!(
                (OP, n),
                (NEGATE, 0 | i32::MIN) | (INCREMENT, i32::MAX) | (DECREMENT, i32::MIN)
            )
        };
        match operands[0].as_int() {
            Some(n) if !at_edge(n) => site.add(UnaryInt::<OP>),
            // Negating a zero must not turn a site's other integers into doubles.
            Some(0) => {
                site.replace(UnaryInt::<OP>);
                site.add(UnaryNumber::<OP>);
            }
            _ if operands[0].is_number() => site.replace(UnaryNumber::<OP>),
            _ if OP == PLUS && operands[0].is::<Str>() => site.add(Parsed),
            _ if OP == PLUS && [Value::TRUE, Value::FALSE].contains(&operands[0]) => site.add(Bit),
            _ => {}
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        let operand = if OP == PLUS {
            Numeric::Number(operands[0].to_number(cx)?)
        } else {
            operands[0].to_numeric(cx)?
        };
        Ok(match (operand, OP) {
            (Numeric::Number(x), NEGATE) => (-x).into(),
            (Numeric::Number(x), INCREMENT) => (x + 1.0).into(),
            (Numeric::Number(x), DECREMENT) => (x - 1.0).into(),
            (Numeric::Number(x), COMPLEMENT) => (!wrap_to_int32(x)).into(),
            (Numeric::Number(x), _) => x.into(),
            (Numeric::BigInt(n), NEGATE) => BigInt::value(cx, -&n.0),
            (Numeric::BigInt(n), INCREMENT) => BigInt::value(cx, &n.0 + 1),
            (Numeric::BigInt(n), DECREMENT) => BigInt::value(cx, &n.0 - 1),
            (Numeric::BigInt(n), COMPLEMENT) => BigInt::value(cx, !&n.0),
            (Numeric::BigInt(n), _) => n.into(),
        })
    }
}

cases! {
    AlreadyString |self, m| {
        m.guard_string(m.operand(0))?;
        Ok(m.operand(0))
    }

    PlainToString |self, m| {
        let is_cell = m.is_cell(m.operand(0));
        m.guard_not(is_cell, "not a plain value")?;
        m.builtin("ToString", Effects::PURE, (m.operand(0),), |thread, (value,)| {
            Ok(Value::from(value.to_str(Cx::of(thread))?))
        })
    }
}

/// A substitution in a template.
pub(crate) struct ToText;

impl Op for ToText {
    const NAME: &'static str = "ToString";

    fn specialise(&self, _: Cx, site: &mut Attach, operands: &[Value]) {
        if operands[0].is::<Str>() {
            site.add(AlreadyString);
        } else if !operands[0].is_cell() {
            site.add(PlainToString);
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        Ok(operands[0].to_str(cx)?.into())
    }
}
