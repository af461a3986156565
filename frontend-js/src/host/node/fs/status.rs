//! `statSync` and `Stats`.

use super::errors::checked;
use super::folders::{TYPE_TESTS, note_type};
use super::options;
use crate::builtins::date::DATE;
use crate::host::globals::arguments;
use crate::objects::function::construct;
use crate::prelude::*;
use rustix::fs::{FileType, OFlags};
use std::io::ErrorKind::NotFound;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

pub(super) static STATS: Intrinsic = Intrinsic::class("Stats", 14, &STATS_PROTOTYPE, |cx, _| {
    arguments::unsupported(cx, "Constructing a Stats")
});

static STATS_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&STATS).with(TYPE_TESTS);

pub(super) fn stat(cx: Cx, args: &Args) -> Res {
    let (path, option) =
        (options::path(cx, args.at(0))?, |it| arguments::option(cx, args.at(1), it));
    if option("bigint")?.to_boolean() {
        return arguments::unsupported(cx, "`bigint` in statSync");
    }
    let opened = Env::of(cx.thread).open(cx.thread, &path, OFlags::PATH.bits(), 0)?;
    let status = opened.and_then(|file| file.metadata());
    if option("throwIfNoEntry")? == Value::FALSE
        && status.as_ref().is_err_and(|problem| problem.kind() == NotFound)
    {
        return Ok(Value::UNDEFINED);
    }
    let it = checked(cx, "stat", Some(&path), status)?;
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
    counts.into_iter().for_each(|(name, count)| stats.put(cx, name, count as f64, Flags::ALL));
    let birth = it.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let birth = birth.unwrap_or_default();
    let times = [
        ("atime", it.atime(), it.atime_nsec()),
        ("mtime", it.mtime(), it.mtime_nsec()),
        ("ctime", it.ctime(), it.ctime_nsec()),
        ("birthtime", birth.as_secs() as i64, birth.subsec_nanos().into()),
    ]
    .map(|(name, seconds, nanoseconds)| (name, seconds as f64 * 1e3 + nanoseconds as f64 / 1e6));
    times.iter().for_each(|&(name, time)| stats.put(cx, &*format!("{name}Ms"), time, Flags::ALL));
    for (name, time) in times {
        let date = DATE.get(cx).value();
        stats.put(cx, name, construct(cx, date, &[time.round().into()], date)?, Flags::ALL);
    }
    note_type(cx, stats, FileType::from_raw_mode(it.mode()), Flags::HIDDEN);
    Ok(stats.into())
}
