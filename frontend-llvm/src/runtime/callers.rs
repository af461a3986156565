//! Return addresses of guest frames, for `__builtin_return_address` and `backtrace`.
//!
//! No machine code need lie behind a guest's call, so its address is made up: a few bytes into its
//! function's stub, with the rest of its position in the bits that no real address uses.
#![allow(unsafe_code)]

use std::ffi::c_char;

use perigord_engine::Thread;

use crate::image::Image;
use crate::image::positions::Positions;
use crate::native::stubs;

const ADDRESS_BITS: u32 = 48;
/// The two highest bits mark handles of scripts' values.
const SPARE_BITS: u32 = 14;
const OFFSETS: usize = stubs::SIZE - 1;

/// Visits the place of each frame, innermost first, until `visit` says that it is done.
fn walk(thread: &Thread, mut visit: impl FnMut(usize) -> bool) {
    let is_done = thread.any_frame(|map, position| {
        let (offset, rest) = (position.0 as usize % OFFSETS, position.0 as usize / OFFSETS);
        let mark = 1 + offset + ((rest % (1 << SPARE_BITS)) << ADDRESS_BITS);
        Positions::of(map).is_some_and(|function| visit(function.address() + mark))
    });
    // The outermost guest frame has a caller too.
    _ = is_done || visit(return_address as *const () as usize);
}

/// The place that a frame has reached, counted from the innermost; zero past the last.
pub(crate) fn return_address(thread: &Thread, depth: usize) -> usize {
    let (mut depths, mut found) = (0.., 0);
    walk(thread, |address| {
        found = if depths.next() == Some(depth) { address } else { 0 };
        found != 0
    });
    found
}

/// Fills as much of `addresses` as there are frames, and gives their number.
pub(crate) fn backtrace(thread: &Thread, addresses: &mut [usize]) -> usize {
    let mut count = 0;
    walk(thread, |address| {
        let Some(slot) = addresses.get_mut(count) else { return true };
        (*slot, count) = (address, count + 1);
        false
    });
    count
}

/// A line in the form of the C library's `backtrace_symbols`.
pub(crate) fn describe(image: &Image, address: usize) -> String {
    let start = address % (1 << ADDRESS_BITS) / stubs::SIZE * stubs::SIZE;
    match image.contains_code(start).then(|| stubs::guest_at(start)).flatten() {
        Some((function, _)) => {
            let offset = address % stubs::SIZE + (address >> ADDRESS_BITS) * OFFSETS;
            format!("{}({}+{offset:#x}) [{address:#x}]", image.path().display(), function.name())
        }
        None => format!("[{address:#x}]"),
    }
}

/// One block from `malloc`, of a pointer to each line and then the lines; or zero.
pub(crate) fn string_array(lines: &[String]) -> usize {
    let bytes = lines.iter().map(|line| size_of::<usize>() + line.len() + 1).sum();
    // SAFETY: the block has room for all that is written, and its zeroes end the strings.
    unsafe {
        let array = libc::calloc(1, bytes).cast::<*mut c_char>();
        if !array.is_null() {
            let mut text = array.add(lines.len()).cast::<c_char>();
            for (index, line) in lines.iter().enumerate() {
                text.copy_from_nonoverlapping(line.as_ptr().cast(), line.len());
                *array.add(index) = text;
                text = text.add(line.len() + 1);
            }
        }
        array as usize
    }
}
