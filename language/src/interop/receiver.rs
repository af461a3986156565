//! How a language's values answer messages.

use perigord_engine::{self as raw, interop};

use super::{ExceptionInfo, Message, Result, Traits, execute, unknown_member, unsupported};
use crate::{Assumption, Function, Gc, Referent, Thread, Value};

/// A heap type that other languages can use, once it is [registered](register).
///
/// A message that is not implemented throws an error that names the type. A method that cannot
/// throw cannot run guest code either. The traits of buffers and pointers are for unchecked languages.
///
/// The properties of a [`Shaped`](crate::Shaped) object are members that can be read, set and
/// called, quickly and with no adapter. The methods here are asked only about other names.
#[allow(unused_variables)]
pub trait Receiver: Referent {
    interop::common_messages!();

    /// The name of its type in its own language.
    fn type_name(this: Gc<Self>, thread: &Thread) -> String {
        <Self::Cell as raw::HeapType>::class().name().into()
    }

    /// A number that two live values share just if they stand for the same thing.
    fn identity(this: Gc<Self>, thread: &Thread) -> usize {
        Value::from(this).to_bits() as usize
    }
}

/// Lets values of type `T` receive messages, in every context. Doing it again changes nothing.
pub fn register<T: Receiver<Cell: interop::Receiver>>() {
    interop::register::<T::Cell>();
}

/// Which other receivers an [`Adapter`] is right for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// Those of the same type.
    Header,
    /// None.
    Identity,
}

/// A tree that answers a message. It takes the receiver and the arguments, all as values, and
/// checks the arguments itself.
#[derive(Clone, Debug)]
pub struct Adapter {
    function: Function,
    pub(super) guard: Guard,
    assumption: Option<Assumption>,
}

impl Adapter {
    /// An adapter for the receiver at hand, and for those that `guard` lets through.
    pub fn new(function: Function, guard: Guard) -> Adapter {
        Adapter { function, guard, assumption: None }
    }

    /// The same adapter, for only as long as the assumption holds.
    pub fn assuming(self, assumption: Assumption) -> Adapter {
        Adapter { assumption: Some(assumption), ..self }
    }

    pub(super) fn admit(self, thread: &Thread) -> interop::Adapter {
        let guard = match self.guard {
            Guard::Header => interop::Guard::Header,
            Guard::Identity => interop::Guard::Identity,
        };
        let adapter =
            interop::Adapter::new(self.function.in_context(thread.handles()).clone(), guard);
        self.assumption.into_iter().fold(adapter, |adapter, it| adapter.assuming(it.0))
    }
}

/// Calls an adapter's tree from Rust, so that a [`Receiver`] need not say the same thing twice.
#[track_caller]
pub fn call_adapter(
    thread: &Thread,
    function: &Function,
    this: impl Into<Value>,
    args: &[Value],
) -> Result<Value> {
    let operands: crate::thread::Several<_> =
        [this.into()].into_iter().chain(args.iter().cloned()).collect();
    thread.call(function, &operands)
}
