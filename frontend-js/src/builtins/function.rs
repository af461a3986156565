//! `Function`.

use super::support::{callee_name, incompatible};
use crate::lower::eval::function_constructor;
use crate::objects::code::source_text;
use crate::objects::function::ordinary_has_instance;
use crate::prelude::*;

pub(crate) static FUNCTION: Intrinsic =
    Intrinsic::class("Function", 1, &FUNCTION_PROTOTYPE, function_constructor);

pub(crate) static FUNCTION_PROTOTYPE: Intrinsic = Intrinsic::custom(|cx| {
    let body = Body::Rust(|_, _| Ok(Value::UNDEFINED));
    cx.native(cx.library().object_prototype.get(cx), false, names::EMPTY.value(cx), 0, body, &[])
})
.with(&[
    Member::value("arguments", restricted).flags(RESTRICTED),
    Member::value("caller", restricted).flags(RESTRICTED),
    Member::intrinsic("constructor", &FUNCTION),
    Member::method("apply", 2, |cx, args| {
        let function = args.this.require_callable(cx)?;
        match args.at(1) {
            Value::UNDEFINED | Value::NULL => function.call_through(cx, args.at(0), &[]),
            list => {
                array_like(cx, list)?.with_list(cx, |it| function.call_through(cx, args.at(0), it))
            }
        }
    }),
    Member::method("bind", 1, bind),
    Member::method("call", 1, |cx, args| args.this.call_through(cx, args.at(0), args.from(1))),
    Member::method("toString", 0, to_string),
    Member::method("", 1, |cx, args| Ok(ordinary_has_instance(cx, args.this, args.at(0))?.into()))
        .under(&symbols::HAS_INSTANCE)
        .flags(Flags::NONE),
]);

/// The getter and setter of the properties that strict functions must not have.
pub(super) static THROW_TYPE_ERROR: Intrinsic = Intrinsic::custom(|cx| {
    let function = cx.function("", 0, |cx, args| {
            // As if a sloppy function had these properties of its own, as it has in node.
            let code = args.this.data::<Code>();
            if args.this.is_constructor() && code.is_some_and(|code| !code.scope.strict) {
                let is_running = stack::beneath(cx, args.this, 0).is_some();
                return match is_running && args.values.is_empty() {
                    true => cx.type_error(
                        "A running function has no 'arguments' property here, and has 'caller' only if it reads it under its own name",
                    ),
                    false => Ok(Value::NULL),
                };
            }
            cx.type_error(
                "'caller', 'callee', and 'arguments' properties may not be accessed on strict mode \
                 functions or the arguments objects for calls to them",
            )
        });
    function.put(cx, &names::LENGTH, 0, Flags::NONE);
    function.put(cx, &names::NAME, names::EMPTY.value(cx), Flags::NONE);
    function.ordinary_prevent_extensions(cx);
    function
});

root!("%ThrowTypeError%", THROW_TYPE_ERROR);

const RESTRICTED: Flags = Flags::CONFIGURABLE.with(Flags::ACCESSOR, true);

fn restricted(cx: Cx) -> Value {
    let thrower = THROW_TYPE_ERROR.get(cx).into();
    Own::accessor_pair(cx, thrower, thrower, RESTRICTED).value
}

/// What CreateListFromArrayLike accepts.
pub(super) fn array_like(cx: Cx, list: Value) -> Res<Obj> {
    match list.unpack() {
        Type::Object(_) | Type::Foreign => list.to_object(cx),
        _ => cx.type_error("CreateListFromArrayLike called on non-object"),
    }
}

/// The `length` and `name` of a function that is about to be bound.
fn length_and_name(cx: Cx, target: Obj) -> Res<(f64, Value)> {
    if let Some(code) = target.data::<Code>().filter(|_| target.has_trait(traits::LAZY)) {
        return Ok((code.length() as f64, code.name.into()));
    }
    let length = match target.has_own(cx, &names::LENGTH)? {
        true => Some(target.get(cx, &names::LENGTH)?).filter(|length| length.is_number()),
        false => None,
    };
    let length = length.map_or(Ok(0.0), |length| length.to_integer(cx))?;
    let name = target.get(cx, &names::NAME)?.as_string();
    cx.check_string_length(name.map_or(0, |name| "bound ".len() + name.len()))?;
    Ok((length, name.map_or(names::EMPTY.value(cx), Value::from)))
}

pub(super) fn bind(cx: Cx, args: &Args) -> Res {
    if !args.this.is_callable() {
        return cx.type_error("Bind must be called on a function");
    }
    let target = args.this.to_object(cx)?;
    let (prototype, (length, name)) = (target.get_prototype_of(cx)?, length_and_name(cx, target)?);
    let length = (length - args.from(1).len() as f64).max(0.0);
    let mut captures = smallvec::SmallVec::<[Value; 8]>::from_slice(&[args.this, args.at(0)]);
    captures.extend_from_slice(args.from(1));
    let bound = cx.bound_function(prototype, name, length as u32, &captures);
    if length > u32::MAX.into() {
        bound.put(cx, &names::LENGTH, length, Flags::CONFIGURABLE);
    }
    Ok(bound.into())
}

fn to_string(cx: Cx, args: &Args) -> Res {
    if !args.this.is_callable() {
        return incompatible(cx, args);
    }
    let callee = args.this.to_object(cx)?;
    Ok(source_text(cx, callee).map(Value::from).unwrap_or_else(|| {
        let name = callee_name(&Args { callee, ..*args });
        // The text must be valid syntax, which a name such as `$&` is not.
        let is_nameless = callee.has_trait(traits::BOUND) || name.contains(['&', '+', '`', '\'']);
        let name = if is_nameless { "" } else { &name };
        cx.string(&format!("function {name}() {{ [native code] }}"))
    }))
}
