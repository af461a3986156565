//! The steps from which cases and trees are made.
#![allow(unsafe_code)]

use perigord_engine::{self as raw, Machine as _, Objects as _};

use crate::builder::{Inside, Records};
use crate::effects::Claim;
use crate::heap::retype;
use crate::{
    Arguments, Assumption, Binary, Division, Effects, Float, Function, Integer, Number, Operand,
    Outcome, Reg, Scalar, Step, Thread, Type, Unary, Unwind, Value, builtin,
};

/// Declares steps that the unchecked machine takes as they are.
macro_rules! steps {
    ($($(#[$doc:meta])* $name:ident<$bound:ident>(T, T) -> $out:ty;)*) => {$(
        $(#[$doc])*
        fn $name<T: $bound>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Reg<$out> {
            let b: Reg<T::Raw> = retype(b.into_reg(self));
            retype(beneath(self).$name(retype::<T, T::Raw>(a), b))
        }
    )*};
    ($($(#[$doc:meta])* $name:ident<$bound:ident>(T, T)?;)*) => {$(
        $(#[$doc])*
        fn $name<T: $bound>(&mut self, a: Reg<T>, b: impl IntoReg<T>) -> Step<Reg<T>> {
            let b: Reg<T::Raw> = retype(b.into_reg(self));
            beneath(self).$name(retype::<T, T::Raw>(a), b).map(retype)
        }
    )*};
    ($($(#[$doc:meta])* $name:ident(Value)? -> $out:ty;)*) => {$(
        $(#[$doc])*
        fn $name(&mut self, value: Reg<Value>) -> Step<Reg<$out>> {
            beneath(self).$name(retype(value))
        }
    )*};
    ($($name:ident $(<$bound:ident>)? = $op:ident($in:ty) -> $out:ty;)*) => {$(
        #[doc = concat!("Applies [`Unary::", stringify!($op), "`].")]
        fn $name $(<T: $bound>)? (&mut self, a: Reg<$in>) -> Reg<$out> {
            self.unary(Unary::$op, <$in as Scalar>::TYPE, a.into()).typed()
        }
    )*};
}

/// A [`Reg`], or a constant to stand in for one.
pub trait IntoReg<T> {
    /// The register.
    fn into_reg<M: Machine>(self, machine: &mut M) -> Reg<T>;
}

impl<T: Scalar> IntoReg<T> for Reg<T> {
    fn into_reg<M: Machine>(self, _: &mut M) -> Reg<T> {
        self
    }
}

impl<T: Scalar> IntoReg<T> for T {
    fn into_reg<M: Machine>(self, machine: &mut M) -> Reg<T> {
        machine.constant(self)
    }
}

pub(crate) fn beneath(machine: &mut impl Machine) -> &mut raw::Builder {
    &mut machine.builder(Inside).0
}

pub(crate) fn raw_values(values: &[Reg<Value>]) -> Vec<Reg<raw::Value>> {
    values.iter().copied().map(retype).collect()
}

/// Records steps, for a function or for a [`Case`](crate::Case). Both tiers run what is recorded.
///
/// Rust's own `if` and `for` run while recording, and leave nothing behind. In a case, every guard
/// comes before the first effect, and a call comes last.
pub trait Machine: Records {
    /// One of the site's operands, or of the function's parameters.
    fn operand(&self, index: usize) -> Reg<Value> {
        self.shared_builder(Inside).parameter(index).typed()
    }

    /// How many operands the site has.
    fn operand_count(&self) -> usize {
        self.shared_builder(Inside).0.operand_count()
    }

    /// All of the site's operands.
    fn operands(&self) -> Vec<Reg<Value>> {
        (0..self.operand_count()).map(|index| self.operand(index)).collect()
    }

    /// A constant. The tree keeps an object alive.
    fn constant<T: Scalar>(&mut self, value: T) -> Reg<T> {
        let builder = self.builder(Inside);
        let constant = value.to_raw(builder.context());
        if T::TYPE == Type::Value {
            builder.hold(value);
        }
        retype(builder.0.constant(constant))
    }

    /// Applies a primitive to an operand of type `ty`. One that trusts its operand, such as
    /// [`Unary::UnboxInt`], is a misuse: the `guard_` steps unbox.
    fn unary(&mut self, op: Unary, ty: Type, a: Operand) -> Operand {
        use Unary::{BoxInt53, UnboxBool, UnboxInt, UnboxInt53, UnboxNumber};
        if matches!(op, BoxInt53 | UnboxBool | UnboxInt | UnboxInt53 | UnboxNumber) {
            beneath(self).report(format!("{op:?} does not check its operand"));
        }
        beneath(self).unary(op, ty, a)
    }

    /// Applies a primitive to two operands of type `ty`.
    fn binary(&mut self, op: Binary, ty: Type, a: Operand, b: Operand) -> Operand {
        beneath(self).binary(op, ty, a, b)
    }

    /// Divides two integers of type `ty`.
    fn division(&mut self, op: Division, ty: Type, a: Operand, b: Operand) -> Step<Operand> {
        beneath(self).division(op, ty, a, b)
    }

    /// `a` if the condition holds, else `b`, without a branch.
    fn select<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        a: impl IntoReg<T>,
        b: impl IntoReg<T>,
    ) -> Reg<T> {
        let (a, b) = (a.into_reg(self), b.into_reg(self));
        self.choose(condition, a.into(), b.into()).typed()
    }

    /// As [`select`](Self::select), for operands of any one type.
    fn choose(&mut self, condition: Reg<bool>, a: Operand, b: Operand) -> Operand {
        beneath(self).choose(condition, a, b)
    }

    /// Logical negation.
    fn not(&mut self, condition: Reg<bool>) -> Reg<bool> {
        beneath(self).not(condition)
    }

    /// In a case, misses unless the condition holds. In a function, faults with this reason.
    fn guard(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
        beneath(self).guard(condition, reason)
    }

    /// Guards that the condition does not hold.
    fn guard_not(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
        beneath(self).guard_not(condition, reason)
    }

    /// Guards that `a == b`. After a guard against a constant, the compiler uses the constant.
    fn guard_eq<T: Scalar>(
        &mut self,
        a: Reg<T>,
        b: impl IntoReg<T>,
        reason: &'static str,
    ) -> Step<()> {
        let equal = self.eq(a, b);
        self.guard(equal, reason)
    }

    /// Whether the assumption holds. To the compiler this is a constant.
    fn holds(&mut self, assumption: &Assumption) -> Reg<bool> {
        beneath(self).holds(&assumption.0)
    }

    /// Guards that the assumption holds. This costs nothing in compiled code.
    fn assume(&mut self, assumption: &Assumption) -> Step<()> {
        beneath(self).assume(&assumption.0)
    }

    /// Takes one of two ways, by a guest's condition.
    fn if_else<T: Scalar>(
        &mut self,
        condition: Reg<bool>,
        then: impl FnOnce(&mut Self) -> Step<Reg<T>>,
        otherwise: impl FnOnce(&mut Self) -> Step<Reg<T>>,
    ) -> Step<Reg<T>> {
        let result = beneath(self).if_else::<T::Raw>(
            condition,
            |b| then(Self::over(b, Inside)).map(retype),
            |b| otherwise(Self::over(b, Inside)).map(retype),
        );
        result.map(retype)
    }

    /// Runs Rust code on a tuple of registers, as in
    /// `m.builtin("hypot", Effects::PURE, (x, y), |_, (x, y)| Ok(x.hypot(y)))`.
    ///
    /// The compiler merges, moves and drops calls as the effects allow. If the code does something
    /// through this crate that they leave out, it panics, in either tier.
    fn builtin<A: Arguments, R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: A,
        body: impl Fn(&Thread, A::Values) -> Result<R, Unwind> + 'static,
    ) -> Step<R::Regs> {
        let (code, claim) = (self.builder(Inside).keep_code(body), Claim { name, effects });
        let step =
            beneath(self).builtin(name, effects, arguments.to_raw(), move |thread, values| {
                // SAFETY: the tree that is running keeps the code.
                let body = unsafe { code.get() };
                builtin::run(thread, claim, |thread| {
                    body(thread, A::hold(values, thread.handles()))
                })
            });
        step.map(R::regs)
    }

    /// As [`builtin`](Self::builtin), on any number of values.
    fn builtin_variadic<R: Outcome>(
        &mut self,
        name: &'static str,
        effects: Effects,
        arguments: &[Reg<Value>],
        body: impl Fn(&Thread, &[Value]) -> Result<R, Unwind> + 'static,
    ) -> Step<R::Regs> {
        let (code, claim) = (self.builder(Inside).keep_code(body), Claim { name, effects });
        let step = beneath(self).builtin_variadic(
            name,
            effects,
            &raw_values(arguments),
            move |thread, values| {
                // SAFETY: the tree that is running keeps the code.
                let body = unsafe { code.get() };
                builtin::run(thread, claim, |thread| body(thread, &thread.hold_all(values)))
            },
        );
        step.map(R::regs)
    }

    /// Calls a function, which the compiler may inline. Gives its first result, or undefined.
    fn call(&mut self, function: &Function, arguments: &[Operand]) -> Step<Operand> {
        let function = self.builder(Inside).callee(function);
        beneath(self).call(function, arguments)
    }

    /// Calls a function that is known only at run time, as a [value](Function::from_value). It
    /// guards that the function takes this many values and gives one. The call is not inlined.
    fn call_value(&mut self, function: Reg<Value>, arguments: &[Reg<Value>]) -> Step<Reg<Value>> {
        let address = beneath(self).guard_function(retype(function), arguments.len())?;
        // SAFETY: the guard has shown the function's types, and its own frame keeps it alive.
        unsafe { beneath(self).call_indirect(address, &raw_values(arguments)) }.map(retype)
    }

    /// Boxes an integer, as the nearest double if it is beyond 2^53.
    fn box_int53(&mut self, a: Reg<i64>) -> Reg<Value> {
        let double = self.to_f64(a);
        self.box_number(double)
    }

    steps! {
        /// The sum. Integers wrap.
        add<Number>(T, T) -> T;
        /// The difference. Integers wrap.
        sub<Number>(T, T) -> T;
        /// The product. Integers wrap.
        mul<Number>(T, T) -> T;
        /// The quotient of two floats.
        div<Float>(T, T) -> T;
        /// Applies [`Binary::Min`].
        min<Number>(T, T) -> T;
        /// Applies [`Binary::Max`].
        max<Number>(T, T) -> T;
        /// Bitwise and, of integers or truth values.
        and<Scalar>(T, T) -> T;
        /// Bitwise or, of integers or truth values.
        or<Scalar>(T, T) -> T;
        /// Bitwise exclusive or, of integers or truth values.
        xor<Scalar>(T, T) -> T;
        /// Applies [`Binary::ShiftLeft`].
        shl<Integer>(T, T) -> T;
        /// Applies [`Binary::ShiftRight`].
        shr<Integer>(T, T) -> T;
        /// Applies [`Binary::ShiftRightUnsigned`].
        shr_unsigned<Integer>(T, T) -> T;
        /// `a == b`. Values are compared by their bits.
        eq<Scalar>(T, T) -> bool;
        /// `a != b`. Values are compared by their bits.
        ne<Scalar>(T, T) -> bool;
        /// `a < b`.
        lt<Number>(T, T) -> bool;
        /// `a <= b`.
        le<Number>(T, T) -> bool;
        /// `a > b`.
        gt<Number>(T, T) -> bool;
        /// `a >= b`.
        ge<Number>(T, T) -> bool;
        /// `a < b`, unsigned.
        lt_unsigned<Integer>(T, T) -> bool;
        /// `a <= b`, unsigned.
        le_unsigned<Integer>(T, T) -> bool;
    }

    steps! {
        /// The sum, guarded against overflow.
        checked_add<Integer>(T, T)?;
        /// The difference, guarded against overflow.
        checked_sub<Integer>(T, T)?;
        /// The product, guarded against overflow.
        checked_mul<Integer>(T, T)?;
        /// Applies [`Division::Quotient`].
        quotient<Integer>(T, T)?;
        /// Applies [`Division::Remainder`].
        remainder<Integer>(T, T)?;
    }

    steps! {
        /// Guards that the value is in the 32-bit integer form.
        guard_int(Value)? -> i32;
        /// Guards that the value is a number of either form.
        guard_number(Value)? -> f64;
        /// Guards that the value is a whole number of magnitude at most 2^53, other than -0.
        guard_int53(Value)? -> i64;
        /// Guards that the value is true or false.
        guard_bool(Value)? -> bool;
    }

    steps! {
        negate<Float> = Negate(T) -> T;
        abs<Float> = Abs(T) -> T;
        sqrt<Float> = Sqrt(T) -> T;
        floor<Float> = Floor(T) -> T;
        ceil<Float> = Ceil(T) -> T;
        trunc<Float> = Trunc(T) -> T;
        wrap = Wrap(i64) -> i32;
        extend = Extend(i32) -> i64;
        extend_unsigned = ExtendUnsigned(i32) -> i64;
        to_f32<Number> = ToF32(T) -> f32;
        to_f64<Number> = ToF64(T) -> f64;
        to_i32<Float> = ToI32(T) -> i32;
        to_i64<Float> = ToI64(T) -> i64;
        is_int = IsInt(Value) -> bool;
        is_number = IsNumber(Value) -> bool;
        is_bool = IsBool(Value) -> bool;
        is_cell = IsCell(Value) -> bool;
        box_int = BoxInt(i32) -> Value;
        box_double = BoxDouble(f64) -> Value;
        box_number = BoxNumber(f64) -> Value;
        box_bool = BoxBool(bool) -> Value;
    }
}
