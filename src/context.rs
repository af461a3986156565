//! One world of guest objects, and how it is set up.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use perigord_engine::{self as guest, Env, Thread, Unwind, host};

use crate::{Canceller, Engine, IntoValue, Pauser, Permission, Result, Source, Value};

/// A heap, and the guests of any language that share it.
///
/// A context stays on the thread that made it. Contexts share nothing but their engine, so other
/// threads can run others. Dropping a context frees its heap and its machine code.
pub struct Context(pub(crate) host::Context);

impl Context {
    /// Evaluates code in a language such as `js`. A script gives its result, and a library gives an
    /// object of its functions.
    pub fn eval(&self, language: &str, code: &str) -> Result<Value> {
        self.eval_source(language, &Source::new("<eval>", code))
    }

    /// Like [`eval`](Self::eval), for a source that has a name.
    pub fn eval_source(&self, language: &str, source: &Source) -> Result<Value> {
        self.produce(|thread| Env::of(thread).eval(thread, language, source))
    }

    /// Like [`eval`](Self::eval), for a file whose content or extension tells its language.
    pub fn eval_file(&self, path: impl AsRef<Path>) -> Result<Value> {
        self.produce(|thread| {
            let source = Env::read(thread, &Env::of(thread).project_file(path.as_ref()))?;
            Env::of(thread).language_of(thread, &source)?.eval(thread, &source)
        })
    }

    /// Runs a file as a main program, and gives its exit status.
    pub fn run_file(&self, path: impl AsRef<Path>) -> Result<i32> {
        self.0.enter(|thread| {
            let source = Env::read(thread, &Env::of(thread).project_file(path.as_ref()))?;
            host::run_main(thread, Env::of(thread).language_of(thread, &source)?, &source)
        })
    }

    /// Runs a source in this language as a main program, and gives its exit status.
    pub fn run(&self, language: &str, source: &Source) -> Result<i32> {
        self.0.enter(|thread| {
            host::run_main(thread, Env::of(thread).language(thread, language)?, source)
        })
    }

    /// Makes the main programs that this context runs or resumes from now on pausable, and gives
    /// the handle for that. A run that is paused ends in an error of the kind
    /// [`Paused`](crate::ErrorKind::Paused).
    pub fn pauser(&self) -> Pauser {
        self.0.pauser()
    }

    /// Runs the rest of a program that was paused, and gives its exit status. It reads no further
    /// than the snapshot's end.
    pub fn resume(&self, mut snapshot: impl Read) -> Result<i32> {
        self.0.enter(|thread| host::resume_main(thread, "the snapshot", &mut snapshot))
    }

    /// The object whose members are a language's global names, or null if it has none.
    pub fn globals(&self, language: &str) -> Result<Value> {
        self.produce(|thread| {
            let globals = Env::of(thread).language(thread, language)?.globals(thread)?;
            Ok(globals.unwrap_or(guest::Value::NULL))
        })
    }

    /// Gives a value a name that every language can import, as with `Polyglot.import(name)`.
    pub fn export(&self, name: &str, value: impl IntoValue) -> Result<()> {
        Env::of(self.thread()).export(name, self.value(value)?.raw());
        Ok(())
    }

    /// The value that a guest or the host has exported under this name.
    pub fn import(&self, name: &str) -> Option<Value> {
        Env::of(self.thread()).import(name).map(|value| self.hold(value))
    }

    /// Converts a Rust value to one of this context's.
    pub fn value(&self, value: impl IntoValue) -> Result<Value> {
        let value = value.into_value(self)?.checked_for(self)?;
        self.0.make_room(0).map(|()| value)
    }

    /// A handle through which another thread can stop this context's guests.
    pub fn canceller(&self) -> Canceller {
        self.0.canceller()
    }

    /// Frees unreachable objects now, and gives the bytes that the rest take.
    pub fn collect_garbage(&self) -> usize {
        self.thread().collect_garbage();
        self.0.run_destructors();
        self.thread().heap().live_bytes()
    }

    pub(crate) fn thread(&self) -> &Thread {
        self.0.thread()
    }

    pub(crate) fn hold(&self, value: impl Into<guest::Value>) -> Value {
        Value::new(self, value.into())
    }

    pub(crate) fn produce(
        &self,
        body: impl FnOnce(&Thread) -> Result<guest::Value, Unwind>,
    ) -> Result<Value> {
        self.0.enter(|thread| body(thread).map(|value| self.hold(value)))
    }

    /// Runs host code for a guest. Its error becomes the guest's exception.
    pub(crate) fn serve<T>(
        thread: &Thread,
        body: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T, Unwind> {
        let context = host::Context::of(thread).map(Context).ok_or_else(crate::value::ended);
        // A limit must not unwind through the host's own frames.
        let result = context.and_then(|context| {
            guest::without_checkpoints(|| {
                let result = body(&context);
                context.0.run_destructors();
                result
            })
        });
        let result = result.map_err(|error| error.throw(thread))?;
        // If the host has swallowed a termination, this is where it goes on.
        thread.poll().map(|()| result)
    }
}

/// Sets up a [`Context`]. By default guests have the process's streams, no limits, and no
/// [`Permission`].
#[must_use]
pub struct ContextBuilder {
    engine: Engine,
    pub(crate) settings: host::Settings,
}

impl ContextBuilder {
    pub(crate) fn new(engine: &Engine) -> ContextBuilder {
        ContextBuilder { engine: engine.clone(), settings: host::Settings::default() }
    }

    /// Makes the context.
    #[allow(unsafe_code)]
    pub fn build(self) -> Context {
        // SAFETY: this crate holds guests' values in roots, and gives the thread to nobody.
        let context = unsafe { host::Context::new(&self.engine.inner, self.settings) };
        context.thread().heap().set_stress(self.engine.gc_stress);
        Context(context)
    }

    /// Grants a permission.
    pub fn allow(mut self, permission: Permission) -> Self {
        self.settings.grants.allow(permission);
        self
    }

    /// Grants [`Permission::Files`] for what is beneath one folder.
    pub fn allow_reading(mut self, folder: impl AsRef<Path>) -> Self {
        self.settings.grants.allow_in(Permission::Files, folder.as_ref());
        self
    }

    /// Grants [`Permission::WriteFiles`] for what is beneath one folder.
    pub fn allow_writing(mut self, folder: impl AsRef<Path>) -> Self {
        self.settings.grants.allow_in(Permission::WriteFiles, folder.as_ref());
        self
    }

    /// Grants every permission.
    pub fn allow_all(self) -> Self {
        Permission::ALL.iter().copied().fold(self, Self::allow)
    }

    /// Sets the program's arguments, after its own name.
    pub fn arguments(self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments_os(arguments.into_iter().map(Into::<String>::into))
    }

    /// Like [`arguments`](Self::arguments), for any bytes. Scripts see U+FFFD for what is not UTF-8.
    pub fn arguments_os(
        mut self,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        self.settings.arguments = arguments.into_iter().map(Into::into).collect();
        self
    }

    /// Sets an option that a language reads.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.options.insert(name.into(), value.into());
        self
    }

    /// Links bitcode with a library, of bitcode or of native code.
    pub fn library(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.libraries.push(path.into());
        self
    }

    /// Searches a folder for libraries.
    pub fn library_path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.library_paths.push(folder.into());
        self
    }

    /// Gives scripts this standard input. Native code reads the process's.
    pub fn stdin(mut self, stream: impl BufRead + 'static) -> Self {
        self.settings.stdin = Some(RefCell::new(Box::new(stream)));
        self
    }

    /// Sends scripts' standard output here. Native code writes to the process's.
    pub fn stdout(mut self, stream: impl Write + 'static) -> Self {
        self.settings.stdout = Some(RefCell::new(Box::new(stream)));
        self
    }

    /// Sends scripts' standard error here. Native code writes to the process's.
    pub fn stderr(mut self, stream: impl Write + 'static) -> Self {
        self.settings.stderr = Some(RefCell::new(Box::new(stream)));
        self
    }

    /// Stops any one call from the host that takes longer than this.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.settings.limits.time = Some(time);
        self
    }

    /// Stops guests whose live data, with what the host has passed in, takes more bytes than this.
    pub fn max_heap(mut self, bytes: usize) -> Self {
        self.settings.limits.heap = Some(bytes);
        self
    }

    /// Stops guests whose calls take more than this many bytes of stack.
    pub fn max_stack(mut self, bytes: usize) -> Self {
        self.settings.limits.stack = Some(bytes);
        self
    }
}
