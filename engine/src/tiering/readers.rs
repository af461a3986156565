//! The compilations that are under way, which may be reading what a language wants to free.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError, Weak};

type Garbage = Mutex<Vec<Arc<dyn Any + Send + Sync>>>;

static READERS: Mutex<Vec<Weak<Garbage>>> = Mutex::new(Vec::new());

/// A compilation holds this from before it looks at its function.
pub(super) fn enter() -> Arc<Garbage> {
    let (garbage, mut readers) =
        (Arc::default(), READERS.lock().unwrap_or_else(PoisonError::into_inner));
    readers.retain(|reader| reader.strong_count() > 0);
    readers.push(Arc::downgrade(&garbage));
    garbage
}

/// Drops a handle once the compilations that are now under way have ended. It is for what
/// [retired](crate::Function::retire) functions referred to by address.
pub fn drop_after_compilations(handle: Arc<dyn Any + Send + Sync>) {
    let readers = READERS.lock().unwrap_or_else(PoisonError::into_inner).clone();
    for garbage in readers.iter().filter_map(Weak::upgrade) {
        garbage.lock().unwrap_or_else(PoisonError::into_inner).push(handle.clone());
    }
}
