//! Integers of any width.

use perigord_bitcode::{BinaryOp, Predicate};
use perigord_engine::{Binary, Division, FaultKind, Type, Unary};

use super::bits::{low_bits, pieces, spans};
use super::emit::{Cell, Cells, Emitter};
use crate::basics::shape::{Leaf, Scalar};
use crate::runtime::wide;

/// Products of more cells than this are left to a helper.
const INLINE_PRODUCT_CELLS: usize = 4;

#[derive(Clone)]
pub(super) struct Int {
    pub bits: u32,
    pub cells: Cells,
}

impl Int {
    pub fn new(bits: u32, cells: &[Cell]) -> Int {
        Int { bits, cells: cells.into() }
    }

    pub fn truth(cell: Cell) -> Int {
        Int::new(1, &[cell])
    }

    /// A constant, given the word that starts at each multiple of 64 bits.
    fn of_words(bits: u32, word: impl Fn(u32) -> u64) -> Int {
        let scalar = Scalar::Int(bits);
        let cell = |(at, width)| Cell::constant(scalar.ty(), word(at as u32) & low_bits(width));
        Int { bits, cells: spans(Leaf::scalar(scalar)).map(cell).collect() }
    }

    /// A constant, sign-extended or cut to the width.
    pub fn constant(bits: u32, value: i128) -> Int {
        Int::of_words(bits, |at| (value >> at.min(127)) as u64)
    }

    /// The greatest signed value, or the least.
    pub fn signed_limit(bits: u32, greatest: bool) -> Int {
        let sign = |at| 1_u64.unbounded_shl(bits - 1 - at);
        Int::of_words(bits, |at| if greatest { !sign(at) } else { sign(at) })
    }

    pub fn leaf(&self) -> Leaf {
        Leaf::scalar(Scalar::Int(self.bits))
    }

    /// How many bits the last cell holds.
    fn top_bits(&self) -> u32 {
        (self.bits - 1) % 64 + 1
    }
}

impl Emitter<'_> {
    /// An integer from cells whose bits past the width may be anything.
    pub fn wrapped(&mut self, bits: u32, cells: impl IntoIterator<Item = Cell>) -> Int {
        let mut int = Int { bits, cells: cells.into_iter().collect() };
        let top = int.cells.len() - 1;
        int.cells[top] = self.mask(int.cells[top], int.top_bits());
        int
    }

    /// The cells with the sign copied through the last.
    pub fn signed_cells(&mut self, int: &Int) -> Cells {
        let mut cells = int.cells.clone();
        let top = cells.len() - 1;
        cells[top] = self.sign_extend(cells[top], int.top_bits());
        cells
    }

    pub fn resize(&mut self, int: &Int, bits: u32, signed: bool) -> Int {
        let scalar = Scalar::Int(bits);
        if !signed || bits <= int.bits {
            return Int { bits, cells: self.bitcast(&int.cells, int.leaf(), Leaf::scalar(scalar)) };
        }
        let mut cells = self.signed_cells(int);
        if cells[0].ty() != scalar.ty() {
            cells[0] = self.unary(Unary::Extend, cells[0]);
        }
        if cells.len() < scalar.cells() {
            let sign = self.binary(Binary::ShiftRight, cells[cells.len() - 1], 63);
            cells.resize(scalar.cells(), sign);
        }
        self.wrapped(bits, cells)
    }

    /// The value as one `I64`, for use as a size or an index.
    pub fn word(&mut self, int: &Int, signed: bool) -> Cell {
        self.resize(int, 64, signed).cells[0]
    }

    pub fn choose(&mut self, condition: Cell, a: &Int, b: &Int) -> Int {
        Int { bits: a.bits, cells: self.select_all(condition, &a.cells, &b.cells) }
    }

    pub fn is_negative(&mut self, int: &Int) -> Cell {
        self.compare(Predicate::Slt, int, &Int::constant(int.bits, 0))
    }

    pub fn negate_if(&mut self, condition: Cell, int: &Int) -> Int {
        let negated = self.arithmetic(BinaryOp::Sub, &Int::constant(int.bits, 0), int);
        self.choose(condition, &negated, int)
    }

    pub fn arithmetic(&mut self, op: BinaryOp, a: &Int, b: &Int) -> Int {
        let bits = a.bits;
        let mut each = |op| {
            let cells = a.cells.iter().zip(&b.cells).map(|(&a, &b)| self.binary(op, a, b));
            Int { bits, cells: cells.collect() }
        };
        match op {
            BinaryOp::And => each(Binary::And),
            BinaryOp::Or => each(Binary::Or),
            BinaryOp::Xor => each(Binary::Xor),
            BinaryOp::Add | BinaryOp::Sub => {
                let cells = self.ripple(op == BinaryOp::Add, &a.cells, &b.cells);
                self.wrapped(bits, cells)
            }
            BinaryOp::Mul if a.cells.len() <= INLINE_PRODUCT_CELLS => self.product(a, b),
            _ if bits <= 64 => self.narrow_arithmetic(op, a, b),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr
                if bits <= 128 || b.cells[0].known().is_some() =>
            {
                self.wide_shift(op, a, b.cells[0])
            }
            _ => {
                let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr);
                let mut cells =
                    |int: &Int| if signed { self.signed_cells(int) } else { int.cells.clone() };
                let operands = [cells(a), cells(b)].concat();
                if let [a0, a1, b0, b1] = operands[..] {
                    let result = self.divide_pairs(op, [a0, a1, b0, b1]);
                    return self.wrapped(bits, result);
                }
                let results =
                    self.wide_helper(&operands, a.cells.len(), move |operands, results| {
                        wide::arithmetic(op, operands, results)
                    });
                self.wrapped(bits, results)
            }
        }
    }

    fn narrow_arithmetic(&mut self, op: BinaryOp, a: &Int, b: &Int) -> Int {
        let (bits, x, y) = (a.bits, a.cells[0], b.cells[0]);
        let unbounded = match op {
            BinaryOp::UDiv => {
                return Int::new(bits, &[self.divide(Division::QuotientUnsigned, x, y)]);
            }
            BinaryOp::URem => {
                return Int::new(bits, &[self.divide(Division::RemainderUnsigned, x, y)]);
            }
            BinaryOp::LShr => {
                return Int::new(bits, &[self.binary(Binary::ShiftRightUnsigned, x, y)]);
            }
            BinaryOp::Shl => self.binary(Binary::ShiftLeft, x, y),
            BinaryOp::AShr => {
                let x = self.sign_extend(x, bits);
                self.binary(Binary::ShiftRight, x, y)
            }
            _ => {
                let (x, y) = (self.sign_extend(x, bits), self.sign_extend(y, bits));
                self.divide(
                    if op == BinaryOp::SDiv { Division::Quotient } else { Division::Remainder },
                    x,
                    y,
                )
            }
        };
        self.wrapped(bits, [unbounded])
    }

    /// Faults, as the processor's `idiv` does, if a signed quotient would not fit.
    pub fn check_quotient(&mut self, dividend: &Int, divisor: &Int) {
        let (&[a], &[b], bits @ (8 | 16 | 32 | 64)) =
            (&dividend.cells[..], &divisor.cells[..], dividend.bits)
        else {
            return;
        };
        let fatal = [(b, low_bits(bits)), (a, 1 << (bits - 1))];
        if fatal.iter().any(|&(cell, value)| cell.known().is_some_and(|known| known != value)) {
            return;
        }
        let fits = self.label();
        for (cell, value) in fatal {
            let (matches, next) = (self.binary(Binary::Equal, cell, value), self.label());
            self.branch(matches, next, fits);
            self.enter(next);
        }
        self.fault(FaultKind::DivisionByZero, "division overflow: the least integer divided by -1");
        self.enter(fits);
    }

    /// Adds or subtracts, carrying from cell to cell.
    fn ripple(&mut self, add: bool, a: &[Cell], b: &[Cell]) -> Cells {
        let op = if add { Binary::Add } else { Binary::Subtract };
        let mut carry = Cell::constant(a[0].ty(), 0);
        let mut cells = Cells::new();
        for (&x, &y) in a.iter().zip(b) {
            let partial = self.binary(op, x, y);
            let total = self.binary(op, partial, carry);
            cells.push(total);
            if cells.len() < a.len() {
                let pairs =
                    if add { [(partial, x), (total, partial)] } else { [(x, y), (partial, carry)] };
                let count = if carry.known() == Some(0) { 1 } else { 2 };
                // At most one of them wraps, and a sum can take a carry from the flags.
                carry = Cell::constant(Type::I64, 0);
                for &(less, more) in &pairs[..count] {
                    let wrapped = self.binary(Binary::LessUnsigned, less, more);
                    let wrapped = self.unary(Unary::ExtendUnsigned, wrapped);
                    carry = self.binary(Binary::Add, carry, wrapped);
                }
            }
        }
        cells
    }

    fn product(&mut self, a: &Int, b: &Int) -> Int {
        let count = a.cells.len();
        let mut sum = Int::constant(a.bits, 0).cells;
        for (i, &x) in a.cells.iter().enumerate() {
            for (op, at) in [(Binary::Multiply, i), (Binary::MultiplyHighUnsigned, i + 1)] {
                let row: Cells =
                    b.cells[..count - at].iter().map(|&y| self.binary(op, x, y)).collect();
                if at == 0 {
                    sum = row;
                } else if at < count {
                    let upper = self.ripple(true, &sum[at..], &row);
                    sum[at..].copy_from_slice(&upper);
                }
            }
        }
        self.wrapped(a.bits, sum)
    }

    fn wide_shift(&mut self, op: BinaryOp, a: &Int, count: Cell) -> Int {
        let mut cells = if op == BinaryOp::AShr { self.signed_cells(a) } else { a.cells.clone() };
        let zero = Cell::constant(Type::I64, 0);
        let fill = if op == BinaryOp::AShr {
            self.binary(Binary::ShiftRight, cells[cells.len() - 1], 63)
        } else {
            zero
        };
        if let Some(count) = count.known() {
            let count = (count % u64::from(a.bits)) as i64;
            cells.resize(cells.len() + (count as usize).div_ceil(64), fill);
            let source = pieces(Leaf::scalar(Scalar::Int(64 * cells.len() as u32)), &cells);
            let start = if op == BinaryOp::Shl { -count } else { count };
            return Int { bits: a.bits, cells: self.gather_leaf(&source, start, a.leaf()) };
        }
        // `near` is the cell that bits leave, and `far` the one that they enter.
        let (near, far, along, back) = match op {
            BinaryOp::Shl => (cells[0], cells[1], Binary::ShiftLeft, Binary::ShiftRightUnsigned),
            _ => (cells[1], cells[0], Binary::ShiftRightUnsigned, Binary::ShiftLeft),
        };
        let shifted =
            self.binary(if op == BinaryOp::AShr { Binary::ShiftRight } else { along }, near, count);
        let (once, rest) = (self.binary(back, near, 1), self.binary(Binary::Xor, count, 63));
        let (crossing, kept) = (self.binary(back, once, rest), self.binary(along, far, count));
        let joined = self.binary(Binary::Or, kept, crossing);
        let is_long = self.binary(Binary::And, count, 64);
        let is_long = self.binary(Binary::NotEqual, is_long, 0);
        let mut result = self.select_all(is_long, &[fill, shifted], &[shifted, joined]);
        if op != BinaryOp::Shl {
            result.reverse();
        }
        self.wrapped(a.bits, result)
    }

    pub fn compare(&mut self, predicate: Predicate, a: &Int, b: &Int) -> Cell {
        use Predicate::*;
        if let Eq | Ne = predicate {
            let (test, join) = if predicate == Eq {
                (Binary::Equal, Binary::And)
            } else {
                (Binary::NotEqual, Binary::Or)
            };
            let mut result = self.binary(test, a.cells[0], b.cells[0]);
            for (&x, &y) in a.cells.iter().zip(&b.cells).skip(1) {
                let next = self.binary(test, x, y);
                result = self.binary(join, result, next);
            }
            return result;
        }
        let (a, b) = if matches!(predicate, Ugt | Uge | Sgt | Sge) { (b, a) } else { (a, b) };
        let signed = matches!(predicate, Slt | Sle | Sgt | Sge);
        let or_equal = matches!(predicate, Ule | Uge | Sle | Sge);
        let mut cells = |int: &Int| if signed { self.signed_cells(int) } else { int.cells.clone() };
        let (a, b) = (cells(a), cells(b));
        let test = |index: usize| match (signed && index + 1 == a.len(), or_equal) {
            (true, true) => Binary::LessEqual,
            (true, false) => Binary::Less,
            (false, true) => Binary::LessEqualUnsigned,
            (false, false) => Binary::LessUnsigned,
        };
        let mut result = self.binary(test(0), a[0], b[0]);
        for index in 1..a.len() {
            let tied = self.binary(Binary::Equal, a[index], b[index]);
            let decided = self.binary(test(index), a[index], b[index]);
            result = self.select(tied, result, decided);
        }
        result
    }
}
