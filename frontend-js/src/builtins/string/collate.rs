//! `localeCompare`: the root locale's order for Latin text, and code point order for other letters.

use crate::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// White space and punctuation, in order. They come before digits, which come before letters.
const PUNCTUATION: &str = "\t\n\u{B}\u{C}\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
/// The common accents, in order.
const ACCENTS: &str = "\u{301}\u{300}\u{306}\u{302}\u{30C}\u{30A}\u{308}\u{30B}\u{303}\u{307}";

/// Letters decide first, then accents, then case.
#[derive(Default)]
struct SortKey {
    letters: Vec<(u8, u64)>,
    accents: Vec<u32>,
    cases: Vec<bool>,
}

impl SortKey {
    fn new(text: &str, numeric: bool) -> SortKey {
        let (mut key, mut in_number) = (SortKey::default(), false);
        for c in text.nfd() {
            if is_combining_mark(c) {
                key.accents.push(ACCENTS.find(c).map_or(c.into(), |rank| rank as u32 + 1));
                continue;
            }
            let (digit, lower) =
                (c.to_digit(10).map(u64::from), c.to_lowercase().next().unwrap_or(c));
            let continues = std::mem::replace(&mut in_number, numeric && digit.is_some());
            if let (true, Some(digit), Some((_, number))) =
                (continues, digit, key.letters.last_mut())
            {
                *number = number.saturating_mul(10).saturating_add(digit);
                continue;
            }
            key.letters.push(match (PUNCTUATION.find(c), digit) {
                (Some(rank), _) => (0, rank as u64),
                (_, Some(digit)) => (2, digit),
                _ => (if c.is_alphabetic() { 3 } else { 1 }, lower.into()),
            });
            key.accents.push(0);
            key.cases.push(lower != c);
        }
        key
    }
}

pub(super) fn locale_compare(cx: Cx, args: &Args) -> Res {
    let (this, other) = (super::this(cx, args)?, args.at(0).to_str(cx)?);
    let option =
        |name: &str| args.at(2).as_object().map_or(Ok(Value::UNDEFINED), |it| it.get(cx, name));
    let numeric = option("numeric")?.to_boolean();
    let sensitivity = option("sensitivity")?.as_string();
    let is = |name: &str| sensitivity.is_some_and(|sensitivity| sensitivity.is(name));
    let [a, b] = [this, other].map(|text| SortKey::new(&text.to_string(), numeric));
    let mut order = a.letters.cmp(&b.letters);
    if !is("base") && !is("case") {
        order = order.then(a.accents.cmp(&b.accents));
    }
    if !is("base") && !is("accent") {
        order = order.then(a.cases.cmp(&b.cases));
    }
    Ok(Value::int(order as i32))
}
