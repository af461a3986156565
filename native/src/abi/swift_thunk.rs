//! Lets compiled code call a method of Swift's libraries directly.
//!
//! Such a call has `self`, its result's address or an error in registers of their own, and the compiler
//! makes only calls in C's registers by itself. So those, and the method's address, travel in
//! the last floating-point registers to a few instructions that put them in place.

use super::{Gpr, Kind, Location, Signature, Slot};

const ERROR: u8 = 4;
const RESULT: u8 = 5;
const CALLEE: u8 = 6;
const SELF: u8 = 7;

/// Whether the method can throw, and the thunk's signature for a call that needs it: the call's own cells, some of
/// them now floats, and then the callee.
pub fn swift_thunk_for(call: &Signature) -> Option<(bool, &'static Signature)> {
    if call.plain().is_some() || call.callee_pops() {
        return None;
    }
    let carried = |register| Slot { kind: Kind::F64, location: Location::VectorLow(register) };
    let place = |slot: &Slot| match slot.location {
        Location::Gpr(Gpr::SwiftSelf) => Some(carried(SELF)),
        Location::Gpr(Gpr::ResultAddress) => Some(carried(RESULT)),
        Location::Gpr(Gpr::SwiftError) => Some(carried(ERROR)),
        Location::VectorLow(ERROR..) | Location::VectorHigh(_) => None,
        _ => Some(*slot),
    };
    let params = call.params.iter().map(place).chain([Some(carried(CALLEE))]);
    let throws = call.params.iter().any(|it| it.location == Location::Gpr(Gpr::SwiftError));
    let result = |slot: &Slot| match slot.location {
        Location::Gpr(Gpr::SwiftError) if throws => Some(carried(1)),
        Location::VectorLow(1) if throws => None,
        Location::VectorHigh(_) => None,
        _ => Some(*slot),
    };
    let results = call.results.iter().map(result).collect::<Option<_>>()?;
    let signature = Signature::intern(params.collect::<Option<_>>()?, results, false);
    signature.plain().map(|_| (throws, signature))
}
