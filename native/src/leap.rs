//! Leaves native frames as `longjmp` does: none of their clean-ups or handlers runs.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use crate::processor::{self, PRESERVED};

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
    registers: [usize; PRESERVED.len()],
    stack: usize,
    pad: usize,
}

/// The first frame that counts.
#[derive(Clone, Copy)]
enum Start {
    Interrupted,
    InLibrary,
    AtOrAbove(usize),
}

struct Search {
    start: Start,
    has_started: bool,
    found: Option<Landing>,
}

impl Landing {
    /// In a signal handler: that of the native call which the signal interrupted, if it did.
    pub fn of_interrupted_call() -> Option<Landing> {
        Landing::find(Start::Interrupted)
    }

    /// In a function that a library has called: that of the guest's call of the library, if any.
    pub fn of_calling_library() -> Option<Landing> {
        Landing::find(Start::InLibrary)
    }

    pub(crate) fn at_or_above(address: usize) -> Option<Landing> {
        Landing::find(Start::AtOrAbove(address))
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
        unsafe { processor::leap(&self.registers, self.stack, self.pad, exception) }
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
            Start::AtOrAbove(address) => stack >= address,
        };
        // The thunk only passes a call on to a library.
        let thunk = processor::swift_thunk as *const () as usize;
        let is_thunk = address.wrapping_sub(thunk) < processor::THUNK_BYTES;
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
