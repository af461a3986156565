//! Compiles a catalogue's functions for the runs to come.

use std::cmp::Reverse;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use perigord_ast::tier::Catalogue as _;
use perigord_interp::Program;
use perigord_native::exiting;
use perigord_native::floats::in_default_environment;

use super::saved::Standing;
use super::{Catalogue, Effort, Tiering, history};
use crate::with_deep_stack;

/// Code that has been replaced this often stays, whatever deopts it takes.
const MOST_REVISIONS: u32 = 16;
/// Building the trees of fewer statements takes a run about as long as starting an optimiser would.
const LEAST_STATEMENTS: usize = 2000;
const FIRST_SAVE: Duration = Duration::from_millis(250);

impl Standing {
    fn needs_code(&self, is_thorough: bool) -> bool {
        match self.entry {
            _ if self.is_unkeepable => false,
            None => is_thorough || self.heat > 0,
            Some((Effort::Usual | Effort::Provisional { is_whole: false, .. }, _))
                if is_thorough =>
            {
                true
            }
            Some((_, is_outdated)) => is_outdated && self.revisions < MOST_REVISIONS,
        }
    }
}

impl Catalogue {
    /// The functions that need code, hottest first.
    fn work(&self, is_thorough: bool) -> Vec<(u32, Standing)> {
        let all = (0..self.functions().len() as u32).map(|number| (number, self.standing(number)));
        let mut work = Vec::from_iter(all.filter(|it| it.1.needs_code(is_thorough)));
        work.sort_by_key(|(_, standing)| Reverse((standing.is_hot, standing.heat)));
        work
    }

    /// A small program that has run only once may never run again.
    fn is_worth_optimising(&self) -> bool {
        let work = self.work(false);
        let programs = work.iter().filter_map(|it| Program::of(&self.functions()[it.0 as usize]));
        work.first().is_some_and(|(_, hottest)| hottest.is_hot || !self.earlier.is_empty())
            || programs.map(|it| it.tree.actions().count()).sum::<usize>() >= LEAST_STATEMENTS
    }

    fn optimise(&self, is_thorough: bool) {
        let (start, mut next_save) = (Instant::now(), FIRST_SAVE);
        for (number, standing) in self.work(is_thorough) {
            self.compile_ahead(number, standing, is_thorough);
            if start.elapsed() >= next_save {
                self.save();
                next_save = 2 * start.elapsed();
            }
        }
        self.save();
    }

    fn compile_ahead(&self, number: u32, standing: Standing, is_thorough: bool) {
        self.build(number);
        let (tiering, function) = (&self.tiering, &self.functions()[number as usize]);
        let Some(program) = Program::of(function) else { return };
        let policy = tiering.policy(function);
        let effort = match standing.is_hot || standing.heat >= policy.threshold(&program.tree, 0) {
            true if is_thorough => Effort::Thorough,
            true => Effort::Usual,
            false => Effort::Provisional {
                count: policy.provisional_count(&program.tree),
                is_whole: is_thorough || standing.revisions > 0,
            },
        };
        let mut known = history(&program);
        known.revisions += u32::from(standing.entry.is_some_and(|(_, is_outdated)| is_outdated));
        // What this run's failures have taught holds for the next.
        known.revisions += std::mem::take(&mut known.failures);
        drop(known);
        let request = tiering.new_request(function, program.clone(), None, effort);
        with_deep_stack(|| in_default_environment(|| tiering.compile(&request)));
        let mut known = history(&program);
        let is_too_late = effort.is_provisional() && known.is_hot;
        known.is_unkeepable = request.unit.portable.get().is_none() && !is_too_late;
        if !known.is_unkeepable {
            known.installed.retain(|_, unit| !unit.is_outdated.load(Relaxed));
        }
    }
}

impl Tiering {
    fn live_catalogues(&self) -> Vec<Arc<Catalogue>> {
        self.catalogues.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Compiles what has run of the functions that are kept between runs, or if thorough all of them,
    /// and saves that.
    pub fn optimise(&self, is_thorough: bool) {
        self.live_catalogues().iter().for_each(|catalogue| catalogue.optimise(is_thorough));
    }

    /// For a process that is exiting: saves, and leaves the compiling to a copy of the process, unless
    /// guests are to wait for it.
    pub fn save_and_optimise_when_idle(&self) {
        for catalogue in self.live_catalogues() {
            if self.options.strict {
                catalogue.check_restored();
            }
            if self.options.sync {
                catalogue.optimise(false);
                continue;
            }
            catalogue.save();
            if catalogue.is_worth_optimising()
                && !self.options.perf_map
                && catalogue.folder.has_room(0)
                && let Some(claim) = catalogue.folder.claim_optimiser(catalogue.key)
            {
                // SAFETY: the compiler always works beside running guests, and opens its own files.
                #[allow(unsafe_code)]
                unsafe {
                    exiting::when_idle(claim.as_fd(), || catalogue.optimise(false))
                };
            }
        }
    }
}
