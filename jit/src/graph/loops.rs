//! How the loops of a graph nest, and how often each of its blocks can be expected to run.

use super::{BlockId, Dominators, End, Graph};

/// The chance given to a way that has never been taken, since a profile covers only the start.
pub(crate) const NEVER: f32 = 1e-3;

pub(crate) struct Loop {
    /// In order, so the header is first.
    pub members: Vec<BlockId>,
    pub parent: Option<usize>,
}

/// The loops that have one entrance, outer ones first.
pub(crate) struct Loops {
    pub all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loop {
    pub fn header(&self) -> BlockId {
        self.members[0]
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.members.binary_search(&block).is_ok()
    }

    /// How many calls an iteration makes.
    pub fn calls(&self, graph: &Graph) -> f32 {
        let calls = self.members.iter().map(|&member| graph.block(member)).map(|block| {
            block.frequency * block.body.iter().filter_map(|&id| graph.call_of(id)).count() as f32
        });
        calls.sum::<f32>() / graph.block(self.header()).frequency
    }
}

impl Loops {
    pub fn new(graph: &Graph, dominators: &Dominators) -> Loops {
        let mut loops = Loops { all: Vec::new(), innermost: vec![None; graph.blocks.len()] };
        let headers = graph.block_ids().filter(|&block| !dominators.latches(block).is_empty());
        for members in headers.filter_map(|header| dominators.loop_of(header)) {
            let parent = loops.innermost(members[0]);
            members.iter().for_each(|&it| loops.innermost[it as usize] = Some(loops.all.len()));
            loops.all.push(Loop { members, parent });
        }
        loops
    }

    pub fn innermost(&self, block: BlockId) -> Option<usize> {
        self.innermost[block as usize]
    }

    /// The loops that a block is in, from the innermost outwards.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost(block), |&inner| self.all[inner].parent)
    }

    /// Whether an edge leaves a loop.
    pub fn is_exit(&self, from: BlockId, to: BlockId) -> bool {
        self.innermost(from).is_some_and(|inner| !self.all[inner].contains(to))
    }

    /// For each block with one predecessor, the chance of going to it from there.
    fn chances(&self, graph: &Graph) -> Vec<f32> {
        let mut chances = vec![1.0; graph.blocks.len()];
        for (id, block) in graph.block_ids().zip(&graph.blocks).filter(|it| it.1.targets.len() > 1)
        {
            let targets = block.distinct_targets();
            let seen: f32 = targets.iter().map(|&it| graph.block(it).frequency).sum();
            let weight = |target: BlockId| match graph.block(target) {
                it if seen > 0.0 => (it.frequency / seen).max(NEVER),
                it if matches!(it.end, End::Unreachable | End::Unwind) => NEVER,
                _ if self.is_exit(id, target) => 0.125,
                _ => 1.0,
            };
            let total: f32 = targets.iter().map(|&it| weight(it)).sum();
            targets.iter().for_each(|&it| chances[it as usize] = weight(it) / total);
        }
        chances
    }

    /// Makes the frequencies agree with each other, and none zero, by the method of Wu and Larus.
    pub fn smooth_frequencies(&self, graph: &mut Graph, dominators: &Dominators) {
        let (chances, mut iterations) = (self.chances(graph), vec![1.0; graph.blocks.len()]);
        let whole: Vec<_> = graph.block_ids().collect();
        for members in self.all.iter().rev().map(|it| &it.members).chain([&whole]) {
            graph.block_mut(members[0]).frequency = 1.0;
            for &block in &members[1..] {
                let sources = dominators.predecessors[block as usize].iter();
                let earlier = sources.filter(|&&source| source < block);
                let entries: f32 = earlier.map(|&source| graph.block(source).frequency).sum();
                graph.block_mut(block).frequency =
                    (entries * chances[block as usize] * iterations[block as usize])
                        .clamp(1e-15, 1e15);
            }
            let latches = dominators.latches(members[0]).iter();
            let again: f32 = latches.map(|&latch| graph.block(latch).frequency).sum();
            iterations[members[0] as usize] = 1.0 / (1.0 - again).max(NEVER);
        }
    }
}
