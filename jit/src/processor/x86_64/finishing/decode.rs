//! Makes a listing of Cranelift's output, in which constants follow the code and each table follows its jump.

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, MemoryOperand,
    Mnemonic, Register,
};

use super::super::carriers;
use super::forms::{move_between, normalise};
use super::listing::{Block, Edge, Exit, FLAGS, Line, Listing, Set, Table, VECTORS, set_of};
use super::wide;
use crate::processor::{Draft, ORIGIN_BITS, Origin, Role};

const ARGUMENTS: [Register; 6] =
    [Register::RDI, Register::RSI, Register::RDX, Register::RCX, Register::R8, Register::R9];

/// An instruction, with its source location.
type Located = (Instruction, Option<u32>);

pub(super) fn decode(draft: &Draft) -> Option<Listing> {
    let (instructions, starts, mut tables) = sweep(draft);
    let index_of = |address: usize| starts.binary_search(&address).expect("a block starts there");
    let (mut factory, mut relocations) = (InstructionInfoFactory::new(), &draft.relocations[..]);
    let (mut blocks, mut origins, mut place) = (Vec::new(), Vec::new(), 0);
    let (mut rest, mut tables_seen) = (&instructions[..], 0);
    for index in 0..starts.len() {
        let end = starts.get(index + 1).map_or(u64::MAX, |&it| it as u64);
        let own = rest.split_off(..rest.iter().take_while(|it| it.0.ip() < end).count())?;
        let (mut lines, mut first) = (Vec::with_capacity(own.len()), None);
        let (mut exit, mut targets) = (Exit::Jump, [index + 1, index + 1]);
        for &(mut it, location) in own {
            let origin = location.map(|it| draft.origins[it as usize % (1 << ORIGIN_BITS)]);
            (first, place) = (first.or(origin), origin.map_or(place, |it| it.place));
            match it.flow_control() {
                FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
                    targets[0] = index_of(it.near_branch_target() as usize);
                    if it.flow_control() == FlowControl::ConditionalBranch {
                        exit = Exit::Branch(it.condition_code());
                    }
                    continue;
                }
                FlowControl::IndirectBranch => {
                    (exit, tables_seen) = (Exit::Table(tables_seen), tables_seen + 1);
                    it = jump_through_addresses(&mut lines);
                }
                FlowControl::Return | FlowControl::Exception => exit = Exit::Stop,
                _ => {}
            }
            let symbol = match relocations.first() {
                Some(&(hole, symbol)) if (it.ip()..it.next_ip()).contains(&hole.into()) => {
                    (relocations = &relocations[1..], Some(symbol)).1
                }
                _ => None,
            };
            if let Some(mark @ 1..) = location.map(|it| it >> ORIGIN_BITS) {
                carriers::unload(&mut it, mark as usize)?;
            }
            let role = origin.map_or(Role::Plain, |it| it.role);
            normalise(&mut it);
            if role == Role::Wide {
                wide::double(&mut it)?;
            }
            if !matches!(it.mnemonic(), Mnemonic::Nop | Mnemonic::Int3) {
                let calls_guest =
                    it.mnemonic() == Mnemonic::Call && matches!(role, Role::GuestCall(_));
                let implied = implied(&it, role);
                let line = Line { it, reads: 0, writes: 0, implied, calls_guest, place, symbol };
                lines.push_mut(line).analyse(&mut factory);
            }
        }
        let count = match exit {
            Exit::Jump => 1,
            Exit::Branch(_) => 2,
            Exit::Table(_) | Exit::Stop => 0,
        };
        let edges = targets[..count].iter().map(|&to| Edge { to, weight: 0.0 }).collect();
        blocks.push(Block { lines, exit, edges, frequency: 0.0, is_cold: false });
        origins.push(first);
    }
    assert!(relocations.is_empty(), "each hole is in an instruction");
    let listed = tables.iter_mut().flat_map(|it| &mut it.targets);
    listed.for_each(|target| *target = index_of(*target));

    let code_end = instructions.last()?.0.next_ip();
    let named = instructions.iter().filter(|it| it.0.is_ip_rel_memory_operand());
    let is_table = |address: &u64| tables.binary_search_by_key(address, |it| it.address).is_ok();
    let lowest = named.map(|it| it.0.ip_rel_memory_address()).filter(|it| !is_table(it)).min();
    assert!(lowest.is_none_or(|it| it >= code_end), "the constants follow the code");
    // That keeps their alignment.
    let constants_address = lowest.map_or(draft.bytes.len() as u64, |it| it & !15);
    let constants = draft.bytes[constants_address as usize..].to_vec();
    let mut listing = Listing { blocks, tables, constants, constants_address };
    weigh(&mut listing, &origins);
    Some(listing)
}

/// Gives the instructions, the addresses at which blocks start, and the tables with addresses as their targets.
fn sweep(draft: &Draft) -> (Vec<Located>, Vec<usize>, Vec<Table>) {
    let mut decoder = Decoder::with_ip(64, draft.bytes, 0, DecoderOptions::NONE);
    let (mut instructions, mut starts, mut tables) = (Vec::new(), vec![0], Vec::new());
    let (mut locations, mut furthest) = (draft.locations.iter().peekable(), 0);
    loop {
        let it = decoder.decode();
        assert!(!it.is_invalid(), "Cranelift's code is valid");
        while locations.next_if(|range| u64::from(range.end) <= it.ip()).is_some() {}
        let range = locations.peek().filter(|range| u64::from(range.start) <= it.ip());
        instructions.push((it, range.filter(|it| !it.loc.is_default()).map(|it| it.loc.bits())));
        let known = starts.len();
        match it.flow_control() {
            FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
                starts.push(it.near_branch_target() as usize)
            }
            FlowControl::IndirectBranch => {
                let (start, end) = (decoder.position(), range.expect("a jump has an origin").end);
                let entries = draft.bytes[start..end as usize].as_chunks().0.iter();
                let target =
                    |&it: &[u8; 4]| start.wrapping_add_signed(i32::from_le_bytes(it) as isize);
                let table = Table { address: start as u64, targets: entries.map(target).collect() };
                starts.extend(&tables.push_mut(table).targets);
                decoder.set_position(end as usize).expect("the table is in the code");
                decoder.set_ip(end.into());
            }
            FlowControl::Return | FlowControl::Exception => {}
            _ => continue,
        }
        furthest = starts[known..].iter().copied().fold(furthest, usize::max);
        if it.flow_control() != FlowControl::ConditionalBranch && furthest < decoder.position() {
            break;
        }
        starts.push(decoder.position());
    }
    starts.sort_unstable();
    starts.dedup();
    (instructions, starts, tables)
}

/// Cranelift clamps the index, and adds an entry to the table's address. Our indices are within their
/// tables, and our entries will be addresses. Gives the jump.
fn jump_through_addresses(lines: &mut Vec<Line>) -> Instruction {
    let (sum, entry) = (lines.pop().map(|it| it.it), lines.pop().map(|it| it.it));
    let entry = entry.filter(|it| it.code() == Code::Movsxd_r64_rm32);
    let clamp = lines.iter_mut().rfind(|it| it.it.code() == Code::Cmovb_r32_rm32);
    let (Some(Code::Add_r64_rm64), Some(entry), Some(clamp)) =
        (sum.map(|it| it.code()), entry, clamp)
    else {
        panic!("a jump through a table has another form");
    };
    let mut copy = clamp.it;
    match clamp.register(1) {
        Some(index) => copy = move_between(copy.op0_register(), index),
        None => copy.set_code(Code::Mov_r32_rm32),
    }
    clamp.change(copy);
    let address =
        MemoryOperand::with_base_index_scale(entry.memory_base(), entry.memory_index(), 8);
    Instruction::with1(Code::Jmp_rm64, address).expect("it takes an address")
}

fn implied(it: &Instruction, role: Role) -> [Set; 2] {
    use Register::{R10, R11, RAX, RDX};
    match (it.mnemonic(), role) {
        (Mnemonic::Ret, _) => [set_of(&[RAX, RDX]), 0],
        (Mnemonic::Call, Role::Poll) => [0, FLAGS],
        (Mnemonic::Call, Role::Call(integers, floats)) => [
            set_of(&ARGUMENTS[..integers.min(6).into()]) | ((1 << floats.min(8)) - 1) << 16,
            set_of(&ARGUMENTS) | set_of(&[RAX, R10, R11]) | VECTORS | FLAGS,
        ],
        (Mnemonic::Call, Role::GuestCall(integers)) => implied(it, Role::Call(integers, 0)),
        (Mnemonic::Call, _) => panic!("a call has no signature"),
        _ => [0, 0],
    }
}

/// Gives blocks their frequencies and edges their weights. A block with no origin is one that Cranelift has put on an edge.
fn weigh(listing: &mut Listing, origins: &[Option<Origin>]) {
    let order = listing.reachable();
    let sources = listing.count_sources(&order);
    listing.blocks[0].frequency = 1.0;
    for (block, origin) in listing.blocks.iter_mut().zip(origins) {
        if let Some(origin) = origin {
            (block.frequency, block.is_cold) = (origin.frequency, origin.is_cold);
        }
    }
    for block in order {
        let Block { frequency, is_cold, ref edges, .. } = listing.blocks[block];
        let onward = |to: usize| match (origins[to], &listing.blocks[to].edges[..]) {
            (None, [only]) => origins[only.to],
            (own, _) => own,
        };
        let most = |to: usize| onward(to).map_or(0.0, |it| it.frequency.min(frequency));
        let exact = |to: usize| origins[to].filter(|_| sources[to] == 1).map(|_| most(to));
        let weights = match edges[..] {
            [a, b] => match (exact(a.to), exact(b.to)) {
                (Some(a), Some(b)) => [a, b],
                (Some(a), None) => [a, (frequency - a).min(most(b.to))],
                (None, Some(b)) => [(frequency - b).min(most(a.to)), b],
                (None, None) => [most(a.to), most(b.to)],
            },
            _ => [frequency; 2],
        };
        let unknown = listing.successors(block).filter(|&to| origins[to].is_none());
        let describe = |to| (to, most(to), is_cold || onward(to).is_none_or(|it| it.is_cold));
        for (to, frequency, is_cold) in Vec::from_iter(unknown.map(describe)) {
            (listing.blocks[to].frequency, listing.blocks[to].is_cold) = (frequency, is_cold);
        }
        let edges = listing.blocks[block].edges.iter_mut();
        edges.zip(weights).for_each(|(edge, weight)| edge.weight = weight);
    }
}
