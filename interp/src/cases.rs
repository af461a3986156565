//! Runs the recorded steps of a case, in a frame that stack traces do not see.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use perigord_ast::Thread;
use perigord_ast::tier::{self, Pair, PreparedCase};
use perigord_ast::tree::Tree;
use perigord_heap::Value;
use perigord_profiler::Profile;

use crate::activation::{HEADER_CELLS, run_unlinked};
use crate::translate::{Code, translate};

const SMALL_FRAME: usize = 24;
/// Little enough for the stack that is kept in reserve.
const LARGEST_FRAME: usize = 4096;

pub(crate) struct Steps {
    code: Code,
    /// The nodes point into these.
    _parts: (Tree, Profile),
}

impl Steps {
    pub fn new(tree: Tree) -> Steps {
        let profile = Profile::new(&tree, u32::MAX);
        let code = translate(&tree, &tree.liveness(), &profile, &[]);
        let cells = HEADER_CELLS + code.cell_count;
        assert!(cells <= LARGEST_FRAME, "the case {} needs too many variables at once", tree.name);
        Steps { code, _parts: (tree, profile) }
    }
}

impl PreparedCase for Steps {
    unsafe fn run(&self, thread: &Thread, operands: &[Value]) -> Pair {
        // SAFETY: each frame is large enough, and the rest is the caller's promise.
        let run = |frame| unsafe { run_unlinked(thread, &self.code, operands, frame) };
        match HEADER_CELLS + self.code.cell_count {
            0..=SMALL_FRAME => run(MaybeUninit::<[u64; SMALL_FRAME]>::uninit().as_mut_ptr().cast()),
            cells => tier::with_cells(cells, run),
        }
    }
}
