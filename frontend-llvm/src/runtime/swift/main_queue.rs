//! The end of an asynchronous program's `main`.
//!
//! Natively `dispatch_main` ends the main thread, whose destructors hand the main queue to the
//! workers. That thread also holds the context, so here it stays and serves the queue itself, in
//! the way that libdispatch offers to run loops.
#![allow(unsafe_code)]

use std::ffi::c_int;

use crate::native::libraries::system_symbol;

pub(super) fn substitute(name: &str) -> Option<usize> {
    match name {
        // With Foundation, the runtime serves the queue from a run loop by itself.
        "swift_task_asyncMainDrainQueue" if system_symbol("CFRunLoopRun").is_some() => None,
        "swift_task_asyncMainDrainQueue"
        | "dispatch_main"
        | "$s8Dispatch12dispatchMains5NeverOyF" => hooks().map(|_| serve as *const () as usize),
        _ => None,
    }
}

fn hooks() -> Option<(usize, usize)> {
    system_symbol("_dispatch_get_main_queue_handle_4CF")
        .zip(system_symbol("_dispatch_main_queue_callback_4CF"))
}

extern "C-unwind" fn serve() -> ! {
    let (handle, drain) = hooks().expect("it is only offered if they exist");
    // SAFETY: the hooks have these types, and the handle is an event descriptor that stays open.
    unsafe {
        let handle: extern "C" fn() -> c_int = std::mem::transmute(handle);
        let drain: extern "C-unwind" fn(usize) = std::mem::transmute(drain);
        let mut wake_up = libc::pollfd { fd: handle(), events: libc::POLLIN, revents: 0 };
        loop {
            drain(0);
            if libc::poll(&mut wake_up, 1, -1) > 0 {
                libc::eventfd_read(wake_up.fd, &mut 0);
            }
        }
    }
}
