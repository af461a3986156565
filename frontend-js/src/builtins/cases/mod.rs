//! Built-in functions that a call site turns into primitives.

mod numbers;
mod objects;
mod quick;
mod strings;

use super::array::ARRAY_PROTOTYPE;
use super::binary::specialise_view;
use super::collections::specialise_keyed;
use super::function::FUNCTION_PROTOTYPE;
use super::math::{MATH, exp};
use super::object::OBJECT;
use super::string::STRING_PROTOTYPE;
use crate::objects::foreign::is_foreign;
use crate::ops::arithmetic::{Power, Square, truncate};
use crate::ops::call::{For, call_native, specialise_borrowed};
use crate::ops::element::{Characters, store_growing};
use crate::ops::memory::RANDOM;
use crate::ops::property::{dense_shape, plain_chain_of};
use crate::ops::{Attach, Case, Effects, Machine, Memory, Objects, Reg, Step, Val, cases};
use crate::prelude::*;
use perigord_engine::{Region, Unary, Width};

const FLOOR: u8 = 0;
const CEIL: u8 = 1;
const TRUNC: u8 = 2;
const ROUND: u8 = 3;
const ABS: u8 = 4;
const SQRT: u8 = 5;
const FROUND: u8 = 6;

#[inline(always)]
fn apply<M: Machine>(m: &mut M, function: u8) -> Step<Reg<f64>> {
    let x = m.guard_number(m.operand(2))?;
    Ok(match function {
        FLOOR => m.floor(x),
        CEIL => m.ceil(x),
        TRUNC => m.trunc(x),
        ROUND => {
            let up = m.ceil(x);
            let (half_below, down) = (m.sub(up, 0.5), m.sub(up, 1.0));
            let is_nearer_below = m.gt(half_below, x);
            m.select(is_nearer_below, down, up)
        }
        ABS => m.abs(x),
        SQRT => m.sqrt(x),
        _ => {
            let single = m.to_f32(x);
            m.to_f64(single)
        }
    })
}

cases! {
    OnDouble<F: u8> |self, m| {
        let result = apply(m, F)?;
        Ok(if F <= ROUND { m.box_number(result) } else { m.box_double(result) })
    }

    /// Rounding whose result has always been a small integer.
    ToInt<F: u8> |self, m| {
        let result = apply(m, F)?;
        let boxed = m.box_number(result);
        let whole = m.guard_int(boxed)?;
        Ok(m.box_int(whole))
    }

    IntAbs |self, m| {
        let (n, zero) = (m.guard_int(m.operand(2))?, m.constant(0));
        let negated = m.checked_sub(zero, n)?;
        let magnitude = m.max(n, negated);
        Ok(m.box_int(magnitude))
    }

    IntExtreme<MAX: bool> |self, m| {
        let mut extreme = m.guard_int(m.operand(2))?;
        for index in 3..m.operand_count() {
            let next = m.guard_int(m.operand(index))?;
            extreme = if MAX { m.max(extreme, next) } else { m.min(extreme, next) };
        }
        Ok(m.box_int(extreme))
    }

    Extreme<MAX: bool> |self, m| {
        let mut extreme = m.guard_number(m.operand(2))?;
        for index in 3..m.operand_count() {
            let next = m.guard_number(m.operand(index))?;
            extreme = if MAX { m.max(extreme, next) } else { m.min(extreme, next) };
        }
        Ok(m.box_number(extreme))
    }

    /// `FORM` is 0 for 32-bit integers, 1 for whole numbers and 2 for any numbers.
    Multiply<FORM: u8> |self, m| {
        let mut operand = |index: usize| match FORM {
            0 => m.guard_int(m.operand(index)),
            1 => m.guard_int53(m.operand(index)).map(|whole| m.wrap(whole)),
            _ => truncate(m, m.operand(index)),
        };
        let (a, b) = (operand(2)?, operand(3)?);
        let product = m.mul(a, b);
        Ok(m.box_int(product))
    }

    Random |self, m| {
        let fresh = Effects::PURE.writing(RANDOM);
        let number = m.builtin("random", fresh, (), |_, ()| Ok(fastrand::f64()))?;
        Ok(m.box_double(number))
    }

    LeadingZeros |self, m| {
        let n = truncate(m, m.operand(2))?;
        let zeros = m.unary(Unary::LeadingZeros, perigord_engine::Type::I32, n.into()).typed();
        Ok(m.box_int(zeros))
    }

    IsArray |self, m| {
        let is_object = m.is_a::<JsObject>(m.operand(2))?;
        let kind = m.if_else(is_object, |m| Ok(m.kind_bits(m.operand(2), traits::KIND)), |m| {
            let (is_cell, is_string) = (m.is_cell(m.operand(2)), m.is_a::<Str>(m.operand(2))?);
            m.guard_eq(is_cell, is_string, "perhaps another language's array")?;
            Ok(m.constant(0))
        })?;
        let (is_proxy, is_array) = (m.eq(kind, Kind::Proxy as i32), m.eq(kind, Kind::Array as i32));
        m.guard_not(is_proxy, "a proxy")?;
        Ok(m.box_bool(is_array))
    }
}

/// A built-in that runs no script and changes nothing, given operands of the same sorts as these.
struct Pure {
    body: NativeFn,
    /// For each operand from `this` on: whether it is a string, or else a number. `this` may be neither.
    strings: Vec<Option<bool>>,
    effects: Effects,
}

impl Case for Pure {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        for (index, sort) in self.strings.iter().enumerate() {
            match sort {
                Some(true) => m.guard_string(m.operand(index + 1))?,
                Some(false) => drop(m.guard_number(m.operand(index + 1))?),
                None => {}
            }
        }
        let operands = m.operands();
        call_native::<_, false>(m, "pure built-in", self.effects, self.body, &operands)
    }
}

cases! {
    /// A function of one double, such as `Math.sin`.
    Library(fn(f64) -> f64) |self, m| {
        let (x, function) = (m.guard_number(m.operand(2))?, self.0);
        let result = m.builtin("Math", Effects::PURE, (x,), move |_, (x,)| Ok(function(x)))?;
        Ok(m.box_double(result))
    }

    /// `push` or `pop`.
    Stack<PUSH: bool>(Gc<Shape>, Assumption) keeps(0) |self, m| {
        let array = m.operand(1);
        m.guard_shape(array, self.0)?;
        m.assume(&self.1)?;
        let length = m.array_length(array);
        let length = m.guard_int(length)?;
        if PUSH {
            let last = m.operand_count() - 1; let end = m.add(length, last as i32 - 2); store_growing(m, array, end, m.operand(last))?;
for operand in 2..last { let (elements, index) = (m.elements(array), m.add(length, operand as i32 - 2)); m.write_item(Width::Value, Region::ITEMS, elements, index, m.operand(operand).into()); }
let length = m.add(end, 1);
            m.set_array_length(array, length);
            return Ok(m.box_int(length));
        }
        let (last, elements) = (m.sub(length, 1), m.elements(array));
        let capacity = m.capacity(elements);
        let is_inside = m.lt_unsigned(last, capacity);
        m.guard(is_inside, "an empty array")?;
        let (element, hole) = (
            m.read_item(Width::Value, Region::ITEMS, elements, last).typed(),
            m.value(Value::EMPTY),
        );
        let is_hole = m.eq(element, hole);
        m.guard_not(is_hole, "a hole")?;
        m.write_item(Width::Value, Region::ITEMS, elements, last, hole.into());
        m.set_array_length(array, last);
        Ok(element)
    }
}

fn rounding<const F: u8>(site: &mut Attach, callee: Value, x: f64) {
    if site.cases() == 0 && x.abs() < 2e9 && !(x.is_sign_negative() && x > -1.0) {
        site.add(For(callee, ToInt::<F>));
    } else {
        site.add(For(callee, OnDouble::<F>));
    }
}

fn math(site: &mut Attach, name: &str, operands: &[Value], body: NativeFn) -> Option<()> {
    let (callee, arguments) = (operands[0], &operands[2..]);
    if name == "random" {
        site.add(For(callee, Random));
        return Some(());
    }
    let x = arguments
        .first()?
        .as_number()
        .filter(|_| arguments.iter().all(|argument| argument.is_number()))?;
    let are_ints =
        arguments.iter().all(|argument| argument.as_int().is_some_and(|n| n != i32::MIN));
    match (name, arguments.len()) {
        ("floor", 1) => rounding::<FLOOR>(site, callee, x),
        ("ceil", 1) => rounding::<CEIL>(site, callee, x),
        ("trunc", 1) => rounding::<TRUNC>(site, callee, x),
        ("round", 1) => rounding::<ROUND>(site, callee, x),
        ("abs", 1) if are_ints => site.add(For(callee, IntAbs)),
        ("abs", 1) => site.add(For(callee, OnDouble::<ABS>)),
        ("sqrt", 1) => site.add(For(callee, OnDouble::<SQRT>)),
        ("fround", 1) => site.add(For(callee, OnDouble::<FROUND>)),
        ("min", _) if are_ints => site.add(For(callee, IntExtreme::<false>)),
        ("max", _) if are_ints => site.add(For(callee, IntExtreme::<true>)),
        ("min", _) => site.add(For(callee, Extreme::<false>)),
        ("max", _) => site.add(For(callee, Extreme::<true>)),
        ("imul", 2) if are_ints => site.add(For(callee, Multiply::<0>)),
        ("imul", 2) if arguments.iter().all(|&n| crate::ops::as_int53(n).is_some()) => {
            site.add(For(callee, Multiply::<1>))
        }
        ("imul", 2) => site.add(For(callee, Multiply::<2>)),
        ("pow", 2) if arguments[1] == Value::int(2) && site.misses() == 0 => {
            site.add(For(callee, Square::<2>))
        }
        ("pow", 2) => site.add(For(callee, Power::<2>)),
        ("clz32", 1) => site.add(For(callee, LeadingZeros)),
        ("sin", 1) => site.add(For(callee, Library(libm::sin))),
        ("cos", 1) => site.add(For(callee, Library(libm::cos))),
        ("exp", 1) => site.add(For(callee, Library(exp))),
        ("log", 1) => site.add(For(callee, Library(libm::log))),
        _ => {
            let strings = [None].into_iter().chain(arguments.iter().map(|_| Some(false))).collect();
            site.add(For(callee, Pure { body, strings, effects: Effects::PURE }));
        }
    }
    Some(())
}

/// Attaches a case if the callee is a built-in that has one for these operands.
pub(crate) fn specialise(cx: Cx, site: &mut Attach, operands: &[Value]) -> Option<()> {
    if numbers::specialise(cx, site, operands)
        .or_else(|| quick::specialise(cx, site, operands))
        .is_some()
    {
        return Some(());
    }
    let callee = operands[0];
    let native = callee.data::<Native>()?;
    let ((owner, name), Body::Rust(body)) = (native.member.get()?, native.body) else {
        return None;
    };
    let is = |intrinsic: &Intrinsic| intrinsic.peek(cx) == Some(owner);
    let plain = plain_chain_of(cx, operands[1]).clone();
    let array = || {
        dense_shape(operands[1])
            .filter(|shape| Kind::of(shape.kind()) == Kind::Array && plain.holds())
    };
    match (name, operands.len() - 2) {
        _ if is(&MATH) => math(site, name, operands, body)?,
        _ if is(&STRING_PROTOTYPE) => strings::specialise(cx, site, name, operands, body)?,
        ("fromCharCode", 1) if operands[2].as_int().is_some() => {
            site.add(For(callee, strings::FromCode(Characters::of(cx))))
        }
        ("isArray", 1) if site.misses() == 0 && !is_foreign(operands[2]) => {
            site.add(For(callee, IsArray))
        }
        ("push", 1..=8) if is(&ARRAY_PROTOTYPE) && site.misses() < 4 => {
            site.add(For(callee, Stack::<true>(array()?, plain)))
        }
        ("pop", 0)
            if is(&ARRAY_PROTOTYPE)
                && operands[1].as_object()?.internal() != Value::int(0)
                && site.misses() < 4 =>
        {
            site.add(For(callee, Stack::<false>(array()?, plain)));
        }
        ("bind", 1..=8) if is(&FUNCTION_PROTOTYPE) => objects::specialise_bind(cx, site, operands)?,
        ("create", 1) if is(&OBJECT) => objects::specialise_create(cx, site, operands)?,
        ("call", 1..) if is(&FUNCTION_PROTOTYPE) => specialise_borrowed(cx, site, operands)?,
        _ => specialise_keyed(cx, site, (owner, name), operands)
            .or_else(|| specialise_view(cx, site, (owner, name), operands))?,
    }
    Some(())
}
