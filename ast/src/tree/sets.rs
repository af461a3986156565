//! Many sets of small numbers that differ little from each other.
//!
//! A set is a trie with 64 members to a leaf. Equal subtrees are one node, so a change takes
//! memory only for its path, and work on two sets skips all that they share.

use rustc_hash::{FxHashMap, FxHashSet};

const WAYS: usize = 4;

/// A leaf's bits, or one more than a node's index. Either way, equal sets are equal numbers.
pub(super) type Set = u64;
pub(super) const EMPTY: Set = 0;

/// The leaves that a subtree covers: a power of [`WAYS`] of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Span {
    first: u32,
    leaves: u32,
}

impl Span {
    fn is_leaf(self) -> bool {
        self.leaves == 1
    }

    fn part(self, way: usize) -> Span {
        let leaves = self.leaves / WAYS as u32;
        Span { first: self.first + way as u32 * leaves, leaves }
    }

    fn end(self) -> u32 {
        self.first + self.leaves
    }
}

struct Node {
    children: [Set; WAYS],
    members: u32,
}

/// The nodes of some sets.
pub(super) struct Sets {
    whole: Span,
    nodes: Vec<Node>,
    known: FxHashMap<(Span, [Set; WAYS]), Set>,
}

fn bits(leaf: u32, mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = std::num::NonZero::new(word)?.trailing_zeros();
        word &= word - 1;
        Some(64 * leaf + bit)
    })
}

impl Sets {
    /// For members below `bound`.
    pub fn new(bound: usize) -> Sets {
        let mut whole = Span { first: 0, leaves: 1 };
        while 64 * (whole.leaves as usize) < bound {
            whole.leaves *= WAYS as u32;
        }
        Sets { whole, nodes: Vec::new(), known: FxHashMap::default() }
    }

    /// Frees what only the making of sets needs.
    pub fn finish(&mut self) {
        self.known = FxHashMap::default();
        self.nodes.shrink_to_fit();
    }

    fn children(&self, set: Set) -> [Set; WAYS] {
        set.checked_sub(1).map_or([EMPTY; WAYS], |index| self.nodes[index as usize].children)
    }

    fn node(&mut self, span: Span, children: [Set; WAYS]) -> Set {
        if children == [EMPTY; WAYS] {
            return EMPTY;
        }
        let members = children.iter().map(|&child| self.count_in(span.part(0), child)).sum();
        *self.known.entry((span, children)).or_insert_with(|| {
            self.nodes.push(Node { children, members });
            self.nodes.len() as Set
        })
    }

    pub fn count(&self, set: Set) -> usize {
        self.count_in(self.whole, set) as usize
    }

    fn count_in(&self, span: Span, set: Set) -> u32 {
        match span.is_leaf() || set == EMPTY {
            true => set.count_ones(),
            false => self.nodes[set as usize - 1].members,
        }
    }

    /// A set with or without some numbers, which are in ascending order.
    pub fn changed(&mut self, set: Set, numbers: &[u32], are_in: bool) -> Set {
        self.changed_in(self.whole, set, numbers, are_in)
    }

    fn changed_in(&mut self, span: Span, set: Set, mut numbers: &[u32], are_in: bool) -> Set {
        if span.is_leaf() || numbers.is_empty() {
            let mask = numbers.iter().fold(0, |mask, number| mask | 1 << (number % 64));
            return if are_in { set | mask } else { set & !mask };
        }
        let mut children = self.children(set);
        for (way, child) in children.iter_mut().enumerate() {
            let part = span.part(way);
            let (own, rest) = numbers.split_at(numbers.partition_point(|it| it / 64 < part.end()));
            numbers = rest;
            *child = self.changed_in(part, *child, own, are_in);
        }
        self.node(span, children)
    }

    pub fn union(&mut self, a: Set, b: Set) -> Set {
        self.union_in(self.whole, a, b)
    }

    fn union_in(&mut self, span: Span, a: Set, b: Set) -> Set {
        if span.is_leaf() || a == b || a == EMPTY || b == EMPTY {
            return a | b;
        }
        let (a, b) = (self.children(a), self.children(b));
        let children = std::array::from_fn(|way| self.union_in(span.part(way), a[way], b[way]));
        self.node(span, children)
    }

    /// In ascending order. It takes no memory, since a signal handler may get here.
    pub fn members(&self, set: Set) -> impl Iterator<Item = u32> {
        let from = move |leaf| self.first_leaf(set, leaf);
        std::iter::successors(from(0), move |&(leaf, _)| from(leaf + 1))
            .flat_map(|(leaf, word)| bits(leaf, word))
    }

    fn first_leaf(&self, set: Set, mut least: u32) -> Option<(u32, u64)> {
        while least < self.whole.leaves {
            let (mut part, mut shift) = (set, self.whole.leaves.ilog2());
            while shift > 0 && part != EMPTY {
                shift -= WAYS.ilog2();
                part = self.nodes[part as usize - 1].children[(least >> shift) as usize % WAYS];
            }
            if part != EMPTY {
                return Some((least, part));
            }
            least = ((least >> shift) + 1) << shift;
        }
        None
    }

    /// Gives each number once, with the label of the first set that has it.
    pub fn first_appearances<L: Copy>(
        &self,
        sets: impl Iterator<Item = (L, Set)>,
        mut each: impl FnMut(u32, L),
    ) {
        let (mut seen, mut visited) = (vec![0; self.whole.leaves as usize], FxHashSet::default());
        for (label, set) in sets {
            self.new_leaves(self.whole, set, &mut visited, &mut |leaf, word| {
                let seen = &mut seen[leaf as usize];
                bits(leaf, word & !*seen).for_each(|number| each(number, label));
                *seen |= word;
            });
        }
    }

    fn new_leaves(
        &self,
        span: Span,
        set: Set,
        visited: &mut FxHashSet<Set>,
        each: &mut impl FnMut(u32, u64),
    ) {
        if span.is_leaf() {
            each(span.first, set);
        } else if set != EMPTY && visited.insert(set) {
            for (way, child) in self.children(set).into_iter().enumerate() {
                self.new_leaves(span.part(way), child, visited, each);
            }
        }
    }
}
