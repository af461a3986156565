//! How a language's values answer messages.

use perigord_ast::Thread;
use perigord_heap::{Gc, HeapType, Value};

use crate::{Adapter, ExceptionInfo, Message, Result, unknown_member, unsupported};

bitflags::bitflags! {
    /// Which groups of messages a value answers.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// It stands for no value.
        const NULL = 1;
        /// It has members, by name.
        const MEMBERS = 1 << 1;
        /// It has a size, and elements from 0.
        const ELEMENTS = 1 << 2;
        /// It can be called.
        const EXECUTABLE = 1 << 3;
        /// It makes instances.
        const INSTANTIABLE = 1 << 4;
        /// It describes an error.
        const EXCEPTION = 1 << 5;
        /// It has bytes that native code can use in place.
        const BUFFER = 1 << 6;
        /// It stands for a native address.
        const POINTER = 1 << 7;
    }
}

/// What the bytes of a buffer hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ElementType {
    /// Bytes of no particular type.
    Untyped,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

/// A buffer's memory. It stays where it is while the value lives, unless its own language resizes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes {
    /// The first byte.
    pub address: usize,
    /// How many bytes there are.
    pub len: usize,
    /// Whether they may be changed.
    pub writable: bool,
    /// What they hold.
    pub element: ElementType,
}

/// What is done with a member or an element that is not put in a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It, or something in it, is assigned to or has a method called.
    Change,
    /// It is an argument.
    Pass,
}

/// Where a value keeps its data, for a conversion that copies it all.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Contents {
    /// In its members and elements.
    Plain,
    /// In a map. This array has an array of a key and a value for each entry.
    Entries(Value),
    /// In a set. This array has the items.
    Items(Value),
    /// Where no message reaches it, as a date or a weak map does.
    Hidden,
}

/// A heap type that other languages can use, once it is [registered](crate::register).
///
/// A message that is not implemented throws an error that names the type.
#[allow(unused_variables)]
pub trait Receiver: HeapType {
    /// Which groups of messages it answers.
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

    /// Whether it has a member, other than one that its language gives to every object.
    fn defines_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool> {
        Self::has_member(this, thread, name)
    }

    /// Reads a member that is not put in a variable. If that gives a copy, the copy refuses the
    /// changes that would be lost.
    fn read_member_for(this: Gc<Self>, thread: &Thread, name: &str, purpose: Use) -> Result<Value> {
        Self::read_member(this, thread, name)
    }

    /// Whether reading a member may give such a copy.
    fn may_copy_member(this: Gc<Self>, thread: &Thread, name: &str) -> bool {
        false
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
        crate::execute(thread, Self::read_member(this, thread, name)?, args)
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

    /// As [`Receiver::read_member_for`], for an element.
    fn read_element_for(
        this: Gc<Self>,
        thread: &Thread,
        index: u64,
        purpose: Use,
    ) -> Result<Value> {
        Self::read_element(this, thread, index)
    }

    /// Changes or adds an element.
    fn write_element(this: Gc<Self>, thread: &Thread, index: u64, value: Value) -> Result<()> {
        Err(unsupported(thread, this.into(), "have an element set"))
    }

    /// Removes an element, and says whether there was one.
    fn remove_element(this: Gc<Self>, thread: &Thread, index: u64) -> Result<bool> {
        Err(unsupported(thread, this.into(), "have an element removed"))
    }

    /// Where it keeps its data.
    fn contents(this: Gc<Self>, thread: &Thread) -> Result<Contents> {
        Ok(Contents::Plain)
    }

    /// Its bytes, if it is a buffer.
    fn buffer(this: Gc<Self>, thread: &Thread) -> Option<Bytes> {
        None
    }

    /// The native address that it stands for, if any.
    fn pointer(this: Gc<Self>, thread: &Thread) -> Option<usize> {
        None
    }

    /// A number that two live values share just if they stand for the same thing.
    fn identity(this: Gc<Self>, thread: &Thread) -> usize {
        this.address()
    }

    /// A test of whether a value with its identity could turn up if this one were collected. A weak
    /// collection runs that during each collection, so it can only read. Fails if nothing can tell.
    fn outlives(this: Gc<Self>, thread: &Thread) -> Result<fn(Value) -> bool> {
        Ok(if Self::identity(this, thread) == this.address() { |_| false } else { |_| true })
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
