//! Puts off stores that will be overwritten, or whose frames will be popped, unless a guard fails. A deopt makes them instead.
//!
//! A store is made after all before anything that may read it: a load that is not known to miss it, a call,
//! a loop, or the end of the function. It never passes another store that may overlap it.

use perigord_ast::{Access, Region, Type};

use crate::graph::{BlockId, End, Graph, Id, Op};

/// A guard has to keep the operands of each.
const MOST_PENDING: usize = 24;
/// How many nodes on an overwriting store is looked for.
const FURTHEST: usize = 150;

#[derive(Clone, Copy, PartialEq)]
struct Store {
    access: Access,
    base: Id,
    value: Id,
    place: u32,
}

#[derive(Clone, Default)]
struct State {
    pending: Vec<Store>,
    /// What the thread's words are known to hold, whatever is pending.
    held: Vec<(Access, Id)>,
}

/// A node's access and its base, if it has no index.
fn plain(graph: &Graph, id: Id) -> Option<(Access, Id)> {
    let node = &graph[id];
    match (node.op, node.args.len()) {
        (Op::Load(access), 1) | (Op::Store(access), 2) if !node.is_vector => {
            Some((access, node.args[0]))
        }
        _ => None,
    }
}

impl Store {
    fn of(graph: &Graph, id: Id) -> Option<Store> {
        let (access, base) = plain(graph, id).filter(|_| matches!(graph[id].op, Op::Store(_)))?;
        let is_raw = [Region::NATIVE, Region::THREAD, Region::PRIVATE].contains(&access.region)
            && graph[base].ty == Type::I64;
        (is_raw && !access.volatile).then(|| Store {
            access,
            base,
            value: graph[id].args[1],
            place: graph[id].place,
        })
    }

    fn is_overwritten_by(self, other: Store) -> bool {
        let (own, new) = (self.access, other.access);
        self.base == other.base
            && own.offset == new.offset
            && own.width.bytes() == new.width.bytes()
    }

    /// Whether it must be made before a node.
    fn precedes(self, graph: &Graph, id: Id) -> bool {
        match graph[id].op {
            op if op.is_barrier() => true,
            Op::Load(access) | Op::Store(access) if access.region != self.access.region => false,
            Op::Load(_) | Op::Store(_) => plain(graph, id).is_none_or(|(other, base)| {
                let distance = i64::from(other.offset) - i64::from(self.access.offset);
                base != self.base
                    || (1 - i64::from(other.width.bytes())..self.access.width.bytes().into())
                        .contains(&distance)
            }),
            Op::Call(call) => {
                let effects = graph.calls[call as usize].effects;
                effects.reads(self.access.region) || effects.throws()
            }
            op => matches!(op, Op::Safepoint { .. }),
        }
    }

    fn make(self, graph: &mut Graph) -> Id {
        graph.new_node(Op::Store(self.access), Type::I32, &[self.base, self.value], self.place)
    }
}

impl State {
    fn flush(
        &mut self,
        graph: &mut Graph,
        body: &mut Vec<Id>,
        must: impl Fn(&Graph, Store) -> bool,
    ) {
        for store in Vec::from_iter(self.pending.extract_if(.., |&mut it| must(graph, it))) {
            body.push(store.make(graph));
            if store.access.region == Region::THREAD {
                self.held.retain(|it| it.0 != store.access);
                self.held.push((store.access, store.value));
            }
        }
    }
}

pub(crate) fn defer_stores(graph: &mut Graph) {
    let predecessors = graph.predecessors();
    let mut leaving = vec![State::default(); graph.blocks.len()];
    for block in graph.block_ids() {
        let mut state = enter(graph, block, &predecessors[block as usize], &mut leaving);
        let (old, mut body) = (std::mem::take(&mut graph.block_mut(block).body), Vec::new());
        for (index, &id) in old.iter().enumerate() {
            let store = Store::of(graph, id);
            state.pending.retain(|it| store.is_none_or(|new| !it.is_overwritten_by(new)));
            if let Some((root, top)) = graph.new_top(id) {
                state.pending.retain(|it| it.base != root || i64::from(it.access.offset) >= top);
                state.flush(graph, &mut body, |_, it| {
                    it.base != root && it.access.region == Region::PRIVATE
                });
            }
            state.flush(graph, &mut body, |graph, it| it.precedes(graph, id));
            match (store, graph[id].op) {
                (Some(store), _) if store.access.region == Region::THREAD => {
                    let changes = !state.held.contains(&(store.access, store.value));
                    state.pending.extend(changes.then_some(store));
                    continue;
                }
                (Some(store), _)
                    if store.access.region == Region::PRIVATE
                        && state.pending.len() < MOST_PENDING =>
                {
                    state.pending.push(store);
                    continue;
                }
                (Some(store), _)
                    if state.pending.len() < MOST_PENDING
                        && is_soon_overwritten(graph, store, &old[index + 1..]) =>
                {
                    state.pending.push(store);
                    continue;
                }
                (_, Op::Guard { expect, deopt }) if !state.pending.is_empty() => {
                    let mut own = graph.deopts[deopt as usize].clone();
                    own.stores = state.pending.iter().map(|it| it.access).collect();
                    graph[id].op = Op::Guard { expect, deopt: graph.deopts.len() as u32 };
                    graph[id].args.extend(state.pending.iter().flat_map(|it| [it.base, it.value]));
                    graph.deopts.push(own);
                }
                (_, Op::Load(access)) if access.region == Region::THREAD && !access.volatile => {
                    state.held.push((access, id))
                }
                (_, Op::Call(call))
                    if graph.calls[call as usize].effects.writes(Region::THREAD) =>
                {
                    state.held.clear()
                }
                (_, Op::Store(access)) if access.region == Region::THREAD => state.held.clear(),
                _ => {}
            }
            body.push(id);
        }
        let ends = graph.block(block);
        if !matches!(ends.end, End::Unreachable)
            && (ends.targets.is_empty() || ends.targets[0] <= block)
        {
            state.flush(graph, &mut body, |_, _| true);
        }
        (graph.block_mut(block).body, leaving[block as usize]) = (body, state);
    }
}

fn is_soon_overwritten(graph: &Graph, store: Store, later: &[Id]) -> bool {
    let overwrites = |id| Store::of(graph, id).is_some_and(|it| store.is_overwritten_by(it));
    // Its frame may be popped, and another take the place.
    let first = later
        .iter()
        .take(FURTHEST)
        .find(|&&id| store.precedes(graph, id) || graph.new_top(id).is_some());
    first.is_some_and(|&id| overwrites(id))
}

/// What all the ways into a block agree on. Each makes the rest of its stores.
fn enter(graph: &mut Graph, block: BlockId, sources: &[BlockId], leaving: &mut [State]) -> State {
    let forward = &sources[..sources.partition_point(|&source| source < block)];
    let Some(&first) = forward.first() else { return State::default() };
    let is_header = forward.len() < sources.len();
    let mut state = if is_header { State::default() } else { leaving[first as usize].clone() };
    let same = |a: &Store, b: &Store| (a.access, a.base, a.value) == (b.access, b.base, b.value);
    let all = || forward.iter().map(|&source| &leaving[source as usize]);
    state.pending.retain(|store| all().all(|other| other.pending.iter().any(|it| same(it, store))));
    for &source in forward.iter().filter(|_| sources.len() > 1) {
        let mut body = std::mem::take(&mut graph.block_mut(source).body);
        leaving[source as usize]
            .flush(graph, &mut body, |_, store| !state.pending.iter().any(|it| same(it, &store)));
        graph.block_mut(source).body = body;
    }
    state
        .held
        .retain(|held| forward.iter().all(|&source| leaving[source as usize].held.contains(held)));
    state
}
