//! Global variables, functions, aliases and indirect functions.

use crate::attributes::{AttributeList, AttributeTable};
use crate::error::{Error, Result, ensure};
use crate::instruction::ValueId;
use crate::stream::{Block, Record, alignment};
use crate::types::{TypeId, Types};
use std::sync::Arc;

/// A position in [`Module::globals`](crate::Module::globals).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(pub u32);

impl GlobalId {
    /// The position.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Something with a symbol and an address.
#[derive(Debug)]
pub struct Global {
    /// The symbol, as the linker sees it; empty for an unnamed global.
    pub name: Box<str>,
    /// What it is.
    pub kind: GlobalKind,
    /// The type of what is at the address.
    pub ty: TypeId,
    /// How it is linked.
    pub linkage: Linkage,
    /// Whether it is hidden from other shared objects.
    pub hidden: bool,
    /// Whether each thread has its own.
    pub thread_local: bool,
    /// The stated alignment in bytes, or zero.
    pub align: u64,
    /// The stated section.
    pub section: Option<Arc<str>>,
    /// The name of the group that is kept or dropped as one.
    pub comdat: Option<Arc<str>>,
}

impl Global {
    /// Whether another module or library has to define it.
    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable { initializer, .. } => initializer.is_none(),
            GlobalKind::Function(function) => !function.defined,
            GlobalKind::Alias(_) | GlobalKind::IndirectFunction(_) => false,
        }
    }

    /// The function, if it is one.
    pub fn function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }
}

/// The kinds of global.
#[derive(Debug)]
pub enum GlobalKind {
    /// A variable.
    Variable {
        /// Absent in a declaration.
        initializer: Option<ValueId>,
        /// Whether it is never written.
        constant: bool,
    },
    /// A function.
    Function(Function),
    /// Another name for a constant address.
    Alias(ValueId),
    /// A function whose address the given resolver returns.
    IndirectFunction(ValueId),
}

/// What is known of a function without reading its body.
#[derive(Debug)]
pub struct Function {
    /// How it is called.
    pub convention: CallingConvention,
    /// Its attributes. A declaration may lack some that its calls have.
    pub attributes: AttributeList,
    /// The routine that matches exceptions to its landing pads.
    pub personality: Option<ValueId>,
    pub(crate) defined: bool,
    pub(crate) body: Option<Block>,
}

impl Function {
    /// The size of its body in the file, in bytes.
    pub fn encoded_size(&self) -> usize {
        self.body.as_ref().map_or(0, |block| block.bytes.len())
    }
}

/// A calling convention, named as in LLVM's language reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum CallingConvention {
    C,
    Fast,
    Cold,
    PreserveMost,
    PreserveAll,
    Swift,
    Tail,
    SwiftTail,
    Other(u16),
}

impl CallingConvention {
    pub(crate) fn decode(number: u64) -> Self {
        match number & 0x3ff {
            0 | 78 => Self::C,
            8 => Self::Fast,
            9 => Self::Cold,
            14 => Self::PreserveMost,
            15 => Self::PreserveAll,
            16 => Self::Swift,
            18 => Self::Tail,
            20 => Self::SwiftTail,
            other => Self::Other(other as u16),
        }
    }
}

/// A linkage, named as in LLVM's language reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Linkage {
    External,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Appending,
    Internal,
    Private,
    ExternalWeak,
    Common,
}

impl Linkage {
    /// Whether only its own module can name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    fn decode(number: u64) -> Result<Self> {
        Ok(match number {
            0 | 5 | 6 | 15 => Self::External,
            1 | 16 => Self::Weak,
            2 => Self::Appending,
            3 => Self::Internal,
            4 | 18 => Self::LinkOnce,
            7 => Self::ExternalWeak,
            8 => Self::Common,
            9 | 13 | 14 => Self::Private,
            10 | 17 => Self::WeakOdr,
            11 | 19 => Self::LinkOnceOdr,
            12 => Self::AvailableExternally,
            _ => return Err(Error::Damaged("a global has an unknown linkage")),
        })
    }
}

pub(crate) const VARIABLE: u64 = 7;
pub(crate) const FUNCTION: u64 = 8;
pub(crate) const ALIAS: u64 = 14;
pub(crate) const INDIRECT_FUNCTION: u64 = 18;

/// The tables that the records of globals refer to.
pub(crate) struct GlobalReader<'a> {
    strings: &'a [u8],
    /// Names may overlap in the table, so without a budget a small file could claim gigabytes of them.
    name_budget: usize,
    pub sections: Vec<Arc<str>>,
    comdats: Vec<Arc<str>>,
}

impl<'a> GlobalReader<'a> {
    pub fn new(strings: &'a [u8]) -> Self {
        Self { strings, name_budget: strings.len() * 4, sections: Vec::new(), comdats: Vec::new() }
    }

    fn name(&mut self, record: &Record) -> Result<Box<str>> {
        let bytes = self
            .strings
            .get(record.get(0) as usize..)
            .and_then(|rest| rest.get(..record.get(1) as usize));
        let bytes = bytes.ok_or(Error::Damaged("a name lies outside the string table"))?;
        self.name_budget =
            self.name_budget.checked_sub(bytes.len()).ok_or(Error::Damaged("names overlap"))?;
        // A leading 1 only tells the code generator not to decorate the name.
        Ok(String::from_utf8_lossy(bytes.strip_prefix(&[1]).unwrap_or(bytes)).into())
    }

    pub fn comdat(&mut self, record: &Record) -> Result<()> {
        let name = self.name(record)?;
        self.comdats.push(name.into());
        Ok(())
    }

    pub fn global(
        &mut self,
        record: &Record,
        types: &Types,
        attributes: &AttributeTable,
    ) -> Result<Global> {
        ensure(record.operands.len() >= 6, "a global's record is too short")?;
        let field = |index: usize| record.get(index + 2);
        let value = |number: u64| ValueId(number.min(u32::MAX.into()) as u32);
        let optional_value = |index| field(index).checked_sub(1).map(value);
        let entry = |table: &[Arc<str>], index| match field(index).checked_sub(1) {
            None => Ok(None),
            Some(n) => table
                .get(n as usize)
                .cloned()
                .map(Some)
                .ok_or(Error::Damaged("a section or comdat is missing")),
        };
        let mut global = Global {
            name: self.name(record)?,
            kind: GlobalKind::Alias(value(field(2))),
            ty: types.numbered(field(0))?,
            linkage: Linkage::decode(field(3))?,
            hidden: field(4) == 1,
            thread_local: false,
            align: 0,
            section: None,
            comdat: None,
        };
        match record.code {
            VARIABLE => {
                global.kind = GlobalKind::Variable {
                    initializer: optional_value(2),
                    constant: field(1) & 1 != 0,
                };
                global.align = alignment(field(4))?;
                global.section = entry(&self.sections, 5)?;
                global.hidden = field(6) == 1;
                global.thread_local = field(7) != 0;
                global.comdat = entry(&self.comdats, 11)?;
            }
            FUNCTION => {
                ensure(types.function(global.ty).is_some(), "a function's type is no signature")?;
                global.kind = GlobalKind::Function(Function {
                    convention: CallingConvention::decode(field(1)),
                    attributes: attributes.get(field(4))?,
                    personality: optional_value(14),
                    defined: field(2) == 0,
                    body: None,
                });
                global.align = alignment(field(5))?;
                global.section = entry(&self.sections, 6)?;
                global.hidden = field(7) == 1;
                global.comdat = entry(&self.comdats, 12)?;
            }
            ALIAS => global.thread_local = field(6) != 0,
            _ => global.kind = GlobalKind::IndirectFunction(value(field(2))),
        }
        Ok(global)
    }
}
