//! Speculates that an interpreter's own structures do not overlap: its state, its frames and its registers.
//!
//! A store through one such *root* does not make `simplify` forget what another holds, but only doubt it. A load
//! that is then answered needs a guard that the two are far enough apart. Later loads widen that guard.

use perigord_ast::{Access, Binary, Region, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::editor::Editor;
use crate::graph::{BlockId, Dominators, Graph, Id, Op};

/// A pointer through which this many fields are stored is a root. A guest's value has fewer.
const LEAST_FIELDS: usize = 3;

/// The roots whose stores may have changed a location.
#[derive(Clone, Copy, Default)]
pub(super) struct Doubts {
    count: u8,
    roots: [Id; 5],
}

impl Doubts {
    fn roots(&self) -> &[Id] {
        &self.roots[..self.count.into()]
    }

    /// `None` if that makes too many.
    pub fn add(&mut self, root: Id) -> Option<()> {
        if !self.roots().contains(&root) {
            *self.roots.get_mut(usize::from(self.count))? = root;
            self.count += 1;
        }
        Some(())
    }

    pub fn merge(&mut self, other: Doubts) -> Option<()> {
        other.roots().iter().try_for_each(|&root| self.add(root))
    }
}

/// The first and the last of some offsets or distances.
type Span = (i32, i32);

fn hull(a: Span, b: Span) -> Span {
    (a.0.min(b.0), a.1.max(b.1))
}

/// The bytes that an access has, unless they are too far from its root for a sum of distances to fit.
pub(super) fn span(offset: i32, bytes: i64) -> Option<Span> {
    i16::try_from(offset).ok().map(|_| (offset, offset + bytes as i32 - 1))
}

#[derive(Default)]
pub(super) struct Roots {
    homes: Vec<BlockId>,
    /// What has been stored through each, so far.
    stored: FxHashMap<Id, Span>,
    /// The tests of each pair, with their blocks.
    tests: FxHashMap<[Id; 2], SmallVec<[(BlockId, Id); 2]>>,
    /// The place to which a new guard would go back.
    pub state: Option<Id>,
}

impl Roots {
    pub fn new(graph: &mut Graph) -> Roots {
        if !graph.separates_roots {
            return Roots::default();
        }
        let mut fields = FxHashMap::<Id, FxHashSet<i64>>::default();
        for &id in graph.blocks.iter().flat_map(|block| &block.body) {
            if let (Op::Store(Access { region: Region::NATIVE, offset, .. }), &[base, _]) =
                (graph[id].op, &graph[id].args[..])
            {
                let (root, skipped) = graph.split_offset(base);
                fields.entry(root).or_default().insert(skipped.wrapping_add(offset.into()));
            }
        }
        for (root, fields) in fields {
            graph[root].is_root |= fields.len() >= LEAST_FIELDS;
        }
        Roots { homes: graph.homes(), ..Roots::default() }
    }

    pub fn has(&self, graph: &Graph, id: Id) -> bool {
        graph[id].is_root && (id as usize) < self.homes.len() && graph.constant_of(id).is_none()
    }

    pub fn note_phi(&mut self, phi: Id, block: BlockId) {
        if !self.homes.is_empty() {
            self.homes.resize(phi as usize, BlockId::MAX);
            self.homes.push(block);
        }
    }

    pub fn note_store(&mut self, root: Id, bytes: Span) {
        self.stored.entry(root).and_modify(|it| *it = hull(*it, bytes)).or_insert(bytes);
    }

    /// The test of two roots that has been made on the way here.
    fn test_of(&self, dominators: &Dominators, here: BlockId, a: Id, b: Id) -> Option<Id> {
        let tests = self.tests.get(&[a.min(b), a.max(b)])?;
        tests.iter().find(|it| dominators.dominates(it.0, here)).map(|it| it.1)
    }

    /// Has a test also fail if `b - a` is one of these distances.
    fn widen(graph: &mut Graph, test: Id, a: Id, (low, high): Span) {
        let Op::Near(least, most) = graph[test].op else { unreachable!("it is a test") };
        let more = if graph[test].args[0] == a { (low, high) } else { (-high, -low) };
        let (least, most) = hull((least, most), more);
        graph[test].op = Op::Near(least, most);
    }

    /// Makes sure that the stores in doubt have missed these bytes of a root, if that can be done here.
    pub fn dispel(
        &mut self,
        editor: &mut Editor,
        dominators: &Dominators,
        doubts: Doubts,
        root: Id,
        bytes: impl Fn() -> Span,
        may_guard: bool,
    ) -> Option<()> {
        let here = editor.block;
        let is_untested = |&&it: &&Id| self.test_of(dominators, here, it, root).is_none();
        let untested: SmallVec<[Id; 5]> =
            doubts.roots().iter().filter(is_untested).copied().collect();
        let is_here = |&it: &Id| {
            let home = self.homes[it as usize];
            home != BlockId::MAX && dominators.dominates(home, here)
        };
        let state = self.state.filter(|_| may_guard && untested.iter().all(is_here));
        for other in untested {
            let Op::FrameState(deopt) = editor.graph[state?].op else {
                unreachable!("it is a state")
            };
            let test = editor.effect(Op::Near(i32::MAX, i32::MIN), Type::I32, &[other, root]);
            let args = [&[test], &editor.graph[state?].args[..]].concat();
            editor.effect(Op::Guard { expect: false, deopt }, Type::I32, &args);
            self.tests.entry([other.min(root), other.max(root)]).or_default().push((here, test));
        }
        for &other in doubts.roots() {
            let test = self.test_of(dominators, here, other, root).expect("it has been made");
            let (stored, loaded) = (self.stored[&other], bytes());
            Roots::widen(
                &mut editor.graph,
                test,
                other,
                (stored.0 - loaded.1, stored.1 - loaded.0),
            );
        }
        Some(())
    }

    /// Adds a test from an earlier round to the block, or gives its result. Its guard comes next.
    pub fn retest(&mut self, editor: &mut Editor, dominators: &Dominators, id: Id) -> Id {
        let (Op::Near(least, most), &[a, b]) = (editor.graph[id].op, &editor.graph[id].args[..])
        else {
            unreachable!("it is a test")
        };
        if let Some(earlier) = self.test_of(dominators, editor.block, a, b) {
            Roots::widen(&mut editor.graph, earlier, a, (least, most));
            return editor.constant(Type::I32, 0);
        }
        self.tests.entry([a.min(b), a.max(b)]).or_default().push((editor.block, id));
        editor.append(id);
        id
    }
}

/// Spells out the tests, once nothing will widen them.
pub(crate) fn expand_root_tests(graph: &mut Graph) {
    graph.separates_roots = false;
    for block in graph.block_ids() {
        let mut body = Vec::new();
        for id in std::mem::take(&mut graph.block_mut(block).body) {
            if let (Op::Near(least, most), &[a, b]) = (graph[id].op, &graph[id].args[..]) {
                let (least, most, place) = (i64::from(least), i64::from(most), graph[id].place);
                let [start, count] =
                    [-least, most - least + 1].map(|it| graph.constant(Type::I64, it as u64));
                let moved = graph.new_node(Op::Binary(Binary::Add), Type::I64, &[b, start], place);
                let distance =
                    graph.new_node(Op::Binary(Binary::Subtract), Type::I64, &[moved, a], place);
                (graph[id].op, graph[id].args) =
                    (Op::Binary(Binary::LessUnsigned), [distance, count][..].into());
                body.extend([moved, distance]);
            }
            body.push(id);
        }
        graph.block_mut(block).body = body;
    }
}
