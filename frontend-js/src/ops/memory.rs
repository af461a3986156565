//! What JavaScript keeps in the slots of the engine's objects, as steps for trees and cases.
//!
//! As in [`Objects`], a step relies on its caller to have guarded, or to know from the syntax, that
//! the value is of the sort that the step's name says.

use super::{Machine, Reg, Step, Val};
use crate::prelude::*;
use perigord_engine::{Access, Objects, Region, Scalar, Width, layout};

pub(crate) const TABLES: Region = Region::new(20);
pub(crate) const RANDOM: Region = Region::new(21);
/// The state of collections' iterators.
pub(crate) const CURSORS: Region = Region::new(23);
pub(crate) const LENGTHS: Region = Region::new(4);
pub(crate) const STRINGS: Region = Region::new(5);
pub(crate) const VARIABLES: Region = Region::new(6);

/// JavaScript's view of the heap, on either machine.
pub(crate) trait Memory: Machine {
    #[inline(always)]
    fn value(&mut self, value: impl Into<Value>) -> Val {
        self.constant(value.into())
    }

    #[inline(always)]
    fn guard_string(&mut self, value: Val) -> Step<()> {
        self.guard_type::<Str>(value)
    }

    #[inline(always)]
    fn guard_js_object(&mut self, value: Val) -> Step<()> {
        self.guard_type::<JsObject>(value)
    }

    /// The bits of an object's kind under `mask`, which must be ones that never change.
    #[inline(always)]
    fn kind_bits(&mut self, object: Val, mask: u32) -> Reg<i32> {
        let shape: Reg<i64> = self.read_field(Region::HEADER, object, 0);
        let kind = self.read_field(Region::FIXED, shape, layout::SHAPE_KIND);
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

    /// Guards that the value is an object whose data is a `T`, and gives that.
    #[inline(always)]
    fn guard_data<T: HeapType>(&mut self, value: Val) -> Step<Val> {
        self.guard_js_object(value)?;
        let kind = self.kind_bits(value, traits::KIND);
        self.guard_eq(kind, Kind::Data as i32, "another kind of object")?;
        let data = self.internal_slot(value, 0);
        self.guard_class(data, T::class())?;
        Ok(data)
    }

    /// A reserved slot that never changes.
    #[inline(always)]
    fn internal_slot(&mut self, object: Val, slot: u32) -> Val {
        self.read_field(Region::FIXED, object, layout::slot(slot))
    }

    /// A field of a cell's Rust value that never changes.
    #[inline(always)]
    fn fixed_field<T: Scalar>(&mut self, cell: Val, offset: usize) -> Reg<T> {
        self.read_field(Region::FIXED, cell, layout::PAYLOAD + offset)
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

    /// An inline slot that is known only at run time.
    #[inline(always)]
    fn read_inline(&mut self, object: Val, slot: Reg<i32>) -> Val {
        // SAFETY: the module's contract.
        unsafe {
            self.load(
                Access::new(Width::Value, Region::SLOTS, layout::slot(0) as i32),
                object.into(),
                Some(slot.into()),
            )
        }
        .typed()
    }

    /// The item of a buffer at `index + distance`, which is in bounds.
    #[inline(always)]
    fn read_item_after(
        &mut self,
        region: Region,
        buffer: Val,
        index: Reg<i32>,
        distance: u32,
    ) -> Val {
        let access = Access::new(Width::Value, region, layout::item(distance) as i32);
        // SAFETY: the module's contract.
        unsafe { self.load(access, buffer.into(), Some(index.into())) }.typed()
    }

    /// Writes an inline slot that is known only at run time.
    #[inline(always)]
    fn write_inline(&mut self, object: Val, slot: Reg<i32>, value: Val) {
        // SAFETY: the module's contract.
        unsafe {
            self.store(
                Access::new(Width::Value, Region::SLOTS, layout::slot(0) as i32),
                object.into(),
                Some(slot.into()),
                value.into(),
            )
        };
    }

    #[inline(always)]
    fn array_length(&mut self, array: Val) -> Val {
        self.read_field(LENGTHS, array, layout::slot(0))
    }

    #[inline(always)]
    fn set_array_length(&mut self, array: Val, length: Reg<i32>) {
        let length = self.box_int(length);
        self.write_field(LENGTHS, array, layout::slot(0), length);
    }

    /// A variable of a scope, or with `Region::FIXED` its parent, which is item 0.
    #[inline(always)]
    fn read_variable(&mut self, region: Region, scope: Val, index: u32) -> Val {
        self.read_field(region, scope, layout::item(index))
    }

    #[inline(always)]
    fn write_variable(&mut self, scope: Val, index: u32, value: Val) {
        self.write_field(VARIABLES, scope, layout::item(index), value);
    }

    #[inline(always)]
    fn string_length(&mut self, string: Val) -> Reg<i32> {
        self.read_field(Region::FIXED, string, layout::STRING_LENGTH)
    }

    #[inline(always)]
    fn string_flags(&mut self, string: Val) -> Reg<i32> {
        self.read_field(STRINGS, string, layout::STRING_FLAGS)
    }

    /// The code unit of a string at an index that is in bounds.
    #[inline(always)]
    fn code_unit(&mut self, string: Val, index: Reg<i32>) -> Step<Reg<i32>> {
        let unit = |m: &mut Self, width: Width| {
            let units: Reg<i64> = m.read_field(STRINGS, string, layout::STRING_UNITS);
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
