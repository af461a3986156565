//! Checks arguments as node does, and refuses them with its codes.

use crate::host::inspect::inspect;
use crate::objects::errors::constructor_name;
use crate::prelude::*;
use std::ops::RangeInclusive;

/// The largest integer that a number holds exactly.
pub(crate) const MAX_SAFE: i64 = (1 << 53) - 1;

/// Such as `"path" argument` or `"options.mode" property`.
fn subject(name: &str) -> String {
    format!("\"{name}\" {}", if name.contains('.') { "property" } else { "argument" })
}

pub(crate) fn received(cx: Cx, value: Value) -> Res<String> {
    let class = match value.unpack() {
        Type::Undefined | Type::Null | Type::Foreign => return Ok(value.describe(cx)),
        Type::Object(function) if function.is_callable() => return Ok(value.describe(cx)),
        Type::Object(object) => {
            return Ok(format!("an instance of {}", constructor_name(cx, object)));
        }
        Type::String(text) if text.len() > 28 => {
            return Ok(format!("type string ('{}...')", text.units().slice(0..25)));
        }
        Type::String(_) => "string",
        Type::Bool(_) => "boolean",
        Type::Number(_) => "number",
        Type::Symbol(_) => "symbol",
        Type::BigInt(_) => "bigint",
    };
    Ok(format!("type {class} ({})", inspect(cx, value)?))
}

/// `expected` is as in "must be `of type string`".
pub(crate) fn wrong_type<T>(cx: Cx, name: &str, expected: &str, value: Value) -> Res<T> {
    let message =
        format!("The {} must be {expected}. Received {}", subject(name), received(cx, value)?);
    cx.throw_coded(ErrorKind::Type, "ERR_INVALID_ARG_TYPE", message)
}

/// `problem` is as in "The argument 'flags' `is invalid`".
pub(crate) fn wrong_value<T>(cx: Cx, name: &str, problem: &str, value: Value) -> Res<T> {
    let noun = if name.contains('.') { "property" } else { "argument" };
    let message = format!("The {noun} '{name}' {problem}. Received {}", inspect(cx, value)?);
    cx.throw_coded(ErrorKind::Type, "ERR_INVALID_ARG_VALUE", message)
}

pub(crate) fn out_of_range<T>(cx: Cx, name: &str, range: &str, value: Value) -> Res<T> {
    let message = format!(
        "The value of \"{name}\" is out of range. It must be {range}. Received {}",
        inspect(cx, value)?
    );
    cx.throw_coded(ErrorKind::Range, "ERR_OUT_OF_RANGE", message)
}

/// Refuses something that node has.
pub(crate) fn unsupported<T>(cx: Cx, what: &str) -> Res<T> {
    cx.throw_coded(ErrorKind::Error, "ERR_NOT_SUPPORTED", format!("{what} is not supported"))
}

pub(crate) fn require_count(cx: Cx, args: &Args, name: &str) -> Res<()> {
    if !args.values.is_empty() {
        return Ok(());
    }
    let message = format!("The {} must be specified", subject(name));
    cx.throw_coded(ErrorKind::Type, "ERR_MISSING_ARGS", message)
}

pub(crate) fn string(cx: Cx, value: Value, name: &str) -> Res<Gc<Str>> {
    value.as_string().map_or_else(|| wrong_type(cx, name, "of type string", value), Ok)
}

pub(crate) fn number(cx: Cx, value: Value, name: &str) -> Res<f64> {
    value.as_number().map_or_else(|| wrong_type(cx, name, "of type number", value), Ok)
}

pub(crate) fn function(cx: Cx, value: Value, name: &str) -> Res {
    if value.is_callable() { Ok(value) } else { wrong_type(cx, name, "of type function", value) }
}

pub(crate) fn object(cx: Cx, value: Value, name: &str) -> Res<Obj> {
    match value.unpack() {
        Type::Object(object) if !object.is_callable() && object.kind() != Kind::Array => Ok(object),
        Type::Foreign => value.to_object(cx),
        _ => wrong_type(cx, name, "of type object", value),
    }
}

pub(crate) fn integer(cx: Cx, value: Value, name: &str, range: RangeInclusive<i64>) -> Res<i64> {
    let number = number(cx, value, name)?;
    if number.fract() != 0.0 {
        out_of_range(cx, name, "an integer", value)
    } else if !range.contains(&(number as i64)) {
        out_of_range(cx, name, &format!(">= {} && <= {}", range.start(), range.end()), value)
    } else {
        Ok(number as i64)
    }
}

/// An integer from 0 to `max`, or else undefined.
pub(crate) fn size(cx: Cx, value: Value, name: &str, max: usize) -> Res<Option<usize>> {
    let check = || Ok(integer(cx, value, name, 0..=max as i64)? as usize);
    (!value.is_undefined()).then(check).transpose()
}

/// An option that may be left out, and is then false.
pub(crate) fn boolean(cx: Cx, value: Value, name: &str) -> Res<bool> {
    match value.unpack() {
        Type::Bool(on) => Ok(on),
        Type::Undefined | Type::Null => Ok(false),
        _ => wrong_type(cx, name, "of type boolean", value),
    }
}

/// A member of an object of options that may be left out.
pub(crate) fn option(cx: Cx, options: Value, name: &str) -> Res {
    match options.unpack() {
        Type::Object(_) | Type::Foreign => options.get(cx, name),
        _ => Ok(Value::UNDEFINED),
    }
}
