//! Objects: their kinds, how they are made, and their internal methods.
//!
//! Named properties are in the shape. Elements with default attributes are in the element buffer,
//! where `EMPTY` is a hole, until one does not fit: then all move to the shape ([`traits::SPARSE`]).
//! An object's internal slots are its first, reserved slots.

use super::watch;
use crate::prelude::*;

perigord_engine::shaped_type!(pub(crate) struct JsObject, "object");

pub(crate) type Obj = Gc<JsObject>;

/// What sort of object this is: the low byte of its shape's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Ordinary,
    /// Slot 0 is the length.
    Array,
    /// Slot 0 is the code; slot 1 is the scope, or a native function's captures.
    Function,
    /// Slot 0 is a cell, whose type says what the object is: a map, a date, a promise and so on.
    Data,
    /// Slot 0 is the stack trace.
    Error,
    /// Slot 0 is a boolean, number, symbol or bigint.
    Wrapper,
    /// Slot 0 is the string.
    String,
    Arguments,
    /// Slot 0 says which elements alias parameters.
    MappedArguments,
    /// Slot 0 is the built-in's data.
    Proxy,
    /// Slots: the built-in's data, the bytes, the index of the first element, the length.
    TypedArray,
    /// Slot 0 is the module.
    Namespace,
    /// Slot 0 is a value of another language.
    Foreign,
}

impl Kind {
    #[inline]
    pub fn of(bits: u32) -> Kind {
        match bits & 15 {
            1 => Kind::Array,
            2 => Kind::Function,
            3 => Kind::Data,
            4 => Kind::Error,
            5 => Kind::Wrapper,
            6 => Kind::String,
            7 => Kind::Arguments,
            8 => Kind::MappedArguments,
            9 => Kind::Proxy,
            10 => Kind::TypedArray,
            11 => Kind::Namespace,
            12 => Kind::Foreign,
            _ => Kind::Ordinary,
        }
    }

    #[inline]
    pub(super) fn reserved_slots(self) -> u32 {
        match self {
            Kind::Ordinary | Kind::Arguments => 0,
            Kind::Function => 2,
            Kind::TypedArray => 4,
            _ => 1,
        }
    }
}

/// The other bits of a shape's kind.
pub(crate) mod traits {
    pub const KIND: u32 = 0xFF;
    pub const CALLABLE: u32 = 1 << 8;
    pub const CONSTRUCTOR: u32 = 1 << 9;
    pub const NOT_EXTENSIBLE: u32 = 1 << 10;
    /// Elements are in the shape, and the element buffer is empty.
    pub const SPARSE: u32 = 1 << 11;
    /// A function whose `length`, `name` and `prototype` have not been made yet.
    pub const LAZY: u32 = 1 << 12;
    /// An array whose length is not writable.
    pub const FIXED_LENGTH: u32 = 1 << 13;
    /// Some object inherits from this one. Its shape is unique.
    pub const PROTOTYPE: u32 = 1 << 14;
    /// A function of the first realm that is written in JavaScript, so slot 0 is a `Code`.
    pub const SCRIPTED: u32 = 1 << 15;
    /// A sparse array whose elements are not in the shape, but in a queue.
    pub const QUEUE: u32 = 1 << 20;
    /// A function that `bind` has made.
    pub const BOUND: u32 = 1 << 21;
    /// A typed array whose bytes are native memory outside the heap.
    pub const EXTERNAL: u32 = 1 << 22;
    /// A typed array whose buffer can be resized, so that no case reads its slots.
    pub const RESIZABLE: u32 = 1 << 23;
    /// An array whose elements are in its buffer, though they can be neither changed nor deleted.
    pub const FROZEN: u32 = 1 << 24;
    /// Where a typed array's `ElementType` is.
    pub const ELEMENT_SHIFT: u32 = 16;
}

/// Slot 0 of a typed array.
pub(crate) struct Backing {
    /// Its `ArrayBuffer`.
    pub buffer: Obj,
    /// The address of its first element, for as long as the buffer is attached.
    pub first: usize,
}

heap_type!(
    #[write_barriers]
    Backing,
    "typed array",
    [buffer]
);

/// What a typed array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ElementType {
    Int8,
    Uint8,
    Uint8Clamped,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Float32,
    Float64,
    BigInt64,
    BigUint64,
    Float16,
}

impl ElementType {
    pub const ALL: [ElementType; 12] = {
        use ElementType::*;
        [
            Int8,
            Uint8,
            Uint8Clamped,
            Int16,
            Uint16,
            Int32,
            Uint32,
            Float32,
            Float64,
            BigInt64,
            BigUint64,
            Float16,
        ]
    };

    pub const fn bytes(self) -> usize {
        [1, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 2][self as usize]
    }
}

/// The inline slots of an object that nothing is known about.
pub(crate) const DEFAULT_SLOTS: u32 = 3;

impl Cx<'_> {
    /// The shape that objects with this prototype, kind and room for properties start with.
    pub fn initial_shape(self, prototype: Option<Obj>, kind: u32, properties: u32) -> Gc<Shape> {
        static NO_PROTOTYPE: CacheId = CacheId::shared();
        let watches = match prototype {
            Some(prototype) => prototype.become_prototype(self),
            None => self.cached_cell(&NO_PROTOTYPE, || self.alloc(watch::Watches::default())),
        };
        let reserved = Kind::of(kind).reserved_slots();
        // Cells grow two slots at a time.
        let inline = (reserved + properties).min(Shape::MAX_INLINE) | 1;
        watches.initial_shape(kind, inline, || {
            let parent = prototype.map_or(Value::NULL, Value::from);
            let root = Shape::root::<JsObject>(self.heap(), kind, parent, reserved, inline);
            if Kind::of(kind) != Kind::Proxy {
                root.ancestry().set(
                    prototype
                        .map_or(0, |it| it.shape().ancestry().get() | Shape::ancestor_bit(parent)),
                );
            }
            root
        })
    }

    /// A new `{}`.
    pub fn object(self) -> Obj {
        static SHAPE: CacheId = CacheId::new();
        let prototype = || Some(self.library().object_prototype.get(self));
        JsObject::with_shape(
            self.heap(),
            self.cached_cell(&SHAPE, || self.initial_shape(prototype(), 0, DEFAULT_SLOTS)),
        )
    }

    /// A new ordinary object with this prototype.
    pub fn object_with(self, prototype: Option<Obj>) -> Obj {
        JsObject::with_shape(self.heap(), self.initial_shape(prototype, 0, DEFAULT_SLOTS))
    }

    /// A new object whose slot 0 holds `internal`.
    pub fn object_of_kind(self, kind: Kind, prototype: Option<Obj>, internal: Value) -> Obj {
        self.object_with_traits(kind as u32, prototype, internal)
    }

    pub fn object_with_traits(self, kind: u32, prototype: Option<Obj>, internal: Value) -> Obj {
        let properties = if matches!(Kind::of(kind), Kind::Data | Kind::Error) { 2 } else { 0 };
        JsObject::with_contents(
            self.heap(),
            self.initial_shape(prototype, kind, properties),
            [internal],
            Buffer::empty(),
        )
    }

    /// A new object with internal state, which [`JsObject::data`] gives back.
    #[inline]
    pub fn data_object<T: HeapType>(self, prototype: Obj, data: T) -> Obj {
        self.object_of_kind(Kind::Data, Some(prototype), self.alloc(data).into())
    }

    /// A new proxy, callable and constructible as `target` is.
    pub fn proxy_object<T: HeapType>(self, target: Obj, data: T) -> Obj {
        let kind =
            Kind::Proxy as u32 | target.shape().kind() & (traits::CALLABLE | traits::CONSTRUCTOR);
        self.object_with_traits(kind, None, self.alloc(data).into())
    }

    /// A new typed array of `length` elements, from element number `start` of `bytes`. Compiled code
    /// uses these directly until [`Agent::never_detached`](super::agent::Agent) is invalidated.
    pub fn typed_array_object(
        self,
        prototype: Obj,
        buffer: Obj,
        element: ElementType,
        bytes: Gc<Buffer<u8>>,
        (start, length): (usize, usize),
    ) -> Obj {
        assert!(
            (start + length) * element.bytes() <= bytes.len()
                && start + length <= i32::MAX as usize
        );
        let place = if bytes.is_external() { traits::EXTERNAL } else { 0 };
        let kind = Kind::TypedArray as u32 | (element as u32) << traits::ELEMENT_SHIFT | place;
        let backing = Backing { buffer, first: bytes.as_ptr() as usize + start * element.bytes() };
        let slots = [self.alloc(backing).into(), bytes.into(), start.into(), length.into()];
        JsObject::with_contents(
            self.heap(),
            self.initial_shape(Some(prototype), kind, 0),
            slots,
            Buffer::empty(),
        )
    }

    /// The same over a buffer that can be resized. With no length it reaches to the buffer's end.
    pub fn resizable_array_object(
        self,
        prototype: Obj,
        buffer: Obj,
        element: ElementType,
        (start, length): (usize, Option<usize>),
    ) -> Obj {
        let kind =
            Kind::TypedArray as u32 | (element as u32) << traits::ELEMENT_SHIFT | traits::RESIZABLE;
        let backing = self.alloc(Backing { buffer, first: 0 });
        let object = self.object_with_traits(kind, Some(prototype), backing.into());
        object.slot(1).set(Buffer::<u8>::from_slice(self.heap(), &[]).into());
        object.slot(2).set(start.into());
        object.slot(3).set(length.map_or(Value::UNDEFINED, Value::from));
        object
    }

    /// GetPrototypeFromConstructor.
    pub fn prototype_for(self, new_target: Value, default: &'static Intrinsic) -> Res<Obj> {
        let Some(constructor) = new_target.as_object() else { return Ok(default.get(self)) };
        match constructor.get(self, &names::PROTOTYPE)?.as_object() {
            Some(own) => Ok(own),
            None => {
                let _visit = self.visit(super::realm::realm_of(self, constructor)?);
                Ok(default.get(self))
            }
        }
    }
}

impl JsObject {
    #[inline]
    pub fn value(&self) -> Value {
        self.handle().into()
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::of(self.shape().kind())
    }

    /// Whether it has any of these [`traits`].
    #[inline]
    pub fn has_trait(&self, bits: u32) -> bool {
        self.shape().kind() & bits != 0
    }

    pub fn set_trait(&self, cx: Cx, bits: u32, on: bool) {
        self.set_kind(
            cx.heap(),
            if on { self.shape().kind() | bits } else { self.shape().kind() & !bits },
        );
    }

    /// Slot 0, or undefined if this kind of object has no internal slots.
    #[inline]
    pub fn internal(&self) -> Value {
        match self.kind() {
            Kind::Ordinary | Kind::Arguments => Value::UNDEFINED,
            _ => self.slot(0).get(),
        }
    }

    /// The internal state, if it has type `T`.
    #[inline]
    pub fn data<T: HeapType>(&self) -> Option<Gc<T>> {
        self.internal().cast()
    }

    #[inline]
    pub fn element_type(&self) -> Option<ElementType> {
        let index = (self.shape().kind() >> traits::ELEMENT_SHIFT & 15) as usize;
        (self.kind() == Kind::TypedArray).then(|| ElementType::ALL[index])
    }

    #[inline]
    pub fn is_callable(&self) -> bool {
        self.has_trait(traits::CALLABLE)
    }
}
