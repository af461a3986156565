//! A thin layer over the builder, for code that knows its types only at run time.
//!
//! It drops the steps that do nothing, which legalising by general rules makes many of.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use perigord_engine::raw::Signature;
use perigord_engine::{
    Access, Binary, Builder, Division, FaultKind, Label, Local, Machine, Operand, Position, Reg,
    Region, Type, Unary, Width,
};
use smallvec::SmallVec;

use super::bits::low_bits;
use super::pausing::Name;
use super::strict::Strictness;
use crate::image::imports::Import;

/// An operand plus a constant; either may be absent. The sum is made only where it is needed, so
/// that an access can take the constant as its offset.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    ty: Type,
    /// With a number that tells it from every other.
    operand: Option<(Operand, u32)>,
    constant: u64,
    /// No bit past these can be set.
    used_bits: u8,
}

pub(super) type Cells = SmallVec<[Cell; 2]>;

#[derive(Clone, Copy)]
pub(super) struct Variable(Local);

/// `base + index * width`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Cell,
    pub index: Option<Cell>,
}

impl Cell {
    pub fn constant(ty: Type, bits: u64) -> Cell {
        let constant = bits & ty.mask();
        Cell { ty, operand: None, constant, used_bits: (64 - constant.leading_zeros()) as u8 }
    }

    pub fn word(bits: u64) -> Cell {
        Cell::constant(Type::I64, bits)
    }

    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn known(self) -> Option<u64> {
        self.operand.is_none().then_some(self.constant)
    }

    pub fn is_same(self, other: Cell) -> bool {
        (self.operand.map(|it| it.1), self.constant)
            == (other.operand.map(|it| it.1), other.constant)
    }

    /// An `I64` plus a constant.
    pub fn plus(self, offset: u64) -> Cell {
        Cell { constant: self.constant.wrapping_add(offset), used_bits: 64, ..self }
    }

    /// What is left of an `I64` without its constant, and the constant.
    pub fn split_offset(self) -> (Cell, u64) {
        (self.plus(self.constant.wrapping_neg()), self.constant)
    }

    /// The same, known to have no bit set past these.
    pub fn narrowed(self, bits: u32) -> Cell {
        Cell { used_bits: bits.min(self.used_bits.into()) as u8, ..self }
    }
}

impl From<Cell> for Address {
    fn from(base: Cell) -> Address {
        Address { base, index: None }
    }
}

impl Address {
    pub fn plus(self, offset: u64) -> Address {
        Address { base: self.base.plus(offset), ..self }
    }

    pub fn known(self) -> Option<u64> {
        self.base.known().filter(|_| self.index.is_none())
    }
}

/// A cell, or a constant of the other operand's type.
pub(super) trait Right {
    fn cell(self, ty: Type) -> Cell;
}

impl Right for Cell {
    fn cell(self, _: Type) -> Cell {
        self
    }
}

impl Right for u64 {
    fn cell(self, ty: Type) -> Cell {
        Cell::constant(ty, self)
    }
}

pub(super) struct Emitter<'b> {
    pub b: &'b mut Builder,
    count: u32,
    pub strictness: Strictness,
    /// Whether a volatile load also orders other accesses, as an atomic one does and C's does not.
    pub orders_loads: bool,
}

impl<'b> Emitter<'b> {
    pub fn new(b: &'b mut Builder) -> Self {
        Emitter { b, count: 0, strictness: Strictness::Lax, orders_loads: true }
    }

    pub fn cell(&mut self, operand: impl Into<Operand>) -> Cell {
        let operand = operand.into();
        let ty = self.b.type_of(operand);
        self.count += 1;
        match self.b.constant_of(operand) {
            Some(bits) => Cell::constant(ty, bits),
            None => Cell {
                ty,
                operand: Some((operand, self.count)),
                constant: 0,
                used_bits: ty.bits() as u8,
            },
        }
    }

    /// An address outside the image. The runtime's own have no name.
    pub fn import(&mut self, address: usize, name: Option<Import>) -> Cell {
        let address = self.b.import(address, || name.map(|name| name.to_string()));
        self.cell(address)
    }

    pub fn operand(&mut self, cell: Cell) -> Operand {
        match cell.operand {
            Some((operand, _)) if cell.constant == 0 => operand,
            Some((operand, _)) => self.b.add(operand.typed(), cell.constant as i64).into(),
            None => self.b.constant_bits(cell.ty, cell.constant),
        }
    }

    pub fn operands(&mut self, cells: &[Cell]) -> SmallVec<[Operand; 8]> {
        cells.iter().map(|&cell| self.operand(cell)).collect()
    }

    /// An integer as an `I64`, for a builtin.
    pub fn reg(&mut self, cell: Cell) -> Reg<i64> {
        let word = self.reinterpret(cell, Type::I64);
        self.operand(word).typed()
    }

    pub fn parameters(&mut self, signature: &Signature) -> Vec<Cell> {
        (0..signature.params.len()).map(|index| self.cell(self.b.parameter(index))).collect()
    }

    pub fn unary(&mut self, op: Unary, a: Cell) -> Cell {
        let signless = match op {
            Unary::SignExtend8 => 8,
            Unary::SignExtend16 => 16,
            _ => 0,
        };
        if a.used_bits < signless {
            return a;
        }
        let operand = self.operand(a);
        let result = self.b.unary(op, a.ty, operand);
        let result = self.cell(result);
        match op {
            Unary::Wrap | Unary::ExtendUnsigned => result.narrowed(a.used_bits.into()),
            _ => result,
        }
    }

    pub fn binary(&mut self, op: Binary, a: Cell, b: impl Right) -> Cell {
        let b = b.cell(a.ty);
        let (a, b) =
            if a.known().is_some() && op.commutes() && a.ty.is_integer() { (b, a) } else { (a, b) };
        let (zero, used) = (Cell::constant(a.ty, 0), u32::from(a.used_bits));
        match (op, b.known().filter(|_| a.ty.is_integer())) {
            (Binary::Add | Binary::Subtract | Binary::Or | Binary::Xor, Some(0)) => return a,
            (Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightUnsigned, Some(0)) => {
                return a;
            }
            (Binary::Multiply, Some(1)) => return a,
            (Binary::And | Binary::Multiply | Binary::MultiplyHighUnsigned, Some(0)) => {
                return zero;
            }
            (Binary::And, Some(mask)) if low_bits(used) & !mask == 0 => return a,
            (Binary::NotEqual, Some(0)) if used <= 1 && a.ty == Type::I32 => return a,
            _ => {}
        }
        let (x, y) = (self.operand(a), self.operand(b));
        let result = self.b.binary(op, a.ty, x, y);
        let result = self.cell(result);
        match (op, b.known()) {
            _ if op.is_test() => result.narrowed(1),
            (Binary::And, _) => result.narrowed(used.min(b.used_bits.into())),
            (Binary::Or | Binary::Xor, _) => result.narrowed(used.max(b.used_bits.into())),
            (Binary::ShiftRightUnsigned, Some(count)) => {
                result.narrowed(used.saturating_sub(count as u32 % a.ty.bits()))
            }
            _ => result,
        }
    }

    pub fn divide(&mut self, op: Division, a: Cell, b: Cell) -> Cell {
        match (op, a.known(), b.known()) {
            (Division::QuotientUnsigned, Some(x), Some(y @ 1..)) => {
                return Cell::constant(a.ty, x / y);
            }
            (Division::RemainderUnsigned, Some(x), Some(y @ 1..)) => {
                return Cell::constant(a.ty, x % y);
            }
            _ => {}
        }
        let (x, y) = (self.operand(a), self.operand(b));
        let result = self.b.division(op, a.ty, x, y).expect("a builder's steps do not stop");
        self.cell(result)
    }

    pub fn select(&mut self, condition: Cell, a: Cell, b: Cell) -> Cell {
        match condition.known() {
            Some(0) => b,
            Some(_) => a,
            None if a.is_same(b) => a,
            None => {
                let [condition, x, y] = [condition, a, b].map(|cell| self.operand(cell));
                let result = self.b.choose(condition.typed(), x, y);
                self.cell(result).narrowed(a.used_bits.max(b.used_bits).into())
            }
        }
    }

    pub fn select_all(&mut self, condition: Cell, a: &[Cell], b: &[Cell]) -> Cells {
        a.iter().zip(b).map(|(&a, &b)| self.select(condition, a, b)).collect()
    }

    fn access(
        &mut self,
        width: Width,
        address: Address,
        volatile: bool,
    ) -> (Access, Operand, Option<Operand>) {
        let (base, offset) = match (address.base.split_offset(), address.base.known()) {
            ((base, offset), None) if let Ok(offset) = i32::try_from(offset as i64) => {
                (base, offset)
            }
            _ => (address.base, 0),
        };
        let access = Access::new(width, Region::NATIVE, offset);
        let access = if volatile { access.volatile() } else { access };
        (access, self.operand(base), address.index.map(|index| self.operand(index)))
    }

    pub fn load(&mut self, width: Width, address: Address, volatile: bool) -> Cell {
        let (access, base, index) = self.access(width, address, volatile);
        let access = if self.orders_loads { access } else { access.unordered() };
        // SAFETY: bitcode is as trusted as a native program.
        let loaded = unsafe { self.b.load(access, base, index) };
        self.cell(loaded).narrowed(8 * width.bytes())
    }

    pub fn store(&mut self, width: Width, address: Address, value: Cell, volatile: bool) {
        let (value, (access, base, index)) =
            (self.operand(value), self.access(width, address, volatile));
        // SAFETY: bitcode is as trusted as a native program.
        unsafe { self.b.store(access, base, index, value) };
    }

    pub fn call(
        &mut self,
        target: Cell,
        signature: &'static Signature,
        arguments: &[Cell],
    ) -> Cells {
        let (target, arguments) = (self.reg(target), self.operands(arguments));
        // SAFETY: bitcode is as trusted as a native program, and `entry` writes every stub.
        let results = unsafe { self.b.call_address(signature, target, &arguments) };
        results.into_iter().map(|result| self.cell(result)).collect()
    }

    /// Calls a guest function that has exactly this signature.
    pub fn call_guest(
        &mut self,
        function: &perigord_engine::Function,
        arguments: &[Cell],
    ) -> Cells {
        let arguments = self.operands(arguments);
        let results = self.b.call_many(function, &arguments);
        results.into_iter().map(|result| self.cell(result)).collect()
    }

    pub fn tail_call(&mut self, target: Cell, signature: &'static Signature, arguments: &[Cell]) {
        let (target, arguments) = (self.reg(target), self.operands(arguments));
        // SAFETY: as in `call`.
        unsafe { self.b.tail_call(signature, target, &arguments) };
    }

    pub fn give(&mut self, results: &[Cell]) {
        let results = self.operands(results);
        self.b.ret(&results);
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        Variable(self.b.local(ty))
    }

    pub fn variable_with(&mut self, value: Cell) -> Variable {
        let variable = self.variable(value.ty);
        self.set(variable, value);
        variable
    }

    pub fn get(&mut self, variable: Variable) -> Cell {
        let value = self.b.get(variable.0);
        self.cell(value)
    }

    /// Reads a variable that is only ever given values of this many bits.
    pub fn get_narrow(&mut self, variable: Variable, bits: u32) -> Cell {
        self.get(variable).narrowed(bits)
    }

    pub fn set(&mut self, variable: Variable, value: Cell) {
        let value = self.operand(value);
        self.b.set(variable.0, value);
    }

    /// Says what snapshots call some cells.
    pub fn name(&mut self, kind: Name, index: usize, cells: &[Cell]) {
        for (part, cell) in cells.iter().enumerate() {
            if let Some((operand, _)) = cell.operand {
                self.b.name_operand(operand, cell.constant, kind.of(index, part));
            }
        }
    }

    pub fn name_variables(&mut self, kind: Name, index: usize, variables: &[Variable]) {
        (0..).zip(variables).for_each(|(part, &it)| self.name_variable(it, kind.of(index, part)));
    }

    pub fn name_variable(&mut self, variable: Variable, name: u64) {
        self.b.name_local(variable.0, name);
    }

    pub fn label(&mut self) -> Label {
        self.b.new_block()
    }

    pub fn enter(&mut self, label: Label) {
        self.b.switch_to(label);
    }

    pub fn is_open(&self) -> bool {
        !self.b.has_ended()
    }

    pub fn jump(&mut self, target: Label) {
        self.b.jump(target);
    }

    pub fn branch(&mut self, condition: Cell, then: Label, otherwise: Label) {
        let condition = self.operand(condition);
        self.b.branch(condition, then, otherwise);
    }

    pub fn go_on_if(&mut self, condition: Cell, otherwise: Label) {
        let next = self.label();
        self.branch(condition, next, otherwise);
        self.enter(next);
    }

    pub fn switch(&mut self, value: Cell, cases: BTreeMap<u64, Label>, default: Label) {
        let (value, cases) =
            (self.operand(value), cases.into_iter().map(|(key, to)| (key as i64, to)));
        self.b.switch(value, &Vec::from_iter(cases), default);
    }

    pub fn set_handler(&mut self, handler: Option<Label>) -> Option<Label> {
        self.b.set_handler(handler)
    }

    pub fn set_position(&mut self, position: u32) {
        self.b.at(Position(position));
    }

    pub fn position(&self) -> u32 {
        self.b.position().0
    }

    /// Ends the block with a fault. The steps that follow are never reached.
    pub fn fault(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.b.fault(kind, message);
    }
}
