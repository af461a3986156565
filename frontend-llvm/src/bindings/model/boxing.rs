//! Steps that convert booleans and numbers between a tree's values and native cells.
#![allow(unsafe_code)]

use perigord_engine::{Access, Builder, Effects, Label, Machine, Operand, Reg, Region, Step, Type};
use perigord_engine::{Unary, Width};

use super::prelude::*;

/// The result of a step on a builder, which cannot stop.
pub(super) fn built<T>(step: Step<T>) -> T {
    step.expect("a builder takes every step")
}

/// Goes on if the condition holds, and otherwise to `otherwise`.
pub(super) fn require(b: &mut Builder, condition: Reg<bool>, otherwise: Label) {
    let next = b.new_block();
    b.branch(condition, next, otherwise);
    b.switch_to(next);
}

impl Scalar {
    pub(super) fn access(self, offset: usize) -> Option<Access> {
        let width = match (self, self.size(), self.is_signed()) {
            (Scalar::Float, ..) => Width::F32,
            (Scalar::Double, ..) => Width::F64,
            (_, 1, true) => Width::I8,
            (_, 1, false) => Width::U8,
            (_, 2, true) => Width::I16,
            (_, 2, false) => Width::U16,
            (_, 4, _) => Width::I32,
            _ => Width::I64,
        };
        Some(Access::new(width, Region::NATIVE, offset.try_into().ok()?))
    }

    /// The cell for a value. One that does not fit goes to `otherwise`; and with `is_strict`, so
    /// does one for which another type might be a better overload.
    pub(super) fn unbox(
        self,
        b: &mut Builder,
        value: Reg<Value>,
        is_strict: bool,
        otherwise: Label,
    ) -> Operand {
        let apply = |b: &mut Builder, op| b.unary(op, Type::Value, value.into());
        match self {
            Scalar::Bool => {
                let is_bool = b.is_bool(value);
                require(b, is_bool, otherwise);
                apply(b, Unary::UnboxBool)
            }
            Scalar::Float | Scalar::Double => {
                let is_number = b.is_number(value);
                require(b, is_number, otherwise);
                let number = apply(b, Unary::UnboxNumber).typed::<f64>();
                if is_strict {
                    let whole = b.trunc(number);
                    let has_fraction = b.ne(whole, number);
                    require(b, has_fraction, otherwise);
                }
                if self == Scalar::Float { b.to_f32(number).into() } else { number.into() }
            }
            Scalar::Int { bytes, signed, .. } => {
                let is_int = b.is_int(value);
                let small = |b: &mut Builder| {
                    let int = apply(b, Unary::UnboxInt).typed();
                    Ok(b.extend(int))
                };
                let whole: Reg<i64> = built(b.if_else(is_int, small, |b| {
                    let is_whole = apply(b, Unary::IsInt53).typed();
                    require(b, is_whole, otherwise);
                    Ok(apply(b, Unary::UnboxInt53).typed())
                }));
                if bytes < 8 || !signed {
                    let span = 1i64 << (8 * bytes).min(62);
                    let from_least = b.add(whole, if signed { span / 2 } else { 0 });
                    let fits = b.lt_unsigned(from_least, span);
                    require(b, fits, otherwise);
                }
                if bytes < 8 { b.wrap(whole).into() } else { whole.into() }
            }
        }
    }

    /// The value for a cell, whose bits past the scalar's width may be anything.
    pub(super) fn boxed(self, b: &mut Builder, cell: Operand) -> Reg<Value> {
        match self {
            Scalar::Bool => {
                let bit = b.and(cell.typed::<i32>(), 1);
                let is_set = b.ne(bit, 0);
                b.box_bool(is_set)
            }
            Scalar::Float => {
                let wide = b.to_f64(cell.typed::<f32>());
                b.box_double(wide)
            }
            Scalar::Double => b.box_double(cell.typed()),
            Scalar::Int { bytes: 8, signed, .. } => box_word(b, cell.typed(), signed),
            Scalar::Int { bytes: 4, signed: true, .. } => b.box_int(cell.typed()),
            Scalar::Int { bytes: 4, .. } => {
                let word = b.extend_unsigned(cell.typed());
                box_word(b, word, false)
            }
            Scalar::Int { bytes, signed, .. } => {
                let spare = 32 - 8 * i32::from(bytes);
                let high = b.shl(cell.typed::<i32>(), spare);
                let int = if signed { b.shr(high, spare) } else { b.shr_unsigned(high, spare) };
                b.box_int(int)
            }
        }
    }
}

/// Most words are small, and a branch tells the compiler so.
fn box_word(b: &mut Builder, word: Reg<i64>, signed: bool) -> Reg<Value> {
    let within = |b: &mut Builder, bits: u32| {
        let from_least = b.add(word, if signed { 1 << bits } else { 0 });
        b.lt_unsigned(from_least, 1 << (bits + u32::from(signed)))
    };
    let small = |b: &mut Builder| {
        let int = b.wrap(word);
        Ok(b.box_int(int))
    };
    let large = |b: &mut Builder| {
        b.builtin("large integer", Effects::PURE.allocating(), (word,), move |thread, (word,)| {
            Ok(interop::integer(thread, if signed { word.into() } else { (word as u64).into() }))
        })
    };
    let is_small = within(b, 31);
    built(b.if_else(is_small, small, |b| {
        let is_exact = within(b, 53);
        b.if_else(is_exact, |b| Ok(b.box_int53(word)), large)
    }))
}

/// Writes the cells of a value's pieces to [allocated](Ty::allocate) memory, and gives its address.
pub(super) fn assemble(b: &mut Builder, ty: Ty, pieces: Vec<Piece>, cells: &[Operand]) -> Reg<i64> {
    let write = move |_: &Thread, cells: &[u64], address: &mut [u64]| {
        let at = ty.allocate();
        pieces.iter().zip(cells).for_each(|(piece, &cell)| piece.write(at, cell));
        address[0] = at.cell();
        Ok(())
    };
    b.builtin_cells("store value", Effects::ANY, cells, &[Type::I64], write)[0].typed()
}

/// Reads native memory, which is trusted as an [`Address`] is.
pub(super) fn load(
    b: &mut Builder,
    access: Access,
    base: impl Into<Operand>,
    index: Option<Operand>,
) -> Operand {
    // SAFETY: the guest's own description of its types says that this is there.
    unsafe { b.load(access, base.into(), index) }
}

pub(super) fn store(
    b: &mut Builder,
    access: Access,
    base: Reg<i64>,
    index: Option<Operand>,
    cell: Operand,
) {
    // SAFETY: as in `load`.
    unsafe { b.store(access, base.into(), index, cell) }
}

/// The tree's form of [`Address::follow`].
pub(super) fn follow(b: &mut Builder, start: Reg<i64>, offsets: &[usize]) -> Reg<i64> {
    offsets.iter().fold(start, |address, &offset| {
        load(b, Access::new(Width::I64, Region::NATIVE, offset as i32), address, None).typed()
    })
}
