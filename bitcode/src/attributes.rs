//! Attributes of functions, calls, results and parameters.

use crate::error::{Error, Result};
use crate::stream::{Reader, Record};
use crate::types::{TypeId, Types};
use std::collections::HashMap;
use std::sync::Arc;

/// An attribute, named as in LLVM's language reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Attribute {
    AlwaysInline = 2,
    ByVal = 3,
    InReg = 5,
    Naked = 7,
    Nest = 8,
    NoAlias = 9,
    NoBuiltin = 10,
    NoInline = 14,
    NoReturn = 17,
    NoUnwind = 18,
    Returned = 22,
    ReturnsTwice = 23,
    SignExt = 24,
    StructRet = 29,
    ZeroExt = 34,
    Cold = 36,
    OptimizeNone = 37,
    NonNull = 39,
    SwiftSelf = 46,
    SwiftError = 47,
    StrictFp = 54,
    WillReturn = 61,
    SwiftAsync = 75,
    ElementType = 77,
}

const ALIGN: u64 = 1;
const STACK_ALIGN: u64 = 25;
const READ_NONE: u64 = 20;
const READ_ONLY: u64 = 21;
const ARGUMENT_MEMORY_ONLY: u64 = 45;
const WRITE_ONLY: u64 = 52;
const MEMORY: u64 = 86;

/// What a function may do to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects {
    /// It may read.
    pub reads: bool,
    /// It may write.
    pub writes: bool,
    /// It touches only what its pointer arguments point to.
    pub only_arguments: bool,
}

/// The attributes in one position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AttributeSet {
    kinds: u128,
    align: Option<u64>,
    pointee: Option<TypeId>,
    memory: Option<u32>,
    fuses: bool,
    is_overaligned: bool,
}

impl AttributeSet {
    /// Whether the attribute is present.
    pub fn has(&self, attribute: Attribute) -> bool {
        self.has_kind(attribute as u64)
    }

    fn has_kind(&self, kind: u64) -> bool {
        self.kinds >> kind & 1 != 0
    }

    /// Whether the function's `target-features` include fused multiply-add.
    pub fn targets_fma(&self) -> bool {
        self.fuses
    }

    /// Whether `alignstack` asks for more than a word.
    pub fn is_overaligned_on_stack(&self) -> bool {
        self.is_overaligned
    }

    /// The `align` attribute, in bytes.
    pub fn align(&self) -> Option<u64> {
        self.align
    }

    /// The type named by `byval`, `sret` or `elementtype`.
    pub fn pointee(&self) -> Option<TypeId> {
        self.pointee
    }

    /// The `memory` attribute, or the older attributes that it replaced.
    pub fn memory(&self) -> MemoryEffects {
        match self.memory {
            // Two bits for each kind of location, arguments first.
            Some(bits) => MemoryEffects {
                reads: bits & 0x5555_5555 != 0,
                writes: bits & 0xaaaa_aaaa != 0,
                only_arguments: bits >> 2 == 0,
            },
            None => MemoryEffects {
                reads: !self.has_kind(READ_NONE) && !self.has_kind(WRITE_ONLY),
                writes: !self.has_kind(READ_NONE) && !self.has_kind(READ_ONLY),
                only_arguments: self.has_kind(READ_NONE) || self.has_kind(ARGUMENT_MEMORY_ONLY),
            },
        }
    }
}

/// The attributes of a function or call, of its result and of its parameters. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct AttributeList(Option<Arc<[(u32, AttributeSet)]>>);

impl AttributeList {
    /// Those of the function or call as a whole.
    pub fn function(&self) -> AttributeSet {
        self.at(u32::MAX)
    }

    /// Those of the result.
    pub fn result(&self) -> AttributeSet {
        self.at(0)
    }

    /// Those of a parameter, counted from zero.
    pub fn parameter(&self, index: usize) -> AttributeSet {
        self.at(index as u32 + 1)
    }

    fn at(&self, position: u32) -> AttributeSet {
        let sets = self.0.as_deref().unwrap_or_default();
        sets.binary_search_by_key(&position, |set| set.0)
            .map(|found| sets[found].1)
            .unwrap_or_default()
    }
}

/// A module's attribute lists by number.
#[derive(Default)]
pub(crate) struct AttributeTable(Vec<AttributeList>);

impl AttributeTable {
    pub fn get(&self, number: u64) -> Result<AttributeList> {
        let Some(index) = number.checked_sub(1) else { return Ok(AttributeList::default()) };
        self.0
            .get(index as usize)
            .cloned()
            .ok_or(Error::Damaged("an attribute list's number is out of range"))
    }

    pub fn read(mut groups: Reader<'_>, mut lists: Reader<'_>, types: &Types) -> Result<Self> {
        let mut record = Record::default();
        let mut by_number = HashMap::new();
        while groups.next_record(&mut record)? {
            by_number.insert(record.get(0), (record.get(1) as u32, read_group(&record, types)?));
        }
        let mut table = Vec::new();
        while lists.next_record(&mut record)? {
            let sets: Option<Vec<_>> =
                record.operands.iter().map(|number| by_number.get(number).copied()).collect();
            let mut sets = sets.ok_or(Error::Damaged("an attribute group is missing"))?;
            sets.sort_by_key(|set| set.0);
            table.push(AttributeList(Some(sets.into())));
        }
        Ok(Self(table))
    }
}

fn read_group(record: &Record, types: &Types) -> Result<AttributeSet> {
    let mut fields = record.fields();
    fields.take(2)?;
    let mut set = AttributeSet::default();
    while !fields.is_empty() {
        let form = fields.next()?;
        if let 3 | 4 = form {
            // A string key, with a string value in form 4.
            let mut string = || {
                let length =
                    fields.0.iter().position(|&letter| letter == 0).unwrap_or(fields.0.len());
                fields.take(length as u64 + 1).map(|letters| &letters[..length])
            };
            let (key, value) = (string()?, if form == 4 { string()? } else { &[] });
            let is = |letters: &[u64], word: &str| {
                letters.iter().copied().eq(word.bytes().map(u64::from))
            };
            set.fuses |= is(key, "target-features")
                && value.split(|&it| it == b','.into()).any(|it| is(it, "+fma"));
            continue;
        }
        let kind = fields.next()?;
        if kind < 128 {
            set.kinds |= 1 << kind;
        }
        match form {
            0 | 5 => {}
            1 => match (kind, fields.next()?) {
                (STACK_ALIGN, bytes) => set.is_overaligned = bytes > 8,
                (ALIGN, bytes) => {
                    set.align =
                        Some(bytes).filter(|bytes| bytes.is_power_of_two() && *bytes <= 1 << 32)
                }
                (MEMORY, bits) => set.memory = Some(bits as u32),
                _ => {}
            },
            6 => set.pointee = Some(types.numbered(fields.next()?)?),
            7 | 8 => {
                let ranges = if form == 8 { fields.next()? } else { 1 };
                let width = fields.next()?;
                for _ in 0..ranges {
                    fields.skip_range(width)?;
                }
            }
            _ => return Err(Error::Damaged("an attribute is of an unknown form")),
        }
    }
    Ok(set)
}
