//! A builtin's closure is part of a tree, so restored code builds that tree when it first gets there.
#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};

use perigord_ast::tier::{Builtin, Pair};
use perigord_ast::tree::Action;
use perigord_ast::{Function, Thread};
use perigord_engine::Catalogue;

use crate::graph::Step;

pub(super) struct LateBuiltin {
    function: Function,
    step: Step,
    found: OnceLock<Arc<Builtin>>,
}

impl LateBuiltin {
    pub fn new(function: Function, step: Step) -> LateBuiltin {
        LateBuiltin { function, step, found: OnceLock::new() }
    }

    #[cold]
    fn find(&self) -> &Arc<Builtin> {
        let (program, step) = (Catalogue::program_of_restored(&self.function), self.step);
        match &program.tree.blocks[step.block as usize].statements[step.statement as usize].action {
            Action::Builtin(builtin) => self.found.get_or_init(|| builtin.clone()),
            other => unreachable!("the code was made from this tree, which has {other} there"),
        }
    }
}

/// # Safety
/// The cells are those that the builtin's own shim takes.
pub(super) unsafe extern "C" fn shim(
    thread: &Thread,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    late: &LateBuiltin,
) -> Pair {
    let builtin = late.found.get().unwrap_or_else(|| late.find());
    // SAFETY: the caller's promise.
    unsafe { (builtin.shim)(thread, a, b, c, d, builtin.data) }
}
