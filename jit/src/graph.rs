//! The compiler's SSA form.
//!
//! Only a jump passes arguments, so every target of a branch or switch has that one predecessor.
//! Constants belong to no block. After `passes::clean`, blocks are in reverse postorder.

mod dominators;
mod fact;
mod print;

use std::sync::Arc;

use perigord_ast::tier::{Builtin, FrameList, Site};
use perigord_ast::tree::BlockId as TreeBlock;
use perigord_ast::{Access, Assumption, Binary, Division, Effects, Function, Type, Unary};
use perigord_interp::{Resume, SuspendedFrame};
use perigord_native::abi::Signature;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::dominators::Dominators;
pub(crate) use self::fact::{Fact, kinds, limits};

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
    Load(Access),
    Store(Access),
    Thread,
    /// A vector of its arguments.
    Pack,
    /// One lane of a vector.
    Lane(u8),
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

impl Op {
    /// Whether equal arguments give an equal result, and nothing else happens.
    pub fn is_pure(self) -> bool {
        matches!(self, Op::Unary(_) | Op::Binary(_) | Op::Divide(_) | Op::Select | Op::Thread)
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
    /// If not 0, the node does its operation on this many lanes at once.
    pub lanes: u8,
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

#[derive(Clone)]
pub(crate) enum Callee {
    Function(Function),
    /// The first argument is the function's record.
    Record,
    /// The first argument is the address.
    Native(&'static Signature),
    Builtin(Arc<Builtin>),
    /// A site, and whether it had given up when its cases were read.
    Site(Arc<Site>, bool),
    /// Throws the fault of a failed guard, or with no reason that of a division by zero.
    Fault(Option<&'static str>),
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// A guard of a case, or of the function itself.
    Guard(&'static str),
    /// The edge with this index from this block of the innermost frame had not been taken.
    NewBranch(TreeBlock, u32),
    NewCase,
    NewOperation,
    NewException,
    NewTarget,
    Divisor,
    Invalidated,
    /// A variable changed its type, against a speculation that no profile records.
    ChangedType,
}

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
}

#[derive(Clone)]
pub(crate) struct Sunk {
    pub header: usize,
    pub bytes: u32,
    pub fields: Vec<Access>,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
    pub deopts: Vec<Deopt>,
    /// The guest frames for which nodes stand. The first is none.
    pub places: Vec<FrameList>,
    pub assumptions: Vec<Assumption>,
    pub inlined: Vec<Arc<str>>,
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
            lanes: 0,
        });
        self.nodes.len() as Id - 1
    }

    pub fn new_phi(&mut self, block: BlockId, ty: Type) -> Id {
        let phi = self.new_node(Op::Phi, ty, &[], 0);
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
        (self[id].op, self[id].args) = (Op::Forward(by), Ids::new());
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
