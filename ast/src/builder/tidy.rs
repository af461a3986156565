//! Removes what building step by step leaves behind, and gives a tree its promised form.

use std::cell::Cell;

use crate::tree::waits::MARK;
use crate::tree::{Action, Block, BlockId, Input, Liveness, Statement, Terminator, Tree};

/// Gives the tree's liveness, if that had to be worked out.
pub(super) fn tidy(tree: &mut Tree, is_local: &[bool]) -> Option<Liveness> {
    if tree.blocks.len() > 1 {
        skip_empty_blocks(&mut tree.blocks);
        sort_blocks(&mut tree.blocks);
        merge_blocks(&mut tree.blocks);
        sort_blocks(&mut tree.blocks);
    }
    propagate_copies(tree, is_local);
    drop_unused(tree);
    (tree.blocks.len() > 1 || is_local.contains(&true))
        .then(|| initialise_variables(tree))
        .flatten()
}

/// The blocks that can be reached. A block's first target follows it where possible.
pub(super) fn reverse_postorder(blocks: &[Block]) -> Vec<BlockId> {
    let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut path = vec![(0, blocks[0].successors())];
    seen[0] = true;
    while let Some((block, successors)) = path.last_mut() {
        match successors.next_back() {
            Some(next) if std::mem::replace(&mut seen[next as usize], true) => {}
            Some(next) => path.push((next, blocks[next as usize].successors())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

fn retarget(blocks: &mut [Block], new_ids: &[BlockId]) {
    for block in blocks {
        for target in block.targets.iter_mut().chain(&mut block.handler) {
            *target = new_ids[*target as usize];
        }
    }
}

fn skip_empty_blocks(blocks: &mut [Block]) {
    let mut destinations: Vec<_> = (0..blocks.len() as BlockId).collect();
    let (mut seen, mut chain) = (vec![false; blocks.len()], Vec::new());
    for mut at in 0..blocks.len() {
        while !std::mem::replace(&mut seen[at], true)
            && blocks[at].statements.is_empty()
            && blocks[at].pause.is_none()
            && matches!(blocks[at].terminator, Terminator::Jump)
        {
            chain.push(at);
            at = blocks[at].targets[0] as usize;
        }
        let destination = destinations[at];
        chain.drain(..).for_each(|skipped| destinations[skipped] = destination);
    }
    retarget(blocks, &destinations);
}

/// Gives each block's new number.
pub(super) fn sort_blocks(blocks: &mut Vec<Block>) -> Vec<BlockId> {
    let order = reverse_postorder(blocks);
    let mut new_ids = vec![0; blocks.len()];
    let mut old: Vec<_> = blocks.drain(..).map(Some).collect();
    for (new_id, old_id) in (0..).zip(order) {
        new_ids[old_id as usize] = new_id;
        blocks.extend(old[old_id as usize].take());
    }
    blocks.shrink_to_fit();
    retarget(blocks, &new_ids);
    new_ids
}

/// Joins a block to its only predecessor, unless they throw to different places or one is a
/// pause point.
fn merge_blocks(blocks: &mut [Block]) {
    let mut entries = vec![0_u32; blocks.len()];
    blocks.iter().flat_map(Block::successors).for_each(|target| entries[target as usize] += 1);
    let mut throws: Vec<_> = (blocks.iter())
        .map(|block| {
            matches!(block.terminator, Terminator::Unwind)
                || block.statements.iter().any(|statement| statement.action.may_throw())
        })
        .collect();
    for id in 0..blocks.len() {
        while matches!(blocks[id].terminator, Terminator::Jump) {
            let next = blocks[id].targets[0] as usize;
            let Ok([block, following]) = blocks.get_disjoint_mut([id, next]) else { break };
            if entries[next] != 1
                || block.pause.or(following.pause).is_some()
                || (throws[id] && throws[next] && block.handler != following.handler)
            {
                break;
            }
            throws[id] |= throws[next];
            block.statements.append(&mut following.statements);
            block.terminator = std::mem::replace(&mut following.terminator, Terminator::Unwind);
            block.inputs = std::mem::take(&mut following.inputs);
            block.targets = std::mem::take(&mut following.targets);
            block.position = following.position;
            block.handler = block.handler.or(following.handler);
        }
    }
}

/// Within each block, reads a variable itself rather than a copy, while it has not changed.
fn propagate_copies(tree: &mut Tree, is_local: &[bool]) {
    let mut clock = 0_u32;
    let mut assigned_at = vec![0; is_local.len()];
    let mut copy_of: Vec<Option<Input>> = vec![None; is_local.len()];
    let can_wait = tree.can_wait();
    for block in &mut tree.blocks {
        let start = Cell::new(clock);
        let original = |input: &mut Input, assigned_at: &[u32], copy_of: &[Option<Input>]| {
            if let Input::Variable(copy) = *input
                && let Some(source) = copy_of[copy as usize]
                && let copied_at = assigned_at[copy as usize]
                && copied_at > start.get()
                && source.variable().is_none_or(|source| assigned_at[source as usize] < copied_at)
            {
                *input = source;
            }
        };
        for statement in &mut block.statements {
            clock += 1;
            statement.inputs.iter_mut().for_each(|input| original(input, &assigned_at, &copy_of));
            // What a waiting frame holds must not depend on where blocks happen to end.
            if can_wait && statement.position.0 >= MARK {
                start.set(clock);
            }
            for output in statement.outputs.clone().map(|output| output as usize) {
                assigned_at[output] = clock;
                let copies = matches!(statement.action, Action::Copy) && !is_local[output];
                copy_of[output] = copies.then(|| statement.inputs[0]);
            }
        }
        block.inputs.iter_mut().for_each(|input| original(input, &assigned_at, &copy_of));
    }
}

/// Drops pure statements that nothing reads, and lets a statement assign the variable to which its
/// result would be copied next.
fn drop_unused(tree: &mut Tree) {
    let mut reads = vec![0_u32; tree.variables.len()];
    for block in &tree.blocks {
        let inputs = block.statements.iter().flat_map(|statement| &statement.inputs);
        for variable in inputs.chain(&block.inputs).filter_map(|input| input.variable()) {
            reads[variable as usize] += 1;
        }
    }
    for block in tree.blocks.iter_mut().rev() {
        // Those that are kept gather at the end.
        let (statements, mut kept) = (&mut block.statements, 0);
        for index in (0..statements.len()).rev() {
            let (first_kept, statement) = (statements.len() - kept, &statements[index]);
            let output = statement.outputs.start;
            if (statement.action.is_pure() || matches!(statement.action, Action::Vector(_)))
                && statement.outputs.clone().all(|output| reads[output as usize] == 0)
            {
                for variable in statement.inputs.iter().filter_map(|input| input.variable()) {
                    reads[variable as usize] -= 1;
                }
                continue;
            }
            let is_only_reader = |next: &&Statement| {
                matches!(next.action, Action::Copy)
                    && statement.outputs.len() == 1
                    && next.inputs[0] == Input::Variable(output)
                    && reads[output as usize] == 1
            };
            match statements.get(first_kept).filter(is_only_reader) {
                Some(copy) => statements[index].outputs = copy.outputs.clone(),
                None => kept += 1,
            }
            if let place = statements.len() - kept
                && place != index
            {
                statements.swap(index, place);
            }
        }
        statements.drain(..statements.len() - kept);
        statements.shrink_to_fit();
    }
}

fn initialise_variables(tree: &mut Tree) -> Option<Liveness> {
    let mut liveness = tree.liveness();
    let unset = liveness.live_in(0).filter(|&variable| variable >= tree.parameter_count);
    let assignments = unset.map(|variable| {
        let ty = tree.variables[variable as usize];
        Statement {
            action: Action::Copy,
            inputs: [Input::Constant(ty, ty.initial())].into_iter().collect(),
            outputs: variable..variable + 1,
            position: tree.position,
        }
    });
    tree.blocks[0].statements.splice(0..0, assignments);
    liveness.assign_at_entry(tree.parameter_count);
    tree.blocks.iter().all(|block| block.successors().all(|it| it != 0)).then_some(liveness)
}
