//! The tables that `tools/extract_cldr.mjs` writes.
//!
//! A line is a row: its name, its parent's name, and fields `key=value`, with tabs between. A row
//! has its parent's fields unless it replaces them. An empty value is no value.

use icu_plurals::PluralCategory;
use std::collections::BTreeMap;
use std::sync::OnceLock;

pub static LOCALES: Table = Table::new(include_str!("../data/locales.tsv"));
pub static NUMBERS: Table = Table::new(include_str!("../data/numbers.tsv"));
pub static DATES: Table = Table::new(include_str!("../data/dates.tsv"));
pub static SUMMERS: Table = Table::new(include_str!("../data/summers.tsv"));
static GENERAL: Table = Table::new(include_str!("../data/general.tsv"));

type Field = (&'static str, &'static str);

pub struct Table {
    text: &'static str,
    rows: OnceLock<BTreeMap<&'static str, (&'static str, OnceLock<Row>)>>,
}

/// A row's fields: its own, then those that it inherits.
pub struct Row {
    in_order: Vec<Field>,
    by_key: BTreeMap<&'static str, &'static str>,
}

impl Table {
    const fn new(text: &'static str) -> Table {
        Table { text, rows: OnceLock::new() }
    }

    pub fn row(&'static self, name: &str) -> Option<&'static Row> {
        let rows = self.rows.get_or_init(|| {
            let lines = self.text.lines().filter_map(|line| line.split_once('\t'));
            lines.map(|(name, rest)| (name, (rest, OnceLock::new()))).collect()
        });
        let (line, row) = rows.get(name)?;
        Some(row.get_or_init(|| {
            let mut cells = line.split('\t');
            let parent = cells.next().and_then(|parent| self.row(parent));
            let mut in_order: Vec<Field> = cells.filter_map(|cell| cell.split_once('=')).collect();
            in_order.extend(parent.into_iter().flat_map(Row::fields));
            let by_key: BTreeMap<_, _> = in_order.iter().rev().copied().collect();
            in_order.retain(|(key, value)| !value.is_empty() && std::ptr::eq(by_key[key], *value));
            Row { in_order, by_key }
        }))
    }
}

impl Row {
    pub fn get(&self, key: &str) -> Option<&'static str> {
        self.by_key.get(key).copied().filter(|value| !value.is_empty())
    }

    /// The value of a field, or an empty text.
    pub fn text(&self, key: &str) -> &'static str {
        self.get(key).unwrap_or_default()
    }

    /// Whether a field that lists words has this one.
    pub fn lists(&self, key: &str, word: &str) -> bool {
        self.text(key).split(' ').any(|it| it == word)
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.in_order.iter().copied()
    }
}

/// A fact that belongs to no locale.
pub fn general(topic: &str, key: &str) -> Option<&'static str> {
    GENERAL.row(topic)?.get(key)
}

/// The characters of a pattern, and whether each is quoted. Two quotes stand for one.
pub fn unquote(pattern: &str) -> impl Iterator<Item = (char, bool)> {
    let (mut characters, mut is_quoted) = (pattern.chars().peekable(), false);
    std::iter::from_fn(move || {
        loop {
            match characters.next()? {
                '\'' if characters.next_if_eq(&'\'').is_some() => return Some(('\'', true)),
                '\'' => is_quoted = !is_quoted,
                character => return Some((character, is_quoted)),
            }
        }
    })
}

/// The digits of a numbering system.
#[derive(Clone, Copy)]
pub struct Digits([char; 10]);

impl Digits {
    /// None if the system is unknown, or is not positional.
    pub fn of(system: &str) -> Option<Digits> {
        general("digits", system)?.chars().collect::<Vec<_>>().try_into().ok().map(Digits)
    }

    /// The same number as a run of ASCII digits.
    pub fn spell(&self, ascii: &str) -> String {
        ascii.bytes().map(|digit| self.0[usize::from(digit - b'0')]).collect()
    }
}

/// What CLDR calls a plural form.
pub(crate) fn category_name(category: PluralCategory) -> &'static str {
    match category {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    }
}
