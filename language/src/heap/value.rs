//! The dynamic value.
#![allow(unsafe_code)]

use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use perigord_engine as raw;

use super::handles::{Handle, Handles};
use super::{Gc, Referent, Trace, Tracer};

/// A number, a constant, or an object of any language, which it keeps alive. A clone is cheap, and
/// is the same object. `==` compares identity, and an integer is not equal to a double.
///
/// It belongs to one context and one thread. Giving it to another context, or using its object
/// after its own has ended, panics.
#[derive(Clone)]
pub struct Value {
    pub(super) bits: raw::Value,
    /// Present just if the bits are a cell's.
    pub(super) handle: Option<Rc<Handle>>,
}

macro_rules! from_bits {
    ($($(#[$doc:meta])* $name:ident -> $result:ty;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub const fn $name(&self) -> $result {
            self.bits.$name()
        }
    )*};
}

impl Value {
    /// The null value.
    pub const NULL: Value = Value::plain(raw::Value::NULL);
    /// The boolean false.
    pub const FALSE: Value = Value::plain(raw::Value::FALSE);
    /// The boolean true.
    pub const TRUE: Value = Value::plain(raw::Value::TRUE);
    /// The result of something that has no result.
    pub const UNDEFINED: Value = Value::plain(raw::Value::UNDEFINED);
    /// A hole or an uninitialised variable. Guests should never see it.
    pub const EMPTY: Value = Value::plain(raw::Value::EMPTY);

    #[inline]
    const fn plain(bits: raw::Value) -> Value {
        Value { bits, handle: None }
    }

    /// Boxes an integer.
    #[inline]
    pub const fn int(n: i32) -> Value {
        Value::plain(raw::Value::int(n))
    }

    /// Boxes a double as a double, even if it is whole.
    #[inline]
    pub const fn double(x: f64) -> Value {
        Value::plain(raw::Value::double(x))
    }

    /// Boxes a number, as an integer if that loses nothing.
    #[inline]
    pub const fn number(x: f64) -> Value {
        Value::plain(raw::Value::number(x))
    }

    /// Boxes a boolean.
    #[inline]
    pub const fn bool(b: bool) -> Value {
        Value::plain(raw::Value::bool(b))
    }

    from_bits! {
        /// The integer, if it is boxed as one.
        as_int -> Option<i32>;
        /// The double, if it is boxed as one.
        as_double -> Option<f64>;
        /// The number, however it is boxed.
        as_number -> Option<f64>;
        /// The boolean, if it is one.
        as_bool -> Option<bool>;
        /// Whether this is an integer or a double.
        is_number -> bool;
        /// Whether this is an object.
        is_cell -> bool;
        /// Whether this is [`Value::UNDEFINED`].
        is_undefined -> bool;
        /// Whether this is [`Value::NULL`].
        is_null -> bool;
        /// Whether this is null or undefined.
        is_nullish -> bool;
        /// Whether this is [`Value::EMPTY`].
        is_empty -> bool;
        /// A number that no other live value has.
        to_bits -> u64;
    }

    /// Whether this is an object of type `T`.
    #[inline]
    pub fn is<T: Referent>(&self) -> bool {
        self.handle.as_ref().is_some_and(|handle| handle.cell().is::<T::Cell>())
    }

    /// The object, if it has type `T`.
    #[inline]
    pub fn cast<T: Referent>(&self) -> Option<Gc<T>> {
        let handle = self.handle.as_ref().filter(|_| self.is::<T>())?;
        // SAFETY: the type was just checked.
        Some(unsafe { Gc::new(handle.clone()) })
    }

    /// Its bits, which are good for as long as this value is, in its own context.
    #[inline]
    pub(crate) fn live(&self) -> raw::Value {
        self.handle.as_ref().map_or(self.bits, |handle| handle.cell())
    }

    /// The handles of its context, if it is an object.
    pub(crate) fn context(&self) -> Option<&Rc<Handles>> {
        self.handle.as_ref().map(|handle| &handle.table)
    }
}

impl Handles {
    /// Keeps a live value of this context.
    #[inline]
    pub(crate) fn hold(self: &Rc<Self>, bits: raw::Value) -> Value {
        Value { bits, handle: bits.is_cell().then(|| self.add(bits)) }
    }

    /// The bits of a value that is to be used in this context.
    #[inline]
    pub(crate) fn admit(&self, value: &Value) -> raw::Value {
        value.handle.iter().for_each(|handle| self.check_owns(handle));
        value.live()
    }

    #[inline]
    pub(super) fn check_owns(&self, handle: &Handle) {
        let is_own = std::ptr::eq(&*handle.table, self);
        assert!(is_own, "a value was given to a context other than its own");
    }
}

// SAFETY: it is one of its handle's owners.
unsafe impl Trace for Value {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.handle.iter().for_each(|handle| tracer.handle(handle));
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::UNDEFINED
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        self.bits == other.bits
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits.hash(state);
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bits.fmt(f)
    }
}

macro_rules! conversions {
    ($($from:ty),*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from(plain: $from) -> Value {
                Value::plain(plain.into())
            }
        }
    )*};
}

conversions!(bool, i32, u32, i64, u64, usize, f64);
