//! Safe steps on the heap's shaped objects and buffers, for a language's inline caches.

use perigord_heap::{Buffer, Gc, HeapType, Shape, Value, layout};

use crate::{Access, Machine, Operand, Reg, Region, Step, Width};

/// A value that a guard has shown to have one shared shape. An object may lose its shape to any
/// effect, so use this before the next one.
#[derive(Clone, Copy)]
pub struct ShapedReg {
    object: Reg<Value>,
    shape: Gc<Shape>,
}

/// A register that holds a buffer of values.
#[derive(Clone, Copy)]
pub struct BufferReg(Reg<Value>);

#[inline(always)]
const fn access(width: Width, region: Region, offset: usize) -> Access {
    Access::new(width, region, offset as i32)
}

/// Where a slot is: in the object itself, or in its overflow buffer.
#[inline(always)]
fn place<M: Machine>(
    m: &mut M,
    ShapedReg { object, shape }: ShapedReg,
    slot: u32,
) -> (Access, Operand) {
    let at = |first: usize, index: u32| {
        access(Width::Value, Region::OBJECTS, first + 8 * index as usize)
    };
    match slot.checked_sub(shape.inline_capacity()) {
        None => (at(layout::OBJECT_INLINE, slot), object.into()),
        // SAFETY: every shaped object has an overflow buffer.
        Some(index) => (at(layout::BUFFER_ITEMS, index), unsafe {
            m.load(at(layout::OBJECT_OVERFLOW, 0), object.into(), None)
        }),
    }
}

/// Steps on objects that were declared with [`shaped_type!`](perigord_heap::shaped_type). A builtin
/// that changes one writes [`Region::OBJECTS`], and [`Region::HEADER`] if it changes its shape.
pub trait Objects: Machine {
    /// Guards that the value is a cell of type `T`.
    #[inline(always)]
    fn guard_type<T: HeapType>(&mut self, value: Reg<Value>) -> Step<()> {
        let mut class = self.guard_header(value)?;
        if T::SHAPED {
            let field = access(Width::I64, Region::FIXED, layout::CLASS_IN_HEADER);
            // SAFETY: whatever a header points to has a class there.
            class = unsafe { self.load(field, class.into(), None) }.typed();
        }
        self.guard_eq(class, T::class().address() as i64, "another type")
    }

    /// Guards that the value has this shape, which must not be unique.
    #[inline(always)]
    fn guard_shape(&mut self, object: Reg<Value>, shape: Gc<Shape>) -> Step<ShapedReg> {
        assert!(!shape.is_unique(), "a unique shape says nothing of its object's layout");
        // As a constant, so that the tree keeps it alive.
        self.constant(Value::from(shape));
        let header = self.guard_header(object)?;
        self.guard_eq(header, shape.address() as i64, "another shape")?;
        Ok(ShapedReg { object, shape })
    }

    /// Reads a slot that the shape has.
    #[inline(always)]
    fn load_slot(&mut self, object: ShapedReg, slot: u32) -> Reg<Value> {
        assert!(slot < object.shape.slot_count(), "the shape has no such slot");
        let (access, base) = place(self, object, slot);
        // SAFETY: the object had this slot, and an object's storage never shrinks.
        unsafe { self.load(access, base, None) }.typed()
    }

    /// Writes a slot that the shape has. This is an effect.
    #[inline(always)]
    fn store_slot(&mut self, object: ShapedReg, slot: u32, value: Reg<Value>) {
        assert!(slot < object.shape.slot_count(), "the shape has no such slot");
        let (access, base) = place(self, object, slot);
        // SAFETY: as for a load.
        unsafe { self.store(access, base, None, value.into()) }
    }

    /// Makes an object with a value for each slot of a shared shape, whose slots must all be inline.
    #[inline(always)]
    fn new_shaped(&mut self, shape: Gc<Shape>, slots: &[Reg<Value>]) -> Reg<Value> {
        assert!(!shape.is_unique() && shape.slot_count() <= shape.inline_capacity());
        assert_eq!(slots.len(), shape.slot_count() as usize, "every slot needs a value");
        self.constant(Value::from(shape));
        let empty = self.constant(Value::from(Buffer::empty()));
        // SAFETY: the two buffers and then the slots follow the header, and all are stored at once.
        unsafe {
            let object = self.allocate(shape.address(), shape.object_bytes());
            for (offset, &value) in
                (layout::PAYLOAD..).step_by(8).zip([empty, empty].iter().chain(slots))
            {
                self.store(
                    access(Width::Value, Region::OBJECTS, offset),
                    object.into(),
                    None,
                    value.into(),
                );
            }
            object
        }
    }

    /// An object's indexed elements.
    #[inline(always)]
    fn elements_of(&mut self, object: ShapedReg) -> BufferReg {
        let field = access(Width::Value, Region::OBJECTS, layout::OBJECT_ELEMENTS);
        // SAFETY: every shaped object has a buffer of elements.
        BufferReg(unsafe { self.load(field, object.object.into(), None) }.typed())
    }

    /// Guards that the value is a buffer of values.
    #[inline(always)]
    fn guard_buffer(&mut self, value: Reg<Value>) -> Step<BufferReg> {
        self.guard_type::<Buffer>(value).map(|()| BufferReg(value))
    }

    /// How many items a buffer has.
    #[inline(always)]
    fn buffer_length(&mut self, buffer: BufferReg) -> Reg<i32> {
        // SAFETY: every buffer has a length.
        unsafe {
            self.load(
                access(Width::I32, Region::FIXED, layout::BUFFER_LENGTH),
                buffer.0.into(),
                None,
            )
        }
        .typed()
    }

    /// Guards that the index is in bounds, and reads that item.
    #[inline(always)]
    fn load_item(&mut self, buffer: BufferReg, index: Reg<i32>) -> Step<Reg<Value>> {
        let item = guard_item(self, buffer, index)?;
        // SAFETY: the index was just checked.
        Ok(unsafe { self.load(item, buffer.0.into(), Some(index.into())) }.typed())
    }

    /// Guards that the index is in bounds, and writes that item. This is an effect.
    #[inline(always)]
    fn store_item(&mut self, buffer: BufferReg, index: Reg<i32>, value: Reg<Value>) -> Step<()> {
        let item = guard_item(self, buffer, index)?;
        // SAFETY: the index was just checked.
        unsafe { self.store(item, buffer.0.into(), Some(index.into()), value.into()) };
        Ok(())
    }
}

impl<M: Machine> Objects for M {}

#[inline(always)]
fn guard_item<M: Machine>(m: &mut M, buffer: BufferReg, index: Reg<i32>) -> Step<Access> {
    let length = m.buffer_length(buffer);
    let is_inside = m.lt_unsigned(index, length);
    m.guard(is_inside, "out of bounds")?;
    Ok(access(Width::Value, Region::OBJECTS, layout::BUFFER_ITEMS))
}
