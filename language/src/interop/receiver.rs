//! How a language's values answer messages.

use perigord_engine::{self as raw, interop};

use super::{ExceptionInfo, Message, Result, Traits, execute, unknown_member, unsupported};
use crate::{Assumption, Function, Gc, Referent, Thread, Value};

/// A heap type that other languages can use, once it is [registered](register).
///
/// A message that is not implemented throws an error that names the type. A method that cannot
/// throw cannot run guest code either.
///
/// The properties of a [`Shaped`](crate::Shaped) object are members that can be read, set and
/// called, quickly and with no adapter. The methods here are asked only about other names.
#[allow(unused_variables)]
pub trait Receiver: Referent {
    /// Which groups of messages it answers. Buffers and pointers are for unchecked languages.
    fn traits(this: Gc<Self>, thread: &Thread) -> Traits {
        Traits::empty()
    }

    /// The name of its type in its own language.
    fn type_name(this: Gc<Self>, thread: &Thread) -> String {
        <Self::Cell as raw::HeapType>::class().name().into()
    }

    /// Text for a person to read.
    fn display(this: Gc<Self>, thread: &Thread) -> Result<String> {
        Ok(format!("[{}]", Self::type_name(this, thread)))
    }

    /// The names of its members.
    fn members(this: Gc<Self>, thread: &Thread) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether it has this member, listed or not.
    fn has_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool> {
        Ok(Self::members(this, thread)?.iter().any(|member| member == name))
    }

    /// Reads a member. A method comes bound to `this`.
    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value> {
        Err(unknown_member(thread, this.into(), name))
    }

    /// Changes or adds a member.
    fn write_member(this: Gc<Self>, thread: &Thread, name: &str, value: Value) -> Result<()> {
        Err(unsupported(thread, this.into(), &format!("have its member `{name}` set")))
    }

    /// Removes a member, and says whether there was one.
    fn remove_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool> {
        Err(unsupported(thread, this.into(), &format!("have its member `{name}` removed")))
    }

    /// Calls a method.
    fn invoke_member(this: Gc<Self>, thread: &Thread, name: &str, args: &[Value]) -> Result<Value> {
        execute(thread, Self::read_member(this, thread, name)?, args)
    }

    /// Calls it.
    fn execute(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value> {
        Err(unsupported(thread, this.into(), "be called"))
    }

    /// Makes an instance of it.
    fn instantiate(this: Gc<Self>, thread: &Thread, args: &[Value]) -> Result<Value> {
        Err(unsupported(thread, this.into(), "be instantiated"))
    }

    /// How many elements it has.
    fn size(this: Gc<Self>, thread: &Thread) -> Result<u64> {
        Err(unsupported(thread, this.into(), "be used as an array"))
    }

    /// Reads an element.
    fn read_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<Value> {
        Err(unsupported(thread, this.into(), "be indexed"))
    }

    /// Changes or adds an element.
    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Result<()> {
        Err(unsupported(thread, this.into(), "have an element set"))
    }

    /// Removes an element, and says whether there was one.
    fn remove_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<bool> {
        Err(unsupported(thread, this.into(), "have an element removed"))
    }

    /// A number that two live values share just if they stand for the same thing.
    fn identity(this: Gc<Self>, thread: &Thread) -> usize {
        Value::from(this).to_bits() as usize
    }

    /// Releases what it owns now, instead of when it is collected.
    fn dispose(this: Gc<Self>, thread: &Thread) -> Result<()> {
        Err(unsupported(thread, this.into(), "be disposed of"))
    }

    /// The error that it describes, if it is an exception.
    fn exception(this: Gc<Self>, thread: &Thread) -> Option<ExceptionInfo> {
        None
    }

    /// A tree that answers `message` with this many arguments just as the methods above do, for the
    /// compiler to inline. It is asked for when a site first meets such a receiver, and asking must
    /// do nothing that a guest can see.
    fn adapter(
        this: Gc<Self>,
        thread: &Thread,
        message: &Message,
        args: &[Value],
    ) -> Option<Adapter> {
        None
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
