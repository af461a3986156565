//! x86-64.

mod assembler;
mod carriers;
mod finishing;
mod selection;

use std::ops::RangeInclusive;

pub(crate) use self::assembler::*;
pub(crate) use self::carriers::{halves, has_wide_vectors, mark_block, moved};
pub(crate) use self::finishing::finish;
pub(crate) use self::selection::*;

/// For general registers and then for those of floats and vectors: how many values may be in them,
/// which leaves one for Cranelift's own use.
pub(crate) const REGISTERS: [usize; 2] = [12, 15];
/// The constants that an instruction can hold.
pub(crate) const IMMEDIATES: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;
