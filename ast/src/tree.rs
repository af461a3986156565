//! A finished function body, as both tiers read it.
//!
//! Blocks are in reverse postorder, so an edge to the same or an earlier block closes a loop, and
//! no edge leads to the first. Each statement is one step over variables. A place to resume is
//! therefore just a block, a statement and the variables that are live there.

pub(crate) mod catalogue;
mod fingerprint;
pub(crate) mod frames;
pub(crate) mod function;
mod guards;
pub(crate) mod hints;
mod liveness;
mod loops;
pub(crate) mod pause;
mod print;
mod recipes;
pub(crate) mod runtime;
mod sets;
pub(crate) mod site;
pub(crate) mod waiting;
pub(crate) mod waits;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use perigord_heap::{Trace, Tracer, Value};
use perigord_native::abi::Signature;
use smallvec::SmallVec;

use self::function::Function;
use self::hints::{Hint, Hints};
pub use self::liveness::Liveness;
use self::pause::{PausePoint, Pauses};
use self::site::Site;
use self::waits::Waits;
use crate::call::Builtin;
use crate::{
    Access, Assumption, Atomic, Binary, Division, Position, SourceMap, Thread, Type, Unary, Vector,
    Width,
};

/// An index into [`Tree::variables`]. The parameters come first, and are never assigned.
pub type Variable = u32;
/// An index into [`Tree::blocks`].
pub type BlockId = u32;

/// What a statement reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A variable.
    Variable(Variable),
    /// A cell of this type.
    Constant(Type, u64),
}

impl Input {
    /// The variable, if it is one.
    #[inline]
    pub fn variable(self) -> Option<Variable> {
        match self {
            Input::Variable(variable) => Some(variable),
            Input::Constant(..) => None,
        }
    }
}

/// What a statement does with its inputs.
#[derive(Clone, Debug)]
pub enum Action {
    /// Gives its input.
    Copy,
    /// Gives its input: an address that is another in each process, and has this name in the function's
    /// [`Catalogue`](crate::tier::Catalogue).
    Import(Option<Arc<str>>),
    /// Applies a primitive to an input of this type.
    Unary(Unary, Type),
    /// Applies a primitive to two inputs of this type.
    Binary(Binary, Type),
    /// Applies a primitive to vectors, each of which is two inputs or two outputs.
    Vector(Vector),
    /// Divides, or faults.
    Divide(Division, Type),
    /// Gives the second input if the first is not zero, else the third.
    Select,
    /// Reads from a base and an optional index.
    Load(Access),
    /// Writes the last input at a base and an optional index.
    Store(Access),
    /// Changes the memory at the first input, with the others.
    Atomic(Atomic, Width),
    /// No access moves across this in the compiler, nor, if true, in the processor.
    Fence(bool),
    /// Gives the address of the thread's [`Shared`](crate::tier::Shared) state.
    ThreadAddress,
    /// Makes an object.
    Allocate {
        /// Its first word.
        header: usize,
        /// Its size, with the header.
        bytes: u32,
    },
    /// Misses, in a case, or faults unless its input is non-zero.
    Guard(&'static str),
    /// Gives whether the assumption holds.
    Holds(Assumption),
    /// Gives its first input, and says something of it to the compiler.
    Hint(Hint),
    /// Runs an operation.
    Site(Arc<Site>),
    /// Runs Rust code.
    Builtin(Arc<Builtin>),
    /// Calls a function.
    Call(Function),
    /// Calls the [`Callee`](crate::tier::Callee) at the first input with the rest.
    CallIndirect,
    /// Calls the guest or native code at the first input with the rest.
    CallAddress(&'static Signature),
}

impl Action {
    /// Whether it can leave for the block's handler, with its outputs unassigned.
    #[inline]
    pub fn may_throw(&self) -> bool {
        match self {
            Action::Divide(..) | Action::Guard(_) => true,
            Action::Builtin(builtin) => builtin.effects.throws(),
            _ => self.is_call(),
        }
    }

    /// Whether it can run other trees.
    #[inline]
    pub fn is_call(&self) -> bool {
        matches!(
            self,
            Action::Site(_) | Action::Call(_) | Action::CallIndirect | Action::CallAddress(_)
        )
    }

    /// Whether it has one result, which depends on its inputs alone, and does nothing else.
    #[inline]
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            Action::Copy
                | Action::Import(_)
                | Action::Unary(..)
                | Action::Binary(..)
                | Action::Select
                | Action::ThreadAddress
        )
    }
}

/// One step.
#[derive(Clone, Debug)]
pub struct Statement {
    /// What it does.
    pub action: Action,
    /// What it reads.
    pub inputs: SmallVec<[Input; 2]>,
    /// What it assigns, once it has read its inputs.
    pub outputs: Range<Variable>,
    /// Where it comes from.
    pub position: Position,
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Terminator {
    /// Goes to the only target.
    Jump,
    /// Goes to the first target if the input is not zero, else to the second.
    Branch,
    /// Goes to the target at the input's index among these ascending cells, or else to the last.
    Switch(Box<[u64]>),
    /// Returns the inputs.
    Return,
    /// Passes the thread's pending exception to the handler, or to the caller.
    Unwind,
    /// Replaces this frame with a call of the first input: the address of code with this signature,
    /// or else of a [`Callee`](crate::tier::Callee).
    TailCall(Option<&'static Signature>),
}

/// Statements that run in order, and where to go next.
#[derive(Clone, Debug)]
pub struct Block {
    /// The statements.
    pub statements: Vec<Statement>,
    /// How it ends.
    pub terminator: Terminator,
    /// What the terminator reads.
    pub inputs: SmallVec<[Input; 1]>,
    /// Where the terminator can go.
    pub targets: SmallVec<[BlockId; 2]>,
    /// Where the terminator comes from.
    pub position: Position,
    /// Where to go when something here throws.
    pub handler: Option<BlockId>,
    /// Set if a frame can wait at its start or in its one call. In a pausable tree, its handler then saves the frame.
    pub pause: Option<PausePoint>,
}

impl Block {
    /// The targets, then the handler.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + '_ {
        self.targets.iter().copied().chain(self.handler)
    }
}

/// A function's body, or what a case does.
pub struct Tree {
    /// The function's or the case's name.
    pub name: Arc<str>,
    /// The type of each variable. None is read before it is assigned.
    pub variables: Vec<Type>,
    /// How many of the variables are parameters.
    pub parameter_count: u32,
    /// The blocks.
    pub blocks: Vec<Block>,
    /// Gives meaning to positions.
    pub source_map: Option<Arc<dyn SourceMap>>,
    /// Where the function begins.
    pub position: Position,
    /// Whether stack traces leave it out.
    pub hidden: bool,
    /// Whether its loops must stop for requests and for the collector.
    pub polls_in_loops: bool,
    /// Whether the ways that it has not taken yet are compiled too.
    pub is_compiled_whole: bool,
    /// Present if it is an interpreter that can be specialised.
    pub hints: Option<Box<Hints>>,
    pub(crate) references: Vec<Reference>,
    pub(crate) assumed: Vec<Assumption>,
    pub(crate) pauses: Option<Pauses>,
    pub(crate) waits: Option<Box<Waits>>,
    pub(crate) records_cases: AtomicBool,
    /// What the builder has worked out, for the first who asks.
    pub(crate) spare_liveness: Mutex<Option<Box<Liveness>>>,
    /// How many statements and ends of blocks it has.
    pub(crate) steps: usize,
}

/// Something that a tree keeps alive.
pub(crate) enum Reference {
    Value(Value),
    Function(Function),
    Site(Arc<Site>),
}

impl Tree {
    /// About what a statement or a block's end takes, with its site, profile and nodes.
    pub(crate) const STEP_BYTES: usize = 320;

    /// About how much memory it takes, with what the tiers make of it.
    pub(crate) fn bytes(&self) -> usize {
        self.steps * Tree::STEP_BYTES
    }

    /// How many statements and ends of blocks it has.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The type of an input.
    #[inline]
    pub fn type_of(&self, input: Input) -> Type {
        match input {
            Input::Variable(variable) => self.variables[variable as usize],
            Input::Constant(ty, _) => ty,
        }
    }

    /// What its statements do.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.blocks.iter().flat_map(|block| &block.statements).map(|statement| &statement.action)
    }

    /// For a case, the assumptions that its guards are on.
    pub fn assumed(&self) -> &[Assumption] {
        &self.assumed
    }

    /// Has its sites record their cases for the compilers: those that they have, and those to come.
    pub fn record_cases(&self, thread: &Thread) {
        if !self.records_cases.swap(true, Ordering::AcqRel) {
            for reference in &self.references {
                if let Reference::Site(site) = reference {
                    site.record_cases(thread);
                }
            }
        }
    }

    /// Whether a compiler can know what its sites have seen.
    pub fn has_recorded_cases(&self) -> bool {
        self.records_cases.load(Ordering::Acquire)
    }

    /// Whether any block ends in a tail call.
    pub fn has_tail_calls(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block.terminator, Terminator::TailCall(_)))
    }

    /// Works out which variables are live where.
    pub fn liveness(&self) -> Liveness {
        let spare = self.spare_liveness.lock().take();
        spare.map_or_else(|| Liveness::new(&self.blocks, self.variables.len()), |it| *it)
    }
}

impl Trace for Tree {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external_code(self.bytes());
        for reference in &self.references {
            match reference {
                Reference::Value(value) => tracer.value(*value),
                Reference::Function(function) => function.trace(tracer),
                Reference::Site(site) => site.trace(tracer),
            }
        }
    }
}
