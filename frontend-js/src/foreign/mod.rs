//! The values of other languages, as scripts see them.

mod receiver;
mod sites;

pub(crate) use sites::{
    specialise_call, specialise_construct, specialise_element, specialise_read, specialise_write,
};

use crate::builtins;
use crate::prelude::*;
use perigord_engine::interop::{self, Traits};
use perigord_engine::{Env, Source, Thread};

pub(crate) static POLYGLOT: Intrinsic = Intrinsic::object(
    Some(&builtins::OBJECT_PROTOTYPE),
    &[
        Member::method("eval", 2, |cx, args| {
            Env::of(cx.thread).eval(
                cx.thread,
                &text(cx, args, 0)?,
                &Source::new("<eval>", text(cx, args, 1)?),
            )
        }),
        Member::method("evalFile", 2, |cx, args| {
            Env::of(cx.thread).eval_file(cx.thread, &text(cx, args, 0)?, text(cx, args, 1)?)
        }),
        Member::method("export", 2, |cx, args| {
            Env::of(cx.thread).export(&text(cx, args, 0)?, args.at(1));
            Ok(args.at(1))
        }),
        Member::method("import", 1, |cx, args| {
            Ok(Env::of(cx.thread).import(&text(cx, args, 0)?).unwrap_or_default())
        }),
        Member::tag("Polyglot"),
    ],
);

fn text(cx: Cx, args: &Args, index: usize) -> Res<String> {
    match args.at(index).as_string() {
        Some(text) => Ok(text.to_string()),
        None => cx.type_error(format!(
            "Argument {} must be a string, not {}",
            index + 1,
            args.at(index).describe(cx)
        )),
    }
}

#[inline]
pub(crate) fn is_foreign(value: Value) -> bool {
    matches!(value.unpack(), Type::Foreign)
}

/// Whether a value is foreign and answers this group of messages.
pub(crate) fn has_trait(value: Value, wanted: Traits) -> bool {
    is_foreign(value)
        && Thread::with_current(|thread| {
            thread.is_some_and(|thread| interop::traits(thread, value).contains(wanted))
        })
}

/// Whether two objects, of any languages, stand for the same thing.
pub(crate) fn same(a: Value, b: Value) -> bool {
    let identical = |thread: &Thread| interop::identity(thread, a) == interop::identity(thread, b);
    a == b
        || (is_foreign(a)
            && is_foreign(b)
            && Thread::with_current(|thread| thread.is_some_and(identical)))
}

/// Foreign arrays, functions and errors have the methods of JavaScript's own.
fn prototype(cx: Cx, value: Value) -> Obj {
    let traits = interop::traits(cx.thread, value);
    match () {
        () if traits.contains(Traits::ELEMENTS) => builtins::ARRAY_PROTOTYPE.get(cx),
        () if traits.contains(Traits::EXECUTABLE) => builtins::FUNCTION_PROTOTYPE.get(cx),
        () if traits.contains(Traits::EXCEPTION) => {
            builtins::error_prototype(ErrorKind::Error).get(cx)
        }
        () => PROTOTYPE.get(cx),
    }
}

static PROTOTYPE: Intrinsic = Intrinsic::object(
    Some(&builtins::OBJECT_PROTOTYPE),
    &[
        Member::method("toString", 0, |cx, args| {
            Ok(cx.string(&interop::display(cx.thread, unwrap(args.this))?))
        }),
        Member::method("valueOf", 0, |_, args| Ok(args.this)),
        Member::method("[Symbol.dispose]", 0, |cx, args| {
            interop::dispose(cx.thread, unwrap(args.this)).map(|()| Value::UNDEFINED)
        })
        .under(&symbols::DISPOSE),
    ],
);

/// An object that stands in for a foreign value where the specification needs an object.
pub(crate) fn wrap(cx: Cx, value: Value) -> Obj {
    cx.object_of_kind(Kind::Foreign, Some(prototype(cx, value)), value)
}

fn unwrap(value: Value) -> Value {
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
        None => prototype(cx, value).get_for(cx, key, value),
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
        // Array methods assign the length that the elements have already given it.
        (None, Some(size)) if key == names::LENGTH.key(cx) && new.strict_equals(size.into()) => {
            Ok(())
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
        get(cx, object.internal(), key)
    }

    fn set(&self, cx: Cx, object: Obj, key: Key, value: Value, _: Value) -> Res<bool> {
        set(cx, object.internal(), key, value).map(|()| true)
    }

    fn delete(&self, cx: Cx, object: Obj, key: Key) -> Res<bool> {
        match part(cx, object.internal(), key)? {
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
