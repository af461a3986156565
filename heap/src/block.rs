//! Where mark bits live.
//!
//! A small cell is aligned to 16 bytes inside an aligned [`Block`] of equal cells. A large cell is
//! at 8 modulo 16, straight after a word that is its mark.

use crate::heap::State;
use std::cell::Cell;

pub(crate) const BLOCK_BYTES: usize = 16 * 1024;
const GRANULE: usize = 16;
const MARK_WORDS: usize = BLOCK_BYTES / GRANULE / 64;
const FIRST_CELL: usize = size_of::<Block>().next_multiple_of(GRANULE);

#[repr(C)]
pub(crate) struct Block {
    marks: [Cell<u64>; MARK_WORDS],
    /// The cells that were marked by the previous collection, while a major one is running.
    survivors: [Cell<u64>; MARK_WORDS],
    pub heap: *const State,
    /// Zero while the block is unused.
    pub cell_size: Cell<usize>,
    /// Every cell below this address has been handed out, or survived the last collection.
    pub filled: Cell<usize>,
    end: Cell<usize>,
    /// How many cells were marked when it was last swept.
    pub old_cells: Cell<usize>,
}

#[inline]
pub(crate) fn is_large(cell: usize) -> bool {
    cell & 8 != 0
}

#[inline]
fn mark_position(cell: usize) -> (usize, u64) {
    let granule = cell % BLOCK_BYTES / GRANULE;
    (granule / 64, 1 << (granule % 64))
}

/// # Safety
/// `cell` must be allocated.
#[inline]
unsafe fn mark_word(cell: usize) -> (*mut u64, u64) {
    if is_large(cell) {
        return ((cell - 8) as *mut u64, 1);
    }
    let (word, bit) = mark_position(cell);
    // SAFETY: a small cell is inside a block.
    (unsafe { Block::of(cell) }.marks[word].as_ptr(), bit)
}

/// Marks a cell, and says whether it was unmarked.
///
/// # Safety
/// `cell` must be allocated.
#[inline]
pub(crate) unsafe fn mark(cell: usize) -> bool {
    // SAFETY: the word belongs to the cell. Static cells are born marked, so are never written.
    unsafe {
        let (word, bit) = mark_word(cell);
        let unmarked = *word & bit == 0;
        if unmarked {
            *word |= bit;
        }
        unmarked
    }
}

/// # Safety
/// `cell` must be allocated.
#[inline]
pub(crate) unsafe fn is_marked(cell: usize) -> bool {
    // SAFETY: the word belongs to the cell.
    unsafe {
        let (word, bit) = mark_word(cell);
        *word & bit != 0
    }
}

impl Block {
    /// # Safety
    /// `address` must be inside an initialised block, which must outlive the reference.
    #[inline]
    pub unsafe fn of(address: usize) -> &'static Block {
        // SAFETY: blocks are aligned to their size.
        unsafe { &*((address & !(BLOCK_BYTES - 1)) as *const Block) }
    }

    pub fn unused(heap: *const State) -> Block {
        Block {
            marks: Default::default(),
            survivors: Default::default(),
            heap,
            cell_size: Cell::new(0),
            filled: Cell::new(0),
            end: Cell::new(0),
            old_cells: Cell::new(0),
        }
    }

    pub fn start(&self) -> usize {
        std::ptr::from_ref(self) as usize + FIRST_CELL
    }

    /// Gives an unused block to cells of this size.
    pub fn dedicate(&self, cell_size: usize) {
        self.cell_size.set(cell_size);
        self.end.set(self.start() + self.capacity() * cell_size);
        self.filled.set(self.start());
    }

    pub fn end(&self) -> usize {
        self.end.get()
    }

    pub fn capacity(&self) -> usize {
        (BLOCK_BYTES - FIRST_CELL) / self.cell_size.get()
    }

    pub fn marked_cells(&self) -> usize {
        self.marks.iter().map(|word| word.get().count_ones() as usize).sum()
    }

    fn is_marked(&self, cell: usize) -> bool {
        let (word, bit) = mark_position(cell);
        self.marks[word].get() & bit != 0
    }

    /// Takes the next run of free cells. This is all the sweeping that a block ever gets.
    #[inline]
    pub fn take_run(&self) -> Option<(usize, usize)> {
        let (mut start, end) = (self.filled.get(), self.end());
        while start < end && self.is_marked(start) {
            start += self.cell_size.get();
        }
        let stop = if start < end { self.next_marked(start).unwrap_or(end) } else { end };
        self.filled.set(stop);
        (start < stop).then_some((start, stop))
    }

    fn next_marked(&self, from: usize) -> Option<usize> {
        let (mut word, bit) = mark_position(from);
        let mut bits = self.marks[word].get() & !(bit - 1);
        while bits == 0 {
            word += 1;
            bits = self.marks.get(word)?.get();
        }
        Some(self.start() - FIRST_CELL + (word * 64 + bits.trailing_zeros() as usize) * GRANULE)
    }

    pub fn clear_marks(&self) {
        for (marks, survivors) in self.marks.iter().zip(&self.survivors) {
            survivors.set(marks.take());
        }
    }

    pub fn forget_survivors(&self) {
        self.survivors.iter().for_each(|word| word.set(0));
    }

    /// The marked cells that overlap some of the block's memory.
    pub fn marked_in(&self, memory: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
        let reach = memory.start.saturating_sub(self.cell_size.get() - GRANULE).max(self.start());
        let after = |cell: usize| Some(cell + GRANULE).filter(|&next| next < self.end());
        let cells = std::iter::successors(self.next_marked(reach), move |&cell| {
            self.next_marked(after(cell)?)
        });
        cells.take_while(move |&cell| cell < memory.end)
    }

    /// The allocated cell that holds `address`, during marking. A minor collection may be told of no old ones.
    pub fn find(&self, address: usize) -> Option<usize> {
        let size = self.cell_size.get();
        if size == 0 || address < self.start() || address >= self.end() {
            return None;
        }
        let cell = address - (address - self.start()) % size;
        let (word, bit) = mark_position(cell);
        (cell < self.filled.get() || self.survivors[word].get() & bit != 0).then_some(cell)
    }

    /// Overwrites dead cells, so that a dangling pointer fails at once.
    pub fn poison(&self) {
        let size = self.cell_size.get();
        for cell in (self.start()..self.end()).step_by(size) {
            if !self.is_marked(cell) && self.find(cell).is_some() {
                // SAFETY: the cell is in this block, dead and already dropped.
                unsafe { (cell as *mut u8).write_bytes(0x20, size) };
            }
        }
    }
}
