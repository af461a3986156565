//! The methods of strings that a call site does in line, or with nothing to convert.

use super::Pure;
use crate::objects::text::{find, occurs_at};
use crate::ops::call::For;
use crate::ops::element::Characters;
use crate::ops::{Attach, Case, Effects, Machine, Memory, Reg, Step, Val, cases};
use crate::prelude::*;

const SEARCHES: [&str; 4] = ["indexOf", "includes", "startsWith", "endsWith"];

#[inline(always)]
fn unit_at<M: Machine>(
    m: &mut M,
    inside: impl FnOnce(&mut M, Reg<i32>) -> Step<Val>,
    outside: Option<Value>,
) -> Step<Val> {
    let string = m.operand(1);
    m.guard_string(string)?;
    let (index, length) = (m.guard_int(m.operand(2))?, m.string_length(string));
    let is_inside = m.lt_unsigned(index, length);
    let read = |m: &mut M| {
        let unit = m.code_unit(string, index)?;
        inside(m, unit)
    };
    match outside {
        Some(outside) => m.if_else(is_inside, read, |m| Ok(m.value(outside))),
        None => m.guard(is_inside, "out of bounds").and_then(|()| read(m)),
    }
}

cases! {
    CodeAt<LENIENT: bool> |self, m| {
        unit_at(m, |m, unit| Ok(m.box_int(unit)), LENIENT.then_some(Value::double(f64::NAN)))
    }

    /// `codePointAt`, where no pair starts.
    PointAt |self, m| {
        let point = |m: &mut M, unit| {
            let kind = m.and(unit, 0xFC00);
            let starts_pair = m.eq(kind, 0xD800);
            m.guard_not(starts_pair, "a surrogate")?;
            Ok(m.box_int(unit))
        };
        unit_at(m, point, None)
    }

    /// `slice` or `substring` from a place, or between two, that are in order and in bounds.
    Between |self, m| {
        let string = m.operand(1);
        m.guard_string(string)?;
        let (start, length) = (m.guard_int(m.operand(2))?, m.string_length(string));
        let end = if m.operand_count() > 3 { m.guard_int(m.operand(3))? } else { length };
        let (is_reversed, is_outside) = (m.lt_unsigned(end, start), m.lt_unsigned(length, end));
        let is_unusual = m.or(is_reversed, is_outside);
        m.guard_not(is_unusual, "out of bounds")?;
        m.builtin("substring", Effects::PURE, (string, start, end), |thread, (string, start, end)| {
            let part = |it: Gc<Str>| it.substring(thread.heap(), start as usize..end as usize).into();
            Ok(string.as_string().map_or(string, part))
        })
    }

    /// One of [`SEARCHES`], for a string and from no particular place.
    Search(usize) |self, m| {
        let operands = (m.operand(1), m.operand(2));
        m.guard_string(operands.0)?;
        m.guard_string(operands.1)?;
        fn with_units<R>((whole, part): (Value, Value), search: impl Fn(Units, Units) -> R) -> Res<R> {
            let [whole, part] = [whole, part].map(|it| it.as_string().expect("it was guarded"));
            Ok(search(whole.units(), part.units()))
        }
        if self.0 < 2 {
            let position = |whole: Units, part: Units| find(whole, part, 0).map_or(-1, |it| it as i32);
            let at = m.builtin("find", Effects::PURE, operands, move |_, it| with_units(it, position))?;
            if self.0 == 0 {
                return Ok(m.box_int(at));
            }
            let is_found = m.ge(at, 0);
            return Ok(m.box_bool(is_found));
        }
        let at_end = self.0 == 3;
        let occurs = move |whole: Units, part: Units| {
            occurs_at(whole, part, if at_end { whole.len().saturating_sub(part.len()) } else { 0 })
        };
        let is_there = m.builtin("occurs", Effects::PURE, operands, move |_, it| with_units(it, occurs))?;
        Ok(m.box_bool(is_there))
    }

    FromCode(Characters) |self, m| {
        let unit = m.guard_int(m.operand(2))?;
        self.0.get(m, unit)
    }

    CharAt(Value, Characters) |self, m| {
        unit_at(m, |m, unit| self.1.get(m, unit), Some(self.0))
    }
}

pub(super) fn specialise(
    cx: Cx,
    site: &mut Attach,
    name: &str,
    operands: &[Value],
    body: NativeFn,
) -> Option<()> {
    let (callee, text) = (operands[0], operands[1].as_string()?);
    match (name, operands.get(2).and_then(|index| index.as_int())) {
        ("charCodeAt", Some(index)) if (index as usize) < text.len() => {
            site.add(For(callee, CodeAt::<false>))
        }
        ("charCodeAt", Some(_)) => site.add(For(callee, CodeAt::<true>)),
        ("codePointAt", Some(index))
            if text.units().get(index as usize).is_some_and(|it| it & 0xFC00 != 0xD800) =>
        {
            site.add(For(callee, PointAt))
        }
        ("charAt", Some(_)) => {
            site.add(For(callee, CharAt(names::EMPTY.value(cx), Characters::of(cx))))
        }
        ("slice" | "substring", Some(start @ 0..))
            if let [_, _, _, end] = operands
                && end.as_int().is_some_and(|end| (start..=text.len() as i32).contains(&end)) =>
        {
            site.add(For(callee, Between))
        }
        ("slice" | "substring", Some(start @ 0..))
            if operands.len() == 3 && start as usize <= text.len() =>
        {
            site.add(For(callee, Between))
        }
        (_, None)
            if let [_, _, part] = operands
                && part.is::<Str>()
                && let Some(search) = SEARCHES.iter().position(|&it| it == name) =>
        {
            site.add(For(callee, Search(search)))
        }
        (
            "slice" | "substring" | "substr" | "indexOf" | "startsWith" | "endsWith" | "includes"
            | "codePointAt" | "at",
            _,
        ) => {
            let sort = |value: &Value| {
                (value.is::<Str>() || value.is_number()).then(|| Some(value.is::<Str>()))
            };
            let strings = operands[1..].iter().map(sort).collect::<Option<_>>()?;
            site.add(For(callee, Pure { body, strings, effects: Effects::PURE }));
        }
        _ => return None,
    }
    Some(())
}
