//! The character sets of the API's strings, by their Java names.

#[derive(Clone, Copy)]
pub(super) enum Charset {
    Utf8,
    /// One byte a character, up to this one.
    Bytes(char),
    /// UTF-16 or UTF-32, by the bytes in a unit.
    Wide {
        unit: usize,
        is_big_endian: bool,
    },
}

impl Charset {
    pub fn named(name: &str) -> Option<Charset> {
        let wide = |unit, is_big_endian| Charset::Wide { unit, is_big_endian };
        Some(match &*name.to_ascii_lowercase().replace(['-', '_'], "") {
            "utf8" => Charset::Utf8,
            "ascii" | "usascii" => Charset::Bytes('\x7f'),
            "iso88591" | "latin1" => Charset::Bytes('\u{ff}'),
            "utf16le" => wide(2, false),
            "utf16be" => wide(2, true),
            "utf32le" => wide(4, false),
            "utf32be" => wide(4, true),
            _ => return None,
        })
    }

    pub fn unit(self) -> usize {
        if let Charset::Wide { unit, .. } = self { unit } else { 1 }
    }

    /// `None` if the set lacks the character.
    pub fn encode(self, character: char) -> Option<Vec<u8>> {
        let (unit, is_big_endian) = match self {
            Charset::Utf8 => return Some(character.to_string().into_bytes()),
            Charset::Bytes(last) => return (character <= last).then(|| vec![character as u8]),
            Charset::Wide { unit, is_big_endian } => (unit, is_big_endian),
        };
        let codes = match unit {
            2 => character.encode_utf16(&mut [0; 2]).iter().map(|&half| half.into()).collect(),
            _ => vec![u32::from(character)],
        };
        let bytes = |code: u32| match is_big_endian {
            true => code.to_be_bytes()[4 - unit..].to_vec(),
            false => code.to_le_bytes()[..unit].to_vec(),
        };
        Some(codes.into_iter().flat_map(bytes).collect())
    }

    /// `None` if the bytes are no text in the set.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let (unit, is_big_endian) = match self {
            Charset::Utf8 => return String::from_utf8(bytes.into()).ok(),
            Charset::Bytes(last) => {
                return bytes
                    .iter()
                    .map(|&byte| Some(char::from(byte)).filter(|&it| it <= last))
                    .collect();
            }
            Charset::Wide { unit, is_big_endian } => (unit, is_big_endian),
        };
        let join = |code: u32, &byte: &u8| code << 8 | u32::from(byte);
        let codes = bytes.chunks(unit).map(|unit| match is_big_endian {
            true => unit.iter().fold(0, join),
            false => unit.iter().rev().fold(0, join),
        });
        match unit {
            _ if !bytes.len().is_multiple_of(unit) => None,
            2 => char::decode_utf16(codes.map(|code| code as u16)).map(Result::ok).collect(),
            _ => codes.map(char::from_u32).collect(),
        }
    }
}
