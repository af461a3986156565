//! Where globals and the variables of frames lie.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Part of the snapshot format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// A unit's number, one of its variables, and the offset.
    pub variables: Vec<(usize, u32, usize)>,
    pub sections: Vec<(String, Range<usize>)>,
    /// Whole pages.
    pub read_only: Range<usize>,
    pub size: usize,
    pub align: usize,
    /// For each unit and global, how many places of stubs it takes. They follow the variables.
    pub stubs: Vec<Vec<u32>>,
}

/// Where a function's `byval` arguments and fixed `alloca`s live. Part of the snapshot format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FrameLayout {
    /// In the frame, for those that are in memory.
    pub offsets: Vec<Option<u64>>,
    pub size: u64,
    pub align: u64,
}
