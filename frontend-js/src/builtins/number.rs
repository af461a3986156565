//! `Number`.

use super::global::{PARSE_FLOAT, PARSE_INT};
use super::intl;
use super::object::OBJECT_PROTOTYPE;
use super::support::{MAX_LENGTH, incompatible, unwrapped, wrap_if_new};
use crate::objects::convert::number_to_string;
use crate::prelude::*;
use num_bigint::BigUint;
use num_traits::ToPrimitive;

const MAX_SAFE_INTEGER: f64 = MAX_LENGTH as f64;

pub(crate) static NUMBER: Intrinsic = Intrinsic::class("Number", 1, &NUMBER_PROTOTYPE, construct)
    .with(&[
        Member::method("isFinite", 1, |_, args| test(args, f64::is_finite)),
        Member::method("isInteger", 1, |_, args| test(args, |x| x.fract() == 0.0)),
        Member::method("isNaN", 1, |_, args| test(args, f64::is_nan)),
        Member::method("isSafeInteger", 1, |_, args| {
            test(args, |x| x.fract() == 0.0 && x.abs() <= MAX_SAFE_INTEGER)
        }),
        Member::intrinsic("parseFloat", &PARSE_FLOAT),
        Member::intrinsic("parseInt", &PARSE_INT),
        Member::constant("MAX_VALUE", f64::MAX),
        Member::constant("MIN_VALUE", 5e-324),
        Member::constant("NaN", f64::NAN),
        Member::constant("NEGATIVE_INFINITY", f64::NEG_INFINITY),
        Member::constant("POSITIVE_INFINITY", f64::INFINITY),
        Member::constant("MAX_SAFE_INTEGER", MAX_SAFE_INTEGER),
        Member::constant("MIN_SAFE_INTEGER", -MAX_SAFE_INTEGER),
        Member::constant("EPSILON", f64::EPSILON),
    ]);

pub(crate) static NUMBER_PROTOTYPE: Intrinsic = Intrinsic::custom(|cx| {
    cx.object_of_kind(Kind::Wrapper, Some(OBJECT_PROTOTYPE.get(cx)), 0.into())
})
.with(&[
    Member::intrinsic("constructor", &NUMBER),
    Member::method("toExponential", 1, to_exponential),
    Member::method("toFixed", 1, to_fixed),
    Member::method("toPrecision", 1, to_precision),
    Member::method("toString", 1, to_string),
    Member::method("valueOf", 0, |cx, args| Ok(this(cx, args)?.into())),
    Member::method("toLocaleString", 0, |cx, args| {
        intl::format_number(cx, args, this(cx, args)?.into())
    }),
]);

fn construct(cx: Cx, args: &Args) -> Res {
    let number = match args.values.first().map(|value| value.to_numeric(cx)).transpose()? {
        None => 0.0,
        Some(Numeric::Number(x)) => x,
        Some(Numeric::BigInt(n)) => n.0.to_f64().unwrap_or(f64::NAN),
    };
    wrap_if_new(cx, args, number.into(), &NUMBER_PROTOTYPE)
}

fn test(args: &Args, holds: impl Fn(f64) -> bool) -> Res {
    Ok(args.at(0).as_number().is_some_and(holds).into())
}

fn this(cx: Cx, args: &Args) -> Res<f64> {
    unwrapped(args.this).as_number().map_or_else(|| incompatible(cx, args), Ok)
}

fn digit_count(cx: Cx, count: f64, least: u8, what: &str) -> Res<usize> {
    if count < f64::from(least) || count > 100.0 {
        return cx.range_error(format!("{what} must be between {least} and 100"));
    }
    Ok(count as usize)
}

fn sign(x: f64) -> &'static str {
    if x < 0.0 { "-" } else { "" }
}

/// The first `count` decimal digits of a magnitude, or as many as identify it, and the exponent of
/// the first. Ties round up, where Rust's formatting would round them to even.
fn digits(x: f64, count: Option<usize>) -> (String, i32) {
    let split = |text: String| {
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        (digits.replace('.', ""), exponent.parse().unwrap_or(0))
    };
    let Some(count) = count else { return split(format!("{:e}", x.abs())) };
    // Only a tie, which shows as a 5, is rounded otherwise than Rust does it.
    if !split(format!("{:.count$e}", x.abs())).0.ends_with('5') {
        return split(format!("{:.*e}", count - 1, x.abs()));
    }
    // No double has more significant digits than this.
    let (exact, exponent) = split(format!("{:.770e}", x.abs()));
    if exact.as_bytes()[count] < b'5' {
        return (exact[..count].to_owned(), exponent);
    }
    let rounded = (exact[..count].parse::<BigUint>().unwrap_or_default() + 1u8).to_string();
    (rounded[..count].to_owned(), exponent + i32::from(rounded.len() > count))
}

fn exponential(x: f64, (digits, exponent): (String, i32)) -> String {
    let point = if digits.len() > 1 { "." } else { "" };
    format!("{}{}{point}{}e{exponent:+}", sign(x), &digits[..1], &digits[1..])
}

fn to_exponential(cx: Cx, args: &Args) -> Res {
    let (x, count) = (this(cx, args)?, args.at(0).to_integer(cx)?);
    if !x.is_finite() {
        return Ok(number_to_string(cx, x).into());
    }
    let count = digit_count(cx, count, 0, "toExponential() argument")? + 1;
    Ok(cx.string(&exponential(x, digits(x, (!args.at(0).is_undefined()).then_some(count)))))
}

fn to_fixed(cx: Cx, args: &Args) -> Res {
    let x = this(cx, args)?;
    let count = digit_count(cx, args.at(0).to_integer(cx)?, 0, "toFixed() digits argument")?;
    let mut text = Text::default();
    text.push_str(sign(x));
    text.push_str(ryu_js::Buffer::new().format_to_fixed(x.abs(), count as u8));
    text.finish(cx)
}

fn to_precision(cx: Cx, args: &Args) -> Res {
    let (x, count) = (this(cx, args)?, args.at(0).to_integer(cx)?);
    if !x.is_finite() || args.at(0).is_undefined() {
        return Ok(number_to_string(cx, x).into());
    }
    let count = digit_count(cx, count, 1, "toPrecision() argument")?;
    let (digits, exponent) = digits(x, Some(count));
    Ok(cx.string(&match usize::try_from(exponent + 1) {
        _ if exponent < -6 || exponent >= count as i32 => exponential(x, (digits, exponent)),
        Ok(whole) if whole == count => format!("{}{digits}", sign(x)),
        Ok(whole @ 1..) => format!("{}{}.{}", sign(x), &digits[..whole], &digits[whole..]),
        _ => format!("{}0.{}{digits}", sign(x), "0".repeat((-exponent - 1) as usize)),
    }))
}

pub(super) fn to_radix(cx: Cx, value: Value) -> Res<u32> {
    match if value.is_undefined() { 10.0 } else { value.to_integer(cx)? } {
        radix @ 2.0..=36.0 => Ok(radix as u32),
        _ => cx.range_error("toString() radix must be between 2 and 36"),
    }
}

fn to_string(cx: Cx, args: &Args) -> Res {
    let (x, radix) = (this(cx, args)?, to_radix(cx, args.at(0))?);
    if radix == 10 || !x.is_finite() {
        return Ok(number_to_string(cx, x).into());
    }
    if x.fract() == 0.0 && x.abs() <= MAX_SAFE_INTEGER {
        return Ok(whole_in_radix(cx, x as i64, radix.into()));
    }
    let (fraction, carries) = fraction_digits(x.abs(), radix);
    // As in node, the digits that a double does not determine are zeros.
    let (mut whole, mut digits) = (x.abs().trunc() + f64::from(carries), Vec::new());
    while whole > 0.0 || digits.is_empty() {
        let is_unknown = whole / f64::from(radix) > MAX_SAFE_INTEGER;
        let digit = if is_unknown { 0.0 } else { whole % f64::from(radix) };
        digits.extend(char::from_digit(digit as u32, radix));
        whole = (whole - digit) / f64::from(radix);
    }
    let mut text: String = sign(x).chars().chain(digits.into_iter().rev()).collect();
    text.extend(fraction.first().map(|_| '.'));
    text.extend(fraction.into_iter().filter_map(|digit| char::from_digit(digit, radix)));
    Ok(cx.string(&text))
}

fn whole_in_radix(cx: Cx, number: i64, radix: u64) -> Value {
    let (mut text, mut start, mut rest) = ([b'-'; 64], 64, number.unsigned_abs());
    while rest > 0 || start == text.len() {
        start -= 1;
        text[start] = b"0123456789abcdefghijklmnopqrstuvwxyz"[(rest % radix) as usize];
        rest /= radix;
    }
    Str::from_units(cx.heap(), Units::Latin1(&text[start - usize::from(number < 0)..])).into()
}

/// As many digits after the point as tell `x` from its neighbours, and whether they round up to 1.
fn fraction_digits(x: f64, radix: u32) -> (Vec<u32>, bool) {
    let (mut rest, mut tolerance) = (x.fract(), ((x.next_up() - x) / 2.0).max(5e-324));
    let mut digits = Vec::new();
    while rest >= tolerance {
        (rest, tolerance) = (rest * f64::from(radix), tolerance * f64::from(radix));
        let digit = rest as u32;
        rest -= f64::from(digit);
        digits.push(digit);
        if (rest > 0.5 || (rest == 0.5 && digit % 2 == 1)) && rest + tolerance > 1.0 {
            while digits.pop_if(|digit| *digit == radix - 1).is_some() {}
            let carries = digits.last_mut().map(|digit| *digit += 1).is_none();
            return (digits, carries);
        }
    }
    (digits, false)
}
