//! A count of the work that guests may still do, which no tier or machine changes.

use super::exception::{Termination, Unwind};
use super::{Thread, ThreadWord};

impl Thread {
    /// Has the functions that are declared from now on burn fuel, of which there is this much.
    #[doc(hidden)]
    pub fn set_fuel(&self, units: u64) {
        self.is_metered.set(true);
        self.word(ThreadWord::FUEL).set(units.min(i64::MAX as u64));
    }

    /// What is left, if its context has a fuel limit.
    #[inline]
    pub fn fuel(&self) -> Option<u64> {
        self.is_metered.get().then(|| self.word(ThreadWord::FUEL).get())
    }

    /// Counts work that a builtin has done. The amount must be the same in every tier.
    pub fn burn(&self, units: u64) -> Result<(), Unwind> {
        let Some(left) = self.fuel() else { return Ok(()) };
        self.word(ThreadWord::FUEL).set(left.saturating_sub(units));
        if units <= left {
            Ok(())
        } else {
            Err(self.terminate(Termination::Limit("out of fuel".into())))
        }
    }
}
