//! Puts a site's cases in its place, each falling through to the next when it misses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use perigord_ast::Type;
use perigord_ast::tier::Site;
use perigord_ast::tree::{Action, Block, Input, Statement, Terminator, Tree, Variable};
use perigord_interp::Resume;

use super::{Arrivals, At, Builder};
use crate::graph::{BlockId, Callee, Id, Ids, Reason};

/// One case while it is being built. Its tree has no loops.
struct Expansion<'a> {
    at: At<'a>,
    recipe: &'a Tree,
    /// Where a failed guard goes on; if absent, it is a deopt.
    missed: Option<Vec<BlockId>>,
    miss_share: f32,
    waiting: BTreeMap<u32, Arrivals>,
    done: Arrivals,
}

impl Builder<'_> {
    pub(super) fn site(&mut self, at: At<'_>, site: &Arc<Site>, operands: &[Id]) -> Arrivals {
        let (gave_up, profile) = (site.has_given_up(), site.profile());
        let falls_back = profile.falls_back || at.frame.is_whole;
        let (place, mut done) = (self.editor.place, Arrivals::new());
        for (index, recipe) in profile.recipes.iter().enumerate() {
            let remaining = profile.recipes.len() - 1 - index;
            let mut expansion = Expansion {
                at: At { ways: profile.recipes.len(), ..at },
                recipe,
                missed: (remaining > 0 || falls_back).then(Vec::new),
                miss_share: if remaining > 0 { 0.25 } else { 0.02 },
                waiting: BTreeMap::new(),
                done: Arrivals::new(),
            };
            self.expand(&mut expansion, operands, place);
            done.append(&mut expansion.done);
            let missed = expansion.missed.into_iter().flatten().map(|block| (block, Ids::new()));
            let missed: Arrivals = missed.collect();
            if missed.is_empty() {
                return done;
            }
            self.join(missed);
        }
        self.editor.place = place;
        if falls_back {
            done.extend(self.checked_call(
                at,
                Callee::Site(site.clone(), gave_up),
                [Type::Value][..].into(),
                operands,
            ));
        } else {
            self.deopt(Resume::Before, Reason::NewOperation, at.before());
        }
        done
    }

    /// The site, soon among some statements, that calls a variable for which the arrivals bring several constants, as a
    /// polymorphic look-up of a method does. The call is then built for each, and need not tell them apart again.
    pub(super) fn call_decided(
        &self,
        block: &Block,
        within: Range<u32>,
        callee: Variable,
        arrivals: &Arrivals,
    ) -> Option<u32> {
        const MOST_STATEMENTS: usize = 8;
        const MOST_SITES: usize = 3;
        let is_known = |it: &&(_, Ids)| {
            it.1.first().is_some_and(|&it| self.editor.graph.constant_of(it).is_some())
        };
        let mut known = arrivals.iter().filter(is_known);
        let first = known.next()?;
        let differs = known.any(|it| it.1 != first.1);
        (differs && arrivals.len() - arrivals.iter().filter(is_known).count() <= 1).then_some(())?;
        let sites = within.take(MOST_STATEMENTS).filter_map(|index| {
            match &block.statements[index as usize] {
                statement @ Statement { action: Action::Site(site), .. } => {
                    Some((index, statement, site))
                }
                _ => None,
            }
        });
        let calls = |site: &Site| {
            let recipes = site.profile().recipes;
            recipes.len() > 1
                && recipes.iter().any(|it| it.actions().any(|it| matches!(it, Action::Call(_))))
        };
        let mut sites = sites.take(MOST_SITES);
        sites
            .find(|it| it.1.inputs.first() == Some(&Input::Variable(callee)) && calls(it.2))
            .map(|it| it.0)
    }

    fn expand(&mut self, expansion: &mut Expansion<'_>, operands: &[Id], place: u32) {
        let recipe = expansion.recipe;
        self.editor.place = place;
        let mut values: Ids = operands.into();
        values.extend(
            recipe.variables[operands.len()..]
                .iter()
                .map(|&ty| self.editor.graph.constant(ty, ty.initial())),
        );
        self.case_block(expansion, &recipe.blocks[0], values);
        if recipe.blocks.len() == 1 {
            return;
        }
        let liveness = recipe.liveness();
        while let Some((block, mut arrivals)) = expansion.waiting.pop_first() {
            let (first, live) = (arrivals[0].1.clone(), Vec::from_iter(liveness.live_in(block)));
            for (_, values) in &mut arrivals {
                let dead = (0..first.len()).filter(|&it| live.binary_search(&(it as u32)).is_err());
                dead.for_each(|variable| values[variable] = first[variable]);
            }
            let values = self.join(arrivals).expect("a waiting block has an arrival");
            self.editor.place = place;
            self.case_block(expansion, &recipe.blocks[block as usize], values);
        }
    }

    fn case_inputs(&mut self, values: &[Id], inputs: &[Input]) -> Ids {
        let value = |input: &Input| match *input {
            Input::Constant(ty, bits) => self.editor.graph.constant(ty, bits),
            Input::Variable(variable) => self.editor.current(values[variable as usize]),
        };
        inputs.iter().map(value).collect()
    }

    fn case_block(
        &mut self,
        expansion: &mut Expansion<'_>,
        block: &Block,
        mut values: Ids,
    ) -> Option<()> {
        let (at, recipe) = (expansion.at, expansion.recipe);
        for statement in &block.statements {
            let inputs = self.case_inputs(&values, &statement.inputs);
            let results = match (&statement.action, &mut expansion.missed) {
                (Action::Guard(reason), None) => {
                    (self.guard_before(at, inputs[0], Reason::Guard(reason))?, Ids::new()).1
                }
                (Action::Guard(_), Some(missed)) => {
                    let (stays, left) = self.fork(inputs[0], true, expansion.miss_share);
                    missed.extend(left);
                    (stays?, Ids::new()).1
                }
                (Action::Builtin(builtin), _) => {
                    let results =
                        statement.outputs.clone().map(|output| recipe.variables[output as usize]);
                    self.call(
                        at,
                        Callee::Builtin(builtin.clone(), None),
                        results.collect(),
                        &inputs,
                    )?
                }
                // A call is last, and its result is the site's.
                (action, _) if action.is_call() => {
                    let mut arrivals = self.statement(at, statement, &inputs);
                    arrivals
                        .iter_mut()
                        .for_each(|(_, results)| *results = self.site_result(results));
                    expansion.done.append(&mut arrivals);
                    return None;
                }
                _ => {
                    let arrivals = self.statement(at, statement, &inputs);
                    self.join(arrivals)?
                }
            };
            statement
                .outputs
                .clone()
                .zip(results)
                .for_each(|(output, result)| values[output as usize] = result);
        }
        let inputs = self.case_inputs(&values, &block.inputs);
        let mut go = |target: usize, from: BlockId| {
            expansion
                .waiting
                .entry(block.targets[target])
                .or_default()
                .push((from, values.clone()));
        };
        match block.terminator {
            Terminator::Jump => go(0, self.editor.block),
            Terminator::Branch => {
                let (stays, left) = self.fork(inputs[0], true, 0.5);
                stays.inspect(|()| go(0, self.editor.block));
                left.inspect(|&left| go(1, left));
            }
            Terminator::Return => {
                let reenters = |action: &Action| matches!(action, Action::Builtin(it) if it.effects.reenters());
                if recipe
                    .blocks
                    .iter()
                    .flat_map(|block| &block.statements)
                    .any(|it| reenters(&it.action))
                {
                    self.check_validity(Resume::Before, || at.after(&inputs))?;
                }
                expansion.done.push((self.editor.block, inputs));
            }
            _ => unreachable!("a case only branches and returns"),
        }
        Some(())
    }

    /// What a site gives when its case ends in a call with these results.
    pub(super) fn site_result(&mut self, results: &[Id]) -> Ids {
        let undefined = self.editor.graph.constant(Type::Value, Type::Value.initial());
        [*results.first().unwrap_or(&undefined)][..].into()
    }
}
