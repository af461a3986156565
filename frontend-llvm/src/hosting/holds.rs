//! The ways in which native code goes on using an address after the call that gave it.

use std::ffi::c_char;

use super::Hosted;
use crate::basics::{locked, names};
use crate::runtime::signals;
use crate::runtime::substitutes::{Substitute, before_native};

/// What native code may use for the rest of the process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hold {
    /// Its addresses, as those of a library that is closed and opened again.
    Addresses,
    /// What its variables hold, so that they can never be made new.
    State,
}

enum Keeps {
    /// The function of the thread that it starts.
    Thread,
    /// This argument, which may be a variable.
    Argument(usize),
    /// Something that is not known, or that an argument leads to.
    Anything,
}

/// Parts of the mangled names of C++ and Rust, of functions that keep code or are given none.
const KEEPING_CODE: [&str; 9] = [
    "St13set_terminate",
    "St14set_unexpected",
    "St15set_new_handler",
    "25notify_all_at_thread_exit",
    "3std2rt19lang_start_internal",
    "3std9panicking8set_hook",
    "3std5alloc20set_alloc_error_hook",
    "set_output_capture",
    "spawnhook14add_spawn_hook",
];
/// And of those that keep an object, with its place among their arguments.
const KEEPING_OBJECTS: [(&str, usize); 6] = [
    ("6locale6global", 1),
    ("16_M_install_cache", 1),
    ("5rdbufEPSt15basic_streambuf", 1),
    ("8ios_base17register_callback", 1),
    ("5imbueERKSt6locale", 2),
    ("3pmr20set_default_resource", 0),
];

fn what_keeps(name: &str) -> Option<Keeps> {
    Some(match name {
        "pthread_create" | "thrd_create" => Keeps::Thread,
        "hsearch" | "openlog" | "fmemopen" | "open_memstream" | "open_wmemstream" | "setstate" => {
            Keeps::Argument(0)
        }
        "setvbuf" | "setbuf" | "setbuffer" | "initstate" | "sigset" | "ssignal" => {
            Keeps::Argument(1)
        }
        "dlopen"
        | "dlmopen"
        | "dlsym"
        | "dlvsym"
        | "on_exit"
        | "fopencookie"
        | "sigaltstack"
        | "timer_create"
        | "mq_notify"
        | "aio_read"
        | "aio_write"
        | "lio_listio"
        | "getaddrinfo_a"
        | "register_printf_specifier"
        | "register_printf_function"
        | "mcheck" => Keeps::Anything,
        _ if !name.starts_with('_') => return None,
        _ if name.contains("St6thread15_M_start_thread") => Keeps::Thread,
        _ if name.contains("3std3sys") && name.contains("6Thread3new") => Keeps::Thread,
        _ if KEEPING_CODE.iter().any(|part| name.contains(part)) => Keeps::Anything,
        _ => Keeps::Argument(KEEPING_OBJECTS.iter().find(|it| name.contains(it.0))?.1),
    })
}

pub(super) fn find(name: &str) -> Option<Substitute> {
    what_keeps(name)?;
    Some(|b, unit, name, signature| {
        let (instance, keeps) = (unit.image().instance, what_keeps(name).expect("it was found"));
        let hosted = Hosted::of(instance);
        before_native(b, unit, name, signature, move |_, arguments| {
            let argument = |index: usize| arguments.get(index).map_or(0, |&it| it as usize);
            let is_variable = |address| {
                locked(&instance.images).iter().any(|it| it.variables().contains(&address))
            };
            let cause = || format!("it has called `{}`", names::display(name));
            match keeps {
                Keeps::Thread => instance.expect_thread(),
                Keeps::Argument(index) if is_variable(argument(index)) => {
                    hosted.hold(Hold::State, cause)
                }
                // An object anywhere else may have its vtable in the image.
                Keeps::Argument(index)
                    if !instance.contains(argument(index)) && !name.starts_with('_') => {}
                Keeps::Argument(_) | Keeps::Anything => hosted.hold(Hold::Addresses, cause),
            }
            Ok(())
        })
    })
}

impl Hosted {
    /// Notes a hold. `cause` is a clause about the bitcode.
    pub fn hold(&self, hold: Hold, cause: impl FnOnce() -> String) {
        let mut firmest = locked(&self.hold);
        if firmest.as_ref().is_none_or(|it| it.0 < hold) {
            *firmest = Some((hold, cause()));
        }
    }

    /// Why it may yet run or be read, if that is so for now.
    pub(super) fn activity(&self) -> Option<&'static str> {
        let is_own = |address| self.instance.contains(address);
        if signals::is_installed(is_own) {
            const CAUSE: &str = "its signal handler is installed";
            // Whoever replaces a handler is given it, and may put it back.
            self.hold(Hold::Addresses, || CAUSE.into());
            Some(CAUSE)
        } else if self.instance.has_threads() {
            Some("a thread that has run its code has not ended")
        } else {
            environment().any(is_own).then_some("the environment points into it")
        }
    }
}

/// The addresses of the environment's array and strings, which a guest can replace with its own.
fn environment() -> impl Iterator<Item = usize> {
    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    // SAFETY: the array ends with a null pointer, and is read as `getenv` reads it.
    let (array, string) =
        unsafe { (environ, |at: *const *const c_char| at.as_ref().map(|it| it.addr())) };
    let strings =
        (0..).map_while(move |index| string(array.wrapping_add(index)).filter(|&it| it != 0));
    [array.addr()].into_iter().chain(strings)
}
