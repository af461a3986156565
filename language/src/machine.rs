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

    /// As [`select`](Self::select), for operands of any one type.
    fn choose(&mut self, condition: Reg<bool>, a: Operand, b: Operand) -> Operand {
        beneath(self).choose(condition, a, b)
    }

    /// In a case, misses unless the condition holds. In a function, faults with this reason.
    fn guard(&mut self, condition: Reg<bool>, reason: &'static str) -> Step<()> {
        beneath(self).guard(condition, reason)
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

    raw::derived_steps!(unbox);
}

fn unbox(m: &mut impl Machine, op: Unary, ty: Type, value: Operand) -> Operand {
    beneath(m).unary(op, ty, value)
}
