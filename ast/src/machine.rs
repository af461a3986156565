//! The steps from which cases and trees are made.
#![allow(unsafe_code)]

mod derived;
mod direct;
mod objects;
mod spelling;
mod survey;

use std::ops::Deref;

use perigord_heap::{Tracer, Value, layout};
use smallvec::SmallVec;

pub(crate) use self::direct::Direct;
pub use self::objects::{BufferReg, Objects, Place, ShapedReg};
pub(crate) use self::spelling::digest_of_steps;
pub(crate) use self::survey::Survey;
use crate::types::sealed::Sealed;
use crate::{
    Access, Arguments, Assumption, Binary, Division, Effects, Float, Function, Integer, Number,
    Operand, Outcome, Reg, Region, Scalar, Thread, Type, Unary, Unwind, Width,
};

/// Why a case stopped early: a guard missed, or something threw. Pass it on with `?`.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub(crate) missed: bool,
}

/// The result of a step that can stop a case. On a [`Builder`](crate::Builder) it is always `Ok`.
pub type Step<T> = Result<T, Stop>;

/// A fast way to do an operation, for operands that pass its guards.
///
/// Its fields are constants to the compiler, and `run` must take the same steps every time.
pub trait Case: Send + Sync + 'static {
    /// Guards, then does the work. The operands are [`Machine::operand`].
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>>;

    /// Keeps alive what the case refers to, other than the constants and functions that `run`
    /// gives to the machine.
    fn trace(&self, _tracer: &mut Tracer) {}
}

/// A [`Reg`], or a constant to stand in for one.
pub trait IntoReg<T> {
    /// The register.
    fn into_reg<M: Machine>(self, machine: &mut M) -> Reg<T>;
}

impl<T: Scalar> IntoReg<T> for Reg<T> {
    #[inline(always)]
    fn into_reg<M: Machine>(self, _: &mut M) -> Reg<T> {
        self
    }
}

impl<T: Scalar> IntoReg<T> for T {
    #[inline(always)]
    fn into_reg<M: Machine>(self, machine: &mut M) -> Reg<T> {
        machine.constant(self)
    }
}

/// Takes steps. One machine takes them at once, for the interpreter; a [`Builder`](crate::Builder)
/// records them in a tree. Code that is generic over this trait is written once for both.
///
/// Rust's own `if` and `for` run while recording, so they may depend only on what never changes.
/// In a case, every guard comes before the first effect, and a call comes last.
pub trait Machine: Sized + Sealed {
    /// One of the site's operands, or of the function's parameters.
    fn operand(&self, index: usize) -> Reg<Value>;

    /// How many operands the site has.
    fn operand_count(&self) -> usize;

    /// A constant. The tree keeps an object alive.
    fn constant<T: Scalar>(&mut self, value: T) -> Reg<T>;

    /// Applies a primitive to an operand of type `ty`.
    fn unary(&mut self, op: Unary, ty: Type, a: Operand) -> Operand;

    /// Applies a primitive to two operands of type `ty`.
    fn binary(&mut self, op: Binary, ty: Type, a: Operand, b: Operand) -> Operand;

    /// Divides two integers of type `ty`.
    fn division(&mut self, op: Division, ty: Type, a: Operand, b: Operand) -> Step<Operand>;

    /// `a` if the condition is not zero, else `b`.
    fn choose(&mut self, condition: Reg<bool>, a: Operand, b: Operand) -> Operand;

    /// Reads memory. The base is an address or an object; the index is an unsigned `I32` or an `I64`.
    ///
    /// # Safety
    /// Whenever this step is reached, the memory holds something of that width.
    unsafe fn load(&mut self, access: Access, base: Operand, index: Option<Operand>) -> Operand;

    /// Writes memory. This is an effect, unless `base` came from [`allocate`](Self::allocate).
    ///
    /// # Safety
    /// Whenever this step is reached, the memory may be given this value.
    unsafe fn store(
        &mut self,
        access: Access,
        base: Operand,
        index: Option<Operand>,
        value: Operand,
    );

    /// Makes an object of `bytes` bytes, this header word included.
    ///
    /// # Safety
    /// As for `Heap::alloc_raw`. The next steps store to all of the payload, with no guard, call or
    /// builtin before they have finished.
    unsafe fn allocate(&mut self, header: usize, bytes: usize) -> Reg<Value>;

    /// In a case, misses unless the condition holds. In a function, faults with this reason.
    fn guard(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()>;

    /// Whether the assumption holds. To the compiler this is a constant.
    fn holds(&mut self, assumption: &Assumption) -> Reg<bool>;

    /// Takes one of two ways, by a guest's condition.
    fn if_else<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Step<Reg<T>>,
        otherwise: impl FnOnce(&mut Self) -> Step<Reg<T>>,
    ) -> Step<Reg<T>>;

    /// Runs Rust code on a tuple of registers, as in
    /// `m.builtin("hypot", Effects::PURE, (x, y), |_, (x, y)| Ok(x.hypot(y)))`.
    fn builtin<A: Arguments, R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: A,
        body: impl Fn(&Thread, A::Values) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs>;

    /// Runs Rust code on any number of values.
    fn builtin_variadic<R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<R, Unwind> + Send + Sync + 'static,
    ) -> Step<R::Regs>;

    /// Calls a function, which the compiler may inline. Gives its first result, or undefined.
    fn call(&mut self, function: &Function, arguments: &[Operand]) -> Step<Operand>;

    /// Calls a function that is known only at run time, by its [`Function::address`].
    ///
    /// # Safety
    /// The function is alive and gives one value. Its parameters are values, no more than
    /// `arguments`; it does not see the rest.
    unsafe fn call_indirect(
        &mut self,
        function: Reg<i64>,
        arguments: &[Reg<Value>],
    ) -> Step<Reg<Value>>;

    crate::derived_steps!(Self::unary);

    /// Applies [`Unary::BoxInt53`].
    #[inline(always)]
    fn box_int53(&mut self, a: Reg<i64>) -> Reg<Value> {
        self.unary(Unary::BoxInt53, Type::I64, a.into()).typed()
    }

    /// All of the site's operands.
    #[inline(always)]
    fn operands(&self) -> impl Deref<Target = [Reg<Value>]> + use<Self> {
        let operands = (0..self.operand_count()).map(|index| self.operand(index));
        operands.collect::<SmallVec<[Reg<Value>; 8]>>()
    }

    /// Guards that the assumption holds. This costs nothing in compiled code.
    #[inline(always)]
    fn assume(&mut self, assumption: &Assumption) -> Step<()> {
        let holds = self.holds(assumption);
        self.guard(holds, assumption.name())
    }

    /// Guards that the value is an object, and gives its header word: its class or its shape.
    #[inline(always)]
    fn guard_header(&mut self, value: Reg<Value>) -> Step<Reg<i64>> {
        const _: () = assert!(layout::PAYLOAD == 8, "the header is an object's first word");
        let is_cell = self.is_cell(value);
        self.guard(is_cell, "not an object")?;
        let header = Access::new(Width::I64, Region::HEADER, 0);
        // SAFETY: every object starts with its header.
        Ok(unsafe { self.load(header, value.into(), None) }.typed())
    }
}
