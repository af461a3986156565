//! The cells of operands: results, arguments, globals and constants.

use perigord_bitcode::{Constant, ConstantKind, GlobalId, TypeId, Value, ValueId};
use perigord_engine::Type;

use super::emit::{Cell, Cells, Variable};
use super::floats::Number;
use super::integers::Int;
use super::packed::Packed;
use super::{Lowered, Lowering, Problem};
use crate::basics::shape::{self, Leaf, Scalar};
use crate::image::Binding;
use crate::image::imports::Import;

/// Where a result or an argument is kept.
#[derive(Clone, Default)]
pub(super) enum Held {
    #[default]
    Nowhere,
    Cells(Cells),
    Vector(Packed),
    /// In a function that calls `setjmp`, where a use can be reached without its definition.
    Variables(Vec<Variable>),
}

pub(super) fn zeros(leaves: &[Leaf]) -> Cells {
    shape::cell_types(leaves).map(|ty| Cell::constant(ty, 0)).collect()
}

impl Lowering<'_, '_> {
    pub fn leaves(&self, ty: TypeId) -> Lowered<shape::Leaves> {
        Ok(shape::leaves(self.types, ty)?)
    }

    /// The type as a scalar or a vector.
    pub fn leaf(&self, ty: TypeId) -> Lowered<Leaf> {
        let leaf = Leaf::of(self.types, ty).filter(|leaf| leaf.cells() as u64 <= shape::MAX_CELLS);
        Ok(leaf.ok_or_else(|| format!("arithmetic on {}", self.types.display(ty)))?)
    }

    pub fn define(&mut self, id: ValueId, cells: Cells) {
        let held = match self.jumps {
            None => Held::Cells(cells),
            Some(_) => {
                Held::Variables(cells.iter().map(|&cell| self.e.variable_with(cell)).collect())
            }
        };
        self.hold(id, held);
    }

    pub fn value(&mut self, id: ValueId) -> Lowered<Cells> {
        match self.body.value(id) {
            Value::Global(global) => Ok([self.global(global)?][..].into()),
            Value::Constant(constant) => self.constant(constant),
            _ => match (
                &self.held[id.index() - self.unit.module.value_count()],
                self.slots.frame_offset(id),
            ) {
                (_, Some(offset)) => Ok([self.frame.base.plus(offset)][..].into()),
                (Held::Cells(cells), _) => Ok(cells.clone()),
                (Held::Vector(vector), _) => Ok(self.e.unpack_lanes(vector)),
                (Held::Variables(variables), _) => {
                    Ok(variables.iter().map(|&it| self.e.get(it)).collect())
                }
                (Held::Nowhere, _) => Err("a value that was never computed".into()),
            },
        }
    }

    pub fn pointer(&mut self, id: ValueId) -> Lowered<Cell> {
        match self.value(id)?[..] {
            [cell] if cell.ty() == Type::I64 => Ok(cell),
            _ => Err("an address that is not a pointer".into()),
        }
    }

    /// A vector's lanes, or a scalar alone.
    pub fn lanes(&mut self, id: ValueId) -> Lowered<Vec<Number>> {
        let scalar = self.leaf(self.body.type_of(id))?.scalar;
        Ok(self.value(id)?.chunks(scalar.cells()).map(|cells| Number::new(scalar, cells)).collect())
    }

    pub fn int(&mut self, id: ValueId) -> Lowered<Int> {
        match &self.lanes(id)?[..] {
            [number] => number.integer(),
            _ => Err("a vector in place of an integer".into()),
        }
    }

    /// An integer as an `I64`.
    pub fn word(&mut self, id: ValueId) -> Lowered<Cell> {
        let int = self.int(id)?;
        Ok(self.e.word(&int, false))
    }

    fn global(&mut self, id: GlobalId) -> Lowered<Cell> {
        let name = Import::Global(self.unit.index, id);
        match self.unit.binding(id) {
            Binding::Missing(_) if self.unit.module.global(id).function().is_none() => {
                Err(Problem::Missing(id))
            }
            Binding::Address(address) | Binding::Missing(address) => {
                let is_constant = self.wants_addresses || self.unit.image().is_own(address);
                Ok(if is_constant {
                    Cell::word(address as u64)
                } else {
                    self.e.import(address, Some(name))
                })
            }
            Binding::ThreadLocal(variable, offset) => {
                let address = self.e.thread_local(variable, name);
                Ok(address.plus(offset as u64))
            }
        }
    }

    fn constant(&mut self, constant: &Constant) -> Lowered<Cells> {
        let splat = |leaf: Leaf, bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            bytes.resize(8 * leaf.scalar.cells(), 0);
            Cell::from_bytes(&bytes, leaf.scalar).repeat(leaf.lanes as usize).into()
        };
        Ok(match &constant.kind {
            ConstantKind::Zero | ConstantKind::Undefined => zeros(&self.leaves(constant.ty)?),
            &ConstantKind::Integer(value) => {
                let leaf = self.leaf(constant.ty)?;
                Cells::from_elem(Cell::constant(leaf.scalar.ty(), value), leaf.cells())
            }
            ConstantKind::Float(bits) => splat(self.leaf(constant.ty)?, &bits.to_le_bytes()),
            ConstantKind::WideInteger(words) => splat(
                self.leaf(constant.ty)?,
                &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())),
            ),
            ConstantKind::Data(bytes) => {
                let parts =
                    self.leaves(constant.ty)?.into_iter().flat_map(super::memory::stored_parts);
                parts
                    .flat_map(|(at, scalar)| Cell::from_bytes(&bytes[at as usize..], scalar))
                    .collect()
            }
            ConstantKind::Aggregate(members) => {
                let mut cells = Cells::new();
                // Refuses what is too large before walking it.
                if !self.leaves(constant.ty)?.is_empty() {
                    for &member in members {
                        cells.extend(self.value(member)?);
                    }
                }
                cells
            }
            ConstantKind::Expression(op) => self.compute(op, constant.ty)?,
            &ConstantKind::BlockAddress(function, block)
                if self.leaf(constant.ty)? == Leaf::scalar(Scalar::POINTER) =>
            {
                [Cell::word(self.unit.label(function, block))][..].into()
            }
            _ => return Err("the address of assembly".into()),
        })
    }
}
