//! Which values are live where, and how urgently each is needed.
//!
//! Urgency is 1 for a value that is about to be read. It falls with the distance to the next read
//! and with the chance of getting there, and is 0 for a value that only deopts need.

use std::ops::Range;

use smallvec::SmallVec;

use super::class;
use crate::graph::{BlockId, End, Graph, Id, Op};

/// The most work that the analysis may take, in values live at blocks. Past it nothing is spilled.
const MOST_WORK: usize = 20_000_000;
const NOT_LIVE: f32 = -1.0;
const NEVER: u32 = u32::MAX;

/// How many ticks a node takes. What is read only after a call may as well be reloaded then.
fn ticks(graph: &Graph, id: Id) -> u32 {
    if let Op::Call(_) = graph[id].op { 40 } else { 1 }
}

fn decay(ticks: u32) -> f32 {
    1.0 / (1.0 + ticks as f32 / 32.0)
}

/// A set of values with their urgencies.
struct Set {
    urgencies: Vec<f32>,
    members: Vec<Id>,
}

impl Set {
    fn entry(&mut self, value: Id) -> &mut f32 {
        let urgency = &mut self.urgencies[value as usize];
        if *urgency == NOT_LIVE {
            *urgency = 0.0;
            self.members.push(value);
        }
        urgency
    }

    fn drain(&mut self) -> Vec<(Id, f32)> {
        let taken = self
            .members
            .drain(..)
            .map(|it| (it, std::mem::replace(&mut self.urgencies[it as usize], NOT_LIVE)));
        // Denormal numbers are slow.
        taken
            .filter(|it| it.1 != NOT_LIVE)
            .map(|(it, urgency)| (it, if urgency < 1e-12 { 0.0 } else { urgency }))
            .collect()
    }
}

pub(super) struct Liveness {
    /// For each block, the values that are live at its start, with its own phis.
    pub entering: Vec<Vec<(Id, f32)>>,
    /// For each block, the most values of each class that are live at once.
    pub pressures: Vec<[usize; 2]>,
    /// Each block's phis before any are added for reloads.
    pub phis: Vec<Vec<Id>>,
    set: Set,
}

impl Liveness {
    pub fn new(graph: &Graph) -> Option<Liveness> {
        let mut liveness = Liveness {
            entering: vec![Vec::new(); graph.blocks.len()],
            pressures: vec![[0; 2]; graph.blocks.len()],
            phis: graph.blocks.iter().map(|block| block.params.clone()).collect(),
            set: Set { urgencies: vec![NOT_LIVE; graph.nodes.len()], members: Vec::new() },
        };
        let has_loops =
            graph.block_ids().any(|id| graph.block(id).targets.iter().any(|&to| to <= id));
        let (mut grew, mut work) = (true, 0);
        while std::mem::take(&mut grew) {
            for block in graph.block_ids().rev() {
                let entering = liveness.transfer(graph, block);
                grew |= has_loops && entering.len() > liveness.entering[block as usize].len();
                work += 1 + entering.len();
                liveness.entering[block as usize] = entering;
                (work < MOST_WORK).then_some(())?;
            }
        }
        Some(liveness)
    }

    /// Fills the set with what is live after a block.
    fn gather_leaving(&mut self, graph: &Graph, id: BlockId) {
        let block = graph.block(id);
        for target in block.distinct_targets() {
            let is_jump = matches!(block.end, End::Jump);
            let chance = if is_jump {
                1.0
            } else {
                (graph.block(target).frequency / block.frequency).min(1.0)
            };
            self.entering[target as usize]
                .iter()
                .for_each(|&(it, urgency)| *self.set.entry(it) += chance * urgency);
            let phis = self.phis[target as usize].iter();
            let passed: SmallVec<[f32; 8]> = phis
                .map(|&phi| std::mem::replace(&mut self.set.urgencies[phi as usize], NOT_LIVE))
                .collect();
            for (&arg, urgency) in
                block.args.iter().zip(passed).filter(|it| class(graph, *it.0).is_some())
            {
                let own = self.set.entry(arg);
                *own = own.max(urgency);
            }
        }
    }

    fn transfer(&mut self, graph: &Graph, id: BlockId) -> Vec<(Id, f32)> {
        let block = graph.block(id);
        let mut time: u32 = block.body.iter().map(|&node| ticks(graph, node)).sum();
        self.gather_leaving(graph, id);
        let mut counts = [0; 2];
        for (value, urgency) in self.set.drain() {
            *self.set.entry(value) = urgency * decay(time);
            class(graph, value).inspect(|&kind| counts[kind] += 1);
        }
        let (set, mut most) = (&mut self.set, counts);
        let mut read = |set: &mut Set, counts: &mut [usize; 2], value: Id, urgency: f32| {
            let Some(kind) = class(graph, value) else { return };
            counts[kind] += usize::from(set.urgencies[value as usize] == NOT_LIVE);
            most[kind] = most[kind].max(counts[kind]);
            let own = set.entry(value);
            *own = own.max(urgency);
        };
        if !matches!(block.end, End::Jump) {
            block.args.iter().for_each(|&arg| read(set, &mut counts, arg, decay(time)));
        }
        for &node in block.body.iter().rev() {
            time -= ticks(graph, node);
            if std::mem::replace(&mut set.urgencies[node as usize], NOT_LIVE) != NOT_LIVE {
                class(graph, node).inspect(|&kind| counts[kind] -= 1);
            }
            let (operands, state) = graph.operands_and_state(node);
            operands.iter().for_each(|&it| read(set, &mut counts, it, decay(time)));
            state.iter().for_each(|&it| read(set, &mut counts, it, 0.0));
        }
        self.pressures[id as usize] = most;
        set.drain()
    }
}

#[derive(Clone, Copy)]
struct Use {
    /// When an instruction next reads it, and when anything last needs it, in the present block.
    next: u32,
    last: u32,
    /// Its urgency at the block's end.
    after: f32,
}

const UNUSED: Use = Use { next: NEVER, last: 0, after: NOT_LIVE };

/// The uses that are still to come, as blocks are walked in order on one clock.
pub(super) struct Uses {
    of_value: Vec<Use>,
    /// For each read still to come in the block, last first, when its value is read after that.
    later: Vec<u32>,
    now: u32,
    end: u32,
    /// For each value, the times at which it is live.
    pub ranges: Vec<SmallVec<[Range<u32>; 1]>>,
}

impl Uses {
    pub fn new(nodes: usize) -> Uses {
        Uses {
            of_value: vec![UNUSED; nodes],
            later: Vec::new(),
            now: 0,
            end: 0,
            ranges: vec![SmallVec::new(); nodes],
        }
    }

    pub fn enter(&mut self, graph: &Graph, liveness: &mut Liveness, id: BlockId) {
        let (block, start) = (graph.block(id), self.end + 1);
        (self.now, self.end) =
            (start + 1, start + 1 + block.body.iter().map(|&it| ticks(graph, it)).sum::<u32>());
        liveness.gather_leaving(graph, id);
        let leaving = liveness.set.drain();
        let entering = || liveness.entering[id as usize].iter().map(|it| it.0);
        entering()
            .chain(block.body.iter().copied())
            .for_each(|it| self.of_value[it as usize] = UNUSED);
        leaving.into_iter().for_each(|(it, after)| {
            self.of_value[it as usize] = Use { after, last: self.end + 1, ..UNUSED }
        });
        let mut time = self.end;
        for &arg in block.args.iter().filter(|_| !matches!(block.end, End::Jump)) {
            let it = &mut self.of_value[arg as usize];
            (it.next, it.last) = (time, it.last.max(time));
        }
        for &node in block.body.iter().rev() {
            time -= ticks(graph, node);
            self.note_range(node, time);
            let operands = graph.operands_and_state(node).0.len();
            for (at, &arg) in graph[node].args.iter().enumerate().rev() {
                let it = &mut self.of_value[arg as usize];
                it.last = it.last.max(time);
                self.later.extend((at < operands).then(|| std::mem::replace(&mut it.next, time)));
            }
        }
        entering().for_each(|value| self.note_range(value, start));
    }

    fn note_range(&mut self, value: Id, start: u32) {
        let (ranges, end) = (&mut self.ranges[value as usize], self.of_value[value as usize].last);
        match ranges.last_mut() {
            Some(before) if before.end == start => before.end = end,
            _ => ranges.extend((start < end).then_some(start..end)),
        }
    }

    /// Goes past a node that has read these operands.
    pub fn pass(&mut self, graph: &Graph, node: Id, operands: &[Id]) {
        for &operand in operands {
            self.of_value[operand as usize].next =
                self.later.pop().expect("each read has been listed");
        }
        self.now += ticks(graph, node);
    }

    pub fn is_live(&self, value: Id) -> bool {
        self.of_value[value as usize].last >= self.now
    }

    pub fn urgency(&self, value: Id) -> f32 {
        match self.of_value[value as usize] {
            Use { next: NEVER, after, .. } => after.max(0.0) * decay(self.end - self.now),
            Use { next, .. } => decay(next - self.now),
        }
    }
}
