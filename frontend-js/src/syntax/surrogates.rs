//! Unpaired surrogates in the text given to `eval` and `Function`.
//!
//! The parser reads UTF-8, which has none. So each becomes a character of a block that the text does
//! not use, and becomes itself again wherever the text turns into a string.

use perigord_engine::{Gc, Heap, Str, Units};

const FIRST_SURROGATE: u32 = 0xD800;
/// How many surrogates there are.
const BLOCK: u32 = 0x800;
/// Unicode has assigned none of these, so none is white space or part of a name.
const UNASSIGNED: std::ops::Range<u32> = 0x4_0000..0xE_0000;

/// The first of the characters that stand for surrogates in a source, if any do.
#[derive(Clone, Copy, Default)]
pub(crate) struct StandIns(pub Option<u32>);

/// The first block that neither the text nor an escape in it has a character of.
fn unused_block(text: &str) -> Option<u32> {
    let escaped = text.split("\\u").skip(1).filter_map(|rest| match rest.strip_prefix('{') {
        Some(rest) => u32::from_str_radix(rest.split('}').next()?, 16).ok(),
        None => u32::from_str_radix(rest.get(..4)?, 16).ok(),
    });
    let mut is_used = vec![false; (u32::from(char::MAX) / BLOCK) as usize + 1];
    for point in text.chars().map(u32::from).chain(escaped) {
        let point = match point {
            0xD800..0xDC00 => 0x1_0000 + ((point - FIRST_SURROGATE) << 10),
            _ => point,
        };
        is_used.get_mut((point / BLOCK) as usize).into_iter().for_each(|used| *used = true);
    }
    UNASSIGNED.step_by(BLOCK as usize).find(|first| !is_used[(first / BLOCK) as usize])
}

impl StandIns {
    /// The text for the parser, unless it leaves no block unused.
    pub fn encode(source: Gc<Str>) -> Option<(String, StandIns)> {
        let text = source.to_string();
        let Units::Utf16(units) = source.units() else { return Some((text, StandIns(None))) };
        let characters = char::decode_utf16(units.iter().copied());
        if characters.clone().all(|character| character.is_ok()) {
            return Some((text, StandIns(None)));
        }
        let first = unused_block(&text)?;
        let stand_in = |unit: u16| char::from_u32(first + u32::from(unit) - FIRST_SURROGATE);
        let text = characters
            .filter_map(|it| it.map_or_else(|it| stand_in(it.unpaired_surrogate()), Some));
        Some((text.collect(), StandIns(Some(first))))
    }

    /// The code units that a piece of the parser's text stands for.
    pub fn decode(self, text: &str) -> Vec<u16> {
        let mut units = Vec::with_capacity(text.len());
        for character in text.chars() {
            match self.0.and_then(|first| u32::from(character).checked_sub(first)) {
                Some(place @ ..BLOCK) => units.push((FIRST_SURROGATE + place) as u16),
                _ => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
            }
        }
        units
    }

    pub fn string(self, heap: &Heap, text: &str) -> Gc<Str> {
        match self.0 {
            Some(_) => Str::from_units(heap, Units::Utf16(&self.decode(text))),
            None => Str::new(heap, text),
        }
    }

    /// The value of a literal. With `escaped`, U+FFFD and four hex digits stand for one unit.
    pub fn literal(self, heap: &Heap, text: &str, escaped: bool) -> Gc<Str> {
        if !escaped && self.0.is_none() {
            return Str::intern(heap, text);
        }
        let mut parts = text.splitn(if escaped { usize::MAX } else { 1 }, '\u{FFFD}');
        let mut units = self.decode(parts.next().unwrap_or_default());
        for (digits, rest) in parts.filter_map(|part| part.split_at_checked(4)) {
            units.extend(u16::from_str_radix(digits, 16));
            units.extend(self.decode(rest));
        }
        Str::intern_units(heap, Units::Utf16(&units))
    }
}
