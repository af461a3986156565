//! The runtime's own threads.
#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::thread::{Builder, JoinHandle};

use crate::floats::in_default_environment;
use crate::memory::Mapping;

/// A thread that has its stack but cannot get the rest of its memory ends the process.
const ROOM_TO_START: usize = 10 << 20;

/// Starts a thread that is never given a guest's signals or its rounding mode, unless the system
/// has no room for one.
pub fn spawn_helper<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    Mapping::reserve(ROOM_TO_START)?;
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read. The new thread inherits the mask.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
        let spawn = || in_default_environment(|| Builder::new().name(name.into()).spawn(work));
        let spawned = crate::solitude::keeping(spawn);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut());
        spawned
    }
}
