//! Chooses what is in registers where paths meet, and makes each path agree.

use super::{Held, REGISTERS, Registers, Spiller, class, is_remade};
use crate::graph::{BlockId, End, Id, Ids, Op};

/// What a block expects of the jumps to it.
#[derive(Clone)]
pub(super) struct Entrance {
    block: BlockId,
    held: Registers,
    /// For each of its parameters, the value that it carries: one of its own phis, or another.
    carried: Vec<Id>,
    /// Its own phis that start in the frame, each with its index among the jumps' arguments.
    spilled: Vec<(Id, usize)>,
}

/// A value that is live at the start of a block.
struct Candidate {
    value: Id,
    urgency: f32,
    is_phi: bool,
    /// The share of the forward entries in which it is in a register already.
    share: f32,
    is_stored: bool,
    /// Its node, if that is the same in all of them.
    name: Option<Id>,
}

impl Spiller<'_> {
    /// Sets what is held at the start of a block, and finishes the forward jumps to it.
    pub(super) fn enter(&mut self, block: BlockId) {
        let all = &self.dominators.predecessors[block as usize];
        let sources = &all[..all.partition_point(|&source| source < block)];
        let Some(&first) = sources.first() else { return };
        if !matches!(self.graph.block(first).end, End::Jump) {
            let live = &self.liveness.entering[block as usize];
            self.held = self.leaving[first as usize].clone();
            return self.held.retain(|held| live.iter().any(|it| it.0 == held.value));
        }
        let is_header = sources.len() < all.len();
        let (mut held, mut carried) = (Registers::new(), Vec::new());
        let phis = std::mem::take(&mut self.graph.block_mut(block).params);
        let candidates = self.candidates(block, sources, &phis);
        for kind in 0..2 {
            let of_kind = Vec::from_iter(
                candidates.iter().filter(|it| class(self.graph, it.value) == Some(kind)),
            );
            let chosen = match is_header {
                true => self.choose_for_loop(block, sources, kind, of_kind),
                false => choose_for_merge(kind, of_kind),
            };
            for &Candidate { value, is_phi, is_stored, name, .. } in chosen {
                let name = name.filter(|_| !is_header && !is_phi).unwrap_or_else(|| {
                    let phi = if is_phi { value } else { self.graph.new_like(value, Op::Phi, &[]) };
                    self.graph[phi].fact = self.graph[value].fact;
                    self.graph.block_mut(block).params.push(phi);
                    (carried.push(value), phi).1
                });
                held.push(Held { value, name, is_stored: is_stored && !is_phi });
            }
        }
        let spilled = phis.into_iter().zip(0..).filter(|it| !carried.contains(&it.0)).collect();
        let entrance = Entrance { block, held, carried, spilled };
        sources.iter().for_each(|&source| self.connect(source, &entrance));
        self.held = entrance.held.clone();
        self.entering[block as usize] = Some(entrance).filter(|_| is_header);
    }

    fn candidates(&self, block: BlockId, sources: &[BlockId], phis: &[Id]) -> Vec<Candidate> {
        let total: f32 = sources.iter().map(|&it| self.graph.block(it).frequency).sum();
        let candidate = |&(value, urgency): &(Id, f32)| {
            let is_own = self.graph[value].op == Op::Phi && self.homes[value as usize] == block;
            let index = is_own.then(|| phis.iter().position(|&phi| phi == value)).flatten();
            let mut candidate = Candidate {
                value,
                urgency,
                is_phi: is_own,
                share: 0.0,
                is_stored: true,
                name: None,
            };
            for &source in sources {
                let from = self.graph.block(source);
                let brought = index.map_or(value, |index| from.args[index]);
                let held = self.leaving[source as usize].iter().find(|it| it.value == brought);
                if held.is_some() || class(self.graph, brought).is_none() {
                    candidate.share += from.frequency / total;
                }
                candidate.is_stored &= held.is_none_or(|it| it.is_stored);
                candidate.name = held
                    .map(|it| it.name)
                    .filter(|&it| source == sources[0] || candidate.name == Some(it));
            }
            candidate
        };
        self.liveness.entering[block as usize].iter().map(candidate).collect()
    }

    /// What an iteration would only evict is better left in the frame.
    fn choose_for_loop<'c>(
        &self,
        header: BlockId,
        sources: &[BlockId],
        kind: usize,
        mut all: Vec<&'c Candidate>,
    ) -> Vec<&'c Candidate> {
        let frequency = |block: BlockId| self.graph.block(block).frequency;
        let entries = sources.iter().map(|&it| frequency(it)).sum::<f32>() / frequency(header);
        let within = self
            .loops
            .innermost(header)
            .map(|it| &self.loops.all[it])
            .filter(|it| it.header() == header);
        let (calls, own) = within.map_or((0.5, REGISTERS[kind] / 2), |within| {
            let busy = within.members.iter().filter(|&&it| frequency(it) > 0.1 * frequency(header));
            let most =
                busy.map(|&it| self.liveness.pressures[it as usize][kind]).max().unwrap_or(0);
            (within.calls(self.graph), most.saturating_sub(all.len()))
        });
        let worth = |it: &Candidate| it.urgency * if it.is_phi { 2.0 } else { 1.0 };
        all.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        all.retain(|it| it.share > 0.5 || worth(it) > 0.3 * entries);
        let stays = |&(rank, it): &(usize, &Candidate)| {
            (rank + own < REGISTERS[kind] || worth(it) > 0.6)
                && (calls < 0.02 || it.urgency > calls.min(0.7))
        };
        all.into_iter().enumerate().take(REGISTERS[kind] - 1).filter(stays).map(|it| it.1).collect()
    }

    /// Ends a block with the stores and reloads that its jump needs.
    pub(super) fn connect(&mut self, source: BlockId, entrance: &Entrance) {
        (self.block, self.held) = (source, std::mem::take(&mut self.leaving[source as usize]));
        self.body = std::mem::take(&mut self.graph.block_mut(source).body);
        let (args, block) =
            (std::mem::take(&mut self.graph.block_mut(source).args), entrance.block as usize);
        let phis = &self.liveness.phis[block];
        let index = |value: Id| phis.iter().position(|&phi| phi == value);
        let brought: Ids =
            entrance.carried.iter().map(|&it| index(it).map_or(it, |at| args[at])).collect();
        let must_be_stored = |held: &&Held| {
            !held.is_stored
                && self.liveness.entering[block].iter().any(|it| it.0 == held.value)
                && index(held.value).is_none()
                && entrance
                    .held
                    .iter()
                    .find(|it| it.value == held.value)
                    .is_none_or(|it| it.is_stored)
        };
        let evicted: Registers = self.held.iter().filter(must_be_stored).copied().collect();
        evicted.into_iter().for_each(|held| self.store(held));
        self.graph.block_mut(source).args =
            brought.into_iter().map(|it| self.name_of(it)).collect();

        // All are read before any is written, since one phi may feed another.
        let read = |&(phi, at): &(Id, usize)| {
            let has_slot =
                class(self.graph, args[at]).is_some() && !is_remade(self.graph, args[at]);
            let held = self.find(args[at]);
            (phi, Some(args[at]).filter(|_| has_slot), held, self.name_of(args[at]))
        };
        let reads = Vec::from_iter(entrance.spilled.iter().map(read));
        let frequency = self.graph.block(source).frequency;
        for (phi, from, held, name) in reads {
            let spill = self.graph.new_node(Op::Spill(phi), perigord_ast::Type::I32, &[name], 0);
            self.slots.note_phi(phi, spill, from.map(|from| (from, held)), frequency);
            self.body.push(spill);
        }
        self.graph.block_mut(source).body = std::mem::take(&mut self.body);
        self.held.clear();
    }
}

/// A value stays if reloading it on some of the paths costs less than doing so afterwards.
fn choose_for_merge(kind: usize, mut all: Vec<&Candidate>) -> Vec<&Candidate> {
    let gain = |it: &Candidate| {
        let store = if it.is_phi {
            1.0
        } else if it.is_stored {
            0.0
        } else {
            0.3
        };
        it.share * (it.urgency + store + 0.01) - (1.0 - it.share) * (1.0 - it.urgency)
    };
    all.retain(|it| gain(it) > 0.0);
    all.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    all.truncate(REGISTERS[kind]);
    all
}
