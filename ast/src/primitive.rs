//! The arithmetic that belongs to no language, and its typing rules.

pub mod evaluate;
pub(crate) mod kernels;
pub(crate) mod vector;

use crate::Type;

macro_rules! listed_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every variant, in the order of its discriminant.
            pub const ALL: &[$name] = &[$($name::$variant),*];
        }
    };
}

listed_enum! {
    /// A primitive of one operand. It has no effect and cannot fail.
    Unary {
        /// Counts an integer's leading zero bits.
        LeadingZeros,
        /// Counts an integer's trailing zero bits.
        TrailingZeros,
        /// Counts an integer's set bits.
        CountOnes,
        /// Reverses an integer's bytes.
        SwapBytes,
        /// Extends the sign of an integer's low 8 bits.
        SignExtend8,
        /// Extends the sign of an integer's low 16 bits.
        SignExtend16,
        /// Flips a float's sign.
        Negate,
        /// Clears a float's sign.
        Abs,
        /// A float's square root.
        Sqrt,
        /// Rounds a float down.
        Floor,
        /// Rounds a float up.
        Ceil,
        /// Rounds a float towards zero.
        Trunc,
        /// Rounds a float to the nearest integer, ties to even.
        Nearest,
        /// `I64` to its low half.
        Wrap,
        /// Signed `I32` to `I64`.
        Extend,
        /// Unsigned `I32` to `I64`.
        ExtendUnsigned,
        /// A signed integer or an `F64` to `F32`.
        ToF32,
        /// A signed integer or an `F32` to `F64`.
        ToF64,
        /// An unsigned integer to `F32`.
        UnsignedToF32,
        /// An unsigned integer to `F64`.
        UnsignedToF64,
        /// A float to signed `I32`, as Rust's `as` does it.
        ToI32,
        /// A float to signed `I64`, as Rust's `as` does it.
        ToI64,
        /// A float to unsigned `I64`, as Rust's `as` does it.
        ToU64,
        /// The bits of a float or a value, as an integer.
        ToBits,
        /// The float of the same size with an integer's bits.
        FloatFromBits,
        /// Whether a value is in the 32-bit integer form.
        IsInt,
        /// Whether a value is a number of either form.
        IsNumber,
        /// Whether a value is a whole number of magnitude at most 2^53, other than -0.
        IsInt53,
        /// Whether a value is true or false.
        IsBool,
        /// Whether a value is on the heap.
        IsCell,
        /// `I32` to a value in the integer form.
        BoxInt,
        /// `F64` to a value in the double form.
        BoxDouble,
        /// `F64` to a value, in the integer form if that is exact.
        BoxNumber,
        /// `I64` of magnitude at most 2^53 to a value, in the integer form if it fits.
        BoxInt53,
        /// A truth value to true or false.
        BoxBool,
        /// The `I32` of a value that passed `IsInt`.
        UnboxInt,
        /// The `F64` of a value that passed `IsNumber`.
        UnboxNumber,
        /// The `I64` of a value that passed `IsInt53`.
        UnboxInt53,
        /// The truth value of a value that passed `IsBool`.
        UnboxBool,
    }
}

impl Unary {
    /// The type of the result, or `None` if the primitive does not take this type.
    #[inline]
    pub const fn result(self, operand: Type) -> Option<Type> {
        use {Type::*, Unary::*};
        Some(match (self, operand) {
            (
                LeadingZeros | TrailingZeros | CountOnes | SwapBytes | SignExtend8 | SignExtend16,
                I32 | I64,
            )
            | (Negate | Abs | Sqrt | Floor | Ceil | Trunc | Nearest, F32 | F64) => operand,
            (Wrap, I64)
            | (ToI32, F32 | F64)
            | (ToBits, F32)
            | (IsInt | IsNumber | IsInt53 | IsBool | IsCell | UnboxInt | UnboxBool, Value) => I32,
            (Extend | ExtendUnsigned, I32)
            | (ToI64 | ToU64, F32 | F64)
            | (ToBits, F64 | Value)
            | (UnboxInt53, Value) => I64,
            (ToF32, I32 | I64 | F64) | (UnsignedToF32, I32 | I64) | (FloatFromBits, I32) => F32,
            (ToF64, I32 | I64 | F32)
            | (UnsignedToF64, I32 | I64)
            | (FloatFromBits, I64)
            | (UnboxNumber, Value) => F64,
            (BoxInt | BoxBool, I32) | (BoxDouble | BoxNumber, F64) | (BoxInt53, I64) => Value,
            _ => return None,
        })
    }
}

listed_enum! {
    /// A primitive of two operands of one type. It has no effect and cannot fail. Integers wrap,
    /// and are signed unless the name says otherwise.
    Binary {
        /// The sum.
        Add,
        /// The difference.
        Subtract,
        /// The product.
        Multiply,
        /// The quotient of two floats. Integers use [`Division`].
        Divide,
        /// The lesser. For floats a NaN wins, and -0 is less than 0.
        Min,
        /// The greater. For floats a NaN wins, and -0 is less than 0.
        Max,
        /// The lesser unsigned integer.
        MinUnsigned,
        /// The greater unsigned integer.
        MaxUnsigned,
        /// The first float with the second's sign.
        CopySign,
        /// Bitwise and.
        And,
        /// Bitwise or.
        Or,
        /// Bitwise exclusive or.
        Xor,
        /// Shifts left. Every shift takes its count modulo the width.
        ShiftLeft,
        /// Shifts right, copying the sign.
        ShiftRight,
        /// Shifts right, bringing in zeros.
        ShiftRightUnsigned,
        /// Rotates left.
        RotateLeft,
        /// The high half of the product.
        MultiplyHigh,
        /// The high half of the unsigned product.
        MultiplyHighUnsigned,
        /// Equality. Values are compared by their bits.
        Equal,
        /// The negation of `Equal`, so true of a NaN.
        NotEqual,
        /// Less than.
        Less,
        /// Less than or equal.
        LessEqual,
        /// Unsigned less than.
        LessUnsigned,
        /// Unsigned less than or equal.
        LessEqualUnsigned,
        /// Whether the sum overflows.
        AddOverflows,
        /// Whether the difference overflows.
        SubtractOverflows,
        /// Whether the product overflows.
        MultiplyOverflows,
        /// Whether the unsigned product overflows.
        MultiplyOverflowsUnsigned,
    }
}

impl Binary {
    /// The type of the result, or `None` if the primitive does not take this type.
    #[inline]
    pub const fn result(self, operands: Type) -> Option<Type> {
        use Binary::*;
        let takes = match self {
            Equal | NotEqual => true,
            Add | Subtract | Multiply | Min | Max | Less | LessEqual => {
                operands.is_integer() || operands.is_float()
            }
            Divide | CopySign => operands.is_float(),
            _ => operands.is_integer(),
        };
        match (takes, self.is_test()) {
            (false, _) => None,
            (true, true) => Some(Type::I32),
            (true, false) => Some(operands),
        }
    }

    /// Whether the result is a truth value.
    #[inline]
    pub const fn is_test(self) -> bool {
        self as u8 >= Binary::Equal as u8
    }

    /// Whether swapping the operands changes nothing, the payload of a NaN aside.
    #[inline]
    pub const fn commutes(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Add | Multiply
                | Min
                | Max
                | MinUnsigned
                | MaxUnsigned
                | And
                | Or
                | Xor
                | MultiplyHigh
                | MultiplyHighUnsigned
                | Equal
                | NotEqual
                | AddOverflows
                | MultiplyOverflows
                | MultiplyOverflowsUnsigned
        )
    }
}

listed_enum! {
    /// Integer division, towards zero. A zero divisor is a fault; the least integer divided by -1
    /// wraps, and leaves 0.
    Division {
        /// The signed quotient.
        Quotient,
        /// The signed remainder, with the dividend's sign.
        Remainder,
        /// The unsigned quotient.
        QuotientUnsigned,
        /// The unsigned remainder.
        RemainderUnsigned,
    }
}

listed_enum! {
    /// A change of an integer in memory that other threads see at once, and in order with all
    /// other accesses. It gives the integer that was there.
    Atomic {
        /// Stores its operand.
        Exchange,
        /// Adds its operand.
        Add,
        /// Stores its second operand if it finds its first.
        CompareExchange,
    }
}
