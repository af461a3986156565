//! Counts Swift's references on behalf of code that has been skipped.
#![allow(unsafe_code)]

use perigord_engine::{Thread, Unwind};

use super::runtime;
use crate::native::address::Address;
use crate::native::signatures;

/// Calls the first of these functions that the runtime has.
fn call(thread: &Thread, names: &[&str], words: &[u64]) -> Result<(), Unwind> {
    let function =
        names.iter().find_map(|name| runtime::symbol(name)).expect("every runtime has the last");
    // SAFETY: each takes these words, and the guest's own code would have passed them.
    unsafe { thread.call_address(signatures::of_words(words.len()), function, words, &mut []) }
}

/// A reference here is an object's address, or the tagged word of a string or a collection.
pub(crate) fn retain(thread: &Thread, reference: u64) -> Result<(), Unwind> {
    call(thread, &["swift_bridgeObjectRetain", "swift_retain"], &[reference])
}

pub(crate) fn release(thread: &Thread, reference: u64) -> Result<(), Unwind> {
    call(thread, &["swift_bridgeObjectRelease", "swift_release"], &[reference])
}

/// Frees an object that was being initialised, and has references at these offsets. As when an
/// initialiser throws, its deinitialiser does not run.
pub(crate) fn free_partial(
    thread: &Thread,
    object: u64,
    mut references: impl Iterator<Item = u64>,
    is_on_stack: bool,
) -> Result<(), Unwind> {
    references.try_for_each(|offset| {
        release(thread, Address((object + offset) as usize).word() as u64)
    })?;
    if is_on_stack {
        return Ok(());
    }
    let is_unique =
        runtime::symbol("swift_isUniquelyReferenced_nonNull_native").expect("every runtime has it");
    // SAFETY: it has this type, and the object is live. All its references are the frame's.
    while !unsafe { std::mem::transmute::<usize, extern "C" fn(u64) -> bool>(is_unique)(object) } {
        release(thread, object)?;
    }
    call(thread, &["swift_setDeallocating"], &[object])?;
    // The size and alignment are those of a bare header, since `free` needs neither.
    call(thread, &["swift_deallocClassInstance"], &[object, 16, 7])
}
