//! The ways to end the process, which hosted bitcode has as errors for its host.

use std::ffi::{CStr, c_char, c_int};

use perigord_engine::{Termination, Thread, Unwind};
use perigord_native::abi::Signature;

use super::{Definition, Hosted};
use crate::native::libraries::system_symbol;
use crate::native::stubs;
use crate::runtime::side_stack;
use crate::runtime::substitutes::in_rust;

/// System V's `va_list`.
#[repr(C)]
struct Arguments {
    integers_used: u32,
    floats_used: u32,
    stack: u64,
    registers: u64,
}

impl Arguments {
    fn after(integers: u32, registers: u64, stack: u64) -> Arguments {
        Arguments { integers_used: 8 * integers, floats_used: 48, stack, registers }
    }
}

unsafe extern "C" {
    fn vwarn(format: u64, arguments: *mut Arguments);
    fn vwarnx(format: u64, arguments: *mut Arguments);
    fn vasprintf(text: &mut *mut c_char, format: u64, arguments: *mut Arguments) -> c_int;
    fn error(status: c_int, number: c_int, format: *const c_char, ...);
}

pub(super) fn find(name: &str) -> Option<Definition> {
    Some(match name {
        _ if name == "exit" || name.contains("3std7process4exit") => |b, hosted, _, signature| {
            in_rust(b, signature, "exit", move |thread, [status]| Err(hosted.exit(thread, status)))
        },
        "_exit" | "_Exit" | "quick_exit" => |b, hosted, name, signature| {
            in_rust(b, signature, "exit", move |thread, [status]| {
                if name == "quick_exit" {
                    hosted.run_quick_handlers(thread)?;
                }
                Err(hosted.stop_at_once(thread, Termination::Exit(status as i32)))
            })
        },
        _ if name == "abort" || name.contains("3std7process5abort") => |b, hosted, _, signature| {
            in_rust(b, signature, "abort", move |thread, []| {
                Err(hosted.stop_at_once(thread, Termination::Fatal("aborted".into())))
            })
        },
        "__assert_fail" => |b, hosted, _, signature| {
            in_rust(b, signature, "assert", move |thread, [condition, file, line]| {
                // SAFETY: `assert` passes strings.
                let [condition, file] = [condition, file]
                    .map(|it| unsafe { CStr::from_ptr(it as _) }.to_string_lossy());
                let message = format!("{file}:{line}: the assertion `{condition}` failed");
                Err(hosted.stop_at_once(thread, Termination::Fatal(message)))
            })
        },
        "_ZSt9terminatev" | "__cxa_pure_virtual" => |b, hosted, name, signature| {
            in_rust(b, signature, "terminate", move |thread, []| {
                hosted.run_terminate_handler(thread)?;
                let called =
                    if name.contains("pure") { "a pure virtual method" } else { "std::terminate" };
                Err(hosted.stop_at_once(thread, Termination::Fatal(format!("{called} was called"))))
            })
        },
        "err" | "errx" | "verr" | "verrx" => |b, hosted, name, signature| {
            in_rust(
                b,
                signature,
                "err",
                move |thread, [status, format, list_or_registers, stack]| {
                    let mut own = Arguments::after(2, list_or_registers, stack);
                    let list =
                        if name.starts_with('v') { list_or_registers as _ } else { &raw mut own };
                    // SAFETY: the guest's promise, as to the C library.
                    unsafe { (if name.ends_with('x') { vwarnx } else { vwarn })(format, list) };
                    Err(hosted.exit(thread, status))
                },
            )
        },
        "error" => |b, hosted, _, signature| {
            in_rust(
                b,
                signature,
                "error",
                move |thread, [status, number, format, registers, stack]| {
                    let mut text = std::ptr::null_mut();
                    // SAFETY: the guest's promise, as to the C library.
                    unsafe {
                        if vasprintf(&mut text, format, &mut Arguments::after(3, registers, stack))
                            >= 0
                        {
                            error(0, number as c_int, c"%s".as_ptr(), text);
                            libc::free(text.cast());
                        }
                    }
                    if status == 0 { Ok(0) } else { Err(hosted.exit(thread, status)) }
                },
            )
        },
        _ => return None,
    })
}

impl Hosted {
    fn exit(&self, thread: &Thread, status: u64) -> Unwind {
        if self.instance.is_in_forked_child() {
            // SAFETY: this is what the guest asked for.
            unsafe { libc::exit(status as i32) }
        }
        if self.is_running_program() && self.instance.is_at_home(thread) {
            self.instance.keep(side_stack::abandon(thread));
        }
        self.stop(thread, Termination::Exit(status as i32))
    }

    /// Ends as a process does without its exit handlers.
    fn stop_at_once(&self, thread: &Thread, why: Termination) -> Unwind {
        match why {
            _ if !self.instance.is_in_forked_child() => self.skip_programs_handlers(),
            // SAFETY: this is what the guest asked for.
            Termination::Exit(status) => unsafe { libc::_exit(status) },
            _ => std::process::abort(),
        }
        self.stop(thread, why)
    }

    /// A signal handler's thread has no instance of its own to [tell](crate::image::instance::tell_host).
    fn stop(&self, thread: &Thread, why: Termination) -> Unwind {
        if thread.serves_signals() {
            self.instance.stop_home(why.clone());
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
                thread.call_address(Signature::c(&[], None), handler, &[], &mut [])?;
            }
        }
        Ok(())
    }
}
