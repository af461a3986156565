//! The floating-point environment.

use std::arch::asm;

/// FPCR and FPSR.
pub(crate) type FloatWords = [u64; 2];

pub(crate) const DEFAULT_FLOAT_WORDS: FloatWords = [0, 0];

/// Each rounding mode's number in the other encoding, whichever that is.
const OTHER_ROUNDING: [u32; 4] = [0, 2, 1, 3];

#[inline]
pub(crate) fn float_words() -> FloatWords {
    let (control, status);
    // SAFETY: it only reads registers.
    unsafe {
        asm!(
            "mrs {}, fpcr", "mrs {}, fpsr",
            out(reg) control, out(reg) status, options(nomem, nostack, preserves_flags),
        );
    }
    [control, status]
}

pub(crate) fn set_float_words([control, status]: FloatWords) {
    // SAFETY: it only changes how floats are rounded and flagged.
    unsafe {
        asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack))
    };
}

/// All but the flags.
#[inline]
pub(crate) fn float_modes(words: FloatWords) -> u64 {
    words[0]
}

/// The flags come in the same order, but the saved form has one more after the first.
pub(crate) fn to_saved_floats(words: FloatWords) -> [u32; 3] {
    let [control, status] = words.map(|it| it as u32);
    let (rounding, flushes) = (OTHER_ROUNDING[control as usize >> 22 & 3], control >> 24 & 1);
    let flags = status & 1 | (status & 0x1e) << 1;
    [0x37f | rounding << 10, 0, 0x1f80 | flushes << 15 | rounding << 13 | flags]
}

pub(crate) fn from_saved_floats([_, x87_status, word]: [u32; 3]) -> FloatWords {
    let (rounding, flags) = (OTHER_ROUNDING[word as usize >> 13 & 3], x87_status | word);
    [(word >> 15 & 1) << 24 | rounding << 22, flags & 1 | flags >> 1 & 0x1e].map(u64::from)
}

/// Only for the flags that it raises.
pub(crate) fn divide(dividend: f32, divisor: f32) {
    // SAFETY: it only changes its operand and the flags.
    unsafe {
        asm!("fdiv {0:s}, {0:s}, {1:s}", inout(vreg) dividend => _, in(vreg) divisor, options(nomem, nostack));
    }
}
