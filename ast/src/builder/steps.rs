//! The builder as a [`Machine`]: each step is checked and recorded.
#![allow(unsafe_code)]

use super::Inputs;
use std::iter::repeat_n;
use std::sync::Arc;

use perigord_heap::Value;
use smallvec::SmallVec;

use super::{Builder, Progress};
use crate::call::Builtin;
use crate::primitive::evaluate;
use crate::tree::function::record;
use crate::tree::site::Site;
use crate::tree::{Action, Input, Reference};
use crate::types::sealed::Sealed;
use crate::{
    Access, Arguments, Assumption, Binary, Division, Effects, Function, Machine, Operand,
    Operation, Outcome, Reg, Scalar, Step, Thread, Type, Unary, Unwind,
};

impl Sealed for Builder {}

impl Builder {
    /// Runs an operation on these operands, at a site of its own.
    pub fn site(&mut self, operation: impl Operation, operands: &[Reg<Value>]) -> Reg<Value> {
        let inputs = self.values(operation.name(), operands);
        if self.progress.is_some() {
            self.report("a case cannot hold a site");
        }
        let site = Arc::new(Site::new(Box::new(operation), self.own_object));
        self.keep(Reference::Site(site.clone()));
        self.emit_one(Action::Site(site), inputs, Type::Value).typed()
    }

    /// Calls a function, and gives all its results.
    pub fn call_many(&mut self, function: &Function, arguments: &[Operand]) -> Vec<Operand> {
        let what = format_args!("a call of {}", function.name());
        let inputs = self.typed_inputs(what, arguments, function.parameters().iter().copied());
        if record(function).is_collected() {
            self.keep(Reference::Function(function.clone()));
        }
        self.emit(Action::Call(function.clone()), inputs, function.results().iter().copied())
            .into_vec()
    }

    pub(super) fn values(&self, what: &str, values: &[Reg<Value>]) -> SmallVec<[Input; 2]> {
        self.typed_inputs(what, Reg::all_untyped(values), repeat_n(Type::Value, values.len()))
    }

    pub(super) fn note_effect(&mut self, effect: &'static str) {
        if let Some(progress) = &mut self.progress {
            progress.effect.get_or_insert(effect);
        }
    }

    fn note_call(&mut self, result: Operand) {
        self.note_effect("a call");
        let result = self.input(result);
        if let Some(progress) = &mut self.progress {
            progress.call_result = Some(result);
        }
    }

    /// An inlined callee that deoptimises can hand its result only to the site.
    pub(super) fn check_call_is_result(&self, result: Operand) {
        let called = self.progress.and_then(|progress| progress.call_result);
        if called.is_some_and(|called| called != self.input(result)) {
            self.report("a case that calls must give the call's result");
        }
    }

    pub(super) fn emit_builtin(
        &mut self,
        builtin: Builtin,
        inputs: SmallVec<[Input; 2]>,
        results: &[Type],
    ) -> SmallVec<[Operand; 2]> {
        if builtin.effects.writes_anything() {
            self.note_effect(builtin.name);
        }
        self.emit(Action::Builtin(Arc::new(builtin)), inputs, results.iter().copied())
    }

    fn emit_outcome<R: Outcome>(
        &mut self,
        builtin: Builtin,
        inputs: SmallVec<[Input; 2]>,
    ) -> R::Regs {
        let results = self.emit_builtin(builtin, inputs, R::TYPES);
        R::regs([0, 1].map(|index| results.get(index).copied().unwrap_or(Operand(0))))
    }

    fn address(&self, base: Operand, index: Option<Operand>) -> SmallVec<[Input; 2]> {
        let inputs = match index {
            Some(index) => [self.input(base), self.input(index)].into_inputs(),
            None => [self.input(base)].into_inputs(),
        };
        if !matches!(self.type_of(base), Type::I64 | Type::Value) {
            self.report(format!("an address cannot be {}", self.type_of(base)));
        }
        if let Some(ty) = index.map(|index| self.type_of(index)).filter(|ty| !ty.is_integer()) {
            self.report(format!("an index cannot be {ty}"));
        }
        inputs
    }

    fn result_type(&self, op: impl std::fmt::Debug, ty: Type, result: Option<Type>) -> Type {
        result.unwrap_or_else(|| {
            self.report(format!("{op:?} does not take {ty}"));
            ty
        })
    }
}

impl Machine for Builder {
    fn operand(&self, index: usize) -> Reg<Value> {
        self.parameter(index).typed()
    }

    fn operand_count(&self) -> usize {
        self.tree.parameter_count as usize
    }

    fn constant<T: Scalar>(&mut self, value: T) -> Reg<T> {
        if T::TYPE == Type::Value {
            // SAFETY: `T` is `Value`.
            let value = unsafe { Value::from_bits(value.to_cell()) };
            if value.is_cell() {
                self.keep(Reference::Value(value));
            }
        }
        self.new_constant(T::TYPE, value.to_cell()).typed()
    }

    fn unary(&mut self, op: Unary, ty: Type, a: Operand) -> Operand {
        let result = self.result_type(op, ty, op.result(ty));
        match self.typed_input(format_args!("{op:?}"), a, ty) {
            Input::Constant(_, a) => self.new_constant(result, evaluate::unary(op, ty, a)),
            a => self.emit_one(Action::Unary(op, ty), [a], result),
        }
    }

    fn binary(&mut self, op: Binary, ty: Type, a: Operand, b: Operand) -> Operand {
        let result = self.result_type(op, ty, op.result(ty));
        match [a, b].map(|operand| self.typed_input(format_args!("{op:?}"), operand, ty)) {
            [Input::Constant(_, a), Input::Constant(_, b)] => {
                self.new_constant(result, evaluate::binary(op, ty, a, b))
            }
            [a @ Input::Constant(..), b] if op.commutes() => {
                self.emit_one(Action::Binary(op, ty), [b, a], result)
            }
            inputs => self.emit_one(Action::Binary(op, ty), inputs, result),
        }
    }

    fn division(&mut self, op: Division, ty: Type, a: Operand, b: Operand) -> Step<Operand> {
        let result = self.result_type(op, ty, ty.is_integer().then_some(ty));
        let inputs = [a, b].map(|operand| self.typed_input(format_args!("{op:?}"), operand, ty));
        Ok(self.emit_one(Action::Divide(op, ty), inputs, result))
    }

    fn choose(&mut self, condition: Reg<bool>, a: Operand, b: Operand) -> Operand {
        let ty = self.type_of(a);
        let operands = [(condition.into(), Type::I32), (a, ty), (b, ty)];
        match operands.map(|(operand, ty)| self.typed_input("a selection", operand, ty)) {
            [Input::Constant(_, 0), ..] => b,
            [Input::Constant(..), ..] => a,
            inputs => self.emit_one(Action::Select, inputs, ty),
        }
    }

    unsafe fn load(&mut self, access: Access, base: Operand, index: Option<Operand>) -> Operand {
        self.emit_one(Action::Load(access), self.address(base, index), access.width.ty())
    }

    unsafe fn store(
        &mut self,
        access: Access,
        base: Operand,
        index: Option<Operand>,
        value: Operand,
    ) {
        let mut inputs = self.address(base, index);
        if !self.allocated.contains(&inputs[0]) {
            self.note_effect("a store");
        }
        inputs.push(self.typed_input("a store", value, access.width.ty()));
        self.emit(Action::Store(access), inputs, []);
    }

    unsafe fn allocate(&mut self, header: usize, bytes: usize) -> Reg<Value> {
        let object =
            self.emit_one(Action::Allocate { header, bytes: bytes as u32 }, [], Type::Value);
        if self.progress.is_some() {
            self.allocated.push(self.input(object));
        }
        object.typed()
    }

    fn guard(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
        if let Some(effect) = self.progress.and_then(|progress| progress.effect) {
            self.report(format!("the guard \"{reason}\" comes after an effect ({effect})"));
        }
        let condition = self.typed_input("a guard", condition.into(), Type::I32);
        if !matches!(condition, Input::Constant(_, 1..)) {
            self.emit(Action::Guard(reason), [condition].into_iter().collect(), []);
        }
        Ok(())
    }

    fn holds(&mut self, assumption: &Assumption) -> Reg<bool> {
        self.emit_one(Action::Holds(assumption.clone()), [], Type::I32).typed()
    }

    fn assume(&mut self, assumption: &Assumption) -> Step<()> {
        self.tree.assumed.push(assumption.clone());
        let holds = self.holds(assumption);
        self.guard(holds, assumption.name())
    }

    fn if_else<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Step<Reg<T>>,
        otherwise: impl FnOnce(&mut Self) -> Step<Reg<T>>,
    ) -> Step<Reg<T>> {
        let ([yes, no, done], result) = ([(); 3].map(|()| self.new_block()), self.local(T::TYPE));
        let before = self.progress;
        let conclude = |builder: &mut Builder, value: Reg<T>| {
            builder.check_call_is_result(value.into());
            let progress = builder.progress.take().unwrap_or_default();
            builder.set(result, value);
            builder.jump(done);
            builder.progress = before;
            progress
        };
        self.branch(condition, yes, no);
        self.switch_to(yes);
        let value = then(self)?;
        let first = conclude(self, value);
        self.switch_to(no);
        let value = otherwise(self)?;
        let second = conclude(self, value);
        self.switch_to(done);
        let value = self.get(result);
        let call_result = first.call_result.or(second.call_result).map(|_| self.input(value));
        self.progress =
            before.and(Some(Progress { effect: first.effect.or(second.effect), call_result }));
        Ok(value.typed())
    }

    fn builtin<A: Arguments, R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: A,
        body: impl Fn(&Thread, A::Values) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        let inputs =
            self.typed_inputs(name, arguments.operands().as_ref(), A::TYPES.iter().copied());
        Ok(self.emit_outcome::<R>(Builtin::typed::<A, R, _>(name, effects, body), inputs))
    }

    fn builtin_variadic<R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        let inputs = self.values(name, arguments);
        Ok(self.emit_outcome::<R>(Builtin::variadic(name, effects, body), inputs))
    }

    fn call(&mut self, function: &Function, arguments: &[Operand]) -> Step<Operand> {
        let first = self.call_many(function, arguments).first().copied();
        let result = first.unwrap_or_else(|| self.constant(Value::UNDEFINED).into());
        self.note_call(result);
        Ok(result)
    }

    unsafe fn call_indirect(
        &mut self,
        function: Reg<i64>,
        arguments: &[Reg<Value>],
    ) -> Step<Reg<Value>> {
        let mut inputs = self.values("an indirect call", arguments);
        inputs.insert(0, self.typed_input("an indirect call", function.into(), Type::I64));
        let result = self.emit_one(Action::CallIndirect, inputs, Type::Value);
        self.note_call(result);
        Ok(result.typed())
    }
}
