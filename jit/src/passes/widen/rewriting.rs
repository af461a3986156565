//! Makes a loop's wide nodes. Whatever else reads a half takes it from its pair.

use perigord_ast::{Lane, Type, Vector};
use rustc_hash::FxHashMap;

use super::{Making, Plan};
use crate::graph::{Graph, Halves, Id, Op};
use crate::passes::clean::keep_params;

struct Rewriter<'a> {
    graph: &'a mut Graph,
    plan: &'a Plan,
    /// For each pair, its node once that is made.
    made: Vec<Option<Id>>,
    body: Vec<Id>,
}

pub(super) fn rewrite(graph: &mut Graph, plan: &Plan) {
    let (old_phis, old_body) =
        (graph.block(plan.header).params.clone(), graph.block(plan.header).body.clone());
    let mut rewriter =
        Rewriter { graph, plan, made: vec![None; plan.pairs.len()], body: Vec::new() };
    let replacing = (0..).zip(&plan.pairs).filter(|it| !matches!(it.1.making, Making::Join));
    let replaced: FxHashMap<Id, usize> =
        replacing.clone().flat_map(|(index, pair)| pair.halves.map(|it| (it, index))).collect();
    let mut phis = Vec::new();
    for (index, pair) in replacing.clone() {
        if let Making::Phi(next) = pair.making {
            let entering = |phi| {
                Some(
                    rewriter.graph.block(plan.preheader).args
                        [old_phis.iter().position(|&it| it == phi)?],
                )
            };
            let first = rewriter.before_loop(
                Op::Halves(Halves::Join),
                &pair.halves.map(|it| entering(it).expect("it is a phi")),
            );
            rewriter.graph.block_mut(plan.preheader).args.push(first);
            let phi = rewriter.graph.new_phi(plan.header, pair.halves[0]);
            rewriter.graph[phi].is_wide = true;
            rewriter.split(index, phi);
            phis.push(next);
        }
    }
    for (position, id) in (1..).zip(old_body) {
        match replaced.get(&id) {
            Some(&index) if plan.position(plan.pairs[index].halves) == Some(position) => {
                rewriter.make(index)
            }
            Some(_) => {}
            None => rewriter.body.push(id),
        }
    }
    for next in phis {
        let next = rewriter.operand(next);
        rewriter.graph.block_mut(plan.latch).args.push(next);
    }
    graph.block_mut(plan.header).body = rewriter.body;
    let keep =
        Vec::from_iter(graph.block(plan.header).params.iter().map(|it| !replaced.contains_key(it)));
    keep_params(graph, plan.header, &[plan.preheader, plan.latch], &keep);
    split_after_loop(graph, plan);
}

/// A high half that only later code needs is not taken in each iteration.
fn split_after_loop(graph: &mut Graph, plan: &Plan) {
    let header = graph.block(plan.header);
    let Some(&exit) = header.targets.iter().find(|&&it| it != plan.latch) else { return };
    let args =
        header.body.iter().flat_map(|&it| &graph[it].args).chain(&graph.block(plan.latch).args);
    let read: rustc_hash::FxHashSet<Id> = args.copied().collect();
    let is_late = |it: &Id| graph[*it].op == Op::Halves(Halves::High) && !read.contains(it);
    let (late, body): (Vec<_>, _) = header.body.iter().copied().partition(is_late);
    graph.block_mut(plan.header).body = body;
    graph.block_mut(exit).body.splice(..0, late);
}

impl Rewriter<'_> {
    fn before_loop(&mut self, op: Op, args: &[Id]) -> Id {
        let id = self.graph.new_node(op, Type::I64, args, 0);
        *self.graph.block_mut(self.plan.preheader).body.push_mut(id)
    }

    /// A pair that is made already, or that is only joined.
    fn operand(&mut self, index: usize) -> Id {
        let (join, halves) = (Op::Halves(Halves::Join), self.plan.pairs[index].halves);
        let id = match (self.made[index], self.plan.position(halves)) {
            (Some(made), _) => made,
            (None, None) => self.before_loop(join, &halves),
            (None, Some(_)) => {
                *self.body.push_mut(self.graph.new_node(join, Type::I64, &halves, 0))
            }
        };
        *self.made[index].insert(id)
    }

    /// Has the nodes that a pair replaces be its halves.
    fn split(&mut self, index: usize, wide: Id) {
        self.made[index] = Some(wide);
        for (id, half) in self.plan.pairs[index].halves.into_iter().zip([Halves::Low, Halves::High])
        {
            (self.graph[id].op, self.graph[id].args) = (Op::Halves(half), [wide][..].into());
            self.body.push(id);
        }
    }

    fn make(&mut self, index: usize) {
        let (pair, low) = (&self.plan.pairs[index], self.plan.pairs[index].halves[0]);
        let (mut op, mut args) = (self.graph[low].op, self.graph[low].args.clone());
        match pair.making {
            Making::Alike(ref operands) => {
                let first = if matches!(op, Op::Store(_)) { args.len() - 1 } else { 0 };
                (first..).zip(operands).for_each(|(at, &it)| args[at] = self.operand(it));
            }
            Making::Extend(lane, signed) => op = Op::Halves(Halves::Extend(lane, signed)),
            Making::Permute(source, lanes) => {
                let vectors = [0, 4].map(|start| {
                    let word = |at: usize| u64::from(lanes[at + 1]) << 32 | u64::from(lanes[at]);
                    let words =
                        [start, start + 2].map(|at| self.graph.constant(Type::I64, word(at)));
                    self.before_loop(Op::Vector(Vector::JOIN), &words)
                });
                let lanes = self.before_loop(Op::Halves(Halves::Join), &vectors);
                (op, args) =
                    (Op::Halves(Halves::Permute), [lanes, self.operand(source)][..].into());
            }
            Making::Signs(source) => {
                (op, args) =
                    (Op::Vector(Vector::SignBits(Lane::I8)), [self.operand(source)][..].into());
            }
            Making::Join | Making::Phi(_) => unreachable!("it has no place of its own in the body"),
        }
        let has_halves = !matches!(pair.making, Making::Signs(_)) && !matches!(op, Op::Store(_));
        let wide = if has_halves { self.graph.duplicate(low) } else { low };
        let node = &mut self.graph[wide];
        (node.op, node.args, node.is_wide) = (op, args, true);
        self.body.push(wide);
        if has_halves {
            self.split(index, wide);
        }
    }
}
