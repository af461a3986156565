//! How a language's values answer messages.

use perigord_ast::Thread;
use perigord_heap::{Gc, HeapType, RootedVec, Str, Value};

use crate::{Adapter, ExceptionInfo, Message, Result, execute, unknown_member, unsupported};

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
        /// It gives an iterator.
        const ITERABLE = 1 << 8;
    }
}

/// What the bytes of a buffer hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    crate::common_messages!();

    /// The name of its type in its own language.
    fn type_name(this: Gc<Self>, thread: &Thread) -> String {
        Self::class().name().into()
    }

    /// Whether it has a member, other than one that its language gives to every object.
    fn defines_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<bool> {
        Self::has_member(this, thread, name)
    }

    /// Appends the name and the value of each of its [`members`](Self::members).
    fn read_members(this: Gc<Self>, thread: &Thread, pairs: &mut RootedVec) -> Result<()> {
        Self::members(this, thread)?.iter().try_for_each(|name| {
            pairs.push(Str::new(thread.heap(), name));
            Self::read_member(this, thread, name).map(|member| pairs.push(member))
        })
    }

    /// For a debugger, if reading its members or elements could run guest code: appends this many names and
    /// values without doing so, with `EMPTY` for what a getter would give. False if they are to be read as usual.
    fn peek_members(this: Gc<Self>, thread: &Thread, most: usize, pairs: &mut RootedVec) -> bool {
        false
    }

    /// Whether a value is one of its instances, if it is a class that can tell.
    fn is_instance(this: Gc<Self>, thread: &Thread, other: Value) -> Option<bool> {
        None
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

    /// As [`Receiver::read_member_for`], for an element.
    fn read_element_for(
        this: Gc<Self>,
        thread: &Thread,
        index: u64,
        purpose: Use,
    ) -> Result<Value> {
        Self::read_element(this, thread, index)
    }

    /// A value that answers [`next_item`](Self::next_item) with each of its items.
    fn iterator(this: Gc<Self>, thread: &Thread) -> Result<Value> {
        Err(unsupported(thread, this.into(), "be iterated"))
    }

    /// Advances an iterator. `None` at its end, after which it is not asked again.
    fn next_item(this: Gc<Self>, thread: &Thread) -> Result<Option<Value>> {
        Err(unsupported(thread, this.into(), "be used as an iterator"))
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
}
