//! Drops unreachable blocks and needless phis, joins straight lines, and orders the blocks.

use crate::graph::{BlockId, End, Graph};

pub(crate) fn clean(graph: &mut Graph) {
    sort_blocks(graph);
    remove_trivial_phis(graph);
    if join_blocks(graph) {
        sort_blocks(graph);
    }
    graph.drop_replaced();
}

fn sort_blocks(graph: &mut Graph) {
    let (mut order, mut seen) = (Vec::new(), vec![false; graph.blocks.len()]);
    let mut path = vec![(0, graph.blocks[0].targets.iter())];
    seen[0] = true;
    while let Some((block, targets)) = path.last_mut() {
        match targets.next_back() {
            Some(&next) if std::mem::replace(&mut seen[next as usize], true) => {}
            Some(&next) => path.push((next as usize, graph.block(next).targets.iter())),
            None => order.push((*block, path.pop()).0),
        }
    }
    let mut new_ids = vec![0; graph.blocks.len()];
    let mut old: Vec<_> = graph.blocks.drain(..).map(Some).collect();
    for (new_id, old_id) in (0..).zip(order.into_iter().rev()) {
        new_ids[old_id] = new_id as BlockId;
        graph.blocks.extend(old[old_id].take());
    }
    let targets = graph.blocks.iter_mut().flat_map(|block| &mut block.targets);
    targets.for_each(|target| *target = new_ids[*target as usize]);
}

/// A phi whose inputs are itself and one other node is that node.
fn remove_trivial_phis(graph: &mut Graph) {
    let predecessors = graph.predecessors();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, sources) in graph.block_ids().zip(&predecessors) {
            let params = std::mem::take(&mut graph.block_mut(block).params);
            let needed = params.iter().enumerate().map(|(index, &phi)| {
                let inputs =
                    sources.iter().map(|&source| graph.resolve(graph.block(source).args[index]));
                let mut others = inputs.filter(|&input| input != phi);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                only.inspect(|&only| graph.replace(phi, only)).is_none()
            });
            let needed: Vec<_> = needed.collect();
            graph.block_mut(block).params = params;
            if needed.contains(&false) {
                keep_params(graph, block, sources, &needed);
                changed = true;
            }
        }
    }
}

/// Keeps the flagged parameters of a block, and the arguments for them.
pub(super) fn keep_params(graph: &mut Graph, block: BlockId, sources: &[BlockId], keep: &[bool]) {
    let mut flags = keep.iter();
    graph.block_mut(block).params.retain(|_| flags.next() == Some(&true));
    for &source in sources {
        let mut flags = keep.iter();
        graph.block_mut(source).args.retain(|_| flags.next() == Some(&true));
    }
}

fn join_blocks(graph: &mut Graph) -> bool {
    let (predecessors, mut joined) = (graph.predecessors(), false);
    for id in 0..graph.blocks.len() {
        while let (End::Jump, &[next]) = (&graph.blocks[id].end, &graph.blocks[id].targets[..])
            && predecessors[next as usize].len() == 1
            && let Ok([block, following]) = graph.blocks.get_disjoint_mut([id, next as usize])
        {
            block.body.append(&mut following.body);
            block.end = std::mem::replace(&mut following.end, End::Unreachable);
            block.args = std::mem::take(&mut following.args);
            block.targets = std::mem::take(&mut following.targets);
            joined = true;
        }
    }
    joined
}
