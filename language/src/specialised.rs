//! Derives an operation's cases from typed closures.

use std::cell::Cell;

use perigord_engine::interop as raw;

use crate::operation::Recorder;
use crate::{Attach, Instance, Machine, Operation, Referent, Reg, Step, Thread, Unwind, Value};

/// An [`Operation`] that is a list of cases, each for the operand types that its closure takes.
///
/// The guards, the unboxing and the boxing of the result follow from those types. A site attaches
/// only the cases that it needs, first to last, so cases that overlap must agree.
///
/// ```
/// # use perigord_language::prelude::*;
/// let add = Specialised::new("+")
///     .case(|m, [a, b]: [Reg<i32>; 2]| m.checked_add(a, b))
///     .replacing(|m, [a, b]: [Reg<f64>; 2]| Ok(m.add(a, b)));
/// ```
pub struct Specialised {
    name: String,
    cases: Vec<Specialisation>,
    otherwise: Option<Box<Fallback>>,
}

type Fallback = dyn Fn(&Thread, &[Value]) -> Result<Value, Unwind>;
type Steps = dyn Fn(&mut Recorder) -> Step<Reg<Value>>;

struct Specialisation {
    accepts: fn(&[Value]) -> bool,
    steps: Box<Steps>,
    replaces: bool,
    is_tried: Cell<bool>,
}

impl Specialised {
    /// An operation with no cases yet, for one site. The name appears in traces and errors.
    pub fn new(name: &str) -> Specialised {
        Specialised { name: name.into(), cases: Vec::new(), otherwise: None }
    }

    /// Adds a case. It may have more guards of its own, and then later cases get what those refuse.
    #[must_use]
    pub fn case<A: Operands, R: Boxed>(
        mut self,
        case: impl Fn(&mut Recorder, A) -> Step<R> + 'static,
    ) -> Specialised {
        let steps = Box::new(move |m: &mut Recorder| {
            let operands = A::guard(m)?;
            case(m, operands).map(|result| result.boxed(m))
        });
        let (accepts, is_tried) = (A::accepts, Cell::new(false));
        self.cases.push(Specialisation { accepts, steps, replaces: false, is_tried });
        self
    }

    /// Adds a case that is more general than those before it, which a site drops when it needs this.
    #[must_use]
    pub fn replacing<A: Operands, R: Boxed>(
        self,
        case: impl Fn(&mut Recorder, A) -> Step<R> + 'static,
    ) -> Specialised {
        let mut operation = self.case(case);
        operation.cases.last_mut().into_iter().for_each(|case| case.replaces = true);
        operation
    }

    /// Says what to do with operands that no case takes. By default that is a type error.
    #[must_use]
    pub fn otherwise(
        self,
        fallback: impl Fn(&Thread, &[Value]) -> Result<Value, Unwind> + 'static,
    ) -> Specialised {
        Specialised { otherwise: Some(Box::new(fallback)), ..self }
    }
}

impl Operation for Specialised {
    fn name(&self) -> &str {
        &self.name
    }

    fn limit(&self) -> usize {
        self.cases.len()
    }

    fn specialise(&self, _: &Thread, site: &mut Attach, operands: &[Value]) {
        // A site is given only so many cases in its life, and must get to hold them all.
        const MOST_MISSES: u32 = 8;
        let suits =
            |case: &&Specialisation| (case.accepts)(operands) && !case.is_tried.replace(true);
        if let Some(case) = self.cases.iter().find(suits).filter(|_| site.misses() < MOST_MISSES) {
            if case.replaces {
                site.clear();
            }
            site.record(&self.name, &case.steps);
            site.raw.ask_again();
        } else {
            // The fallback does not repeat the cases, so it may run only behind all of them.
            site.clear();
            self.cases.iter().for_each(|case| site.record(&self.name, &case.steps));
            site.give_up();
        }
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind> {
        if let Some(fallback) = &self.otherwise {
            return fallback(thread, operands);
        }
        let types: Vec<_> =
            operands.iter().map(|it| raw::type_name(&thread.0, thread.admit(it))).collect();
        let message = format!("`{}` cannot take {}", self.name, types.join(" and "));
        Err(raw::fail(&thread.0, raw::FailureKind::Type, message))
    }
}

/// An operand of a [`Specialised`] case: a [`Reg`] of `i32`, `f64` (any number), `bool` or [`Value`]
/// (anything), or an [`Instance`].
pub trait Unboxed: Sized {
    /// Whether a value would pass the guard.
    fn accepts(value: &Value) -> bool;
    /// Guards and unboxes it.
    fn guard(m: &mut Recorder, value: Reg<Value>) -> Step<Self>;
}

/// The result of a [`Specialised`] case: one of the same types.
pub trait Boxed {
    /// It, as a value.
    fn boxed(self, m: &mut Recorder) -> Reg<Value>;
}

macro_rules! conversions {
    ($([$($generics:tt)*] $type:ty: $accepts:expr, $guard:expr, $box:expr;)*) => {$(
        impl<$($generics)*> Unboxed for $type {
            fn accepts(value: &Value) -> bool {
                $accepts(value)
            }

            fn guard(m: &mut Recorder, value: Reg<Value>) -> Step<Self> {
                $guard(m, value)
            }
        }

        impl<$($generics)*> Boxed for $type {
            fn boxed(self, m: &mut Recorder) -> Reg<Value> {
                $box(m, self)
            }
        }
    )*};
}

conversions! {
    [] Reg<i32>: |it: &Value| it.as_int().is_some(), Machine::guard_int, Machine::box_int;
    [] Reg<f64>: Value::is_number, Machine::guard_number, Machine::box_double;
    [] Reg<bool>: |it: &Value| it.as_bool().is_some(), Machine::guard_bool, Machine::box_bool;
    [] Reg<Value>: |_| true, |_, value| Ok(value), |_, value| value;
    [T: Referent] Instance<T>: Value::is::<T>, Instance::guard, |_, object: Self| object.value();
}

/// The operands of a [`Specialised`] case: an array of one [`Unboxed`] type, or a tuple of several.
pub trait Operands: Sized + 'static {
    #[doc(hidden)]
    fn accepts(values: &[Value]) -> bool;
    #[doc(hidden)]
    fn guard(m: &mut Recorder) -> Step<Self>;
}

impl<T: Unboxed + 'static, const N: usize> Operands for [T; N] {
    fn accepts(values: &[Value]) -> bool {
        values.iter().take(N).all(T::accepts)
    }

    fn guard(m: &mut Recorder) -> Step<Self> {
        let all = (0..N).map(|index| T::guard(m, m.operand(index))).collect::<Step<Vec<_>>>()?;
        Ok(all.try_into().ok().expect("there are that many"))
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Unboxed + 'static),*> Operands for ($($name,)*) {
            fn accepts(values: &[Value]) -> bool {
                $(values.get($index).is_some_and($name::accepts))&&*
            }

            fn guard(m: &mut Recorder) -> Step<Self> {
                Ok(($($name::guard(m, m.operand($index))?,)*))
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
