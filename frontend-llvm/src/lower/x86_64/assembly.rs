//! The assembly and the scalar intrinsics that ordinary headers bring in.

use perigord_bitcode::{BinaryOp, Call, TypeId};
use perigord_engine::{Binary, Type};

use crate::basics::shape::{Leaf, Scalar};
use crate::lower::assembly::Operand;
use crate::lower::emit::{Address, Cell, Cells};
use crate::lower::integers::Int;
use crate::lower::{Lowered, Lowering};
use crate::runtime::instructions::Code;

/// The registers that [`with_registers`] loads from and stores to an array, in its order.
const REGISTERS: [&str; 10] = ["ax", "cx", "dx", "bx", "si", "di", "r8", "r9", "r10", "r11"];

/// The code of an instruction that names no operand.
fn encoding(instruction: &str) -> Option<&'static [u8]> {
    Some(match instruction {
        "nop" => &[],
        "pause" | "rep nop" => &[0xf3, 0x90],
        "rep" => &[0xf3],
        "cpuid" => &[0x0f, 0xa2],
        "rdtsc" => &[0x0f, 0x31],
        "rdtscp" => &[0x0f, 0x01, 0xf9],
        "xgetbv" => &[0x0f, 0x01, 0xd0],
        "syscall" => &[0x0f, 0x05],
        "lfence" => &[0x0f, 0xae, 0xe8],
        "mfence" => &[0x0f, 0xae, 0xf0],
        "sfence" => &[0x0f, 0xae, 0xf8],
        "int3" => &[0xcc],
        _ => return None,
    })
}

/// A function that runs code with the registers in the array that it is given.
fn with_registers(code: &[u8]) -> Code {
    let numbers = [0_u8, 1, 2, 3, 6, 7, 8, 9, 10, 11];
    let moves = |opcode: u8| {
        // mov register, [rbp + offset], or the reverse.
        let encode = move |(index, number): (u8, u8)| {
            [0x48 | number >> 3 << 2, opcode, 0x45 | (number & 7) << 3, index * 8]
        };
        (0..).zip(numbers).flat_map(encode)
    };
    let mut bytes = vec![0x53, 0x55, 0x48, 0x89, 0xfd]; // push rbx; push rbp; mov rbp, rdi
    bytes.extend(moves(0x8b).chain(code.iter().copied()).chain(moves(0x89)));
    bytes.extend([0x5d, 0x5b]); // pop rbp; pop rbx
    Code::new(bytes)
}

/// The intrinsic that one on 256 bits applies to each half.
fn on_each_half(name: &str) -> Option<String> {
    let (family, rest) = name.split_once('.')?;
    Some(match (family, rest.trim_end_matches(".256")) {
        ("aesni", rest) if name.ends_with(".256") => format!("aesni.{rest}"),
        ("pclmulqdq", "256") => family.into(),
        ("avx", rest @ ("rcp.ps" | "rsqrt.ps")) => format!("sse.{rest}"),
        ("avx", rest @ ("addsub.ps" | "addsub.pd")) => format!("sse3.{rest}"),
        ("avx", "dp.ps") => "sse41.dpps".into(),
        ("avx2", rest @ ("psign.b" | "psign.w" | "psign.d" | "phadd.sw" | "phsub.sw")) => {
            format!("ssse3.{rest}.128")
        }
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    /// Instructions without operands of their own, such as `cpuid`, whose registers the constraints name.
    pub fn register_assembly(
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
        let code = statements.iter().filter(|it| !swaps_rbx(it)).map(|it| encoding(it));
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
        let function = self.function_of(&with_registers(&code.concat()))?;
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
        if name == "avx.vzeroupper" {
            return Ok(Cells::new());
        }
        let (half, parts) = on_each_half(name).map_or((name.into(), 1), |it| (it, 2));
        match self.instruction_call(&half, parts, &call.arguments, ty)? {
            Some(cells) => Ok(cells),
            None => self.intrinsic_out_of_line(&format!("x86.{name}"), call, ty),
        }
    }
}
