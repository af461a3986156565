//! Holds a language's Rust code to the effects that it has declared, since the compiler relies on them.

use std::cell::Cell;

use perigord_engine::{self as raw, Effects, Region};

/// The memory of every [`Slot`](crate::Slot).
pub(crate) const FIELDS: Region = Region::new(48);

/// The effects that the running code has declared.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    /// What it is called in an error.
    pub name: &'static str,
    pub effects: Effects,
}

thread_local! {
    static CURRENT: Cell<Claim> = const { Cell::new(Claim::ANYTHING) };
}

impl Claim {
    pub const ANYTHING: Claim = Claim { name: "", effects: Effects::ANY };

    /// For code that may do all but run guests or invalidate assumptions.
    pub const fn quiet(name: &'static str) -> Claim {
        let effects =
            Effects::PURE.writing(FIELDS).writing(Region::OBJECTS).reading(Region::HEADER);
        Claim { name, effects: effects.writing(Region::NATIVE).allocating().throwing() }
    }

    /// Runs the language's code under this claim.
    #[inline]
    pub fn over<R>(self, thread: &raw::Thread, code: impl FnOnce() -> R) -> R {
        match self.effects.reenters() {
            true => self.during(code),
            false => thread.barring_guests(self.name, || self.during(code)),
        }
    }

    #[inline]
    fn during<R>(self, code: impl FnOnce() -> R) -> R {
        struct Restore(Claim);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        code()
    }
}

/// Drops dead objects at a poll, across which compiled code takes the heap to be unchanged.
pub(crate) fn destroying<T>(objects: T) {
    let effects = Effects::PURE.reading(FIELDS).reading(Region::OBJECTS).reading(Region::HEADER);
    Claim { name: "a destructor", effects }.during(|| drop(objects));
}

/// Panics unless the running code's effects allow what it is about to do.
#[inline]
#[track_caller]
pub(crate) fn demand(action: &str, is_allowed: impl FnOnce(Effects) -> bool) {
    let Claim { name, effects } = CURRENT.get();
    assert!(is_allowed(effects), "{name} may not {action}: its effects do not include that");
}

#[inline]
#[track_caller]
pub(crate) fn read(region: Region, action: &str) {
    demand(action, |effects| effects.reads(region));
}

#[inline]
#[track_caller]
pub(crate) fn write(region: Region, action: &str) {
    demand(action, |effects| effects.writes(region));
}
