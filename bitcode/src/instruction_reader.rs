//! Decodes one instruction's record and works out its result type.

use crate::body::Body;
use crate::error::{Error, Result, ensure};
use crate::globals::CallingConvention;
use crate::instruction::{
    AtomicOp, BlockId, Call, CastOp, Clause, Op, Ordering, Predicate, ValueId,
};
use crate::metadata::MetadataId;
use crate::stream::{Fields, Record, alignment, signed};
use crate::types::{StructType, Type, TypeId, Types};

const NO_SUCH_MEMBER: Error =
    Error::Damaged("an instruction names a member that its operand lacks");

pub(crate) struct InstructionReader<'a> {
    body: &'a Body<'a>,
    types: &'a Types,
    fields: Fields<'a>,
    /// The id that the result will have. Operands are written as distances back from it.
    next: u32,
}

impl<'a> InstructionReader<'a> {
    pub fn read(body: &'a Body<'a>, record: &'a Record) -> Result<(Op, TypeId)> {
        let mut reader = Self {
            body,
            types: body.module.types(),
            fields: record.fields(),
            next: body.value_count() as u32,
        };
        match record.code {
            10..=12 | 15 | 31 | 39 => Ok((reader.terminator(record.code)?, TypeId::VOID)),
            13 | 34 | 57 => reader.call_like(record.code),
            19 | 20 | 36 | 38 | 41 | 44..=46 | 59 => reader.memory(record.code),
            48..=52 => Err(Error::Unsupported("Windows exception handling")),
            code => reader.computation(code),
        }
    }

    fn number(&mut self) -> Result<u64> {
        self.fields.next()
    }

    fn ty(&mut self) -> Result<TypeId> {
        self.types.numbered(self.fields.next()?)
    }

    fn value(&mut self) -> Result<ValueId> {
        Ok(ValueId(self.next.wrapping_sub(self.number()? as u32)))
    }

    /// A value, followed by its type only if it is defined later.
    fn typed(&mut self) -> Result<(ValueId, TypeId)> {
        let id = self.value()?;
        Ok((id, if id.0 < self.next { self.body.type_of(id) } else { self.ty()? }))
    }

    fn block(&mut self) -> Result<BlockId> {
        let number = self.number()?;
        ensure(number < self.body.block_count, "a block's number is out of range")?;
        Ok(BlockId(number as u32))
    }

    fn rest<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Box<[T]>> {
        std::iter::from_fn(|| (!self.fields.is_empty()).then(|| item(self))).collect()
    }

    fn member_path(&mut self, mut ty: TypeId) -> Result<(Box<[u32]>, TypeId)> {
        let indices = self.rest(|r| Ok(r.number()? as u32))?;
        for &index in &indices {
            ty = self.types.member(ty, index.into()).ok_or(NO_SUCH_MEMBER)?.0;
        }
        Ok((indices, ty))
    }

    fn element_of(&self, vector: TypeId) -> Result<TypeId> {
        if let Type::Vector { element, .. } = self.types[vector] {
            Ok(element)
        } else {
            Err(NO_SUCH_MEMBER)
        }
    }

    fn computation(&mut self, code: u64) -> Result<(Op, TypeId)> {
        match code {
            16 => {
                let ty = self.ty()?;
                // An odd operand at the end holds fast-math flags.
                self.fields.0 = &self.fields.0[..self.fields.0.len() & !1];
                let incoming = self.rest(|r| {
                    Ok((ValueId(r.next.wrapping_sub(signed(r.number()?) as u32)), r.block()?))
                })?;
                return Ok((Op::Phi(incoming), ty));
            }
            23 => {
                self.ty()?;
                return Ok((Op::VaArg(self.value()?), self.ty()?));
            }
            43 => {
                let (in_bounds, source) = (self.number()? & 1 != 0, self.ty()?);
                let (base, mut ty) = self.typed()?;
                let indices = self.rest(|r| {
                    let (index, index_type) = r.typed()?;
                    if let Type::Vector { .. } = r.types[index_type] {
                        ty = r.types.shaped_like(index_type, r.types.scalar(ty))?;
                    }
                    Ok(index)
                })?;
                return Ok((Op::GetElementPtr { source, base, indices, in_bounds }, ty));
            }
            47 => {
                let (ty, cleanup, _count) = (self.ty()?, self.number()? != 0, self.number()?);
                let clauses = self.rest(|r| {
                    Ok(if r.number()? == 0 { Clause::Catch } else { Clause::Filter }(r.typed()?.0))
                })?;
                return Ok((Op::LandingPad { cleanup, clauses }, ty));
            }
            _ => {}
        }
        let (first, ty) = self.typed()?;
        Ok(match code {
            2 => {
                let (right, op, flags) =
                    (self.value()?, self.number()?, self.fields.next_or_zero());
                (Op::binary(op, self.types.is_float(ty), first, right, flags)?, ty)
            }
            3 => {
                let target = self.ty()?;
                (Op::Cast { op: CastOp::decode(self.number()?)?, value: first }, target)
            }
            6 => {
                (Op::ExtractElement { vector: first, index: self.typed()?.0 }, self.element_of(ty)?)
            }
            7 => (
                Op::InsertElement { vector: first, element: self.value()?, index: self.typed()?.0 },
                ty,
            ),
            8 => {
                let (right, (mask, shape)) = (self.value()?, self.typed()?);
                (
                    Op::ShuffleVector { left: first, right, mask },
                    self.types.shaped_like(shape, self.element_of(ty)?)?,
                )
            }
            9 | 28 => {
                let (right, predicate) = (self.value()?, Predicate::decode(self.number()?)?);
                (
                    Op::Compare { predicate, left: first, right },
                    self.types.shaped_like(ty, TypeId::BOOL)?,
                )
            }
            26 => {
                let (indices, member) = self.member_path(ty)?;
                (Op::ExtractValue { aggregate: first, indices }, member)
            }
            27 => {
                let ((value, given), (indices, member)) = (self.typed()?, self.member_path(ty)?);
                ensure(given == member, "an inserted value is of the wrong type")?;
                (Op::InsertValue { aggregate: first, value, indices }, ty)
            }
            29 => (
                Op::Select { if_true: first, if_false: self.value()?, condition: self.typed()?.0 },
                ty,
            ),
            56 => (Op::FNeg(first), ty),
            58 => (Op::Freeze(first), ty),
            _ => return Err(Error::Damaged("an instruction is of an unknown kind")),
        })
    }

    fn memory(&mut self, code: u64) -> Result<(Op, TypeId)> {
        if code == 19 {
            let (allocated, _, count, bits) =
                (self.ty()?, self.ty()?, ValueId(self.number()? as u32), self.number()?);
            let align = alignment(bits & 31 | (bits >> 8 & 7) << 5)?;
            return Ok((
                Op::Alloca { allocated, count, align, swift_error: bits & 128 != 0 },
                TypeId::POINTER,
            ));
        }
        if code == 36 {
            let ordering = Ordering::decode(self.number()?)?;
            return Ok((Op::Fence { ordering, single_thread: self.number()? == 0 }, TypeId::VOID));
        }
        let address = self.typed()?.0;
        Ok(match code {
            20 | 41 => {
                let (ty, align, volatile) =
                    (self.ty()?, alignment(self.number()?)?, self.number()? != 0);
                let ordering = Ordering::decode(self.fields.next_or_zero())?;
                (Op::Load { address, align, volatile, ordering, invariant: false }, ty)
            }
            44 | 45 => {
                let (value, align, volatile) =
                    (self.typed()?.0, alignment(self.number()?)?, self.number()? != 0);
                let ordering = Ordering::decode(self.fields.next_or_zero())?;
                (Op::Store { address, value, align, volatile, ordering }, TypeId::VOID)
            }
            46 => {
                let ((expected, ty), replacement, rest) =
                    (self.typed()?, self.value()?, self.fields.take(5)?);
                let pair = Type::Struct(StructType {
                    name: None,
                    fields: [ty, TypeId::BOOL].into(),
                    packed: false,
                });
                let (ordering, weak) = (Ordering::decode(rest[1])?, rest[4] != 0);
                (
                    Op::CompareExchange { address, expected, replacement, ordering, weak },
                    self.types.find(&pair)?,
                )
            }
            _ => {
                let (value, ty) = if code == 59 {
                    self.typed()?
                } else {
                    // Before LLVM 13 only the pointer's type told that of a value defined later.
                    let value = self.value()?;
                    if value.0 >= self.next {
                        return Err(Error::Unsupported(
                            "an LLVM 12 atomic operation on a value defined further down",
                        ));
                    }
                    (value, self.body.type_of(value))
                };
                let rest = self.fields.take(3)?;
                (
                    Op::AtomicRmw {
                        op: AtomicOp::decode(rest[0])?,
                        address,
                        value,
                        ordering: Ordering::decode(rest[2])?,
                    },
                    ty,
                )
            }
        })
    }

    fn terminator(&mut self, code: u64) -> Result<Op> {
        Ok(match code {
            10 if self.fields.is_empty() => Op::Return(None),
            10 => Op::Return(Some(self.typed()?.0)),
            11 if self.fields.0.len() == 1 => Op::Jump(self.block()?),
            11 => Op::Branch {
                if_true: self.block()?,
                if_false: self.block()?,
                condition: self.value()?,
            },
            12 => {
                let (_, value, default) = (self.ty()?, self.value()?, self.block()?);
                Op::Switch {
                    value,
                    default,
                    cases: self.rest(|r| Ok((ValueId(r.number()? as u32), r.block()?)))?,
                }
            }
            31 => {
                self.ty()?;
                Op::IndirectBr { address: self.value()?, targets: self.rest(Self::block)? }
            }
            39 => Op::Resume(self.typed()?.0),
            _ => Op::Unreachable,
        })
    }

    fn call_like(&mut self, code: u64) -> Result<(Op, TypeId)> {
        let (attributes, bits) = (self.number()?, self.number()?);
        match code {
            13 => {
                let (normal, unwind) = (self.block()?, self.block()?);
                let (call, ty) = self.call(attributes, (bits & 0x3ff) << 1)?;
                Ok((Op::Invoke { call, normal, unwind }, ty))
            }
            57 => {
                let normal = self.block()?;
                let indirect = (0..self.number()?).map(|_| self.block()).collect::<Result<_>>()?;
                let (call, ty) = self.call(attributes, bits)?;
                Ok((Op::CallBr { call, normal, indirect }, ty))
            }
            _ => {
                let has_fast_math_flags = bits >> 17 & 1;
                self.fields.take(has_fast_math_flags)?;
                self.call(attributes, bits).map(|(call, ty)| (Op::Call(call), ty))
            }
        }
    }

    fn call(&mut self, attributes: u64, bits: u64) -> Result<(Box<Call>, TypeId)> {
        let (signature, callee) = (self.ty()?, self.typed()?.0);
        let function = self
            .types
            .function(signature)
            .ok_or(Error::Damaged("a call's type is no signature"))?;
        let (mut arguments, mut metadata) = (Vec::with_capacity(self.fields.0.len()), Vec::new());
        for &parameter in &function.parameters {
            let value = self.value()?;
            match self.types[parameter] {
                Type::Metadata => metadata.push(MetadataId(value.0)),
                _ => arguments.push(value),
            }
        }
        ensure(function.variadic || self.fields.is_empty(), "a call has too many arguments")?;
        arguments.extend(self.rest(|r| Ok(r.typed()?.0))?);
        let call = Call {
            callee,
            signature,
            arguments: arguments.into(),
            metadata_arguments: metadata.into(),
            convention: CallingConvention::decode(bits >> 1),
            attributes: self.body.module.attributes.get(attributes)?,
            tail: bits & 1 != 0,
            must_tail: bits >> 14 & 1 != 0,
        };
        Ok((Box::new(call), function.result))
    }
}
