//! Which variables may still be read, found by walking back from each use.

use super::{Block, BlockId, Input, Terminator, Variable};

/// The variables that are live at the start of each block.
pub struct Liveness {
    live_in: Vec<Vec<Variable>>,
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Mention {
    variable: Variable,
    block: BlockId,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Read before any assignment in the block.
    Use,
    /// Assigned before anything in the block can throw.
    EarlyAssignment,
    LateAssignment,
}

fn mentions(blocks: &[Block], variable_count: usize) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let (mut used_in, mut assigned_in) = (vec![NONE; variable_count], vec![NONE; variable_count]);
    for (id, block) in (0..).zip(blocks) {
        let mut threw = false;
        let steps = block.statements.iter().map(|statement| {
            (&statement.inputs[..], statement.outputs.clone(), statement.action.may_throw())
        });
        for (inputs, outputs, may_throw) in steps.chain([(&block.inputs[..], 0..0, false)]) {
            for variable in inputs.iter().copied().filter_map(Input::variable) {
                let index = variable as usize;
                if assigned_in[index] != id && std::mem::replace(&mut used_in[index], id) != id {
                    mentions.push(Mention { variable, block: id, kind: Kind::Use });
                }
            }
            threw |= may_throw;
            for variable in outputs {
                if std::mem::replace(&mut assigned_in[variable as usize], id) != id {
                    let kind = if threw { Kind::LateAssignment } else { Kind::EarlyAssignment };
                    mentions.push(Mention { variable, block: id, kind });
                }
            }
        }
    }
    mentions.retain(|mention| used_in[mention.variable as usize] != NONE);
    mentions.sort_unstable_by_key(|mention| mention.variable);
    mentions
}

impl Liveness {
    pub(crate) fn new(blocks: &[Block], variable_count: usize) -> Liveness {
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (id, block) in blocks.iter().enumerate() {
            for &target in &block.targets {
                predecessors[target as usize].push((id, false));
            }
            if let Some(handler) = block.handler {
                predecessors[handler as usize].push((id, true));
            }
        }
        let mut live_in = vec![Vec::new(); blocks.len()];
        let mut assignments = vec![(NONE, Kind::Use); blocks.len()];
        let mut pending = Vec::new();
        for group in mentions(blocks, variable_count).chunk_by(|a, b| a.variable == b.variable) {
            let variable = group[0].variable;
            for mention in group {
                match mention.kind {
                    Kind::Use => pending.push(mention.block as usize),
                    kind => assignments[mention.block as usize] = (variable, kind),
                }
            }
            while let Some(block) = pending.pop() {
                if live_in[block].last() == Some(&variable) {
                    continue;
                }
                live_in[block].push(variable);
                for &(predecessor, by_throwing) in &predecessors[block] {
                    let (assigned, kind) = assignments[predecessor];
                    if assigned != variable || (by_throwing && kind == Kind::LateAssignment) {
                        pending.push(predecessor);
                    }
                }
            }
        }
        Liveness { live_in }
    }

    /// The variables that are live at the start of a block, in ascending order.
    pub fn live_in(&self, block: BlockId) -> &[Variable] {
        &self.live_in[block as usize]
    }

    /// The variables that are live once a block's statements have run, in ascending order.
    pub fn live_at_end(&self, block: &Block) -> Vec<Variable> {
        let handler = block.handler.filter(|_| matches!(block.terminator, Terminator::Unwind));
        let mut live: Vec<_> = block.inputs.iter().copied().filter_map(Input::variable).collect();
        let mut successors: Vec<_> = block.targets.iter().copied().chain(handler).collect();
        successors.sort_unstable();
        successors.dedup();
        for successor in successors {
            live.extend(self.live_in(successor));
        }
        live.sort();
        live.dedup();
        live
    }
}
