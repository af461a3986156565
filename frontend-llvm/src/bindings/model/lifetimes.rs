//! Who keeps what alive: the native values that scripts own, and the script values that native code
//! holds.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use perigord_engine::interop::Inbox;
use perigord_engine::{Trace, Tracer};

use self::blocks::Owner;
use self::dispatch::Dispatcher;
use super::prelude::*;

/// What is done in the end with a native value that a script owns.
#[derive(Clone)]
pub(crate) enum Finalizer {
    /// Destroy the value and free its memory.
    Destroy(Ty),
    /// Give up one reference.
    Release(fn(&Thread, Address) -> Outcome<()>),
}

impl Finalizer {
    pub(super) const FREE: Finalizer = Finalizer::Release(|_, address| {
        address.free();
        Ok(())
    });

    /// Whether the value is among the [`blocks`] that native code may free first.
    pub(super) fn is_watched(&self) -> bool {
        matches!(self, Finalizer::Destroy(ty) if ty.may_be_freed())
    }

    fn run(&self, thread: &Thread, address: Address) -> Outcome<()> {
        match self {
            Finalizer::Release(release) => release(thread, address),
            Finalizer::Destroy(ty) => match self.is_watched().then(|| blocks::give_up(address)) {
                None | Some(Owner::Runtime) => ty.destroy(thread, address).map(|()| address.free()),
                Some(Owner::Nobody) => Finalizer::FREE.run(thread, address),
                Some(_) => Ok(()),
            },
        }
    }
}

#[derive(Default)]
struct Owned {
    values: RefCell<BTreeMap<u64, (Address, Finalizer)>>,
    /// Those whose holders were collected. The collector cannot run guest code itself.
    due: RefCell<Vec<u64>>,
    serial: Cell<u64>,
}

/// A script's share in a native value, whose finalizer falls due when this is dropped.
pub(super) struct Ownership {
    end: End,
    /// Whether it is of a value of its own, and not of a reference.
    pub is_of_value: bool,
    /// Whether it is among the [`blocks`] that native code may free first.
    pub is_watched: Cell<bool>,
}

enum End {
    Finalizer(Rc<Owned>, u64),
    /// There is only memory to free, which the collector can do itself.
    Memory(Cell<Address>),
}

impl Drop for Ownership {
    fn drop(&mut self) {
        match &self.end {
            End::Finalizer(owned, serial) => {
                if self.is_watched.get()
                    && let Some((address, _)) = owned.values.borrow().get(serial)
                {
                    blocks::forget_holder(*address);
                }
                owned.due.borrow_mut().push(*serial);
            }
            End::Memory(address) => {
                let address = address.get();
                let owner = self.is_watched.get().then(|| blocks::give_up(address));
                if let None | Some(Owner::Runtime | Owner::Nobody) = owner {
                    address.free();
                }
            }
        }
    }
}

impl Ownership {
    pub fn new(thread: &Thread, address: Address, finalizer: Finalizer) -> Ownership {
        // What a reference keeps alive is unknown, so it counts as a typical small object graph.
        let (is_of_value, bytes) = match &finalizer {
            Finalizer::Destroy(ty) => (true, ty.size() + 128),
            Finalizer::Release(_) => (false, 256),
        };
        thread.heap().note_external(bytes);
        let (owned, is_watched) =
            (thread.state::<Lifetimes>().owned.clone(), finalizer.is_watched().into());
        let serial = owned.serial.replace(owned.serial.get() + 1);
        owned.values.borrow_mut().insert(serial, (address, finalizer));
        Ownership { end: End::Finalizer(owned, serial), is_of_value, is_watched }
    }

    /// Of a value that needs no destruction.
    #[inline]
    pub fn of_memory(thread: &Thread, address: Address, size: usize) -> Ownership {
        thread.heap().note_external(size);
        Ownership {
            end: End::Memory(Cell::new(address)),
            is_of_value: true,
            is_watched: false.into(),
        }
    }

    /// Leaves the value to native code for good, and does not even free its memory.
    pub fn disown(&self, address: Address) {
        if self.is_watched.take() {
            blocks::unwatch(address);
        }
        match &self.end {
            End::Finalizer(owned, serial) => _ = owned.values.borrow_mut().remove(serial),
            End::Memory(memory) => memory.set(Address::NULL),
        }
    }

    /// Runs the finalizer now, except that memory stays until the holder is collected, since views
    /// of its fields may remain.
    pub fn end(&self, thread: &Thread) -> Outcome<()> {
        let (owned, serial) = match &self.end {
            End::Finalizer(owned, serial) => (owned, *serial),
            End::Memory(address) => {
                self.is_watched.take().then(|| blocks::unwatch(address.get()));
                return Ok(());
            }
        };
        let Some((address, finalizer)) = owned.values.borrow_mut().remove(&serial) else {
            return Ok(());
        };
        let Finalizer::Destroy(ty) = finalizer else { return finalizer.run(thread, address) };
        blocks::unwatch(address);
        owned.values.borrow_mut().insert(serial, (address, Finalizer::FREE));
        ty.destroy(thread, address).inspect(|()| address.zero(ty.size()))
    }
}

/// Destroys what the collector has found that scripts no longer hold.
pub(super) fn settle(thread: &Thread) -> Outcome<()> {
    let owned = &thread.state::<Lifetimes>().owned;
    loop {
        let Some(serial) = owned.due.borrow_mut().pop() else { return Ok(()) };
        let due = owned.values.borrow_mut().remove(&serial);
        due.map_or(Ok(()), |(address, finalizer)| finalizer.run(thread, address))?;
    }
}

/// Destroys all that scripts still own, newest first, and cuts native code off from scripts.
pub(crate) fn end_context(thread: &Thread) {
    let lifetimes = thread.state::<Lifetimes>();
    // A destructor may wait for a thread that calls a script.
    Inbox::of(thread).set_idle(false);
    super::background::wait_for_all(thread);
    loop {
        let Some((_, (address, finalizer))) = lifetimes.owned.values.borrow_mut().pop_last() else {
            break;
        };
        if finalizer.run(thread, address).is_err() {
            // No script is left to catch it.
            thread.take_exception();
        }
    }
    dispatch::close(thread);
}

/// A script's value, as native code holds it. The value lives while any other `Arc` of it does.
#[repr(C)]
pub(crate) struct Persistent {
    pub value: Value,
    pub dispatcher: Arc<Dispatcher>,
}

impl Persistent {
    pub fn new(thread: &Thread, value: Value) -> Arc<Persistent> {
        let persistent = Arc::new(Persistent { value, dispatcher: Dispatcher::of(thread).clone() });
        thread.state::<Lifetimes>().persistents.borrow_mut().push(persistent.clone());
        thread.heap().note_external(128);
        persistent
    }

    /// The persistent at an address that native code has kept while it holds the persistent.
    #[allow(unsafe_code)]
    pub fn at<'a>(address: Address) -> &'a Persistent {
        // SAFETY: it is trusted as an `Address` is.
        unsafe { &*(address.0 as *const Persistent) }
    }

    /// Adds a reference, for native code that holds one from [`Arc::into_raw`].
    #[allow(unsafe_code)]
    pub fn retain(address: Address) -> Address {
        // SAFETY: as in `at`.
        unsafe { Arc::increment_strong_count(address.0 as *const Persistent) };
        address
    }

    #[allow(unsafe_code)]
    pub fn release(address: Address) {
        // SAFETY: as in `at`.
        unsafe { Arc::decrement_strong_count(address.0 as *const Persistent) };
    }

    pub fn is_owned_by(&self, thread: &Thread) -> bool {
        self.dispatcher.identity == dispatch::identity(thread)
    }
}

#[derive(Default)]
struct Lifetimes {
    owned: Rc<Owned>,
    persistents: RefCell<Vec<Arc<Persistent>>>,
}

impl Trace for Lifetimes {
    fn trace(&self, tracer: &mut Tracer) {
        let mut persistents = self.persistents.borrow_mut();
        persistents.retain(|persistent| Arc::strong_count(persistent) > 1);
        persistents.iter().for_each(|persistent| tracer.value(persistent.value));
    }
}
