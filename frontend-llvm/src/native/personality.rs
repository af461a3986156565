//! Matches an exception to the clauses of a landing pad, as the personality routines of C++ and Rust do.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use perigord_native::Caught;

// Where the C++ runtimes keep things, in bytes from the `_Unwind_Exception`.
const ADJUSTED_POINTER: isize = -8;
const CATCH_BASE: isize = -16;
const HANDLER_TABLE: isize = -24;
const HANDLER_SELECTOR: isize = -36;
const THROWN_TYPE: isize = -80;
const STOP_FUNCTION: isize = 16;
const OBJECT: isize = 32;

/// What a landing pad is there for.
#[derive(Default)]
pub(crate) struct Pad {
    pub cleanup: bool,
    pub clauses: Vec<Clause>,
}

pub(crate) enum Clause {
    /// The address of a `type_info`, or zero for anything; and its selector.
    Catch(usize, i32),
    /// Matches what is of none of these types.
    Filter(Vec<usize>),
}

fn field(exception: usize, offset: isize) -> *mut usize {
    exception.wrapping_add_signed(offset) as *mut usize
}

/// A C++ exception's type and object.
#[derive(Clone, Copy)]
pub(crate) struct Thrown {
    pub type_info: usize,
    pub object: usize,
    is_gnu: bool,
}

impl Thrown {
    /// # Safety
    /// `exception` is a live `_Unwind_Exception`.
    pub unsafe fn of(exception: usize) -> Option<Thrown> {
        // SAFETY: the class says that the header is one of the two C++ runtimes'.
        unsafe {
            let class = Caught(exception).class();
            let is_gnu = class.starts_with(b"GNUC");
            let object = match &class[4..] {
                b"C++\0" => field(exception, OBJECT) as usize,
                // Rethrown from an `exception_ptr`.
                b"C++\x01" => *field(exception, if is_gnu { THROWN_TYPE } else { THROWN_TYPE - 8 }),
                _ => return None,
            };
            Some(Thrown { type_info: *field(object, THROWN_TYPE - OBJECT), object, is_gnu })
        }
    }

    /// What a handler for `wanted` would be given, if it catches this.
    ///
    /// # Safety
    /// The exception is live, and `wanted` is zero or a `type_info`.
    pub unsafe fn caught_as(self, wanted: usize) -> Option<usize> {
        // SAFETY: these are slots 2 and 4 of every `type_info`'s vtable.
        unsafe {
            let is_pointer =
                *(*(self.type_info as *const *const extern "C" fn(usize) -> bool)).add(2);
            let mut object = self.object;
            if self.is_gnu && is_pointer(self.type_info) {
                object = *(object as *const usize);
            }
            type CanCatch = extern "C" fn(usize, usize, &mut usize, u32) -> bool;
            let can_catch = || *(*(wanted as *const *const CanCatch)).add(4);
            (wanted == 0 || can_catch()(wanted, self.type_info, &mut object, 1)).then_some(object)
        }
    }
}

/// # Safety
/// `type_info` is one.
pub(crate) unsafe fn type_name<'a>(type_info: usize) -> &'a CStr {
    // SAFETY: the name follows the vtable's address.
    unsafe { CStr::from_ptr(*(type_info as *const *const c_char).add(1)) }
}

/// Whether `pthread_exit` or a cancellation is what unwinds.
///
/// # Safety
/// `exception` is a live `_Unwind_Exception`.
pub(crate) unsafe fn is_forced(exception: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { *field(exception, STOP_FUNCTION) != 0 }
}

impl Pad {
    /// The selector of the first clause that matches, which is then prepared for.
    ///
    /// # Safety
    /// `exception` is a live `_Unwind_Exception`, and the clauses name `type_info`s.
    pub unsafe fn select(&self, exception: usize) -> Option<i32> {
        // SAFETY: the caller's promise. Only a C++ exception has the fields that are written.
        unsafe {
            let Some(thrown) = Thrown::of(exception) else {
                let foreign = match is_forced(exception) {
                    true => c"N10__cxxabiv115__forced_unwindE",
                    false => c"N10__cxxabiv119__foreign_exceptionE",
                };
                return self.clauses.iter().find_map(|clause| match *clause {
                    Clause::Catch(ty, selector) => {
                        (ty == 0 || type_name(ty) == foreign).then_some(selector)
                    }
                    Clause::Filter(ref allowed) => allowed.is_empty().then_some(-1),
                });
            };
            self.clauses.iter().find_map(|clause| match clause {
                &Clause::Catch(ty, selector) => {
                    *field(exception, ADJUSTED_POINTER) = thrown.caught_as(ty)?;
                    Some(selector)
                }
                Clause::Filter(allowed)
                    if allowed.iter().any(|&ty| thrown.caught_as(ty).is_some()) =>
                {
                    None
                }
                Clause::Filter(allowed) => {
                    *field(exception, ADJUSTED_POINTER) = thrown.object;
                    *field(exception, CATCH_BASE) = 0;
                    *field(exception, HANDLER_TABLE) =
                        Vec::leak(handler_table(allowed)).as_ptr() as usize;
                    *field(exception, HANDLER_SELECTOR).cast::<i32>() = -1;
                    Some(-1)
                }
            })
        }
    }
}

/// The table in which `__cxa_call_unexpected` looks up a broken exception specification.
fn handler_table(allowed: &[usize]) -> Vec<u8> {
    let number = |value: usize| [value as u8 | 0x80, (value >> 7) as u8 & 0x7f];
    let (omitted, absolute, variable_length) = (0xff, 0, 1);
    let mut table = vec![omitted, absolute];
    table.extend(number(2 + 8 * allowed.len()));
    table.extend([variable_length, 0]);
    table.extend(allowed.iter().flat_map(|ty| ty.to_le_bytes()));
    table.extend((1..=allowed.len()).flat_map(number));
    table.push(0);
    table
}
