//! The fast path of a message: guard the receiver, then call a tree from its own language.
#![allow(unsafe_code)]

use perigord_ast::{Access, Assumption, Case, Function, Machine, Reg, Region, Step, Thread, Width};
use perigord_heap::{Tracer, Value, layout};
use smallvec::SmallVec;

use crate::{Message, Result, send};

/// Which other receivers an [`Adapter`] is right for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// Those of the same type, and of the same shape if they have one.
    Header,
    /// None.
    Identity,
    /// As `Header`, if they also have the same pointer-sized field, which never changes. Comparing
    /// it keeps nothing alive.
    Word {
        /// The field's `offset_of!`.
        offset: usize,
    },
}

/// A tree that answers a message. It takes the receiver and the arguments, all as values, and
/// checks the arguments itself.
#[derive(Clone, Debug)]
pub struct Adapter {
    function: Function,
    guard: Guard,
    assumption: Option<Assumption>,
    takes_receiver: bool,
}

impl Adapter {
    /// An adapter for the receiver at hand, and for those that `guard` lets through.
    pub fn new(function: Function, guard: Guard) -> Adapter {
        Adapter { function, guard, assumption: None, takes_receiver: true }
    }

    /// For a function's own object, which needs no tree between.
    pub(crate) fn of_function(function: Function) -> Adapter {
        Adapter { takes_receiver: false, ..Adapter::new(function, Guard::Identity) }
    }

    /// The same adapter, for only as long as the assumption holds.
    pub fn assuming(self, assumption: Assumption) -> Adapter {
        Adapter { assumption: Some(assumption), ..self }
    }
}

/// Calls an adapter's tree from Rust, so that a [`Receiver`](crate::Receiver) need not say the
/// same thing twice.
pub fn call_adapter(
    thread: &Thread,
    function: &Function,
    this: impl Into<Value>,
    args: &[Value],
) -> Result<Value> {
    // The callee may collect garbage, but only once its frame holds the arguments.
    let mut operands = SmallVec::<[Value; 8]>::from_slice(&[this.into()]);
    operands.extend_from_slice(args);
    thread.call(function, &operands)
}

/// An adapter with its guards. It is the [`Case`] of a [`Message`], and a language whose own sites
/// have other operands makes it part of its own case with [`send`](Self::send).
#[derive(Debug)]
pub struct Dispatch {
    adapter: Adapter,
    expected: Expected,
}

#[derive(Debug)]
enum Expected {
    Value(Value),
    Header(i64, Option<(Access, i64)>),
}

impl Dispatch {
    /// Asks the receiver for its adapter.
    pub fn find(
        thread: &Thread,
        message: &Message,
        receiver: Value,
        args: &[Value],
    ) -> Option<Dispatch> {
        let adapter = send::adapter(thread, receiver, message, args)?;
        // SAFETY: only objects give adapters, and this reads the header or a word checked below.
        let word = |offset| unsafe {
            ((receiver.to_bits() as usize + offset) as *const i64).read_unaligned()
        };
        let expected = match adapter.guard {
            Guard::Identity => Expected::Value(receiver),
            Guard::Header => Expected::Header(word(0), None),
            Guard::Word { offset } => {
                let size = send::table(receiver)?.payload_bytes;
                assert!(offset.saturating_add(8) <= size, "the guarded word is outside its object");
                let offset = layout::PAYLOAD + offset;
                let field = Access::new(Width::I64, Region::FIXED, offset as i32);
                Expected::Header(word(0), Some((field, word(offset))))
            }
        };
        Some(Dispatch { adapter, expected })
    }

    /// Guards the receiver and calls the adapter, with as many arguments as it was found for.
    #[inline(always)]
    pub fn send<M: Machine>(
        &self,
        m: &mut M,
        receiver: Reg<Value>,
        args: &[Reg<Value>],
    ) -> Step<Reg<Value>> {
        if let Some(assumption) = &self.adapter.assumption {
            m.assume(assumption)?;
        }
        match self.expected {
            Expected::Value(value) => m.guard_eq(receiver, value, "another receiver")?,
            Expected::Header(header, field) => {
                let actual = m.guard_header(receiver)?;
                m.guard_eq(actual, header, "another type of receiver")?;
                if let Some((field, word)) = field {
                    // SAFETY: the header shows the type within which `find` checked the field.
                    let actual = unsafe { m.load(field, receiver.into(), None) };
                    m.guard_eq(actual.typed::<i64>(), word, "another type of receiver")?;
                }
            }
        }
        let mut operands = SmallVec::<[Reg<Value>; 8]>::from_slice(&[receiver]);
        operands.extend_from_slice(args);
        let passed = &operands[usize::from(!self.adapter.takes_receiver)..];
        Ok(m.call(&self.adapter.function, Reg::all_untyped(passed))?.typed())
    }
}

impl Case for Dispatch {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Reg<Value>> {
        let operands = m.operands();
        self.send(m, operands[0], &operands[1..])
    }

    /// A shape must not be freed, and its address used again, while a site compares with it.
    fn trace(&self, tracer: &mut Tracer) {
        if let Expected::Header(header, _) = self.expected {
            tracer.header(header as usize);
        }
    }
}
