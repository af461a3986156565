//! A thread's recipes. Many sites read one slot of one shape, or call one function, and share its recipe.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use perigord_heap::checkpoint::without_checkpoints;
use perigord_heap::trace_fields;
use rustc_hash::FxHashMap;

use super::Tree;
use super::site::Kept;
use crate::Thread;

#[derive(Default)]
struct Recipes(RefCell<FxHashMap<u128, Weak<Tree>>>);

trace_fields!(Recipes, []);

/// The recipe of a case, unless that has a mistake.
pub(super) fn of(thread: &Thread, case: &dyn Kept, operands: usize) -> Option<Arc<Tree>> {
    let (Recipes(known), digest) = (thread.state(), case.digest(operands));
    if let Some(recipe) = digest.and_then(|it| known.borrow().get(&it)?.upgrade()) {
        return Some(recipe);
    }
    let recipe = without_checkpoints(|| case.record(operands).ok())?;
    thread.heap().note_external(recipe.bytes());
    let mut known = known.borrow_mut();
    if known.len() == known.capacity() {
        known.retain(|_, it| it.strong_count() > 0);
        let survivors = known.len();
        known.reserve(survivors);
    }
    known.extend(digest.map(|it| (it, Arc::downgrade(&recipe))));
    Some(recipe)
}
