//! Takes jumps away: past empty blocks, and by giving a block its own copy of where it jumps to.

use super::listing::{Block, Exit, Listing};

/// The most lines of a block that is copied to save a jump, and of the way to a jump through a table.
const LONGEST_TAIL: usize = 6;
const LONGEST_DISPATCH: usize = 28;
/// The least share of a block's runs for which an edge gets a copy of it.
const TAIL_SHARE: f32 = 0.2;
const DISPATCH_SHARE: f32 = 0.002;

pub(super) fn thread_jumps(listing: &mut Listing) {
    let mut ends = Vec::from_iter(0..listing.blocks.len());
    // Successors come first, but for the header of a loop.
    for block in listing.reachable().into_iter().rev() {
        if let Block { exit: Exit::Jump, lines, edges, .. } = &listing.blocks[block]
            && lines.is_empty()
        {
            ends[block] = ends[edges[0].to];
        }
    }
    let edges = listing.blocks.iter_mut().flat_map(|it| &mut it.edges).map(|it| &mut it.to);
    let listed = listing.tables.iter_mut().flat_map(|it| &mut it.targets);
    edges.chain(listed).for_each(|to| *to = ends[*to]);
}

/// Each case of an interpreter gets a jump through the table of its own, which is predicted apart.
/// The heaviest way into a block keeps the original.
pub(super) fn duplicate_tails(listing: &mut Listing) {
    let order = listing.reachable();
    let mut heaviest = vec![(0.0, 0); listing.blocks.len()];
    for &block in &order {
        for edge in &listing.blocks[block].edges {
            if edge.weight > heaviest[edge.to].0 {
                heaviest[edge.to] = (edge.weight, block);
            }
        }
    }
    let mut copies = Vec::new();
    for &block in order.iter().filter(|&&it| !listing.blocks[it].is_cold) {
        let own = &listing.blocks[block];
        for (index, edge) in own.edges.iter().enumerate() {
            let target = &listing.blocks[edge.to];
            let share = edge.weight / target.frequency;
            let is_tail =
                matches!((own.exit, target.exit), (Exit::Jump, Exit::Branch(_) | Exit::Stop))
                    && target.lines.len() <= LONGEST_TAIL
                    && share >= TAIL_SHARE;
            if heaviest[edge.to].1 == block || target.is_cold || share.is_nan() {
                continue;
            } else if let Some(way) =
                way_to_table(listing, edge.to).filter(|_| share >= DISPATCH_SHARE)
            {
                copies.push((
                    block,
                    index,
                    Vec::from_iter(way.into_iter().map(|it| (it, listing.blocks[it].clone()))),
                ));
            } else if is_tail {
                copies.push((block, index, vec![(edge.to, target.clone())]));
            }
        }
    }
    for (mut block, index, way) in copies {
        let (weight, mut index) = (listing.blocks[block].edges[index].weight, Some(index));
        for (original, mut copy) in way {
            let (share, onward) = ((weight / copy.frequency).min(1.0), usual_edge(&copy));
            let kept = &mut listing.blocks[original];
            kept.frequency = (kept.frequency - weight).max(0.0);
            for (kept, edge) in kept.edges.iter_mut().zip(&mut copy.edges) {
                edge.weight *= share;
                kept.weight = (kept.weight - edge.weight).max(0.0);
            }
            copy.frequency = weight;
            let edge = index.expect("a way goes on by the usual edge");
            listing.blocks[block].edges[edge].to = listing.blocks.len();
            (block, index) = (listing.blocks.len(), onward);
            listing.blocks.push(copy);
        }
    }
}

fn usual_edge(block: &Block) -> Option<usize> {
    block.edges.iter().position(|it| it.weight >= 0.9 * block.frequency)
}

/// The blocks by which one nearly always and soon comes to a jump through a table.
fn way_to_table(listing: &Listing, start: usize) -> Option<Vec<usize>> {
    let (mut way, mut lines) = (Vec::new(), 0);
    let mut next = start;
    loop {
        let block = &listing.blocks[*way.push_mut(next)];
        lines += block.lines.len() + 1;
        (lines <= LONGEST_DISPATCH).then_some(())?;
        match block.exit {
            Exit::Table(_) => return Some(way),
            _ => next = block.edges[usual_edge(block)?].to,
        }
    }
}
