//! Evaluates expressions over a call's variables, and assigns to those.

use std::cell::RefCell;
use std::collections::HashMap;

use perigord_engine::interop::{self, FailureKind, Receiver, Traits};
use perigord_engine::{Gc, Thread, Unwind, Value, heap_type, trace_fields};

use super::Debugger;
use super::probes::Progress;

/// The functions of the expressions so far, since a condition is evaluated again and again.
#[derive(Default)]
struct Compiled(RefCell<HashMap<String, Value>>);

trace_fields!(Compiled, [0]);

impl Debugger {
    /// The thread must be [inspecting](Progress::inspecting).
    pub(super) fn evaluate(
        &self,
        thread: &Thread,
        expression: &str,
        call: Option<usize>,
    ) -> Result<Value, Unwind> {
        let (compiled, scope) = (thread.state::<Compiled>(), Scope::of(thread, call));
        // A thread that native code has started has no language to evaluate in.
        if interop::has_member(thread, scope, expression.trim())? {
            return interop::read_member(thread, scope, expression.trim());
        }
        let known = compiled.0.borrow().get(expression).copied();
        let function = known.map_or_else(|| (self.compile)(thread, expression), Ok)?;
        compiled.0.borrow_mut().insert(expression.into(), function);
        interop::execute(thread, function, &[scope])
    }
}

/// The variables of a call in [`Progress::calls`], and then its globals, as the members of an object.
pub(super) struct Scope(Option<usize>);

heap_type!(Scope, "scope", []);

impl Scope {
    pub fn of(thread: &Thread, call: Option<usize>) -> Value {
        interop::register::<Scope>();
        thread.heap().alloc(Scope(call)).into()
    }

    /// The place and the value of the innermost variable with this name, if it has been initialised.
    fn find(&self, thread: &Thread, name: &str) -> Option<(usize, Value)> {
        let calls = thread.state::<Progress>().calls.borrow();
        let call = calls.get(self.0?)?;
        let index = call.line.names.iter().rposition(|it| **it == *name)?;
        Some((index, *call.values.get(index)?)).filter(|it| !it.1.is_empty())
    }

    pub fn globals(thread: &Thread, call: Option<usize>) -> Option<Value> {
        Scope(call).find(thread, "").map(|it| it.1)
    }
}

impl Receiver for Scope {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS
    }

    fn has_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool, Unwind> {
        let globals = Scope::globals(thread, this.0).unwrap_or_default();
        Ok(!name.is_empty() && this.find(thread, name).is_some()
            || interop::has_member(thread, globals, name)?)
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value, Unwind> {
        let global = || {
            interop::read_member(thread, Scope::globals(thread, this.0).unwrap_or_default(), name)
        };
        this.find(thread, name).map_or_else(global, |it| Ok(it.1))
    }

    fn write_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        value: Value,
    ) -> Result<(), Unwind> {
        let (Some((index, _)), Some(call)) = (this.find(thread, name), this.0) else {
            return interop::write_member(
                thread,
                Scope::globals(thread, this.0).unwrap_or_default(),
                name,
                value,
            );
        };
        let assigned = thread.state::<Progress>().assign(call, index, value);
        assigned.map_err(|problem| {
            interop::fail(thread, FailureKind::Type, format!("`{name}` {problem}"))
        })
    }
}
