//! The dominator tree and the loops of a graph whose blocks are in reverse postorder.

use smallvec::SmallVec;

use super::{BlockId, Graph};

pub(crate) struct Dominators {
    pub predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// The entry is its own parent.
    pub parent: Vec<BlockId>,
    /// Every block comes after its dominators, and after the sources of its forward edges.
    pub preorder: Vec<BlockId>,
    /// Each block's subtree, as positions in the preorder.
    spans: Vec<std::ops::Range<u32>>,
}

impl Dominators {
    /// Uses the iteration of Cooper, Harvey and Kennedy.
    pub fn new(graph: &Graph) -> Dominators {
        const UNKNOWN: BlockId = BlockId::MAX;
        let (count, predecessors) = (graph.blocks.len(), graph.predecessors());
        let mut parent = vec![UNKNOWN; count];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for block in 1..count {
                let known = predecessors[block]
                    .iter()
                    .copied()
                    .filter(|&it| parent[it as usize] != UNKNOWN);
                let common = known.rev().reduce(|mut a, mut b| {
                    while a != b {
                        let later = if a > b { &mut a } else { &mut b };
                        *later = parent[*later as usize];
                    }
                    a
                });
                let common = common.expect("every block is reached by a forward edge");
                changed |= std::mem::replace(&mut parent[block], common) != common;
            }
        }
        let mut sizes = vec![1; count];
        (1..count).rev().for_each(|block| sizes[parent[block] as usize] += sizes[block]);
        let (mut spans, mut next_child, mut preorder) =
            (vec![0..sizes[0]; count], vec![1; count], vec![0; count]);
        for block in 1..count {
            let start = next_child[parent[block] as usize];
            next_child[parent[block] as usize] += sizes[block];
            (spans[block], next_child[block]) = (start..start + sizes[block], start + 1);
            preorder[start as usize] = block as BlockId;
        }
        Dominators { predecessors, parent, preorder, spans }
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.spans[a as usize].contains(&self.spans[b as usize].start)
    }

    /// The sources of the edges that come back to a block.
    pub fn latches(&self, block: BlockId) -> &[BlockId] {
        let all = &self.predecessors[block as usize];
        &all[all.partition_point(|&source| source < block)..]
    }

    /// Whether a block is entered from behind by an edge that closes no proper loop.
    pub fn is_irreducible(&self, block: BlockId) -> bool {
        self.latches(block).iter().any(|&latch| !self.dominates(block, latch))
    }

    /// The blocks of the loop with this header, in order, unless it is irreducible.
    pub fn loop_of(&self, header: BlockId) -> Option<Vec<BlockId>> {
        if self.is_irreducible(header) {
            return None;
        }
        let mut members = std::collections::BTreeSet::from([header]);
        let mut pending = self.latches(header).to_vec();
        while let Some(block) = pending.pop() {
            if members.insert(block) {
                pending.extend(&self.predecessors[block as usize]);
            }
        }
        Some(members.into_iter().collect())
    }
}
