//! `Iterator`, and the methods that all iterators inherit.

use super::iterator::state;
use super::support::{MAX_LENGTH, require_new, return_this, this_data, this_object};
use crate::objects::function::ordinary_has_instance;
use crate::prelude::*;

pub(super) static ITERATOR: Intrinsic =
    Intrinsic::class("Iterator", 0, &ITERATOR_PROTOTYPE, |cx, args| {
        require_new(cx, args)?;
        if args.new_target == args.callee.value() {
            return cx.type_error("Abstract class Iterator not directly constructable");
        }
        Ok(cx.object_with(Some(cx.prototype_for(args.new_target, &ITERATOR_PROTOTYPE)?)).into())
    })
    .with(&[Member::method("from", 1, from)]);

pub(crate) static ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::plain(&[
    Member::accessor(
        "constructor",
        |cx, _| Ok(ITERATOR.get(cx).into()),
        |cx, args| shadow(cx, args, &names::CONSTRUCTOR),
    ),
    Member::method("reduce", 1, reduce),
    Member::method("toArray", 0, |cx, args| {
        Ok(cx.array_from(Iter::of(cx, this_object(cx, args)?.into())?.collect(cx)?).into())
    }),
    Member::method("forEach", 1, |cx, args| search(cx, args, None).map(|_| Value::UNDEFINED)),
    Member::method("some", 1, |cx, args| Ok(search(cx, args, Some(true))?.is_some().into())),
    Member::method("every", 1, |cx, args| Ok(search(cx, args, Some(false))?.is_none().into())),
    Member::method("find", 1, |cx, args| Ok(search(cx, args, Some(true))?.unwrap_or_default())),
    Member::method("map", 1, |cx, args| new_helper(cx, args, Work::Map)),
    Member::method("filter", 1, |cx, args| new_helper(cx, args, Work::Filter)),
    Member::method("take", 1, |cx, args| new_helper(cx, args, Work::Take)),
    Member::method("drop", 1, |cx, args| new_helper(cx, args, Work::Drop)),
    Member::method("flatMap", 1, |cx, args| new_helper(cx, args, Work::FlatMap)),
    Member::method("", 0, return_this).under(&symbols::ITERATOR),
    Member::method("", 0, |cx, args| {
        let close = args.this.get_method(cx, &names::RETURN)?;
        close.map(|close| close.call(cx, args.this, &[])).transpose().map(|_| Value::UNDEFINED)
    })
    .under(&symbols::DISPOSE),
    Member::accessor(
        "",
        |cx, _| Ok(cx.string("Iterator")),
        |cx, args| shadow(cx, args, &symbols::TO_STRING_TAG),
    )
    .under(&symbols::TO_STRING_TAG),
]);

static HELPER_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE).with(&[
    Member::next(step),
    Member::method("return", 0, close),
    Member::tag("Iterator Helper"),
]);

static WRAPPER_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE).with(&[
    Member::method("next", 0, |cx, args| {
        let wrapped = this_data::<Wrapper>(cx, args)?.0;
        wrapped.next.call(cx, wrapped.iterator, &[])
    }),
    Member::method("return", 0, |cx, args| {
        let wrapped = this_data::<Wrapper>(cx, args)?.0.iterator;
        match wrapped.get_method(cx, &names::RETURN)? {
            Some(close) => close.call(cx, wrapped, &[]),
            None => Ok(cx.iterator_result(Value::UNDEFINED, true)),
        }
    }),
]);

struct Wrapper(Iter);

heap_type!(
    #[write_barriers]
    Wrapper,
    "wrapped iterator",
    [0]
);
saved!(Wrapper, "wrapped iterator", { 0 });
root!("%WrapForValidIteratorPrototype%", WRAPPER_PROTOTYPE);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Map,
    Filter,
    Take,
    Drop,
    FlatMap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Suspended,
    Running,
    Done,
}

struct Helper {
    work: Work,
    source: Iter,
    /// The callback, or the number to take or drop.
    argument: Value,
    /// How many items it has had from its source.
    count: Cell<u64>,
    /// What `flatMap` is going through.
    inner: Slot<Option<Iter>>,
    progress: Cell<Progress>,
}

heap_type!(
    #[write_barriers]
    Helper,
    "iterator helper",
    [source, argument, inner]
);
variants!(Work { Map, Filter, Take, Drop, FlatMap });
variants!(Progress { Suspended, Running, Done });
saved!(Helper, "iterator helper", { work, source, argument, count, inner, progress });
root!("%IteratorHelperPrototype%", HELPER_PROTOTYPE);

/// SetterThatIgnoresPrototypeProperties.
fn shadow(cx: Cx, args: &Args, key: &Name) -> Res {
    match this_object(cx, args)? {
        this if this == ITERATOR_PROTOTYPE.get(cx) => {
            cx.type_error(format!("Cannot assign to read only property '{}'", key.text()))
        }
        this if this.has_own(cx, key)? => this.set(cx, key, args.at(0)),
        this => this.create(cx, key, args.at(0)),
    }
    .map(|()| Value::UNDEFINED)
}

/// GetIteratorFlattenable.
fn flattenable(cx: Cx, value: Value, takes_strings: bool) -> Res<Iter> {
    if !(value.is_any_object() || takes_strings && value.is::<Str>()) {
        return cx.type_error(format!("{} is not an object to iterate", value.describe(cx)));
    }
    match value.get_method(cx, &symbols::ITERATOR)? {
        Some(method) => Iter::from_method(cx, value, method),
        None if value.is_any_object() => Iter::of(cx, value),
        None => cx.type_error(format!("{} is not iterable", value.describe(cx))),
    }
}

fn from(cx: Cx, args: &Args) -> Res {
    let source = flattenable(cx, args.at(0), true)?;
    match ordinary_has_instance(cx, ITERATOR.get(cx).into(), source.iterator)? {
        true => Ok(source.iterator),
        false => Ok(cx.data_object(WRAPPER_PROTOTYPE.get(cx), Wrapper(source)).into()),
    }
}

/// The iterator `this` and its checked argument. A bad argument closes it.
fn open(cx: Cx, args: &Args, check: fn(Value, Cx) -> Res) -> Res<(Iter, Value)> {
    let iterator = this_object(cx, args)?.value();
    let argument = Iter { iterator, next: Value::UNDEFINED }.guard(cx, check(args.at(0), cx))?;
    Ok((Iter::of(cx, iterator)?, argument))
}

fn limit(value: Value, cx: Cx) -> Res {
    match value.to_number(cx)?.trunc() {
        limit if limit == f64::INFINITY || (0.0..=MAX_LENGTH as f64).contains(&limit) => {
            Ok(limit.into())
        }
        _ => cx.range_error(format!("{} is not a valid number of items", value.describe(cx))),
    }
}

/// The first item for which the callback gives a result of this truth.
fn search(cx: Cx, args: &Args, wanted: Option<bool>) -> Res<Option<Value>> {
    let ((source, callback), mut index) = (open(cx, args, Value::require_callable)?, 0u64);
    while let Some(item) = source.step(cx)? {
        let result =
            source.guard(cx, callback.call(cx, Value::UNDEFINED, &[item, index.into()]))?;
        if wanted == Some(result.to_boolean()) {
            return source.close(cx).map(|()| Some(item));
        }
        index += 1;
    }
    Ok(None)
}

fn reduce(cx: Cx, args: &Args) -> Res {
    let (source, callback) = open(cx, args, Value::require_callable)?;
    let (mut sum, mut index) = (args.values.get(1).copied(), 0u64);
    source.for_each(cx, |item| {
        let add = |sum| callback.call(cx, Value::UNDEFINED, &[sum, item, index.into()]);
        sum = Some(sum.map_or(Ok(item), add)?);
        index += 1;
        Ok(())
    })?;
    sum.map_or_else(|| cx.type_error("Reduce of a done iterator with no initial value"), Ok)
}

fn new_helper(cx: Cx, args: &Args, work: Work) -> Res {
    let check =
        if matches!(work, Work::Take | Work::Drop) { limit } else { Value::require_callable };
    let (source, argument) = open(cx, args, check)?;
    let (count, inner, progress) = (Cell::new(0), Slot::new(None), Cell::new(Progress::Suspended));
    let helper = Helper { work, source, argument, count, inner, progress };
    Ok(cx.data_object(HELPER_PROTOTYPE.get(cx), helper).into())
}

impl Helper {
    /// Runs `body` as a generator's would be run. It is over unless that gives an item.
    fn resume(&self, cx: Cx, body: impl FnOnce() -> Res<Option<Value>>) -> Res<Option<Value>> {
        match self.progress.get() {
            Progress::Running => return cx.type_error("The iterator helper is already running"),
            Progress::Done => return Ok(None),
            Progress::Suspended => self.progress.set(Progress::Running),
        }
        let item = body();
        self.progress.set(if let Ok(Some(_)) = item {
            Progress::Suspended
        } else {
            Progress::Done
        });
        item
    }

    fn next(&self, cx: Cx) -> Res<Option<Value>> {
        let source = self.source;
        loop {
            if let Some(inner) = self.inner.get() {
                match source.guard(cx, inner.step(cx))? {
                    None => self.inner.set(None),
                    item => return Ok(item),
                }
            }
            let index = self.count.replace(self.count.get() + 1);
            let is_within = self.argument.as_number().is_some_and(|limit| (index as f64) < limit);
            match self.work {
                Work::Take if !is_within => return source.close(cx).map(|()| None),
                Work::Drop if is_within && source.skip(cx)? => continue,
                Work::Drop if is_within => return Ok(None),
                Work::Take | Work::Drop => return source.step(cx),
                _ => {}
            }
            let Some(item) = source.step(cx)? else { return Ok(None) };
            let result = self.argument.call(cx, Value::UNDEFINED, &[item, index.into()]);
            match (self.work, source.guard(cx, result)?) {
                (Work::Map, result) => return Ok(Some(result)),
                (Work::Filter, result) if result.to_boolean() => return Ok(Some(item)),
                (Work::FlatMap, result) => {
                    self.inner.set(Some(source.guard(cx, flattenable(cx, result, false))?))
                }
                _ => {}
            }
        }
    }
}

fn step(cx: Cx, this: Value) -> Res<Option<Value>> {
    let helper = state::<Helper>(cx, this)?;
    helper.resume(cx, || helper.next(cx))
}

fn close(cx: Cx, args: &Args) -> Res {
    let helper = this_data::<Helper>(cx, args)?;
    helper.resume(cx, || {
        if helper.count.get() == 0 {
            helper.progress.set(Progress::Done);
        }
        helper.source.guard(cx, helper.inner.get().map_or(Ok(()), |inner| inner.close(cx)))?;
        helper.source.close(cx).map(|()| None)
    })?;
    Ok(cx.iterator_result(Value::UNDEFINED, true))
}
