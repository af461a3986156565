//! Arithmetic, comparisons and conversions on packed vectors. `None` means that there is no better
//! way than lane by lane.

use perigord_bitcode::{BinaryOp, CastOp, Predicate};
use perigord_engine::raw::{Lane, Vector};
use perigord_engine::{Binary, Type, Unary};

use crate::lower::bits::low_bits;
use crate::lower::emit::{Cell, Emitter};
use crate::lower::packed::{Form, Packed};

pub(super) fn shift_of(op: BinaryOp) -> Option<Binary> {
    match op {
        BinaryOp::Shl => Some(Binary::ShiftLeft),
        BinaryOp::LShr => Some(Binary::ShiftRightUnsigned),
        BinaryOp::AShr => Some(Binary::ShiftRight),
        _ => None,
    }
}

impl Emitter<'_> {
    pub fn on_lanes(&mut self, op: Binary, a: &Packed, b: &Packed) -> Packed {
        self.partwise(Vector::Binary(op, a.form.lane), &[a, b], &[])
    }

    pub fn with_constant(&mut self, op: Binary, a: &Packed, bits: u64) -> Packed {
        self.on_lanes(op, a, &Packed::constant(a.form, bits))
    }

    pub fn shift_lanes(&mut self, op: Binary, a: &Packed, count: u32) -> Packed {
        match count {
            0 => a.clone(),
            _ => self.partwise(
                Vector::Shift(op, a.form.lane),
                &[a],
                &[Cell::constant(Type::I32, count.into())],
            ),
        }
    }

    /// A primitive that is a test.
    pub fn test_lanes(&mut self, op: Binary, a: &Packed, b: &Packed) -> Packed {
        let form = Form { is_mask: true, ..a.form.with_width(a.form.lane.bits()) };
        Packed { form, ..self.on_lanes(op, a, b) }
    }

    /// Gives masks one width.
    pub fn alike(&mut self, a: &Packed, b: &Packed) -> [Packed; 2] {
        let bits = a.form.lane.bits().min(b.form.lane.bits());
        [a, b].map(|it| self.resize_lanes(it, bits, true))
    }

    pub fn select_lanes(&mut self, mask: &Packed, a: &Packed, b: &Packed) -> Packed {
        let [a, b] = self.alike(a, b);
        let mask = self.resize_lanes(mask, a.form.lane.bits(), true);
        self.partwise(Vector::SelectBits(a.form.lane), &[&mask, &a, &b], &[])
    }

    pub fn vector_arithmetic(&mut self, op: BinaryOp, a: &Packed, b: &Packed) -> Option<Packed> {
        let ([a, b], lane) = (&self.alike(a, b), a.form.lane);
        let primitive = match op {
            _ if lane.ty().is_float() != (op as u8 >= BinaryOp::FAdd as u8) => return None,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
            _ if a.form.is_mask => return None,
            BinaryOp::Add | BinaryOp::FAdd => Binary::Add,
            BinaryOp::Sub | BinaryOp::FSub => Binary::Subtract,
            BinaryOp::Mul if lane == Lane::I8 => return Some(self.multiply_bytes(a, b)),
            BinaryOp::Mul | BinaryOp::FMul => Binary::Multiply,
            BinaryOp::FDiv => Binary::Divide,
            _ => return self.shift_each(shift_of(op)?, a, b),
        };
        Some(self.on_lanes(primitive, a, b))
    }

    /// The even bytes and the odd ones are multiplied apart, in wider lanes.
    fn multiply_bytes(&mut self, a: &Packed, b: &Packed) -> Packed {
        let (form, [a, b]) = (a.form, [a, b].map(|it| it.seen_as(Lane::I16)));
        let even = self.on_lanes(Binary::Multiply, &a, &b);
        let even = self.with_constant(Binary::And, &even, 0xff);
        let (a, b) = (
            self.shift_lanes(Binary::ShiftRightUnsigned, &a, 8),
            self.with_constant(Binary::And, &b, 0xff00),
        );
        let odd = self.on_lanes(Binary::Multiply, &a, &b);
        Packed { form, ..self.on_lanes(Binary::Or, &even, &odd) }
    }

    pub fn shift_each(&mut self, op: Binary, a: &Packed, counts: &Packed) -> Option<Packed> {
        let bits = a.form.lane.bits();
        if bits < 32 {
            let (a, counts) = (
                self.resize_lanes(a, 32, op == Binary::ShiftRight),
                self.resize_lanes(counts, 32, false),
            );
            let shifted = self.shift_each(op, &a, &counts)?;
            return Some(self.resize_lanes(&shifted, bits, false));
        }
        let op = Vector::ShiftEach(op, a.form.lane);
        (op.exists() && crate::processor::shifts_each_lane())
            .then(|| self.partwise(op, &[a, counts], &[]))
    }

    /// The high halves of unsigned products.
    fn multiply_high(&mut self, a: &Packed, factor: u64) -> Packed {
        if a.form.lane == Lane::I16 {
            return self.with_constant(Binary::MultiplyHighUnsigned, a, factor);
        }
        let even = a.seen_as(Lane::I64);
        let (odd, factor) = (
            self.shift_lanes(Binary::ShiftRightUnsigned, &even, 32),
            Packed::constant(even.form, factor),
        );
        let [even, odd] = [even, odd]
            .map(|it| self.partwise(Vector::MultiplyHalves(false), &[&it, &factor], &[]));
        let even = self.shift_lanes(Binary::ShiftRightUnsigned, &even, 32);
        let count = 4 * even.parts.len() as u32;
        self.shuffle_lanes(a.form, &[even.parts, odd.parts].concat(), |at| {
            Some(at + at % 2 * count)
        })
    }

    /// By the method of Granlund and Montgomery.
    fn quotients(&mut self, a: &Packed, divisor: u64) -> Packed {
        let (bits, log) = (a.form.lane.bits(), divisor.ilog2());
        if divisor.is_power_of_two() {
            return self.shift_lanes(Binary::ShiftRightUnsigned, a, log);
        }
        let reciprocal = |log: u32| (1_u128 << (bits + log)).div_ceil(divisor.into());
        let mut high;
        if reciprocal(log) * u128::from(divisor) - (1 << (bits + log)) <= 1 << log {
            high = self.multiply_high(a, reciprocal(log) as u64);
        } else {
            high = self.multiply_high(a, reciprocal(log + 1) as u64 & low_bits(bits));
            let rest = self.on_lanes(Binary::Subtract, a, &high);
            let half = self.shift_lanes(Binary::ShiftRightUnsigned, &rest, 1);
            high = self.on_lanes(Binary::Add, &half, &high);
        }
        self.shift_lanes(Binary::ShiftRightUnsigned, &high, log)
    }

    /// Divides by a constant that is positive in any case.
    pub fn divide_lanes(&mut self, op: BinaryOp, a: &Packed, divisor: u64) -> Option<Packed> {
        let (lane, signed) = (a.form.lane, matches!(op, BinaryOp::SDiv | BinaryOp::SRem));
        if !(1..=low_bits(lane.bits() - 1)).contains(&divisor)
            || !matches!(lane, Lane::I8 | Lane::I16 | Lane::I32)
        {
            return None;
        }
        let a = &self.resize_lanes(a, lane.bits().max(16), signed);
        let mut result = if signed {
            let size = self.partwise(Vector::Unary(Unary::Abs, a.form.lane), &[a], &[]);
            let (size, sign) = (
                self.quotients(&size, divisor),
                self.shift_lanes(Binary::ShiftRight, a, a.form.lane.bits() - 1),
            );
            let flipped = self.on_lanes(Binary::Xor, &size, &sign);
            self.on_lanes(Binary::Subtract, &flipped, &sign)
        } else {
            self.quotients(a, divisor)
        };
        if matches!(op, BinaryOp::URem | BinaryOp::SRem) {
            let whole = self.with_constant(Binary::Multiply, &result, divisor);
            result = self.on_lanes(Binary::Subtract, a, &whole);
        }
        Some(self.resize_lanes(&result, lane.bits(), false))
    }

    pub fn compare_lanes(
        &mut self,
        predicate: Predicate,
        a: &Packed,
        b: &Packed,
    ) -> Option<Packed> {
        use Predicate::*;
        if a.form.is_mask || a.form.lane.ty().is_float() != ((predicate as u8) < Eq as u8) {
            return None;
        }
        let swaps = matches!(predicate, Ugt | Uge | Sgt | Sge | FOgt | FOge | FUle | FUlt);
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let mask = match predicate {
            Eq | FOeq => self.test_lanes(Binary::Equal, a, b),
            Ne | FUne => self.test_lanes(Binary::NotEqual, a, b),
            Slt | Sgt | FOlt | FOgt | FUge | FUle => self.test_lanes(Binary::Less, a, b),
            Sle | Sge | FOle | FOge | FUgt | FUlt => self.test_lanes(Binary::LessEqual, a, b),
            Ult | Ugt => self.test_lanes(Binary::LessUnsigned, a, b),
            Ule | Uge => self.test_lanes(Binary::LessEqualUnsigned, a, b),
            FOne | FUeq | FOrd | FUno => {
                let op =
                    if matches!(predicate, FOne | FUeq) { Binary::Less } else { Binary::LessEqual };
                let (below, above) = (self.test_lanes(op, a, b), self.test_lanes(op, b, a));
                self.on_lanes(Binary::Or, &below, &above)
            }
            FFalse | FTrue => return None,
        };
        let is_negated = matches!(predicate, FUge | FUle | FUgt | FUlt | FUeq | FUno);
        Some(if is_negated { self.with_constant(Binary::Xor, &mask, u64::MAX) } else { mask })
    }

    /// A float that does not fit gives any value.
    pub fn convert_lanes(&mut self, op: CastOp, a: &Packed, to: Form) -> Option<Packed> {
        use CastOp::*;
        let (from, bits) = (a.form.lane, to.lane.bits());
        let floats = (from.ty().is_float(), to.lane.ty().is_float());
        (a.form.count == to.count).then_some(())?;
        if a.form.is_mask {
            let wide = self.resize_lanes(a, bits, true);
            let wide = Packed { form: to.with_width(bits), ..wide };
            let truths = if matches!(op, SExt | SiToFp) {
                wide
            } else {
                self.with_constant(Binary::And, &wide, 1)
            };
            return if floats.1 {
                self.convert_lanes(SiToFp, &truths, to)
            } else {
                Some(truths).filter(|_| !to.is_mask)
            };
        }
        let converted = match (op, floats) {
            (Trunc, (false, _)) if to.is_mask => {
                let lowest = self.with_constant(Binary::And, a, 1);
                return Some(self.test_lanes(Binary::Equal, &lowest, &Packed::constant(a.form, 1)));
            }
            _ if to.is_mask => return None,
            (_, (false, false)) => self.resize_lanes(a, bits, op == SExt),
            (SiToFp | UiToFp, (false, true)) if from.bits() <= 32 => {
                let (whole, signed) =
                    (self.resize_lanes(a, 32, op == SiToFp), op == SiToFp || from.bits() < 32);
                match (to.lane, signed) {
                    (Lane::F64, true) => self.widen_to_doubles(Unary::ToF64, &whole),
                    (Lane::F64, false) => self.widen_to_doubles(Unary::UnsignedToF64, &whole),
                    (_, true) => {
                        self.partwise(Vector::Unary(Unary::ToF32, Lane::I32), &[&whole], &[])
                    }
                    (_, false) => self.partwise(
                        Vector::Unary(Unary::UnsignedToF32, Lane::I32),
                        &[&whole],
                        &[],
                    ),
                }
            }
            (FpToSi | FpToUi, (true, false)) if bits < 32 + u32::from(op == FpToSi) => {
                let whole = match from {
                    Lane::F64 => self.narrow_doubles(Vector::Truncate(from), a, Lane::I32),
                    _ => self.partwise(Vector::Truncate(from), &[a], &[]).seen_as(Lane::I32),
                };
                self.resize_lanes(&whole, bits, false)
            }
            (FpExt, (true, true)) if from.bits() < bits => self.widen_to_doubles(Unary::ToF64, a),
            (FpTrunc, (true, true)) if from.bits() > bits => {
                self.narrow_doubles(Vector::Unary(Unary::ToF32, from), a, to.lane)
            }
            _ => return None,
        };
        Some(Packed { form: to, ..converted })
    }
}
