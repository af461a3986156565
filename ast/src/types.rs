//! The types of cells, and the handles through which a machine's users name them.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use perigord_heap::Value;

/// The type of a 64-bit cell. `I32` and `F32` cells have a zero high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Type {
    /// A 32-bit integer, or a truth value as 0 or 1.
    I32,
    /// A 64-bit integer or a native address.
    I64,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
    /// A dynamic [`Value`].
    Value,
}

impl Type {
    /// Every type, in the order of its discriminant.
    pub const ALL: &[Type] = &[Type::I32, Type::I64, Type::F32, Type::F64, Type::Value];

    /// Whether this is `I32` or `I64`.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// Whether this is `F32` or `F64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// How many of the cell's bits are used.
    #[inline]
    pub const fn bits(self) -> u32 {
        if matches!(self, Type::I32 | Type::F32) { 32 } else { 64 }
    }

    /// The used bits of the cell, all set.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// What a variable holds before it is set: zero, or undefined.
    #[inline]
    pub fn initial(self) -> u64 {
        if self == Type::Value { Value::UNDEFINED.to_bits() } else { 0 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["i32", "i64", "f32", "f64", "value"][*self as usize])
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A Rust type that fits one cell.
pub trait Scalar: Copy + 'static + sealed::Sealed {
    /// The type of its cell.
    const TYPE: Type;

    /// Its cell.
    fn to_cell(self) -> u64;

    /// The value in a cell.
    ///
    /// # Safety
    /// The cell is of type [`Self::TYPE`].
    unsafe fn from_cell(cell: u64) -> Self;
}

macro_rules! scalars {
    ($($rust:ty: $type:ident, |$value:ident| $to:expr, |$cell:ident| $from:expr;)*) => {$(
        impl sealed::Sealed for $rust {}

        impl Scalar for $rust {
            const TYPE: Type = Type::$type;

            #[inline(always)]
            fn to_cell(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline(always)]
            unsafe fn from_cell($cell: u64) -> Self {
                $from
            }
        }
    )*};
}

scalars! {
    bool: I32, |value| value.into(), |cell| cell != 0;
    i32: I32, |value| u64::from(value as u32), |cell| cell as i32;
    i64: I64, |value| value as u64, |cell| cell as i64;
    f32: F32, |value| value.to_bits().into(), |cell| f32::from_bits(cell as u32);
    f64: F64, |value| value.to_bits(), |cell| f64::from_bits(cell);
    Value: Value, |value| value.to_bits(), |cell| {
        // SAFETY: the caller's promise.
        unsafe { Value::from_bits(cell) }
    };
}

/// `i32`, `i64`, `f32` or `f64`.
pub trait Number: Scalar {}
/// `i32` or `i64`.
pub trait Integer: Number {}
/// `f32` or `f64`.
pub trait Float: Number {}

impl Number for i32 {}
impl Number for i64 {}
impl Number for f32 {}
impl Number for f64 {}
impl Integer for i32 {}
impl Integer for i64 {}
impl Float for f32 {}
impl Float for f64 {}

/// The result of a step of a [`Machine`](crate::Machine), of a type known only at run time. It never changes, and
/// means something only to the machine that gave it.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Operand(pub(crate) u64);

impl Operand {
    /// Names its type. Using it as a type that it does not have is a [`Misuse`](crate::Misuse).
    #[inline(always)]
    pub fn typed<T>(self) -> Reg<T> {
        Reg(self, PhantomData)
    }
}

/// An [`Operand`] whose type is known to Rust.
#[derive(Debug)]
#[repr(transparent)]
pub struct Reg<T>(Operand, PhantomData<fn() -> T>);

impl<T> Clone for Reg<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Reg<T> {}

impl<T> Reg<T> {
    /// Forgets the type.
    #[inline(always)]
    pub fn untyped(self) -> Operand {
        self.0
    }

    /// Forgets the type of each.
    #[inline(always)]
    pub fn all_untyped(regs: &[Reg<T>]) -> &[Operand] {
        // SAFETY: a `Reg` is a transparent wrapper of an `Operand`.
        unsafe { std::slice::from_raw_parts(regs.as_ptr().cast(), regs.len()) }
    }
}

impl Reg<bool> {
    /// As 0 or 1.
    #[inline(always)]
    pub fn as_i32(self) -> Reg<i32> {
        self.0.typed()
    }
}

impl<T> From<Reg<T>> for Operand {
    #[inline(always)]
    fn from(reg: Reg<T>) -> Operand {
        reg.0
    }
}
