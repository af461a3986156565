//! `setjmp`. A `longjmp` is an exception that only the function which set its buffer catches.
//!
//! A function that a signal handler may jump to also runs in a [checkpoint](crate::runtime::checkpoints).

use std::collections::BTreeMap;

use perigord_bitcode::{Body, Call, Constant, ConstantKind, Value, ValueId};
use perigord_engine::{FaultKind, Label, Type};

use super::emit::{Cell, Cells, Emitter, Variable};
use super::values::Held;
use super::{Lowered, Lowering};
use crate::basics::assembly::exposes_registers;
use crate::basics::operands::callee_global;
use crate::image::Image;
use crate::runtime::{native_jumps, signals};

/// The most values that a checkpoint keeps for one call of `setjmp`.
const MAX_SAVED: usize = 4000;

pub(super) struct Jumps {
    /// The handler of every block.
    dispatcher: Label,
    /// What `setjmp` gives.
    result: Variable,
    /// Where each `setjmp` returns to, and the variables that a checkpoint keeps for it.
    sites: Vec<(Label, Vec<Variable>)>,
    /// Where a checkpointed function goes when it is called again.
    reentry: Option<Label>,
}

fn name<'m>(body: &Body<'m>, call: &Call) -> Option<&'m str> {
    let callee = body.module().global(callee_global(body, call.callee)?);
    callee.is_declaration().then_some(&callee.name)
}

fn is_setjmp(name: &str) -> bool {
    ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "llvm.eh.sjlj.setjmp"].contains(&name)
}

/// Whether a function saves its registers only to look at them, as a collector does that is about to search the stack.
pub(super) fn flushes_registers(
    body: &Body,
    image: &Image,
    is_ignored: impl Fn(ValueId) -> bool,
) -> bool {
    let calls = body.instructions().iter().filter_map(|it| it.op.call());
    let mut flushes = exposes_registers(calls.filter_map(|call| match body.value(call.callee) {
        Value::Constant(Constant { kind: ConstantKind::InlineAsm(it), .. }) => {
            Some((&*it.text, &*it.constraints))
        }
        _ => None,
    }));
    for instruction in body.instructions() {
        match instruction.op.call().and_then(|call| name(body, call)) {
            Some("makecontext" | "setcontext" | "swapcontext") => return false,
            Some(name) if is_setjmp(name) || name == "getcontext" => {
                let jumps = ["setcontext", "swapcontext", "llvm.eh.sjlj.longjmp"]
                    .iter()
                    .chain(&native_jumps::NAMES);
                // Threads' clean-ups use `__sigsetjmp`.
                let never_returns =
                    || !jumps.clone().any(|it| image.declares(it)) && !name.contains("sig");
                flushes |= instruction.result.is_some_and(&is_ignored) || never_returns()
            }
            Some("llvm.eh.unwind.init") => flushes = true,
            _ => {}
        }
    }
    flushes
}

/// Whether a call can return again later. A pausable program has only `setjmp`.
pub(super) fn returns_twice(body: &Body, call: &Call, image: &Image) -> bool {
    match name(body, call) {
        Some("vfork") => !image.is_pausable,
        Some("getcontext" | "swapcontext") => image.has_contexts,
        name => name.is_some_and(is_setjmp),
    }
}

/// Whether a function that calls `setjmp` shows a sign that a signal handler may jump to it, or
/// calls `vfork`. A pausable program's functions must come out the same whenever they are lowered.
pub(super) fn needs_checkpoint(body: &Body, is_pausable: bool) -> bool {
    let mut callees = body.instructions().iter().filter_map(|it| name(body, it.op.call()?));
    (signals::is_any_handled() && !is_pausable)
        || callees.any(|name| name.contains("sig") || (name == "vfork" && !is_pausable))
}

impl Lowering<'_, '_> {
    pub fn prepare_jumps(&mut self) {
        if !self.survey.sets_jumps {
            return;
        }
        let reentry = self.survey.is_checkpointed.then(|| self.e.label());
        if let Some(reentry) = reentry {
            let (site, first_call) = (self.extra_parameter(0), self.e.label());
            self.e.switch(site, [(0, first_call)].into(), reentry);
            self.e.enter(first_call);
        }
        let jumps = Jumps {
            dispatcher: self.e.label(),
            result: self.e.variable(Type::I32),
            sites: Vec::new(),
            reentry,
        };
        self.e.set_handler(Some(jumps.dispatcher));
        self.jumps = Some(jumps);
    }

    fn extra_parameter(&mut self, index: usize) -> Cell {
        self.e.cell(self.e.b.parameter(self.prototype.signature.params.len() + index))
    }

    /// The values that may still be needed: those of this block, and those that leave theirs.
    fn needed_variables(&self) -> Vec<Variable> {
        let (here, first) = (self.body.block(self.block), self.unit.module.value_count());
        let results = self
            .body
            .instructions()
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, it.result?)));
        let needed =
            results.filter(|(at, id)| here.contains(at) || self.survey.leaving.contains(id));
        let variables =
            |(_, id): (_, perigord_bitcode::ValueId)| match &self.held[id.index() - first] {
                Held::Variables(variables) => variables.clone(),
                _ => Vec::new(),
            };
        needed.flat_map(variables).collect()
    }

    pub fn call_that_returns_twice(&mut self, call: &Call) -> Lowered<Cells> {
        let name = name(self.body, call);
        if name == Some("vfork") {
            return self.site(|e, frame, top, site| e.vfork(frame, top, site));
        }
        let buffer = self.pointer(*call.arguments.first().ok_or("`setjmp` without a buffer")?)?;
        if let Some("getcontext" | "swapcontext") = name {
            let next = call.arguments.get(1).map_or(Ok(Cell::word(0)), |&it| self.pointer(it))?;
            return self.site(|e, frame, top, site| {
                e.save_context(buffer, next, frame, top, site);
                Cell::constant(Type::I32, 0)
            });
        }
        let saves_mask = match call.arguments.get(1) {
            Some(&flag) => self.word(flag)?,
            None => Cell::word((name == Some("setjmp")).into()),
        };
        self.site(|e, frame, top, site| {
            e.fill_jump_buffer(buffer, frame, top, site, saves_mask);
            Cell::constant(Type::I32, 0)
        })
    }

    /// A place that a jump can come back to. `first` is given the frame, its top and the site's
    /// number, and gives the result of the first return.
    fn site(
        &mut self,
        first: impl FnOnce(&mut Emitter, Cell, Cell, u64) -> Cell,
    ) -> Lowered<Cells> {
        let kept = if self.survey.is_checkpointed { self.needed_variables() } else { Vec::new() };
        if kept.len() > MAX_SAVED {
            return Err(format!("`sigsetjmp` among more than {MAX_SAVED} values").into());
        }
        let (jumps, e) = (self.jumps.as_mut().expect("the survey saw this call"), &mut self.e);
        let (site, after, top) = (jumps.sites.len() as u64, e.label(), self.frame.top(e));
        if self.survey.is_checkpointed {
            let values: Vec<_> = kept.iter().map(|&variable| e.get(variable)).collect();
            e.save_in_checkpoint(self.frame.base, site, &values);
        }
        jumps.sites.push((after, kept));
        let result = first(e, self.frame.base, top, site);
        e.set(jumps.result, result);
        e.jump(after);
        e.enter(after);
        Ok([e.get(jumps.result)][..].into())
    }

    pub fn finish_jumps(&mut self) {
        let Some(jumps) = self.jumps.take() else { return };
        self.e.set_handler(None);
        self.e.enter(jumps.dispatcher);
        let caught = self.e.catch_jump(self.frame.base);
        self.go_on(&jumps, caught, (0..).zip(jumps.sites.iter().map(|site| site.0)).collect());

        let Some(reentry) = jumps.reentry else { return };
        let mut restorers = BTreeMap::new();
        for (site, (after, kept)) in (0..).zip(&jumps.sites) {
            let restorer = *restorers.entry(site + 1).or_insert(self.e.label());
            self.e.enter(restorer);
            let types: Vec<_> = kept.iter().map(|&variable| self.e.get(variable).ty()).collect();
            let values = self.e.restore_from_checkpoint(site, &types);
            kept.iter().zip(values).for_each(|(&variable, value)| self.e.set(variable, value));
            self.e.jump(*after);
        }
        self.e.enter(reentry);
        let given = [0, 1, 2].map(|index| self.extra_parameter(index));
        self.go_on(&jumps, given, restorers);
    }

    fn go_on(
        &mut self,
        jumps: &Jumps,
        [site, value, top]: [Cell; 3],
        mut targets: BTreeMap<u64, Label>,
    ) {
        let value = self.e.reinterpret(value, Type::I32);
        self.e.set(jumps.result, value);
        self.frame.move_top(&mut self.e, top);
        self.leave_library();
        match targets.pop_last() {
            Some((_, last)) => self.e.switch(site, targets, last),
            None => self.e.fault(FaultKind::Trap, "`longjmp` to a buffer that was never set"),
        }
    }
}
