//! The write barrier: a byte for each 512 bytes of memory, which a store of a pointer there sets.
//!
//! A card is found by the address alone, so a store need not know its cell or its heap. Memory that a
//! heap scans by cards shares none of them with anything else, and only that heap clears them.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::*};

/// An address shifted by this is the number of its card.
pub const CARD_SHIFT: u32 = 9;
/// An address shifted by this is its index in [`regions`].
pub const REGION_SHIFT: u32 = 29;
pub(crate) const CARD_BYTES: usize = 1 << CARD_SHIFT;

const ADDRESS_BITS: u32 = 48;
const TABLE_BYTES: usize = 1 << (REGION_SHIFT - CARD_SHIFT);

static REGIONS: [AtomicUsize; 1 << (ADDRESS_BITS - REGION_SHIFT)] =
    [const { AtomicUsize::new(0) }; _];

/// For each region, what to add to a card's number to get its byte, or 0 if no heap has been there.
pub fn regions() -> &'static [AtomicUsize] {
    &REGIONS
}

/// Notes that a pointer has been stored at this address, which may be anywhere.
#[inline(always)]
pub fn dirty(address: usize) {
    let table = REGIONS[(address >> REGION_SHIFT) % REGIONS.len()].load(Relaxed);
    if table != 0 {
        let card = (address % (1 << ADDRESS_BITS)) >> CARD_SHIFT;
        // SAFETY: a region's table has a byte for each of its cards, and is never freed.
        unsafe { &*(table.wrapping_add(card) as *const AtomicU8) }.store(1, Relaxed);
    }
}

#[inline]
pub(crate) fn dirty_all(memory: Range<usize>) {
    if !memory.is_empty() {
        (memory.start & !(CARD_BYTES - 1)..memory.end).step_by(CARD_BYTES).for_each(dirty);
    }
}

/// Gives memory its cards. `None` if there is no room for them.
pub(crate) fn cover(memory: Range<usize>) -> Option<()> {
    for region in memory.start >> REGION_SHIFT..=(memory.end - 1) >> REGION_SHIFT {
        let entry = REGIONS.get(region)?;
        while entry.load(Acquire) == 0 {
            let layout = Layout::from_size_align(TABLE_BYTES, 8).ok()?;
            // SAFETY: the size is not zero.
            let table = std::ptr::NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?.as_ptr();
            let biased = (table as usize).wrapping_sub(region * TABLE_BYTES);
            if entry.compare_exchange(0, biased, Release, Relaxed).is_err() {
                // SAFETY: another thread's table has won, and nothing has seen this one.
                unsafe { alloc::dealloc(table, layout) };
            }
        }
    }
    Some(())
}

/// # Safety
/// The memory is covered, in one region, and starts and ends with a card. No other thread stores to it.
pub(crate) unsafe fn of<'a>(memory: Range<usize>) -> &'a mut [u8] {
    let table = REGIONS[memory.start >> REGION_SHIFT].load(Relaxed);
    let first = table.wrapping_add(memory.start >> CARD_SHIFT);
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(first as *mut u8, memory.len() >> CARD_SHIFT) }
}

/// Cleans the cards of some memory, and gives each run of it that was dirty.
///
/// # Safety
/// The memory is covered, and starts and ends with a card.
pub(crate) unsafe fn take_dirty(memory: Range<usize>, mut each: impl FnMut(Range<usize>)) {
    let mut start = memory.start;
    while start < memory.end {
        let end = memory.end.min(((start >> REGION_SHIFT) + 1) << REGION_SHIFT);
        // SAFETY: the caller's promise.
        let cards = unsafe { of(start..end) };
        let mut at = 0;
        while let Some(clean) = memchr::memchr(1, &cards[at..]) {
            at += clean;
            let count = cards[at..].iter().take_while(|&&card| card != 0).count();
            cards[at..at + count].fill(0);
            each(start + at * CARD_BYTES..start + (at + count) * CARD_BYTES);
            at += count;
        }
        start = end;
    }
}
