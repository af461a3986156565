//! What bitcode means by itself, before anything is linked.

pub(crate) mod assembly;
pub(crate) mod constants;
pub(crate) mod demangle;
pub(crate) mod names;
pub(crate) mod operands;
pub(crate) mod prototype;
pub(crate) mod shape;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A table's lock. A panic cannot leave an insertion half done, so poison is ignored.
pub(crate) fn locked<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}
