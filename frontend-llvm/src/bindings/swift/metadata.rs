//! Reads Swift's type metadata and descriptors, as its ABI lays them out on 64-bit Linux.

use crate::native::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Metadata(pub Address);

/// The constant description of a class, struct, enum, protocol or module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Descriptor(pub Address);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Category {
    Class,
    Struct,
    Enum,
    Optional,
    Tuple,
    Existential,
    Other,
}

/// Offsets in a table of value witnesses.
#[derive(Clone, Copy)]
pub(super) enum Witness {
    Destroy = 8,
    Copy = 16,
    Take = 32,
    Tag = 88,
    Project = 96,
    Inject = 104,
}

/// Offsets in a class's metadata.
pub(super) mod class {
    pub const DESTRUCTOR: isize = -16;
    pub const WITNESSES: isize = -8;
    pub const SUPERCLASS: usize = 8;
    pub const FLAGS: usize = 16;
    pub const INSTANCE_SIZE: usize = 24;
    pub const INSTANCE_ALIGN_MASK: usize = 28;
    pub const SIZE: usize = 32;
    pub const ADDRESS_POINT: usize = 36;
    pub const DESCRIPTOR: usize = 40;
    pub const MEMBERS: usize = 56;
}

pub(super) fn number(at: Address) -> usize {
    at.read(4) as usize
}

pub(super) fn relative(at: Address) -> Option<Address> {
    let distance = at.read(4) as i32;
    (distance != 0).then(|| at.offset(distance as isize))
}

/// A relative pointer whose low bit says that it leads to an ordinary one.
fn indirectable(at: Address) -> Option<Address> {
    let distance = at.read(4) as i32;
    let target = at.offset((distance & !3) as isize);
    (distance != 0).then(|| if distance & 1 != 0 { target.pointer() } else { target })
}

impl Metadata {
    pub fn of_object(object: Address) -> Metadata {
        Metadata(object.pointer())
    }

    pub fn category(self) -> Category {
        match self.0.word() {
            0 => Category::Class,
            0x200 => Category::Struct,
            0x201 => Category::Enum,
            0x202 => Category::Optional,
            0x301 => Category::Tuple,
            0x303 => Category::Existential,
            _ => Category::Other,
        }
    }

    pub fn descriptor(self) -> Option<Descriptor> {
        match self.category() {
            Category::Class => Some(class::DESCRIPTOR),
            Category::Struct | Category::Enum | Category::Optional => Some(8),
            _ => None,
        }
        .map(|offset| Descriptor((self.0 + offset).pointer()))
    }

    /// Its name, if it is a type of the standard library.
    pub fn standard_name(self) -> Option<String> {
        self.descriptor().filter(|it| it.is_in_standard_library()).map(Descriptor::name)
    }

    pub fn superclass(self) -> Option<Metadata> {
        Some(Metadata((self.0 + class::SUPERCLASS).pointer())).filter(|it| !it.0.is_null())
    }

    /// Of a struct or enum.
    pub fn generic_arguments(self) -> Address {
        self.0 + 16
    }

    pub fn first_argument(self) -> Metadata {
        Metadata(self.generic_arguments().pointer())
    }

    fn witnesses(self) -> Address {
        self.0.offset(class::WITNESSES).pointer()
    }

    pub fn witness(self, which: Witness) -> Address {
        (self.witnesses() + which as usize).pointer()
    }

    /// The size, without trailing padding, and the alignment.
    pub fn layout(self) -> (usize, usize) {
        ((self.witnesses() + 64).word(), (self.flags() & 0xFF) + 1)
    }

    fn flags(self) -> usize {
        number(self.witnesses() + 80)
    }

    pub fn is_plain_data(self) -> bool {
        self.flags() & 0x1_0000 == 0
    }

    /// Whether it fits the three words that an existential has for it.
    pub fn is_inline(self) -> bool {
        self.flags() & 0x2_0000 == 0
    }

    pub fn can_move(self) -> bool {
        self.flags() & 0x10_0000 == 0
    }

    pub fn can_be_copied(self) -> bool {
        self.flags() & 0x80_0000 == 0
    }

    pub fn struct_field_offset(self, index: usize) -> usize {
        let vector = self.descriptor().map_or(0, |descriptor| number(descriptor.0 + 24));
        number(self.0 + vector * 8 + index * 4)
    }

    /// The size of a class's instances, and the mask of their alignment.
    pub fn instance_layout(self) -> [usize; 2] {
        [
            number(self.0 + class::INSTANCE_SIZE),
            (self.0 + class::INSTANCE_ALIGN_MASK).read(2) as usize,
        ]
    }

    /// The offset in an instance of a stored property that this very class declares.
    pub fn class_field_offset(self, name: &str) -> Option<usize> {
        let descriptor = self
            .descriptor()
            .filter(|it| self.category() == Category::Class && it.has_fixed_layout())?;
        let index = descriptor.fields()?.iter().position(|field| field.name == name)?;
        Some((self.0 + (number(descriptor.0 + 40) + index) * 8).word())
    }

    /// Each element's label, type and offset.
    pub fn tuple_elements(self) -> Vec<(String, Metadata, usize)> {
        let labels = (self.0 + 16).pointer();
        let labels = if labels.is_null() { String::new() } else { labels.text() };
        let mut labels = labels.split(' ');
        let element = |index| {
            let at = self.0 + 24 + index * 16;
            (labels.next().unwrap_or_default().to_owned(), Metadata(at.pointer()), number(at + 8))
        };
        (0..(self.0 + 8).word()).map(element).collect()
    }

    pub fn existential(self) -> Existential {
        let flags = number(self.0 + 8);
        let has_superclass = flags & 0x4000_0000 != 0;
        let first = self.0 + if has_superclass { 24 } else { 16 };
        let protocol = |index| Descriptor((first + index * 8).pointer());
        Existential {
            protocols: (0..number(self.0 + 12)).map(protocol).collect(),
            is_class: flags & 0x8000_0000 == 0,
            is_error: flags & 0x3F00_0000 != 0,
            has_superclass,
        }
    }
}

pub(super) struct Existential {
    pub protocols: Vec<Descriptor>,
    /// Whether it is a reference and witness tables; else a buffer, a type and witness tables.
    pub is_class: bool,
    /// `any Error` is a box instead.
    pub is_error: bool,
    pub has_superclass: bool,
}

/// A stored property or an enum's case.
pub(super) struct FieldRecord {
    pub name: String,
    /// The mangled name of its type, and that name's length.
    pub ty: Option<(Address, usize)>,
    pub is_indirect: bool,
}

/// An entry of a protocol's witness tables.
pub(super) struct Requirement {
    pub address: Address,
    pub base: Option<Descriptor>,
    pub default: Option<Address>,
}

impl Descriptor {
    pub fn name(self) -> String {
        relative(self.0 + 8).map(Address::text).unwrap_or_default()
    }

    pub fn is_generic(self) -> bool {
        number(self.0) & 0x80 != 0
    }

    /// Its module's name, unless it is nested in a type.
    pub fn module(self) -> Option<String> {
        indirectable(self.0 + 4)
            .map(Descriptor)
            .filter(|parent| number(parent.0) & 0x1F == 0)
            .map(Descriptor::name)
    }

    pub fn is_in_standard_library(self) -> bool {
        self.module().is_some_and(|it| it == "Swift")
    }

    pub fn accessor(self) -> Option<Address> {
        relative(self.0 + 12)
    }

    /// `None` if the module was built without reflection.
    pub fn fields(self) -> Option<Vec<FieldRecord>> {
        let table = relative(self.0 + 16)?;
        let record = |index| {
            let at = table + 16 + index * 12;
            FieldRecord {
                name: relative(at + 8).map(Address::text).unwrap_or_default(),
                ty: relative(at + 4).map(|name| (name, mangled_length(name))),
                is_indirect: number(at) & 1 != 0,
            }
        };
        Some((0..number(table + 12)).map(record).collect())
    }

    fn has_fixed_layout(self) -> bool {
        const HAS_RESILIENT_SUPERCLASS: usize = 1 << 29;
        !self.is_generic() && number(self.0) & HAS_RESILIENT_SUPERCLASS == 0
    }

    /// The offset in a class's metadata of the method that this descriptor holds at `method`.
    /// `None` where only the runtime knows: for a generic class, or one whose base may change.
    pub fn vtable_offset(self, method: Address) -> Option<usize> {
        let flags = number(self.0);
        if !self.has_fixed_layout() {
            return None;
        }
        let initialisation = [0, 12, 4].get(flags >> 16 & 3)?;
        let header = self.0 + 44 + *initialisation;
        let index = method.0.checked_sub(header.0 + 8)? / 8;
        (index < number(header + 4)).then(|| (number(header) + index) * 8)
    }

    /// Of a protocol, in the order of its witness tables.
    pub fn requirements(self) -> Vec<Requirement> {
        let constraints = (0..number(self.0 + 12)).map(|index| self.0 + 24 + index * 12);
        let first = self.0 + 24 + constraints.len() * 12;
        let conformances = constraints.filter(|&at| number(at) & 0x1F == 0);
        let mut bases = conformances.filter_map(|at| indirectable(at + 8).map(Descriptor));
        let requirement = |index| {
            let address = first + index * 8;
            let base = if number(address) & 0xF == 0 { bases.next() } else { None };
            Requirement { address, base, default: relative(address + 4) }
        };
        (0..number(self.0 + 16)).map(requirement).collect()
    }
}

/// A mangled name may hold references, whose bytes may be zero.
fn mangled_length(name: Address) -> usize {
    let mut length = 0;
    loop {
        length += match (name + length).read(1) {
            0 => return length,
            0x01..=0x17 => 5,
            0x18..=0x1F => 9,
            _ => 1,
        };
    }
}
