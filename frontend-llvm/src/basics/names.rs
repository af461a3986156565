//! Symbols as people wrote them.

use perigord_bitcode::Module;
use perigord_bitcode::debug::SourceFrame;

use super::demangle::{self, Kind, Node, Tree};

/// A symbol of any of the languages, demangled.
pub(crate) fn display(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol)
        && (symbol.starts_with("_R") || symbol.contains("17h"))
    {
        return format!("{name:#}");
    }
    let cxx = || cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    let name = if symbol.starts_with("_Z") { cxx() } else { display_swift(symbol) };
    name.unwrap_or_else(|| symbol.to_owned())
}

/// A symbol's name as Swift's own backtraces show it.
pub(crate) fn display_swift(symbol: &str) -> Option<String> {
    demangle::demangle(symbol).map(|tree| tree.to_string())
}

/// Why a trap is there. swiftc names an inlined frame after the reason.
pub(crate) fn trap_reason(frames: &[SourceFrame]) -> Option<String> {
    let reason = frames.first()?.function.strip_prefix("Swift runtime failure: ")?;
    Some(reason.to_owned())
}

/// Whether swiftc wrote the module.
pub(crate) fn is_swift(module: &Module) -> bool {
    let is_mark = |name: &str| name.starts_with("$s") || name == "__swift_reflection_version";
    module.globals().iter().any(|global| is_mark(&global.name))
}

/// Whether a function of this name has a frame in Swift's libraries, if no module defines it.
pub(crate) fn is_in_swift_library(name: &str) -> bool {
    // A dispatch thunk leaves no frame, and a wait, which another thread's error ends, owns nothing.
    let is_wait = ["$s8Dispatch", "$s10Foundation"].iter().any(|it| name.starts_with(it))
        && ["C4wait", "C5sleep"].iter().any(|it| name.contains(it));
    name.starts_with("$s") && !name.ends_with("Tj") && !is_wait
}

/// The type of a Swift function or initialiser, and the kind of declaration that it is.
fn function_type(symbol: &str) -> Option<(Kind, Tree)> {
    let (mut node, mut kind) = (demangle::demangle(symbol)?, Kind::Function);
    loop {
        (kind, node) = match (node.kind, &node.children[..]) {
            (Kind::FunctionType, _) => return Some((kind, node)),
            (Kind::Static | Kind::Generic, [inner, ..]) => (kind, inner.clone()),
            (Kind::Function | Kind::Allocator | Kind::Initializer, [_, _, _, ty, ..]) => {
                (node.kind, ty.clone())
            }
            _ => return None,
        };
    }
}

/// Whether a Swift function's name shows that each pointer it gives is a counted reference.
pub(crate) fn gives_reference(symbol: &str) -> bool {
    fn has_no_raw_pointer(ty: &Node) -> bool {
        match ty.kind {
            Kind::BoundGeneric if ty.children[0].standard_name() == Some("Optional") => {
                has_no_raw_pointer(&ty.children[1])
            }
            Kind::BoundGeneric | Kind::Element { .. } => has_no_raw_pointer(&ty.children[0]),
            Kind::Tuple => ty.children.iter().all(|it| has_no_raw_pointer(it)),
            kind => {
                kind == Kind::Class
                    || matches!(
                        ty.standard_name(),
                        Some("String" | "Array" | "Dictionary" | "Set" | "Int" | "Bool" | "Double")
                    )
            }
        }
    }
    function_type(symbol).is_some_and(|(_, ty)| has_no_raw_pointer(&ty.children[1]))
}

/// Whether a Swift function that the optimiser has left as it was declared owns a parameter.
pub(crate) fn has_owned_parameter(symbol: &str) -> bool {
    let count = function_type(symbol).and_then(|it| Some(it.1.parameters()?.len()));
    !symbol.contains("Tf") && (1..=count.unwrap_or(0)).any(|it| owns_argument(symbol, it))
}

/// Whether a Swift function has to give up its argument of this number, counted from one.
pub(crate) fn owns_argument(symbol: &str, number: usize) -> bool {
    let owns = |(kind, ty): (Kind, Tree)| {
        let mut parameter = ty.parameters()?.get(number.checked_sub(1)?)?;
        if let Kind::Element { .. } = parameter.kind {
            parameter = parameter.children.first()?;
        }
        Some(if parameter.kind == Kind::Modified {
            parameter.text == "__owned"
        } else {
            kind != Kind::Function
        })
    };
    (symbol.ends_with("vs") && number == 1) || function_type(symbol).and_then(owns) == Some(true)
}
