//! The shapes that one shape leads to. Most lead to one, which then needs no table.

use crate::{Gc, Heap, Shape, Value};
use rustc_hash::FxHashMap;

/// A property and its flags, or `EMPTY` and a new kind.
type Change = (Value, u32);

const ENTRY_BYTES: usize = 40;

/// They are weak.
#[derive(Default)]
pub(crate) struct Transitions {
    first: Option<(Change, Gc<Shape>)>,
    others: Option<Box<Others>>,
}

#[derive(Default)]
struct Others(FxHashMap<Change, Gc<Shape>>);

impl Transitions {
    #[inline]
    pub fn get(&self, change: Change) -> Option<Gc<Shape>> {
        match self.first {
            Some((first, shape)) if first == change => Some(shape),
            _ => self.others.as_ref()?.0.get(&change).copied(),
        }
    }

    pub fn insert(&mut self, heap: &Heap, change: Change, shape: Gc<Shape>) {
        if self.first.is_none() {
            self.first = Some((change, shape));
        } else {
            heap.note_external(3 * ENTRY_BYTES);
            self.others.get_or_insert_default().0.insert(change, shape);
        }
    }

    pub fn retain(&mut self, is_live: impl Fn(Gc<Shape>) -> bool) {
        self.first.take_if(|it| !is_live(it.1));
        self.others.iter_mut().for_each(|others| others.0.retain(|_, shape| is_live(*shape)));
    }

    pub fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.others.as_ref().map_or(0, |it| it.0.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What it holds outside its shape's cell.
    pub fn bytes(&self) -> usize {
        self.others.as_ref().map_or(0, |it| size_of::<Others>() + it.0.capacity() * ENTRY_BYTES)
    }
}
