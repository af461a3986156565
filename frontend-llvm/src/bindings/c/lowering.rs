//! Plans calls by the processor's C convention, as clang lowers it.

use perigord_bitcode::debug::{Link, Node};

use self::abi::{Convention, Member, Parameter, Part};
use super::catalogue::Catalogue;
use super::info::{Info, STANDALONE, flag};
use super::types::{Form, Type, is_const};
use crate::bindings::model::prelude::*;

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

#[derive(Clone)]
pub(crate) struct Prototype {
    pub result: Arc<Type>,
    /// Without `this`.
    pub parameters: Vec<Arc<Type>>,
    pub has_this: bool,
    pub is_const: bool,
    pub is_variadic: bool,
}

pub(super) fn has_types(info: Info, ty: Link) -> bool {
    let node = info.follow(ty).map(Info::node);
    matches!(node, Some(Node::SubroutineType { types }) if !info.list(types).is_empty())
}

impl Prototype {
    pub fn of(catalogue: &Arc<Catalogue>, ty: Option<Info>) -> Prototype {
        let mut types = match ty.map(|info| (info, info.node())) {
            Some((info, Node::SubroutineType { types })) => info.list(types),
            _ => Vec::new(),
        };
        let result = Type::of(catalogue, if types.is_empty() { None } else { types.remove(0) });
        let is_variadic = types.pop_if(|last| last.is_none()).is_some();
        let this = match types.first().copied().flatten().map(|info| (info, info.node())) {
            Some((info, Node::DerivedType(pointer))) if pointer.flags & flag::ARTIFICIAL != 0 => {
                Some(info.follow(pointer.base))
            }
            _ => None,
        };
        let parameters = types
            .into_iter()
            .skip(this.is_some().into())
            .map(|it| Type::of(catalogue, it))
            .collect();
        Prototype {
            result,
            parameters,
            has_this: this.is_some(),
            is_const: this.is_some_and(is_const),
            is_variadic,
        }
    }

    /// As [`of`](Self::of), once the compiler has made those instances of templates that a call needs.
    pub fn completed(catalogue: &Arc<Catalogue>, ty: Option<Info>) -> Prototype {
        let prototype = Prototype::of(catalogue, ty);
        let mut is_changed = false;
        for ty in prototype.parameters.iter().chain([&prototype.result]) {
            let needed = match &ty.form {
                Form::Pointer(it) => Some(&it.target).filter(|it| it.name.starts_with("std::")),
                _ => Some(ty),
            };
            let needed = needed
                .filter(|it| it.is_incomplete() && !it.name.starts_with("std::initializer_list<"));
            is_changed |= needed.is_some_and(|it| catalogue.completed(it).is_some());
        }
        if is_changed { Prototype::of(catalogue, ty) } else { prototype }
    }

    /// Among overloads that fit equally, the lowest is C++'s choice for an object that a variable holds.
    pub fn rank(&self) -> u8 {
        let rank = |ty: &Arc<Type>| match &ty.form {
            Form::Pointer(it) if it.is_moving => 8,
            Form::Pointer(it) => 4 * u8::from(!it.is_reference) + 2 * u8::from(it.is_const),
            _ => 2,
        };
        // A script's object is never const.
        self.parameters.iter().map(rank).fold(2 * u8::from(self.is_const), u8::saturating_add)
    }

    /// Such as `(int, const char *) const`.
    pub fn spelling(&self) -> String {
        let names = self.parameters.iter().map(|ty| ty.name.as_str());
        let names: Vec<_> = names.chain(self.is_variadic.then_some("...")).collect();
        format!("({}){}", names.join(", "), if self.is_const { " const" } else { "" })
    }

    /// Such as `int (*)(double)`.
    pub fn pointer_name(&self) -> String {
        format!("{} (*){}", self.result.name, self.spelling())
    }

    pub fn plan(&self) -> Result<Plan, String> {
        let mut plan = self.plan_result(self.has_this)?;
        self.parameters.iter().try_for_each(|ty| push_argument(&mut plan, ty))?;
        Ok(plan)
    }

    /// A plan that has the result and the receiver, but no arguments yet.
    pub fn plan_result(&self, has_receiver: bool) -> Result<Plan, String> {
        let mut plan = Plan::new(Convention::C, self.result.shared());
        match passing(&self.result)? {
            Passing::Registers(pieces) => plan.result_pieces = pieces,
            _ => plan.cells.push((Source::Result, Parameter::StructReturn)),
        }
        if has_receiver {
            plan.push(Source::Receiver);
        }
        Ok(plan)
    }
}

pub(crate) fn push_argument(plan: &mut Plan, ty: &Type) -> Result<(), String> {
    let (argument, index) =
        (Argument { ty: ty.shared(), is_consumed: false }, plan.arguments.len());
    match passing(ty)? {
        Passing::Address => plan.push_argument(argument, None),
        Passing::Registers(pieces)
            if ty.record().is_some() && Convention::C.keeps_arrays_whole() =>
        {
            plan.arguments.push(argument);
            let (count, is_overaligned) = (pieces.len() as u16, ty.align() > 8);
            if is_overaligned && pieces.iter().any(|it| !it.is_float) {
                return Err(format!(
                    "{} is aligned to more than a word, and passed by value",
                    ty.name
                ));
            }
            plan.cells.extend((0..).zip(pieces).map(|(at, piece)| {
                let (part, bytes) =
                    (Part::Scalar(piece.kind()), if piece.is_float { piece.size as u8 } else { 8 });
                let member = Member { part, index: at, count, bytes, is_overaligned };
                (Source::Piece(index, piece), Parameter::Member(member))
            }));
        }
        Passing::Registers(pieces) if ty.record().is_none() || has_room(plan, &pieces) => {
            plan.push_argument(argument, Some(&pieces));
        }
        _ => {
            plan.arguments.push(argument);
            let by_value =
                Parameter::ByVal { size: ty.size as u32, align: ty.align().max(8) as u32 };
            plan.cells.push((Source::Argument(index), by_value));
        }
    }
    Ok(())
}

/// On x86-64 a record goes in registers only if all of it does.
fn has_room(plan: &Plan, pieces: &[Piece]) -> bool {
    let in_registers = plan.cells.iter().filter(|cell| !matches!(cell.1, Parameter::ByVal { .. }));
    let taken =
        in_registers.map(|cell| matches!(cell.0, Source::Piece(_, piece) if piece.is_float));
    let are_floats: Vec<_> = taken.collect();
    [(false, INTEGER_REGISTERS), (true, FLOAT_REGISTERS)].into_iter().all(
        |(is_float, registers)| {
            let needed = pieces.iter().filter(|piece| piece.is_float == is_float).count();
            needed == 0
                || are_floats.iter().filter(|&&it| it == is_float).count() + needed <= registers
        },
    )
}

enum Passing {
    Registers(Vec<Piece>),
    /// As a copy on the stack.
    Memory,
    /// By the address of a temporary, which the caller destroys.
    Address,
}

fn passing(ty: &Type) -> Result<Passing, String> {
    Ok(match &ty.form {
        Form::Void => Passing::Registers(Vec::new()),
        &Form::Scalar(scalar) => Passing::Registers(vec![Piece {
            is_signed: scalar.is_signed(),
            ..Piece::of(scalar, 0)
        }]),
        Form::Pointer(_) => Passing::Registers(vec![Piece::WORD]),
        Form::String | Form::Vector(_) | Form::Callable(..) => Passing::Address,
        Form::Record(record) if !record.get().is_plain => Passing::Address,
        Form::Record(_) if Convention::C.keeps_arrays_whole() => as_array(ty)?,
        Form::Record(_) if ty.size > 16 => Passing::Memory,
        Form::Record(_) => {
            let mut leaves = Vec::new();
            add_leaves(ty, 0, &mut leaves)?;
            if leaves.iter().any(|leaf| leaf.offset % leaf.size != 0) {
                return Ok(Passing::Memory);
            }
            let word = |offset: usize| {
                let inside = || leaves.iter().filter(|leaf| leaf.offset / 8 == offset / 8);
                let end = inside().map(|leaf| leaf.offset + leaf.size).max()?;
                let is_float = inside().all(|leaf| leaf.is_float);
                // clang gives a lone field its own type, and any others all of their word.
                let is_lone = inside().all(|leaf| leaf.offset == offset);
                let size =
                    if is_float || is_lone { end - offset } else { (ty.size - offset).min(8) };
                Some(Piece { is_float, ..Piece::integer(offset, size) })
            };
            Passing::Registers([0, 8].into_iter().filter_map(word).collect())
        }
        Form::Opaque if ty.size == 0 => {
            return Err(format!("the debug info only declares {}. {STANDALONE}", ty.name));
        }
        _ => return Err(format!("scripts have no form of {}", ty.name)),
    })
}

/// On aarch64 a plain record is up to four like floats, or else one or two words, or else a copy's address.
fn as_array(ty: &Type) -> Result<Passing, String> {
    let mut leaves = Vec::new();
    if ty.size <= 32 {
        add_leaves(ty, 0, &mut leaves)?;
    }
    // A union's members may lie over each other.
    leaves.sort_by_key(|leaf| leaf.offset);
    leaves.dedup();
    let is_alike = |leaf: &Piece| leaf.is_float && leaf.size * leaves.len() == ty.size;
    let word = |offset| Piece::integer(offset, (ty.size - offset).min(8));
    Ok(match leaves.len() {
        1..=4 if leaves.iter().all(is_alike) => Passing::Registers(leaves),
        _ if ty.size > 16 => Passing::Address,
        _ => Passing::Registers((0..ty.size).step_by(8).map(word).collect()),
    })
}

fn add_leaves(ty: &Type, offset: usize, leaves: &mut Vec<Piece>) -> Result<(), String> {
    match &ty.form {
        Form::Scalar(scalar) => leaves.push(Piece::of(*scalar, offset)),
        Form::Pointer(_) => leaves.push(Piece::integer(offset, 8)),
        Form::Array(element, length) => {
            (0..*length.min(&16))
                .try_for_each(|index| add_leaves(element, offset + index * element.size, leaves))?;
        }
        Form::Record(record) => {
            let record = record.get();
            record
                .fixed_bases()
                .try_for_each(|(base, at)| add_leaves(base, offset + at, leaves))?;
            for part in &record.fields {
                let start = offset + part.field.offset;
                let Some((first, width)) = part.field.bits else {
                    add_leaves(&part.ty, start, leaves)?;
                    continue;
                };
                leaves.extend(
                    (0..(first + width).div_ceil(8)).map(|at| Piece::integer(start + at, 1)),
                );
            }
        }
        _ => return Err(format!("scripts have no form of {}", ty.name)),
    }
    Ok(())
}
