//! Stubs: the real addresses of guest functions.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicBool;

use perigord_engine::Function;
use perigord_native::abi::Signature;
pub(crate) use perigord_native::stub::Leave;
use perigord_native::stub::{self, Handler};

/// The guest function at a function's address, and its signature.
pub(crate) fn guest_at(address: usize) -> Option<(Function, &'static Signature)> {
    // SAFETY: code can be read, and every stub's function is kept as long as the stub.
    unsafe {
        stub::recognise(address).map(|(payload, signature)| (Function::at(payload), signature))
    }
}

/// The bytes that a stub takes, and the word that it starts with.
pub(crate) const SIZE: usize = stub::SIZE;
pub(crate) const FIRST_WORD: u64 = stub::MAGIC;

/// Makes `at` the address of a guest function, which `handler` runs.
///
/// # Safety
/// `at` is the place of a stub. The function has the signature's types, and lasts as long.
pub(crate) unsafe fn write_entry(
    at: *mut u8,
    function: &Function,
    signature: &'static Signature,
    handler: Handler,
) {
    // SAFETY: the caller's promise.
    unsafe { stub::write_guest(at, function.address(), signature, handler) }
}

/// Gives an address that calls `handler` with `payload`. Callers do not take it for a guest's.
///
/// # Safety
/// `at` is the place of a stub, and the handler can be run with the payload.
pub(crate) unsafe fn write_closure(
    at: *mut u8,
    payload: usize,
    signature: &'static Signature,
    handler: Handler,
) -> usize {
    // SAFETY: the caller's promise.
    unsafe { stub::write(at, payload, signature, handler) };
    // The word by which a stub is recognised does nothing.
    at as usize + size_of_val(&FIRST_WORD)
}

/// Makes `at` another address of a native function. A call of it first sets the flags.
///
/// # Safety
/// `at` is the place of a stub.
pub(crate) unsafe fn write_alias(
    at: *mut u8,
    function: usize,
    flags: &[&'static AtomicBool],
) -> usize {
    // SAFETY: the caller's promise.
    unsafe { stub::write_jump(at, function, flags) };
    at as usize
}

/// The function that the stub at this address is a plain alias of, or else the address.
///
/// # Safety
/// It is the place of a stub.
pub(crate) unsafe fn past_alias(address: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { stub::plain_jump_target(address) }.unwrap_or(address)
}
