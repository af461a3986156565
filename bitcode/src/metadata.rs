//! Finds metadata nodes by number. A block is indexed on first use, and a node decoded each time it is asked for.

use crate::body::Body;
use crate::debug::{self, Node};
use crate::error::{Error, Result, ensure};
use crate::globals::GlobalId;
use crate::instruction::{Value, ValueId};
use crate::module::Module;
use crate::stream::{Abbreviations, Bits, Block, Reader, Record};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

const OUT_OF_RANGE: Error = Error::Damaged("a metadata number is out of range");

/// A metadata node of a module or of one body. It is checked when it is looked up, and nodes may form cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(pub(crate) u32);

impl MetadataId {
    /// Decodes a reference in which zero means none.
    pub(crate) fn optional(number: u64) -> Option<Self> {
        number.checked_sub(1).map(|number| Self(number as u32))
    }
}

pub(crate) struct MetadataBlock {
    block: Option<Block>,
    index: OnceLock<Result<Index>>,
}

/// Strings take the first numbers, nodes the rest.
#[derive(Default)]
struct Index {
    strings: Vec<Range<usize>>,
    node_positions: Vec<usize>,
    abbreviations: Abbreviations,
    named: Vec<(String, Vec<MetadataId>)>,
    descriptions: HashMap<GlobalId, MetadataId>,
}

impl MetadataBlock {
    pub fn new(block: Option<Block>) -> Self {
        Self { block, index: OnceLock::new() }
    }

    fn index(&self, module: &Module) -> Result<&Index> {
        let read = || {
            self.block
                .as_ref()
                .map_or_else(|| Ok(Index::default()), |block| Index::read(module, block))
        };
        self.index.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}

impl Index {
    fn read(module: &Module, block: &Block) -> Result<Self> {
        let (mut index, mut record, mut name) = (Self::default(), Record::default(), String::new());
        let mut reader = module.reader(block);
        let mut first_node = None;
        loop {
            let position = reader.bits.position;
            if !reader.next_record(&mut record)? {
                return Ok(Self { abbreviations: reader.abbreviations, ..index });
            }
            match record.code {
                4 => name = record.text(),
                6 => {}
                10 => {
                    let nodes =
                        record.operands.iter().map(|&number| MetadataId(number as u32)).collect();
                    index.named.push((std::mem::take(&mut name), nodes));
                }
                35 => index.add_strings(module.bytes.get(), &record)?,
                36 => {
                    let mut pairs = record.operands.get(1..).unwrap_or_default().chunks_exact(2);
                    if let Some(pair) = pairs.find(|pair| pair[0] == 0) {
                        index
                            .descriptions
                            .insert(GlobalId(record.get(0) as u32), MetadataId(pair[1] as u32));
                    }
                }
                // The writer's own table of positions lies this far ahead, which spares reading the nodes.
                38 => {
                    first_node = Some(reader.bits.position);
                    let distance = (record.get(0) | record.get(1) << 32) as usize;
                    reader.bits.position =
                        reader.bits.position.saturating_add(distance).min(block.bytes.end * 8);
                }
                39 => {
                    let mut position =
                        first_node.ok_or(Error::Damaged("the metadata's index is out of place"))?;
                    index.node_positions.extend(record.operands.iter().map(|&distance| {
                        position =
                            position.saturating_add(distance as usize).min(block.bytes.end * 8);
                        position
                    }));
                }
                _ => index.node_positions.push(position),
            }
        }
    }

    fn add_strings(&mut self, bytes: &[u8], record: &Record) -> Result<()> {
        const MALFORMED: &str = "the metadata's strings are malformed";
        let lengths = bytes[record.blob.clone()]
            .get(..record.get(1) as usize)
            .ok_or(Error::Damaged(MALFORMED))?;
        let mut start = record.blob.start + lengths.len();
        let mut lengths = Bits::new(lengths, 0);
        for _ in 0..record.get(0) {
            let end = start.saturating_add(lengths.variable(6)? as usize);
            ensure(end <= record.blob.end, MALFORMED)?;
            self.strings.push(start..end);
            start = end;
        }
        Ok(())
    }
}

pub(crate) enum Raw<'a> {
    String(&'a [u8]),
    Record(Record),
}

/// The metadata that a module, or one of its bodies, can refer to.
#[derive(Clone, Copy)]
pub struct Metadata<'a> {
    module: &'a Module,
    body: Option<&'a Body<'a>>,
}

impl<'a> Metadata<'a> {
    pub(crate) fn new(module: &'a Module, body: Option<&'a Body<'a>>) -> Self {
        Self { module, body }
    }

    /// Decodes a node.
    pub fn node(&self, id: MetadataId) -> Result<Node<'a>> {
        debug::decode(self, self.raw(id)?)
    }

    /// Every node, strings included.
    pub fn all(&self) -> Result<impl Iterator<Item = MetadataId> + use<>> {
        let mut count = 0;
        for block in self.blocks() {
            count += block
                .index(self.module)
                .map(|index| index.strings.len() + index.node_positions.len())?;
        }
        Ok((0..count as u32).map(MetadataId))
    }

    /// The operands of named metadata, such as `llvm.dbg.cu`; empty if there is none.
    pub fn named(&self, name: &str) -> Result<&'a [MetadataId]> {
        let named = &self.module.metadata.index(self.module)?.named;
        Ok(named.iter().find(|entry| entry.0 == name).map_or(&[], |entry| &entry.1))
    }

    /// The strings in the tuples of named metadata, such as `llvm.dependent-libraries`.
    pub fn named_strings(&self, name: &str) -> Result<Vec<String>> {
        let mut strings = Vec::new();
        for &id in self.named(name)? {
            for member in self.tuple(Some(id))?.into_iter().flatten() {
                if let Node::String(text) = self.node(member)? {
                    strings.push(text.into_owned());
                }
            }
        }
        Ok(strings)
    }

    /// The members of a tuple; empty for no node or another kind of node.
    pub fn tuple(&self, id: Option<MetadataId>) -> Result<Vec<Option<MetadataId>>> {
        Ok(if let Some(Node::Tuple(members)) = id.map(|id| self.node(id)).transpose()? {
            members
        } else {
            Vec::new()
        })
    }

    /// The debug description of a global variable or of a declared function.
    pub fn description(&self, global: GlobalId) -> Result<Option<MetadataId>> {
        Ok(self.module.metadata.index(self.module)?.descriptions.get(&global).copied())
    }

    fn blocks(&self) -> impl Iterator<Item = &'a MetadataBlock> + use<'a> {
        std::iter::once(&self.module.metadata).chain(self.body.map(|body| &body.metadata))
    }

    pub(crate) fn raw(&self, id: MetadataId) -> Result<Raw<'a>> {
        let (bytes, mut number) = (self.module.bytes.get(), id.0 as usize);
        for block in self.blocks() {
            let index = block.index(self.module)?;
            if let Some(range) = index.strings.get(number) {
                return Ok(Raw::String(&bytes[range.clone()]));
            }
            number -= index.strings.len();
            if let (Some(&position), Some(block)) = (index.node_positions.get(number), &block.block)
            {
                let (mut reader, mut record) =
                    (Reader::with(bytes, block, index.abbreviations.clone()), Record::default());
                reader.bits.position = position;
                return if reader.next_record(&mut record)? {
                    Ok(Raw::Record(record))
                } else {
                    Err(OUT_OF_RANGE)
                };
            }
            number -= index.node_positions.len();
        }
        Err(OUT_OF_RANGE)
    }

    pub(crate) fn value(&self, number: u64) -> Result<(ValueId, Value<'a>)> {
        let count = self.body.map_or(self.module.value_count(), Body::value_count);
        ensure(number < count as u64, "metadata wraps a value that is out of range")?;
        let id = ValueId(number as u32);
        Ok((id, self.body.map_or_else(|| self.module.value(id), |body| body.value(id))))
    }
}
