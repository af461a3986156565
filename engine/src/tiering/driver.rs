//! Moves an interpreter's frame between plain code, the recorder and specialised code.
//!
//! Plain code hands a frame over at a hot key. That key is recorded for a while, and then compiled with
//! all that has followed it. Code that deoptimises is recorded for a few more keys. Each of these gives
//! the frame back rather than calling the next, so a loop cannot fill the stack.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perigord_ast::tier::{
    Pair, RETURNED, Stance, count_down, keeping_errno, pair, record, shared, sparing_errno,
};
use perigord_ast::{Function, Thread};
use perigord_interp::{Ending, Guide, Program, Recorder, Resume, SuspendedFrame};
use perigord_profiler::Variant;

use super::specialiser::{Entry, Key, Specialiser, hints};
use super::{Catalogue, Tiering, history};

/// How often plain code comes to a key before that is recorded.
const THRESHOLD: u32 = 500;
/// How often a key is recorded before its profile is trusted.
const ENOUGH_RUNS: u32 = 40;
/// How many keys are recorded in order to compile one, at most.
const MOST_RECORDED: u32 = 6000;
/// How many keys in a row that have been recorded enough end a recording: for a compilation, and after a deopt.
const PATIENCE: u32 = 400;
const PATIENCE_AFTER_DEOPT: u32 = 100;
/// How much heat a key gains when specialised code calls for it, and when such code leaves at it.
const CALLED: u32 = 50;
const LEFT_AT: u32 = 4;
/// How many frames and recordings may wait beneath the plain frames that have taken their places.
const MOST_NESTED: u32 = 32;

thread_local! {
    static NESTED: Cell<u32> = const { Cell::new(0) };
}

/// One recording.
struct Recording<'a> {
    tiering: &'a Tiering,
    thread: &'a Thread,
    patience: u32,
    /// How many keys in a row have had nothing to teach, and how many there have been.
    idle: Cell<u32>,
    spent: Cell<u32>,
}

/// How a frame has come to a key.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Plain,
    Called,
    Left,
    Recorded,
}

enum Course {
    Run(Arc<Entry>),
    Record(Arc<Variant>),
    Compile(Arc<Entry>),
    Stay,
}

fn running(function: &Function) -> Arc<Program> {
    sparing_errno(|| Program::of(function)).expect("it is running")
}

impl Guide for Recording<'_> {
    fn program(&self, function: &Function) -> Option<Arc<Program>> {
        // One that has run only as code from the cache has no tree yet.
        let has_run = record(function).is_compiled();
        Program::of(function).or_else(|| has_run.then(|| Catalogue::program_of_restored(function)))
    }

    fn variant(
        &self,
        function: &Function,
        program: &Program,
        junction: usize,
        key: u64,
    ) -> (Arc<Variant>, bool) {
        let specialiser = Specialiser::ensure(self.tiering, function, program);
        let (variant, has_code) = specialiser.with_key(self.thread, program, key, |it| {
            (it.variant.clone(), it.compiled(junction).is_some())
        });
        let runs = variant.runs.load(Relaxed);
        self.idle.set(if runs < self.tiering.enough_runs() {
            0
        } else {
            self.idle.get().saturating_add(1)
        });
        self.spent.set(self.spent.get().saturating_add(1));
        let goes_on = self.tiering.options.check_hints
            || !has_code && self.idle.get() <= self.patience && self.spent.get() <= MOST_RECORDED;
        variant.runs.store(runs.saturating_add(goes_on.into()), Relaxed);
        (variant, goes_on)
    }

    unsafe fn finish(&self, function: &Function, program: &Program, stance: Stance) -> Pair {
        // SAFETY: the caller's promise.
        unsafe { self.tiering.finish(self.thread, function, program, stance, Arrival::Recorded) }
    }
}

impl Tiering {
    fn key_threshold(&self) -> u32 {
        self.options.threshold.unwrap_or(THRESHOLD).max(1)
    }

    pub(super) fn enough_runs(&self) -> u32 {
        self.key_threshold().min(ENOUGH_RUNS)
    }

    /// How often plain code passes a key between two looks at it.
    fn period(&self) -> u8 {
        self.key_threshold().min(250) as u8
    }

    /// Gives how the frame has ended, and how many keys were recorded.
    fn record(
        &self,
        thread: &Thread,
        program: &Program,
        patience: u32,
        run: impl FnOnce(Recorder<'_>) -> Ending,
    ) -> (Ending, u32) {
        let recording =
            Recording { tiering: self, thread, patience, idle: 0.into(), spent: 0.into() };
        let beneath = NESTED.replace(NESTED.get() + 1);
        let ending =
            run(Recorder::new(thread, &recording, &hints(program).frozen, beneath < MOST_NESTED));
        NESTED.set(beneath);
        (ending, recording.spent.get())
    }

    fn course(
        &self,
        program: &Program,
        key: &mut Key,
        junction: usize,
        arrival: Arrival,
    ) -> Course {
        let (runs, threshold) = (key.variant.runs.load(Relaxed), self.key_threshold());
        // What another key's recording has passed through is likely to be part of that key's code.
        let may_be_covered =
            runs > 0 && key.spent == 0 && Arc::strong_count(&self.waiting_entries) > 1;
        key.heat = match arrival {
            Arrival::Recorded => return Course::Stay,
            Arrival::Called => key.heat.saturating_add(CALLED),
            _ if may_be_covered => 0,
            Arrival::Left => key.heat.saturating_add(LEFT_AT),
            // The first look comes at once.
            Arrival::Plain if key.heat == 0 => 1,
            Arrival::Plain => key.heat.saturating_add(self.period().into()),
        };
        if key.heat < threshold {
            Course::Stay
        } else if runs < self.enough_runs() && key.spent < MOST_RECORDED {
            Course::Record(key.variant.clone())
        } else {
            let specialiser = Specialiser::of(program).expect("it has the key");
            key.spent = key.spent.max(1);
            Course::Compile(specialiser.entry_of(program, junction, key))
        }
    }

    /// Runs a frame that plain code has handed over.
    ///
    /// # Safety
    /// As for [`drive`](Self::drive).
    pub(super) unsafe fn take_frame(
        &self,
        thread: &Thread,
        function: &Function,
        program: &Program,
        stance: Stance,
    ) -> Ending {
        let (record, beneath) = (record(function), NESTED.get());
        // SAFETY: the caller's promise. The chain's links are live.
        unsafe {
            let is_interpreted = (*shared(thread).anchor.top.get()).function == function.address();
            match self.drive(thread, function, program, stance, Arrival::Plain) {
                // That saves compiling the whole interpreter again, for its loop.
                Ending::Stopped(stance)
                    if is_interpreted && record.is_compiled() && beneath < MOST_NESTED =>
                {
                    NESTED.set(beneath + 1);
                    let result = thread.run_plainly(record, hints(program), &stance);
                    NESTED.set(beneath);
                    Ending::Left(result)
                }
                ending => ending,
            }
        }
    }

    /// Runs a frame on from a junction, for as long as there is code or anything to record.
    ///
    /// # Safety
    /// The program is the function's, and a frame of it stands there.
    unsafe fn drive(
        &self,
        thread: &Thread,
        function: &Function,
        program: &Program,
        mut stance: Stance,
        mut arrival: Arrival,
    ) -> Ending {
        let specialiser = sparing_errno(|| Specialiser::ensure(self, function, program));
        loop {
            let (junction, key) = (stance.junction, stance.key);
            let course = sparing_errno(|| {
                specialiser.with_key(thread, program, key, |key| match key.compiled(junction) {
                    Some(entry) => Course::Run(entry.clone()),
                    None if self.options.check_hints => Course::Record(key.variant.clone()),
                    None => self.course(program, key, junction, arrival),
                })
            });
            let is_wanted = matches!(course, Course::Run(_) | Course::Record(_));
            if is_wanted || arrival == Arrival::Plain {
                count_down(key, if is_wanted { 0 } else { self.period() - 1 });
            }
            (stance, arrival) = match course {
                Course::Stay => return Ending::Stopped(stance),
                Course::Compile(entry) => {
                    keeping_errno(|| self.specialise(thread, specialiser, program, &entry));
                    (stance, Arrival::Recorded)
                }
                Course::Run(entry) => {
                    let (mut next, mut cells) = (None, stance.values);
                    cells.insert(0, &raw mut next as u64);
                    // SAFETY: the entry takes itself out, and has the junction's types.
                    let result = unsafe {
                        entry.shortcuts.add(&entry.shortcut);
                        record(&entry.shortcut.function).call(thread, cells.as_ptr())
                    };
                    match next {
                        Some(next) => (next, Arrival::Left),
                        None => return Ending::Left(result),
                    }
                }
                Course::Record(variant) => {
                    variant.runs.fetch_add(1, Relaxed);
                    // SAFETY: the caller's promise.
                    let run =
                        |recorder: Recorder<'_>| unsafe { recorder.run(program, variant, &stance) };
                    let (ending, spent) = self.record(thread, program, PATIENCE, run);
                    sparing_errno(|| {
                        specialiser.with_key(thread, program, key, |it| {
                            it.spent = it.spent.saturating_add(spent + 1)
                        })
                    });
                    match ending {
                        Ending::Stopped(next) => (next, Arrival::Recorded),
                        left => return left,
                    }
                }
            };
        }
    }

    /// Has an entry compiled, unless it is waiting for that or has to wait longer.
    fn specialise(&self, thread: &Thread, specialiser: &Specialiser, of: &Program, entry: &Entry) {
        let function = &entry.shortcut.function;
        let prepared = function.prepare_ahead(thread, 1).ok().and_then(|()| Program::of(function));
        let program = prepared.expect("its tree is built, and small");
        let mut history = history(&program);
        history.specialisation = Some(entry.specialisation.clone());
        let wait = self.key_threshold().saturating_mul(1 << history.failures.min(20));
        let is_refused = history.declined.contains(&None);
        drop(history);
        let is_due = |key: &mut Key| key.heat >= wait && (key.heat = 0, true).1;
        if !is_refused && specialiser.with_key(thread, of, entry.shortcut.key, is_due) {
            self.request(thread, function, program, None);
        }
    }

    /// Does all that is left for a frame to do.
    unsafe fn finish(
        &self,
        thread: &Thread,
        function: &Function,
        program: &Program,
        stance: Stance,
        arrival: Arrival,
    ) -> Pair {
        // SAFETY: the promise to `drive`.
        unsafe {
            match self.drive(thread, function, program, stance, arrival) {
                Ending::Left(result) => result,
                Ending::Stopped(stance) => {
                    thread.run_plainly(record(function), hints(program), &stance)
                }
            }
        }
    }

    /// Gives a frame back to the driver that waits at `handover`, or if that is zero, finishes it.
    ///
    /// # Safety
    /// Specialised code has brought a frame of the function to this stance, and was given `handover`.
    pub(super) unsafe fn leave_specialised(
        &self,
        thread: &Thread,
        function: &Function,
        handover: u64,
        stance: Stance,
        is_called: bool,
    ) -> Pair {
        // SAFETY: the caller's promise.
        if let Some(waiting) = unsafe { (handover as *mut Option<Stance>).as_mut() } {
            *waiting = Some(stance);
            return pair(0, RETURNED);
        }
        let program = running(function);
        let arrival = if is_called { Arrival::Called } else { Arrival::Left };
        // SAFETY: the caller's promise.
        unsafe { self.finish(thread, function, &program, stance, arrival) }
    }

    /// Carries on the frames that specialised code has given up. The first is its entry's.
    ///
    /// # Safety
    /// As for [`perigord_interp::resume`].
    pub(super) unsafe fn resume(
        &self,
        thread: &Thread,
        frames: &[&SuspendedFrame],
        how: Resume,
        values: &[u64],
        repeats: u32,
    ) -> Pair {
        let function = &frames[1].function;
        let program = running(function);
        // What has changed here has often changed further on too, and one compilation should know of it all.
        let patience = if repeats.is_power_of_two() { PATIENCE_AFTER_DEOPT } else { 0 };
        // SAFETY: the caller's promise. An entry's frame has only its first parameter.
        unsafe {
            let run = |recorder: Recorder<'_>| recorder.resume(&frames[1..], how, &values[1..]);
            match self.record(thread, &program, patience, run).0 {
                Ending::Left(result) => result,
                Ending::Stopped(stance) => {
                    self.leave_specialised(thread, function, values[0], stance, false)
                }
            }
        }
    }
}
