//! `localeCompare`: the root locale's order, for the characters whose place in it is known here.

use super::{check_arguments, needs_feature};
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

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// A character's place among the others, accents and case aside.
fn weight(c: char) -> (u8, u64) {
    match c.to_digit(10) {
        Some(digit) => (2, digit.into()),
        None if c.is_alphabetic() => (3, lower(c).into()),
        None => PUNCTUATION.find(c).map_or((1, lower(c).into()), |rank| (0, rank as u64)),
    }
}

/// The same order as that of the keys, for ASCII and no options, without making them.
fn compare_ascii(a: &str, b: &str) -> Ordering {
    let is_upper = |c: char| c.is_ascii_uppercase();
    let letters = a.chars().map(weight).cmp(b.chars().map(weight));
    letters.then_with(|| a.chars().map(is_upper).cmp(b.chars().map(is_upper)))
}

impl SortKey {
    fn new(text: &str, numeric: bool) -> SortKey {
        let (mut key, mut in_number) = (SortKey::default(), false);
        for c in text.nfd() {
            if is_combining_mark(c) {
                key.accents.push(ACCENTS.find(c).map_or(c.into(), |rank| rank as u32 + 1));
                continue;
            }
            let digit = c.to_digit(10).map(u64::from);
            let continues = std::mem::replace(&mut in_number, numeric && digit.is_some());
            if let (true, Some(digit), Some((_, number))) =
                (continues, digit, key.letters.last_mut())
            {
                *number = number.saturating_mul(10).saturating_add(digit);
                continue;
            }
            key.letters.push(weight(c));
            key.accents.push(0);
            key.cases.push(lower(c) != c);
        }
        key
    }
}

/// Whether a character of decomposed text has its right place in a key. Those of the Greek, Cyrillic,
/// Hebrew and Korean alphabets are in the order of their code points, bar a few.
fn is_known(c: char) -> bool {
    matches!(lower(c), ' '..='~' | 'α'..='ρ' | 'σ'..='ω' | 'а'..='я' | 'א'..='י' | 'ᄀ'..='ᄒ' | 'ᅡ'..='ᅵ' | 'ᆨ'..='ᇂ')
        || PUNCTUATION.contains(c)
        || ACCENTS.contains(c)
}

pub(crate) fn compare_strings(cx: Cx, args: &Args, this: Gc<Str>) -> Res {
    let texts = [this, args.at(0).to_str(cx)?].map(|text| text.to_string());
    let options = check_arguments(cx, args.from(1), "usage collation caseFirst ignorePunctuation")?;
    let is_plain = |text: &String| text.is_ascii() && text.chars().all(is_known);
    if options.is_none() && texts.iter().all(is_plain) {
        return Ok(Value::int(compare_ascii(&texts[0], &texts[1]) as i32));
    }
    let option = |name: &str| options.map_or(Ok(Value::UNDEFINED), |it| it.get(cx, name));
    let numeric = option("numeric")?.to_boolean();
    let (has_accents, has_cases) = match option("sensitivity")?.to_str(cx)?.to_string().as_str() {
        "undefined" | "variant" => (true, true),
        "accent" => (true, false),
        "case" => (false, true),
        "base" => (false, false),
        other => return cx.range_error(format!("Value {other} out of range for sensitivity")),
    };
    // Only what comes up to the first difference of letters has a say.
    let [left, right] =
        texts.each_ref().map(|text| text.nfd().filter(|&c| !is_combining_mark(c)).map(lower));
    let decisive = left.zip(right).take_while(|(a, b)| a == b).count() + 1;
    let unknown = texts
        .iter()
        .flat_map(|it| it.nfc().take(decisive))
        .find(|&c| lower(c) == 'й' || !std::iter::once(c).nfd().all(is_known));
    if let Some(unknown) = unknown.filter(|_| texts[0] != texts[1]) {
        return needs_feature(cx, &format!("The order of {unknown:?}"));
    }
    let [a, b] = texts.map(|text| SortKey::new(&text, numeric));
    let mut order = a.letters.cmp(&b.letters);
    if has_accents {
        order = order.then(a.accents.cmp(&b.accents));
    }
    if has_cases {
        order = order.then(a.cases.cmp(&b.cases));
    }
    Ok(Value::int(order as i32))
}
