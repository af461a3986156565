//! A node for several copies between cells, which come in runs wherever branches join.
//! See `node` for when it is sound to run.
#![allow(unsafe_code)]

use crate::node::{Node, Run, go, with_constant};

/// The most copies in one node: a field each.
pub(crate) const PER_NODE: usize = 3;

pub(crate) fn field(from: u32, to: u32) -> u64 {
    u64::from(to) << 32 | u64::from(from)
}

/// Does the copies in its first `count` fields, in order. If it `jumps`, it then goes forward to `c`.
pub(crate) fn copies(count: usize, jumps: bool) -> Run {
    unsafe fn run<const COUNT: usize, const JUMPS: usize>(
        node: *const Node,
        cells: *mut u64,
    ) -> *const Node {
        // SAFETY: see the module.
        unsafe {
            let Node { a, b, c, .. } = *node;
            for &copy in &[a, b, c][..COUNT] {
                *cells.add((copy >> 32) as usize) = *cells.add(copy as u32 as usize);
            }
            go(if JUMPS == 1 { c as _ } else { node.add(1) }, cells)
        }
    }
    with_constant!(count, COUNT in [1 2 3] => with_constant!(jumps, JUMPS in [0 1] => run::<COUNT, JUMPS>))
}
