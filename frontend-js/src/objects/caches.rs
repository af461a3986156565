//! The values that a context makes when it first needs them, which is what makes it start fast.

use crate::prelude::*;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{Acquire, Relaxed, Release},
};

/// About twice as many as there are [`CacheId`]s.
const PLACES: usize = 1024;

/// How many places have been given to the values of a realm, from the start, and to those of all realms, from the end.
static GIVEN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// As a `static`, names one value in each realm. See [`Cx::cached`].
pub(crate) struct CacheId {
    /// Until it is given a place it has the first, which is always empty.
    place: AtomicUsize,
    is_shared: bool,
}

impl CacheId {
    pub const fn new() -> CacheId {
        CacheId { place: AtomicUsize::new(0), is_shared: false }
    }

    /// Names one value for all the realms of a context.
    pub const fn shared() -> CacheId {
        CacheId { place: AtomicUsize::new(0), is_shared: true }
    }

    fn own_place(&self) -> usize {
        static GIVING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _giving = (self.place.load(Acquire) == 0).then(|| GIVING.lock());
        if self.place.load(Relaxed) == 0 {
            let count = GIVEN[usize::from(self.is_shared)].fetch_add(1, Relaxed) + 1;
            assert!(GIVEN.iter().map(|it| it.load(Relaxed)).sum::<usize>() < PLACES);
            self.place.store(if self.is_shared { PLACES - count } else { count }, Release);
        }
        self.place.load(Relaxed)
    }
}

/// Those of the current realm, and of all realms.
pub(crate) struct Caches([Cell<Value>; PLACES]);

trace_fields!(Caches, [0]);

impl Default for Caches {
    fn default() -> Caches {
        Caches([const { Cell::new(Value::EMPTY) }; PLACES])
    }
}

impl Caches {
    #[inline(always)]
    pub fn get(&self, id: &CacheId) -> Option<Value> {
        let value = self.0[id.place.load(Relaxed) % PLACES].get();
        if value.is_empty() { None } else { Some(value) }
    }

    pub fn set(&self, id: &CacheId, value: Value) {
        self.0[id.own_place()].set(value);
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|it| it.set(Value::EMPTY));
    }

    fn realm_places(&self) -> &[Cell<Value>] {
        &self.0[..=GIVEN[0].load(Relaxed)]
    }

    pub fn of_realm(&self) -> impl Iterator<Item = Value> {
        self.realm_places().iter().map(Cell::get).filter(|it| !it.is_empty())
    }

    /// Exchanges the current realm's values with those that are kept for one.
    pub fn swap_realm(&self, kept: &mut Vec<Value>) {
        let places = self.realm_places();
        kept.resize(places.len(), Value::EMPTY);
        places.iter().zip(kept).for_each(|(place, kept)| *kept = place.replace(*kept));
    }
}
