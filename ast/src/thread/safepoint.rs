//! Safepoints. Each function entry and loop polls one: it compares the stack pointer with one word,
//! which serves for stack overflow, collection and requests from other threads.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::*};

use parking_lot::Mutex;
use perigord_native::stack;

use super::exception::{FaultKind, Termination, Unwind};
use super::{Thread, shared};

/// Stack kept back for the runtime and for native callees, which do not poll.
const RESERVE: usize = 256 << 10;
/// The poll word while something is waiting: no stack pointer is above it.
const WAITING: usize = usize::MAX;

pub(super) type HeapCheck = fn(&Thread) -> Result<(), Unwind>;
type Request = Box<dyn FnOnce(&Thread) -> Result<(), Unwind> + Send>;

/// Lets any thread have code run on a guest thread, at its next function entry or loop iteration.
#[derive(Clone)]
pub struct Interrupter(Arc<Mutex<Requests>>);

struct Requests {
    /// The address of the poll word, or 0 once the thread is gone.
    poll_word: usize,
    waiting: VecDeque<Request>,
}

impl Interrupter {
    /// Queues a request, which may [terminate](Thread::terminate) the guest but must not run guest
    /// code. Returns false if the thread is gone.
    pub fn request(
        &self,
        request: impl FnOnce(&Thread) -> Result<(), Unwind> + Send + 'static,
    ) -> bool {
        let mut requests = self.0.lock();
        if requests.poll_word != 0 {
            requests.waiting.push_back(Box::new(request));
            // SAFETY: a thread disconnects, under this lock, before it goes.
            unsafe { &*(requests.poll_word as *const AtomicUsize) }.store(WAITING, SeqCst);
        }
        requests.poll_word != 0
    }

    pub(super) fn disconnect(&self) {
        self.0.lock().poll_word = 0;
    }

    /// The requests that are waiting now. One that they make is left for the next poll.
    fn waiting(&self) -> impl Iterator<Item = Request> {
        let count = self.0.lock().waiting.len();
        (0..count).map_while(|_| self.0.lock().waiting.pop_front())
    }
}

impl Thread {
    /// The handle through which other threads reach this one.
    pub fn interrupter(&self) -> Interrupter {
        let poll_word = &raw const shared(self).anchor.stack_limit as usize;
        let new =
            || Interrupter(Arc::new(Mutex::new(Requests { poll_word, waiting: VecDeque::new() })));
        self.interrupter.get_or_init(new).clone()
    }

    /// Terminates guest code, with this message, when it uses more than `bytes` of stack, counted
    /// from where it is next entered.
    pub fn limit_stack(&self, bytes: usize, message: String) {
        self.stack_limit_message.replace(Some(message));
        self.shorten_stack(bytes);
    }

    /// Has the stack overflow after `bytes`, as if it ended there.
    #[doc(hidden)]
    pub fn shorten_stack(&self, bytes: usize) {
        self.stack_allowance.set(bytes);
    }

    /// Has `check` run after each collection at a poll. It may terminate the guest.
    #[doc(hidden)]
    pub fn check_heap_with(&self, check: HeapCheck) {
        self.heap_check.set(Some(check));
    }

    /// Faults if the stack is nearly used up. Rust code that recurses on a guest's data calls this.
    #[inline]
    pub fn check_stack(&self) -> Result<(), Unwind> {
        self.check_stack_for(0)
    }

    /// Faults unless the stack has this many bytes to spare.
    #[inline]
    pub fn check_stack_for(&self, bytes: usize) -> Result<(), Unwind> {
        if stack::pointer().saturating_sub(bytes) < self.stack_floor.get() {
            return Err(self.overflow());
        }
        Ok(())
    }

    #[cold]
    fn overflow(&self) -> Unwind {
        match self.stack_limit_message.borrow().clone() {
            Some(message) => self.terminate(Termination::Limit(message)),
            None => self.fault(FaultKind::StackOverflow, "stack overflow"),
        }
    }

    /// Does what guest code does in each loop: collects garbage if it is time, and serves requests.
    /// A builtin with [`Effects::ANY`](crate::Effects::ANY) that may run long calls this.
    #[inline]
    pub fn poll(&self) -> Result<(), Unwind> {
        if poll_needed(self) { poll(self) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn find_stack_floor(&self) {
        self.set_stack_floor(self.floor_within(stack::pointer(), stack::bounds()));
    }

    #[inline]
    pub(super) fn floor_within(&self, pointer: usize, bounds: std::ops::Range<usize>) -> usize {
        // On a stack that we do not know, such as a signal handler's, overflow cannot be foreseen.
        let floor = if bounds.contains(&pointer) {
            bounds.start + RESERVE.min(bounds.len() / 4)
        } else {
            0
        };
        floor.max(pointer.saturating_sub(self.stack_allowance.get()))
    }

    #[inline]
    pub(super) fn set_stack_floor(&self, floor: usize) {
        self.stack_floor.set(floor);
        let word = &shared(self).anchor.stack_limit;
        let before = word.load(Relaxed);
        if before != floor && before != WAITING {
            _ = word.compare_exchange(before, floor, Relaxed, Relaxed);
        }
    }
}

/// Whether [`poll`] has something to do.
#[inline(always)]
pub fn poll_needed(thread: &Thread) -> bool {
    stack::pointer() < shared(thread).anchor.stack_limit.load(Relaxed)
}

/// Does whatever the poll word asks for.
#[cold]
#[inline(never)]
pub fn poll(thread: &Thread) -> Result<(), Unwind> {
    let word = &shared(thread).anchor.stack_limit;
    let serve = || {
        if word.swap(thread.stack_floor.get(), SeqCst) != WAITING {
            return Ok(());
        }
        let collects = thread.heap().wants_collection();
        if collects {
            thread.collect(true, true);
        }
        for request in thread.interrupter.get().into_iter().flat_map(Interrupter::waiting) {
            request(thread).inspect_err(|_| word.store(WAITING, SeqCst))?;
        }
        thread.heap_check.get().filter(|_| collects).map_or(Ok(()), |check| check(thread))
    };
    // It is for the call that is being entered, and not for any that a request makes.
    let resumption = shared(thread).resumption.take();
    let result =
        keeping_errno(|| thread.catching_panics(serve).and_then(|()| thread.check_stack()));
    shared(thread).resumption.set(resumption);
    result
}

const CANCEL_DISABLE: i32 = 1;

unsafe extern "C" {
    fn pthread_setcancelstate(state: i32, old: &mut i32) -> i32;
}

/// As [`keeping_errno`], and much quicker, for work that only locks and allocates.
#[inline(always)]
pub fn sparing_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the location is this thread's, and lives as long as it.
    let (location, errno) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *location = errno };
    result
}

/// Hides the runtime's own work from a guest that is about to read `errno` or the floating-point
/// flags, that has changed the rounding mode, or whose thread has been cancelled.
pub fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the location is this thread's, and lives as long as it.
    let (location, errno) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let mut cancellable = 0;
    // SAFETY: only sets a flag of this thread's.
    unsafe { pthread_setcancelstate(CANCEL_DISABLE, &mut cancellable) };
    let result = perigord_native::floats::in_default_environment(work);
    // SAFETY: as above.
    unsafe {
        pthread_setcancelstate(cancellable, &mut cancellable);
        *location = errno;
    }
    result
}
