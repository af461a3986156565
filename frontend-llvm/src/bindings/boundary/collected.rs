//! Native memory that is freed once nothing in the process's memory leads into it.
//!
//! C never says when it is done with a string, and strings have no identity by which a script could.

use std::cell::Cell;
use std::sync::Mutex;

use perigord_engine::{Thread, trace_fields};

use super::blocks;
use super::mentions::{self, Span};
use crate::basics::locked;
use crate::native::address::Address;

/// A search reads all resident memory, so it waits for this fraction of that in new blocks.
const SHARE: usize = 16;
const LEAST_BUDGET: usize = 1 << 20;
/// What a block costs beyond its bytes.
const OVERHEAD: usize = 96;

struct Pool {
    /// With how many searches in a row have missed it. Another thread may move a pointer while
    /// memory is being read, so one miss is not enough.
    blocks: Vec<(Span, usize)>,
    bytes: usize,
    /// How many bytes there were after the last search, and when the next is to be considered.
    survived: usize,
    limit: usize,
}

/// Libraries may keep a pointer beyond its context, so this belongs to the process.
static POOL: Mutex<Pool> =
    Mutex::new(Pool { blocks: Vec::new(), bytes: 0, survived: 0, limit: LEAST_BUDGET });

/// Zeroed memory that lasts while anything leads into it, whether or not a library frees it.
pub(crate) fn allocate(size: usize) -> Address {
    let mut pool = locked(&POOL);
    if pool.bytes > pool.limit {
        pool.tidy();
    }
    let block = Address::allocate(size, 16);
    blocks::watch(block, None);
    pool.blocks.push((Span::new(block, size.max(1)), 0));
    pool.bytes += size + OVERHEAD;
    block
}

/// Short texts share blocks of this size, since a search costs more for a block than for its bytes.
const SHARED: usize = 1024;
pub(crate) const LARGEST_SHARE: usize = SHARED / 8;

/// The free part of a thread's block. The first word also keeps that block.
#[derive(Default)]
struct Rest(Cell<(usize, usize)>);

trace_fields!(Rest, []);

/// As [`allocate`], for memory that no library frees.
pub(crate) fn share(thread: &Thread, size: usize) -> Address {
    if size > LARGEST_SHARE {
        return allocate(size);
    }
    let rest = &thread.state::<Rest>().0;
    let (next, left) =
        Some(rest.get()).filter(|it| it.1 > size).unwrap_or_else(|| (allocate(SHARED).0, SHARED));
    rest.set((next + size, left - size));
    Address(next)
}

impl Pool {
    fn tidy(&mut self) {
        let budget = LEAST_BUDGET.max(mentions::resident_bytes() / SHARE);
        if self.bytes >= self.survived + budget {
            self.blocks.sort_unstable_by_key(|block| block.0.start());
            let spans: Vec<_> = self.blocks.iter().map(|block| block.0).collect();
            // Where memory cannot be searched, every block stays.
            let mut found = mentions::find(&spans).unwrap_or_default().into_iter();
            self.blocks.retain_mut(|(span, misses)| {
                *misses = if found.next() == Some(false) { *misses + 1 } else { 0 };
                let is_unused = *misses == 2;
                if is_unused {
                    // Its pointers would keep other blocks.
                    span.start().zero(span.len());
                    blocks::unwatch(span.start());
                    span.start().free();
                }
                !is_unused
            });
            self.bytes = self.blocks.iter().map(|block| block.0.len() + OVERHEAD).sum();
            self.survived = self.bytes;
        }
        self.limit = self.survived + budget;
    }
}
