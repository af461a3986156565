//! `Promise.all`, `allSettled`, `any` and `race`.

use super::{Capability, Outcome, attempt};
use crate::builtins::support::record;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Combinator {
    All,
    AllSettled,
    Any,
    Race,
}

/// What the handlers of all the promises share.
struct Tally {
    combinator: Combinator,
    /// An array with a hole for each promise that has not settled.
    results: Obj,
    remaining: Cell<usize>,
    capability: Capability,
}

heap_type!(
    #[write_barriers]
    Tally,
    "promise tally",
    [results, capability]
);
variants!(Combinator { All, AllSettled, Any, Race });
saved!(Tally, "promise tally", { combinator, results, remaining, capability });

impl Combinator {
    pub fn run(self, cx: Cx, args: &Args) -> Res {
        let capability = Capability::with_functions(cx, args.this)?;
        if let Err(reason) = attempt(cx, self.subscribe_all(cx, args, capability))? {
            capability.settle(cx, Err(reason))?;
        }
        Ok(capability.promise.into())
    }

    fn subscribe_all(self, cx: Cx, args: &Args, capability: Capability) -> Res {
        let promise_resolve = args.this.get(cx, name!("resolve"))?.require_callable(cx)?;
        let (results, [resolve, reject]) =
            (cx.array(&[]), capability.functions.unwrap_or_default());
        let tally =
            cx.alloc(Tally { combinator: self, results, remaining: Cell::new(1), capability });
        Iter::new(cx, args.at(0))?.for_each(cx, |item| {
            let captures = [tally.into(), results.array_length().into()];
            results.push(cx, Value::EMPTY)?;
            let promise = promise_resolve.call(cx, args.this, &[item])?;
            let fulfilled = || {
                cx.closure(
                    "",
                    1,
                    &captures,
                    named!("note fulfilment", |cx, args| note(cx, args, Ok(args.at(0)))),
                )
            };
            let rejected = || {
                cx.closure(
                    "",
                    1,
                    &captures,
                    named!("note rejection", |cx, args| note(cx, args, Err(args.at(0)))),
                )
            };
            let handlers = match self {
                Combinator::All => [fulfilled().into(), reject],
                Combinator::AllSettled => [fulfilled().into(), rejected().into()],
                Combinator::Any => [resolve, rejected().into()],
                Combinator::Race => [resolve, reject],
            };
            tally.remaining.update(|count| count + 1);
            promise.invoke(cx, &names::THEN, &handlers).map(drop)
        })?;
        match tally.count_down(cx) {
            Some(Err(error)) => cx.throw(error),
            Some(Ok(results)) => resolve.call(cx, Value::UNDEFINED, &[results]),
            None => Ok(Value::UNDEFINED),
        }
    }
}

impl Tally {
    /// The outcome of the whole, if nothing else is awaited.
    fn count_down(&self, cx: Cx) -> Option<Outcome> {
        self.remaining.update(|count| count - 1);
        if self.remaining.get() > 0 || self.combinator == Combinator::Race {
            return None;
        }
        // A copy, since `results` also records which handlers have been called.
        let slots = &self.results.elements()[..self.results.array_length() as usize];
        let results = cx.array_from(RootedVec::from_slots(cx.heap(), slots)).into();
        if self.combinator != Combinator::Any {
            return Some(Ok(results));
        }
        let message = cx.string("All promises were rejected");
        let error = cx.error_object(cx.error_prototype(ErrorKind::Aggregate), message);
        error.put(cx, "errors", results, Flags::HIDDEN);
        Some(Err(error.into()))
    }
}

/// Records how one promise has settled.
fn note(cx: Cx, args: &Args, outcome: Outcome) -> Res {
    let index = args.captures()[1].get().to_length(cx)? as usize;
    let tally = args.captures()[0].get().cast::<Tally>();
    let Some(tally) = tally.filter(|tally| tally.results.element(index).is_none()) else {
        return Ok(Value::UNDEFINED);
    };
    let settled = |status, field| record(cx, &[("status", cx.string(status)), field]).into();
    tally.results.elements()[index].set(match (tally.combinator, outcome) {
        (Combinator::AllSettled, Ok(value)) => settled("fulfilled", ("value", value)),
        (Combinator::AllSettled, Err(reason)) => settled("rejected", ("reason", reason)),
        (_, Ok(value) | Err(value)) => value,
    });
    tally.count_down(cx).map_or(Ok(()), |outcome| tally.capability.settle(cx, outcome))?;
    Ok(Value::UNDEFINED)
}
