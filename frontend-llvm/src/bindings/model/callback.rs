//! Code that native callers can call, and that sends a message to a script's value.
//!
//! Any thread may call a callback's *entry*. On the thread of the context that made it, that calls
//! the tree which [answers](Answering). Elsewhere, and in a later context that has taken the bitcode
//! over, it goes through the [`Dispatcher`] of the value's own context.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::offset_of;

use perigord_engine::interop::Message;
use perigord_engine::{Builder, Effects, Function, Machine, Operand, Reg, Type, trace_fields};

use self::abi::{Location, Signature, Slot};
use self::dispatch::Dispatcher;
use super::answering::Answering;
use super::boxing::follow;
use super::prelude::*;
use crate::basics::shape::slot_types;

const _: () = assert!(offset_of!(Persistent, value) == 0, "its address is its value's");

/// Where an entry finds the address of the script's value.
pub(super) enum Whereabouts<'a> {
    Fixed(Address),
    /// In a parameter after those of the callback.
    Given,
    /// By [following](Address::follow) these offsets from the receiver, to a [`Persistent`].
    Through(&'a [usize]),
}

/// One type of callback.
pub(crate) struct Callback {
    answering: Arc<Answering>,
    pub(super) signature: &'static Signature,
    /// The stub of the first context's answering tree, which only entries call.
    answer: (Address, &'static Signature),
    first: Arc<Dispatcher>,
}

/// A context's answering trees, by the address of their [`Answering`].
#[derive(Default)]
struct Answers(RefCell<HashMap<usize, Function>>);

trace_fields!(Answers, []);

fn answer(thread: &Thread, answering: &Arc<Answering>, signature: &Signature) -> Function {
    let make = || {
        let parameters = [&slot_types(&signature.params)[..], &[Type::I64]].concat();
        let name = format!("callback for {}", answering.title);
        let function = Function::new(thread, name, &parameters, &slot_types(&signature.results));
        function.pin(thread);
        function.define(|b| answering.clone().write(b, signature)).expect("it is well formed");
        function
    };
    let mut answers = thread.state::<Answers>().0.borrow_mut();
    answers.entry(Arc::as_ptr(answering).addr()).or_insert_with(make).clone()
}

impl Callback {
    pub fn new(
        thread: &Thread,
        title: String,
        plan: Plan,
        message: Message,
        hooks: Option<&'static CallHooks>,
    ) -> Arc<Callback> {
        let (signature, answering) =
            (plan.signature(), Arc::new(Answering { title, plan, message, hooks }));
        // Native code never calls this signature, so the places only have to be distinct.
        let extra = [Slot { kind: abi::Kind::I64, location: Location::Stack(1 << 16) }];
        let own = [&signature.params[..], &extra].concat();
        let own = Signature::intern(own, signature.results.clone(), false);
        let answer = (stubs::stub_for(answer(thread, &answering, signature), own), own);
        Arc::new(Callback { answering, signature, answer, first: Dispatcher::of(thread).clone() })
    }

    /// The address of code that finds a [`Persistent`] by following these offsets from its receiver.
    pub fn code(self: &Arc<Self>, offsets: &[usize]) -> Address {
        stubs::stub_for(self.entry(Whereabouts::Through(offsets)), self.signature)
    }

    pub(super) fn entry(self: &Arc<Self>, whereabouts: Whereabouts) -> Function {
        let mut parameters = slot_types(&self.signature.params);
        parameters.extend(matches!(whereabouts, Whereabouts::Given).then_some(Type::I64));
        let name = format!("entry for {}", self.answering.title);
        let entry = Function::shared(name, &parameters, &slot_types(&self.signature.results));
        entry.define(|b| self.write_entry(b, whereabouts)).expect("an entry is well formed");
        entry
    }

    fn write_entry(self: &Arc<Self>, b: &mut Builder, whereabouts: Whereabouts) {
        b.hide_from_traces();
        let count = self.signature.params.len();
        let mut cells: Vec<Operand> = (0..count).map(|index| b.parameter(index)).collect();
        let place: Reg<i64> = match whereabouts {
            Whereabouts::Fixed(place) => b.constant(place.0 as i64),
            Whereabouts::Given => b.parameter(count).typed(),
            Whereabouts::Through(offsets) => {
                let receiver = self.answering.plan.position(Source::Receiver);
                follow(b, cells[receiver.expect("it has a receiver")].typed(), offsets)
            }
        };
        cells.push(place.into());
        let running = b.thread_word(*dispatch::IDENTITY);
        let is_away = b.ne(running, self.first.identity as i64);
        let (this, is_persistent) = (self.clone(), matches!(whereabouts, Whereabouts::Through(_)));
        let forward = move |thread: &Thread, cells: &[u64], results: &mut [u64]| {
            let persistent = is_persistent.then(|| Persistent::at(Address(cells[count] as usize)));
            this.forward(
                thread,
                persistent.map_or(&this.first, |it| &it.dispatcher),
                cells,
                results,
            )
        };
        b.if_then(is_away, |b| {
            let types = slot_types(&self.signature.results);
            let results = b.builtin_cells("forward", Effects::ANY, &cells, &types, forward);
            b.ret(&results);
        });
        let answer = b.constant(self.answer.0.0 as i64);
        // SAFETY: the stub has this signature, and its function is pinned by the running context.
        let results = unsafe { b.call_address(self.answer.1, answer, &cells) };
        b.ret(&results);
    }

    fn forward(
        &self,
        thread: &Thread,
        to: &Arc<Dispatcher>,
        cells: &[u64],
        results: &mut [u64],
    ) -> Outcome<()> {
        let (answering, signature) = (self.answering.clone(), self.signature);
        let arguments = cells.to_vec();
        let call = move |thread: &Thread| {
            let (answer, mut results) =
                (answer(thread, &answering, signature), vec![0; signature.results.len()]);
            // SAFETY: these are the cells of the signature, and the one more that it takes.
            unsafe { thread.call_cells(&answer, &arguments, &mut results) }.map(|()| results)
        };
        match to.call(thread, call)? {
            Some(given) => results.copy_from_slice(&given),
            None if self.answering.plan.give_blank(thread, cells, results) => {}
            None => return Err(to.abandon(thread, self.answering.hooks.is_some())),
        }
        Ok(())
    }
}
