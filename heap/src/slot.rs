//! The one way to change a pointer in the heap.

use crate::{Trace, Tracer};
use std::cell::Cell;

/// A mutable field of a cell, with a write barrier.
#[derive(Debug, Default, Clone)]
#[repr(transparent)]
pub struct Slot<V: Copy = crate::Value>(Cell<V>);

impl<V: Copy> Slot<V> {
    /// A slot that holds `value`.
    #[inline]
    pub const fn new(value: V) -> Slot<V> {
        Slot(Cell::new(value))
    }

    /// The current contents.
    #[inline]
    pub fn get(&self) -> V {
        self.0.get()
    }

    /// Stores `value`.
    #[inline]
    pub fn set(&self, value: V) {
        self.replace(value);
    }

    /// Stores `value` and returns what was there.
    #[inline]
    pub fn replace(&self, value: V) -> V {
        if align_of::<V>() == align_of::<usize>() {
            crate::cards::dirty(self.0.as_ptr() as usize);
        }
        self.0.replace(value)
    }
}

impl<V: Copy + Trace> Trace for Slot<V> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.get().trace(tracer);
    }
}
