//! The steps from which cases and trees are made.
#![allow(unsafe_code)]

mod direct;
mod objects;

use std::ops::DerefMut;

use perigord_heap::{Tracer, Value, layout};
use smallvec::SmallVec;

pub(crate) use self::direct::Direct;
pub use self::objects::{BufferReg, Objects, Place, ShapedReg};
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

macro_rules! binaries {
    ($($(#[$doc:meta])* $name:ident<$bound:ident> $op:ident($a:ident, $b:ident) -> $out:ty;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name<T: $bound>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Reg<$out> {
            struct Pair { a: Operand, b: Operand }
            let pair = Pair { a: a.into(), b: b.into_reg(self).into() };
            self.binary(Binary::$op, T::TYPE, pair.$a, pair.$b).typed()
        }
    )*};
}

macro_rules! unaries {
    ($($name:ident $(<$bound:ident>)? $op:ident($in:ty) -> $out:ty;)*) => {$(
        #[doc = concat!("Applies [`Unary::", stringify!($op), "`].")]
        #[inline(always)]
        fn $name $(<T: $bound>)? (&mut self, a: Reg<$in>) -> Reg<$out> {
            self.unary(Unary::$op, <$in>::TYPE, a.into()).typed()
        }
    )*};
}

macro_rules! checked {
    ($($(#[$doc:meta])* $name:ident $op:ident $test:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name<T: Integer>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
            let (a, b) = (a.into(), b.into_reg(self).into());
            let overflows = self.binary(Binary::$test, T::TYPE, a, b).typed();
            self.guard_not(overflows, "overflow")?;
            Ok(self.binary(Binary::$op, T::TYPE, a, b).typed())
        }
    )*};
}

macro_rules! unboxing {
    ($($(#[$doc:meta])* $name:ident $test:ident $unbox:ident $reason:literal -> $out:ty;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        fn $name(&mut self, value: Reg<Value>) -> Step<Reg<$out>> {
            let fits = self.unary(Unary::$test, Type::Value, value.into()).typed();
            self.guard(fits, $reason)?;
            Ok(self.unary(Unary::$unbox, Type::Value, value.into()).typed())
        }
    )*};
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

    binaries! {
        /// The sum. Integers wrap.
        add<Number> Add(a, b) -> T;
        /// The difference. Integers wrap.
        sub<Number> Subtract(a, b) -> T;
        /// The product. Integers wrap.
        mul<Number> Multiply(a, b) -> T;
        /// The quotient of two floats.
        div<Float> Divide(a, b) -> T;
        /// Applies [`Binary::Min`].
        min<Number> Min(a, b) -> T;
        /// Applies [`Binary::Max`].
        max<Number> Max(a, b) -> T;
        /// Bitwise and, of integers or truth values.
        and<Scalar> And(a, b) -> T;
        /// Bitwise or, of integers or truth values.
        or<Scalar> Or(a, b) -> T;
        /// Bitwise exclusive or, of integers or truth values.
        xor<Scalar> Xor(a, b) -> T;
        /// Applies [`Binary::ShiftLeft`].
        shl<Integer> ShiftLeft(a, b) -> T;
        /// Applies [`Binary::ShiftRight`].
        shr<Integer> ShiftRight(a, b) -> T;
        /// Applies [`Binary::ShiftRightUnsigned`].
        shr_unsigned<Integer> ShiftRightUnsigned(a, b) -> T;
        /// `a == b`. Values are compared by their bits.
        eq<Scalar> Equal(a, b) -> bool;
        /// `a != b`. Values are compared by their bits.
        ne<Scalar> NotEqual(a, b) -> bool;
        /// `a < b`.
        lt<Number> Less(a, b) -> bool;
        /// `a <= b`.
        le<Number> LessEqual(a, b) -> bool;
        /// `a > b`.
        gt<Number> Less(b, a) -> bool;
        /// `a >= b`.
        ge<Number> LessEqual(b, a) -> bool;
        /// `a < b`, unsigned.
        lt_unsigned<Integer> LessUnsigned(a, b) -> bool;
        /// `a <= b`, unsigned.
        le_unsigned<Integer> LessEqualUnsigned(a, b) -> bool;
    }

    unaries! {
        negate<Float> Negate(T) -> T;
        abs<Float> Abs(T) -> T;
        sqrt<Float> Sqrt(T) -> T;
        floor<Float> Floor(T) -> T;
        ceil<Float> Ceil(T) -> T;
        trunc<Float> Trunc(T) -> T;
        wrap Wrap(i64) -> i32;
        extend Extend(i32) -> i64;
        extend_unsigned ExtendUnsigned(i32) -> i64;
        to_f32<Number> ToF32(T) -> f32;
        to_f64<Number> ToF64(T) -> f64;
        to_i32<Float> ToI32(T) -> i32;
        to_i64<Float> ToI64(T) -> i64;
        is_int IsInt(Value) -> bool;
        is_number IsNumber(Value) -> bool;
        is_bool IsBool(Value) -> bool;
        is_cell IsCell(Value) -> bool;
        box_int BoxInt(i32) -> Value;
        box_double BoxDouble(f64) -> Value;
        box_number BoxNumber(f64) -> Value;
        box_int53 BoxInt53(i64) -> Value;
        box_bool BoxBool(bool) -> Value;
    }

    checked! {
        /// The sum, guarded against overflow.
        checked_add Add AddOverflows;
        /// The difference, guarded against overflow.
        checked_sub Subtract SubtractOverflows;
        /// The product, guarded against overflow.
        checked_mul Multiply MultiplyOverflows;
    }

    unboxing! {
        /// Guards that the value is in the 32-bit integer form.
        guard_int IsInt UnboxInt "not an int" -> i32;
        /// Guards that the value is a number of either form.
        guard_number IsNumber UnboxNumber "not a number" -> f64;
        /// Guards that the value is a whole number of magnitude at most 2^53, other than -0.
        guard_int53 IsInt53 UnboxInt53 "not a whole number" -> i64;
        /// Guards that the value is true or false.
        guard_bool IsBool UnboxBool "not a boolean" -> bool;
    }

    /// All of the site's operands.
    #[inline(always)]
    fn operands(&self) -> impl DerefMut<Target = [Reg<Value>]> + use<Self> {
        let operands = (0..self.operand_count()).map(|index| self.operand(index));
        operands.collect::<SmallVec<[Reg<Value>; 8]>>()
    }

    /// Logical negation.
    #[inline(always)]
    fn not(&mut self, condition: Reg<bool>) -> Reg<bool> {
        self.eq(condition, false)
    }

    /// `a` if the condition holds, else `b`, without a branch.
    #[inline(always)]
    fn select<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        a: impl IntoReg<T>,
        b: impl IntoReg<T>,
    ) -> Reg<T> {
        let (a, b) = (a.into_reg(self), b.into_reg(self));
        self.choose(condition, a.into(), b.into()).typed()
    }

    /// Applies [`Division::Quotient`].
    #[inline(always)]
    fn quotient<T: Integer>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
        let b = b.into_reg(self);
        Ok(self.division(Division::Quotient, T::TYPE, a.into(), b.into())?.typed())
    }

    /// Applies [`Division::Remainder`].
    #[inline(always)]
    fn remainder<T: Integer>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
        let b = b.into_reg(self);
        Ok(self.division(Division::Remainder, T::TYPE, a.into(), b.into())?.typed())
    }

    /// Guards that the condition does not hold.
    #[inline(always)]
    fn guard_not(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
        let opposite = self.not(condition);
        self.guard(opposite, reason)
    }

    /// Guards that `a == b`. After a guard against a constant, the compiler uses the constant.
    #[inline(always)]
    fn guard_eq<T: Scalar>(
        &mut self,
        a: Reg<T>,
        b: impl IntoReg<T>,
        reason: &'static str,
    ) -> Step<()> {
        let equal = self.eq(a, b);
        self.guard(equal, reason)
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
