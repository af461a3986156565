//! All that a compiler's output depends on, each with a digest: the files that it has read and
//! written, the folders in which it has looked, and the variables that it has used.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use perigord_engine::cache::digest;

use super::lookups::Lookups;

const FILE: &str = "file";
const FOLDER: &str = "folder";
const VARIABLE: &str = "variable";

/// The names that were looked for, and then each thing's kind, stamp, digest and name.
/// The outputs have no stamp, since a disk can damage a file without a sign.
pub(super) fn of(
    inputs: &[PathBuf],
    lookups: &Lookups,
    variables: &[&OsStr],
    outputs: &[PathBuf],
) -> Vec<u8> {
    let names = Vec::from_iter(lookups.names.iter().map(|name| name.as_bytes())).join(&b'/');
    let mut fields = vec![names.clone()];
    let mut add = |kind: &str, stamp: Option<String>, thing: &OsStr| {
        let state = state_of(kind.as_bytes(), thing.as_ref(), &names);
        fields.extend([kind.into(), stamp.unwrap_or_default(), state].map(String::into_bytes));
        fields.push(thing.as_bytes().into());
    };
    inputs.iter().for_each(|file| add(FILE, settled_stamp(file), file.as_ref()));
    lookups.folders.iter().for_each(|folder| add(FOLDER, settled_stamp(folder), folder.as_ref()));
    variables.iter().for_each(|variable| add(VARIABLE, None, variable));
    outputs.iter().for_each(|file| add(FILE, None, file.as_ref()));
    fields.join(&0)
}

pub(super) fn is_current(manifest: &[u8]) -> bool {
    let fields = Vec::from_iter(manifest.split(|&byte| byte == 0));
    let (things, rest) = fields[1..].as_chunks();
    let is_unchanged = |&[kind, old_stamp, old_state, thing]: &[&[u8]; 4]| {
        let thing = Path::new(OsStr::from_bytes(thing));
        fs::metadata(thing).is_ok_and(|it| stamp(&it).as_bytes() == old_stamp)
            || state_of(kind, thing, fields[0]).as_bytes() == old_state
    };
    rest.is_empty() && things.iter().all(is_unchanged)
}

/// Of a folder, it matters only which of the names it has.
fn state_of(kind: &[u8], thing: &Path, names: &[u8]) -> String {
    let state = if kind == FOLDER.as_bytes() {
        let names = BTreeSet::from_iter(names.split(|&byte| byte == b'/'));
        let entries = fs::read_dir(thing).into_iter().flatten().flatten().map(|it| it.file_name());
        digest(BTreeSet::from_iter(entries.filter(|name| names.contains(name.as_bytes()))))
    } else if kind == VARIABLE.as_bytes() {
        digest(env::var_os(thing))
    } else {
        digest(fs::read(thing).ok())
    };
    format!("{state:x}")
}

/// A file's change time vouches for it only once the clock has moved on; until then its contents do.
fn settled_stamp(file: &Path) -> Option<String> {
    let metadata = fs::metadata(file).ok()?;
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs());
    changed.elapsed().is_ok_and(|age| age > Duration::from_secs(3)).then(|| stamp(&metadata))
}

fn stamp(metadata: &fs::Metadata) -> String {
    format!(
        "{:x}",
        digest((metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
    )
}

/// The prerequisites of the first rule for make.
pub(super) fn prerequisites(rules: &[u8]) -> Vec<PathBuf> {
    let start = rules.windows(2).position(|pair| pair == b": ").map_or(rules.len(), |at| at + 2);
    let mut words = vec![Vec::new()];
    let mut bytes = rules[start..].iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let literal = match (byte, bytes.peek()) {
            (b'\n', _) => break,
            (b'\\', Some(b' ' | b'#')) | (b'$', Some(b'$')) => bytes.next(),
            (b'\\', Some(b'\n')) => bytes.next().and(None),
            (b' ', _) => None,
            _ => Some(byte),
        };
        match literal {
            Some(byte) => words.last_mut().into_iter().for_each(|word| word.push(byte)),
            None => words.push(Vec::new()),
        }
    }
    words
        .iter()
        .filter(|word| !word.is_empty())
        .map(|word| OsStr::from_bytes(word).into())
        .collect()
}

/// The variables that rustc lists after its rules, which `env!` has read.
pub(super) fn variables(rules: &[u8]) -> Vec<&OsStr> {
    let listed = rules.split(|&byte| byte == b'\n').filter_map(|it| it.strip_prefix(b"# env-dep:"));
    listed.filter_map(|it| it.split(|&byte| byte == b'=').next()).map(OsStr::from_bytes).collect()
}

/// A rule for make that has these prerequisites.
pub(super) fn rule(files: &[PathBuf]) -> Vec<u8> {
    let mut rule = b"output:".to_vec();
    for file in files {
        rule.push(b' ');
        for &byte in file.as_os_str().as_bytes() {
            match byte {
                b' ' | b'#' => rule.extend([b'\\', byte]),
                b'$' => rule.extend(b"$$"),
                _ => rule.push(byte),
            }
        }
    }
    rule.push(b'\n');
    rule
}

/// The files in a folder and in those of its folders that are wanted, in order. Links to folders are not followed.
pub(super) fn files_under(folder: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut entries = Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten());
    entries.sort_by_key(fs::DirEntry::file_name);
    let files = |entry: &fs::DirEntry| match entry.file_type().is_ok_and(|it| it.is_dir()) {
        true => files_under(&entry.path(), is_wanted),
        false => vec![entry.path()],
    };
    entries.iter().filter(|it| is_wanted(&it.path())).flat_map(files).collect()
}
