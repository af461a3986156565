//! Where the cells of a call travel.

use perigord_native::abi::{Location, Signature};

pub(crate) fn is_variadic(signature: &Signature) -> bool {
    signature.params.last().is_some_and(|slot| matches!(slot.location, Location::StackArguments(_)))
}
