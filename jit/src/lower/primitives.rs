//! The primitives, in Cranelift's terms. A test holds these equal to `tier::evaluate`.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use perigord_ast::tier::evaluate::signed;
use perigord_ast::{Binary, Type, Unary};
use rustc_hash::FxHashMap;

use super::{Lowering, machine_type};
use crate::graph::{Block, Id, Op};

pub(super) fn float_test(op: Binary) -> FloatCC {
    match op {
        Binary::Equal => FloatCC::Equal,
        Binary::NotEqual => FloatCC::NotEqual,
        Binary::Less => FloatCC::LessThan,
        Binary::LessEqual => FloatCC::LessThanOrEqual,
        _ => unreachable!("{op:?} is no test of floats"),
    }
}

impl Lowering<'_> {
    pub(super) fn like(&mut self, model: ir::Value, bits: u64) -> ir::Value {
        let ty = self.b.func.dfg.value_type(model);
        self.b.ins().iconst(ty, (bits & (u64::MAX >> (64 - ty.bits()))) as i64)
    }

    pub(super) fn compare_with(&mut self, test: IntCC, a: ir::Value, bits: u64) -> ir::Value {
        let b = self.like(a, bits);
        self.b.ins().icmp(test, a, b)
    }

    pub(super) fn add_constant(&mut self, a: ir::Value, bits: u64) -> ir::Value {
        let b = self.like(a, bits);
        self.b.ins().iadd(a, b)
    }

    pub(super) fn and_constant(&mut self, a: ir::Value, bits: u64) -> ir::Value {
        let b = self.like(a, bits);
        self.b.ins().band(a, b)
    }

    /// Multiplies by a constant, with a shift and a sum where that is sooner done.
    pub(super) fn times(&mut self, a: ir::Value, factor: i64) -> ir::Value {
        let rest = [0, 1, -1]
            .into_iter()
            .find(|&rest| factor > 1 && factor < 1 << 30 && (factor - rest).count_ones() == 1);
        let Some(rest) = rest else {
            let factor = self.like(a, factor as u64);
            return self.b.ins().imul(a, factor);
        };
        let count = self.word((factor - rest).ilog2().into());
        let shifted = self.b.ins().ishl(a, count);
        match rest {
            0 => shifted,
            1 => self.b.ins().iadd(a, shifted),
            _ => self.b.ins().isub(shifted, a),
        }
    }

    /// An `I32` as an `I64`. Many instructions have extended their results already.
    pub(super) fn extended(&mut self, mut a: ir::Value, is_signed: bool) -> ir::Value {
        use ir::Opcode::*;
        let dfg = &self.b.func.dfg;
        let made = |value| {
            dfg.value_def(value).inst().map(|inst| (dfg.insts[inst].opcode(), dfg.inst_args(inst)))
        };
        match made(a) {
            Some((Ireduce, &[wide])) => match made(wide) {
                Some((Uload8 | Uload16, _)) => return wide,
                Some((Sload8 | Sload16 | Sload32, _)) if is_signed => return wide,
                Some((Uload32, _)) if !is_signed => return wide,
                Some((Bitcast, &[copy]))
                    if !is_signed && matches!(made(copy), Some((Uextend, _))) =>
                {
                    return wide;
                }
                _ => {}
            },
            Some((Bitcast, &[inner])) if dfg.value_type(inner) == types::I32 => a = inner,
            _ => {}
        }
        if is_signed {
            self.b.ins().sextend(types::I64, a)
        } else {
            self.b.ins().uextend(types::I64, a)
        }
    }

    pub(super) fn bitcast(&mut self, ty: ir::Type, a: ir::Value) -> ir::Value {
        self.b.ins().bitcast(ty, MemFlagsData::new(), a)
    }

    /// A real branch, so that the usual way, `then`, does not wait for the other's conversions.
    pub(super) fn either(
        &mut self,
        condition: ir::Value,
        ty: ir::Type,
        then: impl FnOnce(&mut Self) -> ir::Value,
        otherwise: impl FnOnce(&mut Self) -> ir::Value,
    ) -> ir::Value {
        let [yes, no, done] = [(); 3].map(|()| self.b.create_block());
        self.b.ins().brif(condition, yes, &[], no, &[]);
        self.switch_to(yes, false);
        let result = then(self);
        self.b.ins().jump(done, &[result.into()]);
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        self.switch_to(no, true);
        let result = otherwise(self);
        self.is_cold = was_cold;
        self.b.ins().jump(done, &[result.into()]);
        let result = self.b.append_block_param(done, ty);
        self.switch_to(done, false);
        result
    }

    pub(super) fn unary(&mut self, op: Unary, id: Id) -> ir::Value {
        let (ty, a) = (self.graph[id].ty, self.value(id));
        match ty {
            _ if op.result(ty) == Some(Type::Value) => self.on_value(op, id),
            Type::Value if op != Unary::ToBits => self.on_value(op, id),
            _ if matches!(op, Unary::UnsignedToF32 | Unary::UnsignedToF64) => {
                self.unsigned_to_float(op, ty, a)
            }
            _ if op == Unary::ToI32 => self.float_to_i32(a),
            _ if ty.is_float() && matches!(op, Unary::Negate | Unary::Abs) => {
                crate::processor::change_sign(&mut self.b, op, a)
            }
            _ => self.apply_unary(
                op,
                a,
                machine_type(op.result(ty).expect("the graph is well typed")),
            ),
        }
    }

    /// Cranelift's own conversion waits for whatever was last in its result's register.
    fn unsigned_to_float(&mut self, op: Unary, ty: Type, a: ir::Value) -> ir::Value {
        let result = if op == Unary::UnsignedToF32 { types::F32 } else { types::F64 };
        if ty == Type::I32 {
            let wide = self.extended(a, false);
            return self.b.ins().fcvt_from_sint(result, wide);
        }
        let is_small = self.compare_with(IntCC::SignedGreaterThanOrEqual, a, 0);
        self.either(
            is_small,
            result,
            |this| this.b.ins().fcvt_from_sint(result, a),
            |this| this.b.ins().fcvt_from_uint(result, a),
        )
    }

    /// Cranelift has one instruction for a scalar and for a vector.
    pub(super) fn apply_unary(&mut self, op: Unary, a: ir::Value, result: ir::Type) -> ir::Value {
        let (ty, ins) = (self.b.func.dfg.value_type(a).lane_type(), self.b.ins());
        match op {
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::CountOnes => ins.popcnt(a),
            Unary::SwapBytes => ins.bswap(a),
            Unary::SignExtend8 | Unary::SignExtend16 => {
                let low =
                    ins.ireduce(if op == Unary::SignExtend8 { types::I8 } else { types::I16 }, a);
                self.b.ins().sextend(result, low)
            }
            Unary::Negate => ins.fneg(a),
            Unary::Abs if ty.is_int() => ins.iabs(a),
            Unary::Abs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Trunc => ins.trunc(a),
            Unary::Nearest => ins.nearest(a),
            Unary::Wrap => ins.ireduce(result, a),
            Unary::Extend | Unary::ExtendUnsigned => self.extended(a, op == Unary::Extend),
            Unary::ToF32 if ty.is_float() => ins.fdemote(result, a),
            Unary::ToF64 if ty.is_float() => ins.fpromote(result, a),
            Unary::ToF32 | Unary::ToF64 => ins.fcvt_from_sint(result, a),
            Unary::UnsignedToF32 | Unary::UnsignedToF64 => ins.fcvt_from_uint(result, a),
            Unary::ToI64 => ins.fcvt_to_sint_sat(result, a),
            Unary::ToU64 => ins.fcvt_to_uint_sat(result, a),
            Unary::ToBits if !ty.is_float() => a,
            Unary::ToBits | Unary::FloatFromBits => self.bitcast(result, a),
            _ => unreachable!("{op:?} has no lowering"),
        }
    }

    pub(super) fn binary(&mut self, op: Binary, left: Id, right: Id) -> ir::Value {
        let (ty, a) = (self.graph[left].ty, self.value(left));
        let b = match self.graph.constant_of(right) {
            Some(bits) if ty.is_float() => self.float_operand(ty, bits),
            _ => self.value(right),
        };
        let constant =
            |id| self.graph.constant_of(id).filter(|_| ty.is_integer()).map(|it| signed(ty, it));
        match (op, constant(left), constant(right)) {
            (Binary::Subtract, Some(0), _) => self.b.ins().ineg(b),
            (Binary::Xor, _, Some(-1)) => self.b.ins().bnot(a),
            (Binary::Multiply, _, Some(factor)) => self.times(a, factor),
            (Binary::MultiplyHigh | Binary::MultiplyHighUnsigned, ..) => {
                let a = self.detached(left, a);
                let high = self.apply_binary(op, a, b);
                self.copy(high)
            }
            (Binary::And, _, Some(mask @ (0xffff | 0xffff_ffff))) => {
                let low =
                    self.b.ins().ireduce(if mask == 0xffff { types::I16 } else { types::I32 }, a);
                self.b.ins().uextend(machine_type(ty), low)
            }
            _ => self.apply_binary(op, a, b),
        }
    }

    pub(super) fn apply_binary(&mut self, op: Binary, a: ir::Value, b: ir::Value) -> ir::Value {
        let (is_float, ins) = (self.b.func.dfg.value_type(a).lane_type().is_float(), self.b.ins());
        match (op, is_float) {
            (Binary::Add, true) => ins.fadd(a, b),
            (Binary::Subtract, true) => ins.fsub(a, b),
            (Binary::Multiply, true) => ins.fmul(a, b),
            (Binary::Divide, _) => ins.fdiv(a, b),
            (Binary::Min, true) => ins.fmin(a, b),
            (Binary::Max, true) => ins.fmax(a, b),
            (Binary::CopySign, _) => ins.fcopysign(a, b),
            (_, true) if op.is_test() => ins.fcmp(float_test(op), a, b),
            (Binary::Add, _) => ins.iadd(a, b),
            (Binary::Subtract, _) => ins.isub(a, b),
            (Binary::Multiply, _) => ins.imul(a, b),
            (Binary::Min, _) => ins.smin(a, b),
            (Binary::Max, _) => ins.smax(a, b),
            (Binary::MinUnsigned, _) => ins.umin(a, b),
            (Binary::MaxUnsigned, _) => ins.umax(a, b),
            (Binary::And, _) => ins.band(a, b),
            (Binary::Or, _) => ins.bor(a, b),
            (Binary::Xor, _) => ins.bxor(a, b),
            (Binary::ShiftLeft, _) => ins.ishl(a, b),
            (Binary::ShiftRight, _) => ins.sshr(a, b),
            (Binary::ShiftRightUnsigned, _) => ins.ushr(a, b),
            (Binary::RotateLeft, _) => ins.rotl(a, b),
            (Binary::MultiplyHigh, _) => ins.smulhi(a, b),
            (Binary::MultiplyHighUnsigned, _) => ins.umulhi(a, b),
            (Binary::Equal, _) => ins.icmp(IntCC::Equal, a, b),
            (Binary::NotEqual, _) => ins.icmp(IntCC::NotEqual, a, b),
            (Binary::Less, _) => ins.icmp(IntCC::SignedLessThan, a, b),
            (Binary::LessEqual, _) => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
            (Binary::LessUnsigned, _) => ins.icmp(IntCC::UnsignedLessThan, a, b),
            (Binary::LessEqualUnsigned, _) => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            (Binary::AddOverflows, _) => ins.sadd_overflow(a, b).1,
            (Binary::SubtractOverflows, _) => ins.ssub_overflow(a, b).1,
            (Binary::MultiplyOverflows, _) => ins.smul_overflow(a, b).1,
            (Binary::MultiplyOverflowsUnsigned, _) => ins.umul_overflow(a, b).1,
            _ => unreachable!("{op:?} has no lowering"),
        }
    }

    pub(super) fn pair_overflow_tests(&mut self, block: &Block) {
        let (graph, mut tests) = (self.graph, FxHashMap::default());
        for &id in &block.body {
            let op = match graph[id].op {
                Op::Binary(Binary::AddOverflows) => Binary::Add,
                Op::Binary(Binary::SubtractOverflows) => Binary::Subtract,
                Op::Binary(Binary::MultiplyOverflows) => Binary::Multiply,
                Op::Binary(Binary::MultiplyHighUnsigned) if graph[id].ty == Type::I64 => {
                    Binary::Multiply
                }
                _ => continue,
            };
            tests.insert((Op::Binary(op), &graph[id].args[..]), id);
        }
        for &id in &block.body {
            if matches!(graph[id].op, Op::Binary(_))
                && let Some(test) = tests.remove(&(graph[id].op, &graph[id].args[..]))
            {
                self.overflow_pairs.extend([(id, [id, test]), (test, [id, test])]);
            }
        }
    }

    pub(super) fn with_overflow(&mut self, [result, test]: [Id; 2]) {
        let node = &self.graph[result];
        let (a, b) = (self.value(node.args[0]), self.value(node.args[1]));
        let (value, overflows) = match node.op {
            Op::Binary(Binary::Add) => self.b.ins().sadd_overflow(a, b),
            Op::Binary(Binary::Subtract) => self.b.ins().ssub_overflow(a, b),
            _ if self.graph[test].op == Op::Binary(Binary::MultiplyHighUnsigned) => {
                let a = self.detached(node.args[0], a);
                let [a, b] = [a, b].map(|it| self.b.ins().uextend(types::I128, it));
                let product = self.b.ins().imul(a, b);
                let (low, high) = self.b.ins().isplit(product);
                (self.copy(low), self.copy(high))
            }
            _ => {
                let a = self.detached(node.args[0], a);
                let (product, overflows) = self.b.ins().smul_overflow(a, b);
                (self.copy(product), overflows)
            }
        };
        (self.values[result as usize], self.values[test as usize]) = (Some(value), Some(overflows));
    }
}
