//! What compiled code calls for the work that it does not do itself. Each function needs the
//! arguments that `lower` passes it.
#![allow(unsafe_code)]

use perigord_ast::tier::{self, Pair, Site, UNWOUND, pair, shared};
use perigord_ast::{FaultKind, Thread};
use perigord_heap::Value;
use perigord_native::Caught;
use perigord_native::abi::Signature;

pub(crate) extern "C" fn poll(thread: &Thread) {
    shared(thread).poll_threw.set(tier::poll(thread).is_err());
}

pub(crate) unsafe extern "C" fn allocate(thread: &Thread, header: usize, bytes: usize) -> usize {
    // SAFETY: the tree's author has vouched for the header.
    unsafe { thread.heap().alloc_raw(header, bytes) }
}

pub(crate) unsafe extern "C" fn site(
    thread: &Thread,
    site: &Site,
    operands: *const Value,
    count: usize,
    gave_up: usize,
) -> Pair {
    // SAFETY: these are the site's operands, in the caller's frame.
    unsafe { site.run_missed(thread, std::slice::from_raw_parts(operands, count), gave_up != 0) }
}

pub(crate) unsafe extern "C" fn native(
    thread: &Thread,
    signature: &Signature,
    address: usize,
    arguments: *const u64,
) -> Pair {
    // SAFETY: the tree's author has vouched for the call.
    unsafe { tier::call_address(thread, signature, address, arguments) }
}

pub(crate) unsafe extern "C" fn catch_native(thread: &Thread) -> Pair {
    // SAFETY: the trampoline has just caught this exception.
    unsafe { tier::catch_native(thread, Caught(shared(thread).anchor.caught.take())) }
}

pub(crate) extern "C" fn tail_call(
    thread: &Thread,
    signature: Option<&'static Signature>,
    address: usize,
) -> Pair {
    tier::prepare_tail_call(thread, signature, address)
}

/// Throws a failed guard's fault, or with no reason that of a division by zero.
pub(crate) unsafe extern "C" fn fault(thread: &Thread, reason: *const u8, length: usize) -> Pair {
    if reason.is_null() {
        thread.divided_by_zero();
    } else {
        // SAFETY: these are the parts of a `&'static str`.
        _ = thread.fault(FaultKind::Guard, unsafe {
            str::from_utf8_unchecked(std::slice::from_raw_parts(reason, length))
        });
    }
    pair(0, UNWOUND)
}
