//! The NaN-boxed dynamic value.

use crate::layout::{DOUBLE_OFFSET, INT_TAG, NOT_CELL_MASK};
use crate::{Class, Gc, HeapType};
use std::fmt;

/// An integer, a double, a constant or a pointer to a cell, in 64 bits. `==` compares the bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(u64);

impl Value {
    /// The null value.
    pub const NULL: Value = Value(0x2);
    /// The boolean false.
    pub const FALSE: Value = Value(0x6);
    /// The boolean true.
    pub const TRUE: Value = Value(0x7);
    /// The result of something that has no result.
    pub const UNDEFINED: Value = Value(0xA);
    /// A hole or an uninitialised variable. Guests never see it.
    pub const EMPTY: Value = Value(0x12);

    /// The encoding.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The value with this encoding.
    ///
    /// # Safety
    /// If `bits` encodes a cell, that cell must be live.
    #[inline]
    pub const unsafe fn from_bits(bits: u64) -> Value {
        Value(bits)
    }

    /// Boxes an integer.
    #[inline]
    pub const fn int(n: i32) -> Value {
        Value(INT_TAG | n as u32 as u64)
    }

    /// Boxes a double as a double, even if it is whole.
    #[inline]
    pub const fn double(x: f64) -> Value {
        // Some NaN payloads would wrap around into the pointer range.
        let bits = if x.is_nan() { 0x7FF8 << 48 } else { x.to_bits() };
        Value(bits + DOUBLE_OFFSET)
    }

    /// Boxes a number, as an integer if that loses nothing.
    #[inline]
    pub const fn number(x: f64) -> Value {
        let n = x as i32;
        if (n as f64).to_bits() == x.to_bits() { Value::int(n) } else { Value::double(x) }
    }

    /// Boxes a boolean.
    #[inline]
    pub const fn bool(b: bool) -> Value {
        Value(Value::FALSE.0 | b as u64)
    }

    /// The integer, if it is boxed as one.
    #[inline]
    pub const fn as_int(self) -> Option<i32> {
        if self.0 >= INT_TAG { Some(self.0 as i32) } else { None }
    }

    /// The double, if it is boxed as one.
    #[inline]
    pub const fn as_double(self) -> Option<f64> {
        if self.is_number() && self.0 < INT_TAG {
            Some(f64::from_bits(self.0 - DOUBLE_OFFSET))
        } else {
            None
        }
    }

    /// The number, however it is boxed.
    #[inline]
    pub const fn as_number(self) -> Option<f64> {
        match self.as_int() {
            Some(n) => Some(n as f64),
            None => self.as_double(),
        }
    }

    /// The boolean, if it is one.
    #[inline]
    pub const fn as_bool(self) -> Option<bool> {
        if self.0 & !1 == Value::FALSE.0 { Some(self.0 & 1 == 1) } else { None }
    }

    /// Whether this is an integer or a double.
    #[inline]
    pub const fn is_number(self) -> bool {
        self.0 & INT_TAG != 0
    }

    /// Whether this points to a cell.
    #[inline]
    pub const fn is_cell(self) -> bool {
        self.0 & NOT_CELL_MASK == 0
    }

    /// Whether this is [`Value::UNDEFINED`].
    #[inline]
    pub const fn is_undefined(self) -> bool {
        self.0 == Value::UNDEFINED.0
    }

    /// Whether this is [`Value::NULL`].
    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == Value::NULL.0
    }

    /// Whether this is null or undefined.
    #[inline]
    pub const fn is_nullish(self) -> bool {
        self.0 & !8 == Value::NULL.0
    }

    /// Whether this is [`Value::EMPTY`].
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == Value::EMPTY.0
    }

    /// The class of the cell, if this is one.
    #[inline]
    pub fn class(self) -> Option<&'static Class> {
        // SAFETY: by the rooting rule, a value that encodes a cell points to a live one.
        self.is_cell().then(|| unsafe { Class::of_cell(self.0 as usize) })
    }

    /// Whether this is a cell of type `T`.
    #[inline]
    pub fn is<T: HeapType>(self) -> bool {
        self.class() == Some(T::class())
    }

    /// The cell, if it has type `T`.
    #[inline]
    pub fn cast<T: HeapType>(self) -> Option<Gc<T>> {
        // SAFETY: a class belongs to one type.
        self.is::<T>().then(|| unsafe { Gc::from_address(self.0 as usize) })
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::UNDEFINED
    }
}

impl<T> From<Gc<T>> for Value {
    #[inline]
    fn from(cell: Gc<T>) -> Value {
        Value(cell.address() as u64)
    }
}

macro_rules! conversions {
    ($($from:ty: |$x:ident| $value:expr;)*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from($x: $from) -> Value {
                $value
            }
        }
    )*};
}

conversions! {
    bool: |b| Value::bool(b);
    i32: |n| Value::int(n);
    f64: |x| Value::number(x);
    u32: |n| Value::from(u64::from(n));
    usize: |n| Value::from(n as u64);
    u64: |n| i32::try_from(n).map_or_else(|_| Value::double(n as f64), Value::int);
    i64: |n| i32::try_from(n).map_or_else(|_| Value::double(n as f64), Value::int);
}

/// Never follows a pointer, so any thread may print a value.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::NULL => f.write_str("null"),
            Value::UNDEFINED => f.write_str("undefined"),
            Value::EMPTY => f.write_str("empty"),
            Value::TRUE => f.write_str("true"),
            Value::FALSE => f.write_str("false"),
            _ => match (self.as_int(), self.as_double()) {
                (Some(n), _) => write!(f, "{n}"),
                (_, Some(x)) => write!(f, "{x:?}"),
                _ => write!(f, "cell@{:#x}", self.0),
            },
        }
    }
}
