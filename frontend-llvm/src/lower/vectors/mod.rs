//! Instructions on vectors, as the tree's 128-bit primitives.
//!
//! Any instruction can also be lowered lane by lane, and is if it gets `None` here. The compiler
//! drops the steps that take a vector apart only to put it together again.

mod arithmetic;
mod intrinsics;
mod shuffles;

use perigord_bitcode::Ordering::NotAtomic;
use perigord_bitcode::{Attribute, BinaryOp, CastOp, ConstantKind, Op, TypeId, Value, ValueId};
use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Type, Unary};

use self::arithmetic::shift_of;
use super::Lowering;
use super::bits::{Piece, pieces};
use super::emit::Cell;
use super::intrinsics::stem;
use super::memory::Place;
use super::packed::{Form, Packed};
use super::values::Held;
use crate::basics::operands::{constant_integer, intrinsic_name, op_of};
use crate::basics::shape::{Leaf, Scalar};

impl Lowering<'_, '_> {
    pub fn form(&self, ty: TypeId) -> Option<Form> {
        Form::of(Leaf::of(self.types, ty).filter(|_| self.packs_vectors)?)
    }

    fn held_vector(&self, id: ValueId) -> Option<&Packed> {
        match self.held.get(id.index().checked_sub(self.unit.module.value_count())?)? {
            Held::Vector(packed) => Some(packed),
            _ => None,
        }
    }

    pub fn packed(&mut self, id: ValueId) -> Option<Packed> {
        if let Some(packed) = self.held_vector(id) {
            return Some(packed.clone());
        }
        let (form, lanes) = (self.form(self.body.type_of(id))?, self.value(id).ok()?);
        Some(self.e.pack_lanes(form, &lanes))
    }

    /// The scalar that is in every lane, if that is known.
    fn splat(&mut self, id: ValueId) -> Option<Cell> {
        self.held_vector(id).is_none().then_some(())?;
        let lanes = self.value(id).ok()?;
        lanes.iter().all(|lane| lane.is_same(lanes[0])).then(|| lanes[0])
    }

    pub fn on_vectors(&mut self, op: &Op, ty: TypeId) -> Option<Held> {
        let packed = match *op {
            Op::Store { address, value, volatile, ordering: NotAtomic, .. } => {
                self.form(self.body.type_of(value)).filter(|it| !it.is_mask)?;
                let place = self.place_in_memory(address, volatile)?;
                let vector = self.packed(value)?;
                let (bytes, pieces) =
                    (Cell::word(u64::from(vector.form.bits() / 8)), self.e.bits_of_vector(&vector));
                self.writing(place, bytes, |this, place| {
                    for Piece { cell, start, width } in pieces {
                        this.write_scalar(place, start as u64 / 8, Scalar::Int(width), &[cell]);
                    }
                });
                return Some(Held::Nowhere);
            }
            Op::Cast { op: CastOp::Bitcast, value } => return self.reinterpret_vector(value, ty),
            Op::ExtractElement { vector, index } => {
                let vector = self.held_vector(vector)?.clone();
                let index = constant_integer(self.body, index)
                    .filter(|&it| it < vector.form.count.into())?;
                return Some(Held::Cells([self.e.lane(&vector, index as u32)][..].into()));
            }
            Op::Call(ref call) if !call.attributes.function().has(Attribute::StrictFp) => {
                let name = intrinsic_name(self.body, call.callee)?;
                self.form(self.body.type_of(*call.arguments.first()?))?;
                return match name.strip_prefix("x86.") {
                    Some(name) => self.x86_on_vectors(name, &call.arguments, self.form(ty)),
                    None if let Some(name) = name.strip_prefix("aarch64.neon.") => {
                        self.neon_on_vectors(stem(name), &call.arguments, self.form(ty))
                    }
                    None => self.intrinsic_on_vectors(self.fused(stem(name), ty), &call.arguments),
                };
            }
            _ => self.make_vector(op, self.form(ty)?)?,
        };
        Some(Held::Vector(packed))
    }

    /// A promoted `alloca` has its lanes in variables.
    fn place_in_memory(&mut self, address: ValueId, volatile: bool) -> Option<Place> {
        self.place(address, volatile).ok().filter(|it| matches!(it, Place::Memory { .. }))
    }

    fn make_vector(&mut self, op: &Op, form: Form) -> Option<Packed> {
        match *op {
            Op::Load { address, volatile, ordering: NotAtomic, .. } if !form.is_mask => {
                let place = self.place_in_memory(address, volatile)?;
                let place = self.readable(place, Cell::word(u64::from(form.bits() / 8)));
                let piece = |(start, width): (u32, u32)| {
                    let cell = self.read_scalar(place, u64::from(start / 8), Scalar::Int(width))[0];
                    Piece { cell, start: start.into(), width }
                };
                let pieces = Vec::from_iter(form.spans().map(piece));
                Some(self.e.vector_of_bits(form, &pieces))
            }
            Op::Binary { op, left, right, .. } => self.binary_on_vectors(op, left, right),
            Op::FNeg(value) if form.lane.ty().is_float() => {
                let a = self.packed(value)?;
                Some(self.e.partwise(Vector::Unary(Unary::Negate, form.lane), &[&a], &[]))
            }
            // The scalar of a splat is converted once.
            Op::Cast { op, value } if self.splat(value).is_none() => {
                let a = self.packed(value)?;
                self.e.convert_lanes(op, &a, form)
            }
            Op::Compare { predicate, left, right } => {
                let (a, b) = (self.packed(left)?, self.packed(right)?);
                self.e.compare_lanes(predicate, &a, &b)
            }
            Op::Select { condition, if_true, if_false } => {
                let (a, b) = (self.packed(if_true)?, self.packed(if_false)?);
                if self.body.type_of(condition) == TypeId::BOOL {
                    let ([a, b], condition) = (self.e.alike(&a, &b), self.value(condition).ok()?);
                    return Some(self.e.partwise(Vector::Select, &[&a, &b], &condition));
                }
                let mask = self
                    .packed(condition)
                    .filter(|it| it.form.is_mask && it.form.count == form.count)?;
                Some(self.e.select_lanes(&mask, &a, &b))
            }
            Op::Freeze(value) => self.held_vector(value).cloned(),
            Op::InsertElement { vector, element, index } if !form.is_mask => {
                let mut vector = self.held_vector(vector)?.clone();
                let index =
                    constant_integer(self.body, index).filter(|&it| it < form.count.into())? as u32;
                let (part, element) = (
                    &mut vector.parts[(index / form.lane.count()) as usize],
                    self.value(element).ok()?,
                );
                *part = self.e.on_parts(
                    Vector::Insert(form.lane, (index % form.lane.count()) as u8),
                    &[*part],
                    &element,
                );
                Some(vector)
            }
            Op::ShuffleVector { left, right, mask } => {
                self.held_vector(left).or(self.held_vector(right))?;
                let (a, b) = (self.packed(left)?, self.packed(right)?);
                let ([a, b], indices) = (self.e.alike(&a, &b), self.shuffle_indices(mask)?);
                let (count, room) = (a.form.count, a.parts.len() as u32 * a.form.lane.count());
                let origin = |at: u32| match (*indices.get(at as usize)?)? {
                    index if index < count.into() => Some(index as u32),
                    index => (index < 2 * u64::from(count)).then(|| room + index as u32 - count),
                };
                Some(self.e.shuffle_lanes(
                    Form { count: form.count, ..a.form },
                    &[&a.parts[..], &b.parts].concat(),
                    origin,
                ))
            }
            _ => None,
        }
    }

    /// `None` for each lane that may hold anything.
    fn shuffle_indices(&mut self, mask: ValueId) -> Option<Vec<Option<u64>>> {
        match self.body.value(mask) {
            Value::Constant(constant) if let ConstantKind::Aggregate(members) = &constant.kind => {
                let is_undefined = |&it: &ValueId| matches!(self.body.value(it), Value::Constant(it) if matches!(it.kind, ConstantKind::Undefined));
                let index =
                    |it: &ValueId| constant_integer(self.body, *it).filter(|_| !is_undefined(it));
                Some(members.iter().map(index).collect())
            }
            _ => Some(self.value(mask).ok()?.iter().map(|it| it.known()).collect()),
        }
    }

    fn binary_on_vectors(&mut self, op: BinaryOp, left: ValueId, right: ValueId) -> Option<Packed> {
        use BinaryOp::*;
        let a = self.packed(left)?;
        let lane = a.form.lane;
        match (op, self.splat(right).filter(|_| !a.form.is_mask && lane.ty().is_integer())) {
            (Shl | LShr | AShr, Some(count)) => {
                let count = self.e.reinterpret(count, Type::I32);
                return Some(self.e.partwise(Vector::Shift(shift_of(op)?, lane), &[&a], &[count]));
            }
            (UDiv | SDiv | URem | SRem, divisor) => {
                return self.e.divide_lanes(op, &a, divisor?.known()?);
            }
            (Mul, _)
                if lane == Lane::I64
                    && !a.form.is_mask
                    && self.has_signed_halves(left)
                    && self.has_signed_halves(right) =>
            {
                let b = self.packed(right)?;
                return Some(self.e.partwise(Vector::MultiplyHalves(true), &[&a, &b], &[]));
            }
            _ => {}
        }
        let b = self.packed(right)?;
        self.e.vector_arithmetic(op, &a, &b)
    }

    /// Whether `I64` lanes are their own low halves, sign-extended.
    fn has_signed_halves(&mut self, id: ValueId) -> bool {
        match op_of(self.body, id) {
            Some(&Op::Binary { op: BinaryOp::AShr, right, .. }) => {
                self.splat(right).and_then(Cell::known) == Some(32)
            }
            Some(&Op::Cast { op: CastOp::SExt, value }) => {
                self.leaf(self.body.type_of(value)).is_ok_and(|it| it.scalar.bits() <= 32)
            }
            _ => self
                .splat(id)
                .and_then(Cell::known)
                .is_some_and(|it| i32::try_from(it as i64).is_ok()),
        }
    }

    fn reinterpret_vector(&mut self, value: ValueId, ty: TypeId) -> Option<Held> {
        let (from, to) = (self.leaf(self.body.type_of(value)).ok()?, self.leaf(ty).ok()?);
        let form = self.form(ty).filter(|it| !it.is_mask && from.bits() == to.bits());
        let bits = match (self.form(self.body.type_of(value)), form) {
            (None, None) => return None,
            (None, _) => pieces(from, &self.value(value).ok()?),
            (Some(own), Some(form)) if !own.is_mask => {
                return Some(Held::Vector(Packed { form, ..self.packed(value)? }));
            }
            _ => {
                let vector = self.held_vector(value)?.clone();
                self.e.bits_of_vector(&vector)
            }
        };
        Some(match form {
            Some(form) => Held::Vector(self.e.vector_of_bits(form, &bits)),
            None => Held::Cells(self.e.gather_leaf(&bits, 0, to)),
        })
    }
}
