//! One function's counters. Threads share them without locking, so a count may be a little low.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64};

use perigord_ast::tree::{Action, BlockId, Terminator, Tree};

/// How often something has happened.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Counter(AtomicU32);

impl Counter {
    /// Counts once more.
    #[inline(always)]
    pub fn bump(&self) {
        self.0.store(self.get().wrapping_add(1), Relaxed);
    }

    /// The count.
    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }
}

/// What one division or one call by address has seen.
#[derive(Debug, Default)]
pub struct Observation([AtomicU64; 6]);

impl Clone for Observation {
    fn clone(&self) -> Observation {
        Observation(self.0.each_ref().map(|it| it.load(Relaxed).into()))
    }
}

impl Observation {
    /// Stands for the targets of earlier runs that now have other addresses.
    pub const ELSEWHERE: u64 = 1;

    /// Notes a division's operands.
    #[inline(always)]
    pub fn note_operands(&self, a: u64, b: u64) {
        for (bits, seen) in self.0.iter().zip([a | b, b, !b]) {
            bits.store(bits.load(Relaxed) | seen, Relaxed);
        }
    }

    /// The divisor, if there has been exactly one.
    pub fn only_divisor(&self) -> Option<u64> {
        let [ones, zeros] = [1, 2].map(|index| self.0[index].load(Relaxed));
        (ones == !zeros).then_some(ones)
    }

    /// Every bit that was ever set in an operand.
    #[inline(always)]
    pub fn operand_bits(&self) -> u64 {
        self.0[0].load(Relaxed)
    }

    /// Notes a call's target.
    #[inline(always)]
    pub fn note_target(&self, target: u64) {
        if self.0[0].load(Relaxed) != target {
            self.note_other_target(target);
        }
    }

    fn note_other_target(&self, target: u64) {
        let known = self.0.iter().map(|slot| (slot, slot.load(Relaxed)));
        if let Some((slot, 0)) = known.into_iter().find(|&(_, seen)| seen == target || seen == 0) {
            // The compiler reads what is at a target, on a thread of its own.
            slot.store(target, Release);
        }
    }

    /// The targets, unless there have been more than five.
    pub fn targets(&self) -> Option<Vec<u64>> {
        let seen = self.0.iter().map(|slot| slot.load(Acquire)).filter(|&target| target != 0);
        Some(seen.collect::<Vec<_>>()).filter(|targets| targets.len() < self.0.len())
    }
}

/// Everything that the interpreter has recorded about one tree.
#[derive(Debug)]
pub struct Profile {
    /// Calls.
    pub calls: Counter,
    /// How many of its ways were first taken by a deopt from compiled code.
    pub surprises: Counter,
    /// Calls and loop iterations still to come before the function is hot.
    countdown: AtomicI32,
    /// For each block: entries if it heads a loop, throws, and then each target if it has several.
    counters: Box<[Counter]>,
    first_counter: Box<[u32]>,
    observations: Box<[((BlockId, u32), Observation)]>,
}

impl Profile {
    /// An empty profile, which is hot after `threshold` calls or iterations.
    pub fn new(tree: &Tree, threshold: u32) -> Profile {
        let (mut first_counter, mut observations, mut counters) = (Vec::new(), Vec::new(), 0);
        for (id, block) in (0..).zip(&tree.blocks) {
            first_counter.push(counters);
            counters += 2 + if block.targets.len() > 1 { block.targets.len() as u32 } else { 0 };
            for (index, statement) in (0..).zip(&block.statements) {
                let observed = match statement.action {
                    Action::Divide(..) => true,
                    Action::CallAddress(_) => statement.inputs[0].variable().is_some(),
                    _ => false,
                };
                observations.extend(observed.then(|| ((id, index), Observation::default())));
            }
        }
        first_counter.push(counters);
        Profile {
            calls: Counter::default(),
            surprises: Counter::default(),
            countdown: AtomicI32::new(threshold as i32),
            counters: (0..counters).map(|_| Counter::default()).collect(),
            first_counter: first_counter.into(),
            observations: observations.into(),
        }
    }

    /// Counts a call or an iteration, and says whether the function is hot.
    #[inline(always)]
    pub fn warm(&self) -> bool {
        let left = self.countdown.load(Relaxed);
        self.countdown.store(left - i32::from(left > 0), Relaxed);
        left <= 1
    }

    /// The calls and iterations still to come before the function is hot, for code that counts them itself.
    pub fn countdown(&self) -> &AtomicI32 {
        &self.countdown
    }

    /// Makes the function hot again after this many more calls or iterations.
    pub fn cool(&self, threshold: u32) {
        self.countdown.store(threshold.min(i32::MAX as u32) as i32, Relaxed);
    }

    /// Its calls and iterations together.
    pub fn heat(&self) -> u32 {
        let blocks = 0..self.first_counter.len() as BlockId - 1;
        blocks.fold(self.calls.get(), |heat, it| heat.saturating_add(self.iterations(it).get()))
    }

    /// All that it has recorded, for another process. `stays` says which addresses are the same there.
    pub fn save(&self, tree: &Tree, stays: impl Fn(u64) -> bool) -> Vec<u64> {
        let mut saved = Vec::from_iter(self.all_counters().map(|it| u64::from(it.get())));
        for ((block, statement), seen) in &self.observations {
            let (mut words, kept) =
                (seen.0.each_ref().map(|it| it.load(Relaxed)), Observation::default());
            let action = &tree.blocks[*block as usize].statements[*statement as usize].action;
            if matches!(action, Action::CallAddress(_)) {
                for target in words.into_iter().filter(|&it| it != 0) {
                    kept.note_target(if stays(target) { target } else { Observation::ELSEWHERE });
                }
                words = kept.0.map(AtomicU64::into_inner);
            }
            saved.extend(words);
        }
        saved
    }

    /// Goes on from what was [saved](Self::save) of the same tree.
    pub fn restore(&self, saved: &[u64]) {
        let mut saved = saved.iter().copied();
        self.all_counters()
            .zip(&mut saved)
            .for_each(|(it, count)| it.0.store(count as u32, Relaxed));
        let words = self.observations.iter().flat_map(|(_, seen)| &seen.0);
        words.zip(saved).for_each(|(word, seen)| word.store(seen, Relaxed));
    }

    fn all_counters(&self) -> impl Iterator<Item = &Counter> {
        [&self.calls, &self.surprises].into_iter().chain(&self.counters)
    }

    fn of(&self, block: BlockId) -> &[Counter] {
        let block = block as usize;
        &self.counters[self.first_counter[block] as usize..self.first_counter[block + 1] as usize]
    }

    /// How often a loop's header was reached.
    pub fn iterations(&self, header: BlockId) -> &Counter {
        &self.of(header)[0]
    }

    /// How often something in a block has thrown.
    pub fn throws(&self, block: BlockId) -> &Counter {
        &self.of(block)[1]
    }

    /// How often a branch or a switch went to each of its targets.
    pub fn edges(&self, block: BlockId) -> &[Counter] {
        &self.of(block)[2..]
    }

    /// What a statement has seen, if it is of a kind that is observed.
    pub fn observation(&self, block: BlockId, statement: u32) -> Option<&Observation> {
        let found = self.observations.binary_search_by_key(&(block, statement), |it| it.0);
        found.ok().map(|index| &self.observations[index].1)
    }

    /// The outermost other loop that a loop soon comes back to. Code that is entered there needs
    /// only one copy of both.
    pub fn busy_loop_around(&self, tree: &Tree, inner: BlockId) -> Option<BlockId> {
        let least = (self.iterations(inner).get() / 200).max(self.calls.get().saturating_add(3));
        tree.loops_around(inner).into_iter().rfind(|&outer| self.iterations(outer).get() >= least)
    }

    /// About how often each block has run.
    pub fn frequencies(&self, tree: &Tree) -> Vec<u64> {
        let mut frequencies = vec![0; tree.blocks.len()];
        frequencies[0] = self.calls.get().into();
        for (id, block) in (0..).zip(&tree.blocks) {
            let own = frequencies[id as usize].max(self.iterations(id).get().into());
            frequencies[id as usize] = own;
            let mut add = |target: BlockId, count: u64| {
                frequencies[target as usize] += if target > id { count } else { 0 };
            };
            match block.terminator {
                Terminator::Jump => add(block.targets[0], own),
                _ => block
                    .targets
                    .iter()
                    .zip(self.edges(id))
                    .for_each(|(&to, n)| add(to, n.get().into())),
            }
            block.handler.into_iter().for_each(|to| add(to, self.throws(id).get().into()));
        }
        frequencies
    }
}
