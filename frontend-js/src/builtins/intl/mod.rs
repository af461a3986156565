//! `Intl`, and the methods of other built-ins that depend on the locale.

mod constructors;
mod instance;
mod request;
mod segments;

use super::time::calendar::now;
use super::time::zone;
use crate::objects::convert::{is_space, string_to_bigint, string_to_number};
use crate::objects::text::{change_case, map_well_formed};
use crate::prelude::*;
use constructors::{COLLATOR, DATE_TIME_FORMAT, NUMBER_FORMAT, PLURAL_RULES, SEGMENTER};
use num_traits::Signed;
use perigord_intl::{self as intl, Casing, Collator, DateTimeFormat, Number, NumberFormat};
use request::{Recent, locale_list, thrown};

pub(super) use perigord_intl::Defaults;

pub(super) static INTL: Intrinsic = Intrinsic::plain(&[
    Member::method("getCanonicalLocales", 1, |cx, args| {
        Ok(string_array(cx, locale_list(cx, args.at(0))?))
    }),
    Member::intrinsic("DateTimeFormat", &DATE_TIME_FORMAT),
    Member::intrinsic("NumberFormat", &NUMBER_FORMAT),
    Member::intrinsic("Collator", &COLLATOR),
    Member::intrinsic("PluralRules", &PLURAL_RULES),
    Member::intrinsic("Segmenter", &SEGMENTER),
    Member::tag("Intl"),
]);

fn string_array(cx: Cx, items: impl IntoIterator<Item = impl ToString>) -> Value {
    cx.array_of(items.into_iter().map(|item| cx.string(&item.to_string()))).into()
}

fn local_zone() -> intl::LocalZone {
    let zone = zone::local();
    intl::LocalZone { name: zone.name().map(str::to_owned), rules: zone.rules.clone() }
}

fn integer(number: &num_bigint::BigInt) -> Number {
    Number::integer(number.is_negative(), bignum::to_text(&number.abs(), 10))
}

/// ToIntlMathematicalValue.
fn exact_number(cx: Cx, value: Value) -> Res<Number> {
    let value = value.to_primitive(cx, Hint::Number)?;
    let Some(text) = value.as_string() else {
        return Ok(match value.to_numeric(cx)? {
            Numeric::Number(x) => x.into(),
            Numeric::BigInt(number) => integer(&number.0),
        });
    };
    let nearest = string_to_number(text.units());
    if nearest == 0.0 || !nearest.is_finite() {
        return Ok(nearest.into());
    } else if let Some(number) = string_to_bigint(text.units()) {
        return Ok(integer(&number));
    }
    let is_padding = |c: char| u16::try_from(c).is_ok_and(is_space);
    thrown(cx, Number::decimal(text.to_string().trim_matches(is_padding)))
}

fn intl_units(units: Units) -> intl::Units {
    match units {
        Units::Latin1(units) => intl::Units::Latin1(units),
        Units::Utf16(units) => intl::Units::Utf16(units),
    }
}

fn compare(collator: &Collator, left: Gc<Str>, right: Gc<Str>) -> Value {
    Value::int(collator.compare(intl_units(left.units()), intl_units(right.units())) as i32)
}

/// `localeCompare`.
pub(super) fn compare_strings(cx: Cx, args: &Args, this: Gc<Str>) -> Res {
    static RECENT: Recent = Recent::new();
    let other = args.at(0).to_str(cx)?;
    let collator = RECENT.service(cx, args.at(1), args.at(2), Collator::new)?;
    Ok(compare(&collator, this, other))
}

/// `toLocaleString` of a number or a BigInt.
pub(super) fn format_number(cx: Cx, args: &Args, this: Value) -> Res {
    static RECENT: Recent = Recent::new();
    let format = RECENT.service(cx, args.at(0), args.at(1), NumberFormat::new)?;
    Ok(cx.string(thrown(cx, format.format(exact_number(cx, this)?))?.text()))
}

/// One of `Date`'s three `toLocale` methods.
pub(super) fn format_date(cx: Cx, args: &Args, time: f64, defaults: Defaults) -> Res {
    static RECENT: [Recent; 4] = [const { Recent::new() }; 4];
    let format =
        RECENT[defaults as usize].service(cx, args.at(0), args.at(1), |locales, options| {
            DateTimeFormat::new(locales, options, defaults, local_zone())
        })?;
    Ok(cx.string(&thrown(cx, format.format(time))?))
}

/// `toLocaleUpperCase` and `toLocaleLowerCase`.
pub(super) fn change_locale_case(cx: Cx, args: &Args, this: Gc<Str>, is_upper: bool) -> Res {
    // As in node, the host's locale has no say unless the list is there and empty.
    match Casing::of(&locale_list(cx, args.at(0))?).filter(|_| !args.at(0).is_undefined()) {
        Some(casing) if is_upper => {
            map_well_formed(this.units(), |text| casing.upper(text)).finish(cx)
        }
        Some(casing) => map_well_formed(this.units(), |text| casing.lower(text)).finish(cx),
        None => change_case(cx, this, is_upper),
    }
}

/// What `Date.prototype.toString` calls the local zone.
pub(super) fn zone_name(time: f64) -> &'static str {
    zone::local().display_name(time, |time| intl::local_zone_name(local_zone(), time, now()))
}
