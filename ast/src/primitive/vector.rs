//! The primitives on 128-bit vectors.
//!
//! A tree holds a vector in two `I64` cells, low half first, so frames, calls and snapshots need
//! nothing more. Compiled code keeps it in one register.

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
    /// The same for `F32` lanes, in the thread's rounding mode.
    Round,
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
            Round => Lane::F32,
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
            Unary(..) | Truncate(_) | Round | Shift(..) | Widen { .. } => 1,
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
}
