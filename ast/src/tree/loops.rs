//! A tree's loops. A loop's blocks come after its header, and others may stand between them.

use std::collections::BinaryHeap;

use super::{BlockId, Tree};

impl Tree {
    /// For each block, whether an edge to it closes a loop.
    pub fn loop_headers(&self) -> Vec<bool> {
        let mut headers = vec![false; self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            for successor in block.successors().filter(|&successor| successor as usize <= id) {
                headers[successor as usize] = true;
            }
        }
        headers
    }

    /// For each block, whether it leads to a loop's header without going round an outer loop.
    pub fn loop_body(&self, header: BlockId) -> Vec<bool> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (id, block) in (header..).zip(&self.blocks[header as usize..]) {
            block.successors().for_each(|it| predecessors[it as usize].push(id));
        }
        let (mut is_inside, mut pending) = (vec![false; self.blocks.len()], vec![header]);
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_inside[block as usize], true) {
                pending.append(&mut predecessors[block as usize]);
            }
        }
        is_inside
    }

    /// The headers of the loops that a block is in, other than its own, from the inside out.
    pub fn loops_around(&self, inner: BlockId) -> Vec<BlockId> {
        let (mut is_seen, mut headers) = (vec![false; self.blocks.len()], Vec::new());
        // An earlier block is only taken when all that the later ones lead to has been.
        let mut pending = BinaryHeap::from([inner]);
        is_seen[inner as usize] = true;
        while let Some(block) = pending.pop() {
            headers.extend(Some(block).filter(|it| it < headers.last().unwrap_or(&inner)));
            let successors = self.blocks[block as usize].successors();
            pending.extend(
                successors.filter(|&it| !std::mem::replace(&mut is_seen[it as usize], true)),
            );
        }
        headers
    }
}

#[cfg(test)]
mod tests {
    use crate::Builder;
    use crate::tree::{Block, BlockId};

    #[test]
    fn a_loop_whose_last_block_comes_late_does_not_enclose_its_neighbours() {
        let mut builder = Builder::new("loops", &[], &[], false);
        builder.ret(&[]);
        let mut tree = builder.finish().unwrap();
        // Loop 1 ends in block 7. After it comes loop 2, with loops 3 and 4 inside.
        let edges: [&[BlockId]; 8] = [&[1], &[2, 7], &[3], &[3, 4], &[4, 5], &[2, 6], &[], &[1]];
        let model = tree.blocks[0].clone();
        tree.blocks = edges.map(|it| Block { targets: it.into(), ..model.clone() }).into();
        let body = |header| {
            Vec::from_iter((0..).zip(tree.loop_body(header)).filter(|it| it.1).map(|it| it.0))
        };
        assert_eq!([1, 2, 3].map(body), [vec![1, 7], vec![2, 3, 4, 5], vec![3]]);
        assert_eq!([2, 3, 4].map(|it| tree.loops_around(it)), [vec![], vec![2], vec![2]]);
    }
}
