//! Paths through a function, and the values that are live on them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use perigord_bitcode::{BlockId, Body, Op, Value, ValueId};

use super::roles::Role;
use crate::basics::operands::{base_of, constant_integer, local_operands, op_of};

pub(super) fn blocks(body: &Body) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
    (0..body.block_count() as u32).map(BlockId)
}

pub(super) fn block_of(body: &Body, index: usize) -> BlockId {
    blocks(body).find(|&block| body.block(block).contains(&index)).expect("it is in the body")
}

pub(super) fn terminator<'a>(body: &'a Body, block: BlockId) -> &'a Op {
    &body.instructions()[body.block(block).end - 1].op
}

/// For each block that leads to one of the goals, the next on the shortest way. A goal has itself.
pub(super) fn ways_to(
    body: &Body,
    goals: impl Iterator<Item = BlockId>,
) -> BTreeMap<BlockId, BlockId> {
    let mut predecessors = vec![Vec::new(); body.block_count()];
    for block in blocks(body) {
        terminator(body, block).for_each_successor(|next| predecessors[next.index()].push(block));
    }
    let mut ways = BTreeMap::from_iter(goals.map(|goal| (goal, goal)));
    let mut queue = VecDeque::from_iter(ways.keys().copied());
    while let Some(next) = queue.pop_front() {
        for &block in &predecessors[next.index()] {
            ways.entry(block).or_insert_with(|| (queue.push_back(block), next).1);
        }
    }
    ways
}

/// The instructions of a shortest path from the function's entry through the one at `site`.
pub(super) fn path_to(body: &Body, site: usize) -> Vec<usize> {
    let last = block_of(body, site);
    let ways = ways_to(body, [last].into_iter());
    let earlier = std::iter::successors(Some(BlockId(0)), |block| ways.get(block).copied());
    let earlier = earlier.take_while(|&block| block != last).flat_map(|block| body.block(block));
    earlier.chain(body.block(last).start..=site).collect()
}

/// By its index, the values that are live across each call. An `alloca` stands for its contents,
/// and for the pointers into it.
pub(crate) fn live_across_calls(body: &Body) -> BTreeMap<usize, Vec<ValueId>> {
    let mut live_in = vec![BTreeSet::new(); body.block_count()];
    let (mut across, mut has_grown) = (BTreeMap::new(), true);
    let variable = |pointer| Some(base_of(body, pointer)).filter(|&it| is_alloca(body, it));
    while std::mem::take(&mut has_grown) {
        for block in blocks(body).rev() {
            let mut live = BTreeSet::new();
            terminator(body, block).for_each_successor(|next| {
                live.extend(&live_in[next.index()]);
                live.extend(incoming(body, block, next).map(|it| it.1));
            });
            for index in body.block(block).rev() {
                let instruction = &body.instructions()[index];
                instruction.result.inspect(|result| _ = live.remove(result));
                if instruction.op.call().is_some() {
                    across.insert(index, Vec::from_iter(live.iter().copied()));
                }
                match (&instruction.op, Role::of(body, &instruction.op)) {
                    (Op::Phi(_), _) | (_, Role::Ignored | Role::Expire(_)) => {}
                    (_, Role::Declare(variable)) if is_fixed(body, variable) => {
                        _ = live.remove(&variable)
                    }
                    (&Op::GetElementPtr { base, ref indices, .. }, _)
                        if variable(base).is_some_and(|it| is_fixed(body, it)) =>
                    {
                        live.extend(indices)
                    }
                    (&Op::Store { address, value, .. }, _)
                        if variable(address).is_some_and(|it| is_fixed(body, it)) =>
                    {
                        _ = live.insert(value)
                    }
                    (op, _) => live.extend(
                        local_operands(body, op)
                            .into_iter()
                            .flat_map(|it| [it, variable(it).unwrap_or(it)]),
                    ),
                }
            }
            has_grown |= live != live_in[block.index()];
            live_in[block.index()] = live;
        }
    }
    across
}

/// Each phi of a block, with what it takes on the edge from another.
pub(super) fn incoming<'a>(
    body: &'a Body,
    from: BlockId,
    to: BlockId,
) -> impl Iterator<Item = (ValueId, ValueId)> + 'a {
    body.instructions()[body.block(to)].iter().map_while(move |phi| match &phi.op {
        Op::Phi(edges) => phi.result.zip(edges.iter().find(|it| it.1 == from).map(|it| it.0)),
        _ => None,
    })
}

pub(super) fn is_alloca(body: &Body, value: ValueId) -> bool {
    matches!(op_of(body, value), Some(Op::Alloca { .. }))
}

/// Whether an `alloca` has its place from the function's entry on.
fn is_fixed(body: &Body, alloca: ValueId) -> bool {
    matches!(op_of(body, alloca), Some(&Op::Alloca { count, .. }) if constant_integer(body, count).is_some())
        && matches!(body.value(alloca), Value::Instruction(index) if index < body.block(BlockId(0)).end)
}

pub(super) fn ways_to_return(body: &Body) -> BTreeMap<BlockId, BlockId> {
    ways_to(body, blocks(body).filter(|&it| matches!(terminator(body, it), Op::Return(_))))
}

/// The instructions that can run after the one at `index`.
pub(super) fn after(body: &Body, index: usize) -> impl Iterator<Item = usize> {
    let (first, mut seen) = (block_of(body, index), BTreeSet::new());
    let mut waiting = vec![first];
    while let Some(block) = waiting.pop() {
        terminator(body, block)
            .for_each_successor(|next| waiting.extend(seen.insert(next).then_some(next)));
    }
    (index + 1..body.block(first).end).chain(seen.into_iter().flat_map(|it| body.block(it)))
}
