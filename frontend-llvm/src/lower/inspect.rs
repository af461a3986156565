//! A copy of a native variable's bytes, read by its debug type, for a debugger or an inspector to show.
//!
//! The variable may not be initialised yet, so a pointer in it is followed only on request, and by the kernel.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use perigord_bitcode::debug::{Link, Node, TypeNode};
use perigord_bitcode::{GlobalId, Metadata};
use perigord_engine::interop::{self, Receiver, Traits};
use perigord_engine::{Gc, Str, Thread, Unwind, Value, heap_type};

use crate::image::Unit;

const MAX_BYTES: usize = 1024;
/// How many types are read for one variable.
const MAX_TYPES: usize = 256;

/// Whose metadata has a type: a module's, or that of one of its functions.
#[derive(Clone, Copy)]
pub(crate) struct Home(pub &'static Unit, pub Option<GlobalId>);

pub(crate) struct Layout {
    name: String,
    bytes: usize,
    form: Form,
}

enum Form {
    Signed,
    Unsigned,
    Float,
    Bool,
    /// With the type that it leads to.
    Pointer(Home, Link),
    SwiftString,
    Parts(Vec<Part>),
}

/// A member or an element, with its name and offset.
type Part = (String, usize, Arc<Layout>);

/// DWARF's numbers.
mod dwarf {
    pub const ARRAY: u32 = 0x01;
    pub const ENUMERATION: u32 = 0x04;
    pub const MEMBER: u32 = 0x0d;
    pub const INHERITANCE: u32 = 0x1c;
    pub const POINTERS: [u32; 3] = [0x0f, 0x10, 0x42];
    pub const BOOLEAN: u32 = 2;
    pub const FLOAT: u32 = 4;
    pub const SIGNED: [u32; 2] = [5, 6];
    /// LLVM's flags for a bit-field, a static member and a virtual base, which lie at no plain offset.
    pub const ELSEWHERE: u32 = 1 << 19 | 1 << 12 | 1 << 5;
}

impl Layout {
    pub fn of(metadata: &Metadata, ty: Link, home: Home) -> Layout {
        let mut budget = MAX_TYPES;
        Layout::read(metadata, ty, home, &mut budget)
    }

    fn read(metadata: &Metadata, ty: Link, home: Home, budget: &mut usize) -> Layout {
        let new = |name: &str, bits: u64, form| Layout {
            name: name.into(),
            bytes: bits as usize / 8,
            form,
        };
        *budget = budget.saturating_sub(1);
        match ty.filter(|_| *budget > 0).and_then(|ty| metadata.node(ty).ok()) {
            Some(Node::BasicType { name, size_bits, encoding }) => match encoding {
                dwarf::BOOLEAN => new(&name, size_bits, Form::Bool),
                dwarf::FLOAT => new(&name, size_bits, Form::Float),
                _ if dwarf::SIGNED.contains(&encoding) => new(&name, size_bits, Form::Signed),
                _ => new(&name, size_bits, Form::Unsigned),
            },
            Some(Node::DerivedType(node)) if dwarf::POINTERS.contains(&node.tag) => {
                new("pointer", 64, Form::Pointer(home, node.base))
            }
            Some(Node::DerivedType(node)) => Layout::read(metadata, node.base, home, budget),
            Some(Node::CompositeType(node)) if node.tag == dwarf::ENUMERATION => {
                Layout::read(metadata, node.base, home, budget)
            }
            Some(Node::CompositeType(node)) => {
                let mangled =
                    if node.identifier.is_empty() { &node.name } else { &node.identifier };
                let (bits, form) = swift_form(mangled).unwrap_or_else(|| {
                    (node.size_bits, Form::Parts(parts(metadata, &node, home, budget)))
                });
                new(if node.tag == dwarf::ARRAY { "array" } else { &node.name }, bits, form)
            }
            _ => new("unknown", 0, Form::Parts(Vec::new())),
        }
    }

    /// How many of the variable's bytes are copied for the debugger.
    pub fn bytes_shown(&self) -> usize {
        self.bytes.min(MAX_BYTES)
    }

    /// The bytes of a value, if this is a number or a boolean that can hold it.
    pub fn bytes_of(&self, value: Value) -> Option<Vec<u8>> {
        let fits =
            |number: &i128, least: i128| (least..least + (1 << (8 * self.bytes))).contains(number);
        let bits = match (&self.form, self.bytes) {
            (_, 0 | 9..) => None,
            (Form::Bool, _) => value.as_bool().map(i128::from),
            (Form::Signed, bytes) => {
                interop::as_i128(value).filter(|it| fits(it, -1 << (8 * bytes - 1)))
            }
            (Form::Unsigned, _) => interop::as_i128(value).filter(|it| fits(it, 0)),
            (Form::Float, 4) => interop::as_f64(value).map(|it| (it as f32).to_bits().into()),
            (Form::Float, 8) => interop::as_f64(value).map(|it| it.to_bits().into()),
            _ => None,
        };
        Some(bits?.to_le_bytes()[..self.bytes].to_vec())
    }

    pub fn value_at(self: &Arc<Self>, thread: &Thread, address: u64) -> Option<Value> {
        Some(self.value(thread, &read_memory(address, self.bytes_shown())?))
    }

    /// The value of these bytes, without the members that are not wholly known.
    pub fn value_of_known(
        self: &Arc<Self>,
        thread: &Thread,
        bytes: &[Option<u8>],
    ) -> Option<Value> {
        let mut filled = Vec::from_iter(bytes.iter().map(|it| it.unwrap_or(0)));
        filled.resize(self.bytes_shown(), 0);
        Some(self.known_part(bytes)?.value(thread, &filled))
    }

    fn known_part(self: &Arc<Self>, bytes: &[Option<u8>]) -> Option<Arc<Layout>> {
        if bytes.get(..self.bytes_shown()).is_some_and(|all| all.iter().all(Option::is_some)) {
            return Some(self.clone());
        }
        let Form::Parts(parts) = &self.form else { return None };
        let known = |(name, offset, layout): &Part| {
            Some((name.clone(), *offset, layout.known_part(bytes.get(*offset..)?)?))
        };
        let parts =
            Some(Vec::from_iter(parts.iter().filter_map(known))).filter(|it| !it.is_empty())?;
        Some(Arc::new(Layout {
            name: self.name.clone(),
            bytes: self.bytes,
            form: Form::Parts(parts),
        }))
    }

    /// The value of these bytes, or undefined if there are too few.
    pub fn value(self: &Arc<Self>, thread: &Thread, bytes: &[u8]) -> Value {
        let Some(bytes) = bytes.get(..self.bytes_shown()) else { return Value::UNDEFINED };
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        match (&self.form, bytes) {
            (Form::Bool, _) => Value::bool(bits & 1 != 0),
            (Form::Signed, [_, ..]) if bytes.len() <= 16 => {
                let unused = 128 - 8 * bytes.len();
                interop::integer(thread, (bits << unused) as i128 >> unused)
            }
            (Form::Unsigned, _) if bits <= i128::MAX as u128 => {
                interop::integer(thread, bits as i128)
            }
            (Form::Float, _) if bytes.len() == 4 => {
                Value::number(f32::from_bits(bits as u32).into())
            }
            (Form::Float, _) if bytes.len() == 8 => Value::number(f64::from_bits(bits as u64)),
            // Up to 15 bytes are held in the string itself.
            (Form::SwiftString, [text @ .., last]) if last & 0xb0 == 0xa0 => {
                Str::new(thread.heap(), &String::from_utf8_lossy(&text[..usize::from(last & 15)]))
                    .into()
            }
            _ => {
                interop::register::<Snapshot>();
                thread.heap().alloc(Snapshot { layout: self.clone(), bytes: bytes.into() }).into()
            }
        }
    }
}

/// `None` if they cannot be read.
pub(super) fn read_memory(address: u64, count: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count];
    let read = || File::open("/proc/self/mem")?.read_exact_at(&mut bytes, address);
    crate::runtime::keeping_errno(read).ok().map(|()| bytes)
}

/// A copy's members, or what a pointer leads to now.
pub(crate) fn references(thread: &Thread, value: Value) -> Option<Vec<(String, Value)>> {
    let copy = value.cast::<Snapshot>()?;
    let Form::Pointer(home, ty) = copy.layout.form else {
        let member = |part: &Part| (part.0.clone(), copy.part(thread, part));
        return Some(copy.parts().iter().map(member).collect());
    };
    let module = &home.0.module;
    let body = home.1.and_then(|function| module.body(function).ok()?);
    let metadata = body.as_ref().map_or_else(|| module.metadata(), |body| body.metadata());
    let (layout, address) = (Arc::new(Layout::of(&metadata, ty, home)), copy.bytes.first_chunk()?);
    let target = layout.value_at(thread, u64::from_le_bytes(*address)).filter(|_| layout.bytes > 0);
    Some(Vec::from_iter(target.map(|it| ("[[target]]".into(), it))))
}

fn swift_form(mangled: &str) -> Option<(u64, Form)> {
    Some(match mangled.strip_prefix("$s")?.strip_suffix('D')? {
        "Si" | "s5Int64V" => (64, Form::Signed),
        "s5Int32V" => (32, Form::Signed),
        "s5Int16V" => (16, Form::Signed),
        "s4Int8V" => (8, Form::Signed),
        "Su" | "s6UInt64V" => (64, Form::Unsigned),
        "s6UInt32V" => (32, Form::Unsigned),
        "s6UInt16V" => (16, Form::Unsigned),
        "s5UInt8V" => (8, Form::Unsigned),
        "Sd" => (64, Form::Float),
        "Sf" => (32, Form::Float),
        "Sb" => (8, Form::Bool),
        "SS" => (128, Form::SwiftString),
        _ => return None,
    })
}

fn parts(metadata: &Metadata, node: &TypeNode, home: Home, budget: &mut usize) -> Vec<Part> {
    if node.tag == dwarf::ARRAY {
        let element = Arc::new(Layout::read(metadata, node.base, home, budget));
        let count = (node.size_bits as usize / 8).min(MAX_BYTES).checked_div(element.bytes);
        return (0..count.unwrap_or(0))
            .map(|at| (at.to_string(), at * element.bytes, element.clone()))
            .collect();
    }
    let member = |link: Link| match metadata.node(link?).ok()? {
        Node::DerivedType(it)
            if [dwarf::MEMBER, dwarf::INHERITANCE].contains(&it.tag)
                && it.flags & dwarf::ELSEWHERE == 0 =>
        {
            let layout = Layout::read(metadata, it.base, home, budget);
            let name = if it.name.is_empty() { layout.name.clone() } else { it.name.into() };
            Some((name, it.offset_bits as usize / 8, Arc::new(layout)))
        }
        _ => None,
    };
    metadata.tuple(node.elements).unwrap_or_default().into_iter().filter_map(member).collect()
}

struct Snapshot {
    layout: Arc<Layout>,
    bytes: Box<[u8]>,
}

heap_type!(Snapshot, "native variable", []);

impl Snapshot {
    fn part(&self, thread: &Thread, (_, offset, layout): &Part) -> Value {
        layout.value(thread, self.bytes.get(*offset..).unwrap_or_default())
    }

    fn parts(&self) -> &[Part] {
        if let Form::Parts(parts) = &self.layout.form { parts } else { &[] }
    }
}

impl Receiver for Snapshot {
    fn traits(this: Gc<Self>, _: &Thread) -> Traits {
        if this.parts().is_empty() { Traits::empty() } else { Traits::MEMBERS }
    }

    fn type_name(this: Gc<Self>, _: &Thread) -> String {
        this.layout.name.clone()
    }

    fn display(this: Gc<Self>, _: &Thread) -> Result<String, Unwind> {
        Ok(match (&this.layout.form, this.bytes.first_chunk()) {
            (Form::Pointer(..), Some(&address)) => format!("{:#x}", u64::from_le_bytes(address)),
            _ => format!("[{}]", this.layout.name),
        })
    }

    fn members(this: Gc<Self>, _: &Thread) -> Result<Vec<String>, Unwind> {
        Ok(this.parts().iter().map(|part| part.0.clone()).collect())
    }

    fn read_member(this: Gc<Self>, thread: &Thread, name: &str) -> Result<Value, Unwind> {
        match this.parts().iter().find(|part| part.0 == name) {
            Some(part) => Ok(this.part(thread, part)),
            None => Err(interop::unknown_member(thread, this.into(), name)),
        }
    }
}
