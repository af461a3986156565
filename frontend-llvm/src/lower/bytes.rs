//! Vectors of bytes, eight to a word. Hash tables and text scanners load such a vector only to
//! compare it and take the mask, which this does in a few steps rather than a few for each lane.

use perigord_bitcode::{BinaryOp, Body, CastOp, Op, Predicate, TypeId, Types, ValueId};
use perigord_engine::{Binary, Type};

use super::emit::{Cell, Cells, Emitter};
use super::integers::Int;
use super::values::Held;
use super::{Lowered, Lowering};
use crate::basics::shape::{Leaf, Scalar};

const ONES: u64 = u64::from_ne_bytes([1; 8]);
const SIGNS: u64 = ONES << 7;

/// The words that a type fills, if it is such a vector.
pub(super) fn as_words(types: &Types, ty: TypeId) -> Option<Leaf> {
    let leaf = Leaf::of(types, ty)
        .filter(|it| it.scalar == Scalar::Int(8) && matches!(it.lanes, 8 | 16 | 32 | 64))?;
    Some(words(leaf.lanes as usize / 8))
}

pub(super) fn words(count: usize) -> Leaf {
    Leaf { lanes: count as u32, ..Leaf::scalar(Scalar::Int(64)) }
}

/// Whether an instruction can take such a vector as words.
pub(super) fn takes_words(body: &Body, op: &Op) -> bool {
    match *op {
        Op::Store { .. } | Op::Cast { op: CastOp::Bitcast, .. } => true,
        Op::Binary { op, .. } => matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor),
        Op::Compare { left, .. } => as_words(body.module().types(), body.type_of(left)).is_some(),
        _ => false,
    }
}

impl Emitter<'_> {
    /// The lanes of a vector that is held as words, or of a mask that is held in their signs.
    pub fn lanes_of_words(&mut self, cells: &[Cell], is_mask: bool) -> Cells {
        let source = super::bits::pieces(words(cells.len()), cells);
        let (skipped, width) = if is_mask { (7, 1) } else { (0, 8) };
        (0..8 * cells.len() as i64)
            .map(|lane| self.gather(&source, 8 * lane + skipped, width, Type::I32))
            .collect()
    }

    /// Sets the sign of each byte for which the predicate holds, and clears all else.
    fn compare_bytes(&mut self, predicate: Predicate, a: Cell, b: Cell) -> Cell {
        use Predicate::*;
        let (a, b) = if matches!(predicate, Ugt | Ule | Sgt | Sle) { (b, a) } else { (a, b) };
        let mut negated = matches!(predicate, Eq | Uge | Ule | Sge | Sle);
        let differing = self.binary(Binary::Xor, a, b);
        let signs = match predicate {
            Eq | Ne => {
                let low = self.binary(Binary::And, differing, !SIGNS);
                let carried = self.binary(Binary::Add, low, !SIGNS);
                self.binary(Binary::Or, carried, differing)
            }
            Slt | Sge | Sgt | Sle if b.known() == Some(0) => a,
            Slt | Sge | Sgt | Sle if a.known() == Some(u64::MAX) => {
                negated = !negated;
                b
            }
            _ => {
                // Where the signs agree, the borrow out of the low seven bits decides.
                let (raised, low) =
                    (self.binary(Binary::Or, a, SIGNS), self.binary(Binary::And, b, !SIGNS));
                let no_borrow = self.binary(Binary::Subtract, raised, low);
                let undecided = self.binary(Binary::Or, no_borrow, differing);
                let below = self.binary(Binary::Xor, undecided, SIGNS);
                let signed = matches!(predicate, Slt | Sge | Sgt | Sle);
                let decided = self.binary(Binary::And, differing, if signed { a } else { b });
                self.binary(Binary::Or, below, decided)
            }
        };
        let signs = self.binary(Binary::And, signs, SIGNS);
        self.binary(Binary::Xor, signs, if negated { SIGNS } else { 0 })
    }
}

impl Lowering<'_, '_> {
    fn held_words(&self, id: ValueId, as_mask: bool) -> Option<Cells> {
        match self.held.get(id.index().checked_sub(self.unit.module.value_count())?)? {
            Held::Words { words, is_mask } if *is_mask == as_mask => Some(words.clone()),
            _ => None,
        }
    }

    fn words_of(&mut self, id: ValueId) -> Lowered<Cells> {
        if let Some(words) = self.held_words(id, false) {
            return Ok(words);
        }
        let lanes = self.value(id)?;
        if lanes.iter().all(|lane| lane.is_same(lanes[0])) {
            let byte = self.e.reinterpret(lanes[0], Type::I64);
            return Ok(Cells::from_elem(
                self.e.binary(Binary::Multiply, byte, ONES),
                lanes.len() / 8,
            ));
        }
        Ok(self.e.bitcast(&lanes, self.leaf(self.body.type_of(id))?, words(lanes.len() / 8)))
    }

    /// Lowers an instruction on words, if that is how its operands are held or should be.
    pub fn on_words(
        &mut self,
        op: &Op,
        ty: TypeId,
        result: Option<ValueId>,
    ) -> Lowered<Option<Held>> {
        use perigord_bitcode::Ordering::NotAtomic;
        let either = |a, b| self.held_words(a, false).or(self.held_words(b, false)).is_some();
        let held = |words, is_mask| Held::Words { words, is_mask };
        Ok(Some(match *op {
            Op::Load { address, volatile, ordering: NotAtomic, .. }
                if let Some(leaf) = as_words(self.types, ty)
                    && result.is_some_and(|it| self.survey.is_used_as_words(it)) =>
            {
                let place = self.place(address, volatile)?;
                held(self.read(place, &[leaf]), false)
            }
            Op::Store { address, value, volatile, ordering: NotAtomic, .. }
                if let Some(cells) = self.held_words(value, false) =>
            {
                let place = self.place(address, volatile)?;
                self.write(place, &[words(cells.len())], &cells);
                Held::Nowhere
            }
            Op::Binary {
                op: op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor),
                left,
                right,
                ..
            } => {
                let (a, b, is_mask) =
                    match (self.held_words(left, true), self.held_words(right, true)) {
                        (Some(a), Some(b)) => (a, b, true),
                        _ if either(left, right) => {
                            (self.words_of(left)?, self.words_of(right)?, false)
                        }
                        _ => return Ok(None),
                    };
                let [a, b] = [a, b].map(|cells| Int { bits: 64 * cells.len() as u32, cells });
                held(self.e.arithmetic(op, &a, &b).cells, is_mask)
            }
            Op::Compare { predicate, left, right }
                if either(left, right) && predicate as u8 >= Predicate::Eq as u8 =>
            {
                let pairs = self.words_of(left)?.into_iter().zip(self.words_of(right)?);
                held(pairs.map(|(a, b)| self.e.compare_bytes(predicate, a, b)).collect(), true)
            }
            Op::Cast { op: CastOp::SExt, value }
                if let Some(mask) = self.held_words(value, true)
                    && as_words(self.types, ty) == Some(words(mask.len())) =>
            {
                let mut spread = |signs| {
                    let ones = self.e.binary(Binary::ShiftRightUnsigned, signs, 7);
                    self.e.binary(Binary::Multiply, ones, 0xff)
                };
                held(mask.into_iter().map(&mut spread).collect(), false)
            }
            Op::Cast { op: CastOp::Bitcast, value }
                if let Some(mask) = self.held_words(value, true) =>
            {
                // The product has each sign once in its top byte, with no carries between them.
                let mut collect = |signs| {
                    let product = self.e.binary(Binary::Multiply, signs, 0x0002_0408_1020_4081);
                    self.e.binary(Binary::ShiftRightUnsigned, product, 56)
                };
                let bytes: Cells = mask.into_iter().map(&mut collect).collect();
                let from = Leaf { scalar: Scalar::Int(8), ..words(bytes.len()) };
                Held::Cells(self.e.bitcast(&bytes, from, self.leaf(ty)?))
            }
            Op::Cast { op: CastOp::Bitcast, value } => {
                match (self.held_words(value, false), as_words(self.types, ty)) {
                    (Some(cells), _) => {
                        Held::Cells(self.e.bitcast(&cells, words(cells.len()), self.leaf(ty)?))
                    }
                    (None, Some(to)) => {
                        let (from, cells) =
                            (self.leaf(self.body.type_of(value))?, self.value(value)?);
                        held(self.e.bitcast(&cells, from, to), false)
                    }
                    (None, None) => return Ok(None),
                }
            }
            _ => return Ok(None),
        }))
    }
}
