//! Bounds the memory of one compilation. What would need more stays interpreted, though its loops
//! can still be compiled on their own.

use perigord_ast::tier::MAX_CELLS;
use perigord_engine::host::{Failure, Request};
use perigord_interp::Program;
use perigord_native::memory::Mapping;
use rustc_hash::FxHashSet;

use crate::graph::{Graph, Op};

/// The most nodes that building may make.
const MOST_NODES: usize = 120_000;
/// The most values that deopts and edges may list, in all, while a graph is built.
const MOST_LISTED: usize = 1_000_000;
/// The most nodes that Cranelift is given.
const MOST_STEPS: usize = 100_000;
/// A value that a deopt stores costs as much as this many nodes, since it must be kept until then.
const STEPS_PER_STORED: usize = 3;

const BYTES_PER_NODE: usize = 1200;
/// Enough for a small function with all that is inlined into it.
const LEAST_BYTES: usize = 16 << 20;

pub(crate) fn too_large() -> Failure {
    Failure::Declined("it is too large".into())
}

/// Whether each block's variables fit the cells through which a deopt hands them over.
pub(crate) fn can_deoptimise_to(program: &Program) -> bool {
    program.liveness.most() <= MAX_CELLS
}

/// A failed allocation ends the process, so work starts only if the system would give its memory.
fn check_room(nodes: usize) -> Result<(), Failure> {
    let room = Mapping::reserve(LEAST_BYTES + nodes * BYTES_PER_NODE);
    room.map(drop).map_err(|_| Failure::Declined("memory is short".into()))
}

pub(crate) fn check_building(program: &Program) -> Result<(), Failure> {
    let statements: usize = program.tree.blocks.iter().map(|it| 1 + it.statements.len()).sum();
    if can_deoptimise_to(program) {
        check_room(MOST_NODES.min(4 * statements))
    } else {
        Err(too_large())
    }
}

/// As much of a bound as the guest's heap limit allows.
fn within_limit(request: &Request, most: usize) -> usize {
    most * (request.memory / BYTES_PER_NODE).min(MOST_STEPS) / MOST_STEPS
}

pub(crate) fn can_grow(request: &Request, graph: &Graph, listed: usize) -> bool {
    graph.nodes.len() <= within_limit(request, MOST_NODES)
        && listed <= within_limit(request, MOST_LISTED)
}

pub(crate) fn check_lowering(request: &Request, graph: &Graph) -> Result<(), Failure> {
    let (mut steps, mut states) = (0, FxHashSet::default());
    for block in &graph.blocks {
        steps += 1 + block.args.len() + block.body.len();
        for guard in block.body.iter().map(|&id| &graph[id]) {
            let Op::Guard { .. } = guard.op else { continue };
            let (condition, values) = (guard.args[0], &guard.args[1..]);
            // Guards with one state share its stores, except for polls.
            if matches!(graph[condition].op, Op::Safepoint { .. }) || states.insert(values) {
                let stored =
                    values.iter().map(|&it| 1 + usize::from(graph[it].is_vector)).sum::<usize>();
                if stored > MAX_CELLS {
                    return Err(too_large());
                }
                steps += STEPS_PER_STORED * stored;
            }
        }
    }
    if steps <= within_limit(request, MOST_STEPS) { check_room(steps) } else { Err(too_large()) }
}
