//! Runs a specialised interpreter's frames slowly, from the trees themselves, to fill the profiles of
//! its variants. It follows small calls, so that each has a profile for each place that it is made from.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::tier::{
    self, Hint, Hints, Pair, RETURNED, Record, Stance, UNWOUND, pair, record, shared, sparing_errno,
};
use perigord_ast::tree::{Action, BlockId, Input, Statement, Terminator, Variable};
use perigord_ast::{Frozen, Function, Thread};
use perigord_native::compiled::Link;
use perigord_profiler::Variant;

use crate::program::Program;
use crate::resume::{Resume, SuspendedFrame};
use crate::slots::Slots;
use crate::statements::{leave, perform};
use crate::switches;

/// A larger function is not followed, unless it has junctions.
const LARGEST_FOLLOWED: usize = 2000;
/// How many calls are followed beneath a junction, and in all.
const DEEPEST_HELPER: u32 = 8;
const DEEPEST: u32 = 100;
/// The blocks after which a call is not worth following, or a frame that reaches no junction is left.
const MOST_BLOCKS: u32 = 400;
const MOST_BLOCKS_FOR_KEY: u32 = 4000;

/// What decides how far a recording goes.
pub trait Guide {
    /// The program of a function that is about to be called, if it has one.
    fn program(&self, function: &Function) -> Option<Arc<Program>>;

    /// The variant for a key that a junction has been given, and whether to go on recording in it.
    fn variant(
        &self,
        function: &Function,
        program: &Program,
        junction: usize,
        key: u64,
    ) -> (Arc<Variant>, bool);

    /// Does all that is left for a frame to do.
    ///
    /// # Safety
    /// The frame stands there.
    unsafe fn finish(&self, function: &Function, program: &Program, stance: Stance) -> Pair;
}

/// How the recording of a frame has ended.
pub enum Ending {
    /// It has returned or thrown.
    Left(Pair),
    /// It is to go on from a junction.
    Stopped(Stance),
}

/// Records frames of one thread.
#[derive(Clone, Copy)]
pub struct Recorder<'a> {
    thread: &'a Thread,
    guide: &'a dyn Guide,
    frozen: &'a Frozen,
    checks: bool,
    depth: u32,
    helper_depth: u32,
    /// Whether the frame may go on in the plain interpreter, above those that wait for it.
    may_leave: bool,
}

impl<'a> Recorder<'a> {
    /// `may_nest` says that there is room for the first frame to go on in a plain one.
    pub fn new(
        thread: &'a Thread,
        guide: &'a dyn Guide,
        frozen: &'a Frozen,
        may_nest: bool,
    ) -> Self {
        let checks = thread.runtime().checks_hints();
        Recorder { thread, guide, frozen, checks, depth: 0, helper_depth: 0, may_leave: may_nest }
    }

    /// Runs a frame on from a junction.
    ///
    /// # Safety
    /// The program is the variant's, and a frame of it stands there.
    pub unsafe fn run(self, program: &Program, variant: Arc<Variant>, stance: &Stance) -> Ending {
        let hints = program.tree.hints.as_ref().expect("it has a junction");
        let after = hints.junctions[stance.junction].after;
        // SAFETY: the caller's promise.
        self.in_frame(program, variant, |frame| unsafe {
            for variable in program.liveness.live_in(after) {
                frame.set(
                    variable,
                    hints.value_in(stance.junction, stance.key, &stance.values, variable),
                );
            }
            frame.run(after, 0, None)
        })
    }

    /// As [`resume`](crate::resume), for frames that have variants.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn resume(self, frames: &[&SuspendedFrame], how: Resume, values: &[u64]) -> Ending {
        let (own, inner) = frames.split_first().expect("there is a frame to resume");
        let (values, inner_values) = values.split_at(own.live.len());
        // SAFETY: the function has run before, and the rest is the caller's promise.
        let program = unsafe { Program::running(record(&own.function)) };
        let variant = own.variant.clone().expect("specialised code has only such frames");
        // SAFETY: the caller's promise.
        self.in_frame(program, variant, |frame| unsafe {
            own.live.iter().zip(values).for_each(|(&variable, &value)| frame.set(variable, value));
            let block = &program.tree.blocks[own.block as usize];
            let here = block.statements.get(own.statement as usize);
            (*frame.link).position = here.map_or(block.position, |it| it.position).0 as usize;
            let begun = match (inner.first(), how) {
                (None, Resume::Before) => None,
                (None, Resume::Throwing) => Some(pair(0, UNWOUND)),
                (Some(callee), _) => {
                    let ending = frame.for_callee().resume(inner, how, inner_values);
                    let program = Program::running(record(&callee.function));
                    Some(self.concluded(&callee.function, program, ending))
                }
            };
            frame.run(own.block, own.statement, begun)
        })
    }

    unsafe fn concluded(self, function: &Function, program: &Program, ending: Ending) -> Pair {
        match ending {
            Ending::Left(result) => result,
            // SAFETY: the frame has just stopped there.
            Ending::Stopped(stance) => unsafe { self.guide.finish(function, program, stance) },
        }
    }

    fn in_frame(
        self,
        program: &Program,
        variant: Arc<Variant>,
        body: impl FnOnce(&mut Frame<'_>) -> Ending,
    ) -> Ending {
        let (top, function) = (&shared(self.thread).anchor.top, variant.function.clone());
        let position = program.tree.position.0 as usize;
        let mut link = Link { previous: top.get(), function: function.address(), position };
        let (outer, link) = (link.previous, &raw mut link);
        top.set(link);
        let Slots { of_variable: slots, count, most_inputs } = sparing_errno(|| program.slots());
        let ending = tier::with_cells(count + most_inputs, |cells| {
            let gathered = cells.wrapping_add(*count);
            let (function, registers) = (&function, 0..0);
            body(&mut Frame {
                recorder: self,
                function,
                program,
                slots,
                cells,
                gathered,
                link,
                variant,
                registers,
            })
        });
        top.set(outer);
        ending
    }
}

/// Its methods need the cells of the variables that they read to have been set.
struct Frame<'a> {
    recorder: Recorder<'a>,
    function: &'a Function,
    program: &'a Program,
    slots: &'a [u32],
    cells: *mut u64,
    gathered: *mut u64,
    link: *mut Link,
    variant: Arc<Variant>,
    /// Where the guest's registers have been said to be.
    registers: std::ops::Range<u64>,
}

impl<'a> Frame<'a> {
    unsafe fn set(&mut self, variable: Variable, value: u64) {
        // SAFETY: there is a cell for each slot.
        unsafe { *self.cells.add(self.slots[variable as usize] as usize) = value };
    }

    unsafe fn get(&self, input: Input) -> u64 {
        match input {
            Input::Constant(_, bits) => bits,
            // SAFETY: see the type.
            Input::Variable(variable) => unsafe {
                *self.cells.add(self.slots[variable as usize] as usize)
            },
        }
    }

    /// Valid until the next are gathered.
    #[inline(always)]
    unsafe fn gather(&self, inputs: &[Input]) -> &'a [u64] {
        // SAFETY: see the type. There is room for any statement's inputs.
        unsafe {
            for (index, &input) in inputs.iter().enumerate() {
                self.gathered.add(index).write_volatile(self.get(input));
            }
            std::slice::from_raw_parts(self.gathered, inputs.len())
        }
    }

    fn for_callee(&self) -> Recorder<'a> {
        let Recorder { depth, helper_depth, .. } = self.recorder;
        let helper_depth = if self.variant.key.is_some() { 0 } else { helper_depth + 1 };
        Recorder { depth: depth + 1, helper_depth, may_leave: true, ..self.recorder }
    }

    /// `begun` is the outcome of the first statement, if that has run.
    unsafe fn run(&mut self, mut id: BlockId, mut first: u32, mut begun: Option<Pair>) -> Ending {
        let (thread, tree, mut blocks) = (self.recorder.thread, &*self.program.tree, 0);
        // SAFETY: see the type; the link is live, and the builder has checked the statements.
        unsafe {
            loop {
                let block = &tree.blocks[id as usize];
                let junction = tree.hints.as_ref().and_then(|it| Some((it, it.junction_at(id)?)));
                let next = match junction {
                    Some((hints, number)) if begun.is_none() => {
                        match self.pass(hints, id, number) {
                            Some(stance) => return Ending::Stopped(stance),
                            None => (blocks = 0, Some(hints.junctions[number].after)).1,
                        }
                    }
                    _ if self.run_statements(id, first, begun.take()).is_none() => None,
                    _ => {
                        let inputs = self.gather(&block.inputs);
                        let edge = match &block.terminator {
                            Terminator::Jump => Some(0),
                            Terminator::Branch => Some(usize::from(inputs[0] == 0)),
                            Terminator::Switch(keys) => Some(switches::search(keys, inputs[0])),
                            Terminator::Unwind => None,
                            leaving => return Ending::Left(leave(thread, leaving, inputs)),
                        };
                        // A jump's count matters only to a loop.
                        if let Some(edge) = edge
                            && (block.targets.len() > 1
                                || self.program.heads_loop(block.targets[0]))
                        {
                            sparing_errno(|| self.variant.count_edge(id, edge as u64));
                        }
                        edge.map(|edge| block.targets[edge])
                    }
                };
                let next = next.or_else(|| {
                    let handler = block.handler.filter(|_| !thread.is_terminating())?;
                    self.variant.is_opaque.store(self.variant.key.is_none(), Relaxed);
                    Some(handler)
                });
                let Some(next) = next else { return Ending::Left(pair(0, UNWOUND)) };
                blocks += 1;
                if next <= id
                    && let Some(result) = self.close_loop(next, blocks)
                {
                    return Ending::Left(result);
                }
                (id, first) = (next, 0);
            }
        }
    }

    /// Gives the frame's outcome, if it ends instead of going round to `header`.
    unsafe fn close_loop(&mut self, header: BlockId, blocks: u32) -> Option<Pair> {
        let Recorder { thread, may_leave, checks, .. } = self.recorder;
        let most = if self.variant.key.is_some() { MOST_BLOCKS_FOR_KEY } else { MOST_BLOCKS };
        let is_too_long = blocks > most && may_leave && !(checks && self.variant.key.is_some());
        // SAFETY: see the type; the link is live.
        unsafe {
            if tier::poll_needed(thread) && tier::poll(thread).is_err() {
                // A signal handler may have jumped to this very frame.
                let handler = self.program.tree.blocks[header as usize].handler;
                let handler = handler.filter(|_| !thread.is_terminating());
                return Some(handler.map_or(pair(0, UNWOUND), |it| self.go_on_plainly(it)));
            }
            is_too_long.then(|| self.go_on_plainly(header))
        }
    }

    unsafe fn go_on_plainly(&mut self, block: BlockId) -> Pair {
        let thread = self.recorder.thread;
        self.variant.is_opaque.store(self.variant.key.is_none(), Relaxed);
        // SAFETY: see the type; the link is live.
        unsafe {
            for (index, variable) in self.program.liveness.live_in(block).enumerate() {
                shared(thread).set_transfer(index, self.get(Input::Variable(variable)));
            }
            (*self.link).position = tier::HANDED_OVER.0 as usize;
            self.program.run_from(thread, record(self.function), block)
        }
    }

    /// Goes through a junction, or gives the stance at which the recording stops.
    unsafe fn pass(&mut self, hints: &Hints, block: BlockId, number: usize) -> Option<Stance> {
        let junction = &hints.junctions[number];
        let hint = &self.program.tree.blocks[block as usize].statements[0];
        // SAFETY: see the type; the link is live.
        unsafe {
            (*self.link).position = hint.position.0 as usize;
            let [key, bytes] = [0, 1].map(|at| self.get(hint.inputs[at]));
            self.freeze_for_good(key, bytes);
            let (next, goes_on) = sparing_errno(|| {
                self.variant.count_key(block, key);
                self.recorder.guide.variant(self.function, self.program, number, key)
            });
            if self.variant.key.is_none() {
                next.note_caller(&self.variant);
            }
            if !goes_on {
                let values =
                    junction.live.iter().map(|&it| self.get(Input::Variable(it))).collect();
                return Some(Stance { junction: number, key, values });
            }
            (self.variant, self.registers) = (next, 0..0);
            self.set(junction.key, key);
            self.set(hints.last_key, key);
            None
        }
    }

    /// # Safety
    /// A hint has just said so of these bytes.
    unsafe fn freeze_for_good(&self, start: u64, bytes: u64) {
        let Recorder { thread, frozen, .. } = self.recorder;
        let span = start as usize..start.saturating_add(bytes) as usize;
        if bytes > 0 && !sparing_errno(|| frozen.covers(span.clone())) {
            // SAFETY: the caller's promise.
            tier::keeping_errno(|| unsafe { frozen.freeze(span, true, thread.witness()) });
        }
    }

    /// `None` if one throws.
    unsafe fn run_statements(
        &mut self,
        id: BlockId,
        first: u32,
        mut begun: Option<Pair>,
    ) -> Option<()> {
        let (thread, block) = (self.recorder.thread, &self.program.tree.blocks[id as usize]);
        // SAFETY: see the type; the link is live.
        unsafe {
            for (index, statement) in (0..).zip(&block.statements).skip(first as usize) {
                (*self.link).position = statement.position.0 as usize;
                let result = begun.take().unwrap_or_else(|| self.statement((id, index), statement));
                (result.status == RETURNED).then_some(())?;
                for (index, output) in statement.outputs.clone().enumerate() {
                    let further = shared(thread).transfer().add(index);
                    self.set(output, if index == 0 { result.value } else { *further });
                }
            }
        }
        begun.is_none().then_some(())
    }

    unsafe fn statement(&mut self, at: (BlockId, u32), statement: &Statement) -> Pair {
        let Recorder { thread, frozen, checks, .. } = self.recorder;
        // SAFETY: see the type; these are the statement's inputs.
        unsafe {
            let inputs = self.gather(&statement.inputs);
            let mut accessed = None;
            let followed = match &statement.action {
                Action::Hint(Hint::Constant) => {
                    self.freeze_for_good(inputs[0], inputs[1]);
                    (sparing_errno(|| self.variant.note_constant(at, inputs[0])), None).1
                }
                Action::Hint(Hint::Registers) => {
                    let end =
                        inputs[0].saturating_add(inputs[1]).saturating_add(Variant::NEAR_REGISTERS);
                    (self.registers = inputs[0].saturating_sub(Variant::NEAR_REGISTERS)..end, None)
                        .1
                }
                Action::Divide(..) => {
                    (sparing_errno(|| self.variant.note_operands(at, inputs[0], inputs[1])), None).1
                }
                Action::Load(access) if checks => {
                    (accessed = Some((access.address(inputs), access.width.bytes())), None).1
                }
                Action::Store(access) => {
                    let (address, bytes) =
                        (access.address(&inputs[..inputs.len() - 1]), access.width.bytes());
                    if self.registers.contains(&address) {
                        sparing_errno(|| self.variant.note_register_changed(at));
                    }
                    (accessed = Some((address, bytes)).filter(|_| checks), None).1
                }
                Action::Call(callee) => {
                    self.follow(at, callee.address() as u64, Some(callee), inputs)
                }
                Action::CallAddress(signature) => {
                    let guest = tier::guest_at(inputs[0] as usize, signature);
                    let guest = guest.map(|callee| Record::of(callee).function());
                    self.follow(at, inputs[0], guest.as_ref(), &inputs[1..])
                }
                _ => None,
            };
            let result =
                followed.unwrap_or_else(|| perform(thread, &statement.action, inputs, None));
            let span =
                accessed.map(|(start, bytes)| start as usize..start as usize + bytes as usize);
            match span.map(|span| thread.check_frozen(frozen, span)) {
                Some(Err(_)) => pair(0, UNWOUND),
                _ => result,
            }
        }
    }

    /// Counts a call, and makes it if it is to be recorded too.
    unsafe fn follow(
        &mut self,
        at: (BlockId, u32),
        address: u64,
        callee: Option<&Function>,
        arguments: &[u64],
    ) -> Option<Pair> {
        let inner = self.for_callee();
        let (callee, program, variant) = sparing_errno(|| {
            let has_room = inner.depth < DEEPEST && inner.helper_depth < DEEPEST_HELPER;
            let program = callee
                .filter(|it| has_room && !record(it).is_collected())
                .and_then(|it| inner.guide.program(it));
            let program = program.filter(|it| is_worth_following(it, inner.frozen));
            let variant =
                self.variant.count_call(at, address, callee.filter(|_| program.is_some()));
            Some((callee?, program?, variant?))
        })?;
        if inner.thread.check_stack_for(sparing_errno(|| program.slots()).count * 8 * 8).is_err() {
            return Some(pair(0, UNWOUND));
        }
        variant.runs.fetch_add(1, Relaxed);
        // SAFETY: the builder has checked the arguments.
        unsafe {
            let ending = inner.in_frame(&program, variant, |frame| {
                (0..).zip(arguments).for_each(|(parameter, &value)| frame.set(parameter, value));
                frame.run(program.tree.start(), 0, None)
            });
            Some(inner.concluded(callee, &program, ending))
        }
    }
}

fn is_worth_following(program: &Program, frozen: &Frozen) -> bool {
    match &program.tree.hints {
        Some(hints) => std::ptr::eq(&*hints.frozen, frozen),
        None => {
            let tree = &program.tree;
            tree.steps() <= LARGEST_FOLLOWED && !tree.has_tail_calls() && !tree.is_pausable()
        }
    }
}
