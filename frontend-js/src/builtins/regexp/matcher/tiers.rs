//! Chooses between interpreting a matcher's steps and calling its tree.

use super::Captures;
use super::compile::Matcher;
use super::tree::Compiled;
use crate::prelude::*;

/// Starting a search takes about as long as this many steps.
const WORK_PER_SEARCH: usize = 10;

/// A matcher's use on subjects of one width.
#[derive(Default)]
pub(super) struct Tier {
    work: Cell<usize>,
    compiled: OnceCell<Option<Compiled>>,
}

impl Trace for Matcher {
    fn trace(&self, tracer: &mut Tracer) {
        let compiled = self.tiers.iter().filter_map(|tier| tier.compiled.get()?.as_ref());
        compiled.for_each(|compiled| compiled.function.trace(tracer));
    }
}

impl Matcher {
    /// Looks for the first match from `start` on or, if `sticky`, at `start`. The matcher is in a cell.
    #[inline(always)]
    pub fn find(
        &self,
        cx: Cx,
        subject: Units<'_>,
        start: usize,
        sticky: bool,
        into: &mut Captures,
    ) -> Res<bool> {
        let (is_wide, once) = (matches!(subject, Units::Utf16(_)), sticky || self.anchored);
        let tier = &self.tiers[usize::from(is_wide)];
        if let Some(Some(compiled)) = tier.compiled.get()
            && let Some(found) = compiled.find(cx, self, subject, (start, once), into)?
        {
            return Ok(found);
        }
        self.find_otherwise(cx, subject, (start, once), into)
    }

    #[inline(never)]
    fn find_otherwise(
        &self,
        cx: Cx,
        subject: Units<'_>,
        (start, once): (usize, bool),
        into: &mut Captures,
    ) -> Res<bool> {
        let is_wide = matches!(subject, Units::Utf16(_));
        let tier = &self.tiers[usize::from(is_wide)];
        if tier.compiled.get().is_none() && self.is_hot(cx, tier) {
            let compiled = Compiled::new(cx, self, is_wide);
            write_barrier(self);
            _ = tier.compiled.set(compiled);
            return self.find(cx, subject, start, once, into);
        }
        let mut work = WORK_PER_SEARCH;
        let found = self.interpret(cx, subject, (start, once), (&mut work, into));
        tier.work.update(|before| before.saturating_add(work));
        found
    }

    /// By default, once each step could have run about 2,000 times, which is what making its code costs.
    fn is_hot(&self, cx: Cx, tier: &Tier) -> bool {
        let due = |calls: u32| (calls as usize).pow(2) / 2 * (self.steps.len() + WORK_PER_SEARCH);
        // Only the interpreter counts its steps.
        cx.thread.fuel().is_none()
            && cx
                .thread
                .calls_until_compiled()
                .is_some_and(|calls| tier.work.get() >= due(calls.min(1 << 16)))
    }
}
