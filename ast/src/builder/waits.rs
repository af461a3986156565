//! Gives a tree the points at which its frames can [wait](crate::tree::waits).

use std::sync::{Arc, OnceLock};

use perigord_heap::Value;

use super::{Builder, Local};
use crate::tree::waits::{Kind, MARK, MarkedMap, Point, SourceName, Waits};
use crate::tree::{Input, Tree, Variable};
use crate::{Machine, Operand, PausePoint, Position};

impl Builder {
    /// Lets the function's frames be read and made by name, at its suspensions. With a name for its
    /// entry they can also be taken while it runs, and its positions must be below 2^31. `subject`
    /// is for the front end to know it by. Call this after [`set_source`](Self::set_source).
    pub fn name_frames(&mut self, subject: Value, entry: Option<SourceName>) {
        self.constant(subject);
        let mut waits = Box::<Waits>::default();
        (waits.subject, waits.while_running) = (subject, entry.is_some());
        self.tree.waits = Some(waits);
        entry.and_then(|name| self.add_wait(name, Kind::Entry, self.tree.position));
    }

    /// Whether [`name_frames`](Self::name_frames) has been called.
    #[inline]
    pub fn names_frames(&self) -> bool {
        self.tree.waits.is_some()
    }

    /// Gives an operand one more name. A frame can wait only where all that it still needs has a name,
    /// is a `Value` or an `I32`, and shares no name with another such.
    pub fn name_value(&mut self, operand: impl Into<Operand>, name: SourceName) {
        if let (Input::Variable(variable), Some(waits)) =
            (self.input(operand.into()), &mut self.tree.waits)
        {
            waits.names.push((variable, name));
        }
    }

    /// As [`name_value`](Self::name_value), for a variable.
    pub fn name_variable(&mut self, local: Local, name: SourceName) {
        self.name_value(local.0, name);
    }

    /// Lets a running frame wait at the start of the current block, which is empty and heads a loop.
    pub fn wait_in_loop(&mut self, name: SourceName) {
        let is_empty = !self.has_ended() && self.block().statements.is_empty();
        if !self.tree.can_wait() || !is_empty {
            return;
        }
        let Some(position) = self.add_wait(name, Kind::Loop, self.position) else { return };
        let (watch, own, next) = (self.watch.take(), self.current, self.new_block());
        self.jump(next);
        let block = &mut self.tree.blocks[own as usize];
        (block.position, block.handler) = (position, self.handler);
        block.pause = Some(PausePoint::Loop(position));
        (self.current, self.watch) = (next.0, watch);
    }

    /// Lets a running frame wait in the step that has just been added: a site or a builtin that gives
    /// one value. Its result will be that of the call in it.
    pub fn wait_in_last_step(&mut self, name: SourceName) {
        if self.tree.can_wait()
            && let Some(position) = self.add_wait(name, Kind::Call, self.position)
            && let Some(step) = self.block().statements.last_mut()
        {
            step.position = position;
        }
    }

    /// Gives the position that stands for the point.
    pub(super) fn add_wait(
        &mut self,
        name: SourceName,
        kind: Kind,
        position: Position,
    ) -> Option<Position> {
        let points = &mut self.tree.waits.as_mut()?.points;
        points.push(Point { name, kind, position, place: None, needed: OnceLock::new() });
        Some(Position(MARK + points.len() as u32 - 1))
    }
}

/// Finds the points in a tidy tree.
pub(super) fn finish(tree: &mut Tree, forgotten: &[Variable]) {
    let Some(waits) = &mut tree.waits else { return };
    waits.names.sort_by_key(|it| it.0);
    (waits.forgotten, waits.source_map) = (forgotten.into(), tree.source_map.clone());
    if !waits.while_running {
        return;
    }
    (tree.position, waits.points[0].place) = (Position(MARK), Some((0, 0)));
    for (id, block) in (0..).zip(&tree.blocks) {
        let steps = (0..).zip(&block.statements).map(|(index, it)| (index, it.position));
        for (index, position) in steps.chain(block.pause.map(|_| (0, block.position))) {
            if let Some(point) = position.0.checked_sub(MARK) {
                waits.points[point as usize].place = Some((id, index));
            }
        }
    }
    let positions = waits.points.iter().map(|point| point.position).collect();
    tree.source_map =
        tree.source_map.take().map(|inner| Arc::new(MarkedMap { inner, positions }) as _);
}
