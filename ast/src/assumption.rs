//! Facts that hold until someone says otherwise.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// A flag that starts true and can turn false once. The interpreter tests it; compiled code takes
/// it for granted, and is thrown away when it turns.
///
/// Invalidate one only from an operation's fallback or specialiser, or from a builtin with
/// [`Effects::ANY`](crate::Effects::ANY): those are the places after which compiled code checks.
#[derive(Clone)]
pub struct Assumption(Arc<Inner>);

struct Inner {
    holds: AtomicBool,
    name: &'static str,
    dependents: Mutex<Vec<Weak<dyn Dependent>>>,
}

/// Compiled code that relies on assumptions.
pub trait Dependent: Send + Sync {
    /// The named assumption no longer holds.
    fn invalidate(&self, assumption: &'static str);
}

/// On a cache line of its own, since every interpreter reads it.
#[repr(align(64))]
struct Invalidations(AtomicU64);

static INVALIDATIONS: Invalidations = Invalidations(AtomicU64::new(0));

/// How many assumptions have failed in the process. While this stays the same, none needs a look.
#[inline(always)]
pub(crate) fn invalidations() -> u64 {
    INVALIDATIONS.0.load(Ordering::Acquire)
}

impl Assumption {
    /// An assumption that holds. The name appears in traces.
    pub fn new(name: &'static str) -> Assumption {
        Assumption(Arc::new(Inner { holds: true.into(), name, dependents: Mutex::default() }))
    }

    /// Whether it still holds.
    #[inline(always)]
    pub fn holds(&self) -> bool {
        self.0.holds.load(Ordering::Relaxed)
    }

    /// Its name.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// Makes it false for good.
    pub fn invalidate(&self) {
        if !self.0.holds.swap(false, Ordering::SeqCst) {
            return;
        }
        INVALIDATIONS.0.fetch_add(1, Ordering::Release);
        let dependents = std::mem::take(&mut *self.0.dependents.lock());
        for dependent in dependents.iter().filter_map(Weak::upgrade) {
            dependent.invalidate(self.0.name);
        }
    }
}

impl PartialEq for Assumption {
    fn eq(&self, other: &Assumption) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0.name)
    }
}

/// Tells `dependent` when the assumption turns false. Returns false if it already has.
pub fn depend_on(assumption: &Assumption, dependent: Weak<dyn Dependent>) -> bool {
    let mut dependents = assumption.0.dependents.lock();
    if dependents.len() == dependents.capacity() {
        dependents.retain(|dependent| dependent.strong_count() > 0);
        let survivors = dependents.len();
        dependents.reserve(survivors);
    }
    dependents.push(dependent);
    assumption.0.holds.load(Ordering::SeqCst)
}

/// The flag itself, for code that tests it rather than depends on it.
pub fn flag_of(assumption: &Assumption) -> &AtomicBool {
    &assumption.0.holds
}
