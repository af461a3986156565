//! The table behind `WeakMap` and `WeakSet`. It goes by address, but takes foreign values that are
//! the same for one key.

use crate::objects::foreign::{identity, is_foreign};
use crate::prelude::*;
use perigord_engine::{Ephemerons, WeakRef};

struct Representative {
    weak: Gc<WeakRef>,
    /// The same value, if its like can turn up after it is collected. The entry must last till then.
    kept: Value,
}

trace_fields!(Representative, [weak, kept]);

pub(crate) struct WeakTable {
    pub entries: Gc<Ephemerons>,
    /// For each identity of a foreign value, the value under which it has its entry.
    foreign: RefCell<FxHashMap<u64, Representative>>,
}

impl Trace for WeakTable {
    fn trace(&self, tracer: &mut Tracer) {
        self.entries.trace(tracer);
        self.foreign.borrow().values().for_each(|it| it.trace(tracer));
    }
}

impl WeakTable {
    pub fn new(cx: Cx) -> WeakTable {
        WeakTable { entries: Ephemerons::new(cx.heap()), foreign: RefCell::default() }
    }

    #[inline]
    pub fn get(&self, key: Value) -> Option<Value> {
        self.entries.get(if is_foreign(key) { self.known(identity(key))? } else { key })
    }

    #[inline]
    pub fn insert(&self, cx: Cx, key: Value, value: Value) {
        self.entries.insert(if is_foreign(key) { self.add_foreign(cx, key) } else { key }, value);
    }

    /// Says whether there was an entry.
    pub fn remove(&self, key: Value) -> bool {
        let removed = is_foreign(key).then(|| identity(key));
        let removed = removed.and_then(|identity| self.foreign.borrow_mut().remove(&identity));
        self.entries.remove(removed.and_then(|it| it.weak.get()).unwrap_or(key)).is_some()
    }

    fn known(&self, identity: u64) -> Option<Value> {
        self.foreign.borrow().get(&identity)?.weak.get()
    }

    #[cold]
    fn add_foreign(&self, cx: Cx, key: Value) -> Value {
        let identity = identity(key);
        if let Some(known) = self.known(identity) {
            return known;
        }
        let kept = if interop::is_outlived(cx.thread, key) { key } else { Value::UNDEFINED };
        let weak = WeakRef::new(cx.heap(), key);
        let mut all = self.foreign.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|_, it| it.weak.get().is_some());
            let live = all.len();
            all.reserve(live);
        }
        all.insert(identity, Representative { weak, kept });
        key
    }
}
