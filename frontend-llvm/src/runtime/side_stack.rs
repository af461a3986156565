//! The stack on which both tiers keep the `alloca`s that escape. It grows down.

use std::cell::RefCell;
use std::sync::LazyLock;

use perigord_engine::{FaultKind, Thread, ThreadWord, Trace, Tracer, Unwind};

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
struct SideStack(RefCell<Option<Mapping>>);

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
}

/// Gives the thread its side stack, as large as its machine stack.
fn reserve(thread: &Thread) -> Option<std::ops::Range<i64>> {
    let mut memory = thread.state::<SideStack>().0.borrow_mut();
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
    thread.state::<SideStack>().0.take()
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
