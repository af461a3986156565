//! Gives a tree the points at which it can be [paused](crate::tree::pause).

use std::sync::Arc;

use super::{Builder, Local, tidy};
use crate::call::Builtin;
use crate::thread::MAX_CELLS;
use crate::tree::pause::{Name, Names, Pauses};
use crate::tree::{Action, BlockId, Input, Liveness, Statement, Tree, Variable};
use crate::{Effects, Operand, PausePoint, Region, Type, keeping_errno};

/// What has been said of a pausable function so far.
pub(super) struct Pausing {
    names: Names,
    points: Vec<BlockId>,
    pub in_next_call: bool,
}

impl Builder {
    /// Lets the function's frames go into snapshots. Call this before the first step.
    ///
    /// A snapshot knows the function by `number`. `layout` sums up whatever else a saved frame
    /// relies on, such as offsets in memory: one that was saved with another layout is refused.
    pub fn make_pausable(&mut self, number: u64, layout: u32) {
        let names = Names { function: number, layout, all: Vec::new() };
        self.pausing = Some(Box::new(Pausing { names, points: Vec::new(), in_next_call: false }));
        self.add_poll_point(PausePoint::Entry);
    }

    /// Has snapshots keep `operand + offset` under a name, which should come from the source.
    /// A frame can wait only where every operand and variable that it still needs has a name,
    /// and none is a `Value`. One can have several names.
    pub fn name_operand(&mut self, operand: impl Into<Operand>, offset: u64, name: u64) {
        if let (Input::Variable(variable), Some(pausing)) =
            (self.input(operand.into()), &mut self.pausing)
            && self.tree.variables[variable as usize] != Type::Value
        {
            pausing.names.all.push(Name { variable, name, offset });
        }
    }

    /// As [`name_operand`](Self::name_operand), for a variable.
    pub fn name_local(&mut self, local: Local, name: u64) {
        self.name_operand(local.0, 0, name);
    }

    /// Lets a pausable function wait at the start of the current block, if that turns out to head
    /// a loop. The present position must be no other loop's.
    pub fn allow_pause_in_loop(&mut self) {
        if self.pausing.is_some() {
            self.add_poll_point(PausePoint::Loop(self.position));
        }
    }

    /// Lets a pausable function wait in its next call, whose position must be no other's.
    pub fn allow_pause_in_next_call(&mut self) {
        if let Some(pausing) = &mut self.pausing {
            pausing.in_next_call = true;
        }
    }

    fn add_poll_point(&mut self, point: PausePoint) {
        if self.has_ended() || !self.block().statements.is_empty() {
            self.report("a pause point must start its block");
        }
        self.add_point(point, None);
    }

    pub(super) fn push_pausing_call(&mut self, call: Statement) {
        let own = self.new_block();
        self.jump(own);
        self.current = own.0;
        self.add_point(PausePoint::Call(call.position), Some(call));
    }

    /// A point is a block of its own, whose handler saves the frame and unwinds.
    fn add_point(&mut self, point: PausePoint, call: Option<Statement>) {
        let watch = self.watch.take();
        let (own, [saver, next]) = (self.current, [(); 2].map(|()| self.new_block()));
        self.jump(next);
        let block = &mut self.tree.blocks[own as usize];
        (block.handler, block.pause) = (Some(saver.0), Some(point));
        block.statements.extend(call);
        self.current = saver.0;
        self.unwind();
        (self.current, self.watch) = (next.0, watch);
        self.pausing.iter_mut().for_each(|pausing| pausing.points.push(own));
    }

    /// Fills the handlers. Gives each point's variables, for [`list_points`] once the tree is tidy.
    pub(super) fn finish_pauses(&mut self, forgotten: Vec<Variable>) -> Option<Pauses> {
        let Pausing { mut names, points, .. } = *self.pausing.take()?;
        names.all.sort_by_key(|name| name.variable);
        let (names, liveness) = (Arc::new(names), self.tree.liveness());
        let (headers, mut kept) = (loop_headers(&self.tree), Vec::new());
        for id in points {
            let block = &self.tree.blocks[id as usize];
            // Listing the variables of each such point would take quadratic time.
            let is_crowded =
                id != 0 && block.successors().any(|it| liveness.count(it) > 2 * MAX_CELLS);
            let mut variables = if is_crowded { Vec::new() } else { self.needed_at(id, &liveness) };
            variables.retain(|variable| !forgotten.contains(variable));
            let (Some(point), Some(saver)) = (block.pause, block.handler) else { continue };
            let is_reached = headers[id as usize]
                .is_some_and(|is_header| is_header || !matches!(point, PausePoint::Loop(_)));
            let is_named = variables.iter().all(|&it| !names.of(it).is_empty());
            if cfg!(debug_assertions) && is_reached && !is_named {
                self.report(format!("{point:?} needs a value that has no name"));
            }
            if !is_reached || !is_named || is_crowded || variables.len() > MAX_CELLS {
                let outer = self.tree.blocks[saver as usize].handler;
                let block = &mut self.tree.blocks[id as usize];
                (block.handler, block.pause) =
                    (outer.filter(|_| !block.statements.is_empty()), None);
                continue;
            }
            let variables: Arc<[_]> = variables.into();
            let save = saving(names.clone(), point, variables.clone(), self.position);
            self.tree.blocks[saver as usize].statements.push(save);
            kept.push((point, id, variables));
        }
        kept.sort_by_key(|it| it.0);
        if let Some(pair) = kept.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            self.report(format!("there are two pause points at {:?}", pair[0].0));
        }
        Some(Pauses { names, points: kept, polls: Vec::new(), forgotten })
    }

    /// What is needed to go on from a point, whether with a result or with an exception.
    fn needed_at(&self, id: BlockId, liveness: &Liveness) -> Vec<Variable> {
        let block = &self.tree.blocks[id as usize];
        let results = block.statements.first().map_or(0..0, |call| call.outputs.clone());
        let mut needed = liveness.live_in_any(block.successors());
        needed.retain(|it| !results.contains(it) && (id != 0 || *it < self.tree.parameter_count));
        needed
    }
}

fn saving(
    names: Arc<Names>,
    point: PausePoint,
    variables: Arc<[Variable]>,
    position: crate::Position,
) -> Statement {
    let inputs = variables.iter().copied().map(Input::Variable).collect();
    let effects = Effects::PURE.writing(Region::THREAD);
    let save = Builtin::untyped("save frame", effects, &[], move |thread, cells, _| {
        keeping_errno(|| names.save(thread, point, &variables, cells));
        Ok(())
    });
    Statement { action: Action::Builtin(Arc::new(save)), inputs, outputs: 0..0, position }
}

/// For each block of an untidy tree that can be reached, whether an edge to it closes a loop.
fn loop_headers(tree: &Tree) -> Vec<Option<bool>> {
    let mut headers = vec![None; tree.blocks.len()];
    for id in tidy::reverse_postorder(&tree.blocks) {
        headers[id as usize] = Some(false);
        for successor in tree.blocks[id as usize].successors() {
            headers[successor as usize] = headers[successor as usize].map(|_| true);
        }
    }
    headers
}

/// Finds the points again in a tidy tree, and the polls that can be told from those at no point.
pub(super) fn list_points(tree: &mut Tree, mut pauses: Pauses) {
    let mut others = Vec::new();
    for ((id, block), is_header) in (0..).zip(&tree.blocks).zip(tree.loop_headers()) {
        if let Some(Ok(index)) =
            block.pause.map(|point| pauses.points.binary_search_by_key(&point, |it| it.0))
        {
            pauses.points[index].1 = id;
        }
        match block.pause {
            Some(PausePoint::Entry) => pauses.polls.push(tree.position),
            Some(PausePoint::Loop(position)) => pauses.polls.push(position),
            _ if id == 0 => others.push(tree.position),
            _ if is_header => {
                others.push(block.statements.first().map_or(block.position, |it| it.position))
            }
            _ => {}
        }
    }
    pauses.polls.retain(|position| !others.contains(position));
    pauses.polls.sort_unstable();
    tree.pauses = Some(pauses);
}
