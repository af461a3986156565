//! The handles of one context: which are roots, and which have outlived their objects.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use perigord_engine as raw;

use super::Heap;
use super::trace::{Pass, Placer, Tracer};

/// A counted reference to a cell.
#[doc(hidden)]
pub struct Handle {
    pub(super) cell: raw::Value,
    pub(super) table: Rc<Handles>,
    pub(super) state: Cell<State>,
    /// How many of its owners the present collection has found inside objects.
    pub(super) inside: Cell<usize>,
    /// Set once Rust may have borrowed the object through this handle.
    pub(super) lent: Cell<Option<&'static Kind>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Alive,
    /// Its context is being collected, and nothing has reached it yet.
    Unreached,
    Dead,
}

/// A heap type, erased. Each function takes a cell of that type whose object has not been taken.
pub struct Kind {
    pub(super) trace: unsafe fn(raw::Value, &mut Tracer),
    pub(super) take: unsafe fn(raw::Value, &Placer) -> Box<dyn Any>,
}

/// A context's handles, and those of its objects that need dropping.
pub struct Handles {
    /// Null once the context has ended.
    thread: Cell<*const raw::Thread>,
    all: RefCell<Vec<Rc<Handle>>>,
    objects: RefCell<Vec<(raw::Value, &'static Kind)>>,
    /// Objects that have been moved out of dead cells.
    dying: RefCell<Vec<Box<dyn Any>>>,
    /// What the slots of live objects and of dead ones hold in place of a handle of their own.
    placers: RefCell<Option<Rc<[Placer; 2]>>>,
    states: RefCell<Vec<Box<dyn Any>>>,
}

/// The thread's state that ties the handles to the collector and to the context's life.
struct Owner {
    handles: Rc<Handles>,
    keeps_memory: Arc<AtomicBool>,
}

impl Handle {
    /// Its cell, which is live.
    ///
    /// # Panics
    /// If the object is gone.
    #[inline]
    pub(super) fn cell(&self) -> raw::Value {
        assert!(self.is_alive(), "a value was used by a destructor, or after its context ended");
        self.cell
    }

    #[inline]
    pub(super) fn is_alive(&self) -> bool {
        self.state.get() != State::Dead
    }

    /// Whether anything but objects and the table holds it.
    fn is_root(self: &Rc<Self>) -> bool {
        Rc::strong_count(self) - 1 > self.inside.get()
    }
}

impl Handles {
    #[inline]
    pub(crate) fn of(thread: &raw::Thread) -> &Rc<Handles> {
        &thread.state_with(|| Owner::new(thread)).handles
    }

    /// Gives `work` the context's heap. It must not run the language's code.
    ///
    /// # Panics
    /// If the context has ended.
    pub(crate) fn with_heap<R>(&self, work: impl FnOnce(&Heap) -> R) -> R {
        // SAFETY: the pointer is cleared as the thread goes, which `work` cannot bring about.
        work(Heap::of(unsafe { self.thread.get().as_ref() }.expect("the context has ended")))
    }

    /// A new handle on a live cell of this context.
    pub(super) fn add(self: &Rc<Self>, cell: raw::Value) -> Rc<Handle> {
        let (handle, mut all) = (self.handle(cell, State::Alive), self.all.borrow_mut());
        // Handles can come and go without a collection.
        if all.len() == all.capacity() {
            all.retain(|handle| Rc::strong_count(handle) > 1);
            let kept = all.len();
            all.reserve(kept.max(64));
        }
        all.push(handle.clone());
        handle
    }

    fn handle(self: &Rc<Self>, cell: raw::Value, state: State) -> Rc<Handle> {
        let (table, state) = (self.clone(), Cell::new(state));
        Rc::new(Handle { cell, table, state, inside: Cell::new(0), lent: Cell::new(None) })
    }

    /// Takes charge of a new object, and gives what its slots are to hold.
    pub(super) fn adopt(&self, cell: raw::Value, kind: &'static Kind) -> Placer {
        self.objects.borrow_mut().push((cell, kind));
        self.placers()[0].clone()
    }

    fn placers(&self) -> Rc<[Placer; 2]> {
        self.placers.borrow().clone().expect("the context has ended")
    }

    /// The context's one `T`, for as long as its thread is borrowed.
    pub(crate) fn state<T: 'static>(thread: &raw::Thread) -> Option<&T> {
        let states = Handles::of(thread).states.borrow();
        let state: *const T = states.iter().find_map(|state| state.downcast_ref())?;
        // SAFETY: a state stays in its box until the thread is dropped.
        Some(unsafe { &*state })
    }

    pub(crate) fn add_state(&self, state: Box<dyn Any>) {
        self.states.borrow_mut().push(state);
    }

    /// Leaves every handle unreached, and gives those that are roots.
    fn find_roots(&self) -> Vec<Rc<Handle>> {
        let mut all = self.all.borrow_mut();
        all.retain(|handle| Rc::strong_count(handle) > 1 && handle.is_alive());
        for handle in &*all {
            handle.state.set(State::Unreached);
            handle.inside.set(0);
        }
        for &(cell, kind) in &*self.objects.borrow() {
            // SAFETY: an object leaves the list as it is taken.
            unsafe { (kind.trace)(cell, &mut Tracer(Pass::Count)) };
        }
        all.iter().filter(|handle| handle.is_root()).cloned().collect()
    }

    /// Kills the handles that were not reached, and takes the dead objects from their cells.
    fn bury(&self, is_live: impl Fn(raw::Value) -> bool) {
        let unreached = |handle: &&Rc<Handle>| handle.state.get() == State::Unreached;
        self.all.borrow().iter().filter(unreached).for_each(|it| it.state.set(State::Dead));
        let (placers, mut dying) = (self.placers(), self.dying.borrow_mut());
        for (cell, kind) in self.objects.borrow_mut().extract_if(.., |it| !is_live(it.0)) {
            // SAFETY: it has just left the list, and every handle on it is dead.
            dying.push(unsafe { (kind.take)(cell, &placers[1]) });
        }
    }

    /// For a context that is ending: drops the objects that Rust cannot be borrowing. Says whether
    /// there were any.
    fn drop_unborrowed(&self) -> bool {
        let (mut reached, mut pending) = (HashSet::new(), self.find_roots());
        while let Some(handle) = pending.pop() {
            let Some(kind) = handle.lent.get() else { continue };
            handle.state.set(State::Alive);
            if reached.insert(handle.cell) {
                // SAFETY: a handle that is not dead has its object.
                unsafe { (kind.trace)(handle.cell, &mut Tracer(Pass::Follow(&mut pending))) };
            }
        }
        self.bury(|cell| reached.contains(&cell));
        let dying = self.dying.take();
        !dying.is_empty()
    }
}

impl Owner {
    fn new(thread: &raw::Thread) -> Owner {
        // A handle that no collection reaches is dead, so each must reach all that are not.
        thread.heap().forgo_minor_collections();
        let handles = Rc::new(Handles {
            thread: Cell::new(thread),
            all: RefCell::default(),
            objects: RefCell::default(),
            dying: RefCell::default(),
            placers: RefCell::default(),
            states: RefCell::default(),
        });
        let placer = |state| Placer(handles.handle(raw::Value::EMPTY, state));
        handles.placers.replace(Some(Rc::new([State::Alive, State::Dead].map(placer))));
        Owner { handles, keeps_memory: thread.heap().keep_memory_flag() }
    }
}

impl raw::Trace for Owner {
    fn trace(&self, tracer: &mut raw::Tracer) {
        for root in self.handles.find_roots() {
            root.state.set(State::Alive);
            tracer.value(root.cell);
        }
        tracer.weak(self);
        let handles = self.handles.clone();
        tracer.after_sweep(move || crate::effects::destroying(handles.dying.take()));
    }
}

impl raw::Weak for Owner {
    fn forget_dead(&self, tracer: &raw::Tracer) {
        self.handles.bury(|cell| tracer.is_live(cell));
    }
}

/// This runs just before the heap is freed.
impl Drop for Owner {
    fn drop(&mut self) {
        /// Each pass frees what only the untraced fields of the pass before were holding.
        const PASSES: usize = 8;
        struct End<'a>(&'a Owner);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                let Owner { handles, keeps_memory } = self.0;
                for handle in handles.all.take() {
                    if handle.is_alive()
                        && handle.lent.get().is_some()
                        && Rc::strong_count(&handle) > 1
                    {
                        keeps_memory.store(true, Ordering::Relaxed);
                    }
                    handle.state.set(State::Dead);
                }
                handles.placers.take();
            }
        }
        let (handles, _end) = (&self.handles, End(self));
        handles.thread.set(std::ptr::null());
        // Slots are not followed from here on, so what they hold counts as dead.
        handles.placers()[0].0.state.set(State::Dead);
        drop(handles.states.take());
        _ = (0..PASSES).all(|_| handles.drop_unborrowed());
    }
}
