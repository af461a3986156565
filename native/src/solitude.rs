//! Whether the process has one thread, apart from the runtime's helpers.
//!
//! The C library says so in `__libc_single_threaded`, until the compiler's thread starts. An executable that
//! sees every thread being made can keep a flag of its own.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ALONE: AtomicBool = AtomicBool::new(false);

thread_local! {
    static MAKES_HELPER: Cell<bool> = const { Cell::new(false) };
}

/// The address of a byte that is 1 only while no other thread can touch a guest's memory.
pub fn flag() -> usize {
    IS_ALONE.as_ptr() as usize
}

/// Another thread, or a signal handler, may run from now on.
pub fn end() {
    if !MAKES_HELPER.get() && IS_ALONE.load(Relaxed) {
        IS_ALONE.store(false, Relaxed);
    }
}

/// Makes a thread that runs no guest code.
pub(crate) fn keeping<R>(make_helper: impl FnOnce() -> R) -> R {
    MAKES_HELPER.set(true);
    (make_helper(), MAKES_HELPER.set(false)).0
}

/// One of the C library's functions that make a thread.
#[doc(hidden)]
pub struct Maker {
    /// With a zero at its end.
    name: &'static str,
    original: OnceLock<usize>,
}

impl Maker {
    pub const fn new(name: &'static str) -> Maker {
        Maker { name, original: OnceLock::new() }
    }

    fn original(&self) -> usize {
        *self.original.get_or_init(|| find(libc::RTLD_NEXT, self.name))
    }

    /// # Safety
    /// The function takes these arguments or fewer, and gives an `int`.
    pub unsafe fn call(&self, [a, b, c, d]: [usize; 4]) -> i32 {
        type Function = extern "C" fn(usize, usize, usize, usize) -> i32;
        end();
        // SAFETY: the caller's promise.
        let original = unsafe { std::mem::transmute::<usize, Option<Function>>(self.original()) };
        original.expect("the C library has it")(a, b, c, d)
    }
}

fn find(within: *mut c_void, name: &str) -> usize {
    let name = CStr::from_bytes_with_nul(name.as_bytes()).expect("it ends in a zero");
    // SAFETY: the handle is one of those that need no library.
    unsafe { libc::dlsym(within, name.as_ptr()) as usize }
}

/// Sets the flag if there is no other thread yet, and libraries will call these functions for those makers.
/// It finds the originals now, since a library's constructor may hold the linker's lock later.
///
/// # Safety
/// There are no other makers, and each function [calls](Maker::call) its own.
#[doc(hidden)]
pub unsafe fn begin(makers: &[(&Maker, *const ())]) {
    let is_replaced = |&(maker, own): &(&Maker, *const ())| {
        maker.original() != 0 && find(libc::RTLD_DEFAULT, maker.name) == own.addr()
    };
    let is_single = find(libc::RTLD_DEFAULT, "__libc_single_threaded\0") as *const u8;
    // SAFETY: that variable is a byte.
    let is_single = unsafe { is_single.as_ref() } == Some(&1);
    IS_ALONE.store(is_single && makers.iter().all(is_replaced), Relaxed);
}

/// Defines, in an executable, every function by which the C library makes a thread, and `watch_threads`, to be called first.
#[macro_export]
macro_rules! watch_threads {
    () => {
        $crate::watch_threads!(
            pthread_create thrd_create timer_create mq_notify getaddrinfo_a lio_listio lio_listio64
            aio_read aio_read64 aio_write aio_write64 aio_fsync aio_fsync64
        );
    };
    ($($name:ident)+) => {
        $(mod $name {
            pub static MAKER: $crate::solitude::Maker =
                $crate::solitude::Maker::new(concat!(stringify!($name), "\0"));

            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize) -> i32 {
                // SAFETY: none takes more than these, and each gives an `int`.
                unsafe { MAKER.call([a, b, c, d]) }
            }
        })+

        pub fn watch_threads() {
            // SAFETY: these are all of them.
            unsafe { $crate::solitude::begin(&[$((&$name::MAKER, $name::$name as *const ())),+]) }
        }
    };
}
