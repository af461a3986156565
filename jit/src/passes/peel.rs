//! Copies a hot inner loop's first iteration to before the loop. The copy dominates the loop, so
//! `simplify` then removes every guard and load that does not change. Unlike hoisting, this moves
//! nothing, so no guard fails that would not have failed anyway.

use perigord_ast::Effects;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clean;
use crate::graph::{BlockId, Dominators, End, Graph, Id, Op};

const LARGEST: usize = 500;
const MOST_LOOPS: usize = 8;
/// The iterations for each entry that make a loop worth it.
const LEAST_ITERATIONS: f32 = 3.0;

/// Returns whether anything changed.
pub(crate) fn peel(graph: &mut Graph) -> bool {
    // A loop is known by its poll, which stays with it when blocks are renumbered.
    let mut peeled = FxHashSet::default();
    let poll = |graph: &Graph, header: BlockId| {
        graph
            .block(header)
            .body
            .iter()
            .copied()
            .find(|&it| matches!(graph[it].op, Op::Safepoint { .. }))
    };
    while peeled.len() < MOST_LOOPS {
        let dominators = Dominators::new(graph);
        let headers = graph.block_ids().filter(|&block| !dominators.latches(block).is_empty());
        let mut headers: Vec<_> =
            headers.filter(|&it| poll(graph, it).is_some_and(|it| !peeled.contains(&it))).collect();
        headers.sort_by(|&a, &b| graph.block(b).frequency.total_cmp(&graph.block(a).frequency));
        let mut loops = headers
            .into_iter()
            .take(4 * MOST_LOOPS)
            .filter_map(|header| dominators.loop_of(header));
        let Some(members) = loops.find(|members| is_worthwhile(graph, &dominators, members)) else {
            break;
        };
        peeled.extend(poll(graph, members[0]));
        peel_loop(graph, &dominators, &members);
        clean(graph);
    }
    !peeled.is_empty()
}

fn is_worthwhile(graph: &Graph, dominators: &Dominators, members: &[BlockId]) -> bool {
    let header = graph.block(members[0]);
    let entries =
        dominators.predecessors[members[0] as usize].iter().filter(|&&source| source < members[0]);
    let nodes = || members.iter().flat_map(|&member| &graph.block(member).body).copied();
    if graph.is_specialised {
        // The first iteration tests the types of the guest's registers.
        let is_busy = |&it: &BlockId| {
            !dominators.latches(it).is_empty() && graph.block(it).frequency > 2.0 * header.frequency
        };
        let forgets = |id| graph.call_of(id).is_some_and(|it| it.effects.writes_anything());
        return header.frequency >= 2.0 * entries.map(|&it| graph.block(it).frequency).sum::<f32>()
            && !members[1..].iter().any(is_busy)
            && nodes().filter(|&it| !matches!(graph[it].op, Op::FrameState(_))).count()
                <= 2 * LARGEST
            && !nodes().any(forgets);
    }
    if members[1..].iter().any(|&member| !dominators.latches(member).is_empty())
        || header.frequency
            < LEAST_ITERATIONS * entries.map(|&source| graph.block(source).frequency).sum::<f32>()
        || header.frequency == 0.0
        || nodes().count() > LARGEST
    {
        return false;
    }
    let effects = nodes().fold(Effects::PURE, |effects, id| match graph[id].op {
        Op::Call(call) => effects.union(graph.calls[call as usize].effects),
        op if op.is_barrier() => Effects::ANY,
        // Stores to fields are told apart by their offsets, but native memory is all one.
        Op::Store(access)
            if graph[graph[id].args[0]].ty.is_integer()
                && graph.constant_of(graph[id].args[0]).is_none() =>
        {
            effects.writing(access.region)
        }
        _ => effects,
    });
    let mut varying: FxHashSet<_> =
        members.iter().flat_map(|&member| &graph.block(member).params).copied().collect();
    let hot = members
        .iter()
        .map(|&member| graph.block(member))
        .map(|block| (block, block.frequency >= header.frequency / 2.0));
    hot.flat_map(|(block, is_hot)| block.body.iter().map(move |&id| (id, is_hot))).any(
        |(id, is_hot)| {
            let node = &graph[id];
            let fixed = |args: &[Id]| !args.iter().any(|arg| varying.contains(arg));
            let (is_invariant, is_saved) = match node.op {
                Op::Guard { .. } => (fixed(&node.args[..1]), true),
                Op::Load(access) => {
                    (fixed(&node.args) && !access.volatile && !effects.writes(access.region), true)
                }
                // `schedule` hoists these.
                op => (op.is_pure() && fixed(&node.args), false),
            };
            varying.extend((!is_invariant).then_some(id));
            is_invariant && is_saved && is_hot
        },
    )
}

fn peel_loop(graph: &mut Graph, dominators: &Dominators, members: &[BlockId]) {
    let (header, existing) = (members[0], graph.block_ids());
    let entries: Vec<_> = dominators.predecessors[header as usize]
        .iter()
        .copied()
        .filter(|&it| it < header)
        .collect();
    let scale = entries.iter().map(|&it| graph.block(it).frequency).sum::<f32>()
        / graph.block(header).frequency;
    let blocks: FxHashMap<_, _> =
        members.iter().map(|&member| (member, graph.new_block(0.0))).collect();
    let mut copies = FxHashMap::default();
    for &member in members {
        let mut block = graph.block(member).clone();
        block.body.retain(|&id| graph[id].op != Op::Safepoint { propagates: true });
        for id in block.params.iter_mut().chain(&mut block.body) {
            let copy = graph.duplicate(*id);
            graph[copy].args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            graph[copy]
                .avoids
                .iter_mut()
                .for_each(|(start, _)| *start = *copies.get(start).unwrap_or(start));
            copies.insert(std::mem::replace(id, copy), copy);
        }
        block.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
        block
            .targets
            .iter_mut()
            .filter(|to| **to != header)
            .for_each(|to| *to = *blocks.get(to).unwrap_or(to));
        block.frequency *= scale;
        *graph.block_mut(blocks[&member]) = block;
    }
    entries.iter().for_each(|&entry| graph.block_mut(entry).targets[0] = blocks[&header]);

    let mut repair = Repair {
        dominators,
        blocks: &blocks,
        copies: &copies,
        ways_out: FxHashMap::default(),
        phis: FxHashMap::default(),
    };
    for &member in members {
        for exit in
            graph.block(member).targets.clone().into_iter().filter(|to| !blocks.contains_key(to))
        {
            repair.ways_out.entry(exit).or_insert_with(|| {
                [member, blocks[&member]].map(|from| split_edge(graph, from, exit))
            });
        }
    }
    for block in
        existing.filter(|block| !blocks.contains_key(block) && dominators.dominates(header, *block))
    {
        for id in graph.block(block).body.clone() {
            for index in 0..graph[id].args.len() {
                graph[id].args[index] = repair.value_in(graph, block, graph[id].args[index]);
            }
        }
        for index in 0..graph.block(block).args.len() {
            graph.block_mut(block).args[index] =
                repair.value_in(graph, block, graph.block(block).args[index]);
        }
    }
}

fn split_edge(graph: &mut Graph, from: BlockId, to: BlockId) -> BlockId {
    let between = graph.new_block(graph.block(to).frequency.min(graph.block(from).frequency));
    graph.end(between, End::Jump, &[], &[to]);
    graph.block_mut(from).targets.iter_mut().filter(|it| **it == to).for_each(|it| *it = between);
    between
}

/// Gives the code after a loop either a node of the loop or its copy, whichever ran last.
struct Repair<'a> {
    dominators: &'a Dominators,
    blocks: &'a FxHashMap<BlockId, BlockId>,
    copies: &'a FxHashMap<Id, Id>,
    /// For each block just outside the loop, its predecessors from the loop and from the copy.
    ways_out: FxHashMap<BlockId, [BlockId; 2]>,
    phis: FxHashMap<(BlockId, Id), Id>,
}

impl Repair<'_> {
    fn value_in(&mut self, graph: &mut Graph, mut block: BlockId, value: Id) -> Id {
        let Some(&copy) = self.copies.get(&value) else { return value };
        // Only a block whose dominator is in the loop can be reached by different ways out.
        while !self.blocks.contains_key(&self.dominators.parent[block as usize]) {
            block = self.dominators.parent[block as usize];
        }
        if let Some(&phi) = self.phis.get(&(block, value)) {
            return phi;
        }
        let (phi, index) = (graph.new_phi(block, value), graph.block(block).params.len() - 1);
        self.phis.insert((block, value), phi);
        if let Some(ways) = self.ways_out.get(&block) {
            ways.iter()
                .zip([value, copy])
                .for_each(|(&way, it)| graph.block_mut(way).args.push(it));
            return phi;
        }
        let sources = &self.dominators.predecessors[block as usize];
        sources.iter().for_each(|&source| graph.block_mut(source).args.push(phi));
        for &source in sources {
            graph.block_mut(source).args[index] = self.value_in(graph, source, value);
        }
        phi
    }
}
