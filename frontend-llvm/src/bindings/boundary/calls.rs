//! Calls of native addresses from Rust, and what becomes of their exceptions.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::LazyLock;

use perigord_engine::{Exception, Thread, ThreadWord, Unwind, Value, trace_fields};
use smallvec::SmallVec;

use super::errors::{Outcome, fault};
use super::exceptions;
use super::stubs::abi::{Kind, Signature};
use crate::native::address::Address;
use crate::runtime::side_stack;

type Cells = SmallVec<[u64; 8]>;

/// The word that is set while an exception is [held](hold).
pub(crate) static HOLDING: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// Exceptions, each with how many frames are left when it is to be thrown. The innermost is last.
#[derive(Default)]
struct Held(RefCell<Vec<(Value, usize)>>);

trace_fields!(Held, [0]);

pub(super) fn frame_count(thread: &Thread) -> usize {
    let mut count = 0;
    thread.any_frame(|_, _| {
        count += 1;
        false
    });
    count
}

/// Puts an exception off until this many of the innermost frames have returned.
pub(crate) fn hold(thread: &Thread, thrown: Value, frames: usize) {
    thread.state::<Held>().0.borrow_mut().push((thrown, frame_count(thread) - frames));
    thread.word(*HOLDING).set(1);
}

/// Throws a held exception whose frames have returned. The latest wins, as in a `finally` block.
pub(crate) fn throw_held(thread: &Thread) -> Outcome<()> {
    if thread.word(*HOLDING).get() == 0 {
        return Ok(());
    }
    let (mut held, count) = (thread.state::<Held>().0.borrow_mut(), frame_count(thread));
    let due = held.last().filter(|it| it.1 >= count).map(|it| it.0);
    held.retain(|it| it.1 < count);
    thread.word(*HOLDING).set((!held.is_empty()).into());
    due.map_or(Ok(()), |thrown| Err(thread.throw_value(thrown)))
}

/// Calls guest or native code. The signature is trusted as an [`Address`] is.
pub(crate) fn call(
    thread: &Thread,
    code: Address,
    signature: &Signature,
    cells: &[u64],
) -> Outcome<Cells> {
    let results = call_holding(thread, code, signature, cells)?;
    throw_held(thread).map(|()| results)
}

/// As [`call`], for a caller that will [throw what is held](throw_held) once it owns the results.
pub(crate) fn call_holding(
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

/// Turns a pending C++ exception into an error that scripts can catch.
pub(crate) fn translated(thread: &Thread, unwind: Unwind) -> Unwind {
    // Frames that were finishing for a held exception may have trapped on their blank result.
    _ = throw_held(thread);
    match thread.take_exception() {
        Some(Exception::Native(exception)) => {
            exceptions::throw_as_error(thread, Address(exception))
        }
        Some(other) => thread.throw(other),
        None => unwind,
    }
}
