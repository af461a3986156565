//! Records steps, checks them, and makes a tree of them.

mod cases;
mod control;
mod define;
mod fuel;
mod hints;
pub(crate) mod instrument;
mod junctions;
mod native;
mod pause;
mod spill;
mod steps;
mod suspend;
mod tail_calls;
mod tidy;
mod waits;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use perigord_heap::Value;
use smallvec::SmallVec;

pub use self::suspend::Suspended;
use crate::thread::MAX_CELLS;
use crate::tree::{
    Action, Block, BlockId, Input, Reference, Statement, Terminator, Tree, Variable,
};
use crate::{Location, Operand, Position, SourceMap, Type};

/// A block of a tree that is being built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(BlockId);

/// A variable of a tree that is being built. It holds zero, or undefined, until it is set.
#[derive(Clone, Copy, Debug)]
pub struct Local(Operand);

/// A mistake in the use of a [`Builder`], or in a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misuse {
    within: Arc<str>,
    location: Option<Location>,
    problem: String,
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, in {}", self.problem, self.within)?;
        self.location.iter().try_for_each(|location| write!(f, " at {location}"))
    }
}

impl std::error::Error for Misuse {}

#[derive(Clone, Copy, Default)]
struct Draft {
    ended: bool,
    /// Whether something here may throw, which fixes the block's handler.
    throws: bool,
    /// The block in which this one's code went on, under another handler.
    continued: Option<BlockId>,
}

/// What a case has done so far, on the way being recorded.
#[derive(Clone, Copy, Default)]
struct Progress {
    effect: Option<&'static str>,
    call_result: Option<Input>,
}

/// Builds one function's tree, a step at a time, in the order in which the steps are to run.
///
/// Arithmetic, guards, builtins and calls come from [`Machine`](crate::Machine). An operand can be
/// used wherever its step is sure to have run; what differs from one way to another goes through a
/// [`Local`]. The first mistake is kept, and reported when the tree is finished.
pub struct Builder {
    id: u64,
    tree: Tree,
    drafts: Vec<Draft>,
    is_local: Vec<bool>,
    constants: Vec<(Type, u64)>,
    results: Vec<Type>,
    current: BlockId,
    handler: Option<BlockId>,
    position: Position,
    /// Present while recording a case.
    progress: Option<Progress>,
    allocated: Vec<Input>,
    resumption: Option<suspend::Resumption>,
    pausing: Option<Box<pause::Pausing>>,
    watch: Option<Box<instrument::Watch>>,
    /// The function's own object, if it has one.
    own_object: Value,
    /// The function's address, and the memory that its keys point into if it has any.
    own_address: usize,
    frozen: Option<Arc<crate::Frozen>>,
    stack: Option<crate::Access>,
    self_calls: Option<tail_calls::SelfCalls>,
    may_hold_objects: bool,
    /// Whether the function is in a catalogue.
    is_listed: bool,
    /// Whether its context has a fuel limit, and whether it has been [told to count](Self::meter).
    is_metered: bool,
    burns_fuel: bool,
    /// Present if the front end is not trusted.
    checker: Option<Box<dyn Any>>,
    /// How many statements and ends of blocks there are.
    steps: usize,
    misuse: std::cell::OnceCell<(Position, String)>,
}

/// An operand is the builder's identity, whether it is a constant, and an index.
const CONSTANT: u64 = 1 << 32;
const IDENTITY: u32 = 33;

impl Builder {
    fn new(
        name: Arc<str>,
        parameters: &[Type],
        results: &[Type],
        may_hold_objects: bool,
    ) -> Builder {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let mut builder = Builder {
            id: u64::from(NEXT.fetch_add(1, Ordering::Relaxed)) << IDENTITY,
            tree: Tree {
                name,
                variables: parameters.to_vec(),
                parameter_count: parameters.len() as u32,
                blocks: Vec::new(),
                source_map: None,
                position: Position::default(),
                hidden: false,
                polls_in_loops: true,
                is_compiled_whole: false,
                hints: None,
                references: Vec::new(),
                assumed: Vec::new(),
                pauses: None,
                waits: None,
                records_cases: false.into(),
                spare_liveness: None.into(),
                steps: 0,
            },
            drafts: Vec::new(),
            is_local: vec![false; parameters.len()],
            constants: Vec::new(),
            results: results.to_vec(),
            current: 0,
            handler: None,
            position: Position::default(),
            progress: None,
            allocated: Vec::new(),
            resumption: None,
            pausing: None,
            watch: None,
            own_object: Value::UNDEFINED,
            own_address: 0,
            frozen: None,
            stack: None,
            self_calls: None,
            may_hold_objects,
            is_listed: false,
            is_metered: false,
            burns_fuel: false,
            checker: None,
            steps: 0,
            misuse: std::cell::OnceCell::new(),
        };
        builder.new_block();
        builder
    }

    /// Attaches the state of a wrapper that checks the steps of a front end which is not trusted.
    /// It is then also a mistake to use an operand where its step may not have run.
    #[doc(hidden)]
    pub fn set_checker(&mut self, checker: Box<dyn Any>) {
        self.checker = Some(checker);
    }

    #[doc(hidden)]
    pub fn checker(&self) -> Option<&dyn Any> {
        self.checker.as_deref()
    }

    /// What no other builder has.
    #[doc(hidden)]
    pub fn identity(&self) -> u64 {
        self.id
    }

    /// Says what this tree's positions mean, and where the function begins.
    pub fn set_source(&mut self, map: Arc<dyn SourceMap>, start: Position) {
        self.tree.source_map = Some(map);
        self.tree.position = start;
        self.position = start;
        self.meter();
        self.start_watching();
    }

    /// Gives the function another name in traces, for a name that is costly to work out.
    pub fn set_name(&mut self, name: impl Into<Arc<str>>) {
        self.tree.name = name.into();
    }

    /// Gives the steps that follow a source position.
    pub fn at(&mut self, position: Position) {
        self.position = position;
        if let Some(watch) = &mut self.watch {
            watch.moved = true;
        }
    }

    /// The position that steps are getting.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Leaves the function out of stack traces, as suits an adapter.
    pub fn hide_from_traces(&mut self) {
        self.tree.hidden = true;
    }

    /// Lets compiled code run the function's loops without safepoints. No limit or other request stops
    /// such a loop, and no garbage is collected during it.
    pub fn forgo_safepoints_in_loops(&mut self) {
        self.tree.polls_in_loops = false;
    }

    /// Has the ways that the function has not taken yet compiled too. That suits one with no sites,
    /// whose input decides which ways it takes.
    pub fn compile_whole(&mut self) {
        self.tree.is_compiled_whole = true;
    }

    /// One of the function's parameters.
    pub fn parameter(&self, index: usize) -> Operand {
        let count = self.tree.parameter_count as usize;
        if index >= count {
            self.report(format!("there is no operand {index}: there are {count}"));
        }
        Operand(self.id | index as u32 as u64)
    }

    /// The type of an operand.
    pub fn type_of(&self, operand: impl Into<Operand>) -> Type {
        self.tree.type_of(self.input(operand.into()))
    }

    /// The cell of an operand that is a constant. Primitives on constants give constants.
    pub fn constant_of(&self, operand: impl Into<Operand>) -> Option<u64> {
        match self.input(operand.into()) {
            Input::Constant(_, cell) => Some(cell),
            Input::Variable(_) => None,
        }
    }

    /// A constant of any type but `Value`, from the low bits of `bits`.
    pub fn constant_bits(&mut self, ty: Type, bits: u64) -> Operand {
        if ty == Type::Value {
            self.report("a value cannot be made from bits");
        }
        self.new_constant(ty, bits & ty.mask())
    }

    /// A new variable.
    pub fn local(&mut self, ty: Type) -> Local {
        let variable = self.new_variable(ty);
        self.is_local[variable as usize] = true;
        Local(self.operand_of(variable))
    }

    /// What a variable holds now. Setting it later does not change the operand.
    pub fn get(&mut self, local: Local) -> Operand {
        let input = self.input(local.0);
        self.emit_one(Action::Copy, [input], self.tree.type_of(input))
    }

    /// Assigns a variable.
    pub fn set(&mut self, local: Local, value: impl Into<Operand>) {
        let target = self.input(local.0);
        let value = self.typed_input("an assignment", value.into(), self.tree.type_of(target));
        if let Input::Variable(variable) = target {
            self.assign(variable, value);
        }
    }

    fn assign(&mut self, variable: Variable, value: Input) {
        self.push(Action::Copy, [value].into_inputs(), variable..variable + 1);
    }

    /// Notes a mistake at the present position, unless there has been one.
    pub fn report(&self, problem: impl Into<String>) {
        self.misuse.get_or_init(|| (self.position, problem.into()));
    }

    fn new_variable(&mut self, ty: Type) -> Variable {
        self.tree.variables.push(ty);
        self.is_local.push(false);
        self.tree.variables.len() as Variable - 1
    }

    fn new_constant(&mut self, ty: Type, cell: u64) -> Operand {
        self.constants.push((ty, cell));
        Operand(self.id | CONSTANT | (self.constants.len() as u64 - 1))
    }

    fn operand_of(&self, variable: Variable) -> Operand {
        Operand(self.id | u64::from(variable))
    }

    fn input(&self, operand: Operand) -> Input {
        let index = operand.0 as u32;
        let input = if operand.0 >> IDENTITY << IDENTITY != self.id {
            None
        } else if operand.0 & CONSTANT != 0 {
            self.constants.get(index as usize).map(|&(ty, cell)| Input::Constant(ty, cell))
        } else {
            self.tree.variables.get(index as usize).map(|_| Input::Variable(index))
        };
        input.unwrap_or_else(|| {
            self.report("an operand belongs to another tree");
            Input::Constant(Type::I32, 0)
        })
    }

    fn typed_input(&self, what: impl fmt::Display, operand: Operand, expected: Type) -> Input {
        let input = self.input(operand);
        let found = self.tree.type_of(input);
        if found == expected {
            return input;
        }
        self.report(format!("{what} needs {expected} but was given {found}"));
        Input::Constant(expected, expected.initial())
    }

    fn typed_inputs(
        &self,
        what: impl fmt::Display,
        operands: &[Operand],
        expected: impl ExactSizeIterator<Item = Type>,
    ) -> SmallVec<[Input; 2]> {
        if operands.len() != expected.len() {
            let (expected, given) = (expected.len(), operands.len());
            self.report(format!("{what} needs {expected} operands but was given {given}"));
        } else if operands.len() > MAX_CELLS {
            self.report(format!("{what} has more than {} operands", MAX_CELLS));
        }
        let mut inputs =
            SmallVec::from_elem(Input::Variable(0), operands.len().min(expected.len()));
        for (input, (&operand, ty)) in inputs.iter_mut().zip(operands.iter().zip(expected)) {
            *input = self.typed_input(&what, operand, ty);
        }
        inputs
    }

    /// Makes the current block one that can take another step, under the current handler.
    fn open(&mut self, may_throw: bool) -> &mut Block {
        self.steps += 1;
        // A shared function belongs to no context, so it is not held to the limits of one.
        if self.may_hold_objects && self.steps.is_multiple_of(256) {
            perigord_heap::checkpoint::checkpoint_for(2 * self.steps * Tree::STEP_BYTES);
        }
        let draft = self.drafts[self.current as usize];
        if draft.ended {
            self.current = self.new_block().0;
        } else if may_throw
            && draft.throws
            && self.tree.blocks[self.current as usize].handler != self.handler
        {
            let (before, next) = (self.current, self.new_block());
            self.jump(next);
            self.drafts[before as usize].continued = Some(next.0);
            self.current = next.0;
        }
        if may_throw {
            self.drafts[self.current as usize].throws = true;
            self.block().handler = self.handler;
        }
        self.block()
    }

    fn block(&mut self) -> &mut Block {
        &mut self.tree.blocks[self.current as usize]
    }

    fn push(
        &mut self,
        action: Action,
        inputs: SmallVec<[Input; 2]>,
        outputs: std::ops::Range<Variable>,
    ) {
        if self.progress.is_some_and(|progress| progress.call_result.is_some()) {
            self.report(format!("{action} comes after a call, which must be last in its case"));
        }
        self.watch_step();
        let (position, may_throw) = (self.position, action.may_throw());
        let pausing = self.pausing.as_mut().filter(|_| action.is_call());
        let statement = Statement { action, inputs, outputs, position };
        if pausing.is_some_and(|it| std::mem::take(&mut it.in_next_call)) {
            self.push_pausing_call(statement);
        } else {
            self.open(may_throw).statements.push(statement);
        }
        if may_throw {
            self.watch_after_call();
        }
    }

    fn emit(
        &mut self,
        action: Action,
        inputs: SmallVec<[Input; 2]>,
        results: impl IntoIterator<Item = Type>,
    ) -> SmallVec<[Operand; 2]> {
        let first = self.tree.variables.len() as Variable;
        results.into_iter().for_each(|ty| _ = self.new_variable(ty));
        let outputs = first..self.tree.variables.len() as Variable;
        self.push(action, inputs, outputs.clone());
        outputs.map(|variable| self.operand_of(variable)).collect()
    }

    #[inline]
    fn emit_one(&mut self, action: Action, inputs: impl Inputs, result: Type) -> Operand {
        let (inputs, output) = (inputs.into_inputs(), self.new_variable(result));
        self.push(action, inputs, output..output + 1);
        self.operand_of(output)
    }

    fn end(
        &mut self,
        terminator: Terminator,
        inputs: &[Input],
        targets: impl IntoIterator<Item = Label>,
    ) {
        let targets: SmallVec<[_; 2]> =
            targets.into_iter().map(|label| self.block_of(label)).collect();
        self.meter_jump(&targets);
        self.watch_end(
            matches!(terminator, Terminator::Return | Terminator::TailCall(_)),
            &targets,
        );
        let position = self.position;
        let block = self.open(matches!(terminator, Terminator::Unwind));
        (block.terminator, block.inputs) = (terminator, inputs.into());
        (block.targets, block.position) = (targets, position);
        self.drafts[self.current as usize].ended = true;
    }

    fn block_of(&self, label: Label) -> BlockId {
        if (label.0 as usize) < self.drafts.len() {
            return label.0;
        }
        self.report("a label belongs to another tree");
        0
    }

    fn keep(&mut self, reference: Reference) {
        if !self.may_hold_objects {
            self.report("a shared function cannot refer to a context's objects or functions");
        }
        self.tree.references.push(reference);
    }

    fn check_definitions_dominate(&mut self) {
        let liveness = self.tree.liveness();
        let is_operand =
            |&it: &Variable| it >= self.tree.parameter_count && !self.is_local[it as usize];
        if let Some(unset) = liveness.live_in(0).find(is_operand) {
            let mut statements = self.tree.blocks.iter().flat_map(|block| &block.statements);
            let definition = statements.find(|statement| statement.outputs.contains(&unset));
            self.position = definition.map_or(self.position, |statement| statement.position);
            self.report("an operand is used where its step may not have run");
        }
    }

    fn finish(mut self) -> Result<Tree, Misuse> {
        let watched = self.watch.take().into_iter().flat_map(|watch| watch.locals());
        let watched: Vec<_> = watched.filter_map(|local| self.input(local.0).variable()).collect();
        self.burns_fuel = false;
        self.finish_self_calls();
        self.finish_suspensions();
        let pauses = self.finish_pauses(watched.clone());
        let order = tidy::reverse_postorder(&self.tree.blocks);
        if let Some(&open) = order.iter().find(|&&block| !self.drafts[block as usize].ended) {
            let last = self.tree.blocks[open as usize].statements.last();
            self.position = last.map_or(self.position, |statement| statement.position);
            self.report("a block ends without a jump or a return");
        }
        if self.checker.is_some() && self.misuse.get().is_none() {
            self.check_definitions_dominate();
        }
        if let Some((position, problem)) = self.misuse.take() {
            let locations = self.tree.source_map.map(|map| map.locate(position));
            let location = locations.into_iter().flatten().next();
            return Err(Misuse { within: self.tree.name, location, problem });
        }
        let liveness = tidy::tidy(&mut self.tree, &self.is_local);
        let is_final = pauses.is_none() && self.frozen.is_none() && watched.is_empty();
        let liveness = liveness.filter(|_| is_final && self.progress.is_none());
        pauses.into_iter().for_each(|pauses| pause::list_points(&mut self.tree, pauses));
        waits::finish(&mut self.tree, &watched);
        if let Some(frozen) = self.frozen {
            let (address, results, is_listed) =
                (self.own_address, &self.results[..], self.is_listed);
            junctions::add_junctions(
                &mut self.tree,
                frozen,
                junctions::Owner { address, results, is_listed, stack: self.stack },
            );
        }
        self.tree.steps = self.tree.blocks.len() + self.tree.actions().count();
        self.tree.references.shrink_to_fit();
        self.tree.spare_liveness = liveness.map(Box::new).into();
        Ok(self.tree)
    }
}

/// A statement's inputs. Most have one or two, which are not worth an iterator.
trait Inputs {
    fn into_inputs(self) -> SmallVec<[Input; 2]>;
}

impl Inputs for SmallVec<[Input; 2]> {
    #[inline]
    fn into_inputs(self) -> Self {
        self
    }
}

impl<const N: usize> Inputs for [Input; N] {
    #[inline]
    fn into_inputs(self) -> SmallVec<[Input; 2]> {
        match self[..] {
            [a] => SmallVec::from_buf_and_len([a; 2], 1),
            [a, b] => SmallVec::from_buf([a, b]),
            _ => SmallVec::from_slice(&self),
        }
    }
}
