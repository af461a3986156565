//! Functions that return in the middle and carry on later, as generators do.
//!
//! This is a rewriting of the tree, so neither tier knows of it: each suspension saves the live
//! variables, and the function begins by asking its record where to go on.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::sync::atomic::{AtomicI64, Ordering};

use perigord_heap::{HeapType, Trace, Tracer, Value, heap_type, layout};

use super::{Builder, Label};
use crate::tree::Variable;
use crate::tree::function::record;
use crate::tree::waits::Kind;
use crate::{
    Access, Effects, Function, Machine, Operand, Position, Reg, Region, SourceName, WaitingFrame,
    Width,
};

/// The saved frame of a function that has suspended. A new one starts its function afresh.
#[derive(Default)]
#[repr(C)]
pub struct Suspended {
    /// Unique among all trees, so that no function can resume another's frame. 0 is none.
    point: Cell<i64>,
    /// The address of the cells, how many there are and how many are in use, for trees to reach.
    start: Cell<i64>,
    capacity: Cell<i32>,
    used: Cell<i32>,
    cells: RefCell<Vec<u64>>,
}

heap_type!(Suspended, "suspended frame");

impl Suspended {
    /// Whether the last call with this record ended by suspending.
    #[inline]
    pub fn is_suspended(&self) -> bool {
        self.point.get() != 0
    }

    /// Its frame, if that is suspended in this function at a point that has a name.
    pub fn frame(&self, function: &Function) -> Option<WaitingFrame> {
        let (tree, kind) = (record(function).tree()?, Kind::Suspension(self.point.get()));
        let point = tree.waits.as_ref()?.points.iter().position(|point| point.kind == kind)?;
        let cells = self.cells.borrow();
        // SAFETY: only that point saves under this key, and it saves those variables in that order.
        unsafe {
            WaitingFrame::read((function.clone(), tree, point as u32), |at, _| {
                cells.get(at).copied()
            })
        }
    }

    /// Has it hold a frame. False if that is not at a suspension.
    pub fn set_frame(&self, frame: &WaitingFrame) -> bool {
        let Kind::Suspension(key) = frame.kind() else { return false };
        let cells = Vec::from_iter(frame.cells().map(|cell| cell.1));
        self.grow(cells.len() as i32);
        self.cells.borrow_mut().copy_from_slice(&cells);
        self.used.set(cells.len() as i32);
        self.point.set(key);
        true
    }

    /// Makes room for this many cells, whose contents are then lost.
    fn grow(&self, count: i32) {
        let mut cells = self.cells.borrow_mut();
        *cells = vec![0; count as usize];
        self.start.set(cells.as_mut_ptr() as i64);
        self.capacity.set(count);
    }
}

const fn field(width: Width, offset: usize) -> Access {
    Access::new(width, Region::THREAD, (layout::PAYLOAD + offset) as i32)
}

const POINT: Access = field(Width::I64, offset_of!(Suspended, point));
const START: Access = field(Width::I64, offset_of!(Suspended, start));
const CAPACITY: Access = field(Width::I32, offset_of!(Suspended, capacity));
const USED: Access = field(Width::I32, offset_of!(Suspended, used));

impl Trace for Suspended {
    fn trace(&self, tracer: &mut Tracer) {
        if self.is_suspended() {
            let start = self.start.get() as usize;
            // SAFETY: the range is within the vector's contents.
            unsafe { tracer.conservative(start, start + 8 * self.used.get() as usize) };
        }
    }
}

/// Where suspensions would save more than this in all, and take more code than the function itself,
/// the variables are kept on the heap throughout.
const FEW_SAVES: usize = 2000;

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
    name: Option<(SourceName, Position)>,
}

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
        self.suspend_at(None, results);
    }

    /// The same, at a point that has a name if the function's [frames do](Self::name_frames).
    pub fn suspend_at(&mut self, name: Option<SourceName>, results: &[Operand]) {
        let name = name.map(|name| (name, self.position));
        self.watch_suspension();
        let [save, resume] = [(); 2].map(|()| self.new_block());
        // Copied, so that a result from before an earlier suspension counts as live across it.
        let results = results.iter().map(|&result| self.get(super::Local(result))).collect();
        self.jump(save);
        self.switch_to(save);
        self.jump(resume);
        self.switch_to(resume);
        self.watch_after_call();
        match &mut self.resumption {
            Some(resumption) => resumption.points.push(Point { save, resume, results, name }),
            None => self.report("only a resumable function can suspend"),
        }
    }

    pub(super) fn finish_suspensions(&mut self) {
        static POINTS: AtomicI64 = AtomicI64::new(1);
        let Some(Resumption { record, dispatch, mut start, points }) = self.resumption.take()
        else {
            return;
        };
        let mut liveness = self.tree.liveness();
        self.handler = None;
        let resumptions = || points.iter().map(|point| point.resume.0);
        let saved: usize = resumptions().map(|block| liveness.count(block)).sum();
        if saved > FEW_SAVES + 2 * self.tree.variables.len() {
            start = self.spill(&liveness.live_in_any(resumptions()), start);
            liveness = self.tree.liveness();
        }
        self.switch_to(dispatch);
        self.guard_suspended(record);
        let none = self.constant(0_i64);
        // SAFETY: the record's type was just checked.
        let (taken, cells) = unsafe {
            let found = [POINT, START].map(|field| self.load(field, record.into(), None));
            self.store(POINT, record.into(), None, none.into());
            found.into()
        };
        let first = POINTS.fetch_add(points.len() as i64, Ordering::Relaxed);
        let cases: Vec<_> =
            (first..).zip(&points).map(|(key, _)| (key, self.new_block())).collect();
        self.switch(taken, &cases, start);

        for (point, &(key, restore)) in points.iter().zip(&cases) {
            let parameters = self.tree.parameter_count;
            let live = liveness.live_in(point.resume.0).filter(|&it| it >= parameters);
            self.switch_to(restore);
            let accesses = (0..).step_by(8).zip(live).map(|(offset, variable)| {
                let width = Width::of(self.tree.variables[variable as usize]);
                (Access::new(width, Region::THREAD, offset), variable)
            });
            let accesses: Vec<_> = accesses.collect();
            if let Some((name, position)) = point.name.clone() {
                self.add_wait(name, Kind::Suspension(key), position);
                if let Some(added) = self.tree.waits.as_mut().and_then(|it| it.points.last()) {
                    added.needed.get_or_init(|| accesses.iter().map(|it| it.1).collect());
                }
            }
            for &(access, variable) in &accesses {
                // SAFETY: only this point saves under this key, and it saves these variables.
                let saved = unsafe { self.load(access, cells, None) };
                self.assign(variable, self.input(saved));
            }
            self.jump(point.resume);

            self.drafts[point.save.0 as usize].ended = false;
            self.switch_to(point.save);
            self.save(record, key, &accesses);
            self.ret(&point.results);
        }
    }

    fn guard_suspended(&mut self, record: Reg<Value>) {
        let class = Suspended::class().address() as i64;
        _ = self.guard_header(record).and_then(|header| {
            self.guard_eq(header, class, "a resumable function needs a Suspended record")
        });
    }

    fn save(&mut self, record: Reg<Value>, key: i64, variables: &[(Access, Variable)]) {
        self.guard_suspended(record);
        let (key, count) = (self.constant(key), self.constant(variables.len() as i32));
        // SAFETY: the record's type was just checked, and it is given room for the variables.
        unsafe {
            let capacity = self.load(CAPACITY, record.into(), None).typed::<i32>();
            let is_small = self.lt(capacity, count);
            self.if_then(is_small, |b| {
                let effects = Effects::PURE.writing(Region::THREAD);
                _ = b.builtin("grow a frame", effects, (record, count), |_, (record, count)| {
                    record.cast::<Suspended>().inspect(|record| record.grow(count));
                    Ok(())
                });
            });
            let cells = self.load(START, record.into(), None);
            for &(access, variable) in variables {
                self.store(access, cells, None, self.operand_of(variable));
            }
            self.store(USED, record.into(), None, count.into());
            self.store(POINT, record.into(), None, key.into());
        }
    }
}
