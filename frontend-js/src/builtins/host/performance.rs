//! `performance`, and the clock that starts when a script first asks for the time.

use crate::builtins::{OBJECT_PROTOTYPE, date};
use crate::prelude::*;
use std::time::{Duration, Instant};

pub(in crate::builtins) static PERFORMANCE: Intrinsic = Intrinsic::object(
    Some(&OBJECT_PROTOTYPE),
    &[
        Member::method("now", 0, |cx, _| Ok(Value::double(elapsed_milliseconds(cx)))),
        Member::value("timeOrigin", |cx| (date::now() - elapsed_milliseconds(cx)).into()),
        Member::tag("Performance"),
    ],
);

struct Origin(Instant);

heap_type!(Origin, "time origin", []);

pub(super) fn elapsed(cx: Cx) -> Duration {
    static ORIGIN: CacheId = CacheId::new();
    cx.cached_cell(&ORIGIN, || cx.alloc(Origin(Instant::now()))).0.elapsed()
}

pub(super) fn elapsed_milliseconds(cx: Cx) -> f64 {
    elapsed(cx).as_nanos() as f64 / 1e6
}
