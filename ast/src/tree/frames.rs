//! Walks a thread's frames, of both tiers.
//!
//! An interpreted frame is a link in the thread's chain. Compiled frames lie beneath the link of
//! the trampoline that they called, and are known by their return addresses.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::RwLock;
use perigord_heap::{Trace, Tracer};
use perigord_native::compiled::{self, Link};

use super::Tree;
use super::function::{Record, record};
use super::hints::HANDED_OVER;
use crate::source::RawFrame;
use crate::thread::{StackWalker, shared};
use crate::{Function, Position, StackTrace, Thread};

/// One of the guest frames that a place in machine code stands for.
pub struct Inlined {
    /// The function.
    pub function: Function,
    /// Where it is.
    pub position: Position,
    /// The frames into which it was inlined.
    pub caller: FrameList,
}

/// Guest frames, innermost first.
pub type FrameList = Option<Arc<Inlined>>;

/// What each part of a piece of machine code stands for.
pub struct CodeMap {
    addresses: Range<usize>,
    owner: Function,
    places: LazyLock<Places, Box<dyn FnOnce() -> Places + Send>>,
}

/// Ascending offsets into machine code, each with the frames from there on.
pub type Places = Vec<(u32, FrameList)>;

/// Addresses belong to the process, so this does too.
static CODE: RwLock<BTreeMap<usize, Weak<CodeMap>>> = RwLock::new(BTreeMap::new());

impl CodeMap {
    /// Makes code known until the map is dropped, which must be before the code is freed.
    pub fn register(addresses: Range<usize>, owner: Function, places: Places) -> Arc<CodeMap> {
        let map = CodeMap::register_lazily(addresses, owner, || places);
        // A signal handler may be the first to ask.
        LazyLock::force(&map.places);
        map
    }

    /// As [`register`](Self::register), with places that are worked out when they are first wanted.
    pub fn register_lazily(
        addresses: Range<usize>,
        owner: Function,
        places: impl FnOnce() -> Places + Send + 'static,
    ) -> Arc<CodeMap> {
        let map = Arc::new(CodeMap { addresses, owner, places: LazyLock::new(Box::new(places)) });
        CODE.write().insert(map.addresses.start, Arc::downgrade(&map));
        map
    }

    /// The guest frames that an address stands for, innermost first, if it is in compiled code.
    pub fn frames_of(address: usize) -> Option<Vec<(Function, Position)>> {
        let map = CodeMap::containing(address)?;
        let mut frames: Vec<_> =
            map.frames_at(address).map(|it| (it.function.clone(), it.position)).collect();
        if frames.is_empty() {
            let start = record(&map.owner).running_tree().map(|tree| tree.position);
            frames.push((map.owner.clone(), start.unwrap_or_default()));
        }
        Some(frames)
    }

    fn containing(address: usize) -> Option<Arc<CodeMap>> {
        let nearest = CODE.read().range(..=address).next_back()?.1.upgrade();
        nearest.filter(|map| map.addresses.contains(&address))
    }

    fn frames_at(&self, address: usize) -> impl Iterator<Item = &Inlined> {
        let offset = (address - self.addresses.start) as u32;
        let before = &self.places[..self.places.partition_point(|place| place.0 <= offset)];
        std::iter::successors(before.last().and_then(|place| place.1.as_deref()), |it| {
            it.caller.as_deref()
        })
    }
}

impl Drop for CodeMap {
    fn drop(&mut self) {
        let mut code = CODE.write();
        if code.get(&self.addresses.start).is_some_and(|known| known.strong_count() == 0) {
            code.remove(&self.addresses.start);
        }
    }
}

enum Frame<'a> {
    /// No position means that compiled code has taken over the frame.
    Interpreted(&'a Record, Option<Position>),
    Compiled(&'a CodeMap, usize),
}

type Visitor<'a> = dyn FnMut(Frame<'_>) -> ControlFlow<()> + 'a;

/// Visits addresses for as long as they are in compiled code.
fn walk_compiled(
    addresses: impl Iterator<Item = usize>,
    visit: &mut Visitor<'_>,
) -> ControlFlow<()> {
    let mut known: Option<Arc<CodeMap>> = None;
    for address in addresses {
        known = known
            .filter(|map| map.addresses.contains(&address))
            .or_else(|| CodeMap::containing(address));
        let Some(map) = &known else { break };
        visit(Frame::Compiled(map, address))?;
    }
    ControlFlow::Continue(())
}

/// # Safety
/// `next` is null, or the innermost of a chain of live links.
unsafe fn walk_from(mut next: *const Link, visit: &mut Visitor<'_>) -> ControlFlow<()> {
    // SAFETY: a link is in the chain only while its frame lives, and then so does its function.
    unsafe {
        while let Some(link) = next.as_ref() {
            match (link.function as *const Record).as_ref() {
                Some(function) => {
                    visit(Frame::Interpreted(
                        function,
                        link.position.try_into().ok().map(Position),
                    ))?;
                }
                None => walk_compiled(compiled::frames(link).map(|address| address - 1), visit)?,
            }
            next = link.previous;
        }
    }
    ControlFlow::Continue(())
}

pub(super) const WALKER: StackWalker = StackWalker {
    trace: trace_from,
    stack_trace: |thread, depth| {
        let mut trace = StackTrace::default();
        _ = thread.walk(&mut |frame| trace.add(frame, depth));
        trace
    },
};

/// # Safety
/// As for [`walk_from`].
unsafe fn trace_from(innermost: *const Link, tracer: &mut Tracer) {
    let mut visit = |frame: Frame<'_>| {
        match frame {
            Frame::Interpreted(function, _) => function.trace(tracer),
            Frame::Compiled(map, _) => map.owner.trace(tracer),
        }
        ControlFlow::Continue(())
    };
    // SAFETY: the caller's promise.
    _ = unsafe { walk_from(innermost, &mut visit) };
}

impl Thread {
    fn walk(&self, visit: &mut Visitor<'_>) -> ControlFlow<()> {
        // SAFETY: the anchor leads to the running frames.
        unsafe { walk_from(shared(self).anchor.top.get(), visit) }
    }

    /// Whether any frame is running a function, other than inlined.
    #[doc(hidden)]
    pub fn is_running(&self, function: &Function) -> bool {
        let mut visit = |frame: Frame<'_>| {
            let is_found = match frame {
                Frame::Interpreted(own, _) => std::ptr::eq(own, record(function)),
                Frame::Compiled(map, _) => map.owner == *function,
            };
            if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.walk(&mut visit).is_break()
    }

    /// Whether the tree and position of every frame pass a test, from the innermost outwards.
    pub(crate) fn all_frames(
        &self,
        mut test: impl FnMut(&Record, &Arc<Tree>, Position) -> bool,
    ) -> bool {
        let mut passes = |function: &Record, position| {
            function.running_tree().is_some_and(|it| test(function, &it, position))
        };
        let mut visit = |frame: Frame<'_>| {
            let passed = match frame {
                Frame::Interpreted(function, at) => at.is_none_or(|at| passes(function, at)),
                Frame::Compiled(map, address) => {
                    map.frames_at(address).all(|it| passes(record(&it.function), it.position))
                }
            };
            if passed { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        self.walk(&mut visit).is_continue()
    }

    /// As [`stack_trace`](Self::stack_trace), from beneath the innermost frame whose name, source
    /// map and position pass a test, if one does.
    pub fn stack_trace_beneath(
        &self,
        depth: usize,
        test: impl Fn(&str, Option<&dyn crate::SourceMap>, Position) -> bool,
    ) -> Option<StackTrace> {
        let (mut trace, mut is_found) = (StackTrace::default(), false);
        _ = self.walk(&mut |frame| {
            trace.add(frame, if is_found { depth } else { usize::MAX })?;
            if !is_found {
                let passes = |it: &RawFrame| test(&it.name, it.source_map.as_deref(), it.position);
                let found = trace.0.iter().position(passes);
                trace.0.drain(..found.map_or(trace.0.len(), |at| at + 1));
                is_found = found.is_some();
            }
            ControlFlow::Continue(())
        });
        is_found.then(|| trace.innermost(depth))
    }

    /// Whether the source map and position of any guest frame pass a test. It goes from the
    /// innermost frame outwards, as a search for an exception's handler does.
    pub fn any_frame(
        &self,
        mut test: impl FnMut(Option<&dyn crate::SourceMap>, Position) -> bool,
    ) -> bool {
        let mut frames = StackTrace::default();
        let mut visit = |frame: Frame<'_>| {
            frames.add(frame, usize::MAX)?;
            let found = frames.0.drain(..).any(|it| test(it.source_map.as_deref(), it.position));
            if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.walk(&mut visit).is_break()
    }

    /// The stack trace for a signal that stopped this thread with these registers.
    ///
    /// # Safety
    /// The stopped frames are still on the stack.
    pub unsafe fn stack_trace_from(
        &self,
        instruction: usize,
        frame_pointer: usize,
        depth: usize,
    ) -> StackTrace {
        let mut trace = StackTrace::default();
        let stopped = Link { previous: std::ptr::null(), function: 0, position: frame_pointer };
        // SAFETY: the frame pointer is followed only if the instruction is in compiled code.
        let callers = unsafe { compiled::frames(&stopped) }.map(|address| address - 1);
        // Frames beneath a link are found from that link.
        if frame_pointer <= (shared(self).anchor.top.get() as usize).wrapping_sub(1) {
            _ = walk_compiled([instruction].into_iter().chain(callers), &mut |frame| {
                trace.add(frame, depth)
            });
        }
        _ = self.walk(&mut |frame| trace.add(frame, depth));
        trace
    }
}

impl StackTrace {
    fn add(&mut self, frame: Frame<'_>, depth: usize) -> ControlFlow<()> {
        let mut add = |function: &Record, position, compiled| {
            if self.0.len() >= depth {
                return ControlFlow::Break(());
            }
            if position != HANDED_OVER
                && let Some(tree) = function.running_tree().filter(|tree| !tree.hidden)
            {
                let (name, (source_map, position)) = (tree.name.clone(), tree.unmarked(position));
                self.0.push(RawFrame { name, source_map, position, compiled });
            }
            ControlFlow::Continue(())
        };
        match frame {
            Frame::Interpreted(function, Some(position)) => add(function, position, false),
            Frame::Interpreted(_, None) => ControlFlow::Continue(()),
            Frame::Compiled(map, address) => map
                .frames_at(address)
                .try_for_each(|it| add(record(&it.function), it.position, true)),
        }
    }
}
