//! The primitives on 128-bit vectors, and what they mean.
//!
//! A tree holds a vector in two `I64` cells, low half first, so frames, calls and snapshots need
//! nothing more. Compiled code keeps it in one register.

use super::evaluate;
use crate::{Binary, Type, Unary};

/// What a vector is taken to be made of. As a scalar, a narrow lane is a zero-extended `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Lane {
    /// Every kind of lane.
    pub const ALL: &[Lane] = &[Lane::I8, Lane::I16, Lane::I32, Lane::I64, Lane::F32, Lane::F64];

    /// The integer lane of this many bits.
    pub fn integer(bits: u32) -> Option<Lane> {
        Lane::ALL[..4].iter().copied().find(|lane| lane.bits() == bits)
    }

    /// The lane that fills a cell of this type.
    pub const fn of(ty: Type) -> Lane {
        match ty {
            Type::I32 => Lane::I32,
            Type::F32 => Lane::F32,
            Type::F64 => Lane::F64,
            _ => Lane::I64,
        }
    }

    /// Its size.
    #[inline]
    pub const fn bits(self) -> u32 {
        [8, 16, 32, 64, 32, 64][self as usize]
    }

    /// How many of them fill a vector.
    #[inline]
    pub const fn count(self) -> u32 {
        [16, 8, 4, 2, 4, 2][self as usize]
    }

    /// The type of one of them as a scalar.
    #[inline]
    pub const fn ty(self) -> Type {
        [Type::I32, Type::I32, Type::I32, Type::I64, Type::F32, Type::F64][self as usize]
    }

    #[inline]
    const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline(always)]
    fn get(self, vector: u128, index: u32) -> u64 {
        let (mut bytes, size) = ([0; 8], self.bits() as usize / 8);
        bytes[..size].copy_from_slice(&vector.to_le_bytes()[index as usize * size..][..size]);
        u64::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn extended(self, vector: u128, index: u32, signed: bool) -> i64 {
        let (bits, spare) = (self.get(vector, index) as i64, 64 - self.bits());
        if signed { bits << spare >> spare } else { bits }
    }

    #[inline(always)]
    fn saturated(self, value: i64, signed: bool) -> u64 {
        let most = (self.mask() >> u32::from(signed)) as i64;
        value.clamp(if signed { !most } else { 0 }, most) as u64
    }

    /// The vector with these as its first `count` lanes, and then zeros.
    #[inline(always)]
    fn first(self, count: u32, each: impl Fn(u32) -> u64) -> u128 {
        let (mut bytes, size) = ([0; 16], self.bits() as usize / 8);
        for at in 0..count.min(self.count()) {
            bytes[at as usize * size..][..size].copy_from_slice(&each(at).to_le_bytes()[..size]);
        }
        u128::from_le_bytes(bytes)
    }

    #[inline(always)]
    fn all(self, each: impl Fn(u32) -> u64) -> u128 {
        self.first(self.count(), each)
    }
}

/// A primitive on vectors. It has no effect and cannot fail. Vectors come before scalars among its
/// operands, and a test sets each lane to all ones or all zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vector {
    /// A scalar in every lane.
    Splat(Lane),
    /// This many scalars in the first lanes. The others may hold anything.
    Build(Lane, u8),
    /// One lane, as a scalar.
    Extract(Lane, u8),
    /// The vector with a scalar in one lane.
    Insert(Lane, u8),
    /// An `I32` with a bit for each lane: its top one.
    SignBits(Lane),
    /// Whether any bit is set, as an `I32`.
    AnySet,
    /// A primitive on each lane. `Abs` takes integers too. A conversion to wider lanes takes the
    /// low half, and one to narrower lanes clears the high half.
    Unary(Unary, Lane),
    /// Floats to `I32` lanes, towards zero. One that does not fit gives the least integer.
    Truncate(Lane),
    /// A primitive on each pair of lanes.
    Binary(Binary, Lane),
    /// Shifts each lane by one `I32`, modulo the lane's width.
    Shift(Binary, Lane),
    /// Shifts each wide lane by the same lane of a second vector. A long shift empties the lane.
    ShiftEach(Binary, Lane),
    /// Adds or subtracts narrow lanes, stopping at the limits of signed lanes or of unsigned ones.
    Saturating(Binary, Lane, bool),
    /// The mean of unsigned narrow lanes, rounded up.
    Average(Lane),
    /// Half of the lanes, at twice their width.
    Widen {
        /// Their width before.
        lane: Lane,
        /// Which half.
        high: bool,
        /// Whether they are signed.
        signed: bool,
    },
    /// The signed lanes of two vectors at half their width, saturated as signed or as unsigned.
    Narrow(Lane, bool),
    /// These bytes of the 32 in two vectors.
    Shuffle([u8; 16]),
    /// For each byte of the second vector, the byte of the first that its low four bits name, or
    /// zero if it is negative.
    LookUp,
    /// The second vector's bits where the first's are set, and else the third's.
    SelectBits(Lane),
    /// The first vector if an `I32` is not zero, and else the second.
    Select,
    /// `a * b + c` on floats, rounded once.
    MultiplyAdd(Lane),
    /// Multiplies narrow lanes, and adds neighbouring products at twice the width. `I16` lanes are
    /// signed, and wrap. For `I8` the first vector is unsigned, and the sum saturates.
    DotProduct(Lane),
    /// Multiplies `I16` lanes as fractions of 2^15, and rounds.
    MultiplyFractions,
    /// Multiplies the low halves of `I64` lanes, as signed or as unsigned.
    MultiplyHalves(bool),
    /// In each `I64` lane, the sum of the distances between its unsigned bytes.
    SumOfDistances,
}

impl Vector {
    /// The vector of two cells.
    pub const JOIN: Vector = Vector::Build(Lane::I64, 2);

    /// Whether there is such a primitive for its lanes.
    pub fn exists(self) -> bool {
        use {Binary::*, Lane::*, Unary::*};
        match self {
            Vector::Build(lane, count) => (1..=lane.count()).contains(&count.into()),
            Vector::Extract(lane, at) | Vector::Insert(lane, at) => u32::from(at) < lane.count(),
            Vector::Unary(op, lane) => matches!(
                (op, lane),
                (Abs, _)
                    | (Negate | Sqrt | Floor | Ceil | Trunc | Nearest, F32 | F64)
                    | (CountOnes, I8)
                    | (ToF32 | ToF64 | UnsignedToF32 | UnsignedToF64, I32)
                    | (ToF64, F32)
                    | (ToF32, F64)
            ),
            Vector::Binary(op, lane) => matches!(
                (op, lane),
                (Add | Subtract | Equal | NotEqual | Less | LessEqual, _)
                    | (Multiply, I16 | I32 | I64 | F32 | F64)
                    | (Divide, F32 | F64)
                    | (MultiplyHigh | MultiplyHighUnsigned, I16)
                    | (Min | Max | MinUnsigned | MaxUnsigned, I8 | I16 | I32 | I64)
                    | (And | Or | Xor | LessUnsigned | LessEqualUnsigned, I8 | I16 | I32 | I64)
            ),
            Vector::Shift(op, lane) => {
                matches!(op, ShiftLeft | ShiftRight | ShiftRightUnsigned) && lane.ty().is_integer()
            }
            Vector::ShiftEach(op, lane) => {
                matches!(
                    (op, lane),
                    (ShiftLeft | ShiftRightUnsigned, I32 | I64) | (ShiftRight, I32)
                )
            }
            Vector::Saturating(op, lane, _) => matches!((op, lane), (Add | Subtract, I8 | I16)),
            Vector::Average(lane) | Vector::DotProduct(lane) => matches!(lane, I8 | I16),
            Vector::Widen { lane, .. } => matches!(lane, I8 | I16 | I32),
            Vector::Narrow(lane, _) => matches!(lane, I16 | I32),
            Vector::Shuffle(bytes) => bytes.iter().all(|&byte| byte < 32),
            Vector::Truncate(lane) | Vector::MultiplyAdd(lane) => lane.ty().is_float(),
            _ => true,
        }
    }

    /// The lanes that it sees in its operands.
    #[inline]
    pub fn lane(self) -> Lane {
        use Vector::*;
        match self {
            Splat(lane) | Build(lane, _) | Extract(lane, _) | Insert(lane, _) | SignBits(lane) => {
                lane
            }
            Unary(_, lane)
            | Truncate(lane)
            | Binary(_, lane)
            | Shift(_, lane)
            | ShiftEach(_, lane) => lane,
            Saturating(_, lane, _) | Average(lane) | Widen { lane, .. } | Narrow(lane, _) => lane,
            SelectBits(lane) | MultiplyAdd(lane) | DotProduct(lane) => lane,
            MultiplyFractions => Lane::I16,
            _ => Lane::I8,
        }
    }

    /// How many vectors it takes.
    #[inline]
    pub fn vectors(self) -> usize {
        use Vector::*;
        match self {
            Splat(_) | Build(..) => 0,
            Extract(..) | Insert(..) | SignBits(_) | AnySet => 1,
            Unary(..) | Truncate(_) | Shift(..) | Widen { .. } => 1,
            SelectBits(_) | MultiplyAdd(_) => 3,
            _ => 2,
        }
    }

    /// The type of each cell that it takes.
    pub fn operands(self) -> impl Iterator<Item = Type> {
        let (scalar, count) = match self {
            Vector::Splat(lane) | Vector::Insert(lane, _) => (lane.ty(), 1),
            Vector::Build(lane, count) => (lane.ty(), count.into()),
            Vector::Shift(..) | Vector::Select => (Type::I32, 1),
            _ => (Type::I32, 0),
        };
        std::iter::repeat_n(Type::I64, 2 * self.vectors()).chain(std::iter::repeat_n(scalar, count))
    }

    /// The type of its result, unless that is a vector.
    #[inline]
    pub fn scalar_result(self) -> Option<Type> {
        match self {
            Vector::Extract(lane, _) => Some(lane.ty()),
            Vector::SignBits(_) | Vector::AnySet => Some(Type::I32),
            _ => None,
        }
    }

    /// Its result for the cells of its [operands](Self::operands). It must [exist](Self::exists).
    pub fn evaluate(self, cells: &[u64]) -> [u64; 2] {
        let (vectors, scalars) = cells.split_at(2 * self.vectors());
        let vector = |at: usize| match vectors.get(2 * at..2 * at + 2) {
            Some(&[low, high]) => u128::from(high) << 64 | u128::from(low),
            _ => 0,
        };
        let apply = [
            Self::apply::<0>,
            Self::apply::<1>,
            Self::apply::<2>,
            Self::apply::<3>,
            Self::apply::<4>,
            Self::apply::<5>,
        ];
        let result = apply[self.lane() as usize](self, [vector(0), vector(1), vector(2)], scalars);
        [result as u64, (result >> 64) as u64]
    }

    /// With the lanes as a constant, each loop over them is a few instructions.
    fn apply<const LANE: usize>(self, [a, b, c]: [u128; 3], scalars: &[u64]) -> u128 {
        let lane = Lane::ALL[LANE];
        let (wider, narrow) = (Lane::ALL[(LANE + 1) % 4], Lane::ALL[(LANE + 3) % 4]);
        match self {
            Vector::Splat(_) => lane.all(|_| scalars[0]),
            Vector::Build(_, count) => lane.first(count.into(), |at| scalars[at as usize]),
            Vector::Extract(_, at) => lane.get(a, at.into()).into(),
            Vector::Insert(_, place) => {
                lane.all(|at| if at == place.into() { scalars[0] } else { lane.get(a, at) })
            }
            Vector::SignBits(_) => (0..lane.count())
                .fold(0, |bits, at| bits | u128::from(lane.extended(a, at, true) < 0) << at),
            Vector::AnySet => (a != 0).into(),
            Vector::Unary(Unary::Abs, _) if lane.ty().is_integer() => {
                lane.all(|at| lane.extended(a, at, true).unsigned_abs())
            }
            Vector::Unary(op, _) => {
                let result = op.result(lane.ty()).filter(|&it| it != lane.ty());
                let result = result.map_or(lane, Lane::of);
                let count = lane.count().min(result.count());
                result.first(count, |at| evaluate::unary(op, lane.ty(), lane.get(a, at)))
            }
            Vector::Truncate(_) => Lane::I32.first(lane.count(), |at| {
                let (ty, cell) = (lane.ty(), lane.get(a, at));
                let whole = i32::try_from(evaluate::unary(Unary::ToI64, ty, cell) as i64).ok();
                let is_number = evaluate::binary(Binary::Equal, ty, cell, cell) != 0;
                whole.filter(|_| is_number).unwrap_or(i32::MIN) as u64
            }),
            Vector::Binary(Binary::And, _) => a & b,
            Vector::Binary(Binary::Or, _) => a | b,
            Vector::Binary(Binary::Xor, _) => a ^ b,
            Vector::Binary(op, _) => on_all_lanes(op, lane, a, b),
            Vector::Shift(op, _) => {
                let counts = lane.all(|_| scalars[0] % u64::from(lane.bits()));
                on_all_lanes(op, lane, a, counts)
            }
            Vector::ShiftEach(op, _) => lane.all(|at| match op {
                _ if lane.get(b, at) < lane.bits().into() => on_lanes(op, lane, a, b, at),
                Binary::ShiftRight => (lane.extended(a, at, true) >> 63) as u64,
                _ => 0,
            }),
            Vector::MultiplyHalves(signed) => Lane::I64.all(|at| {
                let (a, b) =
                    (Lane::I32.extended(a, 2 * at, signed), Lane::I32.extended(b, 2 * at, signed));
                a.wrapping_mul(b) as u64
            }),
            Vector::SumOfDistances => Lane::I64.all(|at| {
                let distance = |byte| Lane::I8.get(a, byte).abs_diff(Lane::I8.get(b, byte));
                (8 * at..8 * at + 8).map(distance).sum()
            }),
            Vector::Saturating(op, _, signed) => lane.all(|at| {
                let (a, b) = (lane.extended(a, at, signed), lane.extended(b, at, signed));
                lane.saturated(if op == Binary::Add { a + b } else { a - b }, signed)
            }),
            Vector::Average(_) => lane.all(|at| (lane.get(a, at) + lane.get(b, at)).div_ceil(2)),
            Vector::Widen { high, signed, .. } => {
                wider.all(|at| lane.extended(if high { a >> 64 } else { a }, at, signed) as u64)
            }
            Vector::Narrow(_, signed) => {
                let count = lane.count();
                let wide = |at| lane.extended(if at < count { a } else { b }, at % count, true);
                narrow.all(|at| narrow.saturated(wide(at), signed))
            }
            Vector::Shuffle(bytes) => {
                let both = [a.to_le_bytes(), b.to_le_bytes()];
                lane.all(|at| both.as_flattened()[usize::from(bytes[at as usize] % 32)].into())
            }
            Vector::LookUp => lane.all(|at| match lane.get(b, at) {
                index @ ..0x80 => lane.get(a, index as u32 % 16),
                _ => 0,
            }),
            Vector::SelectBits(_) => a & b | !a & c,
            Vector::Select => [b, a][usize::from(scalars[0] != 0)],
            Vector::MultiplyAdd(Lane::F32) => lane.all(|at| {
                let float = |it| f32::from_bits(lane.get(it, at) as u32);
                float(a).mul_add(float(b), float(c)).to_bits().into()
            }),
            Vector::MultiplyAdd(_) => lane.all(|at| {
                let float = |it| f64::from_bits(lane.get(it, at));
                float(a).mul_add(float(b), float(c)).to_bits()
            }),
            Vector::DotProduct(_) => wider.all(|at| {
                let product =
                    |at| lane.extended(a, at, lane != Lane::I8) * lane.extended(b, at, true);
                let sum = product(2 * at) + product(2 * at + 1);
                if lane == Lane::I8 { Lane::I16.saturated(sum, true) } else { sum as u64 }
            }),
            Vector::MultiplyFractions => Lane::I16.all(|at| {
                let (a, b) = (Lane::I16.extended(a, at, true), Lane::I16.extended(b, at, true));
                ((a * b + (1 << 14)) >> 15) as u64
            }),
        }
    }
}

#[inline(always)]
fn on_all_lanes(op: Binary, lane: Lane, a: u128, b: u128) -> u128 {
    macro_rules! with_loops_for {
        ($($usual:ident)*) => {
            match op {
                $(Binary::$usual => lane.all(#[inline(always)] |at| on_lanes(Binary::$usual, lane, a, b, at)),)*
                _ => lane.all(|at| on_lanes(op, lane, a, b, at)),
            }
        };
    }
    with_loops_for!(Add Subtract Multiply Equal Less ShiftLeft ShiftRight ShiftRightUnsigned)
}

/// Applies a scalar primitive to one lane of each vector.
#[inline(always)]
fn on_lanes(op: Binary, lane: Lane, a: u128, b: u128, at: u32) -> u64 {
    use Binary::*;
    let signed = matches!(op, Min | Max | Less | LessEqual | ShiftRight | MultiplyHigh);
    let (a, b) = (
        lane.extended(a, at, signed) as u64 & lane.ty().mask(),
        lane.extended(b, at, signed) as u64 & lane.ty().mask(),
    );
    match op {
        MultiplyHigh | MultiplyHighUnsigned => a.wrapping_mul(b) >> lane.bits(),
        _ if op.is_test() => evaluate::binary(op, lane.ty(), a, b).wrapping_neg(),
        _ => evaluate::binary(op, lane.ty(), a, b),
    }
}
