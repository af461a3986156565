//! `TextEncoder`, `TextDecoder`, `atob` and `btoa`.

use super::{arguments, exception};
use crate::builtins::binary::{Typed, copy_bytes};
use crate::builtins::support::{record, require_new, this_data};
use crate::objects::foreign::array_advice;
use crate::prelude::*;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

pub(crate) static TEXT_ENCODER: Intrinsic =
    Intrinsic::class("TextEncoder", 0, &ENCODER_PROTOTYPE, |cx, args| {
        require_new(cx, args)?;
        Ok(cx.object_with(Some(cx.prototype_for(args.new_target, &ENCODER_PROTOTYPE)?)).into())
    });

static ENCODER_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&TEXT_ENCODER).with(&[
    Member::getter("encoding", |cx, _| Ok(cx.string("utf-8"))),
    Member::method("encode", 0, |cx, args| {
        let text = if args.at(0).is_undefined() {
            String::new()
        } else {
            args.at(0).to_str(cx)?.to_string()
        };
        let array = Typed::new(cx, ElementType::Uint8, text.len(), None)?;
        array.bytes.iter().zip(text.bytes()).for_each(|(slot, byte)| slot.set(byte));
        Ok(array.object.into())
    }),
    Member::method("encodeInto", 2, encode_into),
    Member::tag("TextEncoder"),
]);

fn encode_into(cx: Cx, args: &Args) -> Res {
    let text = arguments::string(cx, args.at(0), "src")?.to_string();
    let Some(target) = Typed::of(args.at(1)).filter(|it| it.element == ElementType::Uint8) else {
        return arguments::wrong_type(cx, "dest", "an instance of Uint8Array", args.at(1));
    };
    let text = &text[..text.floor_char_boundary(target.length)];
    target.bytes[target.start..].iter().zip(text.bytes()).for_each(|(slot, byte)| slot.set(byte));
    Ok(record(cx, &[("read", text.encode_utf16().count().into()), ("written", text.len().into())])
        .into())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf16,
    Windows1252,
}

struct Decoder {
    encoding: Encoding,
    fatal: bool,
    keeps_bom: bool,
    /// The start of a character, at the end of the last chunk of a stream.
    pending: RefCell<Vec<u8>>,
    started: Cell<bool>,
}

heap_type!(Decoder, "text decoder", []);

pub(crate) static TEXT_DECODER: Intrinsic =
    Intrinsic::class("TextDecoder", 0, &DECODER_PROTOTYPE, new_decoder);

static DECODER_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&TEXT_DECODER).with(&[
    Member::getter("encoding", |cx, args| {
        Ok(cx.string(this_data::<Decoder>(cx, args)?.encoding.name()))
    }),
    Member::getter("fatal", |cx, args| Ok(this_data::<Decoder>(cx, args)?.fatal.into())),
    Member::getter("ignoreBOM", |cx, args| Ok(this_data::<Decoder>(cx, args)?.keeps_bom.into())),
    Member::method("decode", 0, decode),
    Member::tag("TextDecoder"),
]);

fn option(cx: Cx, options: Value, name: &str) -> Res<bool> {
    if !options.is_nullish() && !options.is_object() {
        return arguments::wrong_type(cx, "options", "of type object", options);
    }
    Ok(arguments::option(cx, options, name)?.to_boolean())
}

fn new_decoder(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    let label =
        if args.at(0).is_undefined() { "utf-8".into() } else { args.at(0).to_str(cx)?.to_string() };
    let encoding = match label.trim().to_lowercase().as_str() {
        "utf-8" | "utf8" | "unicode-1-1-utf-8" => Encoding::Utf8,
        "utf-16le" | "utf-16" => Encoding::Utf16,
        "latin1" | "iso-8859-1" | "ascii" | "us-ascii" | "windows-1252" => Encoding::Windows1252,
        _ => {
            let message = format!("The \"{label}\" encoding is not supported");
            return cx.throw_coded(ErrorKind::Range, "ERR_ENCODING_NOT_SUPPORTED", message);
        }
    };
    let (fatal, keeps_bom) =
        (option(cx, args.at(1), "fatal")?, option(cx, args.at(1), "ignoreBOM")?);
    let decoder = Decoder {
        encoding,
        fatal,
        keeps_bom,
        pending: RefCell::default(),
        started: Cell::new(false),
    };
    Ok(cx.data_object(cx.prototype_for(args.new_target, &DECODER_PROTOTYPE)?, decoder).into())
}

impl Encoding {
    fn name(self) -> &'static str {
        ["utf-8", "utf-16le", "windows-1252"][self as usize]
    }

    /// How many bytes at the end may be the start of a character.
    fn unfinished(self, bytes: &[u8]) -> usize {
        match self {
            Encoding::Utf8 => {
                let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
                if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) {
                    tail.len()
                } else {
                    0
                }
            }
            Encoding::Utf16 => match bytes.as_chunks::<2>() {
                ([.., [_, 0xD8..=0xDB]], odd) => 2 + odd.len(),
                (_, odd) => odd.len(),
            },
            Encoding::Windows1252 => 0,
        }
    }

    /// The text, and whether the bytes were valid.
    fn decode(self, bytes: &[u8]) -> (String, bool) {
        const C1_RANGE: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8D}Ž\u{8F}\u{90}‘’“”•–—˜™š›œ\u{9D}žŸ";
        match self {
            Encoding::Utf8 => {
                (String::from_utf8_lossy(bytes).into_owned(), str::from_utf8(bytes).is_ok())
            }
            Encoding::Utf16 => {
                let (pairs, odd) = bytes.as_chunks::<2>();
                let units = pairs.iter().map(|&pair| u16::from_le_bytes(pair));
                let units: Vec<u16> = units.chain(odd.first().map(|_| 0xD800)).collect();
                (String::from_utf16_lossy(&units), String::from_utf16(&units).is_ok())
            }
            Encoding::Windows1252 => {
                let special = |byte: u8| C1_RANGE.chars().nth(byte.checked_sub(0x80)?.into());
                (bytes.iter().map(|&byte| special(byte).unwrap_or(byte.into())).collect(), true)
            }
        }
    }
}

fn decode(cx: Cx, args: &Args) -> Res {
    let (decoder, streams) = (this_data::<Decoder>(cx, args)?, option(cx, args.at(1), "stream")?);
    let Some(chunk) = copy_bytes(args.at(0)).or(args.at(0).is_undefined().then(Vec::new)) else {
        return cx.throw_coded(
            ErrorKind::Type,
            "ERR_INVALID_ARG_TYPE",
            format!(
                "The \"input\" argument must be an instance of ArrayBuffer or ArrayBufferView{}",
                array_advice(cx, args.at(0))?
            ),
        );
    };
    let mut bytes = [decoder.pending.take(), chunk].concat();
    if streams {
        decoder.pending.replace(bytes.split_off(bytes.len() - decoder.encoding.unfinished(&bytes)));
    }
    // Any other byte may become three, in a string that moves as it grows.
    checkpoint_for(if str::from_utf8(&bytes).is_ok() { 0 } else { 6 * bytes.len() });
    let (text, is_valid) = decoder.encoding.decode(&bytes);
    let started = decoder.started.replace(streams && (decoder.started.get() || !bytes.is_empty()));
    if decoder.fatal && !is_valid {
        return cx.throw_coded(
            ErrorKind::Type,
            "ERR_ENCODING_INVALID_ENCODED_DATA",
            format!("The encoded data was not valid for encoding {}", decoder.encoding.name()),
        );
    }
    let text =
        text.strip_prefix('\u{FEFF}').filter(|_| !started && !decoder.keeps_bom).unwrap_or(&text);
    cx.check_string_length(text.len()).map(|()| cx.string(text))
}

pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(crate) fn btoa(cx: Cx, args: &Args) -> Res {
    arguments::require_count(cx, args, "input")?;
    let text = args.at(0).to_str(cx)?;
    let _scratch = Scratch::of(text.len() * 7 / 3);
    match paced(text.units().iter()).map(u8::try_from).collect::<Result<Vec<u8>, _>>() {
        Ok(bytes) => Ok(cx.string_from(Units::Latin1(BASE64.encode(bytes).as_bytes()))?.into()),
        Err(_) => exception::throw(cx, "InvalidCharacterError", "Invalid character"),
    }
}

pub(crate) fn atob(cx: Cx, args: &Args) -> Res {
    arguments::require_count(cx, args, "input")?;
    let text: String = args.at(0).to_str(cx)?.to_string().split_ascii_whitespace().collect();
    let is_padded_well = !text.ends_with('=') || text.len().is_multiple_of(4);
    match BASE64.decode(text) {
        Ok(bytes) if is_padded_well => Ok(cx.string_from(Units::Latin1(&bytes))?.into()),
        _ => exception::throw(cx, "InvalidCharacterError", "Invalid character"),
    }
}
