//! `longjmp` between guest and native frames, as in a library that reports errors that way.
//!
//! Guest frames cannot just be skipped. So a jump over some is an exception until it has passed the
//! last of them, and only there a real `longjmp`.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::io;

use perigord_engine::Exception;
use perigord_native::abi::{Kind, Signature};
use perigord_native::stub::{self, Leave};
use perigord_native::{Landing, interposing, stack_of_jump_buffer};

use super::unwinding;

pub(crate) const NAMES: [&str; 4] = ["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"];

unsafe extern "C" {
    fn siglongjmp(buffer: usize, value: c_int) -> !;
}

/// A jump to a buffer that native code has set.
pub(crate) struct NativeJump {
    arguments: [u64; 2],
    /// The stub in whose caller it becomes real.
    last: usize,
}

impl NativeJump {
    /// `None` unless it leaves guest frames.
    ///
    /// # Safety
    /// `buffer` is a `jmp_buf`.
    pub unsafe fn exception(buffer: usize, value: c_int) -> Option<Exception> {
        // SAFETY: the caller's promise.
        let last = stub::left_by_jump(unsafe { stack_of_jump_buffer(buffer) })?;
        Some(Exception::Jump(Box::new(NativeJump {
            arguments: [buffer as u64, value as u32 as u64],
            last,
        })))
    }

    /// How the running stub goes on, if it is the last that the jump leaves.
    pub fn arrival(&self) -> Option<Leave> {
        thread_local!(static ARGUMENTS: Cell<[u64; 2]> = const { Cell::new([0; 2]) });
        ARGUMENTS.set(self.arguments);
        (self.last == stub::running()).then(|| Leave::TailCall {
            target: siglongjmp as *const () as usize,
            signature: Signature::c(&[Kind::I64, Kind::I32], None),
            args: ARGUMENTS.with(Cell::as_ptr).cast(),
        })
    }
}

/// Has the libraries that are loaded make their jumps here.
pub(crate) fn intercept() -> io::Result<()> {
    let is_jump = |name: &[u8]| NAMES.iter().any(|it| it.as_bytes() == name);
    // SAFETY: it stands for each of them.
    unsafe {
        interposing::rebind(&|name| {
            is_jump(name.to_bytes()).then_some(long_jump as *const () as usize)
        })
    }
}

unsafe extern "C" fn long_jump(buffer: usize, value: c_int) -> ! {
    // SAFETY: the library's promise, as to the C library. The frames are those that it means to leave.
    unsafe {
        let is_guests = unwinding::is_guests_buffer(buffer);
        crate::with_current_thread(|thread| -> Option<()> {
            let thread = thread?;
            let native = if is_guests { None } else { Some(NativeJump::exception(buffer, value)?) };
            let landing = Landing::of_calling_library()?;
            let exception = native.or_else(|| {
                _ = unwinding::long_jump(thread, buffer, value);
                thread.take_exception()
            });
            landing.leap(exception?.into_native(thread))
        });
        siglongjmp(buffer, value)
    }
}
