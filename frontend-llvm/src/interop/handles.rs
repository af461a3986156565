//! Scripts' values as pointers, for a C `void *` and for GraalVM's polyglot API.
//!
//! A handle has bit 62 set and bit 63 clear, which no address has. Its next bits are an index in
//! the context's table, and the low 32 are an offset, so that pointer arithmetic works on it.

use std::cell::RefCell;
use std::collections::HashMap;

use perigord_engine::{Thread, Trace, Tracer, Value};

use super::Address;
use crate::c::types::Type;

const MARK: usize = 1 << 62;
/// With these bits above them, the low 32 are an integer, which needs no entry.
const INTEGER: usize = MARK | 1 << 61;
const OFFSET_BITS: u32 = 32;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub value: Value,
    /// The C type that loads and stores through the pointer take the value for.
    pub ty: Option<&'static Type>,
    /// How often `create_handle` gave it out, less the releases.
    pub references: u32,
}

#[derive(Default)]
struct Handles {
    entries: RefCell<Vec<Entry>>,
    indices: RefCell<HashMap<(u64, usize), usize>>,
}

impl Trace for Handles {
    fn trace(&self, tracer: &mut Tracer) {
        self.entries.borrow().iter().for_each(|entry| tracer.value(entry.value));
    }
}

pub(crate) fn is_handle(pointer: Address) -> bool {
    pointer.0 >> 62 == 1
}

/// The one handle of a value as a type. The value then lives until the context ends.
pub(crate) fn of(thread: &Thread, value: Value, ty: Option<&'static Type>) -> Address {
    if let Some(int) = value.as_int() {
        return Address(INTEGER | int as u32 as usize);
    }
    let handles = thread.state::<Handles>();
    let key = (value.to_bits(), ty.map_or(0, |ty| std::ptr::from_ref(ty).addr()));
    let index = *handles.indices.borrow_mut().entry(key).or_insert_with(|| {
        let mut entries = handles.entries.borrow_mut();
        entries.push(Entry { value, ty, references: 0 });
        entries.len() - 1
    });
    Address(MARK | index << OFFSET_BITS)
}

/// What a handle stands for, and how far into that it points.
pub(crate) fn resolve(thread: &Thread, pointer: Address) -> Option<(Entry, usize)> {
    if pointer.0 >> OFFSET_BITS == INTEGER >> OFFSET_BITS {
        return Some((Entry { value: Value::int(pointer.0 as i32), ty: None, references: 0 }, 0));
    }
    update(thread, pointer, |_| {}).map(|entry| (entry, pointer.0 as u32 as usize))
}

pub(crate) fn update(
    thread: &Thread,
    pointer: Address,
    change: impl FnOnce(&mut Entry),
) -> Option<Entry> {
    let handles = thread.existing_state::<Handles>().filter(|_| is_handle(pointer))?;
    let mut entries = handles.entries.borrow_mut();
    let entry = entries.get_mut((pointer.0 - MARK) >> OFFSET_BITS)?;
    change(entry);
    Some(*entry)
}
