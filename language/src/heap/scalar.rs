//! The Rust types that a register can hold.

use std::rc::Rc;

use perigord_engine as raw;

use super::{Handles, Value};
use crate::{Reg, Type};

/// `bool`, `i32`, `i64`, `f32`, `f64` or [`Value`].
pub trait Scalar: Sized + 'static {
    /// The type of its register.
    const TYPE: Type = <Self::Raw as raw::Scalar>::TYPE;

    #[doc(hidden)]
    type Raw: raw::Scalar;
    /// The result is good for as long as this value is.
    #[doc(hidden)]
    fn to_raw(&self, context: &Handles) -> Self::Raw;
    #[doc(hidden)]
    fn from_raw(raw: Self::Raw, context: &Rc<Handles>) -> Self;
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            type Raw = $type;

            #[inline]
            fn to_raw(&self, _: &Handles) -> $type {
                *self
            }

            #[inline]
            fn from_raw(raw: $type, _: &Rc<Handles>) -> $type {
                raw
            }
        }
    )*};
}

plain!(bool, i32, i64, f32, f64);

impl Scalar for Value {
    type Raw = raw::Value;

    #[inline]
    fn to_raw(&self, context: &Handles) -> raw::Value {
        context.admit(self)
    }

    #[inline]
    fn from_raw(raw: raw::Value, context: &Rc<Handles>) -> Value {
        context.hold(raw)
    }
}

/// `i32`, `i64`, `f32` or `f64`.
pub trait Number: Scalar<Raw: raw::Number> + Copy {}
/// `i32` or `i64`.
pub trait Integer: Number<Raw: raw::Integer> {}
/// `f32` or `f64`.
pub trait Float: Number<Raw: raw::Float> {}

impl Number for i32 {}
impl Number for i64 {}
impl Number for f32 {}
impl Number for f64 {}
impl Integer for i32 {}
impl Integer for i64 {}
impl Float for f32 {}
impl Float for f64 {}

/// The same register, as the layer beneath or above names its type.
pub(crate) fn retype<A, B>(reg: Reg<A>) -> Reg<B> {
    reg.untyped().typed()
}
