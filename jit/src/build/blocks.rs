//! Walks a tree's blocks in order, so that every forward edge into one is known before it is built.
//!
//! Code entered at an inner loop comes back to outer headers that it has not built. Each such edge
//! starts another copy of the blocks, in which the loops nest as they do in the source.

use std::collections::BTreeMap;
use std::ops::Range;

use perigord_ast::tier::Shared;
use perigord_ast::tree::{BlockId as TreeBlock, Input, Terminator, Variable};
use perigord_ast::{Access, Region, Type, Width};
use perigord_interp::Resume;
use rustc_hash::FxHashMap;

use super::lifetimes::{Deaths, deaths};
use super::variants::Planned;
use super::{Arrivals, At, Builder, Catch, Environment, Frame};
use crate::graph::{BlockId, End, Id, Ids, Op, Reason};

/// The last copy takes edges to any block at any time, at the price of a phi for everything.
const LAST_COPY: u32 = 3;

/// The state of a walk over one frame's blocks.
#[derive(Default)]
pub(super) struct Walk {
    pub copy: u32,
    pub waiting: BTreeMap<(u32, TreeBlock), Arrivals>,
    /// The blocks of this copy that can still be jumped to, each with a phi for every variable.
    pub open: FxHashMap<TreeBlock, BlockId>,
    pub returns: Arrivals,
    /// Takes the place of the first three in specialised code.
    pub planned: Option<Planned>,
}

impl Walk {
    pub fn planned(&mut self) -> &mut Planned {
        self.planned.as_mut().expect("the frame is specialised")
    }
}

fn find(environment: &Environment, variable: Variable) -> Result<usize, usize> {
    environment.binary_search_by_key(&variable, |entry| entry.0)
}

pub(super) fn live_values(
    frame: &Frame,
    environment: &Environment,
    block: TreeBlock,
) -> Environment {
    let live = frame.subject.program.liveness.live_in(block);
    live.map(|variable| environment[find(environment, variable).expect("the variable is live")])
        .collect()
}

/// Takes the environment past a statement.
fn advance(
    environment: &mut Environment,
    deaths: &Deaths,
    outputs: impl Iterator<Item = (Variable, Id)>,
) {
    environment.retain(|(variable, _)| !deaths.during.contains(variable));
    for entry in outputs {
        match find(environment, entry.0) {
            Ok(index) => environment[index] = entry,
            Err(index) => environment.insert(index, entry),
        }
    }
    if !deaths.after.is_empty() {
        environment.retain(|(variable, _)| !deaths.after.contains(variable));
    }
}

impl Builder<'_> {
    /// Builds a frame from one of its blocks on, and gives its returns.
    pub(super) fn body(
        &mut self,
        frame: &Frame,
        start: TreeBlock,
        environment: Environment,
    ) -> Arrivals {
        let mut walk = Walk::default();
        self.edge(frame, &mut walk, None, start, &environment);
        while let Some(((copy, block), arrivals)) = walk.waiting.pop_first()
            && self.can_grow()
        {
            if std::mem::replace(&mut walk.copy, copy) != copy {
                walk.open.clear();
            }
            let (program, is_header) =
                (&frame.subject.program, frame.subject.is_header[block as usize]);
            let live = &Vec::from_iter(program.liveness.live_in(block));
            let is_open = is_header || copy == LAST_COPY;
            if !is_open
                && self.decides_branch(&program.tree.blocks[block as usize], 0, live, &arrivals)
            {
                let named = |values| live.iter().copied().zip(values).collect();
                self.finish_apart(frame, &mut walk, (block, 0), arrivals, named);
                continue;
            }
            let mut values = self.join(arrivals).expect("a waiting block has an arrival");
            if is_open {
                let frequency = frame.subject.frequencies[block as usize] as f32 * frame.scale;
                walk.open.insert(block, self.open_loop(&mut values, frequency));
            }
            let environment: Environment = live.iter().copied().zip(values).collect();
            let at = At::start_of(frame, block, &environment);
            self.frame_state(|| at.before());
            if is_header {
                self.poll_in_loop(at);
            }
            self.block(frame, &mut walk, block, 0, environment);
        }
        walk.returns
    }

    /// Goes on in a block that can be jumped to later, and puts its phis in the place of the values.
    pub(super) fn open_loop(&mut self, values: &mut Ids, frequency: f32) -> BlockId {
        let (here, frequency) = (self.editor.block, frequency.max(self.frequency()));
        let graph = self.graph();
        let head = graph.new_block(frequency);
        graph.end(here, End::Jump, values, &[head]);
        values.iter_mut().for_each(|value| *value = graph.new_phi(head, *value));
        self.editor.switch_to(head);
        head
    }

    pub(super) fn poll_in_loop(&mut self, at: At<'_>) {
        let first = &at.frame.subject.program.tree.blocks[at.block as usize];
        self.set_place(at.frame, at.position());
        let propagates =
            first.handler.is_none() && first.pause.is_none() && at.frame.catch == Catch::Propagate;
        let threw = self.editor.effect(Op::Safepoint { propagates }, Type::I32, &[]);
        if !propagates {
            self.guard(threw, false, Resume::Throwing, Reason::NewException, || at.before());
        }
        self.count_heat(at);
    }

    /// Ends the present block by going to one of the tree's.
    pub(super) fn edge(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        from: Option<TreeBlock>,
        to: TreeBlock,
        environment: &Environment,
    ) {
        if !self.can_grow() {
            return;
        } else if let Some(from) = from.filter(|_| frame.is_specialised()) {
            return self.edge_in_variant(frame, walk, from, to, environment);
        }
        let values: Ids =
            live_values(frame, environment, to).into_iter().map(|entry| entry.1).collect();
        self.listed += values.len();
        let here = self.editor.block;
        if let Some(&head) = walk.open.get(&to) {
            return self.graph().end(here, End::Jump, &values, &[head]);
        }
        if frame.callers.frames.is_empty()
            && self.covered.as_ref().is_some_and(|it| !it[to as usize])
        {
            return self.graph().end(here, End::HandBack(to), &values, &[]);
        }
        let goes_back = from.is_some_and(|from| to <= from);
        let copy = (walk.copy + u32::from(goes_back)).min(LAST_COPY);
        walk.waiting.entry((copy, to)).or_default().push((here, values));
    }

    pub(super) fn inputs(&mut self, environment: &Environment, inputs: &[Input]) -> Ids {
        let value = |input: &Input| match *input {
            Input::Constant(ty, bits) => self.editor.graph.constant(ty, bits),
            Input::Variable(variable) => self
                .editor
                .current(environment[find(environment, variable).expect("the variable is live")].1),
        };
        inputs.iter().map(value).collect()
    }

    pub(super) fn block(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        id: TreeBlock,
        start: u32,
        environment: Environment,
    ) -> Option<()> {
        let program = &*frame.subject.program;
        let block = &program.tree.blocks[id as usize];
        let hints = program.tree.hints.as_ref().filter(|_| frame.is_specialised());
        if hints.is_some_and(|it| it.junction_at(id).is_some()) {
            self.junction(frame, walk, id, &environment);
            return Some(());
        }
        let (handler, catch) = self.handling(frame, id);
        let environment =
            self.statements(frame, walk, id, start..block.statements.len() as u32, environment)?;
        self.set_place(frame, block.position);
        let statement = block.statements.len() as u32;
        let at = At {
            frame,
            block: id,
            statement,
            environment: &environment,
            dying: &[],
            catch,
            ways: 1,
        };
        let (inputs, here) = (self.inputs(&environment, &block.inputs), self.editor.block);
        match &block.terminator {
            Terminator::Jump => self.edge(frame, walk, Some(id), block.targets[0], &environment),
            Terminator::Branch => self.branch(at, walk, block, inputs[0])?,
            Terminator::Switch(keys) => self.switch(at, walk, block, keys, inputs[0]),
            Terminator::Return => walk.returns.push((here, inputs)),
            Terminator::Unwind => self.catching(at, walk, handler, |builder| builder.throw(at)),
            Terminator::TailCall(signature) => {
                self.graph().end(here, End::TailCall(*signature), &inputs, &[])
            }
        }
        Some(())
    }

    /// A block's handler, if that is to be compiled, and where its throws go.
    fn handling(&self, frame: &Frame, id: TreeBlock) -> (Option<TreeBlock>, Catch) {
        let program = &*frame.subject.program;
        let has_thrown = || program.profile.throws(id).get() > 0 && !frame.is_specialised();
        match program.tree.blocks[id as usize].handler {
            Some(handler) if frame.is_whole || has_thrown() => {
                (Some(handler), Catch::Collect(self.thrown.len()))
            }
            Some(_) => (None, Catch::Deopt),
            None => (None, frame.catch),
        }
    }

    /// `None` if no path gets past them, or if all of the block has been built for each that does.
    fn statements(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        id: TreeBlock,
        mut range: Range<u32>,
        mut environment: Environment,
    ) -> Option<Environment> {
        let program = &*frame.subject.program;
        let (block, (handler, catch)) =
            (&program.tree.blocks[id as usize], self.handling(frame, id));
        let known = self.deaths.entry((frame.subject.function.address(), id));
        let all_deaths = known.or_insert_with(|| deaths(block, &program.liveness).into()).clone();
        while let Some(index) = range.next() {
            let (statement, deaths) =
                (&block.statements[index as usize], &all_deaths[index as usize]);
            self.can_grow().then_some(())?;
            self.set_place(frame, statement.position);
            let inputs = self.inputs(&environment, &statement.inputs);
            let at = At {
                frame,
                block: id,
                statement: index,
                environment: &environment,
                dying: &deaths.during,
                catch,
                ways: 1,
            };
            let arrivals = self
                .catching(at, walk, handler, |builder| builder.statement(at, statement, &inputs));
            let (merges, outputs) = (arrivals.len() > 1, statement.outputs.clone());
            let after = |results: Ids| {
                let mut environment = environment.clone();
                (advance(&mut environment, deaths, outputs.clone().zip(results)), environment).1
            };
            if merges
                && self.decides_branch(
                    block,
                    index + 1,
                    &Vec::from_iter(outputs.clone()),
                    &arrivals,
                )
            {
                self.finish_apart(frame, walk, (id, index + 1), arrivals, after);
                return None;
            } else if let Some(call) =
                self.call_decided(block, range.clone(), outputs.start, &arrivals)
            {
                let (mut called, mut variables) = (Arrivals::new(), Vec::new());
                for (arrival, results) in arrivals {
                    self.editor.switch_to(arrival);
                    if let Some(reached) =
                        self.statements(frame, walk, id, index + 1..call + 1, after(results))
                    {
                        variables = reached.iter().map(|it| it.0).collect();
                        called.push((self.editor.block, reached.iter().map(|it| it.1).collect()));
                    }
                }
                range.start = call + 1;
                let named = |values: Ids| variables.iter().copied().zip(values).collect();
                if self.decides_branch(block, range.start, &variables, &called) {
                    self.finish_apart(frame, walk, (id, range.start), called, named);
                    return None;
                }
                environment = named(self.join(called)?);
                let next =
                    At { statement: range.start, catch, ..At::start_of(frame, id, &environment) };
                self.frame_state(|| next.before());
                continue;
            }
            let results = self.join(arrivals)?;
            if merges {
                self.frame_state(|| at.after(&results));
            }
            advance(&mut environment, deaths, outputs.zip(results));
        }
        Some(environment)
    }

    /// Builds the rest of a block once for each arrival.
    fn finish_apart(
        &mut self,
        frame: &Frame,
        walk: &mut Walk,
        (id, start): (TreeBlock, u32),
        arrivals: Arrivals,
        environment: impl Fn(Ids) -> Environment,
    ) {
        for (arrival, values) in arrivals {
            self.editor.switch_to(arrival);
            self.block(frame, walk, id, start, environment(values));
        }
    }

    /// Builds something, and sends what it throws to the handler if that is to be compiled.
    fn catching<R>(
        &mut self,
        at: At<'_>,
        walk: &mut Walk,
        handler: Option<TreeBlock>,
        build: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let Some(handler) = handler else { return build(self) };
        self.thrown.push(Vec::new());
        let result = build(self);
        let thrown = self.thrown.pop().expect("the list was pushed above");
        if !thrown.is_empty() {
            let resumed = self.editor.block;
            self.join(thrown.into_iter().map(|block| (block, Ids::new())).collect());
            self.enter_handler(at, walk, handler);
            self.editor.switch_to(resumed);
        }
        result
    }

    /// Whether the pending exception is one that no handler may see.
    pub(super) fn terminating(&mut self) -> Id {
        let flag = Access::new(
            Width::U8,
            Region::THREAD,
            std::mem::offset_of!(Shared, terminating) as i32,
        );
        let thread = self.editor.pure(Op::Thread, Type::I64, &[], None);
        self.editor.effect(Op::Load(flag.volatile()), Type::I32, &[thread])
    }

    fn enter_handler(&mut self, at: At<'_>, walk: &mut Walk, handler: TreeBlock) -> Option<()> {
        self.check_validity(Resume::Throwing, || at.during())?;
        let terminating = self.terminating();
        let (_, ending) = self.fork(terminating, false, 0.0);
        ending.inspect(|&block| self.graph().end(block, End::Unwind, &[], &[]));
        self.edge(at.frame, walk, Some(at.block), handler, at.environment);
        Some(())
    }
}
