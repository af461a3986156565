//! Loads and stores of a language's own objects, for trees and cases.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use perigord_engine::{self as raw, Access, Machine as _, Objects as _, Width, layout};

use crate::builder::Inside;
use crate::effects::FIELDS;
use crate::heap::retype;
use crate::machine::{beneath, raw_values};
use crate::{
    Buffer, Element, Gc, HeapType, IntoReg, Machine, Referent, Reg, Region, Shape, Shaped, Slot,
    Step, Type, Value,
};

/// A copy of a value that has just passed a guard. A tree cannot use the copy where the guard may
/// not have run, and so the copy is proof of it.
fn proof(m: &mut impl Machine, value: Reg<Value>) -> Reg<Value> {
    let b = beneath(m);
    let copy = b.local(Type::Value);
    b.set(copy, value);
    b.get(copy).typed()
}

/// A register that is known to hold an object of type `T`.
pub struct Instance<T>(Reg<Value>, PhantomData<fn() -> T>);

impl<T: Referent> Instance<T> {
    /// Guards that the value is a `T`.
    pub fn guard<M: Machine>(m: &mut M, value: Reg<Value>) -> Step<Instance<T>> {
        m.guard_type::<T>(value)?;
        Ok(Instance(proof(m, value), PhantomData))
    }

    /// An object that is known while the tree is built. The tree keeps it alive.
    pub fn constant<M: Machine>(m: &mut M, object: Gc<T>) -> Instance<T> {
        Instance(m.constant(Value::from(object)), PhantomData)
    }

    /// The object, as any value.
    pub fn value(self) -> Reg<Value> {
        self.0
    }
}

impl<T: Shaped> Instance<T> {
    /// A new object with these internal slots and no properties, as from [`Objects::new_object`].
    pub fn new<M: Machine>(m: &mut M, slots: &[Reg<Value>]) -> Instance<T> {
        let shape = m.builder(Inside).context().with_heap(|heap| Shape::new::<T>(heap, &[]));
        Instance(
            m.new_object(&shape.expect("a type has at most 64 internal slots"), slots),
            PhantomData,
        )
    }

    /// Reads an internal slot.
    pub fn load<M: Machine>(self, m: &mut M, slot: u32) -> Reg<Value> {
        retype(beneath(m).read_slot(retype(self.0), Self::place(slot)))
    }

    /// Sets an internal slot. In a case, this is an effect.
    pub fn store<M: Machine>(self, m: &mut M, slot: u32, value: Reg<Value>) {
        beneath(m).write_slot(retype(self.0), Self::place(slot), retype(value));
    }

    fn place(slot: u32) -> raw::Place {
        assert!(slot < T::INTERNAL_SLOTS, "the type has no internal slot {slot}");
        raw::Place::Inline(slot)
    }
}

impl<T> Clone for Instance<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Instance<T> {}

/// A field of type [`Slot<V>`] in objects of type `T`. Make one with [`field!`](crate::field).
pub struct Field<T, V>(Access, PhantomData<fn(T) -> V>);

/// The [`Field`] of a heap type that has this name, as in `field!(Pair, first)`.
#[macro_export]
macro_rules! field {
    ($type:ty, $name:tt) => {{
        // Outside the block, so that no code of the user's is inside it.
        let (at, offset) = ($crate::Field::<$type, _>::at, ::std::mem::offset_of!($type, $name));
        let (name, slot) = (::std::stringify!($name), |it: &$type| &raw const it.$name);
        // SAFETY: all three are of the one field.
        unsafe { at(name, offset, slot) }
    }};
}

impl<T: HeapType, V: Element> Field<T, V> {
    /// # Safety
    /// The field of this name is at this offset, and is the one that the function gives.
    #[doc(hidden)]
    pub unsafe fn at(name: &str, offset: usize, _: fn(&T) -> *const Slot<V>) -> Field<T, V> {
        let is_traced = V::TYPE != Type::Value || T::FIELDS.contains(&name);
        assert!(is_traced, "trees cannot use the field `{name}`, which is not traced");
        let offset = i32::try_from(layout::PAYLOAD + offset).expect("a field within 2 GB");
        Field(Access::new(Width::of(V::TYPE), FIELDS, offset), PhantomData)
    }

    /// What a builtin that reads or sets any slot names in its [`Effects`](crate::Effects).
    pub const fn region(&self) -> Region {
        FIELDS
    }

    /// Reads the field.
    pub fn load<M: Machine>(&self, m: &mut M, object: Instance<T>) -> Reg<V> {
        // SAFETY: the object is a `T`, which has a placed slot there.
        unsafe { beneath(m).load(self.0, object.0.into(), None) }.typed()
    }

    /// Sets the field. In a case, this is an effect.
    pub fn store<M: Machine>(&self, m: &mut M, object: Instance<T>, value: impl IntoReg<V>) {
        let value = value.into_reg(m);
        // SAFETY: as in `load`, and the builder checks the value's type.
        unsafe { beneath(m).store(self.0, object.0.into(), None, value.into()) }
    }
}

/// One item of a buffer that is known while the tree is built, such as a global variable.
#[derive(Clone)]
pub struct Item<V: Element>(Value, raw::Item<V::Raw>);

impl<V: Element> Item<V> {
    /// What a builtin that reads or sets items names in its [`Effects`](crate::Effects).
    pub const REGION: Region = Region::ITEMS;

    /// The item at an index.
    ///
    /// # Panics
    /// If the buffer has no such item.
    pub fn new(buffer: Gc<Buffer<V>>, index: usize) -> Item<V> {
        let item = buffer.item(index);
        Item(buffer.into(), item)
    }

    /// Reads the item.
    pub fn load<M: Machine>(&self, m: &mut M) -> Reg<V> {
        m.constant(self.0.clone());
        retype(self.1.load(beneath(m)))
    }

    /// Sets the item. In a case, this is an effect.
    pub fn store<M: Machine>(&self, m: &mut M, value: impl IntoReg<V>) {
        let value: Reg<V::Raw> = retype(value.into_reg(m));
        m.constant(self.0.clone());
        self.1.store(beneath(m), value);
    }
}

/// A register that holds a [`Buffer`] of values.
#[derive(Clone, Copy)]
pub struct BufferReg(raw::BufferReg);

/// A register that a guard has shown to hold an object of one [`Shape`].
#[derive(Clone, Copy)]
pub struct ShapedReg {
    object: Reg<Value>,
    slots: u32,
    inline_slots: u32,
}

impl ShapedReg {
    /// An object never loses a slot, nor moves one in or out of its cell, whatever its shape becomes.
    fn place(self, slot: u32) -> raw::Place {
        assert!(slot < self.slots, "the shape has no slot {slot}");
        slot.checked_sub(self.inline_slots).map_or(raw::Place::Inline(slot), raw::Place::Overflow)
    }
}

/// Steps on objects that are known only at run time.
pub trait Objects: Machine {
    /// Guards that the value is an object of type `T`.
    fn guard_type<T: Referent>(&mut self, value: Reg<Value>) -> Step<()> {
        beneath(self).guard_type::<T::Cell>(retype(value))
    }

    /// Whether the value is an object of type `T`.
    fn is_a<T: Referent>(&mut self, value: Reg<Value>) -> Step<Reg<bool>> {
        beneath(self).is_a::<T::Cell>(retype(value))
    }

    /// Makes an object with a value for each slot of a shape from [`Shape::new`]. If the object does
    /// not escape, compiled code does without it.
    fn new_object(&mut self, shape: &Gc<Shape>, slots: &[Reg<Value>]) -> Reg<Value> {
        self.constant(Value::from(shape.clone()));
        retype(beneath(self).new_shaped(shape.raw(), &raw_values(slots)))
    }

    /// Guards that the value has this shape.
    fn guard_shape(&mut self, value: Reg<Value>, shape: &Gc<Shape>) -> Step<ShapedReg> {
        self.constant(Value::from(shape.clone()));
        beneath(self).guard_shape(retype(value), shape.raw())?;
        let (slots, inline_slots) = (shape.raw().slot_count(), shape.raw().inline_capacity());
        Ok(ShapedReg { object: proof(self, value), slots, inline_slots })
    }

    /// Reads a slot that the shape has.
    fn load_slot(&mut self, object: ShapedReg, slot: u32) -> Reg<Value> {
        retype(beneath(self).read_slot(retype(object.object), object.place(slot)))
    }

    /// Sets a slot that the shape has. This is an effect.
    fn store_slot(&mut self, object: ShapedReg, slot: u32, value: Reg<Value>) {
        beneath(self).write_slot(retype(object.object), object.place(slot), retype(value));
    }

    /// Makes a buffer of these values. If it does not escape, compiled code does without it.
    fn new_buffer(&mut self, items: &[Reg<Value>]) -> Reg<Value> {
        retype(beneath(self).new_buffer(&raw_values(items), |_| Region::ITEMS))
    }

    /// Guards that the value is a buffer of values.
    fn guard_buffer(&mut self, value: Reg<Value>) -> Step<BufferReg> {
        self.guard_type::<Buffer>(value)?;
        // The compiler drops the second guard.
        let value = proof(self, value);
        let buffer = beneath(self).guard_buffer(retype(value))?;
        Ok(BufferReg(buffer))
    }

    /// How many items a buffer has.
    fn buffer_length(&mut self, buffer: BufferReg) -> Reg<i32> {
        beneath(self).buffer_length(buffer.0)
    }

    /// Guards that the index is in bounds, and reads that item.
    fn load_item(&mut self, buffer: BufferReg, index: Reg<i32>) -> Step<Reg<Value>> {
        beneath(self).load_item(buffer.0, index).map(retype)
    }

    /// Guards that the index is in bounds, and writes that item. This is an effect.
    fn store_item(&mut self, buffer: BufferReg, index: Reg<i32>, value: Reg<Value>) -> Step<()> {
        beneath(self).store_item(buffer.0, index, retype(value))
    }
}

impl<M: Machine> Objects for M {}
