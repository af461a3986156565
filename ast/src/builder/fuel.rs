//! Under a fuel limit, each call and each loop iteration burns one unit.
//!
//! The steps for that are ordinary ones, so every tier counts alike.

use super::Builder;
use crate::tree::BlockId;
use crate::{Effects, Machine, ThreadWord};

impl Builder {
    /// Has the function burn fuel, if its context has a limit. [`set_source`](Self::set_source) does this,
    /// so call it only for a body with no source whose calls no inline cache decides.
    pub fn meter(&mut self) {
        if self.is_metered && !std::mem::replace(&mut self.burns_fuel, true) {
            self.burn();
        }
    }

    /// Every loop has a jump to a block that has ended, or to the one that is ending.
    pub(super) fn meter_jump(&mut self, targets: &[BlockId]) {
        let goes_back = |&to: &BlockId| {
            let last =
                std::iter::successors(Some(to), |&it| self.drafts[it as usize].continued).last();
            self.drafts[to as usize].ended || last == Some(self.current)
        };
        if self.burns_fuel && !self.has_ended() && targets.iter().any(goes_back) {
            self.burn();
        }
    }

    pub(super) fn burn(&mut self) {
        let (left, watch) = (self.thread_word(ThreadWord::FUEL), self.watch.take());
        let is_empty = self.eq(left, 0_i64);
        self.if_then(is_empty, |b| {
            _ = b.builtin::<_, ()>("run out of fuel", Effects::ANY, (), |thread, ()| {
                thread.burn(u64::MAX)
            });
            b.unwind();
        });
        let left = self.sub(left, 1_i64);
        self.set_thread_word(ThreadWord::FUEL, left);
        self.watch = watch;
    }
}
