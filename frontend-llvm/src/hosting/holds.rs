//! The functions of the system's libraries that go on using an address after they have returned.

use std::sync::atomic::Ordering::SeqCst;

use crate::runtime::substitutes::{Substitute, before_native};

#[derive(Clone, Copy)]
enum Hold {
    /// Until the thread that it starts has ended.
    Thread,
    /// For good, if this argument points into an image.
    Argument(usize),
    Always,
}

/// Parts of the mangled names of C++ and Rust.
const MANGLED: [&str; 15] = [
    "St13set_terminate",
    "St14set_unexpected",
    "St15set_new_handler",
    "6locale6global",
    "16_M_install_cache",
    "5rdbufEPSt15basic_streambuf",
    "8ios_base17register_callback",
    "5imbueERKSt6locale",
    "3pmr20set_default_resource",
    "25notify_all_at_thread_exit",
    "3std2rt19lang_start_internal",
    "3std9panicking8set_hook",
    "3std5alloc20set_alloc_error_hook",
    "set_output_capture",
    "spawnhook14add_spawn_hook",
];

fn hold_of(name: &str) -> Option<Hold> {
    Some(match name {
        "pthread_create" | "thrd_create" => Hold::Thread,
        "putenv" | "hsearch" | "openlog" | "fmemopen" | "open_memstream" | "open_wmemstream"
        | "setstate" => Hold::Argument(0),
        "setvbuf" | "setbuf" | "setbuffer" | "initstate" | "sigset" | "ssignal" => {
            Hold::Argument(1)
        }
        "dlopen"
        | "dlmopen"
        | "dlsym"
        | "dlvsym"
        | "on_exit"
        | "fopencookie"
        | "sigaltstack"
        | "timer_create"
        | "mq_notify"
        | "aio_read"
        | "aio_write"
        | "lio_listio"
        | "getaddrinfo_a"
        | "register_printf_specifier"
        | "register_printf_function"
        | "mcheck" => Hold::Always,
        _ if !name.starts_with(['_']) => return None,
        _ if name.contains("St6thread15_M_start_thread") => Hold::Thread,
        _ if name.contains("3std3sys") && name.contains("6Thread3new") => Hold::Thread,
        _ if MANGLED.iter().any(|part| name.contains(part)) => Hold::Always,
        _ => return None,
    })
}

pub(super) fn find(name: &str) -> Option<Substitute> {
    hold_of(name)?;
    Some(|b, unit, name, signature| {
        let (instance, hold) = (unit.image().instance, hold_of(name).expect("it was found"));
        before_native(b, unit, name, signature, move |_, arguments| {
            match hold {
                Hold::Thread => _ = instance.started.fetch_add(1, SeqCst),
                Hold::Argument(index)
                    if !arguments.get(index).is_some_and(|&it| instance.contains(it as usize)) => {}
                Hold::Argument(_) | Hold::Always => instance.stay(),
            }
            Ok(())
        })
    })
}

/// The address of the environment's array, which a guest can replace with its own.
pub(super) fn environment() -> usize {
    unsafe extern "C" {
        static mut environ: *const *const std::ffi::c_char;
    }
    // SAFETY: only reads the pointer.
    unsafe { environ }.addr()
}
