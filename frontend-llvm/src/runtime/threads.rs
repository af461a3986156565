//! Gives a guest thread, and a roomy stack, to each native thread that enters guest code.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock};

use foldhash::fast::FixedState;
use perigord_engine::{Function, Thread, ThreadWord};
use perigord_native::stack::{self, Stack};

use super::{keeping_errno, thread_locals};
use crate::tenant::Tenant;

/// How often the C library goes through a dying thread's keys.
const DESTRUCTOR_ROUNDS: u8 = 4;
/// Guest frames are larger than native ones, by up to about this much.
pub(super) const STACK_FACTOR: usize = 8;

pub(crate) type Factory = Arc<dyn Fn() -> Rc<Thread> + Send + Sync>;

/// The tenant of each function, by its address.
static OWNERS: LazyLock<RwLock<HashMap<usize, &'static Tenant, FixedState>>> =
    LazyLock::new(RwLock::default);
/// For the functions of no tenant.
static FIRST_ENGINE: OnceLock<Factory> = OnceLock::new();

/// Set in the threads that are made here.
static IS_ATTACHED: LazyLock<ThreadWord> =
    LazyLock::new(|| ThreadWord::reserve().expect("a thread word is free"));

/// Whether native code has started the thread, so that no host is waiting for it.
pub(crate) fn is_attached(thread: &Thread) -> bool {
    thread.word(*IS_ATTACHED).get() != 0
}

struct Attached {
    /// Its tenant's address, or zero.
    owner: usize,
    thread: Rc<Thread>,
    stack: Option<Stack>,
}

thread_local! {
    // No destructor of Rust's: guest destructors run after those.
    static IDLE: RefCell<ManuallyDrop<Vec<Attached>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static ROUNDS: Cell<u8> = const { Cell::new(0) };
}

/// Notes whose functions these are.
pub(crate) fn register(tenant: &'static Tenant, functions: &[Function]) {
    FIRST_ENGINE.get_or_init(|| tenant.factory.clone());
    let mut owners = OWNERS.write().unwrap_or_else(PoisonError::into_inner);
    owners.extend(functions.iter().map(|function| (function.address(), tenant)));
}

pub(crate) fn unregister(functions: &[Function]) {
    let mut owners = OWNERS.write().unwrap_or_else(PoisonError::into_inner);
    functions.iter().for_each(|function| _ = owners.remove(&function.address()));
}

/// Runs `body` with a thread on which the function at this address can run.
#[inline(never)]
pub(crate) fn attached<R>(function: usize, body: impl FnOnce(&Thread) -> R) -> R {
    let mut attached = keeping_errno(|| take(function));
    let Attached { thread, stack, .. } = &mut attached;
    let result = match stack {
        Some(stack) => stack.run(|| body(thread)),
        None => body(thread),
    };
    IDLE.with_borrow_mut(|idle| idle.push(attached));
    result
}

fn take(function: usize) -> Attached {
    let tenant = OWNERS.read().unwrap_or_else(PoisonError::into_inner).get(&function).copied();
    let owner = tenant.map_or(0, |tenant| std::ptr::from_ref(tenant).addr());
    let idle = IDLE.with_borrow_mut(|idle| {
        Some(idle.iter().position(|it| it.owner == owner)?).map(|it| idle.swap_remove(it))
    });
    idle.unwrap_or_else(|| {
        clean_up_at_exit();
        if ROUNDS.get() == 0 {
            perigord_native::fault::prepare_thread();
        }
        let mut stack = Stack::new((STACK_FACTOR * stack::bounds().len()).clamp(16 << 20, 1 << 30));
        // Making a thread takes more stack than a small one has.
        let make = || {
            let factory = tenant.map(|tenant| &tenant.factory).or(FIRST_ENGINE.get());
            let thread = factory.expect("some bitcode has been loaded")();
            tenant.inspect(|tenant| tenant.admit(&thread));
            thread.word(*IS_ATTACHED).set(1);
            super::side_stack::open(&thread);
            thread
        };
        Attached { owner, thread: stack.as_mut().map_or_else(make, |it| it.run(make)), stack }
    })
}

/// Has what the calling thread holds freed when it ends.
pub(super) fn clean_up_at_exit() {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    // SAFETY: the key is made once, and its value is never read.
    unsafe {
        let key = *KEY.get_or_init(|| {
            let mut key = libc::pthread_key_t::MAX;
            libc::pthread_key_create(&mut key, Some(clean_up));
            key
        });
        libc::pthread_setspecific(key, std::ptr::dangling());
    }
}

/// Waits for the last round, since the destructors of the guest's own keys are guest code.
unsafe extern "C" fn clean_up(_: *mut c_void) {
    if ROUNDS.replace(ROUNDS.get() + 1) + 1 < DESTRUCTOR_ROUNDS {
        return clean_up_at_exit();
    }
    drop(IDLE.with_borrow_mut(|idle| std::mem::take(&mut **idle)));
    // SAFETY: the thread runs no more guest code.
    unsafe { thread_locals::free_copies() };
}

/// After `pthread_exit` in `main`: waits until only the runtime's own threads are left.
pub(crate) fn wait_for_others(tenant: &Tenant) {
    // A guest's threads inherit the program's name, and the runtime names its own.
    let own = std::fs::read_to_string("/proc/thread-self/comm").unwrap_or_default();
    let is_guests = |task: &std::fs::DirEntry| {
        let name = std::fs::read_to_string(task.path().join("comm"));
        name.is_ok_and(|name| name == own || !name.starts_with("perigord-"))
    };
    let has_others = || match tenant.is_hosted {
        true => tenant.has_threads(),
        false => std::fs::read_dir("/proc/self/task")
            .is_ok_and(|tasks| tasks.flatten().filter(is_guests).count() > 1),
    };
    while has_others() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
