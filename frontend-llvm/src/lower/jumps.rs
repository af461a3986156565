//! `setjmp`. A `longjmp` is an exception that only the function which set its buffer catches.

use std::collections::BTreeMap;

use perigord_bitcode::{Body, Call};
use perigord_engine::{FaultKind, Label, Type};

use super::emit::{Cell, Cells, Variable};
use super::values::callee_global;
use super::{Lowered, Lowering};

pub(super) struct Jumps {
    /// The handler of every block.
    dispatcher: Label,
    /// What `setjmp` gives.
    result: Variable,
    /// Where each `setjmp` returns to.
    sites: BTreeMap<u64, Label>,
}

fn name<'m>(body: &Body<'m>, call: &Call) -> Option<&'m str> {
    let callee = body.module().global(callee_global(body, call.callee)?);
    callee.is_declaration().then_some(&callee.name)
}

pub(super) fn is_set_jump(body: &Body, call: &Call) -> bool {
    matches!(
        name(body, call),
        Some("setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" | "llvm.eh.sjlj.setjmp")
    )
}

impl Lowering<'_, '_> {
    pub fn prepare_jumps(&mut self) {
        if self.survey.sets_jumps {
            let jumps = Jumps {
                dispatcher: self.e.label(),
                result: self.e.variable(Type::I32),
                sites: BTreeMap::new(),
            };
            self.e.set_handler(Some(jumps.dispatcher));
            self.jumps = Some(jumps);
        }
    }

    pub fn set_jump(&mut self, call: &Call) -> Lowered<Cells> {
        let buffer = self.pointer(*call.arguments.first().ok_or("`setjmp` without a buffer")?)?;
        let saves_mask = match call.arguments.get(1) {
            Some(&flag) => self.word(flag)?,
            None => Cell::word((name(self.body, call) == Some("setjmp")).into()),
        };
        let (jumps, top) =
            (self.jumps.as_mut().expect("the survey saw this call"), self.frame.top(&mut self.e));
        let (site, after) = (jumps.sites.len() as u64, self.e.label());
        jumps.sites.insert(site, after);
        self.e.fill_jump_buffer(buffer, self.frame.base, top, site, saves_mask);
        self.e.set(jumps.result, Cell::constant(Type::I32, 0));
        self.e.jump(after);
        self.e.enter(after);
        Ok([self.e.get(jumps.result)][..].into())
    }

    pub fn finish_jumps(&mut self) {
        let Some(Jumps { dispatcher, result, mut sites }) = self.jumps.take() else { return };
        self.e.set_handler(None);
        self.e.enter(dispatcher);
        let [site, value, top] = self.e.catch_jump(self.frame.base);
        self.e.set(result, value);
        self.frame.move_top(&mut self.e, top);
        match sites.pop_last() {
            Some((_, last)) => self.e.switch(site, sites, last),
            None => self.e.fault(FaultKind::Trap, "`longjmp` to a buffer that was never set"),
        }
    }
}
