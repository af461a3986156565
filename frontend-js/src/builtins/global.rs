//! The global functions that parse numbers and escape text.

use crate::objects::convert::is_space;
use crate::objects::text::{code_points, hexadecimal};
use crate::prelude::*;
use num_traits::ToPrimitive;

pub(super) static PARSE_FLOAT: Intrinsic =
    Intrinsic::function("parseFloat", 1, |cx, args| Ok(parse_float(args.at(0).to_str(cx)?).into()));

pub(super) static PARSE_INT: Intrinsic = Intrinsic::function("parseInt", 2, |cx, args| {
    // These are written with no exponent.
    if let Some(number) =
        args.at(0).as_number().filter(|it| (1.0..2f64.powi(53)).contains(&it.abs()) || *it == 0.0)
        && (args.at(1).is_undefined() || args.at(1).as_int() == Some(10))
    {
        return Ok((number.trunc() + 0.0).into());
    }
    Ok(parse_int(args.at(0).to_str(cx)?, args.at(1).to_int32(cx)?).into())
});

/// What `encodeURI` and `decodeURI` leave alone, and their twins for components do not.
pub(super) const RESERVED: &str = ";/?:@&=+$,#";

/// The characters after any white space, for as long as `fits` takes each, given those before it.
fn number_prefix(text: Gc<Str>, fits: impl Fn(&[u8], u8) -> bool) -> smallvec::SmallVec<[u8; 32]> {
    let (mut prefix, mut scratch) = (smallvec::SmallVec::new(), Scratch::default());
    let units = paced(text.units().iter()).skip_while(|&unit| is_space(unit));
    for byte in units.map_while(|unit| u8::try_from(unit).ok()) {
        if !fits(&prefix, byte) {
            break;
        }
        scratch.add(2);
        prefix.push(byte);
    }
    prefix
}

fn split_sign(text: &[u8]) -> (f64, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] => (1.0, rest),
        _ => (1.0, text),
    }
}

pub(crate) fn parse_float(text: Gc<Str>) -> f64 {
    if let Some(short) = (text.len() < 32).then(|| text.units().as_ascii()).flatten()
        && short.ends_with(|it: char| it.is_ascii_digit())
        && let Ok(number) = short.parse()
    {
        return number;
    }
    let marks = Cell::new(0);
    // No number has more characters that are not digits than `-Infinity` has.
    let text = number_prefix(text, |_, byte| {
        marks.update(|count| count + usize::from(!byte.is_ascii_digit()));
        marks.get() <= 9 && (byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    });
    let (sign, text) = split_sign(&text);
    if text.starts_with(b"Infinity") {
        return sign * f64::INFINITY;
    }
    let after_digits =
        |at: usize| at + text[at..].iter().take_while(|it| it.is_ascii_digit()).count();
    let mut end = after_digits(0);
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1);
    }
    if let [b'e' | b'E', exponent @ ..] = &text[end..] {
        let start = text.len() - split_sign(exponent).1.len();
        end = Some(after_digits(start)).filter(|&end| end > start).unwrap_or(end);
    }
    sign * Units::Latin1(&text[..end]).to_text().parse().unwrap_or(f64::NAN)
}

pub(crate) fn parse_int(text: Gc<Str>, radix: i32) -> f64 {
    if let Some(short) = (text.len() <= 10).then(|| text.units().as_ascii()).flatten()
        && let base @ 2..=36 = if radix == 0 { 10 } else { radix }
        && let Ok(number) = u64::from_str_radix(short, base as u32)
    {
        return number as f64;
    }
    let text = number_prefix(text, |before, byte| {
        let is_hexadecimal = matches!(split_sign(before).1, [b'0', b'x' | b'X', ..]);
        let digits = if is_hexadecimal { radix.max(16) } else { radix.max(10) }.min(36) as u32;
        char::from(byte).is_digit(digits) || (before.len() < 3 && b"+-xX".contains(&byte))
    });
    let (sign, text) = split_sign(&text);
    let (radix, text) = match (radix, text) {
        (0 | 16, [b'0', b'x' | b'X', rest @ ..]) => (16, rest),
        (0, _) => (10, text),
        (2..=36, _) => (radix as u32, text),
        _ => return f64::NAN,
    };
    let digit = |byte: &u8| char::from(*byte).to_digit(radix);
    let digits = &text[..text.iter().map_while(digit).count()];
    let magnitude = match digits.len() {
        1100.. if digits[..digits.len() - 1099].iter().any(|&it| it != b'0') => Some(f64::INFINITY),
        0 => None,
        1..=10 => Some(
            digits
                .iter()
                .filter_map(digit)
                .fold(0.0, |sum, digit| sum * f64::from(radix) + f64::from(digit)),
        ),
        _ => bignum::parse(digits, radix).and_then(|number| number.to_f64()),
    };
    sign * magnitude.unwrap_or(f64::NAN)
}

fn malformed<T>(cx: Cx) -> Res<T> {
    cx.throw_error(ErrorKind::Uri, "URI malformed")
}

fn push_escape(text: &mut Text, byte: u8) {
    let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
    [b'%', digit(byte >> 4), digit(byte & 15)].into_iter().for_each(|it| text.push(it.into()));
}

pub(super) fn encode_uri(cx: Cx, value: Value, kept: &str) -> Res {
    let (source, mut text) = (value.to_str(cx)?, Text::default());
    for point in code_points(source.units()) {
        match char::from_u32(point) {
            None => return malformed(cx),
            Some(c)
                if c.is_ascii_alphanumeric()
                    || c.is_ascii_punctuation()
                        && "-_.!~*'()".chars().chain(kept.chars()).any(|it| it == c) =>
            {
                text.push(point as u16);
            }
            Some(c) => {
                c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| push_escape(&mut text, byte));
            }
        }
    }
    text.finish(cx)
}

pub(super) fn decode_uri(cx: Cx, value: Value, kept: &str) -> Res {
    let (source, mut text, mut at) = (value.to_str(cx)?, Text::default(), 0);
    let units = source.units();
    let is_escape = |at: usize| units.get(at) == Some(b'%'.into());
    let byte = |at: usize| Some(hexadecimal(units, at + 1, 2).filter(|_| is_escape(at))? as u8);
    let character = |at: usize| {
        let count = (byte(at)?.leading_ones() as usize).max(1);
        let bytes: Option<Vec<u8>> = (0..count).map(|index| byte(at + 3 * index)).collect();
        str::from_utf8(&bytes?).ok()?.chars().next()
    };
    while let Some(unit) = units.get(at) {
        match is_escape(at).then(|| character(at)) {
            Some(None) => return malformed(cx),
            Some(Some(c)) if !kept.contains(c) => {
                text.push_code_point(c.into());
                at += 3 * c.len_utf8();
            }
            _ => {
                text.push(unit);
                at += 1;
            }
        }
    }
    text.finish(cx)
}

pub(super) fn escape(cx: Cx, args: &Args) -> Res {
    let (source, mut text) = (args.at(0).to_str(cx)?, Text::default());
    for unit in source.units().iter() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || b"@*_+-./".contains(&byte) => {
                text.push(unit)
            }
            Ok(byte) => push_escape(&mut text, byte),
            Err(_) => text.push_str(&format!("%u{unit:04X}")),
        }
    }
    text.finish(cx)
}

pub(super) fn unescape(cx: Cx, args: &Args) -> Res {
    let (source, mut text, mut at) = (args.at(0).to_str(cx)?, Text::default(), 0);
    let units = source.units();
    while let Some(unit) = units.get(at) {
        let escaped = match (unit, units.get(at + 1)) {
            (0x25, Some(0x75)) => hexadecimal(units, at + 2, 4).map(|unit| (unit, 6)),
            (0x25, _) => hexadecimal(units, at + 1, 2).map(|unit| (unit, 3)),
            _ => None,
        };
        let (unit, width) = escaped.unwrap_or((unit, 1));
        text.push(unit);
        at += width;
    }
    text.finish(cx)
}
