//! Integer division. That by a constant is a multiplication, after Granlund and Montgomery.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use perigord_ast::Division;
use perigord_ast::tier::evaluate::signed;

use super::{Lowering, machine_type};
use crate::graph::Id;

/// The least shift, and its factor, such that `x * factor >> shift` is `x / divisor` for every `x`
/// up to `most`. The divisor is at least 2, and below 2^63.
fn reciprocal(divisor: u64, most: u64, least_shift: u32) -> (u128, u32) {
    let exact = |shift: u32| {
        let factor = (1_u128 << shift).div_ceil(divisor.into());
        let error = factor * u128::from(divisor) - (1 << shift);
        (error * u128::from(most) < 1 << shift).then_some((factor, shift))
    };
    (least_shift..128).find_map(exact).expect("the error is less than the divisor")
}

impl Lowering<'_> {
    pub(super) fn divide(&mut self, op: Division, left: Id, right: Id) -> ir::Value {
        let (a, b, ty) = (self.value(left), self.value(right), self.graph[left].ty);
        let (dividend, divisor) = (self.graph[left].fact, self.graph[right].fact);
        let is_signed = matches!(op, Division::Quotient | Division::Remainder);
        let by_processor = |this: &mut Self| {
            let a = this.detached(left, a);
            let result = match op {
                Division::QuotientUnsigned => this.b.ins().udiv(a, b),
                Division::RemainderUnsigned => this.b.ins().urem(a, b),
                Division::Remainder => this.b.ins().srem(a, b),
                _ => this.b.ins().sdiv(a, b),
            };
            this.copy(result)
        };
        let quotient = match self.graph.constant_of(right).map(|it| (it, signed(ty, it))) {
            Some((_, divisor)) if is_signed && divisor.unsigned_abs() >= 2 => {
                self.signed_quotient(a, divisor)
            }
            Some((divisor @ 2..0x8000_0000_0000_0000, _)) if !is_signed => {
                let most = if dividend.low >= 0 { dividend.high as u64 } else { ty.mask() };
                self.unsigned_quotient(a, divisor, most)
            }
            _ if op != Division::Quotient || divisor.low >= 0 || divisor.high < -1 => {
                return by_processor(self);
            }
            // The processor traps on the least integer divided by -1.
            _ => {
                let is_other = self.compare_with(IntCC::NotEqual, b, u64::MAX);
                return self
                    .either(is_other, machine_type(ty), by_processor, |this| this.b.ins().ineg(a));
            }
        };
        if matches!(op, Division::Quotient | Division::QuotientUnsigned) {
            return quotient;
        }
        let product = self.times(quotient, self.graph[right].fact.low);
        self.b.ins().isub(a, product)
    }

    fn shifted_down(&mut self, a: ir::Value, count: u32, is_signed: bool) -> ir::Value {
        let by = self.word(count.into());
        match (count, is_signed) {
            (0, _) => a,
            (_, true) => self.b.ins().sshr(a, by),
            (_, false) => self.b.ins().ushr(a, by),
        }
    }

    fn unsigned_quotient(&mut self, a: ir::Value, divisor: u64, most: u64) -> ir::Value {
        if self.b.func.dfg.value_type(a) == types::I32 {
            let wide = self.b.ins().uextend(types::I64, a);
            let quotient = self.unsigned_quotient(wide, divisor, most);
            return self.b.ins().ireduce(types::I32, quotient);
        }
        let (factor, shift) = reciprocal(divisor, most, 1);
        if shift < 64 && factor * u128::from(most) <= u64::MAX.into() {
            let product = self.times(a, factor as i64);
            return self.shifted_down(product, shift, false);
        }
        let (factor, shift) = reciprocal(divisor, most, 64);
        let low_bits = self.word(factor as u64);
        let high = self.b.ins().umulhi(low_bits, a);
        if factor <= u64::MAX.into() {
            return self.shifted_down(high, shift - 64, false);
        }
        // The factor's 65th bit adds the dividend, and this way the sum does not overflow.
        let rest = self.b.ins().isub(a, high);
        let half = self.shifted_down(rest, 1, false);
        let sum = self.b.ins().iadd(half, high);
        self.shifted_down(sum, shift - 65, false)
    }

    fn signed_quotient(&mut self, a: ir::Value, divisor: i64) -> ir::Value {
        let (bits, magnitude) = (self.b.func.dfg.value_type(a).bits(), divisor.unsigned_abs());
        let (shift, sign) = ((magnitude - 1).ilog2(), self.shifted_down(a, bits - 1, true));
        let factor = (1_u128 << (bits + shift)) / u128::from(magnitude) + 1;
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.shifted_down(sign, bits - 1 - shift, false);
            let biased = self.b.ins().iadd(a, bias);
            self.shifted_down(biased, shift + 1, true)
        } else {
            let floor = if bits == 32 {
                let wide = self.b.ins().sextend(types::I64, a);
                let product = self.times(wide, factor as i64);
                let floor = self.shifted_down(product, bits + shift, true);
                self.b.ins().ireduce(types::I32, floor)
            } else {
                // As a signed word the factor is too small by 2^64.
                let factor = self.word(factor as u64);
                let high = self.b.ins().smulhi(factor, a);
                let sum = self.b.ins().iadd(high, a);
                self.shifted_down(sum, shift, true)
            };
            self.b.ins().isub(floor, sign)
        };
        if divisor < 0 { self.b.ins().ineg(quotient) } else { quotient }
    }
}
