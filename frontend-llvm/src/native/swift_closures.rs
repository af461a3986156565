//! A closure that captures nothing is defined without a context, but its callers pass one anyway.
//! It is given that parameter here, since only a call with the callee's own signature is inlined.

use perigord_native::abi::{Gpr, Kind, Location, Signature, Slot};

const CONTEXT: Slot = Slot { kind: Kind::I64, location: Location::Gpr(Gpr::SwiftSelf) };

/// The signature to give a definition in Swift's convention.
pub(crate) fn signature_as_called(symbol: &str, defined: &'static Signature) -> &'static Signature {
    let is_closure = symbol.starts_with("$s") && symbol.ends_with('_');
    if !is_closure || defined.params.contains(&CONTEXT) {
        return defined;
    }
    Signature::intern([&defined.params[..], &[CONTEXT]].concat(), defined.results.clone(), false)
}

/// Whether a direct call lacks only the context that its callee was given.
pub(crate) fn adds_context(call: &Signature, callee: &Signature) -> bool {
    callee.params.split_last() == Some((&CONTEXT, &call.params))
        && (&call.results, call.callee_pops()) == (&callee.results, callee.callee_pops())
}
