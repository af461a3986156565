//! The stack on which both tiers keep the `alloca`s that escape. It grows down.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::{LazyLock, OnceLock};

use perigord_engine::{FaultKind, Thread, ThreadWord, Trace, Tracer, Unwind};

use super::collectors::{self, Shown};
use super::keeping_errno;
use crate::native::{Mapping, stacks};

pub(crate) static TOP: LazyLock<ThreadWord> = LazyLock::new(word);
/// The top must stay above this.
pub(crate) static LIMIT: LazyLock<ThreadWord> = LazyLock::new(word);

/// Room for a guest that reads a little past its variables, as it can natively.
const SLACK: usize = 4096;

fn word() -> ThreadWord {
    ThreadWord::reserve().expect("other languages have left two thread words")
}

#[derive(Default)]
struct SideStack {
    /// It goes before the memory that it shows.
    shown: RefCell<Option<[Shown; 2]>>,
    memory: RefCell<Option<Mapping>>,
}

impl Trace for SideStack {
    fn trace(&self, _: &mut Tracer) {}
}

/// Called with a new top that is not above the limit. A top of zero stands for an empty stack, so
/// one that was counted from there is moved onto the stack, which is made if need be.
pub(crate) fn make(thread: &Thread, top: i64) -> Result<i64, Unwind> {
    let overflow = || thread.fault(FaultKind::StackOverflow, "stack overflow");
    if thread.word(*TOP).get() != 0 {
        return Err(overflow());
    }
    let memory = keeping_errno(|| reserve(thread)).ok_or_else(overflow)?;
    Some(memory.end - SLACK as i64 + top).filter(|&top| top > memory.start).ok_or_else(overflow)
}

/// Puts all that the thread's frames hold where a conservative collector looks for it: between the addresses of two of
/// the guest's variables.
#[allow(unsafe_code)]
pub(crate) fn push_machine_stack(thread: &Thread) -> Result<(), Unwind> {
    let (top, mut fits) = (thread.word(*TOP), true);
    stacks::with_live_memory(|ranges| {
        let used = ranges[0].clone();
        let lowered = top.get().saturating_sub(used.len() as u64) & !15;
        fits = lowered > thread.word(*LIMIT).get();
        if fits && !used.is_empty() {
            top.set(lowered);
            // SAFETY: both are parts of this thread's stacks, and the bytes are not read as a value.
            unsafe { std::ptr::copy(used.start as *const u8, lowered as *mut u8, used.len()) };
        }
    });
    if fits { Ok(()) } else { Err(thread.fault(FaultKind::StackOverflow, "stack overflow")) }
}

/// Makes the stack now, so that no function's profile shows it being made.
pub(crate) fn open(thread: &Thread) {
    if thread.word(*TOP).get() == 0
        && let Some(memory) = reserve(thread)
    {
        thread.word(*TOP).set(memory.end as u64 - SLACK as u64);
    }
    show_to_collector(thread);
}

/// The thread's own record holds values while they pass between frames.
#[allow(unsafe_code)]
fn show_to_collector(thread: &Thread) -> Option<()> {
    let (shown, own) = (&thread.state::<SideStack>().shown, std::ptr::from_ref(thread).addr());
    let stack = bounds(thread).filter(|_| collectors::is_present() && shown.borrow().is_none())?;
    // SAFETY: the thread outlasts its states, and a stack that is abandoned is never freed.
    shown.replace(Some(unsafe {
        [
            collectors::show(stack, Some(thread.word(*TOP)))?,
            collectors::show(own..own + size_of::<Thread>(), None)?,
        ]
    }));
    Some(())
}

/// Those of the thread's own stack, if it has one.
fn bounds(thread: &Thread) -> Option<std::ops::Range<usize>> {
    let memory = thread.state::<SideStack>().memory.borrow();
    memory.as_ref().map(|it| it.start().addr()..it.start().addr() + it.len())
}

/// A guest that asks where its stack is compares the answer with the addresses of its variables.
#[allow(unsafe_code)]
pub(crate) unsafe extern "C" fn thread_attributes(
    of: libc::pthread_t,
    attributes: *mut libc::pthread_attr_t,
) -> c_int {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        let failure = libc::pthread_getattr_np(of, attributes);
        let own = crate::with_current_thread(|thread| bounds(thread?));
        match own.filter(|_| failure == 0 && of == libc::pthread_self()) {
            Some(stack) => libc::pthread_attr_setstack(attributes, stack.start as _, stack.len()),
            None => failure,
        }
    }
}

/// The address of a word that stands for glibc's `__libc_stack_end`.
pub(crate) fn end_of_main_stack() -> Option<usize> {
    static END: OnceLock<usize> = OnceLock::new();
    let own = crate::with_current_thread(|thread| (open(thread?), bounds(thread?)).1)?;
    Some(std::ptr::from_ref(END.get_or_init(|| own.end - SLACK)).addr())
}

/// Gives the thread its side stack, as large as its machine stack.
fn reserve(thread: &Thread) -> Option<std::ops::Range<i64>> {
    let mut memory = thread.state::<SideStack>().memory.borrow_mut();
    if memory.is_none() {
        *memory =
            Mapping::reserve(stacks::size().clamp(8 << 20, 1 << 30).next_multiple_of(SLACK)).ok();
    }
    let memory = memory.as_ref()?;
    thread.word(*LIMIT).set(memory.start() as u64);
    Some(memory.start() as i64..memory.start() as i64 + memory.len() as i64)
}

/// The top and the limit of an empty stack in this memory.
pub(crate) fn words_for(memory: std::ops::Range<usize>) -> [u64; 2] {
    [(memory.end - SLACK) as u64, memory.start as u64]
}

/// Sets the top and the limit, and gives the old ones.
pub(crate) fn replace(thread: &Thread, [top, limit]: [u64; 2]) -> [u64; 2] {
    [thread.word(*TOP).replace(top), thread.word(*LIMIT).replace(limit)]
}

/// Takes the stack away as it is: exit handlers may use the variables of those who called `exit`.
pub(crate) fn abandon(thread: &Thread) -> Option<Mapping> {
    replace(thread, [0, 0]);
    thread.state::<SideStack>().memory.take()
}

/// Runs `body`, and frees whatever frames an exception has left behind.
#[inline(always)]
pub(crate) fn restoring<R>(thread: &Thread, body: impl FnOnce() -> R) -> R {
    let (top, limit) = (thread.word(*TOP), thread.word(*LIMIT));
    let before = (top.get(), limit.get());
    let result = body();
    if before.1 == 0 || before.1 == limit.get() {
        top.set(before.0);
    }
    result
}
