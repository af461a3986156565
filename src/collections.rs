//! Rust's vectors, sets and maps, copied to and from guests' own.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use perigord_engine::interop::{self, Contents, FailureKind, Receiver, Traits};
use perigord_engine::{self as guest, Gc, Thread, Trace, Tracer, Unwind, heap_type};

use crate::convert::mismatch;
use crate::{Context, FromValue, IntoValue, Result, Value};

impl<T: IntoValue> IntoValue for Vec<T> {
    fn into_value(self, context: &Context) -> Result<Value> {
        interop::register::<List>();
        let items = self.into_iter().map(|item| context.value(item)).collect::<Result<Vec<_>>>()?;
        context.thread().heap().note_external(items.len() * size_of::<guest::Value>());
        let list = List(RefCell::new(items.iter().map(Value::raw).collect()));
        Ok(context.hold(context.thread().heap().alloc(list)))
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Vec<T>> {
        items(value)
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
        record(context, self)
    }
}

impl<K: Into<String>, T: IntoValue, S> IntoValue for HashMap<K, T, S> {
    fn into_value(self, context: &Context) -> Result<Value> {
        record(context, self)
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
    entries: impl IntoIterator<Item = (impl Into<String>, impl IntoValue)>,
) -> Result<Value> {
    interop::register::<Record>();
    let record = context.thread().heap().alloc(Record::default());
    let held = context.hold(record);
    for (name, value) in entries {
        let value = context.value(value)?;
        record.insert(context.thread(), name.into(), value.raw());
    }
    Ok(held)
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
            (0..list.size()?).map(|index| list.element(index)?.to()).collect()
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
