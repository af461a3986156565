//! Does the same step on neighbouring lanes with one SIMD instruction.
//!
//! Trees have no vectors, so a guest's vector code arrives a lane at a time. Starting from runs of
//! stores and from loop variables, this finds the lanes again, and keeps a plan if it saves work.
//! It comes after the other passes, which know nothing of the nodes that it makes.

use perigord_ast::{Access, Binary, Type, Unary, Width};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::{BlockId, Graph, Id, Op};

const VECTOR_BYTES: usize = 16;
const DEEPEST: u32 = 40;

type Lanes = SmallVec<[Id; 4]>;

/// Where a node is.
#[derive(Clone, Copy, Default)]
struct Home {
    block: BlockId,
    /// Its index in the body, from 1; 0 for a phi.
    index: u32,
    /// How many nodes that are not pure come before it in the block.
    effects: u32,
}

enum Operand {
    /// The group of these lanes, or if there is none a vector packed from them.
    Lanes(Lanes),
    Scalar(Id),
}

struct Group {
    op: Op,
    lanes: Lanes,
    operands: Vec<Operand>,
    /// The vector goes after this.
    last: Id,
}

struct Vectoriser<'a> {
    graph: &'a Graph,
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
    homes: Vec<Home>,
    /// How often each node is read other than by a deopt or by a group.
    reads: Vec<f32>,
    groups: Vec<Group>,
    by_lanes: FxHashMap<Lanes, usize>,
    /// The present plan's packing, and the reads that its groups take over.
    packing: f32,
    taken: Vec<(Id, f32)>,
}

fn is_lanewise(op: Op, ty: Type, lane_bytes: usize) -> bool {
    use Binary::*;
    let is_whole = ty.bits() as usize == 8 * lane_bytes;
    match op {
        // The low bits of these depend only on the operands' low bits.
        Op::Binary(Add | Subtract | And | Or | Xor) => true,
        Op::Binary(Multiply) => ty != Type::I64 && lane_bytes > 1,
        Op::Binary(Divide)
        | Op::Unary(
            Unary::Negate | Unary::Abs | Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc,
        ) => true,
        Op::Binary(Min | Max | MinUnsigned | MaxUnsigned) => is_whole && ty == Type::I32,
        Op::Binary(ShiftLeft | ShiftRight | ShiftRightUnsigned) | Op::Select | Op::Phi => is_whole,
        _ => false,
    }
}

impl Vectoriser<'_> {
    fn frequency(&self, id: Id) -> f32 {
        self.graph.block(self.homes[id as usize].block).frequency
    }

    /// The first's access, if the nodes load or store neighbours with nothing in between.
    fn run(&self, nodes: &[Id]) -> Option<Access> {
        let (first, home) = (&self.graph[nodes[0]], self.homes[nodes[0] as usize]);
        let (Op::Load(access) | Op::Store(access)) = first.op else { return None };
        let is_load = matches!(first.op, Op::Load(_));
        let address = first.args.len() - usize::from(!is_load);
        let follows = |(lane, &id): (u32, &Id)| {
            let mut expected = access;
            expected.offset = access.offset.wrapping_add((lane * access.width.bytes()) as i32);
            let (node, there) = (&self.graph[id], self.homes[id as usize]);
            node.op == if is_load { Op::Load(expected) } else { Op::Store(expected) }
                && (node.args.len(), &node.args[..address.min(node.args.len())])
                    == (first.args.len(), &first.args[..address])
                && (there.block, there.effects) == (home.block, home.effects + lane)
        };
        (!access.volatile && access.width != Width::Value && (0..).zip(nodes).all(follows))
            .then_some(access)
    }

    fn add(&mut self, op: Op, lanes: &Lanes, operands: Vec<Operand>, depth: u32) {
        let last = *lanes
            .iter()
            .max_by_key(|&&id| self.homes[id as usize].index)
            .expect("a group has lanes");
        let wanted = operands
            .iter()
            .map(|it| if let Operand::Lanes(lanes) = it { Some(lanes.clone()) } else { None });
        let wanted: Vec<_> = wanted.collect();
        self.by_lanes.insert(lanes.clone(), self.groups.len());
        self.groups.push(Group { op, lanes: lanes.clone(), operands, last });
        let home = self.homes[last as usize].block;
        for (index, operand) in
            wanted.into_iter().enumerate().filter_map(|(index, it)| Some((index, it?)))
        {
            let reader = if op == Op::Phi { self.predecessors[home as usize][index] } else { home };
            let frequency = self.graph.block(reader).frequency;
            if self.plan(&operand, op == Op::Select && index == 0, depth + 1) {
                self.taken.extend(operand.iter().map(|&lane| (lane, frequency)));
            } else {
                // Cranelift moves the packing of what does not change out of loops.
                let varying =
                    operand.iter().filter(|&&lane| self.graph.constant_of(lane).is_none());
                let cost = varying.map(|&lane| self.frequency(lane).min(frequency));
                let is_splat = operand.iter().all(|&lane| lane == operand[0]);
                self.packing +=
                    if is_splat { cost.fold(0.0, f32::max) } else { 1.5 * cost.sum::<f32>() };
            }
        }
    }

    fn column(&self, lanes: &Lanes, arg: usize) -> Lanes {
        lanes.iter().map(|&lane| self.graph[lane].args[arg]).collect()
    }

    /// Plans to compute lanes together. A mask is the result of a test, for a selection.
    fn plan(&mut self, lanes: &Lanes, is_mask: bool, depth: u32) -> bool {
        let (graph, lane_bytes) = (self.graph, VECTOR_BYTES / lanes.len());
        let (first, home) = (&graph[lanes[0]], self.homes[lanes[0] as usize].block);
        if let Some(&known) = self.by_lanes.get(lanes) {
            return is_mask == matches!(self.groups[known].op, Op::Binary(op) if op.is_test());
        } else if depth > DEEPEST
            || (1..lanes.len()).any(|index| lanes[..index].contains(&lanes[index]))
        {
            return false;
        }
        let address = |load: Id| graph[load].args.iter().map(|&arg| Operand::Scalar(arg)).collect();
        if let Some(access) = self.run(lanes).filter(|it| it.width.bytes() as usize <= lane_bytes) {
            return (self.add(Op::Load(access), lanes, address(lanes[0]), depth), true).1;
        }
        let is_alike = |&lane: &Id| {
            (graph[lane].op, graph[lane].ty) == (first.op, first.ty)
                && self.homes[lane as usize].block == home
        };
        if !lanes.iter().all(is_alike) {
            return false;
        }
        let columns = |this: &Self| {
            (0..first.args.len()).map(|arg| Operand::Lanes(this.column(lanes, arg))).collect()
        };
        let operands = match first.op {
            Op::Binary(_) if is_mask => columns(self),
            Op::Unary(Unary::ToF32) if graph[first.args[0]].ty == Type::I32 => columns(self),
            Op::Unary(Unary::Extend | Unary::ExtendUnsigned | Unary::ToF64) if lanes.len() == 2 => {
                // Only straight from memory, since there are no half vectors.
                let loads = self.column(lanes, 0);
                let is_half = |it: &Access| {
                    it.width.bytes() == 4 && self.frequency(loads[0]) <= self.frequency(lanes[0])
                };
                if self.run(&loads).filter(is_half).is_none() {
                    return false;
                }
                if !self.by_lanes.contains_key(&loads) {
                    self.add(graph[loads[0]].op, &loads, address(loads[0]), depth);
                }
                columns(self)
            }
            op if !is_lanewise(op, first.ty, lane_bytes) || first.ty == Type::Value => {
                return false;
            }
            Op::Binary(Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightUnsigned) => {
                if self.column(lanes, 1).iter().any(|&count| count != first.args[1]) {
                    return false;
                }
                vec![Operand::Lanes(self.column(lanes, 0)), Operand::Scalar(first.args[1])]
            }
            Op::Select if !self.is_mask(&self.column(lanes, 0), depth + 1) => return false,
            Op::Phi => {
                let index = |lane: &Id| {
                    graph
                        .block(home)
                        .params
                        .iter()
                        .position(|phi| phi == lane)
                        .expect("the phi is the block's")
                };
                let passed = |&source: &BlockId| {
                    Operand::Lanes(
                        lanes.iter().map(|lane| graph.block(source).args[index(lane)]).collect(),
                    )
                };
                self.predecessors[home as usize].iter().map(passed).collect()
            }
            _ => columns(self),
        };
        self.add(first.op, lanes, operands, depth);
        true
    }

    fn is_mask(&self, lanes: &Lanes, depth: u32) -> bool {
        use Binary::*;
        let (graph, first) = (self.graph, &self.graph[lanes[0]]);
        let fits = |(index, &lane): (usize, &Id)| {
            graph[lane].op == first.op
                && graph[graph[lane].args[0]].ty == graph[first.args[0]].ty
                && self.homes[lane as usize].block == self.homes[lanes[0] as usize].block
                && !lanes[..index].contains(&lane)
        };
        matches!(first.op, Op::Binary(Equal | Less | LessEqual | LessUnsigned))
            && depth <= DEEPEST
            && graph[first.args[0]].ty.bits() as usize * lanes.len() == 8 * VECTOR_BYTES
            && lanes.iter().enumerate().all(fits)
    }

    /// Keeps the groups from `start` on if they save more than their packing and unpacking cost.
    fn settle(&mut self, start: usize) {
        self.taken.iter().for_each(|&(lane, frequency)| self.reads[lane as usize] -= frequency);
        let gain = |group: &Group| {
            let frequency = self.frequency(group.last);
            let saved =
                if group.op == Op::Phi { 0.0 } else { (group.lanes.len() - 1) as f32 * frequency };
            saved
                - group
                    .lanes
                    .iter()
                    .map(|&lane| 2.0 * self.reads[lane as usize].clamp(0.0, frequency))
                    .sum::<f32>()
        };
        if self.groups[start..].iter().map(gain).sum::<f32>() <= self.packing {
            self.taken.iter().for_each(|&(lane, frequency)| self.reads[lane as usize] += frequency);
            self.groups.drain(start..).for_each(|group| _ = self.by_lanes.remove(&group.lanes));
        }
        self.packing = 0.0;
        self.taken.clear();
    }

    fn plan_block(&mut self, id: BlockId) {
        let (graph, start) = (self.graph, self.groups.len());
        let stores: Vec<_> = graph
            .block(id)
            .body
            .iter()
            .copied()
            .filter(|&it| matches!(graph[it].op, Op::Store(_)))
            .collect();
        let mut rest = &stores[..];
        while let Some(Op::Store(access)) = rest.first().map(|&first| graph[first].op) {
            let lanes = rest
                .get(..VECTOR_BYTES / access.width.bytes() as usize)
                .filter(|lanes| self.run(lanes).is_some());
            if let Some(lanes) = lanes.map(Lanes::from) {
                let (_, address) = graph[lanes[0]].args.split_last().expect("a store has a value");
                let values = Operand::Lanes(self.column(&lanes, address.len()));
                let operands =
                    address.iter().map(|&arg| Operand::Scalar(arg)).chain([values]).collect();
                self.add(Op::Store(access), &lanes, operands, 0);
            }
            rest = &rest[lanes.map_or(1, <[Id]>::len)..];
        }
        self.settle(start);

        let mut phis = &graph.block(id).params[..];
        while let Some(&first) =
            phis.first().filter(|_| self.predecessors[id as usize].last() >= Some(&id))
        {
            let (start, count) =
                (self.groups.len(), 8 * VECTOR_BYTES / graph[first].ty.bits() as usize);
            let lanes = phis.get(..count).map(Lanes::from);
            let was_planned = lanes.as_ref().is_some_and(|lanes| self.by_lanes.contains_key(lanes));
            lanes.inspect(|lanes| _ = self.plan(lanes, false, 0));
            self.settle(start);
            phis = &phis[if was_planned || self.groups.len() > start { count } else { 1 }..];
        }
    }
}

/// Returns whether anything changed. Dead code then needs removing.
pub(crate) fn vectorise(graph: &mut Graph) -> bool {
    let (mut homes, mut reads) =
        (vec![Home::default(); graph.nodes.len()], vec![0.0; graph.nodes.len()]);
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        let mut home = Home { block: id, index: 0, effects: 0 };
        block.params.iter().for_each(|&phi| homes[phi as usize] = home);
        for &node in &block.body {
            home.index += 1;
            homes[node as usize] = home;
            home.effects += u32::from(!graph[node].op.is_pure());
            let count = if matches!(graph[node].op, Op::Guard { .. }) { 1 } else { usize::MAX };
            graph[node]
                .args
                .iter()
                .take(count)
                .for_each(|&arg| reads[arg as usize] += block.frequency);
        }
        block.args.iter().for_each(|&arg| reads[arg as usize] += block.frequency);
    }
    let (predecessors, groups, by_lanes, taken) =
        (graph.predecessors(), Vec::new(), FxHashMap::default(), Vec::new());
    let mut vectoriser =
        Vectoriser { graph, predecessors, homes, reads, groups, by_lanes, packing: 0.0, taken };
    graph
        .block_ids()
        .rev()
        .filter(|&block| graph.block(block).frequency > 0.0)
        .for_each(|block| vectoriser.plan_block(block));
    let Vectoriser { groups, by_lanes, predecessors, homes, .. } = vectoriser;
    if !groups.is_empty() {
        rewrite(graph, &groups, &by_lanes, &predecessors, &homes);
    }
    !groups.is_empty()
}

fn rewrite(
    graph: &mut Graph,
    groups: &[Group],
    by_lanes: &FxHashMap<Lanes, usize>,
    predecessors: &[SmallVec<[BlockId; 2]>],
    homes: &[Home],
) {
    let new_vector = |graph: &mut Graph, op, lanes: &Lanes, args: &[Id]| {
        let vector = graph.new_node(op, graph[lanes[0]].ty, args, graph[lanes[0]].place);
        graph[vector].lanes = lanes.len() as u8;
        vector
    };
    let vectors: Vec<_> =
        groups.iter().map(|group| new_vector(graph, group.op, &group.lanes, &[])).collect();
    let (mut after, mut at_end) =
        (FxHashMap::<Id, Vec<Id>>::default(), FxHashMap::<BlockId, Vec<Id>>::default());
    let mut extracted = FxHashMap::default();
    for (group, &vector) in groups.iter().zip(&vectors) {
        let (home, nodes) =
            (homes[group.last as usize].block, after.entry(group.last).or_default());
        for (index, operand) in group.operands.iter().enumerate() {
            let source = (group.op == Op::Phi).then(|| predecessors[home as usize][index]);
            let is_mask =
                |known: &&usize| matches!(groups[**known].op, Op::Binary(op) if op.is_test());
            let arg = match operand {
                Operand::Scalar(id) => *id,
                Operand::Lanes(lanes) => match by_lanes
                    .get(lanes)
                    .filter(|it| is_mask(it) == (group.op == Op::Select && index == 0))
                {
                    Some(&known) => vectors[known],
                    None => {
                        let packed = new_vector(graph, Op::Pack, lanes, lanes);
                        source
                            .map_or(&mut *nodes, |source| at_end.entry(source).or_default())
                            .push(packed);
                        packed
                    }
                },
            };
            match source {
                Some(source) => graph.block_mut(source).args.push(arg),
                None => graph[vector].args.push(arg),
            }
        }
        if group.op == Op::Phi {
            graph.block_mut(home).params.push(vector)
        } else {
            nodes.push(vector)
        }
        let is_exact = graph[vector].ty.bits() as usize * group.lanes.len() == 8 * VECTOR_BYTES;
        if is_exact
            && !matches!(group.op, Op::Store(_))
            && !matches!(group.op, Op::Binary(op) if op.is_test())
        {
            for (index, &lane) in (0..).zip(&group.lanes) {
                let id =
                    *nodes.push_mut(graph.new_node(Op::Lane(index), graph[lane].ty, &[vector], 0));
                graph[id].fact = graph[lane].fact;
                extracted.insert(id, lane);
            }
        }
    }
    let stored: rustc_hash::FxHashSet<_> =
        groups.iter().filter(|it| matches!(it.op, Op::Store(_))).flat_map(|it| &it.lanes).collect();
    // From where a lane can be read out of its vector, it is, so that the scalar code can die.
    let mut replacements = FxHashMap::default();
    for block in graph.block_ids() {
        let (params, old) =
            (graph.block(block).params.clone(), std::mem::take(&mut graph.block_mut(block).body));
        let own = old.iter().flat_map(|id| {
            [id].into_iter()
                .filter(|id| !stored.contains(id))
                .chain(after.get(id).into_iter().flatten())
        });
        let first = params.iter().flat_map(|phi| after.get(phi).into_iter().flatten());
        let body: Vec<_> =
            first.chain(own).chain(at_end.get(&block).into_iter().flatten()).copied().collect();
        for &id in &body {
            graph[id].args.iter_mut().for_each(|arg| *arg = *replacements.get(arg).unwrap_or(arg));
            replacements.extend(extracted.get(&id).map(|&lane| (lane, id)));
        }
        let block = graph.block_mut(block);
        block.args.iter_mut().for_each(|arg| *arg = *replacements.get(arg).unwrap_or(arg));
        block.body = body;
    }
}
