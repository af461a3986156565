//! Finds the statements that can become subtrees of the one that reads them.

use perigord_ast::tree::{Action, Block, Liveness, Terminator, Tree, Variable};

use crate::coalescing::coalesce;

const NONE: u32 = u32::MAX;
/// Subtrees are evaluated by recursion.
const DEEPEST: u32 = 12;

/// How each variable is used, over the whole tree.
pub(crate) struct Usage {
    /// For each variable, the one that stands for it here.
    pub names: Vec<Variable>,
    pub first_block: Vec<u32>,
    pub last_block: Vec<u32>,
    /// Whether it needs its cell throughout those blocks.
    pub spans_blocks: Vec<bool>,
    mentions: Vec<u32>,
    /// Scratch: where in the current block it is next read, and next assigned.
    next_read: Vec<u32>,
    next_assigned: Vec<u32>,
}

/// The variables that a statement reads or assigns; with the block's length, those of its terminator.
pub(crate) fn mentioned(
    names: &[Variable],
    block: &Block,
    index: usize,
) -> impl Iterator<Item = Variable> {
    let statement = block.statements.get(index);
    let (inputs, outputs) =
        statement.map_or((&block.inputs[..], 0..0), |it| (&it.inputs, it.outputs.clone()));
    inputs.iter().filter_map(|input| input.variable()).chain(outputs).map(|it| names[it as usize])
}

fn takes_subtrees(block: &Block, index: usize) -> bool {
    match block.statements.get(index).map(|statement| &statement.action) {
        Some(action) => {
            action.is_pure()
                || matches!(action, Action::Load(_) | Action::Store(_) | Action::Divide(..))
        }
        None => block.inputs.len() == 1 && !matches!(block.terminator, Terminator::TailCall(_)),
    }
}

impl Usage {
    pub fn new(tree: &Tree, liveness: &Liveness) -> Usage {
        let (count, names) = (tree.variables.len(), coalesce(tree, liveness));
        let mut usage = Usage {
            names: Vec::new(),
            first_block: vec![NONE; count],
            last_block: vec![0; count],
            spans_blocks: vec![false; count],
            mentions: vec![0; count],
            next_read: vec![NONE; count],
            next_assigned: vec![NONE; count],
        };
        (0..tree.parameter_count).for_each(|parameter| usage.extend(parameter, 0, true));
        for (id, block) in (0..).zip(&tree.blocks) {
            for variable in
                (0..=block.statements.len()).flat_map(|index| mentioned(&names, block, index))
            {
                usage.mentions[variable as usize] += 1;
                usage.extend(variable, id, false);
            }
        }
        let blocks = 0..tree.blocks.len() as u32;
        liveness.first_live_in(blocks.clone(), |variable, id| {
            usage.extend(names[variable as usize], id, true)
        });
        liveness.first_live_in(blocks.rev(), |variable, id| {
            usage.extend(names[variable as usize], id, true)
        });
        Usage { names, ..usage }
    }

    fn extend(&mut self, variable: Variable, block: u32, spans: bool) {
        let index = variable as usize;
        self.first_block[index] = self.first_block[index].min(block);
        self.last_block[index] = self.last_block[index].max(block);
        self.spans_blocks[index] |= spans || self.first_block[index] != block;
    }

    /// For each statement and then the terminator, the index of the one in whose tree it runs.
    pub fn roots(&mut self, tree: &Tree, block: &Block) -> Vec<u32> {
        let end = block.statements.len();
        let (mut roots, mut depths): (Vec<_>, _) = ((0..=end as u32).collect(), vec![0; end + 1]);
        // A frame that waits in a call needs its variables in their cells.
        let (mut next_write, mut next_wait) = (NONE, NONE);
        let (names, name) = (&self.names, |variable: Variable| self.names[variable as usize]);
        mentioned(names, block, end)
            .for_each(|variable| self.next_read[variable as usize] = end as u32);
        for (index, statement) in block.statements.iter().enumerate().rev() {
            let reads = || statement.inputs.iter().filter_map(|input| input.variable()).map(name);
            // It can wait until, at the latest, the statement that changes what it reads.
            let deadline = match &statement.action {
                action if action.is_pure() => Some(next_wait),
                Action::Load(access) if !access.volatile => Some(next_write),
                Action::Holds(_) => Some(next_write),
                _ => None,
            };
            if let Some(deadline) = deadline
                && let output = name(statement.outputs.start) as usize
                && self.mentions[output] == 2
                && !self.spans_blocks[output]
                && let reader = self.next_read[output] as usize
                && reader <= end
                && takes_subtrees(block, reader)
                && depths[reader] < DEEPEST
                && roots[reader]
                    <= reads().map(|it| self.next_assigned[it as usize]).fold(deadline, u32::min)
            {
                (roots[index], depths[index]) = (roots[reader], depths[reader] + 1);
            }
            if deadline.is_none() {
                next_write = index as u32;
                if tree.waits_at(statement.position) {
                    next_wait = next_write;
                }
            }
            statement
                .outputs
                .clone()
                .map(name)
                .for_each(|it| self.next_assigned[it as usize] = index as u32);
            reads().for_each(|variable| self.next_read[variable as usize] = index as u32);
        }
        for variable in (0..=end).flat_map(|index| mentioned(names, block, index)) {
            (self.next_read[variable as usize], self.next_assigned[variable as usize]) =
                (NONE, NONE);
        }
        roots
    }
}
