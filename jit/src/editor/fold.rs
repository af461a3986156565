//! Algebra. Each rule gives exactly the result that the operation would.
//!
//! Integer tests are reduced to `Equal`, `Less` and `LessUnsigned`, negated by comparing with 0, so
//! that one test passing decides its relatives.

use perigord_ast::tier::evaluate::{self, INT53_LIMIT, signed};
use perigord_ast::{Binary, Division, Type, Unary};
use perigord_heap::Value;

use super::Editor;
use crate::graph::{Id, Op, kinds, limits};

/// How many steps may lie between a mask and an earlier one that it makes needless.
const DEEPEST_MASK: u32 = 1;

impl Editor {
    /// A simpler node with the same result, if there is one.
    pub(super) fn fold(&mut self, op: Op, ty: Type, args: &[Id]) -> Option<Id> {
        let constant = |index: usize| self.graph.constant_of(args[index]);
        match op {
            Op::Unary(op) => match constant(0) {
                Some(a) => {
                    Some(self.graph.constant(ty, evaluate::unary(op, self.graph[args[0]].ty, a)))
                }
                None => self.fold_boxing(op, args[0]).or_else(|| self.fold_conversion(op, args[0])),
            },
            Op::Binary(op) => match (constant(0), constant(1), self.graph[args[0]].ty) {
                (Some(a), Some(b), operands) => {
                    Some(self.graph.constant(ty, evaluate::binary(op, operands, a, b)))
                }
                (.., Type::Value) => self.fold_value_test(op, args[0], args[1]),
                (.., Type::F32 | Type::F64) => self.fold_float(op, args[0], args[1]),
                _ if op.is_test() => self.fold_test(op, args[0], args[1]),
                _ => self.fold_arithmetic(op, ty, args[0], args[1]),
            },
            Op::Divide(op) => self.fold_division(op, ty, args[0], args[1]),
            Op::Select => self.fold_select(ty, args[0], args[1], args[2]),
            Op::Vector(op) => self.fold_vector(op, args),
            _ => None,
        }
    }

    /// The primitive that made a node, and its operand.
    fn source(&mut self, id: Id) -> Option<(Unary, Id)> {
        let Op::Unary(op) = self.graph[id].op else { return None };
        Some((op, self.current(self.graph[id].args[0])))
    }

    fn then(&mut self, a: Id, ops: &[Unary]) -> Id {
        ops.iter().fold(a, |a, &op| self.unary(op, a))
    }

    fn fold_boxing(&mut self, op: Unary, a: Id) -> Option<Id> {
        use Unary::*;
        let fact = self.fact(a);
        Some(match (op, self.source(a)) {
            (UnboxInt, Some((BoxInt, x)))
            | (UnboxInt53, Some((BoxInt53, x)))
            | (UnboxNumber, Some((BoxDouble | BoxNumber, x))) => x,
            (UnboxBool, Some((BoxBool, x))) => self.binary_with(Binary::And, x, 1),
            (BoxInt, Some((UnboxInt, x))) if self.fact(x).kinds == kinds::INT => x,
            (BoxBool, Some((UnboxBool, x))) if self.fact(x).kinds == kinds::BOOL => x,
            (UnboxInt, Some((BoxInt53, x))) => self.unary(Wrap, x),
            (UnboxInt, Some((BoxNumber, x))) => self.unary(ToI32, x),
            (UnboxInt53, Some((BoxInt, x))) => self.unary(Extend, x),
            (UnboxInt53, Some((BoxDouble | BoxNumber, x))) => self.unary(ToI64, x),
            (UnboxNumber, Some((BoxInt | BoxInt53, x))) => self.unary(ToF64, x),
            (UnboxInt53, _) if fact.kinds == kinds::INT => self.then(a, &[UnboxInt, Extend]),
            (UnboxNumber, _) if fact.kinds == kinds::INT => self.then(a, &[UnboxInt, ToF64]),
            (IsInt, Some((BoxInt53, x))) => {
                let narrowed = self.then(x, &[Wrap, Extend]);
                self.binary(Binary::Equal, narrowed, x)
            }
            (IsInt, Some((BoxNumber, x))) => {
                let (narrowed, bits) =
                    (self.then(x, &[ToI32, ToF64, ToBits]), self.unary(ToBits, x));
                self.binary(Binary::Equal, narrowed, bits)
            }
            (BoxInt53, _) if fact.fits(Type::I32) => self.then(a, &[Wrap, BoxInt]),
            (BoxNumber, Some((ToF64, x))) if self.graph[x].ty == Type::I32 => self.unary(BoxInt, x),
            (BoxNumber, Some((ToF64, x))) if self.is_exact_as_double(x) => self.unary(BoxInt53, x),
            _ => return None,
        })
    }

    fn is_exact_as_double(&self, id: Id) -> bool {
        self.graph[id].ty.is_integer() && self.fact(id).within(-INT53_LIMIT, INT53_LIMIT)
    }

    fn fold_conversion(&mut self, op: Unary, a: Id) -> Option<Id> {
        use Unary::*;
        let fact = self.fact(a);
        Some(match (op, self.source(a)) {
            (Wrap, Some((Extend | ExtendUnsigned, x))) | (ToBits, Some((FloatFromBits, x))) => x,
            (Wrap, None) if matches!(self.graph[a].op, Op::Binary(_)) && self.is_widened(a, 3) => {
                self.low_half(a)
            }
            (FloatFromBits, Some((ToBits, x))) if self.graph[x].ty.is_float() => x,
            (Extend, Some((Wrap, x))) if self.fact(x).fits(Type::I32) => x,
            (ExtendUnsigned, Some((Wrap, x))) if self.fact(x).within(0, u32::MAX.into()) => x,
            (Extend, _) if fact.low >= 0 => self.unary(ExtendUnsigned, a),
            (SignExtend8, _) if fact.within(i8::MIN.into(), i8::MAX.into()) => a,
            (SignExtend16, _) if fact.within(i16::MIN.into(), i16::MAX.into()) => a,
            (UnsignedToF64, _) if fact.low >= 0 => self.unary(ToF64, a),
            (UnsignedToF32, _) if fact.low >= 0 => self.unary(ToF32, a),
            (ToF64, Some((Extend, x))) => self.unary(ToF64, x),
            (ToF64, Some((ExtendUnsigned, x))) if self.fact(x).low >= 0 => self.unary(ToF64, x),
            (Floor | Ceil | Trunc | Nearest, Some((ToF64, x))) if self.graph[x].ty.is_integer() => {
                a
            }
            (ToI32, Some((ToF64, x))) if self.graph[x].ty == Type::I32 => x,
            (ToI64, Some((ToF64, x))) if self.graph[x].ty == Type::I32 => self.unary(Extend, x),
            (ToI64, Some((ToF64, x))) if self.is_exact_as_double(x) => x,
            _ => return None,
        })
    }

    /// Whether an `I64` comes from `I32`s and constants, by at most `depth` steps whose low halves
    /// depend only on those of their operands.
    fn is_widened(&self, id: Id, depth: u32) -> bool {
        use Binary::*;
        match self.graph[self.graph.resolve(id)].op {
            Op::Constant(_) | Op::Unary(Unary::Extend | Unary::ExtendUnsigned) => true,
            Op::Binary(Add | Subtract | Multiply | And | Or | Xor) if depth > 0 => {
                let args = &self.graph[self.graph.resolve(id)].args;
                args.iter().all(|&arg| self.is_widened(arg, depth - 1))
            }
            _ => false,
        }
    }

    fn low_half(&mut self, id: Id) -> Id {
        let id = self.current(id);
        let Op::Binary(op) = self.graph[id].op else { return self.unary(Unary::Wrap, id) };
        let [a, b] = [0, 1].map(|index| self.low_half(self.graph[id].args[index]));
        self.binary(op, a, b)
    }

    fn fold_value_test(&mut self, op: Binary, a: Id, b: Id) -> Option<Id> {
        if op == Binary::NotEqual {
            let equal = self.binary(Binary::Equal, a, b);
            return Some(self.not(equal));
        } else if a == b {
            return Some(self.constant(Type::I32, 1));
        }
        let is_older = |id: Id| {
            matches!(self.graph[id].op, Op::Constant(_) | Op::Parameter(_) | Op::Allocate { .. })
        };
        let is_new = |id: Id| matches!(self.graph[id].op, Op::Allocate { .. });
        if (is_new(a) && is_older(b)) || (is_new(b) && is_older(a)) {
            return Some(self.constant(Type::I32, 0));
        }
        let both_ints = self.fact(a).kinds | self.fact(b).kinds == kinds::INT;
        match (self.source(a), self.graph.constant_of(b)) {
            (Some((Unary::BoxBool, _)), Some(bits)) if bits | 1 == Value::TRUE.to_bits() => {
                let truth = self.unary(Unary::UnboxBool, a);
                Some(self.binary_with(Binary::Equal, truth, (bits & 1) as i64))
            }
            (Some((Unary::BoxInt, _)), _) if both_ints => {
                let [a, b] = [a, b].map(|it| self.unary(Unary::UnboxInt, it));
                Some(self.binary(Binary::Equal, a, b))
            }
            _ => None,
        }
    }

    /// The `I32` that an `F64` node was made from, or equals.
    fn as_small_integer(&mut self, id: Id) -> Option<Id> {
        match self.graph.constant_of(id).map(f64::from_bits) {
            _ if self.graph[id].ty != Type::F64 => None,
            Some(number) => (f64::from(number as i32) == number)
                .then(|| self.constant(Type::I32, number as i64)),
            None => {
                self.graph.operand_of(id, Unary::ToF64).filter(|&it| self.graph[it].ty == Type::I32)
            }
        }
    }

    fn fold_float(&mut self, op: Binary, a: Id, b: Id) -> Option<Id> {
        if op.is_test() {
            let (a, b) = (self.as_small_integer(a)?, self.as_small_integer(b)?);
            return Some(self.binary(op, a, b));
        }
        // The reciprocal of a power of two is exact.
        let divisor =
            f64::from_bits(self.graph.constant_of(b).filter(|_| self.graph[b].ty == Type::F64)?);
        let exact =
            divisor.to_bits() << 12 == 0 && divisor.is_normal() && divisor.recip().is_normal();
        (op == Binary::Divide && exact).then(|| {
            let reciprocal = self.graph.constant(Type::F64, divisor.recip().to_bits());
            self.binary(Binary::Multiply, a, reciprocal)
        })
    }

    /// The `I32` whose signed value an `I64` node has.
    fn narrowed(&mut self, id: Id) -> Option<Id> {
        match (self.graph[id].op, self.source(id)) {
            _ if self.graph[id].ty != Type::I64 || !self.fact(id).fits(Type::I32) => None,
            (Op::Constant(bits), _) => Some(self.graph.constant(Type::I32, bits)),
            (_, Some((Unary::Extend | Unary::ExtendUnsigned, x))) => Some(x),
            _ => None,
        }
    }

    fn fold_test(&mut self, op: Binary, a: Id, b: Id) -> Option<Id> {
        use Binary::*;
        let (ty, left, right) = (self.graph[a].ty, self.fact(a), self.fact(b));
        let constant = self.graph.constant_of(b).map(|bits| signed(ty, bits));
        let (least, most) = limits(ty);
        let mut negated = |op, a, b| {
            let opposite = self.binary(op, a, b);
            Some(self.not(opposite))
        };
        Some(match (op, constant) {
            (NotEqual, _) => return negated(Equal, a, b),
            (LessEqual, _) => return negated(Less, b, a),
            (LessEqualUnsigned, _) => return negated(LessUnsigned, b, a),
            (Equal | Less | LessUnsigned, _) if a == b => {
                self.constant(Type::I32, (op == Equal).into())
            }
            (LessUnsigned, _) if left.low >= 0 && right.low >= 0 => self.binary(Less, a, b),
            (Equal, Some(1)) if ty == Type::I32 && left.is_boolean() => a,
            (Equal, Some(0))
                if let Some((inner, zero)) = self.graph.operands_of(a, Equal)
                    && self.graph.constant_of(zero) == Some(0)
                    && self.graph[inner].ty == Type::I32
                    && self.fact(inner).is_boolean() =>
            {
                self.current(inner)
            }
            (Equal, Some(wanted))
                if self.graph[a].op == Op::Select
                    && let [condition, yes, no] = self.graph[a].args[..]
                    && let [Some(yes), Some(no)] =
                        [yes, no].map(|it| self.graph.constant_of(self.graph.resolve(it)))
                    && let [is_yes, is_no] = [yes, no].map(|it| signed(ty, it) == wanted)
                    && is_yes != is_no =>
            {
                let is_not = self.not(condition);
                if is_yes { self.not(is_not) } else { is_not }
            }
            (Equal | Less | LessUnsigned, _) => {
                let (a, b) = (self.narrowed(a)?, self.narrowed(b)?);
                self.binary(op, a, b)
            }
            // A comparison fuses with its branch, and its passing bounds the operand.
            (AddOverflows, Some(step @ 1..)) => self.exceeds(a, most - step),
            (AddOverflows, Some(step @ ..=-1)) => self.binary_with(Less, a, least - step),
            (SubtractOverflows, Some(step @ 1..)) => self.binary_with(Less, a, least + step),
            (SubtractOverflows, Some(step @ ..=-1)) => self.exceeds(a, most + step),
            (MultiplyOverflows, Some(factor @ 1..)) if left.low >= 0 => {
                self.exceeds(a, most / factor)
            }
            _ => return None,
        })
    }

    fn exceeds(&mut self, a: Id, limit: i64) -> Id {
        let limit = self.constant(self.graph[a].ty, limit);
        self.binary(Binary::Less, limit, a)
    }

    fn fold_arithmetic(&mut self, op: Binary, ty: Type, a: Id, b: Id) -> Option<Id> {
        use Binary::*;
        let (left, right) = (self.fact(a), self.fact(b));
        Some(match (op, self.graph.constant_of(b).map(|bits| signed(ty, bits))) {
            (
                Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightUnsigned
                | RotateLeft,
                Some(0),
            )
            | (Multiply, Some(1)) => a,
            (And | Or | Min | Max | MinUnsigned | MaxUnsigned, _) if a == b => a,
            (Subtract | Xor, _) if a == b => self.constant(ty, 0),
            (Subtract, Some(step)) => self.binary_with(Add, a, step.wrapping_neg()),
            (Subtract, None)
                if ty == Type::I64
                    && let [(start, to), (other, from)] =
                        [a, b].map(|it| self.graph.split_offset(it))
                    && self.graph.resolve(start) == self.graph.resolve(other) =>
            {
                self.constant(ty, to.wrapping_sub(from))
            }
            (Add, Some(step))
                if ty == Type::I64
                    && let Some((start, earlier)) = self.graph.with_constant(a, Add) =>
            {
                self.binary_with(Add, start, earlier.wrapping_add(step))
            }
            (Multiply, Some(factor @ 2..)) if factor.count_ones() == 1 => {
                self.binary_with(ShiftLeft, a, factor.ilog2().into())
            }
            (ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateLeft, _)
                if let Some((count, mask)) = self.graph.with_constant(b, And)
                    && mask.trailing_ones() >= ty.bits().ilog2() =>
            {
                self.binary(op, a, count)
            }
            (Or, _) if let Some((rotated, count)) = self.rotation(a, b).or(self.rotation(b, a)) => {
                self.binary_with(RotateLeft, rotated, count)
            }
            (And, _) if left.zeros | right.ones == u64::MAX => a,
            (And, _) if right.zeros | left.ones == u64::MAX => b,
            (And, Some(mask @ 1..)) if self.has_needless_mask(a, mask, DEEPEST_MASK) => {
                let unmasked = self.without_masks(a, mask, DEEPEST_MASK);
                self.binary(And, unmasked, b)
            }
            (Xor, Some(1)) if ty == Type::I32 && left.is_boolean() => self.not(a),
            (Min, _) if left.high <= right.low => a,
            (Max, _) if left.low >= right.high => a,
            _ => return None,
        })
    }

    /// The operands whose high bits cannot reach the low bits of a node's result.
    fn carrying_upwards(&self, id: Id) -> Option<(Binary, [Id; 2], usize)> {
        use Binary::*;
        let Op::Binary(op) = self.graph[id].op else { return None };
        let count = match op {
            Add | Subtract | Multiply | Or | Xor => 2,
            ShiftLeft => 1,
            _ => return None,
        };
        Some((op, [0, 1].map(|at| self.graph.resolve(self.graph[id].args[at])), count))
    }

    /// The operand, if the node is a mask that keeps all the bits up to the highest of another.
    fn masked(&self, id: Id, wanted: i64) -> Option<Id> {
        let (operand, mask) = self.graph.with_constant(id, Binary::And)?;
        (mask.trailing_ones() > wanted.ilog2()).then_some(operand)
    }

    /// Narrow integers are masked after each step, where once would do.
    fn has_needless_mask(&self, id: Id, wanted: i64, depth: u32) -> bool {
        let has = |&it: &Id| depth > 0 && self.has_needless_mask(it, wanted, depth - 1);
        self.masked(id, wanted).is_some()
            || self
                .carrying_upwards(id)
                .is_some_and(|(_, operands, count)| operands[..count].iter().any(has))
    }

    fn without_masks(&mut self, id: Id, wanted: i64, depth: u32) -> Id {
        match self.carrying_upwards(id).filter(|_| self.has_needless_mask(id, wanted, depth)) {
            Some((op, mut operands, count)) => {
                let each = operands[..count].iter_mut();
                each.for_each(|it| *it = self.without_masks(*it, wanted, depth - 1));
                self.binary(op, operands[0], operands[1])
            }
            None => self.masked(id, wanted).unwrap_or(id),
        }
    }

    /// The operand and the count, if the nodes are the two parts of its rotation.
    fn rotation(&self, high: Id, low: Id) -> Option<(Id, i64)> {
        let (operand, up) = self.graph.with_constant(high, Binary::ShiftLeft)?;
        let down = i64::from(self.graph[high].ty.bits()).checked_sub(up)?;
        let other = self.graph.with_constant(low, Binary::ShiftRightUnsigned)?;
        (other == (operand, down)).then_some((operand, up))
    }

    fn fold_division(&mut self, op: Division, ty: Type, a: Id, b: Id) -> Option<Id> {
        use Division::*;
        let (left, right, divisor) = (self.fact(a), self.fact(b), self.graph.constant_of(b));
        if let (Some(a), Some(b)) = (self.graph.constant_of(a), divisor) {
            return evaluate::divide(op, ty, a, b).map(|result| self.graph.constant(ty, result));
        }
        let natural = left.low >= 0 && right.low >= 0;
        let power =
            divisor.filter(|divisor| divisor.is_power_of_two()).map(|divisor| divisor as i64);
        Some(match (op, power) {
            (Quotient, _) if natural => self.pure(Op::Divide(QuotientUnsigned), ty, &[a, b], None),
            (Remainder, _) if natural => {
                self.pure(Op::Divide(RemainderUnsigned), ty, &[a, b], None)
            }
            (QuotientUnsigned, Some(power)) => {
                self.binary_with(Binary::ShiftRightUnsigned, a, power.trailing_zeros().into())
            }
            (RemainderUnsigned, Some(power)) => {
                self.binary_with(Binary::And, a, power.wrapping_sub(1))
            }
            (Quotient, Some(power))
                if right.low > 0 && left.zeros.trailing_ones() >= power.trailing_zeros() =>
            {
                self.binary_with(Binary::ShiftRight, a, power.trailing_zeros().into())
            }
            (RemainderUnsigned, _) if natural && left.high < right.low => a,
            _ => return None,
        })
    }

    fn fold_select(&mut self, ty: Type, condition: Id, a: Id, b: Id) -> Option<Id> {
        let (plain, truth) = self.without_negation(condition, true);
        match (
            self.fact(condition).truthiness(),
            self.graph.constant_of(a),
            self.graph.constant_of(b),
        ) {
            (Some(truth), ..) => Some(if truth { a } else { b }),
            _ if a == b => Some(a),
            (_, Some(1), Some(0)) if ty == Type::I32 && self.fact(condition).is_boolean() => {
                Some(condition)
            }
            _ if !truth => Some(self.pure(Op::Select, ty, &[plain, b, a], None)),
            _ => None,
        }
    }
}
