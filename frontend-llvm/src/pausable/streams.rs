//! A pausable program's `FILE`s and descriptors.
//!
//! Each `FILE` is the C library's own, moved to an address that stays the same and given a buffer
//! in the program's heap. So every function and macro of stdio works on it unchanged, and what it
//! has read ahead moves with the program.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::{Mutex, PoisonError};

use libc::FILE;
use perigord_engine::snapshot::{OpenFile, StandardInput};
use serde::{Deserialize, Serialize};

use super::heap;
use super::library::{address, after};
use super::space::{self, STREAMS};
use crate::native::{Stream, descriptor};
use crate::runtime::pins;

/// The distance from one `FILE` to the next.
const SLOT: usize = 256;
const BUFFER: usize = 4096;
const HAS_FAILED: c_int = 0x20;
const IS_LINE_BUFFERED: c_int = 0x200;

unsafe extern "C" {
    static mut stdin: usize;
    static mut stdout: usize;
    static mut stderr: usize;
    fn _IO_link_in(stream: usize);
    fn _IO_un_link(stream: usize);
    fn flockfile(stream: usize);
    fn __fpurge(stream: usize);
    fn getdelim(line: &mut *mut c_char, size: &mut usize, end: c_int, stream: usize) -> isize;
}

struct Open {
    /// Where the C library allocated it, and still keeps its lock.
    home: usize,
    buffer: usize,
    locks: u32,
}

#[derive(Default)]
struct Files {
    streams: BTreeMap<usize, Open>,
    /// Those that the program has opened or used, with whether it may know the number. A standard
    /// one is here only once it has been closed or replaced.
    descriptors: BTreeMap<c_int, bool>,
    /// The process's own standard streams.
    displaced: Option<[usize; 3]>,
}

static FILES: Mutex<Option<Files>> = Mutex::new(None);

fn with_files<R>(work: impl FnOnce(&mut Files) -> R) -> R {
    work(FILES.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default())
}

#[derive(Serialize, Deserialize)]
struct SavedStream {
    address: usize,
    descriptor: c_int,
    flags: c_int,
    /// The eight pointers into its buffer, in the order of the structure.
    pointers: [usize; 8],
    pushed_back: Vec<u8>,
    buffer: usize,
    locks: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedDescriptor {
    number: c_int,
    is_known: bool,
    closes_on_exec: bool,
    file: OpenFile,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    input: StandardInput,
    descriptors: Vec<SavedDescriptor>,
    streams: Vec<SavedStream>,
}

/// # Safety
/// It is an open stream that no other thread is using.
unsafe fn inside<'a>(stream: usize) -> &'a mut Stream {
    // SAFETY: the caller's promise.
    unsafe { &mut *(stream as *mut Stream) }
}

/// # Safety
/// As for [`inside`], and `to` has room for a stream.
unsafe fn relocate(from: usize, to: usize) {
    // SAFETY: the caller's promise. Only the library's list of streams points at one.
    unsafe {
        _IO_un_link(from);
        (to as *mut u8).copy_from_nonoverlapping(from as _, Stream::BYTES);
        _IO_link_in(to);
    }
}

impl Files {
    /// Makes a stream for a descriptor, whatever that allows.
    fn make(&mut self, address: usize, descriptor: c_int, mode: &CStr) -> Result<(), String> {
        // SAFETY: the stream is new, and the address is a free slot.
        unsafe {
            let home = libc::fopen(c"/dev/null".as_ptr(), mode.as_ptr()) as usize;
            if home == 0 {
                return Err(format!("cannot open /dev/null: {}", std::io::Error::last_os_error()));
            }
            libc::close(std::mem::replace(&mut inside(home).descriptor, descriptor));
            relocate(home, address);
            self.streams.insert(address, Open { home, buffer: 0, locks: 0 });
        }
        Ok(())
    }

    /// # Safety
    /// The stream has not been used since it was opened.
    unsafe fn give_buffer(&mut self, address: usize) {
        let Some(open) = self.streams.get_mut(&address) else { return };
        if open.buffer == 0 {
            open.buffer = heap::malloc(BUFFER);
        }
        // SAFETY: the caller's promise; the buffer lasts until the stream is closed.
        unsafe {
            let is_terminal = libc::isatty(inside(address).descriptor) == 1;
            let mode = if is_terminal { libc::_IOLBF } else { libc::_IOFBF };
            libc::setvbuf(address as _, open.buffer as _, mode, BUFFER);
        }
    }

    fn displace_standard_streams(&mut self) {
        // SAFETY: these are the process's streams, which stay open.
        unsafe {
            libc::fflush(stdout as _);
            self.displaced = Some([stdin, stdout, stderr]);
        }
    }

    /// Moves a stream home to be closed. What stays is a closed one, since the runtime and the C
    /// library go on using `stdout`.
    ///
    /// # Safety
    /// No other thread is using the stream.
    unsafe fn take(&mut self, address: usize) -> Option<Open> {
        let open = self.streams.remove(&address)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.note_closed(inside(address).descriptor);
            relocate(address, open.home);
            if [stdin, stdout, stderr].contains(&address) {
                _ = self.make(address, -1, c"r");
            }
        }
        Some(open)
    }

    fn note(&mut self, number: c_int, is_known: bool) {
        *self.descriptors.entry(number).or_default() |= is_known;
    }

    fn note_closed(&mut self, number: c_int) {
        if (0..3).contains(&number) {
            self.note(number, true)
        } else {
            _ = self.descriptors.remove(&number)
        }
    }
}

/// # Safety
/// The space is claimed, and its heap started.
pub(super) unsafe fn start() -> Result<(), String> {
    with_files(|files| {
        files.displace_standard_streams();
        let slots = [0, 1, 2].map(|index| STREAMS.start + index * SLOT);
        for (number, mode) in (0..).zip([c"r", c"w", c"w"]) {
            files.make(slots[number as usize], number, mode)?;
        }
        // SAFETY: the streams are new, and glibc lets these variables be assigned.
        unsafe {
            slots[..2].iter().for_each(|&slot| files.give_buffer(slot));
            libc::setvbuf(slots[2] as _, std::ptr::null_mut(), libc::_IONBF, 0);
            [stdin, stdout, stderr] = slots;
        }
        Ok(())
    })
}

/// Closes what the program has left open, and gives the process its own streams back.
///
/// # Safety
/// The program has ended.
pub(super) unsafe fn end() {
    let Files { streams, mut descriptors, displaced } = with_files(std::mem::take);
    // SAFETY: the caller's promise. A stream with no descriptor closes none.
    unsafe {
        if let Some(displaced) = displaced {
            [stdin, stdout, stderr] = displaced;
        }
        for (address, open) in streams {
            libc::fflush(address as _);
            if inside(address).descriptor == 1 {
                inside(stdout).flags |= inside(address).flags & HAS_FAILED;
            }
            // Only closing a descriptor would drop what has been pushed back.
            __fpurge(address);
            inside(address).descriptor = -1;
            relocate(address, open.home);
            libc::fclose(open.home as _);
        }
        descriptors.split_off(&3).into_keys().for_each(|number| _ = libc::close(number));
    }
}

fn describe(number: c_int) -> Result<OpenFile, String> {
    OpenFile::of(number).map_err(|what| match descriptor::examine(number) {
        Err(_) if number < 3 => "the program has closed a standard stream".into(),
        _ => format!("the program holds {what}, as descriptor {number}"),
    })
}

/// Why the files cannot move just now, if that is so.
pub(super) fn obstacle() -> Option<String> {
    with_files(|files| files.descriptors.keys().find_map(|&number| describe(number).err()))
}

/// Flushes output, and describes the files.
///
/// # Safety
/// The program is stopped.
pub(super) unsafe fn saved() -> Result<Saved, String> {
    with_files(|files| {
        // SAFETY: the caller's promise.
        let streams =
            files.streams.iter().map(|(&address, open)| unsafe { saved_stream(address, open) });
        let streams = streams.collect::<Result<_, _>>()?;
        let descriptor = |(&number, &is_known)| {
            // SAFETY: it only reads a flag.
            let closes_on_exec = unsafe { libc::fcntl(number, libc::F_GETFD) } == libc::FD_CLOEXEC;
            describe(number).map(|file| SavedDescriptor { number, is_known, closes_on_exec, file })
        };
        let descriptors = files.descriptors.iter().map(descriptor).collect::<Result<_, _>>()?;
        let is_replaced = files.descriptors.contains_key(&0);
        let input = if is_replaced { StandardInput::default() } else { StandardInput::current() };
        Ok(Saved { input, descriptors, streams })
    })
}

unsafe fn saved_stream(address: usize, open: &Open) -> Result<SavedStream, String> {
    // SAFETY: the caller's promise that the stream is open and idle.
    unsafe {
        let descriptor = inside(address).descriptor;
        if inside(address).write_next > inside(address).write_start
            && libc::fflush(address as _) != 0
        {
            let error = std::io::Error::last_os_error();
            return Err(format!(
                "the output to descriptor {descriptor} cannot be flushed: {error}"
            ));
        }
        let it = inside(address);
        let (pushed_back, unread) = it.unread();
        let read_start =
            if it.flags & Stream::IN_BACKUP == 0 { it.read_start } else { unread.start };
        let pointers = [
            unread.start,
            unread.end,
            read_start,
            it.write_start,
            it.write_next,
            it.write_end,
            it.buffer_start,
            it.buffer_end,
        ];
        if descriptor < 0 || pointers.iter().any(|&it| it != 0 && !space::contains(it)) {
            return Err("the program holds a stream that is closed or has a native buffer".into());
        }
        let (flags, pushed_back) = (it.flags & !Stream::IN_BACKUP, pushed_back.into());
        let &Open { buffer, locks, .. } = open;
        Ok(SavedStream { address, descriptor, flags, pointers, pushed_back, buffer, locks })
    }
}

impl Saved {
    pub fn sums(&self) -> Vec<Option<u32>> {
        self.descriptors.iter().map(|it| it.file.sum(it.number)).collect()
    }
}

impl SavedDescriptor {
    /// Gives its number, which is another, from `spare` on, only if the program cannot tell.
    fn reopen(&self, sum: Option<u32>, spare: c_int) -> Result<c_int, String> {
        let (number, mut file) = (self.number, self.file.reopen_unchanged(sum)?);
        let failed = |error| format!("cannot restore descriptor {number}: {error}");
        if number < 3 {
            return descriptor::replace_standard(number, file).map(|()| number).map_err(failed);
        } else if file.as_raw_fd() != number {
            file = descriptor::duplicate(file.as_raw_fd(), number).map_err(failed)?;
        }
        if file.as_raw_fd() != number && self.is_known {
            return Err(format!(
                "the program needs descriptor {number}, which is in use here. Close it"
            ));
        } else if file.as_raw_fd() != number {
            file = descriptor::duplicate(file.as_raw_fd(), spare).map_err(failed)?;
        }
        // SAFETY: it only sets a flag of our own descriptor.
        unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFD, c_int::from(self.closes_on_exec)) };
        Ok(file.into_raw_fd())
    }
}

/// # Safety
/// The space is claimed, and has the memory that was saved with this.
pub(super) unsafe fn restore(
    saved: Saved,
    sums: &[Option<u32>],
    takes_new_input: bool,
) -> Result<(), String> {
    with_files(|files| {
        files.displace_standard_streams();
        if !takes_new_input {
            saved.input.restore()?;
        }
        let (mut numbers, spare) =
            (BTreeMap::new(), saved.descriptors.last().map_or(3, |it| it.number + 1));
        for (index, descriptor) in saved.descriptors.iter().enumerate() {
            let number = descriptor.reopen(sums.get(index).copied().flatten(), spare)?;
            files.note(number, descriptor.is_known);
            numbers.insert(descriptor.number, number);
        }
        for SavedStream { address, descriptor, flags, pointers, pushed_back, buffer, locks } in
            saved.streams
        {
            let descriptor = numbers.get(&descriptor).copied().unwrap_or(descriptor);
            files.make(address, descriptor, c"r")?;
            files
                .streams
                .entry(address)
                .and_modify(|open| (open.buffer, open.locks) = (buffer, locks));
            // SAFETY: the caller's promise; the stream is new, and its buffer is as it was.
            unsafe {
                let it = inside(address);
                [
                    it.read_next,
                    it.read_end,
                    it.read_start,
                    it.write_start,
                    it.write_next,
                    it.write_end,
                    it.buffer_start,
                    it.buffer_end,
                ] = pointers;
                it.flags = flags;
                if descriptor == 1 && libc::isatty(1) == 1 {
                    (it.flags, it.write_end) = (flags | IS_LINE_BUFFERED, it.write_next);
                }
                pushed_back
                    .iter()
                    .rev()
                    .for_each(|&byte| _ = libc::ungetc(byte.into(), address as _));
                (0..locks).for_each(|_| flockfile(address));
            }
        }
        Ok(())
    })
}

/// Moves a stream that the C library has just opened.
unsafe fn adopt(home: usize, _: [usize; 3]) -> usize {
    with_files(|files| {
        let mut slots = STREAMS.step_by(SLOT).filter(|slot| !files.streams.contains_key(slot));
        let (1.., Some(address)) = (home, slots.next()) else {
            (home != 0).then(|| pins::pin("has had too many streams open"));
            return home;
        };
        files.streams.insert(address, Open { home, buffer: 0, locks: 0 });
        // SAFETY: the stream is new, and the slot is free.
        unsafe {
            relocate(home, address);
            files.give_buffer(address);
            if inside(address).descriptor > 2 {
                files.note(inside(address).descriptor, false);
            }
        }
        address
    })
}

unsafe fn after_freopen(stream: usize, _: [usize; 3]) -> usize {
    if stream != 0 {
        // SAFETY: it has just been opened.
        with_files(|files| unsafe {
            files.give_buffer(stream);
            files.note(inside(stream).descriptor, false);
        });
    }
    stream
}

unsafe extern "C" fn fclose(stream: *mut FILE) -> c_int {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        let Some(open) = with_files(|files| files.take(stream as usize)) else {
            return libc::fclose(stream);
        };
        let status = libc::fclose(open.home as _);
        heap::free(open.buffer);
        status
    }
}

/// Gives the result of a call that has opened or used a descriptor.
fn noting(number: usize, result: usize) -> usize {
    if number as c_int > 2 && result as c_int != -1 {
        with_files(|files| files.note(number as c_int, true));
    }
    result
}

fn noting_read(number: usize, result: usize) -> usize {
    if number as c_int == 0 {
        StandardInput::note_read();
    }
    noting(number, result)
}

/// Whole blocks go past a stream's buffer, and so leave no sign there.
unsafe extern "C-unwind" fn fread(to: usize, size: usize, count: usize, stream: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        if inside(stream).descriptor == 0 {
            StandardInput::note_read();
        }
        libc::fread(to as _, size, count, stream as _)
    }
}

fn count_lock(stream: usize, change: i32) -> usize {
    let count = |open: &mut Open| open.locks = open.locks.saturating_add_signed(change);
    with_files(|files| files.streams.get_mut(&stream).map(count));
    0
}

/// The C library would grow the line with its own `realloc`.
unsafe extern "C-unwind" fn get_until(
    line: &mut usize,
    size: &mut usize,
    end: c_int,
    stream: usize,
) -> isize {
    let (mut own, mut own_size) = (std::ptr::null_mut(), 0);
    // SAFETY: the guest's promise, as to the C library, which ends what it reads with a zero.
    unsafe {
        let mut length = getdelim(&mut own, &mut own_size, end, stream);
        if *line == 0 || *size < (length + 1) as usize {
            match heap::realloc(*line, own_size.max(1)) {
                0 => length = -1,
                grown => (*line, *size) = (grown, own_size),
            }
        }
        if length >= 0 {
            (*line as *mut c_char).copy_from_nonoverlapping(own, length as usize + 1);
        }
        libc::free(own.cast());
        length
    }
}

unsafe extern "C-unwind" fn getline(line: &mut usize, size: &mut usize, stream: usize) -> isize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { get_until(line, size, b'\n'.into(), stream) }
}

pub(super) fn find(name: &str) -> Option<usize> {
    macro_rules! among {
        ($after:expr => $($function:literal)*) => {
            $(if name == $function {
                return Some(after!($function, $after));
            })*
        };
    }
    among!(|stream, given| adopt(stream, given) => "fopen" "fopen64" "fdopen" "tmpfile" "tmpfile64");
    among!(|stream, given| after_freopen(stream, given) => "freopen" "freopen64");
    among!(|number, _| noting(number, number) =>
        "open" "open64" "__open_2" "creat" "creat64" "mkstemp" "mkstemp64" "socket" "accept"
        "fileno" "fileno_unlocked");
    among!(|result, [number, ..]| noting(number, result) =>
        "write" "pread" "pread64" "pwrite" "pwrite64" "writev" "lseek"
        "lseek64" "fstat" "fstat64" "fsync" "fdatasync" "ftruncate" "ftruncate64" "send" "sendto");
    among!(|result, [number, ..]| noting_read(number, result) =>
        "read" "__read_chk" "readv" "recv" "recvfrom");
    among!(|_, [stream, ..]| count_lock(stream, 1) => "flockfile");
    among!(|_, [stream, ..]| count_lock(stream, -1) => "funlockfile");
    Some(match name {
        "close" => after!("close", |result, [number, ..]| {
            with_files(|files| files.note_closed(number as c_int));
            result
        }),
        "fclose" => address!(fclose),
        "fread" | "fread_unlocked" => address!(fread),
        "getline" => address!(getline),
        "getdelim" | "__getdelim" => address!(get_until),
        _ => return None,
    })
}
