//! The primitive values that live in cells, strings aside.

use crate::prelude::*;

/// A symbol, or the name of a private class member.
pub(crate) struct Symbol {
    pub description: Option<Gc<Str>>,
    /// Made by `Symbol.for`.
    pub registered: bool,
    /// Never listed, inherited or shown to a proxy.
    pub private: bool,
}

heap_type!(
    #[write_barriers]
    Symbol,
    "symbol",
    [description]
);

impl Symbol {
    pub fn new(cx: Cx, description: Option<Gc<Str>>) -> Gc<Symbol> {
        cx.alloc(Symbol { description, registered: false, private: false })
    }
}

impl std::fmt::Display for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let description = self.description.map(|text| text.to_string()).unwrap_or_default();
        if self.private { f.write_str(&description) } else { write!(f, "Symbol({description})") }
    }
}

pub(crate) use perigord_engine::interop::BigInt;

/// What this crate adds to the big integers that all languages share.
pub(crate) trait JsBigInt {
    /// Operations refuse to make a larger number.
    const MAX_BITS: u64 = 1 << 30;

    fn value(cx: Cx, number: impl Into<num_bigint::BigInt>) -> Value {
        let number = number.into();
        cx.heap().note_external(number.bits() as usize / 8 + 16);
        cx.alloc(BigInt(number)).into()
    }
}

impl JsBigInt for BigInt {}
