//! Numbers what general registers and slots of the frame hold, along blocks that have one way in.
//! An instruction then reads a value from the register that has had it longest, so that copies,
//! reloads and constants that are made again become dead.

use iced_x86::{Code, ConditionCode, Instruction, Mnemonic, Register};
use smallvec::SmallVec;

use super::forms::{forms_of, general, move_between, width_of};
use super::listing::{GENERAL, Line, Listing, bit};

/// Equal numbers stand for equal bits: of the low half, and of the whole.
#[derive(Clone, Copy, PartialEq)]
struct Value {
    numbers: [u32; 2],
    /// Whether the high half is zero.
    is_narrow: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// An offset in the frame, and the index of the width that is there.
    Slot(i64, usize),
    Constant(u64),
    Symbol(u32),
}

const MOST_SOURCES: usize = 12;

#[derive(Clone)]
struct Known {
    values: [Value; 16],
    /// When each register got its value.
    since: [u32; 16],
    sources: SmallVec<[(Source, Value); MOST_SOURCES]>,
    /// Whether a store by another register could reach the frame.
    frame_escapes: bool,
    clock: u32,
}

pub(super) fn reuse_registers(listing: &mut Listing) {
    let order = listing.reachable();
    let sources = listing.count_sources(&order);
    let mut entering: Vec<Option<Box<Known>>> = vec![None; listing.blocks.len()];
    // The registers that are narrow on every way into a block so far, and how many ways those are.
    let mut narrow = vec![(u16::MAX, 0); listing.blocks.len()];
    for block in order {
        let (agreed, ways) = narrow[block];
        let merged = || Box::new(Known::only(if ways == sources[block] { agreed } else { 0 }));
        let mut known = entering[block].take().unwrap_or_else(merged);
        listing.blocks[block].lines.retain_mut(|line| known.pass(line));
        let own = (0..16).fold(0, |set, it| set | u16::from(known.values[it].is_narrow) << it);
        let distinct = listing.blocks[block].edges.chunk_by(|a, b| a.to == b.to);
        distinct
            .for_each(|it| narrow[it[0].to] = (narrow[it[0].to].0 & own, narrow[it[0].to].1 + 1));
        let edges = listing.blocks[block].edges.iter().map(|it| it.to);
        let is_worth = |&it: &usize| sources[it] == 1 && listing.blocks[it].frequency > 0.0;
        match SmallVec::<[_; 2]>::from_iter(edges.filter(is_worth))[..] {
            [only] => entering[only] = Some(known),
            [first, second] => {
                (entering[first], entering[second]) = (Some(known.clone()), Some(known))
            }
            _ => {}
        }
    }
}

/// Whether its operands after the first are only read, and may be any general register.
fn reads_freely(it: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(
        it.mnemonic(),
        Mov | Movsxd | Test | Imul | Shlx | Shrx | Sarx | Rorx | Andn | Vmovq | Vmovd
    ) || forms_of(it.mnemonic()).is_some()
        || it.condition_code() != ConditionCode::None
}

impl Known {
    fn only(narrow: u16) -> Known {
        let value = |it| Value { numbers: [it as u32; 2], is_narrow: narrow >> it & 1 != 0 };
        let values = std::array::from_fn(value);
        Known { values, since: [0; 16], sources: SmallVec::new(), frame_escapes: false, clock: 16 }
    }

    fn fresh(&mut self, is_narrow: bool) -> Value {
        self.clock += 1;
        Value { numbers: [self.clock; 2], is_narrow }
    }

    /// What a move of this width gives.
    fn moved(&mut self, value: Value, width: usize) -> Value {
        match width == 1 || value.is_narrow {
            true => value,
            false => {
                Value { numbers: [value.numbers[0], self.fresh(true).numbers[1]], is_narrow: true }
            }
        }
    }

    fn set(&mut self, number: usize, value: Value) {
        self.clock += 1;
        (self.values[number], self.since[number]) = (value, self.clock);
    }

    fn holder(&self, value: Value, width: usize) -> Option<Register> {
        let holders = (0..16).filter(|&it| self.values[it].numbers[width] == value.numbers[width]);
        holders.min_by_key(|&it| self.since[it]).map(|it| general(it, width))
    }

    /// The register that has had this one's value longest.
    fn oldest(&self, register: Register) -> Register {
        let holder = |width| self.holder(self.values[register.number()], width);
        width_of(register).and_then(holder).unwrap_or(register)
    }

    fn note(&mut self, source: Source, value: Value) {
        if self.sources.len() == MOST_SOURCES {
            self.sources.remove(0);
        }
        self.sources.push((source, value));
    }

    fn substitute(&self, line: &mut Line) {
        let (mut it, mnemonic) = (line.it, line.it.mnemonic());
        if line.has_address() {
            it.set_memory_base(self.oldest(it.memory_base()));
            let index = self.oldest(it.memory_index());
            if index.full_register() != Register::RSP {
                it.set_memory_index(index);
            }
        }
        let only_reads = matches!(mnemonic, Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Call);
        // To clear a register by `xor` is not to read it.
        if only_reads || reads_freely(&it) && line.register(0) != line.register(1) {
            for operand in u32::from(!only_reads)..it.op_count() {
                line.register(operand)
                    .inspect(|&own| it.set_op_register(operand, self.oldest(own)));
            }
        }
        if it != line.it {
            line.change(it);
        }
    }

    /// Goes past a line, and says whether it is needed.
    fn pass(&mut self, line: &mut Line) -> bool {
        self.substitute(line);
        let (code, target) = (line.it.code(), line.register(0));
        let width = target.and_then(width_of).unwrap_or(0);
        let source = match code {
            Code::Mov_r32_rm32 | Code::Mov_r64_rm64 => {
                line.slot().map(|it| Source::Slot(it, width))
            }
            Code::Mov_r64_imm64 => {
                Some(line.symbol.map_or(Source::Constant(line.it.immediate64()), Source::Symbol))
            }
            _ => None,
        };
        let copied = match (code, line.register(1)) {
            (Code::Mov_r32_rm32 | Code::Mov_r64_rm64, Some(from)) => {
                Some(self.values[from.number()])
            }
            _ => self.sources.iter().find(|it| Some(it.0) == source).map(|it| it.1),
        };
        if let (Some(target), Some(copied)) = (target, copied) {
            let value = self.moved(copied, width);
            if self.values[target.number()] == value {
                return false;
            }
            if let Some(holder) = source.and_then(|_| self.holder(copied, width)) {
                line.symbol = None;
                line.change(move_between(target, holder));
            }
            self.set(target.number(), value);
            return true;
        }
        let stored = match (code, line.slot(), line.register(1)) {
            (Code::Mov_rm32_r32 | Code::Mov_rm64_r64, Some(offset), Some(from)) => {
                Some((Source::Slot(offset, from.is_gpr64().into()), self.values[from.number()]))
            }
            _ => None,
        };
        if stored.is_some_and(|it| self.sources.contains(&it)) {
            return false;
        }
        self.forget_stored(line);
        stored.inspect(|&(slot, value)| self.note(slot, value));
        let mut written = line.writes & GENERAL;
        while written != 0 {
            let number = written.trailing_zeros() as usize;
            written &= written - 1;
            // These two may leave their registers as they were.
            let is_narrow = target == Some(general(number, 0))
                && !matches!(code.mnemonic(), Mnemonic::Bsf | Mnemonic::Bsr | Mnemonic::Cmpxchg)
                && line.writes & GENERAL == 1 << number
                && !matches!(code.mnemonic(), Mnemonic::Mul | Mnemonic::Div | Mnemonic::Idiv);
            let value = self.fresh(is_narrow);
            self.set(number, value);
            source.inspect(|&source| self.note(source, value));
        }
        true
    }

    fn forget_stored(&mut self, line: &Line) {
        let is_in_frame = line.addressing() & bit(Register::RSP) != 0;
        self.frame_escapes |= is_in_frame && !line.touches_memory();
        let may_store = line.touches_memory() && line.register(0).is_none();
        let moves_frame = line.writes & bit(Register::RSP) != 0;
        if let Some(start) = line.slot().filter(|_| may_store && !moves_frame) {
            let end = start + line.it.memory_size().size() as i64;
            self.sources
                .retain(|it| !matches!(it.0, Source::Slot(at, _) if at < end && start < at + 8));
        } else if moves_frame || may_store && (self.frame_escapes || is_in_frame) {
            self.sources.retain(|it| !matches!(it.0, Source::Slot(..)));
        }
    }
}
