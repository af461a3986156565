//! The bitstream layer: blocks, abbreviations and records.
//!
//! No count in the input is trusted: each is checked against the bits that remain before anything is allocated.

use crate::error::{Error, Result, ensure};
use std::ops::Range;
use std::sync::Arc;

/// Real abbreviations have under 30 operands. The cap keeps a record's cost proportional to its bits.
const MAX_ABBREVIATION_OPERANDS: u64 = 64;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// A position in a run of bits.
#[derive(Clone)]
pub(crate) struct Bits<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    fn remaining(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    /// Reads up to 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u8) -> Result<u64> {
        let word = match self.bytes.get(self.position / 8..).and_then(<[u8]>::first_chunk) {
            Some(chunk) => u64::from_le_bytes(*chunk),
            None => self.last_word(width)?,
        };
        let value = (word >> (self.position % 8)) & ((1 << width) - 1);
        self.position += usize::from(width);
        Ok(value)
    }

    #[cold]
    fn last_word(&self, width: u8) -> Result<u64> {
        ensure(usize::from(width) <= self.remaining(), "a record runs past the end of its block")?;
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        Ok(rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn variable(&mut self, width: u8) -> Result<u64> {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
            ensure(shift < 64, "a number has more than 64 bits")?;
        }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Reads a count of items that take at least `bits_each`.
    fn count(&mut self, bits_each: usize) -> Result<usize> {
        let count = self.variable(6)? as usize;
        ensure(
            count <= self.remaining() / bits_each,
            "a record claims more operands than its block holds",
        )?;
        Ok(count)
    }

    /// Reads what follows the mark that opens a block, and moves past the block.
    pub fn block(&mut self) -> Result<Block> {
        let id = self.variable(8)?;
        let width = self.variable(4)?;
        self.align();
        let length = self.fixed(32)? as usize * 4;
        ensure((2..=32).contains(&width), "a block has an impossible code width")?;
        let start = self.position / 8;
        self.position += length * 8;
        Ok(Block { id, width: width as u8, bytes: start..start + length })
    }
}

/// Where a block lies, so that it can be read later.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub id: u64,
    width: u8,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy)]
enum Operand {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    Char6,
    Array,
    Blob,
}

/// The layouts that a block's records may have.
#[derive(Clone, Default)]
pub(crate) struct Abbreviations(Arc<Vec<Arc<[Operand]>>>);

/// The abbreviations that each kind of block starts with.
#[derive(Default)]
pub(crate) struct BlockInfo([Abbreviations; 32]);

impl BlockInfo {
    pub fn read(bytes: &[u8], block: &Block) -> Result<Self> {
        let mut info = Self::default();
        let mut reader = Reader::new(bytes, block, &info);
        let mut record = Record::default();
        let mut target = usize::MAX;
        loop {
            match reader.bits.fixed(reader.width)? {
                0 => return Ok(info),
                2 => {
                    let abbreviation = reader.abbreviation()?;
                    if let Some(list) = info.0.get_mut(target) {
                        Arc::make_mut(&mut list.0).push(abbreviation);
                        ensure(list.0.len() <= 256, "a kind of block has too many abbreviations")?;
                    }
                }
                id => {
                    reader.record(id, &mut record)?;
                    if record.code == 1 {
                        target = record.fields().next()? as usize;
                    }
                }
            }
        }
    }
}

/// One record; reused to spare allocations.
#[derive(Default)]
pub(crate) struct Record {
    pub code: u64,
    pub operands: Vec<u64>,
    pub blob: Range<usize>,
}

impl Record {
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.operands)
    }

    /// The operand at `index`, or zero, which is what a field that an older producer left out means.
    pub fn get(&self, index: usize) -> u64 {
        self.operands.get(index).copied().unwrap_or(0)
    }

    pub fn text(&self) -> String {
        text(&self.operands)
    }
}

pub(crate) fn text(characters: &[u64]) -> String {
    String::from_utf8_lossy(&characters.iter().map(|&c| c as u8).collect::<Vec<_>>()).into_owned()
}

/// Decodes a number whose sign is in its lowest bit.
pub(crate) fn signed(value: u64) -> i64 {
    match value {
        1 => i64::MIN,
        _ if value & 1 == 0 => (value >> 1) as i64,
        _ => -((value >> 1) as i64),
    }
}

/// Decodes an alignment, stored as its logarithm plus one; zero stands for none.
pub(crate) fn alignment(encoded: u64) -> Result<u64> {
    ensure(encoded <= 33, "an alignment is above 4 GB")?;
    Ok((1 << encoded) >> 1)
}

/// The operands of a record that are still unread.
pub(crate) struct Fields<'a>(pub &'a [u64]);

impl<'a> Fields<'a> {
    pub fn next(&mut self) -> Result<u64> {
        Ok(self.take(1)?[0])
    }

    pub fn next_or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        self.0.split_off(..count as usize).ok_or(Error::Damaged("a record is too short"))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Skips the two bounds of a range of integers.
    pub fn skip_range(&mut self, bit_width: u64) -> Result<()> {
        let words = if bit_width > 64 {
            self.next().map(|both| (both >> 32) + (both & 0xffff_ffff))?
        } else {
            2
        };
        self.take(words).map(drop)
    }
}

pub(crate) enum Entry {
    Record,
    Block(Block),
    End,
}

/// Reads the entries of one block. Inner blocks are skipped and handed to the caller.
pub(crate) struct Reader<'a> {
    pub bits: Bits<'a>,
    width: u8,
    pub abbreviations: Abbreviations,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], block: &Block, info: &BlockInfo) -> Self {
        Self::with(bytes, block, info.0.get(block.id as usize).cloned().unwrap_or_default())
    }

    pub fn with(bytes: &'a [u8], block: &Block, abbreviations: Abbreviations) -> Self {
        let bits = Bits::new(&bytes[..block.bytes.end.min(bytes.len())], block.bytes.start * 8);
        Self { bits, width: block.width, abbreviations }
    }

    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        loop {
            match self.bits.fixed(self.width)? {
                0 => return Ok(Entry::End),
                1 => {
                    let block = self.bits.block()?;
                    ensure(
                        block.bytes.end <= self.bits.bytes.len(),
                        "a block is longer than the one around it",
                    )?;
                    return Ok(Entry::Block(block));
                }
                2 => {
                    let abbreviation = self.abbreviation()?;
                    Arc::make_mut(&mut self.abbreviations.0).push(abbreviation);
                }
                id => return self.record(id, record).map(|()| Entry::Record),
            }
        }
    }

    /// Reads the next record; false at the end of the block.
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::Record => return Ok(true),
                Entry::End => return Ok(false),
                Entry::Block(_) => {}
            }
        }
    }

    fn abbreviation(&mut self) -> Result<Arc<[Operand]>> {
        const MALFORMED: &str = "an abbreviation is malformed";
        let bits = &mut self.bits;
        let count = bits.variable(5)?;
        ensure((1..=MAX_ABBREVIATION_OPERANDS).contains(&count), MALFORMED)?;
        let mut operands = Vec::with_capacity(count as usize);
        for index in 0..count {
            let operand = if bits.fixed(1)? == 1 {
                Operand::Literal(bits.variable(8)?)
            } else {
                match bits.fixed(3)? {
                    kind @ (1 | 2) => match (kind, bits.variable(5)?) {
                        (_, 0) => Operand::Literal(0),
                        (1, width @ 1..=32) => Operand::Fixed(width as u8),
                        (2, width @ 2..=32) => Operand::Variable(width as u8),
                        _ => return Err(Error::Damaged(MALFORMED)),
                    },
                    3 if index > 0 && index + 2 == count => Operand::Array,
                    4 => Operand::Char6,
                    5 if index > 0 && index + 1 == count => Operand::Blob,
                    _ => return Err(Error::Damaged(MALFORMED)),
                }
            };
            operands.push(operand);
        }
        Ok(operands.into())
    }

    fn record(&mut self, id: u64, record: &mut Record) -> Result<()> {
        let bits = &mut self.bits;
        record.operands.clear();
        record.blob = 0..0;
        if id == 3 {
            record.code = bits.variable(6)?;
            for _ in 0..bits.count(6)? {
                record.operands.push(bits.variable(6)?);
            }
            return Ok(());
        }
        let layout = self.abbreviations.0.get((id as usize).wrapping_sub(4));
        let layout = layout.ok_or(Error::Damaged("a record uses an undefined abbreviation"))?;
        record.code = scalar(bits, layout[0])?;
        for &operand in &layout[1..] {
            match operand {
                Operand::Array => {
                    let element = layout[layout.len() - 1];
                    ensure(
                        !matches!(element, Operand::Literal(_)),
                        "an array's elements take no space",
                    )?;
                    for _ in 0..bits.count(1)? {
                        record.operands.push(scalar(bits, element)?);
                    }
                    break;
                }
                Operand::Blob => {
                    let length = bits.count(8)?;
                    bits.align();
                    record.blob = bits.position / 8..bits.position / 8 + length;
                    ensure(
                        record.blob.end <= bits.bytes.len(),
                        "a blob runs past the end of its block",
                    )?;
                    bits.position += length * 8;
                    bits.align();
                }
                _ => record.operands.push(scalar(bits, operand)?),
            }
        }
        Ok(())
    }
}

#[inline]
fn scalar(bits: &mut Bits<'_>, operand: Operand) -> Result<u64> {
    match operand {
        Operand::Literal(value) => Ok(value),
        Operand::Fixed(width) => bits.fixed(width),
        Operand::Variable(width) => bits.variable(width),
        Operand::Char6 => Ok(CHAR6[bits.fixed(6)? as usize].into()),
        Operand::Array | Operand::Blob => Err(Error::Damaged("an abbreviation is malformed")),
    }
}
