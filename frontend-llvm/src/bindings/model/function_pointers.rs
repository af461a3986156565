//! Scripts' functions as C function pointers. C has nowhere to put a context, so each needs an
//! address of its own: that of a *slot*, which is used again once the function is done with.
//!
//! The first few slots of a type have entries of their own, which the compiler can inline. The others
//! are a bare stub each.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use perigord_engine::interop::Message;
use perigord_engine::trace_fields;

use super::callback::Whereabouts;
use super::prelude::*;
use crate::image::instance;

const INLINED_SLOTS: usize = 16;
/// So many released slots wait before one is used again, so that a late call is an error.
const QUARANTINE: usize = 256;

#[derive(Clone, Copy)]
struct Slot {
    code: Address,
    /// Two words: the function, which its [loan](loans) keeps alive, and for a bare stub the entry
    /// that takes this address.
    closure: Address,
}

struct Pool {
    callback: Arc<Callback>,
    entry: Cell<Option<usize>>,
    inlined: Cell<usize>,
    free: RefCell<Vec<Slot>>,
    released: RefCell<VecDeque<Slot>>,
}

/// By the address of the function type; and what a slot holds while it is not in use.
struct Pools(RefCell<HashMap<usize, Rc<Pool>>>, Value);

trace_fields!(Pools, [1]);

fn pools(thread: &Thread) -> &Pools {
    thread.state_with(|| {
        let message = "native code called a function that the script has released";
        let calls = Overloads::implied(move |call| refuse!(call.thread, "{message}"));
        let kind = Kind::new("released callback".into(), || Table { calls, ..Table::default() });
        Pools(RefCell::default(), Native::borrowed(thread, kind, Address::NULL))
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
        let slot = pool.take(is_kept);
        slot.closure.write(8, function.to_bits());
        let end = move |thread: &Thread, was_kept| {
            slot.closure.write(8, pools(thread).1.to_bits());
            match was_kept {
                true => pool.released.borrow_mut().push_back(slot),
                false => pool.free.borrow_mut().push(slot),
            }
            Ok(())
        };
        Ok((slot.code, Box::new(end) as loans::End))
    };
    loans::lend(scope, function, ty, is_kept, make)
}

impl Pool {
    fn add(thread: &Thread, ty: usize, (title, plan): (String, Plan)) -> Rc<Pool> {
        let pool = Rc::new(Pool {
            callback: Callback::new(thread, title, plan, Message::Execute, None),
            entry: Cell::new(None),
            inlined: Cell::new(0),
            free: RefCell::default(),
            released: RefCell::default(),
        });
        pools(thread).0.borrow_mut().insert(ty, pool.clone());
        pool
    }

    fn take(&self, is_kept: bool) -> Slot {
        let mut released = self.released.borrow_mut();
        let used = match is_kept {
            true => (released.len() > QUARANTINE).then(|| released.pop_front()).flatten(),
            false => self.free.borrow_mut().pop(),
        };
        used.unwrap_or_else(|| self.new_slot())
    }

    fn new_slot(&self) -> Slot {
        let callback = &self.callback;
        let closure = Address(instance::keep(<[AtomicU64; 2]>::default()).as_ptr() as usize);
        if self.inlined.get() < INLINED_SLOTS {
            self.inlined.update(|count| count + 1);
            let entry = callback.entry(Whereabouts::Fixed(closure));
            return Slot { code: stubs::stub_for(entry, callback.signature), closure };
        }
        let entry =
            self.entry.get().unwrap_or_else(|| stubs::keep(callback.entry(Whereabouts::Given)));
        self.entry.set(Some(entry));
        (closure + 8).write(8, entry as u64);
        Slot { code: stubs::closure_stub(closure, callback.signature), closure }
    }
}
