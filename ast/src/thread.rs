//! A guest thread's state.
#![allow(unsafe_code)]

pub(crate) mod exception;
pub(crate) mod fiber;
mod fuel;
pub(crate) mod safepoint;

use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};
use std::hash::BuildHasher;
use std::mem::{MaybeUninit, offset_of};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicUsize, Ordering};

use perigord_heap::{Heap, Trace, Tracer, Value};
use perigord_native::abi::Signature;
use perigord_native::compiled::{Anchor, Link};
use perigord_native::stack;
use rustc_hash::FxBuildHasher;

use self::exception::Exception;
use self::safepoint::{HeapCheck, Interrupter};
use crate::StackTrace;

/// The most arguments or results that a call can have.
pub const MAX_CELLS: usize = 4096;

/// Reads a chain of frames. A thread holds the chain, but does not know what its links stand for.
#[derive(Clone, Copy)]
pub(crate) struct StackWalker {
    /// Keeps alive the code that runs in the frames from this link outwards.
    pub trace: unsafe fn(*const Link, &mut Tracer),
    pub stack_trace: fn(&Thread, usize) -> StackTrace,
}

const WORDS: usize = 16;

/// A word of every thread that trees can reach quickly, such as a side stack's pointer. It starts
/// at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadWord(usize);

impl ThreadWord {
    /// What is left of a metered thread's fuel.
    pub(crate) const FUEL: ThreadWord = ThreadWord(WORDS - 1);

    /// Takes one of the process's 15 words for good, if any is left.
    pub fn reserve() -> Option<ThreadWord> {
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        Some(TAKEN.fetch_add(1, Ordering::Relaxed))
            .filter(|&index| index < WORDS - 1)
            .map(ThreadWord)
    }

    pub(crate) fn offset(self) -> i32 {
        (offset_of!(Shared, words) + 8 * self.0) as i32
    }
}

/// The start of a [`Thread`], which compiled code reads and writes.
#[repr(C)]
pub struct Shared {
    /// The poll word and the chain of frames.
    pub anchor: Anchor,
    /// Whether the pending exception is one that no handler may see.
    pub terminating: Cell<bool>,
    /// Whether the last poll left an exception pending.
    pub poll_threw: Cell<bool>,
    /// While a function that has junctions is called to carry on a frame, the address of that frame's cells.
    pub(crate) resumption: Cell<usize>,
    words: [Cell<u64>; WORDS],
    transfer: UnsafeCell<MaybeUninit<[u64; MAX_CELLS]>>,
}

impl Shared {
    /// The offset of the transfer cells.
    pub const TRANSFER: usize = offset_of!(Shared, transfer);

    /// [`MAX_CELLS`] cells that carry values for a moment, from one frame to another.
    #[inline(always)]
    pub fn transfer(&self) -> *mut u64 {
        self.transfer.get().cast()
    }

    /// Writes a transfer cell.
    #[inline(always)]
    pub fn set_transfer(&self, index: usize, cell: u64) {
        assert!(index < MAX_CELLS);
        // SAFETY: in range, and no reference to the cells ever exists.
        unsafe { self.transfer().add(index).write(cell) };
    }
}

/// The part of a thread that compiled code shares. It has the thread's own address.
#[inline(always)]
pub fn shared(thread: &Thread) -> &Shared {
    &thread.shared
}

trait State: Any + Trace {}

impl<T: Any + Trace> State for T {}

/// A thread of guest code: its heap, its frames and its pending exception. A context has one, and
/// a native thread that enters guest code is given another.
#[repr(C)]
pub struct Thread {
    shared: Shared,
    pub(crate) exception: RefCell<Option<Exception>>,
    /// Thrown values that are crossing native frames.
    in_flight: RefCell<Vec<Weak<Value>>>,
    /// The target of a tail call that is pending, with its signature if it is a native address.
    pub(crate) tail_call: Cell<(usize, Option<&'static Signature>)>,
    walker: StackWalker,
    interrupter: OnceCell<Interrupter>,
    /// The stack pointer below which guest code overflows.
    stack_floor: Cell<usize>,
    stack_allowance: Cell<usize>,
    stack_limit_message: RefCell<Option<String>>,
    heap_check: Cell<Option<HeapCheck>>,
    serves_signals: Cell<bool>,
    is_metered: Cell<bool>,
    /// Whether a call of `enter` is under way.
    is_entered: Cell<bool>,
    /// What is running that must not run guest code.
    guests_barred_by: Cell<Option<&'static str>>,
    /// Only ever grows, so that references into it stay good.
    states: UnsafeCell<Vec<(TypeId, Box<dyn State>)>>,
    /// The last two states that were looked for, by the hash of their type: which types collide differs
    /// from build to build. Null for one that has not been made.
    recent_states: [[Cell<(TypeId, *const ())>; 2]; 64],
    heap: Heap,
    /// After the heap, so that it is dropped later.
    remains: RefCell<Vec<Box<dyn Any>>>,
}

thread_local! {
    static CURRENT: Cell<*const Thread> = const { Cell::new(std::ptr::null()) };
}

/// Makes a thread the current one again.
struct Restore(*const Thread);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl Thread {
    /// A thread with an empty heap.
    ///
    /// # Safety
    /// As for [`Heap::new`].
    pub(crate) unsafe fn new(walker: StackWalker) -> Rc<Thread> {
        let thread = Rc::new(Thread {
            shared: Shared {
                anchor: Anchor::default(),
                terminating: Cell::new(false),
                poll_threw: Cell::new(false),
                resumption: Cell::new(0),
                words: Default::default(),
                transfer: UnsafeCell::new(MaybeUninit::uninit()),
            },
            exception: RefCell::default(),
            in_flight: RefCell::default(),
            tail_call: Cell::default(),
            walker,
            interrupter: OnceCell::new(),
            stack_floor: Cell::new(0),
            stack_allowance: Cell::new(usize::MAX),
            stack_limit_message: RefCell::default(),
            heap_check: Cell::new(None),
            serves_signals: Cell::new(false),
            is_metered: Cell::new(false),
            is_entered: Cell::new(false),
            guests_barred_by: Cell::new(None),
            states: UnsafeCell::default(),
            // No state has this type, which cannot be traced.
            recent_states: std::array::from_fn(|_| {
                [(); 2].map(|()| Cell::new((TypeId::of::<Shared>(), std::ptr::null())))
            }),
            // SAFETY: the caller's promise.
            heap: unsafe { Heap::new() },
            remains: RefCell::default(),
        });
        // SAFETY: the word lives as long as the heap, and never moves.
        unsafe { thread.heap.set_poll_word(&thread.shared.anchor.stack_limit) };
        thread
    }

    /// Marks a thread that runs signal handlers. They may have interrupted `malloc`, so nothing
    /// is compiled on their account.
    pub fn dedicate_to_signals(&self) {
        self.serves_signals.set(true);
    }

    /// Says whether nothing is to be compiled on its account for now, and gives the former answer.
    #[doc(hidden)]
    pub fn hold_compilation(&self, is_held: bool) -> bool {
        self.serves_signals.replace(is_held)
    }

    /// Whether it has been [dedicated to signals](Self::dedicate_to_signals).
    pub fn serves_signals(&self) -> bool {
        self.serves_signals.get()
    }

    /// Keeps something until the thread's objects, functions and states are all gone.
    pub fn drop_last(&self, remains: impl Any) {
        self.remains.borrow_mut().push(Box::new(remains));
    }

    /// Its heap.
    #[inline(always)]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// The innermost guest frames, at most `depth` of them.
    pub fn stack_trace(&self, depth: usize) -> StackTrace {
        (self.walker.stack_trace)(self, depth)
    }

    /// One of its words.
    #[inline(always)]
    pub fn word(&self, word: ThreadWord) -> &Cell<u64> {
        &self.shared.words[word.0 % WORDS]
    }

    /// The thread's one `T`, made on first use. The collector traces it.
    #[inline]
    pub fn state<T: Default + Trace + 'static>(&self) -> &T {
        self.state_with(T::default)
    }

    /// The thread's one `T`, made by `make` on first use.
    #[inline]
    pub fn state_with<T: Trace + 'static>(&self, make: impl FnOnce() -> T) -> &T {
        self.existing_state().unwrap_or_else(|| self.add_state(make))
    }

    #[cold]
    fn add_state<T: Trace + 'static>(&self, make: impl FnOnce() -> T) -> &T {
        let state = Box::new(make());
        // SAFETY: nothing is borrowing the list itself, and the boxes do not move.
        unsafe { (*self.states.get()).push((TypeId::of::<T>(), state)) };
        self.recent_states::<T>()
            .iter()
            .for_each(|it| it.set((TypeId::of::<Shared>(), std::ptr::null())));
        self.existing_state().expect("the state was just added")
    }

    /// The thread's one `T`, if it has been made.
    #[inline(always)]
    pub fn existing_state<T: Trace + 'static>(&self) -> Option<&T> {
        let (id, recent) = (TypeId::of::<T>(), self.recent_states::<T>());
        let state =
            if recent[0].get().0 == id { recent[0].get().1 } else { self.find_state(id, recent) };
        // SAFETY: each box holds what its key says, and lives as long as the thread.
        unsafe { state.cast::<T>().as_ref() }
    }

    #[inline(always)]
    fn recent_states<T: 'static>(&self) -> &[Cell<(TypeId, *const ())>; 2] {
        &self.recent_states
            [FxBuildHasher.hash_one(TypeId::of::<T>()) as usize % self.recent_states.len()]
    }

    #[cold]
    #[inline(never)]
    fn find_state(
        &self,
        id: TypeId,
        [last, earlier]: &[Cell<(TypeId, *const ())>; 2],
    ) -> *const () {
        if earlier.get().0 == id {
            return earlier.get().1;
        }
        // SAFETY: the list does not change during the search.
        let found = unsafe { &*self.states.get() }.iter().find(|it| it.0 == id);
        let state = found.map_or(std::ptr::null(), |it| (&raw const *it.1).cast());
        earlier.set(last.replace((id, state)));
        state
    }

    /// Runs `body` with the guest thread that this native thread has entered last, if any.
    ///
    /// # Safety
    /// `body` keeps the rules that the thread's maker has promised.
    #[inline]
    pub unsafe fn with_current<R>(body: impl FnOnce(Option<&Thread>) -> R) -> R {
        // SAFETY: `enter` borrows the thread for as long as it is current.
        body(unsafe { CURRENT.get().as_ref() })
    }

    /// The address of the word in which this native thread keeps its current thread.
    pub(crate) fn current_cell() -> usize {
        CURRENT.with(|cell| cell.as_ptr().addr())
    }

    /// Makes this the current thread while `body` runs. Calls do so themselves.
    #[inline(always)]
    pub fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Leave<'a>(&'a Thread, *const Thread, usize, bool);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                CURRENT.set(self.1);
                match self.2 {
                    // The poll word can stay, since a poll that comes of it finds nothing to do.
                    0 => self.0.stack_floor.set(0),
                    floor => self.0.set_stack_floor(floor),
                }
                self.0.is_entered.set(self.3);
            }
        }
        let outer = CURRENT.get();
        let _leave = (outer != self).then(|| {
            let floor = self.stack_floor.get();
            CURRENT.set(self);
            self.find_stack_floor();
            Leave(self, outer, floor, self.is_entered.replace(true))
        });
        body()
    }

    /// Runs `body` on a fresh stack of this many bytes, which guest code may then use too.
    pub fn with_fresh_stack<R>(bytes: usize, body: impl FnOnce() -> R) -> R {
        // The collector needs to know where the stack that is left ends.
        stack::bounds();
        // With no thread current, the next one to be entered finds its floor anew.
        let outer = Restore(CURRENT.replace(std::ptr::null()));
        // SAFETY: `enter` borrows the thread for as long as it is current.
        let thread = unsafe { outer.0.as_ref() };
        stack::with_stack(bytes, || match thread {
            Some(thread) => thread.enter(body),
            None => body(),
        })
    }

    /// Runs `body`, which switches to another stack for a while, with no thread current.
    #[doc(hidden)]
    pub fn setting_aside_current<R>(body: impl FnOnce() -> R) -> R {
        let _own = Restore(CURRENT.replace(std::ptr::null()));
        perigord_heap::checkpoint::setting_aside(body)
    }

    /// Runs `body` under an escape. If that is taken, the guest frames that it skips are forgotten.
    pub fn with_escape<R>(&self, escape: &stack::Escape, body: impl FnOnce() -> R) -> Option<R> {
        let innermost = self.shared.anchor.top.get();
        let result = escape.run(body);
        self.shared.anchor.top.set(innermost);
        result
    }

    /// Runs `body` with no collections, and with [`check_guests_may_run`](Self::check_guests_may_run)
    /// failing. This is for code that is not trusted, in a place where guests must not run.
    #[inline]
    pub fn barring_guests<R>(&self, name: &'static str, body: impl FnOnce() -> R) -> R {
        struct Lift<'a>(&'a Cell<Option<&'static str>>, Option<&'static str>);
        impl Drop for Lift<'_> {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _lift = Lift(&self.guests_barred_by, self.guests_barred_by.replace(Some(name)));
        body()
    }

    /// Says why guests cannot run now, if they are [barred](Self::barring_guests).
    #[inline]
    pub fn check_guests_may_run(&self) -> Result<(), String> {
        self.guests_barred_by
            .get()
            .map_or(Ok(()), |name| Err([name, " cannot run guest code"].concat()))
    }

    /// Collects garbage now. Values that Rust code needs must be on the stack, rooted or traced.
    pub fn collect_garbage(&self) {
        self.collect(true, false);
    }

    /// As [`collect_garbage`](Self::collect_garbage), but unless the thread has been
    /// [entered](Self::enter) the stack keeps nothing: it is the host's, which roots its values.
    #[doc(hidden)]
    pub fn collect_garbage_for_host(&self) {
        self.collect(self.is_entered.get(), false);
    }

    /// Comes before a cell takes over this many bytes. If young cells own as many, and that costs
    /// little, it collects those, so that their memory is used again while it is in the cache.
    #[doc(hidden)]
    pub fn recycle(&self, bytes: usize) {
        if self.heap.hurry(bytes) {
            self.collect(self.is_entered.get(), true);
        }
    }

    fn collect(&self, scans_stacks: bool, may_be_minor: bool) {
        if self.guests_barred_by.get().is_some() {
            return;
        }
        stack::with_used_ranges(&mut |stacks| {
            let stacks = if scans_stacks { stacks } else { &[] };
            let roots = |tracer: &mut Tracer| {
                // SAFETY: these are the used parts of this thread's stacks.
                stacks.iter().for_each(|it| unsafe { tracer.conservative(it.start, it.end) });
                self.trace_roots(tracer);
            };
            // SAFETY: those are all the roots that the heap does not know itself.
            self.barring_guests("a destructor", || unsafe {
                if may_be_minor {
                    self.heap.collect_as_due(roots)
                } else {
                    self.heap.collect(roots)
                }
            });
        });
    }

    fn trace_roots(&self, tracer: &mut Tracer) {
        // SAFETY: the anchor leads to the running frames.
        unsafe { (self.walker.trace)(self.shared.anchor.top.get(), tracer) };
        if let Some(Exception::Value(value)) = &*self.exception.borrow() {
            tracer.value(*value);
        }
        self.in_flight
            .borrow_mut()
            .retain(|value| value.upgrade().map(|it| tracer.value(*it)).is_some());
        // SAFETY: tracing has no thread through which to add a state.
        unsafe { &*self.states.get() }.iter().for_each(|(_, state)| state.trace(tracer));
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if let Some(interrupter) = self.interrupter.get() {
            interrupter.disconnect();
        }
    }
}
