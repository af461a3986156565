//! Has clang build assembly, or an intrinsic, that Perigord does not know itself.
//!
//! The call is wrapped in a function that reads its arguments from a buffer and writes its result
//! there. That is built, once and only when it is reached, as a shared library in the cache.

use std::fmt::Write;

use perigord_bitcode::{
    Call, Constant, ConstantKind, GlobalId, InlineAsm, Op, Type, TypeId, Types, Value, ValueId,
};
use perigord_engine::raw::Signature;
use perigord_engine::{Builder, FaultKind};

use super::assembly::pin;
use super::emit::{Cell, Cells, Emitter};
use super::memory::Place;
use super::passing::WORD;
use super::{Lowered, Lowering};
use crate::basics::assembly::{has_exposing_function, switches_stacks};
use crate::basics::names;
use crate::basics::operands::constant_integer;
use crate::image::Unit;
use crate::toolchain;

/// Every value in the buffer has a place this large, and as aligned.
const PLACE: u64 = 256;

/// A string as LLVM's assembly quotes it.
fn quoted(text: &str) -> String {
    let escaped: String = text.bytes().map(|byte| format!("\\{byte:02X}")).collect();
    format!("\"{escaped}\"")
}

/// A type without the names that only its own module knows.
fn spelled(types: &Types, ty: TypeId) -> String {
    match &types[ty] {
        Type::Struct(it) if it.name.is_none() => {
            format!(
                "{{ {} }}",
                Vec::from_iter(it.fields.iter().map(|&field| spelled(types, field))).join(", ")
            )
        }
        Type::Struct(_) | Type::Array { .. } | Type::Opaque(_) => {
            format!("[{} x i8]", types.size(ty))
        }
        _ => types.display(ty).to_string(),
    }
}

/// Assembly as the callee of an instruction.
fn callee(assembly: &InlineAsm, constraints: &str) -> Result<String, String> {
    if switches_stacks(&assembly.text) {
        return Err("assembly that switches stacks".into());
    }
    let syntax = if assembly.intel_syntax { "inteldialect" } else { "" };
    Ok(format!("asm sideeffect {syntax} {}, {}", quoted(&assembly.text), quoted(constraints)))
}

/// Fills the builder of a `naked` function, whose assembly is all of its machine code.
pub(crate) fn naked_function(
    builder: &mut Builder,
    unit: &Unit,
    function: GlobalId,
    signature: &'static Signature,
) {
    let build = || {
        let body = unit.module.body(function).map_err(|error| error.to_string())?;
        let body = body.expect("only definitions are lowered");
        let mut text = "define void @wrapper() naked noinline {\n".to_owned();
        for instruction in body.instructions().iter().filter(|it| !matches!(it.op, Op::Unreachable))
        {
            match instruction.op.call().map(|call| (body.value(call.callee), &call.arguments[..])) {
                Some((Value::Constant(Constant { kind: ConstantKind::InlineAsm(it), .. }), [])) => {
                    if has_exposing_function(&it.text) {
                        return Err("it saves the registers for a collector".into());
                    }
                    _ = writeln!(text, "  call void {}()", callee(it, &it.constraints)?)
                }
                _ => return Err("it holds more than assembly without operands".into()),
            }
        }
        toolchain::native_function(&(text + "  unreachable\n}\n"), c"wrapper")
    };
    pin(unit);
    let mut e = Emitter::new(builder);
    match build() {
        Ok(address) => {
            let arguments = e.parameters(signature);
            let address = e.import(address, None);
            let results = e.call(address, signature, &arguments);
            e.give(&results);
        }
        Err(cause) => {
            let (file, name) =
                (unit.path.display(), names::display(&unit.module.global(function).name));
            e.fault(
                FaultKind::Unsupported,
                format!("{file}: the naked function `{name}` is not supported: {cause}"),
            );
        }
    }
}

/// What a wrapper does.
struct Wrapped<'a> {
    /// For an error.
    what: String,
    callee: String,
    arguments: &'a [ValueId],
    /// How many labels it may jump to.
    labels: usize,
}

impl Lowering<'_, '_> {
    /// Gives the number of the label that it jumps to, from 1, or zero; and its outputs.
    pub fn assembly_out_of_line(
        &mut self,
        assembly: &InlineAsm,
        call: &Call,
        labels: usize,
        ty: TypeId,
    ) -> Lowered<(Cell, Cells)> {
        pin(self.unit);
        let (mut constraints, mut arguments) =
            (Vec::from_iter(assembly.constraints.split(',')), &call.arguments[..]);
        // LLVM 14 passes the labels as the last operands.
        if labels > 0 && !assembly.constraints.contains('!') {
            let operands = constraints.iter_mut().rev().filter(|it| !it.starts_with('~'));
            operands.take(labels).for_each(|constraint| *constraint = "!i");
            arguments = &arguments[..arguments.len().saturating_sub(labels)];
        }
        let what = format!("the assembly `{}`", assembly.text.escape_debug());
        let callee = callee(assembly, &constraints.join(","))?;
        self.out_of_line(Wrapped { what, callee, arguments, labels }, call, ty)
    }

    pub fn intrinsic_out_of_line(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        let (what, callee) = (
            format!("the intrinsic `llvm.{name}`"),
            format!("@{}", quoted(&format!("llvm.{name}"))),
        );
        Ok(self
            .out_of_line(Wrapped { what, callee, arguments: &call.arguments, labels: 0 }, call, ty)?
            .1)
    }

    /// The buffer holds the result, the arguments, and the label's number.
    fn out_of_line(&mut self, wrapped: Wrapped, call: &Call, ty: TypeId) -> Lowered<(Cell, Cells)> {
        let Wrapped { what, callee, arguments, labels } = wrapped;
        let types = self.types;
        let argument_types = arguments.iter().map(|&argument| self.body.type_of(argument));
        if argument_types.clone().chain([ty]).any(|ty| types.size(ty) > PLACE) {
            return Err(what.into());
        }
        let (result, mut text, mut passed) = (spelled(types, ty), String::new(), Vec::new());
        if callee.starts_with('@') {
            let params = Vec::from_iter(argument_types.map(|ty| spelled(types, ty))).join(", ");
            _ = writeln!(text, "declare {result} {callee}({params})");
        }
        text += "define void @wrapper(ptr %buffer) nounwind {\n";
        let label_at = PLACE * (arguments.len() as u64 + 1);
        let (top, buffer) = self.e.push_temporary(label_at + 8, 64);
        for (index, &argument) in arguments.iter().enumerate() {
            let (ty, at) = (self.body.type_of(argument), PLACE * (index as u64 + 1));
            let name = spelled(types, ty);
            // Constants stay constants, since they may have to be immediates.
            if let Some(value) = constant_integer(self.body, argument) {
                passed.push(format!("{name} {value}"));
                continue;
            }
            let (place, value) = (Place::at(buffer.plus(at)), self.value(argument)?);
            self.write(place, &self.leaves(ty)?, &value);
            _ = writeln!(text, "  %at{index} = getelementptr i8, ptr %buffer, i64 {at}");
            _ = writeln!(text, "  %value{index} = load {name}, ptr %at{index}, align 64");
            let pointee = call
                .attributes
                .parameter(index)
                .pointee()
                .map(|it| format!("elementtype({})", spelled(types, it)));
            passed.push(format!("{name} {} %value{index}", pointee.unwrap_or_default()));
        }
        let (assigned, passed) =
            (if ty == TypeId::VOID { "" } else { "%result =" }, passed.join(", "));
        let targets = Vec::from_iter((1..=labels).map(|it| format!("label %exit{it}"))).join(", ");
        _ = match labels {
            0 => writeln!(text, "  {assigned} call {result} {callee}({passed})\n  br label %exit0"),
            _ => writeln!(
                text,
                "  {assigned} callbr {result} {callee}({passed}) to label %exit0 [{targets}]"
            ),
        };
        for label in 0..=labels {
            _ = writeln!(text, "exit{label}:");
            if ty != TypeId::VOID {
                _ = writeln!(text, "  store {result} %result, ptr %buffer, align 64");
            }
            _ = writeln!(text, "  %label{label} = getelementptr i8, ptr %buffer, i64 {label_at}");
            _ = writeln!(text, "  store i64 {label}, ptr %label{label}\n  ret void");
        }
        text += "}\n";
        let context = format!("{}: {what} needs clang", self.unit.path.display());
        self.e.call_out_of_line(text, context, buffer);
        let value = self.read(Place::at(buffer), &self.leaves(ty)?);
        let label = if labels == 0 {
            Cell::word(0)
        } else {
            self.read(Place::at(buffer.plus(label_at)), &WORD)[0]
        };
        self.e.set_side_stack(top);
        Ok((label, value))
    }
}
