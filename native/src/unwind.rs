//! Catches and raises real unwinds, through the Itanium ABI that C++ and Rust share.
#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::{c_int, c_void};

use crate::search;

pub(crate) const SEARCH_PHASE: c_int = 1;
const SEARCH_FAILED: c_int = 3;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;

/// The ABI's `_Unwind_Exception`.
#[repr(C, align(16))]
struct Header {
    class: u64,
    cleanup: Option<unsafe extern "C" fn(c_int, *mut Header)>,
    private: [usize; 2],
}

unsafe extern "C" {
    fn _Unwind_GetLanguageSpecificData(context: *mut c_void) -> usize;
    fn _Unwind_SetGR(context: *mut c_void, register: c_int, value: usize);
    fn _Unwind_SetIP(context: *mut c_void, address: usize);
    fn _Unwind_DeleteException(exception: *mut c_void);
}

unsafe extern "C-unwind" {
    pub(crate) fn _Unwind_Resume_or_Rethrow(exception: *mut c_void) -> c_int;
}

/// Catches everything that something may catch further out, and the forced unwind of `pthread_exit`.
/// A frame's language-specific data is simply the address of its landing pad, which finds the
/// exception in the first register of results.
pub(crate) unsafe extern "C" fn personality(
    _version: c_int,
    actions: c_int,
    _class: u64,
    exception: usize,
    context: *mut c_void,
) -> c_int {
    if actions & SEARCH_PHASE != 0 {
        return if search::goes_on(exception) { HANDLER_FOUND } else { SEARCH_FAILED };
    }
    // SAFETY: the unwinder passes the live context of a frame that names this personality.
    unsafe {
        _Unwind_SetGR(context, 0, exception);
        _Unwind_SetIP(context, _Unwind_GetLanguageSpecificData(context));
    }
    INSTALL_CONTEXT
}

/// Ends the process, as C++ does, when no frame will catch a raised exception.
pub(crate) unsafe extern "C" fn unhandled(exception: usize) -> ! {
    // SAFETY: the exception is live, and these two names have these types in every C++ runtime.
    unsafe {
        let begin_catch = libc::dlsym(libc::RTLD_DEFAULT, c"__cxa_begin_catch".as_ptr());
        let terminate = libc::dlsym(libc::RTLD_DEFAULT, c"_ZSt9terminatev".as_ptr());
        if Caught(exception).class()[4..7] == *b"C++"
            && !begin_catch.is_null()
            && !terminate.is_null()
        {
            std::mem::transmute::<*mut c_void, extern "C" fn(usize) -> usize>(begin_catch)(
                exception,
            );
            std::mem::transmute::<*mut c_void, extern "C" fn()>(terminate)();
        }
    }
    eprintln!("perigord: an exception left guest code, and no native caller catches it");
    std::process::abort()
}

/// A real unwind that was stopped: the address of its `_Unwind_Exception`.
///
/// Whoever holds it must raise it again ([`Leave::Raise`](crate::stub::Leave::Raise)), hand it to
/// its language's runtime, or delete it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caught(pub usize);

impl Caught {
    /// The vendor and language that raised it, such as `GNUCC++\0`.
    ///
    /// # Safety
    /// The exception is live.
    pub unsafe fn class(self) -> [u8; 8] {
        // SAFETY: the caller's promise.
        unsafe { (*(self.0 as *const Header)).class.to_be_bytes() }
    }

    /// Frees the exception. Rust's runtime aborts if it is a panic.
    ///
    /// # Safety
    /// The exception is live, and is not used again.
    pub unsafe fn delete(self) {
        // SAFETY: the caller's promise.
        unsafe { _Unwind_DeleteException(self.0 as *mut c_void) }
    }
}

/// An `_Unwind_Exception` of our own class, which carries any value across native frames.
#[repr(C)]
pub struct OwnException {
    header: Header,
    payload: Box<dyn Any>,
}

impl OwnException {
    const CLASS: [u8; 8] = *b"PRGDGST\0";

    /// The address of a new exception. If native code swallows it, the payload is dropped.
    pub fn wrap(payload: Box<dyn Any>) -> usize {
        unsafe extern "C" fn cleanup(_reason: c_int, header: *mut Header) {
            // SAFETY: only `wrap` installs this function, in a header that starts a boxed exception.
            drop(unsafe { Box::from_raw(header.cast::<OwnException>()) });
        }
        let header = Header {
            class: u64::from_be_bytes(Self::CLASS),
            cleanup: Some(cleanup),
            private: [0; 2],
        };
        Box::into_raw(Box::new(OwnException { header, payload })) as usize
    }

    /// Frees the exception and gives its payload if it is ours; leaves any other alone.
    ///
    /// # Safety
    /// `exception` is a live `_Unwind_Exception`, not used again if it was ours.
    pub unsafe fn unwrap(exception: usize) -> Option<Box<dyn Any>> {
        // SAFETY: the exception is live, and only `wrap` makes one of this class.
        unsafe {
            (Caught(exception).class() == Self::CLASS)
                .then(|| Box::from_raw(exception as *mut OwnException).payload)
        }
    }
}
