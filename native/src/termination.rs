//! Turns `SIGTERM` into a call on a thread of the runtime's.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: a semaphore is made to be shared.
unsafe impl Sync for Semaphore {}

static RECEIVED: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));
static LISTENER: AtomicI32 = AtomicI32::new(0);

/// Calls `react` for each `SIGTERM`, which then no longer ends the process. Only the first call in
/// a process counts. A forked child still dies of it, and a guest's own handler replaces this.
pub fn on_termination(react: impl Fn() + Send + 'static) -> std::io::Result<()> {
    if LISTENER.swap(std::process::id() as i32, SeqCst) != 0 {
        return Ok(());
    }
    // SAFETY: the semaphore is made once, before anything uses it.
    unsafe { libc::sem_init(RECEIVED.0.get().cast(), 0, 0) };
    crate::spawn_helper("perigord-term", move || {
        loop {
            // SAFETY: it was made above.
            if unsafe { libc::sem_wait(RECEIVED.0.get().cast()) } == 0 {
                react();
            }
        }
    })?;
    // SAFETY: the handler only does what a handler may.
    unsafe { libc::signal(libc::SIGTERM, handle as *const () as usize) };
    Ok(())
}

extern "C" fn handle(signal: c_int) {
    // SAFETY: all of these may be called in a handler, and none sets `errno` when it succeeds.
    unsafe {
        if libc::getpid() == LISTENER.load(SeqCst) {
            libc::sem_post(RECEIVED.0.get().cast());
        } else {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
