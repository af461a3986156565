//! Where variables are kept. One that lives briefly, and across no call, gets a register.

use perigord_ast::tree::{Action, Block, Input, Statement, Terminator, Tree, Variable};
use perigord_ast::{Binary, Unary};
use perigord_interp::Program;
use smallvec::SmallVec;

use super::primitives::{is_inline, is_test};
use crate::processor::{Condition, FRAME, Operand, Register, VARIABLES, at};

/// Slots go downwards from here, beneath two saved registers and the count of loop iterations.
pub(super) const FIRST_SLOT: i32 = -32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Constant(u64),
    Register(Register),
    Slot(u32),
    /// A test's result, which the next step reads.
    Flags(Condition),
}

impl Home {
    /// A register or a slot, as an instruction's operand.
    pub fn operand(self) -> Operand {
        match self {
            Home::Register(register) => register.into(),
            Home::Slot(slot) => at(FRAME, FIRST_SLOT - 8 * slot as i32),
            _ => unreachable!("it is kept nowhere"),
        }
    }
}

pub(super) type Inputs = SmallVec<[Home; 4]>;

pub(super) struct Homes {
    of_variable: SmallVec<[Home; 24]>,
    /// The first slot that none of them has.
    pub slots: u32,
}

/// The steps, counted through the tree, in which a variable is first assigned and last mentioned.
#[derive(Clone, Copy, Default)]
struct Life {
    first: u32,
    last: u32,
    mentions: u32,
    meets_call: bool,
    /// How many calls there had been when it was first assigned.
    calls: u32,
    is_tested_next: bool,
}

impl Homes {
    /// The interpreter has given cells to all variables but those that it folds.
    pub fn of_function(program: &Program) -> Homes {
        let cell = |variable| program.cell_of(variable).map(Home::Slot);
        Homes::new(&program.tree, program.variable_cells() as u32, cell)
    }

    pub fn of_case(recipe: &Tree, operands: &[Home], first_slot: u32) -> Homes {
        Homes::new(recipe, first_slot, |variable| operands.get(variable as usize).copied())
    }

    fn new(tree: &Tree, first_slot: u32, given: impl Fn(Variable) -> Option<Home>) -> Homes {
        let lives = lives(tree);
        let mut waiting: SmallVec<[Variable; 24]> = SmallVec::new();
        let mut of_variable = SmallVec::from_elem(Home::Constant(0), lives.len());
        for ((variable, home), life) in (0..).zip(&mut of_variable).zip(&lives) {
            match given(variable) {
                Some(given) => *home = given,
                None if life.mentions > 0 => waiting.push(variable),
                None => {}
            }
        }
        waiting.sort_unstable_by_key(|&variable| lives[variable as usize].first);
        // The last steps in which each register and each slot is needed.
        let (mut registers, mut slots) = ([0; VARIABLES.len()], SmallVec::<[u32; 8]>::new());
        for variable in waiting {
            let life = lives[variable as usize];
            let take = |ends: &mut [u32]| {
                let free = ends.iter().position(|&end| end < life.first)?;
                ends[free] = life.last;
                Some(free)
            };
            of_variable[variable as usize] = if life.is_tested_next && life.mentions == 2 {
                Home::Flags(Condition::EQUAL)
            } else if !life.meets_call
                && let Some(index) = take(&mut registers)
            {
                Home::Register(VARIABLES[index])
            } else {
                let index =
                    take(&mut slots).unwrap_or_else(|| (slots.len(), slots.push(life.last)).0);
                Home::Slot(first_slot + index as u32)
            };
        }
        Homes { of_variable, slots: first_slot + slots.len() as u32 }
    }

    pub fn of(&self, variable: Variable) -> Home {
        self.of_variable[variable as usize]
    }

    pub fn of_inputs(&self, inputs: &[Input]) -> Inputs {
        let home = |input: &Input| match *input {
            Input::Constant(_, bits) => Home::Constant(bits),
            Input::Variable(variable) => self.of(variable),
        };
        // A loop of pushes would have each wait for the last.
        let mut few = [Home::Constant(0); 4];
        match few.get_mut(..inputs.len()) {
            Some(used) => used.iter_mut().zip(inputs).for_each(|(it, input)| *it = home(input)),
            None => return inputs.iter().map(home).collect(),
        }
        Inputs::from_buf_and_len(few, inputs.len())
    }

    /// Notes which flags hold a test's result, or that a variable is a constant.
    pub fn settle(&mut self, variable: Variable, home: Home) {
        self.of_variable[variable as usize] = home;
    }
}

/// Whether a step takes its first input from the flags. With no statement it is the block's end.
fn reads_flags(block: &Block, statement: Option<&Statement>) -> bool {
    match statement.map(|it| (&it.action, &it.inputs[..])) {
        None => matches!(block.terminator, Terminator::Branch),
        Some((Action::Binary(Binary::Equal, _), [_, Input::Constant(_, 0)])) => true,
        Some((action, _)) => {
            matches!(action, Action::Guard(_) | Action::Select | Action::Unary(Unary::BoxBool, _))
        }
    }
}

fn lives(tree: &Tree) -> SmallVec<[Life; 24]> {
    let mut all: SmallVec<[Life; 24]> = SmallVec::from_elem(Life::default(), tree.variables.len());
    let (lives, mut step, mut calls) = (&mut all[..], 0, 0);
    for block in &tree.blocks {
        let mut tested = None;
        for statement in block.statements.iter().map(Some).chain([None]) {
            let is_call = statement.is_some_and(|it| {
                !is_inline(&it.action)
                    && !matches!(
                        it.action,
                        Action::Store(_) | Action::Allocate { .. } | Action::Guard(_)
                    )
            });
            (step, calls) = (step + 1, calls + u32::from(is_call));
            let (inputs, outputs) =
                statement.map_or((&block.inputs[..], 0..0), |it| (&it.inputs, it.outputs.clone()));
            if let Some(variable) = inputs.first().and_then(|it| it.variable()) {
                let life = &mut lives[variable as usize];
                life.is_tested_next = tested == Some(variable) && reads_flags(block, statement);
            }
            tested = statement.filter(|it| is_test(&it.action)).map(|it| it.outputs.start);
            let mention = |variable: Variable| {
                let life = &mut lives[variable as usize];
                if life.mentions == 0 {
                    (life.first, life.calls) = (step, calls);
                }
                (life.last, life.meets_call) = (step, calls != life.calls);
                life.mentions += 1;
            };
            inputs.iter().filter_map(|it| it.variable()).chain(outputs).for_each(mention);
        }
    }
    all
}
