//! The elements of typed arrays. Their bytes are native memory, which other languages may share.

use super::arithmetic::truncate;
use super::element::guard_index;
use super::write::assigned;
use super::{Case, Machine, Memory, Objects, Reg, Step, Val, as_int53};
use crate::prelude::*;
use perigord_engine::{Operand, Region, Unary, Width};

struct Layout {
    shape: Gc<Shape>,
    element: ElementType,
    attached: Assumption,
    wide: bool,
    /// The site has seen an index past the end.
    lenient: bool,
}

impl Layout {
    fn new(cx: Cx, array: Obj, index: usize, wide: bool) -> Option<Layout> {
        let element = array
            .element_type()
            .filter(|e| !matches!(e, ElementType::BigInt64 | ElementType::BigUint64))?;
        let lenient = index >= array.slot(3).get().as_int()? as usize;
        let attached = cx.realm.never_detached.clone();
        attached.holds().then(|| Layout { shape: array.shape(), element, attached, wide, lenient })
    }

    fn width(&self) -> Width {
        match self.element {
            ElementType::Int8 => Width::I8,
            ElementType::Uint8 | ElementType::Uint8Clamped => Width::U8,
            ElementType::Int16 => Width::I16,
            ElementType::Uint16 => Width::U16,
            ElementType::Float32 => Width::F32,
            ElementType::Float64 => Width::F64,
            _ => Width::I32,
        }
    }

    /// Runs `access` on the bytes and the element's index in them, if it is in bounds.
    #[inline(always)]
    fn access<M: Machine>(
        &self,
        m: &mut M,
        access: impl FnOnce(&mut M, Val, Reg<i32>) -> Val,
    ) -> Step<Val> {
        let array = m.operand(0);
        m.guard_shape(array, self.shape)?;
        m.assume(&self.attached)?;
        let index = guard_index(m, m.operand(1), self.wide)?;
        let [start, length] = [2, 3].map(|slot| {
            let number = m.internal_slot(array, slot);
            m.unary(Unary::UnboxInt, perigord_engine::Type::Value, number.into()).typed::<i32>()
        });
        let is_inside = m.lt_unsigned(index, length);
        let inside = |m: &mut M| {
            let (bytes, index) = (m.internal_slot(array, 1), m.add(start, index));
            Ok(access(m, bytes, index))
        };
        if self.lenient {
            return m.if_else(is_inside, inside, |m| Ok(m.value(Value::UNDEFINED)));
        }
        m.guard(is_inside, "out of bounds")?;
        inside(m)
    }
}

pub(crate) struct TypedLoad(Layout);

impl TypedLoad {
    pub fn new(cx: Cx, array: Obj, index: usize, wide: bool) -> Option<TypedLoad> {
        Layout::new(cx, array, index, wide).map(TypedLoad)
    }
}

impl Case for TypedLoad {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        self.0.access(m, |m, bytes, index| {
            let item = m.read_item(self.0.width(), Region::NATIVE, bytes, index);
            match self.0.element {
                ElementType::Float64 => m.box_double(item.typed()),
                ElementType::Float32 => {
                    let double = m.to_f64(item.typed::<f32>());
                    m.box_double(double)
                }
                ElementType::Uint32 => {
                    let unsigned = m.extend_unsigned(item.typed());
                    m.box_int53(unsigned)
                }
                _ => m.box_int(item.typed()),
            }
        })
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.shape.trace(tracer);
    }
}

#[derive(Clone, Copy)]
enum Stored {
    Int,
    Whole,
    Number,
    Boolean,
}

pub(crate) struct TypedStore(Layout, Stored);

impl TypedStore {
    pub fn new(cx: Cx, array: Obj, index: usize, wide: bool, value: Value) -> Option<TypedStore> {
        let layout = Layout::new(cx, array, index, wide)?;
        let is_float = matches!(layout.element, ElementType::Float32 | ElementType::Float64);
        let stored = match value.unpack() {
            Type::Number(_) if is_float => Stored::Number,
            Type::Number(_) if value.as_int().is_some() => Stored::Int,
            Type::Number(_)
                if as_int53(value).is_some() && layout.element != ElementType::Uint8Clamped =>
            {
                Stored::Whole
            }
            Type::Number(_) => Stored::Number,
            Type::Bool(_) if !is_float => Stored::Boolean,
            _ => return None,
        };
        Some(TypedStore(layout, stored))
    }

    #[inline(always)]
    fn convert<M: Machine>(&self, m: &mut M, value: Val) -> Step<Operand> {
        Ok(match (self.0.element, self.1) {
            (ElementType::Float64, _) => m.guard_number(value)?.into(),
            (ElementType::Float32, _) => {
                let double = m.guard_number(value)?;
                m.to_f32(double).into()
            }
            (_, Stored::Boolean) => m.guard_bool(value)?.into(),
            (ElementType::Uint8Clamped, _) => {
                let double = m.guard_number(value)?;
                let nearest = m
                    .unary(Unary::Nearest, perigord_engine::Type::F64, double.into())
                    .typed::<f64>();
                let whole = m.to_i32(nearest);
                let positive = m.max(whole, 0);
                m.min(positive, 255).into()
            }
            (_, Stored::Int) => m.guard_int(value)?.into(),
            (_, Stored::Whole) => {
                let whole = m.guard_int53(value)?;
                m.wrap(whole).into()
            }
            (_, Stored::Number) => truncate(m, value)?.into(),
        })
    }
}

impl Case for TypedStore {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        let value = assigned(m);
        let item = self.convert(m, value)?;
        self.0.access(m, |m, bytes, index| {
            m.write_item(self.0.width(), Region::NATIVE, bytes, index, item);
            value
        })
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.shape.trace(tracer);
    }
}
