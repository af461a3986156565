//! Assigns registers and stack to LLVM-level parameters, as LLVM's back ends do.

use super::{Gpr, Kind, Location, Signature, Slot};
use crate::places::Rules;
use crate::processor;

/// A calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    /// `ccc`, and `fastcc` and `coldcc`, which place values alike.
    C,
    /// `swiftcc`.
    Swift,
    /// `swifttailcc`.
    SwiftTail,
    /// That of portable bitcode, which is the same on every processor. It agrees with `C` on up to
    /// six integers and eight floats, and on a result of up to two cells.
    Portable,
}

impl Convention {
    pub(crate) fn rules(self) -> &'static Rules {
        match self {
            Convention::C => &processor::C_RULES,
            Convention::Swift | Convention::SwiftTail => &processor::SWIFT_RULES,
            Convention::Portable => &Rules::PORTABLE,
        }
    }

    /// Whether the members of an array need to be told apart, as [`Parameter::Member`].
    pub fn keeps_arrays_whole(self) -> bool {
        self.rules().keeps_arrays_whole
    }
}

/// One of the like members of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// How it travels.
    pub part: Part,
    /// Its index.
    pub index: u16,
    /// How many the array has.
    pub count: u16,
    /// Its size in memory.
    pub bytes: u8,
    /// Whether the array is aligned to 16 bytes on the stack, whatever its members are.
    pub is_overaligned: bool,
}

/// A piece of a value that the back end places as a unit. Aggregates are flattened into these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// One cell. Narrow integers go as `I32`, `half` as `F32`, and a 64-bit vector as `F64`.
    Scalar(Kind),
    /// An `i128`: two `I64` cells, low first, never split between registers and the stack.
    I128,
    /// An `fp128` or a 128-bit vector: two `I64` cells, low first, in one vector register.
    V128,
    /// An `x86_fp80`: two `I64` cells, the significand and then the sign and exponent.
    X87,
}

/// A parameter part, with the attribute that decides its place. All but the first two are one `I64` cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// No attribute.
    Value(Part),
    /// Part of an array that goes wholly in registers, or else wholly on the stack.
    Member(Member),
    /// `sret`.
    StructReturn,
    /// `byval`: the cell points at the value.
    ByVal {
        /// The value's size in bytes.
        size: u32,
        /// Its alignment in bytes.
        align: u32,
    },
    /// `swiftself`.
    SwiftSelf,
    /// `swifterror`. The cell is the error itself, not the address of its variable, and the
    /// signature gains a last result: the error afterwards.
    SwiftError,
    /// `swiftasync`.
    SwiftAsync,
}

/// The signature of a function or call. Cells come in the order of `params` and of `results`.
///
/// A `variadic_definition` gains two last parameters, [`Location::SavedRegisters`] and
/// [`Location::StackArguments`]. A variadic *call* is classified by the arguments that it passes.
///
/// Gives `None` if the results don't fit in registers. LLVM then returns them in memory, through
/// a [`Parameter::StructReturn`] put before the others.
pub fn classify(
    convention: Convention,
    params: &[Parameter],
    results: &[Part],
    variadic_definition: bool,
) -> Option<&'static Signature> {
    let rules = convention.rules();
    let mut results = place_results(rules, results)?;
    if params.contains(&Parameter::SwiftError) {
        results.push(word(Location::Gpr(Gpr::SwiftError)));
    }
    let mut arguments = Arguments { rules, slots: Vec::new(), integers: 0, floats: 0, stack: 0 };
    params.iter().for_each(|&param| arguments.place(param));
    let Arguments { mut slots, integers, floats, stack, .. } = arguments;
    if variadic_definition {
        let rest = Location::StackArguments(stack.next_multiple_of(8));
        slots.extend([word(Location::SavedRegisters { integers, floats }), word(rest)]);
    }
    Some(Signature::intern(slots, results, convention == Convention::SwiftTail))
}

const VECTOR_ARGUMENTS: u8 = 8;

fn word(location: Location) -> Slot {
    Slot { kind: Kind::I64, location }
}

struct Arguments {
    rules: &'static Rules,
    slots: Vec<Slot>,
    integers: u8,
    floats: u8,
    stack: u32,
}

impl Arguments {
    fn place(&mut self, param: Parameter) {
        let location = match param {
            Parameter::Value(part) => return self.place_part(part),
            Parameter::Member(member) => return self.place_member(member),
            Parameter::StructReturn if self.rules.has_result_address => {
                Location::Gpr(Gpr::ResultAddress)
            }
            Parameter::StructReturn => self.integer(),
            Parameter::ByVal { size, align } => {
                let offset = self.reserve(size.max(8).next_multiple_of(8), align.max(8));
                Location::ByVal { offset, size }
            }
            Parameter::SwiftSelf => Location::Gpr(Gpr::SwiftSelf),
            Parameter::SwiftError => Location::Gpr(Gpr::SwiftError),
            Parameter::SwiftAsync => Location::Gpr(Gpr::SwiftAsync),
        };
        self.slots.push(word(location));
    }

    fn place_part(&mut self, part: Part) {
        if part == Part::I128 && self.rules.has_even_pairs {
            self.integers = self.integers.next_multiple_of(2);
        }
        let has_vector = self.floats < VECTOR_ARGUMENTS;
        let halves = match part {
            Part::Scalar(kind) => {
                let location = match kind {
                    Kind::I32 | Kind::I64 => self.integer(),
                    Kind::F32 | Kind::F64 if has_vector => Location::VectorLow(self.vector()),
                    Kind::F32 | Kind::F64 => Location::Stack(self.reserve(8, 8)),
                };
                return self.slots.push(Slot { kind, location });
            }
            Part::I128 if self.integers + 2 <= self.rules.arguments => {
                [self.integer(), self.integer()]
            }
            Part::V128 if has_vector => {
                let index = self.vector();
                [Location::VectorLow(index), Location::VectorHigh(index)]
            }
            Part::I128 | Part::V128 | Part::X87 => {
                let offset = self.reserve(16, 16);
                [Location::Stack(offset), Location::Stack(offset + 8)]
            }
        };
        self.slots.extend(halves.map(word));
    }

    /// An array that does not fit uses up its kind of register, and is packed on the stack.
    fn place_member(&mut self, Member { part, index, count, bytes, is_overaligned }: Member) {
        let (used, all) = match part {
            Part::Scalar(Kind::I32 | Kind::I64) => (&mut self.integers, self.rules.arguments),
            Part::Scalar(_) | Part::V128 => (&mut self.floats, VECTOR_ARGUMENTS),
            Part::I128 | Part::X87 => return self.place_part(part),
        };
        if count - index <= u16::from(all - *used) {
            return self.place_part(part);
        }
        *used = all;
        if index == 0 {
            self.reserve(0, if is_overaligned { 16 } else { 8 });
        }
        let Part::Scalar(kind) = part else { return self.place_part(part) };
        let location = Location::Stack(self.reserve(bytes.into(), 1));
        self.slots.push(Slot { kind, location });
    }

    fn integer(&mut self) -> Location {
        if self.integers == self.rules.arguments {
            return Location::Stack(self.reserve(8, 8));
        }
        self.integers += 1;
        Location::Gpr(Gpr::Argument(self.integers - 1))
    }

    fn vector(&mut self) -> u8 {
        self.floats += 1;
        self.floats - 1
    }

    fn reserve(&mut self, size: u32, align: u32) -> u32 {
        let offset = self.stack.next_multiple_of(align);
        self.stack = offset + size;
        offset
    }
}

fn place_results(rules: &Rules, parts: &[Part]) -> Option<Vec<Slot>> {
    let mut gprs = (0..rules.results).map(|index| Location::Gpr(Gpr::Result(index)));
    let (mut vectors, mut x87s) = (0..rules.vector_results, 0..processor::X87_RESULTS);
    let mut slots = Vec::new();
    for &part in parts {
        match part {
            Part::Scalar(kind @ (Kind::I32 | Kind::I64)) => {
                slots.push(Slot { kind, location: gprs.next()? })
            }
            Part::Scalar(kind) => {
                let index = vectors.next().filter(|&index| index < rules.scalar_float_results)?;
                slots.push(Slot { kind, location: Location::VectorLow(index) });
            }
            Part::I128 => slots.extend([gprs.next()?, gprs.next()?].map(word)),
            Part::V128 => {
                let index = vectors.next()?;
                slots.extend([Location::VectorLow(index), Location::VectorHigh(index)].map(word));
            }
            Part::X87 => {
                let index = x87s.next()?;
                slots.extend([Location::X87Low(index), Location::X87High(index)].map(word));
            }
        }
    }
    Some(slots)
}
