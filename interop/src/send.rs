//! Sends messages from Rust, to the [`Receiver`] that is registered for a value's class.

use perigord_ast::{Fault, FunctionObject, Thread};
use perigord_heap::{Class, Gc, RootedVec, Str, Value};

use crate::failure::Failure;
use crate::{
    Adapter, BigInt, Bytes, Contents, Double, ExceptionInfo, Message, Receiver, Result, Traits,
    Use, unknown_member, unsupported,
};

/// Lets values of type `T` receive messages, in every context. Doing it again changes nothing.
pub fn register<T: Receiver>() {
    T::class().attach(const { &Table::of::<T>() });
}

#[inline]
pub(crate) fn table(value: Value) -> Option<&'static Table> {
    let class = value.class()?;
    class.attachment().or_else(|| own_table(class))
}

/// The runtime's own types need no language to register them.
#[cold]
fn own_table(class: &Class) -> Option<&'static Table> {
    register::<Failure>();
    register::<Fault>();
    register::<Double>();
    register::<FunctionObject>();
    class.attachment()
}

fn typed<T: Receiver>(value: Value) -> Gc<T> {
    value.cast().expect("a table is found by its value's class")
}

/// Each entry is a message, and after `else` the answer of a value that has no receiver.
macro_rules! messages {
    ($thread:ident, $value:ident: $(
        $visibility:vis fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty { else $plain:expr }
    )*) => {
        /// A [`Receiver`] with its type erased.
        pub(crate) struct Table {
            pub(crate) payload_bytes: usize,
            $($name: fn(&Thread, Value, $($type),*) -> $result,)*
        }

        impl Table {
            const fn of<T: Receiver>() -> Table {
                Table {
                    payload_bytes: size_of::<T>(),
                    $($name: |thread, value, $($argument),*| T::$name(typed(value), thread, $($argument),*),)*
                }
            }
        }

        $(
            #[doc = concat!("Sends [`Receiver::", stringify!($name), "`] to any value.")]
            #[inline]
            $visibility fn $name($thread: &Thread, $value: Value, $($argument: $type),*) -> $result {
                match table($value) {
                    Some(table) => (table.$name)($thread, $value, $($argument),*),
                    None => $plain,
                }
            }
        )*
    };
}

messages! { thread, value:
    pub fn traits() -> Traits { else if value.is_nullish() { Traits::NULL } else { Traits::empty() } }
    pub fn type_name() -> String { else plain_type_name(value).into() }
    pub fn display() -> Result<String> { else Ok(plain_display(value)) }
    pub fn members() -> Result<Vec<String>> { else Ok(Vec::new()) }
    pub fn read_members(pairs: &mut RootedVec) -> Result<()> { else Ok(()) }
    pub fn peek_members(most: usize, pairs: &mut RootedVec) -> bool { else false }
    pub fn has_member(name: &str) -> Result<bool> { else Ok(false) }
    pub fn defines_member(name: &str) -> Result<bool> { else Ok(false) }
    pub fn read_member(name: &str) -> Result<Value> { else Err(unknown_member(thread, value, name)) }
    pub fn read_member_for(name: &str, purpose: Use) -> Result<Value> { else Err(unknown_member(thread, value, name)) }
    pub fn may_copy_member(name: &str) -> bool { else false }
    pub fn write_member(name: &str, new: Value) -> Result<()> {
        else Err(unsupported(thread, value, &format!("have its member `{name}` set")))
    }
    pub fn remove_member(name: &str) -> Result<bool> {
        else Err(unsupported(thread, value, &format!("have its member `{name}` removed")))
    }
    pub fn invoke_member(name: &str, args: &[Value]) -> Result<Value> {
        else Err(unknown_member(thread, value, name))
    }
    pub fn execute(args: &[Value]) -> Result<Value> { else Err(unsupported(thread, value, "be called")) }
    pub fn instantiate(args: &[Value]) -> Result<Value> {
        else Err(unsupported(thread, value, "be instantiated"))
    }
    pub fn is_instance(other: Value) -> Option<bool> { else None }
    pub fn size() -> Result<u64> { else Err(unsupported(thread, value, "be used as an array")) }
    pub fn read_element(index: u64) -> Result<Value> { else Err(unsupported(thread, value, "be indexed")) }
    pub fn read_element_for(index: u64, purpose: Use) -> Result<Value> { else Err(unsupported(thread, value, "be indexed")) }
    pub fn write_element(index: u64, new: Value) -> Result<()> {
        else Err(unsupported(thread, value, "have an element set"))
    }
    pub fn remove_element(index: u64) -> Result<bool> {
        else Err(unsupported(thread, value, "have an element removed"))
    }
    pub fn iterator() -> Result<Value> { else Err(unsupported(thread, value, "be iterated")) }
    pub fn next_item() -> Result<Option<Value>> { else Err(unsupported(thread, value, "be used as an iterator")) }
    pub fn contents() -> Result<Contents> { else Ok(Contents::Plain) }
    pub fn buffer() -> Option<Bytes> { else None }
    pub fn pointer() -> Option<usize> { else None }
    pub fn identity() -> usize { else value.to_bits() as usize }
    pub fn outlives() -> Result<fn(Value) -> bool> { else Ok(|_| false) }
    pub fn dispose() -> Result<()> { else Err(unsupported(thread, value, "be disposed of")) }
    pub fn exception() -> Option<ExceptionInfo> { else None }
    pub(crate) fn adapter(message: &Message, args: &[Value]) -> Option<Adapter> { else None }
}

fn plain_type_name(value: Value) -> &'static str {
    match value.class() {
        Some(class) => class.name(),
        None if value.is_number() => "number",
        None if value.as_bool().is_some() => "boolean",
        None if value.is_null() => "null",
        None => "undefined",
    }
}

fn plain_display(value: Value) -> String {
    if let Some(text) = value.cast::<Str>() {
        text.to_string()
    } else if let Some(big) = value.cast::<BigInt>() {
        big.0.to_string()
    } else if let Some(number) = value.as_number() {
        number.to_string()
    } else if let Some(truth) = value.as_bool() {
        truth.to_string()
    } else if value.is_cell() {
        format!("[{}]", plain_type_name(value))
    } else {
        plain_type_name(value).into()
    }
}
