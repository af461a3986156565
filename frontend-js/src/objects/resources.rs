//! What a `using` declaration or a `DisposableStack` has to dispose of.
//!
//! Disposal may have to await, so it goes in steps. Whoever drives it calls [`advance`], awaits what
//! that gives, and tells [`fail`] of a rejection.

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Sync,
    Async,
    /// The resource has only `Symbol.dispose`, whose result is not awaited.
    SyncAsAsync,
}

#[derive(Clone, Copy)]
struct Resource {
    value: Value,
    /// Undefined for an `await using` of null or undefined, which only awaits.
    method: Value,
    manner: Manner,
}

trace_fields!(Resource, [value, method]);

#[derive(Default)]
pub(crate) struct Resources {
    list: RefCell<Vec<Resource>>,
    error: Slot<Option<Value>>,
    needs_await: Cell<bool>,
    has_awaited: Cell<bool>,
}

heap_type!(Resources, "resources", [list, error]);
variants!(Manner { Sync, Async, SyncAsAsync });
fields!(Resource { value, method, manner });
saved!(Resources, "resources", { list, error, needs_await, has_awaited });

impl Resources {
    pub fn push(&self, cx: Cx, value: Value, method: Value, manner: Manner) {
        let mut list = self.list.borrow_mut();
        cx.heap().before_push::<Resource>(list.len(), list.capacity());
        list.push(Resource { value, method, manner });
    }

    /// AddDisposableResource.
    pub fn add(&self, cx: Cx, value: Value, is_async: bool) -> Res<()> {
        if value.is_nullish() {
            is_async.then(|| self.push(cx, Value::UNDEFINED, Value::UNDEFINED, Manner::Async));
            return Ok(());
        } else if !value.is_any_object() {
            return cx.type_error(format!("{} is not an object to dispose of", value.describe(cx)));
        }
        let choices: &[_] = match is_async {
            true => &[
                (&symbols::ASYNC_DISPOSE, Manner::Async),
                (&symbols::DISPOSE, Manner::SyncAsAsync),
            ],
            false => &[(&symbols::DISPOSE, Manner::Sync)],
        };
        for &(key, manner) in choices {
            if let Some(method) = value.get_method(cx, key)? {
                self.push(cx, value, method, manner);
                return Ok(());
            }
        }
        cx.type_error(format!("{} has no method {}", value.describe(cx), choices[0].0.text()))
    }

    fn note(&self, cx: Cx, error: Value) {
        let suppress = |earlier| {
            let both = cx.error(ErrorKind::Suppressed, "An error was suppressed during disposal");
            both.put(cx, "error", error, Flags::HIDDEN);
            both.put(cx, "suppressed", earlier, Flags::HIDDEN);
            both.value()
        };
        self.error.set(Some(self.error.get().map_or(error, suppress)));
    }

    /// Disposes of resources until there is something to await. After the last it throws what they have thrown.
    pub fn advance(&self, cx: Cx) -> Res<Option<Value>> {
        loop {
            let next = self.list.borrow().last().copied();
            if next.is_none_or(|it| it.manner == Manner::Sync)
                && self.needs_await.take()
                && !self.has_awaited.get()
            {
                return Ok(Some(Value::UNDEFINED));
            }
            let Some(Resource { value, method, manner }) = next else {
                return self.error.get().map_or(Ok(None), |error| cx.throw(error));
            };
            self.list.borrow_mut().pop();
            if method.is_undefined() {
                self.needs_await.set(true);
                continue;
            }
            let result = match method.call(cx, value, &[]) {
                Ok(result) => Some(result),
                Err(unwind) => {
                    self.note(cx, cx.catch(unwind)?);
                    None
                }
            };
            let awaited = match manner {
                Manner::Sync => None,
                Manner::Async => result,
                Manner::SyncAsAsync => Some(Value::UNDEFINED),
            };
            if awaited.is_some() {
                self.has_awaited.set(true);
                return Ok(awaited);
            }
        }
    }
}

fn resources(value: Value) -> Gc<Resources> {
    value.cast().expect("the operand is a list of resources")
}

/// The resources, a value to add to them, and whether it is disposed of asynchronously.
pub(crate) fn add(cx: Cx, it: &[Value]) -> Res {
    resources(it[0]).add(cx, it[1], it[2] == Value::TRUE).map(|()| Value::UNDEFINED)
}

/// Gives what to await, or `EMPTY` at the end.
pub(crate) fn advance(cx: Cx, it: &[Value]) -> Res {
    Ok(resources(it[0]).advance(cx)?.unwrap_or(Value::EMPTY))
}

/// The resources, and what their scope or the last await has thrown.
pub(crate) fn fail(cx: Cx, it: &[Value]) -> Res {
    resources(it[0]).note(cx, it[1]);
    Ok(Value::UNDEFINED)
}
