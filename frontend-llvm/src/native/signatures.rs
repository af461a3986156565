//! Where the cells of a call travel.

use perigord_native::abi::{
    Convention, Gpr, Kind, Location, Parameter, Part, Signature, Slot, classify,
};

pub(crate) fn is_variadic(signature: &Signature) -> bool {
    signature.params.last().is_some_and(|slot| matches!(slot.location, Location::StackArguments(_)))
}

/// How many parameters follow a Swift function's error, if it can throw. A typed error has one.
pub(crate) fn after_swift_error(signature: &Signature) -> Option<usize> {
    signature.params.iter().rev().position(|slot| slot.location == Location::Gpr(Gpr::SwiftError))
}

/// That of a C function which takes this many words and gives nothing.
pub(crate) fn of_words(count: usize) -> &'static Signature {
    Signature::c(&vec![Kind::I64; count], None)
}

/// That of `main`, or without its result that of a signal's handler: an `int` and two pointers.
pub(crate) fn like_main(has_result: bool) -> &'static Signature {
    Signature::c(&[Kind::I32, Kind::I64, Kind::I64], has_result.then_some(Kind::I32))
}

/// That of a C function which takes nothing and gives an address.
pub(crate) fn of_resolver() -> &'static Signature {
    Signature::c(&[], Some(Kind::I64))
}

/// That of a variadic C function with this many named words, which gives an `int`. Two more cells locate the rest.
pub(crate) fn variadic(convention: Convention, named: usize) -> &'static Signature {
    let words = vec![Parameter::Value(Part::Scalar(Kind::I64)); named];
    classify(convention, &words, &[Part::Scalar(Kind::I32)], true).expect("its result fits")
}

/// Where among its saved registers a variadic C function finds the words after this many named ones.
pub(crate) fn variadic_words(named: usize) -> impl Iterator<Item = usize> {
    let saved = |slot: &Slot| Convention::C.saved_at(slot.location).map(|at| at as usize);
    of_words(16).params[named..].iter().map_while(saved)
}

/// That of the function which destroys a Swift object.
pub(crate) fn of_swift_destructor() -> &'static Signature {
    classify(Convention::Swift, &[Parameter::SwiftSelf], &[], false).expect("it has no results")
}

/// Where a `va_list` finds an argument, in an area of saved registers whose stack arguments start
/// at `stack`; and the argument's size if it is a copy of what its cell points at.
pub(crate) fn place_in_variadic_area(
    convention: Convention,
    slot: &Slot,
    stack: u64,
) -> (u64, Option<u64>) {
    match slot.location {
        Location::Stack(offset) | Location::StackArguments(offset) => {
            (stack + u64::from(offset), None)
        }
        Location::ByVal { offset, size } => (stack + u64::from(offset), Some(size.into())),
        other => (convention.saved_at(other).unwrap_or(0), None),
    }
}
