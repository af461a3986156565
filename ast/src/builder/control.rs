//! Blocks, branches and handlers, and the structured forms made of them.

use perigord_heap::Value;
use smallvec::SmallVec;

use super::{Builder, Draft, Label};
use crate::tree::{Block, Input, Terminator};
use crate::{Effects, FaultKind, Machine, Operand, Reg, Type};

impl Builder {
    /// A new, empty block.
    pub fn new_block(&mut self) -> Label {
        self.tree.blocks.push(Block {
            statements: Vec::new(),
            terminator: Terminator::Unwind,
            inputs: SmallVec::new(),
            targets: SmallVec::new(),
            position: self.position,
            handler: None,
            pause: None,
        });
        self.drafts.push(Draft::default());
        Label(self.drafts.len() as u32 - 1)
    }

    /// Adds the steps that follow to the end of this block. Steps that follow a jump or a return
    /// without a call of this are never reached.
    pub fn switch_to(&mut self, label: Label) {
        self.watch_block(label);
        self.current = self.block_of(label);
        while let Some(next) = self.drafts[self.current as usize].continued {
            self.current = next;
        }
        if self.drafts[self.current as usize].ended {
            self.report("a block that has ended cannot take more steps");
        }
    }

    /// Whether the current block has ended.
    pub fn has_ended(&self) -> bool {
        self.drafts[self.current as usize].ended
    }

    /// Goes to a block.
    pub fn jump(&mut self, target: Label) {
        self.end(Terminator::Jump, &[], [target]);
    }

    /// Goes to `then` if the `I32` condition is not zero, else to `otherwise`.
    pub fn branch(&mut self, condition: impl Into<Operand>, then: Label, otherwise: Label) {
        match self.typed_input("a branch", condition.into(), Type::I32) {
            Input::Constant(_, cell) => self.jump(if cell != 0 { then } else { otherwise }),
            condition => self.end(Terminator::Branch, &[condition], [then, otherwise]),
        }
    }

    /// Goes to the first case that equals the integer, or else to `default`.
    pub fn switch(&mut self, value: impl Into<Operand>, cases: &[(i64, Label)], default: Label) {
        let value = self.input(value.into());
        let ty = self.tree.type_of(value);
        if !ty.is_integer() {
            self.report(format!("a switch needs an integer but was given {ty}"));
        }
        let mut cases: Vec<_> =
            cases.iter().map(|&(key, to)| (key as u64 & ty.mask(), to)).collect();
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        let keys = cases.iter().map(|case| case.0).collect();
        self.end(
            Terminator::Switch(keys),
            &[value],
            cases.iter().map(|case| case.1).chain([default]),
        );
    }

    /// Returns from the function.
    pub fn ret(&mut self, results: &[Operand]) {
        let inputs = self.typed_inputs("a return", results, self.results.iter().copied());
        self.end(Terminator::Return, &inputs, []);
    }

    /// Sends whatever the following steps throw to a block, or out of the function. Gives the
    /// handler that was in force. The exception stays pending until a builtin takes it.
    pub fn set_handler(&mut self, handler: Option<Label>) -> Option<Label> {
        let handler = handler.map(|label| self.block_of(label));
        std::mem::replace(&mut self.handler, handler).map(Label)
    }

    /// Passes the pending exception on to the current handler.
    pub fn unwind(&mut self) {
        self.end(Terminator::Unwind, &[], []);
    }

    /// Throws a value.
    pub fn throw(&mut self, value: Reg<Value>) {
        let effects = Effects::PURE.throwing();
        _ = self.builtin::<_, ()>("throw", effects, (value,), |thread, (value,)| {
            Err(thread.throw_value(value))
        });
        self.unwind();
    }

    /// Throws a fault.
    pub fn fault(&mut self, kind: FaultKind, message: impl Into<String>) {
        let (effects, message) = (Effects::PURE.throwing(), message.into());
        _ = self.builtin::<_, ()>("fault", effects, (), move |thread, ()| {
            Err(thread.fault(kind, &*message))
        });
        self.unwind();
    }

    /// Builds `if condition { then }`.
    pub fn if_then(&mut self, condition: Reg<bool>, then: impl FnOnce(&mut Builder)) {
        self.if_then_else(condition, then, |_| ());
    }

    /// Builds `if condition { then } else { otherwise }`.
    pub fn if_then_else(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Builder),
        otherwise: impl FnOnce(&mut Builder),
    ) {
        let [yes, no, done] = [(); 3].map(|()| self.new_block());
        self.branch(condition, yes, no);
        self.switch_to(yes);
        then(self);
        self.jump(done);
        self.switch_to(no);
        otherwise(self);
        self.jump(done);
        self.switch_to(done);
    }

    /// Builds `while condition { body }`.
    pub fn while_loop(
        &mut self,
        condition: impl FnOnce(&mut Builder) -> Reg<bool>,
        body: impl FnOnce(&mut Builder),
    ) {
        let [test, again, done] = [(); 3].map(|()| self.new_block());
        self.jump(test);
        self.switch_to(test);
        let condition = condition(self);
        self.branch(condition, again, done);
        self.switch_to(again);
        body(self);
        self.jump(test);
        self.switch_to(done);
    }

    /// Builds `try { body } catch (value) { handler }`. A fault is caught as a value too; a native
    /// exception passes by.
    pub fn try_catch(
        &mut self,
        body: impl FnOnce(&mut Builder),
        handler: impl FnOnce(&mut Builder, Reg<Value>),
    ) {
        let [caught, done] = [(); 2].map(|()| self.new_block());
        let outer = self.set_handler(Some(caught));
        body(self);
        self.jump(done);
        self.set_handler(outer);
        self.switch_to(caught);
        if let Ok(value) =
            self.builtin("catch", Effects::ANY, (), |thread, ()| thread.catch_value())
        {
            handler(self, value);
        }
        self.jump(done);
        self.switch_to(done);
    }
}
