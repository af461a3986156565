//! A site: its present cases one after another, and then a call of the site itself.

use std::ptr::from_ref;
use std::sync::Arc;

use perigord_ast::Assumption;
use perigord_ast::tier::{Dependent, Site, depend_on, flag_of};
use perigord_ast::tree::{Action, Terminator, Tree};
use smallvec::SmallVec;

use super::homes::{Home, Homes};
use super::runtime::{Helper, VALIDITY};
use super::{Emitter, FOURTH, SECOND, THIRD};
use crate::processor::{ARGUMENTS, Condition, Label, UNIT};

impl Emitter<'_> {
    pub(super) fn site(&mut self, site: &Site, operands: &[Home], output: Home) {
        let (gave_up, recipes) = (site.has_given_up(), site.profile().recipes);
        let (done, mut missed) = (self.a.label(), self.a.label());
        for (index, recipe) in recipes.iter().enumerate() {
            if index > 0 {
                self.a.jump(done);
                self.a.bind(missed);
                missed = self.a.label();
            }
            self.case(recipe, operands, output, missed, done);
        }
        // A case that an assumption has put out of use here may still be right in the site.
        let is_settled = gave_up && recipes.iter().all(|it| it.assumed().is_empty());
        self.a.is_cold = !recipes.is_empty();
        self.a.bind(missed);
        self.gather(operands, THIRD);
        self.a.constant(SECOND, from_ref(site) as u64);
        self.a.constant(FOURTH, operands.len() as u64);
        self.a.load(ARGUMENTS[4], UNIT);
        self.call_helper(match (gave_up, is_settled) {
            (_, true) => Helper::Fallback,
            (true, _) => Helper::FallbackIfValid,
            _ => Helper::Site,
        });
        self.receive_results([output].into_iter());
        if self.a.is_cold {
            self.a.jump(done);
        }
        (self.a.is_cold, self.young) = (false, None);
        self.a.bind(done);
    }

    /// Whether the unit's own flag can stand for the assumption. That is one cache line for them all.
    fn depends_on(&mut self, assumption: &Assumption) -> bool {
        let dependent = || Arc::downgrade(self.unit) as std::sync::Weak<dyn Dependent>;
        self.request.assumes
            && (!self.assumed.insert(flag_of(assumption).as_ptr() as usize)
                || depend_on(assumption, dependent())
                || (self.unit.invalidate(assumption.name()), true).1)
    }

    /// It ends in the place for the next instruction, unless it misses or jumps to `done`.
    fn case(&mut self, recipe: &Tree, operands: &[Home], output: Home, missed: Label, done: Label) {
        let mut homes = Homes::of_case(recipe, operands, self.case_slots);
        self.slots = self.slots.max(homes.slots);
        let labels: SmallVec<[Label; 8]> = recipe.blocks.iter().map(|_| self.a.label()).collect();
        let mut is_checked = false;
        for (id, block) in recipe.blocks.iter().enumerate() {
            self.a.bind(labels[id]);
            self.young = None;
            let mut statements = block.statements.iter().peekable();
            while let Some(statement) = statements.next() {
                let is_guarded =
                    statements.peek().is_some_and(|it| matches!(it.action, Action::Guard(_)));
                match &statement.action {
                    Action::Holds(assumption)
                        if is_guarded
                            && matches!(homes.of(statement.outputs.start), Home::Flags(_))
                            && recipe.assumed().contains(assumption)
                            && self.depends_on(assumption) =>
                    {
                        statements.next();
                        if !is_checked {
                            self.a.test_byte(VALIDITY, 1);
                            self.a.jump_if(Condition::EQUAL, missed);
                            is_checked = id == 0;
                        }
                    }
                    Action::Guard(_) => {
                        let holds = self.condition(homes.of_inputs(&statement.inputs)[0]);
                        self.a.jump_if(holds.not(), missed);
                    }
                    _ => self.statement(&mut homes, statement, None),
                }
            }
            let (inputs, target) =
                (homes.of_inputs(&block.inputs), |index: usize| block.targets[index] as usize);
            let next = match block.terminator {
                Terminator::Jump => target(0),
                Terminator::Branch => {
                    let holds = self.condition(inputs[0]);
                    self.a.jump_if(holds.not(), labels[target(1)]);
                    target(0)
                }
                _ => (self.copy(output, inputs[0]), labels.len()).1,
            };
            if next != id + 1 {
                self.a.jump(labels.get(next).copied().unwrap_or(done));
            }
        }
    }
}
