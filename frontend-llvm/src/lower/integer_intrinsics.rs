//! The intrinsics that work on integers lane by lane.

use perigord_bitcode::{BinaryOp, Predicate};
use perigord_engine::{Binary, Type, Unary};

use super::bits::{Piece, pieces};
use super::emit::{Cell, Emitter};
use super::integers::Int;
use crate::basics::shape::{Leaf, Scalar};

impl Emitter<'_> {
    /// `None` if there is no such intrinsic. Operands past those that it needs are ignored.
    pub fn integer_intrinsic(
        &mut self,
        name: &str,
        result_bits: u32,
        operands: &[Int],
    ) -> Option<Int> {
        let a = operands.first()?;
        let operand = |index: usize| operands.get(index).filter(|it| it.bits == a.bits);
        let signed = name.starts_with('s');
        Some(match name {
            "abs" => {
                let negative = self.is_negative(a);
                self.negate_if(negative, a)
            }
            "ctpop" | "ctlz" | "cttz" => self.count_bits(name, a),
            "bswap" if a.bits.is_multiple_of(8) => self.reverse(a, false),
            "bitreverse" => self.reverse(a, true),
            "smin" | "smax" | "umin" | "umax" => {
                self.extremum(signed, name.ends_with("max"), a, operand(1)?)
            }
            "scmp" | "ucmp" => {
                let predicate = if signed { Predicate::Slt } else { Predicate::Ult };
                let less = self.compare(predicate, a, operand(1)?);
                let greater = self.compare(predicate, operand(1)?, a);
                let order = self.binary(Binary::Subtract, greater, less);
                self.resize(&Int::new(32, &[order]), result_bits, true)
            }
            "fshl" | "fshr" => self.funnel_shift(name == "fshl", a, operand(1)?, operand(2)?),
            "sadd.sat" | "uadd.sat" => self.saturating(BinaryOp::Add, signed, a, operand(1)?),
            "ssub.sat" | "usub.sat" => self.saturating(BinaryOp::Sub, signed, a, operand(1)?),
            "sshl.sat" | "ushl.sat" => self.saturating(BinaryOp::Shl, signed, a, operand(1)?),
            "ptrmask" => self.arithmetic(BinaryOp::And, a, operand(1)?),
            _ => return None,
        })
    }

    pub fn extremum(&mut self, signed: bool, greatest: bool, a: &Int, b: &Int) -> Int {
        if a.cells.len() == 1 && (!signed || a.bits == a.cells[0].ty().bits()) {
            let op = [[Binary::MinUnsigned, Binary::MaxUnsigned], [Binary::Min, Binary::Max]];
            let op = op[usize::from(signed)][usize::from(greatest)];
            return Int::new(a.bits, &[self.binary(op, a.cells[0], b.cells[0])]);
        }
        let less = self.compare(if signed { Predicate::Slt } else { Predicate::Ult }, a, b);
        if greatest { self.choose(less, b, a) } else { self.choose(less, a, b) }
    }

    /// The wrapped result, and whether it differs from the true one.
    pub fn overflowing(&mut self, op: BinaryOp, signed: bool, a: &Int, b: &Int) -> (Int, Cell) {
        let mut test = |op| self.binary(op, a.cells[0], b.cells[0]);
        let direct = match (op, signed) {
            _ if !matches!(a.bits, 32 | 64) => None,
            (BinaryOp::Add, true) => Some(test(Binary::AddOverflows)),
            (BinaryOp::Sub, true) => Some(test(Binary::SubtractOverflows)),
            (BinaryOp::Mul, true) => Some(test(Binary::MultiplyOverflows)),
            (BinaryOp::Mul, false) => Some(test(Binary::MultiplyOverflowsUnsigned)),
            _ => None,
        };
        let result = self.arithmetic(op, a, b);
        let overflows = direct.unwrap_or_else(|| match (op, signed) {
            (BinaryOp::Add, false) => self.compare(Predicate::Ult, &result, a),
            (BinaryOp::Sub, false) => self.compare(Predicate::Ult, a, b),
            (BinaryOp::Add | BinaryOp::Sub, true) => {
                let (fell, negative) =
                    (self.compare(Predicate::Slt, &result, a), self.is_negative(b));
                if op == BinaryOp::Add {
                    self.binary(Binary::Xor, fell, negative)
                } else {
                    let rose = self.compare(Predicate::Sgt, &result, a);
                    self.binary(Binary::Xor, rose, negative)
                }
            }
            (BinaryOp::Shl, _) => {
                let back = self.arithmetic(
                    if signed { BinaryOp::AShr } else { BinaryOp::LShr },
                    &result,
                    b,
                );
                self.compare(Predicate::Ne, &back, a)
            }
            _ => {
                let wide = (2 * a.bits).next_multiple_of(32);
                let [x, y, wrapped] = [a, b, &result].map(|int| self.resize(int, wide, signed));
                let exact = self.arithmetic(op, &x, &y);
                self.compare(Predicate::Ne, &exact, &wrapped)
            }
        });
        (result, overflows)
    }

    fn saturating(&mut self, op: BinaryOp, signed: bool, a: &Int, b: &Int) -> Int {
        let (result, overflows) = self.overflowing(op, signed, a, b);
        let limit = if signed {
            let negative = self.is_negative(a);
            self.choose(
                negative,
                &Int::signed_limit(a.bits, false),
                &Int::signed_limit(a.bits, true),
            )
        } else {
            Int::constant(a.bits, if op == BinaryOp::Sub { 0 } else { -1 })
        };
        self.choose(overflows, &limit, &result)
    }

    pub fn count_bits(&mut self, name: &str, int: &Int) -> Int {
        let (ty, mut cells) = (int.cells[0].ty(), int.cells.clone());
        let (width, top) = (u64::from(ty.bits()), cells.len() - 1);
        let spare = width * cells.len() as u64 - u64::from(int.bits);
        let op = match name {
            "ctpop" => Unary::CountOnes,
            "ctlz" => Unary::LeadingZeros,
            _ => {
                // A bit past the end stops the count for zero.
                cells[top] = self.binary(
                    Binary::Or,
                    cells[top],
                    1_u64.unbounded_shl((width - spare) as u32),
                );
                cells.reverse();
                Unary::TrailingZeros
            }
        };
        let mut total = self.unary(op, cells[0]);
        for &cell in &cells[1..] {
            let count = self.unary(op, cell);
            if op != Unary::CountOnes {
                let is_zero = self.binary(Binary::Equal, cell, 0);
                total = self.select(is_zero, total, Cell::constant(ty, 0));
            }
            total = self.binary(Binary::Add, total, count);
        }
        if op == Unary::LeadingZeros {
            total = self.binary(Binary::Subtract, total, spare);
        }
        let mut result = Int::constant(int.bits, 0);
        result.cells[0] = total;
        result
    }

    /// Reverses the bytes, and if asked the bits in each.
    fn reverse(&mut self, int: &Int, bits_too: bool) -> Int {
        let mut cells = int.cells.clone();
        cells.reverse();
        for cell in &mut cells {
            *cell = self.unary(Unary::SwapBytes, *cell);
            let steps = [(4, 0x0f), (2, 0x33), (1, 0x55)]
                .map(|(by, byte)| (by, u64::from_ne_bytes([byte; 8])));
            for (by, low) in steps.into_iter().filter(|_| bits_too) {
                let (down, up) = (
                    self.binary(Binary::ShiftRightUnsigned, *cell, by),
                    self.binary(Binary::And, *cell, low),
                );
                let (down, up) =
                    (self.binary(Binary::And, down, low), self.binary(Binary::ShiftLeft, up, by));
                *cell = self.binary(Binary::Or, down, up);
            }
        }
        let whole = cells[0].ty().bits() * cells.len() as u32;
        let source: Vec<Piece> = pieces(Leaf::scalar(Scalar::Int(whole)), &cells);
        Int {
            bits: int.bits,
            cells: self.gather_leaf(&source, (whole - int.bits).into(), int.leaf()),
        }
    }

    fn funnel_shift(&mut self, left: bool, high: &Int, low: &Int, count: &Int) -> Int {
        let bits = high.bits;
        let constant = |value: u32| Int::constant(bits, value.into());
        if matches!(bits, 32 | 64) && high.cells[0].is_same(low.cells[0]) {
            let zero = Cell::constant(if bits == 32 { Type::I32 } else { Type::I64 }, 0);
            let count = if left {
                count.cells[0]
            } else {
                self.binary(Binary::Subtract, zero, count.cells[0])
            };
            return Int::new(bits, &[self.binary(Binary::RotateLeft, high.cells[0], count)]);
        }
        let count = match bits.is_power_of_two() {
            true => self.arithmetic(BinaryOp::And, count, &constant(bits - 1)),
            false => self.arithmetic(BinaryOp::URem, count, &constant(bits)),
        };
        let (kept, entering, along, back) = match left {
            true => (high, low, BinaryOp::Shl, BinaryOp::LShr),
            false => (low, high, BinaryOp::LShr, BinaryOp::Shl),
        };
        let shifted = self.arithmetic(along, kept, &count);
        let crossing = match count.cells[0].known() {
            Some(0) => return shifted,
            Some(count) => self.arithmetic(back, entering, &constant(bits - count as u32)),
            // In two steps, since a count of zero would need a shift by the whole width.
            None => {
                let once = self.arithmetic(back, entering, &constant(1));
                let rest = self.arithmetic(BinaryOp::Sub, &constant(bits - 1), &count);
                self.arithmetic(back, &once, &rest)
            }
        };
        self.arithmetic(BinaryOp::Or, &shifted, &crossing)
    }
}
