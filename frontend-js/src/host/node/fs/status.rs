//! `statSync`, its kin, and `Stats`.

use super::descriptors::Descriptor;
use super::folders::{TYPE_TESTS, note_type};
use super::options;
use crate::builtins::date::DATE;
use crate::host::globals::arguments;
use crate::host::globals::system_errors::checked;
use crate::objects::function::construct;
use crate::prelude::*;
use perigord_engine::{Links, Permission};
use rustix::fs::{FileType, Mode, OFlags};
use std::fs::{File, Metadata};
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

pub(super) static STATS: Intrinsic = Intrinsic::class("Stats", 14, &STATS_PROTOTYPE, |cx, _| {
    arguments::unsupported(cx, "Constructing a Stats")
});

static STATS_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&STATS).with(TYPE_TESTS);

/// `stat` or `lstat`.
pub(super) fn stat(cx: Cx, args: &Args, call: &str) -> Res {
    let (path, env) = (options::path(cx, args.at(0))?, Env::of(cx.thread));
    let opened = match call {
        "stat" => env.open(cx.thread, &path, OFlags::PATH.bits(), 0)?,
        _ => env.entry(cx.thread, &path, Permission::Files, Links::Keep)?.and_then(|it| {
            let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            Ok(rustix::fs::openat(it.folder(), it.name(), flags, Mode::empty())?.into())
        }),
    };
    let status = opened.and_then(|file| file.metadata());
    if arguments::option(cx, args.at(1), "throwIfNoEntry")? == Value::FALSE
        && status.as_ref().is_err_and(|problem| matches!(problem.kind(), NotFound | NotADirectory))
    {
        return Ok(Value::UNDEFINED);
    }
    describe(cx, &checked(cx, call, Some(&path), status)?, args.at(1))
}

pub(super) fn stat_open(cx: Cx, args: &Args) -> Res {
    let shared = |number, stream: &dyn AsFd| match Env::of(cx.thread).shares_stream(number) {
        true => checked(cx, "fstat", None, stream.as_fd().try_clone_to_owned())
            .map(|it| Rc::new(File::from(it))),
        false => arguments::unsupported(cx, "`fstat` of a stream that the host has supplied"),
    };
    let file = match Descriptor::of(cx, args.at(0), "fstat")? {
        Descriptor::Input => shared(0, &io::stdin())?,
        Descriptor::Output => shared(1, &io::stdout())?,
        Descriptor::Errors => shared(2, &io::stderr())?,
        Descriptor::File(file) => file,
    };
    describe(cx, &checked(cx, "fstat", None, file.metadata())?, args.at(1))
}

fn describe(cx: Cx, it: &Metadata, options: Value) -> Res {
    let is_big = arguments::option(cx, options, "bigint")?.to_boolean();
    let stats = cx.object_with(Some(STATS_PROTOTYPE.get(cx)));
    let counts = [
        ("dev", it.dev()),
        ("mode", it.mode().into()),
        ("nlink", it.nlink()),
        ("uid", it.uid().into()),
        ("gid", it.gid().into()),
        ("rdev", it.rdev()),
        ("blksize", it.blksize()),
        ("ino", it.ino()),
        ("size", it.size()),
        ("blocks", it.blocks()),
    ];
    for (name, count) in counts {
        stats.put(
            cx,
            name,
            if is_big { BigInt::value(cx, count) } else { (count as f64).into() },
            Flags::ALL,
        );
    }
    let birth = it.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let birth = birth.unwrap_or_default();
    let times = [
        ("atime", it.atime(), it.atime_nsec()),
        ("mtime", it.mtime(), it.mtime_nsec()),
        ("ctime", it.ctime(), it.ctime_nsec()),
        ("birthtime", birth.as_secs() as i64, birth.subsec_nanos().into()),
    ];
    for (unit, size) in [("Ms", 1_000_000), ("Ns", 1)].into_iter().take(1 + usize::from(is_big)) {
        for (name, seconds, nanoseconds) in times {
            let whole = || {
                BigInt::value(
                    cx,
                    (i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds)) / size,
                )
            };
            let time = if is_big {
                whole()
            } else {
                (seconds as f64 * 1e3 + nanoseconds as f64 / 1e6).into()
            };
            stats.put(cx, &*format!("{name}{unit}"), time, Flags::ALL);
        }
    }
    for (name, seconds, nanoseconds) in times {
        let time = seconds as f64 * 1e3 + nanoseconds as f64 / 1e6;
        let date = DATE.get(cx).value();
        stats.put(cx, name, construct(cx, date, &[time.round().into()], date)?, Flags::ALL);
    }
    note_type(cx, stats, FileType::from_raw_mode(it.mode()), Flags::HIDDEN);
    Ok(stats.into())
}
