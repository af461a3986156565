//! The methods that make a new array from an old one.

use super::mutate::check_length;
use super::{
    ArrayLike, SHORT, create_like, create_with, define_element, dense, has_own_species, readable,
    this, unusual_species,
};
use crate::builtins::support::{index_from_either_end, relative_index, relative_range};
use crate::objects::array::{element, plain_element, present_element};
use crate::objects::proxy::is_array;
use crate::prelude::*;

/// Copies the elements in `range` to `target` from `start` on, and skips holes.
fn copy_present(cx: Cx, source: Obj, range: Range<u64>, target: Obj, start: u64) -> Res<()> {
    let (first, end) = (range.start as usize, range.end as usize);
    if source.readable_length(cx).is_some_and(|length| end <= length)
        && target.dense_length(cx) == Some(start as usize)
        && source != target
        // Holes at the end must not count towards the length.
        && source.element(end.wrapping_sub(1)).is_some()
    {
        target.resize_dense(cx, start as usize + (end - first))?;
        target.elements().copy_from(start as usize, &source.elements()[first..end]);
        return Ok(());
    }
    range.zip(start..).try_for_each(|(from, to)| {
        present_element(cx, source, from)?.map_or(Ok(()), |it| define_element(cx, target, to, it))
    })
}

/// A new array of the same species, with the elements in `range`.
pub(super) fn copy_out(cx: Cx, (array, length): ArrayLike, range: Range<u64>) -> Res<Obj> {
    let (species, count) = (unusual_species(cx, array)?, range.end - range.start);
    if species.is_none() && readable(cx, (array, length)).is_some() {
        cx.make_room(count as usize * size_of::<Value>())?;
        return Ok(array_of_slots(cx, &array.elements()[range.start as usize..range.end as usize]));
    }
    let copy = create_with(cx, species, count)?;
    copy_present(cx, array, range, copy, 0)?;
    if dense(cx, (copy, count)).is_none() {
        copy.set(cx, &names::LENGTH, count)?;
    }
    Ok(copy)
}

#[inline]
fn array_of_slots(cx: Cx, slots: &[Slot]) -> Obj {
    let copy =
        if slots.is_empty() { Buffer::empty() } else { Buffer::from_slots(cx.heap(), slots) };
    cx.array_over(copy, slots.len() as u32)
}

/// `slice` of a plain array or of `arguments`, if the result is short.
#[inline]
pub(crate) fn short_slice(cx: Cx, [source, start, end]: [Value; 3]) -> Option<Value> {
    let source = source.as_object()?;
    let length = match source.kind() {
        Kind::Array => source.readable_length(cx).filter(|_| has_own_species(cx, source))?,
        Kind::Arguments | Kind::MappedArguments => {
            let own = source.shape().lookup(names::LENGTH.value(cx))?;
            usize::try_from(source.slot(own.slot).get().as_int()?).ok()?
        }
        _ => return None,
    };
    let place = |given: Value, default: usize| match given.as_int() {
        Some(back @ ..0) => Some(length.saturating_sub(back.unsigned_abs() as usize)),
        Some(index) => Some(length.min(index as usize)),
        None => given.is_undefined().then_some(default),
    };
    let start = place(start, 0)?;
    let range = Some(start..place(end, length)?.max(start)).filter(|it| it.len() <= SHORT)?;
    let copy = array_of_slots(cx, source.elements().get(range.clone())?);
    if source.kind() != Kind::Array {
        for (slot, index) in copy.elements().iter().zip(range) {
            slot.set(plain_element(source, index as u64)?);
        }
    }
    Some(copy.into())
}

pub(super) fn slice(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    Ok(copy_out(cx, (array, length), relative_range(cx, args.at(0), args.at(1), length)?)?.into())
}

pub(super) fn concat(cx: Cx, args: &Args) -> Res {
    let array = args.this.to_object(cx)?;
    let (result, mut end) = (create_like(cx, array, 0)?, 0);
    let likely = |it: &Value| it.as_object().and_then(|it| it.readable_length(cx)).unwrap_or(1);
    if let room @ 1..=SHORT = likely(&args.this) + args.values.iter().map(likely).sum::<usize>()
        && result.dense_length(cx).is_some()
        && result.elements().is_empty()
    {
        result.reserve(cx.heap(), room);
    }
    for &item in std::iter::once(&array.value()).chain(args.values) {
        let spreads = match item.as_object().map(|it| it.get(cx, &symbols::IS_CONCAT_SPREADABLE)) {
            None | Some(Ok(Value::UNDEFINED)) => is_array(cx, item)?,
            Some(spreads) => spreads?.to_boolean(),
        };
        let source = spreads.then(|| item.to_object(cx)).transpose()?;
        let count = source.map_or(Ok(1), |source| source.length(cx))?;
        check_length(cx, end + count)?;
        match source {
            Some(source) => copy_present(cx, source, 0..count, result, end)?,
            None => define_element(cx, result, end, item)?,
        }
        end += count;
    }
    if dense(cx, (result, end)).is_none() {
        result.set(cx, &names::LENGTH, end)?;
    }
    Ok(result.into())
}

pub(super) fn flat(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    let depth = if args.at(0).is_undefined() { 1.0 } else { args.at(0).to_integer(cx)? };
    let result = create_like(cx, array, 0)?;
    flatten(cx, result, 0, (array, length), depth)?;
    Ok(result.into())
}

/// FlattenIntoArray.
fn flatten(cx: Cx, target: Obj, mut end: u64, (source, length): ArrayLike, depth: f64) -> Res<u64> {
    cx.safepoint()?;
    for index in 0..length {
        if let Some(item) = present_element(cx, source, index)? {
            end = append_flat(cx, target, end, item, depth)?;
        }
    }
    Ok(end)
}

pub(super) fn append_flat(cx: Cx, target: Obj, end: u64, item: Value, depth: f64) -> Res<u64> {
    if depth > 0.0 && is_array(cx, item)? {
        let inner = item.to_object(cx)?;
        return flatten(cx, target, end, (inner, inner.length(cx)?), depth - 1.0);
    }
    define_element(cx, target, end, item)?;
    Ok(end + 1)
}

/// A new plain array without holes.
pub(super) fn tabulate(cx: Cx, length: u64, item: impl Fn(u64) -> Res) -> Res {
    let array = cx.array_of_length(length, None)?;
    (0..length).try_for_each(|index| define_element(cx, array, index, item(index)?))?;
    Ok(array.into())
}

pub(super) fn to_reversed(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    tabulate(cx, length, |index| element(cx, array, length - 1 - index))
}

/// The elements that `splice` removes.
pub(super) fn splice_range(cx: Cx, args: &Args, length: u64) -> Res<Range<u64>> {
    let start = relative_index(cx, args.at(0), length, 0)?;
    let count = match args.values {
        [] => 0,
        [_] => length - start,
        [_, count, ..] => (count.to_integer(cx)? as u64).min(length - start),
    };
    check_length(cx, length - count + args.from(2).len() as u64)?;
    Ok(start..start + count)
}

pub(super) fn to_spliced(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    let (removed, items) = (splice_range(cx, args, length)?, args.from(2));
    let tail = removed.start + items.len() as u64;
    tabulate(cx, tail + (length - removed.end), |index| match index {
        _ if index < removed.start => element(cx, array, index),
        _ if index < tail => Ok(items[(index - removed.start) as usize]),
        _ => element(cx, array, index - tail + removed.end),
    })
}

pub(super) fn with(cx: Cx, args: &Args) -> Res {
    let ((array, length), index) = (this(cx, args)?, args.at(0).to_integer(cx)?);
    let Some(changed) = index_from_either_end(index, length) else {
        return cx.range_error(format!("Invalid index : {index}"));
    };
    tabulate(cx, length, |at| if at == changed { Ok(args.at(1)) } else { element(cx, array, at) })
}
