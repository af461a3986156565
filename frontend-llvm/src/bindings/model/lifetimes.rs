//! Who keeps what alive: the native values that scripts own, and the script values that native code
//! holds.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use perigord_engine::interop::Inbox;
use perigord_engine::{Thread, Trace, Tracer, Value};

use super::{Address, Home, Outcome, Ty, calls};

/// What a script's ownership of a native value obliges it to do in the end.
#[derive(Clone, Copy)]
pub(crate) enum Duty {
    /// Destroy the value and free its memory.
    Destroy(Ty),
    /// Give up one reference.
    Release(fn(&Thread, Address) -> Outcome<()>),
}

impl Duty {
    pub(super) const FREE: Duty = Duty::Release(|_, address| {
        address.free();
        Ok(())
    });
}

#[derive(Default)]
struct Ledger {
    owed: RefCell<BTreeMap<u64, (Address, Duty)>>,
    /// Entries whose holders were collected. The collector cannot run guest code itself.
    due: RefCell<Vec<u64>>,
    serial: Cell<u64>,
}

/// An entry of the ledger, which falls due when this is dropped.
pub(crate) struct Ownership {
    ledger: Rc<Ledger>,
    serial: u64,
}

impl Drop for Ownership {
    fn drop(&mut self) {
        self.ledger.due.borrow_mut().push(self.serial);
    }
}

impl Ownership {
    pub fn new(thread: &Thread, address: Address, duty: Duty) -> Ownership {
        // What a reference keeps alive is unknown, so it counts as a typical small object graph.
        thread.heap().note_external(match duty {
            Duty::Destroy(ty) => ty.size() + 128,
            Duty::Release(_) => 256,
        });
        let ledger = thread.state::<Lifetimes>().ledger.clone();
        let serial = ledger.serial.replace(ledger.serial.get() + 1);
        ledger.owed.borrow_mut().insert(serial, (address, duty));
        Ownership { ledger, serial }
    }

    /// Whether it is of a value of its own, and not of a reference.
    pub fn is_of_value(&self) -> bool {
        matches!(self.ledger.owed.borrow().get(&self.serial), Some((_, Duty::Destroy(_))))
    }

    /// Does the duty now, except that memory stays until the holder is collected, since views of
    /// its fields may remain.
    pub fn end(&self, thread: &Thread) -> Outcome<()> {
        let Some((address, duty)) = self.ledger.owed.borrow_mut().remove(&self.serial) else {
            return Ok(());
        };
        match duty {
            Duty::Release(release) => release(thread, address),
            Duty::Destroy(ty) => {
                self.ledger.owed.borrow_mut().insert(self.serial, (address, Duty::FREE));
                ty.destroy(thread, address).inspect(|()| address.zero(ty.size()))
            }
        }
    }
}

fn fulfil(thread: &Thread, (address, duty): (Address, Duty)) -> Outcome<()> {
    match duty {
        Duty::Release(release) => release(thread, address),
        Duty::Destroy(ty) => ty.destroy(thread, address).map(|()| address.free()),
    }
}

/// Destroys what the collector has found that scripts no longer hold.
pub(crate) fn settle(thread: &Thread) -> Outcome<()> {
    let ledger = &thread.state::<Lifetimes>().ledger;
    loop {
        let Some(serial) = ledger.due.borrow_mut().pop() else { return Ok(()) };
        let owed = ledger.owed.borrow_mut().remove(&serial);
        owed.map_or(Ok(()), |owed| fulfil(thread, owed))?;
    }
}

/// Destroys all that scripts still own, newest first, and cuts native code off from scripts.
pub(crate) fn end_context(thread: &Thread) {
    let lifetimes = thread.state::<Lifetimes>();
    // A destructor may wait for a thread that calls a script.
    Inbox::of(thread).set_idle(false);
    loop {
        let Some((_, owed)) = lifetimes.ledger.owed.borrow_mut().pop_last() else { break };
        if fulfil(thread, owed).is_err() {
            // No script is left to catch it.
            thread.take_exception();
        }
    }
    Inbox::of(thread).close();
    calls::forget_identity(thread);
}

/// A script's value, as native code holds it. The value lives while any other `Arc` of it does.
#[repr(C)]
pub(crate) struct Anchor {
    pub value: Value,
    pub home: Arc<Home>,
}

impl Anchor {
    pub fn new(thread: &Thread, value: Value) -> Arc<Anchor> {
        let anchor = Arc::new(Anchor { value, home: Home::of(thread).clone() });
        thread.state::<Lifetimes>().anchors.borrow_mut().push(anchor.clone());
        thread.heap().note_external(128);
        anchor
    }

    /// The anchor at an address that native code has kept while it holds the anchor.
    #[allow(unsafe_code)]
    pub fn at<'a>(address: Address) -> &'a Anchor {
        // SAFETY: it is trusted as an `Address` is.
        unsafe { &*(address.0 as *const Anchor) }
    }

    /// Adds a reference, for native code that holds one from [`Arc::into_raw`].
    #[allow(unsafe_code)]
    pub fn retain(address: Address) -> Address {
        // SAFETY: as in `at`.
        unsafe { Arc::increment_strong_count(address.0 as *const Anchor) };
        address
    }

    #[allow(unsafe_code)]
    pub fn release(address: Address) {
        // SAFETY: as in `at`.
        unsafe { Arc::decrement_strong_count(address.0 as *const Anchor) };
    }

    pub fn is_owned_by(&self, thread: &Thread) -> bool {
        self.home.identity == calls::identity(thread)
    }
}

/// The code that serves all of a context's functions as one type, which is at the address `ty`.
pub(crate) fn shared_code(
    thread: &Thread,
    ty: usize,
    make: impl FnOnce() -> Outcome<Address>,
) -> Outcome<Address> {
    let code = &thread.state::<Lifetimes>().code;
    if let Some(&known) = code.borrow().get(&ty) {
        return Ok(known);
    }
    make().inspect(|&made| _ = code.borrow_mut().insert(ty, made))
}

#[derive(Default)]
struct Lifetimes {
    ledger: Rc<Ledger>,
    anchors: RefCell<Vec<Arc<Anchor>>>,
    code: RefCell<HashMap<usize, Address>>,
}

impl Trace for Lifetimes {
    fn trace(&self, tracer: &mut Tracer) {
        let mut anchors = self.anchors.borrow_mut();
        anchors.retain(|anchor| Arc::strong_count(anchor) > 1);
        anchors.iter().for_each(|anchor| tracer.value(anchor.value));
    }
}
