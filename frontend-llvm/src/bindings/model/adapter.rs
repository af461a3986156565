//! Trees that answer messages to native values, for the compiler to inline.
//!
//! An adapter handles values like those that it was made for. It checks everything before its first
//! effect, and hands any other arguments to the general code.

use std::mem::offset_of;

use perigord_engine::interop::{Adapter, Guard, Message};
use perigord_engine::{Access, Builder, Effects, Function, Gc, Label, Machine, Operand};
use perigord_engine::{Reg, Region, Type, Width, layout};

use super::boxing::{built, follow, load, require, store};
use super::prelude::*;

/// The fields of a [`Native`] that change.
pub(super) const LIVE: Region = Region::new(40);

enum Action<'a> {
    Call {
        routine: Arc<Routine>,
        is_strict: bool,
    },
    Read(&'a Field, Scalar),
    /// A read that is right only while the list at this address is empty.
    ReadStored(usize, Scalar, Address),
    Write(&'a Field, Scalar),
    ReadElement(Scalar),
    WriteElement(Scalar),
    /// The same answer every time.
    Give(Value),
}

pub(super) fn for_message(
    this: Gc<Native>,
    thread: &Thread,
    message: &Message,
    args: &[Value],
) -> Option<Adapter> {
    let (action, path) = choose(&this, thread, message, args)?;
    let name = match (&action, message) {
        (Action::Call { routine, .. }, _) => format!("adapter for {}", routine.title),
        (_, Message::ReadMember(name) | Message::WriteMember(name)) => {
            format!("adapter for {}.{name}", this.kind().name)
        }
        _ => format!("adapter for an element of {}", this.kind().name),
    };
    let function = Function::new(thread, name, &vec![Type::Value; 1 + args.len()], &[Type::Value]);
    let mut is_complete = false;
    let defined = function.define(|b| {
        b.hide_from_traces();
        let general = b.new_block();
        let result = Writer { thread, b, general, this, samples: args }.write(&action, &path);
        is_complete = result.is_some();
        b.ret(&[result.unwrap_or(b.operand(0)).into()]);

        b.switch_to(general);
        let (operands, message) = (b.operands(), message.clone());
        let send =
            move |thread: &Thread, operands: &[Value]| interop::send(thread, &message, operands);
        let result = built(b.builtin_variadic("send to native", Effects::ANY, &operands, send));
        b.ret(&[result.into()]);
    });
    defined.expect("an adapter is well formed");
    is_complete.then(|| Adapter::new(function, Guard::Word { offset: offset_of!(Native, key) }))
}

fn choose<'a>(
    this: &'a Gc<Native>,
    thread: &Thread,
    message: &Message,
    args: &[Value],
) -> Option<(Action<'a>, Vec<Step>)> {
    let (table, is_temporary) =
        (&this.kind().table, temporaries::read_only_origin((*this).into()).is_some());
    let call = |overloads: &'a Overloads| {
        let best = overloads.best(thread, args);
        if overloads.needs_compiler(thread, &best, args) {
            return compiled_call(*this, overloads, args).filter(|_| !is_temporary);
        }
        let [only] = &best[..] else { return None };
        let is_alone = only.is_alone
            && overloads.rivals(only, args.len()).next().is_none()
            && !overloads.on_demand.as_ref().is_some_and(|it| it.is_generic());
        let is_sure = only.cost == Some(0) || is_alone && only.cost.is_some();
        let call = Action::Call { routine: only.routine.clone(), is_strict: !is_alone };
        (is_sure && !(is_temporary && only.candidate.mutates)).then_some(call)
    };
    let element = || table.element.as_ref()?.scalar();
    let name = match message {
        Message::WriteMember(_) | Message::WriteElement if is_temporary => return None,
        Message::ReadMember(name) | Message::WriteMember(name) | Message::InvokeMember(name) => {
            name
        }
        // A bound method has to ask its owner whether that was disposed of.
        Message::Execute if !this.owner.is_cell() => {
            return Some((call(&table.calls)?, Vec::new()));
        }
        Message::Instantiate => return Some((call(&table.constructors)?, Vec::new())),
        Message::ReadElement => {
            return Some((Action::ReadElement(element()?), Vec::new()));
        }
        Message::WriteElement => {
            return Some((Action::WriteElement(element()?), Vec::new()));
        }
        _ => return None,
    };
    let [found] =
        <[_; 1]>::try_from(this.kind().find(name, matches!(message, Message::InvokeMember(_))))
            .ok()?;
    let accessor = |candidate: &'a Candidate| {
        Some(Action::Call { routine: candidate.routine.as_ref().ok()?.clone(), is_strict: false })
    };
    let action = match (message, found.member) {
        (Message::InvokeMember(_), Member::Methods(all) | Member::Functions(all)) => call(all)?,
        (Message::ReadMember(_), Member::Property { get, stored: Some(offset), .. })
            if let Ok(getter) = &*get.routine
                && let Some(scalar) = getter.plan.result.scalar()
                && let Some(list) = getter.hooks.and_then(|hooks| (hooks.frame_list)()) =>
        {
            Action::ReadStored(*offset, scalar, list)
        }
        (Message::ReadMember(_), Member::Property { get, .. }) => accessor(get)?,
        (Message::WriteMember(_), Member::Property { set, .. }) => accessor(set.as_ref()?)?,
        (Message::ReadMember(_), Member::Field(field)) if field.bits.is_none() => {
            Action::Read(field, field.ty.scalar()?)
        }
        (Message::WriteMember(_), Member::Field(field))
            if field.bits.is_none() && field.is_writable =>
        {
            Action::Write(field, field.ty.scalar()?)
        }
        (Message::ReadMember(_), Member::Functions(_) | Member::Constant(_)) => Action::Give(
            errors::describing(|thread| interop::read_member(thread, (*this).into(), name)).ok()?,
        ),
        _ => return None,
    };
    Some((action, found.path))
}

/// A thunk, if the arguments have just its types. Others may have another thunk.
fn compiled_call<'a>(
    this: Gc<Native>,
    overloads: &Overloads,
    arguments: &[Value],
) -> Option<Action<'a>> {
    let is_simple = |it: &Value| !it.is_cell() || it.is::<Native>() || values::is_text(*it);
    let prepare = |thread: &Thread| {
        let call = Call { thread, this: this.into(), receiver: this.address, arguments };
        let prepared =
            overloads.resolve(call)?.filter(|it| it.is_general && it.arguments.is_none());
        Ok(prepared.map(|it| it.routine).filter(|it| it.cost(thread, arguments) == Some(0)))
    };
    let routine = arguments.iter().all(is_simple).then(|| errors::describing(prepare))?.ok()??;
    Some(Action::Call { routine, is_strict: true })
}

pub(super) struct Writer<'a> {
    pub thread: &'a Thread,
    pub b: &'a mut Builder,
    pub general: Label,
    /// The receiver and the arguments with which the site was first run.
    pub this: Gc<Native>,
    pub samples: &'a [Value],
}

impl Writer<'_> {
    fn write(&mut self, action: &Action, path: &[Step]) -> Option<Reg<Value>> {
        let undefined = self.b.constant(Value::UNDEFINED);
        match *action {
            Action::Give(value) => Some(self.b.constant(value)),
            Action::Call { ref routine, is_strict } => self.call(routine, is_strict, path),
            Action::Read(field, scalar) => {
                let (base, access) = self.field(field, scalar, path)?;
                let cell = load(self.b, access, base, None);
                Some(scalar.boxed(self.b, cell))
            }
            Action::ReadStored(offset, scalar, list) => {
                let (base, list) =
                    (self.address(self.b.operand(0), path), self.b.constant(list.0 as i64));
                let head = follow(self.b, list, &[0]);
                let is_empty = self.b.eq(head, 0);
                require(self.b, is_empty, self.general);
                let cell = load(self.b, scalar.access(offset)?, base, None);
                Some(scalar.boxed(self.b, cell))
            }
            Action::Write(field, scalar) => {
                let (base, access) = self.field(field, scalar, path)?;
                let cell = scalar.unbox(self.b, self.b.operand(1), false, self.general);
                store(self.b, access, base, None, cell);
                Some(undefined)
            }
            Action::ReadElement(scalar) => {
                let (base, index) = self.element();
                let cell = load(self.b, scalar.access(0)?, base, Some(index));
                Some(scalar.boxed(self.b, cell))
            }
            Action::WriteElement(scalar) => {
                let (base, index) = self.element();
                let cell = scalar.unbox(self.b, self.b.operand(2), false, self.general);
                store(self.b, scalar.access(0)?, base, Some(index), cell);
                Some(undefined)
            }
        }
    }

    pub fn word_of(&mut self, native: Reg<Value>, region: Region, offset: usize) -> Reg<i64> {
        load(
            self.b,
            Access::new(Width::I64, region, (layout::PAYLOAD + offset) as i32),
            native,
            None,
        )
        .typed()
    }

    /// The address of a base of the object that a [`Native`] holds.
    pub fn address(&mut self, native: Reg<Value>, path: &[Step]) -> Reg<i64> {
        let object = self.word_of(native, LIVE, offset_of!(Native, live));
        let is_live = self.b.ne(object, 0);
        require(self.b, is_live, self.general);
        path.iter().fold(object, |object, step| match *step {
            Step::Offset(0) => object,
            Step::Pointee => {
                let pointee = follow(self.b, object, &[0]);
                let is_there = self.b.ne(pointee, 0);
                require(self.b, is_there, self.general);
                pointee
            }
            Step::Offset(offset) => self.b.add(object, offset as i64),
            Step::Virtual(before) => {
                let distance = follow(self.b, object, &[0, before.wrapping_neg()]);
                self.b.add(object, distance)
            }
        })
    }

    fn field(
        &mut self,
        field: &Field,
        scalar: Scalar,
        path: &[Step],
    ) -> Option<(Reg<i64>, Access)> {
        match field.is_global {
            true => Some((self.b.constant(field.offset as i64), scalar.access(0)?)),
            false => Some((self.address(self.b.operand(0), path), scalar.access(field.offset)?)),
        }
    }

    fn element(&mut self) -> (Reg<i64>, Operand) {
        let this = self.b.operand(0);
        let base = self.address(this, &[]);
        let index = Scalar::int(8, false).unbox(self.b, self.b.operand(1), false, self.general);
        let length = self.word_of(this, Region::FIXED, offset_of!(Native, length));
        let is_inside = self.b.lt_unsigned(index.typed(), length);
        require(self.b, is_inside, self.general);
        (base, index)
    }
}
