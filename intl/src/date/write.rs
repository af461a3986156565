//! From a time to its parts.

use super::DateTimeFormat;
use super::pattern::{Field, Item, Kind};
use super::zone::{Offset, offset_text};
use crate::baked::load;
use crate::{Error, Parts, Result};
use icu_calendar::types::RataDie;
use icu_calendar::{Date, Iso};
use icu_datetime::provider::Baked;
use icu_datetime::provider::names::{
    DatetimeNamesDayperiodV1, DatetimeNamesMonthGregorianV1, DatetimeNamesWeekdayV1,
    DatetimeNamesYearGregorianV1, MonthNames, YearNames,
};
use icu_datetime::provider::semantic_skeletons::marker_attrs::{Context, Length, name_attr_for};

const DAY: i64 = 86_400_000;
/// The number of 1970-01-01, counting from the year 1.
const EPOCH: i64 = 719_163;

/// A time as the clocks of a zone show it.
struct Moment {
    time: i64,
    offset: Offset,
    date: Date<Iso>,
    /// The hour, minute, second and millisecond.
    clock: [i64; 4],
}

pub(super) fn can_write(field: Field) -> bool {
    match field.letter {
        'e' | 'c' => !field.is_numeric(),
        'Y' | 'Z' | 'b' | 'v' => false,
        _ => field.kind().is_some(),
    }
}

/// The key of a field's names in ICU4X.
fn width(field: Field) -> &'static str {
    let is_alone = matches!(field.letter, 'L' | 'c');
    let length = match field.length {
        4 => Length::Wide,
        5 => Length::Narrow,
        6 => Length::Short,
        _ => Length::Abbr,
    };
    name_attr_for(if is_alone { Context::Standalone } else { Context::Format }, length).as_str()
}

impl DateTimeFormat {
    /// `format`. As in node, it has a plain space where the parts have a narrow one.
    pub fn format(&self, time: f64) -> Result<String> {
        Ok(self.format_to_parts(time)?.text().replace('\u{202F}', " "))
    }

    /// `formatToParts`.
    pub fn format_to_parts(&self, time: f64) -> Result<Parts> {
        if time.is_nan() || time.abs() > 8.64e15 {
            return Err(Error::Range("Invalid time value".to_owned()));
        }
        let (time, offset) = (time as i64, self.zone.offset(time as i64));
        let local = time + i64::from(offset.seconds) * 1000;
        let date = Date::from_rata_die(RataDie::new(EPOCH + local.div_euclid(DAY)), Iso);
        let rest = local.rem_euclid(DAY);
        let clock = [rest / 3_600_000, rest / 60_000 % 60, rest / 1000 % 60, rest % 1000];
        let (moment, mut parts) = (Moment { time, offset, date, clock }, Parts::default());
        for item in &self.pattern.0 {
            match *item {
                Item::Field(field) if field.kind() == Some(Kind::Zone) => {
                    parts.push("timeZoneName", &self.zone_name(field, &moment)?)
                }
                Item::Field(field) => {
                    let (kind, text) = self.field(field, &moment).expect("the root has all names");
                    parts.push(kind, &text);
                }
                Item::Text(character) => parts.push("literal", character.encode_utf8(&mut [0; 4])),
                Item::Place(_) => unreachable!("joining fills each place"),
            }
        }
        Ok(parts)
    }

    fn field(&self, field: Field, moment: &Moment) -> Option<(&'static str, String)> {
        let Moment { date, clock: [hour, minute, second, milli], .. } = *moment;
        let (locale, length) = (&self.locale, field.length);
        let number = |value: i64| self.digits.spell(&format!("{value:0length$}"));
        let year = i64::from(date.year().extended_year());
        let year_of_era = if year > 0 { year } else { 1 - year };
        Some(match field.kind()? {
            Kind::Era => {
                let names = load::<DatetimeNamesYearGregorianV1>(&Baked, width(field), locale)?;
                let YearNames::FixedEras(eras) = names.get() else { return None };
                ("era", eras.get(usize::from(year > 0))?.to_owned())
            }
            Kind::Year => {
                ("year", number(if length == 2 { year_of_era % 100 } else { year_of_era }))
            }
            Kind::Month if field.is_numeric() => ("month", number(date.month().ordinal.into())),
            Kind::Month => {
                let names = load::<DatetimeNamesMonthGregorianV1>(&Baked, width(field), locale)?;
                let MonthNames::Linear(months) = names.get() else { return None };
                ("month", months.get(usize::from(date.month().ordinal) - 1)?.to_owned())
            }
            Kind::Weekday => {
                let names = load::<DatetimeNamesWeekdayV1>(&Baked, width(field), locale)?;
                ("weekday", names.get().get(date.weekday())?.to_owned())
            }
            Kind::Day => ("day", number(date.day_of_month().0.into())),
            Kind::DayPeriod => {
                let names = load::<DatetimeNamesDayperiodV1>(&Baked, width(field), locale)?;
                let flexible = (field.letter == 'B').then(|| self.flexible_period(field, moment));
                let name = flexible.flatten().or(names.get().names.get(usize::from(hour >= 12)))?;
                ("dayPeriod", name.to_owned())
            }
            Kind::Hour => match field.letter {
                'K' => ("hour", number(hour % 12)),
                'h' => ("hour", number((hour + 11) % 12 + 1)),
                'k' => ("hour", number((hour + 23) % 24 + 1)),
                _ => ("hour", number(hour)),
            },
            Kind::Minute => ("minute", number(minute)),
            Kind::Second => ("second", number(second)),
            Kind::Fraction => ("fractionalSecond", number(milli / 10i64.pow(3 - length as u32))),
            Kind::Zone => return None,
        })
    }

    fn zone_name(&self, field: Field, Moment { time, offset, .. }: &Moment) -> Result<String> {
        let is_long = field.length == 4;
        let name = match field.letter {
            'z' => self.zone.name((&self.locale, self.row), *time, *offset, is_long)?,
            _ => None,
        };
        Ok(name.unwrap_or_else(|| offset_text(self.row, self.digits, offset.seconds, is_long)))
    }

    /// Such as "in the morning". None if the locale has only a.m. and p.m. for this hour.
    fn flexible_period(&self, field: Field, moment: &Moment) -> Option<&'static str> {
        let list =
            self.row.get(&format!("periods.{}", field.length)).or(self.row.get("periods.1"))?;
        let periods = || list.split('|').filter_map(|period| period.split_once('='));
        let [hour, minute, second, _] = moment.clock;
        let is_unseen = |value: i64, kind| value == 0 || self.pattern.field(kind).is_none();
        let is_noon =
            hour == 12 && is_unseen(minute, Kind::Minute) && is_unseen(second, Kind::Second);
        let noon = periods().find(|period| is_noon && period.0 == "noon").map(|period| period.1);
        let hours_since =
            |(start, name): (&str, _)| Some(((hour + 24 - start.parse::<i64>().ok()?) % 24, name));
        noon.or(periods().filter_map(hours_since).min().map(|it| it.1)).filter(|it| !it.is_empty())
    }
}
