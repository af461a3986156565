//! When to compile.

use perigord_ast::tree::Tree;

/// How much a function must run before it is compiled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Calls or loop iterations. If absent, it depends on the function's size.
    pub threshold: Option<u32>,
}

impl Policy {
    /// Compiling a statement takes about as long as interpreting it a thousand times.
    const BASE: u32 = 600;
    /// An iteration of a larger function runs only a small part of it.
    const STATEMENTS_PER_ITERATION: u32 = 100;

    /// A deopt costs about as much as compiling this many statements.
    const STATEMENTS_PER_DEOPT: u32 = 10;

    /// The calls or loop iterations to wait for, after this many compilations were thrown away.
    pub fn threshold(self, tree: &Tree, failures: u32) -> u32 {
        let by_size =
            || Policy::BASE.saturating_mul(1 + size(tree) / Policy::STATEMENTS_PER_ITERATION);
        backed_off(self.threshold.unwrap_or_else(by_size), failures)
    }

    /// How many deopts code may take before it is compiled again.
    pub fn tolerated_deopts(self, tree: &Tree, failures: u32) -> u32 {
        let by_size = 8 + size(tree) / Policy::STATEMENTS_PER_DEOPT;
        backed_off(self.threshold.map_or(by_size, |threshold| threshold.min(by_size)), failures)
    }
}

fn size(tree: &Tree) -> u32 {
    tree.blocks.iter().map(|block| block.statements.len() as u32 + 1).sum()
}

/// The first failure is free: it is usually just code that had not run yet.
fn backed_off(first: u32, failures: u32) -> u32 {
    first.saturating_mul(1 << failures.saturating_sub(1).min(30)).clamp(1, i32::MAX as u32)
}
