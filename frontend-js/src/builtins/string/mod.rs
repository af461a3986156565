//! `String`.

mod patterns;

use super::iterator::iterate_string;
use super::support::{
    callee_name, incompatible, index_from_either_end, relative_index, relative_range, unwrapped,
    wrap_if_new,
};
use super::{intl, regexp, symbol};
use crate::objects::convert::trimmed_range;
use crate::objects::text::{
    change_case, code_point_at, code_points, find, find_last, is_surrogate, map_well_formed,
    occurs_at, substring,
};
use crate::prelude::*;
use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

pub(super) static STRING: Intrinsic = Intrinsic::class("String", 1, &STRING_PROTOTYPE, construct)
    .with(&[
        Member::method("fromCharCode", 1, from_char_code),
        Member::method("fromCodePoint", 1, from_code_point),
        Member::method("raw", 1, raw),
    ]);

pub(crate) static STRING_PROTOTYPE: Intrinsic = Intrinsic::custom(|cx| {
    cx.object_of_kind(
        Kind::String,
        Some(cx.library().object_prototype.get(cx)),
        names::EMPTY.value(cx),
    )
})
.with(&[
    Member::intrinsic("constructor", &STRING),
    Member::method("at", 1, |cx, args| {
        let string = this(cx, args)?;
        let index = index_from_either_end(args.at(0).to_integer(cx)?, string.len() as u64);
        Ok(index.map_or(Value::UNDEFINED, |at| substring(cx, string, at as usize..at as usize + 1)))
    }),
    Member::method("charAt", 1, |cx, args| {
        let (string, index) = this_and_index(cx, args)?;
        Ok(substring(cx, string, index.map_or(0..0, |index| index..index + 1)))
    }),
    Member::method("charCodeAt", 1, |cx, args| {
        let (string, index) = this_and_index(cx, args)?;
        let unit = index.and_then(|index| string.units().get(index));
        Ok(unit.map_or(f64::NAN.into(), |unit| Value::int(unit.into())))
    }),
    Member::method("codePointAt", 1, |cx, args| {
        let (string, index) = this_and_index(cx, args)?;
        let point = index.and_then(|index| code_point_at(string.units(), index));
        Ok(point.map_or(Value::UNDEFINED, |(point, _)| point.into()))
    }),
    Member::method("concat", 1, |cx, args| {
        let append = |sum, part: &Value| cx.concat(sum, part.to_str(cx)?);
        Ok(args.values.iter().try_fold(this(cx, args)?, append)?.into())
    }),
    Member::method("endsWith", 1, |cx, args| {
        let (string, part) = this_and_part(cx, args)?;
        let end = clamped(cx, args.at(1), string.len(), string.len())?;
        let start = end.checked_sub(part.len());
        Ok(start.is_some_and(|start| occurs_at(string.units(), part.units(), start)).into())
    }),
    Member::method("includes", 1, |cx, args| {
        let (string, part) = this_and_part(cx, args)?;
        let start = clamped(cx, args.at(1), string.len(), 0)?;
        Ok(find(string.units(), part.units(), start).is_some().into())
    }),
    Member::method("indexOf", 1, |cx, args| {
        let (string, part) = (this(cx, args)?, args.at(0).to_str(cx)?);
        let start = clamped(cx, args.at(1), string.len(), 0)?;
        Ok(find(string.units(), part.units(), start).map_or(Value::int(-1), Value::from))
    }),
    Member::method("isWellFormed", 0, |cx, args| {
        Ok((!code_points(this(cx, args)?.units()).any(is_surrogate)).into())
    }),
    Member::method("lastIndexOf", 1, last_index_of),
    Member::method("localeCompare", 1, |cx, args| intl::compare_strings(cx, args, this(cx, args)?)),
    Member::method("match", 1, patterns::match_),
    Member::method("matchAll", 1, patterns::match_all),
    Member::method("normalize", 0, normalize),
    Member::method("padEnd", 1, |cx, args| pad(cx, args, false)),
    Member::method("padStart", 1, |cx, args| pad(cx, args, true)),
    Member::method("repeat", 1, repeat),
    Member::method("replace", 2, |cx, args| patterns::replace(cx, args, false)),
    Member::method("replaceAll", 2, |cx, args| patterns::replace(cx, args, true)),
    Member::method("search", 1, patterns::search),
    Member::method("slice", 2, |cx, args| {
        let string = this(cx, args)?;
        let range = relative_range(cx, args.at(0), args.at(1), string.len() as u64)?;
        Ok(substring(cx, string, range.start as usize..range.end as usize))
    }),
    Member::method("split", 2, patterns::split),
    Member::method("substr", 2, |cx, args| {
        let string = this(cx, args)?;
        let start = relative_index(cx, args.at(0), string.len() as u64, 0)? as usize;
        let rest = string.len() - start;
        Ok(substring(cx, string, start..start + clamped(cx, args.at(1), rest, rest)?))
    }),
    Member::method("substring", 2, |cx, args| {
        let string = this(cx, args)?;
        let start = clamped(cx, args.at(0), string.len(), 0)?;
        let end = clamped(cx, args.at(1), string.len(), string.len())?;
        Ok(substring(cx, string, start.min(end)..start.max(end)))
    }),
    Member::method("startsWith", 1, |cx, args| {
        let (string, part) = this_and_part(cx, args)?;
        let start = clamped(cx, args.at(1), string.len(), 0)?;
        Ok(occurs_at(string.units(), part.units(), start).into())
    }),
    Member::method("toString", 0, value_of),
    Member::method("toWellFormed", 0, to_well_formed),
    Member::method("trim", 0, |cx, args| trim(cx, args, true, true)),
    Member::method("trimStart", 0, |cx, args| trim(cx, args, true, false)),
    Member::alias("trimLeft", "trimStart"),
    Member::method("trimEnd", 0, |cx, args| trim(cx, args, false, true)),
    Member::alias("trimRight", "trimEnd"),
    Member::method("toLocaleLowerCase", 0, |cx, args| {
        intl::change_locale_case(cx, args, this(cx, args)?, false)
    }),
    Member::method("toLocaleUpperCase", 0, |cx, args| {
        intl::change_locale_case(cx, args, this(cx, args)?, true)
    }),
    Member::method("toLowerCase", 0, |cx, args| change_case(cx, this(cx, args)?, false)),
    Member::method("toUpperCase", 0, |cx, args| change_case(cx, this(cx, args)?, true)),
    Member::method("valueOf", 0, value_of),
    Member::method("anchor", 1, |cx, args| html(cx, args, "a", "name")),
    Member::method("big", 0, |cx, args| html(cx, args, "big", "")),
    Member::method("blink", 0, |cx, args| html(cx, args, "blink", "")),
    Member::method("bold", 0, |cx, args| html(cx, args, "b", "")),
    Member::method("fixed", 0, |cx, args| html(cx, args, "tt", "")),
    Member::method("fontcolor", 1, |cx, args| html(cx, args, "font", "color")),
    Member::method("fontsize", 1, |cx, args| html(cx, args, "font", "size")),
    Member::method("italics", 0, |cx, args| html(cx, args, "i", "")),
    Member::method("link", 1, |cx, args| html(cx, args, "a", "href")),
    Member::method("small", 0, |cx, args| html(cx, args, "small", "")),
    Member::method("strike", 0, |cx, args| html(cx, args, "strike", "")),
    Member::method("sub", 0, |cx, args| html(cx, args, "sub", "")),
    Member::method("sup", 0, |cx, args| html(cx, args, "sup", "")),
    Member::method("", 0, |cx, args| Ok(iterate_string(cx, this(cx, args)?)))
        .under(&symbols::ITERATOR),
]);

fn construct(cx: Cx, args: &Args) -> Res {
    let string = match (args.values.first(), args.at(0).cast::<Symbol>()) {
        (None, _) => names::EMPTY.value(cx),
        (_, Some(symbol)) if args.new_target.is_undefined() => {
            symbol::descriptive_string(cx, symbol)?
        }
        (Some(value), _) => value.to_str(cx)?.into(),
    };
    wrap_if_new(cx, args, string, &STRING_PROTOTYPE)
}

#[inline]
fn require_this(cx: Cx, args: &Args) -> Res {
    if args.this.is_nullish() {
        let name = callee_name(args);
        return cx.type_error(format!("String.prototype.{name} called on null or undefined"));
    }
    Ok(args.this)
}

#[inline]
fn this(cx: Cx, args: &Args) -> Res<Gc<Str>> {
    require_this(cx, args)?.to_str(cx)
}

/// `this`, and the first argument if it is an index into that.
#[inline]
fn this_and_index(cx: Cx, args: &Args) -> Res<(Gc<Str>, Option<usize>)> {
    let (string, index) = (this(cx, args)?, args.at(0).to_integer(cx)?);
    Ok((string, (index >= 0.0 && index < string.len() as f64).then_some(index as usize)))
}

fn this_and_part(cx: Cx, args: &Args) -> Res<(Gc<Str>, Gc<Str>)> {
    let string = this(cx, args)?;
    if regexp::is_regexp(cx, args.at(0))? {
        return cx.type_error(format!(
            "First argument to String.prototype.{} must not be a regular expression",
            callee_name(args)
        ));
    }
    Ok((string, args.at(0).to_str(cx)?))
}

#[inline]
fn clamped(cx: Cx, value: Value, length: usize, default: usize) -> Res<usize> {
    Ok(match value.as_int() {
        Some(small) => length.min(small.max(0) as usize),
        None if value.is_undefined() => default,
        None => (value.to_integer(cx)? as usize).min(length),
    })
}

fn value_of(cx: Cx, args: &Args) -> Res {
    unwrapped(args.this).as_string().map_or_else(|| incompatible(cx, args), |it| Ok(it.into()))
}

fn from_char_code(cx: Cx, args: &Args) -> Res {
    if let [code] = args.values {
        return Ok(Str::from_unit(cx.heap(), code.to_int32(cx)? as u16).into());
    }
    let mut text = Text::default();
    args.values.iter().try_for_each(|code| code.to_int32(cx).map(|code| text.push(code as u16)))?;
    text.finish(cx)
}

fn from_code_point(cx: Cx, args: &Args) -> Res {
    let mut text = Text::default();
    for value in args.values {
        let point = value.to_number(cx)?;
        if f64::from((point as u32).min(char::MAX.into())) != point {
            return cx.range_error(format!("Invalid code point {}", value.describe(cx)));
        }
        text.push_code_point(point as u32);
    }
    text.finish(cx)
}

fn raw(cx: Cx, args: &Args) -> Res {
    let literals = args.at(0).to_object(cx)?.get(cx, "raw")?.to_object(cx)?;
    let mut text = Text::default();
    for index in 0..literals.length(cx)? {
        if let Some(substitution) = args.values.get(index as usize).filter(|_| index > 0) {
            text.append(substitution.to_str(cx)?.units());
        }
        text.append(crate::objects::array::element(cx, literals, index)?.to_str(cx)?.units());
        text.check(cx)?;
    }
    text.finish(cx)
}

fn last_index_of(cx: Cx, args: &Args) -> Res {
    let (string, part) = (this(cx, args)?, args.at(0).to_str(cx)?);
    let last = Some(args.at(1).to_number(cx)?).filter(|last| !last.is_nan());
    let last = last.map_or(usize::MAX, |last| last as usize).min(string.len());
    Ok(find_last(string.units(), part.units(), last).map_or(Value::int(-1), Value::from))
}

fn to_well_formed(cx: Cx, args: &Args) -> Res {
    let (string, mut text) = (this(cx, args)?, Text::default());
    if !code_points(string.units()).any(is_surrogate) {
        return Ok(string.into());
    }
    for point in code_points(string.units()) {
        text.push_code_point(if is_surrogate(point) { 0xFFFD } else { point });
    }
    text.finish(cx)
}

fn normalize(cx: Cx, args: &Args) -> Res {
    let string = this(cx, args)?;
    let form =
        if args.at(0).is_undefined() { "NFC".into() } else { args.at(0).to_str(cx)?.to_string() };
    let change: fn(&str) -> String = match form.as_str() {
        "NFC" => |text| text.nfc().collect(),
        "NFD" => |text| text.nfd().collect(),
        "NFKC" => |text| text.nfkc().collect(),
        "NFKD" => |text| text.nfkd().collect(),
        _ => {
            return cx.range_error("The normalization form should be one of NFC, NFD, NFKC, NFKD.");
        }
    };
    // Nothing below this changes in any form, nor any Latin letter in the composed one.
    let first_changed = if form == "NFC" { 0x300 } else { 0xA0 };
    let mut characters = paced(string.units().iter())
        .filter(|&it| it >= first_changed)
        .map(|it| char::from_u32(it.into()));
    let is_settled = |it: Option<char>| {
        it.is_some_and(|it| {
            form == "NFC"
                && canonical_combining_class(it) == 0
                && is_nfc_quick([it].into_iter()) == IsNormalized::Yes
        })
    };
    if characters.all(is_settled) {
        return Ok(string.into());
    }
    map_well_formed(string.units(), change).finish(cx)
}

/// Copies of `piece` up to this length, the last perhaps cut short.
fn repeated(cx: Cx, piece: Gc<Str>, length: usize) -> Res<Gc<Str>> {
    cx.check_string_length(length)?;
    cx.make_room(if matches!(piece.units(), Units::Latin1(_)) { length } else { 2 * length })?;
    Ok(Str::repeated(cx.heap(), piece.units(), length))
}

fn repeat(cx: Cx, args: &Args) -> Res {
    let (string, count) = (this(cx, args)?, args.at(0).to_integer(cx)?);
    if count < 0.0 || count.is_infinite() {
        return cx.range_error(format!("Invalid count value: {}", args.at(0).describe(cx)));
    }
    Ok(repeated(cx, string, string.len().saturating_mul(count as usize))?.into())
}

fn pad(cx: Cx, args: &Args, at_start: bool) -> Res {
    let string = this(cx, args)?;
    let missing = (args.at(0).to_length(cx)? as usize).saturating_sub(string.len());
    let filler = match args.at(1) {
        _ if missing == 0 => return Ok(string.into()),
        Value::UNDEFINED => Str::from_unit(cx.heap(), b' '.into()),
        filler => filler.to_str(cx)?,
    };
    let padding = if filler.is_empty() { filler } else { repeated(cx, filler, missing)? };
    Ok(if at_start { cx.concat(padding, string)? } else { cx.concat(string, padding)? }.into())
}

fn trim(cx: Cx, args: &Args, at_start: bool, at_end: bool) -> Res {
    let string = this(cx, args)?;
    Ok(substring(cx, string, trimmed_range(string.units(), at_start, at_end)))
}

/// CreateHTML.
fn html(cx: Cx, args: &Args, tag: &str, attribute: &str) -> Res {
    let (content, mut text) = (this(cx, args)?, Text::default());
    text.push_str(&format!("<{tag}"));
    if !attribute.is_empty() {
        text.push_str(&format!(" {attribute}=\""));
        for unit in args.at(0).to_str(cx)?.units().iter() {
            if unit == u16::from(b'"') { text.push_str("&quot;") } else { text.push(unit) }
        }
        text.push_str("\"");
    }
    text.push_str(">");
    text.append(content.units());
    text.push_str(&format!("</{tag}>"));
    text.finish(cx)
}
