//! Keeps a cache within its limit, and shows and clears it. Only what is named as an entry is ever removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};

use super::{Folder, Kind};

/// The sizes of what has been added since the entries were last counted. Runs append to it without a lock.
const LEDGER: &str = "perigord.sizes";
const LOCK: &str = "lock";
const LONGEST_LEDGER: usize = 4096;
/// How many optimisers may be at work at once.
const OPTIMISERS: u128 = 4;

/// What a cache holds of one kind.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Usage {
    /// How many entries.
    pub entries: usize,
    /// Their size in all.
    pub bytes: u64,
}

struct Entry {
    path: PathBuf,
    kind: Kind,
    used: (i64, i64),
    bytes: u64,
}

fn size_of_tree(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(it) if it.is_dir() => fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| size_of_tree(&it.path()))
            .sum(),
        other => other.map_or(0, |it| it.len()),
    }
}

fn remove(entry: &Path) -> io::Result<()> {
    match fs::remove_file(entry) {
        Err(error) if error.kind() == io::ErrorKind::IsADirectory => {
            let lock = File::create(entry.join(LOCK))?;
            lock.try_lock().map_err(|_| io::Error::other("a compiler is writing it"))?;
            // Whoever wants it next finds it whole or not at all.
            let condemned = entry.with_extension(Kind::Draft.extension());
            _ = fs::remove_dir_all(&condemned);
            fs::rename(entry, &condemned).and_then(|()| fs::remove_dir_all(condemned))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

impl Folder {
    /// The most bytes that its entries may take.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Makes an entry that is a folder, and waits until nobody else is writing or removing it.
    pub fn lock(&self, entry: &Path) -> io::Result<File> {
        loop {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(entry)?;
            let lock = match File::create(entry.join(LOCK)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other?,
            };
            lock.lock()?;
            if lock.metadata()?.nlink() > 0 {
                return Ok(lock);
            }
        }
    }

    /// Notes that an entry has been used, so that others go first.
    pub fn touch(&self, entry: &Path) {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        _ = rustix::fs::utimensat(CWD, entry, &times, AtFlags::SYMLINK_NOFOLLOW);
    }

    /// Notes that an entry has been written, and removes the least recently used if that passes the limit.
    pub fn account_for(&self, entry: &Path) {
        let ledger = self.path.join(LEDGER);
        let appended = File::options().append(true).open(&ledger).and_then(|mut file| {
            file.write_all(&size_of_tree(entry).to_le_bytes())?;
            fs::read(&ledger)
        });
        let is_within_limit = appended.is_ok_and(|sizes| {
            let (each, rest) = sizes.as_chunks();
            let total =
                each.iter().fold(0, |total, it| u64::from_le_bytes(*it).saturating_add(total));
            rest.is_empty() && sizes.len() <= LONGEST_LEDGER && total <= self.limit
        });
        if is_within_limit {
            return;
        }
        let mut entries = self.entries();
        entries.sort_by_key(|it| it.used);
        let mut total: u64 = entries.iter().map(|it| it.bytes).sum();
        let goal = if total > self.limit { self.limit / 10 * 8 } else { total };
        // A compiler's output is about to be read, however large it is.
        for old in entries.iter().filter(|it| it.path != entry || it.kind == Kind::Code) {
            let is_in_the_way = total > if old.path == entry { self.limit } else { goal };
            if is_in_the_way && remove(&old.path).is_ok() {
                total -= old.bytes;
            }
        }
        _ = self.replace(&ledger, &[&total.to_le_bytes()]);
    }

    fn entries(&self) -> Vec<Entry> {
        let entry = |found: fs::DirEntry| {
            let name = found.file_name().into_string().ok()?;
            name.as_bytes().get(..32)?.iter().all(u8::is_ascii_hexdigit).then_some(())?;
            let extension = name.split_once('.')?.1;
            let kind = Kind::ALL.into_iter().find(|kind| kind.extension() == extension)?;
            let (path, metadata) = (found.path(), found.metadata().ok()?);
            let used = (metadata.mtime(), metadata.mtime_nsec());
            Some(Entry { bytes: size_of_tree(&path), path, kind, used })
        };
        fs::read_dir(&self.path).into_iter().flatten().flatten().filter_map(entry).collect()
    }

    /// What it holds of a kind.
    pub fn usage(&self, kind: Kind) -> Usage {
        let sizes =
            Vec::from_iter(self.entries().iter().filter(|it| it.kind == kind).map(|it| it.bytes));
        Usage { entries: sizes.len(), bytes: sizes.iter().sum() }
    }

    /// Removes every entry, once no optimiser is at work.
    ///
    /// # Errors
    /// Names an entry that stays.
    pub fn clear(&self) -> Result<(), String> {
        self.wait_for_optimisers();
        _ = fs::remove_file(self.path.join(LEDGER));
        let remove = |it: &Entry| {
            remove(&it.path)
                .map_err(|error| format!("cannot remove {}: {error}", it.path.display()))
        };
        Vec::from_iter(self.entries().iter().map(remove)).into_iter().collect()
    }

    fn place_of_optimiser(&self, key: u128) -> PathBuf {
        self.path.join(format!("perigord.idle-{}", key % OPTIMISERS))
    }

    /// The right to optimise an entry, for as long as any process has the file open.
    pub(crate) fn claim_optimiser(&self, key: u128) -> Option<File> {
        File::create(self.place_of_optimiser(key)).ok().filter(|file| file.try_lock().is_ok())
    }

    /// Returns when the optimisers that earlier runs have left behind are done.
    pub fn wait_for_optimisers(&self) {
        for place in 0..OPTIMISERS {
            _ = File::open(self.place_of_optimiser(place)).and_then(|file| file.lock_shared());
        }
    }
}
