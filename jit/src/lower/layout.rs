//! Chooses the blocks that go out of line, so that the usual way takes no jumps, and where in
//! a cache line the code starts.

use crate::graph::{BlockId, Dominators, End, Graph, Loops, NEVER};

/// A way that is taken less often than this is put out of line, if it is short.
const RARE: f32 = 0.15;
const SHORT: usize = 12;

/// For each block, whether it is to be out of line.
pub(super) fn cold_blocks(graph: &Graph) -> Vec<bool> {
    let dominators = Dominators::new(graph);
    let loops = Loops::new(graph, &dominators);
    let is_header = |block| !dominators.latches(block).is_empty();
    let mut weights: Vec<_> =
        graph.block_ids().map(|it| if is_header(it) { SHORT + 1 } else { 1 }).collect();
    (1..weights.len())
        .rev()
        .for_each(|block| weights[dominators.parent[block] as usize] += weights[block]);
    let mut is_cold = vec![false; graph.blocks.len()];
    for (id, block) in graph.block_ids().zip(&graph.blocks).skip(1) {
        let (above, sources) =
            (dominators.parent[id as usize], &dominators.predecessors[id as usize]);
        let (parent, is_short) = (graph.block(above), weights[id as usize] <= SHORT);
        // The way out of a loop's last test follows the loop, so that the test can jump back.
        let ends_loop = || {
            let goes_back = |&it: &u32| {
                graph.block(it).body.len() < 4
                    && graph.block(it).targets.iter().any(|&to| to <= above)
            };
            loops.is_exit(above, id) && parent.targets.iter().any(goes_back)
        };
        let is_rare = matches!(parent.end, End::Branch)
            && sources.len() == 1
            && block.frequency < parent.frequency * if is_short { RARE } else { 2.0 * NEVER }
            && !ends_loop();
        is_cold[id as usize] = is_rare
            || (matches!(block.end, End::Unreachable | End::Unwind)
                && block.frequency < RARE * parent.frequency)
            || sources.iter().all(|&source| is_cold[source as usize]);
    }
    is_cold
}

/// What a stretch of machine code was made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin {
    /// An index into [`Graph::places`].
    pub place: u32,
    /// `None` if it is out of line.
    pub block: Option<BlockId>,
}

const LINE: u32 = 64;
/// Cranelift's constants need this alignment.
const STEP: u32 = 16;
/// A jump through a table is predicted far worse if a line ends between it and the start of its block.
const SWITCH_WEIGHT: f32 = 8.0;

/// How many bytes to put before the code, so that the fewest runs cross from one line to the next.
/// Cranelift cannot align loops. The stretches are in order, each with its offset.
pub(super) fn padding(graph: &Graph, stretches: &[(u32, Origin)]) -> usize {
    let block_at =
        |offset: u32| stretches[..stretches.partition_point(|it| it.0 <= offset)].last()?.1.block;
    let crossings = |offset: u32| {
        let (before, after) = (block_at(offset - 1)?, block_at(offset)?);
        let is_in_switch = before == after && matches!(graph.block(after).end, End::Switch(_));
        let runs = graph.block(before).frequency.min(graph.block(after).frequency);
        Some(if is_in_switch { SWITCH_WEIGHT * runs } else { runs })
    };
    let end = stretches.last().map_or(0, |it| it.0);
    let cost = |padding: u32| {
        (LINE - padding..end).step_by(LINE as usize).filter_map(crossings).sum::<f32>()
    };
    (0..LINE).step_by(STEP as usize).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0)
        as usize
}
