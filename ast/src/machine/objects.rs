//! Steps on the heap's shaped objects and buffers: the one object model of every language.

use std::mem::offset_of;

use perigord_heap::{Buffer, Class, Gc, HeapType, Shape, Value, layout};

use super::{Machine, Step};
use crate::{Access, FunctionObject, Operand, Reg, Region, Scalar, Width};

/// A value that a guard has shown to have one shape. An object may lose its shape to any effect, so
/// use this before the next one.
#[derive(Clone, Copy)]
pub struct ShapedReg {
    object: Reg<Value>,
    shape: Gc<Shape>,
}

/// A register that holds a buffer of values.
#[derive(Clone, Copy)]
pub struct BufferReg(Reg<Value>);

/// Where a slot is, in the objects of one shape.
#[derive(Clone, Copy)]
pub enum Place {
    /// In the object's own cell.
    Inline(u32),
    /// In its overflow buffer.
    Overflow(u32),
}

impl Place {
    /// The place of a slot that the shape has, or would have next.
    #[inline(always)]
    pub fn of(shape: Gc<Shape>, slot: u32) -> Place {
        slot.checked_sub(shape.inline_capacity()).map_or(Place::Inline(slot), Place::Overflow)
    }
}

impl ShapedReg {
    #[inline(always)]
    fn place(self, slot: u32) -> Place {
        assert!(!self.shape.is_unique(), "a unique shape says nothing of its object's layout");
        assert!(slot < self.shape.slot_count(), "the shape has no such slot");
        Place::of(self.shape, slot)
    }
}

/// Steps on objects that were declared with [`shaped_type!`](perigord_heap::shaped_type), and on
/// buffers. A builtin that changes one writes [`Region::OBJECTS`], or the part of it that it needs,
/// and [`Region::HEADER`] if it changes a shape.
///
/// The steps that take a [`ShapedReg`] or a [`BufferReg`] check themselves. The others rely on their
/// caller to have guarded, or to know from the syntax, that a value is what the step says.
pub trait Objects: Machine {
    /// Reads the field at this offset from the start of a cell.
    #[inline(always)]
    fn read_field<T: Scalar>(
        &mut self,
        region: Region,
        cell: impl Into<Operand>,
        offset: usize,
    ) -> Reg<T> {
        let access = Access::new(Width::of(T::TYPE), region, offset as i32);
        // SAFETY: the rule of this trait.
        unsafe { self.load(access, cell.into(), None) }.typed()
    }

    /// Writes such a field. This is an effect, unless the cell is new.
    #[inline(always)]
    fn write_field<T: Scalar>(
        &mut self,
        region: Region,
        cell: Reg<Value>,
        offset: usize,
        value: Reg<T>,
    ) {
        let access = Access::new(Width::of(T::TYPE), region, offset as i32);
        // SAFETY: the rule of this trait.
        unsafe { self.store(access, cell.into(), None, value.into()) }
    }

    /// Guards that the value is a cell of this class.
    #[inline(always)]
    fn guard_class(&mut self, value: Reg<Value>, class: &'static Class) -> Step<()> {
        let header = self.guard_header(value)?;
        let matches = has_class(self, header, class, class.is_shaped());
        self.guard(matches, "another type")
    }

    /// Guards that the value is a cell of type `T`.
    #[inline(always)]
    fn guard_type<T: HeapType>(&mut self, value: Reg<Value>) -> Step<()> {
        let header = self.guard_header(value)?;
        let matches = has_class(self, header, T::class(), T::SHAPED);
        self.guard(matches, "another type")
    }

    /// Whether a cell is of type `T`.
    #[inline(always)]
    fn cell_is<T: HeapType>(&mut self, cell: Reg<Value>) -> Reg<bool> {
        let header = self.read_field(Region::HEADER, cell, 0);
        has_class(self, header, T::class(), T::SHAPED)
    }

    /// Whether any value is a cell of type `T`.
    #[inline(always)]
    fn is_a<T: HeapType>(&mut self, value: Reg<Value>) -> Step<Reg<bool>> {
        let is_cell = self.is_cell(value);
        self.if_else(is_cell, |m| Ok(m.cell_is::<T>(value)), |m| Ok(m.constant(false)))
    }

    /// Guards that the value is the [object](FunctionObject) of a function that takes this many
    /// values and gives one. Gives the address for [`call_indirect`](Machine::call_indirect).
    #[inline(always)]
    fn guard_function(&mut self, value: Reg<Value>, arity: usize) -> Step<Reg<i64>> {
        const ARITY: usize = layout::PAYLOAD + offset_of!(FunctionObject, arity);
        const ADDRESS: usize = layout::PAYLOAD + offset_of!(FunctionObject, address);
        self.guard_type::<FunctionObject>(value)?;
        let actual = self.read_field(Region::FIXED, value, ARITY);
        self.guard_eq(actual, arity as i64, "another number of arguments")?;
        Ok(self.read_field(Region::FIXED, value, ADDRESS))
    }

    /// Guards that the value has this shape.
    #[inline(always)]
    fn guard_shape(&mut self, object: Reg<Value>, shape: Gc<Shape>) -> Step<ShapedReg> {
        // As a constant, so that the tree keeps it alive.
        self.constant(Value::from(shape));
        let header = self.guard_header(object)?;
        self.guard_eq(header, shape.address() as i64, "another shape")?;
        Ok(ShapedReg { object, shape })
    }

    /// Reads a slot that the shape has, which must be a shared one.
    #[inline(always)]
    fn load_slot(&mut self, object: ShapedReg, slot: u32) -> Reg<Value> {
        self.read_slot(object.object, object.place(slot))
    }

    /// Writes such a slot. This is an effect.
    #[inline(always)]
    fn store_slot(&mut self, object: ShapedReg, slot: u32, value: Reg<Value>) {
        self.write_slot(object.object, object.place(slot), value);
    }

    /// Reads a slot that the object has.
    #[inline(always)]
    fn read_slot(&mut self, object: Reg<Value>, place: Place) -> Reg<Value> {
        let (region, cell, offset) = locate(self, object, place);
        self.read_field(region, cell, offset)
    }

    /// Writes a slot that the object has room for. This is an effect.
    #[inline(always)]
    fn write_slot(&mut self, object: Reg<Value>, place: Place, value: Reg<Value>) {
        let (region, cell, offset) = locate(self, object, place);
        self.write_field(region, cell, offset, value);
    }

    /// Moves an object to a shape with one more slot, which has been written. The case keeps the shape.
    #[inline(always)]
    fn change_shape(&mut self, object: Reg<Value>, shape: Gc<Shape>) {
        let header = self.constant(shape.address() as i64);
        self.write_field(Region::HEADER, object, 0, header);
    }

    /// The buffer of the slots that do not fit in an object's cell.
    #[inline(always)]
    fn overflow(&mut self, object: Reg<Value>) -> Reg<Value> {
        self.read_field(Region::OVERFLOW, object, layout::OBJECT_OVERFLOW)
    }

    /// The buffer of an object's indexed elements.
    #[inline(always)]
    fn elements(&mut self, object: Reg<Value>) -> Reg<Value> {
        self.read_field(Region::ELEMENTS, object, layout::OBJECT_ELEMENTS)
    }

    /// The same, of an object whose shape is known.
    #[inline(always)]
    fn elements_of(&mut self, object: ShapedReg) -> BufferReg {
        BufferReg(self.elements(object.object))
    }

    /// Makes an object with a value for each slot of a shared shape, whose slots must all be inline.
    /// If it does not escape, compiled code does without it.
    #[inline(always)]
    fn new_shaped(&mut self, shape: Gc<Shape>, slots: &[Reg<Value>]) -> Reg<Value> {
        assert!(!shape.is_unique(), "a unique shape has its object already");
        self.new_object(shape, None, slots, Region::SLOTS)
    }

    /// As [`new_shaped`](Self::new_shaped), perhaps with elements, for slots that are to be reached
    /// through `region`.
    #[inline(always)]
    fn new_object(
        &mut self,
        shape: Gc<Shape>,
        elements: Option<Reg<Value>>,
        slots: &[Reg<Value>],
        region: Region,
    ) -> Reg<Value> {
        assert!(slots.len() == shape.slot_count() as usize, "every slot needs a value");
        assert!(shape.slot_count() <= shape.inline_capacity(), "every slot must be inline");
        self.constant(Value::from(shape));
        let empty = self.constant(Value::from(Buffer::empty()));
        // SAFETY: both buffers and every slot in use are stored next.
        let object = unsafe { self.allocate(shape.address(), shape.object_bytes()) };
        self.write_field(Region::OVERFLOW, object, layout::OBJECT_OVERFLOW, empty);
        self.write_field(
            Region::ELEMENTS,
            object,
            layout::OBJECT_ELEMENTS,
            elements.unwrap_or(empty),
        );
        for (slot, &value) in (0..).zip(slots) {
            self.write_field(region, object, layout::slot(slot), value);
        }
        object
    }

    /// Makes a buffer. Item `i` is to be reached through `region(i)` from then on.
    #[inline(always)]
    fn new_buffer(&mut self, items: &[Reg<Value>], region: impl Fn(u32) -> Region) -> Reg<Value> {
        if items.is_empty() {
            return self.constant(Value::from(Buffer::empty()));
        }
        let (length, bytes) = (self.constant(items.len() as i32), layout::item(items.len() as u32));
        // SAFETY: the length and every item are stored next. The rest is padding.
        let buffer = unsafe { self.allocate(Buffer::<Value>::class().address(), bytes) };
        self.write_field(Region::FIXED, buffer, layout::BUFFER_LENGTH, length);
        for (index, &value) in (0..).zip(items) {
            self.write_field(region(index), buffer, layout::item(index), value);
        }
        buffer
    }

    /// How many items a buffer of any type has.
    #[inline(always)]
    fn capacity(&mut self, buffer: Reg<Value>) -> Reg<i32> {
        self.read_field(Region::FIXED, buffer, layout::BUFFER_LENGTH)
    }

    /// Reads an item of a buffer, at an index that is in bounds.
    #[inline(always)]
    fn read_item(
        &mut self,
        width: Width,
        region: Region,
        buffer: Reg<Value>,
        index: Reg<i32>,
    ) -> Operand {
        let items = Access::new(width, region, layout::BUFFER_ITEMS as i32);
        // SAFETY: the rule of this trait.
        unsafe { self.load(items, buffer.into(), Some(index.into())) }
    }

    /// Reads an item of the native array at an address.
    #[inline(always)]
    fn read_native(&mut self, width: Width, first: Reg<i64>, index: Reg<i32>) -> Operand {
        // SAFETY: the rule of this trait.
        unsafe {
            self.load(Access::new(width, Region::NATIVE, 0), first.into(), Some(index.into()))
        }
    }

    /// Writes an item of the native array at an address. This is an effect.
    #[inline(always)]
    fn write_native(&mut self, width: Width, first: Reg<i64>, index: Reg<i32>, value: Operand) {
        let items = Access::new(width, Region::NATIVE, 0);
        // SAFETY: the rule of this trait.
        unsafe { self.store(items, first.into(), Some(index.into()), value) }
    }

    /// Writes an item of a buffer. This is an effect.
    #[inline(always)]
    fn write_item(
        &mut self,
        width: Width,
        region: Region,
        buffer: Reg<Value>,
        index: Reg<i32>,
        value: Operand,
    ) {
        let items = Access::new(width, region, layout::BUFFER_ITEMS as i32);
        // SAFETY: the rule of this trait.
        unsafe { self.store(items, buffer.into(), Some(index.into()), value) }
    }

    /// Guards that the value is a buffer of values.
    #[inline(always)]
    fn guard_buffer(&mut self, value: Reg<Value>) -> Step<BufferReg> {
        self.guard_type::<Buffer>(value).map(|()| BufferReg(value))
    }

    /// How many items a buffer has.
    #[inline(always)]
    fn buffer_length(&mut self, buffer: BufferReg) -> Reg<i32> {
        self.capacity(buffer.0)
    }

    /// Guards that the index is in bounds, and reads that item.
    #[inline(always)]
    fn load_item(&mut self, buffer: BufferReg, index: Reg<i32>) -> Step<Reg<Value>> {
        guard_index(self, buffer, index)?;
        Ok(self.read_item(Width::Value, Region::ITEMS, buffer.0, index).typed())
    }

    /// Guards that the index is in bounds, and writes that item. This is an effect.
    #[inline(always)]
    fn store_item(&mut self, buffer: BufferReg, index: Reg<i32>, value: Reg<Value>) -> Step<()> {
        guard_index(self, buffer, index)?;
        self.write_item(Width::Value, Region::ITEMS, buffer.0, index, value.into());
        Ok(())
    }
}

impl<M: Machine> Objects for M {}

#[inline(always)]
fn has_class<M: Machine>(
    m: &mut M,
    header: Reg<i64>,
    class: &'static Class,
    is_shaped: bool,
) -> Reg<bool> {
    let actual = match is_shaped {
        true => m.read_field(Region::FIXED, header, layout::CLASS_IN_HEADER),
        false => header,
    };
    m.eq(actual, class.address() as i64)
}

#[inline(always)]
fn locate<M: Machine>(m: &mut M, object: Reg<Value>, place: Place) -> (Region, Reg<Value>, usize) {
    match place {
        Place::Inline(slot) => (Region::SLOTS, object, layout::slot(slot)),
        Place::Overflow(index) => (Region::OVERFLOW_SLOTS, m.overflow(object), layout::item(index)),
    }
}

#[inline(always)]
fn guard_index<M: Machine>(m: &mut M, buffer: BufferReg, index: Reg<i32>) -> Step<()> {
    let length = m.buffer_length(buffer);
    let is_inside = m.lt_unsigned(index, length);
    m.guard(is_inside, "out of bounds")
}
