//! The iterator protocol, from Rust.

use crate::prelude::*;

/// An iterator record.
#[derive(Clone, Copy)]
pub(crate) struct Iter {
    pub iterator: Value,
    pub next: Value,
}

trace_fields!(Iter, [iterator, next]);
fields!(Iter { iterator, next });

impl Iter {
    /// GetIterator.
    pub fn new(cx: Cx, iterable: Value) -> Res<Iter> {
        let method =
            if iterable.is_nullish() { iterable } else { iterable.get(cx, &symbols::ITERATOR)? };
        if !method.is_callable() {
            let advice = super::foreign::array_advice(cx, iterable)?;
            return cx.type_error(format!("{} is not iterable{advice}", iterable.describe(cx)));
        }
        Iter::from_method(cx, iterable, method)
    }

    /// GetIteratorDirect.
    pub fn of(cx: Cx, iterator: Value) -> Res<Iter> {
        Ok(Iter { iterator, next: iterator.get(cx, &names::NEXT)? })
    }

    /// GetIteratorFromMethod.
    pub fn from_method(cx: Cx, iterable: Value, method: Value) -> Res<Iter> {
        let iterator = method.call(cx, iterable, &[])?;
        if !iterator.is_object() {
            return cx.type_error("Result of the Symbol.iterator method is not an object");
        }
        Iter::of(cx, iterator)
    }

    /// How to step without a result object, if `next` is built in.
    #[inline]
    pub fn direct(cx: Cx, next: Value) -> Option<super::function::StepFn> {
        match next.data::<Native>().filter(|it| it.realm == cx.realm())?.body {
            Body::Step(step) | Body::Resume(_, step) => Some(step),
            _ => None,
        }
    }

    /// IteratorStepValue.
    pub fn step(self, cx: Cx) -> Res<Option<Value>> {
        let _opaque = cx.opaque();
        self.step_through(cx)
    }

    /// The same for a loop of a script, where a pause may unwind a generator.
    #[inline]
    pub fn step_through(self, cx: Cx) -> Res<Option<Value>> {
        if let Some(step) = Iter::direct(cx, self.next) {
            cx.safepoint()?;
            return step(cx, self.iterator);
        }
        let result = require_result(cx, self.next.call(cx, self.iterator, &[])?)?;
        if result.get(cx, &names::DONE)?.to_boolean() {
            Ok(None)
        } else {
            result.get(cx, &names::VALUE).map(Some)
        }
    }

    /// IteratorStep: whether there was an item, whose value is not read.
    pub fn skip(self, cx: Cx) -> Res<bool> {
        let result = require_result(cx, self.next.call(cx, self.iterator, &[])?)?;
        Ok(!result.get(cx, &names::DONE)?.to_boolean())
    }

    /// IteratorClose, after a normal completion.
    pub fn close(self, cx: Cx) -> Res<()> {
        if let Some(method) = self.iterator.get_method(cx, &names::RETURN)? {
            require_result(cx, method.call(cx, self.iterator, &[])?)?;
        }
        Ok(())
    }

    /// IfAbruptCloseIterator: passes `result` on, after closing the iterator if it is an error.
    pub fn guard<T>(self, cx: Cx, result: Res<T>) -> Res<T> {
        result.or_else(|unwind| {
            let thrown = cx.catch(unwind)?;
            self.close(cx).or_else(|ignored| cx.catch(ignored).map(drop))?;
            cx.throw(thrown)
        })
    }

    /// Runs `body` on each remaining item, and closes the iterator if that throws.
    pub fn for_each(self, cx: Cx, mut body: impl FnMut(Value) -> Res<()>) -> Res<()> {
        self.drain(cx, |item| self.guard(cx, body(item)))
    }

    /// Runs `body` on each remaining item.
    #[inline]
    pub fn drain(self, cx: Cx, mut body: impl FnMut(Value) -> Res<()>) -> Res<()> {
        let (direct, _opaque) = (Iter::direct(cx, self.next), cx.opaque());
        loop {
            cx.safepoint()?;
            let item = direct.map_or_else(|| self.step(cx), |step| step(cx, self.iterator))?;
            let Some(item) = item else { return Ok(()) };
            body(item)?;
        }
    }

    /// Appends the items to an array that no script has seen yet.
    pub fn append_to(self, cx: Cx, array: Obj) -> Res<()> {
        (cx.library().append_keyed)(cx, self, array)?;
        self.drain(cx, |item| array.push(cx, item))
    }

    /// IteratorToList.
    pub fn collect(self, cx: Cx) -> Res<RootedVec> {
        let mut list = cx.list();
        self.drain(cx, |item| {
            list.push(item);
            Ok(())
        })?;
        Ok(list)
    }
}

/// A key and a value that a step gives in place of an array of them, which the compiler can then remove.
/// They are read at once, while their collection holds them, so nothing traces them.
#[derive(Default)]
#[repr(C)]
pub(crate) struct LooseEntry(pub [Cell<Value>; 2]);

heap_type!(
    #[write_barriers]
    LooseEntry,
    "loose entry",
    []
);

impl LooseEntry {
    pub fn of(cx: Cx) -> Gc<LooseEntry> {
        static ID: CacheId = CacheId::new();
        cx.cached_cell(&ID, || cx.alloc(LooseEntry::default()))
    }
}

pub(crate) fn require_result(cx: Cx, result: Value) -> Res<Obj> {
    result.as_object().map_or_else(
        || cx.type_error(format!("Iterator result {} is not an object", result.describe(cx))),
        Ok,
    )
}

impl Cx<'_> {
    /// CreateIterResultObject.
    pub fn iterator_result(self, value: Value, done: bool) -> Value {
        static SHAPE: CacheId = CacheId::new();
        let shape = self.cached_cell(&SHAPE, || {
            // A root of its own, which cannot run out of transitions.
            let prototype = self.library().object_prototype.get(self).into();
            let root = Shape::root::<JsObject>(self.heap(), 0, prototype, 0, 2);
            let model = JsObject::with_shape(self.heap(), root);
            model.put(self, &names::VALUE, value, Flags::ALL);
            model.put(self, &names::DONE, done, Flags::ALL);
            model.shape()
        });
        JsObject::with_contents(self.heap(), shape, [value, done.into()], Buffer::empty()).into()
    }
}
