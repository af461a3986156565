//! Where the `alloca`s of a frame in a snapshot of version 1 live. Such a snapshot has only a sum
//! of that, so this rule is part of its format: it never changes, and shares nothing with
//! [`slots`](super::slots).

use std::collections::HashMap;

use perigord_bitcode::{
    Attribute, BlockId, Body, CastOp, GlobalId, Op, Ordering, Type, TypeId, Types, ValueId,
};

use super::survey::reverse_postorder;
use crate::basics::constants::Walk;
use crate::basics::operands::{constant_integer, intrinsic_name};
use crate::image::FrameLayout;

struct Alloca {
    size: u64,
    align: u64,
    /// Unless it is in memory, a bit for each byte at which an access starts or ends.
    edges: Option<u128>,
}

#[derive(Default)]
struct Allocas {
    all: Vec<Alloca>,
    /// Pointers at constant offsets from them.
    pointers: HashMap<ValueId, (usize, u64)>,
}

impl Allocas {
    fn declare(&mut self, pointer: ValueId, size: u64, align: u64) {
        self.pointers.insert(pointer, (self.all.len(), 0));
        self.all.push(Alloca { size, align, edges: (size <= 128).then_some(0) });
    }

    fn follow(&self, body: &Body, op: &Op) -> Option<(usize, u64)> {
        let (base, indices, mut walk) = match op {
            Op::Cast { op: CastOp::Bitcast, value } => return self.pointers.get(value).copied(),
            Op::GetElementPtr { source, base, indices, .. } => (base, indices, Walk::new(*source)),
            _ => return None,
        };
        indices.iter().try_fold(*self.pointers.get(base)?, |(alloca, offset), &index| {
            let sign = body.module().types().scalar_bits(body.type_of(index))?.min(64) - 1;
            let steps = constant_integer(body, index).filter(|it| it >> sign == 0)?;
            let (field, stride) = walk.step(body.module(), Some(steps)).ok()?;
            Some((alloca, steps.checked_mul(stride)?.checked_add(field)?.checked_add(offset)?))
        })
    }

    fn touch(&mut self, pointer: ValueId, at: u64, bytes: u64) {
        let Some(&(index, offset)) = self.pointers.get(&pointer) else { return };
        let ends = [offset.saturating_add(at), offset.saturating_add(at).saturating_add(bytes)];
        let alloca = &mut self.all[index];
        let marks = ends.map(|end| 1_u128.unbounded_shl(end as u32));
        let edges = alloca.edges.filter(|_| ends[1] <= alloca.size);
        alloca.edges = edges.map(|edges| edges | marks[0] | marks[1]);
    }

    fn expose(&mut self, pointer: ValueId) {
        self.touch(pointer, 0, u64::MAX);
    }

    /// Touches each scalar of a value.
    fn touch_value(&mut self, types: &Types, pointer: ValueId, at: u64, ty: TypeId) {
        if self.pointers.get(&pointer).is_none_or(|it| self.all[it.0].edges.is_none()) {
            return;
        }
        let lanes = if let Type::Vector { length, .. } = types[ty] { length.into() } else { 1 };
        match types.scalar_bits(types.scalar(ty)).map(u64::from) {
            Some(bits) if bits % 8 != 0 => self.touch(pointer, at, (bits * lanes).div_ceil(8)),
            Some(bits) => {
                (0..lanes).for_each(|it| self.touch(pointer, at + it * bits / 8, bits / 8))
            }
            None if types.size(ty) == 0 => {}
            None => (0..)
                .map_while(|index| types.member(ty, index))
                .for_each(|(member, offset)| self.touch_value(types, pointer, at + offset, member)),
        }
    }

    fn observe(&mut self, body: &Body, op: &Op, ty: TypeId) {
        let types = body.module().types();
        match (op, op.call()) {
            (&Op::Load { address, volatile: false, ordering: Ordering::NotAtomic, .. }, _) => {
                self.touch_value(types, address, 0, ty)
            }
            (
                &Op::Store {
                    address, value, volatile: false, ordering: Ordering::NotAtomic, ..
                },
                _,
            ) => {
                self.expose(value);
                self.touch_value(types, address, 0, body.type_of(value));
            }
            (_, Some(call)) => {
                let stem = intrinsic_name(body, call.callee).and_then(|it| it.split_once('.'));
                let constant = |at: usize| constant_integer(body, *call.arguments.get(at)?);
                self.expose(call.callee);
                for (at, &argument) in call.arguments.iter().enumerate() {
                    match (stem.map(|it| it.0), at, constant(2), constant(3)) {
                        (Some("lifetime"), ..) => {}
                        (Some("memcpy" | "memmove" | "memset"), 0 | 1, Some(bytes), Some(0)) => {
                            self.touch(argument, 0, bytes)
                        }
                        _ if call.attributes.parameter(at).has(Attribute::SwiftError) => {
                            self.touch(argument, 0, 8)
                        }
                        _ => self.expose(argument),
                    }
                }
            }
            _ => op.for_each_operand(|operand| self.expose(operand)),
        }
    }

    fn of(body: &Body, function: GlobalId) -> Option<Allocas> {
        let (mut allocas, types) = (Allocas::default(), body.module().types());
        let attributes = &body.module().global(function).function()?.attributes;
        for (index, argument) in body.arguments().enumerate() {
            let set = attributes.parameter(index);
            if let Some(ty) = set.pointee().filter(|_| set.has(Attribute::ByVal)) {
                allocas.declare(argument, types.size(ty), set.align().unwrap_or(types.align(ty)));
            } else if set.has(Attribute::SwiftError) {
                allocas.declare(argument, 8, 8);
            }
        }
        for instruction in &body.instructions()[body.block(BlockId(0))] {
            if let Op::Alloca { allocated: ty, count, align, .. } = instruction.op
                && let Some(count) = constant_integer(body, count)
            {
                let align = if align == 0 { types.align(ty) } else { align };
                allocas.declare(instruction.result?, types.size(ty).saturating_mul(count), align);
            }
        }
        let blocks = reverse_postorder(body);
        let reached = || blocks.iter().flat_map(|&block| &body.instructions()[body.block(block)]);
        for instruction in reached() {
            allocas.pointers.extend(instruction.result.zip(allocas.follow(body, &instruction.op)));
        }
        for instruction in reached() {
            if !instruction.result.is_some_and(|it| allocas.pointers.contains_key(&it)) {
                allocas.observe(body, &instruction.op, instruction.ty);
            }
        }
        Some(allocas)
    }
}

/// The layout of a function's frames, unless it has not the sum that they were saved with.
pub(crate) fn frame_layout(body: &Body, function: GlobalId, saved_sum: u32) -> Option<FrameLayout> {
    let (mut layout, mut words) =
        (FrameLayout { offsets: Vec::new(), size: 0, align: 16 }, Vec::new());
    for Alloca { size, align, edges } in Allocas::of(body, function)?.all {
        let offset = layout.size.next_multiple_of(align);
        layout.offsets.push(edges.is_none().then_some(offset));
        let Some(edges) = edges else {
            words.extend([1, offset]);
            (layout.size, layout.align) =
                (offset.checked_add(size.max(1))?, layout.align.max(align));
            continue;
        };
        // Each variable holds up to eight bytes, from one edge to the next.
        let next = |&at: &u64| (at + 1..size).find(|end| edges >> end & 1 == 1 || end - at == 8);
        words
            .extend([0, 0].into_iter().chain(std::iter::successors((size > 0).then_some(0), next)));
    }
    let sum = crc32fast::hash(&Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes)));
    (sum == saved_sum).then_some(layout)
}
