//! The values of other languages, as scripts see them.

pub(crate) use super::foreign_misses::hint;

use super::foreign_misses as misses;
use crate::prelude::*;
use perigord_engine::interop::Traits;

#[inline]
pub(crate) fn is_foreign(value: Value) -> bool {
    matches!(value.unpack(), Type::Foreign)
}

/// Whether a value is foreign and answers this group of messages.
pub(crate) fn has_trait(value: Value, wanted: Traits) -> bool {
    is_foreign(value)
        && crate::with_current_thread(|thread| {
            thread.is_some_and(|thread| interop::traits(thread, value).contains(wanted))
        })
}

/// Whether two objects, of any languages, stand for the same thing.
pub(crate) fn same(a: Value, b: Value) -> bool {
    let identical = |thread: &Thread| interop::identity(thread, a) == interop::identity(thread, b);
    a == b
        || (is_foreign(a)
            && is_foreign(b)
            && crate::with_current_thread(|thread| thread.is_some_and(identical)))
}

/// What the values that are [`same`] as a foreign one have in common.
#[cold]
pub(crate) fn identity(value: Value) -> u64 {
    crate::with_current_thread(|thread| thread.map_or(0, |it| interop::identity(it, value) as u64))
}

/// What to add to the error for a value that was taken for an array or a buffer, if it is native.
#[cold]
pub(crate) fn array_advice(cx: Cx, value: Value) -> Res<&'static str> {
    Ok(if has_trait(value, Traits::ELEMENTS) {
        ". Copy its elements first, as in Uint8Array.from(elements)"
    } else if !has_trait(value, Traits::POINTER) {
        ""
    } else if interop::has_member(cx.thread, value, "array")? {
        ". A pointer has no length: use pointer.array(length), as in Uint8Array.from(pointer.array(16))"
    } else {
        ". A pointer has no length: use Array.from({length}, (_, index) => pointer[index])"
    })
}

/// Foreign arrays, functions and errors have the methods of JavaScript's own.
fn prototype(cx: Cx, value: Value) -> Obj {
    let traits = interop::traits(cx.thread, value);
    match () {
        () if traits.contains(Traits::ELEMENTS) => cx.library().array_prototype.get(cx),
        () if traits.contains(Traits::EXECUTABLE) => cx.library().function_prototype.get(cx),
        () if traits.contains(Traits::EXCEPTION) => cx.error_prototype(ErrorKind::Error),
        () if traits.contains(Traits::ITERABLE) => cx.library().foreign_iterable_prototype.get(cx),
        () => PROTOTYPE.get(cx),
    }
}

pub(crate) static PROTOTYPE: Intrinsic = Intrinsic::plain(&[
    Member::method("toString", 0, |cx, args| {
        Ok(cx.string(&interop::display(cx.thread, unwrap(args.this))?))
    }),
    Member::method("valueOf", 0, |_, args| Ok(args.this)),
    Member::method("[Symbol.dispose]", 0, |cx, args| {
        interop::dispose(cx.thread, unwrap(args.this)).map(|()| Value::UNDEFINED)
    })
    .under(&symbols::DISPOSE),
]);

/// An object that stands in for a foreign value where the specification needs an object.
pub(crate) fn wrap(cx: Cx, value: Value) -> Obj {
    // A map from another language is as plain as an object literal.
    let prototype = if is_record(cx, value) {
        cx.library().object_prototype.get(cx)
    } else {
        prototype(cx, value)
    };
    cx.object_of_kind(Kind::Foreign, Some(prototype), value)
}

/// Whether a value is, or [wraps](wrap), an array of another language.
pub(crate) fn is_array(value: Value) -> bool {
    has_trait(unwrap(value), Traits::ELEMENTS)
}

/// Whether a value is an object of another language that has nothing but members.
pub(crate) fn is_record(cx: Cx, value: Value) -> bool {
    is_foreign(value) && interop::traits(cx.thread, value) == Traits::MEMBERS
}

pub(crate) fn unwrap(value: Value) -> Value {
    value
        .as_object()
        .filter(|object| object.kind() == Kind::Foreign)
        .map_or(value, |object| object.internal())
}

fn size(cx: Cx, value: Value) -> Res<Option<u64>> {
    interop::traits(cx.thread, value)
        .contains(Traits::ELEMENTS)
        .then(|| interop::size(cx.thread, value))
        .transpose()
}

/// What a key names in a foreign value.
enum Part {
    Element(u64),
    Member(String),
    Length(u64),
}

fn part(cx: Cx, value: Value, key: Key) -> Res<Option<Part>> {
    if let (Some(index), Some(size)) = (key.index(), size(cx, value)?) {
        return Ok((u64::from(index) < size).then_some(Part::Element(index.into())));
    } else if let Some(index) = key.index().filter(|_| has_trait(value, Traits::POINTER)) {
        // A pointer has elements, but no size.
        return Ok(Some(Part::Element(index.into())));
    } else if key.is_symbol() {
        return Ok(None);
    }
    let name = key.to_string();
    if interop::has_member(cx.thread, value, &name)? {
        return Ok(Some(Part::Member(name)));
    }
    Ok(if name == "length" { size(cx, value)?.map(Part::Length) } else { None })
}

fn read(cx: Cx, value: Value, part: Part) -> Res {
    match part {
        Part::Element(index) => interop::read_element(cx.thread, value, index),
        Part::Member(name) => interop::read_member(cx.thread, value, &name),
        Part::Length(length) => Ok(length.into()),
    }
}

pub(crate) fn get(cx: Cx, value: Value, key: Key) -> Res {
    match part(cx, value, key)? {
        Some(part) => read(cx, value, part),
        None => prototype(cx, value).get_for(cx, key, value).inspect(|inherited| {
            if inherited.is_undefined() {
                misses::note(cx, value, key);
            }
        }),
    }
}

/// As [`get`], for a property that is not put in a variable.
pub(crate) fn get_for(cx: Cx, value: Value, key: Key, purpose: interop::Use) -> Res {
    match part(cx, value, key)? {
        Some(Part::Member(name)) => interop::read_member_for(cx.thread, value, &name, purpose),
        Some(Part::Element(index)) => interop::read_element_for(cx.thread, value, index, purpose),
        _ => get(cx, value, key),
    }
}

pub(crate) fn has(cx: Cx, value: Value, key: Key) -> Res<bool> {
    Ok(part(cx, value, key)?.is_some() || prototype(cx, value).has(cx, key)?)
}

pub(crate) fn set(cx: Cx, value: Value, key: Key, new: Value) -> Res<()> {
    match (key.index(), size(cx, value)?) {
        (Some(index), size) if size.is_some() || has_trait(value, Traits::POINTER) => {
            interop::write_element(cx.thread, value, index.into(), new)
        }
        (None, Some(size))
            if key == names::LENGTH.key(cx)
                && let Some(length) = interop::as_u64(new).filter(|&length| length <= size) =>
        {
            let remove = |index| interop::remove_element(cx.thread, value, index).map(drop);
            (length..size).rev().try_for_each(remove)
        }
        _ if key.is_symbol() => {
            cx.type_error(format!("Cannot set {key} on {}", value.describe(cx)))
        }
        _ => interop::write_member(cx.thread, value, &key.to_string(), new),
    }
}

pub(crate) fn invoke(cx: Cx, value: Value, key: Key, arguments: &[Value]) -> Res {
    let name = key.to_string();
    if !interop::has_member(cx.thread, value, &name)? && prototype(cx, value).has(cx, key)? {
        return get(cx, value, key)?.call(cx, value, arguments);
    }
    interop::invoke_member(cx.thread, value, &name, arguments)
}

/// The internal methods of the object that [`wrap`] makes.
pub(crate) struct ForeignMethods;

impl Exotic for ForeignMethods {
    fn get_own(&self, cx: Cx, object: Obj, key: Key) -> Res<Option<Own>> {
        let Some(part) = part(cx, object.internal(), key)? else { return Ok(None) };
        let flags = if matches!(part, Part::Length(_)) { Flags::WRITABLE } else { Flags::ALL };
        Ok(Some(Own::new(read(cx, object.internal(), part)?, flags)))
    }

    fn define(&self, cx: Cx, object: Obj, key: Key, descriptor: Descriptor) -> Res<bool> {
        descriptor
            .value
            .map_or(Ok(false), |value| set(cx, object.internal(), key, value).map(|()| true))
    }

    fn has(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        has(cx, object.internal(), key)
    }

    fn get(&self, cx: Cx, object: Obj, key: Key, _: Value) -> Res {
        let value = object.internal();
        // Built-ins that take any object for an array would take a pointer for an empty one.
        if key == names::LENGTH.key(cx)
            && has_trait(value, Traits::POINTER)
            && part(cx, value, key)?.is_none()
        {
            let advice = array_advice(cx, value)?;
            return cx.type_error(format!("{} is not an array{advice}", value.describe(cx)));
        }
        get(cx, value, key)
    }

    fn set(&self, cx: Cx, object: Obj, key: Key, value: Value, _: Value) -> Res<bool> {
        set(cx, object.internal(), key, value).map(|()| true)
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        match part(cx, object.internal(), key)? {
            // Removing any other would move those after it.
            Some(Part::Element(index)) if size(cx, object.internal())? != Some(index + 1) => {
                cx.type_error(format!("{} cannot have a hole", object.internal().describe(cx)))
            }
            Some(Part::Element(index)) => {
                interop::remove_element(cx.thread, object.internal(), index)
            }
            Some(Part::Member(name)) => interop::remove_member(cx.thread, object.internal(), &name),
            other => Ok(other.is_none()),
        }
    }

    fn keys(&self, cx: Cx, object: Obj) -> Res<Keys> {
        let mut keys = Keys::new(cx);
        match size(cx, object.internal())? {
            Some(size) => (0..size).for_each(|index| keys.push(index.key(cx))),
            None => interop::members(cx.thread, object.internal())?
                .iter()
                .for_each(|name| keys.push(name.as_str().key(cx))),
        }
        Ok(keys)
    }
}

root!("%ForeignPrototype%", PROTOTYPE);
