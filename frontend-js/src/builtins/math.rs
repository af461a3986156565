//! `Math`. The transcendental functions are fdlibm's, as in node, so that last digits agree.

use super::binary::half;
use crate::ops::numeric::power;
use crate::prelude::*;
use std::f64::consts;

macro_rules! unary {
    ($name:literal, $function:expr) => {
        Member::method($name, 1, |cx, args| Ok($function(args.at(0).to_number(cx)?).into()))
    };
}

pub(crate) static MATH: Intrinsic = Intrinsic::plain(&[
    unary!("abs", f64::abs),
    unary!("acos", libm::acos),
    unary!("acosh", libm::acosh),
    unary!("asin", libm::asin),
    unary!("asinh", libm::asinh),
    unary!("atan", libm::atan),
    unary!("atanh", libm::atanh),
    Member::method("atan2", 2, |cx, args| binary(cx, args, libm::atan2)),
    unary!("ceil", f64::ceil),
    unary!("cbrt", libm::cbrt),
    unary!("expm1", libm::expm1),
    Member::method("clz32", 1, |cx, args| Ok(args.at(0).to_int32(cx)?.leading_zeros().into())),
    unary!("cos", libm::cos),
    unary!("cosh", libm::cosh),
    unary!("exp", exp),
    unary!("floor", f64::floor),
    unary!("f16round", |x| half::to_f64(half::from_f64(x))),
    unary!("fround", |x: f64| f64::from(x as f32)),
    Member::method("hypot", 2, hypot),
    Member::method("imul", 2, |cx, args| {
        Ok(args.at(0).to_int32(cx)?.wrapping_mul(args.at(1).to_int32(cx)?).into())
    }),
    unary!("log", libm::log),
    unary!("log1p", libm::log1p),
    unary!("log2", libm::log2),
    unary!("log10", libm::log10),
    Member::method("max", 2, |cx, args| fold(cx, args, f64::NEG_INFINITY, maximum)),
    Member::method("min", 2, |cx, args| fold(cx, args, f64::INFINITY, |a, b| -maximum(-a, -b))),
    Member::method("pow", 2, |cx, args| binary(cx, args, power)),
    Member::method("random", 0, |_, _| Ok(Value::double(fastrand::f64()))),
    unary!("round", round),
    unary!("sign", |x: f64| if x == 0.0 { x } else { x.signum() }),
    unary!("sin", libm::sin),
    unary!("sinh", libm::sinh),
    unary!("sqrt", f64::sqrt),
    unary!("tan", libm::tan),
    unary!("tanh", libm::tanh),
    unary!("trunc", f64::trunc),
    Member::constant("E", consts::E),
    Member::constant("LN10", consts::LN_10),
    Member::constant("LN2", consts::LN_2),
    Member::constant("LOG10E", consts::LOG10_E),
    Member::constant("LOG2E", consts::LOG2_E),
    Member::constant("PI", consts::PI),
    Member::constant("SQRT1_2", consts::FRAC_1_SQRT_2),
    Member::constant("SQRT2", consts::SQRT_2),
    Member::tag("Math"),
]);

fn binary(cx: Cx, args: &Args, function: fn(f64, f64) -> f64) -> Res {
    Ok(function(args.at(0).to_number(cx)?, args.at(1).to_number(cx)?).into())
}

fn fold(cx: Cx, args: &Args, start: f64, combine: impl Fn(f64, f64) -> f64) -> Res {
    let mut values = args.values.iter();
    values.try_fold(start, |sum, value| Ok(combine(sum, value.to_number(cx)?))).map(Value::from)
}

fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

/// fdlibm's result for 1 is not `Math.E`.
pub(crate) fn exp(x: f64) -> f64 {
    if x == 1.0 { consts::E } else { libm::exp(x) }
}

/// Halves go towards positive infinity.
pub(super) fn round(x: f64) -> f64 {
    let up = x.ceil();
    if up - 0.5 > x { up - 1.0 } else { up }
}

/// Scales by the largest term against overflow, and sums with Kahan's compensation.
fn hypot(cx: Cx, args: &Args) -> Res {
    let terms = args.values.iter().map(|value| Ok(value.to_number(cx)?.abs()));
    let terms = terms.collect::<Res<smallvec::SmallVec<[f64; 4]>>>()?;
    let largest = terms.iter().fold(0.0, |largest: f64, &term| largest.max(term));
    if largest.is_infinite() || terms.iter().all(|&term| term == 0.0) {
        return Ok(largest.into());
    }
    let (sum, _) = terms.iter().fold((0.0, 0.0), |(sum, error): (f64, f64), term| {
        let square = (term / largest) * (term / largest) - error;
        (sum + square, (sum + square - sum) - square)
    });
    Ok((sum.sqrt() * largest).into())
}
