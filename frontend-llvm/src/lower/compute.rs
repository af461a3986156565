//! The instructions that only compute, which are also the constant expressions.

use std::ops::Range;

use perigord_bitcode::{BinaryOp, CastOp, Op, Predicate, Type as LlvmType, TypeId, ValueId};
use perigord_engine::{Binary, Type};
use smallvec::SmallVec;

use super::emit::{Address, Cells, Emitter};
use super::floats::Number;
use super::integers::Int;
use super::{Lowered, Lowering};
use crate::basics::constants::Walk;
use crate::basics::operands::constant_integer;
use crate::basics::shape::{self, Scalar};

pub(super) const MISTYPED: &str = "operands that do not suit their instruction";

impl Lowering<'_, '_> {
    pub fn compute(&mut self, op: &Op, ty: TypeId) -> Lowered<Cells> {
        let cells = self.unchecked(op, ty)?;
        self.checked(cells, ty)
    }

    /// The reader does not check every type, so this is where a damaged instruction stops.
    pub fn checked(&self, cells: Cells, ty: TypeId) -> Lowered<Cells> {
        let types = cells.iter().map(|cell| cell.ty());
        let fits = match (Scalar::of(self.types, ty), &cells[..]) {
            (Some(scalar), [cell]) => scalar.cells() == 1 && scalar.ty() == cell.ty(),
            _ => types.eq(shape::cell_types(&self.leaves(ty)?)),
        };
        if fits { Ok(cells) } else { Err(MISTYPED.into()) }
    }

    /// Applies `each` to the operands' first lanes, then their second, and so on. A scalar operand
    /// stands in every lane.
    pub fn lanewise(
        &mut self,
        operands: &[ValueId],
        mut each: impl FnMut(&mut Emitter, &[Number]) -> Lowered<Number>,
    ) -> Lowered<Cells> {
        let is_scalar = |&it: &ValueId| {
            Scalar::of(self.types, self.body.type_of(it)).filter(|it| it.cells() <= 2)
        };
        if let Some(scalars) = operands.iter().map(is_scalar).collect::<Option<SmallVec<[_; 3]>>>()
        {
            let number = |(&id, scalar)| Ok(Number { scalar, cells: self.value(id)? });
            let numbers =
                operands.iter().zip(scalars).map(number).collect::<Lowered<SmallVec<[_; 3]>>>()?;
            return self.e.on_lane(&numbers, each);
        }
        let all =
            operands.iter().map(|&operand| self.lanes(operand)).collect::<Lowered<Vec<_>>>()?;
        let mut cells = Cells::new();
        for lane in 0..all.iter().map(Vec::len).max().unwrap_or(0) {
            let numbers: Vec<_> =
                all.iter().map(|lanes| lanes[lane % lanes.len()].clone()).collect();
            cells.extend(self.e.on_lane(&numbers, &mut each)?);
        }
        Ok(cells)
    }

    /// Whether the source language tests the operands of each signed division itself.
    fn checks_division(&self) -> bool {
        let module = &self.unit.module;
        module.producer().contains("-rust-") || module.global(self.function).name.starts_with("$s")
    }

    fn unchecked(&mut self, op: &Op, ty: TypeId) -> Lowered<Cells> {
        let alike = |a, b| {
            if self.body.type_of(a) == self.body.type_of(b) { Ok([a, b]) } else { Err(MISTYPED) }
        };
        match *op {
            Op::Binary { op, left, right, flags } => {
                // Unrolled loops index with these, and an access can take a constant that is added.
                let is_step = flags.disjoint
                    && Scalar::of(self.types, ty) == Some(Scalar::Int(64))
                    && constant_integer(self.body, right).is_some();
                let op = if is_step { BinaryOp::Add } else { op };
                let may_overflow =
                    matches!(op, BinaryOp::SDiv | BinaryOp::SRem) && !self.checks_division();
                self.lanewise(&alike(left, right)?, |e, it| {
                    if may_overflow {
                        e.check_quotient(&it[0].integer()?, &it[1].integer()?);
                    }
                    e.operate(op, &it[0], &it[1])
                })
            }
            Op::FNeg(value) => self.lanewise(&[value], |e, it| Ok(e.negate(it[0].float()?))),
            Op::Cast { op: CastOp::Bitcast | CastOp::AddrSpaceCast, value } => {
                let (from, to, cells) =
                    (self.leaf(self.body.type_of(value))?, self.leaf(ty)?, self.value(value)?);
                Ok(self.e.bitcast(&cells, from, to))
            }
            Op::Cast { op, value } => {
                let to = self.leaf(ty)?.scalar;
                self.lanewise(&[value], |e, it| e.cast(op, &it[0], to))
            }
            Op::Compare { predicate, left, right } => {
                self.lanewise(&alike(left, right)?, |e, it| {
                    let truth = match (predicate as u8) < Predicate::Eq as u8 {
                        true => e.compare_floats(predicate, it[0].float()?, &it[1]),
                        false => e.compare(predicate, &it[0].integer()?, &it[1].integer()?),
                    };
                    Ok(Int::truth(truth).into())
                })
            }
            Op::Select { condition, if_true, if_false } => {
                let [a, b] = alike(if_true, if_false)?;
                if self.types.scalar(self.body.type_of(condition)) != TypeId::BOOL {
                    return Err(MISTYPED.into());
                }
                match self.value(condition)?[..] {
                    [condition] => {
                        let (a, b) = (self.value(a)?, self.value(b)?);
                        Ok(self.e.select_all(condition, &a, &b))
                    }
                    _ => self.lanewise(&[condition, a, b], |e, it| {
                        Ok(e.pick(it[0].cells[0], &it[1], &it[2]))
                    }),
                }
            }
            Op::GetElementPtr { source, base, ref indices, .. } => {
                let (module, operands) = (&self.unit.module, [&[base], &indices[..]].concat());
                self.lanewise(&operands, |e, it| {
                    let address = e.element_address(module, source, it, None)?;
                    Ok(Number::new(Scalar::POINTER, &[address.base]))
                })
            }
            Op::Freeze(value) => self.value(value),
            Op::ExtractValue { aggregate, ref indices } => {
                let range = self.member_cells(self.body.type_of(aggregate), indices)?;
                Ok(self.value(aggregate)?.get(range).ok_or(MISTYPED)?.into())
            }
            Op::InsertValue { aggregate, value, ref indices } => {
                let (mut cells, member) = (self.value(aggregate)?, self.value(value)?);
                let range = self.member_cells(self.body.type_of(aggregate), indices)?;
                cells
                    .get_mut(range)
                    .filter(|it| it.len() == member.len())
                    .ok_or(MISTYPED)?
                    .copy_from_slice(&member);
                Ok(cells)
            }
            Op::ExtractElement { vector, index } => {
                let (lanes, index) = (self.lanes(vector)?, self.word(index)?);
                let mut result = lanes[0].clone();
                for (number, lane) in (0..).zip(&lanes).skip(1) {
                    let is_chosen = self.e.binary(Binary::Equal, index, number);
                    result = self.e.pick(is_chosen, lane, &result);
                }
                Ok(result.cells)
            }
            Op::InsertElement { vector, element, index } => {
                let (index, mut numbers) = (self.word(index)?, 0..);
                self.lanewise(&[vector, element], |e, it| {
                    let is_chosen = e.binary(Binary::Equal, index, numbers.next().unwrap_or(0));
                    if it[0].scalar == it[1].scalar {
                        Ok(e.pick(is_chosen, &it[1], &it[0]))
                    } else {
                        Err(MISTYPED.into())
                    }
                })
            }
            Op::ShuffleVector { left, right, mask } => {
                let lanes = [self.lanes(left)?, self.lanes(right)?].concat();
                self.lanewise(&[mask], |_, it| {
                    Ok(it[0].cells[0]
                        .known()
                        .and_then(|index| lanes.get(index as usize))
                        .ok_or(MISTYPED)?
                        .clone())
                })
            }
            _ => Err(MISTYPED.into()),
        }
    }

    /// Which of an aggregate's cells are a member's.
    fn member_cells(&self, mut ty: TypeId, indices: &[u32]) -> Lowered<Range<usize>> {
        let count = |ty| {
            Ok::<_, super::Problem>(self.leaves(ty)?.iter().map(|leaf| leaf.cells()).sum::<usize>())
        };
        let mut start = 0;
        for &index in indices {
            let member = self.types.member(ty, index.into()).ok_or(MISTYPED)?.0;
            start += match &self.types[ty] {
                LlvmType::Struct(it) => {
                    it.fields[..index as usize].iter().map(|&it| count(it)).sum::<Lowered<_>>()?
                }
                _ => index as usize * count(member)?,
            };
            ty = member;
        }
        Ok(start..start + count(ty)?)
    }

    /// Lowers a `getelementptr` that is used only to move `bytes` bytes, so that the access can do
    /// the scaling.
    pub fn index(
        &mut self,
        source: TypeId,
        base: ValueId,
        indices: &[ValueId],
        bytes: u64,
    ) -> Lowered<Address> {
        let mut operands = vec![Number::new(Scalar::POINTER, &[self.pointer(base)?])];
        for &index in indices {
            operands.push(match constant_integer(self.body, index) {
                Some(0) => Number::constant(Scalar::Int(64), 0),
                _ => self.int(index)?.into(),
            });
        }
        self.e.element_address(&self.unit.module, source, &operands, Some(bytes))
    }
}

impl Emitter<'_> {
    pub fn operate(&mut self, op: BinaryOp, a: &Number, b: &Number) -> Lowered<Number> {
        if op as u8 >= BinaryOp::FAdd as u8 {
            self.float_arithmetic(op, a.float()?, b)
        } else {
            Ok(self.arithmetic(op, &a.integer()?, &b.integer()?).into())
        }
    }

    fn cast(&mut self, op: CastOp, from: &Number, to: Scalar) -> Lowered<Number> {
        use CastOp::*;
        Ok(match (op, to) {
            (FpToSi | FpToUi, Scalar::Int(bits)) => {
                self.float_to_integer(from.float()?, bits, op == FpToSi).into()
            }
            (_, Scalar::Int(bits)) => self.resize(&from.integer()?, bits, op == SExt).into(),
            (SiToFp | UiToFp, _) => self.integer_to_float(&from.integer()?, op == SiToFp, to),
            _ => self.convert_float(from.float()?, to),
        })
    }

    /// Takes a base and its indices. One index of stride `scale` may be left to the access.
    fn element_address(
        &mut self,
        module: &perigord_bitcode::Module,
        source: TypeId,
        operands: &[Number],
        scale: Option<u64>,
    ) -> Lowered<Address> {
        let base = operands[0].cells[0];
        if base.ty() != Type::I64 {
            return Err(MISTYPED.into());
        }
        let ((mut base, mut offset), mut walk, mut scaled) =
            (base.split_offset(), Walk::new(source), None);
        for index in &operands[1..] {
            let index = self.word(&index.integer()?, true);
            let (field, stride) = walk.step(module, index.known())?;
            offset = offset.wrapping_add(field);
            match index.known() {
                Some(index) => offset = offset.wrapping_add(index.wrapping_mul(stride)),
                None if scale == Some(stride) && scaled.is_none() => scaled = Some(index),
                None => {
                    let distance = self.binary(Binary::Multiply, index, stride);
                    base = self.binary(Binary::Add, base, distance);
                }
            }
        }
        Ok(Address { index: scaled, ..base.plus(offset).into() })
    }
}
