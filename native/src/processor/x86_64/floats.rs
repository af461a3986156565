//! The floating-point environment.

use std::arch::asm;

/// The x87's control and status words, and the SSE unit's.
pub(crate) type FloatWords = [u32; 3];

pub(crate) const DEFAULT_FLOAT_WORDS: FloatWords = [0x37f, 0, 0x1f80];

unsafe extern "C" {
    safe fn fegetenv(environment: &mut [u32; 8]) -> i32;
    safe fn fesetenv(environment: &[u32; 8]) -> i32;
}

#[inline]
pub(crate) fn float_words() -> FloatWords {
    let mut words = [0; 3];
    // SAFETY: each instruction only writes its own word.
    unsafe {
        asm!(
            "fnstcw [{0}]", "fnstsw [{0} + 4]", "stmxcsr [{0} + 8]",
            in(reg) words.as_mut_ptr(), options(nostack, preserves_flags),
        );
    }
    words
}

pub(crate) fn set_float_words(words: FloatWords) {
    /// Where glibc's `fenv_t` has them.
    const PLACES: [usize; 3] = [0, 1, 7];
    let mut whole = [0; 8];
    fegetenv(&mut whole);
    // The processor faults on the bits above these.
    PLACES.into_iter().zip(words).for_each(|(index, word)| whole[index] = word & 0xffff);
    fesetenv(&whole);
}

/// All but the flags.
#[inline]
pub(crate) fn float_modes(words: FloatWords) -> [u32; 2] {
    [words[0], words[2] & !0x3f]
}

pub(crate) fn to_saved_floats(words: FloatWords) -> [u32; 3] {
    words
}

pub(crate) fn from_saved_floats(words: [u32; 3]) -> FloatWords {
    words
}

/// Only for the flags that it raises.
pub(crate) fn divide(dividend: f32, divisor: f32) {
    // SAFETY: it only changes its operand and the flags.
    unsafe {
        asm!("divss {}, {}", inout(xmm_reg) dividend => _, in(xmm_reg) divisor, options(nomem, nostack));
    }
}
