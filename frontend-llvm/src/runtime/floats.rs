//! Conversions between numbers of any format. Like the processor's own, they round once, in the
//! thread's rounding mode, and raise its flags.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::basics::shape::Scalar;
use crate::native::floats::{Environment, Exception, Rounding};
use crate::processor;

/// A number that is `significand * 2^exponent`, an infinity or a NaN.
#[derive(Clone, Copy)]
enum Magnitude {
    Finite {
        significand: u128,
        exponent: i32,
    },
    Infinite,
    /// The payload is aligned to the top.
    Nan(u128),
}

/// A binary floating-point format.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    exponent_bits: u32,
    /// Without the leading one, which only the x87 stores.
    fraction_bits: u32,
}

impl Format {
    pub fn of(scalar: Scalar) -> Format {
        let (exponent_bits, fraction_bits) = match scalar {
            Scalar::Half => (5, 10),
            Scalar::BFloat => (8, 7),
            Scalar::Float => (8, 23),
            Scalar::Double => (11, 52),
            Scalar::X87 => (15, 63),
            Scalar::Quad | Scalar::Int(_) => (15, 112),
        };
        Format { exponent_bits, fraction_bits }
    }

    /// Where the exponent starts.
    fn shift(self) -> u32 {
        self.fraction_bits + u32::from(self.fraction_bits == 63)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The bits of positive infinity, and of the smallest normal number.
    pub fn landmarks(self) -> (u128, u128) {
        let smallest = Magnitude::Finite { significand: 1, exponent: 1 - self.bias() };
        (self.encode(false, Magnitude::Infinite), self.encode(false, smallest))
    }

    /// The bits of the least quiet NaN.
    pub fn quiet_nan(self) -> u128 {
        self.encode(false, Magnitude::Nan(0))
    }

    /// The bits of `2^exponent`, which may round to infinity.
    pub fn power_of_two(self, negative: bool, exponent: u32) -> u128 {
        self.encode(negative, Magnitude::Finite { significand: 1, exponent: exponent as i32 })
    }

    fn decode(self, bits: u128) -> (bool, Magnitude) {
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let field = (bits >> self.shift()) as i32 & (2 * self.bias() + 1);
        let magnitude = match (field == 2 * self.bias() + 1, fraction) {
            (true, 0) => Magnitude::Infinite,
            (true, _) => Magnitude::Nan(fraction << (128 - self.fraction_bits)),
            (false, _) => Magnitude::Finite {
                significand: fraction | u128::from(field != 0) << self.fraction_bits,
                exponent: field.max(1) - self.bias() - self.fraction_bits as i32,
            },
        };
        (bits >> (self.shift() + self.exponent_bits) & 1 != 0, magnitude)
    }

    fn encode(self, negative: bool, magnitude: Magnitude) -> u128 {
        let width = self.fraction_bits;
        let infinity = (2 * self.bias() as u128 + 1) << width;
        let packed = match magnitude {
            Magnitude::Infinite => infinity,
            Magnitude::Nan(payload) => infinity | (payload | 1 << 127) >> (128 - width),
            Magnitude::Finite { significand: 0, .. } => 0,
            Magnitude::Finite { significand, exponent } => {
                let field = exponent + significand.ilog2() as i32 + self.bias();
                let rounded_at = |field: i32| {
                    round(negative, significand, field - self.bias() - width as i32 - exponent)
                };
                let (rounded, is_exact) = rounded_at(field.max(1));
                // The leading one, or a carry out of it, counts the exponent up.
                let packed =
                    (((field.clamp(1, 2 * self.bias() + 1) - 1) as u128) << width) + rounded;
                if packed >= infinity {
                    Exception::Overflow.raise();
                    // It lies more than halfway from the greatest number to infinity.
                    infinity - 1 + round(negative, 3, 2).0
                } else if is_exact {
                    packed
                } else {
                    let stays_tiny =
                        || !processor::IS_TINY_AFTER_ROUNDING || rounded_at(0).0 >> width < 2;
                    let is_tiny = field < 0 || (field == 0 && stays_tiny());
                    if is_tiny { Exception::Underflow } else { Exception::Inexact }.raise();
                    packed
                }
            }
        };
        let (field, fraction) = (packed >> width, packed & ((1 << width) - 1));
        let leading = u128::from(self.shift() != width && field != 0) << width;
        (u128::from(negative) << self.exponent_bits | field) << self.shift() | leading | fraction
    }
}

/// A magnitude divided by `2^shift`, and whether that is exact. The magnitude is not zero.
fn round(negative: bool, value: u128, shift: i32) -> (u128, bool) {
    let Ok(shift @ 1..) = u32::try_from(shift) else { return (value << -shift, true) };
    let (kept, half) = (value.unbounded_shr(shift), value.unbounded_shr(shift - 1) & 1);
    if value.trailing_zeros() >= shift {
        return (kept, true);
    }
    let goes_up = match Environment::current().rounding() {
        Rounding::ToNearest => half == 1 && (value.trailing_zeros() < shift - 1 || kept & 1 == 1),
        Rounding::Downward => negative,
        Rounding::Upward => !negative,
        Rounding::TowardZero => false,
    };
    (kept + u128::from(goes_up), false)
}

impl Magnitude {
    fn is_signalling(self) -> bool {
        matches!(self, Magnitude::Nan(payload) if payload >> 127 == 0)
    }
}

pub(crate) fn convert(bits: u128, from: Format, to: Format) -> u128 {
    let (negative, magnitude) = from.decode(bits);
    if magnitude.is_signalling() {
        Exception::Invalid.raise();
    }
    to.encode(negative, magnitude)
}

/// `None` if either is a NaN. One that `signals` finds a quiet NaN invalid too.
pub(crate) fn compare(a: u128, b: u128, format: Format, signals: bool) -> Option<Ordering> {
    let sign = 1 << (format.shift() + format.exponent_bits);
    let rank = |bits: u128| match format.decode(bits) {
        (_, Magnitude::Nan(_)) => None,
        // The x87 takes a number that lacks its leading one for a NaN.
        _ if format.shift() != format.fraction_bits
            && bits >> 64 & 0x7fff != 0
            && bits >> 63 & 1 == 0 =>
        {
            None
        }
        (true, _) => Some(-((bits ^ sign) as i128)),
        (false, _) => Some(bits as i128),
    };
    let order = rank(a).zip(rank(b)).map(|(a, b)| a.cmp(&b));
    if order.is_none() && (signals || [a, b].iter().any(|&it| format.decode(it).1.is_signalling()))
    {
        Exception::Invalid.raise();
    }
    order
}

fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// The float for a signed integer, given lowest word first.
pub(crate) fn from_integer(words: &[u64], to: Format) -> u128 {
    let negative = words.last().is_some_and(|top| top >> 63 == 1);
    let mut words: SmallVec<[u64; 4]> = words.into();
    if negative {
        negate(&mut words);
    }
    let top = words.iter().rposition(|&word| word != 0).unwrap_or(0);
    let below = |count| top.checked_sub(count).map_or(0, |index| u128::from(words[index]));
    let shift = words[top].leading_zeros();
    let rest = below(2) << shift;
    // Of what is cut off, it only matters whether there is any.
    let inexact = rest as u64 != 0 || words[..top.saturating_sub(2)].iter().any(|&word| word != 0);
    let significand = (below(0) << 64 | below(1)) << shift | rest >> 64 | u128::from(inexact);
    let exponent = 64 * (top as i32 - 1) - shift as i32;
    to.encode(negative, Magnitude::Finite { significand, exponent })
}

/// The integers from `-2^below`, or else from zero, up to but not including `2^above`.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub below: Option<u32>,
    pub above: u32,
}

impl Range {
    pub fn signed(bits: u32) -> Range {
        Range { below: Some(bits - 1), above: bits - 1 }
    }

    pub fn unsigned(bits: u32) -> Range {
        Range { below: None, above: bits }
    }

    /// Whether it has `whole * 2^exponent`.
    fn contains(self, negative: bool, whole: u128, exponent: u32) -> bool {
        match (whole.checked_ilog2().map(|top| top + exponent), negative) {
            (None, _) => true,
            (Some(top), false) => top < self.above,
            (Some(top), true) => {
                self.below.is_some_and(|it| top < it || (top == it && whole.is_power_of_two()))
            }
        }
    }
}

/// Cuts a float to an integer. One that is out of range gives the least, or the nearest, as the processor does.
pub(crate) fn to_integer(bits: u128, from: Format, range: Range, words: &mut [u64]) {
    let (mut negative, magnitude) = from.decode(bits);
    let (significand, exponent) = match magnitude {
        Magnitude::Finite { significand, exponent }
            if let (up, down) = (exponent.max(0) as u32, exponent.min(0).unsigned_abs())
                && range.contains(negative, significand.unbounded_shr(down), up) =>
        {
            if significand != 0 && significand.trailing_zeros() < down {
                Exception::Inexact.raise();
            }
            (significand, exponent)
        }
        _ => {
            Exception::Invalid.raise();
            match magnitude {
                _ if !processor::SATURATES_CONVERSIONS => negative = true,
                Magnitude::Nan(_) => return words.fill(0),
                _ if negative => {}
                _ => {
                    let ones = |index: u32| {
                        !u64::MAX.unbounded_shl(range.above.saturating_sub(64 * index))
                    };
                    return (0..).zip(words).for_each(|(index, word)| *word = ones(index));
                }
            }
            range.below.map_or((0, 0), |below| (1, below as i32))
        }
    };
    for (index, word) in (0..).zip(words.iter_mut()) {
        *word = match exponent - 64 * index {
            up @ 0.. => significand.unbounded_shl(up as u32) as u64,
            down => significand.unbounded_shr(down.unsigned_abs()) as u64,
        };
    }
    if negative {
        negate(words);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_agree_with_the_processor() {
        let mut state = 1_u64;
        for _ in 0..200_000 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Exponents around a float's range, and fractions that are often ties.
            let exponent = 1023 - 160 + (state >> 20) % 320;
            let bits = (state >> 12 << (state % 32)) & 0x800f_ffff_ffff_ffff | exponent << 52;
            let narrowed =
                convert(bits.into(), Format::of(Scalar::Double), Format::of(Scalar::Float));
            let expected = f64::from_bits(bits) as f32;
            assert_eq!(narrowed, expected.to_bits().into());
            let widened = convert(narrowed, Format::of(Scalar::Float), Format::of(Scalar::X87));
            let back = convert(widened, Format::of(Scalar::X87), Format::of(Scalar::Double));
            assert_eq!(back, f64::from(expected).to_bits().into());
            let integer = u128::from(state) << (state % 65);
            let rounded = from_integer(
                &[integer as u64, (integer >> 64) as u64, 0],
                Format::of(Scalar::Float),
            );
            assert_eq!(rounded, (integer as f32).to_bits().into());
            if f64::from_bits(bits).abs() < 1e38 {
                let mut word = [0];
                to_integer(bits.into(), Format::of(Scalar::Double), Range::signed(128), &mut word);
                assert_eq!(word[0], f64::from_bits(bits) as i128 as u64);
            }
        }
    }
}
