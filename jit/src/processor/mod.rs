//! All that the compiler does differently for each processor. Each has a folder that defines the same names.
//!
//! `assembler` encodes the baseline tier's instructions. `selection` gives Cranelift what it cannot
//! select well by itself, or at all. `finish` takes Cranelift's output to the code that runs.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod assembler;
mod draft;
mod lanes;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub(crate) use self::aarch64::*;
pub(crate) use self::assembler::{Arithmetic, Assembler, Label, Operand, Register, at};
pub(crate) use self::draft::{Draft, Finished, ORIGIN_BITS, Origin, Role};
pub(crate) use self::lanes::{cast, constant_vector, vector_type};
#[cfg(target_arch = "x86_64")]
pub(crate) use self::x86_64::*;
