//! Offers registers to the constants of inner loops that fit in no instruction.

use perigord_ast::tier::evaluate::signed;
use rustc_hash::FxHashMap;

use crate::graph::{BlockId, Dominators, Graph, Loops, Op};
use crate::passes::schedule::MANY_CALLS;
use crate::processor::IMMEDIATES;

pub(super) fn materialise_constants(graph: &mut Graph, dominators: &Dominators, loops: &Loops) {
    for (index, within) in loops.all.iter().enumerate() {
        let (header, mut made) = (within.header(), FxHashMap::default());
        let (above, frequency) =
            (dominators.parent[header as usize], graph.block(header).frequency);
        if within.calls(graph) > MANY_CALLS || graph.block(above).frequency > frequency / 2.0 {
            continue;
        }
        let is_busy = |&&it: &&BlockId| {
            loops.innermost(it) == Some(index) && graph.block(it).frequency > frequency / 4.0
        };
        let nodes = within
            .members
            .iter()
            .filter(is_busy)
            .flat_map(|&it| graph.block(it).body.iter().copied());
        for id in Vec::from_iter(nodes) {
            if !matches!(graph[id].op, Op::Load(_) | Op::Store(_) | Op::Binary(_) | Op::Select) {
                continue;
            }
            for at in 0..graph[id].args.len() {
                let (arg, ty) = (graph[id].args[at], graph[graph[id].args[at]].ty);
                if graph
                    .constant_of(arg)
                    .is_some_and(|bits| ty.is_float() || !IMMEDIATES.contains(&signed(ty, bits)))
                {
                    graph[id].args[at] = *made.entry(arg).or_insert_with(|| {
                        let node = graph.new_like(arg, Op::Materialise, &[arg]);
                        graph[node].fact = graph[arg].fact;
                        *graph.block_mut(above).body.push_mut(node)
                    });
                }
            }
        }
    }
}
