//! Carries on the calls of a dynamic language that a pause has taken off the stack.
//!
//! As in [`paused`](crate::paused), the innermost runs first, and those that wait take no machine stack.
#![allow(unsafe_code)]

use std::cell::RefCell;

use perigord_ast::tier::{self, RETURNED, record, shared};
use perigord_ast::{Thread, Unwind, Waiting, WaitingFrame};
use perigord_heap::{Gc, Root, Value, heap_type};
use perigord_native::compiled::Link;

use crate::resume::{Resume, SuspendedFrame, resume};

type Outcome = Result<Value, Unwind>;

struct List(RefCell<Vec<Waiting>>);

heap_type!(List, "waiting calls", [0]);

/// Calls that fit each other, outermost first. It keeps their values alive.
pub struct WaitingCalls(Root<Gc<List>>);

fn frame_of(call: &Waiting) -> Option<&WaitingFrame> {
    if let Waiting::Frame(frame) = call { Some(frame) } else { None }
}

impl WaitingCalls {
    /// `None` if a frame is at a suspension, or one but the innermost is in no call.
    pub fn new(thread: &Thread, calls: Vec<Waiting>) -> Option<WaitingCalls> {
        let fits = |(index, call)| {
            frame_of(call).is_none_or(|frame| {
                frame.place().is_some() && frame.is_in_call() == (index + 1 < calls.len())
            })
        };
        let all_fit = calls.iter().enumerate().all(fits);
        let heap = thread.heap();
        all_fit.then(|| WaitingCalls(Root::new(heap, heap.alloc(List(RefCell::new(calls))))))
    }

    /// Lets `read` look at them.
    pub fn with<R>(&self, read: impl FnOnce(&[Waiting]) -> R) -> R {
        read(&self.0.get().0.borrow())
    }

    /// Runs them to their end. `native` does what Rust code had left, given the outcome of its call.
    pub fn run(
        self,
        thread: &Thread,
        native: impl Fn(&str, &[Value], Outcome) -> Outcome,
    ) -> Outcome {
        let (list, top) = (self.0.get(), &shared(thread).anchor.top);
        let (outside, mut links) = (top.get(), Vec::with_capacity(list.0.borrow().len()));
        for frame in list.0.borrow().iter().filter_map(frame_of) {
            let previous = links.last().map_or(outside, std::ptr::from_ref);
            let position = position_of(frame);
            links.push(Link { previous, function: frame.function().address(), position });
        }
        let mut outcome = Ok(Value::UNDEFINED);
        // A call stays in the list while it runs, so that its values live.
        while let Some(call) = { list.0.borrow().last().cloned() } {
            links.truncate(links.len() - usize::from(frame_of(&call).is_some()));
            top.set(links.last().map_or(outside, std::ptr::from_ref));
            outcome = match call {
                Waiting::Frame(frame) => go_on(thread, &frame, outcome),
                Waiting::Native(name, values) if thread.is_stopping() => {
                    thread.give_up_native(name, &values);
                    outcome
                }
                Waiting::Native(name, values) => {
                    thread.catching_panics(|| native(name, &values, outcome))
                }
            };
            list.0.borrow_mut().pop();
        }
        outcome
    }
}

fn place_of(frame: &WaitingFrame) -> (u32, u32) {
    frame.place().expect("the calls were checked")
}

fn position_of(frame: &WaitingFrame) -> usize {
    let (tree, (block, index)) = (record(frame.function()).tree(), place_of(frame));
    let step =
        tree.as_ref().and_then(|it| it.blocks[block as usize].statements.get(index as usize));
    step.map_or(0, |step| step.position.0 as usize)
}

fn go_on(thread: &Thread, frame: &WaitingFrame, outcome: Outcome) -> Outcome {
    let ((block, mut statement), mut cells) = (place_of(frame), Vec::from_iter(frame.cells()));
    let how = if outcome.is_ok() { Resume::Before } else { Resume::Throwing };
    if let (Ok(result), true) = (outcome, frame.is_in_call()) {
        let tree = record(frame.function()).tree().expect("the frame keeps its function");
        let output = tree.blocks[block as usize].statements[statement as usize].outputs.start;
        cells.retain(|cell| cell.0 != output);
        cells.insert(cells.partition_point(|cell| cell.0 < output), (output, result.to_bits()));
        statement += 1;
    }
    let live = cells.iter().map(|cell| cell.0).collect();
    let suspended = SuspendedFrame {
        function: frame.function().clone(),
        block,
        statement,
        live,
        variant: None,
    };
    // SAFETY: there is a cell for each variable that the frame needs, and they are on the stack. The
    // function gives a value.
    tier::with_cells(cells.len(), |values| unsafe {
        cells.iter().enumerate().for_each(|(index, cell)| *values.add(index) = cell.1);
        let values = std::slice::from_raw_parts(values, cells.len());
        match tier::finish_tail_call(thread, resume(thread, &[&suspended], how, values, false)) {
            done if done.status == RETURNED => Ok(Value::from_bits(done.value)),
            _ => Err(thread.unwinding()),
        }
    })
}
