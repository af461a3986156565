//! Orders blocks so that the heaviest edges need no jump, after Pettis and Hansen.

use super::listing::{Exit, Listing};

/// An edge that is its block's only one saves a whole instruction. So a loop ends with its test.
const JUMP_BONUS: f32 = 1.2;

pub(super) fn order(listing: &Listing) -> Vec<usize> {
    let (mut reachable, blocks) = (listing.reachable(), &listing.blocks);
    reachable.sort_unstable();
    let mut edges = Vec::new();
    for &from in &reachable {
        let bonus = if matches!(blocks[from].exit, Exit::Jump) { JUMP_BONUS } else { 1.0 };
        // Among equals, Cranelift's order stands.
        for edge in blocks[from].edges.iter().rev() {
            if blocks[from].is_cold == blocks[edge.to].is_cold && edge.to != 0 {
                edges.push((edge.weight * bonus, from, edge.to));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut next = vec![None; blocks.len()];
    let mut is_first = vec![true; blocks.len()];
    // For the first block of a chain its last, and the reverse.
    let mut other_end = Vec::from_iter(0..blocks.len());
    for (_, from, to) in edges {
        if next[from].is_none() && is_first[to] && other_end[from] != to {
            (next[from], is_first[to]) = (Some(to), false);
            let (first, last) = (other_end[from], other_end[to]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let chain = |first: usize| std::iter::successors(Some(first), |&it| next[it]);
    reachable.retain(|&it| is_first[it]);
    reachable.sort_by_cached_key(|&it| (it != 0 && blocks[it].is_cold, chain(it).min()));
    reachable.into_iter().flat_map(chain).collect()
}
