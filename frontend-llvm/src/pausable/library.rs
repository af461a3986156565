//! The C library's functions that have state or give out their own memory, redone for a pausable
//! program. Each may be called as C calls the function that it replaces.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::{Mutex, Once, PoisonError};

use serde::{Deserialize, Serialize};

use super::space::STATICS;
use super::{heap, iostreams};
use crate::runtime::pins;

/// Stands for any C function of up to six integers and pointers.
pub(super) type Native =
    unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;

macro_rules! address {
    ($function:expr) => {
        $function as *const () as usize
    };
}

/// The system's function of this name, as a [`Native`]. Use it in an `unsafe` block.
macro_rules! native {
    ($name:literal) => {{
        static FOUND: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            let find = || $crate::native::libraries::system_symbol($name);
            perigord_engine::keeping_errno(find).expect("the system has this function")
        });
        std::mem::transmute::<usize, $crate::pausable::library::Native>(*FOUND)
    }};
}

/// The address of a function that calls the system's, and gives what `$after` makes of its result
/// and arguments. `$after` may rely on C's rules for both.
macro_rules! after {
    ($name:literal, $after:expr) => {{
        unsafe extern "C-unwind" fn wrapper(
            a: usize,
            b: usize,
            c: usize,
            d: usize,
            e: usize,
            f: usize,
        ) -> usize {
            // SAFETY: the guest's promise, as to the C library.
            unsafe {
                let after: fn(usize, [usize; 3]) -> usize = $after;
                let result = $crate::pausable::library::native!($name)(a, b, c, d, e, f);
                perigord_engine::keeping_errno(|| after(result, [a, b, c]))
            }
        }
        wrapper as *const () as usize
    }};
}

pub(super) use {address, after, native};

/// The variables whose addresses a program gets. Their layout is part of the snapshot format.
#[repr(C)]
struct Statics {
    /// The addresses of the entries for 0 in the next three.
    tables: [usize; 3],
    lower_case: [i32; 384],
    upper_case: [i32; 384],
    classes: [u16; 384],
    token: *mut c_char,
    /// glibc's `struct random_data`, and the state that it points into.
    random: [usize; 6],
    random_state: [u32; 32],
    rand48: [u16; 4],
    time: libc::tm,
    time_text: [u8; 128],
    conventions: libc::lconv,
}

const OWN: *mut Statics = STATICS.start as *mut Statics;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct State {
    /// Copies of the strings that the C library has given out.
    strings: BTreeMap<Vec<u8>, usize>,
    /// The value of each variable, for a program that may ask.
    environment: BTreeMap<Vec<u8>, usize>,
    /// Each function with its argument.
    exit_handlers: Vec<(usize, usize)>,
    /// Empty unless the program has set one.
    locale: Vec<u8>,
    #[serde(skip)]
    is_parsing_options: bool,
    /// C++ exceptions that have been allocated and not thrown.
    #[serde(skip)]
    unthrown: usize,
    #[serde(skip)]
    has_program: bool,
}

static STATE: Mutex<Option<State>> = Mutex::new(None);

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    work(state.get_or_insert_default())
}

unsafe extern "C" {
    fn initstate_r(seed: u32, state: *mut u32, bytes: usize, data: *mut usize) -> c_int;
    fn srandom_r(seed: u32, data: *mut usize) -> c_int;
    fn random_r(data: *mut usize, result: &mut i32) -> c_int;
    fn __ctype_b_loc() -> *const *const u16;
    fn __ctype_tolower_loc() -> *const *const i32;
    fn __ctype_toupper_loc() -> *const *const i32;
}

/// # Safety
/// The space is claimed, and its heap started.
pub(super) unsafe fn start(wants_environment: bool) {
    let variables = std::env::vars_os().filter(|_| wants_environment);
    let environment =
        variables.map(|(name, value)| (name.into_vec(), heap::string(value.as_bytes())));
    with_state(|state| {
        *state = State { environment: environment.collect(), has_program: true, ..State::default() }
    });
    // SAFETY: the statics are mapped, and zero.
    unsafe {
        initstate_r(1, (&raw mut (*OWN).random_state).cast(), 128, (&raw mut (*OWN).random).cast());
        copy_locale();
    }
}

pub(super) fn saved() -> State {
    with_state(|state| state.clone())
}

pub(super) fn restore(saved: State) -> Result<(), String> {
    // SAFETY: the name ends in a zero.
    let set = || unsafe {
        libc::setlocale(libc::LC_ALL, [&saved.locale, &b"\0"[..]].concat().as_ptr().cast())
    };
    if !saved.locale.is_empty() && set().is_null() {
        return Err(format!(
            "the program's locale, {}, is missing. Install it",
            saved.locale.escape_ascii()
        ));
    }
    with_state(|state| *state = State { has_program: true, ..saved });
    Ok(())
}

pub(super) fn is_parsing_options() -> bool {
    with_state(|state| state.is_parsing_options)
}

/// Whether a C++ exception is being made, thrown or handled. Those are in native memory.
pub(super) fn has_exception() -> bool {
    // SAFETY: the C++ ABI's globals are a list of the caught exceptions and a count of the others.
    let (caught, uncaught) = unsafe {
        let globals = native!("__cxa_get_globals")(0, 0, 0, 0, 0, 0);
        (*(globals as *const usize), *((globals + 8) as *const u32))
    };
    caught != 0 || uncaught != 0 || with_state(|state| state.unthrown != 0)
}

unsafe fn text<'a>(string: usize) -> &'a [u8] {
    // SAFETY: the caller gives a C string.
    unsafe { CStr::from_ptr(string as *const c_char) }.to_bytes()
}

/// A lasting copy of a C string, or null for null.
unsafe fn interned(string: usize) -> usize {
    if string == 0 {
        return 0;
    }
    // SAFETY: the caller gives a C string.
    let text = unsafe { text(string) };
    with_state(|state| *state.strings.entry(text.into()).or_insert_with(|| heap::string(text)))
}

/// Moves a string that the C library has allocated to the program's heap.
unsafe fn adopted(string: usize) -> usize {
    // SAFETY: the caller gives such a string.
    unsafe {
        let copy = heap::string(text(string));
        libc::free(string as _);
        copy
    }
}

unsafe fn copy_locale() {
    // SAFETY: glibc's tables run from -128 to 255, and an `lconv` starts with ten strings.
    unsafe {
        let own = &mut *OWN;
        own.classes = *(*__ctype_b_loc()).sub(128).cast();
        own.lower_case = *(*__ctype_tolower_loc()).sub(128).cast();
        own.upper_case = *(*__ctype_toupper_loc()).sub(128).cast();
        let middle = |table: &[i32; 384]| &raw const table[128] as usize;
        own.tables = [
            &raw const own.classes[128] as usize,
            middle(&own.lower_case),
            middle(&own.upper_case),
        ];
        own.conventions = *libc::localeconv();
        for string in &mut *(&raw mut own.conventions).cast::<[usize; 10]>() {
            *string = interned(*string);
        }
    }
}

unsafe fn after_setlocale(result: usize, [_, wanted, _]: [usize; 3]) -> usize {
    // SAFETY: the result is a C string or null, and is copied before the next call.
    unsafe {
        let result = interned(result);
        if wanted != 0 {
            copy_locale();
            let locale = text(libc::setlocale(libc::LC_ALL, std::ptr::null()) as usize).into();
            with_state(|state| state.locale = locale);
        }
        result
    }
}

unsafe extern "C" fn getenv(name: usize) -> usize {
    // SAFETY: the guest's promise, as to the C library.
    unsafe {
        // Only a program that is pinned can have changed its environment.
        match pins::is_pinned() {
            true => libc::getenv(name as _) as usize,
            false => with_state(|state| state.environment.get(text(name)).copied().unwrap_or(0)),
        }
    }
}

/// Gives `result`, once the name of the zone in a `tm` is the program's.
unsafe fn zoned(result: usize, time: usize) -> usize {
    // SAFETY: the caller gives a `tm` that the C library has filled, or null.
    unsafe {
        if let Some(time) = (time as *mut libc::tm).as_mut() {
            time.tm_zone = interned(time.tm_zone as usize) as _;
        }
    }
    result
}

unsafe fn after_mktime(result: usize, [time, ..]: [usize; 3]) -> usize {
    // SAFETY: unless it has failed, it has filled the `tm`.
    unsafe { zoned(result, if result == usize::MAX { 0 } else { time }) }
}

unsafe fn own_time(time: usize, _: [usize; 3]) -> usize {
    // SAFETY: it is the C library's `tm` or null.
    unsafe {
        let Some(&time) = (time as *const libc::tm).as_ref() else { return 0 };
        (*OWN).time = time;
        zoned(&raw mut (*OWN).time as usize, &raw mut (*OWN).time as usize)
    }
}

unsafe fn own_time_text(string: usize, _: [usize; 3]) -> usize {
    if string == 0 {
        return 0;
    }
    // SAFETY: it is a C string, and the last byte of the copy stays zero.
    unsafe { libc::strncpy((&raw mut (*OWN).time_text).cast(), string as _, 127) as usize }
}

fn after_getopt(result: usize, _: [usize; 3]) -> usize {
    with_state(|state| state.is_parsing_options = result as c_int != -1);
    result
}

fn count_unthrown(change: isize) {
    with_state(|state| state.unthrown = state.unthrown.saturating_add_signed(change));
}

unsafe extern "C-unwind" fn throw(exception: usize, ty: usize, destructor: usize) -> usize {
    count_unthrown(-1);
    // SAFETY: the guest's promise, as to the C++ runtime.
    unsafe { native!("__cxa_throw")(exception, ty, destructor, 0, 0, 0) }
}

extern "C" fn table<const INDEX: usize>() -> usize {
    STATICS.start + std::mem::offset_of!(Statics, tables) + 8 * INDEX
}

extern "C" fn localeconv() -> usize {
    STATICS.start + std::mem::offset_of!(Statics, conventions)
}

unsafe extern "C" fn strtok(string: *mut c_char, separators: *const c_char) -> *mut c_char {
    // SAFETY: the guest's promise, as to the C library.
    unsafe { libc::strtok_r(string, separators, &raw mut (*OWN).token) }
}

unsafe extern "C" fn random() -> i64 {
    let mut result = 0;
    // SAFETY: `start` made the state.
    unsafe { random_r((&raw mut (*OWN).random).cast(), &mut result) };
    result.into()
}

unsafe extern "C" fn srandom(seed: u32) {
    // SAFETY: `start` made the state.
    unsafe { srandom_r(seed, (&raw mut (*OWN).random).cast()) };
}

const RAND48: *mut u16 = (STATICS.start + std::mem::offset_of!(Statics, rand48)) as *mut u16;

unsafe extern "C" fn srand48(seed: i64) {
    // SAFETY: the statics are mapped.
    unsafe { (*OWN).rand48 = [0x330e, seed as u16, (seed >> 16) as u16, 0] };
}

unsafe extern "C" fn drand48() -> f64 {
    // SAFETY: the statics are mapped.
    unsafe { libc::erand48(RAND48) }
}

unsafe extern "C" fn lrand48() -> i64 {
    // SAFETY: the statics are mapped.
    unsafe { libc::nrand48(RAND48) }
}

unsafe extern "C" fn mrand48() -> i64 {
    // SAFETY: the statics are mapped.
    unsafe { libc::jrand48(RAND48) }
}

/// The C library's own list could not be emptied at a pause without running it.
pub(super) fn at_exit(function: usize, argument: usize) {
    with_state(|state| state.exit_handlers.push((function, argument)));
}

extern "C" fn atexit(function: usize) -> c_int {
    cxa_atexit(function, 0)
}

extern "C" fn cxa_atexit(function: usize, argument: usize) -> c_int {
    at_exit(function, argument);
    0
}

pub(super) extern "C" fn run_exit_handlers() {
    while let Some((function, argument)) = with_state(|state| state.exit_handlers.pop()) {
        // SAFETY: the guest gave it to be called so.
        unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(function)(argument) };
    }
    if with_state(|state| std::mem::take(&mut state.has_program)) {
        // SAFETY: the state is forgotten before the program's addresses are given up.
        unsafe { iostreams::flush() };
    }
}

/// Has the handlers run if native code ends the process.
pub(super) fn hook_exit() {
    static HOOKED: Once = Once::new();
    // SAFETY: the list is emptied before the code that it names goes.
    HOOKED.call_once(|| _ = unsafe { libc::atexit(run_exit_handlers) });
}

pub(super) fn forget() {
    with_state(|state| *state = State::default());
}

pub(super) fn find(name: &str) -> Option<usize> {
    Some(match name {
        "__ctype_b_loc" => address!(table::<0>),
        "__ctype_tolower_loc" => address!(table::<1>),
        "__ctype_toupper_loc" => address!(table::<2>),
        "localeconv" => address!(localeconv),
        "setlocale" => after!("setlocale", |result, given| after_setlocale(result, given)),
        "getenv" => address!(getenv),
        "strerror" => after!("strerror", |result, _| interned(result)),
        "strsignal" => after!("strsignal", |result, _| interned(result)),
        // Rust asks about aarch64's extensions as it starts. Other answers may be native addresses.
        "getauxval" => after!("getauxval", |result, [kind, ..]| {
            if ![libc::AT_HWCAP, libc::AT_HWCAP2, libc::AT_PAGESZ].contains(&(kind as u64)) {
                pins::pin("has called `getauxval`, whose native state cannot move");
            }
            result
        }),
        "strtok" => address!(strtok),
        "rand" | "random" => address!(random),
        "srand" | "srandom" => address!(srandom),
        "srand48" => address!(srand48),
        "drand48" => address!(drand48),
        "lrand48" => address!(lrand48),
        "mrand48" => address!(mrand48),
        "gmtime" => after!("gmtime", |result, given| own_time(result, given)),
        "localtime" => after!("localtime", |result, given| own_time(result, given)),
        "gmtime_r" => after!("gmtime_r", |result, _| zoned(result, result)),
        "localtime_r" => after!("localtime_r", |result, _| zoned(result, result)),
        "mktime" => after!("mktime", |result, given| after_mktime(result, given)),
        "timegm" => after!("timegm", |result, given| after_mktime(result, given)),
        "asctime" => after!("asctime", |result, given| own_time_text(result, given)),
        "ctime" => after!("ctime", |result, given| own_time_text(result, given)),
        "realpath" => after!("realpath", |result, [_, buffer, _]| {
            if result != 0 && buffer == 0 { adopted(result) } else { result }
        }),
        "getcwd" => after!("getcwd", |result, [buffer, size, _]| match (result, buffer, size) {
            (1.., 0, 0) => adopted(result),
            (1.., 0, _) => heap::realloc(adopted(result), size),
            _ => result,
        }),
        "getopt" => after!("getopt", after_getopt),
        "__posix_getopt" => after!("__posix_getopt", after_getopt),
        "getopt_long" => after!("getopt_long", after_getopt),
        "getopt_long_only" => after!("getopt_long_only", after_getopt),
        "atexit" => address!(atexit),
        "__cxa_atexit" => address!(cxa_atexit),
        "__cxa_throw" => address!(throw),
        "__cxa_allocate_exception" => {
            after!("__cxa_allocate_exception", |it, _| (count_unthrown(1), it).1)
        }
        "__cxa_free_exception" => {
            after!("__cxa_free_exception", |it, _| (count_unthrown(-1), it).1)
        }
        _ => return None,
    })
}
