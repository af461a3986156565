//! Which variables may still be read. Blocks share the parts of their sets that agree, so a large
//! function with many variables takes about as much time and memory as its text.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::sets::{EMPTY, Set, Sets};
use super::{Block, BlockId, Input, Terminator, Variable};

/// The variables that are live at the start of each block.
pub struct Liveness {
    /// Those that some block reads before it assigns them, in ascending order. Sets hold indices
    /// into this.
    crossing: Vec<Variable>,
    sets: Sets,
    live_in: Vec<Set>,
}

const NONE: u32 = u32::MAX;

/// What one block does to variables.
#[derive(Default)]
struct Mentions {
    /// Read before any assignment in the block.
    read: SmallVec<[u32; 4]>,
    /// Assigned before anything in the block can throw.
    assigned_early: SmallVec<[u32; 4]>,
    assigned_late: SmallVec<[u32; 4]>,
}

/// Gives the crossing variables, and each block's mentions of their indices in ascending order.
fn mentions(blocks: &[Block], variable_count: usize) -> (Vec<Variable>, Vec<Mentions>) {
    let (mut read_in, mut assigned_in) = (vec![NONE; variable_count], vec![NONE; variable_count]);
    let mut all = Vec::with_capacity(blocks.len());
    for (id, block) in (0..).zip(blocks) {
        let (mut own, mut threw) = (Mentions::default(), false);
        let steps = block.statements.iter().map(|statement| {
            (&statement.inputs[..], statement.outputs.clone(), statement.action.may_throw())
        });
        for (inputs, outputs, may_throw) in steps.chain([(&block.inputs[..], 0..0, false)]) {
            for variable in inputs.iter().copied().filter_map(Input::variable) {
                let index = variable as usize;
                if assigned_in[index] != id && std::mem::replace(&mut read_in[index], id) != id {
                    own.read.push(variable);
                }
            }
            threw |= may_throw;
            let list = if threw { &mut own.assigned_late } else { &mut own.assigned_early };
            list.extend(
                outputs.filter(|&it| std::mem::replace(&mut assigned_in[it as usize], id) != id),
            );
        }
        all.push(own);
    }
    let crossing = Vec::from_iter((0..).zip(&read_in).filter(|it| *it.1 != NONE).map(|it| it.0));
    let mut indices = read_in;
    (0..)
        .zip(&crossing)
        .for_each(|(index, &variable): (_, &u32)| indices[variable as usize] = index);
    for own in &mut all {
        for list in [&mut own.read, &mut own.assigned_early, &mut own.assigned_late] {
            list.iter_mut().for_each(|variable| *variable = indices[*variable as usize]);
            list.retain(|index| *index != NONE);
            list.sort_unstable();
        }
    }
    (crossing, all)
}

/// All blocks, even of a tree that is not tidy yet, each after its successors except around loops.
fn postorder(blocks: &[Block]) -> Vec<BlockId> {
    let (mut order, mut seen) = (Vec::with_capacity(blocks.len()), vec![false; blocks.len()]);
    let mut path = Vec::new();
    for root in 0..blocks.len() as BlockId {
        let mut next = Some(root);
        loop {
            match next {
                Some(block) if std::mem::replace(&mut seen[block as usize], true) => {}
                Some(block) => path.push((block, blocks[block as usize].successors())),
                None => order.extend(path.pop().map(|it| it.0)),
            }
            let Some((_, successors)) = path.last_mut() else { break };
            next = successors.next_back();
        }
    }
    order
}

impl Liveness {
    pub(crate) fn new(blocks: &[Block], variable_count: usize) -> Liveness {
        let ((crossing, mentions), mut order) =
            (mentions(blocks, variable_count), postorder(blocks));
        order.reverse();
        // By their places in that order, of which the last is taken first.
        let mut predecessors = vec![SmallVec::<[u32; 4]>::new(); blocks.len()];
        for (place, &id) in (0..).zip(&order) {
            blocks[id as usize].successors().for_each(|it| predecessors[it as usize].push(place));
        }
        let (mut sets, mut live_in) = (Sets::new(crossing.len()), vec![EMPTY; blocks.len()]);
        let mut pending = BinaryHeap::from_iter(0..blocks.len() as u32);
        let mut is_pending = vec![true; blocks.len()];
        while let Some(place) = pending.pop() {
            is_pending[place as usize] = false;
            let id = order[place as usize] as usize;
            let (block, own) = (&blocks[id], &mentions[id]);
            let targets = block.targets.iter().map(|&target| live_in[target as usize]);
            let mut live = targets.fold(EMPTY, |all, set| sets.union(all, set));
            live = sets.changed(live, &own.assigned_late, false);
            live = sets.union(live, block.handler.map_or(EMPTY, |it| live_in[it as usize]));
            live = sets.changed(live, &own.assigned_early, false);
            live = sets.changed(live, &own.read, true);
            if std::mem::replace(&mut live_in[id], live) != live {
                let is_new =
                    |place: &&u32| !std::mem::replace(&mut is_pending[**place as usize], true);
                pending.extend(predecessors[id].iter().filter(is_new));
            }
        }
        sets.finish();
        Liveness { crossing, sets, live_in }
    }

    /// Takes note that the first block now assigns all of its live variables from this one on.
    pub(crate) fn assign_at_entry(&mut self, first: Variable) {
        let assigned =
            self.sets.members(self.live_in[0]).filter(|&it| self.crossing[it as usize] >= first);
        self.live_in[0] = self.sets.changed(self.live_in[0], &Vec::from_iter(assigned), false);
    }

    /// The variables that are live at the start of a block, in ascending order.
    pub fn live_in(&self, block: BlockId) -> impl Iterator<Item = Variable> {
        self.sets.members(self.live_in[block as usize]).map(|index| self.crossing[index as usize])
    }

    /// How many those are.
    pub fn count(&self, block: BlockId) -> usize {
        self.sets.count(self.live_in[block as usize])
    }

    /// The most that are live at the start of any block.
    pub fn most(&self) -> usize {
        self.live_in.iter().map(|&set| self.sets.count(set)).max().unwrap_or(0)
    }

    /// Gives each variable once, with the first of some blocks at whose start it is live.
    pub fn first_live_in(
        &self,
        blocks: impl Iterator<Item = BlockId>,
        mut each: impl FnMut(Variable, BlockId),
    ) {
        let sets = blocks.map(|block| (block, self.live_in[block as usize]));
        self.sets
            .first_appearances(sets, |index, block| each(self.crossing[index as usize], block));
    }

    /// The variables that are live at the start of any of some blocks, in ascending order.
    pub fn live_in_any(&self, blocks: impl Iterator<Item = BlockId>) -> Vec<Variable> {
        let mut live = Vec::new();
        self.first_live_in(blocks, |variable, _| live.push(variable));
        live.sort();
        live
    }

    /// The variables that are live once a block's statements have run. One may come twice.
    pub fn live_at_end(&self, block: &Block) -> impl Iterator<Item = Variable> {
        let handler = block.handler.filter(|_| matches!(block.terminator, Terminator::Unwind));
        let read = block.inputs.iter().copied().filter_map(Input::variable);
        self.live_in_any(block.targets.iter().copied().chain(handler)).into_iter().chain(read)
    }
}
