//! The methods that look for an element. Typed arrays share them.

use super::{ArrayLike, readable};
use crate::builtins::support::{index_from_either_end, relative_index};
use crate::objects::array::{element, present_element};
use crate::prelude::*;

pub(crate) fn at(cx: Cx, args: &Args, (array, length): ArrayLike) -> Res {
    let index = index_from_either_end(args.at(0).to_integer(cx)?, length);
    index.map_or(Ok(Value::UNDEFINED), |index| element(cx, array, index))
}

/// `at`, if a plain array has the element.
#[inline]
pub(crate) fn plainly_at(cx: Cx, array: Value, index: Value) -> Option<Value> {
    let (array, index) = (array.as_object()?, index.as_int()?);
    let length = array.readable_length(cx)?;
    let index =
        if index < 0 { length.checked_sub(index.unsigned_abs() as usize)? } else { index as usize };
    Some(array.element(index).unwrap_or_default())
}

/// A search among fewer elements, for a string shorter than this, needs no checkpoints.
const FEW: usize = 256;

#[inline]
fn position_of_text(slots: &[Slot], text: Gc<Str>) -> Option<usize> {
    let (length, units) = (text.len(), text.units());
    for (at, slot) in slots.iter().enumerate() {
        if let Some(other) = slot.get().as_string()
            && other.len() == length
            && (other == text || other.units() == units)
        {
            return Some(at);
        }
    }
    None
}

/// The first slot whose value is strictly equal to `wanted`.
#[inline]
fn position(slots: &[Slot], wanted: Value) -> Option<usize> {
    let mut values = slots.iter().map(Slot::get);
    match wanted.unpack() {
        Type::Number(x) => {
            // A whole number has two forms, and zero three.
            let (whole, double) = (Value::number(x + 0.0), Value::double(x));
            let other = if x == 0.0 { Value::double(-x) } else { double };
            values
                .position(|it| (it == whole) | (it == double) | (it == other))
                .filter(|_| !x.is_nan())
        }
        Type::String(text) if slots.len() < FEW && text.len() < FEW => {
            position_of_text(slots, text)
        }
        Type::String(text) => {
            paced(values).position(|it| it.as_string().is_some_and(|it| it.equals(&text)))
        }
        Type::BigInt(number) => paced(values).position(|value| {
            if number.0.bits() > 1 << 16 {
                checkpoint();
            }
            value.strict_equals(wanted)
        }),
        _ => {
            // A whole chunk is compared with no branch, and so in vectors.
            let lacks = |chunk: &&[Slot; 8]| {
                !chunk.iter().fold(false, |has, it| has | (it.get() == wanted))
            };
            let start = 8 * slots.as_chunks().0.iter().take_while(lacks).count();
            Some(start + slots[start..].iter().position(|it| it.get() == wanted)?)
        }
    }
}

/// Where a short array, which is operand 0, first has operand 1. Nothing if `indexOf` and `includes` might differ.
#[inline]
pub(crate) fn among_few(cx: Cx, [array, wanted, start]: [Value; 3]) -> Option<Option<usize>> {
    let array = array.as_object()?;
    let length = array.readable_length(cx).filter(|&it| it < FEW && start.is_undefined())?;
    let is_usual = match wanted.unpack() {
        Type::Number(x) => !x.is_nan(),
        Type::String(text) => text.len() < FEW,
        Type::Undefined | Type::BigInt(_) | Type::Foreign => false,
        _ => true,
    };
    is_usual.then(|| position(&array.elements()[..length], wanted))
}

pub(crate) fn includes(cx: Cx, args: &Args, (array, length): ArrayLike) -> Res {
    let wanted = args.at(0);
    let start = if length == 0 { 0 } else { relative_index(cx, args.at(1), length, 0)? };
    let is_like_index_of = !wanted.is_undefined() && wanted.strict_equals(wanted);
    if let Some(slots) = readable(cx, (array, length)).filter(|_| is_like_index_of) {
        return Ok(position(&slots[start as usize..length as usize], wanted).is_some().into());
    }
    for index in start..length {
        if element(cx, array, index)?.same_value_zero(wanted) {
            return Ok(Value::TRUE);
        }
    }
    Ok(Value::FALSE)
}

pub(crate) fn index_of(cx: Cx, args: &Args, (array, length): ArrayLike) -> Res {
    let start = if length == 0 { 0 } else { relative_index(cx, args.at(1), length, 0)? };
    let Some(slots) = readable(cx, (array, length)) else {
        return first_among(cx, array, start..length, args.at(0));
    };
    let found = position(&slots[start as usize..length as usize], args.at(0));
    Ok(found.map_or(Value::int(-1), |offset| (start as usize + offset).into()))
}

pub(crate) fn last_index_of(cx: Cx, args: &Args, (array, length): ArrayLike) -> Res {
    let end =
        match args.values.get(1).filter(|_| length > 0).map(|it| it.to_integer(cx)).transpose()? {
            None => length,
            Some(last) if last < 0.0 => (length as f64 + last + 1.0) as u64,
            Some(last) => ((last + 1.0) as u64).min(length),
        };
    first_among(cx, array, (0..end).rev(), args.at(0))
}

fn first_among(cx: Cx, array: Obj, indices: impl Iterator<Item = u64>, wanted: Value) -> Res {
    for index in indices {
        if present_element(cx, array, index)?.is_some_and(|value| value.strict_equals(wanted)) {
            return Ok(index.into());
        }
    }
    Ok(Value::int(-1))
}
