//! Sorting. The elements are copied to a private array without holes, which is sorted and copied
//! back, so a comparison that changes the array or contradicts itself can do no harm.

use super::callbacks::array_prologue;
use crate::objects::array::{element, present_element};
use crate::prelude::*;

macro_rules! check_comparison {
    () => {
        r#"if (compare !== undefined && typeof compare !== "function") {
            $typeError("The comparison function must be either a function or undefined");
        }"#
    };
}

/// Sorts the first `count` of `items`, stably: insertion sort for short runs, then merging. It is
/// part of each method's text, so that it is inlined together with `compare`.
macro_rules! merge_sort {
    () => {
        "for (var start = 0; start < count; start += 8) {
            var end = start + 8 < count ? start + 8 : count;
            for (var i = start + 1; i < end; i++) {
                var item = items[i], j = i;
                for (; j > start && +compare(item, items[j - 1]) < 0; j--) items[j] = items[j - 1];
                items[j] = item;
            }
        }
        var spare = count > 8 ? $collect(items, count, true) : items;
        for (var width = 8; width < count; width *= 2) {
            for (var middle = width; middle < count; middle += 2 * width) {
                if (!(+compare(items[middle], items[middle - 1]) < 0)) continue;
                var to = middle - width, right = middle, left = 0;
                var stop = middle + width < count ? middle + width : count;
                for (var k = 0; k < width; k++) spare[k] = items[to + k];
                while (left < width && right < stop) {
                    var a = spare[left], b = items[right];
                    if (+compare(b, a) < 0) { items[to++] = b; right++; } else { items[to++] = a; left++; }
                }
                while (left < width) items[to++] = spare[left++];
            }
        }"
    };
}

pub(super) const SORT: &str = concat!(
    "function (compare) {",
    check_comparison!(),
    array_prologue!(),
    "var items = $collect(array, length, true), count = $undefinedLast(items);
    if (compare === undefined) $sortAsText(items, count); else {",
    merge_sort!(),
    "}
    return $storeSorted(array, length, items) }"
);

pub(super) const TO_SORTED: &str = concat!(
    "function (compare) {",
    check_comparison!(),
    array_prologue!(),
    "var items = $collect(array, length, false), count = $undefinedLast(items);
    if (compare === undefined) $sortAsText(items, count); else {",
    merge_sort!(),
    "}
    return items }"
);

macro_rules! typed_sort {
    ($array:literal) => {
        concat!(
            "function (compare) {",
            check_comparison!(),
            "var count = $typedLength(this), array = ",
            $array,
            ";
            if (compare === undefined) return $sortNumerically(array);
            var items = $collect(array, count, false);",
            merge_sort!(),
            "for (var n = 0; n < count; n++) array[n] = items[n];
            return array }"
        )
    };
}

pub(crate) const TYPED_SORT: &str = typed_sort!("this");
pub(crate) const TYPED_TO_SORTED: &str = typed_sort!("$copyTyped(this)");

/// `$collect(array, length, skipHoles)`.
pub(crate) fn collect(cx: Cx, args: &Args) -> Res {
    let (array, length) = (args.at(0).to_object(cx)?, args.at(1).to_length(cx)?);
    let (items, skips_holes) = (cx.array(&[]), args.at(2).to_boolean());
    if !skips_holes && length > u32::MAX.into() {
        return cx.range_error("Invalid array length");
    }
    items.reserve(cx.heap(), array.elements().len().min(length as usize));
    for index in 0..length {
        let item = match skips_holes {
            true => present_element(cx, array, index)?,
            false => Some(element(cx, array, index)?),
        };
        item.map_or(Ok(()), |item| items.push(cx, item))?;
    }
    Ok(items.into())
}

/// `$undefinedLast(items)`, which gives the number of other items.
pub(crate) fn undefined_last(cx: Cx, args: &Args) -> Res {
    let items = args.at(0).to_object(cx)?;
    let (slots, mut count) = (items.elements(), 0);
    for slot in slots[..items.array_length() as usize].iter().filter(|it| !it.get().is_undefined())
    {
        slots[count].set(slot.replace(Value::UNDEFINED));
        count += 1;
    }
    Ok(count.into())
}

/// `$sortAsText(items, count)`.
pub(crate) fn sort_as_text(cx: Cx, args: &Args) -> Res {
    let (slots, count) = (args.at(0).to_object(cx)?.elements(), args.at(1).to_length(cx)? as usize);
    if count > 1 {
        let mut texts = cx.list();
        for slot in &slots[..count] {
            cx.safepoint()?;
            texts.push(slot.get().to_str(cx)?);
        }
        // The pairs, and half as many for merging.
        let _scratch = Scratch::of(3 * count * size_of::<Value>());
        let texts = texts.iter().filter_map(|text| text.as_string());
        let mut pairs: Vec<_> = texts.zip(slots.iter().map(Slot::get)).collect();
        let mut comparisons = paced(0u64..);
        pairs.sort_by(|a, b| {
            comparisons.next();
            a.0.units().cmp(&b.0.units())
        });
        slots.iter().zip(pairs).for_each(|(slot, (_, item))| slot.set(item));
    }
    Ok(Value::UNDEFINED)
}

/// `$storeSorted(array, length, items)`, which gives the array.
pub(crate) fn store_sorted(cx: Cx, args: &Args) -> Res {
    let (array, length) = (args.at(0).to_object(cx)?, args.at(1).to_length(cx)?);
    let items = args.at(2).to_object(cx)?;
    let count = u64::from(items.array_length());
    match super::dense(cx, (array, length)) {
        Some(slots) => slots.copy_from(0, &items.elements()[..count as usize]),
        None => {
            (0..count).try_for_each(|index| array.set(cx, index, element(cx, items, index)?))?
        }
    }
    (count..length)
        .try_for_each(|index| cx.safepoint().and_then(|()| array.delete_or_throw(cx, index)))?;
    Ok(array.into())
}
