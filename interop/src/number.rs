//! Numbers, which cross between languages only if they keep their value.

use perigord_ast::Thread;
use perigord_heap::{Gc, Trace, Tracer, Value, heap_type};

use crate::{Receiver, Result};

/// An integer of any size.
#[derive(Debug)]
pub struct BigInt(pub num_bigint::BigInt);

heap_type!(
    #[write_barriers]
    BigInt,
    "bigint"
);

impl Trace for BigInt {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.external(self.0.bits() as usize / 8 + 16);
    }
}

/// A number that is to be taken as floating point even if it is whole, where a callee's own types
/// leave that open.
#[derive(Debug)]
pub struct Double(pub f64);

heap_type!(Double, "double", []);

impl Receiver for Double {
    fn display(this: Gc<Self>, _: &Thread) -> Result<String> {
        Ok(format!("{:?}", this.0))
    }
}

/// A number if the magnitude is at most 2^53, and otherwise a [`BigInt`].
#[inline]
pub fn integer(thread: &Thread, integer: i128) -> Value {
    if let Ok(small) = i32::try_from(integer) {
        Value::int(small)
    } else if integer.unsigned_abs() <= 1 << 53 {
        Value::number(integer as i64 as f64)
    } else {
        thread.heap().alloc(BigInt(integer.into())).into()
    }
}

/// The value of a whole number or a [`BigInt`], if it fits.
#[inline]
pub fn as_i128(value: Value) -> Option<i128> {
    if let Some(int) = value.as_int() {
        return Some(int.into());
    }
    match value.as_number() {
        Some(number) => {
            let range = i128::MIN as f64..-(i128::MIN as f64);
            (number.fract() == 0.0 && range.contains(&number)).then_some(number as i128)
        }
        None => (&value.cast::<BigInt>()?.0).try_into().ok(),
    }
}

/// The value of a whole number or a [`BigInt`], if it fits.
#[inline]
pub fn as_i64(value: Value) -> Option<i64> {
    as_i128(value)?.try_into().ok()
}

/// The value of a whole number or a [`BigInt`], if it fits.
#[inline]
pub fn as_u64(value: Value) -> Option<u64> {
    as_i128(value)?.try_into().ok()
}

/// The value of a number or a [`Double`], or of a [`BigInt`] below 2^127 that a double holds exactly.
#[inline]
pub fn as_f64(value: Value) -> Option<f64> {
    value.as_number().or_else(|| Some(value.cast::<Double>()?.0)).or_else(|| {
        let integer = as_i128(value)?;
        Some(integer as f64).filter(|&near| as_i128(Value::double(near)) == Some(integer))
    })
}
