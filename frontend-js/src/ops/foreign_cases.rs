//! Cases for foreign operands. The operand's own language supplies the tree that they call.

use super::element::ReadElement;
use super::read::{Purpose, Read};
use super::{Attach, Case, Machine, Memory, Objects, Op, Step, Val, cases};
use crate::prelude::*;
use perigord_engine::Class;
use perigord_engine::interop::{Dispatch, Message, Traits};

/// Sends a message to one operand, with the operands from `arguments` on.
struct Send {
    dispatch: Dispatch,
    receiver: usize,
    arguments: usize,
}

impl Case for Send {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        if self.receiver == 1 {
            m.guard_eq(m.operand(0), Value::EMPTY, "not a foreign method")?;
        }
        let operands = m.operands();
        self.dispatch.send(m, operands[self.receiver], &operands[self.arguments..])
    }

    fn trace(&self, tracer: &mut Tracer) {
        Case::trace(&self.dispatch, tracer);
    }
}

fn attach(
    cx: Cx,
    site: &mut Attach,
    message: &Message,
    operands: &[Value],
    receiver: usize,
    arguments: usize,
) -> bool {
    let dispatch = Dispatch::find(cx.thread, message, operands[receiver], &operands[arguments..]);
    dispatch.map(|dispatch| site.add(Send { dispatch, receiver, arguments })).is_some()
}

cases! {
    /// Leaves the look-up of a method to its call.
    Deferred(&'static Class) |self, m| {
        m.guard_class(m.operand(0), self.0)?;
        Ok(m.value(Value::EMPTY))
    }
}

pub(crate) fn specialise_read(cx: Cx, site: &mut Attach, value: Value, read: &Read) {
    let may_copy = || interop::may_copy_member(cx.thread, value, &read.key.to_string());
    if matches!(read.purpose, Purpose::Temporary(_)) && may_copy() {
        // No adapter would refuse a copy.
    } else if read.purpose == Purpose::Call {
        value.class().into_iter().for_each(|class| site.add(Deferred(class)));
    } else if read.key == names::LENGTH.key(cx)
        && interop::traits(cx.thread, value).contains(Traits::ELEMENTS)
    {
        attach(cx, site, &Message::Size, &[value], 0, 1);
    } else if read.key.as_string().is_some() {
        attach(cx, site, &Message::ReadMember(read.key.to_string().into()), &[value], 0, 1);
    }
}

pub(crate) fn specialise_write(cx: Cx, site: &mut Attach, operands: &[Value], key: Key) {
    if key.as_string().is_some() {
        attach(cx, site, &Message::WriteMember(key.to_string().into()), operands, 0, 1);
    }
}

pub(crate) fn specialise_element(cx: Cx, site: &mut Attach, operands: &[Value]) {
    let message = if operands.len() == 2 { Message::ReadElement } else { Message::WriteElement };
    attach(cx, site, &message, operands, 0, 1);
}

pub(crate) fn specialise_call(cx: Cx, site: &mut Attach, operands: &[Value], method: Option<Key>) {
    match method.filter(|_| operands[0].is_empty()) {
        Some(key) => {
            attach(cx, site, &Message::InvokeMember(key.to_string().into()), operands, 1, 2)
        }
        None => attach(cx, site, &Message::Execute, operands, 0, 2),
    };
}

pub(crate) fn specialise_construct(cx: Cx, site: &mut Attach, operands: &[Value]) {
    attach(cx, site, &Message::Instantiate, operands, 0, 2);
}

/// As [`ReadElement`], for [`Purpose::Temporary`]. An adapter reads only what is never a copy.
pub(crate) struct ReadTemporaryElement(pub interop::Use);

impl Op for ReadTemporaryElement {
    const NAME: &'static str = ReadElement::NAME;
    const LIMIT: usize = ReadElement::LIMIT;

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        ReadElement.specialise(cx, site, operands);
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        match foreign::is_foreign(operands[0]) {
            true => foreign::get_for(cx, operands[0], operands[1].to_key(cx)?, self.0),
            false => ReadElement.fallback(cx, operands),
        }
    }
}
