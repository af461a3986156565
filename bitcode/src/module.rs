//! A module: everything outside function bodies and metadata is read at once.

use target_lexicon::{Environment, OperatingSystem, Triple};

use crate::attributes::AttributeTable;
use crate::body::Body;
use crate::constants::{self, Constant, ConstantKind};
use crate::error::{Error, Result, ensure};
use crate::globals::{self, Global, GlobalId, GlobalKind, GlobalReader};
use crate::instruction::{Value, ValueId};
use crate::metadata::{Metadata, MetadataBlock};
use crate::stream::{Block, BlockInfo, Entry, Reader, Record};
use crate::types::{TypeId, Types};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(crate) mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const STRINGS: u64 = 23;
}

/// Part of a file that modules share.
#[derive(Clone)]
pub(crate) struct Bytes {
    pub file: Arc<dyn AsRef<[u8]> + Send + Sync>,
    pub range: Range<usize>,
}

impl Bytes {
    pub fn get(&self) -> &[u8] {
        &(*self.file).as_ref()[self.range.clone()]
    }

    pub fn part(&self, offset: u64, length: u64) -> Result<Self> {
        let end = offset
            .checked_add(length)
            .filter(|&end| end <= self.range.len() as u64)
            .ok_or(Error::CutOff)?;
        Ok(Self {
            file: self.file.clone(),
            range: self.range.start + offset as usize..self.range.start + end as usize,
        })
    }
}

/// One LLVM module. It keeps the file's bytes, from which bodies and metadata are read on request.
pub struct Module {
    pub(crate) bytes: Bytes,
    pub(crate) index: usize,
    pub(crate) info: BlockInfo,
    pub(crate) attributes: AttributeTable,
    pub(crate) metadata: MetadataBlock,
    producer: String,
    header: Header,
    types: Types,
    globals: Vec<Global>,
    constants: Vec<Constant>,
}

#[derive(Default)]
struct Header {
    triple: String,
    data_layout: String,
    source_name: String,
    assembly: String,
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("source_name", &self.source_name()).finish_non_exhaustive()
    }
}

impl Module {
    /// The writer's name, such as `LLVM19.1.7`.
    pub fn producer(&self) -> &str {
        &self.producer
    }

    /// The plain bitcode that it was read from, and which of the modules in that it is.
    pub fn stream(&self) -> (&[u8], usize) {
        (self.bytes.get(), self.index)
    }

    /// The target triple; empty if none is stated.
    pub fn triple(&self) -> &str {
        &self.header.triple
    }

    /// Whether its target is the [portable one](PORTABLE_TRIPLE).
    pub fn is_portable(&self) -> bool {
        self.triple() == PORTABLE_TRIPLE
    }

    /// The name of the source file, as the compiler was given it.
    pub fn source_name(&self) -> &str {
        &self.header.source_name
    }

    /// Assembly outside any function.
    pub fn assembly(&self) -> &str {
        &self.header.assembly
    }

    /// The types.
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// Variables, functions and aliases, indexed by [`GlobalId`].
    pub fn globals(&self) -> &[Global] {
        &self.globals
    }

    /// One global.
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    /// Each global with its id.
    pub fn each_global(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        (0..).map(GlobalId).zip(&self.globals)
    }

    /// Finds a global by its symbol, with a linear search.
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.each_global().find(|(_, global)| &*global.name == name).map(|(id, _)| id)
    }

    /// The constants that belong to no one function.
    pub fn constants(&self) -> &[Constant] {
        &self.constants
    }

    /// How many values the module has; those of a body follow.
    pub fn value_count(&self) -> usize {
        self.globals.len() + self.constants.len()
    }

    /// A global or a constant of the module. Panics on an id that belongs to a body.
    pub fn value(&self, id: ValueId) -> Value<'_> {
        match id.index().checked_sub(self.globals.len()) {
            None => Value::Global(GlobalId(id.0)),
            Some(index) => Value::Constant(&self.constants[index]),
        }
    }

    /// The type of a global's address or of a constant. Panics on an id that belongs to a body.
    pub fn type_of(&self, id: ValueId) -> TypeId {
        if let Value::Constant(constant) = self.value(id) { constant.ty } else { TypeId::POINTER }
    }

    /// Reads a function's body; `None` for any other global. Nothing is cached.
    pub fn body(&self, id: GlobalId) -> Result<Option<Body<'_>>> {
        let global = self.global(id);
        let block = global.function().and_then(|function| function.body.as_ref());
        block.map(|block| Body::read(self, global.ty, block)).transpose()
    }

    /// The metadata outside functions.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata::new(self, None)
    }

    pub(crate) fn reader(&self, block: &Block) -> Reader<'_> {
        Reader::new(self.bytes.get(), block, &self.info)
    }

    /// Checks that block addresses name functions.
    pub(crate) fn check_block_addresses(&self, constants: &[Constant]) -> Result<()> {
        let named = |constant: &Constant| match constant.kind {
            ConstantKind::BlockAddress(id, _) => {
                self.globals.get(id.index()).and_then(Global::function).is_some()
            }
            _ => true,
        };
        ensure(constants.iter().all(named), "a block address names no function")
    }

    pub(crate) fn read(
        source: Bytes,
        whole: &Block,
        strings: &[u8],
        producer: String,
    ) -> Result<Self> {
        let bytes = source.get();
        let mut info = BlockInfo::default();
        let mut reader = Reader::new(bytes, whole, &info);
        let (mut header, mut record) = (Header::default(), Record::default());
        let mut global_reader = GlobalReader::new(strings);
        let (mut globals, mut bodies, mut tables) = (Vec::new(), Vec::new(), None);
        let mut blocks: [Option<Block>; block::TYPES as usize + 1] = Default::default();
        loop {
            match reader.next(&mut record)? {
                Entry::End => break,
                Entry::Block(inner) => match inner.id {
                    block::INFO => info = BlockInfo::read(bytes, &inner)?,
                    block::FUNCTION => bodies.push(inner),
                    id if id <= block::TYPES => drop(blocks[id as usize].get_or_insert(inner)),
                    _ => {}
                },
                Entry::Record => match record.code {
                    1 if record.get(0) < 2 => return Err(Error::TooOld),
                    1 if record.get(0) > 2 => return Err(Error::TooNew(producer.into())),
                    2 => header.triple = checked_triple(record.text())?,
                    3 => header.data_layout = record.text(),
                    4 => header.assembly = record.text(),
                    5 => global_reader.sections.push(record.text().into()),
                    12 => global_reader.comdat(&record)?,
                    16 => header.source_name = record.text(),
                    globals::VARIABLE
                    | globals::FUNCTION
                    | globals::ALIAS
                    | globals::INDIRECT_FUNCTION => {
                        let (types, attributes) = match &mut tables {
                            Some(tables) => tables,
                            none => none.insert(read_tables(bytes, &info, &blocks, &header)?),
                        };
                        globals.push(global_reader.global(&record, types, attributes)?);
                    }
                    _ => {}
                },
            }
        }
        let (types, attributes) =
            tables.map_or_else(|| read_tables(bytes, &info, &blocks, &header), Ok)?;
        let mut bodies = bodies.into_iter();
        for global in &mut globals {
            if let GlobalKind::Function(function @ globals::Function { defined: true, .. }) =
                &mut global.kind
            {
                function.body =
                    Some(bodies.next().ok_or(Error::Damaged("a function's body is missing"))?);
            }
        }
        ensure(bodies.next().is_none(), "a body belongs to no function")?;
        let constants = match &blocks[block::CONSTANTS as usize] {
            Some(at) => {
                constants::read(Reader::new(bytes, at, &info), &types, globals.len(), |_| {
                    Some(TypeId::POINTER)
                })?
            }
            None => Vec::new(),
        };
        let metadata = MetadataBlock::new(blocks[block::METADATA as usize].take());
        let module = Self {
            bytes: source,
            index: 0,
            info,
            attributes,
            metadata,
            producer,
            header,
            types,
            globals,
            constants,
        };
        module.check_block_addresses(&module.constants)?;
        module.globals.iter().try_for_each(|global| module.check_operand_of(global))?;
        Ok(module)
    }

    fn check_operand_of(&self, global: &Global) -> Result<()> {
        let (operand, ty) = match global.kind {
            GlobalKind::Variable { initializer, .. } => (initializer, global.ty),
            GlobalKind::Function(ref function) => (function.personality, TypeId::POINTER),
            GlobalKind::Alias(target) | GlobalKind::IndirectFunction(target) => {
                (Some(target), TypeId::POINTER)
            }
        };
        let fits =
            operand.is_none_or(|id| id.index() < self.value_count() && self.type_of(id) == ty);
        ensure(fits, "a global's value is missing or of the wrong type")
    }
}

fn read_tables(
    bytes: &[u8],
    info: &BlockInfo,
    blocks: &[Option<Block>],
    header: &Header,
) -> Result<(Types, AttributeTable)> {
    let open = |id: u64| blocks[id as usize].as_ref().map(|block| Reader::new(bytes, block, info));
    let types = Types::read(open(block::TYPES), &header.data_layout)?;
    let attributes = match (open(block::ATTRIBUTE_GROUPS), open(block::ATTRIBUTE_LISTS)) {
        (Some(groups), Some(lists)) => AttributeTable::read(groups, lists, &types)?,
        _ => AttributeTable::default(),
    };
    Ok((types, attributes))
}

/// The target of bitcode that runs alike on every processor. It has x86-64's layouts of types.
pub const PORTABLE_TRIPLE: &str = "x86_64-portable-linux-gnu";

fn checked_triple(triple: String) -> Result<String> {
    let is_ours = |it: Triple| {
        (it.architecture, it.operating_system)
            == (Triple::host().architecture, OperatingSystem::Linux)
            && !matches!(it.environment, Environment::Gnux32 | Environment::GnuIlp32)
    };
    if triple.parse().is_ok_and(is_ours) || triple.is_empty() || triple == PORTABLE_TRIPLE {
        Ok(triple)
    } else {
        Err(Error::ForeignTarget(triple.escape_debug().to_string().into()))
    }
}
