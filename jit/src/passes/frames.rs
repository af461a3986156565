//! Finds the inlined frames of an interpreter's own stack whose addresses go nowhere, and gives their accesses
//! a region of their own. No other pointer or call can reach such a frame while it lives, and `simplify` and
//! `defer_stores` forget a frame when it is popped.
//!
//! This comes before `simplify`, while each frame still has its own load of the stack's top.

use perigord_ast::{Binary, Region};
use rustc_hash::FxHashSet;

use crate::graph::{Graph, Id, Op};

pub(crate) fn mark_private_frames(graph: &mut Graph) {
    let Some(top) = graph.stack else { return };
    let frame_of = |graph: &Graph, id: Id| {
        Some(graph.split_offset(id).0).filter(|&it| graph[it].op == Op::Load(top))
    };
    let mut exposed = FxHashSet::default();
    for block in &graph.blocks {
        let leaving = |&id: &Id| match (graph[id].op, &graph[id].args[..]) {
            (Op::Store(access), _) if access == top => &[][..],
            (Op::Load(access) | Op::Store(access), [_, rest @ ..]) if !access.volatile => rest,
            (Op::Binary(op), _) if op.is_test() => &[],
            (Op::Binary(Binary::Add), _) if frame_of(graph, id).is_some() => &[],
            _ => graph.operands_and_state(id).0,
        };
        let leaving = block.body.iter().flat_map(leaving).chain(&block.args);
        exposed.extend(leaving.filter_map(|&it| frame_of(graph, it)));
    }
    for id in Vec::from_iter(graph.blocks.iter().flat_map(|block| block.body.iter().copied())) {
        let frame = graph[id].args.first().and_then(|&base| frame_of(graph, base));
        if let Op::Load(access) | Op::Store(access) = &mut graph[id].op
            && frame.is_some_and(|it| !exposed.contains(&it))
        {
            access.region = Region::PRIVATE;
        }
    }
}
