//! Cells for a frame that is run from the tree itself, and so needs one even for a variable that the nodes fold away.

use perigord_ast::tree::BlockId;

use crate::program::Program;

const NONE: u32 = u32::MAX;

pub(crate) struct Slots {
    pub of_variable: Box<[u32]>,
    pub count: usize,
    /// The most inputs that a step has.
    pub most_inputs: usize,
}

/// Variables that live within one block share their cells.
pub(crate) fn assign(program: &Program) -> Slots {
    let tree = &program.tree;
    let (mut slots, mut homes) =
        (vec![NONE; tree.variables.len()], vec![NONE; tree.variables.len()]);
    for variable in program.liveness.live_in_any(0..tree.blocks.len() as BlockId) {
        slots[variable as usize] = program.code.cell_of(variable);
    }
    let mut count = program.variable_cells() as u32;
    let mut give_own = |slot: &mut u32| {
        if *slot == NONE {
            *slot = count;
            count += 1;
        }
    };
    slots[..tree.parameter_count as usize].iter_mut().for_each(&mut give_own);
    let outputs = |id: BlockId| {
        tree.blocks[id as usize]
            .statements
            .iter()
            .flat_map(|it| it.outputs.clone())
            .map(|it| it as usize)
    };
    for id in 0..tree.blocks.len() as BlockId {
        for output in outputs(id) {
            if ![NONE, id].contains(&std::mem::replace(&mut homes[output], id)) {
                give_own(&mut slots[output]);
            }
        }
    }
    let mut most = count;
    for id in 0..tree.blocks.len() as BlockId {
        let mut next = count;
        for output in outputs(id) {
            if slots[output] == NONE {
                slots[output] = next;
                next += 1;
            }
        }
        most = most.max(next);
    }
    let inputs = tree
        .blocks
        .iter()
        .flat_map(|it| it.statements.iter().map(|it| it.inputs.len()).chain([it.inputs.len()]));
    Slots {
        of_variable: slots.into(),
        count: most as usize,
        most_inputs: inputs.max().unwrap_or(0),
    }
}
