//! What becomes of an instance when its context has ended.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use perigord_bitcode::Module;
use perigord_engine::{Thread, drop_after_compilations};

use super::{Hold, Hosted, Origin};
use crate::basics::locked;
use crate::image::Image;
use crate::image::instance::Instance;
use crate::runtime::{signals, threads};

/// With this many instances left over, a file that has left one is refused.
const MOST_RETAINED: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It may yet run, so its exit handlers wait.
    Active,
    /// Its exit handlers have run, and another context can have it.
    Idle,
    /// It stays as it is.
    Stuck,
}

/// The instances that have outlived their contexts.
static RETAINED: Mutex<Vec<(&Hosted, State)>> = Mutex::new(Vec::new());

/// Runs the exit handlers of a context that is ending, if nothing else can still run its code.
pub(crate) fn end(thread: &Thread) {
    let Some(instance) = Instance::existing(thread).filter(|it| it.is_hosted) else { return };
    let hosted = Hosted::of(instance);
    hosted.run_thread_handlers(thread);
    let has_exited = hosted.exit_if_inactive(thread);
    thread.drop_last(Ending { hosted, has_exited, _instance: instance.handle() });
}

/// It is dropped after the context's heap.
struct Ending {
    hosted: &'static Hosted,
    has_exited: bool,
    _instance: Arc<Instance>,
}

impl Drop for Ending {
    fn drop(&mut self) {
        self.hosted.retire(self.has_exited);
        sweep();
    }
}

/// Finishes with the instances whose threads have ended and whose handlers have been replaced.
fn sweep() {
    let is_due = |(hosted, state): &mut (&Hosted, State)| {
        *state == State::Active && hosted.activity().is_none()
    };
    let due = Vec::from_iter(locked(&RETAINED).extract_if(.., is_due));
    for (hosted, _) in due {
        let (_instance, thread) = (hosted.instance.handle(), (hosted.instance.factory)());
        hosted.instance.move_to(&thread);
        let has_exited = hosted.exit_if_inactive(&thread);
        drop(thread);
        hosted.retire(has_exited);
    }
}

/// The image of these modules that an earlier context of the engine has left, if there is one.
/// Fails if there is none, and loading them would add to too many that cannot be unloaded.
pub(crate) fn reclaim(
    thread: &Thread,
    origin: &Origin,
    modules: &[&Module],
) -> Result<Option<&'static Image>, String> {
    if let Some(instance) = Instance::existing(thread) {
        return Ok(Hosted::of(instance).take(origin, modules));
    }
    sweep();
    let (mut retained, engine) = (locked(&RETAINED), Arc::as_ptr(thread.runtime()).addr());
    let idle = retained
        .iter()
        .enumerate()
        .filter(|(_, it)| it.1 == State::Idle && it.0.instance.engine == engine);
    if let Some((index, image)) =
        { idle }.find_map(|(index, it)| Some((index, it.0.take(origin, modules)?)))
    {
        let (hosted, _) = retained.swap_remove(index);
        *locked(&hosted.leftovers) = Some(Vec::new());
        hosted.instance.move_to(thread);
        return Ok(Some(image));
    }
    let is_alike = |other: &Origin| {
        other.path == origin.path
            || (!origin.libraries.is_empty() && other.libraries == origin.libraries)
    };
    let mut alike = retained.iter().map(|it| it.0).filter(|it| {
        retained.len() >= MOST_RETAINED && locked(&it.images).iter().any(|it| is_alike(&it.origin))
    });
    let Some(hosted) = alike.next() else { return Ok(None) };
    let held = || locked(&hosted.hold).clone().map(|it| it.1);
    let cause = hosted
        .activity()
        .map(str::to_owned)
        .or_else(held)
        .unwrap_or("a tool or a snapshot needs it".into());
    Err(format!(
        "cannot load {}: the bitcode of {MOST_RETAINED} contexts that have ended is still loaded, since {cause}. \
         Only the same file on the same engine can reuse it",
        origin.path.display()
    ))
}

impl Hosted {
    fn is_stuck(&self) -> bool {
        self.instance.stays.load(SeqCst) || matches!(*locked(&self.hold), Some((Hold::State, _)))
    }

    /// Gives whether its exit handlers have run, and have left it inactive.
    fn exit_if_inactive(&self, thread: &Thread) -> bool {
        let is_inactive = || !self.is_stuck() && self.activity().is_none();
        is_inactive() && (self.run_exit_handlers(thread), is_inactive()).1
    }

    /// Unloads it, or else retains it. No context has it.
    fn retire(&'static self, has_exited: bool) {
        let (instance, is_held) = (self.instance, locked(&self.hold).is_some());
        let catalogues =
            Vec::from_iter(locked(&instance.images).iter().filter_map(|it| it.catalogue.get()));
        catalogues.iter().for_each(|catalogue| catalogue.save());
        let state = match has_exited {
            true => State::Idle,
            false if self.is_stuck() => State::Stuck,
            false => State::Active,
        };
        if has_exited {
            self.forget_handlers();
            self.vacate();
        } else if is_held || state == State::Stuck {
            self.precede_libraries_at_exit();
        }
        let is_unloaded = has_exited && !is_held;
        // A handler that has been taken away may have run on any of the host's threads.
        let is_forgotten = is_unloaded && !signals::forget_handlers(|it| instance.contains(it));
        if state != State::Stuck {
            // SAFETY: the context's thread is gone; if it is unloaded, so is every other that could run it.
            locked(&instance.images)
                .iter()
                .for_each(|it| unsafe { it.free_thread_locals(is_forgotten) });
        }
        if !is_unloaded {
            return locked(&RETAINED).push((self, state));
        }
        threads::unregister(&locked(&instance.functions));
        let handle = instance.handle();
        // SAFETY: as above. This is the reference that only unloading gives up.
        unsafe {
            locked(&instance.functions).iter().for_each(|function| function.retire());
            catalogues.iter().for_each(|catalogue| catalogue.close());
            Arc::decrement_strong_count(Arc::as_ptr(&handle));
        }
        drop_after_compilations(handle);
    }
}
