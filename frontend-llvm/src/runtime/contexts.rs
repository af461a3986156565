//! `getcontext` and its kin.
//!
//! A context that `makecontext` has made runs on a fiber, with the stack that the guest gave as its
//! side stack. To save a context is to call `setjmp`, and to resume one is to switch to its fiber
//! and jump there. So `longjmp` can go from one fiber to another too.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use libc::ucontext_t;
use perigord_engine::{
    Exception, FaultKind, Fiber, Termination, Thread, ThreadWord, Trace, Tracer, Unwind,
};

use super::unwinding::{self, Jump, Target};
use super::{checkpoints, keeping_errno, process, side_stack};
use crate::native::{personality, stubs};
use crate::native::{signatures, stacks};

/// The number of the fiber that a thread is running. Its own stack is zero.
static RUNNING: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// Lowering and compiling take this much, however small the guest's frames are.
const LEAST_STACK: usize = 2 << 20;
const SAVED: u64 = u64::from_le_bytes(*b"PrgdSave");
const MADE: u64 = u64::from_le_bytes(*b"PrgdMake");

/// What stands in place of a `ucontext_t`'s registers.
#[derive(Clone, Copy)]
#[repr(C)]
struct Record {
    mark: u64,
    floats: [u32; 8],
    target: Target,
    fiber: u64,
    start: Start,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Start {
    function: usize,
    count: usize,
    /// The lowest address of the stack, and the place of the arguments, which lie at its end.
    stack: usize,
    arguments: usize,
    link: usize,
}

struct Coroutine {
    fiber: Fiber,
    start: Start,
}

#[derive(Default)]
struct Coroutines {
    own_stack: Fiber,
    /// Boxed, since a fiber that waits refers to itself.
    all: RefCell<BTreeMap<u64, Box<Coroutine>>>,
    /// The end of each one's side stack and its number, by the start.
    by_stack: RefCell<BTreeMap<usize, (usize, u64)>>,
    /// One that has ended while it ran. The next to run frees it.
    ended: Cell<Option<Box<Coroutine>>>,
    /// What the fiber that is switched to is to throw.
    message: Cell<Option<Exception>>,
}

impl Trace for Coroutines {
    fn trace(&self, tracer: &mut Tracer) {
        self.own_stack.trace(tracer);
        self.all.borrow().values().for_each(|it| it.fiber.trace(tracer));
    }
}

unsafe extern "C" {
    fn fegetenv(environment: &mut [u32; 8]) -> i32;
    fn fesetenv(environment: &[u32; 8]) -> i32;
}

pub(crate) fn running(thread: &Thread) -> u64 {
    thread.word(*RUNNING).get()
}

fn record(context: usize) -> *mut Record {
    const { assert!(size_of::<Record>() <= size_of::<libc::mcontext_t>()) };
    (context + std::mem::offset_of!(ucontext_t, uc_mcontext)) as *mut Record
}

/// `getcontext`.
///
/// # Safety
/// `context` is a `ucontext_t`.
pub(crate) unsafe fn save(thread: &Thread, context: usize, target: Target) {
    let mut saved = Record {
        mark: SAVED,
        floats: [0; 8],
        target,
        fiber: running(thread),
        start: Start::default(),
    };
    // SAFETY: the caller's promise.
    unsafe {
        fegetenv(&mut saved.floats);
        record(context).write(saved);
        libc::pthread_sigmask(
            libc::SIG_BLOCK,
            std::ptr::null(),
            &raw mut (*(context as *mut ucontext_t)).uc_sigmask,
        );
    }
}

/// `makecontext`. The arguments after its three are in the saved `registers`, and then on the `stack`.
///
/// # Safety
/// These are the arguments of such a call.
pub(crate) unsafe fn make(
    context: usize,
    function: usize,
    count: usize,
    registers: usize,
    stack: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let whole = context as *const ucontext_t;
        let (memory, link) = ((*whole).uc_stack, (*whole).uc_link as usize);
        let arguments = (memory.ss_sp as usize + memory.ss_size - 8 * count) & !15;
        let places =
            signatures::variadic_words(3).map(|at| registers + at).chain((stack..).step_by(8));
        for (index, place) in places.take(count).enumerate() {
            *(arguments as *mut u64).add(index) = *(place as *const u64);
        }
        (*record(context)).mark = MADE;
        (*record(context)).start =
            Start { function, count, stack: memory.ss_sp as usize, arguments, link };
    }
}

/// `setcontext`. It returns when a jump comes back to this fiber.
///
/// # Safety
/// `context` is a `ucontext_t`.
pub(crate) unsafe fn resume(thread: &Thread, context: usize) -> Unwind {
    // SAFETY: the caller's promise.
    match unsafe { prepare(thread, context) } {
        Ok((fiber, jump)) => go_to(thread, fiber, jump.map(|it| Exception::Jump(Box::new(it)))),
        Err(unwind) => unwind,
    }
}

/// Gives the fiber to run, and the jump to make there unless it is new.
unsafe fn prepare(thread: &Thread, context: usize) -> Result<(u64, Option<Jump>), Unwind> {
    // SAFETY: as for `resume`.
    unsafe {
        let Record { mark, floats, target, fiber, start } = *record(context);
        if thread.serves_signals() || ![SAVED, MADE].contains(&mark) {
            let message = "a switch of context in a signal handler, or to one that guest code has not saved, is not supported";
            return Err(thread.fault(FaultKind::Unsupported, message));
        }
        libc::pthread_sigmask(
            libc::SIG_SETMASK,
            &raw const (*(context as *const ucontext_t)).uc_sigmask,
            std::ptr::null_mut(),
        );
        fesetenv(&floats);
        match mark {
            SAVED => Ok((fiber, Some(Jump::new(target, fiber, 0)))),
            _ => Ok((keeping_errno(|| thread.state::<Coroutines>().add(thread, start))?, None)),
        }
    }
}

/// Has a fiber throw an exception, or start. Gives what this one is then told to throw.
pub(super) fn go_to(thread: &Thread, fiber: u64, exception: Option<Exception>) -> Unwind {
    let exception =
        if fiber == running(thread) { exception } else { switch(thread, fiber, exception) };
    match exception {
        Some(exception) => thread.throw(exception),
        None => {
            thread.fault(FaultKind::Trap, "the context has ended, or belongs to another thread")
        }
    }
}

fn switch(thread: &Thread, fiber: u64, exception: Option<Exception>) -> Option<Exception> {
    let (coroutines, own) = (thread.state::<Coroutines>(), running(thread));
    let next = coroutines.fiber(fiber)?;
    let ended = coroutines.ended.take();
    let current = ended.as_ref().map(|it| &raw const it.fiber).or_else(|| coroutines.fiber(own));
    coroutines.ended.set(ended);
    coroutines.message.set(exception);
    thread.word(*RUNNING).set(fiber);
    let words = side_stack::replace(thread, [0, 0]);
    // SAFETY: both are in the table, or in `ended`, and this frame holds nothing that needs dropping.
    // The guest gives up the frames of one that it never resumes.
    let switch = || unsafe { thread.switch_fiber(&*current.expect("it is running"), &*next) };
    process::keeping_caller(|| checkpoints::apart(|| unwinding::apart(switch)));
    side_stack::replace(thread, words);
    keeping_errno(|| drop(coroutines.ended.take()));
    coroutines.message.take()
}

impl Coroutines {
    fn fiber(&self, number: u64) -> Option<*const Fiber> {
        match number {
            0 => Some(&raw const self.own_stack),
            _ => self.all.borrow().get(&number).map(|it| &raw const it.fiber),
        }
    }

    fn add(&self, thread: &Thread, start: Start) -> Result<u64, Unwind> {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let memory = start.stack..start.arguments;
        let Some(fiber) =
            Fiber::new((stacks::GROWTH * memory.len()).clamp(LEAST_STACK, 1 << 30), run)
        else {
            return Err(thread.fault(
                FaultKind::Unsupported,
                "the system has no room for another context's stack",
            ));
        };
        self.free_within(thread, &memory);
        let number = LAST.fetch_add(1, Ordering::Relaxed) + 1;
        self.all.borrow_mut().insert(number, Box::new(Coroutine { fiber, start }));
        self.by_stack.borrow_mut().insert(memory.start, (memory.end, number));
        Ok(number)
    }

    /// The only sign that a context has been given up is that its stack is used again. One that
    /// lies wholly inside another may be a variable of that.
    fn free_within(&self, thread: &Thread, memory: &Range<usize>) {
        let by_stack = self.by_stack.borrow();
        let before = by_stack.range(..memory.start).next_back();
        let before = before.filter(|it| (memory.start + 1..=memory.end).contains(&it.1.0));
        let numbers = Vec::from_iter(by_stack.range(memory.clone()).chain(before).map(|it| it.1.1));
        drop(by_stack);
        numbers.into_iter().for_each(|number| self.free(thread, number));
    }

    fn free(&self, thread: &Thread, number: u64) {
        let Some(coroutine) = self.all.borrow_mut().remove(&number) else { return };
        self.by_stack.borrow_mut().remove(&coroutine.start.stack);
        if number == running(thread) {
            self.ended.set(Some(coroutine));
        }
    }
}

/// The bottom of every fiber.
extern "C" fn run() -> ! {
    crate::with_current_thread(|thread| {
        let thread = thread.expect("a guest has switched here");
        let (coroutines, own) = (thread.state::<Coroutines>(), running(thread));
        keeping_errno(|| drop(coroutines.ended.take()));
        let start = coroutines.all.borrow()[&own].start;
        side_stack::replace(thread, [start.arguments as u64, start.stack as u64]);
        let next =
            process::beneath_native_code(|| call(thread, start)).and_then(|()| match start.link {
                // SAFETY: this is what the end of such a context does.
                0 if process::is_running() => unsafe { libc::exit(0) },
                0 => Err(thread.terminate(Termination::Exit(0))),
                // SAFETY: the guest gave it as the context to go on with.
                link => unsafe { prepare(thread, link) },
            });
        coroutines.free(thread, own);
        let (fiber, exception) = match next {
            Ok((fiber, jump)) => (fiber, jump.map(|it| Exception::Jump(Box::new(it)))),
            Err(_) => pass_on(thread),
        };
        switch(thread, fiber, exception);
        _ = thread.fault(FaultKind::Trap, "a context went on to one that has ended");
        switch(thread, 0, thread.take_exception());
    });
    unreachable!("nothing switches to a fiber that has ended")
}

fn call(thread: &Thread, Start { function, count, arguments, .. }: Start) -> Result<(), Unwind> {
    // SAFETY: `make` has put them there.
    let given = unsafe { std::slice::from_raw_parts(arguments as *const u64, count) };
    let own = stubs::guest_at(function)
        .map(|it| it.1)
        .filter(|it| it.params.len() == count && it.results.is_empty());
    let signature = own.unwrap_or_else(|| signatures::of_words(count));
    let cell = |(&word, slot): (&u64, &perigord_engine::raw::abi::Slot)| {
        word & crate::basics::shape::cell_type(slot.kind).mask()
    };
    // On this stack, since the context may never finish.
    let cells: smallvec::SmallVec<[u64; 16]> =
        given.iter().zip(&signature.params).map(cell).collect();
    // SAFETY: the guest gave it to be called so.
    unsafe { thread.call_address(signature, function, &cells, &mut []) }
}

/// Where what has left a context's function is to go on.
fn pass_on(thread: &Thread) -> (u64, Option<Exception>) {
    let exception = thread.take_exception();
    let message = match &exception {
        Some(Exception::Jump(jump)) => match jump.downcast_ref::<Jump>() {
            Some(jump) if jump.fiber() == running(thread) => {
                "a jump to a function that has returned"
            }
            jump => return (jump.map_or(0, |it| it.fiber()), exception),
        },
        // SAFETY: the exception is live.
        &Some(Exception::Native(it)) if !unsafe { personality::is_forced(it) } => {
            "an exception left the function of a context"
        }
        _ => return (0, exception),
    };
    (0, Some(Exception::Termination(Termination::Fatal(message.into()), Default::default())))
}
