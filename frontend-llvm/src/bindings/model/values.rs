//! Questions about scripts' values, and their text.

use perigord_engine::interop::{BigInt, Contents, Traits};
use perigord_engine::{Str, Units};

use super::prelude::*;

pub(crate) fn is_null(thread: &Thread, value: Value) -> bool {
    interop::traits(thread, value).contains(Traits::NULL)
}

pub(crate) fn is_numeric(value: Value) -> bool {
    value.as_number().is_some() || value.is::<BigInt>()
}

pub(crate) fn is_text(value: Value) -> bool {
    value.is::<Str>()
}

pub(crate) fn is_function(thread: &Thread, value: Value) -> bool {
    interop::traits(thread, value).contains(Traits::EXECUTABLE)
}

/// Whether it is a plain object of another language.
pub(crate) fn is_script_object(thread: &Thread, value: Value) -> bool {
    let traits = interop::traits(thread, value);
    let is_more = traits.intersects(Traits::ELEMENTS | Traits::EXECUTABLE | Traits::BUFFER);
    traits.contains(Traits::MEMBERS) && !is_more && !value.is::<Native>()
}

/// `None` if it is no string.
pub(crate) fn text_of(thread: &Thread, value: Value) -> Outcome<Option<String>> {
    let Some(string) = value.cast::<Str>() else { return Ok(None) };
    let text = string.to_string();
    if text.contains(char::REPLACEMENT_CHARACTER)
        && let Some(error) = char::decode_utf16(string.units().iter()).find_map(Result::err)
    {
        let unit = error.unpaired_surrogate();
        return refuse!(
            thread,
            "the string has the unpaired surrogate U+{unit:X}, which UTF-8 cannot hold"
        );
    }
    Ok(Some(text))
}

/// The same, to look at and not to pass on.
pub(crate) fn rough_text(value: Value) -> Option<String> {
    value.cast::<Str>().map(|text| text.to_string())
}

/// Fails for text that C would take to end early.
pub(crate) fn check_terminable(thread: &Thread, text: &str) -> Outcome<()> {
    const ADVICE: &str = "Give its bytes, as in new TextEncoder().encode(text)";
    let Some(at) = text.find('\0') else { return Ok(()) };
    refuse!(thread, "the string has a NUL at byte {at}, where C would take it to end. {ADVICE}")
}

/// Native text as a script's.
#[inline]
pub(crate) fn decode(thread: &Thread, bytes: &[u8]) -> Outcome {
    const ADVICE: &str = "To read such bytes, give scripts an `unsigned char *`";
    if bytes.is_ascii() {
        return Ok(Str::from_units(thread.heap(), Units::Latin1(bytes)).into());
    }
    str::from_utf8(bytes).map(|it| text(thread, it)).or_else(|error| {
        let at = error.valid_up_to();
        refuse!(thread, "the text is not UTF-8: its byte {at} is {:#04x}. {ADVICE}", bytes[at])
    })
}

pub(crate) fn text(thread: &Thread, text: &str) -> Value {
    Str::new(thread.heap(), text).into()
}

pub(crate) fn length(thread: &Thread, value: Value) -> Option<usize> {
    let has_elements = interop::traits(thread, value).contains(Traits::ELEMENTS);
    has_elements.then(|| quietly(thread, interop::size(thread, value)))?.map(|it| it as usize)
}

pub(crate) fn has_member(thread: &Thread, value: Value, name: &str) -> bool {
    quietly(thread, interop::has_member(thread, value, name)) == Some(true)
}

/// Whether a script's object has a member of this name, other than one that every object has.
pub(crate) fn overrides(thread: &Thread, value: Value, name: &str) -> bool {
    quietly(thread, interop::defines_member(thread, value, name)) == Some(true)
}

/// Whether it [`overrides`] with a function.
pub(crate) fn has_own_method(thread: &Thread, value: Value, name: &str) -> bool {
    let member = || quietly(thread, interop::read_member(thread, value, name));
    overrides(thread, value, name) && member().is_some_and(|it| is_function(thread, it))
}

/// Unlike a script's own read, this fails if the member is missing.
pub(crate) fn required_member(thread: &Thread, object: Value, name: &str) -> Outcome {
    match interop::has_member(thread, object, name)? {
        true => interop::read_member(thread, object, name),
        false => Err(interop::unknown_member(thread, object, name)),
    }
}

/// For error messages: `the number 2.5`, `a string`.
pub(crate) fn describe(thread: &Thread, value: Value) -> String {
    let shown = || quietly(thread, interop::display(thread, value)).unwrap_or_default();
    match value {
        _ if is_numeric(value) => format!("the number {}", shown()),
        _ if is_text(value) => "a string".into(),
        _ if !value.is_cell() => shown(),
        _ => interop::type_name(thread, value),
    }
}

/// Fails, because a value cannot become one of a type.
pub(crate) fn mismatch<T>(thread: &Thread, value: Value, ty: &dyn NativeType) -> Outcome<T> {
    refuse!(thread, "expected {}, but got {}", ty.name(), describe(thread, value))
}

/// Gives a list the elements of another.
pub(crate) fn replace_elements(thread: &Thread, list: Value, new: Value) -> Outcome<()> {
    let (had, has) = (interop::size(thread, list)?, interop::size(thread, new)?);
    for index in 0..has {
        interop::write_element(thread, list, index, interop::read_element(thread, new, index)?)?;
    }
    (has..had).rev().try_for_each(|index| interop::remove_element(thread, list, index).map(drop))
}

/// A copy of bytes, as the script's language has them.
pub(crate) fn bytes(thread: &Thread, bytes: &[u8]) -> Outcome {
    let as_list =
        || Ok(list_of(thread, &Vec::from_iter(bytes.iter().map(|&it| Value::int(it.into())))));
    interop::byte_array(thread, bytes).unwrap_or_else(as_list)
}

pub(crate) fn list_of(thread: &Thread, items: &[Value]) -> Value {
    ListHandle::new(thread, items, &[]).value()
}

/// Whether it is a name that scripts' own built-ins ask any object for.
pub(crate) fn is_probe(name: &str) -> bool {
    ["then", "toJSON", "toString", "valueOf", "constructor", "hasOwnProperty"].contains(&name)
}

/// A list of a key and a value for each entry of a map, or each member of a plain object.
pub(crate) fn entries(thread: &Thread, value: Value) -> Outcome<Option<ListHandle>> {
    let all = ListHandle::new(thread, &[], &[]);
    match interop::contents(thread, value)? {
        Contents::Entries(entries) => {
            for index in 0..interop::size(thread, entries)? {
                all.push(interop::read_element(thread, entries, index)?);
            }
        }
        Contents::Plain if is_script_object(thread, value) => {
            for name in interop::members(thread, value)? {
                let pair = ListHandle::new(thread, &[text(thread, &name)], &[]);
                pair.push(interop::read_member(thread, value, &name)?);
                all.push(pair.value());
            }
        }
        _ => return Ok(None),
    }
    Ok(Some(all))
}

/// A list of the items of a list or a set, or of the [`entries`] of a map or an object.
pub(crate) fn items(thread: &Thread, value: Value) -> Outcome<Option<Value>> {
    Ok(match interop::contents(thread, value)? {
        Contents::Items(items) => Some(items),
        _ if length(thread, value).is_some() => Some(value),
        _ => entries(thread, value)?.map(|it| it.value()),
    })
}

pub(crate) fn elements(thread: &Thread, list: Value) -> Outcome<ListHandle> {
    let all = ListHandle::new(thread, &[], &[]);
    for index in 0..interop::size(thread, list)? {
        all.push(interop::read_element(thread, list, index)?);
    }
    Ok(all)
}
