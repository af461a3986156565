//! The folder in which one run leaves what makes the next one fast.
//!
//! An entry is named after a [`digest`] of all that it depends on, so none is ever stale. Whatever goes
//! wrong here only costs time.

mod upkeep;

use std::hash::Hash;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{env, fs};

use perigord_native::executable::EXECUTABLE;
use rustix::fs::Access;
use rustix::process::{Resource, geteuid, getrlimit};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128_with_seed};

pub use self::upkeep::Usage;

const FOLDER_VARIABLE: &str = "PERIGORD_CACHE";
const LIMIT_VARIABLE: &str = "PERIGORD_CACHE_SIZE";
const USUAL_LIMIT: u64 = 1 << 30;
/// A disk with less than this free is left to others.
const SPARE: u64 = 64 << 20;

/// Where a cache is, and how large it may grow.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    limit: Result<u64, String>,
}

/// A cache's folder, which exists and is its user's alone.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    limit: u64,
}

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// What a guest's own compiler has made, or needs.
    Built,
    /// Profiles and machine code.
    Code,
    /// What a language has [remembered](crate::Env::remember).
    Note,
    /// What was being written.
    Draft,
}

impl Kind {
    const ALL: [Kind; 4] = [Kind::Built, Kind::Code, Kind::Note, Kind::Draft];

    fn extension(self) -> &'static str {
        ["built", "code", "note", "draft"][self as usize]
    }
}

/// 128 bits that stand for a value, in every process of one build.
pub fn digest(value: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

/// As [`digest`], but other bits in each other build.
pub fn digest_for_this_build(value: impl Hash) -> u128 {
    digest((EXECUTABLE.identity, value))
}

impl Cache {
    /// The one that the `perigord` command uses: in `PERIGORD_CACHE`, or else `perigord/bitcode` under
    /// `XDG_CACHE_HOME` or `~/.cache`, with the limit in `PERIGORD_CACHE_SIZE`.
    pub fn of_user() -> Cache {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let folder = (variable(FOLDER_VARIABLE).map(PathBuf::from))
            .or_else(|| Some(Path::new(&variable("XDG_CACHE_HOME")?).join("perigord/bitcode")))
            .or_else(|| Some(env::home_dir()?.join(".cache/perigord/bitcode")));
        let limit = variable(LIMIT_VARIABLE).map_or(Ok(USUAL_LIMIT), |text| {
            let parsed = parse_size::Config::new().with_binary().parse_size(text.as_bytes());
            parsed.map_err(|_| format!("{LIMIT_VARIABLE} is not a size such as 512M or 2G"))
        });
        Cache { folder: folder.and_then(|it| std::path::absolute(it).ok()), limit }
    }

    /// One in this folder, of at most a gigabyte. The folder is made when it is first needed.
    pub fn new(folder: impl AsRef<Path>) -> Cache {
        Cache { folder: std::path::absolute(folder).ok(), limit: Ok(USUAL_LIMIT) }
    }

    /// The same, with another limit in bytes.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Cache {
        Cache { limit: Ok(bytes), ..self }
    }

    /// Makes the folder if need be.
    ///
    /// # Errors
    /// If there is none, or if someone else could put code into it.
    pub fn open(&self) -> Result<Folder, String> {
        self.make().and_then(|(path, metadata)| self.check(path, &metadata))
    }

    /// As [`open`](Self::open), for a run that can do without. A folder that is there but refused gets
    /// one warning.
    pub fn open_if_usable(&self) -> Option<Folder> {
        static WARNING: Once = Once::new();
        let (path, metadata) = self.make().ok()?;
        let warn = |problem: &String| {
            WARNING.call_once(|| _ = writeln!(io::stderr(), "warning: {problem}"));
        };
        self.check(path, &metadata).inspect_err(warn).ok()
    }

    fn make(&self) -> Result<(&Path, fs::Metadata), String> {
        let advice = format!("Name a folder in {FOLDER_VARIABLE}");
        let path =
            self.folder.as_deref().ok_or(format!("there is no home for the cache. {advice}"))?;
        let made =
            fs::metadata(path).ok().filter(fs::Metadata::is_dir).map(Ok).unwrap_or_else(|| {
                fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
                fs::metadata(path)
            });
        Ok((
            path,
            made.map_err(|error| format!("cannot make {}: {error}. {advice}", path.display()))?,
        ))
    }

    fn check(&self, path: &Path, metadata: &fs::Metadata) -> Result<Folder, String> {
        let refused = |cause: &str| format!("the cache in {} is not used: {cause}", path.display());
        if metadata.uid() != geteuid().as_raw() {
            return Err(refused("it belongs to another user"));
        } else if metadata.mode() & 0o022 != 0 {
            return Err(refused("others can write to it. Change that with `chmod go-w`"));
        }
        Ok(Folder { path: path.into(), limit: self.limit.clone().map_err(|it| refused(&it))? })
    }
}

impl Folder {
    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The place of an entry, which is a file or a folder.
    pub fn entry(&self, key: u128, kind: Kind) -> PathBuf {
        self.path.join(format!("{key:032x}.{}", kind.extension()))
    }

    /// Whether this many more bytes can be written.
    pub fn has_room(&self, bytes: u64) -> bool {
        // Passing the limit on a file's size would kill the process.
        getrlimit(Resource::Fsize).current.is_none_or(|most| most >= bytes.max(SPARE))
            && rustix::fs::access(&self.path, Access::WRITE_OK).is_ok()
            && rustix::fs::statvfs(&self.path)
                .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) >= bytes + SPARE)
    }

    /// What [`write`](Self::write) has put in a file, unless it is damaged or was written for another place.
    pub fn read(&self, file: &Path) -> Option<Vec<u8>> {
        let mut bytes = fs::read(file).ok()?;
        let (contents, seal) = bytes.split_last_chunk()?;
        (self.seal(file, contents) == *seal).then_some(())?;
        bytes.truncate(contents.len());
        Some(bytes)
    }

    /// Replaces a file in one step, with a seal after its contents.
    pub fn write(&self, file: &Path, contents: &[u8]) -> io::Result<()> {
        if !self.has_room(contents.len() as u64) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.replace(file, &[contents, &self.seal(file, contents)])
    }

    /// Replaces a file in one step, with these parts alone.
    pub fn replace(&self, file: &Path, parts: &[&[u8]]) -> io::Result<()> {
        let (start, end) =
            (format!("{:032x}", digest(file)), format!(".{}", Kind::Draft.extension()));
        let mut draft =
            tempfile::Builder::new().prefix(&start).suffix(&end).tempfile_in(&self.path)?;
        parts.iter().try_for_each(|part| draft.write_all(part))?;
        draft.persist(file).map(drop).map_err(|failure| failure.error)
    }

    fn seal(&self, file: &Path, contents: &[u8]) -> [u8; 16] {
        let name = file.strip_prefix(&self.path).unwrap_or(file).as_os_str();
        xxh3_128_with_seed(contents, xxh3_64(name.as_bytes())).to_le_bytes()
    }

    /// Random bytes that stay with the folder.
    pub(crate) fn secret(&self) -> Option<Vec<u8>> {
        let file = self.path.join("perigord.secret");
        self.read(&file).or_else(|| {
            let mut secret = [0; 16];
            rustix::rand::getrandom(&mut secret, rustix::rand::GetRandomFlags::empty()).ok()?;
            self.write(&file, &secret).ok()?;
            self.read(&file)
        })
    }
}
