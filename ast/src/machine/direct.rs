//! The machine that takes each step at once. An operand is simply its cell.
//!
//! A case runs here only after one of its type has been recorded, which has checked its steps.
#![allow(unsafe_code)]

use std::ops::Deref;

use perigord_heap::Value;

use super::{Machine, Step, Stop};
use crate::call::{Callee, RETURNED};
use crate::primitive::evaluate;
use crate::tree::function::record;
use crate::types::sealed::Sealed;
use crate::{
    Access, Arguments, Assumption, Binary, Division, Effects, Function, Operand, Outcome, Reg,
    Scalar, Thread, Type, Unary, Unwind,
};

const THREW: Stop = Stop { missed: false };

pub(crate) struct Direct<'a> {
    pub thread: &'a Thread,
    pub operands: &'a [Value],
}

impl Sealed for Direct<'_> {}

#[inline(always)]
fn address(access: Access, base: Operand, index: Option<Operand>) -> u64 {
    let scaled = index.map_or(0, |index| index.0.wrapping_mul(access.width.bytes().into()));
    base.0.wrapping_add(scaled).wrapping_add_signed(access.offset.into())
}

impl Direct<'_> {
    /// # Safety
    /// The arguments begin with the function's parameters.
    #[inline(always)]
    unsafe fn enter(&self, function: &Callee, arguments: &[Operand]) -> Step<Operand> {
        // SAFETY: the caller's promise; an operand is a cell.
        let result = unsafe { function.call(self.thread, arguments.as_ptr().cast()) };
        if result.status == RETURNED { Ok(Operand(result.value)) } else { Err(THREW) }
    }
}

impl<'a> Machine for Direct<'a> {
    #[inline(always)]
    fn operand(&self, index: usize) -> Reg<Value> {
        debug_assert!(index < self.operands.len());
        // SAFETY: recording has checked the index against this site's count.
        Operand(unsafe { self.operands.get_unchecked(index) }.to_bits()).typed()
    }

    #[inline(always)]
    fn operand_count(&self) -> usize {
        self.operands.len()
    }

    #[inline(always)]
    fn operands(&self) -> impl Deref<Target = [Reg<Value>]> + use<'a> {
        // SAFETY: a register is its cell, and so is a value.
        let operands: &'a [Reg<Value>] = unsafe {
            std::slice::from_raw_parts(self.operands.as_ptr().cast(), self.operands.len())
        };
        operands
    }

    #[inline(always)]
    fn constant<T: Scalar>(&mut self, value: T) -> Reg<T> {
        Operand(value.to_cell()).typed()
    }

    #[inline(always)]
    fn unary(&mut self, op: Unary, ty: Type, a: Operand) -> Operand {
        Operand(evaluate::unary(op, ty, a.0))
    }

    #[inline(always)]
    fn binary(&mut self, op: Binary, ty: Type, a: Operand, b: Operand) -> Operand {
        Operand(evaluate::binary(op, ty, a.0, b.0))
    }

    #[inline(always)]
    fn division(&mut self, op: Division, ty: Type, a: Operand, b: Operand) -> Step<Operand> {
        evaluate::divide(op, ty, a.0, b.0).map(Operand).ok_or_else(|| {
            self.thread.divided_by_zero();
            THREW
        })
    }

    #[inline(always)]
    fn choose(&mut self, condition: Reg<bool>, a: Operand, b: Operand) -> Operand {
        if condition.untyped().0 != 0 { a } else { b }
    }

    #[inline(always)]
    unsafe fn load(&mut self, access: Access, base: Operand, index: Option<Operand>) -> Operand {
        // SAFETY: the caller's promise.
        Operand(unsafe { evaluate::load(access.width, address(access, base, index)) })
    }

    #[inline(always)]
    unsafe fn store(
        &mut self,
        access: Access,
        base: Operand,
        index: Option<Operand>,
        value: Operand,
    ) {
        // SAFETY: the caller's promise.
        unsafe { evaluate::store(access.width, address(access, base, index), value.0) }
    }

    #[inline(always)]
    unsafe fn allocate(&mut self, header: usize, bytes: usize) -> Reg<Value> {
        // SAFETY: the caller's promise.
        Operand(unsafe { self.thread.heap().alloc_raw(header, bytes) } as u64).typed()
    }

    #[inline(always)]
    fn guard(&mut self, condition: Reg<bool>, _: &'static str) -> Step<()> {
        if condition.untyped().0 != 0 { Ok(()) } else { Err(Stop { missed: true }) }
    }

    #[inline(always)]
    fn holds(&mut self, assumption: &Assumption) -> Reg<bool> {
        self.constant(assumption.holds())
    }

    /// The site has checked all of a case's assumptions before it runs the case.
    #[inline(always)]
    fn assume(&mut self, _: &Assumption) -> Step<()> {
        Ok(())
    }

    #[inline(always)]
    fn if_else<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Step<Reg<T>>,
        otherwise: impl FnOnce(&mut Self) -> Step<Reg<T>>,
    ) -> Step<Reg<T>> {
        if condition.untyped().0 != 0 { then(self) } else { otherwise(self) }
    }

    #[inline(always)]
    fn builtin<A: Arguments, R: Outcome>(
        &mut self,
        _: &'static str,
        _: Effects,
        arguments: A,
        body: impl Fn(&Thread, A::Values) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        // SAFETY: the operands are cells of the arguments' types.
        let values = unsafe { A::from_cells(arguments.operands().as_ref().as_ptr().cast()) };
        body(self.thread, values).map(|result| R::regs(result.cells().map(Operand))).or(Err(THREW))
    }

    #[inline(always)]
    fn builtin_variadic<R: Outcome>(
        &mut self,
        _: &'static str,
        _: Effects,
        arguments: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs> {
        // SAFETY: each register holds a value's bits.
        let values =
            unsafe { std::slice::from_raw_parts(arguments.as_ptr().cast(), arguments.len()) };
        body(self.thread, values).map(|result| R::regs(result.cells().map(Operand))).or(Err(THREW))
    }

    #[inline(always)]
    fn call(&mut self, function: &Function, arguments: &[Operand]) -> Step<Operand> {
        // SAFETY: recording has checked the arguments.
        unsafe { self.enter(record(function), arguments) }
    }

    #[inline(always)]
    unsafe fn call_indirect(
        &mut self,
        function: Reg<i64>,
        arguments: &[Reg<Value>],
    ) -> Step<Reg<Value>> {
        // SAFETY: the caller's promise.
        unsafe {
            self.enter(&*(function.untyped().0 as *const Callee), Reg::all_untyped(arguments))
        }
        .map(Operand::typed)
    }
}
