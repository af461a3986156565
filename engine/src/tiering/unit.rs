//! One compilation of a function, as its machine code and its assumptions know it.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use std::sync::{Arc, OnceLock};

use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use perigord_ast::tier::{Dependent, Pair};
use perigord_ast::tree::BlockId;
use perigord_ast::{Function, Thread};
use perigord_interp::{Program, Resume, SuspendedFrame};

use super::{Effort, History, Tiering, TieringOptions, history};

/// One compilation of a function.
pub struct Unit {
    is_valid: AtomicBool,
    /// Deopts still to come before the function is compiled again.
    pub(super) tolerated_deopts: AtomicU32,
    /// Whether it has taken one, so that the profile now knows more than the code.
    pub(super) is_outdated: AtomicBool,
    /// The code in the form that another process can take, if it has one.
    pub(super) portable: OnceLock<Bytes>,
    /// How many it has taken since it was superseded, and when that was last looked at.
    late_deopts: Mutex<(u32, Instant)>,
    effort: Effort,
    is_superseded: AtomicBool,
    function: Function,
    name: Arc<str>,
    osr_entry: Option<BlockId>,
    tiering: Arc<Tiering>,
}

impl Unit {
    pub(super) fn new(
        tiering: Arc<Tiering>,
        function: Function,
        name: Arc<str>,
        osr_entry: Option<BlockId>,
        effort: Effort,
        deopts: u32,
    ) -> Unit {
        Unit {
            is_valid: true.into(),
            tolerated_deopts: deopts.into(),
            is_superseded: false.into(),
            function,
            is_outdated: false.into(),
            late_deopts: Mutex::new((0, Instant::now())),
            portable: OnceLock::new(),
            effort,
            name,
            osr_entry,
            tiering,
        }
    }

    /// The function.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// For on-stack replacement, the header of the running loop at which the code is entered.
    pub fn osr_entry(&self) -> Option<BlockId> {
        self.osr_entry
    }

    /// Why it is compiled.
    pub fn effort(&self) -> Effort {
        self.effort
    }

    /// The engine's options.
    pub fn options(&self) -> &TieringOptions {
        &self.tiering.options
    }

    /// Says something about this compilation, if that is wanted.
    pub fn trace(&self, what: fmt::Arguments<'_>) {
        self.tiering.trace(format_args!("{self}: {what}"));
    }

    /// As [`perigord_interp::resume`], for specialised code that has left at this place `repeats` times before.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn resume(
        &self,
        thread: &Thread,
        frames: &[&SuspendedFrame],
        how: Resume,
        values: &[u64],
        repeats: u32,
    ) -> Pair {
        // SAFETY: the caller's promise.
        unsafe { self.tiering.resume(thread, frames, how, values, repeats) }
    }

    /// True until one of the code's assumptions fails.
    pub fn validity(&self) -> &AtomicBool {
        &self.is_valid
    }

    /// How many deopts all of the engine's code has taken.
    pub fn deopts(&self) -> u64 {
        self.tiering.stats.lock().exits
    }

    pub(super) fn install(&self, program: &Program, code: Option<usize>) {
        // SAFETY: the code was compiled from this program, whose history keeps it.
        unsafe { program.install(&self.function, self.osr_entry, code) }
    }

    /// Goes back to a lower tier, which adds to the profile until the function is hot again.
    fn withdraw(&self, program: &Program, history: &mut History) {
        history.installed.remove(&self.osr_entry);
        self.install(program, history.baseline.filter(|_| self.osr_entry.is_none()));
        let policy = self.tiering.policy(&self.function);
        let baseline = policy.baseline.filter(|_| history.baselines == 0);
        program.cool(baseline.unwrap_or_else(|| policy.threshold(&program.tree, history.failures)));
    }

    /// Provisional code has left for the interpreter, which takes over. `is_hot` says that it has used
    /// up its count.
    pub fn expire(&self, reason: &dyn fmt::Display, is_hot: bool) {
        self.count_exit(reason);
        let Some(program) = Program::of(&self.function) else { return };
        let mut history = history(&program);
        if self.is_installed(&history) {
            history.is_hot |= is_hot;
            history.revisions = if is_hot { 0 } else { history.revisions + 1 };
            self.withdraw(&program, &mut history);
        }
    }

    fn is_installed(&self, history: &History) -> bool {
        history.installed.get(&self.osr_entry).is_some_and(|it| std::ptr::eq(&**it, self))
    }

    /// The code has left for the interpreter, for a reason that another compilation would not remove.
    pub fn count_exit(&self, reason: &dyn fmt::Display) {
        self.tiering.stats.lock().exits += 1;
        self.tiering.trace(format_args!("exit from {self}: {reason}"));
    }

    /// Hurries the replacement. If the code runs for only microseconds between deopts, a lower tier is faster meanwhile.
    fn withdraw_if_futile(&self) {
        const BATCH: u32 = 32;
        let (count, since) = &mut *self.late_deopts.lock();
        *count += 1;
        let program = count.is_multiple_of(BATCH).then(|| Program::of(&self.function));
        let Some(program) = program.flatten() else { return };
        let mut history = history(&program);
        let is_specialised = history.specialisation.is_some();
        history.heat.fetch_add(if is_specialised { BATCH } else { 1 }, Relaxed);
        let elapsed = std::mem::replace(since, Instant::now()).elapsed();
        let least = match history.baseline {
            _ if is_specialised => 8,
            Some(_) => 2,
            None => 0,
        };
        if elapsed < Duration::from_micros(least) * BATCH && self.is_installed(&history) {
            self.withdraw(&program, &mut history);
        }
    }

    /// The code has left for the interpreter. `unrecorded` says that no profile will show why.
    pub fn deoptimised(&self, thread: &Thread, reason: &dyn fmt::Display, unrecorded: bool) {
        if self.effort.is_provisional() {
            return self.expire(reason, false);
        }
        self.count_exit(reason);
        self.is_outdated.store(true, Relaxed);
        if self.is_superseded.load(Relaxed) {
            self.withdraw_if_futile();
        }
        // The profile learns of a deopt only after this, so the first never leads to a compilation.
        let is_tolerated = self
            .tolerated_deopts
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .is_ok();
        if is_tolerated || !self.is_valid.load(Relaxed) || self.is_superseded.load(Relaxed) {
            return;
        }
        let Some(program) = Program::of(&self.function) else { return };
        let mut history = history(&program);
        if history.is_queued || self.is_superseded.swap(true, Relaxed) {
            return;
        }
        history.failures += 1;
        history.cautious |= unrecorded;
        if history.baseline.is_some() && self.tiering.policy(&self.function).is_dynamic {
            return self.withdraw(&program, &mut history);
        }
        let outer =
            self.osr_entry.and_then(|it| program.profile.busy_loop_around(&program.tree, it));
        if outer.is_some() {
            // The outer loop's code will serve for both.
            history.installed.remove(&self.osr_entry);
            self.install(&program, None);
            if history.installed.contains_key(&outer) {
                return;
            }
        }
        drop(history);
        self.tiering.request(thread, &self.function, program, outer.or(self.osr_entry));
    }
}

impl Dependent for Unit {
    fn invalidate(&self, assumption: &'static str) {
        let Some(program) =
            Program::of(&self.function).filter(|_| self.is_valid.swap(false, SeqCst))
        else {
            return;
        };
        let mut history = history(&program);
        if self.is_installed(&history) {
            history.failures += 1;
            self.withdraw(&program, &mut history);
            self.tiering.stats.lock().invalidations += 1;
            self.tiering.trace(format_args!("invalidated {self}: {assumption}"));
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.osr_entry.iter().try_for_each(|osr_entry| write!(f, " (loop {osr_entry})"))
    }
}
