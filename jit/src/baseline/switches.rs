//! Switches: by a table where the keys are close together, and else by a search.

use perigord_ast::tree::{Block, BlockId};

use super::homes::Home;
use super::{Emitter, SCRATCH};
use crate::processor::{Arithmetic, Condition, Label, Operand, VALUE};

/// Keys get a table if there are this many, and it has at most so many entries for each.
const FEWEST_IN_TABLE: usize = 6;
const SPARSEST: u64 = 12;

/// The code holds the address of the entries, which are filled in once it has a place.
pub(super) struct JumpTable {
    entries: Vec<usize>,
    targets: Vec<Label>,
}

impl JumpTable {
    pub fn fill(mut self, address: impl Fn(Label) -> usize) -> Vec<usize> {
        self.entries.iter_mut().zip(self.targets).for_each(|(entry, it)| *entry = address(it));
        self.entries
    }
}

impl Emitter<'_> {
    pub(super) fn switch(&mut self, id: BlockId, block: &Block, keys: &[u64], value: Home) {
        let default = self.a.label();
        self.load(VALUE, value);
        match *keys {
            [first, .., last]
                if keys.len() >= FEWEST_IN_TABLE && last - first < SPARSEST * keys.len() as u64 =>
            {
                self.jump_by_table(id, block, keys, default)
            }
            _ => self.search(id, block, keys, 0, default),
        }
        self.a.bind(default);
        self.take_edge(id, block, keys.len(), true);
    }

    fn jump_by_table(&mut self, id: BlockId, block: &Block, keys: &[u64], default: Label) {
        let (first, length) = (keys[0], (keys[keys.len() - 1] - keys[0]) as usize + 1);
        let mut table = JumpTable { entries: vec![0; length], targets: vec![default; length] };
        self.a.constant(SCRATCH, first);
        self.a.arithmetic(true, Arithmetic::Subtract, VALUE, SCRATCH);
        self.compare(true, Home::Register(VALUE), Home::Constant(length as u64));
        self.a.jump_if(Condition::ABOVE_OR_EQUAL, default);
        self.a.constant(SCRATCH, table.entries.as_ptr() as u64);
        self.a.load(VALUE, Operand::Memory(SCRATCH, Some((VALUE, 3)), 0));
        self.a.jump_through(VALUE);
        for (edge, key) in keys.iter().enumerate() {
            table.targets[(key - first) as usize] = self.a.here();
            self.take_edge(id, block, edge, false);
        }
        self.tables.push(table);
    }

    /// A binary search for `VALUE` among keys, the first of which is that of the edge `first`.
    fn search(&mut self, id: BlockId, block: &Block, keys: &[u64], first: usize, default: Label) {
        let middle = keys.len() / 2;
        let Some(&key) = keys.get(middle) else { return self.a.jump(default) };
        let mut side = |keys: &[u64]| if keys.is_empty() { default } else { self.a.label() };
        let (lower, higher) = (&keys[..middle], &keys[middle + 1..]);
        let (below, above) = (side(lower), side(higher));
        self.compare(true, Home::Register(VALUE), Home::Constant(key));
        self.a.jump_if(Condition::BELOW, below);
        self.a.jump_if(Condition::NOT_EQUAL, above);
        self.take_edge(id, block, first + middle, false);
        for (label, keys, first) in [(below, lower, first), (above, higher, first + middle + 1)] {
            if !keys.is_empty() {
                self.a.bind(label);
                self.search(id, block, keys, first, default);
            }
        }
    }
}
