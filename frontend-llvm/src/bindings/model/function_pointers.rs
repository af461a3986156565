//! Scripts' functions as C function pointers. C has nowhere to put a context, so each needs an
//! address of its own: that of a *slot*, which is used again once the function is done with.
//!
//! The first few slots of a type have doors of their own, which the compiler can inline. The others
//! are a bare stub each.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use perigord_engine::interop::{self, Message, Receiver, Traits};
use perigord_engine::{Gc, Root, Thread, Value, heap_type, trace_fields};
use perigord_native::stub::{self, Leave};
use smallvec::SmallVec;

use super::callback::{Callback, Whereabouts, keep, new_stub, stub_for};
use super::escapes::Subject;
use super::{Address, Outcome, Plan, Scope, leak, loans, type_error};
use crate::runtime::entry;

const INLINED_SLOTS: usize = 16;
/// So many released slots wait before one is used again, so that a late call is an error.
const QUARANTINE: usize = 256;
/// Callers take a stub for a guest function's by its first word, which does nothing.
const PAST_MARK: usize = size_of::<u64>();

#[repr(C)]
struct Slot {
    /// Only the context's thread touches it, and its [loan](loans) keeps it alive.
    value: Cell<Value>,
    /// For a bare stub, the address of the door that takes the slot's address.
    door: Option<usize>,
}

type Entry = (Address, &'static Slot);

struct Pool {
    callback: &'static Callback,
    door: Cell<Option<usize>>,
    inlined: Cell<usize>,
    free: RefCell<Vec<Entry>>,
    released: RefCell<VecDeque<Entry>>,
}

/// By the address of the function type.
struct Pools(RefCell<HashMap<usize, Rc<Pool>>>, Root);

trace_fields!(Pools, []);

/// What a slot holds while it is not in use.
struct Released;

heap_type!(Released, "released callback", []);

impl Receiver for Released {
    fn traits(_: Gc<Self>, _: &Thread) -> Traits {
        Traits::EXECUTABLE
    }

    fn execute(_: Gc<Self>, thread: &Thread, _: &[Value]) -> Outcome<Value> {
        Err(type_error(thread, "native code called a function that the script has released"))
    }
}

fn pools(thread: &Thread) -> &Pools {
    thread.state_with(|| {
        interop::register::<Released>();
        Pools(RefCell::default(), Root::new(thread.heap(), thread.heap().alloc(Released).into()))
    })
}

/// `ty` is the address of the function type, and `describe` gives its title and plan.
pub(crate) fn lend(
    scope: &mut Scope,
    function: Value,
    ty: usize,
    describe: impl FnOnce() -> Outcome<(String, Plan)>,
) -> Outcome<Address> {
    let (thread, is_kept) = (scope.thread, scope.may_keep(Subject::Plain));
    let make = || {
        let known = pools(thread).0.borrow().get(&ty).cloned();
        let pool = known.map_or_else(|| describe().map(|it| Pool::add(thread, ty, it)), Ok)?;
        let entry = pool.take(is_kept);
        entry.1.value.set(function);
        let end = move |thread: &Thread, was_kept| {
            entry.1.value.set(pools(thread).1.get());
            match was_kept {
                true => pool.released.borrow_mut().push_back(entry),
                false => pool.free.borrow_mut().push(entry),
            }
            Ok(())
        };
        Ok((entry.0, Box::new(end) as loans::End))
    };
    loans::lend(scope, function, ty, is_kept, make)
}

impl Pool {
    fn add(thread: &Thread, ty: usize, (title, plan): (String, Plan)) -> Rc<Pool> {
        let pool = Rc::new(Pool {
            callback: Callback::new(thread, title, plan, Message::Execute, None),
            door: Cell::new(None),
            inlined: Cell::new(0),
            free: RefCell::default(),
            released: RefCell::default(),
        });
        pools(thread).0.borrow_mut().insert(ty, pool.clone());
        pool
    }

    fn take(&self, is_kept: bool) -> Entry {
        let mut released = self.released.borrow_mut();
        let used = match is_kept {
            true => (released.len() > QUARANTINE).then(|| released.pop_front()).flatten(),
            false => self.free.borrow_mut().pop(),
        };
        used.unwrap_or_else(|| self.new_slot())
    }

    fn new_slot(&self) -> Entry {
        let (callback, value) = (self.callback, Cell::new(Value::UNDEFINED));
        if self.inlined.get() < INLINED_SLOTS {
            self.inlined.update(|count| count + 1);
            let slot = leak(Slot { value, door: None });
            let door =
                callback.door(Whereabouts::Fixed(Address(std::ptr::from_ref(slot) as usize)));
            return (stub_for(door, callback.signature), slot);
        }
        let door = self.door.get().unwrap_or_else(|| keep(callback.door(Whereabouts::Given)));
        self.door.set(Some(door));
        let (stub, slot) = (new_stub(), leak(Slot { value, door: Some(door) }));
        let payload = std::ptr::from_ref(slot) as usize;
        // SAFETY: the place is a stub's, and the slot is what the handler expects.
        unsafe { stub::write(stub.0 as *mut u8, payload, callback.signature, enter) };
        (stub + PAST_MARK, slot)
    }
}

/// # Safety
/// `slot` is that of a bare stub, and the cells are those of its signature.
unsafe fn enter(slot: usize, arguments: &[u64], results: &mut [u64]) -> Leave {
    let mut cells = SmallVec::<[u64; 16]>::from_slice(arguments);
    cells.push(slot as u64);
    // SAFETY: the door never changes, and takes those cells and the slot's address.
    unsafe {
        let door = (*(slot as *const Slot)).door.expect("a bare stub has a door");
        entry::handle(door, &cells, results)
    }
}
