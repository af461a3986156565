//! The places where a frame of a dynamic language can wait, and the names of its variables there.
//!
//! Unlike [pause points](super::pause), these add no steps, so such a tree runs as fast as any other.
//! Each has a position of its own, by which a walk of the stack knows it. What a frame needs there is
//! worked out only when one is taken.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use perigord_heap::Value;
use rustc_hash::FxHashMap;

use super::{BlockId, Liveness, Tree, Variable};
use crate::{Location, Position, SourceMap};

/// What a front end calls a value or a place, in terms of its source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct SourceName {
    pub role: Cow<'static, str>,
    pub start: u32,
    pub end: u32,
}

/// Set in the position of a point, whose other bits are its index.
pub(crate) const MARK: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Entry,
    Loop,
    Call,
    /// With the key that a [`Suspended`](crate::Suspended) record holds.
    Suspension(i64),
}

pub(crate) struct Point {
    pub name: SourceName,
    pub kind: Kind,
    pub position: Position,
    /// Its block and statement, unless it is a suspension or cannot be reached.
    pub place: Option<(BlockId, u32)>,
    /// For a suspension, in the order of its record's cells.
    pub needed: OnceLock<Box<[Variable]>>,
}

/// A buffer on the heap in which variables live.
pub(crate) struct Spill {
    pub buffer: Variable,
    pub variables: Vec<Variable>,
    pub holds_values: bool,
}

#[derive(Default)]
pub(crate) struct Waits {
    /// What the front end knows the function by.
    pub subject: Value,
    /// Whether there are points other than suspensions.
    pub while_running: bool,
    pub points: Vec<Point>,
    /// In order of variable, once the tree is finished.
    pub names: Vec<(Variable, SourceName)>,
    pub spills: Vec<Spill>,
    /// The variables of a tool that watches lines, which start afresh.
    pub forgotten: Vec<Variable>,
    /// The front end's own, which knows nothing of marks.
    pub source_map: Option<Arc<dyn SourceMap>>,
    liveness: OnceLock<Liveness>,
    namesakes: OnceLock<FxHashMap<SourceName, Vec<u32>>>,
}

impl Waits {
    pub fn names_of(&self, variable: Variable) -> impl Iterator<Item = &SourceName> {
        let rest = &self.names[self.names.partition_point(|it| it.0 < variable)..];
        rest.iter().take_while(move |it| it.0 == variable).map(|it| &it.1)
    }

    /// The points that have this name, in the order in which they were built.
    pub fn points_named(&self, name: &SourceName) -> &[u32] {
        let all = self.namesakes.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for (index, point) in (0..).zip(&self.points) {
                all.entry(point.name.clone()).or_default().push(index);
            }
            all
        });
        all.get(name).map_or(&[], |points| points)
    }

    pub fn spill(&self, buffer: Variable) -> Option<&Spill> {
        self.spills.iter().find(|spill| spill.buffer == buffer)
    }

    /// What is needed to go on from a point, whether with a result or with an exception.
    pub fn needed<'a>(&'a self, tree: &Tree, point: u32) -> &'a [Variable] {
        let point = &self.points[point as usize];
        point.needed.get_or_init(|| {
            let liveness = self.liveness.get_or_init(|| tree.liveness());
            let Some((id, index)) = point.place else { return Box::default() };
            if point.kind != Kind::Call {
                return liveness.live_in(id).collect();
            }
            let block = &tree.blocks[id as usize];
            let mut live: BTreeSet<_> = liveness.live_at_end(block).collect();
            for (at, statement) in block.statements.iter().enumerate().skip(index as usize).rev() {
                statement.outputs.clone().for_each(|output| _ = live.remove(&output));
                let handler = block.handler.filter(|_| statement.action.may_throw());
                live.extend(handler.into_iter().flat_map(|handler| liveness.live_in(handler)));
                if at != index as usize {
                    live.extend(statement.inputs.iter().filter_map(|input| input.variable()));
                }
            }
            live.into_iter().collect()
        })
    }
}

/// Gives meaning to the positions of points too.
pub(crate) struct MarkedMap {
    pub inner: Arc<dyn SourceMap>,
    pub positions: Box<[Position]>,
}

impl SourceMap for MarkedMap {
    fn locate(&self, position: Position) -> Vec<Location> {
        let point = position.0.checked_sub(MARK).and_then(|it| self.positions.get(it as usize));
        self.inner.locate(point.copied().unwrap_or(position))
    }
}

impl Tree {
    /// Whether its running frames may be asked to [give themselves up](crate::Thread::give_up_frame).
    pub fn can_wait(&self) -> bool {
        self.waits.as_ref().is_some_and(|waits| waits.while_running)
    }

    /// Whether a frame can wait in the step, or at the poll, that has this position.
    pub fn waits_at(&self, position: Position) -> bool {
        self.point_at(position).is_some()
    }

    pub(crate) fn point_at(&self, position: Position) -> Option<u32> {
        position.0.checked_sub(MARK).filter(|_| self.can_wait())
    }

    /// A position as the front end gave it, with the front end's map.
    pub(crate) fn unmarked(&self, position: Position) -> (Option<Arc<dyn SourceMap>>, Position) {
        let Some(waits) = self.waits.as_ref().filter(|waits| waits.while_running) else {
            return (self.source_map.clone(), position);
        };
        let point = self.point_at(position).map(|point| waits.points[point as usize].position);
        (waits.source_map.clone(), point.unwrap_or(position))
    }
}
