//! Turns a portable call of `printf`, `scanf` or their kin into one that any C library takes: a format, and a word for each argument.

use std::io::Write;

use super::arguments::{Arguments, Class};

pub(super) const UNSCANNABLE: &str = "a `scanf` of a `long double` (use `strtold`)";
/// The C library's own limit on the position of an argument.
const MOST_POSITIONS: usize = 4096;

/// One of those functions.
pub(super) struct Family {
    /// The name of its form that takes a `va_list`.
    pub listed: String,
    pub takes_list: bool,
    pub scans: bool,
    /// The index of the parameter that is the format.
    pub format: usize,
}

impl Family {
    pub fn of(name: &str) -> Option<Family> {
        let standard =
            ["__isoc99_", "__isoc23_"].into_iter().find(|it| name.starts_with(it)).unwrap_or("");
        let own = &name[standard.len()..];
        let plain = own.strip_prefix('v').unwrap_or(own);
        let format = match plain {
            "printf" | "scanf" => 0,
            "fprintf" | "sprintf" | "dprintf" | "asprintf" | "fscanf" | "sscanf" => 1,
            "snprintf" => 2,
            _ => return None,
        };
        let (takes_list, scans) = (plain != own, plain.ends_with("scanf"));
        Some(Family { listed: format!("{standard}v{plain}"), takes_list, scans, format })
    }
}

/// The rest of a format.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn run(&mut self, is_part: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take_while(|&&it| is_part(it)).count();
        self.0.split_off(..length).unwrap_or_default()
    }

    fn skip(&mut self, wanted: u8) -> bool {
        self.0.first() == Some(&wanted) && self.0.split_off_first().is_some()
    }

    fn number(&mut self) -> Option<i64> {
        let digits = self.run(|it| it.is_ascii_digit());
        let add = |number: i64, digit: &u8| (10 * number + i64::from(digit - b'0')).min(1 << 32);
        (!digits.is_empty()).then(|| digits.iter().fold(0, add))
    }

    /// The index that a `2$` gives.
    fn position(&mut self) -> Option<usize> {
        let mut ahead = Reader(self.0);
        let position = ahead.number().filter(|&it| it > 0 && ahead.skip(b'$'))?;
        *self = ahead;
        Some(position as usize - 1)
    }

    fn length(&mut self) -> &'a [u8] {
        self.run(|it| b"hlLqjztZm".contains(&it))
    }
}

fn is_long_double(length: &[u8], conversion: u8) -> bool {
    b"aefgAEFG".contains(&conversion) && matches!(length, b"L" | b"ll" | b"q")
}

/// For each conversion of a `scanf` that assigns: its argument's index, and whether that is a `long double`.
fn assignments(format: &[u8]) -> Vec<(usize, bool)> {
    let (mut reader, mut all) = (Reader(format), Vec::new());
    while (reader.run(|it| it != b'%'), reader.skip(b'%')).1 {
        let position = reader.position().unwrap_or(all.len());
        let is_skipped =
            reader.run(|it| b"*'I".contains(&it) || it.is_ascii_digit()).contains(&b'*');
        let (length, Some(&conversion)) = (reader.length(), reader.0.split_off_first()) else {
            break;
        };
        if conversion == b'[' {
            _ = (reader.skip(b'^'), reader.skip(b']'), reader.run(|it| it != b']'));
        }
        if conversion != b'%' && !is_skipped {
            all.push((position, is_long_double(length, conversion)));
        }
    }
    all
}

pub(super) fn scans_long_double(format: &[u8]) -> bool {
    assignments(format).iter().any(|it| it.1)
}

/// The pointers that a `scanf` is given.
pub(super) fn scanned(format: &[u8], mut arguments: Arguments) -> Vec<u64> {
    let count = assignments(format).iter().map(|it| it.0 + 1).max().unwrap_or(0);
    (0..count.min(MOST_POSITIONS)).map(|_| arguments.next(Class::Word) as u64).collect()
}

#[derive(Clone, Copy)]
enum Amount {
    Absent,
    Given(i64),
    Argument(usize),
}

/// One conversion of a `printf`, after the text that comes before it.
struct Directive<'a> {
    before: &'a [u8],
    flags: &'a [u8],
    width: Amount,
    precision: Amount,
    length: &'a [u8],
    conversion: Option<u8>,
    argument: Option<(usize, Class)>,
}

/// Gives the text that follows them too.
fn directives(format: &[u8]) -> (Vec<Directive<'_>>, &[u8]) {
    let (mut reader, mut all, mut taken) = (Reader(format), Vec::new(), 0);
    let mut take = |position: Option<usize>| position.unwrap_or_else(|| (taken, taken += 1).0);
    loop {
        let before = reader.run(|it| it != b'%');
        if !reader.skip(b'%') {
            return (all, before);
        }
        let (position, flags) = (reader.position(), reader.run(|it| b"-+ #0'I".contains(&it)));
        let mut amount = |reader: &mut Reader, otherwise| match reader.skip(b'*') {
            true => Amount::Argument(take(reader.position())),
            false => reader.number().map_or(otherwise, Amount::Given),
        };
        let width = amount(&mut reader, Amount::Absent);
        let precision =
            if reader.skip(b'.') { amount(&mut reader, Amount::Given(0)) } else { Amount::Absent };
        let length = reader.run(|it| b"hlLqjztZ".contains(&it));
        let conversion = reader.0.split_off_first().copied();
        let class = conversion.and_then(|conversion| match conversion {
            _ if is_long_double(length, conversion) => Some(Class::Quad),
            _ if b"aefgAEFG".contains(&conversion) => Some(Class::Double),
            _ => b"diouxXbBcCsSpn".contains(&conversion).then_some(Class::Word),
        });
        let argument = class.map(|class| (take(position), class));
        all.push(Directive { before, flags, width, precision, length, conversion, argument });
    }
}

/// The format, with its terminator, and the words. Positions and stars are resolved, and each
/// `long double` has become text by `quad`, which takes a format with no flags and no width.
pub(super) fn printed(
    format: &[u8],
    mut arguments: Arguments,
    quad: &dyn Fn(&str, u128) -> String,
) -> Option<(Vec<u8>, Vec<u64>)> {
    let ((directives, rest), mut classes) = (directives(format), Vec::new());
    for it in &directives {
        let stars = [it.width, it.precision].into_iter().filter_map(|amount| match amount {
            Amount::Argument(index) => Some((index, Class::Word)),
            _ => None,
        });
        for (index, class) in stars.chain(it.argument) {
            (index < MOST_POSITIONS.max(format.len())).then_some(())?;
            classes.resize(classes.len().max(index + 1), Class::Word);
            classes[index] = class;
        }
    }
    let values = Vec::from_iter(classes.into_iter().map(|class| arguments.next(class)));
    let amount = |amount| match amount {
        Amount::Absent => None,
        Amount::Given(number) => Some(number),
        Amount::Argument(index) => Some(i64::from(values[index] as i32)),
    };
    let (mut text, mut words) = (Vec::new(), Vec::new());
    for it in directives {
        let (width, precision) =
            (amount(it.width).unwrap_or(0), amount(it.precision).filter(|&it| it >= 0));
        text.extend(it.before);
        if let (Some((index, Class::Quad)), Some(conversion)) = (it.argument, it.conversion) {
            (width.max(precision.unwrap_or(0)) <= i32::MAX.into()).then_some(())?;
            let plain =
                long_double(it.flags.contains(&b'#'), precision, conversion.into(), &|format| {
                    quad(format, values[index])
                });
            text.extend(padded(plain, it.flags, width).bytes());
            continue;
        }
        text.extend([b"%", it.flags].concat());
        _ = (width != 0).then(|| write!(text, "{width}"));
        _ = precision.map(|precision| write!(text, ".{precision}"));
        text.extend(it.length.iter().chain(&it.conversion));
        words.extend(it.argument.map(|(index, _)| values[index] as u64));
    }
    Some(([&text, rest, b"\0"].concat(), words))
}

/// The alternate form always has a point, and keeps its trailing zeroes.
fn long_double(
    is_alternate: bool,
    precision: Option<i64>,
    conversion: char,
    quad: &dyn Fn(&str) -> String,
) -> String {
    let with = |precision: i64, like: char| {
        let like = if conversion.is_uppercase() { like.to_ascii_uppercase() } else { like };
        quad(&format!("%.{precision}{like}"))
    };
    let mut text = match (conversion, precision) {
        ('g' | 'G', _) if is_alternate => {
            let digits = precision.unwrap_or(6).max(1);
            let scientific = with(digits - 1, 'e');
            match scientific.rsplit(['e', 'E']).next().and_then(|it| it.parse::<i64>().ok()) {
                Some(exponent) if (-4..digits).contains(&exponent) => {
                    with(digits - 1 - exponent, 'f')
                }
                _ => scientific,
            }
        }
        (_, Some(precision)) => with(precision, conversion),
        (_, None) => quad(&format!("%{conversion}")),
    };
    if is_alternate && is_finite(&text) && !text.contains(['.', ',']) {
        let marks = if conversion.eq_ignore_ascii_case(&'a') { ['p', 'P'] } else { ['e', 'E'] };
        text.insert(text.find(marks).unwrap_or(text.len()), '.');
    }
    text
}

fn is_finite(text: &str) -> bool {
    !text.contains(['n', 'N'])
}

fn padded(mut text: String, flags: &[u8], width: i64) -> String {
    if let Some(sign) =
        [b'+', b' '].into_iter().find(|it| flags.contains(it) && !text.starts_with('-'))
    {
        text.insert(0, sign.into());
    }
    let (at, filler) = match () {
        () if width < 0 || flags.contains(&b'-') => (text.len(), " "),
        () if flags.contains(&b'0') && is_finite(&text) => (
            text.find(['x', 'X']).map_or(text.starts_with(['+', '-', ' ']).into(), |at| at + 1),
            "0",
        ),
        () => (0, " "),
    };
    text.insert_str(at, &filler.repeat((width.unsigned_abs() as usize).saturating_sub(text.len())));
    text
}
