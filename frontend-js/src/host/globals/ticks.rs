//! The callbacks of `process.nextTick`.

use crate::prelude::*;

/// Each is a callback, then its arguments.
#[derive(Default)]
pub(crate) struct Ticks(pub RefCell<VecDeque<RootedVec>>);

heap_type!(Ticks, "ticks", [0]);
agent_state!(pub(crate) fn ticks -> Ticks, "ticks");
saved!(Ticks, "ticks", { 0 });

/// Queues a function, which is followed by its arguments, as `process.nextTick` does.
pub(crate) fn enqueue_tick(cx: Cx, call: &[Value]) {
    let queue = ticks(cx);
    let mut ticks = queue.0.borrow_mut();
    cx.heap().before_push::<RootedVec>(ticks.len(), ticks.capacity());
    ticks.push_back(RootedVec::from_slice(cx.heap(), call));
}
