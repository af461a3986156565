//! Constants, of a module or of one function.

use crate::MAX_NESTING;
use crate::error::{Error, Result, ensure};
use crate::globals::GlobalId;
use crate::instruction::{BlockId, CastOp, Op, Predicate, ValueId};
use crate::stream::{Fields, Reader, Record, signed, text};
use crate::types::{Type, TypeId, Types};

/// Expressions share operands, so a few records could otherwise stand for a tree that no walk finishes.
const MAX_EXPRESSION_NODES: u32 = 4096;

/// A constant and its type.
#[derive(Clone, Debug)]
pub struct Constant {
    /// Its type.
    pub ty: TypeId,
    /// Its value.
    pub kind: ConstantKind,
}

/// A constant's value. A scalar kind with a vector type stands for that scalar in every element.
#[derive(Clone, Debug)]
pub enum ConstantKind {
    /// All bits zero, of any type.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    /// An integer of up to 64 bits, zero-extended.
    Integer(u64),
    /// A wider integer, lowest word first; the words left out are zero.
    WideInteger(Box<[u64]>),
    /// The bits of a floating-point number.
    Float(u128),
    /// An array or vector of scalars, as its bytes in memory.
    Data(Box<[u8]>),
    /// A structure, array or vector, with one value of the right type for each member.
    Aggregate(Box<[ValueId]>),
    /// An operation on other constants.
    Expression(Box<Op>),
    /// The address of a block. The block's number is unchecked, since its function may be unread.
    BlockAddress(GlobalId, BlockId),
    /// The callee of an assembly statement.
    InlineAsm(Box<InlineAsm>),
}

/// An assembly statement.
#[derive(Clone, Debug)]
pub struct InlineAsm {
    /// The instructions.
    pub text: String,
    /// The operands' constraints and the clobbers, separated by commas.
    pub constraints: String,
    /// Whether it has effects beyond its outputs.
    pub side_effects: bool,
    /// Whether the text is in Intel's syntax rather than AT&T's.
    pub intel_syntax: bool,
}

impl Constant {
    /// The value of an integer constant that fits in 64 bits, zero-extended.
    pub fn integer(&self) -> Option<u64> {
        match &self.kind {
            ConstantKind::Zero => Some(0),
            ConstantKind::Integer(value) => Some(*value),
            ConstantKind::WideInteger(words) if words[1..].iter().all(|&word| word == 0) => {
                Some(words[0])
            }
            _ => None,
        }
    }

    fn for_each_operand(&self, visit: impl FnMut(ValueId)) {
        match &self.kind {
            ConstantKind::Aggregate(members) => members.iter().copied().for_each(visit),
            ConstantKind::Expression(op) => op.for_each_operand(visit),
            _ => {}
        }
    }
}

/// Reads a block of constants whose first gets the id `first`. `earlier` gives the type of a lower id that is a
/// global or a constant.
pub(crate) fn read(
    mut reader: Reader<'_>,
    types: &Types,
    first: usize,
    earlier: impl Fn(ValueId) -> Option<TypeId>,
) -> Result<Vec<Constant>> {
    let (mut constants, mut record, mut current) = (Vec::new(), Record::default(), None);
    while reader.next_record(&mut record)? {
        if record.code == 1 {
            current = Some(types.numbered(record.get(0))?);
        } else {
            // A block starts with `i32` as its current type.
            let ty = current.map_or_else(|| types.find(&Type::Integer(32)), Ok)?;
            constants.push(Constant { ty, kind: decode(&record, ty, types)? });
        }
    }
    let type_of = |id: ValueId| match id.index().checked_sub(first) {
        Some(index) => constants.get(index).map(|constant| constant.ty),
        None => earlier(id),
    };
    let mut sizes = vec![None; constants.len()];
    for (index, constant) in constants.iter().enumerate() {
        let mut in_range = true;
        constant.for_each_operand(|id| in_range &= type_of(id).is_some());
        ensure(in_range, "a constant's operand is out of range")?;
        if let ConstantKind::Aggregate(members) = &constant.kind {
            let expected =
                |position: usize| types.member(constant.ty, position as u64).map(|member| member.0);
            let fits =
                members.iter().enumerate().all(|(position, &id)| type_of(id) == expected(position));
            ensure(
                fits && expected(members.len()).is_none(),
                "an aggregate constant does not match its type",
            )?;
        }
        measure(&constants, first, &mut sizes, index, 0)?;
    }
    Ok(constants)
}

/// Gives a constant's depth and the size of its largest expression, refusing cycles and excess.
fn measure(
    all: &[Constant],
    first: usize,
    known: &mut [Option<(u32, u32)>],
    index: usize,
    above: u32,
) -> Result<(u32, u32)> {
    const TOO_DEEP: Error = Error::TooLarge("constants nest at most 256 deep");
    if let Some(size) =
        known.get(index).ok_or(Error::Damaged("a constant's operand is out of range"))?
    {
        return Ok(*size);
    }
    if above > MAX_NESTING {
        return Err(TOO_DEEP);
    }
    let is_expression = matches!(all[index].kind, ConstantKind::Expression(_));
    let mut size = Ok((0, 1u32));
    all[index].for_each_operand(|id| {
        if let (Ok((depth, nodes)), Some(inner)) = (&size, id.index().checked_sub(first)) {
            size = measure(all, first, known, inner, above + 1).map(|(d, n)| {
                (
                    u32::max(*depth, d + 1),
                    if is_expression { nodes.saturating_add(n) } else { n.max(*nodes) },
                )
            });
        }
    });
    let size = size?;
    if size.0 > MAX_NESTING {
        return Err(TOO_DEEP);
    }
    if size.1 > MAX_EXPRESSION_NODES {
        return Err(Error::TooLarge("a constant expression has at most 4,096 operations"));
    }
    known[index] = Some(size);
    Ok(size)
}

fn value(fields: &mut Fields<'_>) -> Result<ValueId> {
    Ok(ValueId(fields.next()?.min(u32::MAX.into()) as u32))
}

/// Reads a type and a value; the value knows its own type.
fn typed_value(fields: &mut Fields<'_>) -> Result<ValueId> {
    fields.next()?;
    value(fields)
}

fn decode(record: &Record, ty: TypeId, types: &Types) -> Result<ConstantKind> {
    const MISTYPED: Error = Error::Damaged("a constant does not match its type");
    let f = &mut record.fields();
    let scalar = &types[types.scalar(ty)];
    Ok(match record.code {
        2 => ConstantKind::Zero,
        3 | 26 => ConstantKind::Undefined,
        4 | 5 => match *scalar {
            Type::Integer(bits @ ..=64) => {
                ConstantKind::Integer(signed(f.next()?) as u64 & (u64::MAX >> (64 - bits)))
            }
            Type::Integer(bits)
                if (1..=bits.div_ceil(64) as usize).contains(&f.0.len()) && record.code == 5 =>
            {
                ConstantKind::WideInteger(f.0.iter().map(|&word| signed(word) as u64).collect())
            }
            _ => return Err(MISTYPED),
        },
        6 => {
            let (a, b) = (u128::from(f.next()?), u128::from(f.next_or_zero()));
            ConstantKind::Float(match scalar {
                Type::X86Fp80 => a << 16 | b & 0xffff,
                Type::Fp128 => b << 64 | a,
                Type::Half | Type::BFloat => a & 0xffff,
                Type::Float => a & 0xffff_ffff,
                Type::Double => a,
                _ => return Err(MISTYPED),
            })
        }
        7 => ConstantKind::Aggregate((0..f.0.len()).map(|_| value(f)).collect::<Result<_>>()?),
        8 | 9 | 22 => {
            let element = types.member(ty, 0).and_then(|(element, _)| types.scalar_bits(element));
            let (Some(bits @ (8 | 16 | 32 | 64)), false) =
                (element, matches!(types[ty], Type::Struct(_)))
            else {
                return Err(MISTYPED);
            };
            let width = bits as usize / 8;
            let mut bytes = Vec::with_capacity(f.0.len() * width + usize::from(record.code == 9));
            match width {
                1 => bytes.extend(f.0.iter().map(|&element| element as u8)),
                _ => f
                    .0
                    .iter()
                    .for_each(|element| bytes.extend_from_slice(&element.to_le_bytes()[..width])),
            }
            bytes.extend((record.code == 9).then_some(0));
            if bytes.len() as u64 != types.store_size(ty) {
                return Err(MISTYPED);
            }
            ConstantKind::Data(bytes.into())
        }
        21 => ConstantKind::BlockAddress(GlobalId(typed_value(f)?.0), BlockId(f.next()? as u32)),
        18 | 23 | 28 | 30 => {
            f.take((record.code == 30).into())?;
            let flags = f.next()?;
            let mut string = || f.next().and_then(|length| f.take(length)).map(text);
            let (text, constraints) = (string()?, string()?);
            let (side_effects, intel_syntax) = (flags & 1 != 0, flags & 4 != 0);
            ConstantKind::InlineAsm(Box::new(InlineAsm {
                text,
                constraints,
                side_effects,
                intel_syntax,
            }))
        }
        _ => ConstantKind::Expression(Box::new(expression(record, ty, types)?)),
    })
}

fn expression(record: &Record, ty: TypeId, types: &Types) -> Result<Op> {
    let f = &mut record.fields();
    Ok(match record.code {
        10 => Op::binary(f.next()?, types.is_float(ty), value(f)?, value(f)?, f.next_or_zero())?,
        11 => Op::Cast { op: CastOp::decode(f.next()?)?, value: typed_value(f)? },
        12 | 20 | 24 | 31 | 32 => {
            let source = types.numbered(f.next()?)?;
            let in_bounds =
                if let 12 | 20 = record.code { record.code == 20 } else { f.next()? & 1 != 0 };
            if record.code == 31 {
                f.next().and_then(|width| f.skip_range(width))?;
            }
            let base = typed_value(f)?;
            let indices =
                (0..f.0.len().div_ceil(2)).map(|_| typed_value(f)).collect::<Result<_>>()?;
            Op::GetElementPtr { source, base, indices, in_bounds }
        }
        13 => Op::Select { condition: value(f)?, if_true: value(f)?, if_false: value(f)? },
        14 => Op::ExtractElement { vector: typed_value(f)?, index: typed_value(f)? },
        15 => Op::InsertElement { vector: value(f)?, element: value(f)?, index: typed_value(f)? },
        16 => Op::ShuffleVector { left: value(f)?, right: value(f)?, mask: value(f)? },
        19 => Op::ShuffleVector { left: typed_value(f)?, right: value(f)?, mask: value(f)? },
        17 => Op::Compare {
            left: typed_value(f)?,
            right: value(f)?,
            predicate: Predicate::decode(f.next()?)?,
        },
        25 => Op::FNeg(typed_value(f)?),
        // `dso_local_equivalent` and `no_cfi` are the function's own address here.
        27 | 29 => Op::Cast { op: CastOp::Bitcast, value: typed_value(f)? },
        33 | 34 => return Err(Error::Unsupported("pointer authentication")),
        _ => return Err(Error::Damaged("a constant is of an unknown kind")),
    })
}
