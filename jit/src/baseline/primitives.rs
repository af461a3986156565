//! The steps that are done in line: the usual ones on numbers, and those on tags and memory.

use std::mem::offset_of;

use perigord_ast::tier::flag_of;
use perigord_ast::tree::Action;
use perigord_ast::{Access, Binary, Region, Type, Unary, Width};
use perigord_heap::cards::{CARD_SHIFT, REGION_SHIFT};
use perigord_heap::{Cursor, Value, layout};

use super::homes::Home;
use super::runtime::{Constant, Helper};
use super::{Emitter, SCRATCH, SECOND, SPARE, THIRD};
use crate::processor::{ARGUMENTS, Arithmetic, Condition, Operand, Register, THREAD, VALUE, at};

/// Whether [`Emitter::primitive`] does it, and can leave its result in the flags.
pub(super) fn is_test(action: &Action) -> bool {
    use Unary::*;
    match *action {
        Action::Unary(op, _) => matches!(op, IsInt | IsNumber | IsCell | IsBool),
        Action::Binary(op, ty) => {
            op.is_test() && !ty.is_float() && op != Binary::MultiplyOverflowsUnsigned
        }
        _ => matches!(action, Action::Holds(_)),
    }
}

/// Whether [`Emitter::primitive`] does it.
pub(super) fn is_inline(action: &Action) -> bool {
    use {Binary::*, Unary::*};
    is_test(action)
        || match *action {
            Action::Unary(op, _) => {
                matches!(op, Wrap | Extend | ExtendUnsigned | SignExtend8 | SignExtend16)
                    || matches!(
                        op,
                        ToBits | FloatFromBits | BoxInt | BoxBool | UnboxInt | UnboxBool
                    )
            }
            Action::Binary(Add | Subtract | Multiply | Divide | And | Or | Xor, _) => true,
            Action::Binary(op, ty) => {
                matches!(op, ShiftLeft | ShiftRight | ShiftRightUnsigned)
                    || matches!(op, Min | Max | MinUnsigned | MaxUnsigned) && !ty.is_float()
            }
            Action::Copy | Action::Import(_) | Action::Hint(_) | Action::ThreadAddress => true,
            _ => matches!(action, Action::Select | Action::Load(_)),
        }
}

impl Emitter<'_> {
    /// It leaves the flags alone.
    pub(super) fn load(&mut self, to: Register, from: Home) {
        match from {
            Home::Constant(bits) => self.a.constant(to, bits),
            Home::Flags(condition) => self.a.set_if(condition, to),
            _ if from == Home::Register(to) => {}
            _ => self.a.load(to, from.operand()),
        }
    }

    /// Writes a cell to memory, by way of `VALUE` if need be.
    pub(super) fn put(&mut self, to: Operand, from: Home) {
        match from {
            Home::Constant(bits) if let Ok(short) = i32::try_from(bits as i64) => {
                self.a.store_constant(to, short)
            }
            _ => {
                let register = self.in_register(from, VALUE);
                self.a.store(to, register);
            }
        }
    }

    fn in_register(&mut self, home: Home, scratch: Register) -> Register {
        let register = if let Home::Register(own) = home { own } else { scratch };
        (self.load(register, home), register).1
    }

    pub(super) fn in_place(&mut self, home: Home, scratch: Register) -> Operand {
        if let Home::Slot(_) = home {
            home.operand()
        } else {
            self.in_register(home, scratch).into()
        }
    }

    /// Sets the flags by a truth value, and gives the condition that stands for true.
    pub(super) fn condition(&mut self, home: Home) -> Condition {
        let Home::Flags(condition) = home else {
            self.compare(true, home, Home::Constant(0));
            return Condition::NOT_EQUAL;
        };
        condition
    }

    pub(super) fn compare(&mut self, wide: bool, a: Home, b: Home) {
        if let Some(value) = immediate(wide, b) {
            let a = self.in_place(a, VALUE);
            return self.a.immediate(wide, Arithmetic::Compare, a, value);
        }
        let (a, b) = (self.in_register(a, VALUE), self.in_place(b, SCRATCH));
        self.a.arithmetic(wide, Arithmetic::Compare, a, b);
    }

    /// Gives where the result is: at `output`, or in other flags than that says.
    pub(super) fn primitive(&mut self, action: &Action, inputs: &[Home], output: Home) -> Home {
        // No result shares its register with an input.
        let result = if let Home::Register(own) = output { own } else { VALUE };
        match *action {
            _ if is_test(action) => {
                let condition = self.test(action, inputs);
                if let Home::Flags(_) = output {
                    return Home::Flags(condition);
                }
                self.a.set_if(condition, result);
            }
            Action::Unary(Unary::ExtendUnsigned | Unary::ToBits | Unary::FloatFromBits, _)
            | Action::Copy
            | Action::Import(_)
            | Action::Hint(_) => return (self.copy(output, inputs[0]), output).1,
            Action::ThreadAddress => return (self.copy(output, Home::Register(THREAD)), output).1,
            Action::Unary(op, ty) => self.unary(op, ty, result, inputs[0]),
            Action::Binary(op, ty) if ty.is_float() => {
                for (register, &input) in (0..).zip(inputs) {
                    let input = self.in_place(input, VALUE);
                    self.a.load_float(register, input);
                }
                self.a.float_arithmetic(ty.bits() == 64, op);
                self.a.take_float(ty.bits() == 64, result, 0);
            }
            Action::Binary(op, ty) => {
                self.binary(op, ty.bits() == 64, result, inputs[0], inputs[1])
            }
            Action::Load(access) => {
                let address = self.address(access, inputs);
                self.a.load_narrow(access.width, result, address);
            }
            _ => {
                let condition = self.condition(inputs[0]);
                self.load(result, inputs[1]);
                let other = self.in_place(inputs[2], SCRATCH);
                self.a.load_if(condition.not(), result, other);
            }
        }
        self.copy(output, Home::Register(result));
        output
    }

    fn unary(&mut self, op: Unary, ty: Type, result: Register, a: Home) {
        match op {
            Unary::SignExtend8 | Unary::SignExtend16 => {
                let spare = ty.bits() as u8 - if op == Unary::SignExtend8 { 8 } else { 16 };
                self.load(result, a);
                for shift in [Binary::ShiftLeft, Binary::ShiftRight] {
                    self.a.shift(ty.bits() == 64, shift, result, Some(spare));
                }
            }
            Unary::Wrap | Unary::UnboxInt | Unary::Extend => {
                let a = self.in_place(a, VALUE);
                self.a.extend(op == Unary::Extend, result, a);
            }
            Unary::BoxInt => {
                self.load(result, a);
                self.a.arithmetic(true, Arithmetic::Or, result, Constant::IntTag.operand());
            }
            _ => {
                self.load(result, a);
                if !matches!(a, Home::Flags(_)) {
                    self.a.immediate(false, Arithmetic::And, result, 1);
                }
                if op == Unary::BoxBool {
                    self.a.immediate(false, Arithmetic::Or, result, Value::FALSE.to_bits() as i32);
                }
            }
        }
    }

    fn binary(&mut self, op: Binary, wide: bool, result: Register, a: Home, b: Home) {
        use Binary::*;
        self.load(result, a);
        let arithmetic = match op {
            Add | AddOverflows => Arithmetic::Add,
            Subtract | SubtractOverflows => Arithmetic::Subtract,
            And => Arithmetic::And,
            Or => Arithmetic::Or,
            Xor => Arithmetic::Xor,
            Multiply | MultiplyOverflows => {
                let b = self.in_place(b, SCRATCH);
                return self.a.multiply(wide, op == MultiplyOverflows, result, b);
            }
            Min | Max | MinUnsigned | MaxUnsigned => {
                let b = self.in_place(b, SCRATCH);
                self.a.arithmetic(wide, Arithmetic::Compare, result, b);
                let less = if matches!(op, Min | Max) { Condition::LESS } else { Condition::BELOW };
                let takes_other = if matches!(op, Max | MaxUnsigned) { less } else { less.not() };
                return self.a.load_if(takes_other, result, b);
            }
            _ if let Home::Constant(count) = b => {
                return self.a.shift(wide, op, result, Some(count as u8 % 64));
            }
            _ => {
                self.load(SCRATCH, b);
                return self.a.shift(wide, op, result, None);
            }
        };
        match immediate(wide, b) {
            Some(value) => self.a.immediate(wide, arithmetic, result, value),
            None => {
                let b = self.in_place(b, SCRATCH);
                self.a.arithmetic(wide, arithmetic, result, b);
            }
        }
    }

    fn test(&mut self, action: &Action, inputs: &[Home]) -> Condition {
        use Binary::*;
        match (action, inputs) {
            (Action::Holds(assumption), _) => {
                self.a.constant(VALUE, flag_of(assumption).as_ptr() as u64);
                self.a.test_byte(at(VALUE, 0), 1);
                Condition::NOT_EQUAL
            }
            (Action::Binary(Equal, _), [Home::Flags(condition), _]) => condition.not(),
            (&Action::Binary(op, ty), &[a, b]) => {
                let condition = match op {
                    Equal => Condition::EQUAL,
                    NotEqual => Condition::NOT_EQUAL,
                    Less => Condition::LESS,
                    LessEqual => Condition::LESS_OR_EQUAL,
                    LessUnsigned => Condition::BELOW,
                    LessEqualUnsigned => Condition::BELOW_OR_EQUAL,
                    _ => {
                        return (
                            self.binary(op, ty.bits() == 64, VALUE, a, b),
                            Condition::OVERFLOW,
                        )
                            .1;
                    }
                };
                (self.compare(ty.bits() == 64, a, b), condition).1
            }
            (Action::Unary(Unary::IsBool, _), _) => {
                self.load(VALUE, inputs[0]);
                self.a.immediate(true, Arithmetic::Or, VALUE, 1);
                self.compare(true, Home::Register(VALUE), Home::Constant(Value::TRUE.to_bits()));
                Condition::EQUAL
            }
            _ => {
                let (value, tag) = (self.in_register(inputs[0], VALUE), Constant::IntTag.operand());
                match action {
                    Action::Unary(Unary::IsInt, _) => {
                        self.a.arithmetic(true, Arithmetic::Compare, value, tag);
                        Condition::ABOVE_OR_EQUAL
                    }
                    Action::Unary(Unary::IsNumber, _) => {
                        (self.a.test(true, value, tag), Condition::NOT_EQUAL).1
                    }
                    _ => {
                        (self.a.test(true, value, Constant::NotCell.operand()), Condition::EQUAL).1
                    }
                }
            }
        }
    }

    fn address(&mut self, access: Access, parts: &[Home]) -> Operand {
        if access.region == Region::NATIVE {
            // For the trace of a fault.
            self.mark_place();
        }
        let (base, shift) = (self.in_register(parts[0], VALUE), access.width.bytes().ilog2() as u8);
        let index = parts.get(1).map(|&index| (self.in_register(index, SCRATCH), shift));
        Operand::Memory(base, index, access.offset)
    }

    pub(super) fn store(&mut self, access: Access, inputs: &[Home], is_young: bool) {
        let (&value, parts) = inputs.split_last().expect("a store has a value");
        let (address, bytes) = (self.address(access, parts), access.width.bytes());
        let register = if bytes == 1 {
            (self.load(SPARE, value), SPARE).1
        } else {
            self.in_register(value, SPARE)
        };
        self.a.store_narrow(access.width, address, register);
        let is_plain = matches!(value, Home::Constant(bits) if bits & layout::NOT_CELL_MASK != 0);
        if access.width == Width::Value && !is_plain && !is_young {
            self.a.address(VALUE, address);
            self.a.call(self.barrier);
        }
    }

    pub(super) fn barrier_subroutine(&mut self) {
        let done = self.a.label();
        self.a.bind(self.barrier);
        self.a.load(SCRATCH, VALUE);
        self.a.shift(true, Binary::ShiftRightUnsigned, SCRATCH, Some(REGION_SHIFT as u8));
        self.a.load(SPARE, Constant::CardRegions.operand());
        self.a.load(SPARE, Operand::Memory(SPARE, Some((SCRATCH, 3)), 0));
        self.a.test(true, SPARE, SPARE);
        self.a.jump_if(Condition::EQUAL, done);
        self.a.shift(true, Binary::ShiftRightUnsigned, VALUE, Some(CARD_SHIFT as u8));
        self.a.store_byte(Operand::Memory(SPARE, Some((VALUE, 0)), 0), 1);
        self.a.bind(done);
        self.a.ret();
    }

    pub(super) fn allocate(&mut self, header: usize, bytes: usize, output: Home) {
        let (refill, done) = (self.a.label(), self.a.label());
        if let Some(cursor) = self.request.heap.and_then(|it| it.cursor(bytes)) {
            let [next, end] = [offset_of!(Cursor, next), offset_of!(Cursor, end)];
            self.a.constant(SCRATCH, cursor as u64);
            self.a.load(VALUE, at(SCRATCH, next as i32));
            self.a.arithmetic(true, Arithmetic::Compare, VALUE, at(SCRATCH, end as i32));
            self.a.jump_if(Condition::EQUAL, refill);
            self.a.immediate(
                true,
                Arithmetic::Add,
                at(SCRATCH, next as i32),
                layout::cell_size(bytes) as i32,
            );
            self.a.constant(SCRATCH, header as u64);
            self.a.store(at(VALUE, 0), SCRATCH);
        } else {
            self.a.jump(refill);
        }
        self.a.bind(done);
        self.copy(output, Home::Register(VALUE));
        self.out_of_line(|this| {
            this.a.bind(refill);
            this.a.push_variables();
            this.a.load(ARGUMENTS[0], THREAD);
            this.a.constant(SECOND, header as u64);
            this.a.constant(THIRD, bytes as u64);
            this.a.call_through(Helper::Allocate.operand());
            this.a.pop_variables();
            this.a.jump(done);
        });
    }
}

fn immediate(wide: bool, home: Home) -> Option<i32> {
    let Home::Constant(bits) = home else { return None };
    if wide { i32::try_from(bits as i64).ok() } else { Some(bits as i32) }
}
