//! The blocks of a specialised frame: one for each key or call in which a block of the tree has run.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::tree::{Action, BlockId as TreeBlock, Terminator};
use perigord_engine::host::Specialiser;
use perigord_interp::Program;
use perigord_profiler::Variant;
use rustc_hash::FxHashMap;

/// Past this many statements, the keys that follow are left to code of their own.
const LARGEST: usize = 30_000;

pub(super) struct Node {
    pub variant: Arc<Variant>,
    pub block: TreeBlock,
    /// How often it has been reached from before, and from behind.
    entries: u32,
    repeats: u32,
    /// Whether edges come from behind that go backwards in the guest's program, and others.
    latches: [bool; 2],
}

impl Node {
    pub fn is_header(&self) -> bool {
        self.latches != [false; 2]
    }

    /// Whether it heads a guest's loop, which a loop around that comes back to.
    pub fn heads_two_loops(&self) -> bool {
        self.latches == [true; 2]
    }

    /// How often it runs for each time that it is reached from before.
    pub fn iterations(&self) -> f32 {
        (1.0 + self.repeats as f32 / self.entries.max(1) as f32).min(100.0)
    }
}

/// Nodes in reverse postorder.
#[derive(Default)]
pub(super) struct Plan {
    pub nodes: Vec<Node>,
    /// How many statements they have.
    pub size: usize,
    indices: FxHashMap<(usize, TreeBlock), u32>,
    keys: FxHashMap<u64, Arc<Variant>>,
}

type Successors = Vec<(Arc<Variant>, TreeBlock, u32)>;

fn name(variant: &Arc<Variant>, block: TreeBlock) -> (usize, TreeBlock) {
    (Arc::as_ptr(variant) as usize, block)
}

/// Whether an edge goes forwards in the guest's program.
pub(super) fn goes_forwards(from: &Variant, to: &Variant) -> bool {
    from.key < to.key
}

impl Plan {
    /// All that has followed a block. For a call's own variant, that ends at the first junction.
    pub fn new(program: &Program, variant: Arc<Variant>, block: TreeBlock) -> Plan {
        const OPEN: u32 = u32::MAX;
        let mut plan = Plan::default();
        plan.keys.extend(variant.key.map(|key| (key, variant.clone())));
        let (mut path, mut next) = (Vec::<(Node, Successors)>::new(), Some((variant, block, 1)));
        loop {
            match next {
                Some((variant, block, count)) => match plan.indices.get(&name(&variant, block)) {
                    Some(&OPEN) => {
                        let is_outer = goes_forwards(&path[path.len() - 1].0.variant, &variant);
                        let is_it =
                            |it: &&mut Node| name(&it.variant, it.block) == name(&variant, block);
                        let header = path.iter_mut().rev().map(|it| &mut it.0).find(is_it);
                        let header = header.expect("an open node is on the path");
                        header.latches[usize::from(is_outer)] = true;
                        header.repeats = header.repeats.saturating_add(count);
                    }
                    Some(&done) => {
                        let node = &mut plan.nodes[done as usize];
                        node.entries = node.entries.saturating_add(count);
                    }
                    None => {
                        plan.indices.insert(name(&variant, block), OPEN);
                        let successors = plan.successors(program, &variant, block);
                        let node = Node {
                            variant,
                            block,
                            entries: count,
                            repeats: 0,
                            latches: [false; 2],
                        };
                        path.push((node, successors));
                    }
                },
                None => {
                    let (node, _) = path.pop().expect("the path has not ended");
                    plan.indices.insert(name(&node.variant, node.block), plan.nodes.len() as u32);
                    plan.nodes.push(node);
                }
            }
            let Some((_, successors)) = path.last_mut() else { break };
            next = successors.pop();
        }
        plan.nodes.reverse();
        let last = plan.nodes.len() as u32 - 1;
        plan.indices.values_mut().for_each(|index| *index = last - *index);
        plan
    }

    /// With the commonest last.
    fn successors(
        &mut self,
        program: &Program,
        variant: &Arc<Variant>,
        id: TreeBlock,
    ) -> Successors {
        let block = &program.tree.blocks[id as usize];
        self.size +=
            1 + block.statements.iter().filter(|it| !matches!(it.action, Action::Copy)).count();
        let mut ways = variant.ways(id);
        ways.sort_by_key(|way| way.1);
        let hints = program.tree.hints.as_ref();
        let Some(junction) = hints.and_then(|it| Some(&it.junctions[it.junction_at(id)?])) else {
            if ways.is_empty() && matches!(block.terminator, Terminator::Jump) {
                ways.push((0, 1));
            }
            return ways
                .into_iter()
                .map(|(edge, n)| (variant.clone(), block.targets[edge as usize], n))
                .collect();
        };
        let specialiser = Specialiser::of(program).filter(|_| variant.key.is_some());
        let way = |(key, count)| {
            if !self.keys.contains_key(&key) && self.size <= LARGEST {
                let known = specialiser?.variant(key).filter(|it| it.runs.load(Relaxed) > 0)?;
                self.keys.insert(key, known);
            }
            Some((self.keys.get(&key)?.clone(), junction.after, count))
        };
        ways.into_iter().filter_map(way).collect()
    }

    pub fn index_of(&self, variant: &Arc<Variant>, block: TreeBlock) -> Option<u32> {
        self.indices.get(&name(variant, block)).copied()
    }

    pub fn variant_of(&self, key: u64) -> Option<&Arc<Variant>> {
        self.keys.get(&key)
    }
}
