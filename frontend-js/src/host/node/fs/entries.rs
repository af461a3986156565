//! The calls that make, change and remove the entries of folders.

use super::descriptors::Descriptor;
use super::options::{self, Options};
use crate::builtins::date::Date;
use crate::host::globals::arguments::{self, MAX_SAFE, wrong_type};
use crate::host::globals::buffer::{self, Codec};
use crate::host::globals::system_errors::{checked, checked_for_two};
use crate::prelude::*;
use perigord_engine::Permission::{self, Files, WriteFiles};
use perigord_engine::{Entry, Links};
use rustix::fs::{self, Access, AtFlags, Mode, Timespec, Timestamps};
use std::io;
use std::path::Path;

/// Makes a system call on the entry that the first argument names.
fn on_entry<T>(
    cx: Cx,
    args: &Args,
    (call, permission, links): (&str, Permission, Links),
    work: impl FnOnce(&Entry) -> rustix::io::Result<T>,
) -> Res<T> {
    let path = options::path(cx, args.at(0))?;
    let entry = Env::of(cx.thread).entry(cx.thread, &path, permission, links)?;
    checked(cx, call, Some(&path), entry.and_then(|entry| Ok(work(&entry)?)))
}

fn nothing((): ()) -> Value {
    Value::UNDEFINED
}

pub(super) fn make_folder(cx: Cx, args: &Args) -> Res {
    let mode = Mode::from_bits_truncate(options::mode(cx, args.at(1))?);
    on_entry(cx, args, ("mkdir", WriteFiles, Links::Keep), |it| {
        fs::mkdirat(it.folder(), it.name(), mode)
    })
    .map(nothing)
}

pub(super) fn remove(cx: Cx, args: &Args, call: &str, flags: AtFlags) -> Res {
    on_entry(cx, args, (call, WriteFiles, Links::Keep), |it| {
        fs::unlinkat(it.folder(), it.name(), flags)
    })
    .map(nothing)
}

pub(super) fn access(cx: Cx, args: &Args) -> Res {
    let mode =
        Access::from_bits_retain(arguments::size(cx, args.at(1), "mode", 7)?.unwrap_or(0) as _);
    on_entry(cx, args, ("access", Files, Links::Follow), |it| {
        fs::accessat(it.folder(), it.name(), mode, AtFlags::empty())
    })
    .map(nothing)
}

pub(super) fn change_mode(cx: Cx, args: &Args) -> Res {
    let mode = required_mode(cx, args.at(1))?;
    on_entry(cx, args, ("chmod", WriteFiles, Links::Follow), |it| {
        fs::chmodat(it.folder(), it.name(), mode, AtFlags::empty())
    })
    .map(nothing)
}

fn required_mode(cx: Cx, value: Value) -> Res<Mode> {
    if value.is_nullish() {
        return wrong_type(cx, "mode", "of type number", value);
    }
    options::mode(cx, value).map(Mode::from_bits_truncate)
}

pub(super) fn change_times(cx: Cx, args: &Args) -> Res {
    let time = |value: Value| {
        let date = value.data::<Date>().map(|date| Ok(date.0.get() / 1e3));
        let seconds =
            date.or_else(|| (value.is_number() || value.is::<Str>()).then(|| value.to_number(cx)));
        match seconds.transpose()?.filter(|it| it.is_finite()) {
            Some(it) => Ok(Timespec {
                tv_sec: it.floor() as _,
                tv_nsec: ((it - it.floor()) * 1e6).round().min(999_999.0) as i64 * 1000,
            }),
            None => wrong_type(cx, "time", "an instance of Date or a time in seconds", value),
        }
    };
    let times = Timestamps { last_access: time(args.at(1))?, last_modification: time(args.at(2))? };
    on_entry(cx, args, ("utime", WriteFiles, Links::Follow), |it| {
        fs::utimensat(it.folder(), it.name(), &times, AtFlags::empty())
    })
    .map(nothing)
}

pub(super) fn read_link(cx: Cx, args: &Args) -> Res {
    let options = Options::read(cx, args.at(1))?;
    let target = on_entry(cx, args, ("readlink", Files, Links::Keep), |it| {
        fs::readlinkat(it.folder(), it.name(), Vec::new())
    })?;
    match options.wants_bytes {
        true => buffer::new(cx, target.as_bytes()),
        false => options.codec.unwrap_or(Codec::Utf8).decode(cx, target.as_bytes()),
    }
}

/// A link could lead the host's own code out of a granted folder, so making one takes every file.
pub(super) fn make_symbolic_link(cx: Cx, args: &Args) -> Res {
    let (target, path) = (options::path(cx, args.at(0))?, options::path(cx, args.at(1))?);
    [Files, WriteFiles]
        .into_iter()
        .try_for_each(|it| Env::of(cx.thread).require(cx.thread, it, "make a symbolic link"))?;
    checked_for_two(cx, "symlink", [&target, &path], fs::symlink(&target, &path)).map(nothing)
}

/// `rename` or `link`. Either would let a script read what it may only write, unless it may read the source.
pub(super) fn give_name(cx: Cx, args: &Args, call: &str) -> Res {
    let (env, paths) =
        (Env::of(cx.thread), [options::path(cx, args.at(0))?, options::path(cx, args.at(1))?]);
    let entry = |path: &Path, permission| env.entry(cx.thread, path, permission, Links::Keep);
    let (from, to) = (entry(&paths[0], WriteFiles)?, entry(&paths[1], WriteFiles)?);
    if env.grants().cover_any(Files) {
        _ = entry(&paths[0], Files)?;
    }
    let work = || -> io::Result<()> {
        let (from, to) = (from?, to?);
        Ok(match call {
            "rename" => fs::renameat(from.folder(), from.name(), to.folder(), to.name()),
            _ => fs::linkat(from.folder(), from.name(), to.folder(), to.name(), AtFlags::empty()),
        }?)
    };
    checked_for_two(cx, call, [&paths[0], &paths[1]], work()).map(nothing)
}

pub(super) fn truncate_file(cx: Cx, args: &Args) -> Res {
    let length = if args.at(1).is_undefined() {
        0
    } else {
        arguments::integer(cx, args.at(1), "len", -MAX_SAFE..=MAX_SAFE)?
    };
    let file = Descriptor::of(cx, args.at(0), "ftruncate")?.file(cx, "ftruncate")?;
    checked(cx, "ftruncate", None, file.set_len(length.max(0) as u64)).map(nothing)
}

/// The system asks only who owns the file, so this asks how it was opened.
pub(super) fn change_file_mode(cx: Cx, args: &Args) -> Res {
    let (mode, file) = (
        required_mode(cx, args.at(1))?,
        Descriptor::of(cx, args.at(0), "fchmod")?.file(cx, "fchmod")?,
    );
    if !checked(cx, "fchmod", None, fs::fcntl_getfl(&file))?.intersects(fs::OFlags::ACCMODE) {
        Env::of(cx.thread).require(
            cx.thread,
            WriteFiles,
            "change the mode of a file that is open for reading",
        )?;
    }
    checked(cx, "fchmod", None, fs::fchmod(&file, mode)).map(nothing)
}
