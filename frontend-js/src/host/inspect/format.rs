//! The arguments of `console.log`, with `%s` and its kin.

use super::{Compact, Options, inspect_with};
use crate::builtins::global::{parse_float, parse_int};
use crate::builtins::json::stringify;
use crate::objects::code::source_text;
use crate::prelude::*;

pub(crate) fn format(cx: Cx, values: &[Value]) -> Res<String> {
    Ok(format_with(cx, values, Options::defaults(cx)?)?.units().to_string())
}

pub(crate) fn format_with(cx: Cx, values: &[Value], options: Options) -> Res<Text> {
    let (mut text, mut rest) = (Text::default(), values.iter());
    if let Some(template) =
        values.first().and_then(|first| first.as_string()).filter(|_| values.len() > 1)
    {
        rest.next();
        let mut units = template.units().iter().peekable();
        while let Some(unit) = units.next() {
            let is_known =
                |next: u8| next == b'%' || (b"sdifjoOc".contains(&next) && rest.len() > 0);
            let specifier = units
                .next_if(|&next| unit == u16::from(b'%') && u8::try_from(next).is_ok_and(is_known));
            match specifier.map(|it| it as u8) {
                None | Some(b'%') => text.push(unit),
                Some(specifier) => {
                    let value = rest.next().copied().unwrap_or_default();
                    text.append(convert(cx, specifier, value, options)?.units());
                }
            }
            text.check(cx)?;
        }
    }
    while let (is_first, Some(&value)) = (rest.len() == values.len(), rest.next()) {
        text.push_str(if is_first { "" } else { " " });
        match value.as_string() {
            Some(string) => text.append(string.units()),
            None => text.push_str(&inspect_with(cx, value, options)?),
        }
        text.check(cx)?;
    }
    Ok(text)
}

fn convert(cx: Cx, specifier: u8, value: Value, options: Options) -> Res<Gc<Str>> {
    let show = |value, options| Ok(Str::new(cx.heap(), &inspect_with(cx, value, options)?));
    let plain = Options { colors: false, ..options };
    let number = |x: f64| show(x.into(), plain);
    match (specifier, value.unpack()) {
        (b'c', _) => Ok(Str::new(cx.heap(), "")),
        (b'd' | b'i' | b'f', Type::Symbol(_)) => number(f64::NAN),
        (b'd' | b'i', Type::BigInt(_)) => show(value, plain),
        (b'd', _) => number(value.to_number(cx)?),
        (b'i', _) => number(parse_int(value.to_str(cx)?, 0)),
        (b'f', _) => number(parse_float(value.to_str(cx)?)),
        (b'j', _) => json(cx, value)?.to_str(cx),
        (b'O', _) => show(value, options),
        (b'o', _) => {
            show(value, Options { depth: 4, show_hidden: true, show_proxy: true, ..options })
        }
        (_, Type::String(text)) => Ok(text),
        (_, Type::Object(object)) if object.is_callable() || has_own_text(cx, value)? => {
            value.to_str(cx)
        }
        _ => show(value, Options { depth: 0, compact: Compact::Levels(3), ..plain }),
    }
}

fn json(cx: Cx, value: Value) -> Res {
    stringify(cx, value, Value::UNDEFINED, Value::UNDEFINED).or_else(|unwind| {
        let error = cx.catch(unwind)?;
        let is_circular =
            error.describe(cx).starts_with("TypeError: Converting circular structure");
        if is_circular { Ok(cx.string("[Circular]")) } else { cx.throw(error) }
    })
}

/// Whether an object has a way to become a string that is not one of the language's own.
fn has_own_text(cx: Cx, value: Value) -> Res<bool> {
    let is_scripted = |method: Value| {
        method.as_object().is_some_and(|method| {
            method.bound_target().is_some() || source_text(cx, method).is_some()
        })
    };
    let is_buffer = value.as_object().and_then(|it| it.element_type()) == Some(ElementType::Uint8)
        && value.get(cx, super::custom_key(cx))?.is_callable();
    Ok(is_buffer
        || is_scripted(value.get(cx, &names::TO_STRING)?)
        || is_scripted(value.get(cx, &symbols::TO_PRIMITIVE)?))
}
