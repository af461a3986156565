//! What the languages share of *stand-ins*: real native objects, whose overridden methods lead to a
//! script's value.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use perigord_engine::interop::Message;

use super::prelude::*;
use crate::image::instance;

#[derive(Clone)]
pub(crate) struct StandIn {
    pub script: Arc<Persistent>,
    pub whole: Address,
}

/// By the address of each of their subobjects.
static ALL: LazyLock<Mutex<HashMap<Address, StandIn>>> = LazyLock::new(Mutex::default);

/// Forgets the stand-ins of the context with this identity when its bitcode is unloaded.
struct Leftovers(u64);

impl Drop for Leftovers {
    fn drop(&mut self) {
        locked(&ALL).retain(|_, it| it.script.dispatcher.identity != self.0);
    }
}

/// Has an object stand for a value, and sets its word at `place` to the value's [`Persistent`].
pub(crate) fn register(
    thread: &Thread,
    value: Value,
    whole: Address,
    subobjects: &[Address],
    place: Address,
) {
    let (script, context) = (Persistent::new(thread, value), dispatch::identity(thread));
    instance::once(move || Leftovers(context));
    place.set_pointer(Address(Arc::as_ptr(&script) as usize));
    locked(&ALL)
        .extend(subobjects.iter().map(|&at| (at, StandIn { script: script.clone(), whole })));
}

/// Undoes that, for the object of this size that has the subobject.
pub(crate) fn unregister(subobject: Address, size: usize) -> Option<StandIn> {
    let mut all = locked(&ALL);
    let found = all.remove(&subobject)?;
    (0..size).step_by(8).for_each(|offset| _ = all.remove(&(found.whole + offset)));
    Some(found)
}

/// The value of this thread's script that an object stands for.
pub(crate) fn script_value(thread: &Thread, object: Address) -> Option<Value> {
    locked(&ALL).get(&object).filter(|it| it.script.is_owned_by(thread)).map(|it| it.script.value)
}

/// Code for a slot of a vtable, or else code that says why there is none. `path` leads from the
/// receiver to the [`Persistent`].
pub(crate) fn method(
    thread: &Thread,
    title: String,
    planned: Result<(Message, Plan), String>,
    hooks: Option<&'static CallHooks>,
    path: &[usize],
) -> Address {
    match planned {
        Ok((message, plan)) => Callback::new(thread, title, plan, message, hooks).code(path),
        Err(reason) => stubs::refusal(format!("a script cannot implement {title}: {reason}")),
    }
}

/// Fails for a member of a script's object that native code would ignore.
pub(crate) fn refuse_override(
    thread: &Thread,
    class: &str,
    member: &str,
    reason: &str,
) -> Outcome<()> {
    refuse!(thread, "a script's object cannot override `{member}` of {class}, which {reason}")
}
