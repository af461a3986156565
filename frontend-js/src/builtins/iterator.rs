//! The iterators of arrays, strings and the values of other languages.

pub(crate) use super::iterator_helpers::ITERATOR_PROTOTYPE;
use crate::objects::text::{code_point_at, substring};
use crate::prelude::*;

pub(crate) static ARRAY_ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE)
    .with(&[Member::next(step_array), Member::tag("Array Iterator")]);

static STRING_ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE)
    .with(&[Member::next(step_string), Member::tag("String Iterator")]);

/// What the iterator of a collection gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Keys,
    Values,
    Entries,
}

impl Part {
    #[inline(always)]
    pub fn of(self, cx: Cx, key: Value, value: Value) -> Value {
        match self {
            Part::Keys => key,
            Part::Values => value,
            Part::Entries => cx.array(&[key, value]).into(),
        }
    }
}

/// The state of the iterator `this`, which must have type `T`.
#[inline]
pub(super) fn state<T: HeapType>(cx: Cx, this: Value) -> Res<Gc<T>> {
    let refuse = || {
        cx.type_error(format!("next method called on incompatible receiver {}", this.describe(cx)))
    };
    this.data().map_or_else(refuse, Ok)
}

struct ArrayIterator {
    /// `None` once it is done.
    target: Slot<Option<Obj>>,
    index: Cell<u64>,
    part: Part,
}

heap_type!(
    #[write_barriers]
    ArrayIterator,
    "array iterator",
    [target]
);
variants!(Part { Keys, Values, Entries });
saved!(ArrayIterator, "array iterator", { target, index, part });
root!("%ArrayIteratorPrototype%", ARRAY_ITERATOR_PROTOTYPE);

pub(super) fn iterate_array(cx: Cx, target: Obj, part: Part, index: u64) -> Obj {
    let state = ArrayIterator { target: Slot::new(Some(target)), index: Cell::new(index), part };
    cx.data_object(ARRAY_ITERATOR_PROTOTYPE.get(cx), state)
}

fn step_array(cx: Cx, this: Value) -> Res<Option<Value>> {
    let state = state::<ArrayIterator>(cx, this)?;
    let Some(target) = state.target.get() else { return Ok(None) };
    let index = state.index.get();
    let plain = match target.kind() {
        Kind::Array => target.element(index as usize),
        _ => target.exotic(cx).and_then(|it| it.plain_item(cx, target, index as usize)),
    };
    if let Some(item) = plain {
        state.index.set(index + 1);
        return Ok(Some(state.part.of(cx, index.into(), item)));
    }
    let length = match target.exotic(cx) {
        Some(exotic) => exotic.iterated_length(cx, target)?,
        None => target.length(cx)?,
    };
    let index = state.index.get();
    if index >= length {
        state.target.set(None);
        return Ok(None);
    }
    state.index.set(index + 1);
    let value = match state.part {
        Part::Keys => Value::UNDEFINED,
        _ => crate::objects::array::element(cx, target, index)?,
    };
    Ok(Some(state.part.of(cx, index.into(), value)))
}

struct StringIterator {
    string: Gc<Str>,
    index: Cell<usize>,
}

heap_type!(
    #[write_barriers]
    StringIterator,
    "string iterator",
    [string]
);
saved!(StringIterator, "string iterator", { string, index });
root!("%StringIteratorPrototype%", STRING_ITERATOR_PROTOTYPE);

pub(super) fn iterate_string(cx: Cx, string: Gc<Str>) -> Value {
    let state = StringIterator { string, index: Cell::new(0) };
    cx.data_object(STRING_ITERATOR_PROTOTYPE.get(cx), state).into()
}

fn step_string(cx: Cx, this: Value) -> Res<Option<Value>> {
    let state = state::<StringIterator>(cx, this)?;
    let start = state.index.get();
    Ok(code_point_at(state.string.units(), start).map(|(_, width)| {
        state.index.set(start + width);
        substring(cx, state.string, start..start + width)
    }))
}

pub(crate) static FOREIGN_ITERABLE_PROTOTYPE: Intrinsic = Intrinsic::inheriting(
    &foreign::PROTOTYPE,
)
.with(&[Member::method("[Symbol.iterator]", 0, |cx, args| {
    let iterator = interop::iterator(cx.thread, foreign::unwrap(args.this))?;
    let state = ForeignIterator(Slot::new(iterator));
    Ok(cx.data_object(FOREIGN_ITERATOR_PROTOTYPE.get(cx), state).into())
})
.under(&symbols::ITERATOR)]);

static FOREIGN_ITERATOR_PROTOTYPE: Intrinsic = Intrinsic::inheriting(&ITERATOR_PROTOTYPE)
    .with(&[Member::next(step_foreign), Member::tag("Foreign Iterator")]);

/// Another language's iterator, or undefined once that is done.
struct ForeignIterator(Slot);

heap_type!(
    #[write_barriers]
    ForeignIterator,
    "foreign iterator",
    [0]
);
saved!(ForeignIterator, "foreign iterator", { 0 });
root!("%ForeignIterablePrototype%", FOREIGN_ITERABLE_PROTOTYPE);
root!("%ForeignIteratorPrototype%", FOREIGN_ITERATOR_PROTOTYPE);

fn step_foreign(cx: Cx, this: Value) -> Res<Option<Value>> {
    let state = state::<ForeignIterator>(cx, this)?;
    if state.0.get().is_undefined() {
        return Ok(None);
    }
    let item = interop::next_item(cx.thread, state.0.get())?;
    if item.is_none() {
        state.0.set(Value::UNDEFINED);
    }
    Ok(item)
}
