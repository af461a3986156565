//! What the built-ins that are written in JavaScript can call, and scripts cannot.

use super::array::{self, callbacks, sort};
use super::binary::{Typed, methods};
use super::{collections, disposal, proxy};
use crate::objects::resources;
use crate::prelude::*;

pub(crate) static PRIVATE: &[Member] = &[
    Member::method("$typeError", 1, |cx, args| cx.type_error(args.at(0).to_str(cx)?.to_string())),
    Member::method("$notCallable", 1, |cx, args| args.at(0).require_callable(cx)),
    Member::method("$createLike", 2, |cx, args| {
        Ok(array::create_like(cx, args.at(0).to_object(cx)?, args.at(1).to_length(cx)?)?.into())
    }),
    Member::method("$createBy", 2, callbacks::create_by),
    Member::method("$iteratorMethod", 1, |cx, args| {
        Ok(args.at(0).get_method(cx, &symbols::ITERATOR)?.unwrap_or_default())
    }),
    Member::method("$listBy", 3, callbacks::list_by),
    Member::method("$iterable", 2, callbacks::iterable),
    Member::method("$asyncIterable", 1, callbacks::async_iterable),
    Member::method("$beginDisposal", 1, disposal::begin),
    Member::method("$advanceDisposal", 1, disposal::advance),
    Member::method("$failDisposal", 2, |cx, args| resources::fail(cx, args.values)),
    Member::method("$appendFlat", 3, callbacks::append_flat_once),
    Member::method("$collect", 3, sort::collect),
    Member::method("$undefinedLast", 1, sort::undefined_last),
    Member::method("$sortAsText", 2, sort::sort_as_text),
    Member::method("$storeSorted", 3, sort::store_sorted),
    Member::method("$typedLength", 1, |cx, args| {
        Ok(Typed::attached(cx, args.at(0))?.length.into())
    }),
    Member::method("$copyTyped", 1, |cx, args| {
        Ok(Typed::attached(cx, args.at(0))?.duplicate(cx)?.object.into())
    }),
    Member::method("$createTypedLike", 2, methods::create_typed_like),
    Member::method("$sortNumerically", 1, methods::sort_numerically),
    Member::method("$mapCursor", 1, collections::cursor::<false>),
    Member::method("$setCursor", 1, collections::cursor::<true>),
    Member::method("$advance", 1, collections::advance),
    Member::script(
        "$callGetTrap",
        4,
        r#"function (trap, handler, target, key) {
        return $checkRead(target, key, $call(trap, handler, target, key, this));
    }"#,
    ),
    Member::script(
        "$callSetTrap",
        6,
        r#"function (trap, handler, target, key, value, isStrict) {
        if ($call(trap, handler, target, key, value, this)) $checkWritten(target, key, value);
        else if (isStrict) $refuseAssignment(this, key);
    }"#,
    ),
    Member::method("$checkRead", 3, proxy::check_trap::<false>),
    Member::method("$checkWritten", 3, proxy::check_trap::<true>),
    Member::method("$refuseAssignment", 2, |cx, args| {
        args.at(0).to_object(cx)?.refuse_assignment(cx, Key::from_raw(args.at(1)))?;
        Ok(Value::UNDEFINED)
    }),
];
