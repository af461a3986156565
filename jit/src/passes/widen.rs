//! Does two vectors' work in one register of 256 bits, in loops of one block.
//!
//! A vectorised loop is usually interleaved, and a front end splits wider vectors, so such a loop does the same
//! to neighbouring vectors. Starting from neighbouring stores, from phis and from what joins two vectors, this pairs the nodes that do,
//! after Larsen and Amarasinghe. Each lane gets the result that it had.

mod pairing;
mod rewriting;

use perigord_ast::Lane;
use rustc_hash::FxHashMap;

use crate::graph::{BlockId, Dominators, Graph, Id, Loops, Op};

/// How the wide node for a low half and a high one is made. Its operands are indices of other pairs.
#[derive(Clone)]
enum Making {
    /// By joining the two, in the loop or else before it.
    Join,
    Phi(usize),
    /// As the low one is, of these vectors.
    Alike(smallvec::SmallVec<[usize; 3]>),
    /// The halves are the two ends of one vector's lanes, at twice the width.
    Extend(Lane, bool),
    /// The halves are these lanes of 32 bits of one pair.
    Permute(usize, [u32; 8]),
    /// The low one is a scalar: the signs of this pair's bytes.
    Signs(usize),
}

#[derive(Clone)]
struct Pair {
    halves: [Id; 2],
    making: Making,
}

/// A loop, and the pairs that are to be made in it.
struct Plan {
    preheader: BlockId,
    header: BlockId,
    /// The header itself, or a block that only goes back to it.
    latch: BlockId,
    /// For each node of the header: 0 if it is a phi, and else one more than its index.
    positions: FxHashMap<Id, usize>,
    pairs: Vec<Pair>,
}

impl Plan {
    /// Where a pair is made, unless that is before the loop.
    fn position(&self, halves: [Id; 2]) -> Option<usize> {
        halves.iter().filter_map(|it| self.positions.get(it).copied()).max()
    }
}

/// Returns whether anything changed. Dead code then needs removing.
pub(crate) fn widen(graph: &mut Graph, dominators: &Dominators, loops: &Loops) -> bool {
    let mut changed = false;
    for within in &loops.all {
        if let Some(plan) = pairing::plan(graph, dominators, within) {
            rewriting::rewrite(graph, &plan);
            changed = true;
        }
    }
    changed
}

/// A slot holds only half of one, so the function must then be compiled without them.
pub(crate) fn spills_wide_vectors(graph: &Graph) -> bool {
    let mut nodes = graph.blocks.iter().flat_map(|block| &block.body).map(|&id| &graph[id]);
    nodes.any(|it| it.is_wide && matches!(it.op, Op::Reload(_)))
}
