//! Libraries that a pausable program opens, and to which it may hand its memory.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use perigord_engine::keeping_errno;

use super::heap;
use super::library::address;
use crate::native::libraries;
use crate::runtime::replacements::open_library;

/// A call of this pins the program, so its heap lasts as long as the process.
pub(super) unsafe extern "C" fn dlopen(name: *const c_char, flags: c_int) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    let library = unsafe { open_library(name, flags) };
    // Only in the command is it sure that our own calls of `free` are not rebound too.
    if library == 0 || !libraries::executable_has_allocator() {
        return library;
    }
    // SAFETY: each replacement takes the C library's blocks as well as the program's.
    let rebound = keeping_errno(|| unsafe { libraries::interpose(replacement) });
    if rebound.is_ok() { library } else { 0 }
}

fn replacement(name: &str) -> Option<usize> {
    match name {
        "realloc" => Some(address!(realloc)),
        "reallocarray" => Some(address!(reallocarray)),
        name @ ("free" | "malloc_usable_size") => heap::find(name),
        _ => None,
    }
}

/// A new block is the C library's, since the runtime may be the one that frees it.
unsafe extern "C" fn realloc(bytes: usize, length: usize) -> usize {
    // SAFETY: the library's promise, as to the C library.
    unsafe { if bytes == 0 { libc::malloc(length) as usize } else { heap::realloc(bytes, length) } }
}

unsafe extern "C" fn reallocarray(bytes: usize, count: usize, each: usize) -> usize {
    // SAFETY: the library's promise, as to the C library.
    unsafe { realloc(bytes, count.saturating_mul(each)) }
}
