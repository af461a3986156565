//! Native functions that compiled code calls directly, with no trampoline to link its frames.

use std::collections::BTreeSet;
use std::sync::{PoisonError, RwLock};

static LEAVES: RwLock<BTreeSet<usize>> = RwLock::new(BTreeSet::new());

/// Notes that the function at this address is not variadic, never unwinds and never calls a guest.
///
/// # Safety
/// That is so, for the life of the process.
#[allow(unsafe_code)]
pub unsafe fn declare(address: usize) {
    LEAVES.write().unwrap_or_else(PoisonError::into_inner).insert(address);
}

/// Whether the address has been [declared](declare).
pub fn is_declared(address: usize) -> bool {
    LEAVES.read().unwrap_or_else(PoisonError::into_inner).contains(&address)
}
