//! Finds a locale's pattern for a set of fields, as "Matching Skeletons" in UTS #35 lays out.
//! Where that leaves a choice, this makes ICU's, since node's output depends on it.

use super::pattern::{Field, Item, Kind, Pattern};
use crate::cldr::Row;

const KINDS: usize = Kind::Zone as usize + 1;
/// One letter for each kind.
const LETTERS: &str = "GyMEdaHmsSv";

/// A set of kinds.
type Mask = u16;

const fn bit(kind: Kind) -> Mask {
    1 << kind as u16
}

/// The fields that are wanted, without their order and punctuation.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Skeleton([Option<Field>; KINDS]);

/// A field's place on a line on which like forms are near each other, and numbers far from names.
fn position(field: Field) -> i32 {
    let variant = match field.letter {
        'Y' | 'L' | 'e' | 'b' | 'K' | 'O' | 'Z' => 1,
        'c' | 'v' => 2,
        'B' => 3,
        'H' => 10,
        'k' => 11,
        _ => 0,
    };
    match field.length {
        length if field.is_numeric() => 256 + 16 * variant + length as i32,
        _ if field.letter == 'Z' => -256 - 16 * variant - 1,
        length => -256 - 16 * variant - [3, 3, 3, 4, 1, 2][length.min(6) - 1],
    }
}

impl Skeleton {
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Skeleton {
        let mut skeleton = Skeleton::default();
        for field in fields {
            field.kind().map(|kind| skeleton.0[kind as usize].get_or_insert(field));
        }
        let single = |letter| Field { letter, length: 1 };
        if skeleton.has(Kind::Minute) && skeleton.has(Kind::Fraction) {
            skeleton.0[Kind::Second as usize].get_or_insert(single('s'));
        }
        if let Some(hour) = skeleton.get(Kind::Hour) {
            let period = &mut skeleton.0[Kind::DayPeriod as usize];
            *period = matches!(hour.letter, 'h' | 'K').then(|| period.unwrap_or(single('a')));
        }
        skeleton
    }

    fn get(&self, kind: Kind) -> Option<Field> {
        self.0[kind as usize]
    }

    fn has(&self, kind: Kind) -> bool {
        self.get(kind).is_some()
    }

    fn mask(&self) -> Mask {
        (0..KINDS).filter(|&kind| self.0[kind].is_some()).map(|kind| 1 << kind).sum()
    }

    /// What is left without the padding of numbers.
    fn base(&self) -> [Option<(char, usize)>; KINDS] {
        let width = |it: Field| match it.length {
            _ if it.is_numeric() => 0,
            length => length.max(3),
        };
        self.0.map(|field| field.map(|it| (it.letter, width(it))))
    }

    /// How unlike `other` is to the fields in `mask`.
    fn distance(&self, other: &Skeleton, mask: Mask) -> i32 {
        let distances = (0..KINDS).map(|kind| {
            match (self.0[kind].filter(|_| mask & 1 << kind != 0), other.0[kind]) {
                (None, None) => 0,
                (None, Some(_)) => 0x10000,
                (Some(_), None) => 0x1000,
                (Some(wanted), Some(found)) => (position(wanted) - position(found)).abs(),
            }
        });
        distances.sum()
    }
}

struct Entry {
    skeleton: Skeleton,
    pattern: Pattern,
    /// CLDR gives the skeleton, so where the pattern departs from it, that is meant.
    is_listed: bool,
}

/// A locale's patterns.
pub(super) struct Patterns {
    row: &'static Row,
    entries: Vec<Entry>,
    decimal: &'static str,
}

impl Patterns {
    pub fn new(row: &'static Row, decimal: &'static str) -> Patterns {
        let mut entries = Vec::<Entry>::new();
        let styles = ["time", "date"].into_iter().flat_map(|part| {
            super::STYLES.iter().map(move |style| row.text(&format!("{part}.{style}")))
        });
        for pattern in LETTERS.split_inclusive(|_| true).chain(styles).map(Pattern::parse) {
            let skeleton = Skeleton::new(pattern.fields());
            if entries.iter().all(|it| it.skeleton.base() != skeleton.base()) {
                entries.push(Entry { skeleton, pattern, is_listed: false });
            }
        }
        for (key, pattern) in row.fields().filter_map(|it| Some((it.0.strip_prefix('@')?, it.1))) {
            let skeleton = Skeleton::new(Pattern::parse(key).fields());
            let entry = Entry { skeleton, pattern: Pattern::parse(pattern), is_listed: true };
            match entries.iter_mut().find(|it| it.skeleton == skeleton) {
                Some(same) if same.is_listed => {}
                Some(same) => *same = entry,
                None => entries.push(entry),
            }
        }
        entries.sort_by_key(|it| it.skeleton.0.into_iter().flatten().next().map(|it| it.letter));
        Patterns { row, entries, decimal }
    }

    /// The pattern for a skeleton. If no one pattern has all its fields, several are joined.
    pub fn best(&self, wanted: &Skeleton) -> Option<Pattern> {
        let all = wanted.mask();
        let nearest = self.nearest(wanted, all);
        if nearest.skeleton.mask() == all {
            return Some(nearest.adjusted(wanted));
        }
        let of_date = bit(Kind::DayPeriod) - 1;
        if all & of_date == 0 || all & !of_date == 0 {
            return self.appended(wanted, all);
        }
        let style = match wanted.get(Kind::Month).map(|it| it.length) {
            Some(4) if wanted.has(Kind::Weekday) => "full",
            Some(4) => "long",
            Some(3) => "medium",
            _ => "short",
        };
        let halves =
            [self.appended(wanted, all & !of_date)?, self.appended(wanted, all & of_date)?];
        Some(Pattern::join(self.row.text(&format!("glue.{style}")), halves))
    }

    fn nearest(&self, wanted: &Skeleton, mask: Mask) -> &Entry {
        let rank = |it: &&Entry| {
            (wanted.distance(&it.skeleton, mask), std::cmp::Reverse(mask & !it.skeleton.mask()))
        };
        self.entries.iter().min_by_key(rank).expect("each letter is an entry")
    }

    /// The nearest pattern for the fields in `mask`, followed by those that it lacks. ICU drops
    /// fields if that takes a third pattern, and has no way to append some.
    fn appended(&self, wanted: &Skeleton, mask: Mask) -> Option<Pattern> {
        let nearest = self.nearest(wanted, mask);
        let (mut pattern, mut missing) =
            (nearest.adjusted(wanted), mask & !nearest.skeleton.mask());
        if missing & bit(Kind::Fraction) != 0 {
            let place = pattern.0.iter().position(is_second)? + 1;
            let digits = Item::Field(wanted.get(Kind::Fraction)?);
            pattern.0.splice(place..place, self.decimal.chars().map(Item::Text).chain([digits]));
            missing &= !bit(Kind::Fraction);
        }
        if missing == 0 {
            return Some(pattern);
        }
        let (rest, least) = (self.nearest(wanted, missing), missing.ilog2() as usize);
        let glue = self.row.get(&format!("append.{}", &LETTERS[least..=least]))?;
        let is_complete = missing & !rest.skeleton.mask() == 0;
        is_complete.then(|| Pattern::join(glue, [pattern, rest.adjusted(wanted)]))
    }
}

fn is_second(item: &Item) -> bool {
    matches!(item, Item::Field(Field { letter: 's', .. }))
}

impl Entry {
    /// The pattern, with its fields in the widths that are wanted.
    fn adjusted(&self, skeleton: &Skeleton) -> Pattern {
        let mut pattern = self.pattern.clone();
        for field in pattern.fields_mut() {
            let Some((kind, wanted)) = field.kind().and_then(|it| Some((it, skeleton.get(it)?)))
            else {
                continue;
            };
            let length = if wanted.letter == 'E' { wanted.length.max(3) } else { wanted.length };
            let listed = self.skeleton.get(kind);
            let is_meant = self.is_listed
                && (listed.is_some_and(|it| it.length == length)
                    || listed.is_some_and(Field::is_numeric) != field.is_numeric());
            if !is_meant && !matches!(kind, Kind::Minute | Kind::Second) {
                field.length = length;
            }
            if !matches!(kind, Kind::Year | Kind::Month | Kind::Weekday | Kind::Hour) {
                field.letter = wanted.letter;
            }
        }
        pattern
    }
}
