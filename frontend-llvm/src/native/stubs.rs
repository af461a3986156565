//! Stubs: the real addresses of guest functions.
#![allow(unsafe_code)]

use perigord_engine::Function;
use perigord_native::abi::Signature;
use perigord_native::stub;

/// The guest function at a function's address, and its signature.
pub(crate) fn guest_at(address: usize) -> Option<(Function, &'static Signature)> {
    // SAFETY: code can be read, and every stub's function is kept as long as the stub.
    unsafe {
        stub::recognise(address).map(|(payload, signature)| (Function::at(payload), signature))
    }
}
