//! The ordered table from keys to slots behind a shape.

use crate::{Heap, Value};
use rustc_hash::FxHashMap;

/// Searching this many entries is faster than hashing.
const MAX_UNINDEXED: usize = 8;
/// What a hash map of two words takes for each entry that it has room for.
pub(crate) const MAP_ENTRY_BYTES: usize = 20;

/// Where an object keeps the value of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Property {
    /// Compared by its bits, so a string must be interned.
    pub key: Value,
    /// The index for [`Object::slot`](crate::Object::slot).
    pub slot: u32,
    /// Attributes, whose meaning is the language's.
    pub flags: u8,
}

#[derive(Default)]
pub(crate) struct Table {
    /// In order of addition. A removed entry has the key `EMPTY` until the next compaction.
    pub entries: Vec<Property>,
    index: FxHashMap<Value, u32>,
    pub free_slots: Vec<u32>,
    removed: usize,
}

impl Table {
    pub fn new(entries: Vec<Property>) -> Table {
        let mut table = Table { entries, ..Table::default() };
        table.reindex();
        table
    }

    fn reindex(&mut self) {
        self.index.clear();
        if self.entries.len() > MAX_UNINDEXED {
            let live = self.entries.iter().zip(0..).filter(|(entry, _)| !entry.key.is_empty());
            self.index.extend(live.map(|(entry, position)| (entry.key, position)));
        }
    }

    #[inline]
    pub fn position(&self, key: Value) -> Option<usize> {
        if self.entries.len() > MAX_UNINDEXED {
            self.index.get(&key).map(|&position| position as usize)
        } else {
            self.entries.iter().position(|entry| entry.key == key)
        }
    }

    /// Accounts for the memory that the next `push` takes, before anything changes.
    pub fn make_room(&mut self, heap: &Heap) {
        let length = self.entries.len();
        if length == self.entries.capacity() {
            let more = heap.growth::<[Property; 3]>(length, length.max(4));
            heap.claim_external((length + more) * size_of::<Property>());
            self.entries.reserve_exact(more);
        }
        if self.index.len() == self.index.capacity() {
            heap.claim_external(2 * self.index.len() * MAP_ENTRY_BYTES);
        }
    }

    pub fn push(&mut self, property: Property) {
        self.entries.push(property);
        match self.entries.len() {
            ..=MAX_UNINDEXED => {}
            length if length == MAX_UNINDEXED + 1 => self.reindex(),
            length => drop(self.index.insert(property.key, length as u32 - 1)),
        }
    }

    pub fn remove(&mut self, key: Value) -> Option<Property> {
        let position = self.position(key)?;
        let property = self.entries[position];
        self.entries[position].key = Value::EMPTY;
        self.index.remove(&key);
        self.free_slots.push(property.slot);
        self.removed += 1;
        if self.removed * 2 > self.entries.len() {
            self.entries.retain(|entry| !entry.key.is_empty());
            self.removed = 0;
            self.reindex();
        }
        Some(property)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Table>()
            + self.entries.capacity() * size_of::<Property>()
            + self.index.capacity() * MAP_ENTRY_BYTES
    }
}
