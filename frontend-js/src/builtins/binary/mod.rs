//! `ArrayBuffer`, and the views of one: typed arrays and `DataView`.

mod array_buffer;
mod atomics;
mod data_view;
pub(crate) mod element;
pub(super) mod half;
pub(super) mod methods;
#[allow(unsafe_code)]
mod shared;
mod typed_array;
mod view_cases;

pub(crate) use array_buffer::{ARRAY_BUFFER, ArrayBuffer, SHARED_ARRAY_BUFFER, detach_buffer};
pub(super) use atomics::ATOMICS;
pub(crate) use data_view::{DATA_VIEW, DataView};
pub use shared::SharedMemory;
pub(crate) use typed_array::TypedArrayMethods;
pub(crate) use typed_array::attach_view;
pub(crate) use typed_array::{CONSTRUCTORS, Typed};
pub(crate) use view_cases::specialise_view;

use crate::prelude::*;

pub(super) type Bytes = Gc<Buffer<u8>>;

fn allocate(cx: Cx, length: usize) -> Res<Bytes> {
    cx.make_room(length)?;
    let bytes = (length <= i32::MAX as usize).then(|| Buffer::try_new(cx.heap(), length, 0));
    bytes.flatten().map_or_else(|| cx.range_error("Array buffer allocation failed"), Ok)
}

pub(crate) fn new_buffer(cx: Cx, bytes: Bytes) -> Obj {
    ArrayBuffer::new(cx, bytes).into_object(cx)
}

fn state_of(buffer: Obj) -> Gc<ArrayBuffer> {
    buffer.data().expect("a view is of a buffer")
}

/// The bytes behind a buffer or a view, unless they are detached, and which of them it has.
pub(crate) fn view_of(value: Value) -> Option<(Option<Bytes>, Range<usize>)> {
    let (buffer, range) = match (Typed::of(value), value.data::<DataView>()) {
        (Some(typed), _) => {
            (typed.buffer, (!typed.is_outside).then(|| typed.byte_range(0..typed.length)))
        }
        (_, Some(view)) => (view.buffer, view.range()),
        _ => (value.as_object()?, Some(0..value.data::<ArrayBuffer>()?.len())),
    };
    Some((state_of(buffer).bytes(), range.unwrap_or_default()))
}

/// The buffer that a value is, or is a view of.
pub(crate) fn buffer_of(value: Value) -> Option<Gc<ArrayBuffer>> {
    let viewed =
        Typed::of(value).map(|it| it.buffer).or(value.data::<DataView>().map(|it| it.buffer));
    viewed.map_or_else(|| value.data(), |buffer| buffer.data())
}

/// A copy of the bytes of a buffer or of a view.
pub(crate) fn copy_bytes(value: Value) -> Option<Vec<u8>> {
    let (bytes, range) = view_of(value)?;
    note_copy(range.len());
    Some(bytes.map_or(Vec::new(), |bytes| bytes[range].iter().map(Slot::get).collect()))
}
