//! How a language's values answer messages.

use perigord_engine::{self as raw, interop};

use super::{ExceptionInfo, Message, Result, Traits, execute, unknown_member, unsupported};
use crate::permit::Permit;
use crate::{Assumption, Function, Gc, HeapType, Shell, Thread, Value};

/// A heap type that other languages can use, once it is [registered](register).
///
/// A message that is not implemented throws an error that names the type. A method that cannot
/// throw cannot run guest code either.
#[allow(unused_variables)]
pub trait Receiver: HeapType {
    /// Which groups of messages it answers. Buffers and pointers are for unchecked languages.
    fn traits(this: Gc<Self>, thread: &Thread) -> Traits {
        Traits::empty()
    }

    /// The name of its type in its own language.
    fn type_name(this: Gc<Self>, thread: &Thread) -> String {
        Self::class().name().into()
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
pub fn register<T: Receiver>() {
    interop::register::<Shell<T>>();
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
    guard: Guard,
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

    fn admit(self, thread: &Thread) -> interop::Adapter {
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

/// Passes each message on to the language, with its arguments held, and then its answer back.
macro_rules! answers {
    ($thread:ident, $answer:ident: $(
        $permit:ident $name:ident($($argument:ident: $type:ty = $held:expr),*) -> $result:ty = $admitted:expr;
    )*) => {$(
        fn $name(this: raw::Gc<Self>, thread: &raw::Thread $(, $argument: $type)*) -> $result {
            Thread::serve(thread, $permit, |$thread| {
                let $answer = T::$name(Gc::hold($thread.handles(), this), $thread $(, $held)*);
                $admitted
            })
        }
    )*};
}

const ANY: Permit = Permit::ANYTHING;
const QUIET: Permit = Permit::quiet("a method of `Receiver` that cannot throw");

impl<T: Receiver> interop::Receiver for Shell<T> {
    answers! { thread, it:
        QUIET traits() -> Traits = it - Traits::BUFFER - Traits::POINTER;
        QUIET type_name() -> String = it;
        QUIET identity() -> usize = it;
        QUIET exception() -> Option<ExceptionInfo> = it;
        QUIET adapter(message: &Message = message, args: &[raw::Value] = &thread.hold_all(args))
            -> Option<interop::Adapter> = it.map(|adapter| adapter.admit(thread));
        ANY display() -> Result<String> = it;
        ANY members() -> Result<Vec<String>> = it;
        ANY has_member(name: &str = name) -> Result<bool> = it;
        ANY read_member(name: &str = name) -> Result<raw::Value> = Ok(thread.admit(&it?));
        ANY write_member(name: &str = name, new: raw::Value = thread.hold(new)) -> Result<()> = it;
        ANY remove_member(name: &str = name) -> Result<bool> = it;
        ANY invoke_member(name: &str = name, args: &[raw::Value] = &thread.hold_all(args))
            -> Result<raw::Value> = Ok(thread.admit(&it?));
        ANY execute(args: &[raw::Value] = &thread.hold_all(args)) -> Result<raw::Value> = Ok(thread.admit(&it?));
        ANY instantiate(args: &[raw::Value] = &thread.hold_all(args)) -> Result<raw::Value> = Ok(thread.admit(&it?));
        ANY size() -> Result<u64> = it;
        ANY read_element(index: u64 = index) -> Result<raw::Value> = Ok(thread.admit(&it?));
        ANY write_element(index: u64 = index, new: raw::Value = thread.hold(new)) -> Result<()> = it;
        ANY remove_element(index: u64 = index) -> Result<bool> = it;
        ANY dispose() -> Result<()> = it;
    }
}
