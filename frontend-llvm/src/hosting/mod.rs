//! An embedder's bitcode, which does not own the process.
//!
//! Its [`exits`] are errors, and its exit [`handlers`] run when its context ends. It is then
//! [unloaded](unloading), unless native code [`holds`] one of its addresses; in which case a later
//! context can [`reuse`] it.
#![allow(unsafe_code)]

mod exits;
mod handlers;
mod holds;
mod reuse;
mod unloading;

use std::any::Any;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use perigord_engine::Builder;
use perigord_engine::raw::Signature;

pub(crate) use self::exits::intercept_libraries;
use self::handlers::Handlers;
pub(crate) use self::holds::Hold;
pub(crate) use self::reuse::Origin;
use self::reuse::Reusable;
pub(crate) use self::unloading::{end, reclaim};
use crate::basics::locked;
use crate::image::Image;
use crate::image::instance::Instance;
use crate::runtime::substitutes::{Substitute, in_rust};

/// What an instance keeps in place of the C library and the dynamic linker.
pub(crate) struct Hosted {
    instance: &'static Instance,
    handlers: Mutex<Handlers>,
    has_process_exit_hook: AtomicBool,
    /// The firmest hold that native code has had on it, and a clause that says why.
    hold: Mutex<Option<(Hold, String)>>,
    images: Mutex<Vec<Reusable>>,
    /// Once it has been reused, what has to last only until it is reused again.
    leftovers: Mutex<Option<Vec<Box<dyn Any + Send>>>>,
}

impl Hosted {
    pub fn of(instance: &'static Instance) -> &'static Hosted {
        instance.once(move || {
            let (handlers, has_process_exit_hook, hold, images, leftovers) = Default::default();
            Hosted { instance, handlers, has_process_exit_hook, hold, images, leftovers }
        })
    }

    /// Keeps what belongs to one run. Libraries may remember the first run's `argv` for good.
    pub fn keep_for_run(&self, value: impl Any + Send) {
        match &mut *locked(&self.leftovers) {
            Some(leftovers) => leftovers.push(Box::new(value)),
            None => _ = self.instance.keep(value),
        }
    }
}

/// Builds the body of a library function, given its name and signature.
type Definition = fn(&mut Builder, &'static Hosted, &'static str, &'static Signature);

/// What stands for a library function in a hosted image. A pausable one has its own C library.
pub(crate) fn substitute(image: &Image, name: &str) -> Option<Substitute> {
    if !image.instance.is_hosted {
        None
    } else if exits::is_exit(name) {
        Some(|b, unit, name, signature| {
            let hosted = Hosted::of(unit.image().instance);
            in_rust(b, signature, "exit", move |thread, cells| hosted.leave(thread, name, cells))
        })
    } else if image.is_pausable {
        None
    } else if handlers::find(name).is_some() {
        Some(|b, unit, name, signature| {
            handlers::find(name).expect("it was found")(
                b,
                Hosted::of(unit.image().instance),
                name,
                signature,
            )
        })
    } else {
        holds::find(name)
    }
}
