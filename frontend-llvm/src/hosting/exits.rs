//! The ways to end the process, which hosted bitcode and its libraries have as errors for the host.

use std::ffi::{CStr, c_char, c_int};
use std::io;
use std::sync::LazyLock;

use perigord_engine::raw::abi::{Convention, VaList};
use perigord_engine::{Termination, Thread, Unwind};

use super::Hosted;
use crate::image::instance::Instance;
use crate::native::exceptions::LibraryCall;
use crate::native::libraries::{self, system_symbol};
use crate::native::stubs::{self, Leave};
use crate::native::{Region, signatures};
use crate::runtime::side_stack;

/// The C library's ways out, each with how many named parameters it has.
const EXITS: [(&str, usize); 11] = [
    ("exit", 1),
    ("_exit", 1),
    ("_Exit", 1),
    ("quick_exit", 1),
    ("abort", 0),
    ("__assert_fail", 4),
    ("err", 2),
    ("errx", 2),
    ("verr", 3),
    ("verrx", 3),
    ("error", 3),
];

/// For each of those, the function itself and what libraries call in its place.
static INTERCEPTED: LazyLock<[(usize, usize); EXITS.len()]> = LazyLock::new(|| {
    let region =
        Box::leak(Box::new(Region::reserve(0, EXITS.len(), None).expect("a page is free")));
    std::array::from_fn(|index| {
        let (name, named) = EXITS[index];
        // SAFETY: the place is a stub's for good, and the payload is what the handler expects.
        let stub = unsafe {
            stubs::write_closure(
                region.stub(index),
                index,
                signatures::variadic(Convention::C, named),
                from_library,
            )
        };
        (system_symbol(name).expect("the C library has it"), stub)
    })
});

unsafe extern "C" {
    fn vwarn(format: u64, arguments: *mut VaList);
    fn vwarnx(format: u64, arguments: *mut VaList);
    fn vasprintf(text: &mut *mut c_char, format: u64, arguments: *mut VaList) -> c_int;
    fn error(status: c_int, number: c_int, format: *const c_char, ...);
}

pub(super) fn is_exit(name: &str) -> bool {
    EXITS.iter().any(|it| it.0 == name)
        || ["_ZSt9terminatev", "__cxa_pure_virtual"].contains(&name)
        || ["3std7process4exit", "3std7process5abort"].iter().any(|it| name.contains(it))
}

/// Has the libraries that are loaded end only the call of the guest that has called them.
pub(crate) fn intercept_libraries() -> io::Result<()> {
    LazyLock::force(&INTERCEPTED);
    // SAFETY: each stub takes its function's arguments, and goes on to it for any caller but a guest.
    unsafe {
        libraries::interpose(|name| Some(INTERCEPTED[EXITS.iter().position(|it| it.0 == name)?].1))
    }
}

unsafe fn from_library(index: usize, arguments: &[u64], _: &mut [u64]) -> Leave {
    let (name, named) = EXITS[index];
    let for_guest = crate::with_current_thread(|thread| {
        let instance = Instance::existing(thread?).filter(|it| it.is_hosted)?;
        let (thread, _) = thread.zip(LibraryCall::of_caller())?;
        let cells = std::array::from_fn(|it| arguments.get(it).copied().unwrap_or(0));
        Some(match Hosted::of(instance).leave(thread, name, cells) {
            Ok(_) => Leave::Return,
            Err(_) => Leave::Leap(thread.take_exception()?.into_native(thread)),
        })
    });
    for_guest.unwrap_or_else(|| Leave::TailCall {
        target: INTERCEPTED[index].0,
        signature: signatures::variadic(Convention::C, named),
        args: arguments.as_ptr(),
    })
}

impl Hosted {
    /// Does what the function of this name would, but to the context. Only `error` can return.
    pub(super) fn leave(
        &self,
        thread: &Thread,
        name: &str,
        cells: [u64; 5],
    ) -> Result<u64, Unwind> {
        let [status, second, third, fourth, fifth] = cells;
        let why = match name {
            "_exit" | "_Exit" => Termination::Exit(status as i32),
            "quick_exit" => {
                self.run_quick_handlers(thread).map(|()| Termination::Exit(status as i32))?
            }
            "__assert_fail" => {
                // SAFETY: `assert` passes strings.
                let [condition, file] =
                    [status, second].map(|it| unsafe { CStr::from_ptr(it as _) }.to_string_lossy());
                Termination::Fatal(format!(
                    "{file}:{}: the assertion `{condition}` failed",
                    third as u32
                ))
            }
            "_ZSt9terminatev" | "__cxa_pure_virtual" => {
                self.run_terminate_handler(thread)?;
                let called =
                    if name.contains("pure") { "a pure virtual method" } else { "std::terminate" };
                Termination::Fatal(format!("{called} was called"))
            }
            "err" | "errx" | "verr" | "verrx" => {
                let mut own = VaList::after_words(Convention::C, 2, third, fourth);
                let list = if name.starts_with('v') { third as _ } else { &raw mut own };
                // SAFETY: the guest's promise, as to the C library.
                unsafe { (if name.ends_with('x') { vwarnx } else { vwarn })(second, list) };
                return Err(self.exit(thread, status));
            }
            "error" => {
                let mut text = std::ptr::null_mut();
                // SAFETY: the guest's promise, as to the C library.
                unsafe {
                    if vasprintf(
                        &mut text,
                        third,
                        &mut VaList::after_words(Convention::C, 3, fourth, fifth),
                    ) >= 0
                    {
                        error(0, second as c_int, c"%s".as_ptr(), text);
                        libc::free(text.cast());
                    }
                }
                return if status as i32 == 0 { Ok(0) } else { Err(self.exit(thread, status)) };
            }
            _ if name.contains("abort") => Termination::Fatal("aborted".into()),
            _ => return Err(self.exit(thread, status)),
        };
        Err(self.stop_at_once(thread, why))
    }

    fn exit(&self, thread: &Thread, status: u64) -> Unwind {
        if self.instance.is_in_forked_child() {
            // SAFETY: this is what the guest asked for.
            unsafe { libc::exit(status as i32) }
        }
        if self.is_running_program() && self.instance.is_at_home(thread) {
            self.keep_for_run(side_stack::abandon(thread));
        }
        thread.terminate(Termination::Exit(status as i32))
    }

    /// Ends as a process does without its exit handlers.
    fn stop_at_once(&self, thread: &Thread, why: Termination) -> Unwind {
        match why {
            _ if !self.instance.is_in_forked_child() => self.skip_programs_handlers(),
            // SAFETY: this is what the guest asked for.
            Termination::Exit(status) => unsafe { libc::_exit(status) },
            _ => std::process::abort(),
        }
        thread.terminate(why)
    }

    /// Calls what the guest has given to `std::set_terminate`. The library's own would abort.
    fn run_terminate_handler(&self, thread: &Thread) -> Result<(), Unwind> {
        let Some(getter) = system_symbol("_ZSt13get_terminatev") else { return Ok(()) };
        // SAFETY: `std::get_terminate` has this type, and gives a function without parameters.
        unsafe {
            let handler = std::mem::transmute::<usize, extern "C" fn() -> usize>(getter)();
            if self.instance.contains(handler) && stubs::guest_at(handler).is_some() {
                thread.call_address(signatures::of_words(0), handler, &[], &mut [])?;
            }
        }
        Ok(())
    }
}
