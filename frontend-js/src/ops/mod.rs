//! JavaScript's operations. Each has its cases in order and its full meaning last, and the cases
//! serve both tiers.

pub(crate) mod arithmetic;
pub(crate) mod call;
pub(crate) mod compare;
pub(crate) mod construct;
pub(crate) mod element;
pub(crate) mod foreign_cases;
pub(crate) mod global;

pub(crate) mod megamorphic;
#[allow(unsafe_code)]
pub(crate) mod memory;

pub(crate) mod numeric;
pub(crate) mod property;
pub(crate) mod read;
pub(crate) mod rest;
pub(crate) mod spread;
pub(crate) mod step;
pub(crate) mod trap;
pub(crate) mod typed;
pub(crate) mod write;

pub(crate) use memory::Memory;
pub(crate) use perigord_engine::Objects;
pub(crate) use perigord_engine::{Attach, Case, Effects, Machine, Reg, Step};

use crate::prelude::*;

/// A register that holds a dynamic value.
pub(crate) type Val = Reg<Value>;

/// An [`Operation`](perigord_engine::Operation) in this crate's terms.
pub(crate) trait Op: Send + Sync + 'static {
    const NAME: &'static str;
    const LIMIT: usize = 4;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]);

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res;

    /// A value that the operation keeps alive.
    fn held(&self) -> Value {
        Value::UNDEFINED
    }
}

pub(crate) struct Site<T>(pub T);

impl<T: Op> perigord_engine::Operation for Site<T> {
    fn name(&self) -> &str {
        T::NAME
    }

    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]) {
        let cx = Cx::of(thread);
        if cx.realm().is_some() { site.give_up() } else { self.0.specialise(cx, site, operands) }
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Res {
        self.0.fallback(Cx::of(thread), operands)
    }

    fn limit(&self) -> usize {
        T::LIMIT
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.value(self.0.held());
    }
}

/// Declares cases. One with fields names those that it keeps alive after `keeps`.
macro_rules! cases {
    ($(
        $(#[$doc:meta])* $name:ident $(<$parameter:ident: $type:ty>)? $(($($field:ty),*))?
        $(keeps($($kept:tt),*))? |$this:ident, $m:ident| $body:block
    )*) => {$(
        $(#[$doc])*
        pub(crate) struct $name $(<const $parameter: $type>)? $(($(pub(crate) $field),*))?;

        impl $(<const $parameter: $type>)? Case for $name $(<$parameter>)? {
            #[inline(always)]
            fn run<M: Machine>(&$this, $m: &mut M) -> Step<Val> $body

            $($crate::ops::traces!($($kept),*);)?
        }
    )*};
}

pub(crate) use cases;

/// The `trace` of a case that keeps these fields alive.
macro_rules! traces {
    ($($field:tt),*) => {
        fn trace(&self, tracer: &mut Tracer) {
            $(self.$field.trace(tracer);)*
        }
    };
}
pub(crate) use traces;

/// The whole number in a value, if arithmetic on it is exact.
pub(crate) fn as_int53(value: Value) -> Option<i64> {
    let x = value.as_number()?;
    (x.abs() <= MAX_INT53 as f64 && (x as i64 as f64).to_bits() == x.to_bits()).then_some(x as i64)
}

pub(crate) const MAX_INT53: i64 = 1 << 53;
