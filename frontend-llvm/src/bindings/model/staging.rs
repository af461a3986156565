//! Puts the arguments of an [adapted call](super::adapted_call) that need memory on the side stack.

use perigord_engine::{Access, Builder, Effects, Label, Machine, Operand, Reg, Region, Width};

use super::adapted_call::Read;
use super::adapter::Writer;
use super::boxing::{built, require, store};
use super::prelude::*;
use super::text_argument::TextArgument;
use crate::runtime::side_stack::{LIMIT, TOP};

/// What [`TextLoan::make`] may fill.
const TEXT_HEADER: usize = 48;

pub(super) struct Stage<'a> {
    pub b: &'a mut Builder,
    general: Label,
    before: Reg<i64>,
    /// The lowest address in use, if any is.
    lowest: Option<Reg<i64>>,
}

/// The top of the side stack, as it was before a call.
pub(super) struct Top {
    pub before: Reg<i64>,
    has_moved: bool,
}

impl<'a> Stage<'a> {
    pub fn new(b: &'a mut Builder, general: Label) -> Stage<'a> {
        Stage { before: b.thread_word(*TOP), b, general, lowest: None }
    }

    /// Each argument as cells, or as a place in memory.
    pub fn arguments(&mut self, all: Vec<Read>) -> Vec<Read> {
        let stage = |read| match read {
            Read::Text { string, loan, is_kept } => Read::At(self.text(string, loan, is_kept)),
            Read::Fields { cells, size, is_indirect } => {
                let at = self.zeroed(size);
                cells.into_iter().for_each(|(access, cell)| store(self.b, access, at, None, cell));
                if is_indirect { Read::Cells(vec![(0, at.into())]) } else { Read::At(at) }
            }
            other => other,
        };
        all.into_iter().map(stage).collect()
    }

    fn reserve(&mut self, size: usize) -> Reg<i64> {
        let unaligned = self.b.sub(self.lowest.unwrap_or(self.before), size as i64);
        let (at, limit) = (self.b.and(unaligned, -16), self.b.thread_word(*LIMIT));
        let fits = self.b.gt(at, limit);
        require(self.b, fits, self.general);
        *self.lowest.insert(at)
    }

    pub fn zeroed(&mut self, size: usize) -> Reg<i64> {
        let (at, zero) = (self.reserve(size.next_multiple_of(8)), self.b.constant(0i64));
        for offset in (0..size).step_by(8) {
            store(
                self.b,
                Access::new(Width::I64, Region::NATIVE, offset as i32),
                at,
                None,
                zero.into(),
            );
        }
        at
    }

    /// The place of an argument that goes by its address.
    pub fn cells(&mut self, ty: &Ty, cells: &[(usize, Operand)]) -> Option<Reg<i64>> {
        let (at, scalar) = (self.reserve(ty.size()), ty.scalar().unwrap_or(Scalar::int(8, true)));
        for &(offset, cell) in cells {
            store(self.b, scalar.access(offset)?, at, None, cell);
        }
        Some(at)
    }

    fn text(&mut self, string: Reg<Value>, loan: TextLoan, is_kept: bool) -> Reg<i64> {
        let at = self.reserve(TEXT_HEADER);
        let effects = Effects::PURE.allocating().reading(Region::THREAD).writing(Region::NATIVE);
        let text = TextArgument::new(loan, is_kept);
        let stage = move |thread: &Thread, (string, at): (Value, i64)| {
            Ok(text.stage(thread, string, Address(at as usize)).map_or(0, |it| it.0 as i64))
        };
        let lowest = built(self.b.builtin("stage text", effects, (string, at), stage));
        let is_staged = self.b.ne(lowest, 0);
        require(self.b, is_staged, self.general);
        self.lowest = Some(lowest);
        at
    }

    /// Moves the top beneath all that has been staged.
    pub fn commit(self) -> Top {
        self.lowest.inspect(|&lowest| self.b.set_thread_word(*TOP, lowest));
        Top { before: self.before, has_moved: self.lowest.is_some() }
    }
}

impl Top {
    pub fn restore(&self, b: &mut Builder) {
        if self.has_moved {
            b.set_thread_word(*TOP, self.before);
        }
    }

    /// Restores it after steps that may read what has been staged, and may throw.
    pub fn release_after(
        &self,
        writer: &mut Writer,
        steps: impl FnOnce(&mut Writer) -> Reg<Value>,
    ) -> Reg<Value> {
        if !self.has_moved {
            return steps(writer);
        }
        let (handler, done) = (writer.b.new_block(), writer.b.new_block());
        writer.b.set_handler(Some(handler));
        let value = steps(writer);
        writer.b.set_handler(None);
        writer.b.jump(done);
        writer.b.switch_to(handler);
        self.restore(writer.b);
        writer.b.unwind();
        writer.b.switch_to(done);
        self.restore(writer.b);
        value
    }
}
