//! The calls of stubs that are under way on the current stack.

use std::cell::Cell;

/// What it takes, besides its saved arguments, to unwind from a stub into its caller.
#[repr(C)]
pub(crate) struct Caller {
    /// The registers that the entry does not save with the arguments.
    preserved: [usize; 3],
    pub outer: *const Caller,
}

thread_local! {
    /// That of the innermost stub that is running on the current stack.
    pub(crate) static INNERMOST: Cell<*const Caller> = const { Cell::new(std::ptr::null()) };
}

pub(crate) fn callers() -> impl Iterator<Item = *const Caller> {
    let present = |caller: *const Caller| (!caller.is_null()).then_some(caller);
    // SAFETY: a caller is in the chain only while its stub runs.
    std::iter::successors(present(INNERMOST.get()), move |&it| present(unsafe { (*it).outer }))
}
