//! Binds the operands of a short run of integer instructions, which then becomes steps of the tree.
//!
//! Libraries use such assembly for a wide product, a carry or a conditional move, in their hottest loops.

use std::collections::BTreeMap;

use perigord_bitcode::TypeId;
use perigord_engine::Binary;

use super::syntax::{self, Register, Term};
use crate::basics::operands::constant_integer;
use crate::basics::shape::Scalar;
use crate::lower::Lowering;
use crate::lower::assembly::Operand;
use crate::lower::emit::{Cell, Cells};
use crate::lower::integers::Int;
use crate::lower::memory::Place;

/// Each instruction takes several steps, so a longer run is quicker as a call.
const MOST_INSTRUCTIONS: usize = 12;

/// What an instruction reads or writes.
#[derive(Clone, Copy)]
pub(super) enum Location {
    Constant(i64),
    Register(Register, u32),
    Memory(Cell),
}

/// Carry, zero, sign and overflow, where they are known.
pub(super) type Flags = [Option<Cell>; 4];

/// The processor, part of the way through the instructions. Nothing that it has emitted has an effect yet.
pub(super) struct Processor<'l, 'a, 'b> {
    pub of: &'l mut Lowering<'a, 'b>,
    pub flags: Flags,
    operands: Vec<Location>,
    registers: BTreeMap<Register, Cell>,
    stores: Vec<(Cell, Int)>,
}

impl Lowering<'_, '_> {
    /// `None` if it has an instruction or an operand of another kind.
    pub fn integer_assembly(
        &mut self,
        statements: &[String],
        is_intel: bool,
        operands: &[Operand],
        ty: TypeId,
    ) -> Option<Cells> {
        let read = |text| syntax::instruction(text, is_intel);
        let instructions =
            statements.iter().map(|it| read(it.as_str())).collect::<Option<Vec<_>>>();
        let instructions = instructions.filter(|it| it.len() <= MOST_INSTRUCTIONS)?;
        let mut results = self.leaves(ty).ok()?.into_iter().map(|leaf| match leaf.scalar {
            Scalar::Int(bits @ ..=64) if leaf.lanes == 1 => Some(bits),
            _ => None,
        });
        let mut processor = Processor {
            of: self,
            flags: [None; 4],
            operands: Vec::new(),
            registers: BTreeMap::new(),
            stores: Vec::new(),
        };
        for operand in operands {
            let result = if operand.argument.is_none() { results.next()? } else { None };
            let location = processor.bind(operand, result, operands)?;
            processor.operands.push(location);
        }
        instructions.iter().try_for_each(|it| processor.run(it, is_intel))?;
        processor.finish(operands)
    }
}

impl Processor<'_, '_, '_> {
    /// `result` is the width of an output that is part of the call's result.
    fn bind(
        &mut self,
        operand: &Operand,
        result: Option<u32>,
        all: &[Operand],
    ) -> Option<Location> {
        let (constraint, index) = (operand.constraint, self.operands.len());
        let allows = |letters: &str| {
            constraint.bytes().all(|it| it.is_ascii_alphabetic())
                && constraint.contains(|it| letters.contains(it))
        };
        let register = match constraint.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
            Some(name) if !name.starts_with('@') => Some(syntax::register(name)?.0),
            None if let Ok(output) = constraint.parse::<usize>() => {
                match self.operands.get(output)? {
                    Location::Register(register, _) => Some(*register),
                    _ => return None,
                }
            }
            named => (named.is_some() || allows("rqQR")).then_some(Register::Chosen(index)),
        };
        let Some(argument) = operand.argument else {
            return Some(Location::Register(register?, result?));
        };
        if operand.is_memory {
            // An output that may be a register gets its first value from an input that is tied to it.
            let tied = all.iter().find(|it| it.constraint.parse() == Ok(index));
            return match tied.and_then(|it| it.argument) {
                Some(input) => Some(Location::Register(register?, self.integer(input)?.bits)),
                None => {
                    allows("mo").then(|| self.address(argument)).flatten().map(Location::Memory)
                }
            };
        }
        let value = self.integer(argument)?;
        if allows("inIJKe")
            && let Some(bits) = constant_integer(self.of.body, argument)
        {
            return Some(Location::Constant(
                (bits << (64 - value.bits)) as i64 >> (64 - value.bits),
            ));
        }
        let word = self.of.e.word(&value, false);
        self.registers.insert(register?, word);
        // An input is as wide as the output that it is tied to.
        let tied = constraint.parse().ok().map(|it: usize| self.operands[it]);
        tied.or(Some(Location::Register(register?, value.bits)))
    }

    fn integer(&mut self, id: perigord_bitcode::ValueId) -> Option<Int> {
        let leaf = self.of.leaf(self.of.body.type_of(id)).ok().filter(|it| it.lanes == 1)?;
        matches!(leaf.scalar, Scalar::Int(8 | 16 | 32 | 64)).then(|| self.of.int(id).ok())?
    }

    fn address(&mut self, pointer: perigord_bitcode::ValueId) -> Option<Cell> {
        match self.of.place(pointer, true).ok()? {
            Place::Memory { address, .. } if address.index.is_none() => Some(address.base),
            _ => None,
        }
    }

    pub fn locate(&mut self, term: &Term) -> Option<Location> {
        Some(match *term {
            Term::Constant(value) => Location::Constant(value),
            Term::Register(register, bits) => Location::Register(register, bits),
            Term::Operand(index, width) => match *self.operands.get(index)? {
                Location::Register(register, bits) => {
                    Location::Register(register, width.unwrap_or(bits))
                }
                other => other,
            },
            Term::Memory(ref products) => {
                let mut sum = Cell::word(0);
                for (term, factor) in products {
                    let part = match self.locate(term)? {
                        part @ (Location::Constant(_) | Location::Register(_, 64)) => {
                            self.read(part, 64)?
                        }
                        _ => return None,
                    };
                    let product = self.of.e.binary(Binary::Multiply, part.cells[0], *factor);
                    sum = self.of.e.binary(Binary::Add, sum, product);
                }
                Location::Memory(sum)
            }
        })
    }

    /// A register that nothing has set may hold anything, and so holds zero.
    pub fn read(&mut self, location: Location, bits: u32) -> Option<Int> {
        let e = &mut self.of.e;
        match location {
            Location::Constant(value) => Some(Int::constant(bits, value.into())),
            Location::Register(register, _) => {
                let word = self.registers.get(&register).copied().unwrap_or(Cell::word(0));
                Some(e.resize(&Int::new(64, &[word]), bits, false))
            }
            Location::Memory(address) => {
                let loads = self.stores.is_empty();
                loads.then(|| {
                    Int::new(bits, &e.load_scalar(address.into(), Scalar::Int(bits), true))
                })
            }
        }
    }

    pub fn write(&mut self, location: Location, value: Int) -> Option<()> {
        match location {
            Location::Constant(_) => return None,
            Location::Memory(address) => self.stores.push((address, value)),
            Location::Register(register, _) => {
                let (old, e) = (self.read(location, 64)?.cells[0], &mut self.of.e);
                let kept = if value.bits < 32 { u64::MAX << value.bits } else { 0 };
                let (kept, word) = (e.binary(Binary::And, old, kept), e.word(&value, false));
                self.registers.insert(register, e.binary(Binary::Or, word, kept));
            }
        }
        Some(())
    }

    fn finish(mut self, operands: &[Operand]) -> Option<Cells> {
        let mut results = Cells::new();
        for (operand, location) in
            operands.iter().zip(self.operands.clone()).filter(|it| it.0.is_output)
        {
            let Location::Register(_, bits) = location else { continue };
            let value = match operand.constraint.strip_prefix("{@cc") {
                Some(code) => {
                    let holds = self.condition(code.strip_suffix('}')?)?;
                    self.of.e.resize(&Int::truth(holds), bits, false)
                }
                None => self.read(location, bits)?,
            };
            match operand.argument {
                Some(pointer) => {
                    let address = self.address(pointer)?;
                    self.stores.push((address, value));
                }
                None => results.extend(value.cells),
            }
        }
        for (address, value) in self.stores {
            self.of.e.store_scalar(address.into(), Scalar::Int(value.bits), &value.cells, true);
        }
        Some(results)
    }
}
