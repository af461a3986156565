//! Code that native callers can call, and that sends a message to a script's value.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::mem::offset_of;
use std::sync::Mutex;

use perigord_engine::interop::Message;
use perigord_engine::{
    Access, Builder, Effects, FaultKind, Function, Machine, Operand, Reg, Region,
};
use perigord_engine::{Thread, Trace, Tracer, Type, Value, Width};
use perigord_native::abi::{Signature, Slot};
use perigord_native::{memory, stub};

use super::boxing::{built, follow, load};
use super::{Address, Anchor, Outcome, Plan, Scope, Simple, Source, calls, leak, locked};
use crate::entry;
use crate::shape::cell_type;

pub(super) const WRONG_THREAD: &str = "native code called a script from a thread that does not own it. \
                                       Make the call on the thread that runs the script";
pub(super) const ENDED: &str = "native code called a script whose context has ended";

/// Where a callback finds the script's value.
pub(crate) enum Whereabouts {
    Fixed(Value),
    /// In the [`Anchor`] reached by [following](Address::follow) these offsets from the receiver.
    Through(Vec<usize>),
}

pub(crate) struct Callback {
    title: String,
    plan: Plan,
    whereabouts: Whereabouts,
    message: Message,
}

/// The stubs that run trees of this context.
#[derive(Default)]
struct Entries(RefCell<Vec<(Address, &'static Signature)>>);

impl Trace for Entries {
    fn trace(&self, _: &mut Tracer) {}
}

impl Callback {
    pub fn new(title: String, plan: Plan, whereabouts: Whereabouts, message: Message) -> Callback {
        Callback { title, plan, whereabouts, message }
    }

    /// Its address, which serves this context alone.
    pub fn entry(self, thread: &Thread) -> Address {
        let signature = self.plan.signature();
        let name = format!("callback for {}", self.title);
        let function =
            Function::new(thread, name, &types(&signature.params), &types(&signature.results));
        function.pin(thread);
        let owner = calls::identity(thread);
        function.define(|b| self.write(b, signature, owner)).expect("a callback is well formed");
        let stub = new_stub();
        install(stub, function, signature);
        thread.state::<Entries>().0.borrow_mut().push((stub, signature));
        stub
    }

    fn write(self, b: &mut Builder, signature: &Signature, owner: u64) {
        b.hide_from_traces();
        let running = b.thread_word(*calls::IDENTITY);
        let is_foreign = b.ne(running, owner as i64);
        b.if_then(is_foreign, |b| b.fault(FaultKind::Trap, WRONG_THREAD));

        let cells: Vec<_> = (0..signature.params.len()).map(|index| b.parameter(index)).collect();
        let Callback { title, plan, whereabouts, message } = self;
        let target = match whereabouts {
            Whereabouts::Fixed(value) => b.constant(value),
            Whereabouts::Through(offsets) => {
                let receiver = plan.cells.iter().position(|cell| cell.0 == Source::Receiver);
                let anchor =
                    follow(b, cells[receiver.expect("it has a receiver")].typed(), &offsets);
                load(
                    b,
                    Access::new(Width::Value, Region::NATIVE, offset_of!(Anchor, value) as i32),
                    anchor,
                    None,
                )
                .typed()
            }
        };
        let answering = leak(Answering { title, plan, message });
        let operands = answering.arguments(b, &cells, target);
        let result = b.site(answering.message.clone(), &operands);
        answering.give(b, signature, &cells, result);
    }
}

struct Answering {
    title: String,
    plan: Plan,
    message: Message,
}

impl Answering {
    fn arguments(
        &'static self,
        b: &mut Builder,
        cells: &[Operand],
        target: Reg<Value>,
    ) -> Vec<Reg<Value>> {
        let mut operands = vec![target];
        for (index, argument) in self.plan.arguments.iter().enumerate() {
            let is_own = |source| matches!(source, Source::Piece(of, _) | Source::Argument(of) if of == index);
            let own = self.plan.cells.iter().zip(cells).filter(|(cell, _)| is_own(cell.0));
            let (sources, own): (Vec<_>, Vec<_>) =
                own.map(|(cell, &operand)| (cell.0, operand)).unzip();
            operands.push(match (argument.ty.simple(), &sources[..]) {
                (Some(Simple::Scalar(scalar)), [Source::Piece(..)]) => scalar.boxed(b, own[0]),
                (Some(Simple::Scalar(scalar)), [Source::Argument(_)]) => {
                    let cell = load(b, scalar.access(0).expect("zero is in range"), own[0], None);
                    scalar.boxed(b, cell)
                }
                _ => self.general_argument(b, index, sources, &own),
            });
        }
        operands
    }

    fn general_argument(
        &'static self,
        b: &mut Builder,
        index: usize,
        sources: Vec<Source>,
        cells: &[Operand],
    ) -> Reg<Value> {
        let super::Argument { ty, is_consumed } = self.plan.arguments[index];
        let is_in_place = matches!(sources[..], [Source::Argument(_)]);
        let at = if is_in_place {
            cells[0]
        } else {
            b.builtin_cells(
                "store argument",
                Effects::ANY,
                cells,
                &[Type::I64],
                move |_, cells, stored| {
                    let at = Address::allocate(ty.size().next_multiple_of(8), ty.align());
                    for (source, &cell) in sources.iter().zip(cells) {
                        if let Source::Piece(_, piece) = source {
                            piece.write(at, cell);
                        }
                    }
                    stored[0] = at.cell();
                    Ok(())
                },
            )[0]
        };
        built(b.builtin(
            "load argument",
            Effects::ANY,
            (at.typed::<i64>(),),
            move |thread, (at,)| {
                let at = Address(at as usize);
                let value = ty.load(thread, at);
                let destroyed = if is_consumed {
                    calls::cleaning_up(thread, || ty.destroy(thread, at))
                } else {
                    Ok(())
                };
                if !is_in_place {
                    at.free();
                }
                destroyed.and(value)
            },
        ))
    }

    fn give(
        &'static self,
        b: &mut Builder,
        signature: &Signature,
        cells: &[Operand],
        result: Reg<Value>,
    ) {
        let (plan, general) = (&self.plan, b.new_block());
        // A function that may throw gives no error after its results.
        let no_error = b.constant(0i64).untyped();
        let error = &[no_error][..signature.results.len() - plan.result_pieces.len()];
        match plan.result.simple() {
            Some(Simple::Void) => b.ret(error),
            Some(Simple::Scalar(scalar)) if plan.result_pieces.len() == 1 => {
                let cell = scalar.unbox(b, result, false, general);
                b.ret(&[&[cell], error].concat());
            }
            _ => b.jump(general),
        }

        b.switch_to(general);
        let in_place =
            plan.cells.iter().position(|cell| cell.0 == Source::Result).map(|index| cells[index]);
        let operands = (result, in_place.unwrap_or(no_error).typed::<i64>());
        let at = built(b.builtin(
            "store result",
            Effects::ANY,
            operands,
            move |thread, (result, place)| {
                let (ty, size) = (plan.result, plan.result.size());
                let at = if place == 0 {
                    Address::allocate(size.next_multiple_of(8), ty.align())
                } else {
                    Address(place as usize)
                };
                at.zero(size);
                let stored = Scope::lasting(thread, |scope| ty.store(scope, result, at));
                stored.map_err(|unwind| {
                    calls::explained(thread, unwind, &format!("the result of {}", self.title))
                })?;
                Ok(at.0 as i64)
            },
        ));
        let types = types(&signature.results[..plan.result_pieces.len()]);
        let results = b.builtin_cells(
            "load result",
            Effects::ANY,
            &[at.into()],
            &types,
            move |_, at, results| {
                let at = Address(at[0] as usize);
                plan.result_pieces
                    .iter()
                    .zip(results)
                    .for_each(|(piece, cell)| *cell = piece.read(at));
                if in_place.is_none() {
                    at.free();
                }
                Ok(())
            },
        );
        b.ret(&[&results, error].concat());
    }
}

/// The address of a function, for any thread, whose body is Rust code.
pub(crate) fn rust_entry(
    name: &'static str,
    signature: &'static Signature,
    body: impl Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static,
) -> Address {
    let stub = new_stub();
    install(stub, shared(name, signature, body), signature);
    stub
}

/// The address of a function of any signature that faults with this message.
pub(crate) fn refusal(message: String) -> Address {
    rust_entry("refusal", Signature::c(&[], None), move |thread, _, _| {
        Err(calls::fault(thread, &*message))
    })
}

/// Turns the context's callbacks into refusals, since their trees go with it.
pub(super) fn retire(thread: &Thread) {
    for (stub, signature) in
        thread.existing_state::<Entries>().map(|it| it.0.take()).unwrap_or_default()
    {
        install(
            stub,
            shared("refusal", signature, |thread, _, _| Err(calls::fault(thread, ENDED))),
            signature,
        );
    }
}

fn shared(
    name: &'static str,
    signature: &Signature,
    body: impl Fn(&Thread, &[u64], &mut [u64]) -> Outcome<()> + Send + Sync + 'static,
) -> Function {
    let results = types(&signature.results);
    let function = Function::shared(name, &types(&signature.params), &results);
    let defined = function.define(|b| {
        b.hide_from_traces();
        let cells: Vec<_> = (0..signature.params.len()).map(|index| b.parameter(index)).collect();
        let results = b.builtin_cells(name, Effects::ANY, &cells, &results, body);
        b.ret(&results);
    });
    defined.expect("it is one builtin");
    function
}

fn types(slots: &[Slot]) -> Vec<Type> {
    slots.iter().map(|slot| cell_type(slot.kind)).collect()
}

fn new_stub() -> Address {
    const BATCH: usize = 256;
    static FREE: Mutex<Vec<Address>> = Mutex::new(Vec::new());
    let mut free = locked(&FREE);
    if free.is_empty() {
        let region =
            memory::Region::reserve(0, BATCH, None).expect("there is memory for callbacks");
        free.extend((0..BATCH).map(|index| Address(region.stub(index) as usize)));
        // Native code may hold a stub's address for good.
        std::mem::forget(region);
    }
    free.pop().expect("it was just filled")
}

fn install(stub: Address, function: Function, signature: &'static Signature) {
    // SAFETY: the place is a stub's. The function has the signature's types, and is never freed.
    unsafe {
        stub::write(
            stub.0 as *mut u8,
            Box::leak(Box::new(function)).address(),
            signature,
            entry::handle,
        )
    };
}
