//! Turns LLVM values into the cells of a signature and back, at both ends of a call.

use perigord_bitcode::{TypeId, ValueId};
use perigord_engine::raw::abi::{Part, VaWord};
use perigord_engine::{Binary, Type};

use super::bits::pieces;
use super::emit::{Address, Cell, Cells, Emitter};
use super::floats::Number;
use super::memory::Place;
use super::packed::Form;
use super::pausing::Name;
use super::{Lowered, Lowering};
use crate::basics::prototype::{self, Passing};
use crate::basics::shape::{self, Leaf, Scalar};
use crate::image::imports::Import;
use crate::native::libraries::system_symbol;

pub(super) const WORD: [Leaf; 1] = [Leaf::scalar(Scalar::POINTER)];

/// The end of the integer registers in the save area of x86-64's `va_list`, and of all of it.
const SAVED_INTEGERS: u64 = 48;
const SAVED_REGISTERS: u64 = 176;

/// The type of each cell that a leaf travels in.
fn travelling(leaf: &Leaf) -> impl Iterator<Item = Type> + use<> {
    prototype::parts(leaf).flat_map(|part| match part {
        Part::Scalar(kind) => std::iter::repeat_n(shape::cell_type(kind), 1),
        _ => std::iter::repeat_n(Type::I64, 2),
    })
}

impl Emitter<'_> {
    pub fn pack(
        &mut self,
        leaves: &[Leaf],
        mut cells: &[Cell],
        sign_extend: bool,
        out: &mut Vec<Cell>,
    ) {
        for leaf in leaves {
            let own = cells.split_off(..leaf.cells()).expect("a value has its type's cells");
            if let (Scalar::Int(bits @ ..32), 1, true) = (leaf.scalar, leaf.lanes, sign_extend) {
                out.push(self.sign_extend(own[0], bits));
                continue;
            }
            let source = match Form::dense(*leaf) {
                Some(form) => {
                    let vector = self.pack_lanes(form, own);
                    self.bits_of_vector(&vector)
                }
                None => pieces(*leaf, own),
            };
            for (start, ty) in (0..).step_by(64).zip(travelling(leaf)) {
                let width = i64::from(leaf.bits()).saturating_sub(start).clamp(1, ty.bits().into());
                out.push(self.gather(&source, start, width as u32, ty));
            }
        }
    }

    /// Bits past a value's width are anything, unless the sender promised to clear them.
    pub fn unpack(
        &mut self,
        leaves: &[Leaf],
        cells: &mut impl Iterator<Item = Cell>,
        is_clear: bool,
    ) -> Cells {
        let mut out = Cells::new();
        for leaf in leaves {
            let received: Cells = cells.take(travelling(leaf).count()).collect();
            let whole = received.len() as u32 * received[0].ty().bits();
            let known = if is_clear && whole == 32 { leaf.bits() } else { whole };
            let source = pieces(Leaf::scalar(Scalar::Int(known)), &received);
            out.extend(match Form::dense(*leaf) {
                Some(form) => {
                    let vector = self.vector_of_bits(form, &source);
                    self.unpack_lanes(&vector)
                }
                None => self.gather_leaf(&source, 0, *leaf),
            });
        }
        out
    }

    /// Calls a function of libm or libgcc.
    pub fn library_call(
        &mut self,
        name: &str,
        operands: &[Number],
        result: Scalar,
    ) -> Lowered<Number> {
        let address =
            system_symbol(name).ok_or_else(|| format!("`{name}` of the system's libraries"))?;
        crate::native::leaves::note(name, address);
        let address = self.import(address, Some(Import::System(name)));
        let values: Vec<_> =
            operands.iter().map(|it| (Leaf::scalar(it.scalar), it.cells.clone())).collect();
        Ok(Number {
            scalar: result,
            cells: self.call_c(address, &values, &[Leaf::scalar(result)])?,
        })
    }

    /// Calls native code whose result fits in registers.
    pub fn call_c(
        &mut self,
        address: Cell,
        arguments: &[(Leaf, Cells)],
        result: &[Leaf],
    ) -> Lowered<Cells> {
        let mut cells = Vec::new();
        for (leaf, value) in arguments {
            self.pack(&[*leaf], value, false, &mut cells);
        }
        let signature = prototype::plain_signature(arguments.iter().map(|it| &it.0), result);
        let results = self.call(address, signature.ok_or("a result of that size")?, &cells);
        Ok(self.unpack(result, &mut results.into_iter(), false))
    }
}

impl Lowering<'_, '_> {
    pub fn receive_arguments(&mut self) {
        let cells = self.e.parameters(self.prototype.signature);
        self.e.name(Name::Parameter, 0, &cells);
        let mut cells = cells.into_iter();
        self.frame.result_address = self.prototype.result_in_memory.and_then(|_| cells.next());
        for (argument, passing) in self.body.arguments().zip(&self.prototype.params) {
            if let Passing::Direct { leaves, zero_extend, .. } = passing {
                let value = self.e.unpack(leaves, &mut cells, *zero_extend);
                self.define(argument, value);
                continue;
            }
            let cell = cells.next().expect("the signature has a cell for it");
            let place = self.place(argument, false).expect("it has a slot");
            match *passing {
                Passing::ByVal { size, .. } => self.copy(place, Place::at(cell), Cell::word(size)),
                _ => self.write(place, &WORD, &[cell]),
            }
        }
        self.frame.variadic = cells.next().zip(cells.next()).map(Into::into);
    }

    pub fn give_result(&mut self, value: Option<ValueId>) -> Lowered<()> {
        let (prototype, mut results) = (self.prototype, Vec::new());
        let cells = value.map_or(Ok(Cells::new()), |value| self.value(value))?;
        if !cells.iter().map(|cell| cell.ty()).eq(shape::cell_types(&prototype.result)) {
            return Err("a result of the wrong type".into());
        }
        match self.frame.result_address {
            Some(address) => self.write(Place::at(address), &prototype.result, &cells),
            None => {
                self.e.pack(&prototype.result, &cells, prototype.sign_extend_result, &mut results)
            }
        }
        if let Some((error, _)) = self
            .body
            .arguments()
            .zip(&prototype.params)
            .find(|it| matches!(it.1, Passing::SwiftError))
        {
            let place = self.place(error, false)?;
            results.extend(self.read(place, &WORD));
        }
        self.frame.close(&mut self.e);
        self.e.give(&results);
        Ok(())
    }

    pub fn start_variadic_arguments(&mut self, list: ValueId) -> Lowered<()> {
        let [registers, stack] =
            self.frame.variadic.ok_or("`va_start` without variable arguments")?;
        let words = self.prototype.convention.va_start(self.prototype.signature);
        let list = Address::from(self.pointer(list)?);
        for (at, word) in (0..).step_by(8).zip(words.expect("it has variable arguments")) {
            let cell = match word {
                VaWord::Constant(bits) => Cell::word(bits),
                VaWord::Stack => stack,
                VaWord::Registers(offset) => self.e.binary(Binary::Add, registers, offset),
            };
            self.e.store_scalar(list.plus(at), Scalar::POINTER, &[cell], false);
        }
        Ok(())
    }

    /// clang expands `va_arg` itself; the instruction comes from others. LLVM has it for x86-64's list only.
    pub fn next_variadic_argument(&mut self, list: ValueId, ty: TypeId) -> Lowered<Cells> {
        if self.prototype.convention.saved_bytes() != SAVED_REGISTERS {
            return Err("the instruction `va_arg` on this processor".into());
        }
        let (leaf, list) = (self.leaf(ty)?, Address::from(self.pointer(list)?));
        let size = self.types.size(ty).next_multiple_of(8);
        let (field, step, end) = match (prototype::parts(&leaf).count(), leaf.scalar, leaf.lanes) {
            (2.., ..) | (_, Scalar::X87, _) => (0, 0, 0),
            (_, Scalar::Int(_), 1) => (0, size, SAVED_INTEGERS),
            _ => (4, 16, SAVED_REGISTERS),
        };
        let e = &mut self.e;
        let used = e.load_scalar(list.plus(field), Scalar::Int(32), false)[0];
        let [stack, registers] =
            [8, 16].map(|at| e.load_scalar(list.plus(at), Scalar::POINTER, false)[0]);
        let (next_used, wide_used) =
            (e.binary(Binary::Add, used, step), e.reinterpret(used, Type::I64));
        let in_registers = e.binary(Binary::LessUnsigned, next_used, end + u64::from(end != 0));
        let (saved, raised) = (
            e.binary(Binary::Add, registers, wide_used),
            e.binary(Binary::Add, stack, size.min(16) - 1),
        );
        let stacked = e.binary(Binary::And, raised, size.min(16).wrapping_neg());
        let next_stack = e.binary(Binary::Add, stacked, size);
        let chosen =
            e.select_all(in_registers, &[saved, next_used, stack], &[stacked, used, next_stack]);
        e.store_scalar(list.plus(field), Scalar::Int(32), &chosen[1..2], false);
        e.store_scalar(list.plus(8), Scalar::POINTER, &chosen[2..], false);
        Ok(self.read(Place::at(chosen[0]), &[leaf]))
    }
}
