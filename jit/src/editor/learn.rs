//! What a passed guard or a taken branch tells about the operands of its condition.

use perigord_ast::{Binary, Type, Unary};

use super::{Editor, Undo, key};
use crate::graph::{Fact, Id, Op, kinds, limits};

/// How far back through a chain of operations a lesson is carried.
const DEPTH: u32 = 4;

impl Editor {
    /// The condition without its negations, and the truth that it then has.
    pub fn without_negation(&mut self, condition: Id, mut truth: bool) -> (Id, bool) {
        let mut condition = self.current(condition);
        while let Some((inner, zero)) = self.graph.operands_of(condition, Binary::Equal)
            && self.graph[inner].ty == Type::I32
            && self.graph.constant_of(zero) == Some(0)
        {
            (condition, truth) = (self.current(inner), !truth);
        }
        (condition, truth)
    }

    /// From here on, the condition has this truth.
    pub fn assume(&mut self, condition: Id, truth: bool) {
        if truth {
            self.exclude(condition, 0, DEPTH);
        } else {
            self.learn(condition, Fact::constant(Type::I32, 0), DEPTH);
        }
    }

    /// From here on, the node is this constant.
    pub fn assume_constant(&mut self, id: Id, bits: u64) {
        self.learn(id, Fact::constant(self.graph[id].ty, bits), DEPTH);
    }

    fn exclude(&mut self, id: Id, value: i64, depth: u32) {
        let (ty, fact) = (self.graph[id].ty, self.fact(id));
        let (low, high) = (i128::from(fact.low), i128::from(fact.high));
        let narrower = Fact::range(
            ty,
            low + i128::from(fact.low == value),
            high - i128::from(fact.high == value),
        );
        self.learn(id, narrower, depth);
    }

    fn learn(&mut self, id: Id, fact: Fact, depth: u32) {
        let (ty, before) = (self.graph[id].ty, self.fact(id));
        let now = before.and(fact, ty);
        if now == before || self.graph.constant_of(id).is_some() {
            return;
        }
        self.facts.resize(self.graph.nodes.len(), None);
        let replaced = self.facts[id as usize].replace(now);
        self.log.push(Undo::Fact(id, replaced));
        let Some(depth) = depth.checked_sub(1) else { return };
        let arg = |index: usize| self.graph.resolve(self.graph[id].args[index]);
        match (self.graph[id].op, now.only()) {
            (Op::Unary(test), Some(truth)) if let Some(passing) = kinds::passing(test) => {
                self.learn(
                    arg(0),
                    Fact::of_kinds(if truth != 0 { passing } else { !passing }),
                    depth,
                );
            }
            (Op::Unary(Unary::Extend | Unary::ExtendUnsigned), _) => {
                self.learn(arg(0), Fact::of_unary(Unary::Wrap, ty, now), depth);
            }
            (Op::Binary(op), Some(truth)) if op.is_test() && !self.graph[arg(0)].ty.is_float() => {
                self.learn_from_test(op, truth != 0, arg(0), arg(1), depth);
            }
            (Op::Binary(Binary::And), _) => {
                let (a, b) = (arg(0), arg(1));
                self.learn(a, Fact::bits(ty, now.zeros & self.fact(b).ones, now.ones), depth);
                self.learn(b, Fact::bits(ty, now.zeros & self.fact(a).ones, now.ones), depth);
            }
            (Op::Binary(Binary::Or), _) => {
                for operand in [arg(0), arg(1)] {
                    self.learn(operand, Fact::bits(ty, now.zeros, 0), depth);
                }
            }
            // Wrapping addition can be undone exactly, so a range that does not wrap carries back.
            (Op::Binary(Binary::Add), _)
                if ty.is_integer() && self.fact(arg(1)).only().is_some() =>
            {
                let (low, high) = Fact::exact(Binary::Subtract, now, self.fact(arg(1)));
                self.learn(arg(0), Fact::range(ty, low, high), depth);
            }
            _ => {}
        }
    }

    fn learn_from_test(&mut self, op: Binary, truth: bool, a: Id, b: Id, depth: u32) {
        let (ty, left, right) = (self.graph[a].ty, self.fact(a), self.fact(b));
        let (least, most) = limits(ty);
        let (lesser, greater, gap) = if truth { (a, b, 1) } else { (b, a, 0) };
        let (lower, upper) = (self.fact(lesser), self.fact(greater));
        match (op, truth) {
            (Binary::Equal, true) => {
                self.learn(a, right, depth);
                self.learn(b, left, depth);
            }
            (Binary::Equal, false) if ty.is_integer() && right.only().is_some() => {
                self.exclude(a, right.low, depth)
            }
            (Binary::Less, _) => {
                self.learn(lesser, Fact::range(ty, least, i128::from(upper.high) - gap), depth);
                self.learn(greater, Fact::range(ty, i128::from(lower.low) + gap, most), depth);
            }
            (Binary::LessUnsigned, _) if upper.low >= 0 => {
                self.learn(lesser, Fact::range(ty, 0, i128::from(upper.high) - gap), depth);
                self.learn(
                    greater,
                    Fact::range(ty, i128::from(lower.low.max(0)) + gap, most),
                    depth,
                );
            }
            (Binary::AddOverflows, false) => self.learn_no_wrap(Binary::Add, a, b),
            (Binary::SubtractOverflows, false) => self.learn_no_wrap(Binary::Subtract, a, b),
            (Binary::MultiplyOverflows, false) => self.learn_no_wrap(Binary::Multiply, a, b),
            _ => {}
        }
    }

    /// Tells a result that was computed before its test.
    fn learn_no_wrap(&mut self, op: Binary, a: Id, b: Id) {
        if let Some(&result) = self.numbers.get(&key(Op::Binary(op), &[a, b])) {
            self.learn(result, self.unwrapped(op, a, b), 0);
        }
    }
}
