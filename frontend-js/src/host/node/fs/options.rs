//! The paths, flags, modes and encodings that the functions of `fs` take.

use crate::host::globals::arguments::{self, wrong_type, wrong_value};
use crate::host::globals::buffer::{self, Codec, View};
use crate::prelude::*;
use rustix::fs::OFlags;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The bytes of a string or a `Buffer`.
fn path_bytes(value: Value) -> Option<Vec<u8>> {
    let text = value.as_string().map(|text| Codec::Utf8.encode(text));
    text.or_else(|| View::of_bytes(value).map(|view| buffer::load(&view)))
}

pub(super) fn path(cx: Cx, value: Value) -> Res<PathBuf> {
    let is_url =
        value.is_object() && View::of(value).is_none() && value.get(cx, "href")?.is::<Str>();
    let convert =
        || crate::host::node::node_module(cx, "url")?.invoke(cx, "fileURLToPath", &[value]);
    let value = if is_url { convert()? } else { value };
    match path_bytes(value) {
        None => wrong_type(cx, "path", "of type string or an instance of Buffer or URL", value),
        Some(bytes) if bytes.contains(&0) => {
            let problem = "must be a string, Uint8Array, or URL without null bytes";
            wrong_value(cx, "path", problem, value)
        }
        Some(bytes) => Ok(OsString::from_vec(bytes).into()),
    }
}

/// The flags of `open(2)`, from a number or from a string such as `wx`.
pub(super) fn flags(cx: Cx, value: Value) -> Res<OFlags> {
    if value.is_number() {
        let bits = arguments::integer(cx, value, "flags", i32::MIN.into()..=i32::MAX.into())?;
        return Ok(OFlags::from_bits_retain(bits as u32));
    } else if value.is_nullish() {
        return Ok(OFlags::RDONLY);
    }
    let text = value.as_string().map(|text| text.to_string()).unwrap_or_default();
    let (letters, access) = match text.strip_suffix('+') {
        Some(letters) => (letters, OFlags::RDWR),
        None if text.contains('r') => (&*text, OFlags::RDONLY),
        None => (&*text, OFlags::WRONLY),
    };
    let (write, append) = (OFlags::CREATE | OFlags::TRUNC, OFlags::CREATE | OFlags::APPEND);
    Ok(access
        | match letters {
            "r" => OFlags::empty(),
            "rs" | "sr" => OFlags::SYNC,
            "w" => write,
            "wx" | "xw" => write | OFlags::EXCL,
            "a" => append,
            "ax" | "xa" => append | OFlags::EXCL,
            "as" | "sa" => append | OFlags::SYNC,
            _ => return wrong_value(cx, "flags", "is invalid", value),
        })
}

/// The permissions of a new file, from a number or from octal digits.
pub(super) fn mode(cx: Cx, value: Value) -> Res<u32> {
    let Some(text) = value.as_string().map(|text| text.to_string()) else {
        let number = || Ok(arguments::integer(cx, value, "mode", 0..=u32::MAX.into())? as u32);
        return if value.is_nullish() { Ok(0o666) } else { number() };
    };
    match u32::from_str_radix(&text, 8) {
        Ok(mode) if !text.starts_with('+') => Ok(mode),
        _ => wrong_value(cx, "mode", "must be a 32-bit unsigned integer or an octal string", value),
    }
}

/// The last argument: an object, or only an encoding.
pub(super) struct Options {
    all: Value,
    pub codec: Option<Codec>,
    /// Whether the encoding is `buffer`.
    pub wants_bytes: bool,
}

impl Options {
    pub fn read(cx: Cx, all: Value) -> Res<Options> {
        let name = match all.unpack() {
            Type::String(_) | Type::Undefined | Type::Null => all,
            Type::Object(_) | Type::Foreign => all.get(cx, "encoding")?,
            _ => return wrong_type(cx, "options", "one of type string or object", all),
        };
        let (codec, wants_bytes) =
            (Codec::named(name), name.as_string().is_some_and(|name| name.is("buffer")));
        if name.to_boolean() && codec.is_none() && !wants_bytes {
            return wrong_value(cx, "encoding", "is invalid encoding", name);
        }
        Ok(Options { all, codec, wants_bytes })
    }

    pub fn get(&self, cx: Cx, name: &str) -> Res {
        arguments::option(cx, self.all, name)
    }

    /// The encoding of a file's content, for which `buffer` is none.
    pub fn content_codec(&self, cx: Cx) -> Res<Option<Codec>> {
        match self.wants_bytes {
            true => Codec::require(cx, cx.string("buffer")).map(Some),
            false => Ok(self.codec),
        }
    }
}
