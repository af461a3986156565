//! The hash table behind `Map` and `Set`, which remembers the order of insertion.

use crate::prelude::*;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// As many entries as node allows.
const MAX_ENTRIES: usize = 1 << 24;

/// Searching this many entries is about as fast as hashing.
const MOST_UNINDEXED: usize = 8;

#[derive(Default)]
pub(crate) struct Table(RefCell<Contents>);

#[derive(Default)]
struct Contents {
    /// In order of insertion. A removed entry has the key `EMPTY` until the next compaction.
    entries: Vec<Entry>,
    /// Empty while there are few entries.
    positions: HashTable<u32>,
    /// How many entries are not removed.
    count: usize,
    /// All entries before this one are removed.
    first: usize,
    insertions: u64,
}

struct Entry {
    key: Value,
    value: Value,
    /// Counts insertions from 1, so that a cursor can find its place after a compaction.
    serial: u64,
}

/// A place in a table, which stays meaningful however the table changes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    last_serial: u64,
    last_position: usize,
}

heap_type!(
    #[write_barriers]
    Table,
    "hash table"
);

impl Trace for Table {
    fn trace(&self, tracer: &mut Tracer) {
        let contents = self.0.borrow();
        tracer.external(contents.entries.capacity() * size_of::<Entry>());
        tracer.external(contents.positions.allocation_size());
        for entry in &contents.entries {
            tracer.value(entry.key);
            tracer.value(entry.value);
        }
    }
}

/// Gives equal numbers equal bits.
#[inline]
fn normalised(key: Value) -> Value {
    key.as_double().map_or(key, |x| Value::number(x + 0.0))
}

#[inline]
fn hash(key: Value) -> u64 {
    if let Some(string) = key.as_string() {
        string.text_hash()
    } else if let Some(number) = key.cast::<BigInt>() {
        rustc_hash::FxBuildHasher.hash_one(&number.0)
    } else {
        let is_foreign = key.is_cell() && foreign::is_foreign(key);
        let bits = if is_foreign { foreign::identity(key) } else { key.to_bits() };
        let product = u128::from(bits) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    }
}

#[inline]
fn same(a: Value, b: Value) -> bool {
    a == b || (b.is_cell() && a.strict_equals(b))
}

impl Contents {
    #[inline(always)]
    fn position(&self, key: Value) -> Option<usize> {
        let entries = &self.entries[..];
        if entries.len() > MOST_UNINDEXED {
            return self
                .positions
                .find(hash(key), |&at| same(entries[at as usize].key, key))
                .map(|&at| at as usize);
        }
        match key.as_string() {
            Some(text) => {
                entries.iter().position(|it| it.key.as_string().is_some_and(|it| it.equals(&text)))
            }
            None if !key.is_cell() || key.is_object() => {
                entries.iter().position(|it| it.key == key)
            }
            None => entries.iter().position(|it| same(it.key, key)),
        }
    }

    /// Builds `positions` anew.
    fn index(&mut self) {
        let entries = &self.entries[..];
        let indexed = if entries.len() > MOST_UNINDEXED { entries } else { &[] };
        self.positions = HashTable::with_capacity(if indexed.is_empty() {
            0
        } else {
            self.entries.capacity().min(2 * self.count)
        });
        for (entry, at) in indexed.iter().zip(0..).filter(|it| !it.0.key.is_empty()) {
            self.positions.insert_unique(hash(entry.key), at, |&at| hash(entries[at as usize].key));
        }
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.0.borrow().count
    }

    #[inline]
    pub fn get(&self, key: Value) -> Option<Value> {
        let contents = self.0.borrow();
        contents.position(normalised(key)).map(|at| contents.entries[at].value)
    }

    pub fn insert(&self, cx: Cx, key: Value, value: Value) -> Res<()> {
        let (contents, key) = (&mut *self.0.borrow_mut(), normalised(key));
        let (known, length) = (contents.position(key), contents.entries.len());
        let Contents { entries, positions, count, insertions, .. } = contents;
        if key.is_cell() || value.is_cell() || length == entries.capacity() {
            write_barrier(self);
        }
        if let Some(at) = known {
            entries[at].value = value;
            return Ok(());
        } else if *count == MAX_ENTRIES {
            return cx.range_error("Map or Set maximum size exceeded");
        } else if length == entries.capacity() {
            let more = cx.heap().growth::<[Value; 4]>(length, length.max(4));
            cx.heap().claim_external((length + more) * size_of::<Entry>());
            entries.reserve_exact(more);
        }
        if length > MOST_UNINDEXED {
            if positions.len() == positions.capacity() {
                cx.heap().claim_external(2 * positions.allocation_size());
            }
            positions.insert_unique(hash(key), length as u32, |&at| hash(entries[at as usize].key));
        }
        (*insertions, *count) = (*insertions + 1, *count + 1);
        entries.push(Entry { key, value, serial: *insertions });
        if length == MOST_UNINDEXED {
            contents.index();
        }
        Ok(())
    }

    /// Makes room in an empty table for the first of so many keys, some of which may be equal.
    pub fn expect(&self, cx: Cx, count: usize) {
        let (mut contents, count) = (self.0.borrow_mut(), count.min(64));
        if contents.entries.is_empty() {
            cx.heap().note_external(count * (size_of::<Entry>() + 2 * size_of::<u32>()));
            contents.entries.reserve_exact(count);
        }
    }

    pub fn remove(&self, key: Value) -> bool {
        let (contents, key) = (&mut *self.0.borrow_mut(), normalised(key));
        let Some(at) = contents.position(key) else { return false };
        let Contents { entries, positions, first, count, .. } = contents;
        if entries.len() > MOST_UNINDEXED {
            _ = positions.find_entry(hash(key), |&it| it as usize == at).map(|it| it.remove());
        }
        (entries[at].key, entries[at].value, *count) = (Value::EMPTY, Value::EMPTY, *count - 1);
        *first += entries[*first..].iter().take_while(|entry| entry.key.is_empty()).count();
        if entries.len() > 2 * *count + 16 {
            entries.retain(|entry| !entry.key.is_empty());
            entries.shrink_to(4 * entries.len() + 32);
            *first = 0;
            contents.index();
        }
        true
    }

    pub fn clear(&self) {
        let mut contents = self.0.borrow_mut();
        *contents = Contents { insertions: contents.insertions, ..Contents::default() };
    }

    /// The key and value after the cursor, which moves past them.
    #[inline]
    pub fn next(&self, cursor: &mut Cursor) -> Option<(Value, Value)> {
        let contents = self.0.borrow();
        let entries = &contents.entries;
        let start = match entries.get(cursor.last_position) {
            Some(last) if last.serial == cursor.last_serial => cursor.last_position + 1,
            _ if cursor.last_serial == 0 => 0,
            _ => entries.partition_point(|entry| entry.serial <= cursor.last_serial),
        };
        let at =
            (start.max(contents.first)..entries.len()).find(|&at| !entries[at].key.is_empty())?;
        *cursor = Cursor { last_serial: entries[at].serial, last_position: at };
        Some((entries[at].key, entries[at].value))
    }

    /// Stores an item for each entry after the cursor, which moves past them, and says how many there were.
    /// The table must not change meanwhile.
    pub fn copy_rest(
        &self,
        cursor: &mut Cursor,
        slots: &[Slot],
        item: impl Fn(Value, Value) -> Value,
    ) -> usize {
        if self.next(cursor).is_none() {
            return 0;
        }
        let (contents, mut count) = (self.0.borrow(), 0);
        for run in paced(contents.entries[cursor.last_position..].chunks(16)) {
            for entry in run.iter().filter(|it| !it.key.is_empty()) {
                slots[count].set(item(entry.key, entry.value));
                count += 1;
            }
        }
        *cursor = Cursor { last_serial: contents.insertions, last_position: 0 };
        count
    }

    /// The keys and values from the cursor on. The table may change meanwhile.
    pub fn iter_from(&self, mut cursor: Cursor) -> impl Iterator<Item = (Value, Value)> {
        paced(std::iter::from_fn(move || self.next(&mut cursor)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Value, Value)> {
        self.iter_from(Cursor::default())
    }
}

/// The position is only a guess, which a loaded cursor does without.
impl Field for Cursor {
    fn save(&self, out: &mut Saver) -> Saving {
        self.last_serial.save(out)
    }

    fn load(input: &mut Loader) -> Loading<Cursor> {
        Ok(Cursor { last_serial: input.take()?, last_position: 0 })
    }
}

impl Table {
    /// Writes each entry with the number of its insertion, by which cursors go.
    pub fn write_entries(&self, out: &mut Saver) -> Saving {
        let contents = self.0.borrow();
        let live = Vec::from_iter(contents.entries.iter().filter(|it| !it.key.is_empty()));
        out.each(live, |out, it| (it.serial, it.key, it.value).save(out))?;
        contents.insertions.save(out)
    }

    pub fn read_entries(&self, input: &mut Loader) -> Loading<()> {
        let skip_to = |insertions: u64| {
            let before = std::mem::replace(&mut self.0.borrow_mut().insertions, insertions);
            Flaw::unless((before..1 << 62).contains(&insertions))
        };
        for _ in 0..input.count()? {
            let (serial, key, value): (u64, Value, Value) = input.take()?;
            Flaw::unless(!key.is_empty())?;
            skip_to(serial.wrapping_sub(1))?;
            self.insert(input.cx, key, value)?;
        }
        skip_to(input.take()?)
    }
}
