//! Makes JavaScript's own values for the host, and for native code.

use crate::builtins::binary::Typed;
use crate::builtins::promise::{new_promise, reject_promise, resolve_promise};
use crate::prelude::*;

pub(super) static MAKER: interop::Maker = interop::Maker {
    array: |thread, items| Cx::of(thread).array(items).into(),
    object: |thread, pairs| {
        let (cx, object) = (Cx::of(thread), Cx::of(thread).object());
        for &[name, value] in pairs.as_chunks().0 {
            let key = name.as_string().expect("a name is a string").key(cx);
            object.become_map_if_crowded(cx, key);
            object.put(cx, key, value, Flags::ALL);
        }
        object.into()
    },
    record: |thread, names, values| record(Cx::of(thread), names, values).into(),
    byte_array: |thread, bytes| {
        let array = Typed::new(Cx::of(thread), ElementType::Uint8, bytes.len(), None)?;
        super::globals::buffer::store(&array.bytes, bytes);
        Ok(array.object.into())
    },
    view: |thread, buffer| match interop::buffer(thread, buffer) {
        Some(bytes) => Ok(Typed::over(Cx::of(thread), buffer, bytes)?.into()),
        None => Err(interop::unsupported(thread, buffer, "be used as a buffer")),
    },
    promise: |thread| new_promise(Cx::of(thread)).into(),
    settle: |thread, promise, outcome| {
        let (cx, promise) = (Cx::of(thread), promise.as_object().expect("it was made above"));
        match outcome {
            Ok(value) => return resolve_promise(cx, promise, value),
            Err(reason) => reject_promise(cx, promise, cx.catch(thread.throw_value(reason))?),
        }
        Ok(())
    },
};

const KEPT_SHAPES: usize = 64;

/// The shapes of the latest records, by the hash of their names' addresses.
struct Shapes(RefCell<Vec<Option<KeptShape>>>);

struct KeptShape(Box<[&'static str]>, Gc<Shape>);

trace_fields!(KeptShape, [1]);
heap_type!(Shapes, "shapes of records", [0]);

fn record(cx: Cx, names: &[&'static str], values: &[Value]) -> Obj {
    static SHAPES: CacheId = CacheId::new();
    let new = || cx.alloc(Shapes(RefCell::new(Vec::from_iter((0..KEPT_SHAPES).map(|_| None)))));
    let shapes = cx.cached_cell(&SHAPES, new);
    let hash = names
        .iter()
        .fold(0usize, |hash, it| (hash ^ it.as_ptr().addr()).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let place = (hash >> 32) % KEPT_SHAPES;
    if let Some(KeptShape(known, shape)) = &shapes.0.borrow()[place]
        && known.len() == names.len()
        && known.iter().zip(names).all(|(a, b)| std::ptr::eq(*a, *b))
    {
        let object = JsObject::with_shape(cx.heap(), *shape);
        (0..).zip(values).for_each(|(slot, &value)| object.slot(slot).set(value));
        return object;
    }
    let prototype = Some(cx.library().object_prototype.get(cx));
    let object =
        JsObject::with_shape(cx.heap(), cx.initial_shape(prototype, 0, names.len() as u32));
    names.iter().zip(values).for_each(|(&name, &value)| object.put(cx, name, value, Flags::ALL));
    let shape = object.shape();
    if !shape.is_unique()
        && shape.slot_count() as usize == names.len()
        && shape.slot_count() <= Shape::MAX_INLINE
    {
        shapes.0.borrow_mut()[place] = Some(KeptShape(names.into(), shape));
    }
    object
}
