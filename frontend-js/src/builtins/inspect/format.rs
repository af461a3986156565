//! The arguments of `console.log`, with `%s` and its kin.

use super::{Options, inspect, inspect_with};
use crate::builtins::global::{parse_float, parse_int};
use crate::builtins::json::stringify;
use crate::prelude::*;

pub(in crate::builtins) fn format(cx: Cx, values: &[Value]) -> Res<String> {
    let (mut text, mut rest) = (String::new(), values.iter());
    if let Some(template) =
        values.first().and_then(|first| first.as_string()).filter(|_| values.len() > 1)
    {
        rest.next();
        let template = template.to_string();
        let mut characters = template.chars().peekable();
        while let Some(character) = characters.next() {
            let is_known =
                |&next: &char| next == '%' || ("sdifjoOc".contains(next) && rest.len() > 0);
            match characters.next_if(|next| character == '%' && is_known(next)) {
                None | Some('%') => text.push(character),
                Some(specifier) => {
                    text += &convert(cx, specifier, rest.next().copied().unwrap_or_default())?
                }
            }
        }
    }
    while let (is_first, Some(&value)) = (rest.len() == values.len(), rest.next()) {
        text += if is_first { "" } else { " " };
        text += &value.as_string().map_or_else(|| inspect(cx, value), |it| Ok(it.to_string()))?;
    }
    Ok(text)
}

fn convert(cx: Cx, specifier: char, value: Value) -> Res<String> {
    let number = |x: f64| inspect(cx, x.into());
    match (specifier, value.unpack()) {
        ('c', _) => Ok(String::new()),
        ('d' | 'i' | 'f', Type::Symbol(_)) => number(f64::NAN),
        ('d' | 'i', Type::BigInt(_)) | ('O', _) => inspect(cx, value),
        ('d', _) => number(value.to_number(cx)?),
        ('i', _) => number(parse_int(value.to_str(cx)?, 0)),
        ('f', _) => number(parse_float(value.to_str(cx)?)),
        ('j', _) => {
            Ok(stringify(cx, value, Value::UNDEFINED, Value::UNDEFINED)?.to_str(cx)?.to_string())
        }
        ('o', _) => inspect_with(cx, value, Options { depth: 4, ..Options::default() }),
        (_, Type::String(text)) => Ok(text.to_string()),
        (_, Type::Object(object)) if object.is_callable() || has_scripted_text(cx, value)? => {
            Ok(value.to_str(cx)?.to_string())
        }
        _ => inspect_with(cx, value, Options { depth: 0, ..Options::default() }),
    }
}

fn has_scripted_text(cx: Cx, value: Value) -> Res<bool> {
    let method = value.get(cx, &names::TO_STRING)?.as_object();
    Ok(method.is_some_and(|method| crate::script::source_text(cx, method).is_some()))
}
