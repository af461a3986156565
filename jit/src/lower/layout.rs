//! Chooses the blocks that go out of line, so that the usual way takes no jumps.

use crate::graph::{Dominators, End, Graph, Loops, NEVER};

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
