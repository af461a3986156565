//! Decides where each fixed `alloca` lives.
//!
//! One whose address is used only to reach constant offsets within it is *promoted*: it is cut
//! wherever an access starts or ends, and each slice becomes a variable. The rest share one frame
//! on the side stack. A function that a snapshot has frames of keeps the layout that those have.

use std::collections::HashMap;

use perigord_bitcode::{Attribute, BlockId, Body, Call, CastOp, Op, Ordering, TypeId, ValueId};

use super::emit::{Emitter, Variable};
use super::memory::stored_parts;
use super::pausing::Name;
use super::survey::Survey;
use crate::basics::operands::constant_offset;
use crate::basics::operands::{constant_integer, intrinsic_name};
use crate::basics::prototype::Passing;
use crate::basics::shape::{self, Scalar};
use crate::image::FrameLayout;

const MAX_PROMOTED_BYTES: u64 = 128;
/// More than a side stack holds, and far from overflowing.
const TOO_LARGE: u64 = 1 << 48;

pub(super) struct Slice {
    pub offset: u64,
    pub scalar: Scalar,
    pub variable: Variable,
}

struct Slot {
    pointer: ValueId,
    size: u64,
    align: u64,
    escapes: bool,
    /// A bit for each byte at which a slice starts.
    cuts: u128,
    /// The same, for those that are accessed as floats.
    floats: u128,
    slices: Vec<Slice>,
    frame_offset: u64,
}

impl Slot {
    /// The offset and the size of each slice that it has if it is promoted.
    fn pieces(&self) -> impl Iterator<Item = (u64, u64)> + use<> {
        let (size, cuts) = (self.size, self.cuts);
        let piece = move |offset: u64| {
            let to_cut = || u64::from((cuts >> offset >> 1).trailing_zeros()) + 1;
            (offset < size).then(|| (offset, to_cut().min(size - offset).min(8)))
        };
        std::iter::successors(piece(0), move |&(offset, bytes)| piece(offset + bytes))
    }
}

#[derive(Default)]
pub(super) struct Slots {
    slots: Vec<Slot>,
    /// The slot and offset of each pointer that is known to be into one.
    pointers: HashMap<ValueId, (usize, u64), foldhash::fast::FixedState>,
    pub frame_size: u64,
    pub frame_align: u64,
}

impl Slots {
    /// Finds the slots and how they are used. They get their places from [`place`](Self::place).
    pub fn of(body: &Body, survey: &Survey, params: &[Passing]) -> Slots {
        let mut slots = Slots::default();
        let types = body.module().types();
        for (argument, passing) in body.arguments().zip(params) {
            match *passing {
                Passing::ByVal { size, align } => slots.add(argument, size, align),
                Passing::SwiftError => slots.add(argument, 8, 8),
                Passing::Direct { .. } => {}
            }
        }
        for instruction in &body.instructions()[body.block(BlockId(0))] {
            if let (&Op::Alloca { allocated, count, align, .. }, Some(result)) =
                (&instruction.op, instruction.result)
                && let Some(count) = constant_integer(body, count)
            {
                let align = if align == 0 { types.align(allocated) } else { align };
                slots.add(result, types.size(allocated).saturating_mul(count), align);
            }
        }
        if !slots.slots.is_empty() {
            let all =
                || survey.order.iter().flat_map(|&block| &body.instructions()[body.block(block)]);
            for instruction in all() {
                if let Some(pointer) = slots.derive(body, &instruction.op) {
                    slots.pointers.extend(instruction.result.map(|result| (result, pointer)));
                }
            }
            for instruction in all()
                .filter(|it| it.result.is_none_or(|id| !slots.pointers.contains_key(&id)))
                .collect::<Vec<_>>()
            {
                slots.note_uses(body, &instruction.op, instruction.ty);
            }
        }
        slots
    }

    fn add(&mut self, pointer: ValueId, size: u64, align: u64) {
        self.pointers.insert(pointer, (self.slots.len(), 0));
        let escapes = size > MAX_PROMOTED_BYTES;
        self.slots.push(Slot {
            pointer,
            size,
            align,
            escapes,
            cuts: 1,
            floats: 0,
            slices: Vec::new(),
            frame_offset: 0,
        });
    }

    fn derive(&self, body: &Body, op: &Op) -> Option<(usize, u64)> {
        match *op {
            Op::Cast { op: CastOp::Bitcast, value } => self.pointers.get(&value).copied(),
            Op::GetElementPtr { source, base, ref indices, .. } => {
                let (slot, offset) = *self.pointers.get(&base)?;
                Some((slot, offset.checked_add(constant_offset(body, source, indices)?)?))
            }
            _ => None,
        }
    }

    fn note_uses(&mut self, body: &Body, op: &Op, ty: TypeId) {
        match *op {
            Op::Load { address, volatile: false, ordering: Ordering::NotAtomic, .. } => {
                self.access(body, address, ty)
            }
            Op::Store {
                address, value, volatile: false, ordering: Ordering::NotAtomic, ..
            } => {
                self.access(body, address, body.type_of(value));
                self.escape(value);
            }
            _ => match op.call() {
                Some(call) => self.note_call(body, call),
                None => op.for_each_operand(|operand| self.escape(operand)),
            },
        }
    }

    fn note_call(&mut self, body: &Body, call: &Call) {
        let name = intrinsic_name(body, call.callee).unwrap_or("");
        let constant = |index: usize| constant_integer(body, *call.arguments.get(index)?);
        let is_copy = ["memcpy.", "memmove.", "memset."].iter().any(|it| name.starts_with(it));
        let length = constant(2).filter(|_| is_copy && constant(3) == Some(0));
        self.escape(call.callee);
        for (index, &argument) in call.arguments.iter().enumerate() {
            match length {
                _ if name.starts_with("lifetime.") => {}
                Some(length) if index < 2 => self.cut(argument, 0, length, false),
                _ if call.attributes.parameter(index).has(Attribute::SwiftError) => {
                    self.cut(argument, 0, 8, false)
                }
                _ => self.escape(argument),
            }
        }
    }

    fn escape(&mut self, pointer: ValueId) {
        if let Some(&(slot, _)) = self.pointers.get(&pointer) {
            self.slots[slot].escapes = true;
        }
    }

    fn access(&mut self, body: &Body, pointer: ValueId, ty: TypeId) {
        if self.pointers.get(&pointer).is_none_or(|&(slot, _)| self.slots[slot].escapes) {
            return;
        }
        let Ok(leaves) = shape::leaves(body.module().types(), ty) else {
            return self.escape(pointer);
        };
        for (at, scalar) in leaves.into_iter().flat_map(stored_parts) {
            self.cut(pointer, at, scalar.bytes(), scalar.ty().is_float());
        }
    }

    fn cut(&mut self, pointer: ValueId, at: u64, bytes: u64, is_float: bool) {
        let Some(&(slot, offset)) = self.pointers.get(&pointer) else { return };
        let (slot, start) = (&mut self.slots[slot], offset.saturating_add(at));
        slot.escapes |= start.saturating_add(bytes) > slot.size;
        if !slot.escapes {
            let bit = |offset: u64| 1_u128.unbounded_shl(offset as u32);
            slot.cuts |= bit(start) | bit(start + bytes);
            slot.floats |= if is_float { bit(start) } else { 0 };
        }
    }

    /// The layout to use where no snapshot has one.
    pub fn best_layout(&self, all_in_memory: bool) -> FrameLayout {
        let mut layout = FrameLayout { offsets: Vec::new(), size: 0, align: 16 };
        for slot in &self.slots {
            let offset = layout.size.next_multiple_of(slot.align);
            if let Some(offset) =
                *layout.offsets.push_mut((slot.escapes || all_in_memory).then_some(offset))
            {
                layout.size = (offset + slot.size.clamp(1, TOO_LARGE)).min(TOO_LARGE);
                layout.align = layout.align.max(slot.align);
            }
        }
        layout
    }

    /// Whether a layout has in memory all that must be there.
    pub fn allow(&self, layout: &FrameLayout) -> bool {
        layout.offsets.len() == self.slots.len()
            && self
                .slots
                .iter()
                .zip(&layout.offsets)
                .all(|(slot, it)| !slot.escapes || it.is_some())
    }

    pub fn place(&mut self, layout: &FrameLayout, e: &mut Emitter) {
        (self.frame_size, self.frame_align) = (layout.size, layout.align);
        for (slot, offset) in self.slots.iter_mut().zip(&layout.offsets) {
            (slot.escapes, slot.frame_offset) = (offset.is_some(), offset.unwrap_or(0));
            if slot.escapes {
                continue;
            }
            for (offset, bytes) in slot.pieces() {
                let scalar = match (slot.floats >> offset & 1, bytes) {
                    (1, 4) => Scalar::Float,
                    (1, 8) => Scalar::Double,
                    _ => Scalar::Int(8 * bytes as u32),
                };
                slot.slices.push(Slice { offset, scalar, variable: e.variable(scalar.ty()) });
            }
        }
    }

    /// Sums up where each slot lives. A frame that was saved with another sum must be refitted.
    pub fn layout_sum(&self) -> u32 {
        let mut sum = crc32fast::Hasher::new();
        for slot in &self.slots {
            let slices = slot.slices.iter().map(|slice| slice.offset);
            let words = [slot.escapes.into(), slot.frame_offset].into_iter().chain(slices);
            words.for_each(|word| sum.update(&word.to_le_bytes()));
        }
        sum.finalize()
    }

    /// Each with its slot.
    pub fn all_slices(&self) -> impl Iterator<Item = (usize, &Slice)> {
        self.slots
            .iter()
            .enumerate()
            .flat_map(|(index, slot)| slot.slices.iter().map(move |it| (index, it)))
    }

    pub fn name_slices(&self, e: &mut Emitter) {
        for (index, slice) in self.all_slices() {
            e.name_variable(slice.variable, Name::Slice.of(index, slice.offset as usize));
        }
    }

    /// The slot and offset, if the pointer is into a promoted one.
    pub fn promoted(&self, pointer: ValueId) -> Option<(usize, u64)> {
        self.slot_of(pointer).filter(|&(slot, _)| !self.slots[slot].escapes)
    }

    /// Where in the frame a pointer points, if it does.
    pub fn frame_offset(&self, pointer: ValueId) -> Option<u64> {
        let &(slot, offset) = self.pointers.get(&pointer)?;
        self.slots[slot].escapes.then(|| self.slots[slot].frame_offset.wrapping_add(offset))
    }

    /// The pointer to the start of each slot, with the slot's number and size.
    pub fn starts(&self) -> impl Iterator<Item = (ValueId, usize, u64)> {
        self.slots.iter().enumerate().map(|(index, slot)| (slot.pointer, index, slot.size))
    }

    /// The slot and offset, wherever that slot lives.
    pub fn slot_of(&self, pointer: ValueId) -> Option<(usize, u64)> {
        self.pointers.get(&pointer).copied()
    }

    pub fn pieces(&self, slot: usize) -> impl Iterator<Item = (u64, u64)> {
        self.slots[slot].pieces()
    }

    pub fn knows(&self, pointer: ValueId) -> bool {
        self.pointers.contains_key(&pointer)
    }

    /// The slices that overlap some bytes.
    pub fn slices(&self, slot: usize, offset: u64, bytes: u64) -> &[Slice] {
        let slices = &self.slots[slot].slices;
        let end = slices.partition_point(|slice| slice.offset < offset + bytes);
        let start = slices.partition_point(|slice| slice.offset + slice.scalar.bytes() <= offset);
        &slices[start.min(end)..end]
    }
}
