//! `BigInt`.

use super::intl;
use super::number::to_radix;
use super::support::{incompatible, to_index, unwrapped};
use crate::prelude::*;
use num_traits::{FromPrimitive, Signed};

pub(super) static BIGINT: Intrinsic = Intrinsic::class("BigInt", 1, &BIGINT_PROTOTYPE, construct)
    .with(&[
        Member::method("asUintN", 2, |cx, args| truncate(cx, args, false)),
        Member::method("asIntN", 2, |cx, args| truncate(cx, args, true)),
    ]);

pub(crate) static BIGINT_PROTOTYPE: Intrinsic = Intrinsic::prototype_of(&BIGINT).with(&[
    Member::method("toLocaleString", 0, |cx, args| {
        intl::format_number(cx, args, this(cx, args)?.into())
    }),
    Member::method("toString", 0, |cx, args| {
        let (number, radix) = (this(cx, args)?, to_radix(cx, args.at(0))?);
        cx.check_string_length((number.0.bits() / u64::from(radix.ilog2())) as usize)?;
        Ok(cx.string(&bignum::to_text(&number.0, radix)))
    }),
    Member::method("valueOf", 0, |cx, args| Ok(this(cx, args)?.into())),
    Member::tag("BigInt"),
]);

fn construct(cx: Cx, args: &Args) -> Res {
    if !args.new_target.is_undefined() {
        return cx.type_error("BigInt is not a constructor");
    }
    let primitive = args.at(0).to_primitive(cx, Hint::Number)?;
    let Some(x) = primitive.as_number() else { return Ok(primitive.to_bigint(cx)?.into()) };
    match num_bigint::BigInt::from_f64(x).filter(|_| x.fract() == 0.0) {
        Some(number) => Ok(BigInt::value(cx, number)),
        None => cx.range_error(format!(
            "The number {} cannot be converted to a BigInt because it is not an integer",
            primitive.describe(cx)
        )),
    }
}

fn this(cx: Cx, args: &Args) -> Res<Gc<BigInt>> {
    unwrapped(args.this).cast().map_or_else(|| incompatible(cx, args), Ok)
}

fn truncate(cx: Cx, args: &Args, signed: bool) -> Res {
    let (bits, number) = (to_index(cx, args.at(0), "bit count")? as u64, args.at(1).to_bigint(cx)?);
    if bits > number.0.bits() && (signed || !number.0.is_negative()) {
        return Ok(number.into());
    } else if (1..=64).contains(&bits) {
        let low = number.0.iter_u64_digits().next().unwrap_or(0);
        let top = if number.0.is_negative() { low.wrapping_neg() } else { low } << (64 - bits);
        let low: num_bigint::BigInt =
            if signed { (top as i64 >> (64 - bits)).into() } else { (top >> (64 - bits)).into() };
        return Ok(BigInt::value(cx, low));
    } else if bits > BigInt::MAX_BITS {
        return cx.range_error("Maximum BigInt size exceeded");
    }
    checkpoint_for(4 * (bits / 8) as usize);
    let modulus = num_bigint::BigInt::from(1) << bits;
    let low: num_bigint::BigInt = &number.0 & (&modulus - 1);
    Ok(BigInt::value(cx, if signed && bits > 0 && low.bit(bits - 1) { low - modulus } else { low }))
}
