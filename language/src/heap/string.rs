//! The strings that all languages share.
#![allow(unsafe_code)]

use std::fmt;
use std::ops::Range;

use perigord_engine::{self as raw, Units};

use super::gc::behind_handle;
use super::handles::Handle;
use super::{Gc, Heap};

/// An immutable string of UTF-16 code units. `to_string` gives its text.
#[repr(transparent)]
pub struct Str(Handle);

behind_handle!([] Str, raw::Str);

impl Str {
    /// The most code units that a string can have.
    pub const MAX_LENGTH: usize = raw::Str::MAX_LENGTH;

    /// A string with this text.
    pub fn new(heap: &Heap, text: &str) -> Gc<Str> {
        heap.make(|heap| raw::Str::new(heap, text))
    }

    /// A string with these code units.
    pub fn from_utf16(heap: &Heap, units: &[u16]) -> Gc<Str> {
        heap.make(|heap| raw::Str::from_units(heap, Units::Utf16(units)))
    }

    /// The interned string with this text. Interned strings are equal only if they are identical.
    pub fn intern(heap: &Heap, text: &str) -> Gc<Str> {
        heap.make(|heap| raw::Str::intern(heap, text))
    }

    /// `left` followed by `right`, in constant time; `None` beyond [`Str::MAX_LENGTH`].
    pub fn concat(heap: &Heap, left: Gc<Str>, right: Gc<Str>) -> Option<Gc<Str>> {
        let both = raw::Str::concat(heap.raw(), left.cell_in(heap), right.cell_in(heap))?;
        Some(heap.make(|_| both))
    }

    /// The interned string with the same text.
    pub fn interned(&self, heap: &Heap) -> Gc<Str> {
        heap.make(|raw| self.cell_in(heap).interned(raw))
    }

    /// The code units in `range`, which must be in bounds.
    pub fn substring(&self, heap: &Heap, range: Range<usize>) -> Gc<Str> {
        heap.make(|raw| self.cell_in(heap).substring(raw, range))
    }

    fn cell_in(&self, heap: &Heap) -> raw::Gc<raw::Str> {
        heap.handles().check_owns(&self.0);
        self.cell()
    }

    /// The number of code units.
    pub fn len(&self) -> usize {
        self.cell().len()
    }

    /// Whether this is the empty string.
    pub fn is_empty(&self) -> bool {
        self.cell().is_empty()
    }

    /// The code unit at an index.
    pub fn unit(&self, index: usize) -> Option<u16> {
        self.cell().units().get(index)
    }

    /// Whether two strings have the same text.
    pub fn equals(&self, other: &Str) -> bool {
        self.0.table.check_owns(&other.0);
        self.cell().equals(&other.cell())
    }

    /// Whether this string has the text `text`.
    pub fn is(&self, text: &str) -> bool {
        self.cell().is(text)
    }

    /// A hash of the text, computed once.
    pub fn text_hash(&self) -> u64 {
        self.cell().text_hash()
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A copy, because the formatter may run anything.
        f.pad(&self.cell().to_string())
    }
}

impl fmt::Display for Gc<Str> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
