//! Messages as operations, for trees to send.

use std::sync::Arc;

use perigord_ast::{Attach, FaultKind, Operation, Thread};
use perigord_heap::Value;

use crate::{Dispatch, ElementType, FailureKind, Result, as_u64, fail, integer};

/// A message that can be made fast. As an [`Operation`], its operands are the receiver and then the
/// arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Message {
    /// Takes no arguments.
    ReadMember(Arc<str>),
    /// Takes the new value, and gives undefined.
    WriteMember(Arc<str>),
    /// Takes any arguments.
    InvokeMember(Arc<str>),
    /// Takes any arguments.
    Execute,
    /// Takes any arguments.
    Instantiate,
    /// Takes no arguments.
    Size,
    /// Takes the index.
    ReadElement,
    /// Takes the index and the new value, and gives undefined.
    WriteElement,
    /// As `ReadMember`, but gives undefined for a member that is missing.
    FindMember(Arc<str>),
    /// Takes no arguments. Gives the address of a writable buffer of just this type, or else undefined.
    BufferAddress(ElementType),
}

/// Sends a message to the first of the `operands`, with the rest as its arguments.
pub fn send(thread: &Thread, message: &Message, operands: &[Value]) -> Result<Value> {
    let index = |index: Value| {
        as_u64(index).ok_or_else(|| match crate::display(thread, index) {
            Ok(text) => fail(thread, FailureKind::Range, format!("{text} is not an index")),
            Err(unwind) => unwind,
        })
    };
    let nothing = |()| Value::UNDEFINED;
    match (message, operands) {
        (Message::ReadMember(name), &[to]) => crate::read_member(thread, to, name),
        (Message::FindMember(name), &[to]) => match crate::has_member(thread, to, name)? {
            true => crate::read_member(thread, to, name),
            false => Ok(Value::UNDEFINED),
        },
        (Message::BufferAddress(element), &[to]) => {
            let bytes =
                crate::buffer(thread, to).filter(|it| it.element == *element && it.writable);
            Ok(bytes.map_or(Value::UNDEFINED, |it| integer(thread, it.address as i128)))
        }
        (Message::WriteMember(name), &[to, new]) => {
            crate::write_member(thread, to, name, new).map(nothing)
        }
        (Message::InvokeMember(name), [to, args @ ..]) => {
            crate::invoke_member(thread, *to, name, args)
        }
        (Message::Execute, [to, args @ ..]) => crate::execute(thread, *to, args),
        (Message::Instantiate, [to, args @ ..]) => crate::instantiate(thread, *to, args),
        (Message::Size, &[to]) => Ok(integer(thread, crate::size(thread, to)?.into())),
        (Message::ReadElement, &[to, at]) => crate::read_element(thread, to, index(at)?),
        (Message::WriteElement, &[to, at, new]) => {
            crate::write_element(thread, to, index(at)?, new).map(nothing)
        }
        _ => {
            let problem = format!("{message:?} cannot have {} operands", operands.len());
            Err(thread.fault(FaultKind::Misuse, problem))
        }
    }
}

impl Operation for Message {
    fn name(&self) -> &str {
        match self {
            Message::ReadMember(_) => "read member",
            Message::WriteMember(_) => "write member",
            Message::InvokeMember(_) => "invoke member",
            Message::Execute => "execute",
            Message::Instantiate => "instantiate",
            Message::Size => "size",
            Message::ReadElement => "read element",
            Message::WriteElement => "write element",
            Message::FindMember(_) => "find member",
            Message::BufferAddress(_) => "buffer address",
        }
    }

    fn specialise(&self, thread: &Thread, site: &mut Attach, operands: &[Value]) {
        if let [receiver, args @ ..] = operands
            && let Some(dispatch) = Dispatch::find(thread, self, *receiver, args)
        {
            site.add(dispatch);
        }
    }

    fn fallback(&self, thread: &Thread, operands: &[Value]) -> Result<Value> {
        send(thread, self, operands)
    }
}
