//! `Date`.

mod parse;

use super::intl::{self, Defaults};
use super::support::{this_data, this_object};
use super::time::calendar::{MONTHS, WEEKDAYS, clip, join, now, split, weekday};
use super::time::zone::{from_local, to_local};
use crate::objects::convert::ordinary_to_primitive;
use crate::prelude::*;

/// A time value, which is NaN if the date is invalid.
pub(crate) struct Date(pub Cell<f64>);

heap_type!(Date, "date", []);
saved!(Date, "date", { 0 });

pub(crate) static DATE: Intrinsic =
    Intrinsic::class("Date", 7, &DATE_PROTOTYPE, construct).with(&[
        Member::method("now", 0, |_, _| Ok(now().into())),
        Member::method("parse", 1, |cx, args| {
            Ok(parse::parse(&args.at(0).to_str(cx)?.to_string()).into())
        }),
        Member::method("UTC", 7, |cx, args| Ok(clip(from_arguments(cx, args)?).into())),
    ]);

const LOCAL: bool = true;
const UTC: bool = false;

pub(crate) static DATE_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&DATE).with(&[
    Member::method("toString", 0, |cx, args| show(cx, args, full_text)),
    Member::method("toDateString", 0, |cx, args| show(cx, args, date_text)),
    Member::method("toTimeString", 0, |cx, args| show(cx, args, time_text)),
    Member::method("toISOString", 0, |cx, args| match time(cx, args)? {
        time if time.is_nan() => cx.range_error("Invalid time value"),
        time => Ok(cx.string(&iso_text(time))),
    }),
    Member::method("toUTCString", 0, |cx, args| show(cx, args, utc_text)),
    Member::alias("toGMTString", "toUTCString"),
    Member::method("getDate", 0, get::<2, LOCAL>),
    Member::method("setDate", 1, set::<2, LOCAL>),
    Member::method("getDay", 0, |cx, args| read(cx, args, |it| weekday(to_local(it)) as f64)),
    Member::method("getFullYear", 0, get::<0, LOCAL>),
    Member::method("setFullYear", 3, set::<0, LOCAL>),
    Member::method("getHours", 0, get::<3, LOCAL>),
    Member::method("setHours", 4, set::<3, LOCAL>),
    Member::method("getMilliseconds", 0, get::<6, LOCAL>),
    Member::method("setMilliseconds", 1, set::<6, LOCAL>),
    Member::method("getMinutes", 0, get::<4, LOCAL>),
    Member::method("setMinutes", 3, set::<4, LOCAL>),
    Member::method("getMonth", 0, get::<1, LOCAL>),
    Member::method("setMonth", 2, set::<1, LOCAL>),
    Member::method("getSeconds", 0, get::<5, LOCAL>),
    Member::method("setSeconds", 2, set::<5, LOCAL>),
    Member::method("getTime", 0, |cx, args| Ok(time(cx, args)?.into())),
    Member::method("setTime", 1, |cx, args| {
        let date = this_data::<Date>(cx, args)?;
        date.0.set(clip(args.at(0).to_number(cx)?));
        Ok(date.0.get().into())
    }),
    Member::method("getTimezoneOffset", 0, |cx, args| {
        read(cx, args, |time| ((time - to_local(time)) / 60_000.0).trunc() + 0.0)
    }),
    Member::method("getUTCDate", 0, get::<2, UTC>),
    Member::method("setUTCDate", 1, set::<2, UTC>),
    Member::method("getUTCDay", 0, |cx, args| read(cx, args, |time| weekday(time) as f64)),
    Member::method("getUTCFullYear", 0, get::<0, UTC>),
    Member::method("setUTCFullYear", 3, set::<0, UTC>),
    Member::method("getUTCHours", 0, get::<3, UTC>),
    Member::method("setUTCHours", 4, set::<3, UTC>),
    Member::method("getUTCMilliseconds", 0, get::<6, UTC>),
    Member::method("setUTCMilliseconds", 1, set::<6, UTC>),
    Member::method("getUTCMinutes", 0, get::<4, UTC>),
    Member::method("setUTCMinutes", 3, set::<4, UTC>),
    Member::method("getUTCMonth", 0, get::<1, UTC>),
    Member::method("setUTCMonth", 2, set::<1, UTC>),
    Member::method("getUTCSeconds", 0, get::<5, UTC>),
    Member::method("setUTCSeconds", 2, set::<5, UTC>),
    Member::method("valueOf", 0, |cx, args| Ok(time(cx, args)?.into())),
    Member::method("getYear", 0, |cx, args| {
        read(cx, args, |time| (split(to_local(time))[0] - 1900) as f64)
    }),
    Member::method("setYear", 1, set_year),
    Member::method("toJSON", 1, |cx, args| {
        let object = args.this.to_object(cx)?.value();
        match object.to_primitive(cx, Hint::Number)?.as_number() {
            Some(time) if !time.is_finite() => Ok(Value::NULL),
            _ => object.invoke(cx, "toISOString", &[]),
        }
    }),
    Member::method("toLocaleString", 0, |cx, args| localise(cx, args, Defaults::DateAndTime)),
    Member::method("toLocaleDateString", 0, |cx, args| localise(cx, args, Defaults::Date)),
    Member::method("toLocaleTimeString", 0, |cx, args| localise(cx, args, Defaults::Time)),
    Member::method("", 1, to_primitive).under(&symbols::TO_PRIMITIVE).flags(Flags::CONFIGURABLE),
]);

fn construct(cx: Cx, args: &Args) -> Res {
    let time = match args.values {
        _ if args.new_target.is_undefined() => return Ok(cx.string(&full_text(now()))),
        [] => now(),
        [value] => match value.data::<Date>() {
            Some(date) => date.0.get(),
            None => {
                let value = value.to_primitive(cx, Hint::Default)?;
                let parsed = value.as_string().map(|text| parse::parse(&text.to_string()));
                parsed.map_or_else(|| value.to_number(cx), Ok)?
            }
        },
        _ => from_local(from_arguments(cx, args)?),
    };
    let prototype = cx.prototype_for(args.new_target, &DATE_PROTOTYPE)?;
    Ok(cx.data_object(prototype, Date(Cell::new(clip(time)))).into())
}

fn from_arguments(cx: Cx, args: &Args) -> Res<f64> {
    let mut fields = [f64::NAN, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    for (field, value) in fields.iter_mut().zip(args.values) {
        *field = value.to_number(cx)?.trunc();
    }
    if (0.0..100.0).contains(&fields[0]) {
        fields[0] += 1900.0;
    }
    Ok(join(fields))
}

fn time(cx: Cx, args: &Args) -> Res<f64> {
    Ok(this_data::<Date>(cx, args)?.0.get())
}

fn read(cx: Cx, args: &Args, part: fn(f64) -> f64) -> Res {
    let time = time(cx, args)?;
    Ok(if time.is_nan() { time } else { part(time) }.into())
}

fn get<const FIELD: usize, const IS_LOCAL: bool>(cx: Cx, args: &Args) -> Res {
    read(cx, args, |time| split(if IS_LOCAL { to_local(time) } else { time })[FIELD] as f64)
}

fn set<const FIELD: usize, const IS_LOCAL: bool>(cx: Cx, args: &Args) -> Res {
    set_fields(cx, args, FIELD, IS_LOCAL)
}

/// Sets a field and perhaps the smaller ones after it, within the date or within the time.
fn set_fields(cx: Cx, args: &Args, first: usize, is_local: bool) -> Res {
    let date = this_data::<Date>(cx, args)?;
    let before = date.0.get();
    let mut fields = split(if is_local { to_local(before) } else { before }).map(|it| it as f64);
    let settable = &mut fields[first..if first < 3 { 3 } else { 7 }];
    for (index, field) in settable.iter_mut().enumerate().take(args.values.len().max(1)) {
        *field = args.at(index).to_number(cx)?;
    }
    if before.is_nan() && first > 0 {
        return Ok(before.into());
    }
    date.0.set(clip(if is_local { from_local(join(fields)) } else { join(fields) }));
    Ok(date.0.get().into())
}

fn set_year(cx: Cx, args: &Args) -> Res {
    let date = this_data::<Date>(cx, args)?;
    let (before, year) = (date.0.get(), args.at(0).to_number(cx)?.trunc());
    let mut fields =
        split(if before.is_nan() { 0.0 } else { to_local(before) }).map(|it| it as f64);
    fields[0] = if (0.0..100.0).contains(&year) { year + 1900.0 } else { year };
    date.0.set(clip(from_local(join(fields))));
    Ok(date.0.get().into())
}

fn to_primitive(cx: Cx, args: &Args) -> Res {
    let object = this_object(cx, args)?.into();
    match args.at(0).as_string() {
        Some(hint) if hint.is("number") => ordinary_to_primitive(cx, object, Hint::Number),
        Some(hint) if hint.is("string") || hint.is("default") => {
            ordinary_to_primitive(cx, object, Hint::String)
        }
        _ => cx.type_error(format!("Invalid hint: {}", args.at(0).describe(cx))),
    }
}

fn show(cx: Cx, args: &Args, text: fn(f64) -> String) -> Res {
    let time = time(cx, args)?;
    Ok(if time.is_nan() { cx.string("Invalid Date") } else { cx.string(&text(time)) })
}

fn localise(cx: Cx, args: &Args, defaults: Defaults) -> Res {
    match time(cx, args)? {
        time if time.is_nan() => Ok(cx.string("Invalid Date")),
        time => intl::format_date(cx, args, time, defaults),
    }
}

fn year_text(year: i64) -> String {
    format!("{}{:04}", if year < 0 { "-" } else { "" }, year.abs())
}

fn date_text(time: f64) -> String {
    let ([year, month, day, ..], weekday) = (split(to_local(time)), weekday(to_local(time)));
    format!("{} {} {day:02} {}", WEEKDAYS[weekday], MONTHS[month as usize], year_text(year))
}

fn time_text(time: f64) -> String {
    let ([.., hour, minute, second, _], name) = (split(to_local(time)), intl::zone_name(time));
    let minutes = (to_local(time) - time) as i64 / 60_000;
    let offset = minutes / 60 * 100 + minutes % 60;
    format!("{hour:02}:{minute:02}:{second:02} GMT{offset:+05} ({name})")
}

fn full_text(time: f64) -> String {
    format!("{} {}", date_text(time), time_text(time))
}

fn utc_text(time: f64) -> String {
    let [year, month, day, hour, minute, second, _] = split(time);
    let (weekday, month, year) = (WEEKDAYS[weekday(time)], MONTHS[month as usize], year_text(year));
    format!("{weekday}, {day:02} {month} {year} {hour:02}:{minute:02}:{second:02} GMT")
}

pub(crate) fn iso_text(time: f64) -> String {
    let [year, month, day, hour, minute, second, milli] = split(time);
    let year =
        if (0..10_000).contains(&year) { format!("{year:04}") } else { format!("{year:+07}") };
    format!("{year}-{:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}Z", month + 1)
}
