//! The mutable fields of objects, which trees can read and write too.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use perigord_engine as raw;

use super::handles::Handle;
use super::trace::Pass;
use super::{Placer, Trace, Tracer, Value};
use crate::effects::{self, FIELDS};

/// A mutable field that [`field!`](crate::field) can give to trees. For any other, use a `Cell`.
#[repr(C)]
pub struct Slot<V: Stored = Value> {
    /// First, where trees look for it.
    word: Cell<V::Word>,
    holder: V::Holder,
}

/// What a [`Slot`] can hold: a [`Value`], `i32`, `i64` or `f64`.
pub trait Stored: Sized + Sealed + 'static {
    #[doc(hidden)]
    type Word: Copy;
    #[doc(hidden)]
    type Holder;
    #[doc(hidden)]
    fn slot(self) -> Slot<Self>;
    #[doc(hidden)]
    fn read(slot: &Slot<Self>) -> Self;
    #[doc(hidden)]
    fn write(self, slot: &Slot<Self>);
}

pub trait Sealed {}

impl<V: Stored> Slot<V> {
    /// A slot that holds `value`.
    #[inline]
    pub fn new(value: V) -> Slot<V> {
        value.slot()
    }

    /// The current contents.
    #[inline]
    pub fn get(&self) -> V {
        effects::read(FIELDS, "read a slot");
        V::read(self)
    }

    /// Stores `value`.
    #[inline]
    pub fn set(&self, value: V) {
        effects::write(FIELDS, "set a slot");
        value.write(self);
    }

    /// Stores `value` and returns what was there.
    #[inline]
    pub fn replace(&self, value: V) -> V {
        let before = self.get();
        self.set(value);
        before
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Sealed for $type {}

        impl Stored for $type {
            type Word = $type;
            type Holder = ();

            #[inline]
            fn slot(self) -> Slot<Self> {
                Slot { word: Cell::new(self), holder: () }
            }

            #[inline]
            fn read(slot: &Slot<Self>) -> Self {
                slot.word.get()
            }

            #[inline]
            fn write(self, slot: &Slot<Self>) {
                slot.word.set(self);
            }
        }

        // SAFETY: it reports nothing.
        unsafe impl Trace for Slot<$type> {
            fn trace(&self, _: &mut Tracer) {}
        }
    )*};
}

numbers!(i32, i64, f64);

impl Sealed for Value {}

/// A slot is at first a value like any other. Trees store bare words, so a slot that comes to rest
/// in an object is *placed*: its word is traced, and it holds a [`Placer`]'s handle, on no cell.
impl Stored for Value {
    type Word = raw::Value;
    type Holder = Cell<Option<Rc<Handle>>>;

    #[inline]
    fn slot(self) -> Slot {
        Slot { word: Cell::new(self.bits), holder: Cell::new(self.handle) }
    }

    #[inline]
    fn read(slot: &Slot) -> Value {
        let bits = slot.word.get();
        match slot.holder().filter(|_| bits.is_cell()) {
            Some(holder) if places(holder) => holder.table.hold(bits),
            handle => Value { bits, handle: handle.cloned() },
        }
    }

    #[inline]
    fn write(self, slot: &Slot) {
        if let Some(holder) = slot.holder().filter(|holder| places(holder)) {
            return slot.word.set(holder.table.admit(&self));
        }
        slot.word.set(self.bits);
        slot.holder.set(self.handle);
    }
}

#[inline]
fn places(handle: &Handle) -> bool {
    handle.cell.is_empty() && handle.is_alive()
}

impl Slot {
    #[inline]
    fn holder(&self) -> Option<&Rc<Handle>> {
        // SAFETY: no caller here sets the holder while it has the reference.
        unsafe { &*self.holder.as_ptr() }.as_ref()
    }
}

// SAFETY: it reports its own handle, or else a word that is live as long as its object is.
unsafe impl Trace for Slot {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        match (self.holder(), &mut tracer.0) {
            (Some(holder), Pass::Mark(tracer)) if places(holder) => tracer.value(self.word.get()),
            (Some(handle), _) => tracer.handle(handle),
            (None, _) => {}
        }
    }

    fn place(&self, Placer(placer): &Placer) {
        if placer.is_alive() {
            placer.table.admit(&Value { bits: self.word.get(), handle: self.holder().cloned() });
        }
        self.holder.set(Some(placer.clone()));
    }
}

impl<V: Stored + Default> Default for Slot<V> {
    fn default() -> Slot<V> {
        Slot::new(V::default())
    }
}

impl<V: Stored> Clone for Slot<V> {
    fn clone(&self) -> Slot<V> {
        Slot::new(self.get())
    }
}

impl<V: Stored + fmt::Debug> fmt::Debug for Slot<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
