//! Leaves native frames as `longjmp` does: none of their clean-ups or handlers runs.
#![allow(unsafe_code)]

use std::arch::asm;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The DWARF numbers of rbx, rbp and r12 to r15.
const PRESERVED: [c_int; 6] = [3, 6, 12, 13, 14, 15];

unsafe extern "C" {
    /// The two ends of the runtime's own code.
    static __ehdr_start: u8;
    static etext: u8;
    fn _Unwind_Backtrace(
        visit: extern "C" fn(usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(context: usize, was_interrupted: &mut c_int) -> usize;
    fn _Unwind_GetCFA(context: usize) -> usize;
    fn _Unwind_GetGR(context: usize, register: c_int) -> usize;
    fn _Unwind_GetLanguageSpecificData(context: *mut c_void) -> usize;
}

/// The landing pad of a guest's call of native code, with only libraries' frames beneath it.
#[repr(C)]
#[derive(Debug)]
pub struct Landing {
    registers: [usize; 6],
    stack: usize,
    pad: usize,
}

/// The first frame that counts.
#[derive(Clone, Copy)]
enum Start {
    Interrupted,
    InLibrary,
    Above(usize),
}

struct Search {
    start: Start,
    has_started: bool,
    found: Option<Landing>,
}

/// The start of a few instructions of the runtime's own that only pass a call on to a library.
static THUNK: AtomicUsize = AtomicUsize::new(0);
const THUNK_BYTES: usize = 88;

impl Landing {
    /// Has the frame of the process's one thunk, at this address, count as its callee's.
    pub fn see_through(thunk: usize) {
        THUNK.store(thunk, Ordering::Relaxed);
    }

    /// In a signal handler: that of the native call which the signal interrupted, if it did.
    pub fn of_interrupted_call() -> Option<Landing> {
        Landing::find(Start::Interrupted)
    }

    /// In a function that a library has called: that of the guest's call of the library, if any.
    pub fn of_calling_library() -> Option<Landing> {
        Landing::find(Start::InLibrary)
    }

    pub(crate) fn above(address: usize) -> Option<Landing> {
        Landing::find(Start::Above(address))
    }

    fn find(start: Start) -> Option<Landing> {
        let mut search = Search { start, has_started: false, found: None };
        // SAFETY: `visit` is given the search that it expects.
        unsafe { _Unwind_Backtrace(visit, (&raw mut search).cast()) };
        search.found
    }

    /// Ends the call at once, as if it had raised this `_Unwind_Exception`.
    ///
    /// # Safety
    /// The call is still under way, and no frame beneath it needs to be finished or dropped.
    pub unsafe fn leap(&self, exception: usize) -> ! {
        // SAFETY: these are the registers that the pad's frame had when it made its call.
        unsafe {
            asm!(
                "mov rbx, [rdi]",
                "mov rbp, [rdi + 8]",
                "mov r12, [rdi + 16]",
                "mov r13, [rdi + 24]",
                "mov r14, [rdi + 32]",
                "mov r15, [rdi + 40]",
                "mov rcx, [rdi + 56]",
                "mov rsp, [rdi + 48]",
                "jmp rcx",
                in("rdi") self,
                in("rax") exception,
                options(noreturn),
            )
        }
    }
}

/// The stack pointer in a `jmp_buf` that the C library has set, which keeps it scrambled.
///
/// # Safety
/// `buffer` is a `jmp_buf`.
pub unsafe fn stack_of_jump_buffer(buffer: usize) -> usize {
    let guard: usize;
    // SAFETY: the caller's promise, and every thread has the word of the guard.
    unsafe {
        asm!("mov {}, fs:[0x30]", out(reg) guard, options(nostack, readonly, preserves_flags));
        (*(buffer as *const usize).add(6)).rotate_right(17) ^ guard
    }
}

extern "C" fn visit(context: usize, search: *mut c_void) -> c_int {
    const STOP: c_int = 5;
    /// Our frames' language-specific data is a landing pad in the same few instructions.
    const NEAR: usize = 512;
    // SAFETY: the unwinder passes a live context, and the search that it was given.
    unsafe {
        let (search, mut was_interrupted) = (&mut *search.cast::<Search>(), 0);
        let (address, stack) =
            (_Unwind_GetIPInfo(context, &mut was_interrupted), _Unwind_GetCFA(context));
        let is_own =
            ((&raw const __ehdr_start).addr()..(&raw const etext).addr()).contains(&address);
        search.has_started |= match search.start {
            Start::Interrupted => was_interrupted != 0,
            Start::InLibrary => !is_own,
            Start::Above(address) => stack > address,
        };
        let is_thunk = address.wrapping_sub(THUNK.load(Ordering::Relaxed)) < THUNK_BYTES;
        if !search.has_started || !is_own || is_thunk {
            return 0;
        }
        let pad = _Unwind_GetLanguageSpecificData(context as *mut c_void);
        if was_interrupted == 0 && pad.abs_diff(address) < NEAR {
            let registers = PRESERVED.map(|register| _Unwind_GetGR(context, register));
            search.found = Some(Landing { registers, stack, pad });
        }
    }
    STOP
}
