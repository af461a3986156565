//! The rarer steps of iteration, and `for-in`.

use crate::objects::resumable::Resume;
use crate::prelude::*;

/// The iterator. Gives what its `return` gives, or `EMPTY` if it has none.
pub(crate) fn call_return(cx: Cx, it: &[Value]) -> Res {
    it[0]
        .get_method(cx, &names::RETURN)?
        .map_or(Ok(Value::EMPTY), |method| method.call(cx, it[0], &[]))
}

/// The iterator of a `yield*`, a mode other than `Next`, and the value. Gives `EMPTY` if it has no such method.
pub(crate) fn forward(cx: Cx, it: &[Value]) -> Res {
    let name = if it[1] == Resume::Return.into() { &names::RETURN } else { &names::THROW };
    it[0].get_method(cx, name)?.map_or(Ok(Value::EMPTY), |method| method.call(cx, it[0], &it[2..]))
}

/// The state of a `for-in`.
struct Enumeration {
    object: Option<Obj>,
    /// While the object has this shared shape, it still has all the keys.
    shape: Option<Gc<Shape>>,
    keys: Gc<Buffer>,
    position: Cell<usize>,
}

heap_type!(Enumeration, "enumeration", [object, shape, keys]);

/// The keys of an object that has only named properties and inherits none to list. Its shape keeps them.
fn cached_keys(cx: Cx, object: Obj) -> Option<Gc<Buffer>> {
    let lists_nothing = |object: Obj| {
        object.is_ordinary()
            && object.elements().is_empty()
            && !object.has_trait(traits::SPARSE)
            && !object.shape().any_flags(Flags::ENUMERABLE.0)
    };
    Some(object.listing(cx).filter(|_| object.chain().skip(1).all(lists_nothing))?.keys)
}

fn all_keys(cx: Cx, object: Obj) -> Res<Gc<Buffer>> {
    // `kept` keeps alive what `seen` points to.
    let (mut listed, mut kept, mut seen) = (cx.list(), cx.list(), FxHashSet::default());
    let (mut next, mut scratch) = (Some(object), Scratch::default());
    while let Some(holder) = next {
        cx.safepoint()?;
        for key in holder.keys(cx)?.iter().filter(|key| !key.is_symbol()) {
            let flags = match holder.shape().lookup(key.raw()).filter(|_| holder.is_ordinary()) {
                Some(property) => Some(Flags(property.flags)),
                None => holder.get_own(cx, key)?.map(|own| own.flags),
            };
            if let Some(flags) = flags.filter(|_| seen.insert(key)) {
                scratch.add(3 * size_of::<Key>());
                (if flags.has(Flags::ENUMERABLE) { &mut listed } else { &mut kept })
                    .push(key.raw());
            }
        }
        next = holder.get_prototype_of(cx)?;
    }
    std::hint::black_box(&kept);
    Ok(Buffer::from_slice(cx.heap(), &listed))
}

/// What a `for-in` goes over.
pub(crate) fn enumerate(cx: Cx, it: &[Value]) -> Res {
    let object = (!it[0].is_nullish()).then(|| it[0].to_object(cx)).transpose()?;
    let (shape, keys) = match object.map(|object| (object, cached_keys(cx, object))) {
        Some((object, Some(keys))) => (Some(object.shape()), keys),
        Some((object, None)) => (None, all_keys(cx, object)?),
        None => (None, Buffer::empty()),
    };
    Ok(cx.alloc(Enumeration { object, shape, keys, position: Cell::new(0) }).into())
}

/// The next key that has not been deleted meanwhile, or `EMPTY`.
pub(crate) fn next_key(thread: &Thread, state: Value) -> Res {
    let state = state.cast::<Enumeration>().expect("the operand is an enumeration");
    while let (Some(object), Some(key)) = (state.object, state.keys.get(state.position.get())) {
        state.position.set(state.position.get() + 1);
        if state.shape == Some(object.shape()) {
            return Ok(key.get());
        }
        let (cx, key) = (Cx::of(thread), Key::from_raw(key.get()));
        cx.safepoint()?;
        if object.kind() == Kind::Proxy || object.has(cx, key)? {
            return Ok(key.to_value(cx));
        }
    }
    Ok(Value::EMPTY)
}
