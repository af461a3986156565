//! Pausing: a thread's frames as plain data that outlives the process.
//!
//! A pause is an exception. Each place where a frame can wait has a handler that saves the live
//! variables, so compiled code gives its frames up by an ordinary deoptimisation. They are saved under names
//! that the front end takes from its source, which keeps them good when trees come out differently.

use std::sync::Arc;

use super::{BlockId, Tree, Variable};
use crate::{Exception, Position, Thread, Unwind};

/// Where in a function a frame waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum PausePoint {
    /// Before its first step.
    Entry,
    /// At the head of the loop at this position.
    Loop(Position),
    /// For the results of the call at this position.
    Call(Position),
}

/// A frame that was given up for a pause.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PausedFrame {
    /// The first number given to [`Builder::make_pausable`](crate::Builder::make_pausable).
    pub function: u64,
    /// The second.
    pub layout: u32,
    /// Where it waits.
    pub point: PausePoint,
    /// The name and the cell of each value that it still needs.
    pub values: Vec<(u64, u64)>,
}

impl PausedFrame {
    /// A frame that has been read from a snapshot.
    pub fn new(function: u64, layout: u32, point: PausePoint, values: Vec<(u64, u64)>) -> Self {
        PausedFrame { function, layout, point, values }
    }
}

/// The exception, which gathers frames as it passes them, innermost first.
#[derive(Default)]
struct Pause(Vec<PausedFrame>);

/// Says that `name` stands for a variable plus an offset.
pub(crate) struct Name {
    pub variable: Variable,
    pub name: u64,
    pub offset: u64,
}

/// How one function's frames are written down.
pub(crate) struct Names {
    pub function: u64,
    pub layout: u32,
    /// In order of variable.
    pub all: Vec<Name>,
}

impl Names {
    pub fn of(&self, variable: Variable) -> &[Name] {
        let rest = &self.all[self.all.partition_point(|it| it.variable < variable)..];
        &rest[..rest.partition_point(|it| it.variable == variable)]
    }

    /// Adds a frame to the pending exception, if that is a pause.
    pub fn save(&self, thread: &Thread, point: PausePoint, variables: &[Variable], cells: &[u64]) {
        let mut exception = thread.exception.borrow_mut();
        let Some(Exception::Jump(jump)) = &mut *exception else { return };
        let Some(Pause(frames)) = jump.downcast_mut() else { return };
        let named = |(&variable, &cell): (&Variable, &u64)| {
            self.of(variable).iter().map(move |it| (it.name, cell.wrapping_add(it.offset)))
        };
        let mut values: Vec<_> = variables.iter().zip(cells).flat_map(named).collect();
        values.sort_unstable();
        frames.push(PausedFrame::new(self.function, self.layout, point, values));
    }
}

/// The places at which a tree can be paused.
pub(crate) struct Pauses {
    pub names: Arc<Names>,
    /// In order, each with its block and the variables that are saved there.
    pub points: Vec<(PausePoint, BlockId, Arc<[Variable]>)>,
    /// In order, the positions at which every poll is at a point.
    pub polls: Vec<Position>,
    /// The variables of a tool that watches lines, which start afresh.
    pub forgotten: Vec<Variable>,
}

impl Pauses {
    fn find(&self, point: PausePoint) -> Option<(BlockId, &[Variable])> {
        let index = self.points.binary_search_by_key(&point, |it| it.0).ok()?;
        Some((self.points[index].1, &self.points[index].2))
    }
}

impl Tree {
    /// Whether it can pause at its entry. The poll there then throws to the first block's handler.
    pub fn is_pausable(&self) -> bool {
        self.blocks[0].pause.is_some()
    }

    /// The block at whose start a paused frame waits, and the cell of each variable that it needs.
    /// `None` if the frame does not fit this tree.
    pub fn place_of(&self, frame: &PausedFrame) -> Option<(BlockId, Vec<(Variable, u64)>)> {
        let pauses = self.pauses.as_ref().filter(|it| it.names.layout == frame.layout)?;
        let (block, variables) = pauses.find(frame.point)?;
        let saved = |name: &Name| {
            let index = frame.values.binary_search_by_key(&name.name, |it| it.0).ok()?;
            let mask = self.variables[name.variable as usize].mask();
            Some(frame.values[index].1.wrapping_sub(name.offset) & mask)
        };
        let restore = |&variable: &Variable| {
            let mut cells = pauses.names.of(variable).iter().filter_map(saved);
            let first = cells.next()?;
            cells.all(|other| other == first).then_some((variable, first))
        };
        let forgotten = pauses.forgotten.iter().map(|&variable| Some((variable, 0)));
        Some((block, variables.iter().map(restore).chain(forgotten).collect::<Option<_>>()?))
    }
}

impl Thread {
    /// For a request that a poll is serving: whether every frame is at a pause point.
    #[doc(hidden)]
    pub fn is_at_pause_point(&self) -> bool {
        let mut depth = 0;
        let all_wait = self.all_frames(|_, tree, position| {
            depth += 1;
            tree.pauses.as_ref().is_some_and(|pauses| match depth {
                1 => pauses.polls.binary_search(&position).is_ok(),
                _ => pauses.find(PausePoint::Call(position)).is_some(),
            })
        });
        all_wait && depth > 0
    }

    /// Gives up every frame, each of which is [at a pause point](Self::is_at_pause_point).
    #[doc(hidden)]
    pub fn pause(&self) -> Unwind {
        self.throw(Exception::Jump(Box::<Pause>::default()))
    }

    /// Takes the pending exception if it is a pause, and gives its frames, outermost first.
    #[doc(hidden)]
    pub fn take_paused_frames(&self) -> Option<Vec<PausedFrame>> {
        let is_pause = |it: &mut Exception| matches!(it, Exception::Jump(it) if it.is::<Pause>());
        let Exception::Jump(jump) = self.exception.borrow_mut().take_if(is_pause)? else {
            return None;
        };
        let Pause(mut frames) = *jump.downcast().ok()?;
        frames.reverse();
        Some(frames)
    }
}
