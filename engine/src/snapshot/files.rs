//! Open files as a snapshot holds them: where they are, not what is in them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use perigord_native::descriptor;
use serde::{Deserialize, Serialize};

/// A regular file that is open, and its position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenFile {
    /// Absolute, then relative to the working directory if it is within that. None if it is deleted.
    paths: Vec<Vec<u8>>,
    flags: i32,
    pub(super) position: u64,
    pub(super) size: u64,
}

impl OpenFile {
    /// Describes a descriptor, or else says what it is, such as "a socket".
    pub fn of(number: RawFd) -> Result<OpenFile, String> {
        let file = OpenFile::named_or_not(number)?;
        if file.paths.is_empty() { Err("a file that has been deleted".into()) } else { Ok(file) }
    }

    pub(super) fn named_or_not(number: RawFd) -> Result<OpenFile, String> {
        let unknown = |error: io::Error| format!("a descriptor that cannot be examined ({error})");
        let (metadata, flags, position) = descriptor::examine(number).map_err(unknown)?;
        let path = fs::read_link(format!("/proc/self/fd/{number}")).map_err(unknown)?;
        match metadata.file_type() {
            kind if kind.is_socket() => return Err("a socket".into()),
            kind if kind.is_fifo() => return Err("a pipe".into()),
            kind if !kind.is_file() => {
                return Err(format!("{}, not a regular file", path.display()));
            }
            _ => {}
        }
        let here = std::env::current_dir().ok();
        let relative = here.and_then(|here| path.strip_prefix(here).ok());
        let paths = [&*path].into_iter().chain(relative).filter(|_| metadata.nlink() > 0);
        let paths = paths.map(|path| path.as_os_str().as_bytes().to_vec()).collect();
        Ok(OpenFile { paths, flags, position, size: metadata.len() })
    }

    /// A CRC-32 of as many bytes of a descriptor's file as this had, if they can be read.
    pub fn sum(&self, number: RawFd) -> Option<u32> {
        let file = File::from(descriptor::duplicate(number, 3).ok()?);
        let (mut sum, mut buffer) = (crc32fast::Hasher::new(), vec![0; 64 << 10]);
        for start in (0..self.size).step_by(buffer.len()) {
            buffer.truncate((self.size - start) as usize);
            file.read_exact_at(&mut buffer, start).ok()?;
            sum.update(&buffer);
        }
        Some(sum.finalize())
    }

    /// Opens it as it was, without creating or truncating it.
    pub fn reopen(&self) -> Result<OwnedFd, String> {
        self.reopen_unchanged(None)
    }

    /// As [`reopen`](Self::reopen), and checks that it still has its [`sum`](Self::sum).
    pub fn reopen_unchanged(&self, sum: Option<u32>) -> Result<OwnedFd, String> {
        const KEPT: i32 = libc::O_APPEND | libc::O_SYNC | libc::O_DIRECT | libc::O_NONBLOCK;
        let paths: Vec<_> = self.paths.iter().map(|it| Path::new(OsStr::from_bytes(it))).collect();
        let Some(path) = paths.iter().find(|path| path.exists()).or(paths.first()) else {
            return Err("a file that was open has been deleted".into());
        };
        let access = self.flags & libc::O_ACCMODE;
        let mut options = File::options();
        options.read(access != libc::O_WRONLY).write(access != libc::O_RDONLY);
        let open = || {
            let found = fs::metadata(path)?;
            if !found.is_file() || found.len() < self.size {
                return Err(io::Error::other(format!(
                    "it had {} bytes, and has not now",
                    self.size
                )));
            }
            let mut file = options.clone().custom_flags(self.flags & KEPT).open(path)?;
            if sum.is_some() && self.sum(file.as_raw_fd()) != sum {
                return Err(io::Error::other("its contents have changed"));
            }
            file.seek(SeekFrom::Start(self.position)).map(|_| file.into())
        };
        open().map_err(|error| {
            format!("the program had {} open: {error}. Put that file back", path.display())
        })
    }
}
