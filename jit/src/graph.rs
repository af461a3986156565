//! The compiler's SSA form.
//!
//! Only a jump passes arguments, so every target of a branch or switch has that one predecessor.
//! Constants belong to no block. After `passes::clean`, blocks are in reverse postorder.

mod dominators;
mod fact;
mod loops;
mod print;
mod symbols;

use std::sync::Arc;

use perigord_ast::tier::evaluate::signed;
use perigord_ast::tier::{Builtin, FrameList, Site};
use perigord_ast::tree::BlockId as TreeBlock;
use perigord_ast::{
    Access, Assumption, Atomic, Binary, Division, Effects, Function, Lane, Region, Type, Unary,
    Vector, Width,
};
use perigord_interp::{Resume, SuspendedFrame};
use perigord_native::abi::Signature;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(crate) use self::dominators::Dominators;
pub(crate) use self::fact::{Fact, kinds, limits};
pub(crate) use self::loops::{Loop, Loops, NEVER};
pub(crate) use self::symbols::{Step, Symbol, Symbols};

/// An index into [`Graph::nodes`].
pub(crate) type Id = u32;
/// An index into [`Graph::blocks`].
pub(crate) type BlockId = u32;
pub(crate) type Ids = SmallVec<[Id; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Constant(u64),
    Parameter(u32),
    /// A block's parameter.
    Phi,
    /// Has been replaced by another node.
    Forward(Id),
    Unary(Unary),
    Binary(Binary),
    /// The divisor is known not to be zero here, so this must not move up.
    Divide(Division),
    Select,
    /// Here a vector is one node.
    Vector(Vector),
    Halves(Halves),
    Load(Access),
    Store(Access),
    Atomic(Atomic, Width),
    Fence(bool),
    Thread,
    /// The address with this index in [`Graph::symbols`]. No pass may rely on its bits.
    Symbol(u32),
    /// Puts its argument, a constant, in a register.
    Materialise,
    /// Stores its argument at this offset in the frame.
    Spill(u32),
    Reload(u32),
    /// Stands, among a deopt's values, for what has been spilled to this offset.
    Spilled(u32),
    Allocate {
        header: usize,
        bytes: u32,
    },
    /// Stands, among a deopt's values, for the object with this index in [`Deopt::objects`].
    Rebuilt(u32),
    /// Deoptimises unless the first argument's truth is `expect`. The others are the deopt's values.
    Guard {
        expect: bool,
        deopt: u32,
    },
    /// A deopt that a pass may copy to make a guard. It keeps nothing alive.
    FrameState(u32),
    /// Whether its second argument less its first is in this range. Only `apart` makes and reads it.
    Near(i32, i32),
    /// Whether all of the code's assumptions still hold.
    StillValid,
    /// Serves the poll word. If that throws it leaves the function, or else gives true.
    Safepoint {
        propagates: bool,
    },
    Call(u32),
    /// One of its argument's results.
    Result(u32),
    /// Whether its argument, a call, has thrown.
    Threw,
}

/// The ways between vectors and wide ones, each of which is two of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Halves {
    Join,
    Low,
    High,
    /// A vector's lanes, as signed or as unsigned, at twice their width.
    Extend(Lane, bool),
    /// The second's lanes of 32 bits that those of the first name.
    Permute,
}

impl Op {
    /// Whether equal arguments give an equal result, and nothing else happens.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Op::Unary(_)
                | Op::Binary(_)
                | Op::Divide(_)
                | Op::Select
                | Op::Vector(_)
                | Op::Halves(_)
                | Op::Thread
                | Op::Symbol(_)
                | Op::Materialise
        )
    }

    /// Whether a deopt may go back to before it.
    pub fn can_be_repeated(self) -> bool {
        match self {
            Op::Load(access) => !access.volatile && !access.ordered,
            _ => self.is_pure() || matches!(self, Op::Guard { .. } | Op::Near(..)),
        }
    }

    /// Whether no access may move across it.
    pub fn is_barrier(self) -> bool {
        match self {
            Op::Load(access) | Op::Store(access) => access.ordered,
            _ => matches!(self, Op::Atomic(..) | Op::Fence(_)),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    /// `I32` for a node with no result.
    pub ty: Type,
    pub args: Ids,
    /// An index into [`Graph::places`].
    pub place: u32,
    /// What holds of the result wherever it can be used.
    pub fact: Fact,
    /// For an addition, that it is known not to wrap.
    pub no_wrap: bool,
    /// Whether it gives, or stores, 128 bits. Its type and width are then `I64`, and mean nothing.
    pub is_vector: bool,
    /// Whether it gives a wide vector, or is an access or a primitive on those.
    pub is_wide: bool,
    /// For an access, by how many bits its index is shifted.
    pub scale: u8,
    /// Whether it is a test that is done as part of its one reader, and takes no register.
    pub is_fused: bool,
    /// For a store, the start and the size of some memory that it is known to miss.
    pub avoids: Option<(Id, u32)>,
    /// Whether it points at one of an interpreter's own structures.
    pub is_root: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum End {
    /// Passes the arguments to the only target.
    Jump,
    /// Goes to the first target if the argument is not zero, else to the second.
    Branch,
    /// Goes to the target at the argument's index among these cells, or else to the last.
    Switch(Arc<[u64]>),
    Return,
    /// Gives the arguments to the interpreted frame that entered a loop, to go on at this block.
    HandBack(TreeBlock),
    /// Returns with an exception pending.
    Unwind,
    TailCall(Option<&'static Signature>),
    /// Follows a guard that always fails.
    Unreachable,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub params: Vec<Id>,
    pub body: Vec<Id>,
    pub end: End,
    pub args: Ids,
    pub targets: SmallVec<[BlockId; 2]>,
    /// Expected runs for each entry into the code; 0 for code that has never run.
    pub frequency: f32,
}

impl Block {
    pub fn distinct_targets(&self) -> SmallVec<[BlockId; 2]> {
        let mut targets = self.targets.clone();
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}

#[derive(Clone)]
pub(crate) enum Callee {
    Function(Function),
    /// The first argument is the function's record.
    Record,
    /// The first argument is the address.
    Native(&'static Signature),
    /// Native code that neither unwinds nor calls a guest, in the same way.
    Leaf(&'static Signature),
    /// A builtin, and where it stands if that is in a catalogue.
    Builtin(Arc<Builtin>, Option<Step>),
    /// A site, and whether it had given up when its cases were read.
    Site(Arc<Site>, bool),
    /// Throws the fault of a failed guard, or with no reason that of a division by zero.
    Fault(Option<&'static str>),
}

impl Callee {
    pub fn effects(&self) -> Effects {
        match self {
            Callee::Builtin(builtin, _) => builtin.effects,
            Callee::Leaf(_) => Effects::PURE.writing(Region::NATIVE),
            Callee::Fault(_) => Effects::PURE.throwing(),
            _ => Effects::ANY,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Call {
    pub callee: Callee,
    pub results: SmallVec<[Type; 2]>,
    pub effects: Effects,
    /// Whether a throw simply leaves the compiled function. Otherwise an [`Op::Threw`] follows.
    pub propagates: bool,
}

/// Why compiled code leaves for the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reason {
    /// The edge with this index from this block of the innermost frame had not been taken.
    NewBranch(TreeBlock, u32),
    NewCase,
    NewOperation,
    NewException,
    NewTarget,
    Divisor,
    NewDivisor,
    NewKey,
    NewConstant,
    RegisterChanged,
    /// Two of an interpreter's structures overlap, which no profile records.
    Overlap,
    Invalidated,
    /// A variable changed its type, against a speculation that no profile records.
    ChangedType,
    /// Provisional code has used up its count.
    Hot,
    /// A guard of a case. Code that has one is not portable.
    #[serde(skip)]
    Guard(Text),
}

/// Under its own name serde would borrow it from the input.
type Text = &'static str;

#[derive(Clone)]
pub(crate) struct Deopt {
    /// Outermost first.
    pub frames: SmallVec<[Arc<SuspendedFrame>; 2]>,
    /// The frame in which the guard stands, which may be further on.
    pub origin: Arc<SuspendedFrame>,
    pub how: Resume,
    pub reason: Reason,
    /// Objects that compiled code never made. Their fields' values follow the frames'.
    pub objects: Vec<Sunk>,
    /// Stores that compiled code has put off. The base and the value of each come last.
    pub stores: Vec<Access>,
}

#[derive(Clone)]
pub(crate) struct Sunk {
    pub header: usize,
    pub bytes: u32,
    pub fields: Vec<Access>,
}

/// Where one of a deopt's values comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Constant(u64),
    /// One of the deopt's objects.
    Object(u32),
    /// The bytes at an offset in one of the guard's raw values, perhaps still to be boxed.
    Raw {
        index: u16,
        offset: u8,
        width: Width,
        boxing: Option<Unary>,
        /// Still to be added.
        addend: i32,
    },
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
    pub deopts: Vec<Deopt>,
    /// For each guard, once its arguments are only raw values, how its deopt's values come of them.
    pub sources: FxHashMap<Id, Arc<[Source]>>,
    /// The safepoint that also checks the stack. Code that is entered at a loop has none.
    pub entry_poll: Option<Id>,
    /// The bytes that spilled values take.
    pub frame_bytes: u32,
    /// The guest frames for which nodes stand. The first is none.
    pub places: Vec<FrameList>,
    pub assumptions: Vec<Assumption>,
    pub inlined: Vec<Arc<str>>,
    /// Whether it is an interpreter's, for some of the program that it runs.
    pub is_specialised: bool,
    /// Whether it may speculate that the interpreter's structures do not overlap.
    pub separates_roots: bool,
    /// The thread's word that holds the top of that interpreter's own stack.
    pub stack: Option<Access>,
    pub symbols: Symbols,
    constants: FxHashMap<(Type, u64), Id>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }
}

impl std::ops::IndexMut<Id> for Graph {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id as usize]
    }
}

impl Graph {
    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }

    pub fn block_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id as usize]
    }

    pub fn block_ids(&self) -> std::ops::Range<BlockId> {
        0..self.blocks.len() as BlockId
    }

    pub fn new_block(&mut self, frequency: f32) -> BlockId {
        let (params, body, args, targets) = Default::default();
        self.blocks.push(Block { params, body, end: End::Unreachable, args, targets, frequency });
        self.blocks.len() as BlockId - 1
    }

    pub fn end(&mut self, block: BlockId, end: End, args: &[Id], targets: &[BlockId]) {
        let block = self.block_mut(block);
        (block.end, block.args, block.targets) = (end, args.into(), targets.into());
    }

    /// A node that is in no block yet.
    pub fn new_node(&mut self, op: Op, ty: Type, args: &[Id], place: u32) -> Id {
        self.nodes.push(Node {
            op,
            ty,
            args: args.into(),
            place,
            fact: Fact::any(ty),
            no_wrap: false,
            is_vector: matches!(op, Op::Halves(_))
                || matches!(op, Op::Vector(op) if op.scalar_result().is_none()),
            is_wide: op == Op::Halves(Halves::Join),
            scale: match op {
                Op::Load(access) | Op::Store(access) => access.width.bytes().ilog2() as u8,
                _ => 0,
            },
            is_fused: false,
            avoids: None,
            is_root: false,
        });
        self.nodes.len() as Id - 1
    }

    /// A node that is in no block yet, and whose result is of the same kind as the model's.
    pub fn new_like(&mut self, model: Id, op: Op, args: &[Id]) -> Id {
        let id = self.new_node(op, self[model].ty, args, self[model].place);
        (self[id].is_vector, self[id].is_wide) = (self[model].is_vector, self[model].is_wide);
        id
    }

    /// Another node that does the same, in no block yet.
    pub fn duplicate(&mut self, id: Id) -> Id {
        self.nodes.push(self[id].clone());
        self.nodes.len() as Id - 1
    }

    /// A phi for results of the same kind as the model's.
    pub fn new_phi(&mut self, block: BlockId, model: Id) -> Id {
        let phi = self.new_like(model, Op::Phi, &[]);
        self.block_mut(block).params.push(phi);
        phi
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let bits = bits & ty.mask();
        if let Some(&known) = self.constants.get(&(ty, bits)) {
            return known;
        }
        let id = self.new_node(Op::Constant(bits), ty, &[], 0);
        self[id].fact = Fact::constant(ty, bits);
        self.constants.insert((ty, bits), id);
        id
    }

    pub fn constant_of(&self, id: Id) -> Option<u64> {
        if let Op::Constant(bits) = self[id].op { Some(bits) } else { None }
    }

    /// The operand, if the node applies this primitive.
    pub fn operand_of(&self, id: Id, op: Unary) -> Option<Id> {
        (self[id].op == Op::Unary(op)).then(|| self.resolve(self[id].args[0]))
    }

    /// The operands, if the node applies this primitive.
    pub fn operands_of(&self, id: Id, op: Binary) -> Option<(Id, Id)> {
        let node = &self[id];
        (node.op == Op::Binary(op))
            .then(|| (self.resolve(node.args[0]), self.resolve(node.args[1])))
    }

    /// The other operand and the signed constant, if the node applies this primitive to one.
    pub fn with_constant(&self, id: Id, op: Binary) -> Option<(Id, i64)> {
        let (a, b) = self.operands_of(id, op).filter(|it| self[it.0].ty.is_integer())?;
        Some((a, signed(self[b].ty, self.constant_of(b)?)))
    }

    /// A pointer as another node and a constant distance from it.
    pub fn split_offset(&self, id: Id) -> (Id, i64) {
        self.with_constant(self.resolve(id), Binary::Add).unwrap_or((self.resolve(id), 0))
    }

    /// Says that a value, if it is a pointer, leads to one of an interpreter's own structures.
    pub fn mark_root(&mut self, id: Id) {
        let root = self.split_offset(id).0;
        self[root].is_root = self[root].ty == Type::I64;
    }

    /// The new top, if the node moves that of the interpreter's stack.
    pub fn new_top(&self, id: Id) -> Option<(Id, i64)> {
        let is_move = self.stack.is_some_and(|top| self[id].op == Op::Store(top));
        is_move.then(|| self.split_offset(self[id].args[1]))
    }

    /// The arguments that a node reads, and those that only its deopt does.
    pub fn operands_and_state(&self, id: Id) -> (&[Id], &[Id]) {
        let args = &self[id].args;
        args.split_at(match self[id].op {
            Op::Guard { .. } => 1,
            Op::FrameState(_) => 0,
            _ => args.len(),
        })
    }

    /// The block of each node. That of a constant is the entry.
    pub fn homes(&self) -> Vec<BlockId> {
        let mut homes = vec![0; self.nodes.len()];
        for (id, block) in self.block_ids().zip(&self.blocks) {
            block.params.iter().chain(&block.body).for_each(|&node| homes[node as usize] = id);
        }
        homes
    }

    /// How many times each node is an argument.
    pub fn reads(&self) -> Vec<u32> {
        let mut reads = vec![0; self.nodes.len()];
        for block in &self.blocks {
            let args = block.body.iter().flat_map(|&node| &self[node].args).chain(&block.args);
            args.for_each(|&arg| reads[arg as usize] += 1);
        }
        reads
    }

    /// What a node has been replaced by, or the node itself.
    pub fn resolve(&self, mut id: Id) -> Id {
        while let Op::Forward(to) = self[id].op {
            id = to;
        }
        id
    }

    /// Makes all uses of a node use another. The caller takes it out of its block.
    pub fn replace(&mut self, id: Id, by: Id) {
        debug_assert!(self.resolve(by) != id && self[id].ty == self[by].ty);
        if self[id].is_root {
            self.mark_root(by);
        }
        (self[id].op, self[id].args) = (Op::Forward(by), Ids::new());
    }

    /// Takes replaced nodes out of their blocks, and out of all arguments.
    pub fn drop_replaced(&mut self) {
        for block in self.block_ids() {
            let mut body = std::mem::take(&mut self.block_mut(block).body);
            body.retain(|&id| !matches!(self[id].op, Op::Forward(_)));
            for &id in &body {
                let mut args = std::mem::take(&mut self[id].args);
                args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
                self[id].args = args;
            }
            let args = self.block(block).args.iter().map(|&arg| self.resolve(arg)).collect();
            (self.block_mut(block).body, self.block_mut(block).args) = (body, args);
        }
    }

    pub fn call_of(&self, id: Id) -> Option<&Call> {
        if let Op::Call(index) = self[id].op { Some(&self.calls[index as usize]) } else { None }
    }

    /// Each block's predecessors in ascending order, each of them once.
    pub fn predecessors(&self) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for (id, block) in (0..).zip(&self.blocks) {
            for &target in &block.targets {
                let known: &mut SmallVec<_> = &mut predecessors[target as usize];
                if known.last() != Some(&id) {
                    known.push(id);
                }
            }
        }
        predecessors
    }
}
