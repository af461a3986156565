//! The text form of a tree.

use std::fmt::{self, Display, Formatter};

use super::{Action, Input, Terminator, Tree};
use crate::Type;

impl Display for Input {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Input::Variable(variable) => write!(f, "%{variable}"),
            Input::Constant(Type::I32, cell) => write!(f, "{}", cell as i32),
            Input::Constant(Type::I64, cell) => write!(f, "{}", cell as i64),
            Input::Constant(Type::F32, cell) => write!(f, "{:?}", f32::from_bits(cell as u32)),
            Input::Constant(Type::F64, cell) => write!(f, "{:?}", f64::from_bits(cell)),
            // Only the bits: the compiler's thread prints too, and must not read the heap.
            Input::Constant(Type::Value, cell) => write!(f, "{cell:#x}"),
        }
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Action::Unary(op, ty) => write!(f, "{op:?}.{ty}"),
            Action::Binary(op, ty) => write!(f, "{op:?}.{ty}"),
            Action::Vector(op) => write!(f, "{op:?}"),
            Action::Divide(op, ty) => write!(f, "{op:?}.{ty}"),
            Action::Load(access) => write!(f, "Load.{:?}{:+}", access.width, access.offset),
            Action::Store(access) => write!(f, "Store.{:?}{:+}", access.width, access.offset),
            Action::Allocate { bytes, .. } => write!(f, "Allocate({bytes})"),
            Action::Import(name) => write!(f, "Import({})", name.as_deref().unwrap_or("")),
            Action::CallAddress(_) => write!(f, "CallAddress"),
            _ => write!(f, "{self:?}"),
        }
    }
}

impl Display for Tree {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "tree {}", self.name)?;
        for (index, ty) in self.variables[..self.parameter_count as usize].iter().enumerate() {
            write!(f, " %{index}:{ty}")?;
        }
        for (id, block) in self.blocks.iter().enumerate() {
            write!(f, "\nb{id}:")?;
            if let Some(handler) = block.handler {
                write!(f, " catch b{handler}")?;
            }
            for statement in &block.statements {
                write!(f, "\n    ")?;
                statement.outputs.clone().try_for_each(|output| write!(f, "%{output} = "))?;
                write!(f, "{}", statement.action)?;
                statement.inputs.iter().try_for_each(|input| write!(f, " {input}"))?;
            }
            match &block.terminator {
                Terminator::TailCall(_) => write!(f, "\n    TailCall")?,
                other => write!(f, "\n    {other:?}")?,
            }
            block.inputs.iter().try_for_each(|input| write!(f, " {input}"))?;
            block.targets.iter().try_for_each(|target| write!(f, " b{target}"))?;
        }
        Ok(())
    }
}
