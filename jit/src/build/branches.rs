//! Branches and switches. A way that has never been taken becomes a deopt.

use std::collections::BTreeMap;

use perigord_ast::tree::{Action, Block, BlockId as TreeBlock, Input, Terminator, Variable};
use perigord_ast::{Binary, Type, Unary};
use perigord_interp::Resume;
use rustc_hash::FxHashMap;

use super::blocks::{Walk, live_values};
use super::{Arrivals, At, Builder};
use crate::graph::{End, Id, Op, Reason};

impl Builder<'_> {
    /// Whether the rest of a block only branches on a truth value that some arrival brings, as after
    /// `a && b` or an inlined predicate. It is then built once for each, and they never meet.
    pub(super) fn decides_branch(
        &self,
        block: &Block,
        start: u32,
        variables: &[Variable],
        arrivals: &Arrivals,
    ) -> bool {
        let (graph, rest) = (&self.editor.graph, &block.statements[start as usize..]);
        let is_short = rest.len() <= 3
            && rest.iter().all(|it| {
                it.action.is_pure()
                    || (matches!(it.action, Action::Site(_)) && it.inputs.len() == 1)
            });
        if !is_short
            || !(2..=6).contains(&arrivals.len())
            || !matches!(block.terminator, Terminator::Branch)
        {
            return false;
        }
        let is_truth = |id: Id| match (graph[id].op, graph[id].ty) {
            (Op::Constant(_), Type::Value) | (Op::Unary(Unary::BoxBool), _) => true,
            (_, ty) => ty == Type::I32 && graph[id].fact.is_boolean(),
        };
        let first_read = rest.first().map_or(&block.inputs[..], |it| &it.inputs);
        variables.iter().enumerate().any(|(index, &variable)| {
            let mut values = arrivals.iter().map(|(_, values)| values[index]);
            first_read.contains(&Input::Variable(variable))
                && values.clone().any(is_truth)
                && values.any(|value| value != arrivals[0].1[index])
        })
    }

    pub(super) fn branch(
        &mut self,
        at: At<'_>,
        walk: &mut Walk,
        block: &Block,
        condition: Id,
    ) -> Option<()> {
        let edges = at.frame.edges(at.block);
        let counts = [edges[0], edges[1]];
        let (likely, unlikely) = if counts[0] >= counts[1] { (0, 1) } else { (1, 0) };
        let is_known = self.editor.fact(condition).truthiness().is_some();
        if counts[unlikely] == 0 && at.frame.prunes() && !is_known {
            // The deopt is to the target, where less is live than here.
            let target = block.targets[unlikely];
            let state = || {
                At {
                    block: target,
                    statement: 0,
                    environment: &live_values(at.frame, at.environment, target),
                    ..at
                }
                .before()
            };
            self.guard(
                condition,
                likely == 0,
                Resume::Before,
                Reason::NewBranch(at.block, unlikely as u32),
                state,
            )?;
            self.edge(at.frame, walk, Some(at.block), block.targets[likely], at.environment);
            return Some(());
        }
        let share = if counts == [0, 0] {
            0.5
        } else {
            counts[unlikely] as f32 / (counts[0] as f32 + counts[1] as f32)
        };
        let (stays, left) = self.fork(condition, likely == 0, share);
        if stays.is_some() {
            self.edge(at.frame, walk, Some(at.block), block.targets[likely], at.environment);
        }
        let left = left?;
        if stays.is_some() {
            self.editor.switch_to(left);
        }
        self.edge(at.frame, walk, Some(at.block), block.targets[unlikely], at.environment);
        Some(())
    }

    pub(super) fn switch(
        &mut self,
        at: At<'_>,
        walk: &mut Walk,
        block: &Block,
        keys: &[u64],
        value: Id,
    ) {
        let known = self.editor.graph.constant_of(value).or(keys.is_empty().then_some(0));
        if let Some(value) = known {
            let target = block.targets[keys.binary_search(&value).unwrap_or(keys.len())];
            return self.edge(at.frame, walk, Some(at.block), target, at.environment);
        }
        let edges = at.frame.edges(at.block);
        let taken = Vec::from_iter((0..).zip(&edges).filter(|it| *it.1 > 0).map(|it| it.0));
        if at.frame.is_specialised()
            && let [only] = taken[..]
            && let Some(&key) = keys.get(only)
        {
            let is_same = self.editor.binary_with(Binary::Equal, value, key as i64);
            if self.guard_before(at, is_same, Reason::NewCase).is_some() {
                self.edge(at.frame, walk, Some(at.block), block.targets[only], at.environment);
            }
            return;
        }
        let mut counts = BTreeMap::<TreeBlock, f32>::new();
        for (&target, count) in block.targets.iter().zip(edges) {
            *counts.entry(target).or_default() += count as f32;
        }
        let (here, scale) =
            (self.editor.block, self.frequency() / counts.values().sum::<f32>().max(1.0));
        let unseen = self.graph().new_block(0.0);
        self.editor.switch_to(unseen);
        self.deopt(Resume::Before, Reason::NewCase, at.before());
        let mut blocks = FxHashMap::default();
        for (target, count) in
            counts.into_iter().filter(|&(_, count)| count > 0.0 || !at.frame.prunes())
        {
            let start = self.graph().new_block(count * scale);
            blocks.insert(target, start);
            self.editor.switch_to(start);
            self.edge(at.frame, walk, Some(at.block), target, at.environment);
        }
        let targets: Vec<_> =
            block.targets.iter().map(|target| *blocks.get(target).unwrap_or(&unseen)).collect();
        self.graph().end(here, End::Switch(keys.into()), &[value], &targets);
    }
}
