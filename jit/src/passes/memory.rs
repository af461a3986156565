//! What memory is known to hold, as `simplify` walks the graph: it answers loads from earlier loads
//! and stores, also across merges and around loops.

use perigord_ast::tier::evaluate;
use perigord_ast::{Access, Binary, Effects, Region, Type, Unary, Width};
use rustc_hash::FxHashMap;

use super::apart::{Doubts, Roots, span};
use super::vectors::loaded_halves;
use crate::editor::Editor;
use crate::graph::{BlockId, Dominators, End, Graph, Id, Op};
use crate::peek;

/// The oldest contents are forgotten beyond this, which keeps the pass linear.
const MOST_KNOWN: usize = 40;
/// Each of a guest's registers may have a value and a tag.
const MOST_KNOWN_IF_SPECIALISED: usize = 120;
const NEIGHBOURHOOD: u64 = 1 << 30;
/// How far into the sum that makes an address constants are looked for.
const DEEPEST_SUM: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
struct Location {
    access: Access,
    base: Id,
    index: Option<Id>,
    is_vector: bool,
}

type Contents = Vec<(Location, Id, Doubts)>;

pub(super) struct Memory<'a> {
    dominators: &'a Dominators,
    roots: Roots,
    most: usize,
    known: Contents,
    at_end: Vec<Option<Contents>>,
    /// For each loop header, the locations whose contents its last parameters carry round the loop.
    carried: Vec<Vec<Location>>,
    /// For each load that is half of a vector, which half.
    halves: FxHashMap<Id, usize>,
}

impl Location {
    fn of(graph: &Graph, id: Id) -> Option<Location> {
        let (access, address) = match graph[id].op {
            Op::Load(access) => (access, &graph[id].args[..]),
            Op::Store(access) => (access, &graph[id].args[..graph[id].args.len() - 1]),
            _ => return None,
        };
        Some(Location {
            access,
            base: graph.resolve(address[0]),
            index: address.get(1).map(|&it| graph.resolve(it)),
            is_vector: graph[id].is_vector,
        })
    }

    fn bytes(self) -> i64 {
        if self.is_vector { 16 } else { self.access.width.bytes().into() }
    }

    fn args(self) -> impl Iterator<Item = Id> {
        [self.base].into_iter().chain(self.index)
    }

    /// With constant parts of the address moved into the offset.
    fn normalised(mut self, editor: &mut Editor) -> Location {
        let graph = &editor.graph;
        let moved = |offset: i32, by: i64| offset.checked_add(by.try_into().ok()?);
        if let Some(index) = self.index.and_then(|index| graph.constant_of(index))
            && let Some(offset) = moved(
                self.access.offset,
                index.wrapping_mul(self.access.width.bytes().into()) as i64,
            )
        {
            (self.index, self.access.offset) = (None, offset);
        }
        if let Some((index, step)) = self.index.and_then(|it| graph.with_constant(it, Binary::Add))
            && graph[index].ty == Type::I64
            && let Some(offset) =
                moved(self.access.offset, step.wrapping_mul(self.access.width.bytes().into()))
        {
            (self.index, self.access.offset) = (Some(index), offset);
        }
        if graph[self.base].ty == Type::I64
            && let step = constant_part(graph, self.base, DEEPEST_SUM)
            && step != 0
            && let Some(offset) = moved(self.access.offset, step)
        {
            (self.base, self.access.offset) =
                (varying_part(editor, self.base, DEEPEST_SUM), offset);
        }
        let graph = &editor.graph;
        // A large constant is rounded, so that neighbours share a base and the rest fits the offset.
        let sum = graph.operands_of(self.base, Binary::Add);
        let large = sum.map_or(self.base, |(_, constant)| constant);
        if let Some(address) = graph.constant_of(large).filter(|_| graph[large].ty == Type::I64) {
            let address = address.wrapping_add_signed(self.access.offset.into());
            self.access.offset = (address % NEIGHBOURHOOD) as i32;
            let rounded = editor.graph.constant(Type::I64, address - address % NEIGHBOURHOOD);
            self.base = sum.map_or(rounded, |(rest, _)| editor.binary(Binary::Add, rest, rounded));
        }
        self
    }

    /// Whether what it holds is still known once the interpreter's stack has this top.
    fn survives(self, (root, top): (Id, i64)) -> bool {
        match self.base == root {
            true => self.index.is_none() && i64::from(self.access.offset) >= top,
            false => self.access.region != Region::PRIVATE,
        }
    }

    /// Whether a guard has shown that a store misses it.
    fn is_avoided_by(self, graph: &Graph, store: Id) -> bool {
        graph[store].avoids.is_some_and(|(start, bytes)| {
            let (root, skipped) = graph.split_offset(start);
            let offset = i64::from(self.access.offset).wrapping_sub(skipped);
            root == self.base
                && self.index.is_none()
                && (0..=i64::from(bytes) - self.bytes()).contains(&offset)
        })
    }

    /// Whether a store here can change `other`. `same_iteration` says that equal nodes have equal values.
    fn may_change(self, other: Location, graph: &Graph, same_iteration: bool) -> bool {
        let apart = |distance: i64| {
            let distance = distance
                .wrapping_add(i64::from(other.access.offset) - i64::from(self.access.offset));
            distance >= self.bytes() || distance <= -other.bytes()
        };
        let (a, b) = (&graph[self.base], &graph[other.base]);
        let (are_objects, are_plain) =
            (a.ty == Type::Value && b.ty == Type::Value, self.index.or(other.index).is_none());
        let is_separate = match (a.op, b.op) {
            _ if self.access.region != other.access.region => true,
            _ if self.base == other.base
                && self.index == other.index
                && (same_iteration || are_plain) =>
            {
                apart(0)
            }
            (Op::Constant(_), Op::Constant(_))
            | (Op::Allocate { .. }, Op::Allocate { .. } | Op::Constant(_) | Op::Parameter(_))
            | (Op::Constant(_) | Op::Parameter(_), Op::Allocate { .. })
                if are_objects && self.base != other.base =>
            {
                true
            }
            (Op::Constant(a), Op::Constant(b)) if are_plain => apart(b.wrapping_sub(a) as i64),
            // A value points at the start of its object.
            _ => are_objects && are_plain && apart(0),
        };
        !is_separate
    }
}

/// The sum of the small constants that are added somewhere in an address, as in `p + 8 * (i + 1)`.
fn constant_part(graph: &Graph, id: Id, depth: u32) -> i64 {
    let part = |id| if depth > 1 { constant_part(graph, id, depth - 1) } else { 0 };
    match (graph[id].op, &graph[id].args[..]) {
        (Op::Binary(op @ (Binary::Add | Binary::Multiply | Binary::ShiftLeft)), &[a, b]) => {
            let (a, b) = (graph.resolve(a), graph.resolve(b));
            match (op, graph.constant_of(b)) {
                (Binary::Add, None) => part(a).wrapping_add(part(b)),
                (Binary::Add, Some(step)) => {
                    part(a).wrapping_add(i32::try_from(step as i64).unwrap_or(0).into())
                }
                (_, Some(factor)) => evaluate::binary(op, Type::I64, part(a) as u64, factor) as i64,
                (_, None) => 0,
            }
        }
        _ => 0,
    }
}

/// The address without its [`constant_part`].
fn varying_part(editor: &mut Editor, id: Id, depth: u32) -> Id {
    let (id, graph) = (editor.graph.resolve(id), &editor.graph);
    let (Op::Binary(op), true) = (graph[id].op, depth > 0 && constant_part(graph, id, depth) != 0)
    else {
        return id;
    };
    let (a, b) = (graph[id].args[0], graph.resolve(graph[id].args[1]));
    let is_step = op == Binary::Add
        && graph.constant_of(b).is_some_and(|it| i32::try_from(it as i64).is_ok());
    let [a, b] = [a, b].map(|operand| varying_part(editor, operand, depth - 1));
    if is_step { a } else { editor.binary(op, a, b) }
}

impl<'a> Memory<'a> {
    pub fn new(graph: &mut Graph, dominators: &'a Dominators) -> Self {
        let (blocks, most) = (
            graph.blocks.len(),
            if graph.is_specialised { MOST_KNOWN_IF_SPECIALISED } else { MOST_KNOWN },
        );
        Memory {
            dominators,
            roots: Roots::new(graph),
            most,
            known: Vec::new(),
            at_end: vec![None; blocks],
            carried: vec![Vec::new(); blocks],
            halves: loaded_halves(graph),
        }
    }

    fn find(contents: &Contents, location: Location) -> Option<(Id, Doubts)> {
        contents.iter().find(|known| known.0 == location).map(|known| (known.1, known.2))
    }

    /// What a location holds, if that is certain or a guard can make it so.
    fn certain(&mut self, editor: &mut Editor, location: Location, may_guard: bool) -> Option<Id> {
        let known = self.known.iter_mut().find(|known| known.0 == location)?;
        let bytes = || span(location.access.offset, location.bytes()).expect("it is in doubt");
        self.roots.dispel(editor, self.dominators, known.2, location.base, bytes, may_guard)?;
        known.2 = Doubts::default();
        Some(known.1)
    }

    /// The bytes of a root that a location is.
    fn in_root(roots: &Roots, graph: &Graph, location: Location) -> Option<(i32, i32)> {
        let is_field = location.index.is_none() && location.access.region == Region::NATIVE;
        span(location.access.offset, location.bytes())
            .filter(|_| is_field && roots.has(graph, location.base))
    }

    /// What a load would give. A union's integer and float are the same bits.
    fn contents(&mut self, editor: &mut Editor, location: Location) -> Option<Id> {
        self.certain(editor, location, true).or_else(|| {
            let (width, conversion) = match location.access.width {
                _ if !editor.graph.is_specialised || location.is_vector => return None,
                Width::I64 => (Width::F64, Unary::ToBits),
                Width::F64 => (Width::I64, Unary::FloatFromBits),
                _ => return None,
            };
            let mut other = location;
            other.access.width = width;
            let bits = self.certain(editor, other, true)?;
            Some(editor.unary(conversion, bits))
        })
    }

    /// Vectors that overlap are each loaded whole, which is quicker than putting one together.
    fn would_split_vector(&self, load: Id, known: Id) -> bool {
        matches!((self.halves.get(&load), self.halves.get(&known)), (Some(a), Some(b)) if a != b)
    }

    fn remember(&mut self, location: Location, value: Id) {
        self.known.retain(|known| known.0 != location);
        if self.known.len() == self.most {
            self.known.remove(0);
        }
        self.known.push((location, value, Doubts::default()));
    }

    fn clobber(&mut self, effects: Effects) {
        let stays = |region| region == Region::PRIVATE || !effects.writes(region);
        self.known.retain(|(location, ..)| stays(location.access.region));
    }

    /// Starts a block, whose nodes are `body`, from what its forward edges agree on.
    pub fn enter(&mut self, editor: &mut Editor, block: BlockId, body: &[Id]) {
        let (graph, dominators) = (&mut editor.graph, self.dominators);
        self.roots.state = None;
        let is_live = |source: &BlockId| {
            *source < block
                && self.at_end[*source as usize].is_some()
                && graph.block(*source).targets.contains(&block)
        };
        let sources: Vec<_> =
            dominators.predecessors[block as usize].iter().copied().filter(is_live).collect();
        let contents =
            |source: &BlockId| self.at_end[*source as usize].as_ref().expect("the source is live");
        let is_loop = !dominators.latches(block).is_empty();
        self.known = sources.first().map(contents).cloned().unwrap_or_default();
        if sources.len() > 1 {
            self.known.retain_mut(|(location, value, doubts)| {
                let values = sources.iter().map(|source| {
                    let (value, more) = Memory::find(contents(source), *location)?;
                    doubts.merge(more).map(|()| value)
                });
                let Some(values) = values.collect::<Option<Vec<_>>>() else { return false };
                let agree = values.iter().all(|other| other == value);
                if !agree && !is_loop {
                    sources
                        .iter()
                        .zip(values)
                        .for_each(|(&source, it)| graph.block_mut(source).args.push(it));
                    *value = graph.new_phi(block, *value);
                    self.roots.note_phi(*value, block);
                }
                agree || !is_loop
            });
        }
        if is_loop && !self.known.is_empty() {
            self.enter_loop(graph, dominators, block, body, &sources);
        }
    }

    fn enter_loop(
        &mut self,
        graph: &mut Graph,
        dominators: &Dominators,
        header: BlockId,
        body: &[Id],
        sources: &[BlockId],
    ) {
        let Some(members) = dominators.loop_of(header) else { return self.known.clear() };
        let (mut stores, mut loads) = (Vec::new(), Vec::new());
        for &id in members.iter().flat_map(|&member| &graph.block(member).body).chain(body) {
            match (Location::of(graph, id), graph.call_of(id)) {
                _ if graph[id].op.is_barrier() => self.clobber(Effects::ANY),
                (Some(location), _) if matches!(graph[id].op, Op::Store(_)) => {
                    stores.push((location, id))
                }
                (Some(location), _) if graph.separates_roots => loads.push(location.access),
                (_, Some(call)) => self.clobber(call.effects),
                _ => {}
            }
        }
        // Fixed memory is only ever written in a new object.
        stores.retain(|store| store.0.access.region != Region::FIXED);
        self.known.retain_mut(|(location, value, _)| {
            let changes = |&(store, id): &(Location, Id)| {
                let restores = store == *location
                    && graph.constant_of(*value).is_some()
                    && graph[id].args.last().map(|&it| graph.resolve(it)) == Some(*value);
                !restores
                    && store.may_change(*location, graph, false)
                    && !location.is_avoided_by(graph, id)
            };
            if !stores.iter().any(changes) {
                return true;
            }
            // No call in the loop can free the location, so it may be loaded at the loop's end.
            let is_in_root = |it: Location| Memory::in_root(&self.roots, graph, it).is_some();
            let may_be_apart = || {
                is_in_root(*location)
                    && loads.contains(&location.access)
                    && stores.iter().filter(|it| changes(it)).all(|it| is_in_root(it.0))
            };
            let is_carried = stores.iter().any(|it| it.0 == *location) && location.index.is_none()
                || may_be_apart();
            if is_carried {
                sources.iter().for_each(|&source| graph.block_mut(source).args.push(*value));
                *value = graph.new_phi(header, *value);
                self.roots.note_phi(*value, header);
                self.carried[header as usize].push(*location);
            }
            is_carried
        });
    }

    pub fn leave(&mut self, editor: &mut Editor, block: BlockId) {
        // What a guard has shown of a value would be lost where ways meet.
        self.known.iter_mut().for_each(|known| known.1 = editor.current(known.1));
        if let (End::Jump, &[header]) =
            (&editor.graph.block(block).end, &editor.graph.block(block).targets[..])
        {
            let carried =
                if header <= block { self.carried[header as usize].clone() } else { Vec::new() };
            for location in carried {
                let value = self.contents(editor, location).unwrap_or_else(|| {
                    let Location { access, base, is_vector, .. } = location;
                    let loaded = editor.effect(Op::Load(access), access.width.ty(), &[base]);
                    editor.graph[loaded].is_vector = is_vector;
                    loaded
                });
                let value = editor.current(value);
                editor.graph.block_mut(block).args.push(value);
            }
        }
        self.at_end[block as usize] = Some(std::mem::take(&mut self.known));
    }

    /// Adds a node that is not pure to the block, or gives one that makes it needless.
    pub fn node(&mut self, editor: &mut Editor, id: Id) -> Id {
        let location = Location::of(&editor.graph, id).map(|location| location.normalised(editor));
        if let Some(top) = editor.graph.new_top(id) {
            self.known.retain(|(it, ..)| it.survives(top));
        }
        match editor.graph[id].op {
            Op::Near(..) => return self.roots.retest(editor, self.dominators, id),
            Op::FrameState(_) => self.roots.state = Some(id),
            op => self.roots.state = self.roots.state.filter(|_| op.can_be_repeated()),
        }
        match (editor.graph[id].op, location) {
            (op, _) if op.is_barrier() => self.clobber(Effects::ANY),
            (Op::Load(access), _) if access.volatile => {}
            (Op::Load(_), Some(location)) => {
                if let Some(value) = self
                    .contents(editor, location)
                    .filter(|&known| !self.would_split_vector(id, known))
                    .or_else(|| constant_at(&mut editor.graph, location))
                {
                    return editor.current(value);
                }
                (editor.graph[id].op, editor.graph[id].args) =
                    (Op::Load(location.access), location.args().collect());
                self.remember(location, id);
            }
            (Op::Store(access), Some(location)) => {
                let value = *editor.graph[id].args.last().expect("a store has a value");
                if Memory::find(&self.known, location)
                    .is_some_and(|it| editor.current(it.0) == value)
                    && self.certain(editor, location, false).is_some()
                {
                    return id;
                }
                editor.graph[id].op = Op::Store(location.access);
                let needed = match editor.graph.with_constant(value, Binary::And) {
                    Some((whole, mask)) if mask.trailing_ones() >= 8 * access.width.bytes() => {
                        whole
                    }
                    _ => value,
                };
                editor.graph[id].args = location.args().chain([needed]).collect();
                let is_fixed = access.region == Region::FIXED;
                let stored = Memory::in_root(&self.roots, &editor.graph, location);
                stored.inspect(|&bytes| self.roots.note_store(location.base, bytes));
                self.known.retain_mut(|known| {
                    (is_fixed && known.0.base != location.base)
                        || !location.may_change(known.0, &editor.graph, true)
                        || known.0.is_avoided_by(&editor.graph, id)
                        || stored.is_some()
                            && known.0.base != location.base
                            && Memory::in_root(&self.roots, &editor.graph, known.0).is_some()
                            && known.2.add(location.base).is_some()
                });
                let is_whole = match access.width {
                    Width::U8 | Width::U16 => {
                        editor.graph.is_specialised
                            && editor.fact(value).within(0, (1 << (8 * access.width.bytes())) - 1)
                    }
                    width => width.bytes() >= 4,
                };
                if is_whole {
                    self.remember(location, value);
                }
            }
            (Op::Allocate { header, .. }, _) => {
                let location = Location {
                    access: Access::new(Width::I64, Region::HEADER, 0),
                    base: id,
                    index: None,
                    is_vector: false,
                };
                self.remember(location, editor.graph.constant(Type::I64, header as u64));
            }
            (Op::Call(call), _) => self.clobber(editor.graph.calls[call as usize].effects),
            _ => {}
        }
        editor.append(id);
        id
    }
}

/// The contents of fixed native memory at a known address.
fn constant_at(graph: &mut Graph, Location { access, base, index, .. }: Location) -> Option<Id> {
    let is_fixed =
        access.region == Region::FIXED && index.is_none() && access.width != Width::Value;
    let address = graph.constant_of(base).filter(|_| is_fixed && graph[base].ty == Type::I64)?;
    graph.symbols.bind_to_process();
    Some(graph.constant(
        access.width.ty(),
        peek::load(access.width, address.wrapping_add_signed(access.offset.into()))?,
    ))
}
