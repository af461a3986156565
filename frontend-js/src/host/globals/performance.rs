//! `performance`, and the clock that starts with the context's first script.

use crate::builtins::time::calendar::now;
use crate::prelude::*;
use std::time::Duration;

pub(crate) static PERFORMANCE: Intrinsic = Intrinsic::plain(&[
    Member::method("now", 0, |cx, _| Ok(Value::double(elapsed_milliseconds(cx)))),
    Member::value("timeOrigin", |cx| (now() - elapsed_milliseconds(cx)).into()),
    Member::tag("Performance"),
]);

pub(super) fn elapsed(cx: Cx) -> Duration {
    cx.elapsed()
}

pub(super) fn elapsed_milliseconds(cx: Cx) -> f64 {
    elapsed(cx).as_nanos() as f64 / 1e6
}
