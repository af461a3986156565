//! What a value is, for `util.types`.

use crate::builtins::binary::{ArrayBuffer, DataView};
use crate::builtins::collections::weak::{WeakMap, WeakSet};
use crate::builtins::collections::{KeyedIterator, Map, Set};
use crate::builtins::coroutine::Coroutine;
use crate::builtins::date::Date;
use crate::builtins::promise::is_promise;
use crate::builtins::regexp::RegExp;
use crate::prelude::*;

/// What follows `is` in the name of node's test for it, or nothing.
pub(super) fn kind_of(value: Value) -> &'static str {
    let Some(object) = value.as_object() else { return "" };
    let state = object.internal();
    let known = [
        ("ArrayBuffer", state.cast::<ArrayBuffer>().is_some_and(|it| it.shared.is_none())),
        ("SharedArrayBuffer", state.is::<ArrayBuffer>()),
        ("DataView", state.is::<DataView>()),
        ("Date", state.is::<Date>()),
        ("RegExp", state.is::<RegExp>()),
        ("Promise", is_promise(value)),
        ("Map", state.is::<Map>()),
        ("Set", state.is::<Set>()),
        ("WeakMap", state.is::<WeakMap>()),
        ("WeakSet", state.is::<WeakSet>()),
        ("MapIterator", state.is::<KeyedIterator<false>>()),
        ("SetIterator", state.is::<KeyedIterator<true>>()),
        ("GeneratorObject", state.is::<Coroutine>()),
    ];
    match (object.kind(), state.unpack()) {
        (Kind::TypedArray, _) => "TypedArray",
        (Kind::Proxy, _) => "Proxy",
        (Kind::Error, _) => "NativeError",
        (Kind::Arguments | Kind::MappedArguments, _) => "ArgumentsObject",
        (Kind::Namespace, _) => "ModuleNamespaceObject",
        (Kind::String, _) => "StringObject",
        (Kind::Wrapper, Type::Bool(_)) => "BooleanObject",
        (Kind::Wrapper, Type::Number(_)) => "NumberObject",
        (Kind::Wrapper, Type::Symbol(_)) => "SymbolObject",
        (Kind::Wrapper, _) => "BigIntObject",
        (Kind::Function, _) => {
            let flavour = state.cast::<Code>().map_or(Flavour::Plain, |code| code.flavour);
            ["", "GeneratorFunction", "AsyncFunction", "AsyncGeneratorFunction"][flavour as usize]
        }
        _ => known.iter().find(|it| it.1).map_or("", |it| it.0),
    }
}
