//! Carries on frames that compiled code has given up.
//!
//! Nodes cannot be entered in the middle, so a slow walker finishes the block from the tree itself.
//! The nodes take over at the next block.
#![allow(unsafe_code)]

use std::sync::Arc;

use perigord_ast::tier::{self, Pair, RETURNED, Record, UNWOUND, pair, record, shared};
use perigord_ast::tree::{Action, BlockId, Input, Terminator, Variable};
use perigord_ast::{Function, Thread};
use perigord_native::compiled::Link;
use perigord_profiler::Variant;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::activation::CONTINUE_AT;
use crate::program::Program;
use crate::statements::{leave, perform};
use crate::switches;

/// Where a frame stands.
#[derive(Clone, Debug)]
pub struct SuspendedFrame {
    /// Its function.
    pub function: Function,
    /// Its block.
    pub block: BlockId,
    /// Its statement; the block's length stands for the terminator.
    pub statement: u32,
    /// The variables whose values are supplied, in that order.
    pub live: Box<[Variable]>,
    /// The profile that it was compiled by, if it was specialised.
    pub variant: Option<Arc<Variant>>,
}

/// What the innermost frame does first. Every other is waiting for its statement's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resume {
    /// Runs its statement.
    Before,
    /// Handles the exception that its statement has thrown.
    Throwing,
}

/// Runs frames, outermost first, to the end. If `to_waiting_frame`, the outermost stops at its
/// next block with the status [`CONTINUE_AT`], for the interpreted frame that entered a loop.
///
/// # Safety
/// The functions are alive. `values`, on the stack, has each frame's live variables in turn, and
/// those are all that it will read.
pub unsafe fn resume(
    thread: &Thread,
    frames: &[&SuspendedFrame],
    how: Resume,
    values: &[u64],
    to_waiting_frame: bool,
) -> Pair {
    let (frame, inner) = frames.split_first().expect("there is a frame to resume");
    let (own, inner_values) = values.split_at(frame.live.len());
    let function = record(&frame.function);
    // SAFETY: the function has run before, and the rest is the caller's promise.
    let program = unsafe { Program::running(function) };
    // A loop's header could go straight back to the code that has failed there.
    let is_at_start = inner.is_empty() && how == Resume::Before && frame.statement == 0;
    let result = if is_at_start && frame.block != 0 && !program.heads_loop(frame.block) {
        debug_assert!(program.liveness.live_in(frame.block).eq(frame.live.iter().copied()));
        own.iter()
            .enumerate()
            .for_each(|(index, &value)| shared(thread).set_transfer(index, value));
        pair(frame.block.into(), CONTINUE_AT)
    } else {
        // SAFETY: the caller's promise.
        unsafe {
            finish_block(thread, program, frame, own, || match (inner, how) {
                ([], Resume::Before) => None,
                ([], Resume::Throwing) => Some(pair(0, UNWOUND)),
                _ => Some(resume(thread, inner, how, inner_values, false)),
            })
        }
    };
    if result.status != CONTINUE_AT || to_waiting_frame {
        return result;
    }
    // SAFETY: the block's live variables are in the transfer cells.
    unsafe { program.run_from(thread, function, result.value as BlockId) }
}

/// `first` is as for [`Walker::walk`].
unsafe fn finish_block(
    thread: &Thread,
    program: &Program,
    frame: &SuspendedFrame,
    own: &[u64],
    first: impl FnOnce() -> Option<Pair>,
) -> Pair {
    let block = &program.tree.blocks[frame.block as usize];
    let remaining = &block.statements[frame.statement as usize..];
    let assigned: usize = remaining.iter().map(|statement| statement.outputs.len()).sum();
    let gathered = remaining.iter().map(|it| it.inputs.len()).fold(block.inputs.len(), usize::max);

    let top = &shared(thread).anchor.top;
    let mut link = Link { previous: top.get(), function: frame.function.address(), position: 0 };
    let (outer, link) = (link.previous, &raw mut link);
    top.set(link);
    let result = tier::with_cells(gathered + assigned, |cells| {
        let slots = FxHashMap::with_capacity_and_hasher(assigned, FxBuildHasher);
        let mut walker =
            Walker { thread, program, link, supplied: (&frame.live, own), cells, slots, gathered };
        // SAFETY: there is a cell for each variable that is assigned.
        unsafe { walker.walk(frame, first) }
    });
    top.set(outer);
    result
}

/// Its methods need `cells` to have room for `gathered` operands and every variable that is set.
struct Walker<'a> {
    thread: &'a Thread,
    program: &'a Program,
    link: *mut Link,
    supplied: (&'a [Variable], &'a [u64]),
    cells: *mut u64,
    slots: FxHashMap<Variable, usize>,
    gathered: usize,
}

impl Walker<'_> {
    unsafe fn set(&mut self, variable: Variable, value: u64) {
        let next = self.gathered + self.slots.len();
        // SAFETY: see the type.
        unsafe { *self.cells.add(*self.slots.entry(variable).or_insert(next)) = value };
    }

    unsafe fn get(&self, input: Input) -> u64 {
        match input {
            Input::Constant(_, bits) => bits,
            // SAFETY: see the type.
            Input::Variable(variable) if let Some(&slot) = self.slots.get(&variable) => unsafe {
                *self.cells.add(slot)
            },
            Input::Variable(variable) => {
                self.supplied(variable).expect("each live variable is supplied")
            }
        }
    }

    fn supplied(&self, variable: Variable) -> Option<u64> {
        // All but the last few are in order.
        let (variables, values) = self.supplied;
        let found = variables.binary_search(&variable).ok();
        found.or_else(|| variables.iter().position(|&it| it == variable)).map(|at| values[at])
    }

    unsafe fn gather(&self, inputs: &[Input]) -> &[u64] {
        // SAFETY: see the type.
        unsafe {
            inputs
                .iter()
                .enumerate()
                .for_each(|(index, &input)| *self.cells.add(index) = self.get(input));
            std::slice::from_raw_parts(self.cells, inputs.len())
        }
    }

    /// `first` gives the outcome of the frame's own statement, if that has already begun.
    unsafe fn walk(
        &mut self,
        frame: &SuspendedFrame,
        first: impl FnOnce() -> Option<Pair>,
    ) -> Pair {
        let (thread, profile) = (self.thread, &self.program.profile);
        let block = &self.program.tree.blocks[frame.block as usize];
        let here =
            block.statements.get(frame.statement as usize).map_or(block.position, |it| it.position);
        // SAFETY: see the type; the link is live, and the builder has checked the statements.
        unsafe {
            (*self.link).position = here.0 as usize;
            let mut begun = first();
            for (index, statement) in (0..).zip(&block.statements).skip(frame.statement as usize) {
                (*self.link).position = statement.position.0 as usize;
                let result = begun.take().unwrap_or_else(|| {
                    let is_observed =
                        matches!(statement.action, Action::Divide(..) | Action::CallAddress(_));
                    let observation =
                        is_observed.then(|| profile.observation(frame.block, index)).flatten();
                    perform(thread, &statement.action, self.gather(&statement.inputs), observation)
                });
                if result.status != RETURNED {
                    return self.throw(frame.block);
                }
                for (index, output) in statement.outputs.clone().enumerate() {
                    self.set(
                        output,
                        if index == 0 {
                            result.value
                        } else {
                            *shared(thread).transfer().add(index)
                        },
                    );
                }
            }
            if begun.is_some() {
                return self.throw(frame.block);
            }
            let inputs = self.gather(&block.inputs);
            let edge = match &block.terminator {
                Terminator::Jump => 0,
                Terminator::Branch => usize::from(inputs[0] == 0),
                Terminator::Switch(keys) => switches::search(keys, inputs[0]),
                Terminator::Unwind => return self.throw(frame.block),
                leaving => return leave(thread, leaving, inputs),
            };
            profile.edges(frame.block).get(edge).inspect(|counter| counter.bump());
            self.continue_at(block.targets[edge])
        }
    }

    unsafe fn throw(&self, block: BlockId) -> Pair {
        if self.thread.is_terminating() {
            // SAFETY: see the type; the link is live, and is of the frame's function.
            unsafe {
                let assigned = |variable| self.slots.get(&variable).map(|&at| *self.cells.add(at));
                let function = &*((*self.link).function as *const Record);
                self.thread
                    .give_up_frame(function, |it| assigned(it).or_else(|| self.supplied(it)));
            }
        }
        let handler = self.program.handler_for(self.thread, block);
        // SAFETY: see the type.
        handler.map_or(pair(0, UNWOUND), |handler| unsafe { self.continue_at(handler) })
    }

    unsafe fn continue_at(&self, block: BlockId) -> Pair {
        let ((variables, values), mut at) = (self.supplied, 0);
        for (index, &variable) in self.program.live_variables(block).iter().enumerate() {
            while variables.get(at).is_some_and(|&it| it < variable) {
                at += 1;
            }
            let value =
                match variables.get(at) == Some(&variable) && !self.slots.contains_key(&variable) {
                    true => values[at],
                    // SAFETY: see the type.
                    false => unsafe { self.get(Input::Variable(variable)) },
                };
            shared(self.thread).set_transfer(index, value);
        }
        pair(block.into(), CONTINUE_AT)
    }
}
