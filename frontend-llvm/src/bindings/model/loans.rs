//! Scripts' values that native code holds without counting its references.
//!
//! A loan ends with the call that it was made for, unless the callee [may keep](Scope::may_keep) it.
//! Then it lasts until the script releases the value, or the context ends.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use perigord_engine::{Trace, Tracer, trace_fields};

use super::prelude::*;

/// Gives up what stood for the value. It is told whether native code may have kept that.
pub(crate) type End = Box<dyn FnOnce(&Thread, bool) -> Outcome<()>>;

/// A value's bits, and what it is lent as: the address of a type, for instance.
type Key = (u64, usize);

struct Loan {
    value: Value,
    address: Address,
    end: End,
    /// How many calls that are under way have been given it.
    calls: u32,
    is_kept: bool,
    was_kept: bool,
}

struct Loans(RefCell<BTreeMap<Key, Loan>>);

impl Trace for Loans {
    fn trace(&self, tracer: &mut Tracer) {
        let loans = self.0.borrow();
        tracer.external(loans.len() * size_of::<(Key, Loan)>());
        loans.values().for_each(|loan| tracer.value(loan.value));
    }
}

fn loans(thread: &Thread) -> &RefCell<BTreeMap<Key, Loan>> {
    &thread.state_with(|| Loans(RefCell::default())).0
}

/// Lets the context's scripts release what they have lent.
pub(crate) fn accept_releases(thread: &Thread) {
    interop::on_release(thread, release);
}

/// The address that stands for a value in a role, which is made if there is none.
pub(crate) fn lend(
    scope: &mut Scope,
    value: Value,
    role: usize,
    is_kept: bool,
    make: impl FnOnce() -> Outcome<(Address, End)>,
) -> Outcome<Address> {
    let (thread, key) = (scope.thread, (value.to_bits(), role));
    let address = open(thread, value, role, make)?;
    if is_kept {
        keep(thread, value, role);
    }
    loans(thread).borrow_mut().entry(key).and_modify(|loan| loan.calls += 1);
    scope.finally(move |thread| {
        settle(thread, key, |loan| {
            if loan.address == address {
                loan.calls = loan.calls.saturating_sub(1);
            }
        })
    });
    Ok(address)
}

/// As [`lend`], outside any call. The caller then has it [kept](keep).
pub(super) fn open(
    thread: &Thread,
    value: Value,
    role: usize,
    make: impl FnOnce() -> Outcome<(Address, End)>,
) -> Outcome<Address> {
    let key = (value.to_bits(), role);
    if let Some(loan) = loans(thread).borrow().get(&key) {
        return Ok(loan.address);
    }
    let (address, end) = make()?;
    let loan = Loan { value, address, end, calls: 0, is_kept: false, was_kept: false };
    loans(thread).borrow_mut().insert(key, loan);
    Ok(address)
}

pub(crate) fn keep(thread: &Thread, value: Value, role: usize) {
    if let Some(loan) = loans(thread).borrow_mut().get_mut(&(value.to_bits(), role)) {
        (loan.is_kept, loan.was_kept) = (true, true);
    }
}

/// Drops the loan of a value, by its bits, whose stand-in native code has destroyed itself.
pub(crate) fn forget(thread: &Thread, value: u64, role: usize, address: Address) {
    let mut loans = loans(thread).borrow_mut();
    if loans.get(&(value, role)).is_some_and(|loan| loan.address == address) {
        loans.remove(&(value, role));
    }
}

/// The copies of strings that were stored through a `char *`, which C may take for its own to free.
#[derive(Default)]
struct Texts(RefCell<HashMap<String, Address>>);

trace_fields!(Texts, []);

/// A copy that lasts until the script releases the string.
pub(super) fn text(thread: &Thread, text: &str) -> Address {
    let mut texts = thread.state::<Texts>().0.borrow_mut();
    *texts.entry(text.into()).or_insert_with(|| Address::allocate_text(text.as_bytes()))
}

pub(super) fn release(thread: &Thread, value: Value) -> Outcome<()> {
    let remove = |text| thread.state::<Texts>().0.borrow_mut().remove(&text);
    values::rough_text(value).and_then(remove).into_iter().for_each(Address::free);
    value.cast::<Native>().inspect(|native| native.hand_over(thread, false));
    let all = (value.to_bits(), 0)..=(value.to_bits(), usize::MAX);
    let keys: Vec<_> = loans(thread).borrow().range(all).map(|(&key, _)| key).collect();
    keys.into_iter().try_for_each(|key| settle(thread, key, |loan| loan.is_kept = false))
}

/// Changes a loan, and ends it if nothing is left that needs it.
fn settle(thread: &Thread, key: Key, change: impl FnOnce(&mut Loan)) -> Outcome<()> {
    let mut loans = loans(thread).borrow_mut();
    let Some(loan) = loans.get_mut(&key) else { return Ok(()) };
    change(loan);
    let ended = (loan.calls == 0 && !loan.is_kept).then(|| loans.remove(&key)).flatten();
    drop(loans);
    ended.map_or(Ok(()), |loan| (loan.end)(thread, loan.was_kept))
}
