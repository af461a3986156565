//! Async iteration over an ordinary iterator.

use crate::builtins::promise::{
    new_promise, promise_resolve, promise_then, reject_promise, resolve_promise,
};
use crate::objects::iterate::require_result;
use crate::objects::resumable::Resume;
use crate::prelude::*;

heap_type!(Iter, "iterator");
saved!(Iter, "iterator", { iterator, next });
root!("%AsyncFromSyncIteratorPrototype%", PROTOTYPE);

static PROTOTYPE: Intrinsic = Intrinsic::bare(&[
    Member::method("next", 1, |cx, args| forward(cx, args, Resume::Next)),
    Member::method("return", 1, |cx, args| forward(cx, args, Resume::Return)),
    Member::method("throw", 1, |cx, args| forward(cx, args, Resume::Throw)),
]);

/// The async iterator of the one operand.
pub(crate) fn async_iterator(cx: Cx, it: &[Value]) -> Res {
    let Some(method) = it[0].get_method(cx, &symbols::ASYNC_ITERATOR)? else {
        return Ok(cx.data_object(PROTOTYPE.get(cx), Iter::new(cx, it[0])?).into());
    };
    let iterator = method.call(cx, it[0], &[])?;
    if iterator.is_object() {
        Ok(iterator)
    } else {
        cx.type_error("Result of the Symbol.asyncIterator method is not an object")
    }
}

fn forward(cx: Cx, args: &Args, mode: Resume) -> Res {
    let promise = new_promise(cx);
    if let Err(unwind) = try_forward(cx, args, mode, promise) {
        reject_promise(cx, promise, cx.catch(unwind)?);
    }
    Ok(promise.into())
}

fn try_forward(cx: Cx, args: &Args, mode: Resume, promise: Obj) -> Res<()> {
    let inner = args.this.data::<Iter>().expect("no script can reach these methods");
    let method = match mode {
        Resume::Next => Some(inner.next),
        Resume::Return => inner.iterator.get_method(cx, &names::RETURN)?,
        Resume::Throw => inner.iterator.get_method(cx, &names::THROW)?,
    };
    let result = match method {
        Some(method) => require_result(cx, method.call(cx, inner.iterator, args.values)?)?,
        None if mode == Resume::Return => {
            return resolve_promise(cx, promise, cx.iterator_result(args.at(0), true));
        }
        None => {
            return inner
                .close(cx)
                .and_then(|()| cx.type_error("The iterator does not provide a 'throw' method"));
        }
    };
    let done = result.get(cx, &names::DONE)?.to_boolean();
    let closes = !done && mode != Resume::Return;
    let value = promise_resolve(cx, result.get(cx, &names::VALUE)?);
    let value = if closes { inner.guard(cx, value) } else { value }?;
    let unwrap = cx.closure(
        "",
        1,
        &[done.into()],
        named!("unwrap iterator result", |cx, args| {
            Ok(cx.iterator_result(args.at(0), args.captures()[0].get().to_boolean()))
        }),
    );
    let close = named!("close sync iterator", |cx, args| {
        let inner = args.captures()[0].get().cast::<Iter>().expect("the capture is an iterator");
        inner.guard(cx, cx.throw(args.at(0)))
    });
    let rejected =
        if closes { cx.closure("", 1, &[inner.into()], close).into() } else { Value::UNDEFINED };
    promise_then(cx, value, unwrap.into(), rejected, Some(promise));
    Ok(())
}
