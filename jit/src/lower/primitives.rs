//! The primitives, in Cranelift's terms. A test holds these equal to `tier::evaluate`.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use perigord_ast::tier::evaluate::INT53_LIMIT;
use perigord_ast::{Binary, Division, Unary};
use perigord_heap::Value;
use perigord_heap::layout::{DOUBLE_OFFSET, INT_TAG, NOT_CELL_MASK};
use rustc_hash::FxHashMap;

use super::{Lowering, machine_type};
use crate::graph::{Block, Id, Op, kinds};

impl Lowering<'_> {
    fn like(&mut self, model: ir::Value, bits: u64) -> ir::Value {
        let ty = self.b.func.dfg.value_type(model);
        self.b.ins().iconst(ty, (bits & (u64::MAX >> (64 - ty.bits()))) as i64)
    }

    pub(super) fn compare_with(&mut self, test: IntCC, a: ir::Value, bits: u64) -> ir::Value {
        let b = self.like(a, bits);
        self.b.ins().icmp(test, a, b)
    }

    fn add_constant(&mut self, a: ir::Value, bits: u64) -> ir::Value {
        let b = self.like(a, bits);
        self.b.ins().iadd(a, b)
    }

    fn and_constant(&mut self, a: ir::Value, bits: u64) -> ir::Value {
        let b = self.like(a, bits);
        self.b.ins().band(a, b)
    }

    fn bitcast(&mut self, ty: ir::Type, a: ir::Value) -> ir::Value {
        self.b.ins().bitcast(ty, MemFlagsData::new(), a)
    }

    /// A real branch, so that the usual way does not wait for the other's conversions.
    fn either(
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
        self.switch_to(no, false);
        let result = otherwise(self);
        self.b.ins().jump(done, &[result.into()]);
        let result = self.b.append_block_param(done, ty);
        self.switch_to(done, false);
        result
    }

    /// The top bits of a value, which are compared without a 64-bit constant.
    fn tag(&mut self, value: ir::Value) -> ir::Value {
        let shift = self.word(INT_TAG.trailing_zeros().into());
        self.b.ins().ushr(value, shift)
    }

    fn is_int(&mut self, value: ir::Value) -> ir::Value {
        self.compare_with(IntCC::UnsignedGreaterThanOrEqual, value, INT_TAG)
    }

    fn box_int(&mut self, int: ir::Value) -> ir::Value {
        let wide = self.b.ins().uextend(types::I64, int);
        self.add_constant(wide, INT_TAG)
    }

    fn box_double(&mut self, double: ir::Value) -> ir::Value {
        let (bits, nan) =
            (self.bitcast(types::I64, double), self.word(Value::double(f64::NAN).to_bits()));
        let (boxed, is_nan) = (
            self.add_constant(bits, DOUBLE_OFFSET),
            self.b.ins().fcmp(FloatCC::Unordered, double, double),
        );
        self.b.ins().select(is_nan, nan, boxed)
    }

    fn unbox_double(&mut self, value: ir::Value) -> ir::Value {
        // Adding the tag is subtracting the offset, and needs no second constant.
        const _: () = assert!(INT_TAG == DOUBLE_OFFSET.wrapping_neg());
        let bits = self.add_constant(value, INT_TAG);
        self.bitcast(types::F64, bits)
    }

    fn unbox_wide_int(&mut self, value: ir::Value) -> ir::Value {
        let int = self.b.ins().ireduce(types::I32, value);
        self.b.ins().sextend(types::I64, int)
    }

    /// A double as an integer of this type, and whether that is exact.
    fn round_trip(&mut self, double: ir::Value, ty: ir::Type) -> (ir::Value, ir::Value) {
        let int = self.b.ins().fcvt_to_sint_sat(ty, double);
        let back = self.b.ins().fcvt_from_sint(types::F64, int);
        let [before, after] = [double, back].map(|it| self.bitcast(types::I64, it));
        (int, self.b.ins().icmp(IntCC::Equal, before, after))
    }

    fn on_value(&mut self, op: Unary, id: Id) -> ir::Value {
        let a = self.value(id);
        match op {
            Unary::IsInt => self.is_int(a),
            Unary::IsNumber => {
                let tag = self.tag(a);
                self.compare_with(IntCC::NotEqual, tag, 0)
            }
            Unary::IsInt53 => {
                let is_int = self.is_int(a);
                self.either(
                    is_int,
                    types::I8,
                    |this| this.b.ins().iconst(types::I8, 1),
                    |this| {
                        let double = this.unbox_double(a);
                        let (int, is_exact) = this.round_trip(double, types::I64);
                        let shifted = this.add_constant(int, INT53_LIMIT as u64);
                        let fits = this.compare_with(
                            IntCC::UnsignedLessThanOrEqual,
                            shifted,
                            2 * INT53_LIMIT as u64,
                        );
                        this.b.ins().band(is_exact, fits)
                    },
                )
            }
            Unary::IsBool => {
                let rest = self.and_constant(a, !1);
                self.compare_with(IntCC::Equal, rest, Value::FALSE.to_bits())
            }
            Unary::IsCell => {
                let marks = self.and_constant(a, NOT_CELL_MASK);
                self.compare_with(IntCC::Equal, marks, 0)
            }
            Unary::BoxInt => self.box_int(a),
            Unary::BoxDouble => self.box_double(a),
            Unary::BoxNumber => {
                let (int, is_exact) = self.round_trip(a, types::I32);
                self.either(
                    is_exact,
                    types::I64,
                    |this| this.box_int(int),
                    |this| this.box_double(a),
                )
            }
            Unary::BoxInt53 => {
                let (int, narrowed) = (self.b.ins().ireduce(types::I32, a), self.unbox_wide_int(a));
                let fits = self.b.ins().icmp(IntCC::Equal, narrowed, a);
                self.either(
                    fits,
                    types::I64,
                    |this| this.box_int(int),
                    |this| {
                        let double = this.b.ins().fcvt_from_sint(types::F64, a);
                        let bits = this.bitcast(types::I64, double);
                        this.add_constant(bits, DOUBLE_OFFSET)
                    },
                )
            }
            Unary::BoxBool => {
                let bit =
                    if self.graph[id].fact.is_boolean() { a } else { self.and_constant(a, 1) };
                let wide = self.b.ins().uextend(types::I64, bit);
                self.add_constant(wide, Value::FALSE.to_bits())
            }
            Unary::UnboxInt => self.b.ins().ireduce(types::I32, a),
            Unary::UnboxNumber if self.graph[id].fact.kinds & kinds::INT == 0 => {
                self.unbox_double(a)
            }
            Unary::UnboxNumber => {
                let is_int = self.is_int(a);
                let convert = |this: &mut Self| {
                    let int = this.b.ins().ireduce(types::I32, a);
                    this.b.ins().fcvt_from_sint(types::F64, int)
                };
                self.either(is_int, types::F64, convert, |this| this.unbox_double(a))
            }
            Unary::UnboxInt53 => {
                let is_int = self.is_int(a);
                self.either(
                    is_int,
                    types::I64,
                    |this| this.unbox_wide_int(a),
                    |this| {
                        let double = this.unbox_double(a);
                        this.b.ins().fcvt_to_sint_sat(types::I64, double)
                    },
                )
            }
            Unary::UnboxBool => {
                let low = self.b.ins().ireduce(types::I32, a);
                self.and_constant(low, 1)
            }
            _ => unreachable!("{op:?} has no lowering"),
        }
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
