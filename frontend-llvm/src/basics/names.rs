//! Symbols as people wrote them.

use perigord_bitcode::Module;
use perigord_bitcode::debug::SourceFrame;

use super::demangle;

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
