//! Pointers that stand for scripts' values, in images that use the polyglot API. Other images are
//! lowered without any of this.

use perigord_bitcode::{Call, Type as LlvmType, TypeId, ValueId};
use perigord_engine::{Binary, Effects, Thread, Type, Unwind};

use super::emit::{Cell, Cells};
use super::memory::Place;
use super::{Lowered, Lowering};
use crate::basics::operands::callee_global;
use crate::basics::shape;
use crate::image::Binding;
use crate::native::address::Address;
use crate::runtime::scripts::{ApiCall, Passed, hooks};

impl Lowering<'_, '_> {
    /// The whole address of an access of `bytes` bytes, if it may be a handle.
    fn suspect(&mut self, place: Place, bytes: Cell) -> Option<Cell> {
        let Place::Memory { address, .. } = place else { return None };
        if !self.unit.image().uses_polyglot || address.known().is_some() {
            return None;
        }
        let Some(index) = address.index else { return Some(address.base) };
        let index = self.e.reinterpret(index, Type::I64);
        let offset = self.e.binary(Binary::Multiply, index, bytes);
        Some(self.e.binary(Binary::Add, address.base, offset))
    }

    fn is_handle(&mut self, pointer: Cell) -> Cell {
        let mark = self.e.binary(Binary::ShiftRightUnsigned, pointer, 62);
        self.e.binary(Binary::Equal, mark, 1)
    }

    /// Gives `pointer`, or for a handle what `step` makes of it and the two other cells.
    pub(super) fn if_handle(
        &mut self,
        cells: [Cell; 3],
        step: impl Fn(&Thread, Address, usize, Address) -> Result<Address, Unwind>
        + Send
        + Sync
        + 'static,
    ) -> Cell {
        let (result, is_handle) = (self.e.variable_with(cells[0]), self.is_handle(cells[0]));
        let (foreign, next) = (self.e.label(), self.e.label());
        self.e.branch(is_handle, foreign, next);
        self.e.enter(foreign);
        let operands = self.e.operands(&cells);
        let given = self.e.b.builtin_cells(
            "foreign access",
            Effects::ANY,
            &operands,
            &[Type::I64],
            move |thread, cells, result| {
                result[0] = step(
                    thread,
                    Address(cells[0] as usize),
                    cells[1] as usize,
                    Address(cells[2] as usize),
                )?
                .cell();
                Ok(())
            },
        );
        let given = self.e.cell(given[0]);
        self.e.set(result, given);
        self.e.jump(next);
        self.e.enter(next);
        self.e.get(result)
    }

    /// A place from which the bytes of `place` can be read.
    pub fn readable(&mut self, place: Place, bytes: Cell) -> Place {
        self.readable_as(place, bytes, false)
    }

    pub fn readable_as(&mut self, place: Place, bytes: Cell, is_pointer: bool) -> Place {
        let Some(pointer) = self.suspect(place, bytes) else { return place };
        let image = self.unit.image();
        let base = self.if_handle([pointer, bytes, pointer], move |thread, pointer, bytes, _| {
            (hooks().read)(thread, image, pointer, bytes, is_pointer)
        });
        redirected(place, base)
    }

    /// Has `write` write the bytes of `place`.
    pub fn writing(&mut self, place: Place, bytes: Cell, write: impl FnOnce(&mut Self, Place)) {
        let Some(pointer) = self.suspect(place, bytes) else { return write(self, place) };
        let image = self.unit.image();
        let base = self.if_handle([pointer, bytes, pointer], move |thread, pointer, bytes, _| {
            (hooks().room)(thread, image, pointer, bytes)
        });
        write(self, redirected(place, base));
        self.if_handle([pointer, bytes, base], move |thread, pointer, bytes, written| {
            (hooks().write)(thread, image, pointer, bytes, written).map(|()| written)
        });
    }

    /// Lowers a call of the API, or through a pointer that may be a script's function.
    pub fn foreign_call(&mut self, call: &Call, ty: TypeId) -> Lowered<Option<Cells>> {
        if !self.unit.image().uses_polyglot {
            return Ok(None);
        }
        let Some(id) = callee_global(self.body, call.callee) else {
            return self.call_either(call, ty);
        };
        let name = &*self.unit.module.global(id).name;
        let is_undefined = matches!(self.unit.binding(id), Binding::Missing(_));
        if !is_undefined || !(hooks().is_api)(name) {
            return Ok(None);
        }
        let mut arguments = call.arguments.to_vec();
        if name.starts_with("polyglot_get_arg") {
            if self.frame.variadic.is_some() {
                return Err(format!("`{name}` in a variadic function").into());
            }
            arguments.extend(self.body.arguments());
        }
        self.call_in_rust(&arguments, ty, Some(name)).map(Some)
    }

    fn call_either(&mut self, call: &Call, ty: TypeId) -> Lowered<Option<Cells>> {
        let mut types = call
            .arguments
            .iter()
            .map(|&it| self.body.type_of(it))
            .chain((ty != TypeId::VOID).then_some(ty));
        let is_assembly =
            matches!(self.body.value(call.callee), perigord_bitcode::Value::Constant(_));
        if is_assembly || call.must_tail || types.any(|ty| self.passed(ty).is_none()) {
            return Ok(None);
        }
        let target = self.pointer(call.callee)?;
        let is_handle = self.is_handle(target);
        let results: Vec<_> =
            shape::cell_types(&self.leaves(ty)?).map(|ty| self.e.variable(ty)).collect();
        let (foreign, native, next) = (self.e.label(), self.e.label(), self.e.label());
        self.e.branch(is_handle, foreign, native);
        for label in [foreign, native] {
            self.e.enter(label);
            let cells = match label == foreign {
                true => {
                    self.call_in_rust(&[&[call.callee], &call.arguments[..]].concat(), ty, None)?
                }
                false => self.ordinary_call(call, ty)?,
            };
            results.iter().zip(cells).for_each(|(&variable, cell)| self.e.set(variable, cell));
            self.e.jump(next);
        }
        self.e.enter(next);
        Ok(Some(results.into_iter().map(|variable| self.e.get(variable)).collect()))
    }

    fn passed(&self, ty: TypeId) -> Option<Passed> {
        Some(match self.types[ty] {
            LlvmType::Pointer { .. } => Passed::Pointer,
            LlvmType::Integer(bits @ (1 | 8 | 16 | 32 | 64)) => {
                Passed::Integer { bits: bits as u8 }
            }
            LlvmType::Float => Passed::Float,
            LlvmType::Double => Passed::Double,
            _ => return None,
        })
    }

    /// Each argument's type comes from the call, as the variadic functions need.
    fn call_in_rust(
        &mut self,
        arguments: &[ValueId],
        ty: TypeId,
        name: Option<&str>,
    ) -> Lowered<Cells> {
        let (mut cells, mut types) = (Vec::new(), Vec::new());
        for &argument in arguments {
            types.push(
                self.passed(self.body.type_of(argument))
                    .ok_or("an aggregate as an argument of the polyglot API")?,
            );
            cells.extend(self.value(argument)?);
        }
        let call = ApiCall { image: self.unit.image(), parameters: types, result: self.passed(ty) };
        let (operands, function) = (self.e.operands(&cells), (hooks().api)(name, call));
        let result_types: Vec<_> = shape::cell_types(&self.leaves(ty)?).collect();
        let mask = u64::MAX >> (64 - self.types.scalar_bits(ty).unwrap_or(64).min(64));
        let results = self.e.b.builtin_cells(
            "polyglot",
            Effects::ANY,
            &operands,
            &result_types,
            move |thread, cells, results| {
                let answer = function(thread, cells)?;
                results.iter_mut().for_each(|cell| *cell = answer & mask);
                Ok(())
            },
        );
        Ok(results.into_iter().map(|result| self.e.cell(result)).collect())
    }
}

fn redirected(place: Place, base: Cell) -> Place {
    Place::Memory {
        address: base.into(),
        volatile: matches!(place, Place::Memory { volatile: true, .. }),
    }
}
