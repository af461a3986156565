//! `TextEncoder`, `TextDecoder`, `atob` and `btoa`.

use super::{arguments, exception};
use crate::builtins::binary::{Typed, copy_bytes};
use crate::builtins::support::{record, require_new, this_data};
use crate::objects::foreign::array_advice;
use crate::prelude::*;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::{CoderResult, Encoding};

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

struct Decoder {
    encoding: &'static Encoding,
    fatal: bool,
    keeps_bom: bool,
    /// What the chunks of a stream so far have left.
    stream: Cell<Option<encoding_rs::Decoder>>,
    /// The end of those chunks, from which a snapshot makes the stream again.
    tail: RefCell<Vec<u8>>,
}

/// Enough for a byte order mark, or for a character of UTF-8 that lacks its end.
const TAIL: usize = 4;

heap_type!(Decoder, "text decoder", []);
saved!(Decoder, "text decoder");

impl Saved for Decoder {
    fn write(&self, out: &mut Saver) -> Saving {
        let tail = self.tail.borrow().clone();
        if tail.len() == TAIL && self.encoding != encoding_rs::UTF_8 {
            let name = self.name();
            return Err(format!("it holds a `TextDecoder` in the middle of a stream of {name}"));
        }
        (self.name(), self.fatal, self.keeps_bom, tail).save(out)
    }

    fn make(input: &mut Loader) -> Loading {
        let (name, fatal, keeps_bom, tail): (String, _, _, Vec<u8>) = input.take()?;
        let encoding = Encoding::for_label(name.as_bytes()).ok_or_else(|| Flaw::unknown(&name))?;
        Flaw::unless(tail.len() <= TAIL)?;
        let mut decoder = Decoder::new(encoding, false, keeps_bom || tail.len() == TAIL);
        decoder.decode(&tail, false);
        (decoder.fatal, decoder.keeps_bom) = (fatal, keeps_bom);
        Ok(input.cx.alloc(decoder).into())
    }
}

pub(crate) static TEXT_DECODER: Intrinsic =
    Intrinsic::class("TextDecoder", 0, &DECODER_PROTOTYPE, new_decoder);

static DECODER_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&TEXT_DECODER).with(&[
    Member::getter("encoding", |cx, args| Ok(cx.string(&this_data::<Decoder>(cx, args)?.name()))),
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
    let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) else {
        let message = format!("The \"{label}\" encoding is not supported");
        return cx.throw_coded(ErrorKind::Range, "ERR_ENCODING_NOT_SUPPORTED", message);
    };
    let (fatal, keeps_bom) =
        (option(cx, args.at(1), "fatal")?, option(cx, args.at(1), "ignoreBOM")?);
    let decoder = Decoder::new(encoding, fatal, keeps_bom);
    Ok(cx.data_object(cx.prototype_for(args.new_target, &DECODER_PROTOTYPE)?, decoder).into())
}

impl Decoder {
    fn new(encoding: &'static Encoding, fatal: bool, keeps_bom: bool) -> Decoder {
        Decoder { encoding, fatal, keeps_bom, stream: Cell::new(None), tail: RefCell::default() }
    }

    fn name(&self) -> String {
        self.encoding.name().to_lowercase()
    }

    /// `None` if it is fatal and the bytes are not valid.
    fn decode(&self, bytes: &[u8], is_last: bool) -> Option<String> {
        let mut stream = self.stream.take().unwrap_or_else(|| match self.keeps_bom {
            true => self.encoding.new_decoder_without_bom_handling(),
            false => self.encoding.new_decoder_with_bom_removal(),
        });
        let (mut text, mut rest, mut tail) = (String::new(), bytes, self.tail.take());
        loop {
            // Most text is as long as its bytes, and the rest asks for more.
            checkpoint_for(text.len() + rest.len());
            text.reserve(rest.len() + 16);
            let (result, read, replaced) = stream.decode_to_string(rest, &mut text, is_last);
            rest = &rest[read..];
            if replaced && self.fatal {
                return None;
            } else if result == CoderResult::InputEmpty {
                break;
            }
        }
        if !is_last {
            tail.extend(&bytes[bytes.len().saturating_sub(TAIL)..]);
            tail.drain(..tail.len().saturating_sub(TAIL));
            self.tail.replace(tail);
            self.stream.set(Some(stream));
        }
        Some(text)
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
    let Some(text) = decoder.decode(&chunk, !streams) else {
        return cx.throw_coded(
            ErrorKind::Type,
            "ERR_ENCODING_INVALID_ENCODED_DATA",
            format!("The encoded data was not valid for encoding {}", decoder.name()),
        );
    };
    cx.check_string_length(text.len()).map(|()| cx.string(&text))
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
