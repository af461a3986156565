//! Removes what nothing needs. This comes last: it leaves deopts naming boxings that no block
//! computes any more, since the runtime does those itself when it takes the deopt.

use perigord_ast::{Type, Unary};
use rustc_hash::FxHashMap;

use super::clean::keep_params;
use crate::graph::{End, Graph, Id, Op};

/// The boxing that made a value, and what it boxed.
pub(crate) fn boxed(graph: &Graph, id: Id) -> Option<(Unary, Id)> {
    match graph[id].op {
        Op::Unary(op) if graph[id].ty == Type::Value => Some((op, graph[id].args[0])),
        _ => None,
    }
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
            let is_guard = matches!(graph[id].op, Op::Guard { .. });
            let needed =
                |&arg: &Id| boxed(graph, arg).filter(|_| is_guard).map_or(arg, |(_, raw)| raw);
            pending.extend(
                graph[id]
                    .args
                    .iter()
                    .map(needed)
                    .chain(dependents.remove(&id).into_iter().flatten()),
            );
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
