//! Inline assembly and x86 intrinsics. What ordinary headers bring in needs no compiler; the
//! rest is [built out of line](super::out_of_line).

use perigord_bitcode::{BinaryOp, Call, Constant, ConstantKind, InlineAsm, TypeId, Value, ValueId};
use perigord_engine::{Binary, FaultKind, Type};

use super::emit::{Address, Cell, Cells};
use super::integers::Int;
use super::values::zeros;
use super::{Lowered, Lowering};
use crate::basics::operands::constant_integer;
use crate::basics::shape::{Leaf, Scalar};
use crate::image::Unit;
use crate::image::imports::Import;
use crate::runtime::instructions::{self, REGISTERS};

/// An operand of an assembly statement.
struct Operand<'a> {
    /// Without its modifiers.
    constraint: &'a str,
    is_output: bool,
    is_memory: bool,
    /// Absent for an output that is part of the call's result.
    argument: Option<ValueId>,
}

fn operands<'a>(assembly: &'a InlineAsm, call: &Call) -> Vec<Operand<'a>> {
    let mut arguments = call.arguments.iter().copied();
    let listed =
        assembly.constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with(['~', '!']));
    let operand = |text: &'a str| {
        let (is_output, is_memory) = (text.starts_with('='), text.contains('*'));
        let argument = if is_output && !is_memory { None } else { arguments.next() };
        Operand {
            constraint: text.trim_start_matches(['=', '&', '*', '%']),
            is_output,
            is_memory,
            argument,
        }
    };
    listed.map(operand).collect()
}

/// The instructions, without comments and labels, in lower case and with single spaces.
fn statements(assembly: &InlineAsm) -> Vec<String> {
    let lines = assembly.text.lines().map(|line| line.split('#').next().unwrap_or(""));
    let tidy =
        |statement: &str| Vec::from_iter(statement.split_whitespace()).join(" ").to_lowercase();
    let is_comment = |it: &str| it.starts_with("/*") && it.ends_with("*/");
    lines
        .flat_map(|line| line.split(';'))
        .map(tidy)
        .filter(|it| !it.is_empty() && !is_comment(it))
        .collect()
}

/// Keeps a pausable program in its process.
pub(super) fn pin(unit: &Unit) {
    if unit.image().is_pausable {
        crate::runtime::pins::pin("has assembly whose effects are not known");
    }
}

impl Lowering<'_, '_> {
    pub fn assembly(&mut self, assembly: &InlineAsm, call: &Call, ty: TypeId) -> Lowered<Cells> {
        let (operands, mut statements) = (operands(assembly, call), statements(assembly));
        statements.retain(|it| it != "nop");
        if statements == ["ud2"] {
            self.e.fault(FaultKind::Trap, "the program trapped");
            return Ok(zeros(&self.leaves(ty)?));
        }
        let result = match statements.is_empty() {
            true => self.empty_assembly(&operands, ty)?,
            false => self.register_assembly(&statements, &operands, ty)?,
        };
        let touches_memory =
            assembly.constraints.contains("~{memory}") || operands.iter().any(|it| it.is_memory);
        if statements.is_empty() && touches_memory {
            self.e.b.fence(false);
        }
        if statements.iter().any(|it| it == "syscall") {
            pin(self.unit);
        }
        result.map_or_else(|| Ok(self.assembly_out_of_line(assembly, call, 0, ty)?.1), Ok)
    }

    /// An output is the input that is tied to it. Programs use this to hide a value from the compiler.
    fn empty_assembly(&mut self, operands: &[Operand], ty: TypeId) -> Lowered<Option<Cells>> {
        let (mut cells, mut leaves) = (Cells::new(), self.leaves(ty)?.into_iter());
        for (index, output) in operands.iter().enumerate().filter(|it| it.1.is_output) {
            let tied = operands
                .iter()
                .find(|it| it.constraint.parse() == Ok(index))
                .and_then(|it| it.argument);
            match (output.argument, tied) {
                (Some(_), None) => {}
                (Some(pointer), Some(input)) => {
                    let (place, value) = (self.place(pointer, false)?, self.value(input)?);
                    self.write(place, &self.leaves(self.body.type_of(input))?, &value);
                }
                (None, None) => cells.extend(zeros(leaves.next().as_slice())),
                (None, Some(input)) => {
                    let (Some(to), Ok(from)) = (leaves.next(), self.leaf(self.body.type_of(input)))
                    else {
                        return Ok(None);
                    };
                    let value = self.value(input)?;
                    cells.extend(self.e.bitcast(&value, from, to));
                }
            }
        }
        Ok(Some(cells))
    }

    /// Instructions without operands of their own, such as `cpuid`, whose registers the constraints name.
    fn register_assembly(
        &mut self,
        statements: &[String],
        operands: &[Operand],
        ty: TypeId,
    ) -> Lowered<Option<Cells>> {
        // Headers keep rbx around `cpuid` by swapping it with an operand, which here is rbx itself.
        let is_cpuid = statements.iter().any(|it| it == "cpuid");
        let swaps_rbx = |it: &&String| {
            is_cpuid
                && (it.starts_with("xchg") || it.starts_with("mov"))
                && it.contains("rbx")
                && it.contains('$')
        };
        let code =
            statements.iter().filter(|it| !swaps_rbx(it)).map(|it| instructions::encoding(it));
        let register = |operand: &Operand| {
            let tied = operand.constraint.parse().ok().and_then(|index: usize| operands.get(index));
            let name = match tied.unwrap_or(operand).constraint {
                "r" if is_cpuid => "bx",
                named => named.strip_prefix('{')?.strip_suffix('}')?,
            };
            let short = name
                .strip_prefix(['e', 'r'])
                .filter(|_| !name.contains(char::is_numeric))
                .unwrap_or(name);
            REGISTERS.iter().position(|&it| it == short).filter(|_| !operand.is_memory)
        };
        let (Some(code), Some(registers)) = (
            code.collect::<Option<Vec<_>>>(),
            operands.iter().map(register).collect::<Option<Vec<_>>>(),
        ) else {
            return Ok(None);
        };
        let function = self.function_of(&instructions::with_registers(&code.concat()))?;
        let (top, array) = self.e.push_temporary(8 * REGISTERS.len() as u64, 8);
        let (mut results, mut outputs) = (Cells::new(), Vec::new());
        for (operand, register) in operands.iter().zip(registers) {
            let place = Address::from(array).plus(8 * register as u64);
            match operand.argument {
                Some(input) => {
                    let word = self.word(input)?;
                    self.e.store_scalar(place, Scalar::POINTER, &[word], false);
                }
                None => outputs.push(place),
            }
        }
        self.e.call_c(function, &[(Leaf::scalar(Scalar::POINTER), [array][..].into())], &[])?;
        for (place, leaf) in outputs.into_iter().zip(self.leaves(ty)?) {
            results.extend(self.e.load_scalar(place, leaf.scalar, false));
        }
        self.e.set_side_stack(top);
        Ok(Some(results))
    }

    /// `asm goto`. Gives the number of the label that it jumps to, from 1, or zero; and its outputs.
    pub fn assembly_jump(
        &mut self,
        call: &Call,
        labels: usize,
        ty: TypeId,
    ) -> Lowered<(Cell, Cells)> {
        let Value::Constant(Constant { kind: ConstantKind::InlineAsm(assembly), .. }) =
            self.body.value(call.callee)
        else {
            return Err("`callbr` of something other than assembly".into());
        };
        match (&statements(assembly)[..], labels) {
            _ if assembly.constraints.contains('=') => {}
            ([], _) => return Ok((Cell::word(0), Cells::new())),
            ([jump], 1) if jump.starts_with("jmp $") => return Ok((Cell::word(1), Cells::new())),
            _ => {}
        }
        self.assembly_out_of_line(assembly, call, labels, ty)
    }

    pub fn x86_intrinsic(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        if let Some((kind @ ("addcarry" | "subborrow"), _)) = name.split_once('.')
            && let [carry, a, b] = call.arguments[..]
        {
            let op = if kind == "addcarry" { BinaryOp::Add } else { BinaryOp::Sub };
            let (carry, a, b) = (self.word(carry)?, self.int(a)?, self.int(b)?);
            let carry = self.e.binary(Binary::NotEqual, carry, 0);
            let carry = self.e.resize(&Int::truth(carry), a.bits, false);
            let (partial, first) = self.e.overflowing(op, false, &a, &b);
            let (total, second) = self.e.overflowing(op, false, &partial, &carry);
            let carry: Cell = self.e.binary(Binary::Or, first, second);
            return Ok([&[self.e.reinterpret(carry, Type::I32)], &total.cells[..]].concat().into());
        }
        match self.instruction_call(name, &call.arguments, ty)? {
            Some(cells) => Ok(cells),
            None => self.intrinsic_out_of_line(&format!("x86.{name}"), call, ty),
        }
    }

    pub fn instruction_call(
        &mut self,
        name: &str,
        arguments: &[ValueId],
        ty: TypeId,
    ) -> Lowered<Option<Cells>> {
        let last = arguments.last().and_then(|&last| constant_integer(self.body, last));
        let Some((function, has_last)) = instructions::intrinsic(name, last) else {
            return Ok(None);
        };
        let mut values = Vec::new();
        for &argument in &arguments[..arguments.len() - usize::from(has_last)] {
            values.push((self.leaf(self.body.type_of(argument))?, self.value(argument)?));
        }
        let function = self.function_of(&function)?;
        Ok(Some(self.e.call_c(function, &values, &self.leaves(ty)?)?))
    }

    fn function_of(&mut self, code: &instructions::Code) -> Lowered<Cell> {
        let address = code.address().ok_or("assembly without memory for its code")?;
        Ok(self.e.import(address, Some(Import::Instructions(&code.to_string()))))
    }
}
