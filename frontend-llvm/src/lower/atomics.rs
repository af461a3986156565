//! Atomic instructions. The tree's updates are sequentially consistent, and its loads and stores plain.

use perigord_bitcode::{AtomicOp, BinaryOp, Op, Ordering, Predicate, TypeId, ValueId};
use perigord_engine::raw::Atomic;

use super::emit::{Cell, Cells, Emitter};
use super::floats::Number;
use super::integers::Int;
use super::{Lowered, Lowering};
use crate::basics::shape::{Leaf, Scalar};
use crate::processor::KEEPS_MEMORY_ORDER;

impl Lowering<'_, '_> {
    /// The value's bits, if they are as many as the processor can move at once.
    fn atomic_operand(&mut self, id: ValueId) -> Lowered<(Leaf, Int)> {
        let (leaf, cells) = (self.atomic_leaf(self.body.type_of(id))?, self.value(id)?);
        Ok((leaf, self.e.as_integer(leaf, &cells)))
    }

    fn atomic_leaf(&self, ty: TypeId) -> Lowered<Leaf> {
        let leaf =
            Some(self.leaf(ty)?).filter(|leaf| matches!(leaf.bits(), 8 | 16 | 32 | 64 | 128));
        Ok(leaf.ok_or_else(|| format!("an atomic {}", self.types.display(ty)))?)
    }

    pub fn atomic(&mut self, op: &Op, ty: TypeId) -> Lowered<Cells> {
        let (leaf, old) = match *op {
            Op::Fence { ordering, single_thread } => {
                let is_needed = ordering == Ordering::SeqCst || !KEEPS_MEMORY_ORDER;
                self.e.b.fence(is_needed && !single_thread);
                return Ok(Cells::new());
            }
            Op::Load { address, ordering, .. } => {
                let (leaf, address) = (self.atomic_leaf(ty)?, self.pointer(address)?);
                // An earlier update keeps only an acquiring instruction behind it.
                self.e.order_memory_if(ordering == Ordering::SeqCst);
                let value = self.e.atomic_load(address, leaf.bits());
                self.e.order_memory_if(matches!(ordering, Ordering::Acquire | Ordering::SeqCst));
                (leaf, value)
            }
            Op::Store { address, value, ordering, .. } => {
                let (address, (leaf, new)) = (self.pointer(address)?, self.atomic_operand(value)?);
                if ordering == Ordering::SeqCst || new.bits == 128 {
                    self.e.modify(AtomicOp::Xchg, address, leaf, &new)?;
                } else {
                    self.e.order_memory_if(ordering == Ordering::Release);
                    self.e.store_scalar(address.into(), Scalar::Int(new.bits), &new.cells, true);
                }
                return Ok(Cells::new());
            }
            Op::CompareExchange { address, expected, replacement, .. } => {
                let (address, (leaf, expected)) =
                    (self.pointer(address)?, self.atomic_operand(expected)?);
                let replacement = self.atomic_operand(replacement)?.1;
                let old = self.e.compare_exchange(address, &expected, &replacement);
                let mut cells = self.e.bitcast(&old.cells, old.leaf(), leaf);
                cells.push(self.e.compare(Predicate::Eq, &old, &expected));
                return Ok(cells);
            }
            Op::AtomicRmw { op, address, value, .. } => {
                let (address, (leaf, operand)) =
                    (self.pointer(address)?, self.atomic_operand(value)?);
                (leaf, self.e.modify(op, address, leaf, &operand)?)
            }
            _ => unreachable!("these are all the atomic instructions"),
        };
        Ok(self.e.bitcast(&old.cells, old.leaf(), leaf))
    }
}

impl Emitter<'_> {
    /// Keeps the processor from moving an access across this place, unless it never would.
    fn order_memory_if(&mut self, is_wanted: bool) {
        if is_wanted && !KEEPS_MEMORY_ORDER {
            self.b.fence(true);
        }
    }

    fn as_integer(&mut self, leaf: Leaf, cells: &[Cell]) -> Int {
        Int {
            bits: leaf.bits(),
            cells: self.bitcast(cells, leaf, Leaf::scalar(Scalar::Int(leaf.bits()))),
        }
    }

    fn atomic_load(&mut self, address: Cell, bits: u32) -> Int {
        match bits {
            128 => self.compare_exchange(address, &Int::constant(bits, 0), &Int::constant(bits, 0)),
            _ => Int { bits, cells: self.load_scalar(address.into(), Scalar::Int(bits), true) },
        }
    }

    /// Gives the old value.
    fn modify(&mut self, op: AtomicOp, address: Cell, leaf: Leaf, operand: &Int) -> Lowered<Int> {
        match op {
            _ if operand.bits == 128 => {}
            AtomicOp::Xchg => return Ok(self.atomic(Atomic::Exchange, address, &[operand])),
            AtomicOp::Add => return Ok(self.atomic(Atomic::Add, address, &[operand])),
            AtomicOp::Sub => {
                let negated =
                    self.arithmetic(BinaryOp::Sub, &Int::constant(operand.bits, 0), operand);
                return Ok(self.atomic(Atomic::Add, address, &[&negated]));
            }
            _ => {}
        }
        let (again, done) = (self.label(), self.label());
        self.jump(again);
        self.enter(again);
        let old = self.atomic_load(address, operand.bits);
        let [olds, operands] =
            [&old, operand].map(|int| self.bitcast(&int.cells, int.leaf(), leaf));
        let mut new = Cells::new();
        for (a, b) in olds.chunks(leaf.scalar.cells()).zip(operands.chunks(leaf.scalar.cells())) {
            new.extend(
                self.combine(op, &Number::new(leaf.scalar, a), &Number::new(leaf.scalar, b))?.cells,
            );
        }
        let new = self.as_integer(leaf, &new);
        let seen = self.compare_exchange(address, &old, &new);
        let succeeded = self.compare(Predicate::Eq, &seen, &old);
        self.branch(succeeded, done, again);
        self.enter(done);
        Ok(old)
    }

    fn combine(&mut self, op: AtomicOp, old: &Number, operand: &Number) -> Lowered<Number> {
        use AtomicOp::*;
        match op {
            Xchg => return Ok(operand.clone()),
            FAdd => return self.operate(BinaryOp::FAdd, old, operand),
            FSub => return self.operate(BinaryOp::FSub, old, operand),
            FMax => return Ok(self.float_extremum("maxnum", old.float()?, operand)),
            FMin => return Ok(self.float_extremum("minnum", old.float()?, operand)),
            FMaximum => return Ok(self.float_extremum("maximum", old.float()?, operand)),
            FMinimum => return Ok(self.float_extremum("minimum", old.float()?, operand)),
            _ => {}
        }
        let (a, b) = (&old.integer()?, &operand.integer()?);
        let constant = |value| Int::constant(a.bits, value);
        Ok(Number::from(match op {
            Add => self.arithmetic(BinaryOp::Add, a, b),
            Sub => self.arithmetic(BinaryOp::Sub, a, b),
            And => self.arithmetic(BinaryOp::And, a, b),
            Or => self.arithmetic(BinaryOp::Or, a, b),
            Xor => self.arithmetic(BinaryOp::Xor, a, b),
            Nand => {
                let both = self.arithmetic(BinaryOp::And, a, b);
                self.arithmetic(BinaryOp::Xor, &both, &constant(-1))
            }
            Max | Min | UMax | UMin => {
                self.extremum(matches!(op, Max | Min), matches!(op, Max | UMax), a, b)
            }
            UIncWrap => {
                let (wraps, next) = (
                    self.compare(Predicate::Uge, a, b),
                    self.arithmetic(BinaryOp::Add, a, &constant(1)),
                );
                self.choose(wraps, &constant(0), &next)
            }
            UDecWrap => {
                let previous = self.arithmetic(BinaryOp::Sub, a, &constant(1));
                let wraps = self.compare(Predicate::Uge, &previous, b);
                self.choose(wraps, b, &previous)
            }
            _ => {
                let (fits, rest) =
                    (self.compare(Predicate::Uge, a, b), self.arithmetic(BinaryOp::Sub, a, b));
                self.choose(fits, &rest, &if op == USubCond { a.clone() } else { constant(0) })
            }
        }))
    }
}
