//! Values that a language keeps alive for code which never says when it is done with them.

use std::cell::RefCell;

use perigord_ast::Thread;
use perigord_heap::{Value, trace_fields};

use crate::Result;

type Release = fn(&Thread, Value) -> Result<()>;

#[derive(Default)]
struct Keepers(RefCell<Vec<Release>>);

trace_fields!(Keepers, []);

/// Has each [`release`] in this context passed to a function.
pub fn on_release(thread: &Thread, keeper: fn(&Thread, Value) -> Result<()>) {
    thread.state::<Keepers>().0.borrow_mut().push(keeper);
}

/// Tells the languages that keep a value that their code will not use it again.
pub fn release(thread: &Thread, value: Value) -> Result<()> {
    let keepers = thread.state::<Keepers>().0.borrow().clone();
    keepers.into_iter().try_for_each(|keeper| keeper(thread, value))
}
