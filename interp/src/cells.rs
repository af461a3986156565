//! Gives variables their cells. Those that are never live together share one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use perigord_ast::tree::{Block, BlockId, Tree, Variable};

use crate::folding::{Usage, mentioned};

const NONE: u32 = u32::MAX;

pub(crate) struct Cells {
    names: Vec<Variable>,
    of_variable: Vec<u32>,
    pub count: u32,
    free: Vec<u32>,
    /// For each block, the variables that span blocks and first or last matter there.
    starting: Vec<Vec<Variable>>,
    ending: Vec<Vec<Variable>>,
    /// Scratch: the last root of the current block to mention each variable.
    last_root: Vec<u32>,
}

impl Cells {
    pub fn new(tree: &Tree, usage: &Usage) -> Cells {
        let (mut starting, mut ending) =
            (vec![Vec::new(); tree.blocks.len()], vec![Vec::new(); tree.blocks.len()]);
        for variable in (0..tree.variables.len()).filter(|&it| usage.spans_blocks[it]) {
            starting[usage.first_block[variable] as usize].push(variable as Variable);
            ending[usage.last_block[variable] as usize].push(variable as Variable);
        }
        let count = tree.variables.len();
        Cells {
            names: usage.names.clone(),
            of_variable: vec![NONE; count],
            count: 0,
            free: Vec::new(),
            starting,
            ending,
            last_root: vec![0; count],
        }
    }

    fn allocate(&mut self, variable: Variable) {
        self.of_variable[variable as usize] = self.free.pop().unwrap_or_else(|| {
            self.count += 1;
            self.count - 1
        });
    }

    /// Allocates for one block; blocks come in order. Parameters get the first cells.
    pub fn allocate_block(&mut self, id: BlockId, block: &Block, roots: &[u32], usage: &Usage) {
        std::mem::take(&mut self.starting[id as usize])
            .into_iter()
            .for_each(|it| self.allocate(it));
        let own = |variable: &Variable| !usage.spans_blocks[*variable as usize];
        for (index, &root) in roots.iter().enumerate() {
            for variable in mentioned(&usage.names, block, index).filter(own) {
                self.last_root[variable as usize] = self.last_root[variable as usize].max(root);
            }
        }
        let mut expiring = BinaryHeap::<Reverse<(u32, u32)>>::new();
        for (index, statement) in
            (0..).zip(&block.statements).filter(|it| roots[it.0 as usize] == it.0)
        {
            while let Some(&Reverse((_, cell))) = expiring.peek().filter(|it| it.0.0 < index) {
                expiring.pop();
                self.free.push(cell);
            }
            for output in statement.outputs.clone().map(|it| usage.names[it as usize]).filter(own) {
                if self.of_variable[output as usize] == NONE {
                    self.allocate(output);
                    let output = output as usize;
                    expiring.push(Reverse((self.last_root[output], self.of_variable[output])));
                }
            }
        }
        self.free.extend(expiring.into_iter().map(|it| it.0.1));
        self.free.extend(self.ending[id as usize].iter().map(|&it| self.of_variable[it as usize]));
    }

    /// A variable's cell, unless it has been folded away.
    pub fn get(&self, variable: Variable) -> Option<u32> {
        Some(self.of_variable[self.names[variable as usize] as usize]).filter(|&cell| cell != NONE)
    }

    pub fn of_each_variable(&self) -> Box<[u32]> {
        self.names.iter().map(|&name| self.of_variable[name as usize]).collect()
    }
}
