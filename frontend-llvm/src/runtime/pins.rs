//! What ties a program to its process for good.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::basics::names;

/// Set before any native code runs that might start a thread or keep the program's addresses.
pub(crate) static IS_PINNED: AtomicBool = AtomicBool::new(false);

/// Each cause, with the flag that says whether it has come about.
static CAUSES: Mutex<Vec<(&AtomicBool, Cause)>> = Mutex::new(Vec::new());

enum Cause {
    Call(&'static str),
    Other(String),
}

fn causes() -> MutexGuard<'static, Vec<(&'static AtomicBool, Cause)>> {
    CAUSES.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(crate) fn is_pinned() -> bool {
    IS_PINNED.load(Relaxed)
}

pub(crate) fn clear() {
    causes().clear();
}

/// The flag that a call of this native function is to set.
pub(crate) fn watch(name: &'static str) -> &'static AtomicBool {
    let flag = Box::leak(Box::default());
    causes().push((flag, Cause::Call(name)));
    flag
}

/// Pins the program. `cause` reads on from "the program".
pub(crate) fn pin(cause: impl Into<String>) {
    IS_PINNED.store(true, Relaxed);
    causes().push((&IS_PINNED, Cause::Other(cause.into())));
}

/// Why the program cannot move, if it is pinned.
pub(crate) fn cause() -> Option<String> {
    const MOST_NAMED: usize = 5;
    if !is_pinned() {
        return None;
    }
    let mut calls = Vec::new();
    for (_, cause) in causes().iter().filter(|it| it.0.load(Relaxed)) {
        match cause {
            Cause::Call(name @ ("pthread_create" | "thrd_create")) => {
                return Some(format!("the program has started a thread, with `{name}`"));
            }
            Cause::Call(name) => calls.push(format!("`{}`", names::display(name))),
            Cause::Other(cause) => return Some(format!("the program {cause}")),
        }
    }
    calls.truncate(MOST_NAMED);
    Some(format!("the program has called {}, whose native state cannot move", calls.join(", ")))
}
