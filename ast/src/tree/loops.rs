//! A tree's loops. A loop's blocks come after its header, and others may stand between them.

use std::collections::BinaryHeap;

use super::{Block, BlockId, Tree};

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
        body(&self.blocks, header)
    }

    /// The headers of the loops that a block is in, other than its own, from the inside out.
    pub fn loops_around(&self, inner: BlockId) -> Vec<BlockId> {
        around(&self.blocks, inner)
    }
}

fn body(blocks: &[Block], header: BlockId) -> Vec<bool> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (id, block) in (header..).zip(&blocks[header as usize..]) {
        block.successors().for_each(|it| predecessors[it as usize].push(id));
    }
    let (mut is_inside, mut pending) = (vec![false; blocks.len()], vec![header]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_inside[block as usize], true) {
            pending.append(&mut predecessors[block as usize]);
        }
    }
    is_inside
}

fn around(blocks: &[Block], inner: BlockId) -> Vec<BlockId> {
    let (mut is_seen, mut headers) = (vec![false; blocks.len()], Vec::new());
    // An earlier block is only taken when all that the later ones lead to has been.
    let mut pending = BinaryHeap::from([inner]);
    is_seen[inner as usize] = true;
    while let Some(block) = pending.pop() {
        headers.extend(Some(block).filter(|it| it < headers.last().unwrap_or(&inner)));
        let successors = blocks[block as usize].successors();
        pending
            .extend(successors.filter(|&it| !std::mem::replace(&mut is_seen[it as usize], true)));
    }
    headers
}

#[cfg(test)]
mod tests {
    use super::{Block, BlockId, around, body};
    use crate::Position;
    use crate::tree::Terminator;

    #[test]
    fn a_loop_whose_last_block_comes_late_does_not_enclose_its_neighbours() {
        // Loop 1 ends in block 7. After it comes loop 2, with loops 3 and 4 inside.
        let edges: [&[BlockId]; 8] = [&[1], &[2, 7], &[3], &[3, 4], &[4, 5], &[2, 6], &[], &[1]];
        let blocks = edges.map(|targets| Block {
            statements: Vec::new(),
            terminator: Terminator::Branch,
            inputs: Default::default(),
            targets: targets.into(),
            position: Position(0),
            handler: None,
            pause: None,
        });
        let members = |header| {
            Vec::from_iter((0..).zip(body(&blocks, header)).filter(|it| it.1).map(|it| it.0))
        };
        assert_eq!([1, 2, 3].map(members), [vec![1, 7], vec![2, 3, 4, 5], vec![3]]);
        assert_eq!([2, 3, 4].map(|it| around(&blocks, it)), [vec![], vec![2], vec![2]]);
    }
}
