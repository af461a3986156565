//! What hosted bitcode asks to have run later. The C library would keep these past its unloading.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once};

use perigord_engine::{Thread, Unwind};

use super::{Definition, Hosted};
use crate::basics::locked;
use crate::image::instance::Instance;
use crate::native::libraries::system_symbol;
use crate::native::signatures;
use crate::runtime::replacements::at_exit;
use crate::runtime::side_stack;
use crate::runtime::substitutes::in_rust;

/// A function and its argument.
type Handler = (usize, usize);

#[derive(Default)]
pub(super) struct Handlers {
    at_exit: Vec<Handler>,
    at_quick_exit: Vec<Handler>,
    /// The destructors of thread-locals of the context's own thread.
    at_thread_exit: Vec<Handler>,
    /// The destructor of each `pthread_key_t`, or zero.
    keys: BTreeMap<libc::pthread_key_t, usize>,
    /// While a main program runs: how many exit handlers there were before it.
    before_program: Option<usize>,
}

/// The instances with exit handlers whose contexts have not ended, by address.
static WAITING: Mutex<BTreeMap<usize, (Arc<Instance>, &'static Hosted)>> =
    Mutex::new(BTreeMap::new());

unsafe extern "C" {
    fn __cxa_finalize(owner: usize);
    fn __cxa_thread_atexit_impl(function: usize, argument: usize, owner: usize) -> c_int;
    fn __register_atfork(prepare: usize, parent: usize, child: usize, owner: usize) -> c_int;
}

pub(super) fn find(name: &str) -> Option<Definition> {
    let is_rusts =
        name.contains("3std3sys12thread_local11destructors") && name.contains("8register");
    Some(match name {
        "atexit" | "__cxa_atexit" => |b, hosted, _, signature| {
            in_rust(b, signature, "atexit", move |_, [function, argument]| {
                hosted.at_exit(function as usize, argument as usize);
                Ok(0)
            })
        },
        "at_quick_exit" | "__cxa_at_quick_exit" => |b, hosted, _, signature| {
            in_rust(b, signature, "at_quick_exit", move |_, [function]| {
                locked(&hosted.handlers).at_quick_exit.push((function as usize, 0));
                Ok(0)
            })
        },
        "__cxa_thread_atexit" | "__cxa_thread_atexit_impl" => |b, hosted, _, signature| {
            in_rust(b, signature, "at thread exit", move |thread, [function, argument]| {
                hosted.at_thread_exit(thread, (function as usize, argument as usize));
                Ok(0)
            })
        },
        _ if is_rusts => |b, hosted, _, signature| {
            in_rust(b, signature, "at thread exit", move |thread, [argument, function]| {
                hosted.at_thread_exit(thread, (function as usize, argument as usize));
                Ok(0)
            })
        },
        "pthread_atfork" | "__register_atfork" => |b, hosted, _, signature| {
            in_rust(b, signature, "pthread_atfork", move |_, handlers| {
                let [prepare, parent, child] = handlers.map(|it| it as usize);
                // SAFETY: the guest's promise, and they are taken back before it is unloaded.
                Ok(unsafe { __register_atfork(prepare, parent, child, hosted.address()) } as u64)
            })
        },
        "pthread_key_create" | "__pthread_key_create" | "tss_create" => {
            |b, hosted, name, signature| {
                in_rust(b, signature, "create key", move |_, [key, destructor]| {
                    let create = system_symbol(name).expect("the C library has it");
                    // SAFETY: all three take these, give zero on success, and have then written the key.
                    unsafe {
                        let status = std::mem::transmute::<usize, extern "C" fn(u64, u64) -> u32>(
                            create,
                        )(key, destructor);
                        if status == 0 {
                            let key = *(key as *const libc::pthread_key_t);
                            locked(&hosted.handlers).keys.insert(key, destructor as usize);
                        }
                        Ok(status.into())
                    }
                })
            }
        }
        "pthread_key_delete" | "tss_delete" => |b, hosted, _, signature| {
            in_rust(b, signature, "delete key", move |_, [key]| {
                locked(&hosted.handlers).keys.remove(&(key as _));
                // SAFETY: the guest's promise, as to the C library.
                Ok(unsafe { libc::pthread_key_delete(key as _) } as u64)
            })
        },
        _ => return None,
    })
}

fn call(thread: &Thread, (function, argument): Handler) -> Result<(), Unwind> {
    let signature = signatures::of_words(1);
    // SAFETY: the guest gave it to be called so.
    side_stack::restoring(thread, || unsafe {
        thread.call_address(signature, function, &[argument as u64], &mut [])
    })
}

/// Nobody is left to be told of a failure.
fn run(thread: &Thread, handler: Handler) {
    _ = call(thread, handler).inspect_err(|_| _ = thread.take_exception());
}

extern "C" fn run_at_process_exit(hosted: &Hosted) {
    while let Some((function, argument)) = hosted.next(|it| &mut it.at_exit) {
        // SAFETY: the guest gave it to be called so.
        unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(function)(argument) };
    }
}

extern "C" fn run_all_at_process_exit() {
    let waiting = locked(&WAITING).clone();
    waiting.values().for_each(|it| run_at_process_exit(it.1));
}

impl Hosted {
    fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// The lock is free again before the handler runs, since that may add others.
    fn next(&self, list: fn(&mut Handlers) -> &mut Vec<Handler>) -> Option<Handler> {
        list(&mut locked(&self.handlers)).pop()
    }

    /// Has `function(argument)` run when the context or the process ends.
    pub fn at_exit(&'static self, function: usize, argument: usize) {
        static HOOKED: Once = Once::new();
        // SAFETY: the hook takes no argument, and lasts for good.
        HOOKED.call_once(|| _ = unsafe { libc::atexit(run_all_at_process_exit) });
        locked(&WAITING).entry(self.address()).or_insert_with(|| (self.instance.handle(), self));
        locked(&self.handlers).at_exit.push((function, argument));
    }

    fn at_thread_exit(&self, thread: &Thread, handler: Handler) {
        if self.instance.is_at_home(thread) {
            return locked(&self.handlers).at_thread_exit.push(handler);
        }
        // SAFETY: the guest's promise. An instance stays for as long as a thread that has entered it.
        unsafe { __cxa_thread_atexit_impl(handler.0, handler.1, (&raw const WAITING).addr()) };
    }

    /// Runs a main program, whose exit handlers are its own to skip.
    pub fn running_program<R>(&self, run: impl FnOnce() -> R) -> R {
        let count = locked(&self.handlers).at_exit.len();
        let outer = locked(&self.handlers).before_program.replace(count);
        let result = run();
        locked(&self.handlers).before_program = outer;
        result
    }

    pub(super) fn is_running_program(&self) -> bool {
        locked(&self.handlers).before_program.is_some()
    }

    /// After `_exit`. A library can be called again, so it keeps its own.
    pub(super) fn skip_programs_handlers(&self) {
        let mut handlers = locked(&self.handlers);
        if let Some(count) = handlers.before_program {
            handlers.at_exit.truncate(count);
            handlers.at_thread_exit.clear();
        }
    }

    pub(super) fn run_quick_handlers(&self, thread: &Thread) -> Result<(), Unwind> {
        std::iter::from_fn(|| self.next(|it| &mut it.at_quick_exit))
            .try_for_each(|it| call(thread, it))
    }

    /// Runs what the end of the context's thread would.
    pub(super) fn run_thread_handlers(&self, thread: &Thread) {
        std::iter::from_fn(|| self.next(|it| &mut it.at_thread_exit))
            .for_each(|it| run(thread, it));
        let keys = locked(&self.handlers).keys.clone();
        for (key, destructor) in keys.into_iter().filter(|it| it.1 != 0) {
            // SAFETY: these only read and write this thread's value.
            let value = unsafe {
                (libc::pthread_getspecific(key), libc::pthread_setspecific(key, std::ptr::null())).0
            };
            if !value.is_null() {
                run(thread, (destructor, value as usize));
            }
        }
    }

    /// Runs what the end of the process would.
    pub(super) fn run_exit_handlers(&self, thread: &Thread) {
        let next =
            || self.next(|it| &mut it.at_thread_exit).or_else(|| self.next(|it| &mut it.at_exit));
        std::iter::from_fn(next).for_each(|it| run(thread, it));
    }

    /// Has the exit handlers that are left at the process's end run before those of the libraries
    /// which are open now. The instance must be one that is never unloaded.
    pub fn precede_libraries_at_exit(&self) {
        if !self.has_process_exit_hook.swap(true, Relaxed) {
            // SAFETY: the instance lasts for good.
            unsafe { at_exit(run_at_process_exit as *const () as usize, self.address(), 0) };
        }
    }

    /// Takes back all that the C library was given.
    pub(super) fn forget_handlers(&self) {
        locked(&WAITING).remove(&self.address());
        // SAFETY: the keys and the fork handlers are this instance's, which runs no more.
        unsafe {
            std::mem::take(&mut *locked(&self.handlers))
                .keys
                .keys()
                .for_each(|&key| _ = libc::pthread_key_delete(key));
            __cxa_finalize(self.address());
        }
    }
}
