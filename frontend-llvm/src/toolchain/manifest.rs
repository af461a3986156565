//! The list of the files that a compiler has read and written, each with a digest of its contents.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use perigord_engine::cache::digest;

/// The outputs are always read again, since a disk can damage a file without a sign.
pub(super) fn of(inputs: &[PathBuf], outputs: &[PathBuf]) -> Vec<u8> {
    let inputs = inputs.iter().map(|file| (file, settled_stamp(file)));
    let line = |(file, stamp): (&PathBuf, Option<String>)| {
        let fingerprint = format!("{}:{}", stamp.unwrap_or_default(), contents(file));
        [fingerprint.as_bytes(), b"\0", file.as_os_str().as_bytes(), b"\0"].concat()
    };
    inputs.chain(outputs.iter().map(|file| (file, None))).flat_map(line).collect()
}

pub(super) fn is_current(manifest: &[u8]) -> bool {
    let fields: Vec<_> = manifest.split(|&byte| byte == 0).collect();
    fields.chunks_exact(2).all(|pair| {
        let (recorded, file) =
            (String::from_utf8_lossy(pair[0]), Path::new(OsStr::from_bytes(pair[1])));
        recorded.split_once(':').is_some_and(|(old_stamp, old_contents)| {
            fs::metadata(file).is_ok_and(|it| stamp(&it) == old_stamp)
                || contents(file) == old_contents
        })
    })
}

fn contents(file: &Path) -> String {
    format!("{:x}", digest(fs::read(file).ok()))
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
