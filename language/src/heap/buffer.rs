//! Indexed storage that trees can read and write too.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use perigord_engine as raw;

use super::gc::behind_handle;
use super::handles::Handle;
use super::{Gc, Heap, Stored, Value};
use crate::{Region, Scalar, effects};

/// A fixed number of items.
#[repr(transparent)]
pub struct Buffer<V = Value>(Handle, PhantomData<V>);

/// What a [`Buffer`] can hold: a [`Value`], `i32`, `i64` or `f64`.
pub trait Element: Stored + Scalar<Raw: raw::Stored> {}

impl Element for Value {}
impl Element for i32 {}
impl Element for i64 {}
impl Element for f64 {}

behind_handle!([V: Element] Buffer<V>, raw::Buffer<V::Raw>);

impl<V: Element> Buffer<V> {
    /// `length` copies of `fill`.
    ///
    /// # Panics
    /// If that is too long, or the memory is not there.
    pub fn new(heap: &Heap, length: usize, fill: V) -> Gc<Buffer<V>> {
        Buffer::try_new(heap, length, fill).expect("there is no memory for such a buffer")
    }

    /// Like [`Buffer::new`], but `None` where that would panic.
    pub fn try_new(heap: &Heap, length: usize, fill: V) -> Option<Gc<Buffer<V>>> {
        let buffer = raw::Buffer::try_new(heap.raw(), length, fill.to_raw(heap.handles()))?;
        Some(heap.make(|_| buffer))
    }

    /// A copy of `items`.
    pub fn from_slice(heap: &Heap, items: &[V]) -> Gc<Buffer<V>> {
        let items: Vec<_> = items.iter().map(|item| item.to_raw(heap.handles())).collect();
        heap.make(|heap| raw::Buffer::from_slice(heap, &items))
    }

    /// How many items it has.
    pub fn len(&self) -> usize {
        self.cell().len()
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.cell().is_empty()
    }

    /// The item at an index, if there is one.
    pub fn get(&self, index: usize) -> Option<V> {
        effects::read(Region::ITEMS, "read a buffer");
        self.cell().get(index).map(|item| V::from_raw(item.get(), &self.0.table))
    }

    /// Sets the item at an index.
    ///
    /// # Panics
    /// If there is no such item.
    pub fn set(&self, index: usize, value: V) {
        effects::write(Region::ITEMS, "change a buffer");
        self.cell()[index].set(value.to_raw(&self.0.table));
    }

    /// The items, each as it is when it is reached.
    pub fn iter(&self) -> impl Iterator<Item = V> {
        (0..).map_while(|index| self.get(index))
    }

    pub(crate) fn item(&self, index: usize) -> raw::Item<V::Raw> {
        raw::Item::new(self.cell(), index)
    }
}
