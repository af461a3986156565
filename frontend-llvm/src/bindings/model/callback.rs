//! Code that native callers can call, and that sends a message to a script's value.
//!
//! Any thread may enter a callback's *door*. On the context's own thread that calls the tree which
//! [answers](Answering); on another it has the call made at [home](Home).
#![allow(unsafe_code)]

use std::mem::offset_of;
use std::sync::{Arc, Mutex};

use perigord_engine::interop::Message;
use perigord_engine::{Builder, Effects, Function, Machine, Operand, Reg, Thread, Type};
use perigord_native::abi::{self, Location, Signature, Slot};
use perigord_native::{memory, stub};

use super::answering::Answering;
use super::boxing::follow;
use super::{Address, Anchor, Customs, Home, Outcome, Plan, Source, calls, leak};
use crate::basics::locked;
use crate::basics::shape::slot_types;
use crate::image::instance::{self, Instance};
use crate::runtime::{entry, threads};

const _: () = assert!(offset_of!(Anchor, value) == 0, "an anchor's address is its value's");

/// Where a door finds the address of the script's value.
pub(super) enum Whereabouts<'a> {
    Fixed(Address),
    /// In a parameter after those of the callback.
    Given,
    /// By [following](Address::follow) these offsets from the receiver, to an [`Anchor`].
    Through(&'a [usize]),
}

/// One type of callback in one context.
pub(crate) struct Callback {
    title: String,
    plan: Plan,
    pub(super) signature: &'static Signature,
    /// The stub of the tree that answers, which only doors call.
    answer: (Address, &'static Signature),
    home: Arc<Home>,
}

impl Callback {
    pub fn new(
        thread: &Thread,
        title: String,
        plan: Plan,
        message: Message,
        customs: Option<&'static Customs>,
    ) -> &'static Callback {
        let signature = plan.signature();
        // Native code never calls this signature, so the places only have to be distinct.
        let extra = [1 << 16, 2 << 16].map(Location::Stack);
        let extra = extra.map(|location| Slot { kind: abi::Kind::I64, location });
        let own = [&signature.params[..], &extra].concat();
        let own = Signature::intern(own, signature.results.clone(), false);
        let name = format!("callback for {title}");
        let function =
            Function::new(thread, name, &slot_types(&own.params), &slot_types(&own.results));
        function.pin(thread);
        let answering = Answering { title: title.clone(), plan: plan.clone(), message, customs };
        let defined = function.define(|b| Arc::new(answering).write(b, signature));
        defined.expect("a callback is well formed");
        let (answer, home) = ((stub_for(function, own), own), Home::of(thread).clone());
        leak(Callback { title, plan, signature, answer, home })
    }

    /// The address of code that finds an [`Anchor`] by following these offsets from its receiver.
    pub fn entry(&'static self, offsets: &[usize]) -> Address {
        stub_for(self.door(Whereabouts::Through(offsets)), self.signature)
    }

    pub(super) fn door(&'static self, whereabouts: Whereabouts) -> Function {
        let mut parameters = slot_types(&self.signature.params);
        parameters.extend(matches!(whereabouts, Whereabouts::Given).then_some(Type::I64));
        let name = format!("entry for {}", self.title);
        let door = Function::shared(name, &parameters, &slot_types(&self.signature.results));
        door.define(|b| self.write_door(b, whereabouts)).expect("a door is well formed");
        door
    }

    fn write_door(&'static self, b: &mut Builder, whereabouts: Whereabouts) {
        b.hide_from_traces();
        let count = self.signature.params.len();
        let mut cells: Vec<Operand> = (0..count).map(|index| b.parameter(index)).collect();
        let place: Reg<i64> = match whereabouts {
            Whereabouts::Fixed(place) => b.constant(place.0 as i64),
            Whereabouts::Given => b.parameter(count).typed(),
            Whereabouts::Through(offsets) => {
                let receiver = self.plan.cells.iter().position(|cell| cell.0 == Source::Receiver);
                follow(b, cells[receiver.expect("it has a receiver")].typed(), offsets)
            }
        };
        cells.push(place.into());
        let running = b.thread_word(*calls::IDENTITY);
        let is_away = b.ne(running, self.home.identity as i64);
        b.if_then(is_away, |b| {
            let types = slot_types(&self.signature.results);
            let forward = |thread: &Thread, cells: &[u64], results: &mut [u64]| {
                self.forward(thread, cells, results)
            };
            let results = b.builtin_cells("forward", Effects::ANY, &cells, &types, forward);
            b.ret(&results);
        });
        cells.push(b.constant(0i64).into());
        let answer = b.constant(self.answer.0.0 as i64);
        // SAFETY: the stub has this signature, and its function is pinned by the running context.
        let results = unsafe { b.call_address(self.answer.1, answer, &cells) };
        b.ret(&results);
    }

    fn forward(&self, thread: &Thread, cells: &[u64], results: &mut [u64]) -> Outcome<()> {
        let ((answer, signature), arguments) = (self.answer, [cells, &[1]].concat());
        let call = move |thread: &Thread| calls::call(thread, answer, signature, &arguments);
        match self.home.call(thread, call)? {
            Some(given) => results.copy_from_slice(&given),
            None if self.plan.give_blank(thread, cells, results) => {}
            None => self.home.abandon(),
        }
        Ok(())
    }
}

/// The address of a function, for any thread, whose body is Rust code.
pub(crate) fn rust_entry(
    name: &'static str,
    signature: &'static Signature,
    body: impl Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static,
) -> Address {
    stub_for(rust_function(name, signature, body), signature)
}

fn rust_function(
    name: &'static str,
    signature: &'static Signature,
    body: impl Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static,
) -> Function {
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

/// The address of a function of any signature that faults with this message.
pub(crate) fn refusal(message: String) -> Address {
    rust_entry("refusal", Signature::c(&[], None), move |thread, _, _| {
        Err(calls::fault(thread, &*message))
    })
}

/// As [`rust_entry`], for a `static` to keep.
pub(crate) fn permanent_entry(
    name: &'static str,
    signature: &'static Signature,
    body: impl Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static,
) -> Address {
    let function = rust_function(name, signature, body);
    let region = memory::Region::reserve(0, 1, None).expect("there is memory for callbacks");
    let (stub, function) = (Box::leak(Box::new(region)).stub(0), Box::leak(Box::new(function)));
    // SAFETY: the place is a stub's. The function has the signature's types, and is never freed.
    unsafe { stub::write(stub, function.address(), signature, entry::handle) };
    Address(stub as usize)
}

/// The place for a stub. Like the context's bitcode, it stays while native code may hold it.
pub(super) fn new_stub() -> Address {
    const BATCH: usize = 256;
    let mut free = locked(instance::once(|| Mutex::new(Vec::new())));
    if free.is_empty() {
        let region = memory::Region::reserve(0, BATCH, None);
        let region = leak(region.expect("there is memory for callbacks"));
        free.extend((0..BATCH).rev().map(|index| Address(region.stub(index) as usize)));
    }
    free.pop().expect("it was just filled")
}

/// Keeps a function for as long as the context's bitcode, and gives its [address](Function::address).
pub(super) fn keep(function: Function) -> usize {
    let instance =
        crate::with_current_thread(|it| Instance::of(it.expect("only scripts make callbacks")));
    threads::register(instance, std::slice::from_ref(&function));
    let address = function.address();
    instance.add_functions([function]);
    address
}

pub(super) fn stub_for(function: Function, signature: &'static Signature) -> Address {
    let stub = new_stub();
    // SAFETY: the place is a stub's. The function has the signature's types, and lasts as long.
    unsafe { stub::write(stub.0 as *mut u8, keep(function), signature, entry::handle) };
    stub
}
