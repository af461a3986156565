//! Copies that a script has read from a member or an element, and has not put in a variable. A
//! change to one would be lost, so it is refused.

use std::rc::Rc;

use perigord_engine::interop::Use;

use super::prelude::*;

/// What a temporary was read from, and what for.
pub(crate) struct Origin {
    pub place: String,
    pub purpose: Use,
}

/// Marks a new copy as a temporary, with all the copies in it.
pub(super) fn mark(value: Value, origin: &Rc<Origin>) {
    if let Some(list) = value.cast::<List>() {
        _ = list.origin.set(origin.clone());
        list.items.borrow().iter().for_each(|&item| mark(item, origin));
    } else if let Some(native) = value.cast::<Native>().filter(|it| it.is_value()) {
        native.mark_temporary(origin.clone());
    }
}

pub(crate) fn origin(value: Value) -> Option<Rc<Origin>> {
    let of_native = || value.cast::<Native>()?.origin.get().cloned();
    value.cast::<List>().map_or_else(of_native, |list| list.origin.get().cloned())
}

/// The same, unless the value was an argument, and so may be in a parameter of a script's by now.
pub(super) fn read_only_origin(value: Value) -> Option<Rc<Origin>> {
    origin(value).filter(|it| it.purpose == Use::Change)
}

/// Fails if a script may not change the value.
pub(super) fn check_writable(thread: &Thread, value: Value) -> Outcome<()> {
    read_only_origin(value).map_or(Ok(()), |origin| origin.refuse(thread, "this change"))
}

/// Has a scope fail if native code, which `changer` names, changes a temporary in it.
pub(super) fn watch(scope: &mut Scope, value: Value, changer: &str) -> Outcome<()> {
    let Some(origin) = origin(value) else { return Ok(()) };
    let change = format!("what {changer} changes");
    let bytes =
        value.cast::<Native>().and_then(|it| Some((it.address, it.kind().table.value_size?)));
    let Some((at, size)) = bytes else { return origin.refuse(scope.thread, &change) };
    let before = at.bytes(size).to_vec();
    scope.finally(
        move |thread| {
            if at.bytes(size) == before { Ok(()) } else { origin.refuse(thread, &change) }
        },
    );
    Ok(())
}

impl Origin {
    pub fn refuse(&self, thread: &Thread, change: &str) -> Outcome<()> {
        const ADVICE: &str = "Put it in a variable, change that, and assign it back";
        refuse!(thread, "{} is read as a copy, so {change} would be lost. {ADVICE}", self.place)
    }
}
