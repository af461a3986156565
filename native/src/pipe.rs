//! What is waiting in a pipe, and writing to one whose reader may be gone.
#![allow(unsafe_code)]

use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::ptr::null_mut;

/// How many bytes a pipe or a socket holds that have not been read.
pub fn unread(number: RawFd) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: it only writes the count.
    unsafe { libc::ioctl(number, libc::FIONREAD, &mut count) };
    count as usize
}

/// Whether the other end of a pipe or a socket is closed.
pub fn is_abandoned(number: RawFd) -> bool {
    let mut watched = libc::pollfd { fd: number, events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: it only writes to `watched`.
    unsafe { libc::poll(&mut watched, 1, 0) == 1 }
}

fn with_room_for(bytes: usize) -> io::Result<(io::PipeReader, io::PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    // SAFETY: these only concern the size of our own pipe.
    let is_roomy = unsafe {
        libc::fcntl(writer.as_raw_fd(), libc::F_GETPIPE_SZ) as usize >= bytes
            || libc::fcntl(writer.as_raw_fd(), libc::F_SETPIPE_SZ, bytes) >= 0
    };
    if is_roomy { Ok((reader, writer)) } else { Err(io::Error::last_os_error()) }
}

/// A copy of all that a pipe holds, which stays there.
pub fn peek(number: RawFd) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; unread(number)];
    // SAFETY: it only asks.
    let capacity = unsafe { libc::fcntl(number, libc::F_GETPIPE_SZ) };
    let (mut reader, writer) = with_room_for(capacity.max(0) as usize)?;
    // SAFETY: it only writes to our own pipe.
    unsafe { libc::tee(number, writer.as_raw_fd(), bytes.len(), libc::SPLICE_F_NONBLOCK) };
    drop(writer);
    reader.read_exact(&mut bytes).map(|()| bytes)
}

/// A pipe that gives these bytes and then ends.
pub fn holding(bytes: &[u8]) -> io::Result<OwnedFd> {
    let (reader, mut writer) = with_room_for(bytes.len())?;
    writer.write_all(bytes).map(|()| reader.into())
}

/// Runs `work`, in which a write to a closed pipe, or past the limit on a file's size, only fails.
/// Otherwise each also sends a signal that ends the process.
pub fn without_write_signals<R>(work: impl FnOnce() -> R) -> R {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    // SAFETY: zeroes are an empty set, and only this thread's mask and pending signals change.
    unsafe {
        let (mut held, mut before, mut pending) = (zeroed(), zeroed(), zeroed());
        SIGNALS.into_iter().for_each(|signal| _ = libc::sigaddset(&mut held, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
        libc::sigpending(&mut pending);
        let result = work();
        let earlier = SIGNALS.into_iter().filter(|&it| libc::sigismember(&pending, it) == 1);
        earlier.for_each(|signal| _ = libc::sigdelset(&mut held, signal));
        while libc::sigtimedwait(&held, null_mut(), &zeroed()) > 0 {}
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        result
    }
}
