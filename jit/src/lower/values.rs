//! Testing, boxing and unboxing dynamic values.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, types};
use perigord_ast::Unary;
use perigord_ast::tier::evaluate::INT53_LIMIT;
use perigord_heap::Value;
use perigord_heap::layout::{DOUBLE_OFFSET, INT_TAG, NOT_CELL_MASK};

use super::Lowering;
use crate::graph::{Id, Op, kinds};

impl Lowering<'_> {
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
        let (bits, is_number) =
            (self.bitcast(types::I64, double), self.b.ins().fcmp(FloatCC::Ordered, double, double));
        let nan = |this: &mut Self| this.word(Value::double(f64::NAN).to_bits());
        self.either(is_number, types::I64, |this| this.add_constant(bits, DOUBLE_OFFSET), nan)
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

    pub(super) fn on_value(&mut self, op: Unary, id: Id) -> ir::Value {
        let a = self.value(id);
        match op {
            _ if let Some(&raw) = self.unboxed.get(&(op, id)) => raw,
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
                    |this| this.whole_double(a).1,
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
                let is_double = self.compare_with(IntCC::UnsignedLessThan, a, INT_TAG);
                let convert = |this: &mut Self| {
                    let int = this.b.ins().ireduce(types::I32, a);
                    this.b.ins().fcvt_from_sint(types::F64, int)
                };
                self.either(is_double, types::F64, |this| this.unbox_double(a), convert)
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

    /// Guards a test that admits two forms of number, and unboxes on the way, so that the usual form
    /// costs one branch. Returns false if the condition is no such test.
    pub(super) fn guard_and_unbox(&mut self, condition: Id, failed: ir::Block) -> bool {
        let (Op::Unary(test @ (Unary::IsNumber | Unary::IsInt53)), &[id]) =
            (self.graph[condition].op, &self.graph[condition].args[..])
        else {
            return false;
        };
        let a = self.value(id);
        let (unboxing, raw) = if test == Unary::IsNumber {
            let bits = self.add_constant(a, INT_TAG);
            let is_double =
                self.compare_with(IntCC::UnsignedLessThan, bits, INT_TAG - DOUBLE_OFFSET);
            let from_int = |this: &mut Self| {
                let is_other = this.compare_with(IntCC::UnsignedLessThan, a, INT_TAG);
                this.leave_if(is_other, failed);
                let int = this.b.ins().ireduce(types::I32, a);
                this.b.ins().fcvt_from_sint(types::F64, int)
            };
            (
                Unary::UnboxNumber,
                self.either(is_double, types::F64, |this| this.bitcast(types::F64, bits), from_int),
            )
        } else {
            let from_double = |this: &mut Self| {
                let (int, is_whole) = this.whole_double(a);
                let is_other = this.compare_with(IntCC::Equal, is_whole, 0);
                (int, this.leave_if(is_other, failed)).0
            };
            let is_int = self.is_int(a);
            (
                Unary::UnboxInt53,
                self.either(is_int, types::I64, |this| this.unbox_wide_int(a), from_double),
            )
        };
        self.unboxed.insert((unboxing, id), raw);
        true
    }

    /// The integer in a value that is not in the integer form, and whether it passes `IsInt53`.
    fn whole_double(&mut self, value: ir::Value) -> (ir::Value, ir::Value) {
        let double = self.unbox_double(value);
        let (int, is_exact) = self.round_trip(double, types::I64);
        let shifted = self.add_constant(int, INT53_LIMIT as u64);
        let fits =
            self.compare_with(IntCC::UnsignedLessThanOrEqual, shifted, 2 * INT53_LIMIT as u64);
        (int, self.b.ins().band(is_exact, fits))
    }
}
