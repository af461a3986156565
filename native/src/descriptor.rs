//! File descriptors that a guest owns, and so are known only by number.
#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Another descriptor for the same open file: the first free one from `least` on.
pub fn duplicate(number: RawFd, least: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the new descriptor has no other owner.
    unsafe { Ok(OwnedFd::from_raw_fd(checked(libc::fcntl(number, libc::F_DUPFD_CLOEXEC, least))?)) }
}

/// Its file's metadata, its status flags, and its position if it has one.
pub fn examine(number: RawFd) -> io::Result<(Metadata, i32, u64)> {
    let mut file = File::from(duplicate(number, 3)?);
    // SAFETY: only reads flags.
    let flags = checked(unsafe { libc::fcntl(number, libc::F_GETFL) })?;
    Ok((file.metadata()?, flags, file.stream_position().unwrap_or(0)))
}

/// Sets its position.
pub fn seek(number: RawFd, position: u64) -> io::Result<()> {
    File::from(duplicate(number, 3)?).seek(io::SeekFrom::Start(position)).map(drop)
}

/// Makes standard input, output or error this file.
///
/// # Panics
/// If `number` is not 0, 1 or 2.
pub fn replace_standard(number: RawFd, file: OwnedFd) -> io::Result<()> {
    assert!((0..3).contains(&number));
    // SAFETY: the standard descriptor stays open, on another file.
    checked(unsafe { libc::dup2(file.as_raw_fd(), number) }).map(drop)
}
