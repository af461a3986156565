//! The elements of typed arrays. Their bytes are native memory, which other languages may share.

use super::arithmetic::truncate;
use super::element::guard_index;
use super::write::assigned;
use super::{Attach, Case, Machine, Memory, Objects, Op, Reg, Step, Val, as_int53};
use crate::objects::object::Backing;
use crate::prelude::*;
use perigord_engine::{Operand, Region, Unary, Width};

struct Layout {
    shape: Gc<Shape>,
    element: ElementType,
    attached: Assumption,
    wide: bool,
    /// The site has seen an index past the end.
    lenient: bool,
    is_external: bool,
}

/// Where an element is.
#[derive(Clone, Copy)]
enum Item {
    /// In a buffer's cell.
    Inline(Val, Reg<i32>),
    /// After an address.
    External(Reg<i64>, Reg<i32>),
}

#[inline(always)]
fn first_address<M: Machine>(m: &mut M, array: Val) -> Reg<i64> {
    let backing = m.internal_slot(array, 0);
    m.fixed_field(backing, std::mem::offset_of!(Backing, first))
}

impl Layout {
    fn new(cx: Cx, array: Obj, index: usize, wide: bool) -> Option<Layout> {
        let element = array
            .element_type()
            .filter(|e| {
                !matches!(e, ElementType::BigInt64 | ElementType::BigUint64 | ElementType::Float16)
            })
            .filter(|_| !array.has_trait(traits::RESIZABLE))?;
        let lenient = index >= array.slot(3).get().as_int()? as usize;
        let attached = cx.agent.never_detached.clone();
        let (shape, is_external) = (array.shape(), array.has_trait(traits::EXTERNAL));
        attached.holds().then(|| Layout { shape, element, attached, wide, lenient, is_external })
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

    /// Runs `access` on the element, if it is in bounds.
    #[inline(always)]
    fn access<M: Machine>(&self, m: &mut M, access: impl FnOnce(&mut M, Item) -> Val) -> Step<Val> {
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
            let item = match self.is_external {
                true => Item::External(first_address(m, array), index),
                false => Item::Inline(m.internal_slot(array, 1), m.add(start, index)),
            };
            Ok(access(m, item))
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
        self.0.access(m, |m, place| {
            let item = match place {
                Item::Inline(bytes, at) => m.read_item(self.0.width(), Region::NATIVE, bytes, at),
                Item::External(first, at) => m.read_native(self.0.width(), first, at),
            };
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
        self.0.access(m, |m, place| {
            let width = self.0.width();
            match place {
                Item::Inline(bytes, at) => m.write_item(width, Region::NATIVE, bytes, at, item),
                Item::External(first, at) => m.write_native(width, first, at, item),
            }
            value
        })
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.shape.trace(tracer);
    }
}

/// Answers [`Message::BufferAddress`](interop::Message::BufferAddress).
pub(crate) struct BufferAddress(pub interop::ElementType);

struct FirstAddress(Gc<Shape>, Assumption);

impl Case for FirstAddress {
    #[inline(always)]
    fn run<M: Machine>(&self, m: &mut M) -> Step<Val> {
        m.guard_shape(m.operand(0), self.0)?;
        m.assume(&self.1)?;
        let address = first_address(m, m.operand(0));
        Ok(m.box_int53(address))
    }

    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
    }
}

impl Op for BufferAddress {
    const NAME: &'static str = "buffer address";

    fn specialise(&self, cx: Cx, site: &mut Attach, operands: &[Value]) {
        let attached = cx.agent.never_detached.clone();
        if let Some(array) = operands[0].as_object().filter(|it| it.kind() == Kind::TypedArray)
            && !array.has_trait(traits::RESIZABLE)
            && attached.holds()
            && interop::buffer(cx.thread, operands[0]).is_some_and(|it| it.element == self.0)
        {
            site.add(FirstAddress(array.shape(), attached));
        }
    }

    fn fallback(&self, cx: Cx, operands: &[Value]) -> Res {
        interop::send(cx.thread, &interop::Message::BufferAddress(self.0), operands)
    }
}
