//! x86 intrinsics and assembly, run as the instructions that they stand for.
//!
//! Each is a tiny C function: vectors come in xmm0 to xmm2, and integers in rdi and rsi.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::native::{CodeBlock, leaves};

const RETURN: u8 = 0xc3;

/// A name without its `llvm.x86.`, then its code in hexadecimal. `ib` is the last argument, a constant.
const INTRINSICS: &str = include_str!("instructions.txt");

/// The instructions of a function, without its return.
pub(crate) struct Code {
    bytes: Vec<u8>,
    is_leaf: bool,
}

/// The function for an intrinsic, and whether it has the last argument built in.
pub(crate) fn intrinsic(name: &str, last: Option<u64>) -> Option<(Code, bool)> {
    let code = INTRINSICS.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
    let byte = |word| {
        if word == "ib" { last.map(|it| it as u8) } else { u8::from_str_radix(word, 16).ok() }
    };
    let bytes: Vec<_> = code.split_whitespace().map(byte).collect::<Option<_>>()?;
    Some((Code { bytes, is_leaf: true }, code.contains("ib")))
}

/// The registers that [`with_registers`] loads from and stores to an array, in its order.
pub(crate) const REGISTERS: [&str; 10] =
    ["ax", "cx", "dx", "bx", "si", "di", "r8", "r9", "r10", "r11"];

/// The code of an instruction that names no operand.
pub(crate) fn encoding(instruction: &str) -> Option<&'static [u8]> {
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
pub(crate) fn with_registers(code: &[u8]) -> Code {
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
    Code { bytes, is_leaf: false }
}

impl Code {
    /// Reads what it displays as.
    pub fn parse(text: &str) -> Option<Code> {
        let mut words = text.split(' ');
        let is_leaf = words.next()?.parse().ok()?;
        Some(Code { bytes: words.map(|it| it.parse().ok()).collect::<Option<_>>()?, is_leaf })
    }

    /// That of the function, unless there is no memory for it.
    pub fn address(&self) -> Option<usize> {
        static MADE: Mutex<BTreeMap<Vec<u8>, CodeBlock>> = Mutex::new(BTreeMap::new());
        let code = [&self.bytes[..], &[RETURN]].concat();
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        if !made.contains_key(&code) {
            made.insert(code.clone(), CodeBlock::new(&code).ok()?);
        }
        let address = made[&code].start();
        if self.is_leaf {
            // SAFETY: it only runs an intrinsic's instructions, and is never freed.
            unsafe { leaves::declare(address) };
        }
        Some(address)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.is_leaf)?;
        self.bytes.iter().try_for_each(|byte| write!(f, " {byte}"))
    }
}
