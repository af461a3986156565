//! Assigns registers and stack to LLVM-level parameters, as LLVM's x86-64 back end does.

use super::{Gpr, Kind, Location, Signature, Slot};

/// A calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    /// System V: `ccc`, and `fastcc` and `coldcc`, which place values alike.
    C,
    /// `swiftcc`.
    Swift,
    /// `swifttailcc`.
    SwiftTail,
}

/// A piece of a value that the back end places as a unit. Aggregates are flattened into these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// One cell. Narrow integers go as `I32`, `half` as `F32`, and a 64-bit vector as `F64`.
    Scalar(Kind),
    /// An `i128`: two `I64` cells, low first, never split between registers and the stack.
    I128,
    /// An `fp128` or a 128-bit vector: two `I64` cells, low first, in one xmm register.
    V128,
    /// An `x86_fp80`: two `I64` cells, the significand and then the sign and exponent.
    X87,
}

/// A parameter part, with the attribute that decides its place. All but `Value` are one `I64` cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// No attribute.
    Value(Part),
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
    let mut results = place_results(convention, results)?;
    if params.contains(&Parameter::SwiftError) {
        results.push(word(Location::Gpr(Gpr::R12)));
    }
    let mut arguments = Arguments::default();
    for &param in params {
        arguments.place(convention, param);
    }
    if variadic_definition {
        let rest = Location::StackArguments(arguments.stack);
        arguments.slots.extend([word(Location::SavedRegisters), word(rest)]);
    }
    Some(Signature::intern(arguments.slots, results, convention == Convention::SwiftTail))
}

fn word(location: Location) -> Slot {
    Slot { kind: Kind::I64, location }
}

#[derive(Default)]
struct Arguments {
    slots: Vec<Slot>,
    integers: usize,
    floats: u8,
    stack: u32,
}

impl Arguments {
    fn place(&mut self, convention: Convention, param: Parameter) {
        let location = match param {
            Parameter::Value(part) => return self.place_part(part),
            Parameter::StructReturn if convention == Convention::C => self.integer(),
            Parameter::StructReturn => Location::Gpr(Gpr::Rax),
            Parameter::ByVal { size, align } => {
                let offset = self.reserve(size.max(8).next_multiple_of(8), align.max(8));
                Location::ByVal { offset, size }
            }
            Parameter::SwiftSelf => Location::Gpr(Gpr::R13),
            Parameter::SwiftError => Location::Gpr(Gpr::R12),
            Parameter::SwiftAsync => Location::Gpr(Gpr::R14),
        };
        self.slots.push(word(location));
    }

    fn place_part(&mut self, part: Part) {
        let halves = match part {
            Part::Scalar(kind) => {
                let location = match kind {
                    Kind::I32 | Kind::I64 => self.integer(),
                    Kind::F32 | Kind::F64 if self.floats < 8 => Location::XmmLow(self.xmm()),
                    Kind::F32 | Kind::F64 => Location::Stack(self.reserve(8, 8)),
                };
                return self.slots.push(Slot { kind, location });
            }
            Part::I128 if self.integers + 2 <= Gpr::ARGUMENTS.len() => {
                [self.integer(), self.integer()]
            }
            Part::V128 if self.floats < 8 => {
                let index = self.xmm();
                [Location::XmmLow(index), Location::XmmHigh(index)]
            }
            Part::I128 | Part::V128 | Part::X87 => {
                let offset = self.reserve(16, 16);
                [Location::Stack(offset), Location::Stack(offset + 8)]
            }
        };
        self.slots.extend(halves.map(word));
    }

    fn integer(&mut self) -> Location {
        let Some(&gpr) = Gpr::ARGUMENTS.get(self.integers) else {
            return Location::Stack(self.reserve(8, 8));
        };
        self.integers += 1;
        Location::Gpr(gpr)
    }

    fn xmm(&mut self) -> u8 {
        self.floats += 1;
        self.floats - 1
    }

    fn reserve(&mut self, size: u32, align: u32) -> u32 {
        let offset = self.stack.next_multiple_of(align);
        self.stack = offset + size;
        offset
    }
}

fn place_results(convention: Convention, parts: &[Part]) -> Option<Vec<Slot>> {
    let (integers, scalar_floats) = if convention == Convention::C { (3, 2) } else { (4, 4) };
    let mut gprs = Gpr::RESULTS[..integers].iter().copied().map(Location::Gpr);
    let (mut xmms, mut x87s) = (0..4, 0..2);
    let mut slots = Vec::new();
    for &part in parts {
        match part {
            Part::Scalar(kind @ (Kind::I32 | Kind::I64)) => {
                slots.push(Slot { kind, location: gprs.next()? })
            }
            Part::Scalar(kind) => {
                let index = xmms.next().filter(|&index| index < scalar_floats)?;
                slots.push(Slot { kind, location: Location::XmmLow(index) });
            }
            Part::I128 => slots.extend([gprs.next()?, gprs.next()?].map(word)),
            Part::V128 => {
                let index = xmms.next()?;
                slots.extend([Location::XmmLow(index), Location::XmmHigh(index)].map(word));
            }
            Part::X87 => {
                let index = x87s.next()?;
                slots.extend([Location::X87Low(index), Location::X87High(index)].map(word));
            }
        }
    }
    Some(slots)
}
