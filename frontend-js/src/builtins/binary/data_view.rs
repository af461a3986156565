//! `DataView`.

use super::element::{decode, encode, load, store};
use super::{ArrayBuffer, state_of};
use crate::builtins::support::{require_new, this_data, to_index};
use crate::objects::foreign::array_advice;
use crate::prelude::*;

pub(crate) struct DataView {
    pub buffer: Obj,
    /// What the buffer held at first, for as long as no buffer has been detached.
    pub bytes: Value,
    pub offset: usize,
    /// `None` if it reaches to the end of a buffer that can be resized.
    pub length: Option<usize>,
    /// The length, or zero if the bytes can move or are outside the heap, where the cases do not reach.
    pub inline_length: usize,
}

heap_type!(
    #[write_barriers]
    DataView,
    "data view",
    [buffer, bytes]
);

saved!(DataView, "data view");

impl Saved for DataView {
    fn write(&self, out: &mut Saver) -> Saving {
        (self.buffer, state_of(self.buffer), self.offset, self.length).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (buffer, state, offset, length): (Obj, Gc<ArrayBuffer>, u32, Option<u32>) =
            input.take()?;
        let (offset, length) = (offset as usize, length.map(|it| it as usize));
        let is_fixed = state.bytes().is_some() && state.max_length.is_none();
        Flaw::unless(!is_fixed || length.is_some_and(|length| offset + length <= state.len()))?;
        input.later(move |_| Flaw::unless(buffer.data() == Some(state)));
        Ok(input.cx.alloc(DataView::new(buffer, &state, offset, length)).into())
    }
}

impl DataView {
    fn new(buffer: Obj, state: &ArrayBuffer, offset: usize, length: Option<usize>) -> DataView {
        let inline = state.bytes().filter(|it| !it.is_external() && state.max_length.is_none());
        let (bytes, inline_length) = (inline.map(Value::from), inline.and(length).unwrap_or(0));
        DataView { buffer, bytes: bytes.unwrap_or_default(), offset, length, inline_length }
    }

    /// Its part of the buffer, unless that is detached or has shrunk too far.
    pub fn range(&self) -> Option<Range<usize>> {
        let state = state_of(self.buffer);
        let (whole, _) = (state.len(), state.bytes()?);
        let end = self.length.map_or(whole, |length| self.offset + length);
        (self.offset <= end && end <= whole).then_some(self.offset..end)
    }

    fn require_range(&self, cx: Cx) -> Res<Range<usize>> {
        state_of(self.buffer).attached(cx)?;
        self.range().map_or_else(|| cx.type_error("The DataView is out of its buffer's bounds"), Ok)
    }
}

pub(crate) static DATA_VIEW: Intrinsic =
    Intrinsic::class("DataView", 1, &DATA_VIEW_PROTOTYPE, construct);

macro_rules! prototype {
    ($($element:ident)*) => {
        Intrinsic::prototype_of(&DATA_VIEW).with(&[
Member::getter("buffer", |cx, args| Ok(this_data::<DataView>(cx, args)?.buffer.into())),
                Member::getter("byteLength", |cx, args| Ok(attached(cx, args)?.len().into())),
                Member::getter("byteOffset", |cx, args| Ok(attached(cx, args)?.start.into())),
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
    prototype!(Int8 Uint8 Int16 Uint16 Int32 Uint32 Float16 Float32 Float64 BigInt64 BigUint64);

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
    let state = state_of(buffer);
    let room = |offset: usize, length: Option<usize>| {
        state.attached(cx)?;
        match state.len().checked_sub(offset) {
            None => {
                cx.range_error(format!("Start offset {offset} is outside the bounds of the buffer"))
            }
            Some(rest) if length > Some(rest) => {
                cx.range_error(format!("Invalid DataView length {}", length.unwrap_or(0)))
            }
            Some(rest) => Ok(rest),
        }
    };
    let rest = room(offset, None)?;
    let length = match args.at(2) {
        Value::UNDEFINED => state.max_length.is_none().then_some(rest),
        length => Some(to_index(cx, length, "DataView length")?),
    };
    if let Some(length) = length.filter(|&length| length > rest) {
        return cx.range_error(format!("Invalid DataView length {length}"));
    }
    let prototype = cx.prototype_for(args.new_target, &DATA_VIEW_PROTOTYPE)?;
    room(offset, length)?;
    Ok(cx.data_object(prototype, DataView::new(buffer, &state, offset, length)).into())
}

fn attached(cx: Cx, args: &Args) -> Res<Range<usize>> {
    this_data::<DataView>(cx, args)?.require_range(cx)
}

fn access(cx: Cx, args: &Args, element: ElementType, writes: bool) -> Res {
    let (view, index) =
        (this_data::<DataView>(cx, args)?, to_index(cx, args.at(0), "DataView offset")?);
    let written = writes.then(|| encode(cx, element, args.at(1))).transpose()?;
    let (little_endian, size) = (args.at(1 + usize::from(writes)).to_boolean(), element.bytes());
    let ordered =
        |bits: u64| if little_endian { bits } else { bits.swap_bytes() >> (64 - 8 * size) };
    let (range, bytes) = (view.require_range(cx)?, state_of(view.buffer).attached(cx)?);
    let Some(bytes) = bytes[range].get(index..index + size) else {
        return cx.range_error("Offset is outside the bounds of the DataView");
    };
    let Some(bits) = written else { return Ok(decode(cx, element, ordered(load(bytes)))) };
    store(bytes, size, if little_endian { bits } else { (bits << (64 - 8 * size)).swap_bytes() });
    Ok(Value::UNDEFINED)
}
