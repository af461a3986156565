//! What running bitcode needs of the processor itself. Each has a folder that defines the same names.
//!
//! The intrinsics and assembly that a processor's bitcode holds are `lower`'s business.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use std::cmp::Ordering;

#[cfg(target_arch = "aarch64")]
pub(crate) use self::aarch64::*;
#[cfg(target_arch = "x86_64")]
pub(crate) use self::x86_64::*;

/// Takes the bits of two floats, and gives `None` if either is a NaN.
type Comparison = fn(u128, u128) -> Option<Ordering>;

/// Takes and gives the bits of numbers. A conversion takes its operand second.
pub(crate) type X87Operation = fn(u128, u128) -> u128;

/// The operations on `x86_fp80`, where the processor has them.
pub(crate) struct X87 {
    pub add: X87Operation,
    pub subtract: X87Operation,
    pub multiply: X87Operation,
    pub divide: X87Operation,
    pub from_float: X87Operation,
    pub from_double: X87Operation,
    pub from_integer: X87Operation,
    pub to_float: X87Operation,
    pub to_double: X87Operation,
    pub to_integer: X87Operation,
}
