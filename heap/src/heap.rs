//! Allocation, and when to collect.

use crate::block::{self, Block};
use crate::checkpoint::checkpoint_for;
use crate::collection::{Generations, drop_cell};
use crate::layout::{CELL_SIZES, MAX_SMALL_CELL, PAYLOAD, size_class};
use crate::root::Roots;
use crate::space::{Cursor, Space, out_of_memory};
use crate::string::Interned;
use crate::{Buffer, Gc, HeapType, Value};
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A small heap is not collected more often than once in this many bytes of allocation.
pub(crate) const MIN_BUDGET: usize = 6 << 20;

/// The cells of one context. Dropping the heap drops them all.
#[repr(transparent)]
pub struct Heap(NonNull<State>);

// SAFETY: the state is owned, and handles to cells are followed only by the heap's current owner.
unsafe impl Send for Heap {}

/// Boxed, because blocks and compiled code point to it.
#[derive(Default)]
pub(crate) struct State {
    cursors: [Cursor; CELL_SIZES.len()],
    pub space: RefCell<Space>,
    /// The cells whose types have a `Drop`, the old ones first.
    pub droppable: RefCell<Vec<usize>>,
    pub generations: Generations,
    pub interned: Interned,
    pub roots: Arc<Roots>,
    poll_word: Cell<usize>,
    pub allocated: Cell<usize>,
    /// While less than this has been allocated, no collection can be due.
    unchecked: Cell<usize>,
    pub live: Cell<usize>,
    pub retained_external: Cell<usize>,
    pub retained_code: Cell<usize>,
    /// What cells have taken outside the heap since the last collection.
    pub new_external: Cell<usize>,
    /// The bytes of the space, whether its cells are in use or not.
    pub taken: Cell<usize>,
    limit: Cell<Option<usize>>,
    pub collections: Cell<u64>,
    pub stress: Cell<bool>,
    pub collecting: Cell<bool>,
    keeps_memory: Arc<AtomicBool>,
}

impl Heap {
    /// An empty heap, which takes no memory for cells until the first allocation.
    ///
    /// # Safety
    /// All code that gets the heap, or a value of it, keeps [the rooting rule](crate).
    pub unsafe fn new() -> Heap {
        Heap(NonNull::from(Box::leak(Box::default())))
    }

    #[inline]
    pub(crate) fn state(&self) -> &State {
        // SAFETY: the state lives until the heap is dropped.
        unsafe { self.0.as_ref() }
    }

    /// The heap that holds a small cell.
    ///
    /// # Safety
    /// `cell` must be live and small.
    pub(crate) unsafe fn of<'a>(cell: usize) -> &'a Heap {
        debug_assert!(!block::is_large(cell));
        // SAFETY: the block's field is the same non-null pointer that a `Heap` wraps.
        unsafe { &*(&raw const Block::of(cell).heap).cast::<Heap>() }
    }

    /// The heap that holds a weak table.
    pub(crate) fn holding(table: &crate::Ephemerons) -> &Heap {
        // SAFETY: a weak table exists only in a cell, which is small.
        unsafe { Heap::of(crate::gc::cell_of(table)) }
    }

    /// Moves `value` into a new cell.
    #[inline]
    pub fn alloc<T: HeapType>(&self, value: T) -> Gc<T> {
        const { assert!(!T::SHAPED, "shaped cells are made by Object::new") };
        // SAFETY: the header is the class of the payload, which is written at once.
        unsafe {
            let cell = self.alloc_raw(T::class().address(), PAYLOAD + size_of::<T>());
            ((cell + PAYLOAD) as *mut T).write(value);
            if std::mem::needs_drop::<T>() {
                self.state().droppable.borrow_mut().push(cell);
            }
            Gc::from_address(cell)
        }
    }

    /// Allocates a cell of `bytes` bytes, header included, and writes only its header word.
    /// No `Drop` will run for it.
    ///
    /// # Safety
    /// `header` must be a class or a shape, and the payload must be valid for it by the next collection.
    #[inline(always)]
    pub unsafe fn alloc_raw(&self, header: usize, bytes: usize) -> usize {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.try_alloc_raw(header, bytes) }.unwrap_or_else(|| out_of_memory(bytes))
    }

    /// # Safety
    /// As for `alloc_raw`.
    #[inline(always)]
    pub(crate) unsafe fn try_alloc_raw(&self, header: usize, bytes: usize) -> Option<usize> {
        let cell = if bytes <= MAX_SMALL_CELL {
            let class = size_class(bytes);
            let cursor = &self.state().cursors[class];
            if cursor.next == cursor.end {
                self.refill(class);
            }
            cursor.next.replace(cursor.next.get() + usize::from(CELL_SIZES[class]))
        } else {
            self.alloc_large(header, bytes)?
        };
        // SAFETY: the cell is fresh and at least a word long.
        unsafe { (cell as *mut usize).write(header) };
        Some(cell)
    }

    #[cold]
    fn refill(&self, class: usize) {
        let (state, spent) = (self.state(), self.state().cursors[class].end.get());
        // Between old cells runs are short, so the next in the same block must be quick to get.
        if spent != 0
            && state.allocated.get() < state.unchecked.get()
            // SAFETY: a cursor that has an end has had a run in a block.
            && let Some((start, end)) = unsafe { Block::of(spent - 1) }.take_run()
        {
            state.cursors[class].next.set(start);
            state.cursors[class].end.set(end);
            return state.allocated.update(|bytes| bytes + (end - start));
        }
        self.check_not_collecting();
        let (start, mut end) = state.space.borrow_mut().take_run(class, state);
        if state.stress.get() {
            // One cell at a time, so that every allocation comes here and asks for a collection.
            end = start + usize::from(CELL_SIZES[class]);
            // SAFETY: the run is in a block.
            unsafe { Block::of(start) }.filled.set(end);
        }
        state.cursors[class].next.set(start);
        state.cursors[class].end.set(end);
        state.taken.set(state.space.borrow().bytes());
        self.spend(end - start);
    }

    #[cold]
    fn alloc_large(&self, header: usize, bytes: usize) -> Option<usize> {
        self.check_not_collecting();
        checkpoint_for(bytes);
        let holds_values = header == Buffer::<Value>::class().address();
        let cell = self.state().space.borrow_mut().allocate_large(bytes, holds_values)?;
        self.state().taken.set(self.state().space.borrow().bytes());
        self.spend(bytes);
        Some(cell)
    }

    /// The cursor for cells of `bytes` bytes, header included, unless they are too large for one.
    /// It advances by [`cell_size`](crate::layout::cell_size), and stays at this address.
    pub fn cursor(&self, bytes: usize) -> Option<*const Cursor> {
        (bytes <= MAX_SMALL_CELL).then(|| &raw const self.state().cursors[size_class(bytes)])
    }

    /// Names the word in which the heap stores `usize::MAX` when it wants a collection, or null.
    ///
    /// # Safety
    /// The word must stay valid until it is replaced or the heap is dropped.
    pub unsafe fn set_poll_word(&self, word: *const AtomicUsize) {
        self.state().poll_word.set(word as usize);
        self.spend(0);
    }

    /// Whether enough was allocated to make a collection worthwhile.
    pub fn wants_collection(&self) -> bool {
        let state = self.state();
        let budget = || self.nursery().unwrap_or_else(|| self.budget());
        state.allocated.get() > if state.stress.get() { 0 } else { budget() }
    }

    /// How much may be allocated before the next major collection.
    pub(crate) fn budget(&self) -> usize {
        let live = self.live_bytes();
        // Marking costs in proportion to what is live, so a small heap can afford to grow faster.
        let work = self.marking_work();
        let budget = (work + work.min(24 << 20)).max(MIN_BUDGET);
        match self.state().limit.get() {
            None => budget,
            Some(_) if self.footprint() > self.ceiling() => 0,
            Some(limit) => budget.min(limit.saturating_sub(live).max(limit / 8)),
        }
    }

    /// The live bytes, with code at the small weight that its marking has.
    pub(crate) fn marking_work(&self) -> usize {
        self.live_bytes() - self.state().retained_code.get() / 8 * 7
    }

    /// Has the heap ask for collections in time to stay near `bytes`. Its owner enforces that.
    pub fn set_limit(&self, bytes: usize) {
        self.state().limit.set(Some(bytes));
        self.state().unchecked.set(0);
    }

    /// Its [limit](Self::set_limit), if it has one.
    pub fn limit(&self) -> Option<usize> {
        self.state().limit.get()
    }

    /// Whether it has a [limit](Self::set_limit).
    #[inline]
    pub fn is_limited(&self) -> bool {
        self.state().limit.get().is_some()
    }

    /// The memory that the heap holds: with garbage, free cells and what cells own outside it.
    pub fn footprint(&self) -> usize {
        let state = self.state();
        state.taken.get() + state.retained_external.get() + state.new_external.get()
    }

    /// How large the footprint may get under the limit. The margin is for garbage, and for the old
    /// copy of something that grows.
    pub fn ceiling(&self) -> usize {
        let with_margin = |limit: usize| limit.saturating_add((limit / 4 * 3).max(1 << 20));
        self.state().limit.get().map_or(usize::MAX, with_margin)
    }

    /// Whether `bytes` more fit under the ceiling, once spare memory has gone back to the system.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        let fits = || self.footprint().saturating_add(bytes) <= self.ceiling();
        fits() || {
            self.shrink(0);
            fits()
        }
    }

    pub(crate) fn shrink(&self, spare: usize) {
        let mut space = self.state().space.borrow_mut();
        space.shrink(spare);
        self.state().taken.set(space.bytes());
    }

    /// How many of `wanted` more items a full list of `length` should make room for. Near the limit
    /// that is fewer, so that unused capacity does not break it.
    #[inline]
    pub fn growth<T>(&self, length: usize, wanted: usize) -> usize {
        let Some(limit) = self.state().limit.get() else { return wanted };
        let room = limit.saturating_sub(self.live_bytes().max(length * size_of::<T>()));
        wanted.min((room / 2 / size_of::<T>()).max(length / 8 + 4))
    }

    /// Comes before an item is added to a cell's vector or queue, which doubles if it is full.
    #[inline]
    pub fn before_push<T>(&self, length: usize, capacity: usize) {
        if length == capacity {
            self.claim_external(2 * length * size_of::<T>());
        }
    }

    /// Notes that a larger cell has replaced the one at this address.
    #[cold]
    pub(crate) fn note_outgrown(&self, address: usize) {
        if self.is_limited() {
            self.state().space.borrow_mut().note_outgrown(address);
        }
    }

    /// A checkpoint before a cell takes `bytes` outside the heap, which it then notes.
    #[inline]
    pub fn claim_external(&self, bytes: usize) {
        checkpoint_for(bytes);
        self.note_external(bytes);
    }

    /// Counts `bytes` that a cell has just taken outside the heap towards the next collection.
    pub fn note_external(&self, bytes: usize) {
        self.state().new_external.update(|total| total + bytes);
        self.spend(bytes);
    }

    fn spend(&self, bytes: usize) {
        let state = self.state();
        state.allocated.set(state.allocated.get().saturating_add(bytes));
        if state.allocated.get() >= state.unchecked.get() && self.wants_collection() {
            // SAFETY: `set_poll_word` was promised that the word is valid or null.
            if let Some(word) = unsafe { (state.poll_word.get() as *const AtomicUsize).as_ref() } {
                word.store(usize::MAX, Ordering::Relaxed);
            }
        }
    }

    /// Asks for a major collection at the next safepoint.
    pub fn request_collection(&self) {
        self.state().generations.request_major();
        self.spend(self.budget() + 1);
    }

    /// The bytes that survived the last collection, with those reported to [`Tracer::external`](crate::Tracer::external).
    /// After a minor one, that includes old cells that have died.
    pub fn live_bytes(&self) -> usize {
        self.state().live.get() + self.state().retained_external.get()
    }

    /// The bytes allocated since the last collection.
    pub fn allocated_bytes(&self) -> usize {
        self.state().allocated.get()
    }

    /// How many collections have run.
    pub fn collections(&self) -> u64 {
        self.state().collections.get()
    }

    /// Under stress every allocation asks for a collection, dead cells are overwritten, and write barriers are checked.
    pub fn set_stress(&self, stress: bool) {
        self.state().stress.set(stress);
        self.retire_cursors();
    }

    pub(crate) fn retire_cursors(&self) {
        let is_exact = self.is_limited() || self.state().stress.get();
        self.state().unchecked.set(if is_exact { 0 } else { MIN_BUDGET });
        for cursor in &self.state().cursors {
            let (next, end) = (cursor.next.take(), cursor.end.take());
            if next != end {
                // SAFETY: a run is inside a block.
                unsafe { Block::of(next) }.filled.set(next);
            }
        }
    }

    /// A cell made between marking and sweeping would be freed at once. The cursors are empty
    /// then, so every allocation comes by here.
    pub(crate) fn check_not_collecting(&self) {
        assert!(!self.state().collecting.get(), "the heap cannot be used during a collection");
    }

    /// A flag which, once set, has the heap leak its cells' memory when it is dropped, for the sake
    /// of references that outlive it.
    pub fn keep_memory_flag(&self) -> Arc<AtomicBool> {
        self.state().keeps_memory.clone()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: no handle outlives the heap, and the state was leaked from a box in `new`.
        unsafe {
            self.state().droppable.take().into_iter().for_each(|cell| drop_cell(cell));
            if self.state().keeps_memory.load(Ordering::Relaxed) {
                std::mem::forget(self.state().space.take());
            }
            drop(Box::from_raw(self.0.as_ptr()));
        }
    }
}
