//! Collections: which kind is due, and their steps.

use crate::block;
use crate::checkpoint::without_checkpoints;
use crate::heap::MIN_BUDGET;
use crate::space::Space;
use crate::{Buffer, Class, Gc, Heap, Trace, Tracer, Value, layout};
use std::cell::{Cell, RefCell};

/// Marking a heap with less than this takes little longer than a minor collection.
const LEAST_OLD: usize = 1 << 20;
/// The bytes to allocate for each value that a minor collection must look at in old cells.
const BYTES_PER_VISIT: usize = 128;
/// The bytes to allocate for each that the last minor collection kept, so that more have time to die; and the most.
const BYTES_PER_SURVIVOR: usize = 8;
const LARGEST_FOR_SURVIVORS: usize = 24 << 20;
/// Old garbage goes, at the latest, when this many times the live bytes have been allocated.
const LONGEST_WAIT: usize = 128;
/// Allocators return blocks of about this size to the system, if several are freed at once.
const LEAST_RECYCLED: usize = 256 << 10;
/// Under stress, one collection in this many is major.
const STRESS_PERIOD: u64 = 8;

/// What minor collections need to know of old cells.
#[derive(Default)]
pub(crate) struct Generations {
    /// The old cells whose types have no write barriers.
    rescanned: RefCell<Vec<usize>>,
    /// Buffers that change with no barrier.
    exposed: RefCell<Vec<usize>>,
    /// Young cells that the next minor collection keeps.
    promoted: RefCell<Vec<usize>>,
    /// How many of the cells that have a `Drop` are old.
    old_droppable: Cell<usize>,
    /// How many values the last minor collection looked at in old cells.
    visits: Cell<usize>,
    /// How many bytes it kept.
    survivors: Cell<usize>,
    /// How many roots the last collection had.
    roots: Cell<usize>,
    /// The live bytes, and the bytes of allocation to come, at which a major collection is due.
    most_live: Cell<usize>,
    patience: Cell<usize>,
    is_forgone: Cell<bool>,
    /// The next collection is for the sake of young cells' external memory.
    is_hurried: Cell<bool>,
}

impl Generations {
    pub fn expose(&self, buffer: usize) {
        self.exposed.borrow_mut().push(buffer);
    }

    pub fn promote(&self, cell: usize) {
        self.promoted.borrow_mut().push(cell);
    }

    pub fn request_major(&self) {
        self.patience.set(0);
    }

    /// Marks the young cells that old ones point to.
    fn trace(&self, space: &Space, tracer: &mut Tracer) {
        // Found first, so that no cell which this marks is taken for old.
        let mut dirty = Vec::new();
        let searched = space.take_dirty(|cell, memory| dirty.push((cell, memory)));
        dirty.dedup_by(|next, kept| next.0 == kept.0 && !block::is_large(next.0));
        // SAFETY: these are marked cells, and a large one that has cards is a buffer of values.
        unsafe {
            for (cell, memory) in dirty {
                if block::is_large(cell) {
                    let buffer = Gc::<Buffer>::from_address(cell);
                    let [start, end] = [memory.start, memory.end].map(|address| {
                        (address.saturating_sub(cell + layout::BUFFER_ITEMS) / 8).min(buffer.len())
                    });
                    buffer[start..end].trace(tracer);
                } else if !Class::of_cell(cell).is_rescanned {
                    tracer.contents(cell);
                }
            }
            let (rescanned, exposed) = (self.rescanned.borrow(), self.exposed.borrow());
            rescanned.iter().for_each(|&cell| tracer.contents(cell));
            let exposed = exposed.iter().filter(|&&cell| block::is_marked(cell));
            Vec::from_iter(exposed).into_iter().for_each(|&cell| tracer.contents(cell));
            self.visits.set(tracer.visits + 4 * (rescanned.len() + searched));
        }
        self.promoted.borrow().iter().for_each(|&cell| tracer.cell(cell));
    }
}

impl Heap {
    /// Makes every collection major, for a root that must see all live cells traced in each.
    pub fn forgo_minor_collections(&self) {
        self.state().generations.is_forgone.set(true);
    }

    /// How much may be allocated before a minor collection, unless the next is to be major.
    pub(crate) fn nursery(&self) -> Option<usize> {
        let generations = &self.state().generations;
        let wanted = generations.visits.get().saturating_mul(BYTES_PER_VISIT);
        let most =
            self.limit().map_or(LARGEST_FOR_SURVIVORS, |it| LARGEST_FOR_SURVIVORS.min(it / 8));
        let patient = most.min(generations.survivors.get() * BYTES_PER_SURVIVOR);
        let bytes = wanted.min(self.marking_work() / 2).max(MIN_BUDGET).max(patient);
        // A limit is on what is live, which only a major collection knows.
        let is_far_from_limit = self.limit().is_none_or(|it| self.footprint() + bytes < it / 2);
        let is_large = self.state().live.get() >= LEAST_OLD || generations.is_hurried.get();
        let pays = is_large && generations.patience.get() > 0;
        (pays && is_far_from_limit && !generations.is_forgone.get()).then_some(bytes)
    }

    /// Whether a collection now would cheaply free external memory for `bytes` more. If so, it is to be minor.
    pub fn hurry(&self, bytes: usize) -> bool {
        let (state, generations) = (self.state(), &self.state().generations);
        let external = state.new_external.get();
        let visits = generations.visits.get() + generations.roots.get() / 4;
        let work = state.allocated.get().saturating_sub(external) * BYTES_PER_SURVIVOR
            + visits * BYTES_PER_VISIT;
        let pays = bytes.min(external) >= work.max(LEAST_RECYCLED)
            && !self.is_limited()
            && !generations.is_forgone.get();
        generations.is_hurried.set(pays);
        pays
    }

    /// Frees every cell that neither `roots` nor a [`Root`](crate::Root) reaches.
    ///
    /// # Safety
    /// `roots` must report every other value that will be used again, those on stacks included.
    pub unsafe fn collect(&self, roots: impl FnOnce(&mut Tracer)) {
        self.run_collection(false, roots);
    }

    /// As [`collect`](Self::collect), but it frees only young cells unless a major collection is due.
    ///
    /// # Safety
    /// As for `collect`.
    pub unsafe fn collect_as_due(&self, roots: impl FnOnce(&mut Tracer)) {
        let (state, generations) = (self.state(), &self.state().generations);
        let is_minor = match state.stress.get() {
            true => {
                !state.collections.get().is_multiple_of(STRESS_PERIOD)
                    && !generations.is_forgone.get()
                    && !self.is_limited()
            }
            false => self.nursery().is_some() && self.live_bytes() <= generations.most_live.get(),
        };
        generations.is_hurried.set(false);
        self.run_collection(is_minor, roots);
    }

    fn run_collection(&self, is_minor: bool, roots: impl FnOnce(&mut Tracer)) {
        let (state, generations) = (self.state(), &self.state().generations);
        self.check_not_collecting();
        state.collecting.set(true);
        self.retire_cursors();
        if !is_minor {
            state.space.borrow_mut().clear_marks();
            generations.rescanned.take();
            generations.old_droppable.set(0);
        }
        state.space.borrow_mut().begin_collection();
        let afterwards = {
            let space = state.space.borrow();
            let mut tracer = Tracer::new(&space);
            tracer.is_minor = is_minor;
            if is_minor {
                let old = state.stress.get().then(|| Vec::from_iter(space.old_cells()));
                generations.trace(&space, &mut tracer);
                old.into_iter().for_each(|old| check_barriers(&space, &old));
            }
            let before = tracer.visits;
            roots(&mut tracer);
            state.roots.trace(&mut tracer);
            generations.roots.set(tracer.visits - before);
            self.mark(is_minor, &mut tracer);
            tracer.after_sweep
        };
        without_checkpoints(|| {
            self.sweep(is_minor);
            state.collecting.set(false);
            afterwards.into_iter().for_each(|work| work());
        });
    }

    fn mark(&self, is_minor: bool, tracer: &mut Tracer) {
        let (state, generations) = (self.state(), &self.state().generations);
        state.interned.trace(tracer);
        tracer.finish();
        state.interned.forget_dead(is_minor, |string| tracer.is_live(Value::from(string)));
        generations.promoted.take();
        // SAFETY: nothing is freed yet.
        generations.exposed.borrow_mut().retain(|&cell| unsafe { block::is_marked(cell) });
        generations.rescanned.borrow_mut().append(&mut tracer.rescanned);
        tracer.external(state.droppable.borrow().capacity() * size_of::<usize>());
        let new = state.new_external.take();
        if is_minor {
            // Old cells that were traced again have reported all that they hold, not just their growth.
            let grown = new.min(tracer.external);
            state.retained_external.update(|bytes| bytes + grown);
            state.retained_code.update(|bytes| bytes + grown.min(tracer.code));
        } else {
            state.retained_external.set(tracer.external);
            state.retained_code.set(tracer.code);
        }
    }

    fn sweep(&self, is_minor: bool) {
        let (state, generations) = (self.state(), &self.state().generations);
        let mut droppable = state.droppable.borrow_mut();
        let young = generations.old_droppable.get()..;
        // SAFETY: nothing is freed yet, and a dead cell leaves the list as it is dropped.
        unsafe {
            let dead = droppable.extract_if(young, |cell| !block::is_marked(*cell));
            dead.for_each(|cell| drop_cell(cell));
        }
        generations.old_droppable.set(droppable.len());
        let promoted = state.space.borrow_mut().end_collection(is_minor, state.stress.get());
        state.taken.set(state.space.borrow().bytes());
        let allocated = state.allocated.take();
        if is_minor {
            state.live.update(|live| live + promoted);
            generations.survivors.set(promoted);
            generations.patience.update(|bytes| bytes.saturating_sub(allocated));
        } else {
            state.live.set(promoted);
            let work = self.marking_work();
            generations
                .most_live
                .set(self.live_bytes() + (work / 4 * 3).max(self.live_bytes() / 2).max(MIN_BUDGET));
            generations.patience.set(work.saturating_mul(LONGEST_WAIT));
            self.shrink(self.budget());
        }
        state.collections.set(state.collections.get() + 1);
    }
}

/// Aborts if an old cell points to a young one that its cards have not led to.
fn check_barriers(space: &Space, old: &[usize]) {
    let mut tracer = Tracer::new(space);
    for &cell in old {
        // SAFETY: the cell is marked.
        let class = unsafe { (tracer.contents(cell), Class::of_cell(cell)).1 };
        if tracer.backlog() > 0 {
            eprintln!("perigord: a cell of the type {class:?} was changed with no write barrier");
            std::process::abort();
        }
    }
}

/// A panic aborts, since it would leave the heap half swept.
///
/// # Safety
/// `cell` must be allocated, and never used again.
pub(crate) unsafe extern "C" fn drop_cell(cell: usize) {
    // SAFETY: the cell is dropped by its own class.
    unsafe {
        if let Some(drop) = Class::of_cell(cell).drop {
            drop(cell);
        }
    }
}
