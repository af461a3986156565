//! `Date.parse`: the standard's format, and the looser ones that browsers accept.

use super::calendar::{Fields, MONTHS, clip, from_local, join};

pub(super) fn parse(text: &str) -> f64 {
    let Some((fields, offset)) = standard(&mut Scanner(text)).or_else(|| loose(text)) else {
        return f64::NAN;
    };
    let [_, month, day, hour, minute, second, milli] = fields;
    let is_time =
        (hour < 24 && minute < 60 && second < 60) || [hour, minute, second, milli] == [24, 0, 0, 0];
    if !is_time || !(0..12).contains(&month) || !(1..=31).contains(&day) {
        return f64::NAN;
    }
    let time = join(fields.map(|field| field as f64));
    clip(offset.map_or_else(|| from_local(time), |minutes| time - minutes as f64 * 60_000.0))
}

/// The fields, and the zone's offset in minutes unless the time is local.
type Parsed = (Fields<i64>, Option<i64>);

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn eat(&mut self, wanted: char) -> bool {
        self.0.strip_prefix(wanted).inspect(|rest| self.0 = rest).is_some()
    }

    fn run(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run(|c| c.is_ascii_digit())
    }

    fn number(&mut self) -> Option<i64> {
        self.digits().parse::<u32>().ok().map(i64::from)
    }

    fn exactly(&mut self, count: usize) -> Option<i64> {
        Some(self.digits()).filter(|digits| digits.len() == count)?.parse().ok()
    }

    fn sign(&mut self) -> Option<i64> {
        if self.eat('+') { Some(1) } else { self.eat('-').then_some(-1) }
    }

    /// What follows an hour and its colon.
    fn rest_of_time(&mut self, fields: &mut Fields<i64>) -> Option<()> {
        fields[4] = self.number()?;
        if self.eat(':') {
            fields[5] = self.number()?;
            if self.eat('.') {
                let digits = Some(self.digits()).filter(|digits| !digits.is_empty())?;
                fields[6] = format!("{digits:0<3.3}").parse().ok()?;
            }
        }
        Some(())
    }

    /// An offset without its sign: `hh:mm`, `hhmm` or hours alone.
    fn offset(&mut self) -> Option<i64> {
        let digits = self.digits();
        let number = i64::from(digits.parse::<u16>().ok()?);
        match digits.len() {
            1 | 2 => Some(number * 60 + if self.eat(':') { self.exactly(2)? } else { 0 }),
            _ => Some(number / 100 * 60 + number % 100),
        }
    }
}

fn standard(text: &mut Scanner) -> Option<Parsed> {
    let year = match text.sign() {
        Some(sign) => sign * text.exactly(6).filter(|&year| year != 0 || sign > 0)?,
        None => text.exactly(4)?,
    };
    let (mut fields, mut offset) = ([year, 0, 1, 0, 0, 0, 0], Some(0));
    if text.eat('-') {
        fields[1] = text.exactly(2)? - 1;
        if text.eat('-') {
            fields[2] = text.exactly(2)?;
        }
    }
    if text.eat('T') || text.eat('t') {
        fields[3] = text.exactly(2).filter(|_| text.eat(':'))?;
        text.rest_of_time(&mut fields)?;
        offset = match text.sign() {
            Some(sign) => Some(sign * text.offset().filter(|&minutes| minutes < 24 * 60)?),
            None => (text.eat('Z') || text.eat('z')).then_some(0),
        };
    }
    text.0.is_empty().then_some((fields, offset))
}

fn zone_hours(name: &str) -> Option<i64> {
    Some(match name {
        "z" | "ut" | "utc" | "gmt" => 0,
        "edt" => -4,
        "est" | "cdt" => -5,
        "cst" | "mdt" => -6,
        "mst" | "pdt" => -7,
        "pst" => -8,
        _ => return None,
    })
}

/// Numbers, a month's name, a time and a zone, in almost any order.
fn loose(text: &str) -> Option<Parsed> {
    let (mut text, mut fields) = (Scanner(text), [0; 7]);
    let (mut numbers, mut month, mut offset, mut has_time) = (Vec::new(), None, None, false);
    while let Some(next) = text.0.chars().next() {
        if next.is_ascii_digit() {
            let number = text.number()?;
            if !text.eat(':') {
                numbers.push(number);
                text.eat('-');
            } else if !std::mem::replace(&mut has_time, true) {
                fields[3] = number;
                text.rest_of_time(&mut fields)?;
            }
        } else if next.is_alphabetic() {
            let word = text.run(char::is_alphabetic).to_lowercase();
            let named = MONTHS.iter().position(|name| word.starts_with(&name.to_lowercase()));
            match (word.as_str(), named, zone_hours(&word)) {
                ("am" | "pm", ..) if has_time && fields[3] <= 12 => {
                    fields[3] = fields[3] % 12 + if word == "pm" { 12 } else { 0 };
                }
                (_, Some(index), _) => {
                    month = Some(index as i64);
                    text.eat('-');
                }
                (_, _, Some(hours)) => offset = Some(hours * 60),
                // Other words, such as a weekday, may only come first.
                _ if numbers.is_empty() && !has_time => {}
                _ => return None,
            }
        } else if text.eat('(') {
            text.run(|c| c != ')');
        } else if let Some(sign) = text.sign() {
            if has_time || offset.is_some() {
                offset = Some(sign * text.offset()?);
            } else {
                numbers.push(sign * text.number().filter(|&year| year != 0)?);
            }
        } else {
            text.0 = &text.0[next.len_utf8()..];
        }
    }
    let is_day = |number: &i64| (1..=31).contains(number);
    let (year, month, day) = match (month, &numbers[..]) {
        (Some(month), [day, year]) if is_day(day) => (*year, month, *day),
        (Some(month), [year, day]) => (*year, month, *day),
        (Some(month), [day]) if is_day(day) => (2001, month, *day),
        (Some(month), [year]) => (*year, month, 1),
        (None, [month, day, year]) if is_day(month) => (*year, month - 1, *day),
        (None, [year, month, day]) => (*year, month - 1, *day),
        (None, [month, day]) if is_day(month) => (2001, month - 1, *day),
        (None, [year, month]) => (*year, month - 1, 1),
        (None, [month]) if is_day(month) => (2001, month - 1, 1),
        (None, [year]) => (*year, 0, 1),
        _ => return None,
    };
    let century = match year {
        0..50 => 2000,
        50..100 => 1900,
        _ => 0,
    };
    fields[..3].copy_from_slice(&[century + year, month, day]);
    Some((fields, offset))
}
