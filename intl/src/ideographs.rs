//! The root locale orders ideographs by radical and strokes. ICU4X's data has them by code point.

use icu_collator::CollatorBorrowed;
use std::cmp::Ordering;
use std::sync::LazyLock;

const FIRST: u16 = 0x3400;
const LAST: u16 = 0x9FFF;

/// The place in that order of each code unit from `FIRST`.
static RANKS: LazyLock<Vec<u16>> = LazyLock::new(|| {
    let ends: Vec<u16> = include_str!("../data/ideographs.txt").trim().encode_utf16().collect();
    let mut ranks = vec![0; usize::from(LAST - FIRST) + 1];
    for (unit, rank) in ends.chunks(2).flat_map(|run| run[0]..=run[1]).zip(0..) {
        ranks[usize::from(unit - FIRST)] = rank;
    }
    ranks
});

fn ideographs(text: &[u16]) -> impl Iterator<Item = (usize, u16)> {
    let units = text.iter().copied().enumerate();
    units.filter(|(_, unit)| matches!(unit, FIRST..=0x4DBF | 0x4E00..=LAST))
}

/// The order of two texts, if a pair of ideographs is the first difference that `letters` sees.
pub fn compare(letters: &CollatorBorrowed, left: &[u16], right: &[u16]) -> Option<Ordering> {
    let (a, b) = ideographs(left).zip(ideographs(right)).find(|(a, b)| a.1 != b.1)?;
    let rank = |unit: u16| RANKS[usize::from(unit - FIRST)];
    // Japanese and Korean have their own order for some, which come before this one and the rest.
    let is_untailored = |unit: u16| letters.compare_utf16(&[unit], &[0x4E02]).is_ge();
    let decides = (is_untailored(a.1) && is_untailored(b.1))
        && letters.compare_utf16(&left[..a.0], &right[..b.0]).is_eq();
    decides.then(|| rank(a.1).cmp(&rank(b.1)))
}
