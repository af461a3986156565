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

    /// The calls or loop iterations to wait for, after this many compilations were thrown away.
    pub fn threshold(self, tree: &Tree, failures: u32) -> u32 {
        let first = self.threshold.unwrap_or_else(|| {
            let size: usize = tree.blocks.iter().map(|block| block.statements.len() + 1).sum();
            Policy::BASE.saturating_mul(1 + size as u32 / Policy::STATEMENTS_PER_ITERATION)
        });
        // The first few exits are usually just code that had not run yet.
        first.saturating_mul(1 << failures.saturating_sub(1).min(20)).clamp(1, i32::MAX as u32)
    }
}
