//! `DOMException`.

use super::arguments;
use crate::builtins::support::require_new;
use crate::prelude::*;

pub(crate) static DOM_EXCEPTION: Intrinsic =
    Intrinsic::class("DOMException", 0, &PROTOTYPE, construct);

static PROTOTYPE: Intrinsic =
    Intrinsic::custom(|cx| cx.object_with(Some(cx.error_prototype(ErrorKind::Error)))).with(&[
        Member::intrinsic("constructor", &DOM_EXCEPTION),
        Member::getter("code", |cx, args| {
            let name = args.this.get(cx, &names::NAME)?.to_str(cx)?.to_string();
            let place = NUMBERED.split(' ').position(|it| Some(it) == name.strip_suffix("Error"));
            Ok(place.map_or(0, |place| place + 1).into())
        }),
        Member::tag("DOMException"),
    ]);

/// The names that have a code in Web IDL, from 1.
const NUMBERED: &str = "IndexSize DOMStringSize HierarchyRequest WrongDocument InvalidCharacter \
    NoDataAllowed NoModificationAllowed NotFound NotSupported InUseAttribute InvalidState Syntax \
    InvalidModification Namespace InvalidAccess Validation TypeMismatch Security Network Abort \
    URLMismatch QuotaExceeded Timeout InvalidNodeType DataClone";

fn construct(cx: Cx, args: &Args) -> Res {
    require_new(cx, args)?;
    let text = |value: Value, default: &str| match value {
        Value::UNDEFINED => Ok(cx.string(default)),
        _ => value.to_str(cx).map(Value::from),
    };
    let error =
        cx.error_object(cx.prototype_for(args.new_target, &PROTOTYPE)?, text(args.at(0), "")?);
    let options = args.at(1).as_object();
    let name =
        if options.is_some() { arguments::option(cx, args.at(1), "name")? } else { args.at(1) };
    error.put(cx, &names::NAME, text(name, "Error")?, Flags::HIDDEN);
    if let Some(options) = options
        && options.has(cx, "cause")?
    {
        error.put(cx, "cause", options.get(cx, "cause")?, Flags::HIDDEN);
    }
    Ok(error.into())
}

pub(super) fn throw<T>(cx: Cx, name: &str, message: &str) -> Res<T> {
    let class = DOM_EXCEPTION.get(cx).value();
    cx.throw(class.construct(cx, &[cx.string(message), cx.string(name)], class)?.into())
}
