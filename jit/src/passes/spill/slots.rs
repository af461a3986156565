//! Gives spilled values their places in the frame, and settles where each is stored.
//!
//! Until then, a node that spills or reloads has its value in the place of an offset.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use perigord_ast::Type;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Held;
use crate::graph::{BlockId, Graph, Id, Op};

type Ranges = SmallVec<[Range<u32>; 1]>;

/// Comparing longer lists than these for each phi would take quadratic time.
const MOST_RANGES: usize = 1000;

#[derive(Default)]
struct Slot {
    /// The nodes that store the value when it is evicted, and how often they run in all.
    spills: Vec<Id>,
    frequency: f32,
    /// Whether it is a phi that the jumps to its block store.
    is_passed: bool,
    stand_in: Option<Id>,
}

/// A jump's store for a phi, of a value that could have a slot too.
struct Move {
    phi: Id,
    spill: Id,
    from: Id,
    held: Option<Held>,
    frequency: f32,
}

#[derive(Default)]
pub(super) struct Slots {
    of_value: BTreeMap<Id, Slot>,
    moves: Vec<Move>,
    /// The arguments of guards that are in registers: the guard, the index and the value.
    states: Vec<(Id, usize, Id)>,
}

impl Slots {
    pub fn reload(&mut self, graph: &mut Graph, value: Id) -> Id {
        let reload = graph.new_like(value, Op::Reload(value), &[]);
        graph[reload].fact = graph[value].fact;
        reload
    }

    pub fn spill(&mut self, graph: &mut Graph, value: Id, name: Id, frequency: f32) -> Id {
        let slot = self.of_value.entry(value).or_default();
        slot.frequency += frequency;
        *slot.spills.push_mut(graph.new_node(Op::Spill(value), Type::I32, &[name], 0))
    }

    pub fn stand_in(&mut self, graph: &mut Graph, value: Id) -> Id {
        let slot = self.of_value.entry(value).or_default();
        *slot.stand_in.get_or_insert_with(|| graph.new_like(value, Op::Spilled(value), &[]))
    }

    pub fn note_state(&mut self, guard: Id, index: usize, value: Id) {
        self.states.push((guard, index, value));
    }

    pub fn note_phi(
        &mut self,
        phi: Id,
        spill: Id,
        from: Option<(Id, Option<Held>)>,
        frequency: f32,
    ) {
        self.of_value.entry(phi).or_default().is_passed = true;
        self.moves.extend(from.map(|(from, held)| Move { phi, spill, from, held, frequency }));
    }

    pub fn assign(mut self, graph: &mut Graph, mut ranges: Vec<Ranges>, homes: &[BlockId]) {
        // One store where a value is made may be cheaper than those where it is evicted.
        let (mut dropped, mut stored_at_once) = (FxHashSet::default(), FxHashSet::default());
        for (&value, slot) in &self.of_value {
            if !slot.is_passed
                && graph.block(homes[value as usize]).frequency <= 1.01 * slot.frequency
            {
                dropped.extend(slot.spills.iter().copied());
                stored_at_once.insert(value);
            }
        }
        for (guard, index, value) in std::mem::take(&mut self.states) {
            if stored_at_once.contains(&value) {
                graph[guard].args[index] = self.stand_in(graph, value);
            }
        }

        // A phi shares its input's slot if the two are never live together.
        let mut owners = FxHashMap::<Id, Id>::default();
        let owner = |owners: &FxHashMap<Id, Id>, value| {
            std::iter::successors(Some(value), |it| owners.get(it).copied()).last().unwrap_or(value)
        };
        self.moves.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        for Move { phi, spill, from, held, .. } in self.moves {
            if held.is_some_and(|it| !it.is_stored) && !stored_at_once.contains(&from) {
                continue;
            }
            let mut pair = [phi, from].map(|it| owner(&owners, it) as usize);
            pair.sort_by_key(|&it| ranges[it].len());
            if let Ok([small, large]) = ranges.get_disjoint_mut(pair) {
                let Some(both) = merged(small, large) else { continue };
                *large = both;
                owners.insert(pair[0] as Id, pair[1] as Id);
            }
            dropped.insert(spill);
            dropped.extend(held.is_none().then(|| graph[spill].args[0]));
        }
        let roots = self.of_value.keys().copied().filter(|it| !owners.contains_key(it));
        let offsets = lay_out(graph, roots, &ranges);
        let offset = |value: Id| offsets[&owner(&owners, value)];

        for (&value, slot) in &self.of_value {
            slot.stand_in.inspect(|&it| graph[it].op = Op::Spilled(offset(value)));
        }
        for block in graph.block_ids() {
            let (phis, old) = (
                graph.block(block).params.clone(),
                std::mem::take(&mut graph.block_mut(block).body),
            );
            let mut body = Vec::with_capacity(old.len());
            for id in phis.into_iter().chain(old).filter(|id| !dropped.contains(id)) {
                match &mut graph[id].op {
                    Op::Phi => {}
                    Op::Spill(place) | Op::Reload(place) => {
                        (*place = offset(*place), body.push(id)).1
                    }
                    _ => body.push(id),
                }
                if stored_at_once.contains(&id) {
                    body.push(graph.new_node(Op::Spill(offset(id)), Type::I32, &[id], 0));
                }
            }
            graph.block_mut(block).body = body;
        }
    }
}

/// Both lists as one, unless they overlap.
fn merged(a: &Ranges, b: &Ranges) -> Option<Ranges> {
    (a.len() + b.len() <= MOST_RANGES).then_some(())?;
    let (mut all, mut merged) = (Vec::from_iter(a.iter().chain(b).cloned()), Ranges::new());
    all.sort_by_key(|range| range.start);
    for range in all {
        match merged.last_mut() {
            Some(last) if last.end > range.start => return None,
            Some(last) if last.end == range.start => last.end = range.end,
            _ => merged.push(range),
        }
    }
    Some(merged)
}

/// Gives each value an offset. One that starts after another has ended may take its place.
fn lay_out(
    graph: &mut Graph,
    values: impl Iterator<Item = Id>,
    ranges: &[Ranges],
) -> FxHashMap<Id, u32> {
    let span = |value: Id| {
        let own = &ranges[value as usize];
        own.first()
            .zip(own.last())
            .map_or((0, u32::MAX, value), |(first, last)| (first.start, last.end, value))
    };
    let mut spans = Vec::from_iter(values.map(span));
    spans.sort_unstable();
    let (mut offsets, mut taken) = (FxHashMap::default(), [BinaryHeap::new(), BinaryHeap::new()]);
    for (start, end, value) in spans {
        let (taken, bytes) =
            if graph[value].is_vector { (&mut taken[1], 16) } else { (&mut taken[0], 8) };
        let offset = match taken.peek() {
            Some(&(std::cmp::Reverse(free), offset)) if free < start => (taken.pop(), offset).1,
            _ => {
                graph.frame_bytes = graph.frame_bytes.next_multiple_of(bytes) + bytes;
                graph.frame_bytes - bytes
            }
        };
        taken.push((std::cmp::Reverse(end), offset));
        offsets.insert(value, offset);
    }
    offsets
}
