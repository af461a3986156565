//! Carries on the frames of a pause.
//!
//! The innermost runs first, and each one's outcome goes to the next. Those that wait take no
//! machine stack, so a recursion that fitted when it was compiled fits now.
#![allow(unsafe_code)]

use perigord_ast::tier::{self, RETURNED, record, shared};
use perigord_ast::{Function, PausePoint, PausedFrame, Thread, Unwind};
use perigord_native::compiled::Link;

use crate::resume::{Resume, SuspendedFrame, resume};

/// Frames that fit their functions and each other, outermost first.
pub struct Continuation(Vec<Waiting>);

struct Waiting {
    /// Its variables end with the results of the call that it waits in, if any.
    frame: SuspendedFrame,
    values: Vec<u64>,
    position: usize,
}

impl Continuation {
    /// Takes each frame with its function, which has been prepared, or gives one that does not fit.
    pub fn new<'a>(
        frames: impl ExactSizeIterator<Item = (&'a PausedFrame, Function)>,
    ) -> Result<Continuation, Function> {
        let (count, mut all, mut awaited) = (frames.len(), Vec::new(), None::<Vec<_>>);
        for (paused, function) in frames {
            let tree = record(&function).tree().filter(|_| record(&function).program().is_some());
            let place = tree.as_ref().and_then(|tree| tree.place_of(paused));
            let is_call = matches!(paused.point, PausePoint::Call(_));
            let fits = is_call == (all.len() + 1 < count)
                && awaited.is_none_or(|types| types == function.results());
            let (Some(tree), Some((block, cells)), true) = (tree, place, fits) else {
                return Err(function);
            };
            let call = tree.blocks[block as usize].statements.first().filter(|_| is_call);
            let results = call.map_or(0..0, |call| call.outputs.clone());
            awaited = Some(results.clone().map(|it| tree.variables[it as usize]).collect());
            let live = cells.iter().map(|cell| cell.0).chain(results).collect();
            all.push(Waiting {
                frame: SuspendedFrame { function, block, statement: 0, live, variant: None },
                values: cells.into_iter().map(|cell| cell.1).collect(),
                position: call.map_or(0, |call| call.position.0 as usize),
            });
        }
        Ok(Continuation(all))
    }

    /// Calls `first`, runs to the end, and gives the outermost frame's first result.
    pub fn run(self, thread: &Thread, first: impl FnOnce()) -> Result<u64, Unwind> {
        let top = &shared(thread).anchor.top;
        let mut links: Vec<Link> = Vec::with_capacity(self.0.len());
        for Waiting { frame, position, .. } in &self.0 {
            let previous = links.last().map_or(top.get(), std::ptr::from_ref);
            links.push(Link { previous, function: frame.function.address(), position: *position });
        }
        let mut outcome = None::<tier::Pair>;
        first();
        for (link, Waiting { mut frame, mut values, .. }) in links.iter().zip(self.0).rev() {
            top.set(link.previous);
            let has_returned = outcome.is_some_and(|it| it.status == RETURNED);
            let how =
                if has_returned || outcome.is_none() { Resume::Before } else { Resume::Throwing };
            frame.statement = has_returned.into();
            for index in 0..frame.live.len() - values.len() {
                values.push(match outcome.filter(|_| has_returned) {
                    Some(first) if index == 0 => first.value,
                    // SAFETY: the callee has just written its further results there.
                    Some(_) => unsafe { *shared(thread).transfer().add(index) },
                    None => 0,
                });
            }
            // SAFETY: the frame keeps its function, and `new` found all the variables that it
            // needs. No `Value` is saved, and a result is stored before anything can collect.
            outcome = Some(unsafe {
                tier::finish_tail_call(thread, resume(thread, &[&frame], how, &values, false))
            });
        }
        outcome
            .filter(|it| it.status == RETURNED)
            .map(|it| it.value)
            .ok_or_else(|| thread.unwinding())
    }
}
