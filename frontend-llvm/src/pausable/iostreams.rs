//! A pausable program's own `std::cin`, `std::cout`, `std::cerr` and `std::clog`.
//!
//! They are made by libstdc++'s constructors, as its own are, but at addresses that stay the same.
#![allow(unsafe_code)]

use super::library::{address, native};
use super::space::{IOSTREAMS, SLOT_OF_IOSTREAMS as SLOT};
use crate::native::address::Address;
use crate::native::libraries::system_symbol;

/// Each with the index of its buffer, which is that of its `FILE`.
const STREAMS: [(&str, usize); 4] =
    [("_ZSt3cin", 0), ("_ZSt4cout", 1), ("_ZSt4cerr", 2), ("_ZSt4clog", 2)];

/// The slots after the streams': three buffers that pass each byte to stdio, three that do not, and a word.
const SYNCHRONISED: usize = 4;
const BUFFERED: usize = 7;
const STATE: usize = 10;

/// What that word says once the streams have been made.
const IS_SYNCHRONISED: u64 = 1;
const IS_BUFFERED: u64 = 2;

// The library's ABI: the size of a `streambuf`, and its flags and modes.
const STREAM_BUFFER: usize = 64;
const UNIT_BUFFERED: u64 = 1 << 13;
const MODES: [usize; 3] = [8, 16, 16];

unsafe extern "C" {
    static stdin: usize;
    static stdout: usize;
    static stderr: usize;
}

fn slot(index: usize) -> Address {
    Address(IOSTREAMS + index * SLOT)
}

/// The `basic_ios` in a stream.
fn base(index: usize) -> Address {
    slot(index) + slot(index).pointer().offset(-24).word()
}

pub(super) fn variable(name: &str) -> Option<usize> {
    STREAMS.iter().position(|it| it.0 == name).map(|index| slot(index).0)
}

/// # Safety
/// The program's `FILE`s have been started, and the library is serving it.
pub(super) unsafe fn start() {
    let table = system_symbol("_ZTVN9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE");
    // SAFETY: the slots are mapped, and each has room for its object.
    unsafe {
        for (index, file) in [stdin, stdout, stderr].into_iter().enumerate() {
            let buffer = slot(SYNCHRONISED + index);
            native!("_ZNSt15basic_streambufIcSt11char_traitsIcEEC2Ev")(buffer.0, 0, 0, 0, 0, 0);
            buffer.set_pointer(Address(table.expect("the library has it") + 16));
            (buffer + STREAM_BUFFER).set_pointer(Address(file));
            (buffer + STREAM_BUFFER + 8).write(4, libc::EOF as u64);
        }
        for (index, (_, buffer)) in STREAMS.into_iter().enumerate() {
            let construct = match index {
                0 => native!("_ZNSiC1EPSt15basic_streambufIcSt11char_traitsIcEE"),
                _ => native!("_ZNSoC1EPSt15basic_streambufIcSt11char_traitsIcEE"),
            };
            construct(slot(index).0, slot(SYNCHRONISED + buffer).0, 0, 0, 0, 0);
        }
        for tied in [0, 2] {
            native!("_ZNSt9basic_iosIcSt11char_traitsIcEE3tieEPSo")(
                base(tied).0,
                slot(1).0,
                0,
                0,
                0,
                0,
            );
        }
    }
    let flags = base(2) + 24;
    flags.write(4, flags.read(4) | UNIT_BUFFERED);
    slot(STATE).write(8, IS_SYNCHRONISED);
}

/// Gives whether they were.
unsafe extern "C-unwind" fn synchronise_with_stdio(is_wanted: bool) -> bool {
    let was = slot(STATE).read(8) == IS_SYNCHRONISED;
    if !was || is_wanted {
        return was;
    }
    slot(STATE).write(8, IS_BUFFERED);
    // SAFETY: as in `start`. A `filebuf` has a lock after its base, then its file, and then its mode.
    unsafe {
        for (index, file) in [stdin, stdout, stderr].into_iter().enumerate() {
            let buffer = slot(BUFFERED + index);
            let opened = buffer + STREAM_BUFFER + size_of::<libc::pthread_mutex_t>();
            native!("_ZNSt13basic_filebufIcSt11char_traitsIcEEC1Ev")(buffer.0, 0, 0, 0, 0, 0);
            native!("_ZNSt12__basic_fileIcE8sys_openEP8_IO_FILESt13_Ios_Openmode")(
                opened.0,
                file,
                MODES[index],
                0,
                0,
                0,
            );
            (opened + 16).write(4, MODES[index] as u64);
            native!("_ZNSt13basic_filebufIcSt11char_traitsIcEE27_M_allocate_internal_bufferEv")(
                buffer.0, 0, 0, 0, 0, 0,
            );
            native!("_ZNSt13basic_filebufIcSt11char_traitsIcEE13_M_set_bufferEl")(
                buffer.0,
                usize::MAX,
                0,
                0,
                0,
                0,
            );
        }
        let set_buffer =
            native!("_ZNSt9basic_iosIcSt11char_traitsIcEE5rdbufEPSt15basic_streambufIcS1_E");
        for (index, (_, buffer)) in STREAMS.into_iter().enumerate() {
            set_buffer(base(index).0, slot(BUFFERED + buffer).0, 0, 0, 0, 0);
        }
    }
    was
}

/// What the library does when a program exits.
///
/// # Safety
/// A pausable program has its addresses.
pub(super) unsafe fn flush() {
    for index in (1..STREAMS.len()).filter(|_| slot(STATE).read(8) != 0) {
        // SAFETY: the streams have been made.
        unsafe { native!("_ZNSo5flushEv")(slot(index).0, 0, 0, 0, 0, 0) };
    }
}

extern "C" fn nothing() {}

pub(super) fn find(name: &str) -> Option<usize> {
    Some(match name {
        "_ZNSt8ios_base15sync_with_stdioEb" => address!(synchronise_with_stdio),
        _ if name.starts_with("_ZNSt8ios_base4Init") => address!(nothing),
        _ => return None,
    })
}
