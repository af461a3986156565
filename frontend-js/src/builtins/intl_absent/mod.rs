//! The methods that depend on the locale, in a build without the feature `intl`. They know en-US with
//! a few options, and refuse the rest.

mod collate;

#[cfg_attr(feature = "intl", expect(unused_imports))]
pub(super) use collate::compare_strings;

use super::time::calendar::split;
use super::time::zone::{local, to_local};
use crate::objects::text::change_case;
use crate::prelude::*;
use num_bigint::BigUint;
use num_traits::Signed;

#[derive(Clone, Copy)]
pub(super) enum Defaults {
    DateAndTime,
    Date,
    Time,
}

/// The options that change nothing with these values.
const USUAL: [(&str, &str); 10] = [
    ("calendar", "gregory"),
    ("caseFirst", "false"),
    ("ignorePunctuation", "false"),
    ("notation", "standard"),
    ("numberingSystem", "latn"),
    ("roundingMode", "halfExpand"),
    ("signDisplay", "auto"),
    ("style", "decimal"),
    ("usage", "sort"),
    ("useGrouping", "true"),
];

fn needs_feature<T>(cx: Cx, what: &str) -> Res<T> {
    cx.range_error(format!("{what} needs Perigord's cargo feature `intl`, which this build lacks"))
}

/// The first tag in the argument `locales`.
fn first_locale(cx: Cx, locales: Value) -> Res<String> {
    let first = if locales.is::<Str>() || locales.is_undefined() {
        locales
    } else {
        locales.get(cx, 0u32)?
    };
    Ok(if first.is_undefined() { "en-US".to_owned() } else { first.to_str(cx)?.to_string() })
}

/// Checks the locales and the options, which may not have the `refused` ones, and gives the options.
fn check_arguments(cx: Cx, arguments: &[Value], refused: &str) -> Res<Option<Obj>> {
    let given = |index| arguments.get(index).copied().filter(|it: &Value| !it.is_undefined());
    if let Some(locale) = given(0).map(|it| first_locale(cx, it)).transpose()?
        && !["en", "en-us"].contains(&&*locale.to_lowercase())
    {
        return needs_feature(cx, &format!("The locale {locale}"));
    }
    let Some(options) = given(1).map(|it| it.to_object(cx)).transpose()? else { return Ok(None) };
    for name in refused.split_whitespace() {
        let value = options.get(cx, name)?;
        if !value.is_undefined() && !USUAL.contains(&(name, &value.to_str(cx)?.to_string())) {
            return needs_feature(cx, &format!("The option {name}"));
        }
    }
    Ok(Some(options))
}

/// `toLocaleString` of a number or a BigInt.
pub(super) fn format_number(cx: Cx, args: &Args, this: Value) -> Res {
    let refused = "numberingSystem style notation minimumIntegerDigits minimumSignificantDigits \
        maximumSignificantDigits roundingIncrement roundingMode roundingPriority \
        trailingZeroDisplay useGrouping signDisplay";
    let options = check_arguments(cx, args.values, refused)?;
    let count = |name: &str| match options.map(|it| it.get(cx, name)).transpose()? {
        None | Some(Value::UNDEFINED) => Ok(None),
        Some(count) => match count.to_number(cx)? {
            count @ 0.0..=100.0 => Ok(Some(count as usize)),
            _ => cx.range_error(format!("{name} value is out of range.")),
        },
    };
    let least = count("minimumFractionDigits")?.unwrap_or(0);
    let most = count("maximumFractionDigits")?.unwrap_or(least.max(3));
    if most < least {
        return cx.range_error("maximumFractionDigits value is out of range.");
    }
    let (is_negative, whole, fraction) = match this.to_numeric(cx)? {
        Numeric::BigInt(n) => {
            (n.0.is_negative(), bignum::to_text(&n.0.abs(), 10), "0".repeat(least))
        }
        Numeric::Number(x) if x.is_nan() => return Ok(cx.string("NaN")),
        Numeric::Number(x) if x.is_infinite() => {
            return Ok(cx.string(if x < 0.0 { "-∞" } else { "∞" }));
        }
        Numeric::Number(x) => {
            // The shortest decimal form is what gets rounded, so 1.005 gives 1.01.
            let shortest = x.abs().to_string();
            let (whole, fraction) = shortest.split_once('.').unwrap_or((&shortest, ""));
            let scaled: BigUint =
                format!("{whole}{fraction:0<0$.0$}", most + 1).parse().unwrap_or_default();
            let mut whole = format!("{:01$}", (scaled + 5u8) / 10u8, most + 1);
            let mut fraction = whole.split_off(whole.len() - most);
            fraction.truncate(fraction.trim_end_matches('0').len().max(least));
            (x.is_sign_negative(), whole, fraction)
        }
    };
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let (sign, point) =
        (if is_negative { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    Ok(cx.string(&format!("{sign}{}{point}{fraction}", groups.join(","))))
}

/// One of `Date`'s three `toLocale` methods.
pub(super) fn format_date(cx: Cx, args: &Args, time: f64, defaults: Defaults) -> Res {
    let refused = "calendar numberingSystem hour12 hourCycle weekday era year month day dayPeriod \
        hour minute second fractionalSecondDigits timeZoneName dateStyle timeStyle";
    let zone = check_arguments(cx, args.values, refused)?.map(|it| it.get(cx, "timeZone"));
    let zone = zone.transpose()?.filter(|it| !it.is_undefined()).map(|it| it.to_str(cx));
    let [year, month, day, hour, minute, second, _] = split(match zone.transpose()? {
        Some(zone) if zone.is("UTC") => time,
        Some(zone) if !local().name().is_some_and(|name| zone.is(name)) => {
            return needs_feature(cx, "The option timeZone");
        }
        _ => to_local(time),
    });
    let date = format!("{}/{day}/{}", month + 1, if year > 0 { year } else { 1 - year });
    let half = if hour < 12 { "AM" } else { "PM" };
    let time = format!("{}:{minute:02}:{second:02} {half}", (hour + 11) % 12 + 1);
    Ok(cx.string(&match defaults {
        Defaults::DateAndTime => format!("{date}, {time}"),
        Defaults::Date => date,
        Defaults::Time => time,
    }))
}

/// `toLocaleUpperCase` and `toLocaleLowerCase`. Four languages have rules of their own.
pub(super) fn change_locale_case(cx: Cx, args: &Args, this: Gc<Str>, is_upper: bool) -> Res {
    let locale = first_locale(cx, args.at(0))?;
    if matches!(locale.to_lowercase().split('-').next(), Some("az" | "el" | "lt" | "tr")) {
        return needs_feature(cx, &format!("The locale {locale}"));
    }
    change_case(cx, this, is_upper)
}

/// What `Date.prototype.toString` calls the local zone.
pub(super) fn zone_name(time: f64) -> &'static str {
    local().display_name(time, |time| {
        match local().rule(time).map_or("", |rule| rule.time_zone_designation()) {
            "UTC" | "" => "Coordinated Universal Time".to_owned(),
            abbreviation => abbreviation.to_owned(),
        }
    })
}
