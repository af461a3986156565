//! Building and searching runs of UTF-16 code units.

use crate::prelude::*;

/// A string that is being built. It takes one byte a code unit for as long as it can.
pub(crate) struct Text {
    narrow: Vec<u8>,
    /// Once it is not empty, `narrow` is.
    wide: Vec<u16>,
    overflowed: bool,
    /// The length up to which `scratch` accounts for it.
    allowed: usize,
    scratch: Scratch,
}

/// How many code units a text grows by between two checkpoints.
const STRIDE: usize = 64 << 10;

thread_local! {
    /// The storage of an earlier text, so that a short one allocates nothing.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Default for Text {
    #[inline]
    fn default() -> Text {
        let (narrow, scratch) = (SPARE.take(), Scratch::default());
        Text { narrow, wide: Vec::new(), overflowed: false, allowed: STRIDE, scratch }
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
            _ if self.len() >= self.allowed && !self.allow(1) => {}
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
            _ if self.len() + units.len() > self.allowed && !self.allow(units.len()) => {}
            Units::Latin1(&[byte]) if self.wide.is_empty() => self.narrow.push(byte),
            Units::Latin1(bytes) if self.wide.is_empty() => self.narrow.extend_from_slice(bytes),
            Units::Latin1(bytes) => self.wide.extend(bytes.iter().map(|&byte| u16::from(byte))),
            Units::Utf16([]) => {}
            Units::Utf16(units) => self.widened().extend_from_slice(units),
        }
    }

    /// Accounts for `more` code units, unless the result would be too long for a string.
    #[cold]
    fn allow(&mut self, more: usize) -> bool {
        if self.len() + more > Str::MAX_LENGTH {
            self.overflowed = true;
            checkpoint();
            return false;
        }
        let allowed = (self.len() + more + STRIDE).min(Str::MAX_LENGTH);
        self.scratch.add((allowed - self.allowed) * self.width());
        self.allowed = allowed;
        if allowed
            > if self.wide.is_empty() { self.narrow.capacity() } else { self.wide.capacity() }
        {
            // It is about to move.
            checkpoint_for(self.len() * self.width());
        }
        true
    }

    fn width(&self) -> usize {
        if self.wide.is_empty() { 1 } else { 2 }
    }

    #[inline]
    fn widened(&mut self) -> &mut Vec<u16> {
        if self.wide.is_empty() {
            self.scratch.add(2 * (self.allowed - STRIDE));
            self.wide.extend(self.narrow.drain(..).map(u16::from));
        }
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

    /// The string. This is a safepoint.
    pub fn finish(&self, cx: Cx) -> Res {
        self.check(cx)?;
        cx.make_room(self.len() * self.width())?;
        Ok(Str::from_units(cx.heap(), self.units()).into())
    }
}

#[inline]
pub(crate) fn substring(cx: Cx, string: Gc<Str>, range: Range<usize>) -> Value {
    string.substring(cx.heap(), range).into()
}

/// The first position from `start` on at which `needle` occurs.
pub(crate) fn find(haystack: Units<'_>, needle: Units<'_>, start: usize) -> Option<usize> {
    let last = haystack.len().checked_sub(needle.len()).filter(|&last| start <= last)?;
    let Some(first) = needle.get(0) else { return Some(start) };
    let found = match (haystack.slice(start..haystack.len()), needle) {
        (Units::Latin1(rest), Units::Latin1(&[byte])) if rest.len() < 16 => {
            rest.iter().position(|&it| it == byte)
        }
        (Units::Latin1(rest), Units::Latin1(&[byte])) => memchr::memchr(byte, rest),

        // Making a searcher takes longer than this.
        (Units::Latin1(rest), Units::Latin1(needle @ [byte, ..]))
            if rest.len() * needle.len() <= 4096 =>
        {
            let starts_here = |at: usize| rest[at..].iter().zip(needle).all(|(a, b)| a == b);
            memchr::memchr_iter(*byte, &rest[..=last - start]).find(|&at| starts_here(at))
        }
        (Units::Latin1(rest), Units::Latin1(needle)) => memchr::memmem::find(rest, needle),
        (rest, _) if needle.len() > SHORT_NEEDLE => {
            end_of_first(rest.iter(), needle.len(), |at| needle.get(at))
                .map(|end| end - needle.len())
        }
        (Units::Utf16(rest), _) => {
            // A whole chunk is compared with no branch, and so in vectors.
            let has_first =
                |chunk: &[u16]| chunk.iter().fold(false, |has, &it| has | (it == first));
            let chunks =
                paced(rest[..=last - start].chunks(16).enumerate()).filter(|it| has_first(it.1));
            let mut places = chunks.flat_map(|(index, chunk)| 16 * index..16 * index + chunk.len());
            places.find(|&at| rest[at] == first && occurs_at(Units::Utf16(rest), needle, at))
        }
        (rest, _) => paced(0..last - start + 1)
            .find(|&at| rest.get(at) == Some(first) && occurs_at(rest, needle, at)),
    };
    found.map(|offset| start + offset)
}

/// The last position up to `last` at which `needle` occurs.
pub(crate) fn find_last(haystack: Units<'_>, needle: Units<'_>, last: usize) -> Option<usize> {
    let last = last.min(haystack.len().checked_sub(needle.len())?);
    match (haystack.slice(0..last + needle.len()), needle) {
        (Units::Latin1(part), Units::Latin1(needle)) => memchr::memmem::rfind(part, needle),
        (part, _) if needle.len() > SHORT_NEEDLE => {
            let backwards = |at: usize| needle.get(needle.len() - 1 - at);
            end_of_first(part.iter().rev(), needle.len(), backwards).map(|end| part.len() - end)
        }
        (part, _) => paced((0..last + 1).rev()).find(|&at| occurs_at(part, needle, at)),
    }
}

/// A needle that is no longer is tried at each position.
const SHORT_NEEDLE: usize = 16;

/// Where a needle first ends, in linear time: the method of Knuth, Morris and Pratt.
fn end_of_first(
    haystack: impl Iterator<Item = u16>,
    length: usize,
    needle: impl Fn(usize) -> Option<u16>,
) -> Option<usize> {
    let advance = |borders: &[u32], mut matched: usize, unit: Option<u16>| {
        while matched > 0 && needle(matched) != unit {
            matched = borders[matched - 1] as usize;
        }
        matched + usize::from(needle(matched) == unit)
    };
    // For each prefix that has matched, the longest shorter one that also ends it.
    let (mut borders, mut scratch, mut matched) = (vec![0u32], Scratch::default(), 0);
    let last = paced(haystack).position(|unit| {
        matched = advance(&borders, matched, Some(unit));
        if let Some(&border) = borders.last().filter(|_| borders.len() < matched) {
            scratch.add(2 * size_of::<u32>());
            borders.push(advance(&borders, border as usize, needle(borders.len())) as u32);
        }
        matched == length
    });
    last.map(|last| last + 1)
}

#[inline]
pub(crate) fn occurs_at(haystack: Units<'_>, needle: Units<'_>, at: usize) -> bool {
    at + needle.len() <= haystack.len() && haystack.slice(at..at + needle.len()) == needle
}

pub(crate) fn is_surrogate(point: u32) -> bool {
    (0xD800..0xE000).contains(&point)
}

/// The code point at `index`, which may be an unpaired surrogate, and how many units it takes.
#[inline]
pub(crate) fn code_point_at(units: Units<'_>, index: usize) -> Option<(u32, usize)> {
    let first = u32::from(units.get(index)?);
    Some(match (first, units.get(index + 1).map(u32::from)) {
        (0xD800..0xDC00, Some(second @ 0xDC00..0xE000)) => {
            (0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00), 2)
        }
        _ => (first, 1),
    })
}

pub(crate) fn code_points(units: Units<'_>) -> impl Iterator<Item = u32> + Clone {
    let mut index = 0;
    std::iter::from_fn(move || {
        let (point, width) = code_point_at(units, index)?;
        index += width;
        if index % STRIDE < width {
            checkpoint();
        }
        Some(point)
    })
}

/// Whether the case and the normal form of what is on one side of two neighbours never depend on the
/// other side.
fn are_independent(before: char, after: char) -> bool {
    use unicode_normalization::{IsNormalized, UnicodeNormalization, char, is_nfc_quick};
    // A final sigma is known by the letters around it, however many marks lie between.
    let shields = |it: char| {
        it != 'Σ' && {
            let is_final = |text: String| text.to_lowercase().starts_with("aς");
            is_final(format!("aΣ{it}")) == is_final(format!("aΣ{it}a"))
        }
    };
    let starts_afresh = [after].into_iter().nfkd().next().is_some_and(|first| {
        char::canonical_combining_class(first) == 0
            && is_nfc_quick([first].into_iter()) == IsNormalized::Yes
    });
    // Greek's own capitals lose or gain accents by the letters beside them.
    let is_greek =
        |it: char| matches!(it, '\u{370}'..='\u{3FF}' | '\u{1F00}'..='\u{1FFF}' | '\u{2126}');
    let in_greek_word = is_greek(before) || (is_greek(after) && before.is_alphabetic());
    !in_greek_word && starts_afresh && shields(before) && shields(after)
}

/// Applies a change of case or of normal form to each run of well-formed text, and keeps the unpaired
/// surrogates between. A long run is cut where that makes no difference.
pub(crate) fn map_well_formed(units: Units<'_>, change: impl Fn(&str) -> String) -> Text {
    /// How many times longer a normal form can be, with what it takes to make it.
    const EXPANSION: usize = 32;
    let (mut result, mut run) = (Text::default(), String::new());
    for point in code_points(units) {
        if let Some(character) = char::from_u32(point) {
            if run.len() >= STRIDE && run.len() % 61 < 4 {
                checkpoint_for(EXPANSION * run.len());
                if run.chars().next_back().is_some_and(|last| are_independent(last, character)) {
                    result.push_str(&change(&std::mem::take(&mut run)));
                }
            }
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
pub(crate) fn hexadecimal(units: Units<'_>, start: usize, count: usize) -> Option<u16> {
    (start..start + count).try_fold(0, |sum, index| {
        Some(sum << 4 | char::from_u32(units.get(index)?.into())?.to_digit(16)? as u16)
    })
}

/// Nothing if some code unit's case depends on its neighbours, or is not one code unit.
fn change_each_case(units: Units<'_>, to_upper: bool) -> Option<Text> {
    fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<u16> {
        u16::try_from(characters.next().filter(|_| characters.len() == 0)?).ok()
    }
    let mut text = Text::default();
    for unit in paced(units.iter()) {
        text.push(match char::from_u32(unit.into()).filter(|&it| it != 'Σ')? {
            ascii @ ..'\u{80}' if to_upper => ascii.to_ascii_uppercase() as u16,
            ascii @ ..'\u{80}' => ascii.to_ascii_lowercase() as u16,
            other if to_upper => only(other.to_uppercase())?,
            other => only(other.to_lowercase())?,
        });
    }
    Some(text)
}

pub(crate) fn change_case(cx: Cx, text: Gc<Str>, to_upper: bool) -> Res {
    let Some(ascii) = text.units().as_ascii() else {
        if let Some(changed) = change_each_case(text.units(), to_upper) {
            return changed.finish(cx);
        }
        let change = if to_upper { str::to_uppercase } else { str::to_lowercase };
        return map_well_formed(text.units(), change).finish(cx);
    };
    if !ascii
        .bytes()
        .any(|it| if to_upper { it.is_ascii_lowercase() } else { it.is_ascii_uppercase() })
    {
        return Ok(text.into());
    }
    let mut changed = Text::default();
    changed.append(text.units());
    if to_upper {
        changed.narrow.make_ascii_uppercase()
    } else {
        changed.narrow.make_ascii_lowercase()
    }
    changed.finish(cx)
}
