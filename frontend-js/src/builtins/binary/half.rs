//! IEEE 754's binary16. The crate `half` rounds a double twice on the way, which the language forbids.

const SIGN: u16 = 0x8000;
const INFINITY: u16 = 0x7C00;
const NAN: u16 = 0x7E00;

pub(crate) fn from_f64(x: f64) -> u16 {
    if x.is_nan() {
        return NAN;
    }
    let exponent = ((x.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    // With its leading one, which carries into the exponent.
    let significand = libm::ldexp(x.abs(), 10 - exponent).round_ties_even();
    let magnitude = (f64::from((exponent + 14) << 10) + significand).min(INFINITY.into()) as u16;
    magnitude | if x.is_sign_negative() { SIGN } else { 0 }
}

pub(crate) fn to_f64(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let magnitude = match exponent {
        0 => libm::ldexp(fraction, -24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => return f64::NAN,
        _ => libm::ldexp(1024.0 + fraction, exponent - 25),
    };
    if bits & SIGN == 0 { magnitude } else { -magnitude }
}
