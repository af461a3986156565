//! The encodings between node's strings and bytes.

use crate::host::globals::encoding::BASE64;
use crate::prelude::*;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Utf8,
    Utf16,
    Latin1,
    Ascii,
    Base64,
    Base64Url,
    Hex,
}

impl Codec {
    pub fn named(name: Value) -> Option<Codec> {
        Some(match name.as_string()?.to_string().to_lowercase().as_str() {
            "utf8" | "utf-8" => Codec::Utf8,
            "utf16le" | "utf-16le" | "ucs2" | "ucs-2" => Codec::Utf16,
            "latin1" | "binary" => Codec::Latin1,
            "ascii" => Codec::Ascii,
            "base64" => Codec::Base64,
            "base64url" => Codec::Base64Url,
            "hex" => Codec::Hex,
            _ => return None,
        })
    }

    pub fn require(cx: Cx, name: Value) -> Res<Codec> {
        let name = name.to_str(cx)?;
        Codec::named(name.into()).map_or_else(
            || {
                let message = format!("Unknown encoding: {name}");
                cx.throw_coded(ErrorKind::Type, "ERR_UNKNOWN_ENCODING", message)
            },
            Ok,
        )
    }

    /// UTF-8, unless a name is given.
    pub fn or_default(cx: Cx, name: Value) -> Res<Codec> {
        if name.to_boolean() { Codec::require(cx, name) } else { Ok(Codec::Utf8) }
    }

    /// The bytes that a text stands for. Base64 and hex end where they stop making sense.
    pub fn encode(self, text: Gc<Str>) -> Vec<u8> {
        checkpoint_for(2 * text.len());
        let low_bytes = text.units().iter().map(|unit| unit as u8);
        match self {
            Codec::Utf8 => text.to_string().into_bytes(),
            Codec::Utf16 => text.units().iter().flat_map(u16::to_le_bytes).collect(),
            Codec::Latin1 | Codec::Ascii => low_bytes.collect(),
            Codec::Base64 | Codec::Base64Url => {
                let digits = low_bytes.take_while(|&byte| byte != b'=');
                let digits = digits.filter_map(|byte| match byte {
                    b'+' | b'-' => Some(b'+'),
                    b'/' | b'_' => Some(b'/'),
                    _ => byte.is_ascii_alphanumeric().then_some(byte),
                });
                let mut digits: Vec<u8> = digits.collect();
                digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
                let decoded = BASE64.decode(digits);
                decoded.expect("only digits are left")
            }
            Codec::Hex => {
                let mut digits = low_bytes.map_while(|byte| char::from(byte).to_digit(16));
                std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next()?) as u8)).collect()
            }
        }
    }

    pub fn decode(self, cx: Cx, bytes: &[u8]) -> Res {
        let narrow = |bytes: &[u8]| Ok(cx.string_from(Units::Latin1(bytes))?.into());
        match self {
            Codec::Utf8 => {
                cx.check_string_length(bytes.len())?;
                checkpoint_for(if str::from_utf8(bytes).is_ok() { 0 } else { 6 * bytes.len() });
                Ok(cx.string(&String::from_utf8_lossy(bytes)))
            }
            Codec::Utf16 => {
                let units = bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair));
                Ok(cx.string_from(Units::Utf16(&units.collect::<Vec<_>>()))?.into())
            }
            Codec::Latin1 => narrow(bytes),
            Codec::Ascii => narrow(&bytes.iter().map(|byte| byte & 0x7F).collect::<Vec<_>>()),
            Codec::Base64 => narrow(STANDARD.encode(bytes).as_bytes()),
            Codec::Base64Url => narrow(URL_SAFE_NO_PAD.encode(bytes).as_bytes()),
            Codec::Hex => {
                cx.check_string_length(2 * bytes.len())?;
                let _scratch = Scratch::of(bytes.len());
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
                let digits = bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]);
                narrow(&digits.collect::<Vec<_>>())
            }
        }
    }

    /// How many of the bytes that it made fit in this much room, without splitting a character.
    pub fn fitting(self, bytes: &[u8], room: usize) -> usize {
        match self {
            _ if bytes.len() <= room => bytes.len(),
            Codec::Utf8 => (0..=room).rfind(|&end| bytes[end] & 0xC0 != 0x80).unwrap_or(0),
            Codec::Utf16 => room & !1,
            _ => room,
        }
    }
}
