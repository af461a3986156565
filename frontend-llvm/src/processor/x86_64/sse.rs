//! Comparisons on the SSE unit itself, so that its modes and flags apply.
#![allow(unsafe_code)]

use std::arch::asm;

use crate::processor::Comparison;

macro_rules! comparison {
    ($instruction:literal) => {
        |a, b| {
            let (unordered, less, equal): (u8, u8, u8);
            // SAFETY: the instructions only change their operands and the flags.
            unsafe {
                asm!(
                    concat!($instruction, " {}, {}"), "setp {}", "setb {}", "sete {}",
                    in(xmm_reg) a as u64, in(xmm_reg) b as u64,
                    out(reg_byte) unordered, out(reg_byte) less, out(reg_byte) equal,
                    options(nomem, nostack),
                );
            }
            (unordered == 0).then(|| (1 - equal).cmp(&(2 * less)))
        }
    };
}

/// One that `signals` finds a quiet NaN invalid too.
pub(crate) fn comparison(is_double: bool, signals: bool) -> Comparison {
    match (is_double, signals) {
        (false, false) => comparison!("ucomiss"),
        (false, true) => comparison!("comiss"),
        (true, false) => comparison!("ucomisd"),
        (true, true) => comparison!("comisd"),
    }
}
