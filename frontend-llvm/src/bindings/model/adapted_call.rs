//! The part of an [adapter](super::adapter) that calls a routine.
//!
//! It has three parts. Reading the arguments may run a script's getters. [Staging](super::staging) then
//! writes beneath the top of the side stack, and runs no guest code. Only the call cannot be left to
//! the general code.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::mem::offset_of;

use perigord_engine::interop::Message;
use perigord_engine::{
    Access, Builder, Effects, HeapType, Machine, Operand, Reg, Region, Type, Unary, Width,
};

use self::abi::{Convention, Parameter};
use super::adapter::{LIVE, Writer};
use super::boxing::{assemble, built, follow, load, require, store};
use super::object::lasting;
use super::prelude::*;
use super::staging::Stage;
use crate::runtime::side_stack;

/// An argument that has been read and checked.
pub(super) enum Read {
    /// The cell at each offset.
    Cells(Vec<(usize, Operand)>),
    /// It is in native memory already.
    At(Reg<i64>),
    Text {
        string: Reg<Value>,
        loan: TextLoan,
        is_kept: bool,
    },
    /// The cells of a record of this size. With `is_indirect` the argument is its address.
    Fields {
        cells: Vec<(Access, Operand)>,
        size: usize,
        is_indirect: bool,
    },
}

impl Writer<'_> {
    pub fn call(
        &mut self,
        routine: &Routine,
        is_strict: bool,
        path: &[Step],
    ) -> Option<Reg<Value>> {
        let plan = &routine.plan;
        matches!(routine.rest, Rest::None).then_some(())?;
        let sample = walk(self.this.address, path);
        let is_virtual = matches!(routine.target, Target::Through(_));
        (!is_virtual || !sample.is_null()).then_some(())?;
        let code = errors::describing(|thread| routine.code(thread, sample)).ok()?;
        // An argument of no size has no cell, and so would have no check.
        plan.arguments.iter().all(|argument| argument.ty.size() > 0).then_some(())?;
        // Getters come first, since they could dispose of what has been checked.
        let mut read = Vec::from_iter(
            (0..plan.arguments.len()).map(|index| self.fields(routine, index, is_strict)),
        );
        for (index, slot) in read.iter_mut().enumerate().filter(|it| it.1.is_none()) {
            *slot = Some(self.argument(routine, code, index, is_strict)?);
        }
        let is_of_receiver =
            |cell: &(Source, _)| matches!(cell.0, Source::Receiver | Source::ReceiverPiece(_));
        let receiver = (is_virtual || plan.cells.iter().any(is_of_receiver))
            .then(|| self.address(self.b.operand(0), path));
        if receiver.is_some() && plan.convention == Convention::C {
            self.expose(self.b.operand(0));
        }

        let mut stage = Stage::new(self.b, self.general);
        let read = stage.arguments(read.into_iter().flatten().collect());
        let is_owned = !matches!(plan.result.shape(), Shape::Void | Shape::Scalar(_));
        let is_in_memory = plan.position(Source::Result).is_some();
        let staged_result = (is_in_memory && !is_owned).then(|| stage.zeroed(plan.result.size()));
        let mut cells = Vec::new();
        for &(source, parameter) in &plan.cells {
            cells.push(match source {
                Source::Piece(index, piece) => match &read[index] {
                    Read::Cells(cells) => Some(cells.iter().find(|it| it.0 == piece.offset)?.1),
                    &Read::At(at) => {
                        Some(load(stage.b, piece.scalar()?.access(piece.offset)?, at, None))
                    }
                    _ => unreachable!("it has been staged"),
                },
                Source::Argument(index) => match &read[index] {
                    Read::Cells(cells) => {
                        Some(stage.cells(&plan.arguments[index].ty, cells)?.into())
                    }
                    // C++'s callee may change a value that it is given by its address.
                    &Read::At(at)
                        if routine.only_reads_arguments && !plan.arguments[index].is_consumed
                            || matches!(parameter, Parameter::ByVal { .. })
                            || !self.samples[index].is::<Native>() =>
                    {
                        Some(at.into())
                    }
                    _ => return None,
                },
                Source::Receiver => Some(receiver?.into()),
                Source::ReceiverPiece(piece) => {
                    Some(load(stage.b, piece.scalar()?.access(piece.offset)?, receiver?, None))
                }
                Source::Constant(constant) => Some(stage.b.constant(constant as i64).into()),
                Source::Result => None,
            });
        }
        let top = stage.commit();
        let owned_result = (is_in_memory && is_owned).then(|| {
            let ty = plan.result.clone();
            built(self.b.builtin("allocate result", Effects::ANY, (), move |_, ()| {
                Ok(ty.allocate().0 as i64)
            }))
        });
        let place = staged_result.or(owned_result);
        let cells: Vec<_> =
            cells.into_iter().map(|cell| cell.or(place.map(Into::into))).collect::<Option<_>>()?;
        let code = match &routine.target {
            Target::Through(offsets) => follow(self.b, receiver?, offsets),
            _ => self.b.constant(code.0 as i64),
        };
        let results = self.call_and_recover(routine, code, &cells, top.before, owned_result);
        let value = match (plan.result.shape(), staged_result) {
            (Shape::Void, Some(_)) => self.b.constant(Value::UNDEFINED),
            (Shape::Scalar(scalar), Some(at)) => {
                let cell = load(self.b, scalar.access(0)?, at, None);
                scalar.boxed(self.b, cell)
            }
            _ => {
                return Some(
                    top.release_after(self, |this| this.result(routine, &results, owned_result)),
                );
            }
        };
        top.restore(self.b);
        Some(value)
    }

    /// A script's object for a plain record whose fields are all booleans and numbers.
    fn fields(&mut self, routine: &Routine, index: usize, is_strict: bool) -> Option<Read> {
        let (ty, value) = (&routine.plan.arguments[index].ty, self.b.operand(1 + index));
        (!is_strict && values::is_script_object(self.thread, self.samples[index])).then_some(())?;
        let (size, fields) = ty.plain_fields().filter(|it| it.0 <= 256)?;
        let is_indirect = matches!(ty.shape(), Shape::Pointer { .. });
        (!is_indirect || !matches!(routine.plan.result.shape(), Shape::Pointer { .. }))
            .then_some(())?;
        let layout = |field: &Field| {
            let scalar = field.ty.scalar().filter(|_| field.bits.is_none())?;
            Some((
                Message::FindMember(field.name.as_str().into()),
                scalar,
                scalar.access(field.offset)?,
            ))
        };
        let fields: Vec<_> = fields.iter().map(layout).collect::<Option<_>>()?;
        (!fields.is_empty()).then_some(())?;
        let is_other = self.is_native(value, false);
        require(self.b, is_other, self.general);
        let cell = |(message, scalar, access): (Message, Scalar, Access)| {
            let member = self.b.site(message, &[value]);
            (access, scalar.unbox(self.b, member, false, self.general))
        };
        Some(Read::Fields { cells: fields.into_iter().map(cell).collect(), size, is_indirect })
    }

    /// Requires a cell, and tests whether it is, or is not, a [`Native`].
    fn is_native(&mut self, value: Reg<Value>, wanted: bool) -> Reg<bool> {
        let is_cell = self.b.is_cell(value);
        require(self.b, is_cell, self.general);
        let header =
            load(self.b, Access::new(Width::I64, Region::HEADER, 0), value, None).typed::<i64>();
        let class = Native::class().address() as i64;
        if wanted { self.b.eq(header, class) } else { self.b.ne(header, class) }
    }

    fn argument(
        &mut self,
        routine: &Routine,
        code: Address,
        index: usize,
        is_strict: bool,
    ) -> Option<Read> {
        let (value, sample) = (self.b.operand(1 + index), self.samples[index]);
        let Argument { ty, is_consumed } = &routine.plan.arguments[index];
        let may_keep = |subject| {
            routine.plan.convention != Convention::C
                || routine.passing(index, code, 0).may_keep(self.thread, 0, subject)
        };
        let word = |word: Reg<i64>| Some(Read::Cells(vec![(0, word.into())]));
        match ty.shape() {
            Shape::Scalar(scalar) if !sample.is_cell() => {
                Some(Read::Cells(vec![(0, scalar.unbox(self.b, value, is_strict, self.general))]))
            }
            _ if values::is_text(sample) => {
                let loan = ty.text_loan()?;
                let is_virtual = matches!(routine.target, Target::Through(_));
                let is_kept = loan.may_be_kept && (is_virtual || may_keep(Subject::Plain));
                Some(Read::Text { string: value, loan, is_kept })
            }
            Shape::Value(kind) if ty.is_plain() => self.native(index, Some(&kind)).map(Read::At),
            Shape::Pointer { .. } | Shape::FunctionPointer
                if sample.is_null() && ty.may_be_zero() =>
            {
                let is_null = self.b.eq(value, Value::NULL);
                require(self.b, is_null, self.general);
                word(self.b.constant(0))
            }
            Shape::Pointer { object, may_own } if !is_consumed && sample.is::<Native>() => {
                (object.is_some() || ty.in_place(self.thread, sample).is_some()).then_some(())?;
                let may_be_handed_over = may_own && may_keep(Subject::Ownership);
                let address = self.native(index, object.as_deref())?;
                if may_be_handed_over {
                    let is_exclusive = self.word_of(value, LIVE, offset_of!(Native, is_exclusive));
                    let is_handed_over = self.b.eq(is_exclusive, 0);
                    require(self.b, is_handed_over, self.general);
                }
                self.expose(value);
                word(address)
            }
            _ => {
                let element = interop::buffer(self.thread, sample)?.element;
                let form = ty.in_place(self.thread, sample)?;
                let mut ask = |message| {
                    let answer = self.b.site(message, &[value]);
                    Scalar::int(8, true).unbox(self.b, answer, false, self.general)
                };
                let mut cells = vec![(0, ask(Message::BufferAddress(element)))];
                cells.extend((form == InPlace::Slice).then(|| (8, ask(Message::Size))));
                Some(Read::Cells(cells))
            }
        }
    }

    /// The address of an argument that has the kind of its sample, as one of `wanted`.
    fn native(&mut self, index: usize, wanted: Option<&Kind>) -> Option<Reg<i64>> {
        let value = self.b.operand(1 + index);
        let sample = self.samples[index].cast::<Native>().filter(|it| it.origin.get().is_none())?;
        let path = wanted.map_or(Some(Vec::new()), |it| sample.kind().path_to(it))?;
        let is_native = self.is_native(value, true);
        require(self.b, is_native, self.general);
        let actual = self.word_of(value, Region::FIXED, offset_of!(Native, key));
        let is_same = self.b.eq(actual, sample.key.get() as i64);
        require(self.b, is_same, self.general);
        Some(self.address(value, &path))
    }

    fn expose(&mut self, native: Reg<Value>) {
        let flag = self.word_of(native, LIVE, offset_of!(Native, is_unexposed));
        let is_unexposed = self.b.ne(flag, 0);
        self.b.if_then(is_unexposed, |b| {
            built(b.builtin("expose", Effects::PURE.writing(LIVE), (native,), |_, (native,)| {
                native.cast::<Native>().inspect(|it| it.expose());
                Ok(())
            }));
        });
    }

    /// Does on an unwind what [`Routine::call`] and [`calls::call`] do. Gives the result's pieces.
    fn call_and_recover(
        &mut self,
        routine: &Routine,
        code: Reg<i64>,
        cells: &[Operand],
        top: Reg<i64>,
        result: Option<Reg<i64>>,
    ) -> Vec<Operand> {
        let b = &mut *self.b;
        let word = Access::new(Width::I64, Region::NATIVE, 0);
        let list = routine.hooks.and_then(|hooks| (hooks.frame_list)());
        let list = list.map(|list| b.constant(list.0 as i64));
        let head = list.map(|list| (list, load(b, word, list, None)));
        let result = result.unwrap_or_else(|| b.constant(0));
        let (handler, returned) = (b.new_block(), b.new_block());
        b.set_handler(Some(handler));
        // SAFETY: as in `calls::call`.
        let mut results = unsafe { b.call_address(routine.signature, code, cells) };
        b.set_handler(None);
        b.jump(returned);

        b.switch_to(handler);
        // Their use here keeps the objects from being collected, and so destroyed, during the call.
        let objects = b.operands();
        built(b.builtin_variadic("keep alive", Effects::ANY, &objects, |_, _| Ok(())));
        head.into_iter().for_each(|(list, head)| store(b, word, list, None, head));
        let abandon = |thread: &Thread, top: i64, result: i64| {
            thread.word(*side_stack::TOP).set(top as u64);
            Address(result as usize).free();
        };
        built(b.builtin("recover", Effects::ANY, (top, result), move |thread, (top, result)| {
            abandon(thread, top, result);
            let exception = thread.take_exception().expect("a handler has an exception");
            Err::<(), _>(calls::translated(thread, thread.throw(exception)))
        }));
        b.unwind();

        b.switch_to(returned);
        let error = results.split_off(routine.plan.result_pieces.len());
        if let (Some(hooks), [error]) = (routine.hooks, &error[..]) {
            let operands = (error.typed::<i64>(), top, result);
            let has_thrown = b.ne(operands.0, 0);
            b.if_then(has_thrown, |b| {
                built(b.builtin(
                    "throw",
                    Effects::ANY,
                    operands,
                    move |thread, (error, top, result)| {
                        abandon(thread, top, result);
                        Err::<(), _>((hooks.throw)(thread, Address(error as usize)))
                    },
                ));
            });
        }
        results
    }

    fn result(
        &mut self,
        routine: &Routine,
        cells: &[Operand],
        place: Option<Reg<i64>>,
    ) -> Reg<Value> {
        let (b, ty, pieces) =
            (&mut *self.b, routine.plan.result.clone(), &routine.plan.result_pieces);
        let value = match (ty.shape(), cells) {
            (Shape::Void, _) if place.is_none() => return b.constant(Value::UNDEFINED),
            (Shape::Scalar(scalar), &[cell]) => return scalar.boxed(b, cell),
            (Shape::Value(kind), [_] | [_, _]) if ty.is_plain() && ty.size() <= 16 => {
                return plain_result(b, &ty, lasting(self.thread, kind), pieces, cells);
            }
            (_, &[word]) if ty.is_c_string() => {
                let take = move |thread: &Thread, (word,): (i64,)| match Address(word as usize) {
                    other if other.is_null() || handles::is_handle(other) => {
                        ty.load(thread, Address((&raw const word).expose_provenance()))
                    }
                    text => values::decode(thread, text.terminated()),
                };
                let effects = Effects::PURE.allocating().reading(Region::NATIVE).throwing();
                return built(b.builtin("take text", effects, (word.typed(),), take));
            }
            (Shape::Pointer { .. }, &[word]) if pieces[0] == Piece::WORD => {
                let take = move |thread: &Thread, (word,): (i64,)| {
                    ty.consume(thread, Address((&raw const word).expose_provenance()))
                };
                built(b.builtin("take pointer", Effects::ANY, (word.typed(),), take))
            }
            _ => {
                let at = place.unwrap_or_else(|| assemble(b, ty.clone(), pieces.clone(), cells));
                let take =
                    move |thread: &Thread, (at,): (i64,)| ty.take(thread, Address(at as usize));
                built(b.builtin("take result", Effects::ANY, (at,), take))
            }
        };
        let has_buffer = self.samples.iter().any(|&it| interop::buffer(self.thread, it).is_some());
        if !matches!(routine.plan.result.shape(), Shape::Pointer { .. })
            || !has_buffer && self.this.address.is_null()
        {
            return value;
        }
        let operands = [&[value][..], &b.operands()].concat();
        built(b.builtin_variadic("attach", Effects::ANY, &operands, move |thread, operands| {
            Native::anchor(operands[0], operands[1]);
            if !has_buffer {
                return Ok(operands[0]);
            }
            Scope::run(thread, |scope| {
                let mut buffers =
                    operands[2..].iter().filter(|&&it| interop::buffer(thread, it).is_some());
                buffers.try_for_each(|&buffer| scope.hold(buffer))?;
                scope.attach(operands[0])
            })
        }))
    }
}

/// A value of one or two pieces that needs no destruction.
fn plain_result(
    b: &mut Builder,
    ty: &Ty,
    kind: &'static Arc<Kind>,
    pieces: &[Piece],
    cells: &[Operand],
) -> Reg<Value> {
    let mut words = [b.constant(0i64); 2];
    for ((word, piece), &cell) in words.iter_mut().zip(pieces).zip(cells) {
        let bits = match piece.kind() {
            abi::Kind::F32 => b.unary(Unary::ToBits, Type::F32, cell),
            abi::Kind::F64 => b.unary(Unary::ToBits, Type::F64, cell),
            _ => cell,
        };
        *word = if piece.size > 4 { bits.typed() } else { b.extend_unsigned(bits.typed()) };
    }
    let ((size, align), may_be_freed) = (ty.room(), ty.may_be_freed());
    let [low, high] = [0, 1].map(|index| {
        pieces.get(index).map_or((0, 0), |it| (u64::MAX >> (64 - 8 * it.size), 8 * it.offset))
    });
    let make = move |thread: &Thread, (first, second): (i64, i64)| {
        let placed = |word: i64, (mask, shift)| u128::from(word as u64 & mask) << shift;
        let at = Address::allocate(16, align);
        at.write_bytes(&u128::to_le_bytes(placed(first, low) | placed(second, high)));
        Ok(Native::plain(thread, Cow::Borrowed(kind), at, size, may_be_freed))
    };
    // Two calls must give two values, so this is no pure step.
    built(b.builtin(
        "make value",
        Effects::PURE.allocating().writing(LIVE).writing(Region::NATIVE),
        (words[0], words[1]),
        make,
    ))
}
