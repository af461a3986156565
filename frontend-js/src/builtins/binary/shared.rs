//! Memory that several contexts can have at once, and atomic access to any buffer.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Bytes;
use super::atomics::Waiters;
use crate::prelude::*;

/// The bytes of a `SharedArrayBuffer`. Clones are the same memory, and any thread may hold one.
#[derive(Clone)]
pub struct SharedMemory(Arc<Block>);

struct Block {
    address: usize,
    layout: Layout,
    length: AtomicUsize,
    max_length: Option<usize>,
    waiters: Mutex<Waiters>,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and each buffer over it has kept a clone.
        unsafe { dealloc(self.address as *mut u8, self.layout) }
    }
}

impl PartialEq for SharedMemory {
    fn eq(&self, other: &SharedMemory) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl SharedMemory {
    /// Zeros. All that it may grow to is reserved at once, since other threads rely on its address.
    pub(super) fn new(length: usize, max_length: Option<usize>) -> Option<SharedMemory> {
        let room = max_length.unwrap_or(length);
        let layout = Layout::from_size_align(i32::try_from(room).ok()?.max(8) as usize, 8).ok()?;
        // SAFETY: the size is not zero.
        let address = NonNull::new(unsafe { alloc_zeroed(layout) })?.as_ptr() as usize;
        let (length, waiters) = (length.into(), Mutex::default());
        Some(SharedMemory(Arc::new(Block { address, layout, length, max_length, waiters })))
    }

    pub(super) fn len(&self) -> usize {
        self.0.length.load(SeqCst)
    }

    pub(super) fn has_other_owners(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(super) fn max_length(&self) -> Option<usize> {
        self.0.max_length
    }

    /// False if it is longer than that already.
    pub(super) fn grow(&self, length: usize) -> bool {
        self.0.length.fetch_max(length, SeqCst) <= length
    }

    /// For the `ArrayBuffer` that keeps this.
    pub(super) fn as_buffer(&self, heap: &Heap) -> Bytes {
        let first = NonNull::new(self.0.address as *mut u8).expect("it was allocated");
        // SAFETY: every view of the bytes keeps that `ArrayBuffer`.
        unsafe { Buffer::external(heap, first, self.max_length().unwrap_or(self.len()) as u32) }
    }

    pub(super) fn waiters(&self) -> MutexGuard<'_, Waiters> {
        self.0.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Changes an element of 1, 2, 4 or 8 bytes in one step, unless `change` gives nothing, and gives its
/// former bits. `None` if it is not aligned, which only native memory can be.
pub(super) fn update(element: &[Slot<u8>], change: impl Fn(u64) -> Option<u64>) -> Option<u64> {
    macro_rules! by {
        ($atomic:ident) => {{
            // SAFETY: the slots are that large and aligned, and may be changed through a reference.
            let atomic = unsafe { $atomic::from_ptr(element.as_ptr() as *mut _) };
            let former =
                atomic.fetch_update(SeqCst, SeqCst, |it| change(it as _).map(|new| new as _));
            former.unwrap_or_else(|unchanged| unchanged) as _
        }};
    }
    element.as_ptr().addr().is_multiple_of(element.len()).then_some(())?;
    Some(match element.len() {
        1 => by!(AtomicU8),
        2 => by!(AtomicU16),
        4 => by!(AtomicU32),
        8 => by!(AtomicU64),
        _ => return None,
    })
}
