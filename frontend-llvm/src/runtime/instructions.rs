//! Intrinsics and assembly, run as the instructions that they stand for. Each is a tiny C function.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::native::{CodeBlock, leaves};
use crate::processor::{INTRINSICS, RETURN};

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

impl Code {
    /// One that may do anything.
    pub fn new(bytes: Vec<u8>) -> Code {
        Code { bytes, is_leaf: false }
    }

    /// Reads what it displays as.
    pub fn parse(text: &str) -> Option<Code> {
        let mut words = text.split(' ');
        let is_leaf = words.next()?.parse().ok()?;
        Some(Code { bytes: words.map(|it| it.parse().ok()).collect::<Option<_>>()?, is_leaf })
    }

    /// That of the function, unless there is no memory for it.
    pub fn address(&self) -> Option<usize> {
        static MADE: Mutex<BTreeMap<Vec<u8>, CodeBlock>> = Mutex::new(BTreeMap::new());
        let code = [&self.bytes[..], RETURN].concat();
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
