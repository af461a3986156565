//! Moves pure nodes to where they run least often: up out of loops, and down into rare branches.

use perigord_ast::Binary;
use smallvec::SmallVec;

use crate::graph::{BlockId, Dominators, Graph, Id, Loops, Op};

/// A node moves only to run at most this share as often, since its result or operands then live longer.
const WORTHWHILE: f32 = 0.5;
const MOST_COPIES: usize = 6;
/// In a loop that makes this many calls in an iteration, few values stay in registers.
pub(super) const MANY_CALLS: f32 = 0.3;

pub(crate) fn schedule(graph: &mut Graph, dominators: &Dominators, loops: &Loops) {
    hoist(graph, dominators, loops);
    sink(graph);
    let reads = graph.reads();
    for block in graph.block_ids() {
        delay_loads(graph, block, &reads);
        delay_steps(graph, block);
    }
}

fn is_movable(op: Op) -> bool {
    op.is_pure() && !matches!(op, Op::Divide(_) | Op::Thread | Op::Symbol(_))
}

fn hoist(graph: &mut Graph, dominators: &Dominators, loops: &Loops) {
    let calls: Vec<_> = loops.all.iter().map(|it| it.calls(graph)).collect();
    let mut homes = graph.homes();
    for block in graph.block_ids().filter(|&block| loops.innermost(block).is_some()) {
        let mut body = std::mem::take(&mut graph.block_mut(block).body);
        body.retain(|&id| {
            let node = &graph[id];
            if !is_movable(node.op) {
                return true;
            }
            // All of them dominate this block, so the last is dominated by the others.
            let earliest = node.args.iter().map(|&arg| homes[arg as usize]).max().unwrap_or(0);
            // Such a step is no dearer than reloading its result.
            let is_cheap = graph.with_constant(id, Binary::Add).is_some()
                || node.args.iter().all(|&arg| graph.constant_of(arg).is_some());
            let leaves = |&it: &usize| {
                !(loops.all[it].contains(earliest) || is_cheap && calls[it] > MANY_CALLS)
            };
            let above = loops
                .around(block)
                .take_while(leaves)
                .map(|it| dominators.parent[loops.all[it].header() as usize]);
            let frequency = |block: BlockId| graph.block(block).frequency;
            let best = above.fold(block, |best, it| {
                if frequency(it) < WORTHWHILE * frequency(best) { it } else { best }
            });
            if best != block {
                homes[id as usize] = best;
                graph.block_mut(best).body.push(id);
            }
            best == block
        });
        graph.block_mut(block).body = body;
    }
}

/// A node, or the end of its block.
type Reader = (BlockId, Option<Id>);

fn sink(graph: &mut Graph) {
    let mut readers = vec![SmallVec::<[Reader; 2]>::new(); graph.nodes.len()];
    let mut arrived = vec![Vec::new(); graph.blocks.len()];
    let note = |readers: &mut [SmallVec<_>], graph: &Graph, args: &[Id], reader: Reader| {
        for &arg in args.iter().filter(|&&arg| is_movable(graph[arg].op)) {
            readers.get_mut(arg as usize).into_iter().for_each(|it| it.push(reader));
        }
    };
    for block in graph.block_ids().rev() {
        note(&mut readers, graph, &graph.block(block).args, (block, None));
        let mut body = std::mem::take(&mut graph.block_mut(block).body);
        body.reverse();
        body.retain(|&id| {
            let own = std::mem::take(&mut readers[id as usize]);
            let mut places: SmallVec<[_; 4]> = own.iter().map(|reader| reader.0).collect();
            places.sort_unstable();
            places.dedup();
            let runs: f32 = places.iter().map(|&it| graph.block(it).frequency).sum();
            if !(1..=MOST_COPIES).contains(&places.len())
                || runs > WORTHWHILE * graph.block(block).frequency
            {
                note(&mut readers, graph, &graph[id].args, (block, Some(id)));
                return true;
            }
            for place in places {
                let copy = graph.duplicate(id);
                for &(_, reader) in own.iter().filter(|reader| reader.0 == place) {
                    let args = match reader {
                        Some(node) => &mut graph[node].args,
                        None => &mut graph.block_mut(place).args,
                    };
                    args.iter_mut().filter(|arg| **arg == id).for_each(|arg| *arg = copy);
                }
                note(&mut readers, graph, &graph[copy].args, (place, Some(copy)));
                arrived[place as usize].push(copy);
            }
            false
        });
        body.reverse();
        graph.block_mut(block).body = body;
    }
    for (block, arrived) in graph.blocks.iter_mut().zip(arrived) {
        block.body.splice(..0, arrived.into_iter().rev());
    }
}

/// Loads a float or a vector only when its one reader needs it, which may then read it from memory.
fn delay_loads(graph: &mut Graph, block: BlockId, reads: &[u32]) {
    const MOST_WAITING: usize = 64;
    let (mut body, mut waiting) = (Vec::new(), Vec::new());
    for &id in &graph.block(block).body {
        let node = &graph[id];
        let is_load = matches!(node.op, Op::Load(access) if !access.volatile);
        if is_load
            && reads[id as usize] == 1
            && (node.is_vector || node.ty.is_float())
            && waiting.len() < MOST_WAITING
        {
            waiting.push(id);
            continue;
        }
        if is_load || node.op.is_pure() {
            body.extend(
                node.args.iter().filter_map(|arg| {
                    Some(waiting.remove(waiting.iter().position(|it| it == arg)?))
                }),
            );
        } else {
            body.append(&mut waiting);
        }
        body.push(id);
    }
    body.extend(waiting);
    graph.block_mut(block).body = body;
}

/// Steps a variable only when the result is needed, so that the two can share a register.
fn delay_steps(graph: &mut Graph, block: BlockId) {
    const MOST_WAITING: usize = 8;
    let (mut body, mut waiting) = (Vec::new(), SmallVec::<[Id; MOST_WAITING]>::new());
    for &id in &graph.block(block).body {
        let step = graph.with_constant(id, Binary::Add);
        if step.is_some_and(|(from, _)| graph[from].op == Op::Phi) && waiting.len() < MOST_WAITING {
            waiting.push(id);
            continue;
        }
        waiting.retain(|step| !graph[id].args.contains(step) || (body.push(*step), false).1);
        body.push(id);
    }
    body.extend(waiting);
    graph.block_mut(block).body = body;
}
