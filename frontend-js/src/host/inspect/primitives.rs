//! How strings, numbers and the other primitives are shown.

use super::layout::quote;
use super::{Compact, Inspector, plural};
use crate::prelude::*;

/// Puts an underscore between each three digits, counting from the point.
fn separated(number: &str) -> String {
    let point = number.find('.').unwrap_or(number.len());
    let is_digit = |at: usize| number.as_bytes()[at].is_ascii_digit();
    let mut text = String::new();
    for (at, character) in number.char_indices() {
        let distance = if at < point { point - at } else { (at - point).saturating_sub(1) };
        if at > 0 && distance % 3 == 0 && is_digit(at - 1) && is_digit(at) {
            text.push('_');
        }
        text.push(character);
    }
    text
}

impl Inspector<'_> {
    pub(super) fn primitive(&self, value: Value) -> Res<String> {
        let digits = || match value.describe(self.cx) {
            text if self.options.numeric_separator && !text.contains('e') => separated(&text),
            text => text,
        };
        let (text, style) = match value.unpack() {
            Type::String(text) => return self.string(text),
            Type::Number(x) if x == 0.0 && x.is_sign_negative() => ("-0".into(), "number"),
            Type::Number(_) => (digits(), "number"),
            Type::BigInt(_) => (digits() + "n", "bigint"),
            Type::Bool(_) => (value.describe(self.cx), "boolean"),
            Type::Symbol(_) => (value.describe(self.cx), "symbol"),
            Type::Null => ("null".into(), "null"),
            _ => ("undefined".into(), "undefined"),
        };
        self.style(text, style)
    }

    fn string(&self, text: Gc<Str>) -> Res<String> {
        let length = text.len().min(self.options.max_string_length);
        let piece = |range| self.style(quote(text.units().slice(range)), "string");
        let (mut shown, mut start) = (String::new(), 0);
        let is_long = length > 16 && length + self.indentation + 4 > self.options.break_length;
        if is_long && self.options.compact != Compact::Always {
            for end in (1..length).filter(|&end| text.units().get(end - 1) == Some(0x0A)) {
                shown += &format!("{} +\n{}", piece(start..end)?, " ".repeat(self.indentation + 2));
                start = end;
            }
        }
        shown += &piece(start..length)?;
        Ok(match text.len() - length {
            0 => shown,
            more => format!("{shown}... {more} more character{}", plural(more)),
        })
    }
}
