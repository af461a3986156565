//! A backtracking matcher over a string's own code units.
//!
//! `regress` knows Unicode's properties and cases, and answers for the classes that need them. It does
//! not run patterns, because it reads no one-byte strings, cannot match at one position only, and
//! cannot be interrupted when a pattern takes exponential time.

mod compile;
mod run;
mod set;
mod tiers;
mod tree;

pub(super) use compile::Matcher;

use std::ops::Range;

const LINE_ENDS: &[(u32, u32)] = &[(0xA, 0xA), (0xD, 0xD), (0x2028, 0x2029)];

/// With `folds`, the two characters that fold to ASCII letters count too.
fn word_units(folds: bool) -> &'static [(u32, u32)] {
    const ALL: &[(u32, u32)] =
        &[(0x61, 0x7A), (0x41, 0x5A), (0x30, 0x39), (0x5F, 0x5F), (0x17F, 0x17F), (0x212A, 0x212A)];
    if folds { ALL } else { &ALL[..4] }
}

/// Where a match and then each of its groups start and end.
#[derive(Default, Clone)]
pub(crate) struct Captures {
    count: usize,
    few: [u32; 20],
    /// All the bounds, if they are more than those.
    many: Vec<u32>,
}

impl Captures {
    /// The bounds of a group that took no part in the match.
    pub const NONE: u32 = u32::MAX;

    /// Word by word, since the bounds have just been stored so: a wider load would wait for them.
    #[inline]
    pub fn set(&mut self, bounds: &[u32]) {
        self.count = bounds.len();
        match self.few.get_mut(..bounds.len()) {
            Some(few) => {
                few.iter_mut().zip(bounds).for_each(|(own, &it)| *own = std::hint::black_box(it))
            }
            None => bounds.clone_into(&mut self.many),
        }
    }

    #[inline]
    pub fn bounds(&self) -> &[u32] {
        self.few.get(..self.count).unwrap_or(&self.many)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.count / 2
    }

    #[inline]
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        let &[start, end] = self.bounds().get(2 * index..2 * index + 2)? else { return None };
        (start != Captures::NONE).then_some(start as usize..end as usize)
    }

    #[inline]
    pub fn whole(&self) -> Range<usize> {
        self.bounds()[0] as usize..self.bounds()[1] as usize
    }
}
