//! The memory of a heap: chunks of blocks for small cells, and one allocation per large cell.

use crate::block::{self, BLOCK_BYTES, Block};
use crate::heap::State;
use crate::layout::CELL_SIZES;
use std::alloc::{self, Layout};
use std::cell::Cell;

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
    large: Vec<Allocation>,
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
            match self.open[class].last().map(|block| block.take_run()) {
                Some(Some(run)) => return run,
                Some(None) => drop(self.open[class].pop()),
                None => {
                    let block = self.unused.pop().unwrap_or_else(|| self.new_block(heap));
                    block.cell_size.set(CELL_SIZES[class].into());
                    block.filled.set(block.start());
                    self.open[class].push(block);
                }
            }
        }
    }

    fn new_block(&mut self, heap: *const State) -> &'static Block {
        if self.chunks.last().is_none_or(|chunk| chunk.initialised == chunk.memory.end()) {
            let bytes = (16 * BLOCK_BYTES) << self.chunks.len().min(3);
            let memory =
                Allocation::new(bytes, BLOCK_BYTES).unwrap_or_else(|| out_of_memory(bytes));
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

    pub fn allocate_large(&mut self, bytes: usize) -> Option<usize> {
        let memory = Allocation::new(bytes.checked_add(8)?, 16)?;
        let cell = memory.start + 8;
        self.large_bytes += memory.layout.size();
        self.large.push(memory);
        Some(cell)
    }

    pub fn note_outgrown(&mut self, address: usize) {
        let holder = self.large.iter_mut().rfind(|it| (it.start..it.end()).contains(&address));
        holder.into_iter().for_each(|memory| memory.outgrown = true);
    }

    pub fn begin_collection(&mut self) {
        self.chunks.sort_unstable_by_key(|chunk| chunk.memory.start);
        self.large.sort_unstable_by_key(|memory| memory.start);
        self.chunks.iter().flat_map(Chunk::blocks).for_each(Block::clear_marks);
        for memory in &self.large {
            // SAFETY: a large allocation starts with its mark word.
            unsafe { (memory.start as *mut u64).write(0) };
        }
    }

    /// The allocated cell that holds `address`. Valid during marking.
    pub fn find(&self, address: usize) -> Option<usize> {
        let chunks =
            &self.chunks[..self.chunks.partition_point(|chunk| chunk.memory.start <= address)];
        if chunks.last().is_some_and(|chunk| address < chunk.initialised) {
            // SAFETY: the address is in an initialised block.
            return unsafe { Block::of(address) }.find(address);
        }
        let large = &self.large[..self.large.partition_point(|memory| memory.start <= address)];
        large.last().filter(|memory| address < memory.end()).map(|memory| memory.start + 8)
    }

    /// Makes unmarked cells available again, and returns the bytes that marked ones take.
    pub fn end_collection(&mut self, poison: bool) -> usize {
        // SAFETY: the cell is still allocated.
        self.large.retain(|memory| unsafe { block::is_marked(memory.start + 8) });
        self.large_bytes = self.large.iter().map(|memory| memory.layout.size()).sum();
        let current = self.large.iter().filter(|memory| !memory.outgrown);
        let mut live: usize = current.map(|memory| memory.layout.size()).sum();
        self.open.iter_mut().for_each(Vec::clear);
        for block in self.chunks.iter().flat_map(Chunk::blocks).rev() {
            let size = block.cell_size.get();
            if size == 0 {
                continue;
            }
            if poison {
                block.poison();
            }
            let marked = block.marked_cells();
            live += marked * size;
            block.filled.set(block.start());
            if marked == 0 {
                block.cell_size.set(0);
            } else if marked < block.capacity() {
                self.open[crate::layout::size_class(size)].push(block);
            }
        }
        live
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
        self.chunks.sort_by_key(|chunk| chunk.initialised < chunk.memory.end());
    }
}

pub(crate) fn out_of_memory(bytes: usize) -> ! {
    alloc::handle_alloc_error(Layout::from_size_align(bytes, 1).unwrap_or(Layout::new::<u8>()))
}
