//! The table behind `WeakMap` and `WeakSet`. It goes by address, but takes foreign values that are
//! the same for one key.

use crate::objects::foreign::{identity, is_foreign};
use crate::prelude::*;
use perigord_engine::{Ephemerons, WeakRef};

struct Representative {
    weak: Gc<WeakRef>,
    /// Whether its like could still turn up, and so its entries must last.
    outlives: fn(Value) -> bool,
}

/// For each identity of a foreign value, the value under which all tables have their entries.
#[derive(Default)]
struct Representatives(RefCell<FxHashMap<u64, Representative>>);

impl Trace for Representatives {
    fn trace(&self, tracer: &mut Tracer) {
        let mut all = self.0.borrow_mut();
        all.retain(|_, it| it.weak.get().is_some());
        for Representative { weak, outlives } in all.values() {
            tracer.value((*weak).into());
            tracer.value(weak.get().filter(|&it| outlives(it)).unwrap_or_default());
        }
    }
}

pub(crate) struct WeakTable {
    pub entries: Gc<Ephemerons>,
}

trace_fields!(WeakTable, [entries]);

impl Field for WeakTable {
    fn save(&self, out: &mut Saver) -> Saving {
        self.entries.entries().save(out)
    }

    fn load(input: &mut Loader) -> Loading<WeakTable> {
        let (table, entries) = (WeakTable::new(input.cx), input.take::<Vec<(Value, Value)>>()?);
        Flaw::unless(entries.iter().all(|entry| entry.0.is_cell()))?;
        entries.into_iter().for_each(|(key, value)| table.entries.insert(key, value));
        Ok(table)
    }
}

impl WeakTable {
    pub fn new(cx: Cx) -> WeakTable {
        WeakTable { entries: Ephemerons::new(cx.heap()) }
    }

    #[inline]
    pub fn get(&self, cx: Cx, key: Value) -> Option<Value> {
        self.entries.get(if is_foreign(key) { known(cx, key)? } else { key })
    }

    #[inline]
    pub fn insert(&self, cx: Cx, key: Value, value: Value) -> Res<()> {
        self.entries.insert(if is_foreign(key) { represent(cx, key)? } else { key }, value);
        Ok(())
    }

    /// Says whether there was an entry.
    pub fn remove(&self, cx: Cx, key: Value) -> bool {
        let known = is_foreign(key).then(|| known(cx, key)).flatten();
        self.entries.remove(known.unwrap_or(key)).is_some()
    }
}

fn known(cx: Cx, key: Value) -> Option<Value> {
    let identity = identity(key);
    cx.thread.state::<Representatives>().0.borrow().get(&identity)?.weak.get()
}

#[cold]
fn represent(cx: Cx, key: Value) -> Res {
    if let Some(known) = known(cx, key) {
        return Ok(known);
    }
    let (identity, outlives) = (identity(key), interop::outlives(cx.thread, key)?);
    let representative = Representative { weak: WeakRef::new(cx.heap(), key), outlives };
    cx.thread.state::<Representatives>().0.borrow_mut().insert(identity, representative);
    Ok(key)
}
