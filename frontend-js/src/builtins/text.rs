//! Building and searching runs of UTF-16 code units.

use crate::prelude::*;
use std::cell::Cell;
use std::ops::Range;

/// A string that is being built. It takes one byte a code unit for as long as it can.
pub(super) struct Text {
    narrow: Vec<u8>,
    /// Once it is not empty, `narrow` is.
    wide: Vec<u16>,
    overflowed: bool,
}

thread_local! {
    /// The storage of an earlier text, so that a short one allocates nothing.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Default for Text {
    #[inline]
    fn default() -> Text {
        Text { narrow: SPARE.take(), wide: Vec::new(), overflowed: false }
    }
}

impl Drop for Text {
    #[inline]
    fn drop(&mut self) {
        if self.narrow.capacity() <= 1 << 16 {
            self.narrow.clear();
            SPARE.set(std::mem::take(&mut self.narrow));
        }
    }
}

impl Text {
    #[inline]
    pub fn len(&self) -> usize {
        self.narrow.len() + self.wide.len()
    }

    #[inline]
    pub fn push(&mut self, unit: u16) {
        match u8::try_from(unit) {
            Ok(byte) if self.wide.is_empty() => self.narrow.push(byte),
            _ => self.widened().push(unit),
        }
    }

    pub fn push_code_point(&mut self, point: u32) {
        match point.checked_sub(0x10000) {
            None => self.push(point as u16),
            Some(rest) => {
                self.push(0xD800 | (rest >> 10) as u16);
                self.push(0xDC00 | (rest & 0x3FF) as u16);
            }
        }
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        if text.is_ascii() {
            self.append(Units::Latin1(text.as_bytes()));
        } else {
            text.encode_utf16().for_each(|unit| self.push(unit));
        }
    }

    /// Adds code units, unless the result would be too long for a string.
    #[inline]
    pub fn append(&mut self, units: Units<'_>) {
        match units {
            _ if self.len() + units.len() > Str::MAX_LENGTH => self.overflowed = true,
            Units::Latin1(bytes) if self.wide.is_empty() => self.narrow.extend_from_slice(bytes),
            Units::Latin1(bytes) => self.wide.extend(bytes.iter().map(|&byte| u16::from(byte))),
            Units::Utf16([]) => {}
            Units::Utf16(units) => self.widened().extend_from_slice(units),
        }
    }

    fn widened(&mut self) -> &mut Vec<u16> {
        self.wide.extend(self.narrow.drain(..).map(u16::from));
        &mut self.wide
    }

    pub fn truncate(&mut self, length: usize) {
        self.narrow.truncate(length);
        self.wide.truncate(length);
    }

    pub fn units(&self) -> Units<'_> {
        if self.wide.is_empty() { Units::Latin1(&self.narrow) } else { Units::Utf16(&self.wide) }
    }

    /// Throws if the text has become too long for a string.
    #[inline]
    pub fn check(&self, cx: Cx) -> Res<()> {
        cx.check_string_length(if self.overflowed { usize::MAX } else { self.len() })
    }

    pub fn finish(&self, cx: Cx) -> Res {
        self.check(cx)?;
        Ok(Str::from_units(cx.heap(), self.units()).into())
    }
}

#[inline]
pub(super) fn substring(cx: Cx, string: Gc<Str>, range: Range<usize>) -> Value {
    string.substring(cx.heap(), range).into()
}

/// The first position from `start` on at which `needle` occurs.
pub(super) fn find(haystack: Units<'_>, needle: Units<'_>, start: usize) -> Option<usize> {
    let last = haystack.len().checked_sub(needle.len()).filter(|&last| start <= last)?;
    let Some(first) = needle.get(0) else { return Some(start) };
    let found = match (haystack.slice(start..haystack.len()), needle) {
        (Units::Latin1(rest), Units::Latin1(&[byte])) => memchr::memchr(byte, rest),
        (Units::Latin1(rest), Units::Latin1(needle)) => memchr::memmem::find(rest, needle),
        (rest, _) => (0..=last - start)
            .find(|&at| rest.get(at) == Some(first) && occurs_at(rest, needle, at)),
    };
    found.map(|offset| start + offset)
}

#[inline]
pub(super) fn occurs_at(haystack: Units<'_>, needle: Units<'_>, at: usize) -> bool {
    at + needle.len() <= haystack.len() && haystack.slice(at..at + needle.len()) == needle
}

pub(super) fn is_surrogate(point: u32) -> bool {
    (0xD800..0xE000).contains(&point)
}

/// The code point at `index`, which may be an unpaired surrogate, and how many units it takes.
#[inline]
pub(super) fn code_point_at(units: Units<'_>, index: usize) -> Option<(u32, usize)> {
    let first = u32::from(units.get(index)?);
    Some(match (first, units.get(index + 1).map(u32::from)) {
        (0xD800..0xDC00, Some(second @ 0xDC00..0xE000)) => {
            (0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00), 2)
        }
        _ => (first, 1),
    })
}

pub(super) fn code_points(units: Units<'_>) -> impl Iterator<Item = u32> + Clone {
    let mut index = 0;
    std::iter::from_fn(move || {
        let (point, width) = code_point_at(units, index)?;
        index += width;
        Some(point)
    })
}

/// Applies `change` to each run of well-formed text, and keeps the unpaired surrogates between.
pub(super) fn map_well_formed(units: Units<'_>, change: impl Fn(&str) -> String) -> Text {
    let (mut result, mut run) = (Text::default(), String::new());
    for point in code_points(units) {
        if let Some(character) = char::from_u32(point) {
            run.push(character);
        } else {
            result.push_str(&change(&std::mem::take(&mut run)));
            result.push_code_point(point);
        }
    }
    result.push_str(&change(&run));
    result
}

/// The number that `count` hexadecimal digits at `start` spell.
pub(super) fn hexadecimal(units: Units<'_>, start: usize, count: usize) -> Option<u16> {
    (start..start + count).try_fold(0, |sum, index| {
        Some(sum << 4 | char::from_u32(units.get(index)?.into())?.to_digit(16)? as u16)
    })
}
