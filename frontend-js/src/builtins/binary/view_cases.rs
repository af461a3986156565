//! Calls of a `DataView`'s methods for numbers, as loads and stores.

use super::data_view::{DATA_VIEW_PROTOTYPE, DataView};
use crate::ops::arithmetic::truncate;
use crate::ops::call::For;
use crate::ops::element::guard_index;
use crate::ops::{Attach, Case, Machine, Memory, Objects, Reg, Step, Val};
use crate::prelude::*;
use perigord_engine::{Region, Type as CellType, Unary, Width};
use std::mem::offset_of;

struct ViewAccess {
    element: ElementType,
    writes: bool,
    /// The argument that chooses the order of the bytes, if the call has one.
    order: Option<Value>,
    /// The index is in the double form.
    wide: bool,
    /// What is written is a 32-bit integer.
    is_int: bool,
    attached: Assumption,
}

impl ViewAccess {
    #[inline(always)]
    fn encode<M: Machine>(&self, m: &mut M, value: Val) -> Step<Reg<i64>> {
        let low = match self.element {
            ElementType::Float64 => {
                let double = m.guard_number(value)?;
                return Ok(m.unary(Unary::ToBits, CellType::F64, double.into()).typed());
            }
            ElementType::Float32 => {
                let double = m.guard_number(value)?;
                let single = m.to_f32(double);
                m.unary(Unary::ToBits, CellType::F32, single.into()).typed()
            }
            _ if self.is_int => m.guard_int(value)?,
            _ => truncate(m, value)?,
        };
        Ok(m.extend_unsigned(low))
    }

    #[inline(always)]
    fn decode<M: Machine>(&self, m: &mut M, bits: Reg<i64>) -> Val {
        let low = m.wrap(bits).into();
        let int = match self.element {
            ElementType::Float64 => {
                let double = m.unary(Unary::FloatFromBits, CellType::I64, bits.into()).typed();
                return m.box_double(double);
            }
            ElementType::Float32 => {
                let single = m.unary(Unary::FloatFromBits, CellType::I32, low).typed::<f32>();
                let double = m.to_f64(single);
                return m.box_double(double);
            }
            ElementType::Uint32 => return m.box_int53(bits),
            ElementType::Int8 => m.unary(Unary::SignExtend8, CellType::I32, low),
            ElementType::Int16 => m.unary(Unary::SignExtend16, CellType::I32, low),
            _ => low,
        };
        m.box_int(int.typed())
    }
}

impl Case for ViewAccess {
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let (this, size) = (m.operand(1), self.element.bytes() as i32);
        let view = m.guard_data::<DataView>(this)?;
        m.assume(&self.attached)?;
        if let Some(order) = self.order {
            m.guard_eq(m.operand(3 + usize::from(self.writes)), order, "another order")?;
        }
        let index = guard_index(m, m.operand(2), self.wide)?;
        let (first, length) = (
            m.extend_unsigned(index),
            m.fixed_field::<i64>(view, offset_of!(DataView, inline_length)),
        );
        let end = m.add(first, i64::from(size));
        let is_inside = m.le(end, length);
        m.guard(is_inside, "out of bounds")?;
        let written = if self.writes { Some(self.encode(m, m.operand(3))?) } else { None };

        let bytes = m.fixed_field(view, offset_of!(DataView, bytes));
        let offset = m.fixed_field(view, offset_of!(DataView, offset));
        let offset = m.wrap(offset);
        let (start, mut bits) = (m.add(offset, index), m.constant(0_i64));
        // A byte at a time, since the place need not be aligned.
        for byte in 0..size {
            let rank = if self.order == Some(Value::TRUE) { byte } else { size - 1 - byte };
            let (at, shift) = (m.add(start, byte), i64::from(8 * rank));
            if let Some(written) = written {
                let part = m.shr_unsigned(written, shift);
                let part = m.wrap(part);
                m.write_item(Width::U8, Region::NATIVE, bytes, at, part.into());
            } else {
                let part = m.read_item(Width::U8, Region::NATIVE, bytes, at).typed();
                let part = m.extend_unsigned(part);
                let part = m.shl(part, shift);
                bits = m.or(bits, part);
            }
        }
        Ok(if self.writes { m.value(Value::UNDEFINED) } else { self.decode(m, bits) })
    }
}

/// Attaches a case if the callee is such a method, and the operands are what it expects.
pub(crate) fn specialise_view(
    cx: Cx,
    site: &mut Attach,
    (owner, name): (Obj, &str),
    operands: &[Value],
) -> Option<()> {
    use ElementType::*;
    let attached = cx.agent.never_detached.clone();
    let view = operands[1].data::<DataView>().filter(|it| it.inline_length > 0)?;
    (DATA_VIEW_PROTOTYPE.peek(cx) == Some(owner) && attached.holds()).then_some(())?;
    let (verb, noun) = name.split_at_checked(3)?;
    let element = [Int8, Uint8, Int16, Uint16, Int32, Uint32, Float32, Float64]
        .into_iter()
        .find(|element| format!("{element:?}") == noun)?;
    let (writes, index) = (verb == "set", *operands.get(2)?);
    let is_inside = |at: i64| at >= 0 && at as usize + element.bytes() <= view.inline_length;
    crate::ops::as_int53(index).filter(|&at| is_inside(at))?;
    let is_int = writes && operands.get(3).filter(|it| it.is_number())?.as_int().is_some();
    let order = operands.get(3 + usize::from(writes)).copied();
    order.is_none_or(|it| [Value::TRUE, Value::FALSE, Value::UNDEFINED].contains(&it)).then(|| {
        let wide = index.as_int().is_none();
        site.add(For(operands[0], ViewAccess { element, writes, order, wide, is_int, attached }));
    })
}
