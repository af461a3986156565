//! The machine stack: its bounds, running on a fresh one, and scanning it.
#![allow(unsafe_code)]

pub(crate) mod callers;
mod coroutine;
mod fiber;

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

pub use self::coroutine::{Coroutine, Suspender};
pub use self::fiber::Fiber;
use crate::memory::Mapping;
use crate::processor;

/// The inaccessible bytes beneath a fresh stack.
const GUARD: usize = 64 << 10;

thread_local! {
    /// The start and end of the current stack, or zeroes until someone asks.
    static BOUNDS: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    /// The stack that the current one was entered from, or null.
    static OUTER: Cell<*const Outer> = const { Cell::new(std::ptr::null()) };
}

/// A stack that waits for [`Stack::run`] to return.
struct Outer {
    used: Range<usize>,
    outer: *const Outer,
}

/// The stack pointer.
#[inline(always)]
pub fn pointer() -> usize {
    processor::stack_pointer()
}

/// The usable addresses of the current stack, which grows down from the end. Only a thread's first
/// call asks the system.
#[inline]
pub fn bounds() -> Range<usize> {
    if BOUNDS.get().1 == 0 {
        BOUNDS.set(thread_bounds());
    }
    let (start, end) = BOUNDS.get();
    start..end
}

/// As [`bounds`], but empty if nobody has asked yet, so that a signal handler can call it.
pub(crate) fn known_bounds() -> Range<usize> {
    let (start, end) = BOUNDS.get();
    start..end
}

#[cold]
fn thread_bounds() -> (usize, usize) {
    // With no limit on its size, the main thread's stack is reported to reach the next mapping.
    const LARGEST: usize = 4 << 30;
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only once they are initialised, and destroyed once.
    unsafe {
        let errno = *libc::__errno_location();
        let failure = libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr());
        assert_eq!(failure, 0, "cannot find the bounds of this thread's stack: is /proc mounted?");
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        *libc::__errno_location() = errno;
    }
    let end = start as usize + size;
    (end - size.min(LARGEST), end)
}

/// Runs `f` on this thread, on a fresh stack of `bytes` bytes that is committed as it is used.
/// If the system refuses that much address space, `f` runs on the current stack.
///
/// Backtraces and foreign unwinds end at the fresh stack's base; a panic carries on in the caller.
/// Meanwhile [`bounds`] covers the fresh stack alone.
pub fn with_stack<R>(bytes: usize, f: impl FnOnce() -> R) -> R {
    match Stack::new(bytes) {
        Some(mut stack) => stack.run(f),
        None => f(),
    }
}

/// Runs the work that it is given, once, for [`aside`]. A library's collector that stops threads sets this, since it would
/// not know the stack that it found one on.
pub static AROUND_ASIDE: OnceLock<fn(&mut dyn FnMut())> = OnceLock::new();

/// As [`with_stack`], for work of the runtime's own in the middle of a guest's.
pub fn aside(bytes: usize, f: impl FnOnce()) {
    thread_local!(static IS_ASIDE: Cell<bool> = const { Cell::new(false) });
    let Some(around) = AROUND_ASIDE.get().filter(|_| !IS_ASIDE.replace(true)) else {
        return with_stack(bytes, f);
    };
    let (mut f, mut outcome) = (Some(f), None);
    around(&mut || {
        outcome = f.take().map(|f| panic::catch_unwind(AssertUnwindSafe(|| with_stack(bytes, f))))
    });
    IS_ASIDE.set(false);
    outcome.expect("the work has been run").unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// A stack that can be run on again and again.
#[derive(Debug)]
pub struct Stack(Mapping);

impl Stack {
    /// Reserves `bytes` bytes, unless the system refuses.
    pub fn new(bytes: usize) -> Option<Stack> {
        let memory = Mapping::reserve(bytes.saturating_add(GUARD)).ok()?;
        memory.protect(0..GUARD, libc::PROT_NONE).ok().map(|()| Stack(memory))
    }

    /// Runs `f` on this stack, as [`with_stack`] does.
    pub fn run<R>(&mut self, f: impl FnOnce() -> R) -> R {
        let base = self.0.start() as usize;
        let (start, end) = (base + GUARD, (base + self.0.len()) & !15);
        let (mut f, mut outcome) = (Some(f), None);
        let mut run: &mut dyn FnMut() =
            &mut || outcome = f.take().map(|f| panic::catch_unwind(AssertUnwindSafe(f)));
        with_registers_spilled(&mut |top| {
            let waiting = Outer { used: used_from(top, known_bounds()), outer: OUTER.get() };
            let bounds = BOUNDS.replace((start, end));
            OUTER.set(&waiting);
            // SAFETY: the stack is mapped, aligned and not in use, and `run` catches every panic.
            unsafe { processor::call_on_stack((&raw mut run).cast(), end, start_closure) };
            OUTER.set(waiting.outer);
            BOUNDS.set(bounds);
        });
        outcome.expect("the closure ran").unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// # Safety
/// `run` points to a `&mut dyn FnMut()`.
unsafe extern "C" fn start_closure(run: *mut ()) {
    // SAFETY: the caller's promise.
    unsafe { (*run.cast::<&mut dyn FnMut()>())() }
}

/// Calls `f` with the parts of this thread's stacks that hold all that its callers have, in
/// registers or in frames.
pub fn with_used_ranges(f: &mut dyn FnMut(&[Range<usize>])) {
    with_registers_spilled(&mut |top| {
        let (mut used, mut next) = (Vec::from([used_from(top, bounds())]), OUTER.get());
        // SAFETY: a record is in the chain only while the frame that holds it waits.
        while let Some(waiting) = unsafe { next.as_ref() } {
            used.push(waiting.used.clone());
            next = waiting.outer;
        }
        f(&used);
    });
}

/// Nothing is known of a stack that is not ours, such as one for signals.
fn used_from(top: usize, bounds: Range<usize>) -> Range<usize> {
    if bounds.contains(&top) { top..bounds.end } else { 0..0 }
}

/// Calls `f` with an address above which lies all that its callers hold on this stack.
#[inline(never)]
fn with_registers_spilled(f: &mut dyn FnMut(usize)) {
    // A register that this function has already reused was saved by its prologue.
    let mut spilled = [0; processor::PRESERVED.len()];
    processor::spill(&mut spilled);
    f(spilled.as_ptr() as usize);
    std::hint::black_box(&spilled);
}

thread_local! {
    /// Belongs to the innermost call that would catch a fault, if there is one.
    pub(crate) static CATCHER: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

/// A way out of [`Escape::run`] that skips every frame beneath it, as `longjmp` does.
#[derive(Debug, Default)]
pub struct Escape(Cell<usize>);

impl Escape {
    /// Runs `f`, and gives `None` if the escape was taken meanwhile. A panic in `f` aborts.
    pub fn run<R>(&self, f: impl FnOnce() -> R) -> Option<R> {
        let (mut f, mut outcome) = (Some(f), None);
        let mut run: &mut dyn FnMut() = &mut || outcome = f.take().map(|f| f());
        let stubs = callers::INNERMOST.get();
        // SAFETY: this is an ordinary call, which notes where to come back to.
        unsafe { processor::call_escapably((&raw mut run).cast(), self.0.as_ptr(), start_closure) };
        callers::INNERMOST.set(stubs);
        outcome
    }

    /// Makes [`run`](Self::run) return now.
    ///
    /// # Safety
    /// `run` is under way on this thread, and no frame beneath it needs to be finished or dropped.
    pub unsafe fn take(&self) -> ! {
        // SAFETY: the caller's promise.
        unsafe { processor::escape(self.0.get()) }
    }

    /// Starts a process that borrows this one's memory, and returns in that child, or with an error.
    /// Once the child has gone, the parent notes its id and takes the escape.
    ///
    /// # Safety
    /// As for [`take`](Self::take). The child does not return from `run`.
    pub unsafe fn vfork(&self, child: &Cell<i32>) -> std::io::Result<()> {
        // SAFETY: the caller's promise. The parent touches no frame that the child may have used.
        let status = unsafe { processor::vfork(self.0.get(), child.as_ptr()) };
        if status == 0 { Ok(()) } else { Err(std::io::Error::from_raw_os_error(-status as i32)) }
    }
}
