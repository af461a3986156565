//! Gives each hot inner loop its own copies of the integers that it reads from outside.
//!
//! Cranelift's allocator decides about a value's whole life at once, so one that also lives across
//! calls elsewhere ends up on the stack inside the loop. A copy's life is just the loop.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Dominators, Graph, Id, Op};

pub(crate) fn isolate_loops(graph: &mut Graph) {
    let dominators = Dominators::new(graph);
    for header in graph.block_ids().filter(|&block| !dominators.latches(block).is_empty()) {
        let (&[entry, second, ..], frequency) =
            (&dominators.predecessors[header as usize][..], graph.block(header).frequency)
        else {
            continue;
        };
        if second < header || frequency < 3.0 * graph.block(entry).frequency || frequency == 0.0 {
            continue;
        }
        let Some(members) = dominators.loop_of(header) else { continue };
        let blocks = || members.iter().map(|&member| graph.block(member));
        let hot = || blocks().filter(|block| block.frequency > frequency / 8.0);
        if members[1..].iter().any(|&member| !dominators.latches(member).is_empty())
            || hot().flat_map(|block| &block.body).any(|&id| graph.call_of(id).is_some())
        {
            continue;
        }
        let inside: FxHashSet<_> =
            blocks().flat_map(|block| block.params.iter().chain(&block.body)).collect();
        let needed = |id: &Id| {
            graph[*id].args.iter().take(if matches!(graph[*id].op, Op::Guard { .. }) {
                1
            } else {
                usize::MAX
            })
        };
        let read = hot()
            .flat_map(|block| block.body.iter().flat_map(needed))
            .filter(|arg| !inside.contains(arg));
        let is_worthy = |id: &Id| {
            let node = &graph[*id];
            !node.ty.is_float()
                && node.lanes == 0
                && !matches!(node.op, Op::Constant(_) | Op::Thread | Op::Call(_))
        };
        let mut read: Vec<_> = read.copied().filter(is_worthy).collect();
        read.sort_unstable();
        read.dedup();
        let initial: Vec<_> = graph
            .block(entry)
            .args
            .iter()
            .copied()
            .enumerate()
            .filter(|it| is_worthy(&it.1))
            .collect();

        let mut copy = |original: Id| {
            let id = graph.new_node(Op::Copy, graph[original].ty, &[original], 0);
            graph[id].fact = graph[original].fact;
            *graph.block_mut(entry).body.push_mut(id)
        };
        let copies: FxHashMap<_, _> =
            read.into_iter().map(|original| (original, copy(original))).collect();
        let initial: Vec<_> =
            initial.into_iter().map(|(index, original)| (index, copy(original))).collect();
        initial.into_iter().for_each(|(index, copy)| graph.block_mut(entry).args[index] = copy);
        for &member in &members {
            for id in graph.block(member).body.clone() {
                graph[id].args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            }
        }
    }
}
