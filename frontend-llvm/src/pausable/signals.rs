//! What a pausable program has asked to happen on signals.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use serde::{Deserialize, Serialize};

use super::library::address;
use super::space;
use crate::runtime::signals;

/// For each signal whose action the program has set, the one that the process had before.
static DISPLACED: [AtomicPtr<libc::sigaction>; 65] = [const { AtomicPtr::new(null_mut()) }; 65];

/// Each signal's handler, flags and mask.
#[derive(Serialize, Deserialize)]
pub(super) struct Actions(BTreeMap<c_int, (usize, c_int, u64)>);

unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the guest's promise, as to the C library. Zeroes are a valid `sigaction`.
    unsafe {
        if let Some(slot) =
            DISPLACED.get(number as usize).filter(|it| !new.is_null() && it.load(SeqCst).is_null())
        {
            let mut before = zeroed();
            if libc::sigaction(number, null(), &mut before) == 0 {
                slot.store(Box::into_raw(Box::new(before)), SeqCst);
            }
        }
        let status = signals::sigaction(number, new, old);
        // The runtime's own handlers are not the program's to see.
        if let Some(old) = old.as_mut().filter(|_| status == 0) {
            let is_runtimes =
                old.sa_sigaction > libc::SIG_IGN && !space::contains(old.sa_sigaction);
            *old = match is_runtimes {
                true => zeroed(),
                false => action(old.sa_sigaction, old.sa_flags, mask_of(old)),
            };
        }
        status
    }
}

fn mask_of(action: &libc::sigaction) -> u64 {
    // SAFETY: a set starts with a word that has a bit for each of the 64 signals.
    unsafe { *(&raw const action.sa_mask).cast() }
}

fn action(handler: usize, flags: c_int, mask: u64) -> libc::sigaction {
    // SAFETY: zeroes are a valid `sigaction`, and the set is as in `mask_of`.
    unsafe {
        let mut action = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..zeroed() };
        *(&raw mut action.sa_mask).cast() = mask;
        action
    }
}

unsafe extern "C" fn signal<const FLAGS: c_int>(number: c_int, handler: usize) -> usize {
    let mut old = action(0, 0, 0);
    // SAFETY: the guest's promise, as to the C library.
    let status = unsafe { sigaction(number, &action(handler, FLAGS, 0), &mut old) };
    if status == 0 { old.sa_sigaction } else { libc::SIG_ERR }
}

fn changed() -> impl Iterator<Item = (c_int, &'static AtomicPtr<libc::sigaction>)> {
    (0..).zip(&DISPLACED).filter(|it| !it.1.load(SeqCst).is_null())
}

pub(super) fn saved() -> Actions {
    let current = |(number, _)| {
        let mut current = action(0, 0, 0);
        // SAFETY: it only asks.
        unsafe { sigaction(number, null(), &mut current) };
        (number, (current.sa_sigaction, current.sa_flags, mask_of(&current)))
    };
    Actions(changed().map(current).collect())
}

/// # Safety
/// The handlers are those of the program that has the space.
pub(super) unsafe fn restore(saved: Actions) {
    for (number, (handler, flags, mask)) in saved.0 {
        // SAFETY: the caller's promise.
        unsafe { sigaction(number, &action(handler, flags, mask), null_mut()) };
    }
}

/// Gives the process its own actions back.
pub(super) fn forget() {
    for (number, slot) in changed() {
        // SAFETY: the slot's box was made above, and holds an action that the process had.
        unsafe {
            libc::sigaction(number, &*Box::from_raw(slot.swap(null_mut(), SeqCst)), null_mut())
        };
        signals::forget_handler(number);
    }
}

/// Keeps the program's handlers from changing its memory while `work` reads it.
pub(super) fn holding<R>(work: impl FnOnce() -> R) -> R {
    let handled = saved().0.into_iter().filter(|(_, action)| action.0 > libc::SIG_IGN);
    let held = action(0, 0, handled.map(|(number, _)| 1 << (number - 1)).sum()).sa_mask;
    let mut before = held;
    // SAFETY: it only changes this thread's mask.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before) };
    let result = work();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut()) };
    result
}

pub(super) fn find(name: &str) -> Option<usize> {
    Some(match name {
        "sigaction" => address!(sigaction),
        "signal" | "bsd_signal" => address!(signal::<{ libc::SA_RESTART }>),
        "__sysv_signal" | "sysv_signal" => {
            address!(signal::<{ libc::SA_RESETHAND | libc::SA_NODEFER }>)
        }
        _ => return None,
    })
}
