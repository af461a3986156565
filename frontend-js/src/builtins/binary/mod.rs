//! `ArrayBuffer`, and the views of one: typed arrays and `DataView`.

mod data_view;
pub(crate) mod element;
pub(super) mod methods;
mod typed_array;
mod view_cases;

pub(crate) use data_view::{DATA_VIEW, DataView};
pub(crate) use typed_array::TypedArrayMethods;
pub(crate) use typed_array::{CONSTRUCTORS, Typed};
pub(crate) use view_cases::specialise_view;

use super::support::{
    relative_range, require_new, species, species_constructor, this_data, this_object, to_index,
};
use crate::prelude::*;

pub(super) type Bytes = Gc<Buffer<u8>>;

/// The bytes, until they are detached; and what has them, if they are outside the heap.
pub(crate) struct ArrayBuffer(pub Slot<Option<Bytes>>, Counted, Slot);

heap_type!(
    #[write_barriers]
    ArrayBuffer,
    "array buffer",
    [0, 2]
);

/// A buffer's share of its realm's `buffer_bytes`.
struct Counted {
    bytes: Cell<usize>,
    total: Rc<Cell<usize>>,
}

impl Counted {
    fn release(&self) {
        self.total.update(|total| total - self.bytes.take());
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.release();
    }
}

impl ArrayBuffer {
    fn new(cx: Cx, bytes: Bytes) -> ArrayBuffer {
        let total = cx.realm.buffer_bytes.clone();
        total.update(|total| total + bytes.len());
        let counted = Counted { bytes: Cell::new(bytes.len()), total };
        ArrayBuffer(Slot::new(Some(bytes)), counted, Slot::new(Value::UNDEFINED))
    }
}

pub(super) static ARRAY_BUFFER: Intrinsic =
    Intrinsic::class("ArrayBuffer", 1, &ARRAY_BUFFER_PROTOTYPE, construct).with(&[
        Member::method("isView", 1, |_, args| {
            Ok((Typed::of(args.at(0)).is_some() || args.at(0).data::<DataView>().is_some()).into())
        }),
        species(),
    ]);

static ARRAY_BUFFER_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&ARRAY_BUFFER).with(&[
    Member::getter("byteLength", |cx, args| {
        Ok(this_data::<ArrayBuffer>(cx, args)?.0.get().map_or(0, |bytes| bytes.len()).into())
    }),
    Member::method("slice", 2, slice),
    Member::tag("ArrayBuffer"),
]);

fn allocate(cx: Cx, length: usize) -> Res<Bytes> {
    cx.make_room(length)?;
    let bytes = (length <= i32::MAX as usize).then(|| Buffer::try_new(cx.heap(), length, 0));
    bytes.flatten().map_or_else(|| cx.range_error("Array buffer allocation failed"), Ok)
}

pub(crate) fn new_buffer(cx: Cx, bytes: Bytes) -> Obj {
    cx.data_object(ARRAY_BUFFER_PROTOTYPE.get(cx), ArrayBuffer::new(cx, bytes))
}

fn bytes_of(buffer: Obj) -> Option<Bytes> {
    buffer.data::<ArrayBuffer>()?.0.get()
}

fn attached_bytes(cx: Cx, buffer: Obj) -> Res<Bytes> {
    bytes_of(buffer).map_or_else(|| cx.type_error("The ArrayBuffer is detached"), Ok)
}

/// DetachArrayBuffer.
pub(crate) fn detach_buffer(cx: Cx, buffer: Value) {
    if let Some(buffer) = buffer.data::<ArrayBuffer>() {
        cx.realm.never_detached.invalidate();
        buffer.0.set(None);
        buffer.1.release();
    }
}

/// The bytes behind a buffer or a view, unless they are detached, and which of them it has.
pub(crate) fn view_of(value: Value) -> Option<(Option<Bytes>, Range<usize>)> {
    let (buffer, range) = match (Typed::of(value), value.data::<DataView>()) {
        (Some(typed), _) => (typed.buffer, typed.byte_range(0..typed.length)),
        (_, Some(view)) => (view.buffer, view.offset..view.offset + view.length),
        _ => (value.as_object()?, 0..value.data::<ArrayBuffer>()?.0.get().map_or(0, |it| it.len())),
    };
    Some((bytes_of(buffer), range))
}

/// A copy of the bytes of a buffer or of a view.
pub(crate) fn copy_bytes(value: Value) -> Option<Vec<u8>> {
    let (bytes, range) = view_of(value)?;
    note_copy(range.len());
    Some(bytes.map_or(Vec::new(), |bytes| bytes[range].iter().map(Slot::get).collect()))
}

fn construct(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    let length = to_index(cx, args.at(0), "array buffer length")?;
    if let Some(options) = args.at(1).as_object()
        && !options.get(cx, "maxByteLength")?.is_undefined()
    {
        return cx.type_error(
            "The option maxByteLength is not supported: an ArrayBuffer cannot be resized",
        );
    }
    let prototype = cx.prototype_for(args.new_target, &ARRAY_BUFFER_PROTOTYPE)?;
    Ok(cx.data_object(prototype, ArrayBuffer::new(cx, allocate(cx, length)?)).into())
}

fn slice(cx: Cx, args: &Args) -> Res {
    this_data::<ArrayBuffer>(cx, args)?;
    let buffer = this_object(cx, args)?;
    let range =
        relative_range(cx, args.at(0), args.at(1), attached_bytes(cx, buffer)?.len() as u64)?;
    let range = range.start as usize..range.end as usize;
    let constructor = species_constructor(cx, buffer, &ARRAY_BUFFER)?;
    let copy = constructor.construct(cx, &[range.len().into()], constructor)?;
    match bytes_of(copy).filter(|bytes| copy != buffer && bytes.len() >= range.len()) {
        Some(bytes) => bytes.copy_from(0, &attached_bytes(cx, buffer)?[range]),
        None => {
            return cx.type_error(
                "The ArrayBuffer's species did not make a new buffer that is long enough",
            );
        }
    }
    Ok(copy.into())
}
