//! A backtracking matcher over a string's own code units.
//!
//! `regress` validates every pattern and knows Unicode's properties and cases. It does not run
//! patterns, because it reads no one-byte strings, cannot match at one position only, and cannot be
//! interrupted when a pattern takes exponential time.

mod compile;
mod parse;
mod run;
mod set;

pub(super) use compile::Matcher;
pub(super) use parse::is_nested_too_deeply;

use std::ops::Range;

/// The flags, in their canonical order.
pub(crate) const FLAGS: &str = "dgimsuvy";

/// Where a match and then each of its groups start and end.
#[derive(Default, Clone)]
pub(crate) struct Captures(pub smallvec::SmallVec<[u32; 24]>);

impl Captures {
    /// The bounds of a group that took no part in the match.
    pub const NONE: u32 = u32::MAX;

    pub fn len(&self) -> usize {
        self.0.len() / 2
    }

    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        let &[start, end] = self.0.get(2 * index..2 * index + 2)? else { return None };
        (start != Captures::NONE).then_some(start as usize..end as usize)
    }

    #[inline]
    pub fn whole(&self) -> Range<usize> {
        self.0[0] as usize..self.0[1] as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Mode(pub u8);

impl Mode {
    pub fn parse(text: &str) -> Result<Mode, String> {
        let add =
            |bits: u8, flag: char| Some(bits | 1 << FLAGS.find(flag)?).filter(|&new| new != bits);
        let mode =
            text.chars().try_fold(0, add).map(Mode).filter(|it| !(it.has('u') && it.has('v')));
        mode.ok_or_else(|| format!("Invalid flags supplied to RegExp constructor '{text}'"))
    }

    #[inline(always)]
    pub fn has(self, flag: char) -> bool {
        FLAGS
            .bytes()
            .position(|known| known == flag as u8)
            .is_some_and(|bit| self.0 >> bit & 1 == 1)
    }

    #[inline]
    pub fn is_unicode(self) -> bool {
        self.has('u') || self.has('v')
    }

    pub fn for_regress(self) -> regress::Flags {
        regress::Flags { unicode: self.is_unicode(), ..self.text().as_str().into() }
    }

    pub fn text(self) -> String {
        FLAGS.chars().filter(|&flag| self.has(flag)).collect()
    }
}
