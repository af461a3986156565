//! `Intl.DateTimeFormat`: its options, and the pattern that they select.

mod pattern;
mod skeleton;
mod write;
mod zone;

pub use zone::{LocalZone, local_zone_name};

use crate::cldr::{DATES, Digits, Row};
use crate::locale::{Choice, Service};
use crate::number::System;
use crate::options::{Choices, Options, Reader};
use crate::{Error, Locale, Resolved, Result, Setting, not_implemented};
use icu_locale::DataLocale;
use pattern::{Field, Kind, Pattern};
use skeleton::{Patterns, Skeleton};
use zone::Zone;

const STYLES: Choices = &["full", "long", "medium", "short"];
const HOUR_CYCLES: Choices = &["h11", "h12", "h23", "h24"];
/// The letter of the hour in each cycle.
const HOUR_LETTERS: [char; 4] = ['K', 'h', 'H', 'k'];
const CALENDARS: &str = "buddhist chinese coptic dangi ethioaa ethiopic gregory hebrew indian \
    islamic islamic-civil islamic-rgsa islamic-tbla islamic-umalqura iso8601 japanese persian roc";

const NAMES: Choices = &["narrow", "short", "long"];
const NUMBERS: Choices = &["2-digit", "numeric"];
const ZONE_NAMES: Choices =
    &["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"];

/// The option for each kind of field, its letter and its values.
const COMPONENTS: [(&str, char, Choices); 11] = [
    ("weekday", 'E', NAMES),
    ("era", 'G', NAMES),
    ("year", 'y', NUMBERS),
    ("month", 'M', &["2-digit", "numeric", "narrow", "short", "long"]),
    ("day", 'd', NUMBERS),
    ("dayPeriod", 'B', NAMES),
    ("hour", 'h', NUMBERS),
    ("minute", 'm', NUMBERS),
    ("second", 's', NUMBERS),
    ("fractionalSecondDigits", 'S', &[]),
    ("timeZoneName", 'z', ZONE_NAMES),
];

/// Who asks for a format, which decides what it shows if the options do not say.
#[derive(Clone, Copy, PartialEq)]
pub enum Defaults {
    /// The constructor.
    Constructor,
    /// `toLocaleString`.
    DateAndTime,
    /// `toLocaleDateString`.
    Date,
    /// `toLocaleTimeString`.
    Time,
}

/// A locale's way to write dates and times.
pub struct DateTimeFormat {
    pattern: Pattern,
    zone: Zone,
    locale: DataLocale,
    row: &'static Row,
    digits: Digits,
    resolved: Resolved,
}

/// The fields that the options ask for, with the name of each one's option.
fn read_components(reader: &mut Reader) -> Result<Vec<(&'static str, Field)>> {
    let mut fields = Vec::new();
    for (name, letter, choices) in COMPONENTS {
        if letter == 'S' {
            let length = reader.count(name, 1, 3)?.map(usize::from);
            fields.extend(length.map(|length| (name, Field { letter, length })));
            continue;
        }
        let (letter, length) = match reader.choice(name, choices)? {
            None => continue,
            Some("numeric") => (letter, 1),
            Some("2-digit") => (letter, 2),
            Some("short") => (letter, if matches!(letter, 'B' | 'z') { 1 } else { 3 }),
            Some("long") => (letter, 4),
            Some("narrow") => (letter, 5),
            Some("shortOffset") => ('O', 1),
            Some("longOffset") => ('O', 4),
            Some(generic) => return Err(not_implemented(format!("{name} {generic}"))),
        };
        fields.push((name, Field { letter, length }));
    }
    Ok(fields)
}

/// The value of the option that would ask for a field.
fn component(field: Field) -> Setting {
    match (field.letter, field.length) {
        ('S', length) => Setting::Count(length as u16),
        ('O', length) => if length == 4 { "longOffset" } else { "shortOffset" }.into(),
        (_, 2) if field.is_numeric() => "2-digit".into(),
        _ if field.is_numeric() => "numeric".into(),
        (_, 4) => "long".into(),
        (_, 5) => "narrow".into(),
        _ => "short".into(),
    }
}

impl Defaults {
    /// Adds the usual fields, unless some of those that this caller is about are there.
    fn complete(self, fields: &mut Vec<Field>) {
        let (required, added) = match self {
            Defaults::Constructor => ("EyMdBhmsS", "yMd"),
            Defaults::DateAndTime => ("EyMdBhmsS", "yMdhms"),
            Defaults::Date => ("EyMd", "yMd"),
            Defaults::Time => ("BhmsS", "hms"),
        };
        if !fields.iter().any(|field| required.contains(field.letter)) {
            fields.extend(added.chars().map(|letter| Field { letter, length: 1 }));
        }
    }
}

/// The letter of the hour.
fn hour_letter(locale: &mut Choice, is_twelve: Option<bool>, cycle: Option<&str>) -> char {
    let cycle =
        locale.setting("hc", cycle.filter(|_| is_twelve.is_none()), |it| HOUR_CYCLES.contains(&it));
    let chosen = HOUR_CYCLES.iter().position(|it| Some(*it) == cycle.as_deref());
    let usual = if locale.regional("hours") == Some("h") { 'h' } else { 'H' };
    let usual = chosen.map_or(usual, |index| HOUR_LETTERS[index]);
    // As in ES2023 and node 20, `hour12` keeps whether the locale counts hours from zero.
    let letter = match (is_twelve, matches!(usual, 'K' | 'H')) {
        (None, _) => usual,
        (Some(true), true) => 'K',
        (Some(true), false) => 'h',
        (Some(false), true) => 'H',
        (Some(false), false) => 'k',
    };
    if letter != usual {
        locale.show_keyword("hc", None);
    }
    letter
}

fn check_calendar(locale: &mut Choice, option: Option<&str>) -> Result<()> {
    match locale.setting("ca", option, |it| CALENDARS.split(' ').any(|known| known == it)) {
        Some(calendar) if calendar == "gregory" => Ok(()),
        Some(calendar) => Err(not_implemented(format!("calendar {calendar}"))),
        None => locale.regional("calendars").map_or(Ok(()), |calendar| {
            Err(not_implemented(format!("calendar {calendar}, the default in {},", locale.tag())))
        }),
    }
}

/// The pattern of a `dateStyle`, a `timeStyle` or both.
fn styled(row: &'static Row, date: Option<&str>, time: Option<&str>) -> Result<Pattern> {
    if let Some(style) = date.filter(|style| row.get(&format!("numbers.{style}")).is_some()) {
        return Err(not_implemented(format!("dateStyle {style} with Roman numerals")));
    }
    let pattern = |part, style| Pattern::parse(row.text(&format!("{part}.{style}")));
    Ok(match (date, time) {
        (Some(date), Some(time)) => {
            let glue = row.text(&format!("glue.{date}"));
            Pattern::join(glue, [pattern("time", time), pattern("date", date)])
        }
        (Some(date), None) => pattern("date", date),
        (None, time) => pattern("time", time.unwrap_or_default()),
    })
}

impl DateTimeFormat {
    /// The constructor.
    pub fn new(
        requested: &[Locale],
        options: &mut dyn Options,
        defaults: Defaults,
        local: LocalZone,
    ) -> Result<DateTimeFormat> {
        let reader = &mut Reader { options, owner: "Intl.DateTimeFormat" };
        reader.locale_matcher()?;
        let calendar = reader.keyword("calendar")?;
        let system = reader.keyword("numberingSystem")?;
        let is_twelve = reader.options.flag("hour12")?;
        let cycle = reader.choice("hourCycle", HOUR_CYCLES)?;
        let zone = reader.options.text("timeZone")?;
        let zone = zone.map_or_else(|| Ok(Zone::local(local)), |name| Zone::named(&name))?;
        let components = read_components(reader)?;
        // Node has one matcher under both names.
        reader.one_of("formatMatcher", &["best fit", "basic"])?;
        let date_style = reader.choice("dateStyle", STYLES)?;
        let time_style = reader.choice("timeStyle", STYLES)?;
        let style = date_style.map(|_| "dateStyle").or(time_style.map(|_| "timeStyle"));
        if let Some(((name, _), style)) = components.first().zip(style) {
            return Err(Error::Type(format!("Can't set option {name} when {style} is used")));
        } else if defaults == Defaults::Date && time_style.is_some() {
            return Err(Error::Type("Invalid option : timeStyle".to_owned()));
        } else if defaults == Defaults::Time && date_style.is_some() {
            return Err(Error::Type("Invalid option : dateStyle".to_owned()));
        }

        let mut locale = Choice::among(Service::Dates, requested)?;
        check_calendar(&mut locale, calendar.as_deref())?;
        let (system, digits) = locale.numbering_system(system.as_deref())?;
        let decimal = System::new(&locale, &system)?.text("decimal");
        let hour = hour_letter(&mut locale, is_twelve, cycle);
        let row = locale.row_in(&DATES)?;
        let set_hour = |field: &mut Field| {
            field.letter = if field.kind() == Some(Kind::Hour) { hour } else { field.letter };
        };
        let matching = |mut fields: Vec<Field>| {
            fields.iter_mut().for_each(set_hour);
            let patterns = Patterns::new(row, decimal);
            let mut pattern = patterns.best(&Skeleton::new(fields)).ok_or_else(|| {
                let names: Vec<_> = components.iter().map(|it| it.0).collect();
                not_implemented(format!("the combination of {}", names.join(", ")))
            })?;
            pattern.fields_mut().for_each(set_hour);
            Ok(pattern)
        };
        let pattern = match style.map(|_| styled(row, date_style, time_style)).transpose()? {
            Some(pattern) if pattern.field(Kind::Hour).is_none_or(|it| it.letter == hour) => {
                pattern
            }
            Some(pattern) => matching(
                pattern.fields().filter(|it| it.kind() != Some(Kind::DayPeriod)).collect(),
            )?,
            None => {
                let mut fields = components.iter().map(|it| it.1).collect();
                defaults.complete(&mut fields);
                matching(fields)?
            }
        };
        if let Some(Field { letter, .. }) = pattern.fields().find(|&it| !write::can_write(it)) {
            let tag = locale.tag();
            return Err(not_implemented(format!("the field {letter} of this format in {tag}")));
        }

        let mut resolved = vec![
            ("locale", Setting::Text(locale.tag())),
            ("calendar", "gregory".into()),
            ("numberingSystem", Setting::Text(system)),
        ];
        resolved.extend(zone.identifier().map(|it| ("timeZone", it.into())));
        if pattern.field(Kind::Hour).is_some() {
            let index = HOUR_LETTERS.iter().position(|&it| it == hour).unwrap_or_default();
            resolved.push(("hourCycle", HOUR_CYCLES[index].into()));
            resolved.push(("hour12", Setting::Flag(index < 2)));
        }
        for (name, letter, _) in COMPONENTS.into_iter().filter(|_| style.is_none()) {
            let shown = Field { letter, length: 1 }.kind().and_then(|kind| pattern.field(kind));
            resolved.extend(shown.filter(|it| it.letter != 'a').map(|it| (name, component(it))));
        }
        resolved.extend(date_style.map(|style| ("dateStyle", style.into())));
        resolved.extend(time_style.map(|style| ("timeStyle", style.into())));
        Ok(DateTimeFormat { pattern, zone, locale: locale.data, row, digits, resolved })
    }

    /// `resolvedOptions`.
    pub fn resolved(&self) -> &Resolved {
        &self.resolved
    }
}
