//! Inline assembly, and intrinsics that are one instruction. What ordinary headers bring in needs no compiler; the
//! rest is [built out of line](super::out_of_line).

use perigord_bitcode::{Call, Constant, ConstantKind, InlineAsm, TypeId, Value, ValueId};
use perigord_engine::FaultKind;

use super::emit::{Cell, Cells};
use super::values::zeros;
use super::{Lowered, Lowering};
use crate::basics::operands::constant_integer;
use crate::basics::shape::Leaf;
use crate::image::Unit;
use crate::image::imports::Import;
use crate::runtime::instructions;

/// An operand of an assembly statement.
pub(super) struct Operand<'a> {
    /// Without its modifiers.
    pub constraint: &'a str,
    pub is_output: bool,
    pub is_memory: bool,
    /// Absent for an output that is part of the call's result.
    pub argument: Option<ValueId>,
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

fn reads_stack_pointer(statement: &str) -> bool {
    let forms =
        ["mov%rsp,$0", "movq%rsp,$0", "mov$0,rsp", "mov$0,sp", "mov${0:x},sp", "mov${0:q},rsp"];
    forms.contains(&&*statement.replace(' ', ""))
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
        let aligns =
            |it: &str| [".p2align ", ".balign ", ".align "].iter().any(|name| it.starts_with(name));
        statements.retain(|it| it != "nop" && !aligns(it));
        if matches!(&statements[..], [only] if ["ud2", "brk", "udf"].contains(&&**only)) {
            self.e.fault(FaultKind::Trap, "the program trapped");
            return Ok(zeros(&self.leaves(ty)?));
        }
        // A guest compares it with the addresses of its variables.
        if let ([only], [output]) = (&statements[..], &operands[..])
            && reads_stack_pointer(only)
            && !output.is_memory
        {
            return Ok([self.stack_pointer()].into_iter().collect());
        }
        let touches_memory =
            assembly.constraints.contains("~{memory}") || operands.iter().any(|it| it.is_memory);
        let is_x86 = !self.unit.module.triple().starts_with("aarch64");
        if touches_memory && is_x86 && !statements.is_empty() {
            self.e.b.fence(false);
        }
        let result = match statements.is_empty() {
            true => self.empty_assembly(&operands, ty)?,
            false if is_x86 => match self.register_assembly(&statements, &operands, ty)? {
                None => self.integer_assembly(&statements, assembly.intel_syntax, &operands, ty),
                cells => cells,
            },
            false => self.aarch64_assembly(&statements, ty)?,
        };
        if touches_memory && (is_x86 || statements.is_empty()) {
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
            ([jump], 1) if ["jmp $", "b $"].iter().any(|it| jump.starts_with(it)) => {
                return Ok((Cell::word(1), Cells::new()));
            }
            _ => {}
        }
        self.assembly_out_of_line(assembly, call, labels, ty)
    }

    /// Calls an intrinsic's instruction on each of so many parts of its operands.
    pub fn instruction_call(
        &mut self,
        name: &str,
        parts: u32,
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
        let narrowed = |leaf: Leaf| Leaf { lanes: leaf.lanes / parts, ..leaf };
        let (mut cells, result) =
            (Cells::new(), Vec::from_iter(self.leaves(ty)?.into_iter().map(narrowed)));
        for part in 0..parts as usize {
            let own = |(leaf, all): &(Leaf, Cells)| {
                (
                    narrowed(*leaf),
                    all[part * narrowed(*leaf).cells()..][..narrowed(*leaf).cells()].into(),
                )
            };
            cells.extend(self.e.call_c(
                function,
                &Vec::from_iter(values.iter().map(own)),
                &result,
            )?);
        }
        Ok(Some(cells))
    }

    pub fn function_of(&mut self, code: &instructions::Code) -> Lowered<Cell> {
        let address = code.address().ok_or("assembly without memory for its code")?;
        Ok(self.e.import(address, Some(Import::Instructions(&code.to_string()))))
    }
}
