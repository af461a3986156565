//! Scripts' values as pointers, for a C `void *` and for GraalVM's polyglot API.
//!
//! A handle has bit 62 set and bit 63 clear, which no address has. Its next bits are an index in
//! the context's table, and the low 32 are an offset, so that pointer arithmetic works on it.
//!
//! An entry lasts while it is counted, or while its handle is on the machine stack, where guest
//! frames are. Code that uses the API [keeps](keep) any handle that it puts anywhere else.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};

use perigord_engine::{Trace, Tracer};

use super::prelude::*;
use crate::bindings::boundary::mentions;

pub(crate) use crate::runtime::scripts::is_handle;

const MARK: usize = 1 << 62;
/// With these bits above them, the low 32 are an integer, which needs no entry.
const INTEGER: usize = MARK | 1 << 61;
const OFFSET_BITS: u32 = 32;
/// So many freed entries wait before one is used again, so that a late use is an error.
const QUARANTINE: usize = 1024;
/// What an entry takes outside the heap.
const ENTRY_BYTES: usize = 96;

/// The number by which the polyglot API knows a C type.
pub(crate) type Layout = usize;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub value: Value,
    /// The C type that loads and stores through the pointer take the value for.
    pub ty: Option<Layout>,
    /// Whether `create_handle` gave it out. Then it lasts until it is released, wherever it is put.
    pub is_explicit: bool,
    references: u32,
}

#[derive(Default)]
struct Table {
    entries: Vec<Option<Entry>>,
    indices: HashMap<(u64, Option<Layout>, bool), usize>,
    free: VecDeque<usize>,
}

#[derive(Default)]
struct Handles(RefCell<Table>);

impl Entry {
    fn new(value: Value, ty: Option<Layout>) -> Entry {
        Entry { value, ty, is_explicit: false, references: 0 }
    }

    fn key(&self) -> (u64, Option<Layout>, bool) {
        (self.value.to_bits(), self.ty, self.is_explicit)
    }
}

impl Table {
    fn remove(&mut self, index: usize) {
        if let Some(entry) = self.entries[index].take() {
            self.indices.remove(&entry.key());
            self.free.push_back(index);
        }
    }
}

impl Trace for Handles {
    fn trace(&self, tracer: &mut Tracer) {
        let mut table = self.0.borrow_mut();
        let mut is_on_stack = vec![false; table.entries.len()];
        mentions::each_word_on_stack(|word| {
            let found = index_of(word).and_then(|it| is_on_stack.get_mut(it));
            found.into_iter().for_each(|found| *found = true);
        });
        for (index, is_on_stack) in is_on_stack.into_iter().enumerate() {
            match table.entries[index] {
                Some(entry) if is_on_stack || entry.references > 0 => tracer.value(entry.value),
                _ => table.remove(index),
            }
        }
    }
}

fn index_of(pointer: Address) -> Option<usize> {
    is_handle(pointer).then(|| (pointer.0 - MARK) >> OFFSET_BITS)
}

fn enter(thread: &Thread, entry: Entry) -> Address {
    let Table { entries, indices, free } = &mut *thread.state::<Handles>().0.borrow_mut();
    let index = *indices.entry(entry.key()).or_insert_with(|| {
        thread.heap().note_external(ENTRY_BYTES);
        let index = (free.len() > QUARANTINE).then(|| free.pop_front()).flatten();
        let index = index.unwrap_or_else(|| (entries.len(), entries.push(None)).0);
        entries[index] = Some(entry);
        index
    });
    Address(MARK | index << OFFSET_BITS)
}

/// The one handle of a value as a type, for a frame of code that uses the API.
pub(crate) fn of(thread: &Thread, value: Value, ty: Option<Layout>) -> Address {
    match value.as_int() {
        Some(int) => Address(INTEGER | int as u32 as usize),
        None => enter(thread, Entry::new(value, ty)),
    }
}

/// The same, for an argument or for something that is stored.
pub(crate) fn lend(
    scope: &mut Scope,
    value: Value,
    ty: Option<Layout>,
    is_kept: bool,
) -> Outcome<Address> {
    let (thread, handle) = (scope.thread, of(scope.thread, value, ty));
    if value.as_int().is_some() {
        return Ok(handle);
    }
    loans::lend(scope, value, handle.0, is_kept, || Ok(count(thread, handle)))
}

fn count(thread: &Thread, handle: Address) -> (Address, loans::End) {
    update(thread, handle, |entry| entry.references += 1);
    let end = move |thread: &Thread, _| {
        update(thread, handle, |entry| entry.references -= 1);
        Ok(())
    };
    (handle, Box::new(end))
}

/// Makes a handle last until the script releases its value. Any other word is ignored.
pub(crate) fn keep(thread: &Thread, word: Address) {
    if let Some(entry) = update(thread, word, |_| {}).filter(|entry| !entry.is_explicit) {
        let handle = Address(word.0 >> OFFSET_BITS << OFFSET_BITS);
        _ = loans::open(thread, entry.value, handle.0, || Ok(count(thread, handle)));
        loans::keep(thread, entry.value, handle.0);
    }
}

/// `create_handle`.
pub(crate) fn create(thread: &Thread, of: Entry) -> Address {
    let handle = enter(thread, Entry { is_explicit: true, references: 0, ..of });
    update(thread, handle, |entry| entry.references += 1);
    handle
}

/// `release_handle`, for a handle that is explicit.
pub(crate) fn release(thread: &Thread, handle: Address) {
    let entry = update(thread, handle, |entry| entry.references -= 1);
    if let Some(index) = index_of(handle).filter(|_| entry.is_some_and(|it| it.references == 0)) {
        thread.state::<Handles>().0.borrow_mut().remove(index);
    }
}

/// What a handle stands for, and how far into that it points.
pub(crate) fn resolve(thread: &Thread, pointer: Address) -> Option<(Entry, usize)> {
    if pointer.0 >> OFFSET_BITS == INTEGER >> OFFSET_BITS {
        return Some((Entry::new(Value::int(pointer.0 as i32), None), 0));
    }
    update(thread, pointer, |_| {}).map(|entry| (entry, pointer.0 as u32 as usize))
}

fn update(thread: &Thread, pointer: Address, change: impl FnOnce(&mut Entry)) -> Option<Entry> {
    let index = index_of(pointer)?;
    let mut table = thread.existing_state::<Handles>()?.0.borrow_mut();
    let entry = table.entries.get_mut(index)?.as_mut()?;
    change(entry);
    Some(*entry)
}
