//! Objects with a shape, as JavaScript's are: trees can make them, and cache where their slots are.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Deref;

use perigord_engine as raw;

use super::gc::behind_handle;
use super::handles::Handle;
use super::{Gc, Heap, Referent, Value};
use crate::{Region, effects};

/// A type of [`Object`]. Declare one with [`shaped_type!`](crate::shaped_type).
///
/// # Safety
/// Only that macro implements it.
pub unsafe trait Shaped: Referent<Cell = ShapedCell<Self>> + Deref<Target = Object> {
    /// How many slots every such object starts with. They have no names.
    const INTERNAL_SLOTS: u32;

    #[doc(hidden)]
    fn class() -> &'static raw::Class;
}

/// Declares a type of [`Object`], with its name in errors and how many internal slots it has, at
/// most 64: `shaped_type!(pub struct Pair, "pair", 2)`.
#[macro_export]
macro_rules! shaped_type {
    ($(#[doc = $doc:expr])* $visibility:vis struct $type:ident, $name:expr, $slots:expr) => {
        $(#[doc = $doc])*
        #[repr(transparent)]
        $visibility struct $type($crate::Object);

        impl ::std::ops::Deref for $type {
            type Target = $crate::Object;

            fn deref(&self) -> &$crate::Object {
                &self.0
            }
        }

        // SAFETY: the class is made for this type and stored in the static that it names.
        unsafe impl $crate::Shaped for $type {
            const INTERNAL_SLOTS: u32 = $slots;

            fn class() -> &'static $crate::unchecked::Class {
                static CLASS: $crate::unchecked::Class =
                    $crate::unchecked::Class::new::<$crate::ShapedCell<$type>>($name, &CLASS);
                &CLASS
            }
        }

        // SAFETY: the type is a transparent wrapper of a handle.
        unsafe impl $crate::Referent for $type {
            type Cell = $crate::ShapedCell<$type>;

            unsafe fn behind(handle: &$crate::Handle) -> &Self {
                // SAFETY: as above.
                unsafe { &*::std::ptr::from_ref(handle).cast() }
            }
        }
    };
}

/// The cell of an object of type `T`.
#[doc(hidden)]
#[repr(transparent)]
pub struct ShapedCell<T>(raw::Object, PhantomData<T>);

impl<T> Deref for ShapedCell<T> {
    type Target = raw::Object;

    fn deref(&self) -> &raw::Object {
        &self.0
    }
}

impl<T> raw::Trace for ShapedCell<T> {
    fn trace(&self, tracer: &mut raw::Tracer) {
        self.0.trace(tracer);
    }
}

// SAFETY: `Shaped` promises the same.
unsafe impl<T: Shaped> raw::HeapType for ShapedCell<T> {
    const SHAPED: bool = true;

    fn class() -> &'static raw::Class {
        T::class()
    }
}

// SAFETY: it is a transparent wrapper.
unsafe impl<T: Shaped> raw::Shaped for ShapedCell<T> {}

/// A hidden class: the type and the property names that objects which were built alike share.
#[repr(transparent)]
pub struct Shape(Handle);

behind_handle!([] Shape, raw::Shape);

/// The shapes with no properties, by class and room for slots, so that equal lists of names meet.
#[derive(Default)]
struct Roots(RefCell<HashMap<(usize, u32), raw::Gc<raw::Shape>>>);

impl raw::Trace for Roots {
    fn trace(&self, tracer: &mut raw::Tracer) {
        self.0.borrow().values().for_each(|root| root.trace(tracer));
    }
}

impl Shape {
    /// The most slots, internal ones included, that an object can start with. It can be given more.
    pub const MAX_SLOTS: usize = raw::Shape::MAX_INLINE as usize;

    /// The shape of a `T` that has these properties, in the slots after its internal ones. `None`
    /// if a name is repeated, or there would be more than [`Shape::MAX_SLOTS`].
    pub fn new<T: Shaped>(heap: &Heap, names: &[&str]) -> Option<Gc<Shape>> {
        let count = T::INTERNAL_SLOTS as usize + names.len();
        if count > Shape::MAX_SLOTS || (1..names.len()).any(|at| names[..at].contains(&names[at])) {
            return None;
        }
        let (raw, count) = (heap.raw(), count as u32);
        let new_root =
            || raw::Shape::root::<T::Cell>(raw, 0, raw::Value::NULL, T::INTERNAL_SLOTS, count);
        let extend = |root| {
            let add = |shape: raw::Gc<raw::Shape>, name: &&str| {
                shape.with_property(raw, key(heap, name), 0)
            };
            names.iter().try_fold(root, add)
        };
        let roots = &heap.thread().state::<Roots>().0;
        let root =
            *roots.borrow_mut().entry((T::class().address(), count)).or_insert_with(new_root);
        // A root takes only so many branches.
        let shape = extend(root).or_else(|| extend(new_root()))?;
        Some(heap.make(|_| shape))
    }

    /// The slot of a property.
    pub fn slot_of(&self, name: &str) -> Option<u32> {
        self.0.table.with_heap(|heap| self.cell().lookup(key(heap, name))).map(|it| it.slot)
    }

    /// A new object, with a value for each slot.
    ///
    /// # Panics
    /// If there are too few values, or too many.
    pub fn instantiate(&self, slots: &[Value]) -> Value {
        let (shape, table) = (self.cell(), &self.0.table);
        assert_eq!(slots.len(), shape.slot_count() as usize, "every slot needs a value");
        let object = table.with_heap(|heap| raw::Object::new(heap.raw(), shape));
        (0..).zip(slots).for_each(|(slot, value)| object.slot(slot).set(table.admit(value)));
        table.hold(object.into())
    }

    pub(crate) fn raw(&self) -> raw::Gc<raw::Shape> {
        self.cell()
    }
}

fn key(heap: &Heap, name: &str) -> raw::Value {
    raw::Str::intern(heap.raw(), name).into()
}

/// An object with internal slots and named properties. A builtin that uses one reads or writes
/// [`Region::OBJECTS`], and also [`Region::HEADER`] if it looks at its shape or changes it.
///
/// If its type is a [`Receiver`](crate::interop::Receiver), other languages see its properties as
/// members, and their sites cache them by shape.
#[repr(transparent)]
pub struct Object(Handle);

impl Object {
    fn cell(&self) -> raw::Gc<raw::Object> {
        // SAFETY: only a shaped type's `behind` gives an object, and `cell` checks that it is alive.
        unsafe { raw::Gc::from_address(self.0.cell().to_bits() as usize) }
    }

    fn claim(&self, access: fn(Region, &str), regions: &[Region]) -> raw::Gc<raw::Object> {
        regions.iter().for_each(|&region| access(region, "use an object in this way"));
        self.cell()
    }

    /// Its shape, unless it has one of its own that changes with it, as an object that has lost a
    /// property or gained very many does.
    pub fn shape(&self) -> Option<Gc<Shape>> {
        let shape = self.claim(effects::read, &[Region::HEADER]).shape();
        (!shape.is_unique()).then(|| Gc::hold(&self.0.table, shape))
    }

    /// The slot with this index.
    ///
    /// # Panics
    /// If there is none.
    pub fn slot(&self, index: u32) -> Value {
        let object = self.claim(effects::read, &[Region::SLOTS, Region::OVERFLOW_SLOTS]);
        assert!(index < object.shape().slot_count(), "the object has no slot {index}");
        self.0.table.hold(object.slot(index).get())
    }

    /// Sets the slot with this index.
    ///
    /// # Panics
    /// If there is none.
    pub fn set_slot(&self, index: u32, value: Value) {
        let object = self.claim(effects::write, &[Region::SLOTS, Region::OVERFLOW_SLOTS]);
        assert!(index < object.shape().slot_count(), "the object has no slot {index}");
        object.slot(index).set(self.0.table.admit(&value));
    }

    /// The slot of a property.
    pub fn slot_of(&self, name: &str) -> Option<u32> {
        let shape = self.claim(effects::read, &[Region::HEADER]).shape();
        self.0.table.with_heap(|heap| shape.lookup(key(heap, name))).map(|it| it.slot)
    }

    /// The names of its properties, in the order in which they were added.
    pub fn names(&self) -> Vec<String> {
        let properties = self.claim(effects::read, &[Region::HEADER]).shape().properties();
        properties.iter().filter_map(|it| Some(it.key.cast::<raw::Str>()?.to_string())).collect()
    }

    /// The value of a property.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.slot_of(name).map(|slot| self.slot(slot))
    }

    /// Changes a property, or adds it.
    pub fn set(&self, name: &str, value: Value) {
        if let Some(slot) = self.slot_of(name) {
            return self.set_slot(slot, value);
        }
        let (object, value) = (self.claim(effects::write, &LAYOUT), self.0.table.admit(&value));
        self.0.table.with_heap(|heap| object.add(heap.raw(), key(heap, name), 0, value));
    }

    /// Removes a property, and says whether there was one.
    pub fn remove(&self, name: &str) -> bool {
        let object = self.claim(effects::write, &LAYOUT);
        let remove = |heap: &Heap| {
            // That keeps the slot, which a tree may still hold a guard for.
            object.make_unique(heap.raw());
            object.remove(heap.raw(), key(heap, name))
        };
        self.slot_of(name).is_some() && self.0.table.with_heap(remove)
    }
}

const LAYOUT: [Region; 4] =
    [Region::HEADER, Region::SLOTS, Region::OVERFLOW_SLOTS, Region::OVERFLOW];
