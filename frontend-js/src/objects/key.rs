//! Property keys.

use crate::prelude::*;
use std::fmt;

/// An array index, an interned string that is not one, or a symbol. Equal keys have equal bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(Value);

trace_fields!(Key, [0]);

impl Key {
    /// The key whose [`Key::raw`] form this is.
    #[inline]
    pub fn from_raw(value: Value) -> Key {
        Key(value)
    }

    /// The key that a value is, if that takes no conversion and changes no string.
    #[inline]
    pub fn known(value: Value) -> Option<Key> {
        match value.as_string() {
            Some(string) => {
                let string = string.known_interned()?;
                Some(Key(parse_index(string.units()).map_or(string.into(), Value::from)))
            }
            None => (value.as_int().is_some_and(|it| it >= 0) || value.is::<Symbol>())
                .then_some(Key(value)),
        }
    }

    /// The key as a value in which an index is still a number.
    #[inline]
    pub fn raw(self) -> Value {
        self.0
    }

    /// The array index, below 2^32 - 1.
    #[inline]
    pub fn index(self) -> Option<u32> {
        self.0.as_int().map(|n| n as u32).or_else(|| self.0.as_double().map(|x| x as u32))
    }

    /// The string, unless this is an index or a symbol.
    pub fn as_string(self) -> Option<Gc<Str>> {
        self.0.cast()
    }

    pub fn as_symbol(self) -> Option<Gc<Symbol>> {
        self.0.cast()
    }

    pub fn is_symbol(self) -> bool {
        self.0.is::<Symbol>()
    }

    pub fn is_private(self) -> bool {
        self.as_symbol().is_some_and(|symbol| symbol.private)
    }

    /// The key as scripts see it: a string or a symbol.
    pub fn to_value(self, cx: Cx) -> Value {
        self.index()
            .map_or(self.0, |index| super::convert::number_to_string(cx, index.into()).into())
    }

    /// The `name` of a function that is defined under this key.
    pub fn function_name(self, cx: Cx, prefix: &str) -> Value {
        match self.as_symbol() {
            Some(symbol) if !symbol.private => cx.string(
                &symbol.description.map_or(prefix.to_owned(), |text| format!("{prefix}[{text}]")),
            ),
            None if prefix.is_empty() => self.to_value(cx),
            _ => cx.string(&format!("{prefix}{self}")),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_string(), self.as_symbol()) {
            (Some(string), _) => string.fmt(f),
            (_, Some(symbol)) => fmt::Display::fmt(&*symbol, f),
            _ => self.index().unwrap_or_default().fmt(f),
        }
    }
}

#[inline]
fn parse_index(units: Units<'_>) -> Option<u32> {
    let first = units.get(0)?;
    if !(0x30..=0x39).contains(&first) || (first == 0x30 && units.len() > 1) {
        return None;
    }
    let step = |n: u32, unit: u16| {
        n.checked_mul(10)?.checked_add(char::from_u32(unit.into())?.to_digit(10)?)
    };
    units.iter().try_fold(0, step).filter(|&index| index != u32::MAX)
}

/// What can name a property. A `&str` is hashed each time; a [`Name`] is not.
pub(crate) trait IntoKey: Copy {
    /// Whether it may be one of very many.
    const IS_DATA: bool = true;

    fn key(self, cx: Cx) -> Key;
}

macro_rules! into_key {
    ($($type:ty: |$this:ident, $cx:pat_param| $key:expr;)*) => {$(
        impl IntoKey for $type {
            #[inline]
            fn key(self, $cx: Cx) -> Key {
                let $this = self;
                $key
            }
        }
    )*};
}

into_key! {
Key: |key, _| key;
Gc<Symbol>: |symbol, _| Key(symbol.into());
Gc<Str>: |string, cx| Key(parse_index(string.units()).map_or_else(|| string.interned(cx.heap()).into(), Value::from));
&str: |text, cx| Str::intern(cx.heap(), text).key(cx);
Units<'_>: |units, cx| Str::intern_units(cx.heap(), units).key(cx);
u64: |n, cx| if n < u32::MAX.into() { Key(n.into()) } else { n.to_string().as_str().key(cx) };
u32: |n, cx| u64::from(n).key(cx);
usize: |n, cx| (n as u64).key(cx);
}

impl IntoKey for &Name {
    const IS_DATA: bool = false;

    #[inline]
    fn key(self, cx: Cx) -> Key {
        Key(cx.cached(&self.id, || self.create(cx)))
    }
}

/// As a `static`, a string key or a well-known symbol that each realm looks up only once.
pub(crate) struct Name {
    id: CacheId,
    text: &'static str,
    is_symbol: bool,
}

/// The symbols that the runtime has made, by the names that snapshots know them by.
#[derive(Default)]
struct OwnSymbols(RefCell<FxHashMap<String, Gc<Symbol>>>);

heap_type!(OwnSymbols, "own symbols", [0]);

fn own_symbols(cx: Cx) -> Gc<OwnSymbols> {
    static ALL: CacheId = CacheId::shared();
    cx.cached_cell(&ALL, || cx.alloc(OwnSymbols::default()))
}

/// The context's one symbol with this description. It is private if that starts with `%`.
pub(crate) fn own_symbol(cx: Cx, name: &str) -> Gc<Symbol> {
    let (description, private) = (Some(Str::intern(cx.heap(), name)), name.starts_with('%'));
    let make = || cx.alloc(Symbol { description, registered: false, private });
    *own_symbols(cx).0.borrow_mut().entry(name.into()).or_insert_with(make)
}

/// Whether a symbol is from [`own_symbol`].
pub(crate) fn is_own_symbol(cx: Cx, symbol: &Symbol) -> bool {
    let own =
        symbol.description.and_then(|it| own_symbols(cx).0.borrow().get(&it.to_string()).copied());
    own.is_some_and(|own| std::ptr::eq(&*own, symbol))
}

impl Name {
    pub const fn new(text: &'static str) -> Name {
        Name { id: CacheId::shared(), text, is_symbol: false }
    }

    pub fn text(&self) -> &'static str {
        self.text
    }

    pub const fn symbol(description: &'static str) -> Name {
        Name { id: CacheId::shared(), text: description, is_symbol: true }
    }

    /// The string or the symbol.
    #[inline]
    pub fn value(&self, cx: Cx) -> Value {
        self.key(cx).0
    }

    #[cold]
    fn create(&self, cx: Cx) -> Value {
        match self.is_symbol {
            true => own_symbol(cx, self.text).into(),
            false => Str::intern(cx.heap(), self.text).into(),
        }
    }
}

/// The [`Name`] with this text.
macro_rules! name {
    ($text:literal) => {{
        static NAME: Name = Name::new($text);
        &NAME
    }};
}
pub(crate) use name;

macro_rules! statics {
    ($make:ident: $($name:ident $text:literal)*) => {$(pub(crate) static $name: super::Name = super::Name::$make($text);)*};
}

/// Keys that hot paths use.
pub(crate) mod names {
    statics! { new:
        EMPTY "" LENGTH "length" NAME "name" PROTOTYPE "prototype" CONSTRUCTOR "constructor" VALUE "value" DONE "done"
        NEXT "next" RETURN "return" THROW "throw" THEN "then" MESSAGE "message" STACK "stack" CALLEE "callee"
        TO_STRING "toString" VALUE_OF "valueOf" GET "get" SET "set" WRITABLE "writable" ENUMERABLE "enumerable"
        CONFIGURABLE "configurable" ADD "add"
    }
}

/// The well-known symbols.
pub(crate) mod symbols {
    statics! { symbol:
        ASYNC_ITERATOR "Symbol.asyncIterator" HAS_INSTANCE "Symbol.hasInstance" ITERATOR "Symbol.iterator"
        IS_CONCAT_SPREADABLE "Symbol.isConcatSpreadable" MATCH "Symbol.match" MATCH_ALL "Symbol.matchAll"
        REPLACE "Symbol.replace" SEARCH "Symbol.search" SPECIES "Symbol.species" SPLIT "Symbol.split"
        TO_PRIMITIVE "Symbol.toPrimitive" TO_STRING_TAG "Symbol.toStringTag" UNSCOPABLES "Symbol.unscopables"
        DISPOSE "Symbol.dispose" ASYNC_DISPOSE "Symbol.asyncDispose"
    }
}
