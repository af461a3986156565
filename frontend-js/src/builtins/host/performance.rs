//! `performance`, and the clock that starts with the context's first script.

use crate::builtins::{OBJECT_PROTOTYPE, date};
use crate::prelude::*;
use std::time::Duration;

pub(in crate::builtins) static PERFORMANCE: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        Member::method("now", 0, |cx, _| Ok(Value::double(elapsed_milliseconds(cx)))),
        Member::value("timeOrigin", |cx| (date::now() - elapsed_milliseconds(cx)).into()),
        Member::tag("Performance"),
    ],
);

pub(super) fn elapsed(cx: Cx) -> Duration {
    cx.realm.started.elapsed()
}

pub(super) fn elapsed_milliseconds(cx: Cx) -> f64 {
    elapsed(cx).as_nanos() as f64 / 1e6
}
