//! Engines, their contexts, and the way into guest code.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use perigord_ast::tier::{Runtime, new_thread};

use crate::cache::Cache;
use crate::destructors::{Deferred, Destructors};
use crate::error::Error;
use crate::interop::{self, Inbox};
use crate::limits::{self, Canceller, Limiter, Limits, under_watch};
use crate::snapshot::requests::{Pauser, Snapshot};
use crate::{Env, Event, Grants, Language, ModuleLoader, Thread, Unwind, trace_fields};

/// Languages, and the tiers that run their trees. Clones are the same engine.
#[derive(Clone)]
pub struct Engine {
    pub(crate) languages: Arc<[Arc<dyn Language>]>,
    runtime: Arc<dyn Runtime>,
    pub(crate) cache: Option<Arc<Cache>>,
}

impl Engine {
    /// An engine with no languages.
    pub fn new(runtime: Arc<dyn Runtime>, cache: Option<Cache>) -> Engine {
        Engine { languages: Arc::new([]), runtime, cache: cache.map(Arc::new) }
    }

    /// The same tiers with one more language, which takes the place of any that has its id.
    pub fn with_language(&self, language: impl Language) -> Engine {
        let others = self.languages.iter().filter(|other| other.id() != language.id());
        let mut languages: Vec<_> = others.cloned().collect();
        languages.push(Arc::new(language));
        Engine { languages: languages.into(), ..self.clone() }
    }

    /// Its languages.
    pub fn languages(&self) -> impl Iterator<Item = &dyn Language> {
        self.languages.iter().map(|language| &**language)
    }
}

/// How a context is set up. [`Env`] says what each part means to a language.
#[derive(Default)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub arguments: Vec<OsString>,
    pub options: HashMap<String, String>,
    pub libraries: Vec<PathBuf>,
    pub library_paths: Vec<PathBuf>,
    pub grants: Grants,
    pub limits: Limits,
    pub stdin: Option<RefCell<Box<dyn BufRead>>>,
    pub stdout: Option<RefCell<Box<dyn Write>>>,
    pub stderr: Option<RefCell<Box<dyn Write>>>,
    /// For each of those three, whether it must stay on this thread.
    pub bound_streams: [bool; 3],
    pub module_loader: Option<Box<dyn ModuleLoader>>,
    pub is_movable: bool,
    pub time_slice: Option<Duration>,
}

/// A heap and the guests that share it. It ends when its last clone is dropped.
#[derive(Clone)]
pub struct Context(Rc<Owner>);

struct Owner {
    thread: Rc<Thread>,
    /// How many calls of `enter` are under way.
    depth: Cell<u32>,
    /// After the thread, so that it outlasts the heap.
    destructors: Rc<Destructors>,
}

/// Finds a context without keeping it alive.
#[derive(Clone)]
pub struct WeakContext(std::rc::Weak<Owner>);

trace_fields!(WeakContext, []);

impl WeakContext {
    /// The context, unless it has ended.
    #[inline]
    pub fn upgrade(&self) -> Option<Context> {
        self.0.upgrade().map(Context)
    }
}

impl Snapshot<'_> {
    #[doc(hidden)]
    pub fn context(&self) -> Option<Context> {
        Context::of(self.thread)
    }
}

impl Context {
    /// A context in which nothing has run.
    ///
    /// # Safety
    /// Whoever uses its thread keeps [the rules](crate#the-rules).
    #[allow(unsafe_code)]
    pub unsafe fn new(engine: &Engine, settings: Settings) -> Context {
        // SAFETY: the caller's promise, and each language's.
        let thread = unsafe { new_thread(engine.runtime.clone()) };
        Limiter::install(&thread, settings.limits.clone());
        thread.state_with(|| Env::new(engine.clone(), settings));
        let owner = Rc::new(Owner { thread, depth: Cell::new(0), destructors: Rc::default() });
        owner.thread.state_with(|| WeakContext(Rc::downgrade(&owner)));
        Context(owner)
    }

    /// The context that a thread belongs to, unless that is ending.
    #[inline]
    pub fn of(thread: &Thread) -> Option<Context> {
        thread.existing_state::<WeakContext>()?.upgrade()
    }

    /// A handle that does not keep it alive.
    pub fn downgrade(&self) -> WeakContext {
        WeakContext(Rc::downgrade(&self.0))
    }

    /// Its thread. Run guest code only within [`enter`](Self::enter).
    #[inline]
    pub fn thread(&self) -> &Thread {
        &self.0.thread
    }

    /// The handle through which other threads stop it.
    pub fn canceller(&self) -> Canceller {
        Canceller::of(self.thread())
    }

    /// Makes its main programs pausable, and gives the handle through which other threads do that.
    pub fn pauser(&self) -> Pauser {
        Pauser::of(self.thread())
    }

    /// Wraps a value of the host's that is to go into an object.
    pub fn defer<T>(&self, value: T) -> Deferred<T> {
        self.0.destructors.defer(value, false)
    }

    /// The same, for one that does not tie the context to its thread.
    pub fn defer_send<T: Send>(&self, value: T) -> Deferred<T> {
        self.0.destructors.defer(value, true)
    }

    /// Whether the caller is beneath a guest.
    pub fn is_running(&self) -> bool {
        self.0.depth.get() > 0 && self.thread().check_guests_may_run().is_ok()
    }

    pub(crate) fn depth(&self) -> u32 {
        self.0.depth.get()
    }

    /// The time after which calls are stopped.
    pub fn deadline(&self) -> Option<Instant> {
        Limiter::of(self.thread()).deadline()
    }

    /// Changes that, for the running call too, and gives the former.
    pub fn set_deadline(&self, at: Option<Instant>) -> Option<Instant> {
        Limiter::of(self.thread()).set_deadline(at, self.depth() > 0)
    }

    /// Says what ties it to this thread, as far as the engine knows. It may collect garbage.
    pub fn check_movable(&self) -> Result<(), String> {
        let (env, destructors) = (Env::of(self.thread()), &self.0.destructors);
        if !destructors.are_all_send() {
            self.thread().collect_garbage_for_host();
            self.run_destructors();
        }
        Err(if !env.is_movable() {
            "it was not built as movable".into()
        } else if Rc::strong_count(&self.0) > 1 || self.depth() > 0 {
            "a call is under way".into()
        } else if let Some(language) = env.used_languages().find(|it| !it.can_move()) {
            format!("it has used the language `{}`", language.id())
        } else if env.has_bound_stream() {
            "it has a stream that is not `Send`".into()
        } else if !destructors.are_all_send() {
            "it has a host function, object or future that is not `Send`".into()
        } else {
            return Ok(());
        })
    }

    /// Runs one event that is due in any language, or says when one will be. Call it within [`enter`](Self::enter).
    pub fn run_event(thread: &Thread) -> Result<Event, Unwind> {
        let mut next = Event::None;
        for language in Env::of(thread).used_languages() {
            next = match (language.run_event(thread)?, next) {
                (Event::Ran, _) => return Ok(Event::Ran),
                (Event::Due(at), Event::Due(other)) => Event::Due(at.min(other)),
                (Event::None, other) | (other, _) => other,
            };
        }
        Ok(next)
    }

    /// Drops the [deferred](Self::defer) parts of dead objects, which may run guest code.
    #[inline]
    pub fn run_destructors(&self) {
        if self.thread().check_guests_may_run().is_ok() {
            self.0.destructors.run();
        }
    }

    /// Ends the context but leaves its memory, for a process that is about to exit.
    pub fn abandon(self) {
        std::mem::ManuallyDrop::new(self).0.dispose();
    }

    /// Fails if the heap would be over its limit with this many more bytes. It may collect garbage.
    #[inline]
    pub fn make_room(&self, bytes: usize) -> Result<(), Error> {
        limits::make_room(self.thread(), bytes).map_err(|_| Error::take(self.thread()))
    }

    /// Runs `body` under the context's limits, and then, unless guest code is waiting for it, the
    /// jobs that guests have put off. Whatever is thrown, a panic included, becomes the error.
    ///
    /// Jobs may collect garbage, so `body` roots any value that it gives.
    #[inline]
    pub fn enter<T>(&self, body: impl FnOnce(&Thread) -> Result<T, Unwind>) -> Result<T, Error> {
        let thread = self.thread();
        thread.check_guests_may_run().map_err(Error::new)?;
        let (limiter, depth) = (Limiter::of(thread), self.0.depth.replace(self.depth() + 1));
        let (env, is_outermost) = (Env::of(thread), depth == 0);
        if is_outermost {
            limiter.start(thread);
            Inbox::existing(thread).inspect(|inbox| inbox.set_idle(false));
        }
        let mut result = thread.enter(|| {
            let result = under_watch(thread, || {
                if is_outermost { thread.poll() } else { thread.check_stack() }?;
                let result = body(thread)?;
                if is_outermost {
                    Inbox::existing(thread).map_or(Ok(()), |inbox| inbox.serve_waiting(thread))?;
                    env.used_languages().try_for_each(|language| language.run_jobs(thread))?;
                }
                Ok(result)
            });
            result.map_err(|error| if is_outermost { settle_jobs(thread, error) } else { error })
        });
        if is_outermost {
            result = limiter.stop(thread, result);
            if let Some(inbox) = Inbox::existing(thread) {
                inbox.set_idle(true);
                interop::keep_pledges(thread);
            }
            env.flush_if_written();
        } else if let Err(error) = &result {
            limiter.insist(error);
        }
        self.0.depth.set(depth);
        self.run_destructors();
        result
    }
}

/// Leaves no job of a call that has failed to a later one: they run, or if the call was stopped, are discarded.
#[cold]
fn settle_jobs(thread: &Thread, mut failure: Error) -> Error {
    let env = Env::of(thread);
    for language in env.used_languages() {
        if failure.termination().is_some() {
            break;
        }
        match under_watch(thread, || language.run_jobs(thread)) {
            Ok(()) => {}
            Err(error) if error.termination().is_some() => failure = error,
            Err(error) => env.write_err(format!("{error:#}\n").as_bytes()),
        }
    }
    if failure.termination().is_some() {
        env.used_languages().for_each(|language| language.discard_jobs(thread));
        interop::discard_new_pledges(thread);
    }
    failure
}

impl Owner {
    fn dispose(&self) {
        let (thread, env) = (&*self.thread, Env::of(&self.thread));
        thread.enter(|| env.used_languages().for_each(|language| language.dispose(thread)));
        env.flush();
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.dispose();
    }
}
