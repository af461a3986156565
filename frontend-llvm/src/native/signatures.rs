//! Where the cells of a call travel.

use perigord_native::abi::{Gpr, Location, Signature};

pub(crate) fn is_variadic(signature: &Signature) -> bool {
    signature.params.last().is_some_and(|slot| matches!(slot.location, Location::StackArguments(_)))
}

/// How many parameters follow a Swift function's error, if it can throw. A typed error has one.
pub(crate) fn after_swift_error(signature: &Signature) -> Option<usize> {
    signature.params.iter().rev().position(|slot| slot.location == Location::Gpr(Gpr::R12))
}
