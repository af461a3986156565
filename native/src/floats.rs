//! A thread's floating-point environment: its rounding mode and its exception flags.
#![allow(unsafe_code)]

use std::arch::asm;

/// The x87's control and status words, and the SSE unit's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Environment(pub [u32; 3]);

/// Where glibc's `fenv_t` has those words.
const WORDS: [usize; 3] = [0, 1, 7];
const FLAGS: u32 = 0x3f;

unsafe extern "C" {
    safe fn fegetenv(environment: &mut [u32; 8]) -> i32;
    safe fn fesetenv(environment: &[u32; 8]) -> i32;
}

impl Environment {
    /// The one in which a process starts.
    const DEFAULT: Environment = Environment([0x37f, 0, 0x1f80]);

    /// This thread's.
    #[inline]
    pub fn current() -> Environment {
        let mut words = [0; 3];
        // SAFETY: each instruction only writes its own word.
        unsafe {
            asm!(
                "fnstcw [{0}]", "fnstsw [{0} + 4]", "stmxcsr [{0} + 8]",
                in(reg) words.as_mut_ptr(), options(nostack, preserves_flags),
            );
        }
        Environment(words)
    }

    /// Makes it this thread's.
    pub fn install(self) {
        let mut whole = [0; 8];
        fegetenv(&mut whole);
        // The processor faults on the bits above these.
        WORDS.into_iter().zip(self.0).for_each(|(index, word)| whole[index] = word & 0xffff);
        fesetenv(&whole);
    }

    fn modes(self) -> [u32; 2] {
        [self.0[0], self.0[2] & !FLAGS]
    }

    /// The SSE unit's rounding mode.
    pub fn rounding(self) -> Rounding {
        use Rounding::*;
        [ToNearest, Downward, Upward, TowardZero][self.0[2] as usize >> 13 & 3]
    }
}

/// Which way an inexact result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Rounding {
    ToNearest,
    Downward,
    Upward,
    TowardZero,
}

/// An exception of IEEE 754. An overflow or an underflow is inexact too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Exception {
    Invalid,
    Overflow,
    Underflow,
    Inexact,
}

impl Exception {
    /// Does a division that causes it, and so traps if the thread has asked for that.
    pub fn raise(self) {
        let (dividend, divisor) = match self {
            Exception::Invalid => (0.0, 0.0),
            Exception::Overflow => (f32::MAX, f32::MIN_POSITIVE),
            Exception::Underflow => (f32::MIN_POSITIVE, f32::MAX),
            Exception::Inexact => (1.0, 3.0),
        };
        // SAFETY: it only changes its operand and the flags.
        unsafe {
            asm!(
                "divss {}, {}",
                inout(xmm_reg) dividend => _, in(xmm_reg) divisor, options(nomem, nostack),
            );
        }
    }
}

/// Runs `work` in the default modes, and hides the flags that it raises.
#[inline]
pub fn in_default_environment<R>(work: impl FnOnce() -> R) -> R {
    let before = Environment::current();
    if before.modes() != Environment::DEFAULT.modes() {
        Environment::DEFAULT.install();
    }
    let result = work();
    if Environment::current() != before {
        before.install();
    }
    result
}
