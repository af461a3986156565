//! The synchronous core of `fs`.

pub(super) mod descriptors;
mod entries;
mod folders;
mod options;
mod status;

use super::export;
use crate::host::globals::arguments::{self, MAX_SAFE, out_of_range, wrong_type, wrong_value};
use crate::host::globals::buffer::{self, Codec, View};
use crate::host::globals::system_errors::checked;
use crate::prelude::*;
use descriptors::Descriptor;
use num_traits::ToPrimitive;
use options::Options;
use rustix::fs::{AtFlags, OFlags};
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
    export("statSync", 1, |cx, args| status::stat(cx, args, "stat")),
    export("lstatSync", 1, |cx, args| status::stat(cx, args, "lstat")),
    export("fstatSync", 1, status::stat_open),
    export("accessSync", 2, entries::access),
    export("chmodSync", 2, entries::change_mode),
    export("fchmodSync", 2, entries::change_file_mode),
    export("fdatasyncSync", 1, sync),
    export("fsyncSync", 1, sync),
    export("ftruncateSync", 1, entries::truncate_file),
    export("linkSync", 2, |cx, args| entries::give_name(cx, args, "link")),
    export("mkdirSync", 2, entries::make_folder),
    export("readlinkSync", 2, entries::read_link),
    export("renameSync", 2, |cx, args| entries::give_name(cx, args, "rename")),
    export("rmdirSync", 2, |cx, args| entries::remove(cx, args, "rmdir", AtFlags::REMOVEDIR)),
    export("symlinkSync", 3, entries::make_symbolic_link),
    export("unlinkSync", 1, |cx, args| entries::remove(cx, args, "unlink", AtFlags::empty())),
    export("utimesSync", 3, entries::change_times),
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
    ($($name:literal $flag:ident)*; $($other:literal $number:literal)*) => {
        &[
            $(Member::constant($name, OFlags::$flag.bits() as f64).flags(Flags::ENUMERABLE),)*
            $(Member::constant($other, $number as f64).flags(Flags::ENUMERABLE),)*
        ]
    };
}

static CONSTANTS: Intrinsic = Intrinsic::bare(constants! {
    "O_RDONLY" RDONLY "O_WRONLY" WRONLY "O_RDWR" RDWR "O_CREAT" CREATE "O_EXCL" EXCL
    "O_NOCTTY" NOCTTY "O_TRUNC" TRUNC "O_APPEND" APPEND "O_DIRECTORY" DIRECTORY
    "O_NOATIME" NOATIME "O_NOFOLLOW" NOFOLLOW "O_SYNC" SYNC "O_DSYNC" DSYNC "O_DIRECT" DIRECT
    "O_NONBLOCK" NONBLOCK;
    "F_OK" 0 "R_OK" 4 "W_OK" 2 "X_OK" 1 "COPYFILE_EXCL" 1 "S_IFMT" 0o170000 "S_IFREG" 0o100000
    "S_IFDIR" 0o40000 "S_IFCHR" 0o20000 "S_IFBLK" 0o60000 "S_IFIFO" 0o10000 "S_IFLNK" 0o120000
    "S_IFSOCK" 0o140000 "S_IRWXU" 0o700 "S_IRUSR" 0o400 "S_IWUSR" 0o200 "S_IXUSR" 0o100 "S_IRWXG" 0o70
    "S_IRGRP" 0o40 "S_IWGRP" 0o20 "S_IXGRP" 0o10 "S_IRWXO" 7 "S_IROTH" 4 "S_IWOTH" 2 "S_IXOTH" 1
});

const DATA: &str = "of type string or an instance of Buffer, TypedArray, or DataView";

fn sync(cx: Cx, args: &Args) -> Res {
    Descriptor::of(cx, args.at(0), "fsync")?.sync(cx).map(|()| Value::UNDEFINED)
}

fn exists(cx: Cx, args: &Args) -> Res {
    let path = match options::path(cx, args.at(0)) {
        Ok(path) if !path.as_os_str().is_empty() => path,
        Ok(_) => return Ok(Value::FALSE),
        Err(unwind) => return cx.catch(unwind).map(|_| Value::FALSE),
    };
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
