//! Types and their layout in memory.
//!
//! Types are interned, so within one module equal ids mean equal types, and the reverse.

use crate::MAX_NESTING;
use crate::error::{Error, Result, ensure};
use crate::stream::{Fields, Reader, Record};
use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

const MAX_INTEGER_BITS: u64 = 1 << 23;
const MAX_VECTOR_LENGTH: u64 = 1 << 16;
const TOO_DEEP: Error = Error::TooLarge("types nest at most 256 deep");
const TOO_BIG: Error = Error::TooLarge("a type is larger than the address space");

/// A type of one module; look it up in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

impl TypeId {
    /// `void`, in every module.
    pub const VOID: Self = Self(0);
    /// `ptr`, in every module.
    pub const POINTER: Self = Self(1);
    /// `i1`, in every module.
    pub const BOOL: Self = Self(2);

    /// The position in the module's table, below [`Types::count`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A type, named as in LLVM's language reference.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Void,
    Integer(u32),
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    Pointer {
        address_space: u32,
    },
    Array {
        element: TypeId,
        length: u64,
    },
    Vector {
        element: TypeId,
        length: u32,
    },
    Struct(StructType),
    Function(FunctionType),
    Label,
    Metadata,
    /// A type without a layout: an opaque struct, a token, or another target's type.
    Opaque(Box<str>),
}

/// A structure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// Absent for a literal structure.
    pub name: Option<Box<str>>,
    /// The fields in order; see [`Types::field_offsets`].
    pub fields: Box<[TypeId]>,
    /// Whether the fields follow each other without padding.
    pub packed: bool,
}

/// A function's signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// [`TypeId::VOID`] if there is none.
    pub result: TypeId,
    /// The fixed parameters.
    pub parameters: Box<[TypeId]>,
    /// Whether further arguments may follow.
    pub variadic: bool,
}

#[derive(Default)]
struct Layout {
    store_size: u64,
    align: u64,
    offsets: Box<[u64]>,
    depth: u32,
}

/// A module's types, laid out by its data layout.
pub struct Types {
    types: Vec<(Type, Layout)>,
    ids: HashMap<Type, TypeId>,
    /// The interned type for each of the file's type numbers.
    numbered: Vec<Option<TypeId>>,
    /// `i128` was aligned to 8 bytes until LLVM 18.
    wide_integer_align: u64,
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.index()].0
    }
}

impl Types {
    /// How many types there are.
    pub fn count(&self) -> usize {
        self.types.len()
    }

    /// The bytes from one array element to the next.
    pub fn size(&self, id: TypeId) -> u64 {
        self.store_size(id).next_multiple_of(self.align(id))
    }

    /// The bytes that a store writes: 10 for `x86_fp80`, whose size is 16.
    pub fn store_size(&self, id: TypeId) -> u64 {
        self.types[id.index()].1.store_size
    }

    /// The alignment in bytes that the ABI asks for.
    pub fn align(&self, id: TypeId) -> u64 {
        self.types[id.index()].1.align
    }

    /// Each field's offset in bytes; empty unless the type is a structure.
    pub fn field_offsets(&self, id: TypeId) -> &[u64] {
        &self.types[id.index()].1.offsets
    }

    /// The type and offset in bytes of a field of a structure, or of an element of an array or vector.
    pub fn member(&self, id: TypeId, index: u64) -> Option<(TypeId, u64)> {
        let (element, length) = match self[id] {
            Type::Struct(ref s) => {
                return Some((
                    *s.fields.get(index as usize)?,
                    self.field_offsets(id)[index as usize],
                ));
            }
            Type::Array { element, length } => (element, length),
            Type::Vector { element, length } => (element, length.into()),
            _ => return None,
        };
        (index < length).then(|| (element, index * self.size(element)))
    }

    /// The width of an integer, floating-point or pointer type.
    pub fn scalar_bits(&self, id: TypeId) -> Option<u32> {
        Some(match self[id] {
            Type::Integer(bits) => bits,
            Type::Half | Type::BFloat => 16,
            Type::Float => 32,
            Type::Double | Type::Pointer { .. } => 64,
            Type::X86Fp80 => 80,
            Type::Fp128 => 128,
            _ => return None,
        })
    }

    /// A vector's element type; any other type itself.
    pub fn scalar(&self, id: TypeId) -> TypeId {
        if let Type::Vector { element, .. } = self[id] { element } else { id }
    }

    /// Whether the type is a floating-point type or a vector of one.
    pub fn is_float(&self, id: TypeId) -> bool {
        matches!(
            self[self.scalar(id)],
            Type::Half | Type::BFloat | Type::Float | Type::Double | Type::X86Fp80 | Type::Fp128
        )
    }

    /// Every type of the module.
    pub fn iter(&self) -> impl Iterator<Item = &Type> {
        self.types.iter().map(|it| &it.0)
    }

    /// The signature, if the type is a function's.
    pub fn function(&self, id: TypeId) -> Option<&FunctionType> {
        if let Type::Function(function) = &self[id] { Some(function) } else { None }
    }

    /// The type as LLVM's assembly writes it, with what lies more than a few levels deep left out.
    pub fn display(&self, id: TypeId) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write(f, id, 5))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, id: TypeId, depth: u32) -> fmt::Result {
        let inner = |id| {
            fmt::from_fn(
                move |f| if depth == 0 { f.write_str("…") } else { self.write(f, id, depth - 1) },
            )
        };
        let list = |ids: &[TypeId]| {
            ids.iter().take(16).map(|&id| inner(id).to_string()).collect::<Vec<_>>().join(", ")
        };
        match &self[id] {
            Type::Void => f.write_str("void"),
            Type::Integer(bits) => write!(f, "i{bits}"),
            Type::Half => f.write_str("half"),
            Type::BFloat => f.write_str("bfloat"),
            Type::Float => f.write_str("float"),
            Type::Double => f.write_str("double"),
            Type::X86Fp80 => f.write_str("x86_fp80"),
            Type::Fp128 => f.write_str("fp128"),
            Type::Pointer { address_space: 0 } => f.write_str("ptr"),
            Type::Pointer { address_space } => write!(f, "ptr addrspace({address_space})"),
            Type::Array { element, length } => write!(f, "[{length} x {}]", inner(*element)),
            Type::Vector { element, length } => write!(f, "<{length} x {}>", inner(*element)),
            Type::Struct(StructType { name: Some(name), .. }) | Type::Opaque(name) => {
                write!(f, "%{name}")
            }
            Type::Struct(s) if s.packed => write!(f, "<{{ {} }}>", list(&s.fields)),
            Type::Struct(s) => write!(f, "{{ {} }}", list(&s.fields)),
            Type::Function(s) => {
                write!(
                    f,
                    "{} ({}{})",
                    inner(s.result),
                    list(&s.parameters),
                    if s.variadic { ", ..." } else { "" }
                )
            }
            Type::Label => f.write_str("label"),
            Type::Metadata => f.write_str("metadata"),
        }
    }

    pub(crate) fn numbered(&self, number: u64) -> Result<TypeId> {
        self.numbered
            .get(number as usize)
            .copied()
            .flatten()
            .ok_or(Error::Damaged("a type number is out of range"))
    }

    /// Finds an instruction's result type, which the writer lists even where the record leaves it out.
    pub(crate) fn find(&self, ty: &Type) -> Result<TypeId> {
        self.ids
            .get(ty)
            .copied()
            .ok_or(Error::Damaged("an instruction's type is not in the type table"))
    }

    /// `element`, or a vector of it if `shape` is a vector.
    pub(crate) fn shaped_like(&self, shape: TypeId, element: TypeId) -> Result<TypeId> {
        match self[shape] {
            Type::Vector { length, .. } => self.find(&Type::Vector { element, length }),
            _ => Ok(element),
        }
    }

    pub(crate) fn read(reader: Option<Reader<'_>>, data_layout: &str) -> Result<Self> {
        let wide_integer_align =
            if data_layout.split('-').any(|part| part.starts_with("i128:128")) { 16 } else { 8 };
        let mut types = Self {
            types: Vec::new(),
            ids: HashMap::new(),
            numbered: Vec::new(),
            wide_integer_align,
        };
        for ty in [Type::Void, Type::Pointer { address_space: 0 }, Type::Integer(1)] {
            types.intern(ty)?;
        }
        let Some(mut reader) = reader else { return Ok(types) };
        let (mut records, mut record, mut name) = (Vec::new(), Record::default(), String::new());
        while reader.next_record(&mut record)? {
            match record.code {
                1 => {}
                19 => name = record.text(),
                6 | 20 | 26 => {
                    records.push((std::mem::take(&mut record), std::mem::take(&mut name)))
                }
                _ => records.push((std::mem::take(&mut record), String::new())),
            }
        }
        // With typed pointers a structure can be used before its record, so resolving is a second pass.
        types.numbered = vec![None; records.len()];
        for number in 0..records.len() {
            types.resolve(&records, number as u64, 0)?;
        }
        Ok(types)
    }

    fn resolve(&mut self, records: &[(Record, String)], number: u64, depth: u32) -> Result<TypeId> {
        let (record, name) =
            records.get(number as usize).ok_or(Error::Damaged("a type number is out of range"))?;
        if let Some(id) = self.numbered[number as usize] {
            return Ok(id);
        }
        if depth > MAX_NESTING {
            return Err(TOO_DEEP);
        }
        let mut fields = record.fields();
        let list = |types: &mut Self, fields: Fields<'_>| -> Result<Box<[TypeId]>> {
            fields.0.iter().map(|&number| types.resolve(records, number, depth + 1)).collect()
        };
        let ty = match record.code {
            2 => Type::Void,
            3 => Type::Float,
            4 => Type::Double,
            5 => Type::Label,
            6 | 26 => Type::Opaque(name.as_str().into()),
            7 => {
                ensure(
                    (1..=MAX_INTEGER_BITS).contains(&record.get(0)),
                    "an integer type has an impossible width",
                )?;
                Type::Integer(record.get(0) as u32)
            }
            8 => Type::Pointer { address_space: record.get(1) as u32 },
            25 => Type::Pointer { address_space: record.get(0) as u32 },
            10 => Type::Half,
            11 => Type::Array {
                length: fields.next()?,
                element: self.resolve(records, fields.next()?, depth + 1)?,
            },
            12 if record.get(2) != 0 => Type::Opaque("scalable vector".into()),
            12 => {
                let length = fields.next()?;
                if !(1..=MAX_VECTOR_LENGTH).contains(&length) {
                    return Err(Error::TooLarge("a vector has 1 to 65,536 elements"));
                }
                Type::Vector {
                    length: length as u32,
                    element: self.resolve(records, fields.next()?, depth + 1)?,
                }
            }
            13 => Type::X86Fp80,
            14 => Type::Fp128,
            15 => Type::Opaque("ppc_fp128".into()),
            16 => Type::Metadata,
            // LLVM 20 and later read `x86_mmx` as this vector too.
            17 => Type::Vector { element: self.intern(Type::Integer(64))?, length: 1 },
            18 | 20 => Type::Struct(StructType {
                name: (record.code == 20).then(|| name.as_str().into()),
                packed: fields.next()? != 0,
                fields: list(self, fields)?,
            }),
            21 => Type::Function(FunctionType {
                variadic: fields.next()? != 0,
                result: self.resolve(records, fields.next()?, depth + 1)?,
                parameters: list(self, fields)?,
            }),
            22 => Type::Opaque("token".into()),
            23 => Type::BFloat,
            24 => Type::Opaque("x86_amx".into()),
            _ => return Err(Error::Damaged("a type is of an unknown kind")),
        };
        let id = self.intern(ty)?;
        self.numbered[number as usize] = Some(id);
        Ok(id)
    }

    fn intern(&mut self, ty: Type) -> Result<TypeId> {
        if let Some(&id) = self.ids.get(&ty) {
            return Ok(id);
        }
        let layout = self.lay_out(&ty)?;
        if layout.depth > MAX_NESTING {
            return Err(TOO_DEEP);
        }
        if layout.store_size > i64::MAX as u64 {
            return Err(TOO_BIG);
        }
        let id = TypeId(self.types.len() as u32);
        self.ids.insert(ty.clone(), id);
        self.types.push((ty, layout));
        Ok(id)
    }

    fn lay_out(&self, ty: &Type) -> Result<Layout> {
        let plain = |store_size, align| Layout { store_size, align, ..Layout::default() };
        let above = |ids: &[TypeId]| {
            ids.iter().map(|id| self.types[id.index()].1.depth + 1).max().unwrap_or(0)
        };
        Ok(match *ty {
            Type::Integer(bits) => {
                let bytes = u64::from(bits.div_ceil(8));
                plain(bytes, bytes.next_power_of_two().min(self.wide_integer_align))
            }
            Type::Half | Type::BFloat => plain(2, 2),
            Type::Float => plain(4, 4),
            Type::Double | Type::Pointer { .. } => plain(8, 8),
            Type::X86Fp80 => plain(10, 16),
            Type::Fp128 => plain(16, 16),
            Type::Array { element, length } => {
                let size = self.size(element).checked_mul(length).ok_or(TOO_BIG)?;
                Layout { depth: above(&[element]), ..plain(size, self.align(element)) }
            }
            Type::Vector { element, length } => {
                let bits = self
                    .scalar_bits(element)
                    .ok_or(Error::Damaged("a vector's elements are not scalars"))?;
                let bytes = (u64::from(bits) * u64::from(length)).div_ceil(8);
                plain(bytes, bytes.next_power_of_two())
            }
            Type::Struct(ref s) => {
                let (mut end, mut align, mut offsets) =
                    (0u64, 1, Vec::with_capacity(s.fields.len()));
                for &field in &s.fields {
                    let field_align = if s.packed { 1 } else { self.align(field) };
                    let offset = end.checked_next_multiple_of(field_align).ok_or(TOO_BIG)?;
                    offsets.push(offset);
                    end = offset.checked_add(self.size(field)).ok_or(TOO_BIG)?;
                    align = align.max(field_align);
                }
                let store_size = end.checked_next_multiple_of(align).ok_or(TOO_BIG)?;
                Layout { store_size, align, offsets: offsets.into(), depth: above(&s.fields) }
            }
            Type::Function(ref f) => {
                Layout { depth: above(&f.parameters).max(above(&[f.result])), ..plain(0, 1) }
            }
            Type::Void | Type::Label | Type::Metadata | Type::Opaque(_) => plain(0, 1),
        })
    }
}
