//! All the bitcode of one context, and its unloading.
//!
//! The command's bitcode owns the process, and uses the C library's own exit. An embedder's is
//! *hosted*: its exits are errors, and it is unloaded when its context ends, unless native code may
//! still hold one of its addresses.
//!
//! Images, and descriptions of what is in them, are `&'static` only in that a tenant outlasts all
//! that can reach them. So a `static` must not keep any: use [`once`].
#![allow(unsafe_code)]

mod exits;
mod handlers;
mod holds;
mod reuse;
mod store;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use perigord_engine::{
    Env, Function, Interrupter, Termination, Thread, Trace, Tracer, Unwind, drop_after_compilations,
};

use self::handlers::Handlers;
use self::reuse::Reusable;
pub(crate) use self::reuse::adopt;
use self::store::Store;
use crate::bindings::model::locked;
use crate::load::Image;
use crate::runtime::{signals, threads};
use crate::substitutes::Substitute;

static OWNS_PROCESS: AtomicBool = AtomicBool::new(false);
/// For what is made outside any hosted tenant.
static PERMANENT: Store = Store::new();

/// Whether the process is the command's, for its guests to end as they like.
pub(crate) fn owns_process() -> bool {
    OWNS_PROCESS.load(SeqCst)
}

pub(crate) struct Tenant {
    this: Weak<Tenant>,
    pub is_hosted: bool,
    /// Whether it has to stay loaded for good.
    stays: AtomicBool,
    /// The address of the context's thread, and the way to stop that.
    home: AtomicUsize,
    interrupter: Mutex<Interrupter>,
    /// Whether another thread has asked it to stop.
    is_stopping: AtomicBool,
    /// Set once Swift's runtime knows one of its images, which it never forgets.
    swift: OnceLock<Option<Reusable>>,
    process: u32,
    pub factory: threads::Factory,
    /// How many threads it has started, how many have entered it, and how many of those have ended.
    started: AtomicUsize,
    arrived: AtomicUsize,
    left: AtomicUsize,
    handlers: Mutex<Handlers>,
    images: Mutex<Vec<&'static Image>>,
    functions: Mutex<Vec<Function>>,
    store: Store,
}

/// A thread's share in a tenant.
struct Member {
    tenant: Arc<Tenant>,
    is_visitor: bool,
}

impl Trace for Member {
    fn trace(&self, _: &mut Tracer) {}
}

impl Drop for Member {
    fn drop(&mut self) {
        self.tenant.left.fetch_add(self.is_visitor.into(), SeqCst);
    }
}

impl Tenant {
    /// That of the thread's context.
    pub fn of(thread: &Thread) -> &'static Tenant {
        let make = || {
            let is_hosted = Env::of(thread).option("llvm.OwnsProcess") != Some("true");
            OWNS_PROCESS.fetch_or(!is_hosted, SeqCst);
            let tenant = Arc::new_cyclic(|this| Tenant {
                this: this.clone(),
                is_hosted,
                // Tools report on functions after they have run.
                stays: AtomicBool::new(!is_hosted || perigord_engine::lines_are_watched()),
                home: std::ptr::from_ref(thread).addr().into(),
                interrupter: thread.interrupter().into(),
                is_stopping: false.into(),
                swift: OnceLock::new(),
                process: std::process::id(),
                factory: Arc::new(thread.factory()),
                started: 0.into(),
                arrived: 0.into(),
                left: 0.into(),
                handlers: Mutex::default(),
                images: Mutex::default(),
                functions: Mutex::default(),
                store: Store::new(),
            });
            // Only unloading gives this reference up.
            std::mem::forget(tenant.clone());
            Member { tenant, is_visitor: false }
        };
        // SAFETY: see the module's comment.
        unsafe { &*Arc::as_ptr(&thread.state_with(make).tenant) }
    }

    /// A handle that keeps its images in memory, though perhaps no longer fit to run.
    pub fn handle(&self) -> Arc<Tenant> {
        self.this.upgrade().expect("it is in use")
    }

    /// Notes a thread that native code has brought in. The tenant stays until that is dropped.
    pub fn admit(&self, thread: &Thread) {
        self.arrived.fetch_add(1, SeqCst);
        thread.state_with(|| Member { tenant: self.handle(), is_visitor: true });
    }

    pub fn has_threads(&self) -> bool {
        // A thread starts another only before it leaves, so this is read first.
        let left = self.left.load(SeqCst);
        left != self.started.load(SeqCst) || left != self.arrived.load(SeqCst)
    }

    fn is_at_home(&self, thread: &Thread) -> bool {
        self.home.load(SeqCst) == std::ptr::from_ref(thread).addr()
    }

    /// Keeps it loaded for good.
    pub fn stay(&self) {
        self.stays.store(true, SeqCst);
    }

    /// Keeps a value for as long as the tenant.
    pub fn keep<T: Send + 'static>(&self, value: T) -> &'static T {
        // SAFETY: see the module's comment.
        if self.is_hosted { unsafe { self.store.keep(value) } } else { Box::leak(Box::new(value)) }
    }

    pub fn add_image(&self, image: Image) -> &'static Image {
        let image = self.keep(image);
        locked(&self.images).push(image);
        image
    }

    /// Keeps functions, and frees their trees and machine code in the end.
    pub fn add_functions(&self, functions: impl IntoIterator<Item = Function>) {
        locked(&self.functions).extend(functions);
    }

    pub fn contains(&self, address: usize) -> bool {
        locked(&self.images).iter().any(|image| image.addresses().contains(&address))
    }

    fn can_unload(&self) -> bool {
        !self.has_threads()
            && !self.stays.load(SeqCst)
            && !signals::is_installed(|it| self.contains(it))
            && !self.contains(holds::environment())
    }
}

/// Runs `body` with the store of the current thread's tenant.
fn with_store<R>(body: impl FnOnce(Option<&Store>) -> R) -> R {
    crate::with_current_thread(|thread| {
        let tenant = thread.and_then(Thread::existing_state::<Member>).map(|it| &it.tenant);
        body(tenant.filter(|tenant| tenant.is_hosted).map(|tenant| &tenant.store))
    })
}

/// Keeps a value for as long as the current thread's tenant.
pub(crate) fn keep<T: Send + 'static>(value: T) -> &'static T {
    with_store(|store| match store {
        // SAFETY: see the module's comment.
        Some(store) => unsafe { store.keep(value) },
        None => Box::leak(Box::new(value)),
    })
}

/// What a `static` would be, but one for each tenant. Each closure in the source names its own.
pub(crate) fn once<T: Send + Sync + 'static>(make: impl FnOnce() -> T + 'static) -> &'static T {
    // SAFETY: see the module's comment.
    with_store(|store| unsafe { store.unwrap_or(&PERMANENT).once(make) })
}

/// What stands for a library function in a hosted image. A movable one has its own C library.
pub(crate) fn substitute(image: &Image, name: &str) -> Option<Substitute> {
    let lasting = || handlers::find(name).or_else(|| holds::find(name));
    let find = || exits::find(name).or_else(|| lasting().filter(|_| !image.is_movable));
    image.tenant.is_hosted.then(find).flatten()
}

/// Passes the end of a thread that no host waits for on to its context's thread, if it is hosted.
pub(crate) fn tell_host(thread: &Thread, why: &Termination) -> bool {
    let member = thread.existing_state::<Member>().filter(|it| it.tenant.is_hosted);
    member.inspect(|it| it.tenant.stop_home(why.clone())).is_some()
}

/// Before a call returns to the host: has it fail if another thread has meanwhile called `exit`.
pub(crate) fn finish_exit(thread: &Thread) -> Result<(), Unwind> {
    let is_stopping = |it: &Member| {
        it.tenant.is_stopping.load(SeqCst) && it.tenant.is_stopping.swap(false, SeqCst)
    };
    if thread.existing_state().is_some_and(is_stopping) { thread.poll() } else { Ok(()) }
}

/// Runs the exit handlers of a context that is ending, and has it unloaded, if that is safe.
pub(crate) fn end(thread: &Thread) {
    let Some(Member { tenant, .. }) =
        thread.existing_state().filter(|it: &&Member| it.tenant.is_hosted)
    else {
        return;
    };
    if tenant.can_unload() {
        tenant.run_handlers(thread);
    }
    match (tenant.can_unload(), tenant.swift.get()) {
        (true, None) => thread.drop_last(Unloading(tenant.clone())),
        (true, Some(Some(_))) if locked(&tenant.images).len() == 1 => {
            thread.drop_last(reuse::Leaving(tenant.clone()))
        }
        _ => tenant.leave_handlers_to_process(),
    }
}

struct Unloading(Arc<Tenant>);

impl Drop for Unloading {
    fn drop(&mut self) {
        let tenant = &self.0;
        tenant.forget_handlers();
        // A handler that has been taken away may have run on any of the host's threads.
        let is_on_one_thread = !signals::forget_handlers(|it| tenant.contains(it));
        threads::unregister(&locked(&tenant.functions));
        // SAFETY: the context's thread is gone, and so is every other that could run its code.
        unsafe {
            locked(&tenant.images)
                .iter()
                .for_each(|image| image.free_thread_locals(is_on_one_thread));
            locked(&tenant.functions).iter().for_each(|function| function.retire());
            Arc::decrement_strong_count(Arc::as_ptr(tenant));
        }
        drop_after_compilations(tenant.clone());
    }
}
