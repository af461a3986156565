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

    pub fn encode(self, character: char) -> Vec<u8> {
        match self {
            Charset::Utf8 => character.to_string().into_bytes(),
            Charset::Bytes(last) => vec![if character <= last { character as u8 } else { b'?' }],
            Charset::Wide { unit, is_big_endian } => {
                let halves = character
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|&half| u32::from(half))
                    .collect();
                let units: Vec<u32> = if unit == 2 { halves } else { vec![character.into()] };
                let bytes = |code: u32| {
                    if is_big_endian {
                        code.to_be_bytes()[4 - unit..].to_vec()
                    } else {
                        code.to_le_bytes()[..unit].to_vec()
                    }
                };
                units.into_iter().flat_map(bytes).collect()
            }
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
        match self {
            Charset::Utf8 => String::from_utf8_lossy(bytes).into_owned(),
            Charset::Bytes(last) => bytes
                .iter()
                .map(|&byte| char::from(byte))
                .map(|it| if it <= last { it } else { UNKNOWN })
                .collect(),
            Charset::Wide { unit, is_big_endian } => {
                let join = |code: u32, &byte: &u8| code << 8 | u32::from(byte);
                let code = |unit: &[u8]| {
                    if is_big_endian {
                        unit.iter().fold(0, join)
                    } else {
                        unit.iter().rev().fold(0, join)
                    }
                };
                let codes = bytes.chunks_exact(unit).map(code);
                match unit {
                    2 => {
                        String::from_utf16_lossy(&codes.map(|code| code as u16).collect::<Vec<_>>())
                    }
                    _ => codes.map(|code| char::from_u32(code).unwrap_or(UNKNOWN)).collect(),
                }
            }
        }
    }
}
