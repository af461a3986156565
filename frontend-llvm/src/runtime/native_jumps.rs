//! `longjmp` between guest and native frames, as in a library that reports errors that way.
//!
//! Guest frames cannot just be skipped. So a jump over some is an exception until it has passed the
//! last of them, and only there a real `longjmp`.
#![allow(unsafe_code)]

use std::ffi::c_int;

use super::unwinding;
use crate::native::exceptions::{LibraryCall, NativeJump, siglongjmp};

pub(crate) const NAMES: [&str; 4] = ["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"];

/// What libraries are to call for a name, so that they make their jumps here.
pub(crate) fn replacement(name: &str) -> Option<usize> {
    NAMES.contains(&name).then_some(long_jump as *const () as usize)
}

unsafe extern "C" fn long_jump(buffer: usize, value: c_int) -> ! {
    // SAFETY: the library's promise, as to the C library. The frames are those that it means to leave.
    unsafe {
        let is_guests = unwinding::is_guests_buffer(buffer);
        crate::with_current_thread(|thread| -> Option<()> {
            let thread = thread?;
            let native = if is_guests { None } else { Some(NativeJump::exception(buffer, value)?) };
            let call = LibraryCall::of_caller()?;
            let exception = native.or_else(|| {
                _ = unwinding::long_jump(thread, buffer, value);
                thread.take_exception()
            });
            call.abandon(thread, exception?)
        });
        siglongjmp(buffer, value)
    }
}
