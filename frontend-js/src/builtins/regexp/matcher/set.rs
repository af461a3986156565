//! Sets of characters.

use crate::objects::text::Text;
use crate::prelude::Units;
use crate::syntax::pattern::{Class, Ranges, UnicodeAtom, complement};
use std::cell::RefCell;
use std::sync::LazyLock;

fn normalised(mut ranges: Ranges) -> Ranges {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1 + 1;
        kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
        touches
    });
    ranges
}

/// Canonicalize: the same for characters that differ only in case.
pub(super) fn canonical(point: u32, unicode: bool) -> u32 {
    fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        (characters.len() == 1).then(|| characters.next())?
    }
    let Some(character) = char::from_u32(point) else { return point };
    let upper = only(character.to_uppercase()).unwrap_or(character);
    match unicode {
        true if character != 'ı' => only(upper.to_lowercase()).unwrap_or(upper).into(),
        _ if upper.is_ascii() && !character.is_ascii() => point,
        _ => upper.into(),
    }
}

fn includes(ranges: &[(u32, u32)], point: u32) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.1 < point))
        .is_some_and(|range| range.0 <= point)
}

/// Adds the code units that are the same but for case, without the `u` flag.
fn with_other_cases(ranges: Ranges) -> Ranges {
    fn pairs(last: u32) -> Vec<(u32, u32)> {
        (0..=last)
            .map(|unit| (unit, canonical(unit, false)))
            .filter(|pair| pair.0 != pair.1)
            .collect()
    }
    static ASCII: LazyLock<Vec<(u32, u32)>> = LazyLock::new(|| pairs(0x7F));
    static ALL: LazyLock<Vec<(u32, u32)>> = LazyLock::new(|| pairs(0xFFFF));
    let pairs = if ranges.iter().all(|range| range.1 <= 0x7F) { &*ASCII } else { &*ALL };
    // First towards the canonical forms, then back from them.
    [false, true].into_iter().fold(normalised(ranges), |ranges, back| {
        let links =
            pairs.iter().map(|&(unit, form)| if back { (form, unit) } else { (unit, form) });
        let added = links.filter(|link| includes(&ranges, link.0)).map(|link| (link.1, link.1));
        normalised(added.chain(ranges.iter().copied()).collect())
    })
}

/// Asks `regress` what a [`UnicodeAtom`] matches.
pub(super) struct Oracle(regress::Regex);

impl Oracle {
    pub fn new(UnicodeAtom(atom, flags): UnicodeAtom) -> Option<Oracle> {
        let pattern = [&[u32::from('^')], &atom[..], &[u32::from('$')]].concat();
        regress::Regex::from_unicode(pattern.into_iter(), flags).ok().map(Oracle)
    }

    pub fn accepts(&self, units: Units<'_>) -> bool {
        let units: smallvec::SmallVec<[u16; 8]> = units.iter().collect();
        self.0.find_from_utf16(&units, 0).next().is_some()
    }

    fn contains(&self, point: u32) -> bool {
        let mut text = Text::default();
        text.push_code_point(point);
        self.accepts(text.units())
    }
}

pub(super) struct CharSet {
    pub narrow: [bool; 256],
    wide: Wide,
}

enum Wide {
    Ranges(Ranges),
    /// With the answers so far, by code point.
    Asked(Oracle, RefCell<Vec<Option<bool>>>),
}

impl CharSet {
    pub fn new(class: Class) -> Option<Box<CharSet>> {
        Some(Box::new(match class {
            Class::Unicode(atom) => CharSet::asking(Oracle::new(atom)?),
            Class::Ranges { listed, escaped, negated, ignores_case } => {
                let listed = if ignores_case { with_other_cases(listed) } else { listed };
                let ranges = normalised([listed, escaped].concat());
                CharSet::of(if negated { complement(&ranges) } else { ranges })
            }
        }))
    }

    fn of(mut ranges: Ranges) -> CharSet {
        let mut narrow = [false; 256];
        for &(first, last) in ranges.iter().filter(|range| range.0 < 256) {
            narrow[first as usize..=last.min(255) as usize].fill(true);
        }
        ranges.retain(|range| range.1 > 255);
        CharSet { narrow, wide: Wide::Ranges(ranges) }
    }

    fn asking(oracle: Oracle) -> CharSet {
        let narrow = std::array::from_fn(|point| oracle.contains(point as u32));
        CharSet { narrow, wide: Wide::Asked(oracle, RefCell::default()) }
    }

    #[inline(always)]
    pub fn contains(&self, point: u32) -> bool {
        self.narrow.get(point as usize).copied().unwrap_or_else(|| self.contains_wide(point))
    }

    fn contains_wide(&self, point: u32) -> bool {
        match &self.wide {
            Wide::Ranges(ranges) => includes(ranges, point),
            Wide::Asked(oracle, answers) => {
                let mut answers = answers.borrow_mut();
                if answers.len() <= point as usize {
                    let more = point as usize + 1 - answers.len();
                    crate::with_current_thread(|it| {
                        it.map(|thread| thread.heap().claim_external(more))
                    });
                    answers.resize(point as usize + 1, None);
                }
                *answers[point as usize].get_or_insert_with(|| oracle.contains(point))
            }
        }
    }

    /// The memory that it has come to hold by matching.
    pub fn learnt_bytes(&self) -> usize {
        match &self.wide {
            Wide::Ranges(_) => 0,
            Wide::Asked(_, answers) => answers.borrow().len(),
        }
    }

    pub fn lead(&self) -> Lead {
        let mut lead = Lead::default();
        for (word, members) in lead.0.iter_mut().zip(self.narrow.chunks(64)) {
            *word = members.iter().rfold(0, |word, &member| word << 1 | u64::from(member));
        }
        match &self.wide {
            Wide::Ranges(ranges) if ranges.is_empty() => lead,
            _ => lead.with(Lead::WIDE),
        }
    }
}

/// What may come next if a match is to go on: some code units below 256, any wider one, the end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Lead([u64; 5]);

impl Lead {
    pub const WIDE: usize = 256;
    pub const END: usize = 257;
    pub const ANY: Lead = Lead([u64::MAX; 5]);

    pub fn with(mut self, member: usize) -> Lead {
        self.0[member / 64] |= 1 << (member % 64);
        self
    }

    #[inline(always)]
    pub fn has(&self, member: usize) -> bool {
        self.0[member / 64] >> (member % 64) & 1 == 1
    }

    pub fn union(self, other: Lead) -> Lead {
        Lead(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn meets(self, other: Lead) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }
}
