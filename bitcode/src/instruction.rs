//! Values and instructions. Variants and fields follow LLVM's language reference, which documents them.

#![allow(missing_docs)]

use crate::attributes::AttributeList;
use crate::body::Location;
use crate::constants::Constant;
use crate::error::{Error, Result};
use crate::globals::{CallingConvention, GlobalId};
use crate::metadata::MetadataId;
use crate::types::TypeId;

/// An operand. Ids are dense: globals, the module's constants, then a body's arguments, constants and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub(crate) u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<GlobalId> for ValueId {
    fn from(global: GlobalId) -> Self {
        Self(global.0)
    }
}

/// What a [`ValueId`] stands for.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// The address of a global.
    Global(GlobalId),
    Constant(&'a Constant),
    Argument(usize),
    /// The result of the instruction at this position in [`Body::instructions`](crate::Body::instructions).
    Instruction(usize),
}

/// A basic block; the entry is block zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The result's type; [`TypeId::VOID`] if there is none.
    pub ty: TypeId,
    pub result: Option<ValueId>,
    pub location: Option<Location>,
}

/// What an instruction or a constant expression does. Alignments are in bytes; zero means the type's own.
#[derive(Clone, Debug)]
pub enum Op {
    Binary {
        op: BinaryOp,
        left: ValueId,
        right: ValueId,
        flags: Flags,
    },
    FNeg(ValueId),
    Cast {
        op: CastOp,
        value: ValueId,
    },
    Compare {
        predicate: Predicate,
        left: ValueId,
        right: ValueId,
    },
    Select {
        condition: ValueId,
        if_true: ValueId,
        if_false: ValueId,
    },
    GetElementPtr {
        source: TypeId,
        base: ValueId,
        indices: Box<[ValueId]>,
        in_bounds: bool,
    },
    ExtractElement {
        vector: ValueId,
        index: ValueId,
    },
    InsertElement {
        vector: ValueId,
        element: ValueId,
        index: ValueId,
    },
    ShuffleVector {
        left: ValueId,
        right: ValueId,
        mask: ValueId,
    },
    ExtractValue {
        aggregate: ValueId,
        indices: Box<[u32]>,
    },
    InsertValue {
        aggregate: ValueId,
        value: ValueId,
        indices: Box<[u32]>,
    },
    Freeze(ValueId),
    Phi(Box<[(ValueId, BlockId)]>),
    Alloca {
        allocated: TypeId,
        count: ValueId,
        align: u64,
        swift_error: bool,
    },
    Load {
        address: ValueId,
        align: u64,
        volatile: bool,
        ordering: Ordering,
        invariant: bool,
    },
    Store {
        address: ValueId,
        value: ValueId,
        align: u64,
        volatile: bool,
        ordering: Ordering,
    },
    Fence {
        ordering: Ordering,
        single_thread: bool,
    },
    CompareExchange {
        address: ValueId,
        expected: ValueId,
        replacement: ValueId,
        ordering: Ordering,
        weak: bool,
    },
    AtomicRmw {
        op: AtomicOp,
        address: ValueId,
        value: ValueId,
        ordering: Ordering,
    },
    VaArg(ValueId),
    LandingPad {
        cleanup: bool,
        clauses: Box<[Clause]>,
    },
    Call(Box<Call>),
    Invoke {
        call: Box<Call>,
        normal: BlockId,
        unwind: BlockId,
    },
    CallBr {
        call: Box<Call>,
        normal: BlockId,
        indirect: Box<[BlockId]>,
    },
    Return(Option<ValueId>),
    Jump(BlockId),
    Branch {
        condition: ValueId,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: ValueId,
        default: BlockId,
        cases: Box<[(ValueId, BlockId)]>,
    },
    IndirectBr {
        address: ValueId,
        targets: Box<[BlockId]>,
    },
    Resume(ValueId),
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: ValueId,
    /// A function type, which need not be the callee's own.
    pub signature: TypeId,
    /// The arguments that are not metadata.
    pub arguments: Box<[ValueId]>,
    pub metadata_arguments: Box<[MetadataId]>,
    pub convention: CallingConvention,
    pub attributes: AttributeList,
    pub tail: bool,
    pub must_tail: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Clause {
    Catch(ValueId),
    Filter(ValueId),
}

/// The promises of an integer operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub no_unsigned_wrap: bool,
    pub no_signed_wrap: bool,
    pub exact: bool,
    pub disjoint: bool,
}

/// Declares an enum whose variants the file numbers consecutively, in runs that begin at the given numbers.
macro_rules! numbered {
    ($name:ident, $unknown:literal, $($first:literal => [$($variant:ident)*])*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($($variant,)*)* }

        impl $name {
            pub(crate) fn decode(number: u64) -> Result<Self> {
                None$(.or([$(Self::$variant),*].get(number.wrapping_sub($first) as usize).copied()))*
                    .ok_or(Error::Damaged($unknown))
            }
        }
    };
}

numbered!(CastOp, "a cast is of an unknown kind", 0 => [
    Trunc ZExt SExt FpToUi FpToSi UiToFp SiToFp FpTrunc FpExt PtrToInt IntToPtr Bitcast AddrSpaceCast PtrToAddr
]);
numbered!(Ordering, "an atomic ordering is unknown", 0 => [
    NotAtomic Unordered Monotonic Acquire Release AcqRel SeqCst
]);
numbered!(AtomicOp, "an atomic operation is of an unknown kind", 0 => [
    Xchg Add Sub And Nand Or Xor Max Min UMax UMin FAdd FSub FMax FMin UIncWrap UDecWrap USubCond USubSat
    FMaximum FMinimum
]);
numbered!(Predicate, "a comparison is of an unknown kind",
    0 => [FFalse FOeq FOgt FOge FOlt FOle FOne FOrd FUno FUeq FUgt FUge FUlt FUle FUne FTrue]
    32 => [Eq Ne Ugt Uge Ult Ule Sgt Sge Slt Sle]
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

impl Op {
    pub(crate) fn binary(
        number: u64,
        float: bool,
        left: ValueId,
        right: ValueId,
        bits: u64,
    ) -> Result<Self> {
        use BinaryOp::*;
        let op = match (float, number) {
            (false, 0..=12) => {
                [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor]
                    [number as usize]
            }
            (true, 0) => FAdd,
            (true, 1) => FSub,
            (true, 2) => FMul,
            (true, 4) => FDiv,
            (true, 6) => FRem,
            _ => return Err(Error::Damaged("an arithmetic operation is of an unknown kind")),
        };
        let wraps = matches!(op, Add | Sub | Mul | Shl);
        let flags = Flags {
            no_unsigned_wrap: wraps && bits & 1 != 0,
            no_signed_wrap: wraps && bits & 2 != 0,
            exact: matches!(op, UDiv | SDiv | LShr | AShr) && bits & 1 != 0,
            disjoint: op == Or && bits & 1 != 0,
        };
        Ok(Self::Binary { op, left, right, flags })
    }

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Invoke { .. } | CallBr { .. } | Return(_) | Jump(_) | Branch { .. } | Switch { .. }
        ) || matches!(self, IndirectBr { .. } | Resume(_) | Unreachable)
    }

    /// The call that a `call`, `invoke` or `callbr` makes.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) | Self::Invoke { call, .. } | Self::CallBr { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Visits each operand, in the order of LLVM's assembly.
    pub fn for_each_operand(&self, mut visit: impl FnMut(ValueId)) {
        let mut all = |values: &[ValueId]| values.iter().copied().for_each(&mut visit);
        match *self {
            Self::FNeg(a)
            | Self::Freeze(a)
            | Self::VaArg(a)
            | Self::Resume(a)
            | Self::Return(Some(a))
            | Self::Cast { value: a, .. }
            | Self::ExtractValue { aggregate: a, .. }
            | Self::Alloca { count: a, .. }
            | Self::Load { address: a, .. }
            | Self::Branch { condition: a, .. }
            | Self::IndirectBr { address: a, .. } => all(&[a]),
            Self::Binary { left: a, right: b, .. }
            | Self::Compare { left: a, right: b, .. }
            | Self::ExtractElement { vector: a, index: b }
            | Self::InsertValue { aggregate: a, value: b, .. }
            | Self::Store { value: a, address: b, .. }
            | Self::AtomicRmw { address: a, value: b, .. } => all(&[a, b]),
            Self::Select { condition: a, if_true: b, if_false: c }
            | Self::InsertElement { vector: a, element: b, index: c }
            | Self::ShuffleVector { left: a, right: b, mask: c }
            | Self::CompareExchange { address: a, expected: b, replacement: c, .. } => {
                all(&[a, b, c])
            }
            Self::GetElementPtr { base, ref indices, .. } => {
                all(&[base]);
                all(indices);
            }
            Self::Phi(ref incoming) => incoming.iter().for_each(|&(value, _)| all(&[value])),
            Self::LandingPad { ref clauses, .. } => {
                clauses
                    .iter()
                    .for_each(|&(Clause::Catch(value) | Clause::Filter(value))| all(&[value]));
            }
            Self::Call(ref call)
            | Self::Invoke { ref call, .. }
            | Self::CallBr { ref call, .. } => {
                all(&[call.callee]);
                all(&call.arguments);
            }
            Self::Switch { value, ref cases, .. } => {
                all(&[value]);
                cases.iter().for_each(|&(case, _)| all(&[case]));
            }
            Self::Fence { .. } | Self::Return(None) | Self::Jump(_) | Self::Unreachable => {}
        }
    }

    /// Visits each block that a terminator can go to, once for each edge.
    pub fn for_each_successor(&self, mut visit: impl FnMut(BlockId)) {
        match *self {
            Self::Jump(target) => visit(target),
            Self::Branch { if_true: a, if_false: b, .. }
            | Self::Invoke { normal: a, unwind: b, .. } => {
                visit(a);
                visit(b);
            }
            Self::CallBr { normal, ref indirect, .. } => {
                visit(normal);
                indirect.iter().copied().for_each(visit);
            }
            Self::Switch { default, ref cases, .. } => {
                visit(default);
                cases.iter().for_each(|&(_, target)| visit(target));
            }
            Self::IndirectBr { ref targets, .. } => targets.iter().copied().for_each(visit),
            _ => {}
        }
    }
}
