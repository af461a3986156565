//! Property attributes and descriptors.

use crate::prelude::*;

/// A property's attributes, as stored in shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flags(pub u8);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const WRITABLE: Flags = Flags(1);
    pub const ENUMERABLE: Flags = Flags(2);
    pub const CONFIGURABLE: Flags = Flags(4);
    /// Writable and configurable, as built-in methods are.
    pub const HIDDEN: Flags = Flags(5);
    /// Writable, enumerable and configurable, as assignment makes a property.
    pub const ALL: Flags = Flags(7);
    /// The slot holds an [`Accessor`].
    pub const ACCESSOR: Flags = Flags(8);
    /// The slot holds what is needed to make the value, which nobody has asked for yet.
    pub const LAZY: Flags = Flags(16);

    #[inline]
    pub const fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline]
    pub const fn with(self, flags: Flags, on: bool) -> Flags {
        Flags(if on { self.0 | flags.0 } else { self.0 & !flags.0 })
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        self.with(other, true)
    }
}

/// A getter and a setter, each a function or undefined.
pub(crate) struct Accessor {
    pub get: Value,
    pub set: Value,
}

heap_type!(
    #[write_barriers]
    Accessor,
    "accessor",
    [get, set]
);
saved!(Accessor, "accessor", { get, set });

/// An own property: a complete descriptor.
#[derive(Clone, Copy)]
pub(crate) struct Own {
    /// The value, or an [`Accessor`] if the flags say so.
    pub value: Value,
    pub flags: Flags,
}

impl Own {
    pub fn new(value: Value, flags: Flags) -> Own {
        Own { value, flags }
    }

    pub fn accessor_pair(cx: Cx, get: Value, set: Value, flags: Flags) -> Own {
        Own::new(
            cx.alloc(Accessor { get, set }).into(),
            flags.with(Flags::WRITABLE, false) | Flags::ACCESSOR,
        )
    }

    #[inline]
    pub fn accessor(self) -> Option<Gc<Accessor>> {
        if self.flags.has(Flags::ACCESSOR) { self.value.cast() } else { None }
    }

    pub fn writable(self) -> bool {
        self.flags.has(Flags::WRITABLE)
    }

    pub fn enumerable(self) -> bool {
        self.flags.has(Flags::ENUMERABLE)
    }

    pub fn configurable(self) -> bool {
        self.flags.has(Flags::CONFIGURABLE)
    }

    /// The value, or the result of the getter.
    #[inline]
    pub fn read(self, cx: Cx, receiver: Value) -> Res {
        match self.accessor() {
            None => Ok(self.value),
            Some(accessor) if accessor.get.is_undefined() => Ok(Value::UNDEFINED),
            Some(accessor) => accessor.get.call(cx, receiver, &[]),
        }
    }
}

/// A property descriptor, in which any field may be absent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Descriptor {
    pub value: Option<Value>,
    pub writable: Option<bool>,
    pub get: Option<Value>,
    pub set: Option<Value>,
    pub enumerable: Option<bool>,
    pub configurable: Option<bool>,
}

impl From<Own> for Descriptor {
    fn from(own: Own) -> Descriptor {
        let accessor = own.accessor();
        Descriptor {
            value: accessor.is_none().then_some(own.value),
            writable: accessor.is_none().then_some(own.writable()),
            get: accessor.map(|accessor| accessor.get),
            set: accessor.map(|accessor| accessor.set),
            enumerable: Some(own.enumerable()),
            configurable: Some(own.configurable()),
        }
    }
}

impl Descriptor {
    /// A complete data descriptor.
    pub fn data(value: Value, flags: Flags) -> Descriptor {
        Own::new(value, flags).into()
    }

    pub fn is_accessor(&self) -> bool {
        self.get.is_some() || self.set.is_some()
    }

    pub fn is_data(&self) -> bool {
        self.value.is_some() || self.writable.is_some()
    }

    /// Whether a property that is `current` may be redefined by this.
    pub fn is_compatible(&self, current: Own) -> bool {
        let keeps = |new: Option<Value>, old: Value| new.is_none_or(|new| new.same_value(old));
        current.configurable()
            || (self.configurable != Some(true)
                && self.enumerable.is_none_or(|enumerable| enumerable == current.enumerable())
                && match current.accessor() {
                    Some(old) => {
                        !self.is_data() && keeps(self.get, old.get) && keeps(self.set, old.set)
                    }
                    None if self.is_accessor() => false,
                    None => {
                        current.writable()
                            || (self.writable != Some(true) && keeps(self.value, current.value))
                    }
                })
    }

    /// The property that results from applying this to `current`, or to nothing.
    pub fn apply(&self, cx: Cx, current: Option<Own>) -> Own {
        let old = current.map(Descriptor::from).unwrap_or_default();
        let flags = Flags::NONE
            .with(Flags::WRITABLE, self.writable.or(old.writable) == Some(true))
            .with(Flags::ENUMERABLE, self.enumerable.or(old.enumerable) == Some(true))
            .with(Flags::CONFIGURABLE, self.configurable.or(old.configurable) == Some(true));
        if self.is_accessor() || (old.is_accessor() && !self.is_data()) {
            let (get, set) = (self.get.or(old.get), self.set.or(old.set));
            Own::accessor_pair(cx, get.unwrap_or_default(), set.unwrap_or_default(), flags)
        } else {
            Own::new(self.value.or(old.value).unwrap_or_default(), flags)
        }
    }
}
