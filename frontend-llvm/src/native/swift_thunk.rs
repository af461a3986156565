//! Lets compiled code call a method of Swift's libraries directly.
//!
//! Such a call has `self` in r13, its result's address in rax or an error in r12, and the compiler
//! makes only calls in System V's registers by itself. So those, and the method's address, travel in
//! the last floating-point registers to a few instructions that put them in place. An error comes
//! back in xmm1.
#![allow(unsafe_code)]

use std::arch::naked_asm;

use perigord_native::Landing;
use perigord_native::abi::{Gpr, Kind, Location, Signature, Slot};

const ERROR: u8 = 4;
const RESULT: u8 = 5;
const CALLEE: u8 = 6;
const SELF: u8 = 7;

/// Where the version for a method that can throw starts.
const THROWING: usize = 32;

/// Whether the method can throw, and the thunk's signature for a call that needs it: the call's own cells, some of
/// them now floats, and then the callee.
pub(crate) fn thunk_for(call: &Signature) -> Option<(bool, &'static Signature)> {
    if call.plain().is_some() || call.callee_pops() {
        return None;
    }
    let carried = |register| Slot { kind: Kind::F64, location: Location::XmmLow(register) };
    let place = |slot: &Slot| match slot.location {
        Location::Gpr(Gpr::R13) => Some(carried(SELF)),
        Location::Gpr(Gpr::Rax) => Some(carried(RESULT)),
        Location::Gpr(Gpr::R12) => Some(carried(ERROR)),
        Location::XmmLow(ERROR..) | Location::XmmHigh(_) => None,
        _ => Some(*slot),
    };
    let params = call.params.iter().map(place).chain([Some(carried(CALLEE))]);
    let throws = call.params.iter().any(|it| it.location == Location::Gpr(Gpr::R12));
    let result = |slot: &Slot| match slot.location {
        Location::Gpr(Gpr::R12) if throws => Some(carried(1)),
        Location::XmmLow(1) if throws => None,
        Location::XmmHigh(_) => None,
        _ => Some(*slot),
    };
    let results = call.results.iter().map(result).collect::<Option<_>>()?;
    let signature = Signature::intern(params.collect::<Option<_>>()?, results, false);
    signature.plain().map(|_| (throws, signature))
}

/// That of the thunk for a method that can throw, or cannot.
pub(crate) fn address(throws: bool) -> usize {
    let start = thunk as *const () as usize;
    Landing::see_through(start);
    start + if throws { THROWING } else { 0 }
}

#[unsafe(naked)]
unsafe extern "C" fn thunk() {
    naked_asm!(
        ".cfi_startproc",
        "2:",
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
        ".skip {throwing} - (. - 2b), 0xcc",
        "sub rsp, 24",
        ".cfi_def_cfa_offset 32",
        "mov [rsp], r12",
        "mov [rsp + 8], r13",
        ".cfi_offset r12, -32",
        ".cfi_offset r13, -24",
        "movq r12, xmm4",
        "movq rax, xmm5",
        "movq r11, xmm6",
        "movq r13, xmm7",
        "call r11",
        "movq xmm1, r12",
        "mov r12, [rsp]",
        "mov r13, [rsp + 8]",
        "add rsp, 24",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        throwing = const THROWING,
    )
}
