//! The callbacks of `process.nextTick`.

use crate::prelude::*;
use std::cell::RefCell;
use std::collections::VecDeque;

/// Each is a callback, then its arguments.
#[derive(Default)]
pub(crate) struct Ticks(pub RefCell<VecDeque<RootedVec>>);

heap_type!(Ticks, "ticks", [0]);

pub(crate) fn ticks(cx: Cx) -> Gc<Ticks> {
    static TICKS: CacheId = CacheId::new();
    cx.cached_cell(&TICKS, || cx.alloc(Ticks::default()))
}

/// Queues a function, which is followed by its arguments, as `process.nextTick` does.
pub(crate) fn enqueue_tick(cx: Cx, call: &[Value]) {
    let queue = ticks(cx);
    let mut ticks = queue.0.borrow_mut();
    cx.heap().before_push::<RootedVec>(ticks.len(), ticks.capacity());
    ticks.push_back(RootedVec::from_slice(cx.heap(), call));
}
