//! Node's `Buffer`: the class, and the ways to make one.

mod codec;
mod methods;
mod numbers;

pub(crate) use codec::Codec;

use super::arguments::{self, out_of_range, received, wrong_type};
use crate::builtins::binary::{ArrayBuffer, CONSTRUCTORS, Typed, view_of};
use crate::objects::array::element;
use crate::objects::function::ordinary_has_instance;
use crate::prelude::*;
use std::ops::Deref;

const MAX_LENGTH: usize = i32::MAX as usize;

pub(crate) static BUFFER: Intrinsic =
    Intrinsic::class("Buffer", 3, &methods::PROTOTYPE, |cx, args| match args.at(0).is_number() {
        true if args.at(1).is::<Str>() => wrong_type(cx, "string", "of type string", args.at(0)),
        true => zeroed(cx, args),
        false => from(cx, args.at(0), args.at(1), args.at(2)),
    })
    .extending(&CONSTRUCTORS[ElementType::Uint8 as usize])
    .with(&[
        method("from", 3, |cx, args| from(cx, args.at(0), args.at(1), args.at(2))),
        method("alloc", 3, |cx, args| {
            let buffer = zeroed(cx, args)?;
            let view = View::require(cx, buffer, "buffer")?;
            if !args.at(1).is_undefined() && !view.is_empty() {
                methods::fill_with(cx, &view, args.at(1), args.at(2))?;
            }
            Ok(buffer)
        }),
        method("allocUnsafe", 1, zeroed),
        method("allocUnsafeSlow", 1, zeroed),
        method("isBuffer", 1, |cx, args| {
            let class = BUFFER.get(cx).into();
            Ok(ordinary_has_instance(cx, class, args.at(0))?.into())
        }),
        method("compare", 2, |cx, args| {
            let first = View::require(cx, args.at(0), "buf1")?;
            Ok(methods::order(&first, &View::require(cx, args.at(1), "buf2")?))
        }),
        method("isEncoding", 1, |_, args| Ok(Codec::named(args.at(0)).is_some().into())),
        method("concat", 2, concat),
        method("byteLength", 2, byte_length),
    ]);

const fn method(name: &'static str, length: u8, body: NativeFn) -> Member {
    Member::method(name, length, body).flags(Flags::ALL)
}

/// The bytes of an `ArrayBuffer`, a typed array or a `DataView`.
pub(crate) struct View {
    bytes: Option<Gc<Buffer<u8>>>,
    range: Range<usize>,
}

impl Deref for View {
    type Target = [Slot<u8>];

    fn deref(&self) -> &[Slot<u8>] {
        self.bytes.as_ref().map_or(&[], |bytes| &bytes[self.range.clone()])
    }
}

impl View {
    /// Of a typed array or a `DataView`.
    pub fn of(value: Value) -> Option<View> {
        let (bytes, range) = view_of(value).filter(|_| value.data::<ArrayBuffer>().is_none())?;
        Some(View { bytes, range })
    }

    pub fn of_bytes(value: Value) -> Option<View> {
        let typed = Typed::of(value).filter(|it| it.element == ElementType::Uint8)?;
        if typed.is_outside {
            View::of(value)
        } else {
            Some(View { bytes: Some(typed.bytes), range: typed.start..typed.start + typed.length })
        }
    }

    fn require(cx: Cx, value: Value, name: &str) -> Res<View> {
        let refuse = || wrong_type(cx, name, "an instance of Buffer or Uint8Array", value);
        View::of_bytes(value).map_or_else(refuse, Ok)
    }
}

pub(crate) fn load(slots: &[Slot<u8>]) -> Vec<u8> {
    note_copy(slots.len());
    slots.iter().map(Slot::get).collect()
}

/// Stores as many bytes as fit.
pub(crate) fn store(slots: &[Slot<u8>], bytes: &[u8]) {
    slots.iter().zip(bytes).for_each(|(slot, &byte)| slot.set(byte));
}

fn allocate(cx: Cx, length: usize) -> Res<Typed> {
    Typed::new(cx, ElementType::Uint8, length, Some(methods::PROTOTYPE.get(cx)))
}

/// A new `Buffer` with these bytes.
pub(crate) fn new(cx: Cx, bytes: &[u8]) -> Res {
    let buffer = allocate(cx, bytes.len())?;
    store(&buffer.bytes, bytes);
    Ok(buffer.object.into())
}

fn zeroed(cx: Cx, args: &Args) -> Res {
    let size = arguments::number(cx, args.at(0), "size")?;
    if !(0.0..=MAX_LENGTH as f64).contains(&size) {
        return out_of_range(cx, "size", &format!(">= 0 && <= {MAX_LENGTH}"), args.at(0));
    }
    Ok(allocate(cx, size as usize)?.object.into())
}

/// A `Buffer` that shares part of an `ArrayBuffer`.
fn share(cx: Cx, buffer: Value, offset: Value, length: Value) -> Res {
    let class = CONSTRUCTORS[ElementType::Uint8 as usize].get(cx).value();
    Ok(class.construct(cx, &[buffer, offset, length], BUFFER.get(cx).into())?.into())
}

fn outside<T>(cx: Cx, name: &str) -> Res<T> {
    let message = match name {
        "" => "Attempt to access memory outside buffer bounds".to_owned(),
        _ => format!("\"{name}\" is outside of buffer bounds"),
    };
    cx.throw_coded(ErrorKind::Range, "ERR_BUFFER_OUT_OF_BOUNDS", message)
}

fn from(cx: Cx, value: Value, second: Value, length: Value) -> Res {
    cx.thread.check_stack()?;
    if let Some(text) = value.as_string() {
        let name = if second.is::<Str>() { second } else { Value::UNDEFINED };
        return new(cx, &Codec::or_default(cx, name)?.encode(text));
    } else if let Some(whole) = value.data::<ArrayBuffer>() {
        let offset = second.to_integer(cx)?;
        let room = whole.len() as f64 - offset;
        let length = if length.is_undefined() { room } else { length.to_integer(cx)?.max(0.0) };
        return match () {
            () if room < 0.0 => outside(cx, "offset"),
            () if length > room => outside(cx, "length"),
            () => share(cx, value, offset.into(), length.into()),
        };
    } else if let Some(view) = View::of_bytes(value) {
        let copy = allocate(cx, view.len())?;
        copy.bytes.copy_from(0, &view);
        return Ok(copy.object.into());
    } else if value.is_any_object() && !value.is_callable() {
        if let Some(value_of) = value.get_method(cx, "valueOf")? {
            let inner = value_of.call(cx, value, &[])?;
            if inner != value && (inner.is::<Str>() || inner.is_object()) {
                return from(cx, inner, second, length);
            }
        }
        let is_json = value.get(cx, "type")?.as_string().is_some_and(|it| it.is("Buffer"));
        let items = if is_json { value.get(cx, "data")? } else { value };
        if !arguments::option(cx, items, "length")?.is_undefined() || View::of(value).is_some() {
            let items = items.to_object(cx)?;
            let copy = allocate(cx, items.length(cx)? as usize)?;
            for index in 0..copy.length {
                copy.set(cx, index, element(cx, items, index as u64)?)?;
            }
            return Ok(copy.object.into());
        } else if let Some(convert) = value.get_method(cx, &symbols::TO_PRIMITIVE)?
            && let Some(text) = convert.call(cx, value, &[cx.string("string")])?.as_string()
        {
            return from(cx, text.into(), second, length);
        }
    }
    let message = format!(
        "The first argument must be of type string or an instance of Buffer, ArrayBuffer, or Array \
         or an Array-like Object. Received {}",
        received(cx, value)?
    );
    cx.throw_coded(ErrorKind::Type, "ERR_INVALID_ARG_TYPE", message)
}

fn concat(cx: Cx, args: &Args) -> Res {
    let Some(list) = args.at(0).as_object().filter(|it| it.kind() == Kind::Array) else {
        return wrong_type(cx, "list", "an instance of Array", args.at(0));
    };
    let (parts, mut total) = (list.to_list(cx)?, 0);
    for (index, &part) in parts.iter().enumerate() {
        total += View::require(cx, part, &format!("list[{index}]"))?.len();
    }
    let length = arguments::size(cx, args.at(1), "length", MAX_LENGTH)?;
    let whole = allocate(cx, length.filter(|_| !parts.is_empty()).unwrap_or(total))?;
    let mut at = 0;
    for part in parts.iter().filter_map(|&part| View::of(part)) {
        let count = part.len().min(whole.length - at);
        whole.bytes.copy_from(at, &part[..count]);
        at += count;
    }
    Ok(whole.object.into())
}

fn byte_length(cx: Cx, args: &Args) -> Res {
    let Some(text) = args.at(0).as_string() else {
        let expected = "of type string or an instance of Buffer or ArrayBuffer";
        let refuse = || wrong_type(cx, "string", expected, args.at(0));
        return view_of(args.at(0)).map_or_else(refuse, |(_, range)| Ok(range.len().into()));
    };
    // Base64 and hex are taken to be valid.
    Ok(match Codec::named(args.at(1)).unwrap_or(Codec::Utf8) {
        Codec::Hex => text.len() / 2,
        Codec::Base64 | Codec::Base64Url => {
            let last = text.units().iter().rev().take(2);
            (text.len() - last.take_while(|&unit| unit == u16::from(b'=')).count()) * 3 / 4
        }
        codec => codec.encode(text).len(),
    }
    .into())
}
