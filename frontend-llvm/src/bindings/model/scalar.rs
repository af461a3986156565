//! Booleans and numbers.

use super::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    /// `is_usual` marks the type that the language gives to a whole literal.
    Int {
        bytes: u8,
        signed: bool,
        is_usual: bool,
    },
    Float,
    Double,
}

impl Scalar {
    pub const fn int(bytes: u8, signed: bool) -> Scalar {
        Scalar::Int { bytes, signed, is_usual: false }
    }

    pub fn size(self) -> usize {
        match self {
            Scalar::Bool => 1,
            Scalar::Int { bytes, .. } => bytes.into(),
            Scalar::Float => 4,
            Scalar::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Float | Scalar::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::Int { signed: true, .. })
    }

    pub fn cost(self, value: Value) -> Option<Cost> {
        let is_whole = interop::as_i128(value).is_some();
        match self {
            Scalar::Bool => value.as_bool().map(|_| 0),
            Scalar::Int { bytes, signed, is_usual } => {
                self.bits(value, self.size() * 8)?;
                Some(if is_usual { 0 } else { 1 + Cost::from(bytes < 8) * 2 + Cost::from(!signed) })
            }
            Scalar::Double => floating(value).map(|_| if is_whole { 5 } else { 0 }),
            Scalar::Float => floating(value).map(|_| 6),
        }
    }

    /// The bits of the value in a field `width` bits wide, if it fits there.
    pub fn bits(self, value: Value, width: usize) -> Option<u64> {
        match self {
            Scalar::Bool => value.as_bool().map(u64::from),
            Scalar::Int { signed, .. } => {
                let whole = interop::as_i128(value)?;
                let least = if signed { -(1 << (width - 1)) } else { 0 };
                (least..least + (1 << width)).contains(&whole).then_some(whole as u64)
            }
            Scalar::Float => floating(value).map(|number| (number as f32).to_bits().into()),
            Scalar::Double => floating(value).map(f64::to_bits),
        }
    }

    pub fn checked_bits(
        self,
        thread: &Thread,
        value: Value,
        width: usize,
        ty: &Ty,
    ) -> Outcome<u64> {
        self.bits(value, width).map(Ok).unwrap_or_else(|| {
            if !matches!(self, Scalar::Int { .. }) || !values::is_numeric(value) {
                return mismatch(thread, value, &**ty);
            }
            let number = interop::display(thread, value).unwrap_or_default();
            let part =
                if width < self.size() * 8 { format!("{width} bits of ") } else { "".into() };
            Err(range_error(thread, format!("{number} does not fit in {part}{}", ty.name())))
        })
    }

    /// The value of the low `width` bits.
    pub fn value(self, thread: &Thread, bits: u64, width: usize) -> Value {
        let high = bits << (64 - width);
        match self {
            Scalar::Bool => Value::bool(bits & 1 != 0),
            Scalar::Int { signed: true, .. } => {
                interop::integer(thread, (high as i64 >> (64 - width)).into())
            }
            Scalar::Int { .. } => interop::integer(thread, (high >> (64 - width)).into()),
            Scalar::Float => Value::number(f32::from_bits(bits as u32).into()),
            Scalar::Double => Value::number(f64::from_bits(bits)),
        }
    }

    pub fn load(self, thread: &Thread, at: Address) -> Value {
        self.value(thread, at.read(self.size()), self.size() * 8)
    }
}

fn floating(value: Value) -> Option<f64> {
    value.as_number().or_else(|| Some(value.cast::<interop::Double>()?.0))
}
