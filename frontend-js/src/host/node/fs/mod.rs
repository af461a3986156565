//! The synchronous core of `fs`.

pub(super) mod descriptors;
mod errors;
mod folders;
mod options;
mod status;

use super::export;
use crate::host::globals::arguments::{self, MAX_SAFE, out_of_range, wrong_type, wrong_value};
use crate::host::globals::buffer::{self, Codec, View};
use crate::prelude::*;
use descriptors::Descriptor;
use errors::checked;
use num_traits::ToPrimitive;
use options::Options;
use rustix::fs::OFlags;
use std::fs::File;

pub(super) static FS: Intrinsic = Intrinsic::plain(&[
    export("appendFileSync", 3, |cx, args| write_file(cx, args, "a")),
    export("closeSync", 1, descriptors::close),
    export("existsSync", 1, exists),
    export("openSync", 3, |cx, args| {
        descriptors::require_room(cx, &options::path(cx, args.at(0))?)?;
        Ok(descriptors::keep(cx, open(cx, args.at(0), args.at(1), args.at(2))?))
    }),
    export("readdirSync", 2, folders::read),
    export("readFileSync", 2, read_file),
    export("readSync", 5, read),
    Member::intrinsic("realpathSync", &REAL_PATH).flags(Flags::ALL),
    export("statSync", 1, status::stat),
    export("writeFileSync", 3, |cx, args| write_file(cx, args, "w")),
    export("writeSync", 5, write),
    Member::intrinsic("Dirent", &folders::DIRENT).flags(Flags::ALL),
    Member::intrinsic("Stats", &status::STATS).flags(Flags::ALL),
    Member::intrinsic("constants", &CONSTANTS).flags(Flags::ENUMERABLE),
]);

static REAL_PATH: Intrinsic =
    Intrinsic::function("realpathSync", 2, |cx, args| real_path(cx, args, "lstat"))
        .with(&[export("native", 2, |cx, args| real_path(cx, args, "realpath"))]);

macro_rules! constants {
    ($($name:literal $flag:ident)*) => {
        &[$(Member::constant($name, OFlags::$flag.bits() as f64).flags(Flags::ENUMERABLE)),*]
    };
}

static CONSTANTS: Intrinsic = Intrinsic::bare(constants! {
    "O_RDONLY" RDONLY "O_WRONLY" WRONLY "O_RDWR" RDWR "O_CREAT" CREATE "O_EXCL" EXCL
    "O_NOCTTY" NOCTTY "O_TRUNC" TRUNC "O_APPEND" APPEND "O_DIRECTORY" DIRECTORY
    "O_NOATIME" NOATIME "O_NOFOLLOW" NOFOLLOW "O_SYNC" SYNC "O_DSYNC" DSYNC "O_DIRECT" DIRECT
    "O_NONBLOCK" NONBLOCK
});

const DATA: &str = "of type string or an instance of Buffer, TypedArray, or DataView";

fn exists(cx: Cx, args: &Args) -> Res {
    if options::path_bytes(args.at(0)).is_none_or(|it| it.is_empty() || it.contains(&0)) {
        return Ok(Value::FALSE);
    }
    let path = options::path(cx, args.at(0))?;
    let found = Env::of(cx.thread).open(cx.thread, &path, OFlags::PATH.bits(), 0)?;
    Ok(found.is_ok().into())
}

fn real_path(cx: Cx, args: &Args, call: &str) -> Res {
    let (options, path) = (Options::read(cx, args.at(1))?, options::path(cx, args.at(0))?);
    let found = Env::of(cx.thread).open(cx.thread, &path, OFlags::PATH.bits(), 0)?;
    let real = checked(cx, call, Some(&path), found.and_then(|_| path.canonicalize()))?;
    let bytes = real.as_os_str().as_encoded_bytes();
    match options.wants_bytes {
        true => buffer::new(cx, bytes),
        false => options.codec.unwrap_or(Codec::Utf8).decode(cx, bytes),
    }
}

fn open(cx: Cx, path: Value, flags: Value, mode: Value) -> Res<File> {
    let (path, flags) = (options::path(cx, path)?, options::flags(cx, flags)?);
    let opened =
        Env::of(cx.thread).open(cx.thread, &path, flags.bits(), options::mode(cx, mode)?)?;
    checked(cx, "open", Some(&path), opened)
}

/// The file that a path or a descriptor's number stands for.
fn target(cx: Cx, file: Value, flags: Value, mode: Value, call: &str) -> Res<Descriptor> {
    match file.is_number() {
        true => Descriptor::of(cx, file, call),
        false => Ok(Descriptor::File(open(cx, file, flags, mode)?.into())),
    }
}

fn read_file(cx: Cx, args: &Args) -> Res {
    let options = Options::read(cx, args.at(1))?;
    let (codec, flags) = (options.content_codec(cx)?, options.get(cx, "flag")?);
    let bytes = target(cx, args.at(0), flags, Value::UNDEFINED, "fstat")?.read_to_end(cx)?;
    codec.map_or_else(|| buffer::new(cx, &bytes), |codec| codec.decode(cx, &bytes))
}

/// Every argument is checked before the file is opened, since that may empty it.
fn write_file(cx: Cx, args: &Args, default_flag: &str) -> Res {
    let options = Options::read(cx, args.at(2))?;
    let flushes = arguments::boolean(cx, options.get(cx, "flush")?, "options.flush")?;
    let bytes = match (args.at(1).as_string(), View::of(args.at(1))) {
        (Some(text), _) => options.content_codec(cx)?.unwrap_or(Codec::Utf8).encode(text),
        (_, Some(view)) => buffer::load(&view),
        _ => return wrong_type(cx, "data", DATA, args.at(1)),
    };
    let flags = Some(options.get(cx, "flag")?).filter(|flag| flag.to_boolean());
    let flags = flags.unwrap_or_else(|| cx.string(default_flag));
    let file = target(cx, args.at(0), flags, options.get(cx, "mode")?, "write")?;
    file.write_all(cx, &bytes)?;
    if flushes {
        file.sync(cx)?;
    }
    Ok(Value::UNDEFINED)
}

/// The offset, length and position after a buffer, which may come as one object or as null.
fn placement(cx: Cx, args: &Args) -> Res<[Value; 3]> {
    if !matches!(args.at(2).unpack(), Type::Object(_) | Type::Foreign | Type::Null) {
        return Ok([args.at(2), args.at(3), args.at(4)]);
    }
    let option = |name| arguments::option(cx, args.at(2), name);
    Ok([option("offset")?, option("length")?, option("position")?])
}

/// The part of `size` bytes that an offset and a length select.
fn part(cx: Cx, size: usize, offset: Value, length: Value) -> Res<Range<usize>> {
    let checked = |value: Value, name: &str, max: usize, default: usize| {
        if value.is_nullish() {
            return Ok(default);
        }
        match arguments::integer(cx, value, name, 0..=MAX_SAFE)? as usize {
            number if number > max => out_of_range(cx, name, &format!("<= {max}"), value),
            number => Ok(number),
        }
    };
    let offset = checked(offset, "offset", size, 0)?;
    Ok(offset..offset + checked(length, "length", size - offset, size - offset)?)
}

/// A place in a file, or none for the current one.
fn position(cx: Cx, value: Value) -> Res<Option<u64>> {
    let number = match value.unpack() {
        Type::Undefined | Type::Null => -1,
        Type::BigInt(number) => match number.0.to_i64().filter(|&it| it >= -1) {
            Some(number) => number,
            None => return out_of_range(cx, "position", ">= -1 && < 2 ** 63", value),
        },
        _ => arguments::integer(cx, value, "position", -1..=MAX_SAFE)?,
    };
    Ok(number.try_into().ok())
}

fn read(cx: Cx, args: &Args) -> Res {
    let [offset, length, place] = placement(cx, args)?;
    let Some(view) = View::of(args.at(1)) else {
        let expected = "an instance of Buffer, TypedArray, or DataView";
        return wrong_type(cx, "buffer", expected, args.at(1));
    };
    let (range, place) = (part(cx, view.len(), offset, length)?, position(cx, place)?);
    let mut bytes = vec![0; range.len()];
    let count = Descriptor::of(cx, args.at(0), "read")?.read(cx, &mut bytes, place)?;
    buffer::store(&view[range], &bytes[..count]);
    Ok(count.into())
}

fn write(cx: Cx, args: &Args) -> Res {
    let (bytes, place) = if let Some(text) = args.at(1).as_string() {
        let codec = Codec::or_default(cx, args.at(3))?;
        if codec == Codec::Hex && text.len() % 2 == 1 {
            let problem = format!("is invalid for data of length {}", text.len());
            return wrong_value(cx, "encoding", &problem, args.at(3));
        }
        (codec.encode(text), args.at(2))
    } else {
        let [offset, length, place] = placement(cx, args)?;
        let Some(view) = View::of(args.at(1)) else {
            return wrong_type(cx, "buffer", DATA, args.at(1));
        };
        (buffer::load(&view[part(cx, view.len(), offset, length)?]), place)
    };
    let place = position(cx, place)?;
    Ok(Descriptor::of(cx, args.at(0), "write")?.write(cx, &bytes, place)?.into())
}
