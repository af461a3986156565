//! Globals that come from node's library.

use crate::prelude::*;

/// A property of `holder` that is an export of the library. It becomes a data property when it is first used.
macro_rules! scripted {
    ($name:literal of $module:literal in $holder:expr) => {
        Member::accessor(
            $name,
            |cx, _| {
                let value = (cx.host().node_module)(cx, $module)?.get(cx, $name)?;
                $crate::host::globals::scripted::settle(cx, $holder(cx), $name, value)
                    .map(|_| value)
            },
            |cx, args| $crate::host::globals::scripted::settle(cx, $holder(cx), $name, args.at(0)),
        )
    };
}
pub(crate) use scripted;

pub(crate) fn settle(cx: Cx, holder: Obj, name: &str, value: Value) -> Res {
    let descriptor =
        Descriptor { value: Some(value), writable: Some(true), ..Descriptor::default() };
    holder.define(cx, name, descriptor).map(|_| Value::UNDEFINED)
}
