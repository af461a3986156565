//! Lets compiled code call a method of Swift's libraries directly.
//!
//! Such a call has `self` in r13 or its result's address in rax, and the compiler makes only calls
//! in System V's registers by itself. So those two, and the method's address, travel in the last
//! floating-point registers to a few instructions that put them in place.
#![allow(unsafe_code)]

use std::arch::naked_asm;

use perigord_native::Landing;
use perigord_native::abi::{Gpr, Kind, Location, Signature, Slot};

const RESULT: u8 = 5;
const CALLEE: u8 = 6;
const SELF: u8 = 7;

/// The thunk's address, and its signature for a call that needs it: the call's own cells, some of
/// them now floats, and then the callee.
pub(crate) fn thunk_for(call: &Signature) -> Option<(usize, &'static Signature)> {
    if call.plain().is_some() || call.callee_pops() {
        return None;
    }
    let carried = |register| Slot { kind: Kind::F64, location: Location::XmmLow(register) };
    let place = |slot: &Slot| match slot.location {
        Location::Gpr(Gpr::R13) => Some(carried(SELF)),
        Location::Gpr(Gpr::Rax) => Some(carried(RESULT)),
        Location::XmmLow(RESULT..) => None,
        _ => Some(*slot),
    };
    let params = call.params.iter().map(place).chain([Some(carried(CALLEE))]);
    let signature = Signature::intern(params.collect::<Option<_>>()?, call.results.clone(), false);
    let address = thunk as *const () as usize;
    Landing::see_through(address);
    signature.plain().map(|_| (address, signature))
}

#[unsafe(naked)]
unsafe extern "C" fn thunk() {
    naked_asm!(
        ".cfi_startproc",
        "push r13",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset r13, -16",
        "movq rax, xmm5",
        "movq r11, xmm6",
        "movq r13, xmm7",
        "call r11",
        "pop r13",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
    )
}
