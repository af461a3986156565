//! A thread's floating-point environment: its rounding mode and its exception flags.

use crate::processor;

/// The processor's words of control and status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Environment(processor::FloatWords);

impl Environment {
    /// The one in which a process starts.
    const DEFAULT: Environment = Environment(processor::DEFAULT_FLOAT_WORDS);

    /// This thread's.
    #[inline]
    pub fn current() -> Environment {
        Environment(processor::float_words())
    }

    /// Makes it this thread's.
    pub fn install(self) {
        processor::set_float_words(self.0);
    }

    /// As a snapshot holds it on any processor: as the x87's control and status words, and the SSE unit's.
    pub fn to_saved(self) -> [u32; 3] {
        processor::to_saved_floats(self.0)
    }

    /// The reverse of [`to_saved`](Self::to_saved).
    pub fn from_saved(words: [u32; 3]) -> Environment {
        Environment(processor::from_saved_floats(words))
    }

    fn modes(self) -> impl PartialEq {
        processor::float_modes(self.0)
    }

    /// That of `float` and `double`.
    pub fn rounding(self) -> Rounding {
        use Rounding::*;
        [ToNearest, Downward, Upward, TowardZero][self.to_saved()[2] as usize >> 13 & 3]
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
        processor::divide(dividend, divisor);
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
