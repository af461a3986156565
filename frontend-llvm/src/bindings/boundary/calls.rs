//! Calls of native addresses from Rust, and what becomes of their exceptions.
#![allow(unsafe_code)]

use perigord_engine::{Exception, Thread, Unwind};
use smallvec::SmallVec;

use super::errors::{Outcome, fault};
use super::exceptions;
use super::stubs::abi::{Kind, Signature};
use crate::native::address::Address;
use crate::runtime::side_stack;

type Cells = SmallVec<[u64; 8]>;

/// Calls guest or native code. The signature is trusted as an [`Address`] is.
pub(crate) fn call(
    thread: &Thread,
    code: Address,
    signature: &Signature,
    cells: &[u64],
) -> Outcome<Cells> {
    if code.is_null() {
        return Err(fault(thread, "a null function pointer was called"));
    }
    thread.check_stack()?;
    let mut results = SmallVec::from_elem(0, signature.results.len());
    // SAFETY: bitcode, and what it says of its functions, is as trusted as a native program.
    let call = || unsafe { thread.call_address(signature, code.0, cells, &mut results) };
    side_stack::restoring(thread, call).map_err(|unwind| translated(thread, unwind))?;
    Ok(results)
}

/// Calls a C function of pointers.
pub(crate) fn call_c(thread: &Thread, function: Address, words: &[Address]) -> Outcome<Address> {
    let signature = Signature::c(&vec![Kind::I64; words.len()], Some(Kind::I64));
    let cells: Vec<_> = words.iter().map(|word| word.cell()).collect();
    call(thread, function, signature, &cells).map(|results| Address(results[0] as usize))
}

/// The same, for one that gives nothing.
pub(crate) fn call_void(thread: &Thread, function: Address, words: &[Address]) -> Outcome<()> {
    let cells: Cells = words.iter().map(|word| word.cell()).collect();
    call(thread, function, Signature::c(&vec![Kind::I64; words.len()], None), &cells).map(drop)
}

/// And for one that gives a `bool`.
pub(crate) fn call_predicate(
    thread: &Thread,
    function: Address,
    words: &[Address],
) -> Outcome<bool> {
    let cells: Cells = words.iter().map(|word| word.cell()).collect();
    call(thread, function, Signature::c(&vec![Kind::I64; words.len()], Some(Kind::I32)), &cells)
        .map(|it| it[0] & 1 != 0)
}

/// Turns a pending C++ exception into an error that scripts can catch.
pub(crate) fn translated(thread: &Thread, unwind: Unwind) -> Unwind {
    match thread.take_exception() {
        Some(Exception::Native(exception)) => {
            exceptions::throw_as_error(thread, Address(exception))
        }
        Some(other) => thread.throw(other),
        None => unwind,
    }
}

pub(super) fn frame_count(thread: &Thread) -> usize {
    let mut count = 0;
    thread.any_frame(|_, _| {
        count += 1;
        false
    });
    count
}
