//! Addresses that native code can call, for functions that the bindings make.
#![allow(unsafe_code)]

use std::sync::Mutex;

use perigord_engine::raw::Signature;
pub(crate) use perigord_engine::raw::abi;
use perigord_engine::{Effects, Function, Thread};
use smallvec::SmallVec;

use super::errors::{Outcome, fault};
use crate::basics::locked;
use crate::basics::shape::slot_types;
use crate::image::instance::{self, Instance};
use crate::native::Region;
use crate::native::address::Address;
use crate::native::stubs::{self, Leave};
use crate::runtime::{entry, threads};

/// The body of a function that is written in Rust. It takes cells, and fills in those of its results.
pub(crate) trait Body:
    Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static
{
}

impl<F: Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static> Body for F {}

/// The address of a function for any thread. It lasts as long as the context's bitcode.
pub(crate) fn rust_entry(
    name: &'static str,
    signature: &'static Signature,
    body: impl Body,
) -> Address {
    stub_for(rust_function(name, signature, body), signature)
}

/// As [`rust_entry`], for a `static` to keep.
pub(crate) fn permanent_entry(
    name: &'static str,
    signature: &'static Signature,
    body: impl Body,
) -> Address {
    let function = Box::leak(Box::new(rust_function(name, signature, body)));
    let stub = Box::leak(Box::new(reserve(1))).stub(0);
    // SAFETY: the place is a stub's. The function has the signature's types, and is never freed.
    unsafe { stubs::write_entry(stub, function, signature, entry::handle) };
    Address(stub as usize)
}

/// The address of a function of any signature that faults with this message.
pub(crate) fn refusal(message: String) -> Address {
    rust_entry("refusal", Signature::c(&[], None), move |thread, _, _| {
        Err(fault(thread, &*message))
    })
}

fn rust_function(name: &'static str, signature: &'static Signature, body: impl Body) -> Function {
    let results = slot_types(&signature.results);
    let function = Function::shared(name, &slot_types(&signature.params), &results);
    let defined = function.define(|b| {
        b.hide_from_traces();
        let cells: Vec<_> = (0..signature.params.len()).map(|index| b.parameter(index)).collect();
        let results = b.builtin_cells(name, Effects::ANY, &cells, &results, body);
        b.ret(&results);
    });
    defined.expect("it is one builtin");
    function
}

fn reserve(stubs: usize) -> Region {
    Region::reserve(0, stubs, None).expect("there is memory for callbacks")
}

fn new_stub() -> *mut u8 {
    const BATCH: usize = 256;
    let mut free = locked(instance::once(|| Mutex::new(Vec::new())));
    if free.is_empty() {
        let region = instance::keep(reserve(BATCH));
        free.extend((0..BATCH).rev().map(|index| region.stub(index) as usize));
    }
    free.pop().expect("it was just filled") as *mut u8
}

/// Keeps a function for as long as the context's bitcode, and gives its [address](Function::address).
pub(crate) fn keep(function: Function) -> usize {
    let instance =
        crate::with_current_thread(|it| Instance::of(it.expect("only scripts make callbacks")));
    threads::register(instance, std::slice::from_ref(&function));
    let address = function.address();
    instance.add_functions([function]);
    address
}

pub(crate) fn stub_for(function: Function, signature: &'static Signature) -> Address {
    assert_eq!(function.parameters(), &slot_types(&signature.params)[..]);
    let stub = new_stub();
    // SAFETY: the place is a stub's. The function has the signature's types, and lasts as long.
    unsafe { stubs::write_entry(stub, &function, signature, entry::handle) };
    keep(function);
    Address(stub as usize)
}

/// A stub with no function of its own. It calls the one whose address from [`keep`] is the second
/// word at `closure`, with `closure` as one more argument.
pub(crate) fn closure_stub(closure: Address, signature: &'static Signature) -> Address {
    unsafe fn enter(closure: usize, arguments: &[u64], results: &mut [u64]) -> Leave {
        let mut cells = SmallVec::<[u64; 16]>::from_slice(arguments);
        cells.push(closure as u64);
        // SAFETY: it is trusted as an `Address` is.
        unsafe { entry::handle((Address(closure) + 8).word(), &cells, results) }
    }
    let stub = new_stub();
    // SAFETY: the place is a stub's, and the closure is what the handler expects.
    Address(unsafe { stubs::write_closure(stub, closure.0, signature, enter) })
}
