//! Lets a failure inside a native library become an unwind, where it would end the process.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io;
use std::sync::OnceLock;

use crate::memory::page_size;
use crate::processor;
use crate::unwind::{_Unwind_Resume_or_Rethrow, Caught, unhandled};

/// Raises an exception, and ends the process if no frame will catch it.
///
/// # Safety
/// The exception is live, and the frames down to its catcher may be unwound.
pub unsafe fn raise(exception: Caught) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        try_raise(exception);
        unhandled(exception.0)
    }
}

/// Raises an exception, and returns if no frame will catch it.
///
/// # Safety
/// As for [`raise`].
pub unsafe fn try_raise(exception: Caught) {
    // SAFETY: the caller's promise.
    unsafe { _Unwind_Resume_or_Rethrow(exception.0 as *mut c_void) };
}

/// Makes every call of a library's function go to `replacement`, the library's own calls too,
/// which no symbol can interpose.
///
/// # Safety
/// Both have one signature. `function` is at least 16 bytes long, and no thread is running it.
pub unsafe fn divert(function: usize, replacement: usize) -> io::Result<()> {
    let code = processor::jump(replacement, &[]);
    let page = function / page_size() * page_size();
    let protect = |extra| {
        let protection = libc::PROT_READ | libc::PROT_EXEC | extra;
        // SAFETY: the pages hold code, and stay executable throughout.
        match unsafe { libc::mprotect(page as _, function + code.len() - page, protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    protect(libc::PROT_WRITE)?;
    // SAFETY: the bytes are writable now, and the caller vouches that they may be replaced.
    unsafe {
        std::ptr::copy_nonoverlapping(code.as_ptr(), function as *mut u8, code.len());
        processor::flush_code(function as *const u8, code.len());
    }
    processor::synchronise_cores();
    protect(0)
}

/// What is told of a trap: the path of its library, and its symbol if it has one.
/// It may raise an exception. If it returns, the signal takes its former course.
pub type TrapHandler = fn(library: &str, symbol: Option<&str>);

static HANDLER: OnceLock<(TrapHandler, libc::sigaction)> = OnceLock::new();

/// Sets the process's one handler for the instruction that compilers trap with. Later calls do nothing.
pub fn on_invalid_instruction(handler: TrapHandler) {
    // SAFETY: zeroes are a valid `sigaction`, and `signalled` has the type that SA_SIGINFO asks for.
    // With SA_NODEFER, an unwind out of it leaves the signal mask as it was.
    HANDLER.get_or_init(|| unsafe {
        let [mut action, mut former]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = signalled as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(processor::TRAP_SIGNAL, &action, &mut former);
        (handler, former)
    });
}

unsafe extern "C-unwind" fn signalled(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some((handler, former)) = HANDLER.get() else { return };
    // SAFETY: the kernel gives the signal's details, and `dladdr` gives strings or null. The signal
    // is synchronous, so it interrupts no allocation.
    unsafe {
        let text = |name: *const c_char| CStr::from_ptr(name.as_ref()?).to_str().ok();
        let mut place: libc::Dl_info = std::mem::zeroed();
        let is_fault = (*info).si_code > 0;
        if is_fault
            && libc::dladdr((*info).si_addr(), &mut place) != 0
            && let Some(library) = text(place.dli_fname)
        {
            handler(library, text(place.dli_sname));
        }
        libc::sigaction(signal, former, std::ptr::null_mut());
        if !is_fault {
            libc::raise(signal);
        }
    }
}
