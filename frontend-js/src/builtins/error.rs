//! `Error` and its subclasses.

use super::support::{object_argument, this_object};
use crate::objects::errors::error_to_string;
use crate::prelude::*;

pub(crate) static ERROR: Intrinsic = Intrinsic::class("Error", 1, &ERROR_PROTOTYPE, |cx, args| {
    construct(cx, args, &ERROR_PROTOTYPE, args.values)
})
.with(&[
    Member::method("captureStackTrace", 2, capture_stack_trace),
    Member::method("isError", 1, |_, args| {
        Ok(args.at(0).as_object().is_some_and(|it| it.kind() == Kind::Error).into())
    }),
    Member::method("prepareStackTrace", 2, stack::prepare),
    Member::value("stackTraceLimit", |_| stack::DEFAULT_LIMIT.into()).flags(Flags::ALL),
]);

static ERROR_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&ERROR).with(&[
    Member::text("name", "Error"),
    Member::text("message", ""),
    Member::method("toString", 0, |cx, args| error_to_string(cx, this_object(cx, args)?)),
]);

macro_rules! subclass {
    ($constructor:ident, $prototype:ident, $name:literal) => {
        subclass!($constructor, $prototype, $name, 1, |cx, args| {
            construct(cx, args, &$prototype, args.values)
        });
    };
    ($constructor:ident, $prototype:ident, $name:literal, $length:literal, $body:expr) => {
        pub(super) static $constructor: Intrinsic =
            Intrinsic::class($name, $length, &$prototype, $body).extending(&ERROR);
        static $prototype: Intrinsic = Intrinsic::inheriting(&ERROR_PROTOTYPE).with(&[
            Member::intrinsic("constructor", &$constructor),
            Member::text("name", $name),
            Member::text("message", ""),
        ]);
    };
}

subclass!(EVAL_ERROR, EVAL_PROTOTYPE, "EvalError");
subclass!(RANGE_ERROR, RANGE_PROTOTYPE, "RangeError");
subclass!(REFERENCE_ERROR, REFERENCE_PROTOTYPE, "ReferenceError");
subclass!(SYNTAX_ERROR, SYNTAX_PROTOTYPE, "SyntaxError");
subclass!(TYPE_ERROR, TYPE_PROTOTYPE, "TypeError");
subclass!(URI_ERROR, URI_PROTOTYPE, "URIError");
subclass!(AGGREGATE_ERROR, AGGREGATE_PROTOTYPE, "AggregateError", 2, construct_aggregate);
subclass!(SUPPRESSED_ERROR, SUPPRESSED_PROTOTYPE, "SuppressedError", 3, construct_suppressed);

pub(crate) fn error_prototype(kind: ErrorKind) -> &'static Intrinsic {
    match kind {
        ErrorKind::Error => &ERROR_PROTOTYPE,
        ErrorKind::Eval => &EVAL_PROTOTYPE,
        ErrorKind::Range => &RANGE_PROTOTYPE,
        ErrorKind::Reference => &REFERENCE_PROTOTYPE,
        ErrorKind::Syntax => &SYNTAX_PROTOTYPE,
        ErrorKind::Type => &TYPE_PROTOTYPE,
        ErrorKind::Uri => &URI_PROTOTYPE,
        ErrorKind::Aggregate => &AGGREGATE_PROTOTYPE,
        ErrorKind::Suppressed => &SUPPRESSED_PROTOTYPE,
    }
}

/// `values` are the message and the options.
fn construct(cx: Cx, args: &Args, default: &'static Intrinsic, values: &[Value]) -> Res {
    let prototype = cx.prototype_for(args.new_target, default)?;
    let message = values.first().filter(|message| !message.is_undefined());
    let message = message.map(|message| message.to_str(cx)).transpose()?;
    // The constructors of subclasses are not in the stack.
    let depth = stack::limit(cx).unwrap_or(0);
    let trace = stack::beneath(cx, args.new_target, depth);
    let trace = trace.unwrap_or_else(|| cx.thread.stack_trace(depth));
    let error = cx.error_at(prototype, message.map_or(Value::UNDEFINED, Value::from), trace);
    if let Some(options) = values.get(1).and_then(|options| options.as_object())
        && options.has(cx, "cause")?
    {
        error.put(cx, "cause", options.get(cx, "cause")?, Flags::HIDDEN);
    }
    Ok(error.into())
}

fn construct_aggregate(cx: Cx, args: &Args) -> Res {
    let error = construct(cx, args, &AGGREGATE_PROTOTYPE, args.from(1))?.to_object(cx)?;
    let errors = Iter::new(cx, args.at(0))?.collect(cx)?;
    error.put(cx, "errors", cx.array_from(errors), Flags::HIDDEN);
    Ok(error.into())
}

fn construct_suppressed(cx: Cx, args: &Args) -> Res {
    let error = construct(cx, args, &SUPPRESSED_PROTOTYPE, &[args.at(2)])?.to_object(cx)?;
    error.put(cx, "error", args.at(0), Flags::HIDDEN);
    error.put(cx, "suppressed", args.at(1), Flags::HIDDEN);
    Ok(error.into())
}

fn capture_stack_trace(cx: Cx, args: &Args) -> Res {
    stack::capture(cx, object_argument(cx, args, 0)?, args.at(1)).map(|()| Value::UNDEFINED)
}
