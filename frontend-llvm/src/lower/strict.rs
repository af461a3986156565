//! Floating point that follows the rounding mode and raises its flags.
//!
//! Both tiers take arithmetic to be pure. So a strict operation's operands and result pass through
//! steps that the compiler cannot see into, which leaves it nothing to fold, merge, move or drop.
//! Between them stand only steps that raise exactly the flags of the native instruction.

use perigord_bitcode::debug::Node;
use perigord_bitcode::{
    Attribute, BinaryOp, Call, CastOp, GlobalId, Module, Op, Predicate, TypeId,
};
use perigord_engine::{Effects, Region};

use super::emit::{Cell, Cells, Emitter};
use super::floats::Number;
use super::{Lowered, Lowering};
use crate::basics::operands::intrinsic_name;

/// How the floating-point steps that are being emitted treat the environment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    /// They take it to be the default, and may raise any flag.
    Lax,
    Strict,
    /// Strict, and a comparison with any NaN is invalid.
    Signalling,
}

const BINARY: [(&str, BinaryOp); 5] = [
    ("fadd", BinaryOp::FAdd),
    ("fsub", BinaryOp::FSub),
    ("fmul", BinaryOp::FMul),
    ("fdiv", BinaryOp::FDiv),
    ("frem", BinaryOp::FRem),
];
const CASTS: [(&str, CastOp); 6] = [
    ("fptosi", CastOp::FpToSi),
    ("fptoui", CastOp::FpToUi),
    ("sitofp", CastOp::SiToFp),
    ("uitofp", CastOp::UiToFp),
    ("fptrunc", CastOp::FpTrunc),
    ("fpext", CastOp::FpExt),
];
/// The intrinsics that would otherwise be primitives.
const INLINE: [&str; 9] =
    ["sqrt", "fma", "fmuladd", "floor", "ceil", "trunc", "roundeven", "minnum", "maxnum"];
/// A module that has none of these neither changes the modes nor looks at the flags.
const ENVIRONMENT_FUNCTIONS: [&str; 12] = [
    "fesetround",
    "fesetenv",
    "fesetmode",
    "feenableexcept",
    "fetestexcept",
    "fegetexceptflag",
    "feholdexcept",
    "llvm.set.rounding",
    "llvm.x86.sse.ldmxcsr",
    "llvm.x86.sse.stmxcsr",
    "llvm.aarch64.set.fpcr",
    "llvm.aarch64.get.fpsr",
];

/// Whether a function's ordinary instructions are strict too. Unoptimised native code does each
/// where it is written, so programs get by without `FENV_ACCESS` there.
pub(super) fn is_strict_throughout(module: &Module, function: GlobalId) -> bool {
    let attributes = module.global(function).function().map(|it| it.attributes.function());
    attributes.is_some_and(|it| it.has(Attribute::OptimizeNone))
        && ENVIRONMENT_FUNCTIONS.iter().any(|name| module.find(name).is_some())
}

impl Lowering<'_, '_> {
    /// How an instruction is lowered in a function that is strict throughout.
    pub fn strictness_of(&self, op: &Op) -> Strictness {
        let is_inline = |name: &str| name.split('.').next().is_some_and(|it| INLINE.contains(&it));
        let depends_on_environment = match op {
            Op::Binary { op, .. } => BINARY.iter().any(|it| it.1 == *op),
            Op::Cast { op, .. } => CASTS.iter().any(|it| it.1 == *op),
            Op::Compare { predicate, .. } => (*predicate as u8) < Predicate::Eq as u8,
            Op::Call(call) => intrinsic_name(self.body, call.callee).is_some_and(is_inline),
            _ => false,
        };
        if depends_on_environment { Strictness::Strict } else { Strictness::Lax }
    }

    /// The intrinsics that come of `FENV_ACCESS`.
    pub fn constrained(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        self.e.strictness = match name {
            _ if self.refit.is_some() => Strictness::Lax,
            "fcmps" => Strictness::Signalling,
            _ => Strictness::Strict,
        };
        let result = self.unconstrained(name, call, ty);
        self.e.strictness = Strictness::Lax;
        result
    }

    fn unconstrained(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        let op = match call.arguments[..] {
            [left, right] if let Some(&(_, op)) = BINARY.iter().find(|it| it.0 == name) => {
                Op::Binary { op, left, right, flags: Default::default() }
            }
            [value] if let Some(&(_, op)) = CASTS.iter().find(|it| it.0 == name) => {
                Op::Cast { op, value }
            }
            [left, right] if name.starts_with("fcmp") => {
                let predicate = self.predicate_of(call).ok_or("a comparison of no kind")?;
                Op::Compare { predicate, left, right }
            }
            _ => {
                return self
                    .known_intrinsic(name, &call.arguments, ty)?
                    .ok_or_else(|| format!("a constrained `{name}`").into());
            }
        };
        self.compute(&op, ty)
    }

    fn predicate_of(&self, call: &Call) -> Option<Predicate> {
        use Predicate::*;
        let Ok(Node::String(wanted)) = self.body.metadata().node(*call.metadata_arguments.first()?)
        else {
            return None;
        };
        [FOeq, FOgt, FOge, FOlt, FOle, FOne, FOrd, FUno, FUeq, FUgt, FUge, FUlt, FUle, FUne]
            .into_iter()
            .find(|it| format!("{it:?}")[1..].eq_ignore_ascii_case(&wanted))
    }
}

impl Emitter<'_> {
    pub fn is_strict(&self) -> bool {
        self.strictness != Strictness::Lax
    }

    /// Hides cells from the compiler, and ties them to their place among the calls.
    pub fn pinned(&mut self, cells: &[Cell]) -> Cells {
        let (operands, types) =
            (self.operands(cells), Vec::from_iter(cells.iter().map(|it| it.ty())));
        let effects = Effects::PURE.writing(Region::NATIVE);
        let pinned = self.b.builtin_cells("pin", effects, &operands, &types, |_, from, to| {
            to.copy_from_slice(from);
            Ok(())
        });
        pinned.into_iter().map(|operand| self.cell(operand)).collect()
    }

    /// Emits an operation on one lane of each operand.
    pub fn on_lane(
        &mut self,
        operands: &[Number],
        operate: impl FnOnce(&mut Self, &[Number]) -> Lowered<Number>,
    ) -> Lowered<Cells> {
        if !self.is_strict() {
            return Ok(operate(self, operands)?.cells);
        }
        let pin = |it: &Number| Number { scalar: it.scalar, cells: self.pinned(&it.cells) };
        let operands: Vec<_> = operands.iter().map(pin).collect();
        let result = operate(self, &operands)?;
        Ok(self.pinned(&result.cells))
    }
}
