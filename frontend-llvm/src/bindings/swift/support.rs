//! The calls into Swift's runtime and standard library that conversions need.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use perigord_engine::Unwind;

use self::abi::{Convention, Kind, Parameter, Part, Signature, classify};
use super::metadata::{Category, Descriptor, Metadata, Witness};
use crate::bindings::model::prelude::*;
use crate::native::libraries::system_symbol;
use crate::runtime::swift::{runtime, traps};

pub(super) static HOOKS: CallHooks =
    CallHooks { frame_list: traps::access_list, throw: throw_error, wrap: super::carriers::error };

/// That of a Swift function of words, the last of which may be `self`.
pub(super) fn signature(words: usize, has_self: bool, results: usize) -> &'static Signature {
    const WORD: Part = Part::Scalar(Kind::I64);
    let mut parameters = vec![Parameter::Value(WORD); words];
    parameters.extend(has_self.then_some(Parameter::SwiftSelf));
    classify(Convention::Swift, &parameters, &[WORD; 4][..results], false).expect("they fit")
}

/// Calls a Swift function of words that gives up to four. C functions of words are called alike.
pub(super) fn call<const N: usize>(
    thread: &Thread,
    function: Address,
    words: &[usize],
) -> Outcome<[Address; N]> {
    let cells: Vec<_> = words.iter().map(|&word| word as u64).collect();
    let results = calls::call(thread, function, signature(words.len(), false, N), &cells)?;
    Ok(std::array::from_fn(|index| Address(results[index] as usize)))
}

pub(super) fn symbol(name: &'static str) -> Result<Address, String> {
    static FOUND: LazyLock<Mutex<HashMap<&str, Option<usize>>>> = LazyLock::new(Mutex::default);
    let found = *locked(&FOUND).entry(name).or_insert_with(|| {
        runtime::symbol(name)
            .or_else(|| name.starts_with("$s20Foundation").then(|| system_symbol(name))?)
    });
    found.map(Address).ok_or_else(|| runtime::advice_for_missing(name).unwrap_or_default())
}

pub(super) fn run<const N: usize>(
    thread: &Thread,
    name: &'static str,
    words: &[usize],
) -> Outcome<[Address; N]> {
    call(thread, symbol(name).map_err(|advice| type_error(thread, advice))?, words)
}

/// A type's table of witnesses for a protocol, if it has one.
pub(super) fn conformance(
    thread: &Thread,
    ty: Metadata,
    protocol: Descriptor,
) -> Outcome<Option<Address>> {
    run(thread, "swift_conformsToProtocol", &[ty.0.0, protocol.0.0])
        .map(|[table]| Some(table).filter(|it| !it.is_null()))
}

pub(super) fn retain(thread: &Thread, object: Address) -> Outcome<()> {
    run::<0>(thread, "swift_retain", &[object.0]).map(drop)
}

pub(super) fn release(thread: &Thread, object: Address) -> Outcome<()> {
    run::<0>(thread, "swift_release", &[object.0]).map(drop)
}

/// Whether an object has more than one reference.
#[allow(unsafe_code)]
pub(super) fn is_shared(object: Address) -> bool {
    // SAFETY: that is the function's type, and the caller has a reference.
    symbol("swift_retainCount").is_ok_and(|count| unsafe {
        std::mem::transmute::<Address, extern "C" fn(Address) -> usize>(count)(object) > 1
    })
}

impl Metadata {
    pub fn copy(self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        if !self.can_be_copied() {
            return refuse!(thread, "{} cannot be copied", self.name(thread)?);
        } else if self.is_plain_data() {
            to.copy_from(from, self.layout().0);
            return Ok(());
        }
        call::<1>(thread, self.witness(Witness::Copy), &[to.0, from.0, self.0.0]).map(drop)
    }

    pub fn relocate(self, thread: &Thread, from: Address, to: Address) -> Outcome<()> {
        call::<1>(thread, self.witness(Witness::Take), &[to.0, from.0, self.0.0]).map(drop)
    }

    pub fn destroy(self, thread: &Thread, at: Address) -> Outcome<()> {
        if self.is_plain_data() {
            return Ok(());
        }
        call::<0>(thread, self.witness(Witness::Destroy), &[at.0, self.0.0]).map(drop)
    }

    /// The index of an enum's case. Those with payloads come first.
    pub fn tag(self, thread: &Thread, at: Address) -> Outcome<usize> {
        call(thread, self.witness(Witness::Tag), &[at.0, self.0.0])
            .map(|[tag]| tag.0 as u32 as usize)
    }

    /// Makes an enum of the payload that is at the address.
    pub fn inject(self, thread: &Thread, at: Address, tag: usize) -> Outcome<()> {
        call::<0>(thread, self.witness(Witness::Inject), &[at.0, tag, self.0.0]).map(drop)
    }

    /// Leaves only an enum's payload at the address.
    pub fn project(self, thread: &Thread, at: Address) -> Outcome<()> {
        call::<0>(thread, self.witness(Witness::Project), &[at.0, self.0.0]).map(drop)
    }

    pub fn name(self, thread: &Thread) -> Outcome<String> {
        if let Some(descriptor) = self.descriptor().filter(|it| !it.is_generic()) {
            return Ok(descriptor.name());
        }
        let [text, length] = run(thread, "swift_getTypeName", &[self.0.0, 0])?;
        Ok(String::from_utf8_lossy(text.bytes(length.0)).into_owned())
    }

    /// What `print` would print for the value.
    pub fn describe(self, thread: &Thread, at: Address) -> Outcome<String> {
        let (size, align) = self.layout();
        let copy = Address::allocate(size, align);
        let described = self
            .copy(thread, at, copy)
            .and_then(|()| run(thread, "$sSS10describingSSx_tclufC", &[copy.0, self.0.0]));
        copy.free();
        let string = described?;
        let text = read_string(thread, string);
        run::<0>(thread, "swift_bridgeObjectRelease", &[string[1].0])?;
        text
    }
}

pub(super) fn make_string(thread: &Thread, text: &str) -> Outcome<[Address; 2]> {
    const FROM_UTF8: &str = "$sSS18_fromUTF8RepairingySS6result_Sb11repairsMadetSRys5UInt8VGFZ";
    run(thread, FROM_UTF8, &[text.as_ptr() as usize, text.len()])
}

/// Swift's strings are always valid.
pub(super) fn read_string(thread: &Thread, [first, second]: [Address; 2]) -> Outcome<String> {
    const UTF8_C_STRING: &str = "$sSS11utf8CStrings15ContiguousArrayVys4Int8VGvg";
    let [array] = run(thread, UTF8_C_STRING, &[first.0, second.0])?;
    let bytes = array_elements(array, 1).bytes(array_count(array).word() - 1);
    let text = String::from_utf8_lossy(bytes).into_owned();
    release(thread, array).map(|()| text)
}

pub(super) fn array_count(storage: Address) -> Address {
    storage + 16
}

pub(super) fn array_elements(storage: Address, align: usize) -> Address {
    storage + 32usize.next_multiple_of(align)
}

/// The type and address of the value in a thrown error's box.
pub(super) fn error_value(thread: &Thread, error: Address) -> Outcome<(Metadata, Address)> {
    let answer = Address::allocate(32, 8);
    let asked = run::<0>(thread, "swift_getErrorValue", &[error.0, answer.0 + 24, answer.0]);
    let found = (Metadata((answer + 8).pointer()), answer.pointer());
    answer.free();
    asked.map(|_| found)
}

fn throw_error(thread: &Thread, error: Address) -> Unwind {
    let explain = || {
        let (ty, value) = error_value(thread, error)?;
        let object = (ty.category() == Category::Class).then(|| value.pointer());
        if let Some(own) = object.and_then(|object| stand_ins::script_value(thread, object)) {
            release(thread, error)?;
            return Err(thread.throw_value(own));
        }
        let (name, text) = (ty.name(thread)?, ty.describe(thread, value)?);
        release(thread, error)?;
        Ok(if ty.category() == Category::Enum { format!("{name}.{text}") } else { text })
    };
    explain().map_or_else(|unwind| unwind, |message| errors::guest_error(thread, message))
}
