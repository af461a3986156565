//! Marking: how cells report what they point to.

use crate::block;
use crate::space::Space;
use crate::{Class, Gc, Value};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{HashMap, VecDeque};

/// Reports the cells that a value keeps alive. A pointer that is left out will dangle.
pub trait Trace {
    /// Passes every [`Value`] and [`Gc`] held to `tracer`.
    fn trace(&self, tracer: &mut Tracer);
}

/// Implements [`Trace`] for a type by tracing the listed fields.
#[macro_export]
macro_rules! trace_fields {
    ($type:ty, [$($field:tt),* $(,)?]) => {
        impl $crate::Trace for $type {
            fn trace(&self, _tracer: &mut $crate::Tracer) {
                $($crate::Trace::trace(&self.$field, _tracer);)*
            }
        }
    };
}

/// Something with pointers that do not by themselves keep their targets alive.
pub trait Weak {
    /// Marks what has become reachable now that more is known to be live.
    fn revisit(&self, _tracer: &mut Tracer) {}

    /// Forgets dead targets, once marking is complete.
    fn forget_dead(&self, tracer: &Tracer);
}

/// The state of one marking pass.
pub struct Tracer {
    space: *const Space,
    pending: Vec<usize>,
    weak: Vec<*const dyn Weak>,
    /// The values of weak tables, by the unmarked keys that they wait for. Only chains need it.
    waiting: Option<rustc_hash::FxHashMap<usize, Vec<Value>>>,
    pub(crate) external: usize,
    /// The part of `external` that is code.
    pub(crate) code: usize,
    pub(crate) after_sweep: Vec<Box<dyn FnOnce()>>,
    /// The cells that it has marked whose types have no write barriers.
    pub(crate) rescanned: Vec<usize>,
    /// How many values it has been given.
    pub(crate) visits: usize,
    pub(crate) is_minor: bool,
}

impl Tracer {
    pub(crate) fn new(space: &Space) -> Tracer {
        Tracer {
            space,
            pending: Vec::with_capacity(256),
            weak: Vec::new(),
            waiting: None,
            external: 0,
            code: 0,
            after_sweep: Vec::new(),
            rescanned: Vec::new(),
            visits: 0,
            is_minor: false,
        }
    }

    /// Traces a cell that is marked already.
    ///
    /// # Safety
    /// `cell` must be allocated.
    #[inline]
    pub(crate) unsafe fn contents(&mut self, cell: usize) {
        // SAFETY: a cell is traced by its own class.
        unsafe { (Class::of_cell(cell).trace)(cell, self) }
    }

    /// Whether all that earlier collections have marked stays marked, and so need not be reported again.
    pub fn keeps_marks(&self) -> bool {
        self.is_minor
    }

    /// How many cells are marked but not yet traced.
    pub(crate) fn backlog(&self) -> usize {
        self.pending.len()
    }

    /// Counts `bytes` that the cell being traced owns outside the heap as live.
    pub fn external(&mut self, bytes: usize) {
        self.external += bytes;
    }

    /// As [`external`](Self::external), for code and sources. Those take little time to mark, so they
    /// do little to put off the next collection.
    pub fn external_code(&mut self, bytes: usize) {
        self.code += bytes;
        self.external(bytes);
    }

    /// Keeps `value` alive. All-zero bits, as in a frame cell that was never written, are ignored.
    #[inline]
    pub fn value(&mut self, value: Value) {
        self.visits += 1;
        if value.is_cell() && value.to_bits() != 0 {
            self.cell(value.to_bits() as usize);
        }
    }

    #[inline]
    pub(crate) fn cell(&mut self, cell: usize) {
        // SAFETY: by the rooting rule, whatever is traced is a live cell.
        if unsafe { block::mark(cell) } {
            self.pending.push(cell);
        }
    }

    /// Keeps alive the cell that `word` points at or into, if there is one.
    pub fn word(&mut self, word: usize) {
        // SAFETY: the space outlives the collection, which is the only holder of a tracer.
        let space = unsafe { &*self.space };
        if let Some(cell) = space.find(word) {
            self.cell(cell);
        }
        // An optimised loop over a buffer may keep nothing but a pointer to its end.
        if let Some(cell) = space.find(word.wrapping_sub(1)) {
            // SAFETY: `find` returns only allocated cells.
            if crate::buffer::is_buffer(unsafe { Class::of_cell(cell) }) {
                self.cell(cell);
            }
        }
    }

    /// Keeps a cell's header, if that is a shape. Unlike [`Tracer::word`], it leaves alone a buffer that ends there.
    pub fn header(&mut self, header: usize) {
        // SAFETY: as in `word`.
        if let Some(shape) = unsafe { &*self.space }.find(header) {
            self.cell(shape);
        }
    }

    /// Calls [`Tracer::word`] on each aligned word from `start` up to `end`.
    ///
    /// # Safety
    /// The range must be readable.
    pub unsafe fn conservative(&mut self, start: usize, end: usize) {
        for address in (start.next_multiple_of(8)..end & !7).step_by(8) {
            // SAFETY: the caller vouches for the range; a volatile read accepts any contents.
            self.word(unsafe { (address as *const usize).read_volatile() });
        }
    }

    /// Has what is being traced called back after the strong marking. It must stay where it is
    /// until then, as a cell or a root does.
    pub fn weak(&mut self, holder: &(dyn Weak + 'static)) {
        // The list can be larger than the cells on it, and it moves as it grows.
        self.external += 2 * size_of::<*const dyn Weak>();
        self.weak.push(holder);
    }

    /// Runs `work` as soon as the collection is over, and the heap is whole again.
    pub fn after_sweep(&mut self, work: impl FnOnce() + 'static) {
        self.after_sweep.push(Box::new(work));
    }

    /// Whether a value that was live at the last collection has been marked so far.
    pub fn is_live(&self, value: Value) -> bool {
        // SAFETY: weak targets were live at the last collection, and nothing is freed until this one ends.
        !value.is_cell() || unsafe { block::is_marked(value.to_bits() as usize) }
    }

    /// Keeps `value` alive if `key` turns out to be.
    pub(crate) fn value_while_live(&mut self, key: Value, value: Value) {
        if self.is_live(key) {
            self.value(value);
        } else if let Some(waiting) = self.waiting.as_mut().filter(|_| value.is_cell()) {
            waiting.entry(key.to_bits() as usize).or_default().push(value);
        }
    }

    /// Marks everything reachable from what was reported so far, then clears weak pointers.
    pub(crate) fn finish(&mut self) {
        let (mut rounds, mut revisited) = (0, 0);
        // An old weak table may have a new entry, whether or not anything else is young.
        while !self.pending.is_empty() || rounds == 0 {
            // In a chain each round may find only one more key, so from here keys wake their values.
            rounds += 1;
            if rounds == 4 {
                self.waiting = Some(Default::default());
            }
            let mut fetching = VecDeque::with_capacity(PREFETCHED);
            loop {
                while let Some(cell) = self.pending.pop_if(|_| fetching.len() < PREFETCHED) {
                    prefetch(cell);
                    fetching.push_back(cell);
                }
                let Some(cell) = fetching.pop_front() else { break };
                if let Some(values) = self.waiting.as_mut().and_then(|all| all.remove(&cell)) {
                    values.into_iter().for_each(|value| self.value(value));
                }
                // SAFETY: only live cells are pending.
                unsafe {
                    if Class::of_cell(cell).is_rescanned {
                        self.rescanned.push(cell);
                    }
                    self.contents(cell);
                }
            }
            let unvisited = revisited..self.weak.len();
            if self.waiting.is_some() {
                revisited = unvisited.end;
            }
            for index in unvisited {
                let weak = self.weak[index];
                // SAFETY: it points into a marked cell.
                unsafe { (*weak).revisit(self) };
            }
        }
        for &weak in &self.weak {
            // SAFETY: as above.
            unsafe { (*weak).forget_dead(self) };
        }
    }
}

/// Marking waits for memory, so it asks for this many cells ahead.
const PREFETCHED: usize = 8;

#[inline(always)]
fn prefetch(cell: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accepts any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(cell as *const i8, std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) cell, options(nostack, readonly, preserves_flags));
    }
}

macro_rules! implementations {
    ($([$($generics:tt)*] $type:ty: |$this:ident, $tracer:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Trace for $type {
            #[inline]
            fn trace(&self, $tracer: &mut Tracer) {
                let $this = self;
                $body
            }
        }
    )*};
}

implementations! {
    [] Value: |value, t| t.value(*value);
    [T] Gc<T>: |cell, t| t.cell(cell.address());
    [T: Trace] Option<T>: |option, t| option.iter().for_each(|item| item.trace(t));
    [T: Trace] [T]: |items, t| items.iter().for_each(|item| item.trace(t));
    [T: Trace, const N: usize] [T; N]: |items, t| items[..].trace(t);
    [T: Trace] Vec<T>: |items, t| { t.external(items.capacity() * size_of::<T>()); items[..].trace(t) };
    [T: Trace] VecDeque<T>: |items, t| { t.external(items.capacity() * size_of::<T>()); items.iter().for_each(|item| item.trace(t)) };
    [T: Trace + ?Sized] Box<T>: |boxed, t| (**boxed).trace(t);
    [T: Trace + Copy] Cell<T>: |cell, t| cell.get().trace(t);
    [T: Trace] OnceCell<T>: |cell, t| cell.get().into_iter().for_each(|item| item.trace(t));
    [T: Trace] RefCell<T>: |cell, t| cell.borrow().trace(t);
    [A: Trace, B: Trace] (A, B): |pair, t| { pair.0.trace(t); pair.1.trace(t) };
    [K: Trace, V: Trace, S] HashMap<K, V, S>: |map, t| { t.external(map.capacity() * size_of::<(K, V)>()); map.iter().for_each(|(k, v)| { k.trace(t); v.trace(t) }) };
}

macro_rules! leaves {
    ($($type:ty),*) => {$(trace_fields!($type, []);)*};
}

leaves!((), bool, u8, u16, u32, u64, usize, i32, i64, f64, str, String, std::path::PathBuf);
