//! What a `Buffer` does otherwise than a `Uint8Array`.

use super::{BUFFER, Codec, MAX_LENGTH, View, load, method, numbers, share, store};
use crate::builtins::binary::{CONSTRUCTORS, Typed};
use crate::builtins::support::{record, relative_range};
use crate::host::globals::arguments::{self, MAX_SAFE, out_of_range, wrong_type, wrong_value};
use crate::host::inspect;
use crate::objects::errors::constructor_name;
use crate::prelude::*;

pub(super) static PROTOTYPE: Intrinsic = Intrinsic::custom(|cx| {
    let class = CONSTRUCTORS[ElementType::Uint8 as usize].get(cx);
    let parent = class.ordinary_get_own(cx, names::PROTOTYPE.key(cx));
    let prototype = cx.object_with(parent.and_then(|own| own.value.as_object()));
    prototype.make_unique(cx.heap());
    numbers::install(cx, prototype);
    let show = cx.function("inspect", 2, named!("inspect buffer", show));
    prototype.put(cx, inspect::custom_key(cx), show, Flags::ALL);
    prototype.put(cx, "inspect", show, Flags::ALL);
    prototype
})
.with(&[
    Member::intrinsic("constructor", &BUFFER),
    method("copy", 4, copy),
    method("toString", 3, to_string),
    Member::alias("toLocaleString", "toString").flags(Flags::ALL),
    method("equals", 1, |cx, args| {
        let other = View::require(cx, args.at(0), "otherBuffer")?;
        Ok(this(cx, args)?.iter().map(Slot::get).eq(other.iter().map(Slot::get)).into())
    }),
    method("compare", 5, compare),
    method("indexOf", 3, |cx, args| Ok(position(search(cx, args, true)?))),
    method("lastIndexOf", 3, |cx, args| Ok(position(search(cx, args, false)?))),
    method("includes", 3, |cx, args| Ok(search(cx, args, true)?.is_some().into())),
    method("fill", 4, fill),
    method("write", 4, write),
    method("toJSON", 0, |cx, args| {
        let data = cx.array_of(this(cx, args)?.iter().map(|byte| i32::from(byte.get())));
        Ok(record(cx, &[("type", cx.string("Buffer")), ("data", data.into())]).into())
    }),
    method("subarray", 2, subarray),
    method("slice", 2, subarray),
    method("swap16", 0, swap::<2>),
    method("swap32", 0, swap::<4>),
    method("swap64", 0, swap::<8>),
]);

pub(super) fn this(cx: Cx, args: &Args) -> Res<View> {
    View::require(cx, args.this, "this")
}

fn position(found: Option<usize>) -> Value {
    found.map_or((-1).into(), Value::from)
}

pub(super) fn order(first: &[Slot<u8>], second: &[Slot<u8>]) -> Value {
    (first.iter().map(Slot::get).cmp(second.iter().map(Slot::get)) as i32).into()
}

fn subarray(cx: Cx, args: &Args) -> Res {
    let whole = Typed::require(cx, args.this)?;
    let range = relative_range(cx, args.at(0), args.at(1), whole.length as u64)?;
    let range = whole.byte_range(range.start as usize..range.end as usize);
    share(cx, whole.buffer.into(), range.start.into(), range.len().into())
}

fn to_string(cx: Cx, args: &Args) -> Res {
    let view = this(cx, args)?;
    let clamped = |value: Value| Ok((value.to_integer(cx)? as usize).min(view.len()));
    let end = if args.at(2).is_undefined() { view.len() } else { clamped(args.at(2))? };
    let start = clamped(args.at(1))?.min(end);
    let is_default = args.at(0).is_undefined() || start == end;
    let codec = if is_default { Codec::Utf8 } else { Codec::require(cx, args.at(0))? };
    codec.decode(cx, &load(&view[start..end]))
}

/// Such as `<Buffer 68 69>`.
fn show(cx: Cx, args: &Args) -> Res {
    const SHOWN: usize = 50;
    let view = this(cx, args)?;
    let hex: Vec<_> = view.iter().take(SHOWN).map(|byte| format!("{:02x}", byte.get())).collect();
    let mut parts = vec![match view.len().saturating_sub(SHOWN) {
        0 => hex.join(" "),
        more => format!("{} ... {more} more byte{}", hex.join(" "), inspect::plural(more)),
    }];
    let object = args.this.to_object(cx)?;
    parts.extend(inspect::named_properties(cx, object, args.at(1))?);
    parts.retain(|part| !part.is_empty());
    let class = constructor_name(cx, object);
    Ok(cx.string(&format!("<{class} {}>", parts.join(", "))))
}

fn copy(cx: Cx, args: &Args) -> Res {
    let (source, target) = (this(cx, args)?, View::require(cx, args.at(0), "target")?);
    let bound = |index: usize, name: &str, max: usize| {
        let at = args.at(index).to_number(cx)?.floor();
        match if at.is_finite() { at } else { 0.0 } {
            at if at < 0.0 => out_of_range(cx, name, ">= 0", args.at(index)),
            at if at as usize > max => out_of_range(cx, name, &format!("<= {max}"), args.at(index)),
            at => Ok(at as usize),
        }
    };
    let to = bound(1, "targetStart", usize::MAX)?.min(target.len());
    let start = bound(2, "sourceStart", source.len())?;
    let end =
        if args.at(3).is_undefined() { usize::MAX } else { bound(3, "sourceEnd", usize::MAX)? };
    let count = end.min(source.len()).saturating_sub(start).min(target.len() - to);
    store(&target[to..], &load(&source[start..start + count]));
    Ok(count.into())
}

fn compare(cx: Cx, args: &Args) -> Res {
    let (source, target) = (this(cx, args)?, View::require(cx, args.at(0), "target")?);
    let range = |index: usize, side: &str, length: usize| {
        let start = arguments::size(cx, args.at(index), &format!("{side}Start"), MAX_SAFE as usize);
        let end = arguments::size(cx, args.at(index + 1), &format!("{side}End"), length);
        let (start, end) = (start?.unwrap_or(0), end?.unwrap_or(length));
        Ok(start.min(end)..end)
    };
    let theirs = range(1, "target", target.len())?;
    Ok(order(&source[range(3, "source", source.len())?], &target[theirs]))
}

/// `indexOf`, or else `lastIndexOf`.
fn search(cx: Cx, args: &Args, forwards: bool) -> Res<Option<usize>> {
    let (view, value) = (this(cx, args)?, args.at(0));
    let (offset, name) = if args.at(1).is::<Str>() {
        (Value::UNDEFINED, args.at(1))
    } else {
        (args.at(1), args.at(2))
    };
    let needle = match (value.unpack(), View::of_bytes(value)) {
        (Type::Number(_), _) => vec![value.to_int32(cx)? as u8],
        (Type::String(text), _) if name.is_undefined() => Codec::Utf8.encode(text),
        (Type::String(text), _) => Codec::require(cx, name)?.encode(text),
        (_, Some(bytes)) => load(&bytes),
        _ => {
            let expected = "one of type number or string or an instance of Buffer or Uint8Array";
            return wrong_type(cx, "value", expected, value);
        }
    };
    let offset = match offset.to_number(cx)?.trunc() {
        offset if offset.is_nan() => {
            if forwards {
                0.0
            } else {
                view.len() as f64
            }
        }
        offset if offset < 0.0 => offset + view.len() as f64,
        offset => offset,
    };
    let from = (offset as usize).min(view.len());
    if needle.is_empty() {
        return Ok(Some(from));
    } else if offset < 0.0 && !forwards {
        return Ok(None);
    }
    let step = if !value.is_number() && Codec::named(name) == Some(Codec::Utf16) { 2 } else { 1 };
    let Some(last) = view.len().checked_sub(needle.len()) else { return Ok(None) };
    // Only a window that doubles is copied, so that a loop of searches takes linear time.
    let mut starts = if forwards { from - from % step..last + 1 } else { 0..from.min(last) + 1 };
    let mut width = needle.len().max(64);
    while !starts.is_empty() {
        let window = match forwards {
            true => starts.start..starts.end.min(starts.start + width),
            false => starts.start.max(starts.end.saturating_sub(width))..starts.end,
        };
        let bytes = load(&view[window.start..window.end - 1 + needle.len()]);
        let find = if forwards { memchr::memmem::find } else { memchr::memmem::rfind };
        let done = match find(&bytes, &needle).map(|at| window.start + at) {
            Some(at) if at % step == 0 => return Ok(Some(at)),
            Some(at) => at..at + 1,
            None => {
                width *= 2;
                window
            }
        };
        starts = if forwards { done.end..starts.end } else { starts.start..done.start };
        cx.safepoint()?;
    }
    Ok(None)
}

pub(super) fn fill_with(cx: Cx, slots: &[Slot<u8>], value: Value, encoding: Value) -> Res<()> {
    let pattern = match (value.as_string(), View::of(value)) {
        (Some(text), _) if text.is_empty() => vec![0],
        (Some(text), _) => Codec::or_default(cx, encoding)?.encode(text),
        (_, Some(view)) => load(&view),
        _ => vec![value.to_int32(cx)? as u8],
    };
    if pattern.is_empty() && !slots.is_empty() {
        return wrong_value(cx, "value", "is invalid", value);
    }
    slots.iter().zip(pattern.iter().cycle()).for_each(|(slot, &byte)| slot.set(byte));
    Ok(())
}

/// The two numbers and the encoding after a string, where the encoding may come early.
fn numbers_and_encoding(args: &Args) -> [Value; 3] {
    let none = Value::UNDEFINED;
    match [1, 2, 3].map(|index| args.at(index)) {
        all if !args.at(0).is::<Str>() => all,
        [name, ..] if name.is::<Str>() => [none, none, name],
        [first, name, _] if name.is::<Str>() => [first, none, name],
        [Value::UNDEFINED, ..] => [none; 3],
        all => all,
    }
}

fn fill(cx: Cx, args: &Args) -> Res {
    let (view, [start, end, encoding]) = (this(cx, args)?, numbers_and_encoding(args));
    let range = match arguments::size(cx, start, "offset", MAX_LENGTH)? {
        Some(start) => {
            let end = arguments::size(cx, end, "end", view.len())?.unwrap_or(view.len());
            start.min(end)..end
        }
        None => 0..view.len(),
    };
    fill_with(cx, &view[range], args.at(0), encoding).map(|()| args.this)
}

fn write(cx: Cx, args: &Args) -> Res {
    let (view, [offset, length, encoding]) = (this(cx, args)?, numbers_and_encoding(args));
    let offset = arguments::size(cx, offset, "offset", view.len())?.unwrap_or(0);
    let length = arguments::size(cx, length, "length", view.len())?.unwrap_or(view.len());
    let codec = Codec::or_default(cx, encoding)?;
    let bytes = codec.encode(arguments::string(cx, args.at(0), "string")?);
    let count = codec.fitting(&bytes, length.min(view.len() - offset));
    store(&view[offset..], &bytes[..count]);
    Ok(count.into())
}

fn swap<const WIDTH: usize>(cx: Cx, args: &Args) -> Res {
    let view = this(cx, args)?;
    if view.len() % WIDTH != 0 {
        let message = format!("Buffer size must be a multiple of {}-bits", 8 * WIDTH);
        return cx.throw_coded(ErrorKind::Range, "ERR_INVALID_BUFFER_SIZE", message);
    }
    for word in view.chunks(WIDTH) {
        store(word, &std::array::from_fn::<u8, WIDTH, _>(|at| word[WIDTH - 1 - at].get()));
    }
    Ok(args.this)
}
