//! The blocks of a specialised frame: one for each key or call in which a block of the tree has run.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::tier::Hints;
use perigord_ast::tree::{Action, BlockId as TreeBlock, Terminator, Variable};
use perigord_engine::host::Specialiser;
use perigord_interp::Program;
use perigord_profiler::Variant;
use rustc_hash::{FxHashMap, FxHashSet};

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
    /// For a header, what its loop assigns, unless that has another entrance.
    assigned: Option<FxHashSet<Variable>>,
    /// Whether it is in a loop that does not call the interpreter.
    pub is_in_leaf_loop: bool,
}

impl Node {
    pub fn is_header(&self) -> bool {
        self.latches != [false; 2]
    }

    /// Whether it heads a guest's loop, which a loop around that comes back to.
    pub fn heads_two_loops(&self) -> bool {
        self.latches == [true; 2]
    }

    /// Whether a variable may have another value when the header is reached from behind.
    pub fn may_change(&self, variable: Variable) -> bool {
        self.assigned.as_ref().is_none_or(|all| all.contains(&variable))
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
        let (mut plan, mut edges) = (Plan::default(), Vec::new());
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
                        let own = name(&variant, block);
                        edges.extend(successors.iter().map(|it| (own, name(&it.0, it.1))));
                        let (repeats, latches, assigned, is_in_leaf_loop) = Default::default();
                        let node = Node {
                            variant,
                            block,
                            entries: count,
                            repeats,
                            latches,
                            assigned,
                            is_in_leaf_loop,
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
        let mut predecessors = vec![Vec::new(); plan.nodes.len()];
        for (from, to) in edges {
            predecessors[plan.indices[&to] as usize].push(plan.indices[&from] as usize);
        }
        for header in 0..plan.nodes.len() {
            if plan.nodes[header].is_header() {
                plan.survey_loop(program, header, &predecessors);
            }
        }
        plan
    }

    fn survey_loop(
        &mut self,
        program: &Program,
        header: usize,
        predecessors: &[Vec<usize>],
    ) -> Option<()> {
        let own = &self.nodes[header].variant;
        let is_latch = |&&it: &&usize| it >= header;
        let is_inner = |&&it: &&usize| !goes_forwards(&self.nodes[it].variant, own);
        let members = |latches: &mut dyn Iterator<Item = &usize>| {
            let (mut members, mut pending) =
                (FxHashSet::from_iter([header]), Vec::from_iter(latches.copied()));
            while let Some(member) = pending.pop() {
                (member >= header).then_some(())?;
                pending.extend(
                    members.insert(member).then_some(&predecessors[member]).into_iter().flatten(),
                );
            }
            Some(members)
        };
        let latches = predecessors[header].iter().filter(is_latch);
        let (all, inner) =
            (members(&mut latches.clone())?, members(&mut latches.filter(is_inner))?);
        let blocks = FxHashSet::from_iter(all.iter().map(|&it| self.nodes[it].block));
        let statements = blocks.iter().flat_map(|&it| &program.tree.blocks[it as usize].statements);
        let mut assigned = FxHashSet::from_iter(statements.flat_map(|it| it.outputs.clone()));
        let calls_interpreter = |&it: &usize| {
            let callees = self.nodes[it].variant.callees(self.nodes[it].block);
            callees.iter().any(|callee| callee.function == own.function)
        };
        let is_leaf = !inner.iter().any(calls_interpreter);
        let has_junction = |hints: &&Hints| {
            hints.junctions.iter().any(|it| it.blocks.iter().any(|it| blocks.contains(it)))
        };
        assigned.extend(program.tree.hints.as_deref().filter(has_junction).map(|it| it.last_key));
        self.nodes[header].assigned = Some(assigned);
        inner.into_iter().for_each(|it| self.nodes[it].is_in_leaf_loop |= is_leaf);
        Some(())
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
