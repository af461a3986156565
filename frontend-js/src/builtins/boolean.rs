//! `Boolean`.

use super::object::OBJECT_PROTOTYPE;
use super::support::{incompatible, unwrapped, wrap_if_new};
use crate::prelude::*;

pub(super) static BOOLEAN: Intrinsic =
    Intrinsic::class("Boolean", 1, &BOOLEAN_PROTOTYPE, |cx, args| {
        wrap_if_new(cx, args, args.at(0).to_boolean().into(), &BOOLEAN_PROTOTYPE)
    });

pub(crate) static BOOLEAN_PROTOTYPE: Intrinsic = Intrinsic::custom(|cx| {
    cx.object_of_kind(Kind::Wrapper, Some(OBJECT_PROTOTYPE.get(cx)), Value::FALSE)
})
.with(&[
    Member::intrinsic("constructor", &BOOLEAN),
    Member::method("toString", 0, |cx, args| Ok(value_of(cx, args)?.to_str(cx)?.into())),
    Member::method("valueOf", 0, value_of),
]);

fn value_of(cx: Cx, args: &Args) -> Res {
    unwrapped(args.this).as_bool().map_or_else(|| incompatible(cx, args), |it| Ok(it.into()))
}
