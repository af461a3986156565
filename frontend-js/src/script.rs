//! Running source text.

use crate::prelude::*;

/// The globals that belong to the language's own machinery.
pub(crate) static GLOBALS: &[Member] = &[];

/// Calls a function that is written in JavaScript.
pub(crate) fn call(cx: Cx, _: &Args) -> Res {
    cx.type_error("scripts cannot be compiled yet")
}

/// Runs a script in the global scope, and gives its completion value. `name` is its file's.
pub(crate) fn run_script(cx: Cx, _name: &str, _text: &str) -> Res {
    cx.type_error("scripts cannot be compiled yet")
}

/// The constructor `Function`.
pub(crate) fn function_constructor(cx: Cx, args: &Args) -> Res {
    call(cx, args)
}

/// The source text of a function that is written in JavaScript.
pub(crate) fn source_text(_: Cx, _function: Obj) -> Option<Gc<Str>> {
    None
}
