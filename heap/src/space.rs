//! The memory of a heap: chunks of blocks for small cells, and one allocation per large cell.

use crate::block::{self, BLOCK_BYTES, Block};
use crate::cards::{self, CARD_BYTES};
use crate::heap::State;
use crate::layout::CELL_SIZES;
use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ops::Range;

/// A run of free cells of one size. Code allocates by advancing `next`, if it is not yet `end`.
#[derive(Default)]
#[repr(C)]
pub struct Cursor {
    /// The next free cell.
    pub next: Cell<usize>,
    /// The end of the run.
    pub end: Cell<usize>,
}

/// Memory from the system allocator.
struct Allocation {
    start: usize,
    layout: Layout,
    /// A stale word on the stack often keeps such a cell for a while, but it is not live data.
    outgrown: bool,
}

impl Allocation {
    fn new(bytes: usize, align: usize) -> Option<Allocation> {
        let layout = Layout::from_size_align(bytes, align).ok()?;
        // SAFETY: no caller asks for zero bytes.
        let start = unsafe { alloc::alloc(layout) } as usize;
        (start != 0).then(|| Allocation { start, layout, outgrown: false })
    }

    /// Memory whose stores the write barrier notes.
    fn with_cards(bytes: usize, align: usize) -> Option<Allocation> {
        let memory = Allocation::new(bytes.checked_next_multiple_of(CARD_BYTES)?, align)?;
        cards::cover(memory.start..memory.end()).map(|()| memory)
    }

    fn has_cards(&self) -> bool {
        self.layout.align() >= CARD_BYTES
    }

    fn is_marked(&self) -> bool {
        // SAFETY: this is asked only of a large cell's memory.
        unsafe { block::is_marked(self.start + 8) }
    }

    fn end(&self) -> usize {
        self.start + self.layout.size()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.start as *mut u8, self.layout) }
    }
}

struct Chunk {
    memory: Allocation,
    /// Blocks from here on have never been touched, so they cost no physical memory.
    initialised: usize,
}

impl Chunk {
    fn blocks(&self) -> impl DoubleEndedIterator<Item = &'static Block> + use<> {
        let start = self.memory.start;
        // SAFETY: these blocks are initialised, and every list of blocks is rebuilt when a chunk goes.
        (0..(self.initialised - start) / BLOCK_BYTES)
            .map(move |n| unsafe { Block::of(start + n * BLOCK_BYTES) })
    }
}

#[derive(Default)]
pub(crate) struct Space {
    /// Sorted by address during a collection. Otherwise one with untouched blocks is last.
    chunks: Vec<Chunk>,
    /// The old ones come first.
    large: Vec<Allocation>,
    old_large: usize,
    /// The blocks that have been allocated from since the last collection.
    nursery: Vec<&'static Block>,
    /// For each size class, the blocks with free cells. The cursor is in the last.
    open: [Vec<&'static Block>; CELL_SIZES.len()],
    unused: Vec<&'static Block>,
    /// Of the blocks that have been touched, and of the large cells.
    block_bytes: usize,
    large_bytes: usize,
}

impl Space {
    /// The physical memory that it takes.
    pub fn bytes(&self) -> usize {
        self.block_bytes + self.large_bytes
    }

    /// Finds a run of free cells of a size class.
    pub fn take_run(&mut self, class: usize, heap: *const State) -> (usize, usize) {
        loop {
            match self.open[class].last() {
                Some(&block) => {
                    if block.filled.get() == block.start() {
                        self.nursery.push(block);
                    }
                    match block.take_run() {
                        Some(run) => return run,
                        None => drop(self.open[class].pop()),
                    }
                }
                None => {
                    let block = self.unused.pop().unwrap_or_else(|| self.new_block(heap));
                    block.dedicate(CELL_SIZES[class].into());
                    self.open[class].push(block);
                }
            }
        }
    }

    fn new_block(&mut self, heap: *const State) -> &'static Block {
        if self.chunks.last().is_none_or(|chunk| chunk.initialised == chunk.memory.end()) {
            let bytes = (16 * BLOCK_BYTES) << self.chunks.len().min(3);
            let memory =
                Allocation::with_cards(bytes, BLOCK_BYTES).unwrap_or_else(|| out_of_memory(bytes));
            self.chunks.push(Chunk { initialised: memory.start, memory });
        }
        let chunk = self.chunks.last_mut().expect("a chunk was just added");
        let address = chunk.initialised;
        chunk.initialised += BLOCK_BYTES;
        self.block_bytes += BLOCK_BYTES;
        // SAFETY: the address is an aligned, so far unused part of the chunk.
        unsafe {
            (address as *mut Block).write(Block::unused(heap));
            Block::of(address)
        }
    }

    pub fn allocate_large(&mut self, bytes: usize, is_buffer_of_values: bool) -> Option<usize> {
        let memory = match is_buffer_of_values {
            true => Allocation::with_cards(bytes.checked_add(8)?, CARD_BYTES),
            false => Allocation::new(bytes.checked_add(8)?, 16),
        }?;
        // SAFETY: a large allocation starts with its mark word.
        unsafe { (memory.start as *mut u64).write(0) };
        let cell = memory.start + 8;
        self.large_bytes += memory.layout.size();
        self.large.push(memory);
        Some(cell)
    }

    pub fn note_outgrown(&mut self, address: usize) {
        let holder = self.large.iter_mut().rfind(|it| (it.start..it.end()).contains(&address));
        holder.into_iter().for_each(|memory| memory.outgrown = true);
    }

    /// Makes every cell young, for a major collection.
    pub fn clear_marks(&mut self) {
        self.take_dirty(|_, _| {});
        self.open.iter_mut().for_each(Vec::clear);
        self.nursery.clear();
        for block in self.chunks.iter().flat_map(Chunk::blocks) {
            block.clear_marks();
            block.old_cells.set(0);
            self.nursery.extend((block.cell_size.get() != 0).then_some(block));
        }
        self.old_large = 0;
        for memory in &self.large {
            // SAFETY: a large allocation starts with its mark word.
            unsafe { (memory.start as *mut u64).write(0) };
        }
    }

    pub fn begin_collection(&mut self) {
        self.chunks.sort_unstable_by_key(|chunk| chunk.memory.start);
        self.large[self.old_large..].sort_unstable_by_key(|memory| memory.start);
    }

    /// Cleans all cards. Gives each old cell that has been stored to, with the memory where that was.
    /// Gives the number of blocks and large cells that it has looked in.
    pub fn take_dirty(&self, mut each: impl FnMut(usize, Range<usize>)) -> usize {
        // Young cells are stored to most, and a block with no others needs no look at its cards.
        for block in self.nursery.iter().filter(|block| block.old_cells.get() == 0) {
            let start = std::ptr::from_ref(*block) as usize;
            // SAFETY: a block has cards, in one region.
            unsafe { cards::of(start..start + BLOCK_BYTES) }.fill(0);
        }
        for chunk in &self.chunks {
            let in_blocks = |dirty: Range<usize>| {
                for start in (dirty.start & !(BLOCK_BYTES - 1)..dirty.end).step_by(BLOCK_BYTES) {
                    // SAFETY: the address is in an initialised block.
                    let block = unsafe { Block::of(start) };
                    if block.old_cells.get() > 0 {
                        block.marked_in(dirty.clone()).for_each(|cell| each(cell, dirty.clone()));
                    }
                }
            };
            // SAFETY: a chunk has cards.
            unsafe { cards::take_dirty(chunk.memory.start..chunk.initialised, in_blocks) };
        }
        for (index, memory) in self.large.iter().enumerate().filter(|it| it.1.has_cards()) {
            let in_cell = |dirty| {
                if index < self.old_large {
                    each(memory.start + 8, dirty);
                }
            };
            // SAFETY: it has cards.
            unsafe { cards::take_dirty(memory.start..memory.end(), in_cell) };
        }
        self.large.len() + self.block_bytes / BLOCK_BYTES
    }

    /// Every old cell.
    pub fn old_cells(&self) -> impl Iterator<Item = usize> {
        let blocks = self.chunks.iter().flat_map(Chunk::blocks).filter(|it| it.old_cells.get() > 0);
        let large = self.large[..self.old_large].iter().map(|memory| memory.start + 8);
        blocks.flat_map(|block| block.marked_in(0..usize::MAX)).chain(large)
    }

    /// The allocated cell that holds `address`, if it is young. Valid during marking.
    pub fn find(&self, address: usize) -> Option<usize> {
        let chunks =
            &self.chunks[..self.chunks.partition_point(|chunk| chunk.memory.start <= address)];
        if chunks.last().is_some_and(|chunk| address < chunk.initialised) {
            // SAFETY: the address is in an initialised block.
            return unsafe { Block::of(address) }.find(address);
        }
        let young = &self.large[self.old_large..];
        let large = &young[..young.partition_point(|memory| memory.start <= address)];
        large.last().filter(|memory| address < memory.end()).map(|memory| memory.start + 8)
    }

    /// Makes unmarked cells available again, and returns the bytes of those that have become old.
    pub fn end_collection(&mut self, is_minor: bool, poison: bool) -> usize {
        for dead in self.large.extract_if(self.old_large.., |memory| !memory.is_marked()) {
            self.large_bytes -= dead.layout.size();
        }
        let current = self.large[self.old_large..].iter().filter(|memory| !memory.outgrown);
        let mut promoted: usize = current.map(|memory| memory.layout.size()).sum();
        self.old_large = self.large.len();
        for open in &mut self.open {
            open.pop_if(|block| block.filled.get() != block.start());
        }
        for block in self.nursery.drain(..).rev() {
            if poison {
                block.poison();
            }
            let (size, marked) = (block.cell_size.get(), block.marked_cells());
            promoted += (marked - block.old_cells.replace(marked)) * size;
            block.forget_survivors();
            block.filled.set(block.start());
            // Scattered cells are worth finding once, but not after every minor collection: their runs are
            // short, and each store to one has its old neighbours traced again.
            let fewest_free = if is_minor { block.capacity() * 5 / 8 } else { 0 };
            if marked == 0 {
                block.cell_size.set(0);
                self.unused.push(block);
            } else if block.capacity() - marked > fewest_free {
                self.open[crate::layout::size_class(size)].push(block);
            }
        }
        self.put_untouched_last();
        promoted
    }

    fn put_untouched_last(&mut self) {
        self.chunks.sort_by_key(|chunk| chunk.initialised < chunk.memory.end());
    }

    /// Gives empty chunks back to the system, as long as `spare` bytes of unused blocks remain.
    pub fn shrink(&mut self, spare: usize) {
        let is_unused = |block: &&Block| block.cell_size.get() == 0;
        let mut unused =
            self.chunks.iter().flat_map(Chunk::blocks).filter(is_unused).count() * BLOCK_BYTES;
        self.chunks.retain(|chunk| {
            let bytes = chunk.initialised - chunk.memory.start;
            let release = unused >= spare + bytes && chunk.blocks().all(|block| is_unused(&block));
            if release {
                unused -= bytes;
                self.block_bytes -= bytes;
            }
            !release
        });
        self.unused.clear();
        self.unused.extend(self.chunks.iter().flat_map(Chunk::blocks).rev().filter(is_unused));
    }
}

pub(crate) fn out_of_memory(bytes: usize) -> ! {
    alloc::handle_alloc_error(Layout::from_size_align(bytes, 1).unwrap_or(Layout::new::<u8>()))
}
