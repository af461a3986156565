//! Lets a weak collection, which goes by address, take foreign values that are the same for one key.

use std::cell::RefCell;

use perigord_engine::{WeakRef, interop};
use rustc_hash::FxHashMap;

use crate::objects::foreign::{identity, is_foreign};
use crate::prelude::*;

struct Representative {
    weak: Gc<WeakRef>,
    /// The same value, if its like can turn up after it is collected. The entry must last till then.
    kept: Value,
}

/// For each identity, the value under which the collection has its entry.
#[derive(Default)]
pub(crate) struct WeakKeys(RefCell<FxHashMap<u64, Representative>>);

impl Trace for WeakKeys {
    fn trace(&self, tracer: &mut Tracer) {
        for representative in self.0.borrow().values() {
            tracer.value(representative.weak.into());
            tracer.value(representative.kept);
        }
    }
}

impl WeakKeys {
    /// The key under which an entry for this value would be.
    #[inline]
    pub fn find(&self, key: Value) -> Value {
        if is_foreign(key) { self.known(identity(key)).unwrap_or(key) } else { key }
    }

    /// As [`find`](Self::find), for an entry that is about to be set.
    #[inline]
    pub fn add(&self, cx: Cx, key: Value) -> Value {
        if is_foreign(key) { self.add_foreign(cx, key) } else { key }
    }

    /// As [`find`](Self::find), for an entry that is about to be removed.
    pub fn remove(&self, key: Value) -> Value {
        let removed = is_foreign(key).then(|| identity(key));
        let removed = removed.and_then(|identity| self.0.borrow_mut().remove(&identity));
        removed.and_then(|it| it.weak.get()).unwrap_or(key)
    }

    fn known(&self, identity: u64) -> Option<Value> {
        self.0.borrow().get(&identity)?.weak.get()
    }

    #[cold]
    fn add_foreign(&self, cx: Cx, key: Value) -> Value {
        let identity = identity(key);
        if let Some(known) = self.known(identity) {
            return known;
        }
        let kept = if interop::is_outlived(cx.thread, key) { key } else { Value::UNDEFINED };
        let weak = WeakRef::new(cx.heap(), key);
        let mut all = self.0.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|_, it| it.weak.get().is_some());
            let live = all.len();
            all.reserve(live);
        }
        all.insert(identity, Representative { weak, kept });
        key
    }
}
