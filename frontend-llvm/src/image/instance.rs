//! All the bitcode of one context.
//!
//! The command's bitcode owns the process, and uses the C library's own exit. An embedder's is
//! [hosted](crate::hosting).
//!
//! Images, and descriptions of what is in them, are `&'static` only in that an instance outlasts all
//! that can reach them. So a `static` must not keep any: use [`once`].
#![allow(unsafe_code)]

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use perigord_engine::{
    Env, Exception, Function, Interrupter, Termination, Thread, Trace, Tracer, Unwind,
};

use super::Image;
use super::store::Store;
use crate::basics::locked;
use perigord_engine::raw::{Frozen, HintedProgram};
use std::{ops::Range, sync::OnceLock};

/// For what is made outside any hosted instance.
static PERMANENT: Store = Store::new();

/// Makes a thread of the context's engine.
pub(crate) type Factory = Arc<dyn Fn() -> Rc<Thread> + Send + Sync>;

pub(crate) struct Instance {
    this: Weak<Instance>,
    pub is_hosted: bool,
    /// Whether a limit or a canceller may have to stop its code.
    pub is_stoppable: bool,
    /// Whether it has to stay loaded for good.
    pub stays: AtomicBool,
    /// The address of the context's thread, and the way to stop that.
    home: AtomicUsize,
    interrupter: Mutex<Interrupter>,
    /// Whether another thread has asked it to stop.
    is_stopping: AtomicBool,
    pid: u32,
    /// The address of its engine's runtime, which the factory keeps alive.
    pub engine: usize,
    pub factory: Factory,
    /// How many threads it has started, how many have entered it, and how many of those have ended.
    pub started: AtomicUsize,
    arrived: AtomicUsize,
    left: AtomicUsize,
    pub images: Mutex<Vec<&'static Image>>,
    pub functions: Mutex<Vec<Function>>,
    frozen: OnceLock<Arc<Frozen>>,
    store: Store,
}

struct Hinted(Weak<Instance>);

// SAFETY: an image's read-only bytes last as long as its functions. Every other thread that runs them arrives
// first, and only contexts switch between stacks while frames wait.
unsafe impl HintedProgram for Hinted {
    fn is_constant(&self, bytes: Range<usize>) -> bool {
        let has = |image: &&Image| image.constant_bytes(bytes.start, bytes.len()).is_some();
        self.0.upgrade().is_some_and(|instance| locked(&instance.images).iter().any(has))
    }

    fn has_one_stack(&self) -> bool {
        self.0.upgrade().is_some_and(|instance| {
            instance.arrived.load(SeqCst) == instance.left.load(SeqCst)
                && !locked(&instance.images).iter().any(|image| image.has_contexts)
        })
    }
}

/// A thread's share in an instance.
struct Member {
    instance: Arc<Instance>,
    is_visitor: bool,
}

impl Trace for Member {
    fn trace(&self, _: &mut Tracer) {}
}

impl Drop for Member {
    fn drop(&mut self) {
        self.instance.left.fetch_add(self.is_visitor.into(), SeqCst);
    }
}

impl Instance {
    /// That of the thread's context.
    pub fn of(thread: &Thread) -> &'static Instance {
        let make = || {
            let is_hosted = Env::of(thread).option("llvm.OwnsProcess") != Some("true");
            let instance = Arc::new_cyclic(|this| Instance {
                this: this.clone(),
                is_hosted,
                is_stoppable: is_hosted
                    || Env::of(thread).option("llvm.Stoppable") != Some("false"),
                // Tools report on functions after they have run.
                stays: AtomicBool::new(!is_hosted || perigord_engine::lines_are_watched()),
                home: std::ptr::from_ref(thread).addr().into(),
                interrupter: thread.interrupter().into(),
                is_stopping: false.into(),
                engine: Arc::as_ptr(thread.runtime()).addr(),
                pid: std::process::id(),
                factory: Arc::new(thread.factory()),
                started: 0.into(),
                arrived: 0.into(),
                left: 0.into(),
                images: Mutex::default(),
                functions: Mutex::default(),
                frozen: OnceLock::new(),
                store: Store::new(),
            });
            // Only unloading gives this reference up.
            std::mem::forget(instance.clone());
            Member { instance, is_visitor: false }
        };
        // SAFETY: see the module's comment.
        unsafe { &*Arc::as_ptr(&thread.state_with(make).instance) }
    }

    /// That of the thread's context, if that has loaded any bitcode.
    pub fn existing(thread: &Thread) -> Option<&'static Instance> {
        thread.existing_state::<Member>().map(|_| Instance::of(thread))
    }

    /// The memory that its interpreters have frozen.
    pub fn frozen(&self) -> &Arc<Frozen> {
        self.frozen.get_or_init(|| Arc::new(Frozen::new(Hinted(self.this.clone()))))
    }

    /// A handle that keeps its images in memory, though perhaps no longer fit to run.
    pub fn handle(&self) -> Arc<Instance> {
        self.this.upgrade().expect("it is in use")
    }

    /// Notes a thread that native code has brought in. The instance stays until that is dropped.
    pub fn admit(&self, thread: &Thread) {
        self.arrived.fetch_add(1, SeqCst);
        thread.state_with(|| Member { instance: self.handle(), is_visitor: true });
    }

    /// Notes that a thread is being started which will enter it.
    pub fn expect_thread(&self) {
        self.started.fetch_add(1, SeqCst);
    }

    pub fn has_threads(&self) -> bool {
        // A thread starts another only before it leaves, so this is read first.
        let left = self.left.load(SeqCst);
        left < self.started.load(SeqCst) || left != self.arrived.load(SeqCst)
    }

    /// Passes on what has ended a thread or a signal handler, for which no host waits: the context's
    /// thread ends its call with that, once it is in guest code. Gives false unless it is hosted.
    pub fn tell_host(&self, ending: &Exception) -> bool {
        let why = match ending {
            Exception::Termination(why, _) if self.is_hosted => why.clone(),
            Exception::Fault(fault) if self.is_hosted && !self.is_in_forked_child() => {
                Termination::Fatal(format!("{}{}", fault.message, fault.trace))
            }
            _ => return false,
        };
        locked(&self.interrupter).request(move |home| Err(home.terminate(why)));
        self.is_stopping.store(true, SeqCst);
        true
    }

    pub fn is_at_home(&self, thread: &Thread) -> bool {
        self.home.load(SeqCst) == std::ptr::from_ref(thread).addr()
    }

    pub fn is_in_forked_child(&self) -> bool {
        self.pid != std::process::id()
    }

    /// Makes it the instance of a context that has none.
    pub fn move_to(&self, thread: &Thread) {
        self.home.store(std::ptr::from_ref(thread).addr(), SeqCst);
        self.is_stopping.store(false, SeqCst);
        self.started.store(self.arrived.load(SeqCst), SeqCst);
        *locked(&self.interrupter) = thread.interrupter();
        thread.state_with(|| Member { instance: self.handle(), is_visitor: false });
    }

    /// As [`once`], for this instance.
    pub fn once<T: Send + Sync + 'static>(&self, make: impl FnOnce() -> T + 'static) -> &'static T {
        // SAFETY: see the module's comment.
        unsafe { self.store.once(make) }
    }

    /// Keeps it loaded for good.
    pub fn stay(&self) {
        self.stays.store(true, SeqCst);
    }

    /// Keeps a value for as long as the instance.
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
}

/// Runs `body` with the store of the current thread's instance.
fn with_store<R>(body: impl FnOnce(Option<&Store>) -> R) -> R {
    crate::with_current_thread(|thread| {
        let instance = thread.and_then(Thread::existing_state::<Member>).map(|it| &it.instance);
        body(instance.filter(|instance| instance.is_hosted).map(|instance| &instance.store))
    })
}

/// Keeps a value for as long as the current thread's instance.
pub(crate) fn keep<T: Send + 'static>(value: T) -> &'static T {
    with_store(|store| match store {
        // SAFETY: see the module's comment.
        Some(store) => unsafe { store.keep(value) },
        None => Box::leak(Box::new(value)),
    })
}

/// What a `static` would be, but one for each instance. Each closure in the source names its own.
pub(crate) fn once<T: Send + Sync + 'static>(make: impl FnOnce() -> T + 'static) -> &'static T {
    // SAFETY: see the module's comment.
    with_store(|store| unsafe { store.unwrap_or(&PERMANENT).once(make) })
}

/// Before a call returns to the host: has it fail if another thread has meanwhile called `exit`.
pub(crate) fn finish_exit(thread: &Thread) -> Result<(), Unwind> {
    let is_stopping = |it: &Member| {
        it.instance.is_stopping.load(SeqCst) && it.instance.is_stopping.swap(false, SeqCst)
    };
    if thread.existing_state().is_some_and(is_stopping) { thread.poll() } else { Ok(()) }
}
