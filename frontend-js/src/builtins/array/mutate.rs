//! The methods that change an array in place.

use super::copy::{copy_out, splice_range};
use super::{dense, filled, this};
use crate::builtins::support::{MAX_LENGTH, relative_index, relative_range};
use crate::objects::array::{element, present_element};
use crate::prelude::*;

pub(super) fn check_length(cx: Cx, length: u64) -> Res<u64> {
    if length > MAX_LENGTH {
        cx.type_error("Array length would exceed 2^53 - 1")
    } else {
        Ok(length)
    }
}

fn set_or_delete(cx: Cx, array: Obj, index: u64, value: Option<Value>) -> Res<()> {
    match value {
        Some(value) => array.set(cx, index, value),
        None => array.delete_or_throw(cx, index),
    }
}

/// Moves elements and holes, in the order that lets the two ranges overlap.
fn shift_elements(cx: Cx, array: Obj, source: Range<u64>, target: u64, backwards: bool) -> Res<()> {
    let count = source.end - source.start;
    (0..count).try_for_each(|step| {
        let offset = if backwards { count - 1 - step } else { step };
        set_or_delete(
            cx,
            array,
            target + offset,
            present_element(cx, array, source.start + offset)?,
        )
    })
}

/// Puts `items` in place of the elements in `removed`, and gives the new length.
fn replace(cx: Cx, array: Obj, length: u64, removed: Range<u64>, items: &[Value]) -> Res<u64> {
    let tail = removed.start + items.len() as u64;
    let new_length = check_length(cx, tail + (length - removed.end))?;
    array.settle(cx);
    if dense(cx, (array, length)).is_some() {
        if new_length > length {
            array.resize_dense(cx, new_length as usize)?;
        }
        let slots = array.elements();
        if tail != removed.end {
            slots.copy_within(removed.end as usize..length as usize, tail as usize);
        }
        slots[removed.start as usize..].iter().zip(items).for_each(|(slot, &item)| slot.set(item));
        if new_length < length {
            array.resize_dense(cx, new_length as usize)?;
        }
        return Ok(new_length);
    }
    if tail != removed.end {
        shift_elements(cx, array, removed.end..length, tail, tail > removed.end)?;
    }
    for index in (new_length..length).rev() {
        cx.safepoint()?;
        array.delete_or_throw(cx, index)?;
    }
    (removed.start..).zip(items).try_for_each(|(index, &item)| array.set(cx, index, item))?;
    array.set(cx, &names::LENGTH, new_length)?;
    Ok(new_length)
}

pub(super) fn push(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    if dense(cx, (array, length)).is_some() {
        let end = length as usize + args.values.len();
        array.resize_dense(cx, end)?;
        array.elements()[length as usize..]
            .iter()
            .zip(args.values)
            .for_each(|(slot, &it)| slot.set(it));
        return Ok(end.into());
    } else if let Some(queue) = array.plain_queue(cx) {
        return Ok(queue.add(cx, array, args.values, false).into());
    }
    Ok(replace(cx, array, length, length..length, args.values)?.into())
}

pub(super) fn unshift(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    if let Some(queue) = array.front_queue(cx) {
        return Ok(queue.add(cx, array, args.values, true).into());
    }
    Ok(replace(cx, array, length, 0..0, args.values)?.into())
}

pub(super) fn pop(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    let last = length.saturating_sub(1);
    if let Some(slots) = dense(cx, (array, length)).filter(|_| length > 0) {
        let value = filled(slots[last as usize].get());
        return array.resize_dense(cx, last as usize).map(|()| value);
    } else if let Some(queue) = array.plain_queue(cx) {
        return Ok(filled(queue.remove(cx, array, false)));
    }
    remove(cx, array, length, last)
}

pub(super) fn shift(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    if let Some(queue) = array.front_queue(cx) {
        return Ok(filled(queue.remove(cx, array, true)));
    } else if let Some(slots) = dense(cx, (array, length)).filter(|_| length > 0) {
        let value = filled(slots[0].get());
        slots.copy_within(1..length as usize, 0);
        return array.resize_dense(cx, length as usize - 1).map(|()| value);
    }
    remove(cx, array, length, 0)
}

fn remove(cx: Cx, array: Obj, length: u64, index: u64) -> Res {
    let value = if length == 0 { Value::UNDEFINED } else { element(cx, array, index)? };
    replace(cx, array, length, index..length.min(index + 1), &[])?;
    Ok(value)
}

pub(super) fn splice(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    let range = splice_range(cx, args, length)?;
    let removed = copy_out(cx, (array, length), range.clone())?;
    replace(cx, array, length, range, args.from(2))?;
    Ok(removed.into())
}

pub(super) fn copy_within(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    let target = relative_index(cx, args.at(0), length, 0)?;
    let source = relative_range(cx, args.at(1), args.at(2), length)?;
    let source = source.start..source.end.min(source.start + length - target);
    match dense(cx, (array, length)) {
        Some(slots) => {
            slots.copy_within(source.start as usize..source.end as usize, target as usize)
        }
        None => {
            let backwards = source.start < target && target < source.end;
            shift_elements(cx, array, source, target, backwards)?;
        }
    }
    Ok(array.into())
}

pub(super) fn fill(cx: Cx, args: &Args) -> Res {
    let ((array, length), value) = (this(cx, args)?, args.at(0));
    let mut range = relative_range(cx, args.at(1), args.at(2), length)?;
    match dense(cx, (array, length)) {
        Some(slots) => {
            slots[range.start as usize..range.end as usize].iter().for_each(|slot| slot.set(value));
        }
        None => range.try_for_each(|index| {
            cx.safepoint()?;
            array.set(cx, index, value)
        })?,
    }
    Ok(array.into())
}

pub(super) fn reverse(cx: Cx, args: &Args) -> Res {
    let (array, length) = this(cx, args)?;
    if let Some(slots) = dense(cx, (array, length)) {
        let (lower, upper) = slots[..length as usize].split_at(length as usize / 2);
        lower.iter().zip(upper.iter().rev()).for_each(|(a, b)| a.set(b.replace(a.get())));
        return Ok(array.into());
    }
    for lower in 0..length / 2 {
        let upper = length - 1 - lower;
        let (first, last) =
            (present_element(cx, array, lower)?, present_element(cx, array, upper)?);
        if first.is_some() || last.is_some() {
            set_or_delete(cx, array, lower, last)?;
            set_or_delete(cx, array, upper, first)?;
        }
    }
    Ok(array.into())
}
