//! `readdirSync` and `Dirent`.

use super::options::{self, Options};
use crate::host::globals::arguments;
use crate::host::globals::buffer::{self, Codec};
use crate::host::globals::system_errors::checked;
use crate::host::node::path::normalise;
use crate::prelude::*;
use perigord_engine::Permission;
use rustix::fs::{AtFlags, Dir, FileType, OFlags};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(super) static DIRENT: Intrinsic = Intrinsic::class("Dirent", 3, &DIRENT_PROTOTYPE, |cx, _| {
    arguments::unsupported(cx, "Constructing a Dirent")
});

static DIRENT_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&DIRENT).with(TYPE_TESTS);

/// The methods of an object whose type has been [noted](note_type).
pub(super) static TYPE_TESTS: &[Member] = &[
    Member::method("isDirectory", 0, |cx, args| is(cx, args, FileType::Directory)),
    Member::method("isFile", 0, |cx, args| is(cx, args, FileType::RegularFile)),
    Member::method("isBlockDevice", 0, |cx, args| is(cx, args, FileType::BlockDevice)),
    Member::method("isCharacterDevice", 0, |cx, args| is(cx, args, FileType::CharacterDevice)),
    Member::method("isSymbolicLink", 0, |cx, args| is(cx, args, FileType::Symlink)),
    Member::method("isFIFO", 0, |cx, args| is(cx, args, FileType::Fifo)),
    Member::method("isSocket", 0, |cx, args| is(cx, args, FileType::Socket)),
];

static TYPE: Name = Name::symbol("type");

pub(super) fn note_type(cx: Cx, object: Obj, kind: FileType, flags: Flags) {
    object.put(cx, &TYPE, code(kind), flags);
}

/// Node's number for a type of file.
fn code(kind: FileType) -> Value {
    use FileType::*;
    let known = [RegularFile, Directory, Symlink, Fifo, Socket, CharacterDevice, BlockDevice];
    known.iter().position(|&it| it == kind).map_or(0, |at| at + 1).into()
}

fn is(cx: Cx, args: &Args, kind: FileType) -> Res {
    Ok(args.this.get(cx, &TYPE)?.strict_equals(code(kind)).into())
}

/// The names in a folder, in order, each with its type.
fn entries(cx: Cx, path: &Path) -> Res<Vec<(Vec<u8>, FileType)>> {
    let opened = Env::of(cx.thread).open(cx.thread, path, OFlags::DIRECTORY.bits(), 0)?;
    let folder = checked(cx, "scandir", Some(path), opened)?;
    let mut entries = Vec::new();
    for entry in checked(cx, "scandir", Some(path), Dir::read_from(&folder))? {
        let entry = checked(cx, "scandir", Some(path), entry)?;
        let kind = match entry.file_type() {
            FileType::Unknown => {
                let status =
                    rustix::fs::statat(&folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW);
                FileType::from_raw_mode(checked(cx, "lstat", Some(path), status)?.st_mode)
            }
            kind => kind,
        };
        entries.push((entry.file_name().to_bytes().to_owned(), kind));
    }
    entries.retain(|entry| !matches!(&*entry.0, b"." | b".."));
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

pub(super) fn read(cx: Cx, args: &Args) -> Res {
    let (options, root) = (Options::read(cx, args.at(1))?, options::path(cx, args.at(0))?);
    let recursive = arguments::boolean(cx, options.get(cx, "recursive")?, "options.recursive")?;
    let with_types = options.get(cx, "withFileTypes")?.to_boolean();
    let codec = options.codec.unwrap_or(Codec::Utf8);
    if recursive && (options.wants_bytes || codec != Codec::Utf8) {
        return arguments::unsupported(cx, "`recursive` with an `encoding` other than UTF-8");
    }
    let shown = |bytes: &[u8]| match options.wants_bytes {
        true => buffer::new(cx, bytes),
        false => codec.decode(cx, bytes),
    };
    let grants = Env::of(cx.thread).grants();
    let (mut found, mut waiting) = (cx.list(), VecDeque::from([PathBuf::new()]));
    while let Some(inner) = waiting.pop_front() {
        cx.safepoint()?;
        let (folder, parent) = if inner.as_os_str().is_empty() {
            (root.clone(), args.at(0))
        } else {
            let folder = root.join(&inner);
            let parent = normalise(cx, &folder.to_string_lossy());
            (folder, parent)
        };
        for (name, kind) in entries(cx, &folder)? {
            let relative = inner.join(OsStr::from_bytes(&name));
            found.push(if with_types {
                let entry = cx.object_with(Some(DIRENT_PROTOTYPE.get(cx)));
                entry.put(cx, "name", shown(&name)?, Flags::ALL);
                entry.put(cx, "parentPath", parent, Flags::ALL);
                entry.put(cx, "path", parent, Flags::ALL);
                note_type(cx, entry, kind, Flags::ALL);
                entry.into()
            } else {
                shown(relative.as_os_str().as_bytes())?
            });
            // Node follows links only when it gives names. One that is not granted is an error.
            let follows = || {
                let link = root.join(&relative);
                !grants.cover(Permission::Files, &link) || link.is_dir()
            };
            let is_link = kind == FileType::Symlink && !with_types;
            if recursive && (kind == FileType::Directory || (is_link && follows())) {
                waiting.push_back(relative);
            }
        }
    }
    Ok(cx.array_from(found).into())
}
