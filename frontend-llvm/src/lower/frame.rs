//! A function's part of the side stack, where the `alloca`s that escape live.
//!
//! A function that lowers the stack's top puts it back when it returns. An exception leaves it
//! low, and whoever catches the exception puts it back.

use perigord_bitcode::{TypeId, ValueId};
use perigord_engine::{Binary, Type};

use super::emit::{Cell, Cells, Emitter, Variable};
use super::pausing::Name;
use super::slots::Slots;
use super::survey::Survey;
use super::{Lowered, Lowering};

/// What the top is always aligned to.
const ALIGN: u64 = 16;

pub(super) struct Frame {
    /// The address of the fixed `alloca`s.
    pub base: Cell,
    /// The top to go back to, if the function changes it.
    callers_top: Option<Cell>,
    /// The function's own top, if that is not always `base`.
    moving_top: Option<Variable>,
    /// The cells that a variadic function, or one with a result in memory, has besides its parameters.
    pub variadic: Option<[Cell; 2]>,
    pub result_address: Option<Cell>,
}

impl Frame {
    pub fn open(e: &mut Emitter, slots: &Slots, survey: &Survey) -> Frame {
        let mut frame = Frame {
            base: Cell::word(0),
            callers_top: None,
            moving_top: None,
            variadic: None,
            result_address: None,
        };
        if slots.frame_size > 0
            || survey.moves_stack
            || survey.sets_jumps
            || survey.flushes_registers
        {
            let above_copy = survey.flushes_registers.then(|| e.copy_machine_stack());
            // Never empty, so that its address tells this call from every other.
            let (top, base) = e.push_temporary(slots.frame_size.max(1), slots.frame_align);
            (frame.callers_top, frame.base) = (above_copy.or(Some(top)), base);
        } else if survey.has_landing_pads {
            frame.base = e.side_stack();
        }
        frame.moving_top = survey.moves_stack.then(|| e.variable_with(frame.base));
        e.name(Name::Stack, 0, &[frame.base, frame.callers_top.unwrap_or(Cell::word(0))]);
        frame.moving_top.into_iter().for_each(|top| e.name_variable(top, Name::Stack.of(0, 2)));
        frame
    }

    pub fn top(&self, e: &mut Emitter) -> Cell {
        self.moving_top.map_or(self.base, |top| e.get(top))
    }

    pub fn move_top(&self, e: &mut Emitter, top: Cell) {
        self.moving_top.into_iter().for_each(|variable| e.set(variable, top));
        e.set_side_stack(top);
    }

    /// Frees the frames of the calls that an exception cut short.
    pub fn drop_callees(&self, e: &mut Emitter) {
        let top = self.top(e);
        e.set_side_stack(top);
    }

    pub fn close(&self, e: &mut Emitter) {
        self.callers_top.into_iter().for_each(|top| e.set_side_stack(top));
    }
}

impl Emitter<'_> {
    /// Takes bytes from the side stack. Gives the top to go back to, and their address.
    pub fn push_temporary(&mut self, size: u64, align: u64) -> (Cell, Cell) {
        let size = size.next_multiple_of(ALIGN);
        let (slack, top) = (align.max(ALIGN) - ALIGN, self.side_stack());
        let lowest = self.binary(Binary::Subtract, top, size + slack);
        let lowest = self.within_side_stack(lowest);
        let base = self.align_up(lowest, align);
        self.set_side_stack(lowest);
        (lowest.plus(size + slack), base)
    }

    fn align_up(&mut self, address: Cell, align: u64) -> Cell {
        if align <= ALIGN {
            return address;
        }
        let raised = self.binary(Binary::Add, address, align - 1);
        self.binary(Binary::And, raised, align.wrapping_neg())
    }

    /// Checks a new top. A thread has no side stack until this first fails, and then the top moves.
    fn within_side_stack(&mut self, top: Cell) -> Cell {
        let (result, limit) = (self.variable_with(top), self.side_stack_limit());
        let (outside, inside) = (self.label(), self.label());
        let fits = self.binary(Binary::Less, limit, top);
        self.branch(fits, inside, outside);
        self.enter(outside);
        let moved = self.make_side_stack(top);
        self.set(result, moved);
        self.jump(inside);
        self.enter(inside);
        self.get(result)
    }
}

impl Lowering<'_, '_> {
    /// An `alloca` that is not one of the frame's.
    pub fn allocate(&mut self, ty: TypeId, count: ValueId, align: u64) -> Lowered<Cells> {
        const TOO_LARGE: u64 = 1 << 48;
        let (count, size) = (self.word(count)?, self.types.size(ty).min(TOO_LARGE));
        let align = align.max(self.types.align(ty)).max(ALIGN);
        let e = &mut self.e;
        let count = e.binary(
            Binary::MinUnsigned,
            count,
            Cell::constant(Type::I64, TOO_LARGE / size.max(1)),
        );
        let (bytes, top) = (e.binary(Binary::Multiply, count, size), self.frame.top(e));
        let lowered = e.binary(Binary::Subtract, top, bytes);
        let aligned = e.binary(Binary::And, lowered, align.wrapping_neg());
        let address = e.within_side_stack(aligned);
        self.frame.move_top(e, address);
        Ok([address][..].into())
    }
}
