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

/// What a `for-in` goes over.
#[repr(C)]
pub(crate) struct Enumeration {
    pub object: Value,
    /// While the object has this shared shape, it still has the first `own` keys.
    pub shape: Option<Gc<Shape>>,
    pub keys: Gc<Buffer>,
    pub own: i32,
}

heap_type!(
    #[write_barriers]
    Enumeration,
    "enumeration",
    [object, shape, keys]
);
// With no shape, each key is confirmed when it comes.
saved!(Enumeration, "enumeration", { object, keys }, { shape: None, own: 0 });

fn lists_nothing(object: Obj) -> bool {
    object.is_ordinary()
        && object.elements().is_empty()
        && !object.has_trait(traits::SPARSE)
        && !object.shape().any_flags(Flags::ENUMERABLE.0)
}

/// The keys of an object whose shape decides them, and how many are its own. The shape keeps them
/// until any prototype's keys change.
fn cached_keys(cx: Cx, object: Obj) -> Res<Option<(Gc<Buffer>, usize)>> {
    let Some(listing) = object.listing(cx) else { return Ok(None) };
    if listing.with_inherited.get().1 != cx.agent.prototype_changes.get() {
        if !object.chain().all(|holder| holder.is_ordinary()) {
            return Ok(None);
        }
        let is_bare = object.chain().skip(1).all(lists_nothing);
        let keys = if is_bare { listing.keys } else { all_keys(cx, object)? };
        listing.with_inherited.set((keys, cx.agent.prototype_changes.get()));
    }
    Ok(Some((listing.with_inherited.get().0, listing.keys.len())))
}

fn all_keys(cx: Cx, object: Obj) -> Res<Gc<Buffer>> {
    if object.is_ordinary() && object.chain().skip(1).all(lists_nothing) {
        let keys = Vec::from_iter(object.enumerable_keys(cx)?.iter().map(Key::raw));
        return Ok(Buffer::from_slice(cx.heap(), &keys));
    }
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

/// The subject of a `for-in`. Gives its [`Enumeration`].
pub(crate) fn enumerate(cx: Cx, it: &[Value]) -> Res {
    let mut state = Enumeration { object: it[0], shape: None, keys: Buffer::empty(), own: 0 };
    if !it[0].is_nullish() {
        let object = it[0].to_object(cx)?;
        let (keys, own) =
            cached_keys(cx, object)?.map_or_else(|| Ok((all_keys(cx, object)?, 0)), Ok)?;
        state = Enumeration {
            object: object.into(),
            shape: Some(object.shape()),
            keys,
            own: own as i32,
        };
    }
    Ok(cx.alloc(state).into())
}

/// The object of a `for-in`, and one of its keys. Gives that as a string, or `EMPTY` if it has been deleted.
pub(crate) fn confirm_key(cx: Cx, it: &[Value]) -> Res {
    let (object, key) = (it[0].to_object(cx)?, Key::from_raw(it[1]));
    let is_own = object.is_ordinary() && object.shape().lookup(key.raw()).is_some();
    let is_there = is_own || object.kind() == Kind::Proxy || object.has(cx, key)?;
    Ok(if is_there { key.to_value(cx) } else { Value::EMPTY })
}
