//! Finds the pairs of one loop, and keeps those that pay.

use perigord_ast::{Binary, Lane, Unary, Vector};

use super::{Making, Pair, Plan};
use crate::graph::{Dominators, End, Graph, Id, Ids, Loop, Op};

/// Going in and out of wide registers takes about as long as this many iterations save.
const FEWEST_ITERATIONS: f32 = 3.0;
const LONGEST_BODY: usize = 400;
/// How many wide vectors may stay in registers throughout the loop.
const MOST_HELD: usize = 12;

struct Planner<'a> {
    graph: &'a Graph,
    plan: Plan,
}

/// Whether it has one instruction, or a few, that work on each half of a wide register alone.
fn has_wide_form(op: Vector) -> bool {
    use Vector::*;
    match op {
        Unary(self::Unary::ToF32, lane) => lane == Lane::I32,
        Unary(op, _) => !matches!(
            op,
            self::Unary::ToF64 | self::Unary::UnsignedToF32 | self::Unary::UnsignedToF64
        ),
        Truncate(lane) => lane == Lane::F32,
        Shift(_, lane) => lane != Lane::I8,
        Splat(_) | Build(..) | Insert(..) | Widen { .. } | Select => false,
        _ => op.scalar_result().is_none(),
    }
}

/// `None` if the loop is of another form, or would gain nothing.
pub(super) fn plan(graph: &Graph, dominators: &Dominators, within: &Loop) -> Option<Plan> {
    let (header, block) = (within.header(), graph.block(within.header()));
    let &[preheader, latch] = &dominators.predecessors[header as usize][..] else { return None };
    let is_plain = |&id: &Id| {
        let op = graph[id].op;
        !op.is_barrier()
            && (op.is_pure() || matches!(op, Op::Load(_) | Op::Store(_) | Op::Guard { .. }))
    };
    let has_vectors =
        |&id: &Id| graph[id].is_vector || graph[id].args.iter().any(|&it| graph[it].is_vector);
    let is_latch_plain = latch == header
        || matches!(block.end, End::Branch)
            && within.members.len() == 2
            && graph.block(latch).body.iter().all(|it| graph[*it].op.is_pure() && !has_vectors(it));
    (is_latch_plain
        && block.frequency >= FEWEST_ITERATIONS * graph.block(preheader).frequency
        && block.body.len() <= LONGEST_BODY
        && block.body.iter().any(has_vectors)
        && block.body.iter().all(is_plain))
    .then_some(())?;
    let phis = block.params.iter().map(|&it| (it, 0));
    let positions = phis.chain(block.body.iter().copied().zip(1..)).collect();
    Planner { graph, plan: Plan { preheader, header, latch, positions, pairs: Vec::new() } }
        .finish()
}

impl Planner<'_> {
    fn finish(mut self) -> Option<Plan> {
        let (graph, block) = (self.graph, self.graph.block(self.plan.header));
        let stores = block.body.iter().filter(|&&it| matches!(graph[it].op, Op::Store(_)));
        let stores = Vec::from_iter(stores.copied());
        for neighbours in stores.windows(2) {
            self.attempt([[neighbours[0], neighbours[1]], [neighbours[1], neighbours[0]]]);
        }
        for &id in &block.body {
            if self.halves_of_signs(id).is_some() {
                self.attempt([[id, id]]);
            } else if let (Op::Vector(Vector::Narrow(..)), &[low, high]) =
                (graph[id].op, &graph[id].args[..])
            {
                self.attempt([[low, high]]);
            }
        }
        let phis =
            Vec::from_iter(block.params.iter().copied().filter(|&it| graph[it].is_vector).take(16));
        for &low in &phis {
            self.attempt(
                phis.iter()
                    .filter(|&&high| high != low)
                    .flat_map(|&high| [[low, high], [high, low]]),
            );
        }
        (self.gain()? >= 2).then_some(self.plan)
    }

    /// Adds whichever of these pairs gains most, with all that it needs, if any gains.
    fn attempt(&mut self, seeds: impl IntoIterator<Item = [Id; 2]>) {
        let (known, mut best) = (self.plan.pairs.len(), (self.gain(), Vec::new()));
        for halves in seeds {
            if halves.iter().any(|&it| self.pair_of(it).is_some()) {
                continue;
            }
            let index = self.pair(halves);
            let gain =
                self.gain().filter(|_| !matches!(self.plan.pairs[index].making, Making::Join));
            let added = self.plan.pairs.split_off(known);
            if gain > best.0 {
                best = (gain, added);
            }
        }
        self.plan.pairs.extend(best.1);
    }

    /// The pair that takes a node's place.
    fn pair_of(&self, id: Id) -> Option<&Pair> {
        self.plan
            .pairs
            .iter()
            .find(|it| it.halves.contains(&id) && !matches!(it.making, Making::Join))
    }

    /// How many fewer instructions an iteration has. `None` if a half would be needed before its pair is made, or the registers would not do.
    fn gain(&self) -> Option<i32> {
        let (graph, block) = (self.graph, self.graph.block(self.plan.header));
        let (mut gain, mut extracted) = (0, Vec::new());
        let mut read = |half: Id, position: usize| {
            let Some(pair) = self.pair_of(half).filter(|_| graph[half].is_vector) else {
                return Some(());
            };
            extracted
                .extend(Some(half).filter(|it| *it == pair.halves[1] && !extracted.contains(it)));
            (self.plan.position(pair.halves)? < position).then_some(())
        };
        for pair in &self.plan.pairs {
            gain += match (&pair.making, self.plan.position(pair.halves)) {
                (Making::Join, None) | (Making::Phi(_), _) => 0,
                (Making::Join, Some(_)) => {
                    pair.halves.iter().all(|&it| self.pair_of(it).is_none()).then_some(-2)?
                }
                (Making::Extend(..), Some(position)) => {
                    read(graph[pair.halves[0]].args[0], position).map(|()| 1)?
                }
                (Making::Permute(..) | Making::Signs(_), _) => 3,
                _ => 1,
            };
        }
        let signs = self.plan.pairs.iter().filter(|it| matches!(it.making, Making::Signs(_)));
        let replaced =
            Vec::from_iter(signs.filter_map(|it| self.halves_of_signs(it.halves[0])).flatten());
        for (position, &id) in (1..).zip(&block.body) {
            if self.pair_of(id).is_none() && !replaced.contains(&id) {
                graph[id].args.iter().try_for_each(|&arg| read(arg, position))?;
            }
        }
        for (&phi, &next) in block.params.iter().zip(&graph.block(self.plan.latch).args) {
            self.pair_of(phi).map_or_else(|| read(next, usize::MAX), |_| Some(()))?;
        }
        let lasts = |it: &&Pair| matches!(self.plan.position(it.halves), None | Some(0));
        (self.plan.pairs.iter().filter(lasts).count() <= MOST_HELD)
            .then_some(gain - extracted.len() as i32)
    }

    fn pair(&mut self, halves: [Id; 2]) -> usize {
        if let Some(known) = self.plan.pairs.iter().position(|it| it.halves == halves) {
            return known;
        }
        let is_free = |it: &Id| self.plan.positions.contains_key(it) && self.pair_of(*it).is_none();
        let (index, are_free) = (self.plan.pairs.len(), halves.iter().all(is_free));
        // It is listed first, since a phi's pair leads back to itself.
        self.plan.pairs.push(Pair { halves, making: Making::Phi(index) });
        let making = are_free.then(|| self.making(halves)).flatten();
        self.plan.pairs[index].making = making.unwrap_or(Making::Join);
        index
    }

    fn making(&mut self, [low, high]: [Id; 2]) -> Option<Making> {
        let (graph, a, b) = (self.graph, &self.graph[low], &self.graph[high]);
        if low == high {
            let signs = self.halves_of_signs(low)?;
            return Some(Making::Signs(self.pair(signs.map(|it| graph[it].args[0]))));
        }
        (a.is_vector && b.is_vector).then_some(())?;
        Some(match (a.op, b.op) {
            (Op::Phi, Op::Phi) => {
                let index =
                    |phi| graph.block(self.plan.header).params.iter().position(|&it| it == phi);
                let next =
                    [index(low)?, index(high)?].map(|it| graph.block(self.plan.latch).args[it]);
                Making::Phi(self.pair(next))
            }
            (Op::Load(_), Op::Load(_)) => {
                self.are_neighbours(low, high).then(|| Making::Alike([].into_iter().collect()))?
            }
            (Op::Store(_), Op::Store(_)) if self.are_neighbours(low, high) => {
                Making::Alike([self.pair([*a.args.last()?, *b.args.last()?])].into_iter().collect())
            }
            (Op::Vector(Vector::Widen { lane, high: false, signed }), Op::Vector(other))
                if other == (Vector::Widen { lane, high: true, signed }) && a.args == b.args =>
            {
                Making::Extend(lane, signed)
            }
            (Op::Vector(Vector::Shuffle(first)), Op::Vector(Vector::Shuffle(second)))
                if let Some((sources, lanes)) =
                    self.permutation([(first, &a.args), (second, &b.args)]) =>
            {
                Making::Permute(self.pair(sources), lanes)
            }
            (Op::Vector(op), other) if other == a.op && has_wide_form(op) => {
                let (vectors, scalars) = a.args.split_at(op.vectors());
                let are_constant = scalars.iter().all(|&it| graph.constant_of(it).is_some());
                (are_constant && b.args.ends_with(scalars)).then_some(())?;
                let mut others = Ids::from_slice(&b.args[..op.vectors()]);
                // Operands that commute are in the order in which they were made.
                if let (Vector::Binary(op, _), &[x, y], &[z, w]) = (op, vectors, &others[..])
                    && op.commutes()
                    && self.likeness(x, w) + self.likeness(y, z)
                        > self.likeness(x, z) + self.likeness(y, w)
                {
                    others.swap(0, 1);
                }
                Making::Alike(vectors.iter().zip(others).map(|(&x, y)| self.pair([x, y])).collect())
            }
            _ => return None,
        })
    }

    fn likeness(&self, a: Id, b: Id) -> u32 {
        match (self.graph[a].op, self.graph[b].op, self.plan.position([a, b])) {
            (.., None) => 2,
            (Op::Load(_), Op::Load(_), _) => 2 * u32::from(self.are_neighbours(a, b)),
            (a, b, _) => (a == b).into(),
        }
    }

    /// Whether two accesses are of 32 bytes in a row, and the earlier could as well be made with the later.
    fn are_neighbours(&self, low: Id, high: Id) -> bool {
        let (a, b) = (&self.graph[low], &self.graph[high]);
        let (mut first, second, values) = match (a.op, b.op) {
            (Op::Load(first), Op::Load(second)) => (first, second, 0),
            (Op::Store(first), Op::Store(second)) => (first, second, 1),
            _ => return false,
        };
        let (Some(&from), Some(&to), Some(offset)) = (
            self.plan.positions.get(&low),
            self.plan.positions.get(&high),
            first.offset.checked_add(16),
        ) else {
            return false;
        };
        first.offset = offset;
        let may_pass = |&id: &Id| match self.graph[id].op {
            Op::Load(access) => values == 0 && !access.volatile,
            op => op.is_pure(),
        };
        (first, a.scale, &a.args[..a.args.len() - values])
            == (second, b.scale, &b.args[..b.args.len() - values])
            && self.graph.block(self.plan.header).body[from.min(to)..from.max(to) - 1]
                .iter()
                .all(may_pass)
    }

    /// The two vectors from which two shuffles both take whole lanes of 32 bits, and which lanes those are.
    fn permutation(&self, shuffles: [([u8; 16], &Ids); 2]) -> Option<([Id; 2], [u32; 8])> {
        let &[a, b] = &shuffles[0].1[..] else { return None };
        let sources = if self.plan.positions.get(&a)? < self.plan.positions.get(&b)? {
            [a, b]
        } else {
            [b, a]
        };
        let lanes = shuffles.iter().flat_map(|(bytes, args)| {
            bytes.chunks(4).map(|lane| {
                let half = sources.iter().position(|&it| it == args[usize::from(lane[0] / 16)])?;
                let is_whole = lane[0] % 4 == 0 && lane.iter().zip(lane[0]..).all(|(&a, b)| a == b);
                is_whole.then_some(4 * half as u32 + u32::from(lane[0] % 16 / 4))
            })
        });
        let lanes = lanes.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        (a != b).then_some((sources, lanes))
    }

    /// The two masks of 16 signs that a node joins.
    fn halves_of_signs(&self, id: Id) -> Option<[Id; 2]> {
        let (a, b) = self.graph.operands_of(id, Binary::Or)?;
        let is_signs = |it: &Id| {
            self.graph[*it].op == Op::Vector(Vector::SignBits(Lane::I8))
                && self.plan.positions.contains_key(it)
        };
        [[a, b], [b, a]].into_iter().find_map(|[low, shifted]| {
            let (high, 16) = self.graph.with_constant(shifted, Binary::ShiftLeft)? else {
                return None;
            };
            Some([low, high]).filter(|it| it.iter().all(is_signs))
        })
    }
}
