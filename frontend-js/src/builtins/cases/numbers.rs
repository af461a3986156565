//! Calls that test or pass on a number, such as `isNaN(x)` and `Number(x)`, as primitives.

use crate::builtins::math::MATH;
use crate::builtins::number::NUMBER;
use crate::objects::function::is_original;
use crate::ops::call::For;
use crate::ops::{Attach, Case, Machine, Step, Val, cases};
use crate::prelude::*;

cases! {
    IsNan |self, m| {
        let x = m.guard_number(m.operand(2))?;
        let is_nan = m.ne(x, x);
        Ok(m.box_bool(is_nan))
    }

    IsFinite |self, m| {
        let x = m.guard_number(m.operand(2))?;
        let magnitude = m.abs(x);
        let is_finite = m.le(magnitude, f64::MAX);
        Ok(m.box_bool(is_finite))
    }

    IsWhole<SAFE: bool> |self, m| {
        let x = m.guard_number(m.operand(2))?;
        let (magnitude, whole) = (m.abs(x), m.trunc(x));
        let most = if SAFE { (crate::ops::MAX_INT53 - 1) as f64 } else { f64::MAX };
        let (is_small, is_whole) = (m.le(magnitude, most), m.eq(whole, x));
        let both = m.and(is_small, is_whole);
        Ok(m.box_bool(both))
    }

    AlreadyNumber |self, m| {
        m.guard_number(m.operand(2))?;
        Ok(m.operand(2))
    }

    Sign |self, m| {
        let x = m.guard_number(m.operand(2))?;
        let (is_positive, is_negative) = (m.gt(x, 0.0), m.lt(x, 0.0));
        let (one, minus_one) = (m.constant(1.0), m.constant(-1.0));
        let sign = m.select(is_negative, minus_one, x);
        let sign = m.select(is_positive, one, sign);
        Ok(m.box_number(sign))
    }
}

/// Attaches a case if the callee is one of these, and its one argument is a number.
pub(super) fn specialise(cx: Cx, site: &mut Attach, operands: &[Value]) -> Option<()> {
    let &[callee, _, argument] = operands else { return None };
    argument.as_number()?;
    let member = callee.data::<Native>()?.member.get();
    let is_of_number = |name| is_original(cx, callee, &NUMBER, name);
    let is_either = |name| is_of_number(name) || member == Some((cx.global(), name));
    if NUMBER.peek(cx).map(Value::from) == Some(callee) {
        site.add(For(callee, AlreadyNumber));
    } else if is_either("isNaN") {
        site.add(For(callee, IsNan));
    } else if is_either("isFinite") {
        site.add(For(callee, IsFinite));
    } else if is_of_number("isInteger") {
        site.add(For(callee, IsWhole::<false>));
    } else if is_of_number("isSafeInteger") {
        site.add(For(callee, IsWhole::<true>));
    } else if is_original(cx, callee, &MATH, "sign") {
        site.add(For(callee, Sign));
    } else {
        return None;
    }
    Some(())
}
