//! Trees that answer messages to native values, for the compiler to inline.
//!
//! An adapter handles booleans, numbers and objects of the kinds that it was made for. It checks
//! everything before its first effect, and hands any other arguments to the general code.
#![allow(unsafe_code)]

use std::mem::offset_of;

use perigord_engine::interop::{Adapter, Guard, Message};
use perigord_engine::{Access, Builder, Effects, Function, Gc, HeapType, Label, Machine, Operand};
use perigord_engine::{Reg, Region, Type, Width, layout};

use super::boxing::{assemble, built, follow, load, require, store};
use super::prelude::*;
use crate::runtime::side_stack;

/// The fields of a [`Native`] that change.
const LIVE: Region = Region::new(40);

enum Action<'a> {
    Call {
        routine: &'a Arc<Routine>,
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
        let [only] = &overloads.best(thread, args)[..] else { return None };
        let is_alone = only.is_alone && overloads.rivals(only, args.len()).next().is_none();
        let is_sure = only.cost == Some(0) || is_alone && only.cost.is_some();
        let call = Action::Call { routine: only.routine, is_strict: !is_alone };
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
    let [found] = <[_; 1]>::try_from(this.kind().find(name)).ok()?;
    let accessor = |candidate: &'a Candidate| {
        Some(Action::Call { routine: candidate.routine.as_ref().ok()?, is_strict: false })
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

struct Writer<'a> {
    thread: &'a Thread,
    b: &'a mut Builder,
    general: Label,
    /// The receiver and the arguments with which the site was first run.
    this: Gc<Native>,
    samples: &'a [Value],
}

impl Writer<'_> {
    fn write(&mut self, action: &Action, path: &[Step]) -> Option<Reg<Value>> {
        let undefined = self.b.constant(Value::UNDEFINED);
        match *action {
            Action::Give(value) => Some(self.b.constant(value)),
            Action::Call { routine, is_strict } => self.call(routine, is_strict, path),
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

    fn word_of(&mut self, native: Reg<Value>, region: Region, offset: usize) -> Reg<i64> {
        load(
            self.b,
            Access::new(Width::I64, region, (layout::PAYLOAD + offset) as i32),
            native,
            None,
        )
        .typed()
    }

    /// The address of a base of the object that a [`Native`] holds.
    fn address(&mut self, native: Reg<Value>, path: &[Step]) -> Reg<i64> {
        let object = self.word_of(native, LIVE, offset_of!(Native, live));
        let is_live = self.b.ne(object, 0);
        require(self.b, is_live, self.general);
        path.iter().fold(object, |object, step| match *step {
            Step::Offset(0) => object,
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

    fn argument(
        &mut self,
        routine: &Routine,
        path: &[Step],
        index: usize,
        is_strict: bool,
    ) -> Option<Operand> {
        let (value, argument) = (self.b.operand(1 + index), &routine.plan.arguments[index]);
        let (wanted, may_own) = match argument.ty.shape() {
            Shape::Scalar(scalar) => {
                return Some(scalar.unbox(self.b, value, is_strict, self.general));
            }
            Shape::Pointer { object, may_own } if !argument.is_consumed => (object?, may_own),
            _ => return None,
        };
        let sample = self.samples[index].cast::<Native>().filter(|it| it.origin.get().is_none())?;
        let is_cell = self.b.is_cell(value);
        require(self.b, is_cell, self.general);
        let header =
            load(self.b, Access::new(Width::I64, Region::HEADER, 0), value, None).typed::<i64>();
        let is_native = self.b.eq(header, Native::class().address() as i64);
        require(self.b, is_native, self.general);
        let actual = self.word_of(value, Region::FIXED, offset_of!(Native, key));
        let is_same = self.b.eq(actual, sample.key.get() as i64);
        require(self.b, is_same, self.general);
        let code = routine.code(walk(self.this.address, path));
        if may_own && routine.passing(index, code, 0).may_keep(self.thread, 0, Subject::Ownership) {
            let is_exclusive = self.word_of(value, LIVE, offset_of!(Native, is_exclusive));
            let is_handed_over = self.b.eq(is_exclusive, 0);
            require(self.b, is_handed_over, self.general);
        }
        Some(self.address(value, &sample.kind().path_to(&wanted)?).into())
    }

    fn call(&mut self, routine: &Routine, is_strict: bool, path: &[Step]) -> Option<Reg<Value>> {
        let plan = &routine.plan;
        if !matches!(routine.rest, Rest::None) {
            return None;
        }
        let uses_receiver = matches!(routine.target, Target::Through(_))
            || plan
                .cells
                .iter()
                .any(|cell| matches!(cell.0, Source::Receiver | Source::ReceiverPiece(_)));
        let receiver = uses_receiver.then(|| self.address(self.b.operand(0), path));
        let mut cells = Vec::new();
        for &(source, _) in &plan.cells {
            cells.push(match source {
                Source::Piece(index, _) => self.argument(routine, path, index, is_strict)?,
                Source::Receiver => receiver?.into(),
                Source::ReceiverPiece(piece) => {
                    load(self.b, piece.scalar()?.access(piece.offset)?, receiver?, None)
                }
                Source::Constant(constant) => self.b.constant(constant as i64).into(),
                Source::Argument(_) | Source::Result => return None,
            });
        }
        // An argument of no size has no cell, and so has had no check.
        if plan.arguments.iter().any(|argument| argument.ty.size() == 0) {
            return None;
        }
        let code = match &routine.target {
            Target::Fixed(address) => self.b.constant(address.0 as i64),
            Target::Through(offsets) => follow(self.b, receiver?, offsets),
        };
        let results = self.call_and_recover(routine, code, &cells);
        if let (Some(hooks), Some(error)) = (routine.hooks, results.get(plan.result_pieces.len())) {
            let error = error.typed::<i64>();
            let has_thrown = self.b.ne(error, 0);
            self.b.if_then(has_thrown, |b| {
                built(b.builtin("throw", Effects::ANY, (error,), move |thread, (error,)| {
                    Err::<(), _>((hooks.throw)(thread, Address(error as usize)))
                }));
            });
        }
        Some(self.result(routine, &results[..plan.result_pieces.len()]))
    }

    /// Does on an unwind what [`Routine::call_in_place`] and [`calls::call`] do.
    fn call_and_recover(
        &mut self,
        routine: &Routine,
        code: Reg<i64>,
        cells: &[Operand],
    ) -> Vec<Operand> {
        let b = &mut *self.b;
        let word = Access::new(Width::I64, Region::NATIVE, 0);
        let list = routine.hooks.and_then(|hooks| (hooks.frame_list)());
        let list = list.map(|list| b.constant(list.0 as i64));
        let head = list.map(|list| (list, load(b, word, list, None)));
        let top = b.thread_word(*side_stack::TOP);
        let (handler, returned) = (b.new_block(), b.new_block());
        b.set_handler(Some(handler));
        // SAFETY: as in `calls::call`.
        let results = unsafe { b.call_address(routine.signature, code, cells) };
        b.set_handler(None);
        b.jump(returned);

        b.switch_to(handler);
        // Their use here keeps the objects from being collected, and so destroyed, during the call.
        let objects = b.operands();
        built(b.builtin_variadic("keep alive", Effects::ANY, &objects, |_, _| Ok(())));
        head.into_iter().for_each(|(list, head)| store(b, word, list, None, head));
        built(b.builtin("recover", Effects::ANY, (top,), |thread, (top,)| {
            thread.word(*side_stack::TOP).set(top as u64);
            let exception = thread.take_exception().expect("a handler has an exception");
            Err::<(), _>(calls::translated(thread, thread.throw(exception)))
        }));
        b.unwind();
        b.switch_to(returned);
        results
    }

    fn result(&mut self, routine: &Routine, cells: &[Operand]) -> Reg<Value> {
        let (b, ty) = (&mut *self.b, routine.plan.result.clone());
        match (ty.shape(), cells) {
            (Shape::Void, _) => return b.constant(Value::UNDEFINED),
            (Shape::Scalar(scalar), &[cell]) => return scalar.boxed(b, cell),
            _ => {}
        }
        let at = assemble(b, ty.clone(), routine.plan.result_pieces.clone(), cells);
        let take = move |thread: &Thread, (at,): (i64,)| ty.take(thread, Address(at as usize));
        built(b.builtin("take result", Effects::ANY, (at,), take))
    }
}
