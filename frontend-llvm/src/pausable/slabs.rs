//! The smallest blocks of a pausable program's heap, to which a header would add half or more.
//!
//! Each size has a range of addresses to itself. That starts with its own bookkeeping, so the memory is all that a
//! snapshot needs, and a range of zeros is empty.
#![allow(unsafe_code)]

use std::ops::Range;

use super::space::HEAP;
use crate::native::page_size;

const STEP: usize = 16;
const COUNT: usize = 2;
const SPAN: usize = 1 << 36;
pub(super) const SLABS: Range<usize> = HEAP.end - COUNT * SPAN..HEAP.end;

/// Every method needs the heap's lock, or the program to have one thread.
#[derive(Clone, Copy)]
pub(super) struct Slab(usize);

#[repr(C)]
struct Head {
    /// The first free block, whose first word leads to the next.
    free: usize,
    /// How many bytes after this have been handed out.
    used: usize,
}

impl Slab {
    pub fn all() -> impl Iterator<Item = Slab> {
        (0..COUNT).map(Slab)
    }

    #[inline(always)]
    pub fn for_length(bytes: usize) -> Option<Slab> {
        match bytes {
            0..=16 => Some(Slab(0)),
            25..=32 => Some(Slab(1)),
            // Blocks that are made together are better kept together.
            _ => None,
        }
    }

    #[inline(always)]
    pub fn of_block(block: usize) -> Option<Slab> {
        SLABS.contains(&block).then(|| Slab((block - SLABS.start) / SPAN))
    }

    pub fn block_size(self) -> usize {
        STEP * (self.0 + 1)
    }

    /// Heads a multiple of a page apart would compete for one set of the processor's cache.
    #[inline(always)]
    fn start(self) -> usize {
        SLABS.start + self.0 * (SPAN + 64)
    }

    #[inline(always)]
    unsafe fn head<'a>(self) -> &'a mut Head {
        // SAFETY: the heap is mapped while a program has it.
        unsafe { &mut *(self.start() as *mut Head) }
    }

    /// Its head and all that has been handed out.
    pub unsafe fn in_use(self) -> Range<usize> {
        // SAFETY: see the type.
        self.start()..self.start() + size_of::<Head>() + unsafe { self.head() }.used
    }

    #[inline(always)]
    pub unsafe fn pop(self) -> Option<usize> {
        // SAFETY: see the type. The block is free.
        unsafe {
            let block = Some(self.head().free).filter(|&it| it != 0)?;
            self.head().free = *(block as *const usize);
            Some(block)
        }
    }

    #[inline(always)]
    pub unsafe fn push(self, block: usize) {
        // SAFETY: see the type. The caller has done with the block.
        unsafe { *(block as *mut usize) = std::mem::replace(&mut self.head().free, block) };
    }

    /// Gives a block that has not been used.
    pub unsafe fn cut(self) -> Option<usize> {
        // SAFETY: see the type.
        let (block, head) = unsafe { (self.in_use().end, self.head()) };
        (head.used < SPAN - page_size()).then(|| (block, head.used += self.block_size()).0)
    }

    /// Puts the free blocks in order and says how many they are. If it `shrinks`, those at the end go back to the system.
    pub unsafe fn sort(self, shrinks: bool) -> usize {
        // SAFETY: see the type. The pages that go back hold only free blocks.
        unsafe {
            let (mut blocks, end) =
                (Vec::from_iter(std::iter::from_fn(|| self.pop())), self.in_use().end);
            blocks.sort_unstable();
            while blocks
                .pop_if(|last| shrinks && *last + self.block_size() == self.in_use().end)
                .is_some()
            {
                self.head().used -= self.block_size();
            }
            let unused = self.in_use().end.next_multiple_of(page_size());
            if unused < end {
                libc::madvise(unused as _, end - unused, libc::MADV_DONTNEED);
            }
            blocks.iter().rev().for_each(|&block| self.push(block));
            blocks.len()
        }
    }
}
