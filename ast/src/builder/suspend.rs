//! Functions that return in the middle and carry on later, as generators do.
//!
//! This is a rewriting of the tree, so neither tier knows of it: each suspension saves the live
//! variables, and the function begins by asking its record where to go on.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicI64, Ordering};

use perigord_heap::{Gc, Trace, Tracer, Value, heap_type};

use super::{Builder, Label};
use crate::{Access, Effects, FaultKind, Machine, Operand, Reg, Region, Thread, Unwind, Width};

/// The saved frame of a function that has suspended. A new one starts its function afresh.
#[derive(Default)]
pub struct Suspended {
    /// Unique among all trees, so that no function can resume another's frame. 0 is none.
    point: Cell<i64>,
    cells: RefCell<Vec<u64>>,
}

heap_type!(Suspended, "suspended frame");

impl Suspended {
    /// Whether the last call with this record ended by suspending.
    pub fn is_suspended(&self) -> bool {
        self.point.get() != 0
    }

    fn of(thread: &Thread, record: Value) -> Result<Gc<Suspended>, Unwind> {
        let problem = "a resumable function needs a Suspended record";
        record.cast().ok_or_else(|| thread.fault(FaultKind::Misuse, problem))
    }
}

impl Trace for Suspended {
    fn trace(&self, tracer: &mut Tracer) {
        if self.is_suspended() {
            let cells = self.cells.borrow().as_ptr_range();
            // SAFETY: the range is the vector's contents.
            unsafe { tracer.conservative(cells.start as usize, cells.end as usize) };
        }
    }
}

pub(super) struct Resumption {
    record: Reg<Value>,
    dispatch: Label,
    start: Label,
    points: Vec<Point>,
}

struct Point {
    save: Label,
    resume: Label,
    results: Vec<Operand>,
}

const EFFECTS: Effects = Effects::PURE.writing(Region::THREAD).throwing();

impl Builder {
    /// Lets the function [`suspend`](Self::suspend) into a [`Suspended`] record. Call this first:
    /// the steps before it run on every call, those after it only on a fresh start.
    pub fn resumable(&mut self, record: Reg<Value>) {
        let [dispatch, start] = [(); 2].map(|()| self.new_block());
        self.jump(dispatch);
        self.switch_to(start);
        self.resumption = Some(Resumption { record, dispatch, start, points: Vec::new() });
    }

    /// Returns `results`. The next call with the same record goes on from here, with all operands
    /// and variables as they were, except that the parameters are that call's.
    pub fn suspend(&mut self, results: &[Operand]) {
        let [save, resume] = [(); 2].map(|()| self.new_block());
        // Copied, so that a result from before an earlier suspension counts as live across it.
        let results = results.iter().map(|&result| self.get(super::Local(result))).collect();
        self.jump(save);
        self.switch_to(save);
        self.jump(resume);
        self.switch_to(resume);
        match &mut self.resumption {
            Some(resumption) => resumption.points.push(Point { save, resume, results }),
            None => self.report("only a resumable function can suspend"),
        }
    }

    pub(super) fn finish_suspensions(&mut self) {
        static POINTS: AtomicI64 = AtomicI64::new(1);
        let Some(Resumption { record, dispatch, start, points }) = self.resumption.take() else {
            return;
        };
        let liveness = self.tree.liveness();
        self.handler = None;
        self.switch_to(dispatch);
        let taken = self.builtin("resume", EFFECTS, (record,), |thread, (record,)| {
            let record = Suspended::of(thread, record)?;
            Ok((record.point.take(), record.cells.borrow().as_ptr() as i64))
        });
        let Ok((taken, cells)) = taken else { return };
        let first = POINTS.fetch_add(points.len() as i64, Ordering::Relaxed);
        let cases: Vec<_> =
            (first..).zip(&points).map(|(key, _)| (key, self.new_block())).collect();
        self.switch(taken, &cases, start);

        for (point, &(key, restore)) in points.iter().zip(&cases) {
            let live = liveness.live_in(point.resume.0);
            let live = &live[live.partition_point(|&it| it < self.tree.parameter_count)..];
            self.switch_to(restore);
            for (offset, &variable) in (0..).step_by(8).zip(live) {
                let width = Width::of(self.tree.variables[variable as usize]);
                let access = Access::new(width, Region::THREAD, offset);
                // SAFETY: only this point saves under this key, and it saves these variables.
                let saved = unsafe { self.load(access, cells.into(), None) };
                self.assign(variable, self.input(saved));
            }
            self.jump(point.resume);

            self.drafts[point.save.0 as usize].ended = false;
            self.switch_to(point.save);
            let saved = live.iter().map(|&variable| self.operand_of(variable));
            let arguments: Vec<_> = [record.into()].into_iter().chain(saved).collect();
            self.builtin_cells("suspend", EFFECTS, &arguments, &[], move |thread, arguments, _| {
                // SAFETY: the first argument is the record, which "resume" takes as a value.
                let record = Suspended::of(thread, unsafe { Value::from_bits(arguments[0]) })?;
                record.point.set(key);
                arguments[1..].clone_into(&mut record.cells.borrow_mut());
                Ok(())
            });
            self.ret(&point.results);
        }
    }
}
