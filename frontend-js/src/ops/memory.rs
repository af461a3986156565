//! Every raw load, store and allocation that JavaScript's trees and cases make.
//!
//! A step that takes an object relies on its caller to have guarded, or to know from the syntax,
//! that the value is of the sort that the step's name says.

use super::{Machine, Reg, Step, Val};
use crate::prelude::*;
use perigord_engine::{Access, Objects, Operand, Region, Scalar, Shape, Width, layout};

pub(crate) const TABLES: Region = Region::new(20);
pub(crate) const RANDOM: Region = Region::new(21);
pub(crate) const SLOTS: Region = Region::new(0);
pub(crate) const OVERFLOW: Region = Region::new(1);
pub(crate) const STORAGE: Region = Region::new(2);
pub(crate) const ELEMENTS: Region = Region::new(3);
pub(crate) const LENGTHS: Region = Region::new(4);
pub(crate) const STRINGS: Region = Region::new(5);
pub(crate) const VARIABLES: Region = Region::new(6);
pub(crate) const SPILLED: Region = Region::new(7);

/// Where a slot is, in the objects of one shape.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Inline(u32),
    Overflow(u32),
}

impl Place {
    pub fn of(shape: Gc<Shape>, slot: u32) -> Place {
        slot.checked_sub(shape.inline_capacity()).map_or(Place::Inline(slot), Place::Overflow)
    }
}

const fn inline(slot: u32) -> usize {
    layout::OBJECT_INLINE + 8 * slot as usize
}

const fn item(index: u32) -> usize {
    layout::BUFFER_ITEMS + 8 * index as usize
}

#[inline(always)]
fn load<M: Machine, T: Scalar>(
    m: &mut M,
    region: Region,
    base: impl Into<Operand>,
    offset: usize,
) -> Reg<T> {
    // SAFETY: the module's contract: each caller names a field of what `base` is known to be.
    unsafe { m.load(Access::new(Width::of(T::TYPE), region, offset as i32), base.into(), None) }
        .typed()
}

#[inline(always)]
fn store<M: Machine, T: Scalar>(
    m: &mut M,
    region: Region,
    base: Val,
    offset: usize,
    value: Reg<T>,
) {
    // SAFETY: as for `load`.
    unsafe {
        m.store(
            Access::new(Width::of(T::TYPE), region, offset as i32),
            base.into(),
            None,
            value.into(),
        )
    }
}

/// JavaScript's view of the heap, on either machine.
pub(crate) trait Memory: Machine {
    #[inline(always)]
    fn value(&mut self, value: impl Into<Value>) -> Val {
        self.constant(value.into())
    }

    /// The shape must be kept alive by the case, since only its address is compared.
    #[inline(always)]
    fn guard_js_shape(&mut self, value: Val, shape: Gc<Shape>) -> Step<()> {
        let header = self.guard_header(value)?;
        self.guard_eq(header, shape.address() as i64, "another shape")
    }

    #[inline(always)]
    fn guard_string(&mut self, value: Val) -> Step<()> {
        self.guard_type::<Str>(value)
    }

    #[inline(always)]
    fn guard_any_class(&mut self, value: Val, class: &'static perigord_engine::Class) -> Step<()> {
        let mut header = self.guard_header(value)?;
        if class.is_shaped() {
            header = load(self, Region::FIXED, header, layout::CLASS_IN_HEADER);
        }
        self.guard_eq(header, class.address() as i64, "another type")
    }

    #[inline(always)]
    fn cell_is<T: HeapType>(&mut self, cell: Val) -> Reg<bool> {
        let mut class: Reg<i64> = load(self, Region::HEADER, cell, 0);
        if T::SHAPED {
            class = load(self, Region::FIXED, class, layout::CLASS_IN_HEADER);
        }
        self.eq(class, T::class().address() as i64)
    }

    #[inline(always)]
    fn is_a<T: HeapType>(&mut self, value: Val) -> Step<Reg<bool>> {
        let is_cell = self.is_cell(value);
        self.if_else(is_cell, |m| Ok(m.cell_is::<T>(value)), |m| Ok(m.constant(false)))
    }

    #[inline(always)]
    fn guard_js_object(&mut self, value: Val) -> Step<()> {
        self.guard_type::<JsObject>(value)
    }

    /// The bits of an object's kind under `mask`, which must be ones that never change.
    #[inline(always)]
    fn kind_bits(&mut self, object: Val, mask: u32) -> Reg<i32> {
        let shape: Reg<i64> = load(self, Region::HEADER, object, 0);
        let kind = load(self, Region::FIXED, shape, layout::SHAPE_KIND);
        self.and(kind, mask as i32)
    }

    /// Guards that the value is a function written in JavaScript, and gives its code.
    #[inline(always)]
    fn guard_code(&mut self, value: Val) -> Step<Val> {
        self.guard_js_object(value)?;
        let scripted = self.kind_bits(value, traits::SCRIPTED);
        self.guard_eq(scripted, traits::SCRIPTED as i32, "not a script's function")?;
        Ok(self.internal_slot(value, 0))
    }

    /// A reserved slot that never changes.
    #[inline(always)]
    fn internal_slot(&mut self, object: Val, slot: u32) -> Val {
        load(self, Region::FIXED, object, inline(slot))
    }

    /// A field of a cell's Rust value that never changes.
    #[inline(always)]
    fn fixed_field<T: Scalar>(&mut self, cell: Val, offset: usize) -> Reg<T> {
        load(self, Region::FIXED, cell, layout::PAYLOAD + offset)
    }

    /// Calls whatever `code` is, if it has no more parameters than there are arguments.
    #[inline(always)]
    fn call_code(&mut self, code: Val, arguments: &[Val]) -> Step<Val> {
        let cells: Reg<i32> = self.fixed_field(code, Code::CELLS);
        let fits = self.le(cells, arguments.len() as i32);
        self.guard(fits, "too few arguments")?;
        let function = self.fixed_field(code, Code::ADDRESS);
        // SAFETY: the code, which the first argument holds, keeps the function alive. It takes
        // `cells` values and gives one.
        unsafe { self.call_indirect(function, arguments) }
    }

    #[inline(always)]
    fn overflow(&mut self, object: Val) -> Val {
        load(self, OVERFLOW, object, layout::OBJECT_OVERFLOW)
    }

    #[inline(always)]
    fn read_slot(&mut self, object: Val, place: Place) -> Val {
        match place {
            Place::Inline(slot) => load(self, SLOTS, object, inline(slot)),
            Place::Overflow(index) => {
                let overflow = self.overflow(object);
                load(self, SPILLED, overflow, item(index))
            }
        }
    }

    #[inline(always)]
    fn write_slot(&mut self, object: Val, place: Place, value: Val) {
        match place {
            Place::Inline(slot) => store(self, SLOTS, object, inline(slot), value),
            Place::Overflow(index) => {
                let overflow = self.overflow(object);
                store(self, SPILLED, overflow, item(index), value);
            }
        }
    }

    /// An inline slot that is known only at run time.
    #[inline(always)]
    fn read_inline(&mut self, object: Val, slot: Reg<i32>) -> Val {
        // SAFETY: the module's contract.
        unsafe {
            self.load(
                Access::new(Width::Value, SLOTS, inline(0) as i32),
                object.into(),
                Some(slot.into()),
            )
        }
        .typed()
    }

    /// Writes such a slot, and then the header of a shape that has it.
    #[inline(always)]
    fn write_inline(&mut self, object: Val, slot: Reg<i32>, value: Val, header: Reg<i64>) {
        // SAFETY: the module's contract.
        unsafe {
            self.store(
                Access::new(Width::Value, SLOTS, inline(0) as i32),
                object.into(),
                Some(slot.into()),
                value.into(),
            )
        };
        store(self, Region::HEADER, object, 0, header);
    }

    /// Moves an object to a shape with one more slot, which has been written.
    #[inline(always)]
    fn change_shape(&mut self, object: Val, shape: Gc<Shape>) {
        let header = self.constant(shape.address() as i64);
        store(self, Region::HEADER, object, 0, header);
    }

    #[inline(always)]
    fn array_length(&mut self, array: Val) -> Val {
        load(self, LENGTHS, array, inline(0))
    }

    #[inline(always)]
    fn set_array_length(&mut self, array: Val, length: Reg<i32>) {
        let length = self.box_int(length);
        store(self, LENGTHS, array, inline(0), length);
    }

    #[inline(always)]
    fn elements(&mut self, object: Val) -> Val {
        load(self, STORAGE, object, layout::OBJECT_ELEMENTS)
    }

    #[inline(always)]
    fn capacity(&mut self, buffer: Val) -> Reg<i32> {
        load(self, Region::FIXED, buffer, layout::BUFFER_LENGTH)
    }

    /// An item of a buffer, at an index that is in bounds.
    #[inline(always)]
    fn read_item(&mut self, width: Width, region: Region, buffer: Val, index: Reg<i32>) -> Operand {
        // SAFETY: the module's contract.
        unsafe {
            self.load(Access::new(width, region, item(0) as i32), buffer.into(), Some(index.into()))
        }
    }

    #[inline(always)]
    fn write_item(
        &mut self,
        width: Width,
        region: Region,
        buffer: Val,
        index: Reg<i32>,
        value: Operand,
    ) {
        // SAFETY: the module's contract.
        unsafe {
            self.store(
                Access::new(width, region, item(0) as i32),
                buffer.into(),
                Some(index.into()),
                value,
            )
        }
    }

    /// A variable of a scope, or with `Region::FIXED` its parent, which is item 0.
    #[inline(always)]
    fn read_variable(&mut self, region: Region, scope: Val, index: u32) -> Val {
        load(self, region, scope, item(index))
    }

    #[inline(always)]
    fn write_variable(&mut self, scope: Val, index: u32, value: Val) {
        store(self, VARIABLES, scope, item(index), value);
    }

    /// A new buffer. Item `i` is to be reached through `region(i)` from then on.
    #[inline(always)]
    fn new_buffer(&mut self, items: &[Val], region: impl Fn(u32) -> Region) -> Val {
        if items.is_empty() {
            return self.value(Buffer::empty());
        }
        let length = self.constant(items.len() as i32);
        // SAFETY: the length and every item are stored next. The rest is padding.
        let buffer =
            unsafe { self.allocate(Buffer::<Value>::class().address(), item(items.len() as u32)) };
        store(self, Region::FIXED, buffer, layout::BUFFER_LENGTH, length);
        for (index, &value) in (0..).zip(items) {
            store(self, region(index), buffer, item(index), value);
        }
        buffer
    }

    /// A new object. `slots` are all that the shape has, and all inline.
    #[inline(always)]
    fn new_object(
        &mut self,
        shape: Gc<Shape>,
        elements: Option<Val>,
        slots: &[Val],
        region: Region,
    ) -> Val {
        assert!(
            slots.len() == shape.slot_count() as usize
                && shape.slot_count() <= shape.inline_capacity()
        );
        // As a constant, so that the tree keeps it alive.
        self.value(shape);
        let empty = self.value(Buffer::empty());
        // SAFETY: both buffers and every slot in use are stored next.
        let object = unsafe { self.allocate(shape.address(), shape.object_bytes()) };
        store(self, OVERFLOW, object, layout::OBJECT_OVERFLOW, empty);
        store(self, STORAGE, object, layout::OBJECT_ELEMENTS, elements.unwrap_or(empty));
        for (slot, &value) in (0..).zip(slots) {
            store(self, region, object, inline(slot), value);
        }
        object
    }

    #[inline(always)]
    fn string_length(&mut self, string: Val) -> Reg<i32> {
        load(self, Region::FIXED, string, layout::STRING_LENGTH)
    }

    #[inline(always)]
    fn string_flags(&mut self, string: Val) -> Reg<i32> {
        load(self, STRINGS, string, layout::STRING_FLAGS)
    }

    /// The code unit of a string at an index that is in bounds.
    #[inline(always)]
    fn code_unit(&mut self, string: Val, index: Reg<i32>) -> Step<Reg<i32>> {
        let unit = |m: &mut Self, width: Width| {
            let units: Reg<i64> = load(m, STRINGS, string, layout::STRING_UNITS);
            // SAFETY: the string is flat and has units of this width.
            Ok(unsafe { m.load(Access::new(width, STRINGS, 0), units.into(), Some(index.into())) }
                .typed())
        };
        let flags = self.string_flags(string);
        let form = self.and(flags, (layout::STRING_ROPE | layout::STRING_WIDE) as i32);
        let is_narrow = self.eq(form, 0);
        self.if_else(
            is_narrow,
            |m| unit(m, Width::U8),
            |m| {
                let is_wide = m.eq(form, layout::STRING_WIDE as i32);
                m.if_else(
                    is_wide,
                    |m| unit(m, Width::U16),
                    // Flattening changes no text, and stale flags only lead here again.
                    |m| {
                        m.builtin(
                            "flatten",
                            super::Effects::PURE,
                            (string, index),
                            |_, (string, index)| {
                                Ok(i32::from(
                                    string
                                        .as_string()
                                        .and_then(|s| s.units().get(index as usize))
                                        .unwrap_or(0),
                                ))
                            },
                        )
                    },
                )
            },
        )
    }
}

impl<M: Machine> Memory for M {}
