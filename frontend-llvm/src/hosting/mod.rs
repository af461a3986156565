//! An embedder's bitcode, which does not own the process.
//!
//! Its exits are errors, and it is unloaded when its context ends, unless native code may still
//! hold one of its addresses.
#![allow(unsafe_code)]

mod exits;
mod handlers;
mod holds;
mod reuse;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock};

use perigord_engine::{Builder, Thread, drop_after_compilations};
use perigord_native::abi::Signature;

use self::handlers::Handlers;
use self::reuse::Reusable;
pub(crate) use self::reuse::adopt;
use crate::basics::locked;
use crate::image::Image;
use crate::image::instance::Instance;
use crate::runtime::substitutes::Substitute;
use crate::runtime::{signals, threads};

/// What an instance keeps in place of the C library.
pub(crate) struct Hosted {
    instance: &'static Instance,
    handlers: Mutex<Handlers>,
    /// Set once Swift's runtime knows one of its images, which it never forgets.
    swift: OnceLock<Option<Reusable>>,
}

impl Hosted {
    pub fn of(instance: &'static Instance) -> &'static Hosted {
        instance.once(move || Hosted {
            instance,
            handlers: Mutex::default(),
            swift: OnceLock::new(),
        })
    }

    fn can_unload(&self) -> bool {
        !self.instance.has_threads()
            && !self.instance.stays.load(SeqCst)
            && !signals::is_installed(|it| self.instance.contains(it))
            && !self.instance.contains(holds::environment())
    }
}

/// Runs the exit handlers of a context that is ending, and has it unloaded, if that is safe.
pub(crate) fn end(thread: &Thread) {
    let Some(instance) = Instance::existing(thread).filter(|it| it.is_hosted) else { return };
    let hosted = Hosted::of(instance);
    if hosted.can_unload() {
        hosted.run_handlers(thread);
    }
    match (hosted.can_unload(), hosted.swift.get()) {
        (true, None) => thread.drop_last(Unloading(instance.handle(), hosted)),
        (true, Some(Some(_))) if locked(&instance.images).len() == 1 => {
            thread.drop_last(reuse::Leaving(hosted))
        }
        _ => hosted.leave_handlers_to_process(),
    }
}

struct Unloading(Arc<Instance>, &'static Hosted);

impl Drop for Unloading {
    fn drop(&mut self) {
        let instance = &self.0;
        self.1.forget_handlers();
        // A handler that has been taken away may have run on any of the host's threads.
        let is_on_one_thread = !signals::forget_handlers(|it| instance.contains(it));
        threads::unregister(&locked(&instance.functions));
        // SAFETY: the context's thread is gone, and so is every other that could run its code.
        unsafe {
            locked(&instance.images)
                .iter()
                .for_each(|image| image.free_thread_locals(is_on_one_thread));
            locked(&instance.functions).iter().for_each(|function| function.retire());
            Arc::decrement_strong_count(Arc::as_ptr(instance));
        }
        drop_after_compilations(instance.clone());
    }
}

/// Builds the body of a library function, given its name and signature.
type Definition = fn(&mut Builder, &'static Hosted, &'static str, &'static Signature);

/// What stands for a library function in a hosted image. A pausable one has its own C library.
pub(crate) fn substitute(image: &Image, name: &str) -> Option<Substitute> {
    if !image.instance.is_hosted || (image.is_pausable && exits::find(name).is_none()) {
        return None;
    }
    let Some(_) = exits::find(name).or_else(|| handlers::find(name)) else {
        return holds::find(name);
    };
    Some(|b, unit, name, signature| {
        let define = exits::find(name).or_else(|| handlers::find(name)).expect("it was found");
        define(b, Hosted::of(unit.image().instance), name, signature)
    })
}
