//! Moves variables into buffers on the heap, for a function that would otherwise have to save
//! very many at each of very many suspensions.

use perigord_heap::layout::BUFFER_ITEMS;
use perigord_heap::{Buffer, Value};

use super::{Builder, Label, tidy};
use crate::tree::waits::Spill;
use crate::tree::{Action, Input, Statement, Variable};
use crate::{Access, Effects, Machine, Position, Region, Type, Width};

/// A buffer, and the place in it.
type Home = (Input, Access);

impl Builder {
    /// Keeps variables in new buffers that nothing else can reach. Gives the block that makes those
    /// and goes on at `start`, which the function's entry does not lead to yet.
    pub(super) fn spill(&mut self, variables: &[Variable], start: Label) -> Label {
        let mut can_move = vec![true; self.tree.variables.len()];
        can_move[..self.tree.parameter_count as usize].fill(false);
        // These blocks run before there are buffers.
        for id in tidy::reverse_postorder(&self.tree.blocks) {
            let block = &self.tree.blocks[id as usize];
            let inputs = block.statements.iter().flat_map(|it| &it.inputs).chain(&block.inputs);
            let outputs = block.statements.iter().flat_map(|it| it.outputs.clone());
            let mentioned = inputs.filter_map(|input| input.variable()).chain(outputs);
            mentioned.for_each(|variable| can_move[variable as usize] = false);
        }
        let moved = variables.iter().copied().filter(|&it| can_move[it as usize]);
        let (values, numbers): (Vec<_>, Vec<_>) =
            moved.partition(|&it| self.tree.variables[it as usize] == Type::Value);

        let (fresh, mut homes) = (self.new_block(), vec![None; can_move.len()]);
        self.switch_to(fresh);
        for (group, are_values) in [(values, true), (numbers, false)] {
            let length = group.len();
            let buffer =
                self.builtin("make a frame", Effects::PURE.allocating(), (), move |thread, ()| {
                    Ok(match are_values {
                        true => Value::from(Buffer::new(thread.heap(), length, Value::UNDEFINED)),
                        false => Value::from(Buffer::new(thread.heap(), length, 0_u64)),
                    })
                });
            let buffer = self.input(buffer.expect("only the steps of a case can stop").into());
            if let (Some(waits), Some(buffer)) = (&mut self.tree.waits, buffer.variable()) {
                let variables = group.clone();
                waits.spills.push(Spill { buffer, variables, holds_values: are_values });
            }
            for (offset, variable) in (BUFFER_ITEMS as i32..).step_by(8).zip(group) {
                let width = Width::of(self.tree.variables[variable as usize]);
                homes[variable as usize] =
                    Some((buffer, Access::new(width, Region::THREAD, offset)));
            }
        }
        self.jump(start);
        (0..self.tree.blocks.len()).for_each(|block| self.spill_in(block, &homes));
        fresh
    }

    /// Loads before each read, and stores after each assignment.
    fn spill_in(&mut self, block: usize, homes: &[Option<Home>]) {
        let mut steps = Vec::new();
        for mut statement in std::mem::take(&mut self.tree.blocks[block].statements) {
            let (outputs, position) = (statement.outputs.clone(), statement.position);
            self.reload(&mut statement.inputs, homes, position, &mut steps);
            steps.push(statement);
            steps.extend(outputs.filter_map(|output| {
                let (buffer, access) = (*homes.get(output as usize)?)?;
                let inputs = [buffer, Input::Variable(output)].into();
                Some(Statement { action: Action::Store(access), inputs, outputs: 0..0, position })
            }));
        }
        let mut inputs = std::mem::take(&mut self.tree.blocks[block].inputs);
        self.reload(&mut inputs, homes, self.tree.blocks[block].position, &mut steps);
        let block = &mut self.tree.blocks[block];
        (block.statements, block.inputs) = (steps, inputs);
    }

    fn reload(
        &mut self,
        inputs: &mut [Input],
        homes: &[Option<Home>],
        position: Position,
        steps: &mut Vec<Statement>,
    ) {
        for input in inputs {
            let home = input.variable().and_then(|variable| *homes.get(variable as usize)?);
            let Some((buffer, access)) = home else { continue };
            let loaded = self.new_variable(access.width.ty());
            let (inputs, outputs) = ([buffer].into_iter().collect(), loaded..loaded + 1);
            steps.push(Statement { action: Action::Load(access), inputs, outputs, position });
            *input = Input::Variable(loaded);
        }
    }
}
