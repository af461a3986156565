//! Removes what nothing needs. This comes last: it leaves deopts naming boxings and lanes that no
//! block computes any more, since the runtime does those itself when it takes the deopt.

use perigord_ast::{Binary, Type, Vector};
use rustc_hash::FxHashMap;

use super::clean::keep_params;
use crate::graph::{End, Graph, Id, Op};

/// What a deopt needs for one of its values, if the runtime can box that, take a lane of it or add to it.
pub(super) fn raw(graph: &Graph, id: Id) -> Option<Id> {
    match graph[id].op {
        Op::Unary(_) if graph[id].ty == Type::Value => Some(graph[id].args[0]),
        Op::Vector(Vector::Extract(..)) => Some(graph[id].args[0]),
        _ => addend(graph, id).map(|_| graph[id].args[0]),
    }
}

/// What a node adds to another, if a deopt can do that. An interpreter has many pointers into its frames.
pub(super) fn addend(graph: &Graph, id: Id) -> Option<i32> {
    let sum = graph
        .with_constant(id, Binary::Add)
        .filter(|_| graph.is_specialised && graph[id].ty == Type::I64);
    sum?.1.try_into().ok()
}

pub(crate) fn remove_dead(graph: &mut Graph) {
    let predecessors = graph.predecessors();
    // Nodes that are needed only if another is: a phi's inputs, and the stores into a new object.
    let mut dependents = FxHashMap::<Id, Vec<Id>>::default();
    let mut pending = Vec::new();
    let nodes = || graph.blocks.iter().flat_map(|block| &block.body);
    // A function that neither calls nor allocates cannot overflow the stack or fill the heap.
    let is_leaf = !nodes().any(|&id| {
        matches!(graph[id].op, Op::Allocate { .. })
            || graph.call_of(id).is_some_and(|it| it.effects.reenters())
    });
    for (index, block) in graph.blocks.iter().enumerate() {
        for &id in &block.body {
            match graph[id].op {
                Op::Store(_) if matches!(graph[graph[id].args[0]].op, Op::Allocate { .. }) => {
                    dependents.entry(graph[id].args[0]).or_default().push(id);
                }
                Op::Store(_) | Op::Guard { .. } => pending.push(id),
                Op::Safepoint { .. } if index > 0 || !is_leaf => pending.push(id),
                Op::Load(access) if access.volatile => pending.push(id),
                op if op.is_barrier() => pending.push(id),
                _ => pending.extend(
                    graph
                        .call_of(id)
                        .filter(|it| it.effects.writes_anything() || it.effects.throws())
                        .map(|_| id),
                ),
            }
        }
        match block.end {
            End::Jump => {
                let params = &graph.block(block.targets[0]).params;
                params
                    .iter()
                    .zip(&block.args)
                    .for_each(|(&phi, &arg)| dependents.entry(phi).or_default().push(arg));
            }
            _ => pending.extend(&block.args),
        }
    }
    let mut is_live = vec![false; graph.nodes.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_live[id as usize], true) {
            let (operands, state) = graph.operands_and_state(id);
            let needed = |&value: &Id| {
                raw(graph, value).filter(|_| graph.sources.is_empty()).unwrap_or(value)
            };
            pending.extend(operands.iter().copied().chain(state.iter().map(needed)));
            pending.extend(dependents.remove(&id).into_iter().flatten());
        }
    }
    for (block, sources) in graph.block_ids().zip(&predecessors) {
        graph.block_mut(block).body.retain(|&id| is_live[id as usize]);
        let keep: Vec<_> =
            graph.block(block).params.iter().map(|&phi| is_live[phi as usize]).collect();
        if keep.contains(&false) {
            keep_params(graph, block, sources, &keep);
        }
    }
}
