//! Stacks that take turns on one thread.

use std::cell::Cell;
use std::ops::Range;

use super::callers::{self, Caller};
use super::{BOUNDS, GUARD, OUTER, Outer, Stack, bounds, used_from};
use crate::processor::{exchange, first_frame};

/// What the thread knows of the stack that it is on.
#[derive(Clone, Copy, Debug)]
struct Known {
    bounds: (usize, usize),
    outer: *const Outer,
    stubs: *const Caller,
}

/// A stack, and where it stopped if it is not running. The default stands for the thread's own.
#[derive(Debug, Default)]
pub struct Fiber {
    _stack: Option<Stack>,
    pointer: Cell<usize>,
    parked: Cell<Option<Known>>,
}

impl Fiber {
    /// A stack of `bytes` bytes that will run `start`, unless the system refuses.
    pub fn new(bytes: usize, start: extern "C" fn() -> !) -> Option<Fiber> {
        let stack = Stack::new(bytes)?;
        let base = stack.0.start() as usize;
        let bounds = (base + GUARD, (base + stack.0.len()) & !15);
        let frame = first_frame(start);
        let pointer = bounds.1.checked_sub(size_of_val(&frame)).filter(|&it| it >= bounds.0)?;
        // SAFETY: these are the last words of the new stack.
        unsafe { (pointer as *mut usize).copy_from_nonoverlapping(frame.as_ptr(), frame.len()) };
        let known = Known { bounds, outer: std::ptr::null(), stubs: std::ptr::null() };
        Some(Fiber { _stack: Some(stack), pointer: pointer.into(), parked: Some(known).into() })
    }

    /// Has a fiber that has not started take this record for that of the stack beneath it.
    pub(super) fn stand_on(&self, outer: *const Outer) {
        self.parked.update(|known| known.map(|known| Known { outer, ..known }));
    }

    /// The usable addresses of its stack, if it is not running.
    pub fn bounds(&self) -> Option<Range<usize>> {
        self.parked.get().map(|known| known.bounds.0..known.bounds.1)
    }

    /// The memory that holds all that its frames have, if it is not running.
    pub fn used_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: a record is in the chain only while the frame that holds it waits.
        let waiting = |outer: *const Outer| unsafe { outer.as_ref() };
        let first = self.parked.get().and_then(|known| waiting(known.outer));
        let outer =
            std::iter::successors(first, move |it| waiting(it.outer)).map(|it| it.used.clone());
        self.bounds().map(|bounds| used_from(self.pointer.get(), bounds)).into_iter().chain(outer)
    }

    /// Runs `next` until something switches back.
    ///
    /// # Safety
    /// This is the fiber that is running, and `next` belongs to the same thread. No fiber is dropped
    /// while it runs, or with a frame that needs to be finished or dropped.
    ///
    /// # Panics
    /// If `next` is running.
    pub unsafe fn switch_to(&self, next: &Fiber) {
        let (known, own) = (next.parked.take().expect("the fiber is not running"), bounds());
        BOUNDS.set(known.bounds);
        let (outer, stubs) = (OUTER.replace(known.outer), callers::INNERMOST.replace(known.stubs));
        self.parked.set(Some(Known { bounds: (own.start, own.end), outer, stubs }));
        // SAFETY: the pointer is one that `exchange` saved, or that `new` prepared.
        unsafe { exchange(self.pointer.as_ptr(), next.pointer.get()) }
    }
}
