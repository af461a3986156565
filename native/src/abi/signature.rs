//! Interned signatures, with what a call needs worked out once.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::{LazyLock, Mutex, PoisonError};

use super::registers::Move;
use super::{Convention, Gpr, Kind, Location, Parameter, Part, Slot, classify};
use crate::processor::{self, MAX_RESULTS, RETURN_ADDRESS};

/// The cells of a call and where they travel. Interned: equal signatures have one address.
#[repr(C)]
pub struct Signature {
    /// Where the stubs of guest functions go: the general entry, and later their shortcut.
    pub(crate) shortcut: AtomicUsize,
    /// How many calls of those stubs have gone without one.
    pub(crate) stub_calls: AtomicUsize,
    /// The arguments.
    pub params: Vec<Slot>,
    /// The results.
    pub results: Vec<Slot>,
    /// Bytes of stack arguments, with their padding.
    pub(crate) stack_bytes: usize,
    /// What the stack arguments are aligned to.
    pub(crate) stack_align: usize,
    /// Bytes that the callee pops: `stack_bytes`, or 0.
    pub(crate) popped_bytes: usize,
    callee_pops: bool,
    /// Whether every argument is simply the contents of a register.
    pub(crate) only_registers: bool,
    pub(crate) x87_results: u64,
    pub(crate) param_moves: Box<[Move]>,
    pub(crate) result_moves: Box<[Move]>,
}

/// The registers of a signature that the C convention can express without the stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plain {
    /// The register of each argument.
    pub params: Vec<PlainRegister>,
    /// The register of each result: one of the first two of its kind.
    pub results: Vec<PlainRegister>,
}

/// A register, by its index among those of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PlainRegister {
    /// A general register.
    Integer(u8),
    /// The low half of a vector register.
    Float(u8),
    /// The high half of the vector register of the cell before.
    HighHalf,
}

type Key = (Vec<Slot>, Vec<Slot>, bool);

static INTERNED: LazyLock<Mutex<HashMap<Key, &'static Signature>>> = LazyLock::new(Mutex::default);

impl Signature {
    /// The one signature with these slots. With `callee_pops` it follows `swifttailcc`: the callee
    /// removes its stack arguments and need not preserve `swiftself` and `swiftasync`.
    ///
    /// # Panics
    /// If a slot is somewhere that no argument, or no result, can be.
    pub fn intern(params: Vec<Slot>, results: Vec<Slot>, callee_pops: bool) -> &'static Signature {
        let mut interned = INTERNED.lock().unwrap_or_else(PoisonError::into_inner);
        interned.entry((params, results, callee_pops)).or_insert_with_key(|(params, results, _)| {
            Box::leak(Box::new(Signature::new(params.clone(), results.clone(), callee_pops)))
        })
    }

    /// The signature of a C function of scalars.
    pub fn c(params: &[Kind], result: Option<Kind>) -> &'static Signature {
        let params: Vec<_> =
            params.iter().map(|&kind| Parameter::Value(Part::Scalar(kind))).collect();
        classify(Convention::C, &params, result.map(Part::Scalar).as_slice(), false)
            .expect("one scalar result fits a register")
    }

    fn new(params: Vec<Slot>, results: Vec<Slot>, callee_pops: bool) -> Signature {
        assert!(
            params.iter().all(|slot| can_be_param(slot.location)),
            "misplaced argument in {params:?}"
        );
        assert!(
            results.iter().all(|slot| can_be_result(slot.location)),
            "misplaced result in {results:?}"
        );
        assert!(results.len() <= MAX_RESULTS, "too many results in {results:?}");
        let used = params.iter().map(|slot| stack_end(slot.location)).max().unwrap_or(0);
        // With any return address, a popped area is a multiple of 16, so tail calls stay aligned.
        let stack_bytes = if callee_pops {
            (used + RETURN_ADDRESS).next_multiple_of(16) - RETURN_ADDRESS
        } else {
            used.next_multiple_of(8)
        };
        let x87_results = results.iter().map(|slot| match slot.location {
            Location::X87Low(index) | Location::X87High(index) => u64::from(index) + 1,
            _ => 0,
        });
        // A type's alignment divides both its size and its offset.
        let alignments = params.iter().map(|slot| match slot.location {
            Location::ByVal { offset, size } => 1 << (offset | size).trailing_zeros(),
            _ => 0,
        });
        Signature {
            shortcut: 0.into(),
            stub_calls: 0.into(),
            stack_bytes,
            stack_align: alignments.fold(16, usize::max),
            popped_bytes: if callee_pops { stack_bytes } else { 0 },
            callee_pops,
            only_registers: params.iter().all(|slot| {
                matches!(
                    slot.location,
                    Location::Gpr(_) | Location::VectorLow(_) | Location::VectorHigh(_)
                )
            }),
            x87_results: x87_results.max().unwrap_or(0),
            param_moves: params.iter().map(Move::of).collect(),
            result_moves: results.iter().map(Move::of).collect(),
            params,
            results,
        }
    }

    /// An alignment for the stack arguments that suits each of them.
    pub fn stack_align(&self) -> usize {
        self.stack_align
    }

    /// Whether the callee removes its stack arguments.
    pub fn callee_pops(&self) -> bool {
        self.callee_pops
    }

    /// The registers, if the call uses only ordinary ones, has its results in the first two of each
    /// kind, and the callee pops nothing.
    pub fn plain(&self) -> Option<Plain> {
        let registers = |slots: &[Slot], floats: u8| {
            let register = |slot: &Slot| match slot.location {
                Location::Gpr(Gpr::Argument(index) | Gpr::Result(index @ ..2)) => {
                    Some(PlainRegister::Integer(index))
                }
                Location::VectorLow(index) if index < floats => Some(PlainRegister::Float(index)),
                Location::VectorHigh(_) => Some(PlainRegister::HighHalf),
                _ => None,
            };
            slots.iter().map(register).collect::<Option<Vec<_>>>()
        };
        if self.callee_pops() {
            return None;
        }
        Some(Plain { params: registers(&self.params, 8)?, results: registers(&self.results, 2)? })
    }
}

impl PartialEq for Signature {
    fn eq(&self, other: &Signature) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Signature {}

impl std::hash::Hash for Signature {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |slots: &[Slot]| {
            let slots: Vec<_> =
                slots.iter().map(|it| format!("{:?} {:?}", it.kind, it.location)).collect();
            slots.join(", ")
        };
        let pops = if self.callee_pops() { " pops" } else { "" };
        write!(f, "({}) -> ({}){pops}", list(&self.params), list(&self.results))
    }
}

fn stack_end(location: Location) -> usize {
    match location {
        Location::Stack(offset) => offset as usize + 8,
        Location::ByVal { offset, size } => offset as usize + size as usize,
        _ => 0,
    }
}

fn can_be_param(location: Location) -> bool {
    match location {
        Location::VectorLow(index) | Location::VectorHigh(index) => index < 8,
        Location::Gpr(Gpr::Argument(index)) => index < processor::C_RULES.arguments,
        Location::Gpr(Gpr::Result(_)) => false,
        Location::X87Low(_) | Location::X87High(_) => false,
        _ => true,
    }
}

fn can_be_result(location: Location) -> bool {
    match location {
        Location::Gpr(Gpr::SwiftError) => true,
        Location::Gpr(Gpr::Result(index)) => index < processor::SWIFT_RULES.results,
        Location::VectorLow(index) | Location::VectorHigh(index) => {
            index < processor::SWIFT_RULES.vector_results
        }
        Location::X87Low(index) | Location::X87High(index) => {
            (0..processor::X87_RESULTS).contains(&index)
        }
        _ => false,
    }
}
