//! Machine code as blocks of instructions, each with the registers that it reads and writes.

use iced_x86::{
    ConditionCode, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess,
    OpKind, Register, RflagsBits,
};

/// A bit for each general register, then for each vector register, and then for each flag.
pub(super) type Set = u64;

pub(super) const GENERAL: Set = 0xffff;
pub(super) const VECTORS: Set = 0xffff << 16;
pub(super) const FLAGS: Set = 0x3f << 32;
pub(super) const CARRY: Set = (RflagsBits::CF as Set) << 32;
pub(super) const ZERO_AND_SIGN: Set = ((RflagsBits::ZF | RflagsBits::SF) as Set) << 32;

pub(super) fn bit(register: Register) -> Set {
    match register.full_register() {
        full if full.is_gpr64() => 1 << full.number(),
        full if full.is_zmm() => 1 << (16 + full.number()) & VECTORS,
        _ => 0,
    }
}

pub(super) fn set_of(registers: &[Register]) -> Set {
    registers.iter().fold(0, |set, &it| set | bit(it))
}

/// One instruction.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub it: Instruction,
    pub reads: Set,
    /// A register that it may leave as it was, or changes only in part, is also read.
    pub writes: Set,
    /// What a call or a return reads and writes by convention.
    pub implied: [Set; 2],
    pub calls_guest: bool,
    /// An index into the graph's places.
    pub place: u32,
    /// The symbol whose address is to be its immediate.
    pub symbol: Option<u32>,
}

impl Line {
    pub fn analyse(&mut self, factory: &mut InstructionInfoFactory) {
        let it = &self.it;
        let flags = |bits: u32| Set::from(bits) << 32 & FLAGS;
        let [mut reads, mut writes] = self.implied;
        (reads, writes) = (reads | flags(it.rflags_read()), writes | flags(it.rflags_modified()));
        // Cranelift takes the rest of such a result's register to be undefined.
        let sets_byte = it.op_count() == 1 && it.condition_code() != ConditionCode::None;
        let info = factory.info_options(it, InstructionInfoOptions::NO_MEMORY_USAGE);
        for used in info.used_registers() {
            let (register, is_whole) = (bit(used.register()), used.register().size() >= 4);
            match used.access() {
                OpAccess::Write if is_whole || sets_byte => writes |= register,
                OpAccess::Read | OpAccess::CondRead => reads |= register,
                _ => (reads, writes) = (reads | register, writes | register),
            }
        }
        (self.reads, self.writes) = (reads, writes);
    }

    /// Becomes another instruction.
    pub fn change(&mut self, it: Instruction) {
        self.it = it;
        self.analyse(&mut InstructionInfoFactory::new());
    }

    pub fn is_call(&self) -> bool {
        self.it.mnemonic() == Mnemonic::Call
    }

    /// The register that is this operand, if one is.
    pub fn register(&self, operand: u32) -> Option<Register> {
        (operand < self.it.op_count() && self.it.op_kind(operand) == OpKind::Register)
            .then(|| self.it.op_register(operand))
    }

    pub fn has_address(&self) -> bool {
        self.it.op_kinds().any(|it| it == OpKind::Memory)
    }

    pub fn touches_memory(&self) -> bool {
        self.has_address() && self.it.mnemonic() != Mnemonic::Lea
    }

    /// The offset in the frame that it names, if it names one.
    pub fn slot(&self) -> Option<i64> {
        let it = &self.it;
        (self.has_address()
            && it.memory_base() == Register::RSP
            && it.memory_index() == Register::None)
            .then(|| it.memory_displacement64() as i64)
    }

    /// The registers of its address.
    pub fn addressing(&self) -> Set {
        if self.has_address() {
            set_of(&[self.it.memory_base(), self.it.memory_index()])
        } else {
            0
        }
    }
}

/// A way out of a block, with how often it is taken.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: usize,
    pub weight: f32,
}

#[derive(Clone, Copy)]
pub(super) enum Exit {
    /// Takes the block's only edge.
    Jump,
    /// Takes the first if the condition holds, and else the second.
    Branch(ConditionCode),
    /// The last line jumps through the table with this index.
    Table(usize),
    /// The last line returns or traps.
    Stop,
}

#[derive(Clone)]
pub(super) struct Block {
    pub lines: Vec<Line>,
    pub exit: Exit,
    pub edges: smallvec::SmallVec<[Edge; 2]>,
    pub frequency: f32,
    pub is_cold: bool,
}

pub(super) struct Table {
    /// Where it was, which is how instructions still name it.
    pub address: u64,
    pub targets: Vec<usize>,
}

/// The first block is the entry.
pub(super) struct Listing {
    pub blocks: Vec<Block>,
    pub tables: Vec<Table>,
    pub constants: Vec<u8>,
    /// Where those were.
    pub constants_address: u64,
}

impl Listing {
    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        let block = &self.blocks[block];
        let listed = match block.exit {
            Exit::Table(index) => &self.tables[index].targets[..],
            _ => &[],
        };
        block.edges.iter().map(|it| it.to).chain(listed.iter().copied())
    }

    /// The blocks that can be reached, in reverse postorder.
    pub fn reachable(&self) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut path = vec![(0, self.successors(0))];
        seen[0] = true;
        while let Some((block, successors)) = path.last_mut() {
            match successors.next() {
                Some(next) if std::mem::replace(&mut seen[next], true) => {}
                Some(next) => path.push((next, self.successors(next))),
                None => order.push((*block, path.pop()).0),
            }
        }
        order.reverse();
        order
    }

    /// For each block, how many of these others lead to it. The entry has one more.
    pub fn count_sources(&self, blocks: &[usize]) -> Vec<u32> {
        let (mut counts, mut last) =
            (vec![0; self.blocks.len()], vec![usize::MAX; self.blocks.len()]);
        counts[0] = 1;
        for &block in blocks {
            for next in self.successors(block) {
                counts[next] += u32::from(std::mem::replace(&mut last[next], block) != block);
            }
        }
        counts
    }

    /// What is needed after a block's lines, given what each block needs at its start.
    pub fn live_after(&self, block: usize, live: &[Set]) -> Set {
        let always = set_of(&[Register::RSP, Register::RBP, Register::R15]);
        let tested = match self.blocks[block].exit {
            Exit::Branch(condition) => flags_of(condition),
            _ => 0,
        };
        self.successors(block).fold(always | tested, |set, next| set | live[next])
    }

    /// What each block needs at its start. `order` is from [`reachable`](Self::reachable).
    pub fn liveness(&self, order: &[usize]) -> Vec<Set> {
        let (mut live, mut written) = (vec![0; self.blocks.len()], vec![0; self.blocks.len()]);
        for &block in order {
            for line in self.blocks[block].lines.iter().rev() {
                live[block] = live[block] & !line.writes | line.reads;
                written[block] |= line.writes;
            }
        }
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &block in order.iter().rev() {
                let more = self.live_after(block, &live) & !written[block] & !live[block];
                live[block] |= more;
                grew |= more != 0;
            }
        }
        live
    }
}

fn flags_of(condition: ConditionCode) -> Set {
    use ConditionCode::*;
    match condition {
        b | ae => CARRY,
        e | ne | s | ns => ZERO_AND_SIGN,
        _ => FLAGS,
    }
}
