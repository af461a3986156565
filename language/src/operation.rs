//! Specialising on dynamic values. Each use of an operation is a *site*: an inline cache, whose
//! *cases* are the type profile that the compiler speculates on.
#![allow(unsafe_code)]

use perigord_engine as raw;

pub use crate::assumption::Assumption;
use crate::builder::{Inside, Records};
use crate::effects::Claim;
use crate::heap::Code;
use crate::heap::retype;
pub use crate::specialised::{Boxed, Operands, Specialised, Unboxed};
use crate::{Builder, Machine, Reg, Step, Thread, Unwind, Value};

/// A fast way to do an operation, for operands that pass its guards.
///
/// `run` is called once, as the case is attached. Both tiers then take the steps that it recorded,
/// so its fields are constants.
pub trait Case {
    /// Guards, then does the work. The operands are [`Machine::operand`].
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>>;
}

/// The [`Machine`] on which a case runs.
#[repr(transparent)]
pub struct Recorder(Builder);

impl Records for Recorder {
    fn builder(&mut self, _: Inside) -> &mut Builder {
        &mut self.0
    }

    fn shared_builder(&self, _: Inside) -> &Builder {
        &self.0
    }

    fn over(raw: &mut raw::Builder, _: Inside) -> &mut Recorder {
        // SAFETY: it is a transparent wrapper of a transparent wrapper.
        unsafe { &mut *std::ptr::from_mut(raw).cast() }
    }
}

impl Machine for Recorder {}

/// Something that a dynamic language does to values, such as `+` or reading a property.
pub trait Operation: 'static {
    /// For traces.
    fn name(&self) -> &str;

    /// Attaches a case that suits these operands, which all of the site's cases have missed.
    /// It must do nothing that the guest can see, and cannot run guest code.
    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]);

    /// The full meaning, for any operands.
    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value, Unwind>;

    /// How many cases a site may hold.
    fn limit(&self) -> usize {
        4
    }
}

/// A site, as [`Operation::specialise`] may change it. If it is left alone, the fallback runs and
/// the operation is asked again at the next miss.
pub struct Attach<'a> {
    pub(crate) raw: &'a mut raw::Attach,
    thread: &'a Thread,
}

impl Attach<'_> {
    /// How many cases the site holds. Those whose assumptions have failed are gone.
    pub fn cases(&self) -> usize {
        self.raw.cases()
    }

    /// How many times the site has missed before.
    pub fn misses(&self) -> u32 {
        self.raw.misses()
    }

    /// Whether the site holds as many cases as its operation allows.
    pub fn is_full(&self) -> bool {
        self.raw.is_full()
    }

    /// Adds a case after the others. A full site gives up instead.
    pub fn add<C: Case>(&mut self, case: C) {
        self.record(std::any::type_name::<C>(), |m| case.run(m));
    }

    /// As [`add`](Self::add), for a case that is a closure. The name appears in errors.
    pub fn record(&mut self, name: &str, case: impl FnOnce(&mut Recorder) -> Step<Reg<Value>>) {
        let Attach { raw, thread } = self;
        raw.add_recorded(&thread.0, name, |b| {
            Builder::checked(b, thread.handles(), |b| {
                case(Recorder::over(&mut b.0, Inside)).map(retype)
            })
        });
    }

    /// Removes all the cases.
    pub fn clear(&mut self) {
        self.raw.clear();
    }

    /// Puts one case, more general, in place of all the others.
    pub fn replace(&mut self, case: impl Case) {
        self.raw.clear();
        self.add(case);
    }

    /// Stops specialising: whatever misses the present cases goes to the fallback.
    pub fn give_up(&mut self) {
        self.raw.give_up();
    }
}

/// An operation, as its site sees it. The compiler's thread asks for the name and the limit.
pub(crate) struct CheckedOperation<O> {
    pub name: Box<str>,
    pub limit: usize,
    pub code: Code<O>,
}

impl<O: Operation> raw::Operation for CheckedOperation<O> {
    fn name(&self) -> &str {
        &self.name
    }

    fn limit(&self) -> usize {
        self.limit
    }

    fn specialise(&self, thread: &raw::Thread, site: &mut raw::Attach, operands: &[raw::Value]) {
        // SAFETY: the tree that is running keeps the code.
        let operation = unsafe { self.code.get() };
        // A collection would not see the cases, which are not yet the site's.
        thread.barring_guests("`specialise`", || {
            Thread::serve(thread, Claim::ANYTHING, |thread| {
                operation.specialise(
                    thread,
                    &mut Attach { raw: site, thread },
                    &thread.hold_all(operands),
                );
            });
        });
    }

    fn fallback(
        &self,
        thread: &raw::Thread,
        operands: &[raw::Value],
    ) -> Result<raw::Value, Unwind> {
        // SAFETY: the tree that is running keeps the code.
        let operation = unsafe { self.code.get() };
        Thread::serve_values(thread, operands, |thread, operands| {
            operation.fallback(thread, operands)
        })
    }
}
