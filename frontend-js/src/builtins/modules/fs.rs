//! The synchronous core of `fs`. In place of a `Buffer` there is a `Uint8Array` that shows as text.

use super::{export, text_argument};
use crate::builtins::OBJECT_PROTOTYPE;
use crate::builtins::binary::{CONSTRUCTORS, Typed, copy_bytes};
use crate::builtins::host::process::chunk_bytes;
use crate::prelude::*;
use perigord_engine::{Env, Permission};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};

pub(super) static FS: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        export("appendFileSync", 2, |cx, args| write(cx, args, OpenOptions::new().append(true))),
        export("existsSync", 1, |cx, args| {
            on_path(cx, args, "stat", |it| Ok(fs::metadata(it).is_ok().into()))
        }),
        export("readdirSync", 1, |cx, args| {
            let list =
                |path: &str| fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect();
            let mut names: Vec<_> = on_path(cx, args, "scandir", list)?;
            names.sort();
            Ok(cx
                .array(&names.iter().map(|it| cx.string(&it.to_string_lossy())).collect::<Vec<_>>())
                .into())
        }),
        export("readFileSync", 2, read),
        export("writeFileSync", 2, |cx, args| {
            write(cx, args, OpenOptions::new().write(true).truncate(true))
        }),
        export("writeSync", 2, |cx, args| write(cx, args, OpenOptions::new().append(true))),
    ],
);

static BYTES_PROTOTYPE: Intrinsic = Intrinsic::custom(
    |cx| {
        let parent = CONSTRUCTORS[ElementType::Uint8 as usize]
            .get(cx)
            .ordinary_get_own(cx, names::PROTOTYPE.key(cx));
        cx.object_with(parent.and_then(|own| own.value.as_object()))
    },
    &[Member::method("toString", 1, |cx, args| {
        decode(cx, &copy_bytes(args.this).unwrap_or_default(), args.at(0))
    })],
);

/// Does something to the file that the first argument names, and words a failure as node does.
fn on_path<T>(
    cx: Cx,
    args: &Args,
    action: &str,
    work: impl FnOnce(&str) -> io::Result<T>,
) -> Res<T> {
    let path = text_argument(cx, args.at(0), "path")?;
    Env::of(cx.thread).require(cx.thread, Permission::Files, &format!("{action} {path}"))?;
    work(&path).or_else(|problem| {
        let (code, text) = match problem.kind() {
            io::ErrorKind::NotFound => ("ENOENT", "no such file or directory".into()),
            io::ErrorKind::PermissionDenied => ("EACCES", "permission denied".into()),
            io::ErrorKind::IsADirectory => ("EISDIR", "illegal operation on a directory".into()),
            io::ErrorKind::NotADirectory => ("ENOTDIR", "not a directory".into()),
            _ => ("EIO", problem.to_string()),
        };
        let error = cx.error(ErrorKind::Error, &format!("{code}: {text}, {action} '{path}'"));
        error.put(cx, "code", cx.string(code), Flags::ALL);
        error.put(cx, "path", args.at(0), Flags::ALL);
        cx.throw(error.into())
    })
}

fn decode(cx: Cx, bytes: &[u8], encoding: Value) -> Res {
    cx.check_string_length(bytes.len())?;
    let name =
        if encoding.is_undefined() { "utf8".into() } else { encoding.to_str(cx)?.to_string() };
    match name.to_lowercase().as_str() {
        "utf8" | "utf-8" => Ok(cx.string(&String::from_utf8_lossy(bytes))),
        "latin1" | "binary" | "ascii" => Ok(cx.string_from(Units::Latin1(bytes))?.into()),
        _ => cx.type_error(format!("The encoding {name} is not supported; use utf8 or latin1")),
    }
}

fn read(cx: Cx, args: &Args) -> Res {
    let bytes = match args.at(0).as_int() {
        Some(0) => std::iter::from_fn(|| Env::of(cx.thread).read_line())
            .map(|line| line + "\n")
            .collect::<String>()
            .into(),
        _ => on_path(cx, args, "open", |path| fs::read(path))?,
    };
    let encoding =
        if args.at(1).is_object() { args.at(1).get(cx, "encoding")? } else { args.at(1) };
    if !encoding.is_nullish() {
        return decode(cx, &bytes, encoding);
    }
    let array = Typed::new(cx, ElementType::Uint8, bytes.len(), Some(BYTES_PROTOTYPE.get(cx)))?;
    array.bytes.iter().zip(bytes).for_each(|(slot, byte)| slot.set(byte));
    Ok(array.object.into())
}

fn write(cx: Cx, args: &Args, options: &mut OpenOptions) -> Res {
    let bytes = chunk_bytes(cx, args.at(1))?;
    match args.at(0).as_int() {
        Some(1) => Env::of(cx.thread).write_out(&bytes),
        Some(2) => Env::of(cx.thread).write_err(&bytes),
        _ => on_path(cx, args, "open", |path| options.create(true).open(path)?.write_all(&bytes))?,
    }
    Ok(if args.at(0).is_number() { bytes.len().into() } else { Value::UNDEFINED })
}
