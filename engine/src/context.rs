//! Engines, their contexts, and the way into guest code.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use perigord_ast::tier::{Runtime, new_thread};

use crate::cache::Cache;
use crate::destructors::{Deferred, Destructors};
use crate::error::Error;
use crate::interop::Inbox;
use crate::limits::{self, Canceller, Limiter, Limits, under_watch};
use crate::snapshot::requests::Pauser;
use crate::{Env, Grants, Language, Thread, Unwind, trace_fields};

/// Languages, and the tiers that run their trees. Clones are the same engine.
#[derive(Clone)]
pub struct Engine {
    languages: Arc<[Arc<dyn Language>]>,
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
}

/// A heap and the guests that share it. It ends when its last clone is dropped.
#[derive(Clone)]
pub struct Context(Rc<Owner>);

struct Owner {
    thread: Rc<Thread>,
    running: Cell<bool>,
    /// After the thread, so that it outlasts the heap.
    destructors: Rc<Destructors>,
}

/// Finds a context without keeping it alive.
#[derive(Clone)]
pub struct WeakContext(std::rc::Weak<Owner>);

trace_fields!(WeakContext, []);

impl WeakContext {
    /// The context, unless it has ended.
    pub fn upgrade(&self) -> Option<Context> {
        self.0.upgrade().map(Context)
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
        let owner =
            Rc::new(Owner { thread, running: Cell::new(false), destructors: Rc::default() });
        owner.thread.state_with(|| WeakContext(Rc::downgrade(&owner)));
        Context(owner)
    }

    /// The context that a thread belongs to, unless that is ending.
    pub fn of(thread: &Thread) -> Option<Context> {
        thread.existing_state::<WeakContext>()?.upgrade()
    }

    /// A handle that does not keep it alive.
    pub fn downgrade(&self) -> WeakContext {
        WeakContext(Rc::downgrade(&self.0))
    }

    /// Its thread. Run guest code only within [`enter`](Self::enter).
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
        self.0.destructors.defer(value)
    }

    /// Drops the [deferred](Self::defer) parts of dead objects, which may run guest code.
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
    pub fn make_room(&self, bytes: usize) -> Result<(), Error> {
        limits::make_room(self.thread(), bytes).map_err(|_| Error::take(self.thread()))
    }

    /// Runs `body` under the context's limits, and then, unless guest code is waiting for it, the
    /// jobs that guests have put off. Whatever is thrown, a panic included, becomes the error.
    ///
    /// Jobs may collect garbage, so `body` roots any value that it gives.
    pub fn enter<T>(&self, body: impl FnOnce(&Thread) -> Result<T, Unwind>) -> Result<T, Error> {
        let thread = self.thread();
        let (env, limiter) = (Env::of(thread), Limiter::of(thread));
        thread.check_guests_may_run().map_err(Error::new)?;
        let result = if self.0.running.replace(true) {
            let nested =
                || under_watch(thread, || thread.check_stack().and_then(|()| body(thread)));
            thread.enter(nested).inspect_err(|error| limiter.insist(error))
        } else {
            limiter.start(thread);
            let inbox = || Inbox::existing(thread);
            inbox().inspect(|inbox| inbox.set_idle(false));
            let result = thread.enter(|| {
                let result = under_watch(thread, || {
                    let result = thread.poll().and_then(|()| body(thread))?;
                    inbox().map_or(Ok(()), |inbox| inbox.serve_waiting(thread)).map(|()| result)
                });
                settle_jobs(thread, result)
            });
            let result = limiter.stop(thread, result);
            inbox().inspect(|inbox| inbox.set_idle(true));
            env.flush();
            self.0.running.set(false);
            result
        };
        self.run_destructors();
        result
    }
}

/// Leaves no job of a call to a later one: they run, or if the call was stopped, are discarded.
fn settle_jobs<T>(thread: &Thread, mut result: Result<T, Error>) -> Result<T, Error> {
    let env = Env::of(thread);
    let is_stopped = |result: &Result<T, Error>| {
        result.as_ref().is_err_and(|error| error.termination().is_some())
    };
    for language in env.used_languages() {
        if is_stopped(&result) {
            break;
        }
        match under_watch(thread, || language.run_jobs(thread)) {
            Ok(()) => {}
            Err(error) if result.is_ok() || error.termination().is_some() => result = Err(error),
            Err(error) => env.write_err(format!("{error:#}\n").as_bytes()),
        }
    }
    if is_stopped(&result) {
        env.used_languages().for_each(|language| language.discard_jobs(thread));
    }
    result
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
