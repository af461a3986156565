//! Frees what a native thread holds once the last guest code has run on it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;

/// How often the C library goes through a dying thread's keys.
const DESTRUCTOR_ROUNDS: u8 = 4;

/// What is freed, in order.
pub(crate) enum Stage {
    Threads,
    Variables,
}

type Hook = Cell<Option<fn()>>;

thread_local! {
    static ROUNDS: Cell<u8> = const { Cell::new(0) };
    static HOOKS: [Hook; 2] = const { [const { Cell::new(None) }; 2] };
}

/// Has `hook` run when the calling thread ends, after the destructors of its keys.
pub(crate) fn run_last(stage: Stage, hook: fn()) {
    HOOKS.with(|hooks| hooks[stage as usize].set(Some(hook)));
    arm();
}

/// Whether the calling thread is ending.
pub(crate) fn has_begun() -> bool {
    ROUNDS.get() != 0
}

fn arm() {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    // SAFETY: the key is made once, and its value is never read.
    unsafe {
        let key = *KEY.get_or_init(|| {
            let mut key = libc::pthread_key_t::MAX;
            libc::pthread_key_create(&mut key, Some(clean_up));
            key
        });
        libc::pthread_setspecific(key, std::ptr::dangling());
    }
}

/// Waits for the last round, since the destructors of the guest's own keys are guest code.
unsafe extern "C" fn clean_up(_: *mut c_void) {
    if ROUNDS.replace(ROUNDS.get() + 1) + 1 < DESTRUCTOR_ROUNDS {
        return arm();
    }
    HOOKS.with(|hooks| hooks.iter().filter_map(Cell::take).for_each(|hook| hook()));
}
