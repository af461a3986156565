//! aarch64.

mod assembler;
mod selection;

use std::ops::RangeInclusive;

pub(crate) use self::assembler::*;
pub(crate) use self::selection::*;

/// For general registers and then for those of floats and vectors: how many values may be in them,
/// which leaves one for Cranelift's own use.
pub(crate) const REGISTERS: [usize; 2] = [24, 31];
/// The constants that an instruction can hold.
pub(crate) const IMMEDIATES: RangeInclusive<i64> = -4095..=4095;
