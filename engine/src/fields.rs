//! Safe loads and stores of a language's own heap objects, for trees and cases.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use crate::{
    Access, Buffer, Element, Gc, HeapType, IntoReg, Machine, Objects, Reg, Region, Scalar, Slot,
    Step, Value, Width, layout,
};

/// A register that is known to hold an object of type `T`.
pub struct Instance<T>(Reg<Value>, PhantomData<fn() -> T>);

impl<T: HeapType> Instance<T> {
    /// Guards that the value is a `T`, which must be a type without a shape.
    #[inline(always)]
    pub fn guard<M: Machine>(m: &mut M, value: Reg<Value>) -> Step<Instance<T>> {
        const { assert!(!T::SHAPED, "an object with a shape is guarded by its shape") };
        m.guard_type::<T>(value).map(|()| Instance(value, PhantomData))
    }

    /// An object that is known while the tree is built. The tree keeps it alive.
    #[inline(always)]
    pub fn constant<M: Machine>(m: &mut M, object: Gc<T>) -> Instance<T> {
        Instance(m.constant(Value::from(object)), PhantomData)
    }

    /// The object, as any value.
    #[inline(always)]
    pub fn value(self) -> Reg<Value> {
        self.0
    }
}

impl<T> Clone for Instance<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Instance<T> {}

/// What a [`Field`] or an [`Item`] can hold: a scalar that fills its place in memory.
pub trait Stored: Scalar + Element {}

impl Stored for Value {}
impl Stored for i32 {}
impl Stored for i64 {}
impl Stored for f64 {}

/// A field of type [`Slot<V>`] in objects of type `T`. Make one with [`field!`](crate::field).
pub struct Field<T, V>(Access, PhantomData<fn(T) -> V>);

/// The [`Field`] of a heap type that has this name, as in `field!(Pair, first)`.
#[macro_export]
macro_rules! field {
    ($type:ty, $name:tt) => {
        $crate::Field::<$type, _>::at(::std::mem::offset_of!($type, $name), |it| &it.$name)
    };
}

impl<T: HeapType, V: Stored> Field<T, V> {
    /// For [`field!`](crate::field), which is what makes the offset right.
    #[doc(hidden)]
    pub const fn at(offset: usize, _: fn(&T) -> &Slot<V>) -> Field<T, V> {
        assert!(offset + size_of::<V>() <= size_of::<T>());
        let region = Region::new(48 + (offset / 8 % 7) as u8);
        Field(
            Access::new(Width::of(V::TYPE), region, (layout::PAYLOAD + offset) as i32),
            PhantomData,
        )
    }

    /// What a builtin that reads or sets the field names in its [`Effects`](crate::Effects).
    pub const fn region(&self) -> Region {
        self.0.region
    }

    /// Reads the field.
    #[inline(always)]
    pub fn load<M: Machine>(&self, m: &mut M, object: Instance<T>) -> Reg<V> {
        // SAFETY: the object is a `T`, which has a `V` there.
        unsafe { m.load(self.0, object.0.into(), None) }.typed()
    }

    /// Sets the field. In a case, this is an effect.
    #[inline(always)]
    pub fn store<M: Machine>(&self, m: &mut M, object: Instance<T>, value: impl IntoReg<V>) {
        let value = value.into_reg(m);
        // SAFETY: the object is a `T`, which has a slot for a `V` there.
        unsafe { m.store(self.0, object.0.into(), None, value.into()) }
    }
}

/// One item of a buffer that is known while the tree is built, such as a global variable.
#[derive(Clone, Copy)]
pub struct Item<V>(Gc<Buffer<V>>, Access);

impl<V: Stored> Item<V> {
    /// What a builtin that reads or sets items names in its [`Effects`](crate::Effects).
    pub const REGION: Region = Region::ITEMS;

    /// The item at an index.
    ///
    /// # Panics
    /// If the buffer has no such item.
    pub fn new(buffer: Gc<Buffer<V>>, index: usize) -> Item<V> {
        assert!(index < buffer.len(), "there is no item {index} in a buffer of {}", buffer.len());
        let offset = i32::try_from(layout::BUFFER_ITEMS + index * size_of::<V>());
        Item(
            buffer,
            Access::new(Width::of(V::TYPE), Self::REGION, offset.expect("an item within 2 GB")),
        )
    }

    /// Reads the item.
    #[inline(always)]
    pub fn load<M: Machine>(self, m: &mut M) -> Reg<V> {
        let buffer = m.constant(Value::from(self.0));
        // SAFETY: `new` checked the index, and a buffer's length never changes.
        unsafe { m.load(self.1, buffer.into(), None) }.typed()
    }

    /// Sets the item. In a case, this is an effect.
    #[inline(always)]
    pub fn store<M: Machine>(self, m: &mut M, value: impl IntoReg<V>) {
        let (buffer, value) = (m.constant(Value::from(self.0)), value.into_reg(m));
        // SAFETY: as in `load`.
        unsafe { m.store(self.1, buffer.into(), None, value.into()) }
    }
}
