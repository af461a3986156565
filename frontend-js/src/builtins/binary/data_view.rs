//! `DataView`.

use super::element::{decode, encode, load, store};
use super::{ArrayBuffer, attached_bytes};
use crate::builtins::support::{require_new, this_data, to_index};
use crate::objects::foreign::array_advice;
use crate::prelude::*;

pub(crate) struct DataView {
    pub buffer: Obj,
    /// What the buffer held at first, for as long as no buffer has been detached.
    pub bytes: Value,
    pub offset: usize,
    pub length: usize,
    /// The length, or zero if the bytes are outside the heap, where the cases do not reach.
    pub inline_length: usize,
}

heap_type!(
    #[write_barriers]
    DataView,
    "data view",
    [buffer, bytes]
);

pub(crate) static DATA_VIEW: Intrinsic =
    Intrinsic::class("DataView", 1, &DATA_VIEW_PROTOTYPE, construct);

macro_rules! prototype {
    ($($element:ident)*) => {
        Intrinsic::prototype_of(&DATA_VIEW).with(&[
Member::getter("buffer", |cx, args| Ok(this_data::<DataView>(cx, args)?.buffer.into())),
                Member::getter("byteLength", |cx, args| Ok(attached(cx, args)?.length.into())),
                Member::getter("byteOffset", |cx, args| Ok(attached(cx, args)?.offset.into())),
                $(
                    Member::method(concat!("get", stringify!($element)), 1, |cx, args| {
                        access(cx, args, ElementType::$element, false)
                    }),
                    Member::method(concat!("set", stringify!($element)), 2, |cx, args| {
                        access(cx, args, ElementType::$element, true)
                    }),
                )*
                Member::tag("DataView"),
            ],
        )
    };
}

pub(super) static DATA_VIEW_PROTOTYPE: Intrinsic =
    prototype!(Int8 Uint8 Int16 Uint16 Int32 Uint32 Float32 Float64 BigInt64 BigUint64);

fn construct(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    let Some(buffer) = args.at(0).as_object().filter(|it| it.data::<ArrayBuffer>().is_some())
    else {
        return cx.type_error(format!(
            "First argument to DataView constructor must be an ArrayBuffer{}",
            array_advice(cx, args.at(0))?
        ));
    };
    let offset = to_index(cx, args.at(1), "DataView offset")?;
    let Some(rest) = attached_bytes(cx, buffer)?.len().checked_sub(offset) else {
        return cx
            .range_error(format!("Start offset {offset} is outside the bounds of the buffer"));
    };
    let length =
        if args.at(2).is_undefined() { rest } else { to_index(cx, args.at(2), "DataView length")? };
    if length > rest {
        return cx.range_error(format!("Invalid DataView length {length}"));
    }
    let prototype = cx.prototype_for(args.new_target, &DATA_VIEW_PROTOTYPE)?;
    let bytes = attached_bytes(cx, buffer)?;
    let inline_length = if bytes.is_external() { 0 } else { length };
    let view = DataView { buffer, bytes: bytes.into(), offset, length, inline_length };
    Ok(cx.data_object(prototype, view).into())
}

fn attached(cx: Cx, args: &Args) -> Res<Gc<DataView>> {
    let view = this_data::<DataView>(cx, args)?;
    attached_bytes(cx, view.buffer).map(|_| view)
}

fn access(cx: Cx, args: &Args, element: ElementType, writes: bool) -> Res {
    let (view, index) =
        (this_data::<DataView>(cx, args)?, to_index(cx, args.at(0), "DataView offset")?);
    let written = writes.then(|| encode(cx, element, args.at(1))).transpose()?;
    let (little_endian, size) = (args.at(1 + usize::from(writes)).to_boolean(), element.bytes());
    let ordered =
        |bits: u64| if little_endian { bits } else { bits.swap_bytes() >> (64 - 8 * size) };
    let bytes = attached_bytes(cx, view.buffer)?;
    let Some(bytes) = bytes[view.offset..][..view.length].get(index..index + size) else {
        return cx.range_error("Offset is outside the bounds of the DataView");
    };
    let Some(bits) = written else { return Ok(decode(cx, element, ordered(load(bytes)))) };
    store(bytes, size, if little_endian { bits } else { (bits << (64 - 8 * size)).swap_bytes() });
    Ok(Value::UNDEFINED)
}
