//! Time values: milliseconds since 1970 in the proleptic Gregorian calendar.

use std::time::{SystemTime, UNIX_EPOCH};
pub(crate) const DAY: i64 = 86_400_000;
/// The greatest magnitude of a time value.
const MAX_TIME: f64 = 8.64e15;

pub(crate) const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
pub(crate) const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The year, month from 0, day from 1, hour, minute, second and millisecond.
pub(crate) type Fields<T> = [T; 7];

/// Days from 1970 to the start of a month. Years are counted from March, so leap days come last.
fn days_before(year: i64, month: i64) -> i64 {
    let months = year * 12 + month - 2;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 - 719_468
}

pub(crate) fn split(time: f64) -> Fields<i64> {
    let (day, rest) = ((time as i64).div_euclid(DAY), (time as i64).rem_euclid(DAY));
    // The mean length of a month gives an estimate that is at most one too late.
    let late = 1970 * 12 + (day * 4800).div_euclid(146_097) + 1;
    let month = (late - 3..=late).rfind(|&month| days_before(0, month) <= day).unwrap_or(late);
    let (year, date) = (month.div_euclid(12), day - days_before(0, month) + 1);
    [
        year,
        month.rem_euclid(12),
        date,
        rest / 3_600_000,
        rest / 60_000 % 60,
        rest / 1000 % 60,
        rest % 1000,
    ]
}

pub(crate) fn weekday(time: f64) -> usize {
    ((time as i64).div_euclid(DAY) + 4).rem_euclid(7) as usize
}

/// MakeDate of MakeDay and MakeTime. Fields out of range carry over.
pub(crate) fn join(fields: Fields<f64>) -> f64 {
    let [year, month, day, hour, minute, second, milli] = fields.map(f64::trunc);
    if !fields.iter().all(|field| field.is_finite()) || year.abs().max(month.abs()) > 1e12 {
        return f64::NAN;
    }
    let day = days_before(year as i64, month as i64) as f64 + day - 1.0;
    day * DAY as f64 + (hour * 3_600_000.0 + minute * 60_000.0 + second * 1000.0 + milli)
}

/// TimeClip.
pub(crate) fn clip(time: f64) -> f64 {
    if time.abs() <= MAX_TIME { time.trunc() + 0.0 } else { f64::NAN }
}

pub(crate) fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64
}
