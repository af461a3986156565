//! The primitives, in Cranelift's terms. A test holds these equal to `tier::evaluate`.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use perigord_ast::{Binary, Division, Unary};
use rustc_hash::FxHashMap;

use super::{Lowering, machine_type};
use crate::graph::{Block, Id, Op};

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
        let (result, ins) =
            (machine_type(op.result(ty).expect("the graph is well typed")), self.b.ins());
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
            Unary::Abs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Trunc => ins.trunc(a),
            Unary::Nearest => ins.nearest(a),
            Unary::Wrap => ins.ireduce(result, a),
            Unary::Extend => ins.sextend(result, a),
            Unary::ExtendUnsigned => ins.uextend(result, a),
            Unary::ToF32 if ty.is_float() => ins.fdemote(result, a),
            Unary::ToF64 if ty.is_float() => ins.fpromote(result, a),
            Unary::ToF32 | Unary::ToF64 => ins.fcvt_from_sint(result, a),
            Unary::UnsignedToF32 | Unary::UnsignedToF64 => ins.fcvt_from_uint(result, a),
            Unary::ToI32 | Unary::ToI64 => ins.fcvt_to_sint_sat(result, a),
            Unary::ToU64 => ins.fcvt_to_uint_sat(result, a),
            Unary::ToBits if !ty.is_float() => a,
            Unary::ToBits | Unary::FloatFromBits => self.bitcast(result, a),
            _ => self.on_value(op, id),
        }
    }

    pub(super) fn binary(&mut self, op: Binary, left: Id, right: Id) -> ir::Value {
        let (is_float, a, b) =
            (self.graph[left].ty.is_float(), self.value(left), self.value(right));
        let ins = self.b.ins();
        match (op, is_float) {
            (Binary::Add, true) => ins.fadd(a, b),
            (Binary::Subtract, true) => ins.fsub(a, b),
            (Binary::Multiply, true) => ins.fmul(a, b),
            (Binary::Divide, _) => ins.fdiv(a, b),
            (Binary::Min, true) => ins.fmin(a, b),
            (Binary::Max, true) => ins.fmax(a, b),
            (Binary::CopySign, _) => ins.fcopysign(a, b),
            (Binary::Equal, true) => ins.fcmp(FloatCC::Equal, a, b),
            (Binary::NotEqual, true) => ins.fcmp(FloatCC::NotEqual, a, b),
            (Binary::Less, true) => ins.fcmp(FloatCC::LessThan, a, b),
            (Binary::LessEqual, true) => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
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
                _ => continue,
            };
            tests.insert((Op::Binary(op), &graph[id].args[..]), id);
        }
        for &id in &block.body {
            if graph[id].lanes == 0
                && matches!(graph[id].op, Op::Binary(_))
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
            _ => self.b.ins().smul_overflow(a, b),
        };
        (self.values[result as usize], self.values[test as usize]) = (Some(value), Some(overflows));
    }

    pub(super) fn divide(&mut self, op: Division, left: Id, right: Id) -> ir::Value {
        let (a, b, divisor) = (self.value(left), self.value(right), self.graph[right].fact);
        match op {
            Division::QuotientUnsigned => self.b.ins().udiv(a, b),
            Division::RemainderUnsigned => self.b.ins().urem(a, b),
            Division::Remainder => self.b.ins().srem(a, b),
            Division::Quotient if divisor.low >= 0 || divisor.high < -1 => self.b.ins().sdiv(a, b),
            // The processor traps on the least integer divided by -1.
            _ => {
                let (is_other, ty) = (
                    self.compare_with(IntCC::NotEqual, b, u64::MAX),
                    machine_type(self.graph[left].ty),
                );
                self.either(
                    is_other,
                    ty,
                    |this| this.b.ins().sdiv(a, b),
                    |this| this.b.ins().ineg(a),
                )
            }
        }
    }
}
