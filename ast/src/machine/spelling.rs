//! The machine that takes no steps, and only spells them out, so that equal cases can share a recipe.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::{Hash, Hasher};

use perigord_heap::Value;

use xxhash_rust::xxh3::xxh3_128;

use super::{Machine, Step};
use crate::assumption::flag_of;
use crate::types::sealed::Sealed;
use crate::{
    Access, Arguments, Assumption, Binary, Case, Division, Effects, Function, Operand, Outcome,
    Reg, Scalar, Thread, Type, Unary, Unwind,
};

/// A digest of a case's steps, unless they hold Rust data, which cannot be compared. Functions and
/// assumptions count by their addresses, so it stands for a recipe only while that lives.
pub(crate) fn digest_of_steps<C: Case>(case: &C, operands: usize) -> Option<u128> {
    let mut spelling =
        Spelling { operands, steps: 0, text: Vec::with_capacity(1024), is_opaque: false };
    spelling.step(b't', (TypeId::of::<C>(), operands));
    let result = case.run(&mut spelling).ok()?;
    spelling.step(b'r', result.untyped().0);
    (!spelling.is_opaque).then(|| xxh3_128(&spelling.text))
}

struct Spelling {
    operands: usize,
    steps: usize,
    text: Vec<u8>,
    is_opaque: bool,
}

impl Sealed for Spelling {}

impl Hasher for Spelling {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.text.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_128(&self.text) as u64
    }
}

impl Spelling {
    /// Gives a register that no other step has.
    #[inline(never)]
    fn step(&mut self, kind: u8, parts: impl Hash) -> Operand {
        (kind, parts).hash(self);
        self.steps += 1;
        Operand((self.operands + self.steps) as u64)
    }

    fn with_operands(&mut self, kind: u8, subject: usize, operands: &[Operand]) -> Operand {
        self.step(kind, (subject, operands.len()));
        operands.iter().for_each(|it| it.0.hash(self));
        self.step(kind, ())
    }

    fn rust<F: 'static, R: Outcome>(
        &mut self,
        (name, effects): (&str, Effects),
        arguments: &[Operand],
        _: F,
    ) -> Step<R::Regs> {
        self.is_opaque |= size_of::<F>() != 0;
        let first = self.step(b'b', (TypeId::of::<F>(), effects));
        Ok(R::regs([first, self.with_operands(b'b', name.as_ptr().addr(), arguments)]))
    }
}

impl Machine for Spelling {
    fn operand(&self, index: usize) -> Reg<Value> {
        Operand(index as u64).typed()
    }

    fn operand_count(&self) -> usize {
        self.operands
    }

    fn constant<T: Scalar>(&mut self, value: T) -> Reg<T> {
        self.step(b'c', (T::TYPE, value.to_cell())).typed()
    }

    fn unary(&mut self, op: Unary, ty: Type, a: Operand) -> Operand {
        self.step(b'1', (op, ty, a.0))
    }

    fn binary(&mut self, op: Binary, ty: Type, a: Operand, b: Operand) -> Operand {
        self.step(b'2', (op, ty, a.0, b.0))
    }

    fn division(&mut self, op: Division, ty: Type, a: Operand, b: Operand) -> Step<Operand> {
        Ok(self.step(b'/', (op, ty, a.0, b.0)))
    }

    fn choose(&mut self, condition: Reg<bool>, a: Operand, b: Operand) -> Operand {
        self.step(b'?', (condition.untyped().0, a.0, b.0))
    }

    unsafe fn load(&mut self, access: Access, base: Operand, index: Option<Operand>) -> Operand {
        self.step(b'l', (access, base.0, index.map(|it| it.0)))
    }

    unsafe fn store(
        &mut self,
        access: Access,
        base: Operand,
        index: Option<Operand>,
        value: Operand,
    ) {
        self.step(b's', (access, base.0, index.map(|it| it.0), value.0));
    }

    unsafe fn allocate(&mut self, header: usize, bytes: usize) -> Reg<Value> {
        self.step(b'a', (header, bytes)).typed()
    }

    fn guard(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
        self.step(b'g', (condition.untyped().0, reason.as_ptr()));
        Ok(())
    }

    fn holds(&mut self, assumption: &Assumption) -> Reg<bool> {
        self.step(b'h', flag_of(assumption).as_ptr()).typed()
    }

    fn if_else<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Step<Reg<T>>,
        otherwise: impl FnOnce(&mut Self) -> Step<Reg<T>>,
    ) -> Step<Reg<T>> {
        self.step(b'{', condition.untyped().0);
        let first = then(self)?;
        self.step(b'|', first.untyped().0);
        let second = otherwise(self)?;
        Ok(self.step(b'}', second.untyped().0).typed())
    }

    fn builtin<A: Arguments, R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: A,
        body: impl Fn(&Thread, A::Values) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        self.rust::<_, R>((name, effects), arguments.operands().as_ref(), body)
    }

    fn builtin_variadic<R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        self.rust::<_, R>((name, effects), Reg::all_untyped(arguments), body)
    }

    fn call(&mut self, function: &Function, arguments: &[Operand]) -> Step<Operand> {
        Ok(self.with_operands(b'f', function.address(), arguments))
    }

    unsafe fn call_indirect(
        &mut self,
        function: Reg<i64>,
        arguments: &[Reg<Value>],
    ) -> Step<Reg<Value>> {
        let function = function.untyped().0 as usize;
        Ok(self.with_operands(b'i', function, Reg::all_untyped(arguments)).typed())
    }
}
