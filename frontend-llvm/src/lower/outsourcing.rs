//! Has clang build assembly, or an intrinsic, that Perigord does not know itself.
//!
//! The call is wrapped in a function that reads its arguments from a buffer and writes its result
//! there. That is built, once and only when it is reached, as a shared library in the cache.

use std::fmt::Write;

use perigord_bitcode::{Call, InlineAsm, Type, TypeId, Types};

use super::emit::Cells;
use super::memory::Place;
use super::values::constant_integer;
use super::{Lowered, Lowering};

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

impl Lowering<'_, '_> {
    pub fn outsource_assembly(
        &mut self,
        assembly: &InlineAsm,
        call: &Call,
        ty: TypeId,
    ) -> Lowered<Cells> {
        let syntax = if assembly.intel_syntax { "inteldialect" } else { "" };
        let callee = format!(
            "asm sideeffect {syntax} {}, {}",
            quoted(&assembly.text),
            quoted(&assembly.constraints)
        );
        self.outsource(
            format!("the assembly `{}`", assembly.text.escape_debug()),
            &callee,
            false,
            call,
            ty,
        )
    }

    pub fn outsource_intrinsic(&mut self, name: &str, call: &Call, ty: TypeId) -> Lowered<Cells> {
        let callee = format!("@{}", quoted(&format!("llvm.{name}")));
        self.outsource(format!("the intrinsic `llvm.{name}`"), &callee, true, call, ty)
    }

    fn outsource(
        &mut self,
        what: String,
        callee: &str,
        declare: bool,
        call: &Call,
        ty: TypeId,
    ) -> Lowered<Cells> {
        let types = self.types;
        let argument_types = call.arguments.iter().map(|&argument| self.body.type_of(argument));
        if argument_types.clone().chain([ty]).any(|ty| types.size(ty) > PLACE) {
            return Err(what.into());
        }
        let (result, mut text, mut passed) = (spelled(types, ty), String::new(), Vec::new());
        if declare {
            let params = Vec::from_iter(argument_types.map(|ty| spelled(types, ty))).join(", ");
            _ = writeln!(text, "declare {result} {callee}({params})");
        }
        text += "define void @wrapper(ptr %buffer) nounwind {\n";
        let (top, buffer) = self.e.push_temporary(PLACE * (call.arguments.len() as u64 + 1), 64);
        for (index, &argument) in call.arguments.iter().enumerate() {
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
        let statement = format!("call {result} {callee}({})", passed.join(", "));
        _ = match ty {
            TypeId::VOID => writeln!(text, "  {statement}"),
            _ => writeln!(
                text,
                "  %result = {statement}\n  store {result} %result, ptr %buffer, align 64"
            ),
        };
        text += "  ret void\n}\n";
        let context = format!("{}: {what} needs clang", self.unit.path.display());
        self.e.call_outsourced(text, context, buffer);
        let value = self.read(Place::at(buffer), &self.leaves(ty)?);
        self.e.set_side_stack(top);
        Ok(value)
    }
}
