//! Facts that hold until the language says otherwise.

use perigord_engine as raw;

use crate::{Effects, Trace, Tracer, effects};

/// A flag that starts true and can turn false once. The interpreter tests it; compiled code takes
/// it for granted, and is thrown away when it turns. Clones are the same flag.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumption(pub(crate) raw::Assumption);

// SAFETY: it reports nothing.
#[allow(unsafe_code)]
unsafe impl Trace for Assumption {
    fn trace(&self, _: &mut Tracer) {}
}

impl Assumption {
    /// An assumption that holds. The name appears in traces.
    pub fn new(name: &'static str) -> Assumption {
        Assumption(raw::Assumption::new(name))
    }

    /// Whether it still holds.
    #[inline]
    pub fn holds(&self) -> bool {
        self.0.holds()
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.0.name()
    }

    /// Makes it false for good.
    ///
    /// # Panics
    /// In a builtin without [`Effects::ANY`], after which compiled code would not notice.
    #[track_caller]
    pub fn invalidate(&self) {
        effects::demand("invalidate an assumption", Effects::reenters);
        self.0.invalidate();
    }
}
