//! The core of `util`.

use super::assert::equality::deep_equal;
use super::export;
use crate::builtins::promise::{new_promise, reject_promise, resolve_promise};
use crate::builtins::symbol;
use crate::host::globals::{arguments, encoding};
use crate::host::inspect::{INSPECT, Options, format_with};
use crate::prelude::*;

pub(super) static UTIL: Intrinsic = Intrinsic::plain(&[
    export("format", 0, |cx, args| {
        format_with(cx, args.values, Options::defaults(cx)?)?.finish(cx)
    }),
    export("formatWithOptions", 1, |cx, args| {
        let given = arguments::object(cx, args.at(0), "inspectOptions")?;
        format_with(cx, args.from(1), Options::defaults(cx)?.with(cx, given.into())?)?.finish(cx)
    }),
    export("inherits", 2, inherits),
    Member::intrinsic("inspect", &INSPECT).flags(Flags::ALL),
    export("isDeepStrictEqual", 2, |cx, args| {
        Ok(deep_equal(cx, args.at(0), args.at(1), true)?.into())
    }),
    Member::intrinsic("promisify", &PROMISIFY).flags(Flags::ALL),
    Member::intrinsic("TextDecoder", &encoding::TEXT_DECODER).flags(Flags::ALL),
    Member::intrinsic("TextEncoder", &encoding::TEXT_ENCODER).flags(Flags::ALL),
]);

static PROMISIFY: Intrinsic = Intrinsic::function("promisify", 1, promisify)
    .with(&[Member::value("custom", custom_symbol).flags(Flags::ALL)]);

fn custom_symbol(cx: Cx) -> Value {
    symbol::registered(cx, Str::intern(cx.heap(), "nodejs.util.promisify.custom"))
        .unwrap_or_default()
}

fn inherits(cx: Cx, args: &Args) -> Res {
    for (name, class) in [("ctor", args.at(0)), ("superCtor", args.at(1))] {
        if class.is_nullish() {
            return arguments::wrong_type(cx, name, "of type function", class);
        }
    }
    let (child, parent) = (args.at(0).to_object(cx)?, args.at(1).get(cx, &names::PROTOTYPE)?);
    if !parent.is_object() && parent != Value::NULL {
        return arguments::wrong_type(cx, "superCtor.prototype", "of type object", parent);
    }
    child.define_or_throw(cx, "super_", Descriptor::data(args.at(1), Flags::HIDDEN))?;
    match child
        .get(cx, &names::PROTOTYPE)?
        .to_object(cx)?
        .set_prototype_of(cx, parent.as_object())?
    {
        true => Ok(Value::UNDEFINED),
        false => cx.type_error("The prototype cannot inherit from that of the superclass"),
    }
}

fn promisify(cx: Cx, args: &Args) -> Res {
    let original = arguments::function(cx, args.at(0), "original")?;
    let key = custom_symbol(cx).to_key(cx)?;
    let custom = original.get(cx, key)?;
    let function = if custom.to_boolean() {
        arguments::function(cx, custom, "util.promisify.custom")?.to_object(cx)?
    } else {
        let member = original.data::<Native>().and_then(|native| native.member.get());
        let body: NativeFn = match member.map(|member| member.1) {
            Some(name @ ("setTimeout" | "setImmediate")) => {
                return super::node_module(cx, "timers/promises")?.get(cx, name);
            }
            _ => named!("promisified function", promising),
        };
        let (function, source) = (cx.closure("", 0, &[original], body), original.to_object(cx)?);
        function.set_prototype_of(cx, source.get_prototype_of(cx)?)?;
        for key in source.keys(cx)?.iter() {
            if let Some(own) = source.get_own(cx, key)? {
                function.define_or_throw(cx, key, own.into())?;
            }
        }
        function
    };
    function.define_or_throw(cx, key, Descriptor::data(function.into(), Flags::CONFIGURABLE))?;
    Ok(function.into())
}

/// Gives a promise, which the captured function settles through a callback that takes an error and a value.
fn promising(cx: Cx, args: &Args) -> Res {
    let promise = new_promise(cx);
    let settle = cx.closure(
        "",
        2,
        &[promise.into()],
        named!("promisified callback", |cx, args| {
            match args.captures()[0].replace(Value::UNDEFINED).as_object() {
                Some(promise) if args.at(0).to_boolean() => reject_promise(cx, promise, args.at(0)),
                Some(promise) => resolve_promise(cx, promise, args.at(1))?,
                None => {}
            }
            Ok(Value::UNDEFINED)
        }),
    );
    if let Err(unwind) = call_back(cx, args, settle.into()) {
        let error = cx.catch(unwind)?;
        if settle.captures()[0].replace(Value::UNDEFINED).is_object() {
            reject_promise(cx, promise, error);
        }
    }
    Ok(promise.into())
}

fn call_back(cx: Cx, args: &Args, settle: Value) -> Res {
    let mut values = RootedVec::from_slice(cx.heap(), args.values);
    values.push(settle);
    args.captures()[0].get().call(cx, args.this, &values)
}
