//! Entering and leaving a frame, and going from block to block while counting.
//!
//! `UNIT` points to the code's [`Unit`](super::runtime::Unit), and `COUNTERS` to the profile's counters.

use std::mem::offset_of;
use std::ptr::from_ref;
use std::sync::Arc;

use perigord_ast::tier::UNWOUND;
use perigord_ast::tree::{Action, Block, BlockId, Terminator};
use perigord_heap::Value;
use perigord_interp::CONTINUE_AT;
use perigord_native::compiled::Anchor;
use perigord_profiler::Counter;

use super::calls::transfer_cell;
use super::homes::{FIRST_SLOT, Home, Homes};
use super::runtime::{Helper, ITERATIONS_BETWEEN_VISITS};
use super::{Emitter, FOURTH, SECOND, STATUS, THIRD};
use crate::processor::{
    ARGUMENTS, Arithmetic, COUNTERS, Condition, FRAME, Label, Operand, STACK, THREAD, UNIT, VALUE,
    at,
};

const ITERATIONS: Operand = Operand::Memory(FRAME, None, FIRST_SLOT + 8);
const STACK_LIMIT: Operand = Operand::Memory(THREAD, None, offset_of!(Anchor, stack_limit) as i32);

impl Emitter<'_> {
    /// Gives the entries at the headers of loops, where a frame's variables are in the transfer cells.
    pub(super) fn function(&mut self, mut homes: Homes) -> Vec<(BlockId, Label)> {
        let (headers, mut frame_sizes) = (self.tree.loop_headers(), vec![self.open_frame()]);
        let (has_loops, enter_loop) = (headers.contains(&true), self.a.label());
        self.receive_parameters(&homes, has_loops);
        let mut loops = Vec::new();
        for (id, block) in (0..).zip(&self.tree.blocks) {
            self.a.bind(self.blocks[id as usize]);
            (self.thrown, self.young) = (self.catch(id, block), None);
            if headers[id as usize] {
                self.position = block.statements.first().map_or(block.position, |it| it.position);
                loops.push((id, self.loop_header(id, enter_loop)));
            }
            for (index, statement) in (0..).zip(&block.statements) {
                self.position = statement.position;
                match &statement.action {
                    guard @ Action::Guard(_) => {
                        let (holds, failed) =
                            (homes.of_inputs(&statement.inputs)[0], self.a.label());
                        let holds = self.condition(holds);
                        self.a.jump_if(holds.not(), failed);
                        self.fail_at(failed, guard, &[Home::Constant(0)]);
                    }
                    _ => self.statement(&mut homes, statement, Some((id, index))),
                }
            }
            self.end(id, block, &homes.of_inputs(&block.inputs));
        }
        self.a.is_cold = true;
        if has_loops {
            self.a.bind(enter_loop);
            frame_sizes.push(self.open_frame());
            self.a.store_constant(ITERATIONS, 0);
            self.continue_at_block();
        }
        self.a.bind(self.unwind);
        if self.tree.can_wait() {
            self.a.load(SECOND, UNIT);
            self.a.address(THIRD, Home::Slot(0).operand());
            self.call_helper(Helper::GiveUp);
        }
        self.a.constant(STATUS, UNWOUND);
        self.a.bind(self.leave);
        self.a.close_frame();
        self.barrier_subroutine();
        // With the two saved registers, this aligns the stack.
        let bytes = (8 * (1 + self.slots + self.gathered as u32)).next_multiple_of(16);
        frame_sizes.into_iter().for_each(|place| self.a.set_frame_size(place, bytes));
        loops
    }

    /// Gives the place that is to get the frame's size.
    fn open_frame(&mut self) -> Label {
        let counters = from_ref(self.request.program.profile.iterations(0));
        self.a.open_frame(counters as u64, Arc::as_ptr(self.unit) as u64)
    }

    fn count(&mut self, counter: &Counter) {
        let first = self.request.program.profile.iterations(0);
        self.a.increment(at(COUNTERS, (from_ref(counter).addr() - from_ref(first).addr()) as i32));
    }

    /// Counts towards being hot, and leaves the profile's address in `VALUE`.
    fn warm(&mut self) {
        let profile = &self.request.program.profile;
        self.a.constant(VALUE, from_ref(profile) as u64);
        let countdown = profile.countdown().as_ptr().addr() - from_ref(profile).addr();
        self.a.immediate(false, Arithmetic::Subtract, at(VALUE, countdown as i32), 1);
    }

    fn poll(&mut self, needed: Label) {
        self.a.arithmetic(true, Arithmetic::Compare, STACK, STACK_LIMIT);
        self.a.jump_if(Condition::BELOW, needed);
    }

    fn receive_parameters(&mut self, homes: &Homes, has_loops: bool) {
        for parameter in 0..self.tree.parameter_count {
            let register = ARGUMENTS.get(parameter as usize).copied().unwrap_or_else(|| {
                (self.a.load(VALUE, transfer_cell(parameter as usize)), VALUE).1
            });
            self.copy(homes.of(parameter), Home::Register(register));
        }
        if has_loops {
            self.a.store_constant(ITERATIONS, 0);
        }
        let (attend, profile) = (self.a.label(), &self.request.program.profile);
        self.warm();
        self.a.jump_if(Condition::LESS_OR_EQUAL, attend);
        self.poll(attend);
        let start = self.a.here();
        let calls = from_ref(&profile.calls).addr() - from_ref(profile).addr();
        self.a.increment(at(VALUE, calls as i32));
        // A pause leaves a pausable function through its handlers.
        self.thrown =
            if self.tree.is_pausable() { self.catch(0, &self.tree.blocks[0]) } else { self.unwind };
        self.out_of_line(|this| {
            this.a.bind(attend);
            this.a.load(SECOND, UNIT);
            this.call_helper(Helper::Enter);
            this.leave_if_thrown();
            this.a.constant(VALUE, from_ref(profile) as u64);
            this.a.jump(start);
        });
    }

    /// Where a throw in a block goes.
    fn catch(&mut self, id: BlockId, block: &Block) -> Label {
        let Some(handler) = block.handler else { return self.unwind };
        self.out_of_line(|this| {
            let start = this.a.here();
            this.count(this.request.program.profile.throws(id));
            this.a.test_byte(
                at(THREAD, offset_of!(perigord_ast::tier::Shared, terminating) as i32),
                1,
            );
            this.a.jump_if(Condition::NOT_EQUAL, this.unwind);
            this.a.jump(this.blocks[handler as usize]);
            start
        })
    }

    /// Fills the frame from the transfer cells, and goes to the block whose number is in `THIRD`.
    fn continue_at_block(&mut self) {
        self.a.load(SECOND, UNIT);
        self.a.address(FOURTH, Home::Slot(0).operand());
        self.call_helper(Helper::Receive);
        self.a.jump_through(VALUE);
    }

    /// Gives the entry by which an interpreted frame joins the loop.
    fn loop_header(&mut self, header: BlockId, enter_loop: Label) -> Label {
        let attend = self.a.label();
        self.count(self.request.program.profile.iterations(header));
        self.warm();
        self.a.increment(ITERATIONS);
        self.a.test_byte(ITERATIONS, ITERATIONS_BETWEEN_VISITS - 1);
        self.a.jump_if(Condition::EQUAL, attend);
        self.a.constant(VALUE, self.request.program.optimised_loop(header).as_ptr() as u64);
        self.a.immediate(true, Arithmetic::Compare, at(VALUE, 0), 0);
        self.a.jump_if(Condition::NOT_EQUAL, attend);
        self.poll(attend);
        let body = self.a.here();
        self.out_of_line(|this| {
            this.a.bind(attend);
            this.a.load(SECOND, UNIT);
            this.a.constant(THIRD, header.into());
            this.a.address(FOURTH, Home::Slot(0).operand());
            this.call_helper(Helper::Loop);
            this.leave_if_thrown();
            this.a.test(true, VALUE, VALUE);
            this.a.jump_if(Condition::EQUAL, body);
            let taken_over = this.a.here();
            this.places.push((taken_over, None));
            this.a.call_guest(VALUE);
            this.a.immediate(false, Arithmetic::Compare, STATUS, CONTINUE_AT as i32);
            this.a.jump_if(Condition::NOT_EQUAL, this.leave);
            this.a.load(THIRD, VALUE);
            this.continue_at_block();
            let entry = this.a.here();
            this.a.constant(THIRD, header.into());
            this.a.jump(enter_loop);
            entry
        })
    }

    pub(super) fn take_edge(&mut self, id: BlockId, block: &Block, edge: usize, is_last: bool) {
        self.request.program.profile.edges(id).get(edge).inspect(|counter| self.count(counter));
        if !is_last || block.targets[edge] != id + 1 {
            self.a.jump(self.blocks[block.targets[edge] as usize]);
        }
    }

    fn end(&mut self, id: BlockId, block: &Block, inputs: &[Home]) {
        match &block.terminator {
            Terminator::Jump => self.take_edge(id, block, 0, true),
            Terminator::Branch => {
                let (holds, near) =
                    (self.condition(inputs[0]), usize::from(block.targets[0] != id + 1));
                let (falls, other) = (if near == 0 { holds } else { holds.not() }, self.a.label());
                // An edge needs a place to count itself. One that has not been taken is out of line.
                if self.request.program.profile.edges(id)[1 - near].get() == 0 {
                    self.a.jump_if(falls.not(), other);
                    self.out_of_line(|this| {
                        this.a.bind(other);
                        this.take_edge(id, block, 1 - near, false);
                    });
                } else {
                    self.a.jump_if(falls, other);
                    self.take_edge(id, block, 1 - near, false);
                    self.a.bind(other);
                }
                self.take_edge(id, block, near, true);
            }
            Terminator::Switch(keys) => self.switch(id, block, keys, inputs[0]),
            Terminator::Return => {
                for (index, &input) in inputs.iter().enumerate().skip(1) {
                    self.put(transfer_cell(index), input);
                }
                self.load(
                    VALUE,
                    inputs.first().copied().unwrap_or(Home::Constant(Value::UNDEFINED.to_bits())),
                );
                self.a.arithmetic(false, Arithmetic::Xor, STATUS, STATUS);
                self.a.close_frame();
            }
            Terminator::Unwind => self.a.jump(self.thrown),
            Terminator::TailCall(_) => unreachable!("such a function is declined"),
        }
    }
}
