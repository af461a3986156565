//! C++ exceptions that reach a script.

use perigord_engine::{Exception, Thread, Unwind};

use super::calls::call_c as call;
use super::errors::{Outcome, guest_error};
use crate::basics::names;
use crate::native::address::Address;
use crate::native::libraries::system_symbol;

/// Offsets in libstdc++'s vtables.
const DO_CATCH: usize = 32;
const WHAT: usize = 16;
/// From an unwind header to the start of libstdc++'s own.
const PRIMARY: isize = -80;

/// Catches an exception as C++ would, and throws an error with its message in its place.
pub(crate) fn throw_as_error(thread: &Thread, exception: Address) -> Unwind {
    // The class is the vendor and then the language, read as one number.
    if exception.read(8) >> 8 != u64::from_be_bytes(*b"\0GNUCC++") {
        return thread.throw(Exception::Native(exception.0));
    }
    // The object follows the header, unless this is a rethrow that refers to another exception's.
    let is_dependent = exception.read(1) == 1;
    let object = if is_dependent { exception.offset(PRIMARY).pointer() } else { exception + 32 };
    let caught = call(thread, symbol("__cxa_begin_catch"), &[exception]).and_then(|_| {
        let message = message(thread, object)?;
        call(thread, symbol("__cxa_end_catch"), &[]).map(|_| message)
    });
    caught.map_or_else(|unwind| unwind, |message| guest_error(thread, message))
}

fn message(thread: &Thread, object: Address) -> Outcome<String> {
    let ty = call(thread, symbol("__cxa_current_exception_type"), &[])?;
    let (wanted, adjusted) = (symbol("_ZTISt9exception"), Address::allocate(8, 8));
    adjusted.set_pointer(object);
    let matches = call(thread, wanted.follow(&[0, DO_CATCH]), &[wanted, ty, adjusted, Address(1)]);
    let standard = matches.map(|matches| (matches.0 & 1 != 0).then(|| adjusted.pointer()));
    adjusted.free();
    let name = (ty + 8).pointer().text();
    Ok(match (standard?, name.trim_start_matches('*')) {
        (Some(standard), _) => call(thread, standard.follow(&[0, WHAT]), &[standard])?.text(),
        (_, "PKc" | "Pc") if !object.pointer().is_null() => object.pointer().text(),
        (_, "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE") => object.pointer().text(),
        (_, "i") => format!("C++ threw the int {}", object.read(4) as i32),
        (_, name) => {
            let described = names::display(&format!("_ZTS{name}"));
            format!(
                "C++ threw a value of type {}",
                described.trim_start_matches("typeinfo name for ")
            )
        }
    })
}

/// A function of the library that has just thrown.
fn symbol(name: &str) -> Address {
    Address(system_symbol(name).unwrap_or(0))
}
