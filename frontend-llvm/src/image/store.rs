//! Values of any type that are freed together.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::basics::locked;

/// A box that references point into, which a `Box` does not allow while it moves.
struct Kept(NonNull<dyn Any + Send>);

// SAFETY: it is a box of something that can be sent.
unsafe impl Send for Kept {}

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and its references ended with the store.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

pub(super) struct Store {
    values: Mutex<Vec<Kept>>,
    /// The address of what each type of closure has made.
    singletons: Mutex<BTreeMap<TypeId, usize>>,
}

impl Store {
    pub const fn new() -> Store {
        Store { values: Mutex::new(Vec::new()), singletons: Mutex::new(BTreeMap::new()) }
    }

    /// # Safety
    /// The reference is not used once the store has been dropped.
    pub unsafe fn keep<T: Send + 'static>(&self, value: T) -> &'static T {
        let value = NonNull::from(Box::leak(Box::new(value)));
        locked(&self.values).push(Kept(value));
        // SAFETY: the caller's promise.
        unsafe { value.as_ref() }
    }

    /// # Safety
    /// As for [`keep`](Self::keep).
    pub unsafe fn once<T: Send + Sync + 'static, F: FnOnce() -> T + 'static>(
        &self,
        make: F,
    ) -> &'static T {
        let known = locked(&self.singletons).get(&TypeId::of::<F>()).copied();
        // SAFETY: the caller's promise. A closure's type decides its result's.
        unsafe {
            let address = known.unwrap_or_else(|| {
                let made = std::ptr::from_ref(self.keep(make())) as usize;
                *locked(&self.singletons).entry(TypeId::of::<F>()).or_insert(made)
            });
            &*(address as *const T)
        }
    }
}

impl Drop for Store {
    /// Later values may refer to earlier ones.
    fn drop(&mut self) {
        std::mem::take(&mut *locked(&self.values)).into_iter().rev().for_each(drop);
    }
}
