//! Handles that keep a value alive from outside the heap.

use crate::{Heap, Trace, Tracer, Value};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(crate) struct Roots(Mutex<Table>);

#[derive(Default)]
struct Table {
    values: Vec<Value>,
    free: Vec<usize>,
}

impl Roots {
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Trace for Roots {
    fn trace(&self, tracer: &mut Tracer) {
        // As a slice, since the table is the host's memory and does not count as the heap's.
        self.lock().values[..].trace(tracer);
    }
}

/// Keeps a [`Value`] or [`Gc`](crate::Gc) alive wherever it is stored. Any thread may clone or drop
/// it, even after the heap is gone; its value is valid only as long as the heap.
pub struct Root<V = Value> {
    roots: Arc<Roots>,
    index: usize,
    value: V,
}

impl<V: Copy + Into<Value>> Root<V> {
    /// Roots `value`, which belongs to `heap`.
    pub fn new(heap: &Heap, value: V) -> Root<V> {
        Root::register(&heap.state().roots, value)
    }

    fn register(roots: &Arc<Roots>, value: V) -> Root<V> {
        let mut table = roots.lock();
        let index = table.free.pop().unwrap_or_else(|| {
            table.values.push(Value::UNDEFINED);
            table.values.len() - 1
        });
        table.values[index] = value.into();
        Root { roots: roots.clone(), index, value }
    }

    /// The rooted value.
    #[inline]
    pub fn get(&self) -> V {
        self.value
    }

    /// Whether this root was made for `heap`.
    pub fn belongs_to(&self, heap: &Heap) -> bool {
        Arc::ptr_eq(&self.roots, &heap.state().roots)
    }
}

impl<V: Copy + Into<Value>> Clone for Root<V> {
    fn clone(&self) -> Root<V> {
        Root::register(&self.roots, self.value)
    }
}

impl<V> Drop for Root<V> {
    fn drop(&mut self) {
        let mut table = self.roots.lock();
        table.values[self.index] = Value::UNDEFINED;
        table.free.push(self.index);
    }
}

impl<V: std::fmt::Debug> std::fmt::Debug for Root<V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value.fmt(f)
    }
}
