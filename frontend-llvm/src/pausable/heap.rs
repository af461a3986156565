//! The `malloc` family of a pausable program.
//!
//! Its bookkeeping is stored in snapshots, so it cannot be a library's, which may change.
//! A block is a word that holds its size, then the bytes that are handed out, aligned to 16.
//! The smallest have no such word, and are in [slabs](super::slabs). Small blocks that are freed wait in a list for their size; other free ranges are joined.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::library::{address, native};
use super::slabs::{SLABS, Slab};
use super::space::HEAP;
use crate::native::page_size;
use crate::runtime::pins;
use crate::runtime::process::set_errno;

const HEADER: usize = 8;
const ALIGN: usize = 16;
const SMALLEST: usize = 32;
const LARGEST_SMALL: usize = 4096;
/// What is taken at a time to cut small blocks from.
const CHUNK: usize = 64 << 10;
/// A freed block of this size goes back to the system.
const HUGE: usize = 32 << 20;
const LEAST_GROWTH: usize = 4 << 20;
const FREES_PER_SORTED_BLOCK: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Heap {
    /// The first free block of each size, by sixteens. Its second word leads to the next.
    small: Vec<usize>,
    chunk: Range<usize>,
    /// The size of the free range at each address.
    free: BTreeMap<usize, usize>,
    /// Nothing from here on is in use.
    top: usize,
    #[serde(skip)]
    by_size: BTreeSet<(usize, usize)>,
    /// From here on all is zero.
    #[serde(skip)]
    untouched: usize,
    /// The top at which small blocks are next joined, so that other sizes can use them.
    #[serde(skip)]
    join_at: usize,
    /// How many more small blocks are freed before the lists are put in order.
    #[serde(skip)]
    frees_until_sort: isize,
    /// How many more bytes the slabs may grow by before all of them shrink.
    #[serde(skip)]
    slabs_room: isize,
}

struct Shared(UnsafeCell<Heap>, Mutex<()>);

// SAFETY: see `with_heap`.
unsafe impl Sync for Shared {}

static SHARED: Shared = Shared(UnsafeCell::new(Heap::EMPTY), Mutex::new(()));

#[inline(always)]
fn with_heap<R>(work: impl FnOnce(&mut Heap) -> R) -> R {
    let _lock = pins::is_pinned().then(|| SHARED.1.lock().unwrap_or_else(PoisonError::into_inner));
    // SAFETY: only the program that has the space comes here, and it has one thread until it is
    // pinned. `work` does not come here again.
    work(unsafe { &mut *SHARED.0.get() })
}

/// As [`with_heap`], but only if that takes no lock, so that the caller needs no frame.
#[inline(always)]
fn quickly<R>(work: impl FnOnce(&mut Heap) -> Option<R>) -> Option<R> {
    // SAFETY: as in `with_heap`.
    if pins::is_pinned() { None } else { work(unsafe { &mut *SHARED.0.get() }) }
}

pub(super) fn start() {
    restore(Heap { top: HEAP.start + HEADER, ..Heap::EMPTY });
}

pub(super) fn restore(mut saved: Heap) {
    saved.small.resize(LARGEST_SMALL / ALIGN + 1, 0);
    saved.by_size = saved.free.iter().map(|(&start, &size)| (size, start)).collect();
    (saved.untouched, saved.join_at) = (saved.top, saved.top + LEAST_GROWTH);
    with_heap(|heap| *heap = saved);
}

pub(super) fn saved() -> Heap {
    with_heap(|heap| heap.clone())
}

/// # Safety
/// `at` is a word of the heap.
#[inline(always)]
unsafe fn word<'a>(at: usize) -> &'a mut usize {
    // SAFETY: the caller's promise.
    unsafe { &mut *(at as *mut usize) }
}

/// Empties a list of free blocks, and gives each once its link has been read.
fn take_list(first: &mut usize) -> impl Iterator<Item = usize> + use<> {
    let nonzero = |block| (block != 0).then_some(block);
    // SAFETY: each is a free block.
    let next = move |&block: &usize| nonzero(unsafe { *word(block + HEADER) });
    std::iter::successors(nonzero(std::mem::take(first)), next)
}

fn block_size(bytes: usize) -> Option<usize> {
    (bytes < HEAP.len()).then(|| ((bytes + HEADER + ALIGN - 1) & !(ALIGN - 1)).max(SMALLEST))
}

impl Heap {
    const EMPTY: Heap = Heap {
        small: Vec::new(),
        chunk: 0..0,
        free: BTreeMap::new(),
        top: 0,
        by_size: BTreeSet::new(),
        untouched: 0,
        join_at: 0,
        frees_until_sort: 0,
        slabs_room: 0,
    };

    /// The ranges whose contents matter.
    pub fn in_use(&self) -> impl Iterator<Item = Range<usize>> {
        let gaps = self.free.iter().map(|(&start, &size)| start..start + size);
        let starts = [HEAP.start].into_iter().chain(gaps.clone().map(|gap| gap.end));
        let ends = gaps.map(|gap| gap.start).chain([self.top]);
        // SAFETY: a program that is being saved has one thread.
        starts
            .zip(ends)
            .map(|(start, end)| start..end)
            .chain(Slab::all().map(|it| unsafe { it.in_use() }))
    }

    /// Gives a block, or 0.
    fn allocate_in(&mut self, slab: Slab) -> usize {
        if self.frees_until_sort < 0 {
            self.sort_small_blocks();
        }
        // SAFETY: this is the heap.
        unsafe { slab.pop() }.unwrap_or_else(|| {
            self.slabs_room -= slab.block_size() as isize;
            if self.slabs_room < 0 {
                self.shrink_slabs();
            }
            // SAFETY: as above.
            unsafe { slab.cut() }.unwrap_or(0)
        })
    }

    /// Lets other sizes have the memory that one no longer needs.
    #[cold]
    fn shrink_slabs(&mut self) {
        // SAFETY: this is the heap.
        let used: usize =
            Slab::all().map(|it| unsafe { (it.sort(true), it.in_use().len()).1 }).sum();
        self.slabs_room = LEAST_GROWTH.max(used / 4) as isize;
    }

    /// # Safety
    /// The block is no longer in use.
    #[inline(always)]
    unsafe fn push_in(&mut self, slab: Slab, block: usize) {
        self.frees_until_sort -= 1;
        // SAFETY: the caller's promise.
        unsafe { slab.push(block) }
    }

    /// Gives a block's bytes, or 0.
    fn allocate(&mut self, size: usize) -> usize {
        if self.frees_until_sort < 0 {
            self.sort_small_blocks();
        }
        self.pop_small(size).or_else(|| self.cut(size)).unwrap_or(0)
    }

    #[inline(always)]
    fn pop_small(&mut self, size: usize) -> Option<usize> {
        let first = self.small.get_mut(size / ALIGN).filter(|first| **first != 0)?;
        let bytes = *first + HEADER;
        // SAFETY: it is a free block.
        *first = unsafe { *word(bytes) };
        Some(bytes)
    }

    /// # Safety
    /// The block is no longer in use.
    #[inline(always)]
    unsafe fn push_small(&mut self, block: usize, size: usize) -> Option<()> {
        let first = self.small.get_mut(size / ALIGN)?;
        // SAFETY: the caller's promise.
        unsafe { *word(block + HEADER) = std::mem::replace(first, block) };
        self.frees_until_sort -= 1;
        Some(())
    }

    /// Lists that are only ever pushed and popped end up shuffled, and then every block misses the cache.
    #[cold]
    fn sort_small_blocks(&mut self) {
        // SAFETY: this is the heap.
        let in_slabs: usize = Slab::all().map(|it| unsafe { it.sort(false) }).sum();
        self.frees_until_sort = (1 << 16) + (FREES_PER_SORTED_BLOCK * in_slabs) as isize;
        for first in &mut self.small {
            let mut blocks: Vec<_> = take_list(first).collect();
            blocks.sort_unstable();
            self.frees_until_sort += (FREES_PER_SORTED_BLOCK * blocks.len()) as isize;
            for &block in blocks.iter().rev() {
                // SAFETY: it is a free block.
                unsafe { *word(block + HEADER) = std::mem::replace(first, block) };
            }
        }
    }

    fn cut(&mut self, size: usize) -> Option<usize> {
        if size > LARGEST_SMALL {
            return self.take(size, size).map(|range| Heap::mark(range.start, size));
        } else if self.chunk.len() < size {
            let rest = std::mem::take(&mut self.chunk);
            self.release(rest);
            self.chunk = self.take(size, CHUNK)?;
        }
        self.chunk.start += size;
        Some(Heap::mark(self.chunk.start - size, size))
    }

    fn mark(block: usize, size: usize) -> usize {
        // SAFETY: every caller has just been given this block.
        unsafe { *word(block) = size };
        block + HEADER
    }

    /// Takes at least `least` bytes, and as many as `most` if they are at hand.
    fn take(&mut self, least: usize, most: usize) -> Option<Range<usize>> {
        if let Some(&(size, start)) = self.by_size.range((least, 0)..).next() {
            return Some(self.take_from(start, size.min(most)));
        } else if self.top >= self.join_at {
            self.join_small_blocks();
            return self.take(least, most);
        }
        self.raise_top(most)
    }

    fn take_from(&mut self, start: usize, bytes: usize) -> Range<usize> {
        let size = self.remove(start);
        self.insert(start + bytes..start + size);
        start..start + bytes
    }

    fn raise_top(&mut self, bytes: usize) -> Option<Range<usize>> {
        let taken = Some(self.top..self.top + bytes).filter(|it| it.end <= SLABS.start)?;
        (self.top, self.untouched) = (taken.end, self.untouched.max(taken.end));
        Some(taken)
    }

    fn join_small_blocks(&mut self) {
        self.shrink_slabs();
        self.join_at = self.top + (self.slabs_room as usize).max((self.top - HEAP.start) / 4);
        for class in 0..self.small.len() {
            for block in take_list(&mut self.small[class]) {
                self.release(block..block + class * ALIGN);
            }
        }
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.free.insert(range.start, range.len());
            self.by_size.insert((range.len(), range.start));
        }
    }

    /// Gives the size of the free range that started there, or 0.
    fn remove(&mut self, start: usize) -> usize {
        self.free
            .remove(&start)
            .inspect(|&size| _ = self.by_size.remove(&(size, start)))
            .unwrap_or(0)
    }

    fn release(&mut self, mut range: Range<usize>) {
        if range.is_empty() {
            return;
        } else if range.len() >= HUGE {
            let (start, end) =
                (range.start.next_multiple_of(page_size()), range.end / page_size() * page_size());
            // SAFETY: these are whole pages of a range that nothing uses.
            unsafe { libc::madvise(start as _, end - start, libc::MADV_DONTNEED) };
        }
        if let Some((&start, &size)) = self.free.range(..range.start).next_back()
            && start + size == range.start
        {
            range.start -= self.remove(start);
        }
        range.end += self.remove(range.end);
        if range.end == self.top { self.top = range.start } else { self.insert(range) }
    }

    /// Changes a large block's size where it is, if there is room.
    fn resize(&mut self, block: usize, old: usize, new: usize) -> bool {
        let end = block + old;
        if new <= old {
            self.release(block + new..end);
        } else if self.free.get(&end).is_some_and(|&size| size >= new - old) {
            self.take_from(end, new - old);
        } else if end != self.top || self.raise_top(new - old).is_none() {
            return false;
        }
        Heap::mark(block, new);
        true
    }

    fn allocate_aligned(&mut self, size: usize, align: usize) -> Option<usize> {
        let padded = size.checked_add(align).filter(|&it| it < HEAP.len())?;
        let range = self.take(padded, padded)?;
        let block = (range.start + HEADER).next_multiple_of(align) - HEADER;
        self.release(range.start..block);
        self.release(block + size..range.end);
        Some(Heap::mark(block, size))
    }
}

#[inline(always)]
fn or_no_memory(bytes: usize) -> usize {
    if bytes == 0 {
        set_errno(libc::ENOMEM);
    }
    bytes
}

pub(super) extern "C" fn malloc(bytes: usize) -> usize {
    #[inline(never)]
    extern "C" fn slowly(bytes: usize) -> usize {
        or_no_memory(match Slab::for_length(bytes) {
            Some(slab) => with_heap(|heap| heap.allocate_in(slab)),
            None => block_size(bytes).map_or(0, |size| with_heap(|heap| heap.allocate(size))),
        })
    }
    let pop = |heap: &mut Heap| match Slab::for_length(bytes) {
        _ if heap.frees_until_sort < 0 => None,
        // SAFETY: this is the heap.
        Some(slab) => unsafe { slab.pop() },
        None => heap.pop_small(block_size(bytes)?),
    };
    quickly(pop).unwrap_or_else(|| slowly(bytes))
}

/// # Safety
/// As for C's. The memory may also be the C library's, from a call that pinned the program.
pub(super) unsafe extern "C" fn free(bytes: usize) {
    #[inline(never)]
    unsafe extern "C" fn slowly(block: usize, size: usize) {
        // SAFETY: the caller's promise.
        with_heap(|heap| unsafe {
            heap.push_small(block, size).unwrap_or_else(|| heap.release(block..block + size));
        });
    }
    #[inline(never)]
    unsafe extern "C" fn with_lock(block: usize) {
        // SAFETY: the caller's promise.
        Slab::of_block(block)
            .inspect(|&slab| with_heap(|heap| unsafe { heap.push_in(slab, block) }));
    }
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(slab) = Slab::of_block(bytes) {
            let push = |heap: &mut Heap| (heap.push_in(slab, bytes), Some(())).1;
            return quickly(push).unwrap_or_else(|| with_lock(bytes));
        } else if !HEAP.contains(&bytes) {
            return libc::free(bytes as _);
        }
        let (block, size) = (bytes - HEADER, *word(bytes - HEADER));
        quickly(|heap| heap.push_small(block, size)).unwrap_or_else(|| slowly(block, size));
    }
}

extern "C" fn calloc(count: usize, each: usize) -> usize {
    let length = count.saturating_mul(each);
    let allocate = |size| with_heap(|heap| (heap.untouched, heap.allocate(size)));
    let (untouched, bytes) = match Slab::for_length(length) {
        Some(_) => (usize::MAX, malloc(length)),
        None => block_size(length).map_or((0, 0), allocate),
    };
    if bytes != 0 {
        // SAFETY: the block has that many bytes.
        unsafe { (bytes as *mut u8).write_bytes(0, length.min(untouched.saturating_sub(bytes))) };
    }
    or_no_memory(bytes)
}

/// # Safety
/// As for [`free`].
pub(super) unsafe extern "C" fn realloc(bytes: usize, length: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        if bytes == 0 {
            return malloc(length);
        } else if !HEAP.contains(&bytes) {
            return libc::realloc(bytes as _, length) as usize;
        } else if length == 0 {
            free(bytes);
            return 0;
        }
        let room = malloc_usable_size(bytes);
        let stays = match (Slab::of_block(bytes), block_size(length), room + HEADER) {
            (Some(_), ..) => length <= room,
            (_, None, _) => false,
            (_, Some(new), old) if old.min(new) > LARGEST_SMALL => {
                with_heap(|heap| heap.resize(bytes - HEADER, old, new))
            }
            (_, Some(new), old) => (old / 2..=old).contains(&new),
        };
        if stays {
            return bytes;
        }
        let moved = malloc(length);
        if moved != 0 {
            (moved as *mut u8).copy_from_nonoverlapping(bytes as _, length.min(room));
            free(bytes);
        }
        moved
    }
}

unsafe extern "C" fn reallocarray(bytes: usize, count: usize, each: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { realloc(bytes, count.saturating_mul(each)) }
}

pub(super) extern "C" fn memalign(align: usize, bytes: usize) -> usize {
    if align <= ALIGN {
        return malloc(bytes);
    }
    let wanted = block_size(bytes).zip(align.checked_next_power_of_two());
    let found = wanted.and_then(|(size, align)| with_heap(|it| it.allocate_aligned(size, align)));
    or_no_memory(found.unwrap_or(0))
}

extern "C" fn posix_memalign(result: &mut usize, align: usize, bytes: usize) -> c_int {
    if !align.is_power_of_two() || align < size_of::<usize>() {
        return libc::EINVAL;
    }
    match memalign(align, bytes) {
        0 => libc::ENOMEM,
        found => {
            *result = found;
            0
        }
    }
}

extern "C" fn valloc(bytes: usize) -> usize {
    memalign(page_size(), bytes)
}

unsafe extern "C" fn malloc_usable_size(bytes: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        match Slab::of_block(bytes) {
            Some(slab) => slab.block_size(),
            None if HEAP.contains(&bytes) => *word(bytes - HEADER) - HEADER,
            None => libc::malloc_usable_size(bytes as _),
        }
    }
}

/// A copy of some bytes with a zero after them, or 0.
pub(super) fn string(text: &[u8]) -> usize {
    let copy = calloc(text.len() + 1, 1);
    if copy != 0 {
        // SAFETY: the block is longer than the text.
        unsafe { (copy as *mut u8).copy_from_nonoverlapping(text.as_ptr(), text.len()) };
    }
    copy
}

unsafe extern "C" fn strdup(text: *const c_char) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    string(unsafe { CStr::from_ptr(text) }.to_bytes())
}

unsafe extern "C" fn strndup(text: *const c_char, most: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    string(unsafe { std::slice::from_raw_parts(text.cast(), libc::strnlen(text, most)) })
}

extern "C-unwind" fn new(bytes: usize) -> usize {
    new_aligned(bytes, ALIGN)
}

extern "C-unwind" fn new_aligned(bytes: usize, align: usize) -> usize {
    match memalign(align, bytes) {
        // SAFETY: it takes nothing, and throws.
        0 => unsafe { native!("_ZSt17__throw_bad_allocv")(0, 0, 0, 0, 0, 0) },
        found => found,
    }
}

extern "C" fn try_new_aligned(bytes: usize, align: usize) -> usize {
    memalign(align, bytes)
}

pub(super) fn find(name: &str) -> Option<usize> {
    Some(match name {
        "malloc" | "_ZnwmRKSt9nothrow_t" | "_ZnamRKSt9nothrow_t" => address!(malloc),
        "free" => address!(free),
        "calloc" => address!(calloc),
        "realloc" => address!(realloc),
        "reallocarray" => address!(reallocarray),
        "memalign" | "aligned_alloc" => address!(memalign),
        "posix_memalign" => address!(posix_memalign),
        "valloc" => address!(valloc),
        "malloc_usable_size" => address!(malloc_usable_size),
        "strdup" | "__strdup" => address!(strdup),
        "strndup" | "__strndup" => address!(strndup),
        "_Znwm" | "_Znam" => address!(new),
        "_ZnwmSt11align_val_t" | "_ZnamSt11align_val_t" => address!(new_aligned),
        "_ZnwmSt11align_val_tRKSt9nothrow_t" | "_ZnamSt11align_val_tRKSt9nothrow_t" => {
            address!(try_new_aligned)
        }
        _ if name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv") => address!(free),
        _ => return None,
    })
}
