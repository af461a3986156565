//! The standard library. The rest of the crate needs the items that are named here.

use crate::prelude::*;

pub(crate) static OBJECT_PROTOTYPE: Intrinsic = Intrinsic::object(None, &[]);
pub(crate) static FUNCTION_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);
pub(crate) static ARRAY_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);
pub(crate) static BOOLEAN_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);
pub(crate) static NUMBER_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);
pub(crate) static STRING_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);
pub(crate) static SYMBOL_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);
pub(crate) static BIGINT_PROTOTYPE: Intrinsic = Intrinsic::object(Some(&OBJECT_PROTOTYPE), &[]);

pub(crate) fn error_prototype(_: ErrorKind) -> &'static Intrinsic {
    &OBJECT_PROTOTYPE
}

pub(crate) static GLOBALS: &[Member] = &[];
pub(crate) static PRIVATE: &[Member] = &[];

pub(crate) struct ProxyMethods;
pub(crate) struct TypedArrayMethods;

impl Exotic for ProxyMethods {}
impl Exotic for TypedArrayMethods {}
