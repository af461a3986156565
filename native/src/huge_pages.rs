//! Huge pages for the allocator's memory. A large script spends a tenth of its time on faulting in small ones.
#![allow(unsafe_code)]

use crate::interposing::OWNS_BLOCK;

/// A huge page takes long to clear and may stay mostly unused, so a process first gets this much in small ones.
const SMALL: usize = 24 << 20;
/// mimalloc reserves a gigabyte at once, and uses it from the start.
const RESERVED: usize = 960 << 20;
const HUGE_PAGE: usize = 2 << 20;

/// Asks the system for them, if the executable has mimalloc and the user has not told that what to do.
/// It is only advice, so a refusal changes nothing.
pub fn advise() {
    if OWNS_BLOCK.get().is_some() && std::env::var_os("MIMALLOC_ALLOW_THP").is_none() {
        let latest = std::ptr::from_ref(&*std::hint::black_box(Box::new(0_u8))).addr();
        let start = (latest + SMALL).next_multiple_of(HUGE_PAGE);
        // SAFETY: neither call changes what any memory holds. mimalloc has turned huge pages off.
        unsafe {
            libc::prctl(libc::PR_SET_THP_DISABLE, 0_usize, 0_usize, 0_usize, 0_usize);
            libc::madvise(start as *mut libc::c_void, RESERVED - SMALL, libc::MADV_HUGEPAGE);
        }
    }
}
