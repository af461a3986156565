//! References that do not keep their targets alive. Any poll may clear one, so a builtin that uses
//! one has the effect of reading or writing [`Region::OBJECTS`].
#![allow(unsafe_code)]

use perigord_engine as raw;

use super::gc::behind_handle;
use super::handles::Handle;
use super::{Gc, Heap, Value};
use crate::{Region, effects};

/// A reference that is cleared when nothing else reaches its target.
#[repr(transparent)]
pub struct WeakRef(Handle);

behind_handle!([] WeakRef, raw::WeakRef);

impl WeakRef {
    /// A weak reference to `target`.
    pub fn new(heap: &Heap, target: Value) -> Gc<WeakRef> {
        heap.make(|raw| raw::WeakRef::new(raw, heap.handles().admit(&target)))
    }

    /// The target, unless it has been collected.
    pub fn get(&self) -> Option<Value> {
        effects::read(Region::ITEMS, "follow a weak reference");
        self.cell().get().map(|target| self.0.table.hold(target))
    }
}

/// A map by identity whose entries last only while something else reaches their keys.
#[repr(transparent)]
pub struct Ephemerons(Handle);

behind_handle!([] Ephemerons, raw::Ephemerons);

impl Ephemerons {
    /// An empty table.
    pub fn new(heap: &Heap) -> Gc<Ephemerons> {
        heap.make(raw::Ephemerons::new)
    }

    /// The value for `key`.
    pub fn get(&self, key: Value) -> Option<Value> {
        effects::read(Region::ITEMS, "read a weak table");
        let table = &self.0.table;
        self.cell().get(table.admit(&key)).map(|value| table.hold(value))
    }

    /// Sets the value for `key`.
    pub fn insert(&self, key: Value, value: Value) {
        effects::write(Region::ITEMS, "change a weak table");
        self.cell().insert(self.0.table.admit(&key), self.0.table.admit(&value));
    }

    /// Removes the entry for `key`, and returns its value.
    pub fn remove(&self, key: Value) -> Option<Value> {
        effects::write(Region::ITEMS, "change a weak table");
        let table = &self.0.table;
        self.cell().remove(table.admit(&key)).map(|value| table.hold(value))
    }
}
