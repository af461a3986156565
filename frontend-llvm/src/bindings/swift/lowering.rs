//! Plans calls by Swift's convention: a value of up to four registers travels in them, with small
//! integers packed together, and any other by its address.

use perigord_bitcode::Attribute;

use self::abi::{Convention, Parameter};
use super::declarations::{Declaration, Declarations};
use super::types::{Form, Type};
use crate::basics::demangle::{Kind, Tree};
use crate::bindings::model::prelude::*;

const MAX_REGISTERS: usize = 4;

/// What a member takes as `self`.
#[derive(Clone, Copy)]
pub(super) enum Receiver {
    /// An object, a type or a closure's context; or nothing.
    Reference,
    Value(&'static Type),
    /// A protocol's `Self`, which its type and its witness table follow.
    Conforming,
}

/// What the bitcode says of a function's parameters. It knows what the types' layouts do not tell:
/// whether a method mutates, and whether a type may change in a later version of its library.
struct Definition {
    /// For each parameter without a special role, whether it is the address of a value.
    is_address: Vec<bool>,
    returns_in_memory: bool,
    takes_self: bool,
}

impl Definition {
    fn of(declaration: &Declaration) -> Option<Definition> {
        let global = declaration.global();
        let count = declaration.unit.module.types().function(global.ty)?.parameters.len();
        let attributes = &global.function()?.attributes;
        let all = || (0..count).map(|index| attributes.parameter(index));
        let special = [Attribute::StructRet, Attribute::SwiftSelf, Attribute::SwiftError];
        let ordinary = all().filter(|set| !special.iter().any(|&it| set.has(it)));
        Some(Definition {
            is_address: ordinary.map(|set| set.has(Attribute::NoAlias)).collect(),
            returns_in_memory: all().any(|set| set.has(Attribute::StructRet)),
            takes_self: all().any(|set| set.has(Attribute::SwiftSelf)),
        })
    }
}

/// Whether a method of a value type is `mutating`. Any other has `self` in registers, or unaliased.
pub(super) fn mutates(declaration: &Declaration) -> bool {
    let global = declaration.global();
    let ty = declaration.unit.module.types().function(global.ty);
    ty.zip(global.function()).is_some_and(|(ty, function)| {
        let mut all = (0..ty.parameters.len()).map(|index| function.attributes.parameter(index));
        all.any(|set| set.has(Attribute::SwiftSelf) && !set.has(Attribute::NoAlias))
    })
}

pub(super) fn closure(within: &'static Declarations, ty: &Tree) -> Result<Plan, String> {
    let mut planner = Planner::new(Type::named(within, &ty.children[1])?, None);
    planner.add_parameters(within, ty, false)?;
    planner.finish(Receiver::Reference, throws(ty)?)
}

pub(super) fn declared(
    within: &'static Declarations,
    declaration: &Declaration,
    receiver: Receiver,
) -> Result<Plan, String> {
    let ty = declaration.ty();
    if ty.kind == Kind::Generic {
        return Err("it is generic".into());
    }
    let definition = Definition::of(declaration);
    if declaration.entity.kind == Kind::Variable {
        let value = Type::named(within, ty)?;
        let is_getter = declaration.role == "getter";
        let mut planner = Planner::new(if is_getter { value } else { Type::void() }, definition);
        if !is_getter {
            planner.add_argument(value, true)?;
        }
        // A name does not say whether a getter throws.
        let throws = declaration.global().function().is_some_and(|function| {
            (0..8).any(|index| function.attributes.parameter(index).has(Attribute::SwiftError))
        });
        return planner.finish(receiver, throws);
    }
    let result = Type::named(within, &ty.children[1])?;
    let mut planner = Planner::new(result, definition);
    let is_initialiser = matches!(declaration.entity.kind, Kind::Allocator | Kind::Initializer);
    planner.add_parameters(within, ty, is_initialiser)?;
    planner.finish(receiver, throws(ty)?)
}

fn throws(function: &Tree) -> Result<bool, String> {
    let annotations = &function.children[2..];
    let find = |keyword| annotations.iter().find(|it| it.text == keyword);
    match (find("async"), find("throws")) {
        (Some(_), _) => Err("it is async".into()),
        (_, Some(typed)) if !typed.children.is_empty() => Err("it uses typed throws".into()),
        (_, throws) => Ok(throws.is_some()),
    }
}

struct Planner {
    plan: Plan,
    definition: Option<Definition>,
}

impl Planner {
    fn new(result: &'static Type, definition: Option<Definition>) -> Planner {
        let mut plan = Plan::new(Convention::Swift, result.shared());
        let in_memory = definition.as_ref().map(|it| it.returns_in_memory);
        if in_memory.unwrap_or_else(|| is_passed_in_memory(result)) {
            plan.cells.push((Source::Result, Parameter::StructReturn));
        } else {
            plan.result_pieces = pieces(result, 0);
            plan.result_pieces.truncate(MAX_REGISTERS);
        }
        Planner { plan, definition }
    }

    fn ordinary_cells(&self) -> usize {
        self.plan.cells.iter().filter(|cell| matches!(cell.1, Parameter::Value(_))).count()
    }

    fn add_parameters(
        &mut self,
        within: &'static Declarations,
        function: &Tree,
        consumes: bool,
    ) -> Result<(), String> {
        for parameter in function.parameters().unwrap_or_default() {
            let is_plain_element = parameter.kind == Kind::Element { variadic: false };
            let inner = if is_plain_element { &parameter.children[0] } else { parameter };
            let is_consumed = match (inner.kind, &*inner.text) {
                (Kind::Modified, "__owned" | "sending") => true,
                (Kind::Modified, _) | (Kind::FunctionType, "noescape") => false,
                _ => consumes,
            };
            self.add_argument(Type::named(within, parameter)?, is_consumed)?;
        }
        Ok(())
    }

    fn add_argument(&mut self, ty: &'static Type, is_consumed: bool) -> Result<(), String> {
        let index = self.plan.arguments.len();
        self.plan.arguments.push(Argument { ty: ty.shared(), is_consumed });
        self.add_part(index, ty, 0)
    }

    /// A tuple's elements travel as separate arguments would.
    fn add_part(&mut self, index: usize, ty: &'static Type, offset: usize) -> Result<(), String> {
        if let Form::Tuple(elements) = &*ty.form {
            return elements
                .iter()
                .try_for_each(|it| self.add_part(index, it.ty, offset + it.field.offset));
        }
        let stated = self.definition.as_ref().filter(|_| !ty.is_reference());
        let stated = stated.and_then(|it| it.is_address.get(self.ordinary_cells()).copied());
        if !stated.filter(|_| ty.size > 0).unwrap_or_else(|| is_passed_in_memory(ty)) {
            pieces(ty, offset).into_iter().for_each(|it| self.plan.push(Source::Piece(index, it)));
        } else if offset == 0 {
            self.plan.push(Source::Argument(index));
        } else {
            return Err(format!("it takes a tuple that holds {}", ty.name));
        }
        Ok(())
    }

    fn finish(mut self, receiver: Receiver, throws: bool) -> Result<Plan, String> {
        let declared = self.definition.as_ref().map_or(0, |it| it.is_address.len());
        if let Receiver::Value(ty) = receiver
            && self.ordinary_cells() < declared
        {
            pieces(ty, 0).into_iter().for_each(|it| self.plan.push(Source::ReceiverPiece(it)));
        }
        if self.definition.as_ref().is_none_or(|it| it.takes_self) {
            self.plan.cells.push((Source::Receiver, Parameter::SwiftSelf));
        }
        if throws {
            self.plan.cells.push((Source::Constant(0), Parameter::SwiftError));
        }
        if matches!(receiver, Receiver::Conforming) {
            (0..2).for_each(|_| self.plan.push(Source::Constant(0)));
        }
        Ok(self.plan)
    }
}

fn is_passed_in_memory(ty: &'static Type) -> bool {
    is_address_only(ty) || pieces(ty, 0).len() > MAX_REGISTERS
}

fn is_address_only(ty: &'static Type) -> bool {
    let is_pinned = ty.metadata.is_some_and(|metadata| !metadata.can_move());
    let home = ty.home();
    is_pinned
        || match &*ty.form {
            Form::Existential(existential) => !existential.is_class && !existential.is_error,
            Form::Optional(wrapped) => is_address_only(wrapped),
            Form::Tuple(fields) => fields.iter().any(|field| is_address_only(field.ty)),
            // A struct that may change takes `self` in memory even to read it.
            Form::Struct(fields) => {
                let members = home.as_ref().map_or(&[][..], |(all, name)| all.members(Some(name)));
                let getter = members.iter().find(|it| it.role == "getter" && !it.is_static);
                let is_resilient = getter.and_then(Definition::of).is_some_and(|it| it.takes_self);
                is_resilient || fields.iter().any(|field| is_address_only(field.ty))
            }
            Form::Enum(cases) => {
                let mut payloads =
                    cases.iter().filter(|it| !it.is_indirect).filter_map(|it| it.payload);
                home.is_some_and(|it| it.0.has_resilient_enums) || payloads.any(is_address_only)
            }
            _ => false,
        }
}

fn pieces(ty: &'static Type, offset: usize) -> Vec<Piece> {
    let mut leaves = Vec::new();
    add_leaves(ty, 0, &mut leaves);
    let mut merged: Vec<Piece> = Vec::new();
    for leaf in leaves {
        match merged.last_mut() {
            Some(last)
                if !last.is_float && !leaf.is_float && last.offset / 8 == leaf.offset / 8 =>
            {
                last.size = leaf.offset + leaf.size - last.offset;
            }
            _ => merged.push(leaf),
        }
    }
    for piece in merged.iter_mut().filter(|piece| !piece.is_float) {
        // An integer is the smallest aligned unit that covers its bytes.
        let end = piece.offset + piece.size;
        let covers = |unit: &usize| piece.offset / unit == (end - 1) / unit;
        let unit = [1, 2, 4].into_iter().find(covers).unwrap_or(8);
        piece.offset -= piece.offset % unit;
        piece.size = unit;
    }
    merged.into_iter().map(|piece| Piece { offset: piece.offset + offset, ..piece }).collect()
}

fn add_leaves(ty: &'static Type, offset: usize, leaves: &mut Vec<Piece>) {
    match &*ty.form {
        Form::Scalar(scalar) => leaves.push(Piece::of(*scalar, offset)),
        Form::Tuple(fields) | Form::Struct(fields) => {
            fields.iter().for_each(|it| add_leaves(it.ty, offset + it.field.offset, leaves));
        }
        Form::Enum(cases)
            if let [only] = &cases[..]
                && let (Some(payload), false) = (only.payload, only.is_indirect) =>
        {
            add_leaves(payload, offset, leaves);
        }
        _ => {
            let (mut start, end) = (offset, offset + ty.size);
            while start < end {
                let size = (8 - start % 8).min(end - start);
                leaves.push(Piece::integer(start, size));
                start += size;
            }
        }
    }
}
