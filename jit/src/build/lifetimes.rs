//! Where in a block each variable stops being live, so that a deopt holds only what it needs.

use perigord_ast::tree::{Block, Liveness, Variable};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub(super) struct Deaths {
    /// Needed neither after the statement nor by its handler.
    pub during: SmallVec<[Variable; 4]>,
    /// Not needed once the statement has assigned its outputs.
    pub after: SmallVec<[Variable; 4]>,
}

pub(super) fn deaths(block: &Block, liveness: &Liveness) -> Vec<Deaths> {
    let mut live: FxHashSet<_> = liveness.live_at_end(block).collect();
    let mut deaths = vec![Deaths::default(); block.statements.len()];
    for (statement, deaths) in block.statements.iter().zip(&mut deaths).rev() {
        deaths.after.extend(statement.outputs.clone().filter(|output| !live.remove(output)));
        if let Some(handler) = block.handler.filter(|_| statement.action.may_throw()) {
            let only_there = liveness.live_in(handler).filter(|&variable| live.insert(variable));
            deaths
                .after
                .extend(only_there.filter(|variable| !statement.outputs.contains(variable)));
        }
        let inputs = statement.inputs.iter().filter_map(|input| input.variable());
        deaths.during.extend(inputs.filter(|&input| live.insert(input)));
    }
    deaths
}
