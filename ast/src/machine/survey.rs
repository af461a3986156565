//! The machine that takes no steps, and only notes what a case needs in order to stay valid.
#![allow(unsafe_code)]

use perigord_heap::Value;
use smallvec::SmallVec;

use super::{Machine, Step};
use crate::tree::site::Need;
use crate::types::sealed::Sealed;
use crate::{
    Access, Arguments, Assumption, Binary, Division, Effects, Function, Operand, Outcome, Reg,
    Scalar, Thread, Type, Unary, Unwind,
};

const ANY: Operand = Operand(0);

pub(crate) struct Survey {
    pub operands: usize,
    pub needs: SmallVec<[Need; 8]>,
}

impl Sealed for Survey {}

impl Survey {
    fn keep(&mut self, value: Value) {
        if value.is_cell() {
            self.needs.push(Need::Value(value));
        }
    }
}

impl Machine for Survey {
    fn operand(&self, index: usize) -> Reg<Value> {
        assert!(index < self.operands, "a case reads an operand that its site does not have");
        ANY.typed()
    }

    fn operand_count(&self) -> usize {
        self.operands
    }

    fn constant<T: Scalar>(&mut self, value: T) -> Reg<T> {
        if T::TYPE == Type::Value {
            // SAFETY: `T` is `Value`.
            self.keep(unsafe { Value::from_bits(value.to_cell()) });
        }
        ANY.typed()
    }

    fn unary(&mut self, _: Unary, _: Type, _: Operand) -> Operand {
        ANY
    }

    fn binary(&mut self, _: Binary, _: Type, _: Operand, _: Operand) -> Operand {
        ANY
    }

    fn division(&mut self, _: Division, _: Type, _: Operand, _: Operand) -> Step<Operand> {
        Ok(ANY)
    }

    fn choose(&mut self, _: Reg<bool>, _: Operand, _: Operand) -> Operand {
        ANY
    }

    unsafe fn load(&mut self, _: Access, _: Operand, _: Option<Operand>) -> Operand {
        ANY
    }

    unsafe fn store(&mut self, _: Access, _: Operand, _: Option<Operand>, _: Operand) {}

    unsafe fn allocate(&mut self, _: usize, _: usize) -> Reg<Value> {
        ANY.typed()
    }

    fn guard(&mut self, _: Reg<bool>, _: &'static str) -> Step<()> {
        Ok(())
    }

    fn holds(&mut self, _: &Assumption) -> Reg<bool> {
        ANY.typed()
    }

    fn assume(&mut self, assumption: &Assumption) -> Step<()> {
        self.needs.push(Need::Assumption(assumption.clone()));
        Ok(())
    }

    fn if_else<T: Scalar>(
        &mut self,
        _: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Step<Reg<T>>,
        otherwise: impl FnOnce(&mut Self) -> Step<Reg<T>>,
    ) -> Step<Reg<T>> {
        then(self).and(otherwise(self))
    }

    fn builtin<A: Arguments, R: Outcome>(
        &mut self,
        _: &'static str,
        _: Effects,
        _: A,
        _: impl Fn(&Thread, A::Values) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        Ok(R::regs([ANY; 2]))
    }

    fn builtin_variadic<R: Outcome>(
        &mut self,
        _: &'static str,
        _: Effects,
        _: &[Reg<Value>],
        _: impl Fn(&Thread, &[Value]) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        Ok(R::regs([ANY; 2]))
    }

    fn call(&mut self, function: &Function, arguments: &[Operand]) -> Step<Operand> {
        assert!(arguments.len() == function.parameters().len(), "a case makes a wrong call");
        self.keep(function.keeper());
        Ok(ANY)
    }

    unsafe fn call_indirect(&mut self, _: Reg<i64>, _: &[Reg<Value>]) -> Step<Reg<Value>> {
        Ok(ANY.typed())
    }
}
