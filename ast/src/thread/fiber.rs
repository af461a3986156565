//! Several stacks of guest frames on one thread, for a language with coroutines of that kind.
#![allow(unsafe_code)]

use std::cell::Cell;

use perigord_heap::{Trace, Tracer};
use perigord_native::compiled::Link;
use perigord_native::stack;

use super::{StackWalker, Thread, shared};

/// A machine stack and the guest frames on it. The default stands for the thread's own.
/// One that is waiting has to be traced.
#[derive(Default)]
pub struct Fiber {
    stack: stack::Fiber,
    /// While it waits: its innermost frame, and the stack pointer below which it overflows.
    parked: Cell<Option<(*const Link, usize, StackWalker)>>,
}

impl Fiber {
    /// A stack of `bytes` bytes that will run `start`, unless the system refuses.
    pub fn new(bytes: usize, start: extern "C" fn() -> !) -> Option<Fiber> {
        Some(Fiber { stack: stack::Fiber::new(bytes, start)?, parked: Cell::new(None) })
    }
}

impl Trace for Fiber {
    fn trace(&self, tracer: &mut Tracer) {
        // SAFETY: the stack is waiting, with those frames on it.
        unsafe {
            self.stack.used_ranges().for_each(|it| tracer.conservative(it.start, it.end));
            self.parked.get().inspect(|&(innermost, _, walker)| (walker.trace)(innermost, tracer));
        }
    }
}

impl Thread {
    /// Runs `next` until something switches back to `running`.
    ///
    /// # Safety
    /// `running` is the fiber that is running, and `next` is another of this thread's. No fiber is
    /// dropped while it runs, or with a frame that needs to be finished or dropped.
    pub unsafe fn switch_fiber(&self, running: &Fiber, next: &Fiber) {
        let fresh = || {
            let bounds = next.stack.bounds().expect("it has not started");
            (std::ptr::null(), self.floor_within(bounds.end - 1, bounds), self.walker)
        };
        let (innermost, floor, _) = next.parked.take().unwrap_or_else(fresh);
        let left = shared(self).anchor.top.replace(innermost);
        running.parked.set(Some((left, self.stack_floor.get(), self.walker)));
        self.set_stack_floor(floor);
        // SAFETY: the caller's promise.
        unsafe { running.stack.switch_to(&next.stack) }
    }
}
