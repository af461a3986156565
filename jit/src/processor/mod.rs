//! All that the compiler does differently for each processor. Each has a folder that defines the same names.
//!
//! `assembler` encodes the baseline tier's instructions. `selection` gives Cranelift what it cannot
//! select well by itself, or at all.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod assembler;
mod lanes;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub(crate) use self::aarch64::*;
pub(crate) use self::assembler::{Arithmetic, Assembler, Label, Operand, Register, at};
pub(crate) use self::lanes::{cast, constant_vector, vector_type};
#[cfg(target_arch = "x86_64")]
pub(crate) use self::x86_64::*;

/// Source locations from this one on are the processor's own marks.
pub(crate) const MARK: u32 = 1 << 30;
