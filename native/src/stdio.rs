//! The C library's standard streams. Scripts use them too, so that what they and native code write
//! comes out in order, and neither reads ahead of the other.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd};

use crate::stream::Stream;

unsafe extern "C" {
    static mut stdin: *mut libc::FILE;
    static mut stdout: *mut libc::FILE;
    fn flockfile(stream: *mut libc::FILE);
    fn funlockfile(stream: *mut libc::FILE);
    fn getc_unlocked(stream: *mut libc::FILE) -> i32;
    fn __fpurge(stream: *mut libc::FILE);
}

/// Writes to standard output, through its buffer. A failure shows in [`flush`].
pub fn write(bytes: &[u8]) {
    // SAFETY: the stream exists for the life of the process, and locks itself.
    unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) };
}

/// Empties standard output's buffer. Fails if any write to it has failed.
pub fn flush() -> io::Result<()> {
    // SAFETY: as in `write`.
    match unsafe { (libc::fflush(stdout), libc::ferror(stdout)) } {
        (0, 0) => Ok(()),
        (0, _) => Err(io::Error::other("an earlier write failed")),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Waits a moment for standard input, and gives how many bytes can be asked of it without waiting.
/// At the end of input or after an error that is one.
pub fn ready_bytes() -> usize {
    const MOMENT_MS: i32 = 10;
    // SAFETY: the stream is locked while its pointers are read, and `poll` gets one valid entry.
    unsafe {
        flockfile(stdin);
        let (pushed, rest) = (*stdin.cast::<Stream>()).unread();
        let ahead = pushed.len() + rest.len();
        funlockfile(stdin);
        let mut input = libc::pollfd { fd: libc::fileno(stdin), events: libc::POLLIN, revents: 0 };
        if ahead > 0 || libc::feof(stdin) != 0 || input.fd < 0 {
            return ahead.max(1);
        }
        usize::from(libc::poll(&mut input, 1, MOMENT_MS) > 0)
    }
}

/// Returns once standard input can be read without waiting, and calls `meanwhile` now and then.
pub fn wait_for_input(meanwhile: impl Fn()) {
    while ready_bytes() == 0 {
        meanwhile();
    }
}

/// Appends a line of standard input, with its ending. At the end of input it appends nothing. While
/// the line is awaited or incomplete, `meanwhile` is given its length now and then, and may unwind.
pub fn read_line(line: &mut Vec<u8>, meanwhile: impl Fn(usize)) {
    loop {
        let ready = ready_bytes();
        // SAFETY: the stream is locked while it is read.
        let is_over = unsafe {
            flockfile(stdin);
            let is_over = (0..ready).any(|_| {
                let byte = u8::try_from(getc_unlocked(stdin)).ok();
                line.extend(byte);
                byte.is_none_or(|byte| byte == b'\n')
            });
            funlockfile(stdin);
            is_over
        };
        if is_over {
            return;
        }
        meanwhile(line.len());
    }
}

/// Reads what standard input has ready, or else waits for some. It gives 0 at the end of input.
pub fn read(buffer: &mut [u8]) -> io::Result<usize> {
    let (address, ahead) = (buffer.as_mut_ptr().cast(), read_ahead().len().min(buffer.len()));
    // SAFETY: neither call writes more bytes than the buffer has.
    unsafe {
        if ahead > 0 {
            return Ok(libc::fread(address, 1, ahead, stdin));
        }
        usize::try_from(libc::read(0, address, buffer.len()))
            .map_err(|_| io::Error::last_os_error())
    }
}

/// What standard input has taken from the system and not handed on.
pub fn read_ahead() -> Vec<u8> {
    // SAFETY: the stream is locked, and its pointers are into its own memory.
    unsafe {
        flockfile(stdin);
        let (pushed, rest) = (*stdin.cast::<Stream>()).unread();
        let bytes = pushed.iter().copied().chain(rest.map(|at| *(at as *const u8))).collect();
        funlockfile(stdin);
        bytes
    }
}

/// Whether standard input's buffer has been filled.
pub fn has_read() -> bool {
    // SAFETY: the stream is locked.
    unsafe {
        flockfile(stdin);
        let Stream { read_end, buffer_start, flags, .. } = *stdin.cast::<Stream>();
        funlockfile(stdin);
        read_end != buffer_start || flags & Stream::IN_BACKUP != 0
    }
}

/// Makes these the only bytes that standard input has read ahead.
pub fn set_read_ahead(bytes: &[u8]) {
    // SAFETY: as in `write`. glibc takes back any number of bytes.
    unsafe {
        __fpurge(stdin);
        libc::clearerr(stdin);
        bytes.iter().rev().for_each(|&byte| _ = libc::ungetc(byte.into(), stdin));
    }
}

/// The process's own standard streams, and what guests now write in their place.
#[non_exhaustive]
pub struct Diverted {
    /// What was standard input.
    pub input: File,
    /// What was standard output.
    pub output: File,
    /// What is written to standard output and to standard error.
    pub written: [PipeReader; 2],
}

/// Takes the standard streams for a protocol. From now on standard input is empty.
pub fn divert() -> io::Result<Diverted> {
    let input = io::stdin().as_fd().try_clone_to_owned()?.into();
    let output = io::stdout().as_fd().try_clone_to_owned()?.into();
    let (nothing, out, err) = (File::open("/dev/null")?, io::pipe()?, io::pipe()?);
    for (to, from) in (0..).zip([nothing.as_raw_fd(), out.1.as_raw_fd(), err.1.as_raw_fd()]) {
        // SAFETY: the standard descriptors stay open, on other files.
        if unsafe { libc::dup2(from, to) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    // SAFETY: as in `write`.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0) };
    Ok(Diverted { input, output, written: [out.0, err.0] })
}

/// Makes a file standard input.
pub fn read_from(file: File) -> io::Result<()> {
    // SAFETY: the standard descriptor stays open, on another file.
    if unsafe { libc::dup2(file.as_raw_fd(), 0) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Ends the process at once, without its exit handlers. Safe while other threads run.
pub fn abandon(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
