//! Traps in Swift's runtime and libraries, which would end the process, as faults of the guest.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::ffi::{CStr, c_char, c_void};

use perigord_engine::FaultKind;

use super::{embedded, runtime};
use crate::basics::names::display_swift;
use crate::native::address::Address;
use crate::native::exceptions;
use crate::runtime::process;

/// `report` is `swift_reportError`, through which the runtime gives every reason for dying.
pub(super) fn intercept(report: Option<usize>) {
    let trapped = |library: &str, symbol: Option<&str>| {
        if library.rsplit('/').next().is_some_and(runtime::owns_library) {
            let name = symbol.and_then(display_swift).map(|name| format!(" in {name}"));
            try_trap(format!("Swift's library trapped{}", name.unwrap_or_default()));
        }
    };
    // SAFETY: the replacement has the function's type, and the library has only just been opened.
    unsafe { exceptions::intercept_failures(report, report_error as *const () as usize, trapped) };
}

/// Its caller dies if it returns.
unsafe extern "C-unwind" fn report_error(_flags: u32, message: *const c_char) {
    // SAFETY: the runtime passes a string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    try_trap(message.trim_end().to_owned());
    eprint!("{message}");
}

pub(crate) fn raise_trap(message: String) -> ! {
    try_trap(message.clone());
    eprintln!("{message}");
    std::process::abort()
}

/// Returns if no guest code is there to be told.
fn try_trap(message: String) {
    let exception = crate::with_current_thread(|thread| {
        let thread = thread?;
        _ = thread.fault(FaultKind::Trap, message);
        let exception = thread.take_exception()?;
        if process::is_running() {
            process::die(exception);
        }
        Some(exception.into_native(thread))
    });
    if let Some(exception) = exception {
        // SAFETY: the exception is new, and the frames that it leaves were about to end the process.
        unsafe { exceptions::try_raise(exception) };
    }
}

/// The word that heads this thread's list of exclusive accesses. Its links are in guest frames, so
/// it has to be put back when a trap leaves those.
pub(crate) fn access_list() -> Option<Address> {
    thread_local!(static HEAD: OnceCell<Option<Address>> = const { OnceCell::new() });
    HEAD.with(|head| {
        *head.get_or_init(|| match runtime::core_handle() {
            Some(core) => find_access_list(core),
            None => Some(Address(embedded::access_list() as usize)),
        })
    })
}

unsafe extern "C" {
    fn __tls_get_addr(module_and_offset: &[usize; 2]) -> Address;
}

/// No symbol names it. It is the word of the library's thread-locals that an access changes.
fn find_access_list(core: *mut c_void) -> Option<Address> {
    const TRACKED_WRITE: usize = 0x21;
    const SEARCHED_WORDS: usize = 4;
    let (begin, end) = (runtime::symbol("swift_beginAccess")?, runtime::symbol("swift_endAccess")?);
    let (variable, mut link) = (0u8, [0usize; 3]);
    let (link, mut module) = (&raw mut link as usize, 0_usize);
    // SAFETY: the two functions have these types, and the link outlives the access.
    unsafe {
        let begin: extern "C" fn(*const u8, usize, usize, usize) = std::mem::transmute(begin);
        let end: extern "C" fn(usize) = std::mem::transmute(end);
        begin(&variable, link, TRACKED_WRITE, 0);
        // `dlinfo` would not give the place of thread-locals that aarch64's code has reached by descriptors.
        libc::dlinfo(core, libc::RTLD_DI_TLS_MODID, (&raw mut module).cast());
        let thread_locals = if module == 0 { Address::NULL } else { __tls_get_addr(&[module, 0]) };
        let words = (0..SEARCHED_WORDS).map(|index| thread_locals + 8 * index);
        let head = words.take_while(|_| !thread_locals.is_null()).find(|word| word.word() == link);
        // Compiled code makes links itself, so a library that lays them out otherwise is left alone.
        let is_as_known = Address(link).word() == &raw const variable as usize
            && (Address(link) + 16).word() & 1 == 1;
        end(link);
        head.filter(|_| is_as_known)
    }
}
