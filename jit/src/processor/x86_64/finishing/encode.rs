//! Writes a listing as bytes, with the shortest jumps, and with hot code across as few cache lines as it can be.

use std::fmt::Write;
use std::ops::Range;

use iced_x86::{ConditionCode, Decoder, DecoderOptions, Encoder, FastFormatter};

use super::listing::{Exit, Listing};
use crate::processor::Finished;

const LINE: usize = 64;
/// Code that runs less than this share as often as the hottest block is not aligned.
const HOT: f32 = 0.01;
/// In a longer stretch one more line does not show.
const LONGEST_ALIGNED: usize = 8 * LINE;

#[rustfmt::skip]
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// What is still to be done at an offset in the lines' bytes.
enum Note {
    Place(u32),
    Symbol(u32),
    /// A displacement to what was at this address, counted from this many bytes further on.
    Relative(u64, usize),
}

struct Jump {
    condition: Option<ConditionCode>,
    /// An index among the pieces.
    to: usize,
    is_long: bool,
}

impl Jump {
    fn size(&self) -> usize {
        if self.is_long { 5 + usize::from(self.condition.is_some()) } else { 2 }
    }
}

/// A block in its place.
struct Piece {
    bytes: Range<usize>,
    jumps: smallvec::SmallVec<[Jump; 2]>,
    /// The last piece of a hot stretch that starts here, and the most padding that it is worth.
    stretch: Option<(usize, usize)>,
    start: usize,
}

impl Piece {
    fn size(&self) -> usize {
        self.bytes.len() + self.jumps.iter().map(Jump::size).sum::<usize>()
    }
}

pub(super) fn encode(listing: &Listing, order: &[usize], shows_text: bool) -> Finished {
    let mut ranks = vec![0; listing.blocks.len()];
    order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
    let (mut pieces, bytes, notes) = encode_lines(listing, order, &ranks);
    find_stretches(listing, order, &ranks, &mut pieces);
    let code_end = settle(&mut pieces);
    let constants = code_end.next_multiple_of(16);
    let mut tables = vec![(constants + listing.constants.len()).next_multiple_of(8)];
    listing
        .tables
        .iter()
        .for_each(|it| tables.push(tables[tables.len() - 1] + 8 * it.targets.len()));
    let moved = |address: u64| match listing.tables.binary_search_by_key(&address, |it| it.address)
    {
        Ok(index) => tables[index],
        Err(_) => constants + (address - listing.constants_address) as usize,
    };

    let (mut code, mut notes) = (Finished::default(), notes.into_iter().peekable());
    for piece in &pieces {
        pad(&mut code.bytes, piece.start);
        code.bytes.extend(&bytes[piece.bytes.clone()]);
        while let Some((offset, note)) = notes.next_if(|it| it.0 < piece.bytes.end) {
            let at = piece.start + offset - piece.bytes.start;
            match note {
                Note::Place(place) => code.places.push((at as u32, place)),
                Note::Symbol(symbol) => code.relocations.push((at as u32, symbol)),
                Note::Relative(address, rest) => {
                    let distance = moved(address).wrapping_sub(at + rest) as i32;
                    code.bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
                }
            }
        }
        piece.jumps.iter().for_each(|it| write_jump(&mut code.bytes, it, pieces[it.to].start));
    }
    code.text = shows_text.then(|| disassemble(&code.bytes));
    if !listing.constants.is_empty() || !listing.tables.is_empty() {
        code.bytes.resize(constants, 0);
        code.bytes.extend(&listing.constants);
        code.bytes.resize(tables[0], 0);
    }
    for &target in listing.tables.iter().flat_map(|it| &it.targets) {
        code.own_addresses.push(code.bytes.len() as u32);
        code.bytes.extend(pieces[ranks[target]].start.to_le_bytes());
    }
    code
}

fn encode_lines(
    listing: &Listing,
    order: &[usize],
    ranks: &[usize],
) -> (Vec<Piece>, Vec<u8>, Vec<(usize, Note)>) {
    let (mut encoder, mut length, mut place) = (Encoder::new(64), 0, None);
    let (mut pieces, mut notes) = (Vec::with_capacity(order.len()), Vec::new());
    for (rank, block) in order.iter().map(|&it| &listing.blocks[it]).enumerate() {
        let start = length;
        for line in &block.lines {
            let size = encoder.encode(&line.it, 0).expect("each change leaves an instruction");
            if place.replace(line.place) != Some(line.place) {
                notes.push((length, Note::Place(line.place)));
            }
            if let Some(symbol) = line.symbol {
                notes.push((length + size - 8, Note::Symbol(symbol)));
            } else if line.has_address() && line.it.is_ip_rel_memory_operand() {
                let offset = encoder.get_constant_offsets().displacement_offset();
                notes.push((
                    length + offset,
                    Note::Relative(line.it.ip_rel_memory_address(), size - offset),
                ));
            }
            length += size;
        }
        let jump = |condition, edge: usize| Jump {
            condition,
            to: ranks[block.edges[edge].to],
            is_long: false,
        };
        let mut jumps = smallvec::SmallVec::new();
        match block.exit {
            Exit::Jump => jumps.push(jump(None, 0)),
            Exit::Branch(condition) => {
                let follows = |edge: usize| ranks[block.edges[edge].to] == rank + 1;
                let inverts =
                    follows(0) || !follows(1) && block.edges[1].weight > block.edges[0].weight;
                jumps.push(jump(
                    Some(if inverts { opposite(condition) } else { condition }),
                    inverts.into(),
                ));
                jumps.push(jump(None, (!inverts).into()));
            }
            Exit::Table(_) | Exit::Stop => {}
        }
        if jumps.last().is_some_and(|it: &Jump| it.to == rank + 1) {
            jumps.pop();
        }
        pieces.push(Piece { bytes: start..length, jumps, stretch: None, start: 0 });
    }
    (pieces, encoder.take_buffer(), notes)
}

/// The processor's number for a condition, whose lowest bit negates it.
fn number(condition: ConditionCode) -> u8 {
    condition as u8 - ConditionCode::o as u8
}

fn opposite(condition: ConditionCode) -> ConditionCode {
    let wanted = number(condition) ^ 1;
    ConditionCode::values()
        .skip(1)
        .find(|&it| number(it) == wanted)
        .expect("conditions come in pairs")
}

/// Finds inner loops, and the runs of blocks that are only jumped to, whose padding is never run.
fn find_stretches(listing: &Listing, order: &[usize], ranks: &[usize], pieces: &mut [Piece]) {
    let block = |rank: usize| &listing.blocks[order[rank]];
    let least = HOT * (0..order.len()).map(|it| block(it).frequency).fold(0.0, f32::max);
    let falling_into = |rank: usize| {
        let edges = block(rank - 1).edges.iter().filter(|it| ranks[it.to] == rank);
        edges.map(|it| it.weight).reduce(f32::max)
    };
    let mut end = order.len() - 1;
    for rank in (1..order.len()).rev() {
        if falling_into(rank).is_none() {
            pieces[rank].stretch = Some((end, LINE / 2)).filter(|_| block(rank).frequency >= least);
            end = rank - 1;
        }
    }
    for rank in (0..order.len()).rev() {
        for edge in block(rank)
            .edges
            .iter()
            .filter(|it| (1..=rank).contains(&ranks[it.to]) && it.weight >= least)
        {
            let head = ranks[edge.to];
            let rounds = edge.weight / falling_into(head).unwrap_or(0.0);
            if rounds >= 2.0 {
                pieces[head].stretch = Some((rank, (4.0 * rounds).min(LINE as f32) as usize));
            }
        }
    }
}

/// Gives each piece its start, and says where the last ends. Jumps only grow, so this ends.
fn settle(pieces: &mut [Piece]) -> usize {
    loop {
        let mut offset = 0_usize;
        for rank in 0..pieces.len() {
            if let Some((last, most)) = pieces[rank].stretch {
                let add = |sum: usize, it: &Piece| {
                    Some(sum + it.size()).filter(|&it| it <= LONGEST_ALIGNED)
                };
                let size = pieces[rank..=last].iter().try_fold(0, add).unwrap_or(0);
                let saves_line = (offset % LINE + size).div_ceil(LINE) > size.div_ceil(LINE);
                if size > 0 && saves_line && offset.next_multiple_of(LINE) - offset <= most {
                    offset = offset.next_multiple_of(LINE);
                }
            }
            pieces[rank].start = offset;
            offset += pieces[rank].size();
        }
        let mut grew = false;
        for rank in 0..pieces.len() {
            let mut end = pieces[rank].start + pieces[rank].bytes.len();
            for index in 0..pieces[rank].jumps.len() {
                let target = pieces[pieces[rank].jumps[index].to].start;
                let jump = &mut pieces[rank].jumps[index];
                end += jump.size();
                if !jump.is_long && i8::try_from(target as isize - end as isize).is_err() {
                    (jump.is_long, grew) = (true, true);
                }
            }
        }
        if !grew {
            return offset;
        }
    }
}

fn pad(bytes: &mut Vec<u8>, end: usize) {
    while bytes.len() < end {
        bytes.extend(NOPS[(end - bytes.len()).min(NOPS.len()) - 1]);
    }
}

fn write_jump(bytes: &mut Vec<u8>, jump: &Jump, target: usize) {
    let distance = (target.wrapping_sub(bytes.len() + jump.size()) as i32).to_le_bytes();
    match (jump.condition.map(number), jump.is_long) {
        (None, false) => bytes.push(0xeb),
        (None, true) => bytes.push(0xe9),
        (Some(number), false) => bytes.push(0x70 | number),
        (Some(number), true) => bytes.extend([0x0f, 0x80 | number]),
    }
    bytes.extend(&distance[..if jump.is_long { 4 } else { 1 }]);
}

fn disassemble(bytes: &[u8]) -> String {
    let (mut formatter, mut text) = (FastFormatter::new(), String::new());
    for it in Decoder::with_ip(64, bytes, 0, DecoderOptions::NONE) {
        _ = write!(text, "{:6X}  ", it.ip());
        formatter.format(&it, &mut text);
        text.push('\n');
    }
    text
}
