//! Follows one way from a call to the function's return, running only its clean-up code.

mod references;
mod skipping;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use perigord_bitcode::{BinaryOp, BlockId, Body, Op, Value, ValueId};
use perigord_engine::{Exception, Unwind};

use super::blocks::{ASSUMES, Blocks, Part};
use super::flow::{self, is_alloca};
use super::ledger::{Key, Ledger, Variable};
use super::roles::{self, Role};
use super::{Cells, Frame, Step};
use crate::basics::operands::{
    base_of, callee_name, constant_integer, is_pointer, local_operands, offset_of, op_of,
};
use crate::native::address::Address;
use crate::runtime::swift;

/// A value on the way. Those of skipped code are computed only if they are wanted.
#[derive(Clone)]
struct Operand {
    source: Source,
    maker: Maker,
    key: Key,
    /// Whether it can be computed even where the real program would not have.
    is_speculable: bool,
}

#[derive(Clone)]
enum Source {
    Known(Cells),
    Pending(Rc<(Step, Vec<Operand>, OnceCell<Cells>)>),
    Unknown,
}

/// A value has the greatest of its operands'.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Maker {
    Frame,
    CleanUp,
    Work,
}

enum Stop {
    /// Why a step cannot be taken.
    Problem(String),
    Thrown(Unwind),
}

impl From<Unwind> for Stop {
    fn from(unwind: Unwind) -> Stop {
        Stop::Thrown(unwind)
    }
}

type Outcome<T = ()> = Result<T, Stop>;

fn assumes<T>() -> Outcome<T> {
    Err(Stop::Problem(ASSUMES.into()))
}

/// What skipped work would have made needs no cleaning up.
fn unless_unknown(outcome: Outcome) -> Outcome {
    if let Err(Stop::Problem(_)) = outcome { Ok(()) } else { outcome }
}

/// An instruction that gives up a reference to each of its operands.
struct Release {
    index: usize,
    operands: Vec<Operand>,
    is_one_of_many: bool,
}

struct Walk<'a> {
    frame: &'a Frame<'a>,
    body: &'a Body<'static>,
    blocks: Blocks<'a>,
    ledger: Ledger<'a>,
    values: HashMap<ValueId, Operand>,
    /// The references that the walk has met, in order.
    met: Vec<Operand>,
    /// The releases that wait until no `defer` block can read their variables.
    postponed: Vec<Release>,
    to_return: BTreeMap<BlockId, BlockId>,
    visited: HashSet<BlockId>,
    /// What the last instruction that had a place belongs to.
    part: Part,
    /// Whether the optimiser may have handed what a skipped store wrote to the code that follows.
    may_forward: bool,
    /// The memory of the clean-up code's own `alloca`s.
    buffers: Vec<Vec<u128>>,
}

/// Gives the exception to go on with, and why some clean-up could not be run. As in a `finally`
/// block, an exception from the clean-up takes the place of the earlier one.
pub(super) fn run(
    frame: &Frame,
    mut thrown: perigord_engine::Value,
) -> Result<(perigord_engine::Value, Option<String>), Unwind> {
    let (mut walk, body) = (Walk::new(frame), frame.body);
    let (mut index, mut block) = (frame.site + 1, flow::block_of(body, frame.site));
    let mut problem = walk.blocks.doubt();
    if !walk.to_return.contains_key(&block) {
        return Ok((
            thrown,
            Some("it never returns from there, so it has no code to clean up with".into()),
        ));
    }
    let mut recover = |walk: &mut Walk, stop| {
        if let Part::Defer { name, .. } = std::mem::replace(&mut walk.part, Part::Work) {
            walk.blocks.end(&name);
        }
        match stop {
            Stop::Problem(cause) => _ = problem.get_or_insert(cause),
            Stop::Thrown(_) => match frame.thread.take_exception().expect("it is pending") {
                Exception::Value(value) => thrown = value,
                other => return Err(frame.thread.throw(other)),
            },
        }
        Ok(())
    };
    loop {
        frame.thread.poll()?;
        for index in index..body.block(block).end {
            walk.step(index, block).or_else(|stop| recover(&mut walk, stop))?;
        }
        let taken = walk.branch(block).or_else(|stop| recover(&mut walk, stop).map(|()| None))?;
        let next = taken.or(walk.to_return.get(&block).copied().filter(|&next| next != block));
        let Some(next) = next else { break };
        walk.enter(block, next);
        (block, index) = (next, body.block(next).start);
    }
    for release in std::mem::take(&mut walk.postponed) {
        walk.make(release).or_else(|stop| recover(&mut walk, stop))?;
    }
    for (at, offset) in
        walk.ledger.named_owners().into_iter().filter(|it| frame.values.contains_key(&it.0))
    {
        let (source, key) =
            (Source::Known([walk.word_in(at, offset)][..].into()), Key::Variable(at, offset));
        walk.ledger.account(key).is_counted = true;
        walk.met.insert(0, Operand { source, maker: Maker::Frame, key, is_speculable: true });
    }
    for operand in std::mem::take(&mut walk.met) {
        walk.settle(&operand).or_else(|stop| recover(&mut walk, stop))?;
    }
    // The collector has found it on the stack meanwhile.
    Ok((std::hint::black_box(thrown), problem))
}

impl<'a> Walk<'a> {
    fn new(frame: &'a Frame<'a>) -> Walk<'a> {
        let (body, ledger) = (frame.body, Ledger::at_site(frame));
        let known = |(&id, cells): (&ValueId, &Cells)| {
            let (source, key) = (Source::Known(cells.clone()), ledger.key(id));
            (id, Operand { source, maker: Maker::Frame, key, is_speculable: true })
        };
        let values = BTreeMap::from_iter(frame.values.iter().map(known));
        let mut walk = Walk {
            frame,
            body,
            blocks: Blocks::new(frame),
            ledger,
            met: values.values().rev().cloned().collect(),
            values: values.into_iter().collect(),
            to_return: flow::ways_to_return(body),
            visited: HashSet::from([flow::block_of(body, frame.site)]),
            part: Part::Work,
            may_forward: false,
            buffers: Vec::new(),
            postponed: Vec::new(),
        };
        walk.define(frame.site, Source::Unknown, Maker::Work);
        walk
    }

    fn operand(&self, id: ValueId) -> Operand {
        if let Some(known) = self.values.get(&id) {
            return known.clone();
        }
        let operand = |source| Operand {
            source,
            maker: Maker::Frame,
            key: Key::After(id),
            is_speculable: true,
        };
        match self.body.value(id) {
            // Lowering folds these into the accesses that use them.
            Value::Instruction(index)
                if matches!(op_of(self.body, id), Some(Op::GetElementPtr { .. })) =>
            {
                self.pending(index, id)
            }
            Value::Instruction(_) | Value::Argument(_) => operand(Source::Unknown),
            _ => {
                operand(Source::Pending(Rc::new((Step::Constant(id), Vec::new(), OnceCell::new()))))
            }
        }
    }

    fn operands(&self, index: usize) -> Vec<Operand> {
        local_operands(self.body, &self.body.instructions()[index].op)
            .into_iter()
            .map(|it| self.operand(it))
            .collect()
    }

    /// The result of a pure instruction that has not been run.
    fn pending(&self, index: usize, result: ValueId) -> Operand {
        let operands = self.operands(index);
        let cannot_fault = match self.body.instructions()[index].op {
            Op::Load { address, .. } => {
                is_alloca(self.body, base_of(self.body, address))
                    && offset_of(self.body, address).1.is_some()
            }
            Op::Binary {
                op: BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem,
                ..
            }
            | Op::Call(_) => false,
            _ => true,
        };
        Operand {
            maker: operands.iter().map(|it| it.maker).max().unwrap_or(Maker::Frame),
            key: Key::After(result),
            is_speculable: cannot_fault && operands.iter().all(|it| it.is_speculable),
            source: Source::Pending(Rc::new((Step::Instruction(index), operands, OnceCell::new()))),
        }
    }

    fn cells(&self, operand: &Operand) -> Outcome<Cells> {
        match &operand.source {
            Source::Known(cells) => Ok(cells.clone()),
            Source::Pending(pending) if let Some(cells) = pending.2.get() => Ok(cells.clone()),
            Source::Pending(pending) => {
                self.take(pending.0, &pending.1).inspect(|cells| _ = pending.2.set(cells.clone()))
            }
            Source::Unknown => assumes(),
        }
    }

    fn take(&self, step: Step, operands: &[Operand]) -> Outcome<Cells> {
        let cells = operands.iter().map(|it| self.cells(it)).collect::<Outcome<Vec<_>>>()?;
        Ok((self.frame.run)(step, &cells.concat())?)
    }

    fn define(&mut self, index: usize, source: Source, maker: Maker) {
        if let Some(result) = self.body.instructions()[index].result {
            self.values.insert(
                result,
                Operand { source, maker, key: Key::After(result), is_speculable: true },
            );
        }
    }

    /// Runs an instruction for its effect.
    fn execute(&mut self, index: usize) -> Outcome {
        let cells = self.take(Step::Instruction(index), &self.operands(index))?;
        self.define(index, Source::Known(cells), Maker::CleanUp);
        Ok(())
    }

    /// Runs an instruction unless its operands come from skipped work.
    fn execute_if_known(&mut self, index: usize) -> Outcome {
        unless_unknown(self.execute(index))
    }

    fn step(&mut self, index: usize, block: BlockId) -> Outcome {
        let (body, instruction) = (self.body, &self.body.instructions()[index]);
        let (op, role) = (&instruction.op, Role::of(body, &instruction.op));
        self.blocks.reach(index);
        match (op, &role) {
            (Op::Phi(_), _) | (_, Role::Ignored | Role::Expire(_)) => return Ok(()),
            (_, &Role::Declare(at)) => {
                *self.ledger.variable(at) = Variable::default();
                return Ok(());
            }
            _ => {}
        }
        let copy = roles::copied(body, op).map(|it| self.operand(it));
        self.define(index, Source::Unknown, Maker::Work);
        let own = self.blocks.part_of(index).map_err(Stop::Problem)?;
        if own != Part::Unplaced {
            self.part = own.clone();
        }
        let outcome = match (&role, &own) {
            (Role::Retain(values, count), _) => {
                self.retain(index, values, *count, !matches!(own, Part::Work | Part::Unplaced))
            }
            (Role::Release(values, count), _) => self.release(index, values, *count, block),
            (_, Part::Defer { .. }) => self.clean_up(index, &own),
            (_, Part::Deinit) => self.deinitialise(index),
            (&Role::StartDeinit(object), _) => self.start_deinit(index, object),
            (Role::Deallocate, _) if self.blocks.is_deinit_due == Some(true) => {
                self.execute_if_known(index)
            }
            (_, Part::Unplaced) if self.belongs_to_block(index, block) => {
                if self.part == Part::Deinit {
                    self.deinitialise(index)
                } else {
                    self.clean_up(index, &self.part.clone())
                }
            }
            _ => self.skip(index, &role, own == Part::Work),
        };
        if let Role::Deallocate = role {
            self.blocks.is_deinit_due = None;
        }
        self.values.extend(instruction.result.zip(copy));
        outcome
    }

    /// Whether an instruction without a place lies within an inlined block, or uses what one made.
    fn belongs_to_block(&self, index: usize, block: BlockId) -> bool {
        let operands = self.operands(index);
        let later =
            (index + 1..self.body.block(block).end).filter_map(|it| self.blocks.part_of(it).ok());
        let is_enclosed =
            || { later }.find(|it| *it != Part::Unplaced).is_some_and(|it| it == self.part);
        operands.iter().all(|it| it.maker != Maker::Work)
            && (operands.iter().any(|it| it.maker == Maker::CleanUp)
                || matches!(self.part, Part::Defer { is_inlined: true, .. } | Part::Deinit)
                    && is_enclosed())
    }

    /// Runs an instruction of a block that is due.
    fn clean_up(&mut self, index: usize, part: &Part) -> Outcome {
        let (body, op) = (self.body, &self.body.instructions()[index].op);
        let is_inlined = matches!(part, Part::Defer { is_inlined: true, .. });
        let is_merged = is_inlined || !matches!(part, Part::Defer { .. });
        match part {
            Part::Defer { .. } if is_inlined && self.may_forward => return assumes(),
            Part::Defer { name, .. } if is_inlined => self.blocks.begin(name),
            Part::Defer { name, .. } => self.blocks.end(name),
            _ => {}
        }
        for id in local_operands(body, op) {
            let operand = self.operand(id);
            // A block that is called is given only constants and the addresses of variables.
            if operand.maker == Maker::Work && is_merged {
                return assumes();
            } else if is_alloca(body, base_of(body, id)) && !matches!(op, Op::GetElementPtr { .. })
            {
                self.catch_up(id, is_merged)?;
            }
            if op.call().is_some() || matches!(op, &Op::Store { value, .. } if value == id) {
                // The retains just before were for this use.
                let account = self.ledger.account(operand.key);
                let count = std::mem::take(&mut account.unused);
                (account.skipped, account.most, account.is_in_defer) =
                    (account.skipped - count, account.most + count, true);
                (0..count).try_for_each(|_| {
                    Ok::<_, Stop>(swift::retain(self.frame.thread, self.cells(&operand)?[0])?)
                })?;
            }
        }
        match *op {
            Op::Alloca { allocated, count, align, .. } => {
                let size = body.module().types().size(allocated)
                    * self.cells(&self.operand(count))?[0]
                    + align;
                let buffer = self.buffers.push_mut(vec![0; size.div_ceil(16) as usize]);
                let address = (buffer.as_mut_ptr() as u64).next_multiple_of(align.max(1));
                self.define(index, Source::Known([address][..].into()), Maker::CleanUp);
                Ok(())
            }
            _ if op.is_terminator() => Ok(()),
            _ => self.execute(index),
        }
    }

    /// Runs an instruction of a deinitialiser, unless skipped work makes or finishes its object.
    fn deinitialise(&mut self, index: usize) -> Outcome {
        // Its object may be what a variable holds.
        self.ledger.named.clear();
        let mut is_whole = true;
        for id in local_operands(self.body, &self.body.instructions()[index].op) {
            let account = self.ledger.account(self.operand(base_of(self.body, id)).key);
            is_whole &= !account.object.as_ref().is_some_and(|it| it.is_partial);
            account.least *= i64::from(!is_whole);
        }
        let outcome = if is_whole { self.clean_up(index, &Part::Deinit) } else { assumes() };
        if let Err(Stop::Problem(_)) = outcome {
            let has_begun = self.blocks.is_deinit_due == Some(true);
            (self.part, self.blocks.is_deinit_due) = (Part::Work, Some(false));
            if has_begun {
                let cause = "the optimiser has made a `deinit` depend on code that did not run";
                return Err(Stop::Problem(cause.into()));
            }
        }
        unless_unknown(outcome)
    }

    /// Makes an `alloca` fit for a block to use. Stores that only pass it its operands are made now.
    fn catch_up(&mut self, pointer: ValueId, is_inlined: bool) -> Outcome {
        let variable = self.ledger.variable(pointer);
        if variable.is_spoiled
            || (variable.is_initialised && is_inlined && !variable.stores.is_empty())
        {
            return assumes();
        } else if !variable.is_initialised {
            for store in std::mem::take(&mut variable.stores) {
                if self.blocks.part_of(store) != Ok(Part::Unplaced) {
                    return assumes();
                }
                self.execute(store)?;
            }
        }
        Ok(())
    }

    fn start_deinit(&mut self, index: usize, object: ValueId) -> Outcome {
        let key = self.operand(object).key;
        let account = self.ledger.account(key);
        let is_due = matches!(key, Key::Before(_))
            && !account.object.as_ref().is_some_and(|it| it.is_partial);
        account.released += u64::from(is_due);
        self.blocks.is_deinit_due = Some(is_due);
        if is_due { self.execute(index) } else { Ok(()) }
    }

    /// Where a block's branch goes, if that is known. Work never goes round a loop, or to a trap.
    fn branch(&mut self, block: BlockId) -> Outcome<Option<BlockId>> {
        let (body, last) = (self.body, self.body.block(block).end - 1);
        let (subject, cases, default) = match *flow::terminator(body, block) {
            Op::Branch { condition, if_true, if_false } => {
                (condition, vec![(Some(1), if_true)], if_false)
            }
            Op::Switch { value, default, ref cases } => (
                value,
                cases.iter().map(|it| (constant_integer(body, it.0), it.1)).collect(),
                default,
            ),
            Op::Jump(next) => return Ok(Some(next)),
            _ => return Ok(None),
        };
        let subject = self.operand(subject);
        let is_in_block = subject.maker == Maker::CleanUp
            || matches!(self.blocks.part_of(last), Ok(Part::Defer { .. } | Part::Deinit));
        if !is_in_block && !subject.is_speculable {
            return Ok(None);
        }
        let value = match self.cells(&subject) {
            Err(Stop::Problem(_)) if !is_in_block => return Ok(None),
            cells => cells?[0],
        };
        let next = cases.iter().find(|it| it.0 == Some(value)).map_or(default, |it| it.1);
        Ok((is_in_block || self.to_return.contains_key(&next) && !self.visited.contains(&next))
            .then_some(next))
    }

    fn enter(&mut self, from: BlockId, to: BlockId) {
        let (body, is_in_block) =
            (self.body, matches!(self.part, Part::Defer { is_inlined: true, .. } | Part::Deinit));
        let take = |(phi, value)| {
            let Some(Op::Phi(edges)) = op_of(body, phi) else { unreachable!("it is a phi") };
            let (operand, is_choice) = (self.operand(value), edges.iter().any(|it| it.0 != value));
            (
                phi,
                Operand {
                    maker: if is_choice && !is_in_block { Maker::Work } else { operand.maker },
                    ..operand
                },
            )
        };
        let taken = Vec::from_iter(flow::incoming(body, from, to).map(take));
        self.values.extend(taken);
        self.visited.insert(to);
    }
}
