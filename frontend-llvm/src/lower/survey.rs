//! What must be known of a whole function before any of it is lowered.

use std::collections::HashSet;

use perigord_bitcode::Ordering::NotAtomic;
use perigord_bitcode::{BlockId, Body, Op, Type, Value, ValueId};

use super::jumps::{flushes_registers, needs_checkpoint, returns_twice};
use crate::basics::operands::{constant_integer, intrinsic_name};
use crate::basics::shape::Scalar;
use crate::image::Image;

#[derive(Default)]
pub(super) struct Survey {
    /// The blocks that can be reached, each after those that dominate it.
    pub order: Vec<BlockId>,
    /// Whether the side stack's top moves after the function's entry.
    pub moves_stack: bool,
    pub has_landing_pads: bool,
    pub sets_jumps: bool,
    pub flushes_registers: bool,
    pub has_vectors: bool,
    pub is_checkpointed: bool,
    /// For a checkpointed function, the results that are used outside their blocks. For a pausable
    /// one, the vectors that may be live at a pause.
    pub leaving: HashSet<ValueId>,
    pub is_pausable: bool,
    /// For a pausable program's function, how many edges lead to each block.
    entries: Vec<u32>,
    first_value: usize,
    uses: Vec<Use>,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    None,
    /// Only as the address of loads and stores of this many bytes, in this block.
    Address(u8, BlockId),
    Other,
}

impl Survey {
    /// That of a function in which nothing is special.
    pub fn blank(body: &Body) -> Survey {
        let first_value = body.module().value_count();
        Survey {
            first_value,
            uses: vec![Use::None; body.value_count() - first_value],
            ..Survey::default()
        }
    }

    pub fn of(body: &Body, image: &Image) -> Survey {
        let is_pausable = image.is_pausable;
        let entries = vec![0; if is_pausable { body.block_count() } else { 0 }];
        let mut survey = Survey { order: reverse_postorder(body), entries, ..Survey::blank(body) };
        for block in survey.order.clone() {
            // A pointer that is held across a pause must be whole.
            let mut last_pause = 0;
            for (at, instruction) in body.block(block).zip(&body.instructions()[body.block(block)])
            {
                let is_held =
                    |it| matches!(body.value(it), Value::Instruction(at) if at < last_pause);
                let access =
                    |address, ty| match Scalar::of(body.module().types(), ty).map(Scalar::bytes) {
                        Some(bytes @ (1 | 2 | 4 | 8)) if !is_held(address) => {
                            Use::Address(bytes as u8, block)
                        }
                        _ => Use::Other,
                    };
                let is_vector = |ty| matches!(body.module().types()[ty], Type::Vector { .. });
                survey.has_vectors |= is_vector(instruction.ty);
                instruction.op.for_each_operand(|operand| {
                    if !is_vector(body.type_of(operand)) {
                        return;
                    }
                    survey.has_vectors = true;
                    let is_here = matches!(body.value(operand), Value::Instruction(at) if body.block(block).contains(&at));
                    if is_pausable && (!is_here || is_held(operand) || matches!(instruction.op, Op::Phi(_))) {
                        survey.leaving.insert(operand);
                    }
                });
                match instruction.op {
                    Op::Load { address, ordering: NotAtomic, .. } => {
                        survey.note(address, access(address, instruction.ty))
                    }
                    Op::Store { address, value, ordering: NotAtomic, .. } => {
                        survey.note(address, access(address, body.type_of(value)));
                        survey.note(value, Use::Other);
                    }
                    ref op => op.for_each_operand(|operand| survey.note(operand, Use::Other)),
                }
                match instruction.op {
                    Op::Alloca { count, .. } => {
                        survey.moves_stack |=
                            block.0 != 0 || constant_integer(body, count).is_none()
                    }
                    Op::LandingPad { .. } => survey.has_landing_pads = true,
                    _ => {}
                }
                if let Some(call) = instruction.op.call() {
                    survey.sets_jumps |= returns_twice(body, call, image);
                    survey.moves_stack |=
                        intrinsic_name(body, call.callee).is_some_and(|it| it.starts_with("stack"));
                    if is_pausable && intrinsic_name(body, call.callee).is_none() {
                        last_pause = at;
                    }
                }
                if is_pausable {
                    instruction.op.for_each_successor(|next| survey.entries[next.index()] += 1);
                }
            }
        }
        let is_ignored = |id: ValueId| survey.uses[id.index() - survey.first_value] == Use::None;
        survey.flushes_registers = flushes_registers(body, image, is_ignored);
        survey.is_checkpointed = survey.sets_jumps && needs_checkpoint(body, is_pausable);
        survey.is_pausable = is_pausable && !survey.is_checkpointed;
        for &block in survey.order.iter().filter(|_| survey.is_checkpointed) {
            let here = body.block(block);
            for op in body.instructions()[here.clone()].iter().map(|it| &it.op) {
                op.for_each_operand(|operand| match body.value(operand) {
                    Value::Instruction(at) if !here.contains(&at) || matches!(op, Op::Phi(_)) => {
                        _ = survey.leaving.insert(operand)
                    }
                    _ => {}
                });
            }
        }
        survey
    }

    fn note(&mut self, value: ValueId, new: Use) {
        if let Some(index) = value.index().checked_sub(self.first_value) {
            let old = &mut self.uses[index];
            *old = if *old == Use::None || *old == new { new } else { Use::Other };
        }
    }

    /// Whether a pause may be wanted at the block's start. The tree's own loops decide.
    pub fn may_head_loop(&self, block: BlockId) -> bool {
        self.is_pausable && self.entries[block.index()] > 1
    }

    /// How many bytes are moved through a pointer, if that is all it is used for, and only in `block`.
    pub fn access_size(&self, pointer: ValueId, block: BlockId) -> Option<u64> {
        match self.uses[pointer.index() - self.first_value] {
            Use::Address(bytes, within) if within == block && !self.sets_jumps => {
                Some(bytes.into())
            }
            _ => None,
        }
    }
}

pub(super) fn reverse_postorder(body: &Body) -> Vec<BlockId> {
    let (mut order, mut seen) = (Vec::new(), vec![false; body.block_count()]);
    let mut stack = vec![(BlockId(0), false)];
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            stack.push((block, true));
            body.instructions()[body.block(block).end - 1]
                .op
                .for_each_successor(|next| stack.push((next, false)));
        }
    }
    order.reverse();
    order
}
