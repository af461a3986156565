//! Keeps vectors whole where a tree has them in halves: in loads, in stores and in phis.

use perigord_ast::{Lane, Region, Vector, Width};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::clean::{clean, keep_params};
use crate::graph::{BlockId, Graph, Id, Ids, Op};

struct Joiner<'a> {
    graph: &'a mut Graph,
    predecessors: Vec<SmallVec<[BlockId; 2]>>,
    /// The block of each phi, and its index there.
    phis: FxHashMap<Id, (BlockId, usize)>,
    /// Under the first, the loads that are the two halves of one access.
    load_pairs: FxHashMap<Id, Id>,
    /// New nodes, under the node that they go before.
    inserted: FxHashMap<Id, Id>,
    dropped: FxHashSet<Id>,
    /// The nodes that build vectors, and have not been looked at.
    pending: Vec<Id>,
    /// The phis that have been made, under how their lanes would be built.
    joined: FxHashMap<(Op, Ids), Id>,
    /// Lanes that change places round a loop could otherwise make a phi for each of their orders.
    most_joined: usize,
}

/// Returns whether anything changed. The graph then needs simplifying.
pub(crate) fn join_vectors(graph: &mut Graph) -> bool {
    let (mut phis, mut pending, mut pairs) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        phis.extend(block.params.iter().enumerate().map(|(index, &phi)| (phi, (id, index))));
        pending.extend(
            block.body.iter().filter(|&&it| matches!(graph[it].op, Op::Vector(Vector::Build(..)))),
        );
        let mut effects =
            block.body.iter().copied().filter(|&it| !graph[it].op.is_pure()).peekable();
        while let Some(low) = effects.next() {
            pairs.extend(
                effects.next_if(|&high| are_halves(graph, low, high)).map(|high| (low, high)),
            );
        }
    }
    let (loads, stores): (Vec<_>, _) =
        pairs.into_iter().partition(|it| matches!(graph[it.0].op, Op::Load(_)));
    let mut joiner = Joiner {
        predecessors: graph.predecessors(),
        joined: FxHashMap::default(),
        most_joined: phis.len(),
        phis,
        load_pairs: loads.into_iter().collect(),
        inserted: FxHashMap::default(),
        dropped: FxHashSet::default(),
        pending,
        graph,
    };
    stores.into_iter().for_each(|(low, high)| joiner.join_stores(low, high));
    while let Some(build) = joiner.pending.pop() {
        if let Some(vector) = joiner.join_loads(build).or_else(|| joiner.join_phis(build)) {
            joiner.graph.replace(build, vector);
            joiner.dropped.insert(build);
        }
    }
    joiner.finish()
}

/// For each load that is half of a vector, which half.
pub(super) fn loaded_halves(graph: &Graph) -> FxHashMap<Id, usize> {
    let nodes = graph.blocks.iter().flat_map(|block| &block.body).map(|&id| &graph[id]);
    let joins = nodes.filter(|it| it.op == Op::Vector(Vector::JOIN));
    let loaded = joins.filter(|it| are_halves(graph, it.args[0], it.args[1]));
    loaded.flat_map(|it| [(it.args[0], 0), (it.args[1], 1)]).collect()
}

/// Neighbours from different instructions stay apart: a wide load must wait for narrow stores.
fn are_halves(graph: &Graph, low: Id, high: Id) -> bool {
    let (low, high) = (&graph[low], &graph[high]);
    let (first, second, values) = match (low.op, high.op) {
        (Op::Load(first), Op::Load(second)) => (first, second, 0),
        (Op::Store(first), Op::Store(second)) => (first, second, 1),
        _ => return false,
    };
    let mut expected = first;
    expected.offset = first.offset.saturating_add(8);
    (first.width, first.region, first.volatile) == (Width::I64, Region::NATIVE, false)
        && (second, high.place) == (expected, low.place)
        && second.offset != i32::MAX
        && low.args[..low.args.len() - values] == high.args[..high.args.len() - values]
}

impl Joiner<'_> {
    fn is_half(&self, id: Id, half: u8) -> bool {
        self.graph[id].op == Op::Vector(Vector::Extract(Lane::I64, half))
    }

    fn new_build(&mut self, op: Op, args: &[Id]) -> Id {
        *self.pending.push_mut(self.graph.new_node(op, perigord_ast::Type::I64, args, 0))
    }

    fn join_stores(&mut self, low: Id, high: Id) {
        let value = |store: Id| *self.graph[store].args.last().expect("a store has a value");
        let (a, b) = (value(low), value(high));
        let takes_half = |&(block, index): &(BlockId, usize)| {
            let mut sources = self.predecessors[block as usize].iter();
            sources.any(|&source| self.is_half(self.graph.block(source).args[index], 0))
        };
        let is_vector = (self.is_half(a, 0) && self.is_half(b, 1))
            || self.load_pairs.get(&a) == Some(&b)
            || self.phis.get(&a).is_some_and(takes_half)
            || (a == b && self.graph.constant_of(a) == Some(0));
        if is_vector {
            let vector = self.new_build(Op::Vector(Vector::JOIN), &[a, b]);
            (self.graph[high].op, self.graph[high].is_vector) = (self.graph[low].op, true);
            *self.graph[high].args.last_mut().expect("a store has a value") = vector;
            self.inserted.insert(high, vector);
            self.dropped.insert(low);
        }
    }

    /// Has a scalar read its lane of a vector.
    fn make_lane(&mut self, scalar: Id, lane: Lane, at: u8, vector: Id) {
        let node = &mut self.graph[scalar];
        (node.op, node.args) = (Op::Vector(Vector::Extract(lane, at)), [vector][..].into());
    }

    fn join_loads(&mut self, build: Id) -> Option<Id> {
        let (Op::Vector(Vector::JOIN), &[low, high]) =
            (self.graph[build].op, &self.graph[build].args[..])
        else {
            return None;
        };
        (self.load_pairs.get(&low) == Some(&high)).then_some(())?;
        self.load_pairs.remove(&low);
        let vector = self.graph.duplicate(low);
        self.graph[vector].is_vector = true;
        self.graph[vector].fact = self.graph[build].fact;
        self.inserted.insert(low, vector);
        self.make_lane(low, Lane::I64, 0, vector);
        self.make_lane(high, Lane::I64, 1, vector);
        Some(vector)
    }

    fn join_phis(&mut self, build: Id) -> Option<Id> {
        let (op, lanes) = (self.graph[build].op, self.graph[build].args.clone());
        let Op::Vector(Vector::Build(lane, 2..)) = op else { return None };
        if let Some(&vector) = self.joined.get(&(op, lanes.clone())) {
            return Some(vector);
        }
        let (block, _) = *lanes.iter().find_map(|it| self.phis.get(it))?;
        let fits = |it: &Id| {
            self.graph.constant_of(*it).is_some()
                || self.phis.get(it).is_some_and(|it| it.0 == block)
        };
        (lanes.iter().all(fits) && self.joined.len() < self.most_joined).then_some(())?;
        let vector = self.graph.new_phi(block, build);
        self.joined.insert((op, lanes.clone()), vector);
        for source in self.predecessors[block as usize].clone() {
            let passed =
                |it: &Id| self.phis.get(it).map_or(*it, |phi| self.graph.block(source).args[phi.1]);
            let built = self.new_build(op, &Ids::from_iter(lanes.iter().map(passed)));
            self.graph.block_mut(source).body.push(built);
            self.graph.block_mut(source).args.push(built);
        }
        for (at, scalar) in (0..).zip(lanes) {
            // A narrow lane may have dropped some of its scalar's bits.
            if lane.bits() >= 32 && self.phis.remove(&scalar).is_some() {
                self.make_lane(scalar, lane, at, vector);
            }
        }
        Some(vector)
    }

    fn finish(self) -> bool {
        let Joiner { graph, predecessors, inserted, dropped, .. } = self;
        if dropped.is_empty() {
            return false;
        }
        for (id, sources) in graph.block_ids().zip(&predecessors) {
            let block = graph.block(id);
            let is_phi: Vec<_> = block.params.iter().map(|&it| graph[it].op == Op::Phi).collect();
            let lanes = block.params.iter().filter(|&&it| graph[it].op != Op::Phi);
            let body = block.body.iter().flat_map(|it| inserted.get(it).into_iter().chain([it]));
            graph.block_mut(id).body =
                lanes.chain(body).copied().filter(|it| !dropped.contains(it)).collect();
            if is_phi.contains(&false) {
                keep_params(graph, id, sources, &is_phi);
            }
        }
        clean(graph);
        true
    }
}
