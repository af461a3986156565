//! Functions that a native link takes from static libraries, or that cannot work as they are.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};

use super::{allocator, native_jumps, side_stack, signals, unwinding};
use crate::native::libraries;
use crate::native::libraries::system_symbol;

unsafe extern "C" {
    fn __cxa_atexit(function: usize, argument: usize, image: usize) -> c_int;
    fn __cxa_at_quick_exit(function: usize, image: usize) -> c_int;
}

/// Has the process call `function(argument)` when it exits, or when `image` is finalised.
///
/// # Safety
/// The function can be called so for the rest of the process.
pub(crate) unsafe fn at_exit(function: usize, argument: usize, image: usize) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { __cxa_atexit(function, argument, image) }
}

unsafe extern "C" fn atexit(function: usize) -> c_int {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { at_exit(function, 0, 0) }
}

unsafe extern "C" fn at_quick_exit(function: usize) -> c_int {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { __cxa_at_quick_exit(function, 0) }
}

extern "C" fn nothing() {}

/// A library's constructors run before its calls can be bound, so they get the runtime's blocks.
pub(crate) unsafe extern "C" fn open_library(file: *const c_char, flags: c_int) -> usize {
    let open = || {
        // SAFETY: the guest's promise, as to the C library.
        let library = unsafe { libc::dlopen(file, flags) } as usize;
        // SAFETY: it stands for each function of those names.
        if library == 0 || unsafe { libraries::interpose(native_jumps::replacement) }.is_ok() {
            library
        } else {
            0
        }
    };
    crate::with_current_thread(|thread| {
        thread.map_or_else(open, |it| allocator::for_runtime(it, open))
    })
}

pub(crate) fn native(name: &str) -> Option<usize> {
    let address = match name {
        "atexit" => atexit as *const (),
        "at_quick_exit" => at_quick_exit as *const (),
        "dlopen" => open_library as *const (),
        "pthread_atfork" => libc::pthread_atfork as *const (),
        "pthread_getattr_np" => side_stack::thread_attributes as *const (),
        "__libc_stack_end" => return side_stack::end_of_main_stack(),
        "__libc_single_threaded" => return Some(perigord_native::solitude::flag()),
        "signal" | "bsd_signal" => signals::signal as *const (),
        "__sysv_signal" | "sysv_signal" => signals::signal_once as *const (),
        "sigaction" => signals::sigaction as *const (),
        "__pthread_register_cancel" | "__pthread_register_cancel_defer" => {
            unwinding::register_clean_up as *const ()
        }
        "__pthread_unregister_cancel" | "__pthread_unregister_cancel_restore" => {
            unwinding::unregister_clean_up as *const ()
        }
        // For a program that is resumed from a snapshot, whose frames have no checkpoints.
        "vfork" => libc::fork as *const (),
        // It tells the atomic functions of Rust's native code about aarch64's extensions.
        "__rust_enable_lse" => nothing as *const (),
        "__stack_chk_fail_local" => return system_symbol("__stack_chk_fail"),
        "__cpu_model" | "__cpu_indicator_init" => {
            let name = CString::new(name).ok()?;
            // SAFETY: only looks a name up. libgcc_s keeps these two under an old version.
            unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), c"GCC_4.8.0".as_ptr()) }
                .cast_const()
                .cast()
        }
        _ => return None,
    };
    (!address.is_null()).then_some(address as usize)
}
