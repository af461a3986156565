//! Pointers that do not keep their targets alive.

use crate::properties::MAP_ENTRY_BYTES;
use crate::trace::Weak;
use crate::{Gc, Heap, Slot, Trace, Tracer, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// A reference that is cleared when nothing else reaches its target.
pub struct WeakRef(Slot);

crate::heap_type!(WeakRef, "weak reference");

impl WeakRef {
    /// A weak reference to `target`.
    pub fn new(heap: &Heap, target: Value) -> Gc<WeakRef> {
        heap.alloc(WeakRef(Slot::new(target)))
    }

    /// The target, unless it has been collected.
    pub fn get(&self) -> Option<Value> {
        Some(self.0.get()).filter(|target| !target.is_empty())
    }
}

impl Trace for WeakRef {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.weak(self);
    }
}

impl Weak for WeakRef {
    fn forget_dead(&self, tracer: &Tracer) {
        if !tracer.is_live(self.0.get()) {
            self.0.set(Value::EMPTY);
        }
    }
}

/// A map by identity whose entries last only while something else reaches their keys.
pub struct Ephemerons(RefCell<FxHashMap<Value, Value>>);

crate::heap_type!(Ephemerons, "weak table");

impl Ephemerons {
    /// An empty table.
    pub fn new(heap: &Heap) -> Gc<Ephemerons> {
        heap.alloc(Ephemerons(RefCell::default()))
    }

    /// The value for `key`.
    pub fn get(&self, key: Value) -> Option<Value> {
        self.0.borrow().get(&key).copied()
    }

    /// Sets the value for `key`.
    pub fn insert(&self, key: Value, value: Value) {
        let mut entries = self.0.borrow_mut();
        if entries.len() == entries.capacity() {
            let bytes = 2 * entries.len().max(2) * MAP_ENTRY_BYTES;
            Heap::holding(self).claim_external(bytes);
        }
        entries.insert(key, value);
    }

    /// Its keys and values, in no particular order.
    pub fn entries(&self) -> Vec<(Value, Value)> {
        self.0.borrow().iter().map(|(&key, &value)| (key, value)).collect()
    }

    /// Removes the entry for `key`, and returns its value.
    pub fn remove(&self, key: Value) -> Option<Value> {
        self.0.borrow_mut().remove(&key)
    }
}

impl Trace for Ephemerons {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external(self.0.borrow().capacity() * MAP_ENTRY_BYTES);
        tracer.weak(self);
    }
}

impl Weak for Ephemerons {
    fn revisit(&self, tracer: &mut Tracer) {
        for (&key, &value) in self.0.borrow().iter() {
            tracer.value_while_live(key, value);
        }
    }

    fn forget_dead(&self, tracer: &Tracer) {
        let mut entries = self.0.borrow_mut();
        entries.retain(|&key, _| tracer.is_live(key));
        if entries.capacity() > 4 * entries.len() + 1024 {
            entries.shrink_to_fit();
        }
    }
}
