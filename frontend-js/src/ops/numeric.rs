//! The full meaning of the arithmetic and bitwise operators.

use crate::objects::convert::wrap_to_int32;
use crate::prelude::*;
use num_traits::{Signed, ToPrimitive, Zero};

pub(crate) const ADD: u8 = 0;
pub(crate) const SUB: u8 = 1;
pub(crate) const MUL: u8 = 2;
pub(crate) const DIV: u8 = 3;
pub(crate) const REM: u8 = 4;
pub(crate) const POW: u8 = 5;
pub(crate) const AND: u8 = 6;
pub(crate) const OR: u8 = 7;
pub(crate) const XOR: u8 = 8;
pub(crate) const SHL: u8 = 9;
pub(crate) const SHR: u8 = 10;
pub(crate) const USHR: u8 = 11;

pub(crate) fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if exponent.is_nan() || (base.abs() == 1.0 && exponent.is_infinite()) {
        f64::NAN
    } else {
        base.powf(exponent)
    }
}

pub(crate) fn remainder(a: f64, b: f64) -> f64 {
    let (x, y) = (a as i64, b as i64);
    if x > 0 && y > 0 && x < i64::MAX && y < i64::MAX && x as f64 == a && y as f64 == b {
        (x % y) as f64
    } else {
        a % b
    }
}

pub(crate) fn on_numbers(op: u8, a: f64, b: f64) -> f64 {
    let (x, y) = if op >= AND { (wrap_to_int32(a), wrap_to_int32(b)) } else { (0, 0) };
    match op {
        ADD => a + b,
        SUB => a - b,
        MUL => a * b,
        DIV => a / b,
        REM => remainder(a, b),
        POW => power(a, b),
        AND => (x & y).into(),
        OR => (x | y).into(),
        XOR => (x ^ y).into(),
        SHL => x.wrapping_shl(y as u32).into(),
        SHR => x.wrapping_shr(y as u32).into(),
        _ => (x as u32).wrapping_shr(y as u32).into(),
    }
}

pub(crate) fn on_bigints(cx: Cx, op: u8, a: &num_bigint::BigInt, b: &num_bigint::BigInt) -> Res {
    let count = b.magnitude().to_u64().unwrap_or(u64::MAX);
    let shifts_left = (op == SHL) != b.is_negative();
    let bits = match op {
        MUL => a.bits() + b.bits(),
        POW => match a.magnitude().to_f64().filter(|it| it.is_finite()) {
            Some(base) => (base.log2() * count as f64) as u64,
            None => (a.bits() - 1).saturating_mul(count),
        },
        SHL | SHR if shifts_left && !a.is_zero() => a.bits().saturating_add(count),
        _ => 0,
    };
    if bits <= BigInt::MAX_BITS {
        checkpoint_for((bits.max(a.bits()).max(b.bits()) / 8) as usize);
    }
    let result = match op {
        DIV | REM if b.is_zero() => return cx.range_error("Division by zero"),
        POW if b.is_negative() => return cx.range_error("Exponent must be non-negative"),
        _ if bits > BigInt::MAX_BITS => return cx.range_error("Maximum BigInt size exceeded"),
        ADD => a + b,
        SUB => a - b,
        MUL => bignum::multiply(a, b),
        DIV => bignum::divide(a, b),
        REM => bignum::remainder(a, b),
        POW => bignum::power(a, b.magnitude()),
        AND => a & b,
        OR => a | b,
        XOR => a ^ b,
        SHL | SHR if shifts_left => a << count.min(BigInt::MAX_BITS),
        SHL | SHR => a >> count.min(a.bits() + 1),
        _ => return cx.type_error("BigInts have no unsigned right shift, use >> instead"),
    };
    Ok(BigInt::value(cx, result))
}

pub(crate) fn binary(cx: Cx, op: u8, mut a: Value, mut b: Value) -> Res {
    if op == ADD {
        (a, b) = (a.to_primitive(cx, Hint::Default)?, b.to_primitive(cx, Hint::Default)?);
        if a.is::<Str>() || b.is::<Str>() {
            return Ok(cx.concat(a.to_str(cx)?, b.to_str(cx)?)?.into());
        }
    }
    match (a.to_numeric(cx)?, b.to_numeric(cx)?) {
        (Numeric::Number(a), Numeric::Number(b)) => Ok(on_numbers(op, a, b).into()),
        (Numeric::BigInt(a), Numeric::BigInt(b)) => on_bigints(cx, op, &a.0, &b.0),
        _ => cx.type_error("Cannot mix BigInt and other types, use explicit conversions"),
    }
}
