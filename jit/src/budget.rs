//! Bounds the memory of one compilation. What would need more stays interpreted, though its loops
//! can still be compiled on their own.

use perigord_ast::tier::MAX_CELLS;
use perigord_engine::host::Failure;
use perigord_interp::Program;
use rustc_hash::FxHashSet;

use crate::graph::{Graph, Op};

/// The most nodes that building may make.
const MOST_NODES: usize = 120_000;
/// The most values that exits and edges may list, in all, while a graph is built.
const MOST_LISTED: usize = 1_000_000;
/// The most nodes that Cranelift is given. It takes about a kilobyte for each.
const MOST_STEPS: usize = 100_000;
/// A value that an exit stores costs as much as this many nodes, since it must be kept until then.
const STEPS_PER_STORED: usize = 3;

pub(crate) fn too_large() -> Failure {
    Failure::Declined("it is too large".into())
}

/// Whether each block's variables fit the cells through which an exit hands them over.
pub(crate) fn can_exit_to(program: &Program) -> bool {
    program.liveness.most() <= MAX_CELLS
}

pub(crate) fn can_grow(graph: &Graph, listed: usize) -> bool {
    graph.nodes.len() <= MOST_NODES && listed <= MOST_LISTED
}

pub(crate) fn can_lower(graph: &Graph) -> bool {
    let (mut steps, mut states) = (0, FxHashSet::default());
    for block in &graph.blocks {
        steps += 1 + block.args.len() + block.body.len();
        for guard in block.body.iter().map(|&id| &graph[id]) {
            let Op::Guard { .. } = guard.op else { continue };
            let (condition, values) = (guard.args[0], &guard.args[1..]);
            // Guards with one state share its stores, except for polls.
            if matches!(graph[condition].op, Op::Poll { .. }) || states.insert(values) {
                let stored = values.iter().filter(|&&it| graph.constant_of(it).is_none()).count();
                if stored > MAX_CELLS {
                    return false;
                }
                steps += STEPS_PER_STORED * stored;
            }
        }
    }
    steps <= MOST_STEPS
}
