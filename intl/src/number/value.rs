//! The numbers that can be formatted.

use crate::{Result, not_implemented};
use fixed_decimal::{Decimal, FloatPrecision, Sign};

/// Leaves a [`Decimal`] room to be scaled and rounded.
const MAX_DIGITS: usize = 32_000;

/// A number, a BigInt, or the exact value of a string.
pub struct Number {
    pub(super) is_negative: bool,
    pub(super) magnitude: Magnitude,
}

pub(super) enum Magnitude {
    /// It has the number's sign.
    Finite(Decimal),
    /// The digits of an integer that is too long to round.
    Long(String),
    Infinite,
    NotANumber,
}

impl From<f64> for Number {
    fn from(x: f64) -> Number {
        let magnitude = match Decimal::try_from_f64(x, FloatPrecision::RoundTrip) {
            Ok(decimal) => Magnitude::Finite(decimal),
            Err(_) if x.is_nan() => Magnitude::NotANumber,
            Err(_) => Magnitude::Infinite,
        };
        Number { is_negative: x.is_sign_negative() && !x.is_nan(), magnitude }
    }
}

impl Number {
    /// The integer with this sign and these decimal digits.
    pub fn integer(is_negative: bool, digits: String) -> Number {
        let sign = if is_negative { Sign::Negative } else { Sign::None };
        let magnitude = match Decimal::try_from_str(&digits) {
            Ok(it) if digits.len() <= MAX_DIGITS => Magnitude::Finite(it.with_sign(sign)),
            _ => Magnitude::Long(digits),
        };
        Number { is_negative, magnitude }
    }

    /// The exact value of a decimal literal, which is neither zero nor infinite as a double.
    pub fn decimal(literal: &str) -> Result<Number> {
        let too_long = || not_implemented(format!("a string of over {MAX_DIGITS} digits"));
        let (digits, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
        let digits = digits.trim_start_matches(['+', '-']);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let decimal = Decimal::try_from_str(&format!("0{whole}.{fraction}0"));
        let mut decimal =
            decimal.ok().filter(|_| digits.len() <= MAX_DIGITS).ok_or_else(too_long)?;
        decimal.trim_start();
        decimal.trim_end();
        decimal.multiply_pow10(exponent.parse().map_err(|_| too_long())?);
        let is_negative = literal.starts_with('-');
        decimal.sign = if is_negative { Sign::Negative } else { Sign::None };
        Ok(Number { is_negative, magnitude: Magnitude::Finite(decimal) })
    }

    pub(crate) fn finite(self) -> Option<Decimal> {
        match self.magnitude {
            Magnitude::Finite(decimal) => Some(decimal),
            _ => None,
        }
    }
}

pub(super) fn too_long_to_round() -> crate::Error {
    not_implemented(format!("rounding or scaling a BigInt of over {MAX_DIGITS} digits"))
}
