//! Has a Swift function that a script may throw through [clean up](crate::cleanup).
//!
//! Each of its calls gets a handler that hands over the live values. The instructions that the
//! clean-up then wants are lowered one by one, each as a function of its operands.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use perigord_bitcode::{Attribute, Body, Call, Op, TypeId, ValueId};
use perigord_engine::{Effects, Function, Thread, Type, Unwind};

use super::emit::{Cell, Cells, Emitter};
use super::slots::Slots;
use super::survey::Survey;
use super::{Lowered, Lowering};
use crate::basics::operands::{callee_global, local_operands, op_of};
use crate::basics::{locked, names, prototype, shape};
use crate::cleanup::{self, Frame, Step};
use crate::image::positions::Positions;
use crate::runtime::swift;

/// The most cells that a handler takes. Values past that count as unknown.
const MAX_SAVED: usize = 4000;

pub(super) struct CleanUps {
    live: BTreeMap<usize, Vec<ValueId>>,
    shared: Arc<Shared>,
}

/// What a function's handlers have in common.
struct Shared {
    function: Arc<Positions>,
    /// Each fixed `alloca`, with its offset in the frame, or else its size.
    slots: Vec<(ValueId, Result<u64, u64>)>,
    steps: Mutex<HashMap<Step, Function>>,
}

/// What a cell that a handler is given stands for. The frame's address comes first.
#[derive(Clone, Copy)]
enum Saved {
    Value(ValueId),
    /// A slot's number, and the offset and length of some of its bytes.
    Slice(usize, usize, usize),
}

impl CleanUps {
    /// `None` unless the function needs handlers.
    pub fn of(function: &Arc<Positions>, body: &Body, slots: &Slots) -> Option<CleanUps> {
        let symbol = &*body.module().global(function.function).name;
        let is_async =
            || body.instructions().iter().any(|it| it.op.call().is_some_and(|it| it.must_tail));
        let has_calls =
            || body.instructions().iter().any(|it| cleanup::may_reach_script(body, &it.op));
        (function.unit.image().meets_scripts
            && symbol.starts_with("$s")
            && !is_async()
            && has_calls()
            && cleanup::is_needed(body, symbol))
        .then(|| {
            function.has_clean_ups.store(true, Relaxed);
            let slots = slots
                .starts()
                .map(|(id, _, size)| (id, slots.frame_offset(id).ok_or(size)))
                .collect();
            let shared = Shared { function: function.clone(), slots, steps: Mutex::default() };
            CleanUps { live: cleanup::live_across_calls(body), shared: Arc::new(shared) }
        })
    }
}

impl Lowering<'_, '_> {
    /// Lowers a call, with a handler if it needs one.
    pub fn call_with_clean_up(&mut self, op: &Op, call: &Call, ty: TypeId) -> Lowered<Cells> {
        let site = self.e.position() as usize - 1;
        let Some(CleanUps { live, shared }) =
            self.clean_ups.as_ref().filter(|_| cleanup::may_reach_script(self.body, op))
        else {
            return self.call(call, ty);
        };
        let (live, shared) = (live[&site].clone(), shared.clone());
        let is_native = |&id: &_| !self.unit.image().instance.contains(self.unit.address(id));
        let library = callee_global(self.body, call.callee)
            .filter(is_native)
            .map(|id| &*self.unit.module.global(id).name);
        let library = library.filter(|name| names::is_in_swift_library(name));
        let is_in_library = self.e.variable_with(Cell::word(library.is_some().into()));
        let (handler, returned) = (self.e.label(), self.e.label());
        let outer = self.e.set_handler(Some(handler));
        let outcome = self.call(call, ty);
        if library.is_some()
            && (0..call.arguments.len())
                .any(|it| call.attributes.parameter(it).has(Attribute::SwiftError))
        {
            self.e.set(is_in_library, Cell::word(0));
            self.e.b.builtin_cells("rethrow", Effects::ANY, &[], &[], |thread, _, _| {
                swift::rethrow(thread)
            });
        }
        self.e.set_handler(outer);
        self.e.jump(returned);

        self.e.enter(handler);
        let (meanings, cells): (Vec<_>, Vec<_>) = self.saved(&live).into_iter().unzip();
        let first = [self.frame.base, self.e.get(is_in_library)];
        let operands = self.e.operands(&[&first, &cells[..]].concat());
        self.e.b.builtin_cells(
            "clean up",
            Effects::ANY,
            &operands,
            &[],
            move |thread, cells, _| {
                Err(shared.unwind(
                    thread,
                    site,
                    cells[0],
                    library.filter(|_| cells[1] != 0),
                    meanings.iter().zip(&cells[2..]),
                ))
            },
        );
        self.e.b.unwind();
        self.e.enter(returned);
        outcome
    }

    fn saved(&mut self, live: &[ValueId]) -> Vec<(Saved, Cell)> {
        let (mut saved, mut wanted) = (Vec::new(), BTreeSet::from_iter(live.iter().copied()));
        while let Some(id) = wanted.pop_last() {
            let mut cells = Vec::new();
            if let (Some((slot, 0)), None | Some(Op::Alloca { .. })) =
                (self.slots.promoted(id), op_of(self.body, id))
            {
                for (_, slice) in self.slots.all_slices().filter(|it| it.0 == slot) {
                    let meaning =
                        Saved::Slice(slot, slice.offset as usize, slice.scalar.bytes() as usize);
                    cells.push((meaning, self.e.get(slice.variable)));
                }
            } else if let Some(op) = op_of(self.body, id).filter(|_| self.indexed.contains_key(&id))
            {
                wanted.extend(local_operands(self.body, op));
            } else if !self.slots.knows(id) && id.index() >= self.unit.module.value_count() {
                cells.extend(
                    self.value(id).into_iter().flatten().map(|cell| (Saved::Value(id), cell)),
                );
            }
            if saved.len() + cells.len() <= MAX_SAVED {
                saved.extend(cells);
            }
        }
        saved
    }
}

impl Shared {
    fn unwind<'a>(
        &self,
        thread: &Thread,
        site: usize,
        base: u64,
        library: Option<&str>,
        saved: impl Iterator<Item = (&'a Saved, &'a u64)>,
    ) -> Unwind {
        let Some(body) = self.function.body() else { return thread.unwinding() };
        // A promoted `alloca` has no address that anything knows, so any memory will do for it.
        let mut buffers = Vec::from_iter(
            self.slots.iter().map(|it| vec![0_u8; it.1.err().unwrap_or(0) as usize]),
        );
        let mut values = HashMap::<_, cleanup::Cells>::new();
        for (&meaning, cell) in saved {
            match meaning {
                Saved::Value(id) => values.entry(id).or_default().push(*cell),
                Saved::Slice(slot, at, bytes) => {
                    buffers[slot][at..at + bytes].copy_from_slice(&cell.to_le_bytes()[..bytes])
                }
            }
        }
        for ((id, place), buffer) in self.slots.iter().zip(&mut buffers) {
            values.insert(
                *id,
                [place.map_or(buffer.as_mut_ptr() as u64, |offset| base + offset)][..].into(),
            );
        }
        let run = |step, cells: &[u64]| {
            let function =
                locked(&self.steps).entry(step).or_insert_with(|| self.lower(body, step)).clone();
            let mut results = cleanup::Cells::from_elem(0, function.results().len());
            // SAFETY: the cells are those of the step's operands, and bitcode is trusted.
            unsafe { thread.call_cells(&function, cells, &mut results) }.map(|()| results)
        };
        cleanup::unwind(&Frame {
            thread,
            function: &self.function,
            body,
            site,
            values,
            library,
            run: &run,
        })
    }

    fn lower(&self, body: &Body<'static>, step: Step) -> Function {
        let Positions { unit, function: id, .. } = *self.function;
        let (operands, result) = match step {
            Step::Instruction(index) => (
                local_operands(body, &body.instructions()[index].op),
                body.instructions()[index].result,
            ),
            Step::Constant(constant) => (Vec::new(), Some(constant)),
        };
        let types = |id| -> Vec<Type> {
            shape::cell_types(
                &shape::leaves(unit.module.types(), body.type_of(id)).unwrap_or_default(),
            )
            .collect()
        };
        let parameters = Vec::from_iter(operands.iter().flat_map(|&it| types(it)));
        let function =
            Function::shared("clean-up", &parameters, &result.map(types).unwrap_or_default());
        let (survey, prototype) = (
            Survey::blank(body),
            prototype::of_function(&unit.module, id).expect("it has been lowered"),
        );
        let defined = function.define(|builder| {
            builder.hide_from_traces();
            let mut lowering = Lowering::new(
                Emitter::new(builder),
                &self.function,
                body,
                &prototype,
                &survey,
                Slots::default(),
            );
            let mut next = 0..;
            for &operand in &operands {
                let cells = next
                    .by_ref()
                    .take(types(operand).len())
                    .map(|it| lowering.e.cell(lowering.e.b.parameter(it)))
                    .collect();
                lowering.define(operand, cells);
            }
            let done = match step {
                Step::Instruction(index) => {
                    lowering.e.set_position(index as u32 + 1);
                    lowering.instruction(&body.instructions()[index])
                }
                Step::Constant(_) => Ok(()),
            };
            match done.and_then(|()| result.map_or(Ok(Cells::new()), |it| lowering.value(it))) {
                Ok(cells) => lowering.e.give(&cells),
                Err(problem) => lowering.fault_for(problem),
            }
        });
        defined.expect("an instruction is well formed by itself");
        unit.image().instance.add_functions([function.clone()]);
        function
    }
}
