//! Borrowed text in either of a string's two encodings.

use crate::checkpoint::{LARGE, checkpoint, note_copy, paced};
use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

/// A run of UTF-16 code units. Comparisons ignore the encoding.
#[derive(Clone, Copy, Debug)]
pub enum Units<'a> {
    /// Code units below 256, one byte each.
    Latin1(&'a [u8]),
    /// Any code units, unpaired surrogates included.
    Utf16(&'a [u16]),
}

impl<'a> Units<'a> {
    /// The number of code units.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Units::Latin1(units) => units.len(),
            Units::Utf16(units) => units.len(),
        }
    }

    /// Whether there are no code units.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The code unit at `index`.
    #[inline]
    pub fn get(self, index: usize) -> Option<u16> {
        match self {
            Units::Latin1(units) => units.get(index).map(|&unit| unit.into()),
            Units::Utf16(units) => units.get(index).copied(),
        }
    }

    /// The code units in `range`, which must be in bounds.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Units<'a> {
        match self {
            Units::Latin1(units) => Units::Latin1(&units[range]),
            Units::Utf16(units) => Units::Utf16(&units[range]),
        }
    }

    /// The code units in order.
    #[inline]
    pub fn iter(
        self,
    ) -> impl DoubleEndedIterator<Item = u16> + ExactSizeIterator + Clone + use<'a> {
        (0..self.len()).map(move |index| self.get(index).unwrap_or_default())
    }

    /// As UTF-8, with U+FFFD for an unpaired surrogate. ASCII is not copied.
    #[inline]
    pub fn to_text(self) -> std::borrow::Cow<'a, str> {
        self.as_ascii().map_or_else(|| self.to_string().into(), Into::into)
    }

    /// The text, if it is ASCII and in one byte for each code unit.
    #[inline]
    pub fn as_ascii(self) -> Option<&'a str> {
        let Units::Latin1(units) = self else { return None };
        // SAFETY: ASCII is UTF-8.
        #[allow(unsafe_code)]
        units.is_ascii().then(|| unsafe { str::from_utf8_unchecked(units) })
    }

    /// At least as many bytes as the text takes in UTF-8.
    pub fn utf8_length(self) -> usize {
        let extra = |unit: u16| usize::from(unit >= 0x80) + usize::from(unit >= 0x800);
        self.len()
            + match self {
                Units::Latin1(units) => units.iter().filter(|unit| !unit.is_ascii()).count(),
                Units::Utf16(units) => units.iter().map(|&unit| extra(unit)).sum(),
            }
    }

    /// A checkpoint before a pass over a long text.
    #[inline]
    fn before_pass(self) {
        if self.len() >= LARGE {
            checkpoint();
        }
    }

    /// A 24-bit hash that does not depend on the encoding.
    pub(crate) fn hash(self) -> u32 {
        fn hash<U: Copy + Into<u64>>(units: &[U]) -> u32 {
            let mix = |hash: u64, word: u64| {
                (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
            };
            let word = |units: &[U]| units.iter().fold(0, |word, &unit| word << 16 | unit.into());
            (mix(units.chunks(4).map(word).fold(units.len() as u64, mix), 0) >> 40) as u32
        }
        match self {
            Units::Latin1(units) => hash(units),
            Units::Utf16(units) => hash(units),
        }
    }
}

impl PartialEq for Units<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.before_pass();
        match (self, other) {
            (Units::Latin1(a), Units::Latin1(b)) => {
                a.first() == b.first() && a.last() == b.last() && a == b
            }
            (Units::Utf16(a), Units::Utf16(b)) => a == b,
            _ => self.len() == other.len() && paced(self.iter()).eq(other.iter()),
        }
    }
}

impl Eq for Units<'_> {}

impl PartialOrd for Units<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Units<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.before_pass();
        match (self, other) {
            (Units::Latin1(a), Units::Latin1(b)) => a.cmp(b),
            _ => paced(self.iter()).cmp(other.iter()),
        }
    }
}

/// An unpaired surrogate becomes U+FFFD.
impl fmt::Display for Units<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        note_copy(if self.len() < 64 { self.len() } else { self.utf8_length() });
        if let Some(text) = self.as_ascii() {
            return f.write_str(text);
        }
        // In pieces, since a formatter is slow to take one character.
        let mut piece = String::new();
        for character in char::decode_utf16(paced(self.iter())) {
            piece.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
            if piece.len() >= 4096 {
                f.write_str(&piece)?;
                piece.clear();
            }
        }
        f.write_str(&piece)
    }
}
