//! `JSON`.

mod parse;
mod stringify;

pub(crate) use parse::parse_json;
pub(crate) use stringify::stringify;

use crate::objects::proxy::is_array;
use crate::prelude::*;

pub(super) static JSON: Intrinsic = Intrinsic::plain(&[
    Member::method("parse", 2, |cx, args| {
        let value = parse_json(cx, args.at(0).to_str(cx)?)?;
        if !args.at(1).is_callable() {
            return Ok(value);
        }
        revive(cx, args.at(1), holder_of(cx, value), names::EMPTY.key(cx))
    }),
    Member::method("stringify", 3, |cx, args| stringify(cx, args.at(0), args.at(1), args.at(2))),
    Member::tag("JSON"),
]);

/// The object that a reviver or replacer sees the whole value in.
fn holder_of(cx: Cx, value: Value) -> Obj {
    let holder = cx.object();
    holder.put(cx, &names::EMPTY, value, Flags::ALL);
    holder
}

/// InternalizeJSONProperty.
fn revive(cx: Cx, reviver: Value, holder: Obj, key: Key) -> Res {
    cx.safepoint()?;
    let value = holder.get(cx, key)?;
    if let Some(object) = value.as_object() {
        let update = |key: Key| match revive(cx, reviver, object, key)? {
            Value::UNDEFINED => object.delete(cx, key).map(drop),
            revived => object.define(cx, key, Descriptor::data(revived, Flags::ALL)).map(drop),
        };
        if is_array(cx, value)? {
            (0..object.length(cx)?).map(|index| index.key(cx)).try_for_each(update)?;
        } else {
            object.enumerable_keys(cx)?.iter().try_for_each(update)?;
        }
    }
    reviver.call(cx, holder.into(), &[key.to_value(cx), value])
}
