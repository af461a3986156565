//! When to compile.

use perigord_ast::tree::{Block, BlockId, Tree};

/// How much a function must run before it is compiled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Calls or loop iterations. If absent, it depends on the function's size.
    pub threshold: Option<u32>,
    /// Those before its baseline code is made, if it is to have any.
    pub baseline: Option<u32>,
    /// Whether it belongs to one context, and so may have sites that need time to settle.
    pub is_dynamic: bool,
}

impl Policy {
    /// Compiling a statement takes about as long as interpreting it a thousand times.
    const BASE: u32 = 600;
    /// Making a statement's baseline code takes about as long as interpreting it this often.
    pub const BASELINE: u32 = 60;
    /// Baseline code is about this many times faster, so optimising dynamic code pays that much later.
    /// Static code has no sites to wait for, and loses by waiting.
    const BASELINE_GAIN: u32 = 4;
    /// An iteration of a larger function runs only a small part of it.
    const STATEMENTS_PER_ITERATION: u32 = 100;

    /// A deopt costs about as much as compiling this many statements.
    const STATEMENTS_PER_DEOPT: u32 = 10;

    /// A frame of a large function asks this often whether its present loop is due.
    const ITERATIONS_BETWEEN_ASKING: u32 = 4800;

    /// The calls or loop iterations to wait for, after this many compilations were thrown away.
    pub fn threshold(self, tree: &Tree, failures: u32) -> u32 {
        self.threshold_of(|| size(&tree.blocks), failures)
    }

    fn threshold_of(self, size: impl Fn() -> u32, failures: u32) -> u32 {
        let waits = self.is_dynamic && self.baseline.is_some();
        let base = Policy::BASE * if waits { Policy::BASELINE_GAIN } else { 1 };
        let by_size = || base.saturating_mul(1 + size() / Policy::STATEMENTS_PER_ITERATION);
        backed_off(self.threshold.unwrap_or_else(by_size), failures)
    }

    /// The most iterations after which a frame asks whether its loop [is due](Self::is_loop_due). Dynamic code
    /// needs the whole wait for its sites to settle.
    pub fn most_fuel(self) -> u32 {
        if self.threshold.is_some() || self.is_dynamic {
            u32::MAX
        } else {
            Policy::ITERATIONS_BETWEEN_ASKING
        }
    }

    /// A large function's loop is compiled alone, so its own size sets the wait.
    pub fn is_loop_due(self, tree: &Tree, iterations: u32, size: u32, failures: u32) -> bool {
        self.threshold(tree, failures) <= self.most_fuel()
            || iterations >= self.threshold_of(|| size, failures)
    }

    /// How many statements a loop has.
    pub fn loop_size(tree: &Tree, header: BlockId) -> u32 {
        size(tree.blocks.iter().zip(tree.loop_body(header)).filter(|it| it.1).map(|it| it.0))
    }

    /// How often baseline code may call its sites before it is made again, for the `remade`th time.
    pub fn tolerated_misses(self, tree: &Tree, remade: u32) -> u32 {
        let by_size = 4 * (size(&tree.blocks) + 25);
        let first = self.baseline.filter(|&it| it < 10).unwrap_or(by_size);
        first.saturating_mul(1 << (2 * remade).min(30))
    }

    /// The calls or iterations in one run after which code that was compiled while it was cold gives way
    /// to the interpreter, for a better profile. That costs a tree and a warm-up, so it comes late.
    pub fn provisional_count(self, tree: &Tree) -> u32 {
        self.threshold(tree, 0).saturating_mul(50)
    }

    /// How many deopts code may take before it is compiled again.
    pub fn tolerated_deopts(self, tree: &Tree, failures: u32) -> u32 {
        let by_size = 8 + size(&tree.blocks) / Policy::STATEMENTS_PER_DEOPT;
        backed_off(self.threshold.map_or(by_size, |threshold| threshold.min(by_size)), failures)
    }
}

fn size<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> u32 {
    blocks.into_iter().map(|block| block.statements.len() as u32 + 1).sum()
}

/// The first failure is free: it is usually just code that had not run yet.
fn backed_off(first: u32, failures: u32) -> u32 {
    first.saturating_mul(1 << failures.saturating_sub(1).min(30)).clamp(1, i32::MAX as u32)
}
