//! Gives a guest thread, and a roomy stack, to each native thread that enters guest code.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};

use foldhash::fast::FixedState;
use perigord_engine::{Function, Thread, ThreadWord};

use super::keeping_errno;
use crate::image::instance::Factory;
use crate::image::instance::Instance;
use crate::native::stacks::{self, Stack};
use crate::native::thread_exit::{self, Stage};

/// The instance of each function, by its address.
static OWNERS: LazyLock<RwLock<HashMap<usize, &'static Instance, FixedState>>> =
    LazyLock::new(RwLock::default);
/// For the functions of no instance.
static FIRST_ENGINE: OnceLock<Factory> = OnceLock::new();

/// Set in the threads that are made here.
static IS_ATTACHED: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// Whether native code has started the thread, so that no host is waiting for it.
pub(crate) fn is_attached(thread: &Thread) -> bool {
    thread.word(*IS_ATTACHED).get() != 0
}

struct Attached {
    /// Its instance's address, or zero.
    owner: usize,
    thread: Rc<Thread>,
    stack: Option<Stack>,
}

thread_local! {
    // No destructor of Rust's: guest destructors run after those.
    static IDLE: RefCell<ManuallyDrop<Vec<Attached>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Notes whose functions these are.
pub(crate) fn register(instance: &'static Instance, functions: &[Function]) {
    FIRST_ENGINE.get_or_init(|| instance.factory.clone());
    let mut owners = OWNERS.write().unwrap_or_else(PoisonError::into_inner);
    owners.extend(functions.iter().map(|function| (function.address(), instance)));
}

pub(crate) fn unregister(functions: &[Function]) {
    let mut owners = OWNERS.write().unwrap_or_else(PoisonError::into_inner);
    functions.iter().for_each(|function| _ = owners.remove(&function.address()));
}

/// The instance of the guest function that has this stub.
pub(crate) fn owner(stub: usize) -> Option<&'static Instance> {
    let function = crate::native::stubs::guest_at(stub)?.0.address();
    OWNERS.read().unwrap_or_else(PoisonError::into_inner).get(&function).copied()
}

/// Runs `body` with a thread on which the function at this address can run.
#[inline(never)]
pub(crate) fn attached<R>(function: usize, body: impl FnOnce(&Thread) -> R) -> R {
    let instance = || OWNERS.read().unwrap_or_else(PoisonError::into_inner).get(&function).copied();
    run_on(keeping_errno(|| take(instance())), body)
}

/// As [`attached`], for the code of an instance.
pub(crate) fn attached_to<R>(instance: &'static Instance, body: impl FnOnce(&Thread) -> R) -> R {
    run_on(take(Some(instance)), |thread| thread.enter(|| body(thread)))
}

fn run_on<R>(mut attached: Attached, body: impl FnOnce(&Thread) -> R) -> R {
    let Attached { thread, stack, .. } = &mut attached;
    let result = match stack {
        Some(stack) => stack.run(|| body(thread)),
        None => body(thread),
    };
    IDLE.with_borrow_mut(|idle| idle.push(attached));
    result
}

fn take(instance: Option<&'static Instance>) -> Attached {
    let owner = instance.map_or(0, |instance| std::ptr::from_ref(instance).addr());
    let idle = IDLE.with_borrow_mut(|idle| {
        Some(idle.iter().position(|it| it.owner == owner)?).map(|it| idle.swap_remove(it))
    });
    idle.unwrap_or_else(|| {
        thread_exit::run_last(Stage::Threads, || {
            drop(IDLE.with_borrow_mut(|idle| std::mem::take(&mut **idle)))
        });
        // A collector searches the stack that the system has given the thread.
        let mut stack = stacks::adopt_thread().filter(|_| !super::collectors::is_present());
        // Making a thread takes more stack than a small one has.
        let make = || {
            let factory = instance.map(|instance| &instance.factory).or(FIRST_ENGINE.get());
            let thread = factory.expect("some bitcode has been loaded")();
            instance.inspect(|instance| instance.admit(&thread));
            thread.word(*IS_ATTACHED).set(1);
            super::side_stack::open(&thread);
            thread
        };
        Attached { owner, thread: stack.as_mut().map_or_else(make, |it| it.run(make)), stack }
    })
}

/// The threads that the process had before its program, such as an emulator's.
static EARLIER: std::sync::OnceLock<Vec<std::ffi::OsString>> = std::sync::OnceLock::new();

/// Has [`wait_for_others`] pass over the threads that there are now.
pub(crate) fn note_earlier() {
    let own = crate::native::Tid::current().to_string();
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    _ = EARLIER.set(tasks.map(|task| task.file_name()).filter(|it| *it != *own).collect());
}

/// After `pthread_exit` in `main`: waits until only the runtime's own threads are left.
pub(crate) fn wait_for_others(instance: &Instance) {
    // A guest's threads inherit the program's name, and the runtime names its own.
    let own = std::fs::read_to_string("/proc/thread-self/comm").unwrap_or_default();
    let is_guests = |task: &std::fs::DirEntry| {
        let name = std::fs::read_to_string(task.path().join("comm"));
        name.is_ok_and(|name| name == own || !name.starts_with("perigord-"))
            && !EARLIER.get().is_some_and(|all| all.contains(&task.file_name()))
    };
    let has_others = || match instance.is_hosted {
        true => instance.has_threads(),
        false => std::fs::read_dir("/proc/self/task")
            .is_ok_and(|tasks| tasks.flatten().filter(is_guests).count() > 1),
    };
    while has_others() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
