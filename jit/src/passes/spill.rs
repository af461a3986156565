//! Decides which values wait in the frame, so that the rest always fit the registers.
//!
//! Cranelift's allocator knows no frequencies, and spills in hot loops what rare paths have pushed
//! out. So this walks the blocks with the set of values that are in registers, and evicts those that
//! are needed last, after Braun and Hack. Where paths meet, the rarer one pays for the difference.
//! Cranelift still chooses the registers, and copes if the count here is off.
//!
//! Nothing stays in a register across a call. Cranelift gives a value one register for all its life,
//! and where that fails it soon gives up and keeps the value in memory even in loops that call nothing.

mod edges;
mod liveness;
mod slots;

use smallvec::SmallVec;

use self::liveness::{Liveness, Uses};
use self::slots::Slots;
use super::clean;
use crate::graph::{BlockId, Dominators, End, Graph, Id, Loops, Op};
use crate::processor::REGISTERS;

/// A value that is in a register.
#[derive(Clone, Copy)]
struct Held {
    value: Id,
    /// The node that has put it there: itself, a reload or a phi.
    name: Id,
    /// Whether it is in the frame too. A live value that is in no register always is.
    is_stored: bool,
}

type Registers = SmallVec<[Held; 8]>;

struct Spiller<'a> {
    graph: &'a mut Graph,
    dominators: &'a Dominators,
    loops: &'a Loops,
    liveness: Liveness,
    uses: Uses,
    homes: Vec<BlockId>,
    slots: Slots,
    /// What each block that has been rewritten ends with, and what each loop's header starts with.
    leaving: Vec<Registers>,
    entering: Vec<Option<edges::Entrance>>,
    block: BlockId,
    held: Registers,
    body: Vec<Id>,
}

/// Which kind of register a node's result takes, if it takes one.
fn class(graph: &Graph, id: Id) -> Option<usize> {
    let node = &graph[id];
    let has_none = matches!(
        node.op,
        Op::Constant(_)
            | Op::Thread
            | Op::Symbol(_)
            | Op::Store(_)
            | Op::Fence(_)
            | Op::Guard { .. }
            | Op::Safepoint { .. }
            | Op::Call(_)
    );
    (!has_none && !node.is_fused).then_some(usize::from(node.is_vector || node.ty.is_float()))
}

/// Whether a node is a constant, which is made again instead of being reloaded.
fn is_remade(graph: &Graph, id: Id) -> bool {
    matches!(graph[id].op, Op::Materialise | Op::Vector(_))
        && graph[id].args.iter().all(|&arg| graph.constant_of(arg).is_some())
}

pub(crate) fn spill(graph: &mut Graph, dominators: &Dominators, loops: &Loops) {
    let Some(liveness) = Liveness::new(graph) else { return };
    let (nodes, blocks) = (graph.nodes.len(), graph.blocks.len());
    let mut spiller = Spiller {
        homes: graph.homes(),
        graph,
        dominators,
        loops,
        liveness,
        uses: Uses::new(nodes),
        slots: Slots::default(),
        leaving: vec![Registers::new(); blocks],
        entering: vec![None; blocks],
        block: 0,
        held: Registers::new(),
        body: Vec::new(),
    };
    (0..blocks as BlockId).for_each(|block| spiller.rewrite(block));
    let Spiller { slots, uses, homes, .. } = spiller;
    slots.assign(graph, uses.ranges, &homes);
    clean(graph);
    drop_idle_reloads(graph);
}

/// A value that was fetched for later may have been evicted first, or be read only from its slot.
fn drop_idle_reloads(graph: &mut Graph) {
    let reads = graph.reads();
    for block in graph.block_ids() {
        let mut body = std::mem::take(&mut graph.block_mut(block).body);
        body.retain(|&id| reads[id as usize] > 0 || !matches!(graph[id].op, Op::Reload(_)));
        graph.block_mut(block).body = body;
    }
}

impl Spiller<'_> {
    fn find(&self, value: Id) -> Option<Held> {
        self.held.iter().find(|it| it.value == value).copied()
    }

    fn count(&self, kind: usize) -> usize {
        self.held.iter().filter(|it| class(self.graph, it.value) == Some(kind)).count()
    }

    fn rewrite(&mut self, block: BlockId) {
        self.enter(block);
        self.block = block;
        self.uses.enter(self.graph, &mut self.liveness, block);
        for id in std::mem::take(&mut self.graph.block_mut(block).body) {
            self.node(id);
        }
        if !matches!(self.graph.block(block).end, End::Jump) {
            for at in 0..self.graph.block(block).args.len() {
                self.graph.block_mut(block).args[at] =
                    self.name_of(self.graph.block(block).args[at]);
            }
        }
        self.graph.block_mut(block).body = std::mem::take(&mut self.body);
        self.leaving[block as usize] = std::mem::take(&mut self.held);
        if let (End::Jump, &[target]) =
            (&self.graph.block(block).end, &self.graph.block(block).targets[..])
            && let Some(entrance) = self.entering[target as usize].take()
        {
            self.connect(block, &entrance);
            self.entering[target as usize] = Some(entrance);
        }
    }

    /// A node that gives a value here, which is reloaded if need be.
    fn name_of(&mut self, value: Id) -> Id {
        match self.find(value) {
            Some(held) => held.name,
            None if class(self.graph, value).is_none() => value,
            None if is_remade(self.graph, value) => {
                *self.body.push_mut(self.graph.duplicate(value))
            }
            None => *self.body.push_mut(self.slots.reload(self.graph, value)),
        }
    }

    fn store(&mut self, held: Held) {
        if !held.is_stored {
            let frequency = self.graph.block(self.block).frequency;
            self.body.push(self.slots.spill(self.graph, held.value, held.name, frequency));
        }
    }

    /// Evicts values of one kind, other than those that are spared, until at most `most` are left.
    fn evict(&mut self, kind: usize, most: usize, spared: &[Id]) {
        let here = self.graph.block(self.block).frequency;
        while self.held.len() > most && self.count(kind) > most {
            let cost = |held: &Held| {
                let defined = self.graph.block(self.homes[held.value as usize]).frequency;
                let store = if held.is_stored { 0.0 } else { (defined / here).min(1.0) };
                self.uses.urgency(held.value) * (1.0 + store) + 0.02 * store
            };
            let may_go = |it: &Held| {
                class(self.graph, it.value) == Some(kind) && !spared.contains(&it.value)
            };
            let candidates = self.held.iter().enumerate().filter(|it| may_go(it.1));
            let Some((at, _)) = candidates.min_by(|a, b| cost(a.1).total_cmp(&cost(b.1))) else {
                return;
            };
            let evicted = self.held.swap_remove(at);
            self.store(evicted);
        }
    }

    fn node(&mut self, id: Id) {
        let (args, op) = (self.graph[id].args.clone(), self.graph[id].op);
        let (operands, state) = args.split_at(self.graph.operands_and_state(id).0.len());
        let is_call = matches!(op, Op::Call(_));
        // An argument is best loaded straight into its register.
        self.held.retain(|held| !(is_call && held.is_stored));
        let mut missing = [0; 2];
        for &operand in operands.iter().filter(|&&it| !is_call && self.find(it).is_none()) {
            class(self.graph, operand).inspect(|&kind| missing[kind] += 1);
        }
        (0..2).for_each(|kind| {
            self.evict(kind, (REGISTERS[kind] + 1).saturating_sub(missing[kind]), operands)
        });

        let first_reload = self.body.len();
        for (at, &value) in operands.iter().enumerate() {
            let (kind, is_held) = (class(self.graph, value), self.find(value).is_some());
            // The instruction can read a constant from memory.
            if !is_held
                && self.graph[value].op == Op::Materialise
                && kind.is_some_and(|it| self.count(it) >= REGISTERS[it])
            {
                self.graph[id].args[at] = self.graph[value].args[0];
                continue;
            }
            let name = self.name_of(value);
            self.graph[id].args[at] = name;
            if !is_held && kind.is_some() && !is_call {
                self.held.push(Held { value, name, is_stored: true });
            }
        }
        for (at, &value) in (operands.len()..).zip(state) {
            self.graph[id].args[at] = match self.find(value) {
                _ if class(self.graph, value).is_none() || is_remade(self.graph, value) => {
                    self.name_of(value)
                }
                Some(held) if !held.is_stored => {
                    (self.slots.note_state(id, at, value), held.name).1
                }
                _ => self.slots.stand_in(self.graph, value),
            };
        }
        self.uses.pass(self.graph, id, operands);
        self.held.retain(|held| self.uses.is_live(held.value));

        // Stores go before the reloads, which can then become operands in memory.
        let reloads = self.body.split_off(first_reload);
        let result = class(self.graph, id)
            .filter(|_| !is_remade(self.graph, id) || self.uses.urgency(id) > 0.0);
        for (kind, registers) in REGISTERS.into_iter().enumerate() {
            let takes_pair = matches!(op, Op::Divide(_) | Op::Atomic(..));
            let needed = usize::from(result == Some(kind)) + usize::from(takes_pair && kind == 0);
            self.evict(kind, if is_call { 0 } else { registers - needed }, &[]);
        }
        self.body.extend(reloads);
        self.body.push(id);
        if result.is_some() && self.uses.is_live(id) {
            self.held.push(Held { value: id, name: id, is_stored: is_remade(self.graph, id) });
        }
    }
}
