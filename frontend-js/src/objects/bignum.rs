//! The operations on big integers that take more than linear time.
//!
//! `num-bigint` does the arithmetic, but it cannot be stopped and it parses in quadratic time. So
//! long work is divided here into pieces of a fraction of a second, with checkpoints between.

use num_bigint::{BigInt, BigUint};
use num_traits::{Pow, Zero};
use perigord_engine::{Scratch, checkpoint};

/// Numbers of up to this many bits make one piece.
const PIECE: u64 = 1 << 21;
/// With an operand this short, a product or a quotient is one pass over the other.
const SHORT: u64 = 1 << 10;
/// Up to this many digits, quadratic parsing is the faster.
const FEW_DIGITS: usize = 2048;

/// Memory for this many numbers of this length.
fn scratch(count: usize, bits: u64) -> Scratch {
    Scratch::of(count * (bits / 8) as usize)
}

/// The part above the lowest `bits` bits, and those.
fn split(number: &BigUint, bits: u64) -> (BigUint, BigUint) {
    let mut low = BigUint::new(number.iter_u32_digits().take(bits.div_ceil(32) as usize).collect());
    (bits..bits.next_multiple_of(32)).for_each(|bit| low.set_bit(bit, false));
    (number >> bits, low)
}

#[inline]
pub(crate) fn multiply(a: &BigInt, b: &BigInt) -> BigInt {
    if a.bits().min(b.bits()) <= SHORT {
        return a * b;
    }
    let _scratch = scratch(6, a.bits() + b.bits());
    BigInt::from_biguint(a.sign() * b.sign(), product(a.magnitude(), b.magnitude()))
}

/// Karatsuba's method.
fn product(a: &BigUint, b: &BigUint) -> BigUint {
    let (long, short) = if a.bits() >= b.bits() { (a, b) } else { (b, a) };
    if short.bits() <= SHORT {
        return long * short;
    }
    checkpoint();
    if long.bits() <= PIECE {
        return long * short;
    }
    let half = long.bits() / 128 * 64;
    let [long_zeros, short_zeros] = [long, short].map(|it| it.trailing_zeros().unwrap_or(0));
    if long_zeros + short_zeros >= half / 2 {
        return product(&(long >> long_zeros), &(short >> short_zeros))
            << (long_zeros + short_zeros);
    }
    let (long_high, long_low) = split(long, half);
    if short.bits() <= half {
        return (product(&long_high, short) << half) + product(&long_low, short);
    }
    let (short_high, short_low) = split(short, half);
    let (high, low) = (product(&long_high, &short_high), product(&long_low, &short_low));
    let middle = product(&(long_high + long_low), &(short_high + short_low)) - &high - &low;
    (((high << half) + middle) << half) + low
}

/// The quotient, rounded towards zero. The divisor is not zero.
#[inline]
pub(crate) fn divide(a: &BigInt, b: &BigInt) -> BigInt {
    if a.bits() <= PIECE { a / b } else { divide_long(a, b).0 }
}

/// What [`divide`] leaves.
#[inline]
pub(crate) fn remainder(a: &BigInt, b: &BigInt) -> BigInt {
    if a.bits() <= PIECE { a % b } else { divide_long(a, b).1 }
}

fn divide_long(a: &BigInt, b: &BigInt) -> (BigInt, BigInt) {
    let _scratch = scratch(if b.bits() <= SHORT { 2 } else { 8 }, a.bits());
    let (quotient, rest) = quotient_and_rest(a.magnitude(), b.magnitude());
    (BigInt::from_biguint(a.sign() * b.sign(), quotient), BigInt::from_biguint(a.sign(), rest))
}

fn quotient_and_rest(a: &BigUint, b: &BigUint) -> (BigUint, BigUint) {
    checkpoint();
    let quotient_bits = a.bits().saturating_sub(b.bits());
    if a.bits() <= PIECE || b.bits() <= SHORT || a < b {
        return num_integer::Integer::div_rem(a, b);
    } else if b.bits() > quotient_bits + 64 {
        // The divisor's leading bits give the quotient, or one more.
        let ignored = b.bits() - quotient_bits - 64;
        let (guess, _) = quotient_and_rest(&(a >> ignored), &(b >> ignored));
        let taken = product(&guess, b);
        return if taken <= *a { (guess, a - taken) } else { (guess - 1u8, a + b - taken) };
    }
    // Long division, with a quotient of two digits.
    let half = quotient_bits / 2;
    let (high, low) = split(a, half);
    let (upper, rest) = quotient_and_rest(&high, b);
    drop(high);
    let (lower, rest) = quotient_and_rest(&((rest << half) | low), b);
    ((upper << half) | lower, rest)
}

pub(crate) fn power(base: &BigInt, exponent: &BigUint) -> BigInt {
    let count = u64::try_from(exponent).unwrap_or(u64::MAX);
    if base.bits() <= 1 {
        // The powers of 0, 1 and -1 repeat.
        return base.pow(if count == 0 { 0 } else { 2 - u32::from(exponent.bit(0)) });
    } else if base.bits().saturating_mul(count) <= PIECE {
        return Pow::pow(base, count);
    }
    let zeros = base.trailing_zeros().unwrap_or(0);
    let odd = base >> zeros;
    let step = |result: BigInt, bit: u64| match multiply(&result, &result) {
        square if exponent.bit(bit) => multiply(&square, &odd),
        square => square,
    };
    (0..exponent.bits()).rev().fold(BigInt::ONE, step) << (zeros * count)
}

/// `radix` to the powers `digits`, twice that, and so on, as long as those are below `length`.
fn powers(radix: u32, digits: usize, length: usize) -> Vec<BigUint> {
    let mut powers = vec![Pow::pow(BigUint::from(radix), digits)];
    while let Some(last) = powers.last().filter(|_| digits << powers.len() < length) {
        powers.push(product(last, last));
    }
    powers
}

/// The number that these digits spell, unless there are none or one is not of the radix.
pub(crate) fn parse(digits: &[u8], radix: u32) -> Option<BigUint> {
    fn halves(digits: &[u8], radix: u32, powers: &[BigUint]) -> Option<BigUint> {
        let [smaller @ .., power] = powers else { return BigUint::parse_bytes(digits, radix) };
        match digits.split_at(digits.len().saturating_sub(FEW_DIGITS << smaller.len())) {
            ([], low) => halves(low, radix, smaller),
            (high, low) => {
                Some(product(&halves(high, radix, smaller)?, power) + halves(low, radix, smaller)?)
            }
        }
    }
    if !digits.iter().all(|&digit| char::from(digit).is_digit(radix)) {
        return None;
    }
    let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
    let digits = &digits[zeros.min(digits.len().checked_sub(1)?)..];
    let _scratch = Scratch::of(if radix.is_power_of_two() { 2 } else { 4 } * digits.len());
    if radix.is_power_of_two() || digits.len() <= FEW_DIGITS {
        return BigUint::parse_bytes(digits, radix);
    }
    halves(digits, radix, &powers(radix, FEW_DIGITS, digits.len()))
}

pub(crate) fn to_text(number: &BigInt, radix: u32) -> String {
    /// A piece has at least this many digits, in any radix.
    const DIGITS: usize = PIECE as usize / 8;

    /// Fills `text`, which is all zeros and has room for the number.
    fn halves(number: BigUint, radix: u32, powers: &[BigUint], text: &mut [u8]) {
        match powers {
            _ if number.is_zero() => {}
            [] => {
                let (digits, end) = (number.to_str_radix(radix), text.len());
                text[end - digits.len()..].copy_from_slice(digits.as_bytes());
            }
            [smaller @ .., power] => {
                let (high, low) = quotient_and_rest(&number, power);
                drop(number);
                let middle = text.len().saturating_sub(DIGITS << smaller.len());
                halves(high, radix, smaller, &mut text[..middle]);
                halves(low, radix, smaller, &mut text[middle..]);
            }
        }
    }
    let length = (number.bits() as f64 / f64::from(radix).log2()) as usize + 2;
    let _text = Scratch::of(length);
    if radix.is_power_of_two() || number.bits() <= PIECE {
        return number.to_str_radix(radix);
    }
    let (_scratch, mut text) = (scratch(8, number.bits()), vec![b'0'; 1 + length]);
    halves(number.magnitude().clone(), radix, &powers(radix, DIGITS, length), &mut text[1..]);
    let mut start = text.iter().take_while(|&&digit| digit == b'0').count();
    if number.sign() == num_bigint::Sign::Minus {
        start -= 1;
        text[start] = b'-';
    }
    text.drain(..start);
    String::from_utf8(text).expect("digits are ASCII")
}
