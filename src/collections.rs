//! Rust's vectors, sets and maps, copied to and from guests' own.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use perigord_engine::interop::{self, Contents, FailureKind, Maker, Receiver, Traits};
use perigord_engine::{self as guest, Gc, Str, Thread, Trace, Tracer, Unwind, heap_type};

use crate::convert::{Immediate, mismatch, word_of};
use crate::{Context, FromValue, IntoValue, Result, Value};

/// How many elements are read in one call into a context.
const BATCH: usize = 256;

impl<T: IntoValue> IntoValue for Vec<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        context.list(self, interop::maker(context.thread()))
    }
}

impl Context {
    /// An array of these items: JavaScript's, if the engine has that language.
    pub fn array(&self, items: impl IntoIterator<Item = impl IntoValue>) -> Result<Value> {
        self.list(items, self.maker())
    }

    /// An object with these members, in this order: JavaScript's, if the engine has that language.
    ///
    /// ```
    /// # let context = perigord::Engine::new().context();
    /// let point = context.object([("x", 3), ("y", 4)])?;
    /// point.set("tags", context.array(["new"])?)?;
    /// let json = context.eval("js", "JSON.stringify")?.call((point,))?;
    /// assert_eq!(json.to::<String>()?, r#"{"x":3,"y":4,"tags":["new"]}"#);
    /// # Ok::<(), perigord::Error>(())
    /// ```
    pub fn object(
        &self,
        members: impl IntoIterator<Item = (impl AsRef<str>, impl IntoValue)>,
    ) -> Result<Value> {
        self.maker();
        record(self, members)
    }

    /// An object with no members yet.
    pub fn empty_object(&self) -> Value {
        self.hold(new_object(self.thread(), self.maker(), &[]))
    }

    fn list(
        &self,
        items: impl IntoIterator<Item = impl IntoValue>,
        maker: Option<&Maker>,
    ) -> Result<Value> {
        let (items, mut held) = (items.into_iter(), Vec::new());
        let mut words = Vec::with_capacity(items.size_hint().0);
        for item in items {
            words.push(word_of(item, self, |it| held.push(it))?);
        }
        Ok(self.hold(new_array(self.thread(), maker, &words)))
    }
}

pub(crate) fn new_array(
    thread: &Thread,
    maker: Option<&Maker>,
    items: &[guest::Value],
) -> guest::Value {
    let list = || {
        interop::register::<List>();
        thread.heap().note_external(size_of_val(items));
        thread.heap().alloc(List(RefCell::new(items.to_vec()))).into()
    };
    maker.map_or_else(list, |maker| (maker.array)(thread, items))
}

/// Of strings that are each followed by a value.
pub(crate) fn new_object(
    thread: &Thread,
    maker: Option<&Maker>,
    pairs: &[guest::Value],
) -> guest::Value {
    let record = || {
        interop::register::<Record>();
        let record = thread.heap().alloc(Record::default());
        for &[name, value] in pairs.as_chunks().0 {
            record.insert(
                thread,
                name.cast::<Str>().expect("a name is a string").to_string(),
                value,
            );
        }
        record.into()
    };
    maker.map_or_else(record, |maker| (maker.object)(thread, pairs))
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Vec<T>> {
        T::from_buffer(value).map_or_else(|| items(value), Ok)
    }
}

impl<T: IntoValue> IntoValue for BTreeSet<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        Vec::from_iter(self).into_value(context)
    }
}

impl<T: IntoValue, S> IntoValue for HashSet<T, S> {
    fn into_value(self, context: &Context) -> Result<Value> {
        Vec::from_iter(self).into_value(context)
    }
}

impl<T: FromValue + Ord> FromValue for BTreeSet<T> {
    fn from_value(value: &Value) -> Result<Self> {
        items(value)
    }
}

impl<T: FromValue + Eq + Hash, S: BuildHasher + Default> FromValue for HashSet<T, S> {
    fn from_value(value: &Value) -> Result<Self> {
        items(value)
    }
}

impl<K: Into<String>, T: IntoValue> IntoValue for BTreeMap<K, T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        record(context, self.into_iter().map(|(name, value)| (name.into(), value)))
    }
}

impl<K: Into<String>, T: IntoValue, S> IntoValue for HashMap<K, T, S> {
    fn into_value(self, context: &Context) -> Result<Value> {
        record(context, self.into_iter().map(|(name, value)| (name.into(), value)))
    }
}

impl<T: FromValue> FromValue for BTreeMap<String, T> {
    fn from_value(value: &Value) -> Result<Self> {
        entries(value)
    }
}

impl<T: FromValue, S: BuildHasher + Default> FromValue for HashMap<String, T, S> {
    fn from_value(value: &Value) -> Result<Self> {
        entries(value)
    }
}

fn record(
    context: &Context,
    entries: impl IntoIterator<Item = (impl AsRef<str>, impl IntoValue)>,
) -> Result<Value> {
    let mut pairs = Vec::new();
    for (name, value) in entries {
        pairs.extend([context.value(name.as_ref())?, context.value(value)?]);
    }
    let (thread, words) = (context.thread(), Vec::from_iter(pairs.iter().map(Value::raw)));
    Ok(context.hold(new_object(thread, interop::maker(thread), &words)))
}

/// Where a value keeps its data, and the array that holds any that is not in its members.
fn contents(value: &Value) -> Result<(Contents, Value)> {
    let context = value.context()?;
    context.0.enter(|thread| {
        Ok(match interop::contents(thread, value.raw())? {
            found @ (Contents::Entries(list) | Contents::Items(list)) => {
                (found, context.hold(list))
            }
            found => (found, value.clone()),
        })
    })
}

fn items<T: FromValue, Items: FromIterator<T>>(value: &Value) -> Result<Items> {
    match contents(value)? {
        (Contents::Plain | Contents::Items(_), list) if list.is_array() => {
            let (context, size) = (list.context()?, list.size()?);
            let (mut items, mut held) = (Vec::new(), Vec::new());
            for start in (0..size).step_by(BATCH) {
                context.0.enter(|thread| {
                    (start..size.min(start + BATCH as u64)).try_for_each(|index| {
                        let raw = interop::read_element(thread, list.raw(), index)?;
                        match Immediate::of(raw)
                            .filter(|_| held.is_empty())
                            .and_then(T::from_immediate)
                        {
                            Some(item) => items.push(item),
                            None => held.push(context.hold(raw)),
                        }
                        Ok(())
                    })
                })?;
                held.drain(..)
                    .try_for_each(|item| T::from_owned(item).map(|item| items.push(item)))?;
            }
            Ok(items.into_iter().collect())
        }
        _ => Err(mismatch(value, "an array or a set")),
    }
}

fn entries<T: FromValue, Map: FromIterator<(String, T)>>(value: &Value) -> Result<Map> {
    match contents(value)? {
        (Contents::Entries(_), list) => {
            let entry = |pair: Value| Ok((pair.element(0)?.to()?, pair.element(1)?.to()?));
            (0..list.size()?).map(|index| entry(list.element(index)?)).collect()
        }
        (Contents::Plain, _) if value.has_members() && !value.is_array() => {
            let entry = |name: String| value.get(&name)?.to().map(|it| (name, it));
            value.members()?.into_iter().map(entry).collect()
        }
        _ => Err(mismatch(value, "an object or a map")),
    }
}

/// Shows members, but not theirs, since a collection can contain itself.
fn brief(thread: &Thread, value: guest::Value) -> Result<String, Unwind> {
    if interop::traits(thread, value).intersects(Traits::MEMBERS | Traits::ELEMENTS) {
        return Ok(format!("[{}]", interop::type_name(thread, value)));
    }
    interop::display(thread, value)
}

struct List(RefCell<Vec<guest::Value>>);

heap_type!(List, "list", [0]);

impl List {
    /// The index, if it is below `beyond` plus the size.
    fn index(&self, thread: &Thread, index: u64, beyond: usize) -> Result<usize, Unwind> {
        let size = self.0.borrow().len();
        usize::try_from(index).ok().filter(|&index| index < size + beyond).ok_or_else(|| {
            interop::fail(
                thread,
                FailureKind::Range,
                format!("index {index} is outside a list of {size}"),
            )
        })
    }
}

impl Receiver for List {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::ELEMENTS
    }

    fn display(this: Gc<Self>, thread: &Thread) -> Result<String, Unwind> {
        let items = (0..).map_while(|index| this.0.borrow().get(index).copied());
        let items = items.map(|item| brief(thread, item)).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("[{}]", items.join(", ")))
    }

    fn size(this: Gc<Self>, _: &Thread) -> Result<u64, Unwind> {
        Ok(this.0.borrow().len() as u64)
    }

    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<guest::Value, Unwind> {
        this.index(thread, index, 0).map(|index| this.0.borrow()[index])
    }

    fn write_element(
        this: Gc<Self>,
        thread: &Thread,
        index: u64,
        value: guest::Value,
    ) -> Result<(), Unwind> {
        let index = this.index(thread, index, 1)?;
        let mut items = this.0.borrow_mut();
        if index == items.len() {
            thread.heap().before_push::<guest::Value>(index, items.capacity());
        }
        match items.get_mut(index) {
            Some(item) => *item = value,
            None => items.push(value),
        }
        Ok(())
    }

    fn remove_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<bool, Unwind> {
        let index = this.index(thread, index, 0)?;
        this.0.borrow_mut().remove(index);
        Ok(true)
    }
}

#[derive(Default)]
struct Record(RefCell<BTreeMap<String, guest::Value>>);

heap_type!(Record, "record");

impl Trace for Record {
    fn trace(&self, tracer: &mut Tracer) {
        for (name, value) in self.0.borrow().iter() {
            tracer.external(name.len() + Record::MEMBER_BYTES);
            value.trace(tracer);
        }
    }
}

impl Record {
    /// What a member takes besides the text of its name.
    const MEMBER_BYTES: usize = 80;

    fn insert(&self, thread: &Thread, name: String, value: guest::Value) {
        let bytes = name.len() + Record::MEMBER_BYTES;
        if self.0.borrow_mut().insert(name, value).is_none() {
            thread.heap().note_external(bytes);
        }
    }
}

impl Receiver for Record {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::MEMBERS
    }

    fn display(this: Gc<Self>, thread: &Thread) -> Result<String, Unwind> {
        let entry = |name: String| {
            Ok(format!("{name}: {}", brief(thread, Self::read_member(this, thread, &name)?)?))
        };
        let entries = Self::members(this, thread)?.into_iter().map(entry);
        Ok(format!("{{{}}}", entries.collect::<Result<Vec<_>, Unwind>>()?.join(", ")))
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this.0.borrow().keys().cloned().collect())
    }

    fn has_member(this: Gc<Self>, _: &Thread, name: &str) -> Result<bool, Unwind> {
        Ok(this.0.borrow().contains_key(name))
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<guest::Value, Unwind> {
        let found = this.0.borrow().get(name).copied();
        found.ok_or_else(|| interop::unknown_member(thread, this.into(), name))
    }

    fn write_member(
        this: Gc<Self>,
        thread: &Thread,
        name: &str,
        value: guest::Value,
    ) -> Result<(), Unwind> {
        this.insert(thread, name.into(), value);
        Ok(())
    }

    fn remove_member(this: Gc<Self>, _: &Thread, name: &str) -> Result<bool, Unwind> {
        Ok(this.0.borrow_mut().remove(name).is_some())
    }
}
