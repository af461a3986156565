//! Symbols as people wrote them.

use crate::swift;

/// A symbol of any of the languages, demangled.
pub(crate) fn display(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol)
        && (symbol.starts_with("_R") || symbol.contains("17h"))
    {
        return format!("{name:#}");
    }
    let cxx = || cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    let name = if symbol.starts_with("_Z") { cxx() } else { swift::display_name(symbol) };
    name.unwrap_or_else(|| symbol.to_owned())
}

/// Says that nothing defines a symbol, and what to do.
pub(crate) fn missing(symbol: &str) -> String {
    let advice = swift::advice_for_missing(symbol).unwrap_or_else(|| {
        let is_rust = symbol.starts_with("_R") || symbol.contains("17h");
        if is_rust {
            "Put the rustc that compiled the program on PATH, or give the crate's file with --lib."
        } else {
            "Give the file that defines it with --lib."
        }
        .to_owned()
    });
    format!("the symbol `{}` is not defined. {advice}", display(symbol))
}
