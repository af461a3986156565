//! What is known of a result: an integer's range and bits, or the kinds that a value can be of.

use perigord_ast::tier::evaluate::{self, INT53_LIMIT, signed};
use perigord_ast::{Binary, Division, Type, Unary};

/// Sets of the kinds of value.
pub(crate) mod kinds {
    pub const INT: u8 = 1;
    /// A double that passes `IsInt53`.
    pub const WHOLE: u8 = 2;
    pub const FRACTION: u8 = 4;
    pub const BOOL: u8 = 8;
    pub const CELL: u8 = 16;
    pub const OTHER: u8 = 32;
    pub const ANY: u8 = 63;

    /// The kinds that pass a test.
    pub fn passing(test: perigord_ast::Unary) -> Option<u8> {
        use perigord_ast::Unary::*;
        Some(match test {
            IsInt => INT,
            IsInt53 => INT | WHOLE,
            IsNumber => INT | WHOLE | FRACTION,
            IsBool => BOOL,
            IsCell => CELL,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fact {
    /// The least and greatest that a signed integer can be.
    pub low: i64,
    pub high: i64,
    /// The bits of the cell that are known to be clear, and to be set.
    pub zeros: u64,
    pub ones: u64,
    pub kinds: u8,
}

pub(crate) fn limits(ty: Type) -> (i64, i64) {
    if ty == Type::I32 { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) }
}

impl Fact {
    pub fn any(ty: Type) -> Fact {
        let (low, high) = limits(ty);
        Fact { low, high, zeros: !ty.mask(), ones: 0, kinds: kinds::ANY }
    }

    pub fn constant(ty: Type, bits: u64) -> Fact {
        let passes = |test| evaluate::unary(test, Type::Value, bits) != 0;
        let kinds = match ty {
            Type::Value if passes(Unary::IsInt) => kinds::INT,
            Type::Value if passes(Unary::IsInt53) => kinds::WHOLE,
            Type::Value if passes(Unary::IsNumber) => kinds::FRACTION,
            Type::Value if passes(Unary::IsBool) => kinds::BOOL,
            Type::Value if passes(Unary::IsCell) => kinds::CELL,
            Type::Value => kinds::OTHER,
            _ => kinds::ANY,
        };
        Fact { low: signed(ty, bits), high: signed(ty, bits), zeros: !bits, ones: bits, kinds }
    }

    pub fn of_kinds(kinds: u8) -> Fact {
        Fact { kinds, ..Fact::any(Type::Value) }
    }

    /// An integer in this range, or any if the range does not fit the type.
    pub fn range(ty: Type, low: impl Into<i128>, high: impl Into<i128>) -> Fact {
        let (low, high, any) = (low.into(), high.into(), Fact::any(ty));
        if low < any.low.into() || high > any.high.into() || low > high {
            return any;
        }
        Fact { low: low as i64, high: high as i64, ..any }.tightened(ty)
    }

    /// An integer in as much of this range as fits the type.
    pub fn clamped(ty: Type, low: i128, high: i128) -> Fact {
        let (least, most) = limits(ty);
        Fact::range(ty, low.max(least.into()), high.min(most.into()))
    }

    pub fn bits(ty: Type, zeros: u64, ones: u64) -> Fact {
        Fact { zeros: zeros | !ty.mask(), ones: ones & ty.mask(), ..Fact::any(ty) }.tightened(ty)
    }

    fn truth(always: bool, never: bool) -> Fact {
        Fact::range(Type::I32, i64::from(always), i64::from(!never || always))
    }

    /// Lets the range and the bits inform each other.
    fn tightened(mut self, ty: Type) -> Fact {
        if !ty.is_integer() {
            return self;
        }
        let sign = 1 << (ty.bits() - 1);
        if (self.zeros | self.ones) & sign != 0 {
            self.low = self.low.max(signed(ty, self.ones));
            self.high = self.high.min(signed(ty, !self.zeros & ty.mask()));
        }
        if (self.low < 0) == (self.high < 0) {
            let differing = (self.low ^ self.high) as u64;
            let shared = !u64::MAX.checked_shr(differing.leading_zeros()).unwrap_or(0) & ty.mask();
            self.zeros |= !(self.low as u64) & shared;
            self.ones |= self.low as u64 & shared;
        }
        self
    }

    /// The cell, if there is only one that it can be.
    pub fn only(self) -> Option<u64> {
        (self.zeros == !self.ones).then_some(self.ones)
    }

    /// What holds if either does.
    pub fn or(self, other: Fact) -> Fact {
        Fact {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            kinds: self.kinds | other.kinds,
        }
    }

    /// What holds if both do. If they cannot, the code is dead, and this is just the first.
    pub fn and(self, other: Fact, ty: Type) -> Fact {
        let both = Fact {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            kinds: self.kinds & other.kinds,
        };
        let possible = |it: &Fact| it.low <= it.high && it.zeros & it.ones == 0 && it.kinds != 0;
        Some(both).filter(possible).map(|it| it.tightened(ty)).filter(possible).unwrap_or(self)
    }

    pub fn within(self, low: i64, high: i64) -> bool {
        low <= self.low && self.high <= high
    }

    pub fn fits(self, ty: Type) -> bool {
        self.within(limits(ty).0, limits(ty).1)
    }

    pub fn is_boolean(self) -> bool {
        self.within(0, 1)
    }

    /// Whether it is not zero, if that is known.
    pub fn truthiness(self) -> Option<bool> {
        let non_zero = self.ones != 0 || self.low > 0 || self.high < 0;
        (non_zero || self.only() == Some(0)).then_some(non_zero)
    }

    fn unsigned(self, ty: Type) -> (u64, u64) {
        if (self.low < 0) == (self.high < 0) {
            (self.low as u64 & ty.mask(), self.high as u64 & ty.mask())
        } else {
            (self.ones, !self.zeros)
        }
    }

    /// The range of a sum, difference or product, if nothing wrapped.
    pub fn exact(op: Binary, a: Fact, b: Fact) -> (i128, i128) {
        let [a_low, a_high, b_low, b_high] = [a.low, a.high, b.low, b.high].map(i128::from);
        match op {
            Binary::Add | Binary::AddOverflows => (a_low + b_low, a_high + b_high),
            Binary::Subtract | Binary::SubtractOverflows => (a_low - b_high, a_high - b_low),
            _ => {
                let corners = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
                (
                    corners.into_iter().fold(i128::MAX, i128::min),
                    corners.into_iter().fold(i128::MIN, i128::max),
                )
            }
        }
    }

    /// The result of a primitive on an operand of type `ty`.
    pub fn of_unary(op: Unary, ty: Type, a: Fact) -> Fact {
        use Unary::*;
        let result = op.result(ty).expect("the graph is well typed");
        if let Some(passing) = kinds::passing(op) {
            return Fact::truth(a.kinds & !passing == 0, a.kinds & passing == 0);
        }
        match op {
            LeadingZeros | TrailingZeros | CountOnes => Fact::range(ty, 0, ty.bits()),
            SignExtend8 => Fact::range(ty, i8::MIN, i8::MAX),
            SignExtend16 => Fact::range(ty, i16::MIN, i16::MAX),
            Wrap => {
                Fact::range(result, a.low, a.high).and(Fact::bits(result, a.zeros, a.ones), result)
            }
            Extend => Fact::range(result, a.low, a.high)
                .and(Fact::bits(result, a.zeros & ty.mask(), a.ones), result),
            ExtendUnsigned => {
                let (low, high) = a.unsigned(ty);
                Fact::range(result, low, high).and(Fact::bits(result, a.zeros, a.ones), result)
            }
            BoxInt => Fact::of_kinds(kinds::INT),
            BoxInt53 => Fact::of_kinds(kinds::INT | kinds::WHOLE),
            BoxDouble => Fact::of_kinds(kinds::WHOLE | kinds::FRACTION),
            BoxNumber => Fact::of_kinds(kinds::INT | kinds::WHOLE | kinds::FRACTION),
            BoxBool => Fact::of_kinds(kinds::BOOL),
            UnboxBool => Fact::truth(false, false),
            UnboxInt53 if a.kinds & !(kinds::INT | kinds::WHOLE) == 0 => {
                Fact::range(result, -INT53_LIMIT, INT53_LIMIT)
            }
            _ => Fact::any(result),
        }
    }

    /// The result of a primitive on operands of type `ty`.
    pub fn of_binary(op: Binary, ty: Type, a: Fact, b: Fact) -> Fact {
        use Binary::*;
        if ty.is_float() {
            return if op.is_test() { Fact::truth(false, false) } else { Fact::any(ty) };
        }
        let count = b.only().map(|count| count as u32 & (ty.bits() - 1));
        let ((a_least, a_most), (b_least, b_most)) = (a.unsigned(ty), b.unsigned(ty));
        let differ = a.zeros & b.ones != 0
            || a.ones & b.zeros != 0
            || a.kinds & b.kinds == 0
            || a.high < b.low
            || b.high < a.low;
        match (op, count) {
            (Add | Subtract | Multiply, _) => {
                let (low, high) = Fact::exact(op, a, b);
                // The low bits of the result depend only on the low bits of the operands.
                let known = ((a.zeros | a.ones) & (b.zeros | b.ones)).trailing_ones();
                let even = if op == Multiply {
                    a.zeros.trailing_ones() + b.zeros.trailing_ones()
                } else {
                    0
                };
                let [known, even] =
                    [known, even].map(|bits| !u64::MAX.checked_shl(bits).unwrap_or(0));
                let sample = evaluate::binary(op, ty, a.ones, b.ones);
                Fact::range(ty, low, high)
                    .and(Fact::bits(ty, !sample & known | even, sample & known), ty)
            }
            (And, _) => {
                let most = a_most.min(b_most);
                Fact::bits(ty, a.zeros | b.zeros, a.ones & b.ones).and(Fact::range(ty, 0, most), ty)
            }
            (Or, _) => Fact::bits(ty, a.zeros & b.zeros, a.ones | b.ones),
            (Xor, _) => Fact::bits(
                ty,
                a.zeros & b.zeros | a.ones & b.ones,
                a.zeros & b.ones | a.ones & b.zeros,
            ),
            (ShiftLeft, Some(count)) => {
                let range =
                    Fact::range(ty, i128::from(a.low) << count, i128::from(a.high) << count);
                range.and(Fact::bits(ty, !(!a.zeros << count), a.ones << count), ty)
            }
            (ShiftRight, Some(count)) => Fact::range(ty, a.low >> count, a.high >> count),
            (ShiftRight, None) => Fact::range(ty, a.low.min(0), a.high.max(0)),
            (ShiftRightUnsigned, Some(count)) => {
                let range = Fact::range(ty, a_least >> count, a_most >> count);
                range.and(Fact::bits(ty, !(!a.zeros >> count), a.ones >> count), ty)
            }
            (ShiftRightUnsigned, None) => Fact::range(ty, 0, a_most),
            (Min, _) => Fact::range(ty, a.low.min(b.low), a.high.min(b.high)),
            (Max, _) => Fact::range(ty, a.low.max(b.low), a.high.max(b.high)),
            (MinUnsigned, _) => Fact::range(ty, a_least.min(b_least), a_most.min(b_most)),
            (MaxUnsigned, _) => Fact::range(ty, a_least.max(b_least), a_most.max(b_most)),
            (Equal, _) => Fact::truth(false, differ),
            (NotEqual, _) => Fact::truth(differ, false),
            (Less, _) => Fact::truth(a.high < b.low, a.low >= b.high),
            (LessEqual, _) => Fact::truth(a.high <= b.low, a.low > b.high),
            (LessUnsigned, _) => Fact::truth(a_most < b_least, a_least >= b_most),
            (LessEqualUnsigned, _) => Fact::truth(a_most <= b_least, a_least > b_most),
            (AddOverflows | SubtractOverflows | MultiplyOverflows, _) => {
                let ((low, high), (least, most)) = (Fact::exact(op, a, b), limits(ty));
                Fact::truth(false, low >= least.into() && high <= most.into())
            }
            (MultiplyOverflowsUnsigned, _) => {
                Fact::truth(false, u128::from(a_most) * u128::from(b_most) <= ty.mask().into())
            }
            _ => Fact::any(ty),
        }
    }

    /// The result of a division whose divisor is not zero.
    pub fn of_division(op: Division, ty: Type, a: Fact, b: Fact) -> Fact {
        let ((a_least, a_most), (b_least, b_most)) = (a.unsigned(ty), b.unsigned(ty));
        match op {
            Division::QuotientUnsigned => {
                Fact::range(ty, a_least / b_most.max(1), a_most / b_least.max(1))
            }
            Division::RemainderUnsigned => Fact::range(ty, 0, a_most.min(b_most.saturating_sub(1))),
            Division::Quotient if b.low > 0 => {
                Fact::range(ty, a.low.min(0) / b.low, a.high.max(0) / b.low)
            }
            Division::Remainder => {
                let most = i128::from(b.low.unsigned_abs().max(b.high.unsigned_abs())) - 1;
                Fact::range(
                    ty,
                    i128::from(a.low.min(0)).max(-most),
                    i128::from(a.high.max(0)).min(most),
                )
            }
            _ => Fact::any(ty),
        }
    }
}
