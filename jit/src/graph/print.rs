//! The text form of a graph.

use std::fmt::{self, Display, Formatter};

use perigord_ast::tree::Input;

use super::{Callee, End, Graph, Id, Op};

impl Graph {
    fn print_args(&self, f: &mut Formatter<'_>, args: &[Id]) -> fmt::Result {
        args.iter().map(|&arg| self.resolve(arg)).try_for_each(|arg| match self[arg].op {
            Op::Constant(bits) => write!(f, " {}", Input::Constant(self[arg].ty, bits)),
            Op::Spilled(offset) => write!(f, " [{offset}]"),
            _ => write!(f, " v{arg}"),
        })
    }

    fn print_node(&self, f: &mut Formatter<'_>, id: Id) -> fmt::Result {
        let node = &self[id];
        match node.op {
            Op::Guard { expect, deopt } => {
                write!(f, "Guard{}", if expect { "" } else { "Not" })?;
                self.print_args(f, &node.args[..1])?;
                write!(f, " else {:?}:", self.deopts[deopt as usize].reason)?;
                return self.print_args(f, &node.args[1..]);
            }
            Op::FrameState(_) => write!(f, "FrameState")?,
            Op::Safepoint { .. } => write!(f, "Safepoint")?,
            Op::Spill(offset) => write!(f, "Spill({offset})")?,
            Op::Vector(op) => write!(f, "v{id} = {op:?}")?,
            Op::Halves(op) => write!(f, "v{id} = {op:?}")?,
            Op::Store(access) if node.is_vector => write!(f, "Store.Vector{:+}", access.offset)?,
            Op::Load(access) if node.is_vector => {
                write!(f, "v{id} = Load.Vector{:+}", access.offset)?
            }
            Op::Store(access) => write!(f, "Store.{:?}{:+}", access.width, access.offset)?,
            Op::Load(access) => write!(f, "v{id} = Load.{:?}{:+}", access.width, access.offset)?,
            Op::Unary(op) => write!(f, "v{id} = {op:?}")?,
            Op::Binary(op) => write!(f, "v{id} = {op:?}.{}", self[node.args[0]].ty)?,
            Op::Divide(op) => write!(f, "v{id} = {op:?}.{}", node.ty)?,
            Op::Allocate { bytes, .. } => write!(f, "v{id} = Allocate({bytes})")?,
            Op::Call(call) => match &self.calls[call as usize].callee {
                Callee::Function(function) => write!(f, "v{id} = Call({})", function.name())?,
                Callee::Record => write!(f, "v{id} = CallIndirect")?,
                Callee::Native(_) | Callee::Leaf(_) => write!(f, "v{id} = CallNative")?,
                Callee::Builtin(builtin, _) => write!(f, "v{id} = Builtin({})", builtin.name)?,
                Callee::Site(site, _) => write!(f, "v{id} = Site({})", site.name())?,
                Callee::Fault(_) => write!(f, "v{id} = Fault")?,
            },
            other => write!(f, "v{id} = {other:?}")?,
        }
        self.print_args(f, &node.args)?;
        f.write_str(if node.is_wide { ", wide" } else { "" })?;
        match node.op {
            Op::Load(access) | Op::Store(access) if 1 << node.scale != access.width.bytes() => {
                write!(f, ", scaled by {}", 1 << node.scale)
            }
            _ => Ok(()),
        }
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, block) in self.blocks.iter().enumerate() {
            write!(f, "b{id}")?;
            block.params.iter().try_for_each(|&param| match self[param].is_vector {
                true => write!(f, " v{param}:vector"),
                false => write!(f, " v{param}:{}", self[param].ty),
            })?;
            writeln!(f, ": x{:.2}", block.frequency)?;
            for &node in &block.body {
                write!(f, "    ")?;
                self.print_node(f, node)?;
                writeln!(f)?;
            }
            match &block.end {
                End::TailCall(_) => write!(f, "    TailCall")?,
                other => write!(f, "    {other:?}")?,
            }
            self.print_args(f, &block.args)?;
            block.targets.iter().try_for_each(|target| write!(f, " b{target}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
